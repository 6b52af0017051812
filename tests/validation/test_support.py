"""The distance from the data sees broken ties, and leaves sound rows alone."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shallownet as sn
from shallownet import functions as f
from shallownet.formats.export import footprint
from shallownet.functions.combinators import constant
from shallownet.validation.support import with_support


def supported(X):
    d = X.shape[1]
    function = f.Function(d, (f.Encode(np.zeros(d), np.zeros(d)), f.Select([0])))
    inputs = [f.Input(f"x{j}", typical=value) for j, value in enumerate(np.nanmedian(X, axis=0))]
    return with_support(f.Model(function, inputs), X)


def mixtures(n, rng, parts=4):
    return (100 * rng.dirichlet(np.full(parts, 2.0), n)).round(1)


def spectra(n, rng, channels=150):
    peaks = np.exp(-(((np.linspace(0, 1, channels) - np.linspace(0, 1, 6)[:, None]) / 0.2) ** 2))
    return rng.lognormal(0, 0.3, (n, 6)) @ peaks + rng.normal(0, 1e-3, (n, channels))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("n", "parts", "others"), [(15, 3, 0), (200, 4, 30), (300, 20, 0)])
def test_a_mixture_must_keep_its_total(n, parts, others, seed):
    rng = np.random.default_rng(seed)
    X = np.hstack([mixtures(n + 500, rng, parts), rng.normal(size=(n + 500, others))])
    model, fresh = supported(X[:n]), X[n:]
    assert model.far_from_data(fresh).mean() < (0.2 if n < 20 else 0.03)
    assert model.far_from_data(fresh * np.r_[np.full(parts, 1.2), np.ones(others)]).all()
    assert not model.far_from_data(model.examples).any()


def test_neither_gaps_nor_a_typo_nor_a_looser_tie_hide_a_tie():
    rng = np.random.default_rng(0)
    X = mixtures(900, rng)
    X = np.column_stack([X, X[:, 0] + rng.normal(0, 2, 900)])
    train, fresh = X[:400].copy(), X[400:]
    train[::5, 1], train[1, 2] = np.nan, train[1, 2] + 30
    model = supported(train)
    assert model.far_from_data(fresh * 1.2).mean() > 0.95
    assert model.far_from_data(fresh).mean() < 0.03
    assert model.far_from_data(train[::5]).mean() < 0.03  # a filled gap breaks no tie


@pytest.mark.parametrize("n", [40, 1500])
def test_a_spike_in_a_spectrum_is_seen_with_more_channels_than_rows_or_fewer(n):
    rng = np.random.default_rng(0)
    X, fresh = spectra(n, rng), spectra(150, rng)
    model, in_range = supported(X), ((X.min(axis=0) < fresh) & (fresh < X.max(axis=0))).all(axis=1)
    assert model.far_from_data(fresh + 0.1 * np.eye(150)).mean() > 0.95
    assert model.far_from_data(fresh[in_range]).mean() < 0.05


def test_spikes_in_real_spectra(data_dir):
    X = pd.read_csv(data_dir / "everyday" / "meats.csv").iloc[:, :100].to_numpy()
    held = np.arange(len(X)) % 3 == 0
    model = supported(X[~held])
    spiked = (X[held][:, None] + 0.05 * np.eye(100)).reshape(-1, 100)
    assert model.far_from_data(spiked).mean() >= 0.95
    assert model.far_from_data(X[held]).mean() <= 0.05


INNOCENT = {
    "wide": lambda n, rng: rng.normal(size=(n, 200)),
    "square": lambda n, rng: rng.normal(size=(n, 85)),
    "sparse": lambda n, rng: rng.poisson(0.03, (n, 150)).astype(float),
    "triplicates": lambda n, rng: (
        rng.normal(size=(n // 3, 60)).repeat(3, axis=0) + rng.normal(0, 0.01, (n, 60))
    ),
    "twins": lambda n, rng: rng.normal(size=(n, 1)) + 0.02 * rng.standard_t(3, (n, 5)),
}


@pytest.mark.parametrize("kind", INNOCENT)
def test_tables_that_only_look_tied_raise_few_flags(kind):
    shares = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        model = supported(INNOCENT[kind](90, rng))
        shares.append(model.far_from_data(INNOCENT[kind](300, rng)).mean())
    assert np.mean(shares) < 0.03


def test_no_training_row_is_given_away_and_the_ties_take_little_room():
    X = spectra(101, np.random.default_rng(0))
    model = supported(X)
    assert np.abs(model.examples[:, None] - X).max(axis=2).min() > 0.01
    assert footprint(model.support) < 4 * 25 * X.shape[1]


def test_the_optimum_of_a_mixture_keeps_its_total():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(mixtures(60, rng, 3), columns=["a", "b", "c"])
    fit = sn.RBFRegressor(15, random_state=0).fit(X, X.a * X.b / 100 + X.c / 10)
    best = sn.optimize(fit, maximize="y + a + b + c")
    assert sum(best.inputs.values()) == pytest.approx(100, abs=1.5)
    assert best.outputs["y"] > 20


@given(
    st.floats(-5, 5),
    st.floats(0.01, 0.999),
    st.sampled_from([(), ((0.0, None),), ((0.5, 1.0),)]),
    st.sampled_from([(), (f.Power(2),), (f.Activation("exp"),)]),
    st.booleans(),
)
def test_a_prediction_lies_within_its_limits(x, level, bounds, link, skewed):
    noise = constant(1, np.array([0.5]))
    uncertainty = f.Uncertainty(noise, noise, bounds=bounds, link_stages=len(link))
    if skewed:  # most errors are positive, so that the middle ones don't include 0
        uncertainty = replace(uncertainty, below=[[-0.3], [-0.1], [1]], above=[[0.5], [1], [3]])
    function = f.Function(1, (f.Affine([[1.0]], [0.0]), *link))
    model = f.Model(function, [f.Input("x")], uncertainty=uncertainty)
    (lower,), (upper,) = model.predict_interval([[x]], level)
    (y,) = model.predict([[x]])
    assert lower <= y <= upper
    if bounds and y > bounds[0][0] + 1e-6:
        assert lower >= bounds[0][0]
