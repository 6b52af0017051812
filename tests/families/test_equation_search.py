"""The search finds laws of each kind, judged beyond the data, and no law where there is none."""

import time

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import shallownet as sn
from shallownet.families.equation import front, library, moves, scoring
from shallownet.families.equation.forms import Form, tidied
from shallownet.families.equation.front import FUNCTIONS
from shallownet.families.equation.laws import FormInputs, Law, conventional
from shallownet.fitting.rows import Dataset
from shallownet.functions import Input
from shallownet.functions.formula import Program
from tests.contract import assert_sklearn_contract, assert_survives_saving

#: The truth, the inputs' ranges, and the noise: a share of the value, or else absolute.
LAWS = {
    "tiny and huge": (lambda t: 3e-12 * t.p**1.7 / t.q, {"p": (1e5, 1e6), "q": (1e-9, 8e-9)}, None),
    "a sum of terms": (lambda t: 2 * t.p**2 + 7 * t.q / t.p, {"p": (1, 4), "q": (1, 5)}, None),
    "saturation from zero": (lambda t: 40 * t.p / (3 + t.p), {"p": (0, 20)}, 0.2),
    "a reciprocal exponent": (lambda t: 5e7 * np.exp(-6200 / t.p), {"p": (280, 400)}, None),
    "a logarithm": (lambda t: 3 + 1.5 * np.log(t.p), {"p": (0.5, 200)}, 0.02),
    "a difference inside": (
        lambda t: 4 * np.exp(-0.3 * (t.p - t.q) ** 2),
        {"p": (-2, 2), "q": (-2, 2)},
        0.01,
    ),
    "a wave": (lambda t: 2.5 * np.sin(3.3 * t.p + 0.9), {"p": (-3, 3)}, 0.05),
    "any sign": (lambda t: -1.5 * t.p * t.q**2, {"p": (-3, 3), "q": (-2, 1)}, 0.05),
    "far from zero": (lambda t: 80 * np.exp(0.12 * (t.p - 2000)), {"p": (2000, 2024)}, None),
}


def uniform(ranges, n, rng, margin=0.0):
    """With a margin, each range goes on upward by that share of itself."""
    return pd.DataFrame(
        {name: rng.uniform(a, b + margin * (b - a), n) for name, (a, b) in ranges.items()}
    )


def power_law(n=120, seed=0):
    rng = np.random.default_rng(seed)
    X = uniform({"p": (1, 9), "q": (2, 30), "idle": (1, 2)}, n, rng)
    return X, 1.7 * X.p**0.62 * np.sqrt(X.q) * (1 + 0.01 * rng.normal(size=n))


@pytest.mark.parametrize("name", LAWS)
def test_it_finds_a_law_that_holds_beyond_the_data(name):
    (truth, ranges, noise), rng = LAWS[name], np.random.default_rng(0)
    ranges = ranges | {"idle": (-1, 5)}
    X = uniform(ranges, 150, rng)
    X.loc[0] = [low for low, _ in ranges.values()]
    y = truth(X) + (noise or 0.01 * truth(X)) * rng.normal(size=len(X))
    found = sn.EquationRegressor().fit(X, y)
    beyond = uniform(ranges, 500, rng, margin=0.4)
    misses = (found.predict(beyond) - truth(beyond)) / (noise or 0.01 * truth(beyond))
    assert np.abs(misses).max() < 2, found.formula_
    assert "idle" not in found.formula_
    assert len(found.params_) <= 3


def test_each_category_gets_its_constant():
    X, y = power_law()
    X["metal"] = np.resize(["tin", "lead", "zinc"], len(X))
    y *= X.metal.map({"tin": 1.0, "lead": 2.0, "zinc": 0.5})
    found = sn.EquationRegressor().fit(X, y)
    assert found.formula_ == "y ~ a[metal]*p^b*sqrt(q)"
    expected = {"a[lead]": 3.4, "a[tin]": 1.7, "a[zinc]": 0.85, "b": 0.62}
    assert found.params_ == pytest.approx(expected, rel=0.01)
    np.testing.assert_allclose(found.predict(X), y, rtol=0.04)


@pytest.mark.parametrize("relative", [True, False])
def test_the_band_follows_the_kind_of_noise(relative):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"p": np.exp(rng.uniform(0, 4, 4300))})
    y = 3 * X.p**1.5 + (0.09 * X.p**1.5 if relative else 2.0) * rng.normal(size=len(X))
    low, high = sn.EquationRegressor(effort="cheap").fit(X[:300], y[:300]).predict_interval(X)
    for third in pd.qcut(X.p, 3, labels=False).to_numpy() == np.arange(3)[:, None]:
        assert 0.9 < np.mean(((low < y) & (y < high))[third]) < 0.985


@pytest.mark.parametrize(("n_rows", "seed"), [(12, 0), (12, 1), (30, 2), (30, 3), (200, 4)])
def test_pure_noise_gives_a_constant(n_rows, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.uniform(1, 5, (n_rows, 3)), rng.normal(5 * (seed % 2), 1, n_rows)
    found = sn.EquationRegressor().fit(X, y)
    assert found.formula_ in ("y ~ a", "y ~ -a")
    np.testing.assert_allclose(found.predict(X), y.mean())


def test_a_pole_between_the_rows_is_not_chosen():
    x = np.r_[np.linspace(0, 1.7, 30), np.linspace(2.3, 4, 30)]
    found = sn.EquationRegressor(max_size=8).fit(x[:, None], 1 / (x - 2))
    assert np.abs(found.predict(np.linspace(0, 4, 20_001)[:, None])).max() < 100


def test_a_rival_is_named_only_where_the_rows_cannot_tell():
    X, y = power_law()
    assert not any("fits as well" in note for note in sn.EquationRegressor().fit(X, y).notes_)
    rng = np.random.default_rng(0)
    x = np.linspace(1, 3, 25)
    bend = sn.EquationRegressor().fit(x[:, None], 10 * x / (4 + x) + 0.01 * rng.normal(size=25))
    assert any("fits as well" in note for note in bend.notes_)


def test_the_front_runs_from_short_to_accurate_and_any_member_can_be_taken():
    X, y = power_law()
    found = sn.EquationRegressor().fit(X, y).front_
    assert len(found) >= 3
    assert found["size"].is_monotonic_increasing
    assert found.training_error[:3].is_monotonic_decreasing
    shorter = sn.EquationRegressor(size=found["size"][1]).fit(X, y)
    assert shorter.formula_ == found.formula[1]


def test_limits_on_size_and_functions_are_kept():
    x = np.linspace(0.1, 3, 60)[:, None]
    y = 2 * np.exp(-1.3 * x[:, 0])
    assert "exp" in sn.EquationRegressor(functions="exp,log").fit(x, y).formula_
    plain = sn.EquationRegressor(functions="none", max_size=6, effort="quick").fit(x, y)
    assert not plain.front_.formula.str.contains("|".join(FUNCTIONS)).any()
    assert plain.front_["size"].max() <= 6


def test_a_seed_repeats_the_search_of_a_sample_and_all_rows_are_fitted():
    X, y = power_law(20_000)
    first, second = (sn.EquationRegressor(random_state=3).fit(X, y) for _ in range(2))
    assert first.params_ == second.params_
    assert first.estimator_.dof_ == len(y) - 2


def test_the_time_limit_ends_the_search_and_says_so(monkeypatch):
    ticks = iter(range(10**9))
    monkeypatch.setattr(time, "time", lambda: next(ticks))
    X, y = power_law()
    found = sn.EquationRegressor(effort="thorough", max_time=3).fit(X, y + np.sin(X.p * X.q))
    assert "time limit" in found.notes_[-1]


def test_rows_with_gaps_do_not_blur_the_law():
    X, y = power_law()
    X.iloc[::5, 0] = np.nan
    found = sn.EquationRegressor().fit(X, y)
    assert found.params_ == pytest.approx({"a": 1.7, "b": 0.62}, rel=0.01)
    assert np.isfinite(found.predict(X)).all()


@pytest.mark.parametrize(
    ("estimator", "n_inputs", "message"),
    [
        (sn.EquationRegressor(), 17, "up to 16 inputs, and there are 17"),
        (sn.EquationRegressor(functions=["tan"]), 2, "no function 'tan'"),
        (sn.EquationRegressor(max_size=0), 2, "max_size"),
    ],
)
def test_refusals(estimator, n_inputs, message):
    with pytest.raises(sn.InputError, match=message):
        estimator.fit(np.random.default_rng(0).random((40, n_inputs)), np.arange(40.0))


def test_the_contract(tmp_path, monkeypatch):
    monkeypatch.setattr(front, "MAX_INPUTS", 30)  # as many as scikit-learn's widest table has
    assert_sklearn_contract(sn.EquationRegressor(effort="cheap"))
    X, y = power_law()
    assert_survives_saving(sn.EquationRegressor(effort="cheap").fit(X, y), X, tmp_path)


@settings(max_examples=15)
@given(st.lists(st.integers(0, 10_000), min_size=1, max_size=3))
@np.errstate(all="ignore")
def test_a_grown_form_is_the_function_that_is_tidied_written_and_differentiated(choices):
    X, y = power_law(40)
    data = Dataset(X.to_numpy(), y.to_numpy()[:, None], np.ones(len(y)))
    variables = FormInputs.of([Input(name) for name in X], data)
    target = scoring.Target(variables.points(data.X), data.y[:, 0], data.weights)
    parts = library.Library(target, FUNCTIONS, [])
    fit = scoring.fitted(Form.empty(1, 3).with_term(0, 1.0, np.eye(3)[0], True), target, 0, 5)
    for choice in choices:
        found = moves.moves(fit, parts)
        grown = scoring.fitted(found[choice % len(found)].build(), target, 0, 3)
        fit = grown if np.isfinite(grown.score) else fit
    values = scoring.FormValues(fit.form, target.points)
    law = Law.of(conventional(tidied(fit.form)), variables, np.inf, "y")
    written = Program([law.tree], [*X, *law.values])([*data.X.T, *law.values.values()], (len(y),))
    np.testing.assert_allclose(written[0], values.sums[0], rtol=1e-6)

    terms, columns = np.nonzero(fit.form.free)
    slopes = values.jacobian(np.ones(len(y)), terms, columns)
    for slope, term, column in zip(slopes, terms, columns, strict=True):
        step = np.zeros(fit.form.values.shape)
        step[term, column] = 1e-6 * (abs(fit.form.values[term, 0]) if column == 0 else 1)
        above, below = (
            scoring.FormValues(fit.form, target.points, fit.form.values + side * step).sums[0]
            for side in (1, -1)
        )
        np.testing.assert_allclose(slope * step.sum(), (above - below) / 2, rtol=1e-3, atol=1e-9)


def test_a_product_with_a_factor_that_changes_sign():
    rng = np.random.default_rng(0)
    X = uniform({"p": (1, 5), "q": (1, 5), "angle": (1, 5)}, 150, rng)
    y = -3 * X.p * X.q * np.cos(X.angle) * rng.normal(1, 0.01, 150)
    assert sn.EquationRegressor().fit(X, y).formula_ == "y ~ -a*p*q*cos(angle)"
