"""Digits, tables and messages as the pages show them."""

import ast
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shallownet
from shallownet.app import charts
from shallownet.app.digits import to_error
from shallownet.app.prose import parts_of
from shallownet.app.terms import in_app_terms
from shallownet.text import TextTable

SIZES = st.floats(1e-30, 1e30)


@given(SIZES, st.floats(1e-6, 1e6), st.sampled_from([-1, 1]))
def test_rounding_costs_a_twentieth_of_the_error_at_most(size, ratio, sign):
    value, error = sign * size, size * ratio
    allowed = error / 20 if ratio < 1 else error / 10  # a value below that is written as 0
    assert abs(float(to_error(value, error)) - value) <= 1.001 * allowed


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (212.6837, 6.947, "212.7"),
        (212.6837, 694.7, "210"),
        (5.0, 0.031, "5.000"),
        (-0.001, 3.0, "0.0"),
        (6.6743123e-11, 1.5e-15, "6.67431e-11"),
        (1 / 3, None, "0.333333"),
        (np.nan, 1.0, ""),
        ("upper", None, "upper"),
    ],
)
def test_the_last_digit_is_the_second_of_the_error(value, error, text):
    assert to_error(value, error) == text


WORDS = st.from_regex(r"[a-z]{1,6}( [a-z]{1,6})?", fullmatch=True)


@given(
    st.lists(WORDS, min_size=3, max_size=3), st.lists(st.tuples(WORDS, SIZES, SIZES), min_size=1)
)
def test_a_table_for_the_terminal_is_a_table_again(header, rows):
    table = TextTable.of(pd.DataFrame(rows[:20], columns=header))
    assert parts_of(f"Above:\n{table.text()}\n\nBelow.") == ["Above:", table, "Below."]


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (
            "Fit with --smooth, or smooth=True in Python, to go on.",
            "Fit with “Only smooth models” to go on.",
        ),
        ("Name it with --group (groups= in Python).", "Name it with “Use as: group”."),
        (
            "It drifts. --split later allows for that.",
            "It drifts. “Test on: later rows” allows for that.",
        ),
        ("If so, set --missing=-999.", "If so, set “Also means missing” to -999."),
        ("It has none. `shallownet calibrate` measures them.", "It has none."),
        ("SVR with a rbf kernel", "Support vector machine with a rbf kernel"),
        ("Column '--target' is empty.", "Column '--target' is empty."),
    ],
)
def test_messages_name_the_apps_controls(message, shown):
    assert in_app_terms(message) == shown


def test_every_option_that_a_fit_can_mention_has_a_control():
    root, flags = Path(shallownet.__file__).parent, set()
    for package in "tables", "families", "selection", "validation", "diagnostics":
        for path in (root / package).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text("utf-8"))):
                if isinstance(node, ast.Constant) and isinstance(node.value, str):
                    flags.update(re.findall(r"(?<![\w-])--[a-z][a-z-]+", node.value))
    assert "--keep-outliers" in flags
    assert [flag for flag in flags if "--" in in_app_terms(flag)] == []


@given(st.integers(0, 2**32 - 1))
def test_thinning_keeps_every_point_that_stands_alone(seed):
    rng = np.random.default_rng(seed)
    points = pd.DataFrame(rng.uniform(size=(20_000, 2)), columns=["x", "y"]).assign(kind="held out")
    alone = rng.choice(len(points), 5, replace=False)
    points.loc[alone, "y"] = [2, 3, 4, 5, 6]
    points.loc[alone[0] - 1 if alone[0] else 1, "kind"] = "set aside"
    kept = charts.thinned(points)
    assert len(kept) < len(points) / 2
    assert {*alone, *points.index[points.kind == "set aside"]} <= set(kept.index)


def test_numbers_that_one_blank_parts_are_columns_too():
    lines = [
        "             df     F      p",
        "wool          1 3.765  0.058",
        "wool x heat   2  18.5 0.0007",
    ]
    (table,) = parts_of("\n".join(lines))
    assert table.header == ["", "df", "F", "p"]
    assert table.rows == [["wool", "1", "3.765", "0.058"], ["wool x heat", "2", "18.5", "0.0007"]]
