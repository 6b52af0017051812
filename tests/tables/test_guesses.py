"""The reader's guesses: none falls on an innocent table, and each can be undone."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shallownet as sn
from shallownet import progress
from shallownet.tables.prepare import prepare
from shallownet.workflow.fitting import prepare_fit

pytestmark = pytest.mark.filterwarnings("ignore::shallownet.ShallownetWarning")

N = 60
COUNT = np.arange(1, N + 1)
SEEDS = range(5)
ROWS = "1,52.1\n2,54.3\n4,56.25\n7,58.9\n11,59.5\n"


@pytest.fixture
def saved(tmp_path):
    def saved(content):
        text = content if isinstance(content, str) else content.to_csv(index=False)
        (tmp_path / "t.csv").write_text(text)
        return tmp_path / "t.csv"

    return saved


def plane(seed):
    """y = 3 a + b, with a little noise."""
    a, b, noise = np.random.default_rng(seed).uniform(1, 9, (3, N)).round(2)
    return pd.DataFrame({"a": a, "b": b, "y": (3 * a + b + noise / 50).round(2)})


def with_first(table, name, values):
    return pd.concat([pd.Series(values, table.index, name=name), table], axis=1)


def outline(job):
    return list(job.data.X), len(job.table), int(job.data.X.isna().sum().sum())


@pytest.mark.parametrize(
    ("content", "kind", "guessed", "plain"),
    [
        ("x,y\n" + ROWS + "25,281.05\n", "summaries", (["x"], 5, 0), (["x"], 6, 0)),
        ("x,y\n" + ROWS + "Átlag,56.21\n", "summaries", (["x"], 5, 0), (["x"], 6, 1)),
        ("x,y\n" + ROWS + "Total,281\n", "lines below", (["x"], 5, 0), (["x"], 6, 1)),
        ("x,y\n" + ROWS + "\nu,v\n1,2.5\n2,3.1\n", "lines below", (["x"], 5, 0), (["u"], 2, 0)),
        ("u,v\n3,4.5\n\nx,y\n" + ROWS, "lines above", (["x"], 5, 0), (["u"], 1, 0)),
        ("Rig 7\nx,y\n" + ROWS, "lines above", (["x"], 5, 0), (["Rig 7"], 5, 0)),
        ("m,y\n" + "fe,1.5\n,2\ncu,3\n,7\n" * 2, "filled down", (["m"], 8, 0), (["m"], 8, 4)),
        (
            "x,y,,T,note\n1,2.5,,20,warm\n2,3.1\n3,3.3\n4,5.2\n5,5.9\n6,7.5\n",
            "cells beside",
            (["x"], 6, 0),
            (["x", "T"], 6, 5),
        ),
        (
            "0,1,2\n" + "0.5,0.25,1.5\n0.75,0.5,2.25\n" * 3,
            "header",
            (["0", "1"], 6, 0),
            (["x1", "x2"], 7, 0),
        ),
    ],
)
def test_a_guess_about_the_layout_is_announced_and_undone(saved, content, kind, guessed, plain):
    job = prepare_fit(saved(content))
    [decision] = job.decisions
    assert (decision.kind, outline(job)) == (kind, guessed)
    assert decision.text in job.notes
    again = prepare_fit(saved(content), **decision.undo)
    assert decision not in again.decisions
    assert outline(again) == plain


@pytest.mark.parametrize("in_memory", [True, False])
@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("No.", COUNT, "identifier"),
        ("part", [f"p{i}" for i in COUNT], "identifier"),
        ("when", pd.date_range("2024-05-13", periods=3).repeat(N // 3), "date or time"),
        ("timestamp", 1_700_000_000 + 60 * COUNT, "date or time"),
        ("notes", ["leak", "redone"] + [None] * (N - 2), "remark"),
    ],
)
def test_a_column_that_is_left_out_can_be_brought_back(saved, in_memory, name, values, kind):
    table = with_first(plane(0), name, values)
    data = table if in_memory else saved(table)
    [decision] = prepare_fit(data).decisions
    assert (decision.kind, decision.column) == (kind, name)
    again = prepare_fit(data, **decision.undo)
    assert (list(again.data.X), again.decisions, again.data.times) == ([name, "a", "b"], [], None)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ["id", "lot", "date", "Sample", "cycles to date"])
def test_a_quantity_stays_an_input_under_any_name(name, seed):
    rng, table = np.random.default_rng(seed), plane(seed)
    amounts = [
        COUNT,
        rng.choice(900, N, replace=False),
        np.sort(rng.integers(40_000, 46_000, N)),
        rng.uniform(1e9, 3e9, N),
    ]
    for values in amounts:
        y = table.y + 30 * (values - values.min()) / np.ptp(values)
        prepared = prepare(with_first(table.assign(y=y), name, values))
        assert (list(prepared.X), prepared.times) == ([name, "a", "b"], None)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("name", "by"), [("row", "a"), ("row", "y"), ("tally", "y")])
def test_the_counter_of_a_sorted_table_is_no_input(name, by, seed):
    table = plane(seed).sort_values(by, ignore_index=True)
    assert list(prepare(with_first(table, name, COUNT)).X) == ["a", "b"]


@pytest.mark.parametrize(
    "added",
    [
        {"row": COUNT},
        {"Remarks": "checked"},
        {"when": pd.date_range("2024-05-13", periods=N).astype(str), "No.": COUNT},
    ],
)
def test_a_column_added_at_the_right_is_no_target(added):
    assert prepare(plane(0).assign(**added)).y.name == "y"


def test_a_spreadsheets_dates_beside_a_sweep_are_times():
    table = with_first(plane(0).sort_values("a"), "timestamp", 45_000 + COUNT / 1440)
    prepared = prepare(table)
    assert list(prepared.X) == ["a", "b"]
    assert prepared.times.iloc[0].round("s") == pd.Timestamp("2023-03-15 00:01")


def test_a_sweep_with_a_rising_response_is_no_rank():
    table = pd.DataFrame({"t": COUNT, "room": 20 + COUNT / 9 + np.sin(COUNT), "y": COUNT**0.5})
    assert list(prepare(table).X) == ["t", "room"]


@pytest.mark.parametrize(
    "labels",
    [
        ["1:10", "1:20", "1:50"],
        ["70:30", "50:50", "95:05"],
        ["10-20-10", "10-10-10", "12-12-17"],
        ["T2000", "T2010"],
        ["1800-2000", "2000-2100"],
        ["Octane 95", "Marker 3"],
    ],
)
def test_labels_are_no_times(labels):
    prepared = prepare(with_first(plane(0), "mix", np.resize(labels, N)))
    assert (list(prepared.X), prepared.times) == (["mix", "a", "b"], None)


@pytest.mark.parametrize("option", ["text", "inputs"])
def test_options_win_over_what_looks_like_a_time(saved, option):
    shift = np.resize(["06:00", "14:00", "22:00"], N)
    table = with_first(plane(0), "shift", shift).assign(y=5.5 * (shift == "14:00") + COUNT % 2 / 9)
    study = sn.fit(saved(table), model="linear", **{option: "shift"})
    assert study.error < 0.2
    assert np.abs(sn.predict(study, saved(table)).y_predicted - table.y).max() < 0.2


@given(st.integers(0, 2**32 - 1), st.integers(5, 40), st.integers(1, 12), st.integers(0, 1))
def test_blank_targets_lose_no_row(tmp_path_factory, seed, n, n_blank, start):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"day": np.arange(n) + start, "y": rng.normal(size=n).round(2)})
    blank = rng.choice(n, 1) if n_blank == 1 else np.arange(max(3, n - n_blank), n)
    table.loc[blank, "y"] = np.nan
    table.to_csv(path := tmp_path_factory.getbasetemp() / "blank.csv", index=False)
    pd.testing.assert_frame_equal(sn.read_table(path), table)


@pytest.mark.parametrize("factors", [1, 2, 5])
@pytest.mark.parametrize(
    ("label", "has_result"),
    [*itertools.product(["center", "Max", ""], [True, False]), ("Average", False)],
)
def test_the_last_run_of_a_design_is_no_summary(saved, factors, label, has_result):
    rng = np.random.default_rng(factors)
    corners = list(itertools.product([150.0, 200.0], repeat=factors)) * 2
    table = pd.DataFrame([*corners, [200.0 if label == "Max" else 175.0] * factors]).add_prefix("x")
    table["y"] = (table.sum(axis=1) / 7 + rng.normal(0, 0.3, len(table))).round(1)
    table.loc[len(corners), "y"] = table.y.iloc[-1] if has_result else np.nan
    names = [*(f"run {i}" for i in range(len(corners))), label]
    found = sn.read_table(saved(with_first(table, "name", names)))
    assert len(found) == len(table)


def test_a_total_with_a_ratio_among_its_sums_is_a_summary(saved):
    rows = "A,120,31,0.26\nB,75,40,0.53\nC,210,18,0.09\nD,96,57,0.59\nTotal,501,146,0.29\n"
    assert len(sn.read_table(saved("lot,made,failed,share\n" + rows))) == 4


@pytest.mark.parametrize(
    ("first", "options"),
    [
        (["20.9", "24.8", "19.3", "22.0"], {}),
        (["7.1", "7.2", "7.3"], {}),
        (["10", "20", "30", "40"], {"target": "c"}),
        (["10", "20", "30", "40"], {"formula": "c ~ p*a + q"}),
        (["pass", "fail", "pass", "fail"], {"target": "c"}),
    ],
)
def test_no_measurement_or_target_is_filled_down(saved, first, options):
    cells = [cell for value in first for cell in (value, "", "")]
    job = prepare_fit(saved(with_first(plane(0)[: len(cells)], "c", cells)), **options)
    assert job.table["c"].count() == len(first)


@pytest.mark.parametrize(
    ("content", "n_rows"),
    [
        ("a,b,y\n" + "".join(f"{i},5,{i if i < 30 else ''}\n" for i in range(37)), 37),
        ("a,b\n" + ROWS + "25,281.05\n", 6),
        ("a,b\n" + ROWS + "Mean,56.21\n", 6),
        ("run,a,b\n1,2,3\n2,4,1\n3,6,8\nMean,4,4\nSD,2,3.6\n", 5),
    ],
)
def test_predict_writes_every_row(saved, content, n_rows):
    study = sn.fit(plane(0), model="linear")
    assert len(sn.predict(study, saved(content))) == n_rows


def test_an_empty_line_in_one_column_is_a_row_to_predict(saved):
    study = sn.fit(plane(0), model="linear", inputs="a")
    assert sn.predict(study, saved("a\n2\n\n4\n")).flagged.tolist() == ["", "missing: a", ""]


@pytest.mark.parametrize(
    ("name", "options", "inputs", "n_rows", "n_values"),
    [
        ("count-from-zero.csv", {}, ["t"], 23, 45),
        ("sparse-assay.csv", {}, ["assay", "temp"], 200, 450),
        ("dilutions.csv", {}, ["dilution", "conc"], 120, 360),
        ("dilutions.csv", {"text": "dilution"}, ["dilution", "conc"], 120, 360),
        ("numbers-above-header.txt", {"inputs": "Freq", "target": "Zre"}, ["Freq"], 20, 180),
    ],
)
def test_reference_files(data_dir, name, options, inputs, n_rows, n_values):
    job = prepare_fit(data_dir / "guesses" / name, **options)
    assert (list(job.data.X), len(job.table), job.table.count().sum()) == (inputs, n_rows, n_values)


def test_an_interrupted_fit_is_saved_beside_the_earlier_files(tmp_path):
    class Impatient(progress.Watcher):
        def update(self, text, done):
            self.cancel.set()

    paths = {"out": tmp_path / "m.json", "report": tmp_path / "m.html"}
    sn.fit(plane(0), model="linear", **paths)
    earlier = [path.read_bytes() for path in paths.values()]
    for mark in "interrupted", "interrupted-2":
        study = sn.fit(plane(1), model="linear", watcher=Impatient(), overwrite=True, **paths)
        assert study.saved == str(tmp_path / f"m.{mark}.json")
        assert sn.load(study.saved).targets == ("y",)
        assert (tmp_path / f"m.{mark}.html").exists()
    assert [path.read_bytes() for path in paths.values()] == earlier
