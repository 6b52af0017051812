"""`sensitivity`, `propagate` and `invert`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm, t

import shallownet as sn
from shallownet.functions import Input
from shallownet.surrogate.population import InputMoments
from shallownet.validation.support import with_support


def test_ishigami_and_a_second_target(exact):
    formulas = {"y": "sin(a)*(1 + 0.1*c^4) + 7*sin(b)^2", "z": "1e9 + a + 2*b", "flat": "7 + 0*a"}
    found = sn.sensitivity(exact(formulas, **dict.fromkeys("abc", (-np.pi, np.pi))))
    expected = [
        [0.3139, 0.5576],
        [0.4424, 0.4424],
        [0, 0.2437],
        [0.2] * 2,
        [0.8] * 2,
        *[[0, 0]] * 4,
    ]
    misses = np.abs(found[["first", "total"]].to_numpy() - expected)
    assert misses.max() < 0.01
    assert (misses <= 4 * found[["first_error", "total_error"]].to_numpy() + 1e-4).all()
    assert found.index[3] == ("z", "a")


def test_indices_of_categories_whole_numbers_and_fixed_inputs(exact):
    kind, n = Input("k", categories=("p", "q")), Input("n", 0, 2, whole=True)
    model = exact({"y": "k + n + x"}, k=kind, n=n, x=(0, 1))
    np.testing.assert_allclose(sn.sensitivity(model)["first"], [1 / 4, 2 / 3, 1 / 12], atol=0.005)
    held = sn.sensitivity(model, {"x": (0, 3)}, fixed={"n": 1})
    np.testing.assert_allclose(held["total"], [0.25, 0, 0.75], atol=0.005)
    assert sn.sensitivity(exact({"y": "x^2"}, x=(0, 1))).loc["x", "total"] > 0.99


def test_correlated_inputs_are_named_and_drawn_together(exact, notes):
    rng = np.random.default_rng(0)
    X = norm.cdf(rng.multivariate_normal([0] * 3, [[1, 0.9, 0], [0.9, 1, 0], [0, 0, 1]], 2000))
    bare = exact({"y": "a + 0*b + c"}, a=(0, 1), b=(0, 1), c=(0, 1))
    model = with_support(bare, X)
    np.testing.assert_allclose(
        InputMoments.recorded(model).correlation, np.corrcoef(X.T), atol=0.03
    )
    r2 = np.corrcoef(X.T)[0, 1] ** 2  # b tells about this share of a, and a's effect is half
    for found in sn.sensitivity(model), sn.sensitivity(bare, data=X):
        np.testing.assert_allclose(found["first"], [0.5, r2 / 2, 0.5], atol=0.03)
        np.testing.assert_allclose(found["total"], [(1 - r2) / 2, 0, 0.5], atol=0.03)
    assert len(notes) == 2 and all("inputs a, b are correlated" in note for note in notes)
    found = sn.sensitivity(model, independent=True)
    np.testing.assert_allclose(found["first"], [0.5, 0, 0.5], atol=0.01)
    assert "unlike any training row" in notes[-1]


def test_skewed_inputs_are_drawn_as_in_the_data(exact, notes):
    X = np.random.default_rng(0).exponential(size=(2000, 4)) * [1, 1, 1, 2]
    ranges = dict(zip("abcd", zip(X.min(axis=0), X.max(axis=0), strict=True), strict=True))
    model = with_support(exact({"y": "a + b + c + d"}, **ranges), X)
    found = sn.sensitivity(model)
    np.testing.assert_allclose(found["first"], X.var(axis=0) / X.var(axis=0).sum(), atol=0.01)
    assert len(notes) == 1 and "mean and spread in the data" in notes[0]


@pytest.mark.parametrize("n, d", [(20, 4), (60, 8), (300, 14)])
def test_chance_correlations_are_not_taken_for_real(exact, notes, n, d):
    model = exact({"y": "x0"}, **{f"x{j}": (0, 1) for j in range(d)})
    found = sn.sensitivity(with_support(model, np.random.default_rng(d).uniform(size=(n, d))))
    assert found["total"].iloc[0] > 0.99 and not any("correlated" in note for note in notes)


def test_the_errors_of_indices_count_the_fits_own():
    scores = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        X = rng.uniform(size=(40, 2))
        fit = sn.LeastSquares().fit(X, X @ [1, 2] + rng.normal(0, 0.4, 40))
        row = sn.sensitivity(fit, {"x1": (0, 1), "x2": (0, 1)}).loc["x1"]
        scores.append((row["first"] - 0.2) / row["first_error"])
    assert 0.4 < np.sqrt(np.mean(np.square(scores))) < 1.6


def test_tolerances_of_a_linear_stack(exact):
    model = exact({"y": "3*a - 2*b + c"}, noise=0.05, a=(0, 20), b=(0, 20), c=(0, 20))
    at = {"a": 10, "b": 5, "c": 1}
    result = sn.propagate(model, at, {"a": "1%", "b": 0.2}, spec="20 <= y <= 21.5")
    row, margin = result.summary.loc["y"], 0.05 * norm.ppf(0.975)
    expected = [21, 21, 0.5, *norm.interval(0.95, 21, 0.5), margin]
    np.testing.assert_allclose(row, expected, rtol=1e-3)
    np.testing.assert_allclose(result.contributions["y"], [0.36, 0.64], atol=0.005)
    shares = [np.ptp(norm.cdf([20 - m, 21.5 + m], 21, 0.5)) for m in (0, -margin, margin)]
    np.testing.assert_allclose([result.share, *result.share_range], shares, atol=0.002)
    assert str(pickle.loads(pickle.dumps(result))) == str(result)
    even = sn.propagate(model, at, uniform={"c": 0.5}, spec="y <= 21.25")
    assert (even.summary.sd["y"], even.share) == pytest.approx((12**-0.5, 0.75), abs=1e-3)


def test_tolerances_through_a_curve_and_past_the_data(exact, notes):
    result = sn.propagate(exact({"y": "exp(x) + 0*z"}, x=(-1, 1), z=(0, 4)), {"x": 0}, {"x": 0.5})
    assert result.summary["mean"]["y"] == pytest.approx(np.exp(0.125), rel=1e-3)  # lognormal
    assert "z = 2" in notes[0] and "5% of the cases" in notes[1]


@pytest.mark.parametrize("sd", [{}, {"x": -1}, {"x": "a lot"}, {"k": 1}, {"w": 1}, 0.1])
def test_bad_tolerances(exact, sd):
    model = exact({"y": "x + k"}, x=(0, 1), k=Input("k", categories=("a", "b")))
    with pytest.raises(sn.InputError):
        sn.propagate(model, {"x": 0.5, "k": "a"}, sd)


def test_a_calibration_line_gives_fiellers_interval():
    x = np.linspace(0, 10, 10)
    y = 1 + 2 * x + np.random.default_rng(0).normal(0, 0.8, 10)
    readings = np.array([2.0, 9.0, 20.0])
    found = sn.invert(sn.LeastSquares().fit(x[:, None], y), readings)
    (slope, _), (rss,), *_ = np.polyfit(x, y, 1, full=True)
    q = t.ppf(0.975, 8) ** 2 * rss / 8
    for row, gap in zip(found.itertuples(), readings - y.mean(), strict=True):
        ends = np.roots([slope**2 - q / (10 * x.var()), -2 * slope * gap, gap**2 - q * 1.1])
        expected = x.mean() + np.r_[gap / slope, np.sort(ends)]
        np.testing.assert_allclose([row.x1_estimated, row.x1_lower, row.x1_upper], expected, 1e-6)


def test_no_solution_and_several_are_said(exact, notes):
    model = exact({"y": "x^2"}, noise=0.01, x=(-1, 2))
    found = sn.invert(
        model, pd.DataFrame({"vial": list("abcde"), "Y": [2.25, 0.25, -1, np.nan, 4]})
    )
    assert found["solutions"].tolist() == [1, 2, 0, 0, 1] and found["vial"][1] == "b"
    np.testing.assert_allclose(found["x_estimated"], [1.5, np.nan, np.nan, np.nan, 2])
    assert found["note"][1].startswith("2 solutions: -0.5 (") and "; 0.5 (" in found["note"][1]
    assert "no solution for x from -1 to 2" in found["note"][2] and len(notes) == 2
    assert sn.invert(model, 0.25, bounds={"x": (0, 2)})["x_estimated"][0] == pytest.approx(0.5)
    plateau = sn.invert(exact({"y": "x/(1 + x)"}, noise=0.05, x=(0, 20)), 0.94).iloc[0]
    assert plateau["x_upper"] == np.inf and "no limit" in plateau["note"]


@settings(max_examples=15)
@given(st.lists(st.tuples(st.floats(0.01, 9), st.sampled_from("pq")), min_size=1, max_size=5))
def test_inverting_a_prediction_returns_the_input(exact, rows):
    kind = Input("k", categories=("p", "q"))
    model = exact({"y": "log(x)*(1 + k) + w", "z": "w"}, x=(0.01, 9), k=kind, w=(0, 1))
    table = pd.DataFrame(rows, columns=["x", "k"])
    readings = table[["k"]].assign(y=model.predict(table.assign(w=0.5))[:, 0])
    found = sn.invert(model, readings, fixed={"w": 0.5})
    np.testing.assert_allclose(found["x_estimated"], table["x"], rtol=1e-9)
    with pytest.raises(sn.InputError, match="could be any of x, w"):
        sn.invert(model, readings)


def test_every_root_is_found_over_any_span(exact):
    hook = exact({"y": "x/(1e-3 + x)/(1 + x/1e-1)"}, noise=0.001, x=(1e-5, 1e4))
    note = sn.invert(hook, 0.5)["note"][0]
    low, high = np.sort(np.roots([5, 0.505 - 1, 5e-4]))
    assert note.startswith(f"2 solutions: {low:.6g} (") and f"; {high:.6g} (" in note
    hill = exact({"y": "x^1.2/(20^1.2 + x^1.2)"}, x=(0, 1000))
    x = np.array([1e-6, 1e-3, 0.5, 999])
    np.testing.assert_allclose(sn.invert(hill, hill.predict(x[:, None]))["x_estimated"], x, 1e-9)


def test_readings_within_the_noise_of_the_blank_get_limits(exact):
    margin = 0.1 * norm.ppf(0.975)
    line, root = (exact({"y": text}, noise=0.1, x=(0, 9)) for text in ("x", "sqrt(x)"))
    columns = ["x_estimated", "x_lower", "x_upper"]
    found = sn.invert(line, [-0.1, -0.5])
    np.testing.assert_allclose(found[columns].iloc[0], [-0.1, -0.1 - margin, -0.1 + margin])
    assert "within the noise of x = 0" in found["note"][0] and "no solution" in found["note"][1]
    assert sn.invert(line, -0.1, bounds={"x": (0, 9)})["x_estimated"][0] == 0
    np.testing.assert_allclose(sn.invert(root, -0.1)[columns].iloc[0], [0, 0, (margin - 0.1) ** 2])


def test_pooled_replicates_give_the_textbooks_interval():
    x = np.linspace(0, 10, 10)
    y = 1 + 2 * x + np.random.default_rng(0).normal(0, 0.8, 10)
    table = pd.DataFrame({"vial": list("babbb"), "y": [8.0, 15.0, 10.0, 9.0, np.nan]})
    found = sn.invert(sn.LeastSquares().fit(x[:, None], y), table, by="vial")
    assert found[["vial", "y", "replicates"]].to_numpy().tolist() == [["b", 9, 3], ["a", 15, 1]]
    (slope, _), (rss,), *_ = np.polyfit(x, y, 1, full=True)
    q, gap = t.ppf(0.975, 8) ** 2 * rss / 8, 9 - y.mean()
    ends = np.roots([slope**2 - q / (10 * x.var()), -2 * slope * gap, gap**2 - q * (1 / 3 + 0.1)])
    np.testing.assert_allclose(found.loc[0, ["x1_lower", "x1_upper"]].tolist(), 5 + np.sort(ends))


@pytest.mark.parametrize("readings", [[4, "<0.01", 1], {"y": ["4", "<0.01", "1"]}])
def test_a_limit_among_the_readings_spoils_no_other(exact, readings):
    found = sn.invert(exact({"y": "2*x"}, noise=0.1, x=(0, 9)), readings)
    np.testing.assert_allclose(found["x_estimated"], [2, np.nan, 0.5])
    assert found["y"][1] == "<0.01" and "<0.01 is only a limit" in found["note"][1]


def test_detection_limits_of_rising_and_falling_curves(exact, notes):
    for slope in 2, -2:
        limits = sn.detection_limits(exact({"y": f"5 + {slope}*x"}, noise=0.1, x=(0, 9)))
        assert (limits.lod, limits.loq) == pytest.approx((3.3 * 0.1 / 2, 10 * 0.1 / 2))
    saturating = sn.detection_limits(exact({"y": "x/(1 + x)"}, noise=0.2, x=(5, 90)))
    assert (saturating.lod, saturating.loq) == (pytest.approx(0.66 / 0.34), np.inf)
    assert len(notes) == 1 and "below the lowest standard" in notes[0]
    with pytest.raises(sn.InputError, match="no value or no noise"):
        sn.detection_limits(exact({"y": "log(x)"}, noise=0.1, x=(1, 9)))
