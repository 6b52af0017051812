import lightgbm
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shallownet as sn
from shallownet.families.trees.boosting import Booster, cuts_between
from shallownet.fitting.rows import Dataset
from shallownet.functions import Function
from tests.contract import assert_sklearn_contract


@pytest.mark.parametrize("kind", [sn.TreesRegressor, sn.TreesClassifier])
def test_contract(kind):
    assert_sklearn_contract(kind(30))


@given(st.integers(1, 4), st.integers(2, 200), st.integers(0, 99))
def test_the_stage_computes_what_lightgbm_does(n_outputs, n_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(-3, 4, (n_rows, 3)) * rng.lognormal(size=3)
    y = (
        rng.normal(size=(n_rows, 1))
        if n_outputs == 1
        else np.eye(n_outputs)[rng.integers(n_outputs, size=n_rows)]
    )
    booster = Booster(Dataset(X, y, np.ones(n_rows)), {"min_data_in_leaf": 2, "num_leaves": 9})
    booster.grow(4)
    fresh = np.vstack([X, 3 * rng.normal(size=(20, 3))])
    theirs = lightgbm.Booster.predict(booster._booster, booster.ranks(fresh), raw_score=True)
    ours = Function(3, (booster.stage(),))(fresh)
    np.testing.assert_allclose(ours, theirs.reshape(len(fresh), -1), atol=1e-6)


def steps(n, seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(n, 3))
    return X, 1e-9 * ((X[:, 0] > 0.3) + 2.0 * (X[:, 1] > 0.6) + 0.1 * rng.normal(size=n))


def test_steps_are_learned_in_any_units_and_saved(tmp_path):
    fit, (X, y) = sn.TreesRegressor(random_state=0).fit(*steps(600, 0)), steps(1000, 1)
    assert fit.score(X, y) > 0.95
    sn.save(fit, tmp_path / "m.json")
    loaded = sn.load(tmp_path / "m.json")
    np.testing.assert_array_equal(loaded.predict_interval(X), fit.predict_interval(X))
    with pytest.raises(sn.InputError, match="--smooth"):
        loaded.gradient(X)


@given(
    st.sets(st.integers(-50, 50), min_size=1, max_size=20),
    st.integers(-200, 200),
    st.sampled_from([0, 1e-16, 1e-12, 3e-8]),
)
def test_cuts_lie_midway_between_levels_at_any_scale_and_ignore_rounding(levels, exponent, jitter):
    levels = np.array(sorted(levels)) * 10.0**exponent
    jitter = jitter if len(levels) > 2 else min(jitter, 1e-16)  # else it might be the signal
    column = levels.repeat(3) * (1 + jitter * np.tile([-1, 0, 1], len(levels)))
    midway = (levels[1:] + levels[:-1]) / 2
    np.testing.assert_allclose(cuts_between(column), midway, atol=1e-5 * 10.0**exponent)


@pytest.mark.parametrize(
    "column",
    [1.7e9 + np.arange(500) / 1000, np.r_[0, 1e6 + np.arange(499) / 1e4], np.logspace(-14, 0, 500)],
)
def test_values_far_from_zero_or_over_many_decades_stay_apart(column):
    assert len(cuts_between(column)) == 499


def test_a_computed_zero_is_zero():
    np.testing.assert_allclose(cuts_between(np.sin(np.arange(40) * np.pi / 2)), [-0.5, 0.5])


@pytest.mark.parametrize("random_splits", [False, True])
@pytest.mark.parametrize("unit", [1e-40, 1.0, 1e40])
def test_a_step_lies_midway_between_doses_and_no_prediction_hangs_on_rounding(unit, random_splits):
    dose = unit * np.tile([0.0, 2.0, 4.0], 40)[:, None]
    fit = sn.TreesRegressor(60, random_splits=random_splits, random_state=0)
    fit.fit(dose, 1.0 * (dose[:, 0] > 0))
    probes = unit * np.array([[-1e-12], [1e-12], [0.99], [1 - 1e-12], [1 + 1e-12], [1.01]])
    np.testing.assert_allclose(fit.predict(probes), [0, 0, 0, 0, 0, 1], atol=0.1)
