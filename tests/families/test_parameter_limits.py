"""Limits of coefficients and parameters: under uneven noise, and where there can be none."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import shallownet as sn
from shallownet.solvers.sandwich import UNEVEN


def line(seed, n=60, power=4):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 1, n)
    return pd.DataFrame({"x": x}), 1 + 2 * x + x**power * rng.normal(size=n)


def test_limits_hold_when_the_noise_grows_where_the_textbooks_do_not():
    ours, textbook = [], []
    for seed in range(500):
        fit = sn.LeastSquares().fit(*line(seed))
        lower, upper = fit.confidence_intervals()["x"]
        ours.append(lower < 2 < upper)
        textbook.append(abs(fit.coef_[0] - 2) < stats.t.ppf(0.975, 58) * fit.coef_stderr_[0])
    assert 0.93 < np.mean(ours) < 0.975 and np.mean(textbook) < 0.87


def test_even_noise_keeps_the_textbooks_limits():
    kept = []
    for seed in range(200):
        X, y = line(seed, power=0)
        theirs = stats.linregress(X.x, y)
        expected = stats.t.interval(0.9, 58, theirs.slope, theirs.stderr)
        limits = sn.LeastSquares().fit(X, y).confidence_intervals(0.9)["x"]
        kept.append(np.allclose(limits, expected))
    assert np.mean(kept) > 0.94


def test_the_variance_is_the_jackknifes():
    """HC3 is the sum of the squared changes that leaving out each row makes."""
    X, y = line(0, n=400)
    fit, x = sn.LeastSquares().fit(X, y), X.x.to_numpy()
    slopes = [np.polyfit(np.delete(x, i), np.delete(y, i), 1)[0] for i in range(400)]
    lower, upper = fit.confidence_intervals(0.5)["x"]  # where t is nearly normal
    error = (upper - lower) / 2 / stats.norm.ppf(0.75)
    assert error == pytest.approx(np.linalg.norm(slopes - fit.coef_[0]), rel=0.01)


@pytest.mark.parametrize("weighted", [False, True])
def test_a_formula_and_a_line_agree_in_any_units_and_say_so(weighted):
    X, y = line(1)
    X, y, weights = 1e6 + 1e3 * X, 1e-9 * y, np.linspace(1, 1 + weighted, 60)
    formula = sn.FormulaRegressor("a + b*x").fit(X, y, weights)
    fit = sn.LeastSquares().fit(X, np.column_stack([y, line(4, power=0)[1]]), weights)
    expected = np.array(list(fit.confidence_intervals().values()))[:, :, 0]
    for method in "wald", "profile":
        limits = list(formula.confidence_intervals(method=method).values())
        np.testing.assert_allclose(limits, expected, rtol=1e-5)
    assert formula.summary().count(UNEVEN) == fit.summary().count(UNEVEN) == 1


def test_right_weights_or_a_known_sigma_leave_nothing_uneven():
    X, y = line(5)
    assert UNEVEN not in sn.LeastSquares().fit(X, y, X.x**-8).summary()
    assert UNEVEN not in sn.FormulaRegressor("a + b*x").fit(X, y, sigma=X.x**4).summary()
    assert UNEVEN not in sn.LeastSquares().fit(X, 0.1 + X.x / 3).summary()


def test_a_row_that_is_fitted_exactly_gets_no_limits_of_no_width():
    X, y = line(3)
    limits = sn.LeastSquares().fit(X.assign(lone=X.index == 0), y).confidence_intervals()
    assert np.ptp(limits["lone"]) > 0.5


@pytest.mark.filterwarnings("ignore:The columns are linearly dependent")
@pytest.mark.parametrize("alpha", [0.0, 0.1, "loo"])
@pytest.mark.parametrize("n_rows", [4, 16])
def test_squares_of_two_level_factors_are_undetermined_under_any_penalty(alpha, n_rows):
    corners = [(-1, -1), (1, -1), (-1, 1), (1, 1)] * 4
    X = pd.DataFrame(corners[:n_rows], columns=["a", "b"])
    y = X.a + 2 * X.b + np.random.default_rng(0).normal(0, 0.3, len(X))
    fit = sn.LeastSquares(2, alpha).fit(X, y)
    assert fit.undetermined_ == ("a^2", "b^2")
    assert fit.confidence_intervals()["a^2"] == (-np.inf, np.inf)
    assert not (fit.coef_stderr_ == 0).any()
    assert sn.LeastSquares(1, alpha).fit(X, y).undetermined_ == ()
