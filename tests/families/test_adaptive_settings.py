"""LMS and RLS: given weights, settings that must have an effect, and calibrated intervals."""

import pickle

import numpy as np
import padasip
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

import shallownet as sn

FILTERS = [sn.LMS(), sn.RLS()]


def table(n=60, d=3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (n, d))
    return X, X @ np.linspace(1, 2, d) + 0.5 + 0.1 * rng.normal(size=n)


@given(st.integers(0, 1000), st.integers(1, 20), st.booleans())
def test_lms_from_given_weights_is_the_textbooks(seed, d, batch):
    X, y = table(8, d, seed)
    w = X[0] * 3
    # The estimator's batch takes the mean over its rows, and the textbook's the sum.
    *_, step = sn.textbook.lms(X, y, w, -1, 0.05 / (8 if batch else 1), batch=batch, epochs=3)
    ours = sn.LMS(0.05, batch=batch, max_iter=3).fit(X, y, coef_init=w, intercept_init=-1)
    np.testing.assert_allclose(
        [*ours.coef_, ours.intercept_], [*step.w_new, step.b_new], atol=1e-12
    )


def test_rls_from_given_weights_is_padasips():
    X, y = table(10)
    theirs = padasip.filters.FilterRLS(3, mu=0.9, eps=2.0, w=[3.0, -1, 2])
    theirs.run(y, X)
    ours = sn.RLS(0.9, delta=2.0, fit_intercept=False).fit(X, y, coef_init=[3, -1, 2])
    np.testing.assert_allclose(ours.coef_, theirs.w, rtol=1e-10)


def test_automatic_lms_starts_from_given_weights_in_any_units():
    X, y = table()
    X, best = 1000 * X + 5000, sn.LeastSquares().fit(1000 * X + 5000, y)
    starts = best.coef_, best.coef_ + 0.1
    near, far = (
        sn.LMS(anneal=1e-3, max_iter=1).fit(X, y, coef_init=w, intercept_init=best.intercept_)
        for w in starts
    )
    assert near.score(X, y) > 0.98 and far.score(X, y) < 0


@pytest.mark.parametrize("estimator", [*FILTERS, sn.LMS(0.1)], ids=repr)
def test_assigned_weights_predict_and_go_on_learning(estimator):
    X, y = table()
    for ours in clone(estimator), clone(estimator).fit(X, y):
        ours.coef_, ours.intercept_ = [1, 2, 3], 4
        np.testing.assert_allclose(ours.predict(X), X @ [1, 2, 3] + 4)
        assert ours.step([1, 1, 1], 0)[0] == pytest.approx(10)
        with pytest.raises(ValueError, match="read-only"):
            ours.coef_[0] = 5


def test_fit_starts_from_weights_assigned_before_any_learning():
    X, y = table()
    assigned = sn.LMS(0.01, max_iter=1)
    assigned.coef_ = [1, 2, 3]
    expected = clone(assigned).fit(X, y, coef_init=[1, 2, 3]).coef_
    np.testing.assert_array_equal(assigned.fit(X, y).coef_, expected)


@pytest.mark.parametrize("batch", [False, True])
@pytest.mark.parametrize("change", [{"anneal": 1}, {"epsilon": 5}, {"normalize": False}], ids=str)
def test_settings_change_an_automatic_fit(change, batch):
    plain = sn.LMS(normalize=True, batch=batch, max_iter=3)
    histories = [each.fit(*table()).history_ for each in (clone(plain).set_params(**change), plain)]
    assert histories[0] != histories[1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sn.LMS(epsilon=0.5).fit(*table()), "normalize=True"),
        (lambda: sn.LMS(batch=True).partial_fit(*table()), "only in fit"),
        (lambda: sn.LMS(shuffle=True).step([1], 1), "only in fit"),
        (lambda: sn.LMS(shuffle="no").fit(*table()), "True or False"),
        (lambda: sn.RLS().fit(*table()).set_params(delta=1).step([1, 1, 1], 1), "mid-stream"),
        (lambda: sn.LMS().fit(*table()).set_params(fit_intercept=False).step([1] * 3, 1), "mid-"),
        (lambda: sn.RLS(fit_intercept=False).fit(*table(), intercept_init=1), "no effect"),
        (lambda: sn.RLS().fit(*table(), coef_init=[1, np.nan, 1]), "finite"),
        (lambda: setattr(sn.LMS(), "intercept_", 1), "coef_ first"),
        (lambda: setattr(sn.LMS().fit(*table()), "coef_", [1]), "shape"),
    ],
)
def test_what_could_have_no_effect_is_refused(call, message):
    with pytest.raises(sn.InputError, match=message):
        call()


def awkward(kind):
    rng = np.random.default_rng(0)
    X, group = rng.uniform(0, 1, (400, 2)), np.arange(400) // 20
    noise = rng.normal(size=400)
    if kind == "groups":
        return X, X[:, 0] + 0.1 * noise + rng.normal(size=20)[group], {"groups": group}
    if kind == "order":
        return X, X[:, 0] + np.cumsum(noise), {"order": np.arange(400)}
    return X, 5 * X[:, 0] + X[:, 0] ** 2 * noise, {}


@pytest.mark.parametrize("kind", ["growing noise", "groups", "order"])
@pytest.mark.parametrize("estimator", FILTERS, ids=repr)
def test_intervals_are_calibrated_like_those_of_least_squares(estimator, kind):
    X, y, plan = awkward(kind)
    expected = sn.LeastSquares().fit(X, y, **plan).predict_interval(X)
    rough = sn.LeastSquares().fit(X, y).rough_model.predict_interval(X)
    ours, rows = clone(estimator).fit(X, y, **plan), X.copy()
    X[:] = y[:] = 0  # the intervals come later, and must not read these
    np.testing.assert_allclose(ours.predict_interval(rows), expected, atol=0.02)
    assert not np.allclose(rough, expected, atol=0.02)


def test_a_pickle_has_the_intervals_and_no_rows():
    X, y = table(3000)
    fitted = sn.RLS().fit(X, y)
    saved = pickle.dumps(fitted)
    assert len(saved) < X.nbytes / 5
    np.testing.assert_array_equal(
        pickle.loads(saved).predict_interval(X), fitted.predict_interval(X)
    )


def test_rls_forgets_by_the_given_order():
    X, y = table()
    mixed = np.random.default_rng(0).permutation(len(y))
    ours = sn.RLS(0.8).fit(X[mixed], y[mixed], order=mixed)
    np.testing.assert_array_equal(ours.coef_, sn.RLS(0.8).fit(X, y).coef_)
