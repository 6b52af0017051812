import numpy as np
import pytest
from sklearn.datasets import load_iris, make_circles
from sklearn.metrics import root_mean_squared_error as rmse

import shallownet as sn
from tests.contract import assert_sklearn_contract, assert_survives_saving

QUICK = ["constant", "linear", "poly", "rbf"]


@pytest.mark.parametrize("kind", [sn.AutoFitRegressor, sn.AutoFitClassifier])
def test_contract(kind):
    assert_sklearn_contract(kind(["constant", "linear"], cv=2))


def test_a_noisy_line_gets_a_line_and_an_error_near_the_noise(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 2))
    fit = sn.AutoFitRegressor(random_state=0).fit(X, X @ [1, -2] + 0.5 * rng.normal(size=150))
    assert fit.best_name_ == "linear"
    np.testing.assert_allclose(fit.best_estimator_.coef_, [1, -2], atol=0.12)
    assert fit.error_ == pytest.approx(0.5, rel=0.15)
    assert {"rbf", "mlp", "svm (gaussian)", "poly (degree 3)"} < set(fit.leaderboard_["model"])
    assert fit.leaderboard_.set_index("model").loc["constant", "status"] == "dropped"
    assert "chosen" in fit.summary()
    assert_survives_saving(fit, X, tmp_path)


def test_an_exact_cubic_gets_the_lowest_degree_that_fits():
    x = np.linspace(-2, 2, 60)
    assert (
        sn.AutoFitRegressor(QUICK, random_state=0).fit(x[:, None], x**3 - x).best_name_
        == "poly (degree 3)"
    )


def test_choosing_among_models_does_not_flatter_pure_noise():
    stated, fresh = [], []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(2040, 2)), rng.normal(size=2040)
        fit = sn.AutoFitRegressor(QUICK, random_state=seed).fit(X[:40], y[:40])
        stated.append(fit.error_)
        fresh.append(rmse(y[40:], fit.predict(X[40:])))
    # The mean of 12 errors on 40 rows has a standard error of 3%.
    assert np.mean(stated) == pytest.approx(np.mean(fresh), rel=0.07)


@pytest.mark.parametrize("families", [["rbf"], ["mlp"], ["svm"]])
def test_repeated_rows_do_not_flatter_the_error(families):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(2040, 2))
    y = np.sin(3 * X[:, 0]) + X[:, 1] + 0.3 * rng.normal(size=len(X))
    settings = {"mlp": {"hidden_layer_sizes": 10, "n_nets": 1}, "svm": {"kernel": "gaussian"}}
    fit = sn.AutoFitRegressor(families, settings=settings, random_state=0)
    fit.fit(np.repeat(X[:40], 10, axis=0), np.repeat(y[:40], 10))
    assert fit.error_ == pytest.approx(rmse(y[40:], fit.predict(X[40:])), rel=0.35)
    lower, upper = fit.predict_interval(X[40:])
    assert np.mean((lower < y[40:]) & (y[40:] < upper)) > 0.85


def test_groups_keep_a_memorized_offset_from_looking_like_skill():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(20), 8)
    X = rng.normal(size=(20, 3))[groups] + 0.01 * rng.normal(size=(160, 3))
    y = rng.normal(size=20)[groups] + 0.01 * rng.normal(size=160)
    auto = sn.AutoFitRegressor(["rbf"], random_state=0)
    assert min(auto.fit(X, y).error_, auto.fit(X, y, groups=groups).error_) > 0.7
    assert auto.set_params(split="rows").fit(X, y).error_ < 0.2


def test_rings_need_more_than_a_line():
    X, y = make_circles(120, noise=0.1, factor=0.4, random_state=0)
    fit = sn.AutoFitClassifier(random_state=0).fit(X, np.where(y, "inner", "outer"))
    assert fit.error_ < 0.05 < 0.35 < fit.baseline_error_
    assert {"logistic", "naive-bayes"} < set(fit.leaderboard_["model"])
    assert fit.predict_proba([[0, 0]])[0, list(fit.classes_).index("inner")] > 0.9


@pytest.mark.parametrize("family", ["linear", "logistic", "naive-bayes", "svm"])
def test_classical_families_ignore_units_and_give_probabilities(family, tmp_path):
    X, y = load_iris(return_X_y=True)
    X = X * [1e-6, 1, 1e6, 1] + [0, 1e6, 0, 0]
    fit = sn.AutoFitClassifier(
        family, cv=2, settings={"svm": {"kernel": "gaussian"}}, random_state=0
    )
    assert fit.fit(X, y).score(X, y) > (0.8 if family == "linear" else 0.94)
    np.testing.assert_allclose(fit.predict_proba(X).sum(axis=1), 1)
    assert_survives_saving(fit, X, tmp_path)


def test_a_spent_time_budget_still_gives_a_model():
    X, y = sn.datasets.make_peaks(300, random_state=0)
    fit = sn.AutoFitRegressor(max_time=1e-6).fit(X, y)
    assert "no time" in set(fit.leaderboard_["status"])
    assert np.isfinite(fit.predict(X)).all()


def test_a_class_that_appears_late_does_not_stop_a_time_ordered_fit():
    X = np.random.default_rng(0).normal(size=(90, 1))
    y = np.where((np.arange(90) > 40) & (X[:, 0] > 0), "failed", "sound")
    fit = sn.AutoFitClassifier(["linear", "logistic"], time_ordered=True).fit(X, y)
    assert all(len(set(y[train])) == 2 for train, _ in fit.folds_)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"mlp": {"los": "huber"}}, "Did you mean 'loss'"),
        ({"mlp": {"loss": "hubr"}}, "Did you mean 'huber'"),
        ({"svm": {"kernel": "gausian"}}, "Did you mean 'gaussian'"),
        ({"linear": {"alpha": 1}}, "takes no settings"),
    ],
)
def test_a_bad_setting_is_refused_before_the_race(settings, message):
    with pytest.raises(sn.InputError, match=message):
        sn.AutoFitRegressor(settings=settings).fit(np.eye(9), np.arange(9))


def test_families_that_offer_no_candidate_are_refused():
    X = np.random.default_rng(0).normal(size=(20, 8))  # too few rows for a quadratic or for trees
    with pytest.raises(sn.InputError, match="None of these families"):
        sn.AutoFitRegressor(["poly", "trees"]).fit(X, X[:, 0])


def test_a_few_large_batches_leave_room_for_large_models():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(700, 2))
    y = 1.0 * (X[:, 0] > 0.2) + 0.1 * rng.normal(size=700)
    fit = sn.AutoFitRegressor(["linear", "trees"], random_state=0)
    assert fit.fit(X, y, groups=np.arange(700) % 7).error_ < 0.15


def test_without_noise_the_stated_error_is_that_of_the_saved_model():
    X, y = sn.datasets.make_peaks(random_state=0)
    fresh, truth = sn.datasets.make_peaks(random_state=1)
    fit = sn.AutoFitRegressor(["linear", "rbf"], random_state=0).fit(X, y)
    assert 1 / 3 < fit.error_ / rmse(truth, fit.predict(fresh)) < 3
