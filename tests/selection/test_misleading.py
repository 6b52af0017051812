"""Tables that make a careless fit look better than it is."""

import itertools
import threading
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import root_mean_squared_error as rmse

import shallownet as sn
from shallownet.families.table.coded_table import CodedTable
from shallownet.formats.export import footprint
from shallownet.selection.gross_errors import far_values

pytestmark = pytest.mark.filterwarnings("ignore::shallownet.ShallownetWarning")
CHEAP = ["constant", "linear", "poly"]


def auto(families=CHEAP, **settings):
    return sn.AutoFitRegressor(families, random_state=0, **settings)


def pipes(n, seed):
    table = sn.datasets.make_pipe_flow(n, random_state=seed)
    return table.iloc[:, :-1].copy(), table.iloc[:, -1].copy()


def test_unrelated_random_walks_are_a_series_without_skill():
    labels = []
    for seed in range(5):
        walks = np.random.default_rng(seed).normal(size=(300, 4)).cumsum(axis=0)
        fit = auto().fit(walks[:, :3], walks[:, 3])
        assert fit.model_.assessment.question == "later rows"
        assert "series" in fit.model_.assessment.reason
        labels.append(fit.verdict_.label)
    assert "good fit" not in labels
    assert sum(label in ("no skill", "weak") for label in labels) >= 4


def test_sorted_swept_and_shuffled_tables_are_like_rows():
    rng = np.random.default_rng(0)
    sweep = np.linspace(0, 1, 200)[:, None]
    grid = np.array(list(itertools.product([1, 2, 5, 10, 20], [0.1, 0.3, 1, 3], [1, 2, 4, 8])))
    scattered, walks = rng.random((200, 2)), rng.normal(size=(200, 2)).cumsum(axis=0)
    by_target = scattered[np.argsort(np.sin(20 * scattered[:, 0]))]
    for X in sweep, np.tile(sweep[::4], (4, 1)), grid, by_target, rng.permutation(walks):
        y = np.sin(20 * X[:, 0])
        assert auto("linear").fit(X, y).model_.assessment.question == "like rows"


@pytest.mark.parametrize("gas", ["CO(GT)", "NO2(GT)"])
def test_a_drifting_sensor_is_judged_on_later_months(data_dir, gas):
    table = sn.read_table(data_dir / "messy" / "AirQualityUCI.csv", missing=["-200"])
    inputs = [name for name in table if name.startswith("PT08")] + ["T", "RH"]
    table = table.dropna(subset=[*inputs, gas])
    early, late = table[table.index < 2000], table[table.index >= 2000]
    fit, line = auto([*CHEAP, "rbf"]), sn.LeastSquares()
    errors = [
        rmse(late[gas], each.fit(early[inputs], early[gas]).predict(late[inputs]))
        for each in (fit, line)
    ]
    assert fit.model_.assessment.question == "later rows"
    assert errors[0] < 1.1 * errors[1]


@pytest.mark.parametrize("label", ["B{}".format, int], ids=["text", "number"])
def test_a_known_batch_gets_its_offset_and_a_new_one_a_wider_interval(label):
    rng = np.random.default_rng(0)
    batch, offsets = np.repeat(np.arange(30), 6), 0.5 * rng.normal(size=30)
    X = pd.DataFrame({"batch": list(map(label, batch)), "x": rng.random(180)})
    fit = auto().fit(X, 3 * X.x + offsets[batch] + 0.05 * rng.normal(size=180))
    claim = fit.model_.assessment
    assert claim.question == "a new group"
    assert claim.error == pytest.approx(0.5, rel=0.3)
    assert claim.like_rows_error == pytest.approx(0.05, rel=0.5)
    rows = pd.DataFrame({"batch": [label(7), label(99)], "x": 0.5})
    np.testing.assert_allclose(
        fit.predict(rows), [1.5 + offsets[7], 1.5 + offsets.mean()], atol=0.1
    )
    known, new = np.diff(fit.predict_interval(rows), axis=0)[0]
    assert new > 3 * known


@pytest.mark.parametrize(
    ("column", "slip"),
    [("y", lambda v: 100 * v), ("y", lambda v: -999), ("diameter_mm", lambda v: 1000 * v)],
)
def test_one_slip_is_named_and_set_aside(column, slip):
    (X, y), (fresh, truth) = pipes(200, 0), pipes(1000, 1)
    clean = auto().fit(X, y)
    assert not clean.set_aside_.size
    if column == "y":
        y[41] = slip(y[41])
    else:
        X.loc[41, column] = slip(X.loc[41, column])
    with pytest.warns(sn.ShallownetWarning, match="data row 42"):
        fit = auto().fit(X, y)
    assert fit.set_aside_.tolist() == [41]
    assert rmse(truth, fit.predict(fresh)) < 1.5 * rmse(truth, clean.predict(fresh))
    assert not auto("linear", keep_outliers=True).fit(X, y).set_aside_.size


def test_heavy_tails_and_real_extremes_stay():
    lost = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x = rng.random(300)
        wide = rng.lognormal(0, 2, 300)
        peak = 20 * np.exp(-(((x - 0.5) / 0.006) ** 2)) + 0.1 * rng.normal(size=300)
        cases = (x, x + rng.standard_t(3, 300)), (x, wide), (wide, 2 * wide + x), (x, peak)
        found = [far_values(CodedTable.of(a[:, None], b, False)) for a, b in cases]
        lost += sum(any(value.contradicted for value in far) for far in found)
    assert lost <= 2


def test_the_target_class_or_column_that_fails_is_named(data_dir):
    rng = np.random.default_rng(0)
    X = rng.random((150, 2))
    y = pd.DataFrame({"strain": 1e-6 * X[:, 0], "stress": 1e6 * rng.normal(size=150)})
    fit = auto().fit(X, y)
    assert fit.verdict_.labels == {"strain": "good fit", "stress": "no skill"}
    assert fit.model_.assessment.errors == pytest.approx((0, 1e6), rel=0.15, abs=1e-12)
    table = pd.read_csv(data_dir / "misleading" / "target-copied.csv")
    judged = auto().fit(table.iloc[:, :-1], table.iloc[:, -1]).verdict_
    assert judged.label == "suspect" and "pressure_drop_psi" in judged.text
    table = pd.read_csv(data_dir / "misleading" / "rare-class.csv")
    classifier = sn.AutoFitClassifier("logistic", random_state=0)
    judged = classifier.fit(table.iloc[:, :-1], table.iloc[:, -1]).verdict_
    assert judged.label == "weak" and repr(table.iloc[:, -1].value_counts().idxmin()) in judged.text


def test_a_noisy_target_does_not_spoil_an_exact_one():
    rng = np.random.default_rng(0)
    X = rng.random((1150, 2))
    y = np.c_[np.sin(5 * X[:, 0]) * X[:, 1], X[:, 0] + 0.3 * rng.normal(size=1150)]
    fit = auto(["linear", "rbf"]).fit(X[:150], y[:150])
    assert rmse(y[150:, 0], fit.predict(X[150:])[:, 0]) < 2e-4


def test_a_skewed_target_is_fitted_on_the_log_scale_and_predicted_as_a_mean():
    rng = np.random.default_rng(0)
    X = rng.random((600, 1))
    fit = auto(["linear", "rbf"]).fit(X, np.exp(3 * X[:, 0] + 0.6 * rng.normal(size=600)))
    assert "log" in fit.model_.description
    assert fit.predict([[0.5]])[0] == pytest.approx(np.exp(1.5 + 0.6**2 / 2), rel=0.1)
    with pytest.raises(sn.InputError, match="data row 3: the log needs values above 0"):
        auto(target_transform="log").fit(X[:9], [1, 2, 0, 4, 5, 6, 7, 8, 9])


def test_steps_beside_a_smooth_part_get_a_blend_unless_a_smooth_model_is_wanted():
    rng = np.random.default_rng(0)
    X = rng.random((2500, 4))
    y = np.sin(5 * X[:, 0] + 3 * X[:, 1]) + (X[:, 2] % 0.4 > 0.2) + 0.2 * rng.normal(size=2500)
    fit = auto(["rbf", "trees"]).fit(X[:500], y[:500])
    smooth = auto("rbf", smooth=True).fit(X[:500], y[:500])
    errors = [rmse(y[500:], each.predict(X[500:])) for each in (fit, smooth)]
    assert fit.best_name_ == "blend" and errors[0] < errors[1]
    assert fit.error_ == pytest.approx(errors[0], rel=0.2)
    assert smooth.gradient(X[:2]).shape == (2, 4)
    with pytest.raises(sn.InputError, match="a smooth model was asked for"):
        auto("trees", smooth=True).fit(X, y)


def test_a_budget_of_bytes_is_kept_and_its_cost_told():
    (X, y), (fresh, truth) = pipes(600, 0), pipes(2000, 1)
    with pytest.warns(sn.ShallownetWarning, match="best model of any size"):
        fit = auto(["poly", "mlp"], cv=2, max_bytes=1000).fit(X, y)
    assert footprint(fit.function_) <= 1000
    assert rmse(truth, fit.predict(fresh)) < 2.5


def test_a_truth_table_is_reproduced():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    fit = sn.AutoFitClassifier(random_state=0).fit(X, y)
    assert fit.predict(X).tolist() == y
    assert fit.verdict_.label == "good fit"


def test_fits_in_threads_leave_no_trace():
    X = np.random.default_rng(0).random((60, 2))
    sn.AutoFitClassifier("logistic", random_state=0).fit(X, X[:, 0] > 0.5)  # imports add filters
    before = list(warnings.filters)
    fits = [
        sn.AutoFitClassifier(["logistic", "naive-bayes"], cv=2, random_state=seed)
        for seed in range(3)
    ]
    threads = [threading.Thread(target=each.fit, args=(X, X[:, 0] > 0.5)) for each in fits]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert all(each.error_ < 0.2 for each in fits)
    assert warnings.filters == before
