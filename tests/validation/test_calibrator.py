"""The calibrator, given held-out errors from known distributions."""

import numpy as np
import pytest
from scipy import stats

from shallownet.fitting.rows import Dataset
from shallownet.functions import Affine, Function, Input, Model
from shallownet.validation.calibrator import calibrated
from shallownet.validation.held_out import HeldOut

N = 4000


def limits_for(errors_at, x):
    """The 90% limits at x around a model of y = x for each target, less that prediction."""
    X = np.random.default_rng(0).uniform(1, 2, (N, 1))
    errors = np.column_stack(errors_at(X[:, 0], np.random.default_rng(1)))
    k, rows = errors.shape[1], Dataset(X, X - 1.5 + errors, np.ones(N))
    function = Function(1, (Affine(np.ones((1, k)), np.full(k, -1.5)),))
    model = Model(function, (Input("x", low=1.0, high=2.0, typical=1.5),), tuple("yz"[:k]))
    model = calibrated(model, HeldOut(rows, function(X), np.zeros((N, k))), rows)
    return model.limits(0.9)(np.array([[x]]))[0].reshape(2, k) - (x - 1.5)


@pytest.mark.parametrize(
    "noise", [stats.norm(), stats.t(3), stats.expon(-1)], ids=["normal", "t", "skewed"]
)
def test_limits_are_the_quantiles_of_the_errors(noise):
    found = limits_for(lambda x, rng: [noise.rvs(N, random_state=rng)], 1.5)[:, 0]
    np.testing.assert_allclose(found, noise.ppf([0.05, 0.95]), rtol=0.08)


@pytest.mark.parametrize("x", [1.1, 1.9])
def test_each_target_gets_its_own_noise_at_each_place(x):
    found = limits_for(lambda x, rng: [x**3 * rng.normal(size=N), 50 * rng.normal(size=N)], x)
    np.testing.assert_allclose(found[1], stats.norm.ppf(0.95) * np.array([x**3, 50]), rtol=0.12)
