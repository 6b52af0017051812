from fnmatch import fnmatchcase

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shallownet as sn
from shallownet.tables.axes import axis_of, spectrum_among
from shallownet.tables.names import find_columns, fits_pattern

COLUMNS = ["t_on", "T1 (°C)", "T2 (°C)", "T10 (°C)", "a*b", "ab", "x:y", "x", "y"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("T*", COLUMNS[1:4]),
        ("t*", ["t_on"]),
        ("A?", ["ab"]),
        ("T?", COLUMNS[1:3]),
        ("T1:T10", COLUMNS[1:4]),
        ("t10 : t2", COLUMNS[2:4]),
        ("a*b", ["a*b"]),
        ("x:y", ["x:y"]),
    ],
)
def test_a_pattern_or_range_finds_its_columns_unless_one_has_that_name(text, expected):
    assert find_columns(text, COLUMNS) == expected


@pytest.mark.parametrize(("text", "cause"), [("Q*", "No column matches"), ("T1:T9", "'T9'")])
def test_what_matches_nothing_is_an_error(text, cause):
    with pytest.raises(sn.InputError, match=cause):
        find_columns(text, COLUMNS)


@given(st.text("ab.*?", max_size=7), st.text("ab.", max_size=7))
def test_patterns_agree_with_the_shell(pattern, name):
    assert fits_pattern(pattern, name) == fnmatchcase(name, pattern)


@pytest.mark.parametrize(
    ("names", "stem", "positions"),
    [
        (["T000", "T005", "T020"], "T", [0, 5, 20]),
        (["T-1", "T-2", "T-3"], "T", [1, 2, 3]),
        (["x=-1.5", "x=0", "x=1e1"], "x", [-1.5, 0, 10]),
        (["S11_1p5GHz", "S11_2GHz"], "S11", [1.5, 2]),
        (["450", "550"], "curve", [450, 550]),
        (["T 0,5 (°C)", "T 1 (°C)"], "T", [0.5, 1]),
        (["root", "middle", "tip"], "curve", [1, 2, 3]),
        (["a1b4", "a2b9"], "curve", [1, 2]),
    ],
)
def test_positions_come_from_the_names_where_they_can(names, stem, positions):
    axis = axis_of(names)
    assert (axis.name, axis.positions.tolist()) == (stem, positions)


def test_a_spectrum_is_found_beside_other_inputs():
    assert spectrum_among(["mass", *(f"nm{j}" for j in range(30)), "x1"]) == list(range(1, 31))
    assert spectrum_among(["x1", "x2", "x3"]) == []


def test_patterns_serve_targets_inputs_and_ignored_columns(tmp_path):
    names = ["x1", "x2", "x_out", "y1", "y2", "note1", "note2"]
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 7)), columns=names).astype(
        object
    )
    table.loc[3, "note1"] = "see log"
    table.to_csv(path := tmp_path / "t.csv", index=False)
    model = sn.fit(path, target="y?,x_out", inputs="x*", ignore="note*", model="linear").model
    assert model.targets == ("y1", "y2", "x_out")
    assert [column.name for column in model.inputs] == ["x1", "x2"]
    assert len(sn.fit(path, target="y1:y2", ignore="note*", model="linear").model.inputs) == 3
