"""95% intervals hold about 95% of fresh rows, for every family and every kind of rows."""

import numpy as np
import pytest
from scipy import stats
from scipy.signal import lfilter

import shallownet as sn

FAMILIES = {
    "linear": lambda seed: sn.LeastSquares(2),
    "rbf": lambda seed: sn.RBFRegressor(12, random_state=seed),
    "mlp": lambda seed: sn.MLPRegressor(4, n_nets=2, max_iter=25, random_state=seed),
    "trees": lambda seed: sn.TreesRegressor(60, random_state=seed),
    "svm": lambda seed: sn.AutoFitRegressor(
        "svm", settings={"svm": {"kernel": "gaussian"}}, random_state=seed
    ),
    "auto": lambda seed: sn.AutoFitRegressor(["linear", "poly"], random_state=seed),
}


def rows_of(kind, n, rng):
    """Inputs, targets, and what `fit` is told about them."""
    X, z = rng.uniform(0.1, 1, (n, 2)), rng.normal(size=n)
    curve = 2 * X[:, 0] + X[:, 1] ** 2
    if kind == "weights":
        sigma = 0.4 * X[:, 0] ** 2
        return X, curve + sigma * z, {"sample_weight": sigma**-2}
    if kind == "worthless rows":
        noisy = (rng.random(n) < 0.3) & (n < 1000)  # new rows are good ones
        return X, curve + np.where(noisy, 100, 0.1) * z, {"sample_weight": np.where(noisy, 1e-6, 1)}
    if kind == "groups":
        groups = np.arange(n) // 6
        return X, curve + 0.3 * rng.normal(size=n)[groups] + 0.03 * z, {"groups": groups}
    if kind == "order":
        return X, curve + lfilter([0.1], [1, -0.8], z), {"order": np.arange(n)}
    if kind == "growing noise":
        return X, curve * (1 + 0.15 * z), {}
    return X, np.c_[curve + 0.1 * z, 1e3 * X[:, 1] + rng.exponential(100, n)], {}


KINDS = "weights", "worthless rows", "groups", "order", "growing noise", "two targets"


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("kind", KINDS)
def test_coverage(kind, family):
    overall, thirds = [], []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X, y, told = rows_of(kind, 300, rng)
        fit = FAMILIES[family](seed).fit(X, y, **told)
        X, y, _ = rows_of(kind, 3000, rng)
        lower, upper = fit.predict_interval(X)
        inside = ((lower <= y) & (y <= upper)).reshape(len(y), -1)
        overall.append(inside.mean(axis=0))
        thirds.append(inside[np.argsort(X[:, 0])].reshape(3, 1000, -1).mean(axis=1))
    np.testing.assert_allclose(np.mean(overall, axis=0), 0.95, atol=0.035)
    assert np.mean(thirds, axis=0).min() > 0.885
    if kind == "worthless rows":
        assert np.mean(upper - lower) < 1


def test_constant_gaussian_noise_keeps_the_textbooks_interval():
    kept = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        x = rng.uniform(size=80)
        y = 2 * x + rng.normal(size=80)
        line, squares = stats.linregress(x, y), np.sum((x - x.mean()) ** 2)
        deviation = line.stderr * np.sqrt(squares * (1 + 1 / 80) + (0.9 - x.mean()) ** 2)
        width = np.ptp(sn.LeastSquares().fit(x[:, None], y).predict_interval([[0.9]]))
        kept += width == pytest.approx(2 * stats.t.ppf(0.975, 78) * deviation)
    assert kept >= 37  # the tests of its assumptions have a level of a few percent


def test_limits_of_a_positive_quantity_are_positive_and_lean_with_its_skew():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(1000, 1))
    fit = sn.LeastSquares().fit(X, (0.2 + X[:, 0]) * rng.lognormal(0, 0.8, 1000))
    (lower, upper), center = fit.predict_interval(X), fit.predict(X)
    assert lower.min() > 0
    assert np.all(upper - center > 1.5 * (center - lower))


@pytest.mark.parametrize("family", ["rbf", "mlp", "trees"])
def test_a_hole_in_the_data_widens_the_interval(family):
    rng = np.random.default_rng(0)
    x = np.r_[rng.uniform(0, 1, 100), rng.uniform(3, 4, 100)]
    fit = FAMILIES[family](0).fit(x[:, None], np.sin(x) + 0.05 * rng.normal(size=200))
    among, hole = np.diff(fit.predict_interval([[0.5], [2.0]]), axis=0)[0]
    assert hole > 3 * among
    assert fit.model_.far_from_data([[0.5], [2.0]]).tolist() == [False, True]


@pytest.mark.parametrize("family", ["linear", "rbf", "mlp", "trees", "svm", "one net"])
def test_the_interval_of_the_mean_holds_the_curve(family):
    make = FAMILIES.get(family, lambda seed: sn.MLPRegressor(4, n_nets=1, random_state=seed))
    inside, ratios = [], []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = rng.uniform(size=(1150, 2))
        curve = 2 * X[:, 0] + X[:, 1] ** 2
        fit = make(seed).fit(X[:150], curve[:150] + 0.2 * rng.normal(size=150))
        lower, upper = fit.predict_interval(X[150:], of_mean=True)
        inside.append(np.mean((lower < curve[150:]) & (curve[150:] < upper)))
        ratios.append(np.mean(upper - lower) / np.mean(np.diff(fit.predict_interval(X), axis=0)))
    assert np.mean(inside) > 0.85
    assert np.mean(ratios) < 0.75


def test_the_real_default_covers_fresh_rows():
    """With every family in the race, as a user gets it."""
    coverages = []
    for seed in range(3):
        table = sn.datasets.make_pipe_flow(3200, random_state=seed)
        rows, fresh = table[:200], table[200:]
        lower, upper = sn.fit(rows, random_state=seed).model.predict_interval(fresh.iloc[:, :-1])
        coverages.append(fresh.iloc[:, -1].between(lower, upper).mean())
    assert 0.93 < np.mean(coverages) < 0.985
