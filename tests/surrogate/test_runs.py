"""`design` and `suggest`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.interpolate import RBFInterpolator
from scipy.stats import norm, qmc
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

import shallownet as sn
from benchmarks.surrogate import Task, box, branin, bump, ours
from examples import heat_sink
from shallownet.surrogate.acquisition import (
    log_expected_improvement,
    log_expected_volume,
    open_boxes,
    undominated,
)
from shallownet.surrogate.process import Process

SQUARE = box((0, 1), (0, 1))


def bowl(table):
    return table.assign(y=(table.x1 - 0.3) ** 2 + (table.x2 - 0.6) ** 2)


@pytest.fixture(scope="module")
def runs():
    return bowl(sn.design(SQUARE, 12, random_state=0))


@settings(max_examples=10)
@given(st.integers(2, 25), st.floats(-1e6, 1e6), st.floats(1e-3, 1e6))
def test_a_plan_has_a_run_in_each_stratum_and_reaches_the_bounds(n, low, width):
    x = sn.design({"x": (low, low + width)}, n, random_state=0)["x"]
    assert (x.min(), x.max()) == (low, low + width)
    assert (np.histogram(x, n)[0] == 1).all()


def test_a_plan_is_more_even_than_plain_latin_hypercubes():
    plan = sn.design(box(*[(0, 1)] * 4), 30, random_state=0)
    plain = [qmc.discrepancy(qmc.LatinHypercube(4, seed=s).random(30)) for s in range(20)]
    assert qmc.discrepancy(plan) < min(plain)
    assert plan.equals(sn.design(box(*[(0, 1)] * 4), 30, random_state=0))


def test_a_plan_balances_whole_numbers_and_categories(notes):
    bounds = {"n": range(2, 6), "alloy": ["Al", "Cu"], "size": [1, 2, 5.5], "on": [False, True]}
    bounds["x"] = 0, 1
    plan = sn.design(bounds, 12, outputs="y", random_state=0)
    for name in "n", "alloy", "size", "on":
        assert plan[name].value_counts().to_dict() == dict.fromkeys(
            bounds[name], 12 / len(bounds[name])
        )
    assert plan["n"].dtype.kind == "i" and plan["y"].isna().all()
    grid = sn.design({"a": range(3), "b": ["p", "q"]}, 8, random_state=0)
    assert len(grid.drop_duplicates()) == 6 and "Only 6 different runs" in notes[0]


def test_a_plan_under_a_limit():
    plan = sn.design(SQUARE, 20, subject_to="x1 + x2 <= 0.5", random_state=0)
    assert (plan.sum(axis=1) <= 0.5).all() and plan.max().min() > 0.45
    with pytest.raises(sn.InputError, match="keeps x1 > 2"):
        sn.design({"x1": (0, 1)}, 5, subject_to="x1 > 2")


def test_the_process_is_scikit_learns():
    rng = np.random.default_rng(0)
    X, new = rng.uniform(size=(25, 2)), rng.uniform(size=(9, 2))
    y = np.sin(5 * X[:, 0]) + X[:, 1] + rng.normal(0, 0.1, 25)
    process = Process.fitted(X, y, np.arange(2))
    kernel = process.variance * kernels.RBF(1 / process.gains)
    peer = GaussianProcessRegressor(
        kernel, alpha=process.variance * process.alphas[0], optimizer=None
    )
    mean, deviation = peer.fit(X, y - process.mean).predict(new, return_std=True)
    np.testing.assert_allclose(process.predict(new), [mean + process.mean, deviation], rtol=1e-6)
    left_out = y[0] - process.mean - peer.fit(X[1:], y[1:] - process.mean).predict(X[:1])
    assert process.left_out()[0][0] == pytest.approx(left_out[0])
    assert np.sqrt(process.variance * process.alphas[0]) == pytest.approx(0.1, rel=0.5)


@pytest.mark.parametrize("gain", [3.0, 0.0, -1.9, -2.1, -40.0])
def test_expected_improvement_against_its_integral(gain):
    value = quad(lambda t: t * norm.pdf(t, gain, 2), 0, 30, epsabs=0)[0]
    assert log_expected_improvement(np.array(gain), np.array(2.0)) == pytest.approx(np.log(value))


def test_branin():
    task = Task(box((-5, 10), (0, 15)), branin, 0.397887, 10, 20)
    gaps = [
        task.gap(ours(task, task.run(sn.design(task.bounds, 10, random_state=s)), s))
        for s in range(3)
    ]
    assert np.median(gaps) <= 0.005


def test_a_limit_on_an_output_that_no_first_run_keeps():
    def distance(x):
        return np.hypot(x[:, 0] - 0.7, x[:, 1] - 0.7) ** 2 - 0.05**2

    task = Task(SQUARE, lambda x: x.sum(axis=1), 1.4 - 0.05 * np.sqrt(2), 8, 9, distance)
    first = task.run(sn.design(SQUARE, 8, random_state=0))
    assert task.gap(first) == np.inf and task.gap(ours(task, first, 0)) < 0.01


def test_categories_whole_numbers_and_a_limit_on_the_inputs():
    bounds = {"alloy": ["Al", "Cu", "Fe"], "n": range(1, 9), "x": (0, 1)}

    def measure(t):
        return t.assign(y=t.alloy.map({"Al": 0, "Cu": 1, "Fe": 0.3}) + t.x - (t.n - 5) ** 2 / 10)

    table = measure(sn.design(bounds, 15, random_state=0))
    for _ in range(3):
        new = sn.suggest(
            table, 2, maximize="y", subject_to="n*x <= 4", bounds=bounds, random_state=0
        )
        assert (new.n * new.x <= 4).all()
        table = pd.concat([table, measure(new)])
    best = table[15:].sort_values("y").iloc[-1]
    assert best.alloy == "Cu" and best.y > 1.85  # the optimum, 1.9, is at n = 4 and x = 1


def test_runs_under_way_are_not_suggested_again(runs):
    waves = runs.assign(y=np.sin(9 * runs.x1) * np.cos(7 * runs.x2))
    for aim in {"minimize": "y"}, {"targets": "y"}:
        first = sn.suggest(waves, 1, **aim, random_state=0)
        second = sn.suggest(pd.concat([waves, first]), 1, **aim, random_state=0)
        batch = sn.suggest(waves, 2, **aim, random_state=0)
        assert np.linalg.norm(first - second) > 0.03
        assert batch[:1].equals(first) and np.linalg.norm(batch.diff()[1:]) > 0.03
        assert "12 runs done, 1 under way" in second.attrs["summary"]


def test_a_region_where_runs_fail_is_left():
    mark = "Failed"

    def attempt(table):
        return table.assign(y=[mark if a + b < 0.6 else a + b for a, b in table.to_numpy()])

    table = attempt(sn.design(SQUARE, 15, random_state=1))
    for _ in range(10):
        table = pd.concat([table, attempt(sn.suggest(table, minimize="y", random_state=0))])
    results = table["y"][15:][lambda y: y != mark]
    # The optimum is on the region's edge, so closing in on it fails about every other time.
    assert len(results) >= 3 and results.min() < 0.65


def test_runs_for_accuracy_beat_a_latin_hypercube_on_a_local_feature():
    task, fresh = Task(SQUARE, bump, 0, 30, 8), np.random.default_rng(0).uniform(size=(999, 2))

    def error(table):
        curve = RBFInterpolator(table[["x1", "x2"]], table["y"], kernel="cubic")
        return np.std(curve(fresh) - bump(fresh))

    ratios = []
    for seed in range(3):
        table = task.run(sn.design(SQUARE, 30, random_state=seed))
        for _ in range(task.more):
            new = sn.suggest(table, 5, targets="y", bounds=SQUARE, random_state=seed)
            table = pd.concat([table, task.run(new)])
        ratios.append(error(table) / error(task.run(sn.design(SQUARE, 70, random_state=seed))))
    assert np.median(ratios) < 0.8


def test_units_change_nothing(runs):
    plain = sn.suggest(runs, minimize="y", random_state=0)
    scaled = runs.assign(x1=1e6 + runs.x1, x2=runs.x2 * 1e-9, y=runs.y * 1e12)
    new = sn.suggest(scaled, minimize="y", random_state=0)
    np.testing.assert_allclose((new - [1e6, 0]) * [1, 1e9], plain, atol=1e-3)


@pytest.mark.parametrize(
    "columns, aim",
    [
        ("run x1 x2 y z", {"minimize": "y"}),
        ("x1 x2 z y", {"minimize": "y", "subject_to": ["z <= 9", "x1 <= 0.9"]}),
        ("y x1 x2", {"minimize": "y"}),
        ("x1 x2 y notes", {}),
        ("x1 x2 z y", {"inputs": ["x1", "x2"]}),
        ("x1 x2 y", {"minimize": "x2", "subject_to": "y <= 0.1", "bounds": SQUARE}),
    ],
)
def test_inputs_are_told_from_other_columns(runs, columns, aim):
    table = runs.assign(run=range(1, 13), z=runs.y**2, notes=np.nan)[columns.split()]
    assert list(sn.suggest(table, **aim, random_state=0)) == ["x1", "x2"]


def test_tables_with_little_to_learn_from(runs, notes):
    for table in runs.assign(y=7.0), runs.assign(y=np.nan), runs[:0], pd.concat([runs] * 2):
        new = sn.suggest(table, 3, minimize="y", bounds=SQUARE, random_state=0)
        assert len(
            pd.concat([new, table[["x1", "x2"]].drop_duplicates()]).drop_duplicates()
        ) == 3 + len(table.drop_duplicates())
    assert sum("only fill the space" in note for note in notes) == 2
    assert (sn.suggest(runs, 2, minimize="y", fixed={"x1": 0.5}).x1 == 0.5).all()


def test_bad_tables_and_requests(runs):
    typo = runs.astype({"y": object})
    typo.loc[3, "y"] = "0.1x"
    cases = [
        (typo, {"minimize": "y"}, "Column 'y', data row 4: '0.1x' is not a number"),
        (runs, {"minimize": "y", "targets": "y"}, "one aim at a time"),
        (runs, {"minimize": "x1", "subject_to": "y == 1", "bounds": SQUARE}, "Give a range"),
        (runs, {"n": 0}, "whole number from 1"),
        (runs[["y"]], {"minimize": "y"}, "needs 1 to 50 inputs"),
        (pd.concat([runs] * 200), {}, "the limit is 2,000"),
    ]
    for table, request, message in cases:
        with pytest.raises(sn.InputError, match=message):
            sn.suggest(table, **request)


def test_a_run_with_an_empty_input_is_passed_over(runs, notes):
    gappy = runs.assign(x2=runs.x2.mask(runs.index == 4))
    new = sn.suggest(gappy, minimize="y", bounds=SQUARE, random_state=0)
    assert "Passed over 1 run with an empty input: data row 5." in notes
    assert new.equals(sn.suggest(runs.drop(index=4), minimize="y", bounds=SQUARE, random_state=0))


@pytest.mark.parametrize("backend", ["pyarrow", "numpy_nullable"])
def test_arrow_and_nullable_columns_are_read_like_plain_ones(runs, backend):
    table = runs.assign(kind=["p", "q"] * 6, y=runs.y.mask(runs.index == 2))[["kind", *runs]]
    plain = sn.suggest(table, minimize="y", random_state=0)
    typed = table.convert_dtypes(dtype_backend=backend)
    assert sn.suggest(typed, minimize="y", random_state=0).equals(plain)


def test_a_list_of_two_numbers_is_two_values_and_a_tuple_a_range(notes):
    assert set(sn.design({"v": [250, 500], "x": (0, 1)}, 8, random_state=0).v) == {250, 500}
    assert "write the tuple (250, 500)" in notes[0]
    assert sn.design({"v": (250, 500)}, 8, random_state=0).v.nunique() == 8


def test_each_run_comes_with_what_to_expect_of_it():
    table = pd.read_csv(Path(heat_sink.__file__).with_name("heat_sink_runs.csv"))
    new = sn.suggest(table, 5, minimize="mass", subject_to="Tj <= 50", random_state=0)
    expected, true = pd.DataFrame(new.attrs["expected"]), heat_sink.simulate(new)
    assert list(new) == list(heat_sink.BOUNDS)
    np.testing.assert_allclose(expected.Tj_expected, true.Tj, atol=0.5)
    np.testing.assert_allclose(expected.mass_expected, true.mass, rtol=0.05)
    assert ((expected.chance > 0.5) == (expected.Tj_expected < 50)).all()
    assert true.Tj.max() < 51
    assert len(pd.concat([new, new])) == 10  # pandas compares the attrs


@settings(max_examples=15)
@given(st.integers(1, 3), st.integers(1, 6), st.integers(0, 99))
def test_expected_volume_against_sampling(k, n, seed):
    rng = np.random.default_rng(seed)
    costs = rng.uniform(size=(n, k)).round(1)
    front = costs[undominated(costs)]
    mean, deviation, worst = np.full(k, 0.4), np.full(k, 0.2), np.full(k, 1.1)
    # A point adds to the volume if the new run dominates it, and no earlier run does.
    points = qmc.scale(qmc.Sobol(k, seed=0).random_base2(15), [-0.6] * k, worst)
    is_open = ~(points[:, None] >= costs).all(axis=2).any(axis=1)
    sampled = 1.7**k * np.mean(is_open * norm.cdf(points, mean, deviation).prod(axis=1))
    found = log_expected_volume(open_boxes(front, worst), mean[None], deviation[None])
    assert np.exp(found[0]) == pytest.approx(sampled, rel=0.03, abs=3e-4)


def test_two_objectives_spread_the_runs_along_their_front():
    def measure(t):  # the best trade-offs lie on x2 = 0.5, from x1 = 0.2 to 0.8
        off = (t.x2 - 0.5) ** 2
        return t.assign(f=(t.x1 - 0.2) ** 2 + off, g=-((t.x1 - 0.8) ** 2) - off)

    table = measure(sn.design(SQUARE, 15, random_state=0))
    new = sn.suggest(table, 6, minimize="f", maximize="g", random_state=0)
    assert (abs(new.x2 - 0.5) < 0.05).all() and new.x1.between(0.15, 0.85).all()
    assert np.ptp(new.x1) > 0.35 and "best trade-offs are data rows" in new.attrs["summary"]
