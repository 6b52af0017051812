import numpy as np
import pytest
from scipy import stats

import shallownet as sn
from shallownet.families.formula import estimator

pytestmark = pytest.mark.filterwarnings("error")


def curve(x):
    return 10 * x / (1 + x)


def fitted(x, y, **options):
    return sn.FormulaRegressor("Vm*x/(K + x)", {"Vm": 10, "K": 1}).fit({"x": x}, y, **options)


def grouped(rng, x):
    g = np.arange(len(x)) // 6
    return rng.normal(0, 0.3, len(x))[g] + rng.normal(0, 0.03, len(x)), {"groups": g}


def drifting(rng, x):
    shocks = rng.normal(0, 0.2, len(x) + 39)
    return np.convolve(shocks, 0.8 ** np.arange(40), "valid"), {"order": np.arange(len(x))}


def growing(rng, x):
    return rng.normal(0, 0.05 * x**2), {}


def weighted(rng, x):
    return rng.normal(0, 0.05 * x**2), {"sample_weight": x**-4}


def known(rng, x):
    return rng.normal(0, 0.05 * x**2), {"sigma": 0.05 * x**2}


@pytest.mark.parametrize("noise", [grouped, drifting, growing, weighted, known])
def test_bands_hold_on_new_rows_at_every_x(noise):
    shares, new = [], np.linspace(0.1, 5, 1500)
    for rng in map(np.random.default_rng, range(12)):
        x = rng.uniform(0.1, 5, 180)
        errors, options = noise(rng, x)
        lower, upper = fitted(x, curve(x) + errors, **options).predict_interval({"x": new})
        y = curve(new) + noise(rng, new)[0]
        shares.append(((lower <= y) & (y <= upper)).reshape(3, -1).mean(axis=1))
    assert 0.92 < np.mean(shares) < 0.98
    assert np.mean(shares, axis=0).min() > 0.91


@pytest.mark.parametrize("noise", [grouped, drifting])
def test_errors_of_dependent_rows_match_the_scatter_of_repeated_experiments(noise):
    scores, x = [], np.linspace(0.1, 5, 180)
    for rng in map(np.random.default_rng, range(100)):
        errors, options = noise(rng, x)
        fit = fitted(x, curve(x) + errors, **options)
        low, high = fit.confidence_intervals()["Vm"]
        scores.append(low < 10 < high)
    assert np.mean(scores) >= 0.86  # the textbook's intervals hold in about 55%
    assert fit.confidence_intervals(method="profile")["Vm"] == pytest.approx((low, high), rel=0.02)


def test_rows_of_negligible_weight_do_not_widen_the_band():
    rng, x = np.random.default_rng(0), np.linspace(0.1, 5, 200)
    junk = np.arange(200) % 3 == 0
    y = curve(x) + rng.normal(0, np.where(junk, 50, 0.05))
    lower, upper = fitted(x, y, sample_weight=np.where(junk, 1e-6, 1)).predict_interval({"x": x})
    np.testing.assert_allclose(upper - lower, 0.2, rtol=0.25)


@pytest.mark.parametrize("options", [{}, {"groups": np.arange(60) // 3}, {"order": np.arange(60)}])
def test_constant_gaussian_noise_keeps_the_t_interval(options):
    x = np.linspace(0, 1, 60)
    y = 5 + 2 * x + stats.norm.ppf((np.arange(60) * 23 % 60 + 0.5) / 60)
    fit, line = sn.FormulaRegressor("a + b*x").fit({"x": x}, y, **options), stats.linregress(x, y)
    variance = line.stderr**2 * (61 * x.var() + (x - x.mean()) ** 2)
    expected = stats.t.interval(0.95, 58, line.intercept + line.slope * x, np.sqrt(variance))
    np.testing.assert_allclose(fit.predict_interval({"x": x}), expected, rtol=1e-10)
    assert fit.stderr_["b"] == pytest.approx(line.stderr)


def test_a_known_sigma_sets_the_band_whatever_the_residuals():
    x = np.linspace(0.5, 5, 200)
    lower, upper = fitted(x, curve(x), sigma=0.1 * x).predict_interval({"x": x})
    np.testing.assert_allclose(upper - lower, 2 * 1.96 * 0.1 * x, rtol=0.1)
    with pytest.warns(sn.ShallownetWarning, match="10.1 times as large as the given sigma"):
        fit = fitted(x, curve(x) + (-1) ** np.arange(200), sigma=0.1)
    lower, upper = fit.predict_interval({"x": x})
    np.testing.assert_allclose(upper - lower, 2 * 1.96 * 0.1, rtol=0.03)


def test_a_flat_curve_has_a_band_as_wide_as_its_noise():
    x = np.arange(60.0)
    for rng in map(np.random.default_rng, range(20)):
        step = sn.FormulaRegressor("if(x < c, a, b)", {"c": 30.5, "a": 0, "b": 10})
        fit = step.fit({"x": x}, 10 * (x > 30) + rng.normal(size=60))
        lower, upper = fit.predict_interval({"x": x})
        assert np.mean(upper - lower) == pytest.approx(4 * fit.residual_std_, rel=0.3)


def test_a_missing_input_is_refused_and_not_guessed():
    x = np.linspace(0.1, 5, 30)
    fit = fitted(x, curve(x) + np.random.default_rng(0).normal(0, 0.1, 30))
    with pytest.raises(sn.InputError, match="'x', data row 2: the value is missing"):
        fit.predict_interval({"x": [1, np.nan]})


def test_only_bands_pay_for_calibration_and_always_get_it(monkeypatch):
    x, rng = np.linspace(0.1, 5, 300), np.random.default_rng(0)
    y = curve(x) + growing(rng, x)[0]
    with monkeypatch.context() as patch:
        patch.delattr(estimator, "with_intervals")
        fit = fitted(x, y)
        fit.predict({"x": x}), fit.summary(), fit.confidence_intervals()
    lower, upper = fit.predict_interval({"x": [1, 5]})
    assert upper[1] - lower[1] > 5 * (upper[0] - lower[0])
