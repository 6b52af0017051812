import numpy as np
import pandas as pd
import pytest

import shallownet as sn
from benchmarks.simulators import resonance, unrelated
from tests.formats.export.runners import RUNNERS, assert_matches

QUICK = {"curve": True, "model": "rbf"}


def rmse(model, table):
    return np.sqrt(np.mean((model.predict(table) - table[list(model.targets)].to_numpy()) ** 2))


def long(table):
    rows = table.rename_axis("run").reset_index().melt(["run", "R", "L", "C"], var_name="f")
    return rows.assign(f=rows["f"].str[1:].astype(float)).sort_values(["run", "f"])


def test_a_curve_has_one_verdict_and_beats_a_model_for_each_point(study, filters):
    (decision,) = study.decisions
    assert (decision.kind, decision.undo) == ("curve", {"curve": False})
    assert list(study.verdict.checks["target"].unique()) == ["y"]
    assert len(str(study).splitlines()) < 35
    assert "Along the curve it ranges" in " ".join(str(study).split())
    apart = sn.fit(filters[0], target="y*", model="rbf")
    assert apart.model.positions is None
    assert rmse(study.model, filters[1]) < min(study.error, 0.5 * rmse(apart.model, filters[1]))


def test_the_stated_error_is_that_of_the_held_out_table(study):
    actual, predicted = (study.held_out.iloc[:, first::2].to_numpy() for first in (0, 1))
    assert study.error == pytest.approx(np.sqrt(np.mean((actual - predicted) ** 2)))
    np.testing.assert_allclose(
        study.model.assessment.errors, np.sqrt(np.mean((actual - predicted) ** 2, axis=0))
    )


def test_limits_hold_points_and_the_band_whole_curves():
    rng, tables = np.random.default_rng(0), [resonance(150, 0), resonance(400, 1)]
    for table in tables:
        table.iloc[:, 3:] += rng.normal(0, 1.0, (len(table), 60))
    model, y = sn.fit(tables[0], target="y*", **QUICK).model, tables[1].iloc[:, 3:].to_numpy()
    points, band = (model.predict_interval(tables[1], simultaneous=s) for s in (False, True))
    within = [(lower <= y) & (y <= upper) for lower, upper in (points, band)]
    assert 0.93 < within[0].mean() < 0.98
    assert within[0].all(axis=1).mean() < 0.5
    assert 0.9 < within[1].all(axis=1).mean() < 0.998


def test_a_long_table_gives_the_same_model_and_flags_no_run_for_its_number(filters):
    wide = sn.fit(filters[0], target="y*", **QUICK).model
    points = sn.fit(long(filters[0]), target="value", **QUICK).model
    assert [column.name for column in points.inputs] == ["R", "L", "C", "f"]
    np.testing.assert_allclose(points.predict(long(filters[1])), wide.predict(filters[1]).ravel())
    again = long(filters[0]).assign(run=lambda rows: rows["run"] + 1000)
    assert (sn.predict(points, again)["flagged"] == "").mean() > 0.95


def test_runs_may_have_positions_of_their_own():
    def runs(count, seed):
        rng = np.random.default_rng(seed)
        rows = pd.DataFrame({"case": np.repeat([f"s{seed}-{i}" for i in range(count)], 12)})
        rows["tau"], rows["t"] = (
            np.repeat(rng.uniform(1, 3, count), 12),
            rng.uniform(0, 5, len(rows)),
        )
        return rows.assign(y=1 - np.exp(-rows["t"] / rows["tau"]))

    study = sn.fit(runs(20, 0))
    assert [decision.kind for decision in study.decisions] == ["curve"]
    assert sn.evaluate(study, runs(30, 1)).error < 0.002


def test_runs_with_offsets_of_their_own_stay_groups():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"subject": np.repeat([f"p{i}" for i in range(14)], 6)})
    rows["age"], rows["day"] = np.repeat(rng.uniform(20, 60, 14), 6), np.tile(np.arange(6.0), 14)
    rows["y"] = rows["day"] + np.repeat(rng.normal(0, 5, 14), 6) + rng.normal(0, 0.3, len(rows))
    study = sn.fit(rows)
    assert [decision.kind for decision in study.decisions] == ["groups"]


def test_missing_points_cost_no_run(filters, tmp_path):
    table = filters[0].copy()
    gaps = np.random.default_rng(0).random((len(table), 20)) < 0.1
    table.iloc[:, 3:] = table.iloc[:, 3:].mask(gaps)
    study = sn.fit(table, target="y*", report=tmp_path / "r.html", **QUICK)
    assert (study.n_rows, len(study.curves)) == (40, np.sum(~gaps))
    evaluation = sn.evaluate(study, table)
    squares = (study.model.predict(table) - table.iloc[:, 3:]) ** 2
    assert evaluation.rows == 40
    assert evaluation.error == pytest.approx(squares.mean(axis=1).mean() ** 0.5)
    assert sn.fit(table, target="y*", model="linear").n_rows == np.sum(~gaps.any(axis=1))


@pytest.mark.parametrize("ordered", [False, True])
def test_unrelated_targets_stay_apart_and_fit_a_screen(ordered):
    table, fresh = unrelated(80, 0, 18), unrelated(200, 1, 18)
    for rows in (table, fresh) if ordered else ():  # so that they rise like a curve
        rows.iloc[:, 4:] += 3.0 * np.arange(18)
    study = sn.fit(table, target="y*")
    assert study.model.positions is None
    errors = np.sqrt(np.mean((study.model.predict(fresh) - fresh.iloc[:, 4:]) ** 2, axis=0))
    assert np.median(errors[::2]) < 0.002  # the exact ones, beside noise of 0.1
    assert len(str(study).splitlines()) < 35


def test_a_saved_curve_predicts_and_refits(study, filters, tmp_path):
    sn.fit(filters[0], target="y*", out=tmp_path / "m.json", **QUICK)
    assert sn.refit(tmp_path / "m.json", filters[1][:30]).model.positions is not None
    study.save(tmp_path / "m.json")
    np.testing.assert_array_equal(
        sn.load(tmp_path / "m.json").predict_interval(filters[1][:5], simultaneous=True),
        study.model.predict_interval(filters[1][:5], simultaneous=True),
    )


@pytest.mark.parametrize("kind", RUNNERS)
def test_a_curve_exports_like_any_model(kind, study, filters, tmp_path, program):
    x = study.model.matrix(filters[1][:2])
    result = RUNNERS[kind]({"gain": (study.model, x)}, tmp_path, program)["gain"]
    assert_matches(result, study.model, x, tolerance=1e-7)


def test_curve_asks_for_what_it_needs(filters):
    with pytest.raises(sn.InputError, match="column of runs"):
        sn.fit(filters[0].iloc[:, :4], curve=True)
    with pytest.raises(sn.InputError, match="with --curve"):
        sn.fit(filters[0], target="y*", curve=True, model="trees")


def test_a_count_of_the_runs_is_left_out_or_in_doubt_named():
    tables = [resonance(40, seed).iloc[:, :23].assign(k=np.arange(40)) for seed in range(6)]
    studies = [sn.fit(table, target="y*", **QUICK) for table in tables]
    kept = [len(study.model.inputs) == 4 for study in studies]
    assert sum(kept) < len(kept) / 2
    assert kept == ["'k' counts up by one" in " ".join(study.notes) for study in studies]


def test_runs_may_be_in_order_of_time(filters):
    study = sn.fit(filters[0], target="y*", time_ordered=True, **QUICK)
    assert study.model.assessment.question == "later rows"
    assert study.held_out.index.min() >= 15
