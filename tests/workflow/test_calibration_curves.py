"""Weights from a fitted or stated noise, and the recovery of standards."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import curve_fit

import shallownet as sn
from shallownet.validation.uneven_noise import noise_law

LEVELS = np.array([5, 25, 125, 600, 3000, 15000])
LINES = {
    "a formula": {"formula": "y ~ a + b*x"},
    "linear": {"model": "linear"},
    "a degree": {"degree": 1},
    "LeastSquares": {"model": sn.LeastSquares()},
    "FormulaRegressor": {"model": sn.FormulaRegressor("y ~ a + b*x")},
}


def standards(floor=5.0, share=0.05, seed=0, replicates=4):
    x = np.repeat(LEVELS, replicates)
    mean = 10 + 1.5 * x
    y = np.random.default_rng(seed).normal(mean, np.hypot(floor, share * mean))
    return pd.DataFrame({"x": x, "y": y})


def law_of(table):
    columns = sm.add_constant(table[["x"]].to_numpy(float))
    fitted = sm.OLS(table.y.to_numpy(), columns).fit().fittedvalues
    return noise_law(columns[:, 1:], table.y.to_numpy(), fitted, columns)


@pytest.mark.parametrize("asked", LINES)
def test_a_line_is_weighted_however_it_is_asked_for(asked):
    table = standards()
    study = sn.fit(table, **LINES[asked])
    (decision,) = study.decisions
    noise, fitted = study.to_dict()["noise"], study.model.predict(table)
    weights = 1 / (noise["floor"] ** 2 + (noise["share"] * fitted) ** 2)
    peer = sm.WLS(table.y, sm.add_constant(table.x), weights).fit()
    np.testing.assert_allclose(fitted, peer.fittedvalues, rtol=0.01)
    errors = study.held_out.y - study.held_out.y_predicted
    assert study.error == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert not study.model.assessment.weighted and study.verdict.label == "good fit"
    lower, upper = study.model.predict_interval(pd.DataFrame({"x": [5, 15000]}))
    np.testing.assert_allclose((upper - lower) / 2, [2 * 5.1, 2 * 1125], rtol=0.6)

    plain = sn.fit(table, **LINES[asked], **decision.undo)
    peer = sm.OLS(table.y, sm.add_constant(table.x)).fit()
    np.testing.assert_allclose(
        plain.model.predict(table), peer.fittedvalues, rtol=1e-6, atol=20 * (asked == "a degree")
    )
    assert not plain.decisions and plain.verdict.label != "good fit"


def test_a_line_that_wins_the_race_is_weighted_and_one_outside_it_is_not():
    table = standards()
    auto = sn.AutoFitRegressor(["constant", "linear"]).fit(table[["x"]], table.y)
    assert [decision.kind for decision in auto.decisions_] == ["weights"]
    assert auto.leaderboard_.set_index("model").loc["linear", "error"] == pytest.approx(auto.error_)
    textbook = np.polyval(np.polyfit(table.x, table.y, 1), table.x)
    for estimator in sn.LeastSquares(), sn.FormulaRegressor("y ~ a + b*x"):
        fitted = estimator.fit(table[["x"]], table.y).predict(table[["x"]])
        np.testing.assert_allclose(fitted, textbook, rtol=1e-6)


def test_trace_standards_read_back_within_their_noise(data_dir, tmp_path):
    study = sn.fit(data_dir / "experiments/trace-standards.csv", formula="area ~ a + b*amount")
    assert study.recovery["recovery %"].between(80, 120).all()
    assert "Recovery of the standards" in study.text()
    study.save(tmp_path / "m.json")
    for model in tmp_path / "m.json", pickle.loads(pickle.dumps(study)):
        found = sn.invert(model, 10 + 1.5 * 5).iloc[0]
        assert 5 - 25 < found["amount_lower"] < 5 < found["amount_upper"] < 5 + 25


def test_a_sigma_in_percent_is_known_noise():
    table = standards(floor=0)
    study = sn.fit(table, formula="y ~ a + b*x", sigma="5%")
    sigma = 0.05 * study.model.predict(table)
    peer = curve_fit(lambda x, a, b: a + b * x, table.x, table.y, sigma=sigma, absolute_sigma=True)
    np.testing.assert_allclose(study.parameters["estimate"], peer[0], rtol=1e-3)
    np.testing.assert_allclose(study.parameters["standard error"], np.diag(peer[1]) ** 0.5, 1e-3)
    assert not study.decisions and not study.model.assessment.weighted
    line = sn.fit(table, model="linear", sigma="5%").model
    np.testing.assert_allclose(line.predict(table), study.model.predict(table), rtol=1e-3)
    np.testing.assert_allclose(
        line.uncertainty.noise_variance(line.matrix(table))[:, 0], sigma**2, 1e-2
    )
    logs = sn.fit(table, formula="log(y) ~ log(a + b*x)", sigma="5%")
    np.testing.assert_allclose(logs.parameters["standard error"], np.diag(peer[1]) ** 0.5, 0.1)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"formula": "y ~ a + b*x", "sigma": "-5%"}, "positive percentage"),
        ({"formula": "y ~ b*(x - 5)", "sigma": "5%"}, "Data row 1: the curve is 0 there"),
        ({"model": "rbf", "sigma": "5%"}, "for a formula, a line or a polynomial"),
        ({"model": "linear", "sigma": 2}, "needs --formula"),
    ],
)
def test_a_sigma_that_cannot_apply(options, message):
    with pytest.raises(sn.InputError, match=message):
        sn.fit(standards(), **options)


def test_each_group_is_weighted_on_its_own_evidence():
    table = pd.concat([standards().assign(lot="p"), standards(share=0).assign(lot="q")])
    study = sn.fit(table.reset_index(drop=True), formula="y ~ a + b*x", by="lot")
    assert [decision.action.split(" by ")[0] for decision in study.decisions] == [
        "Weighted the rows of p"
    ]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda table: table,
        lambda table: table.assign(y=table.y + 300 * (table.index == 22)),  # one wild row
        lambda table: table.assign(y=table.y - 1e-5 * table.x**2),  # a curve that bends
    ],
)
def test_even_noise_is_seldom_weighted(spoil):
    assert sum(law_of(spoil(standards(share=0, seed=s))) is not None for s in range(60)) <= 3


def test_a_wrong_line_is_not_weighted():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 3, 500)
    table = pd.DataFrame({"x": x, "y": np.exp(x) * rng.normal(1, 0.1, 500)})
    assert law_of(table) is None


@settings(max_examples=10)
@given(st.integers(-12, 12), st.sampled_from([-1, 1]), st.integers(0, 99))
def test_the_law_is_near_the_truth_in_any_unit(power, sign, seed):
    table, unit = standards(seed=seed, replicates=60), 10.0**power
    law = law_of(table.assign(y=sign * unit * table.y))
    assert (law.floor / unit, law.share) == pytest.approx((5, 0.05), rel=0.3)


def test_the_recovery_of_a_logistic_is_what_invert_reads_back():
    x = np.repeat([0, 1, 3, 10, 30, 100, 300], 2)
    mean = 0.1 + 2 / (1 + (x / 20) ** 1.2)
    table = pd.DataFrame({"x": x, "y": np.random.default_rng(0).normal(mean, 0.005)})
    study = sn.fit(table, formula="y ~ logistic4")
    found = sn.invert(study, study.recovery["mean y"].tolist(), bounds={"x": (0, 1000)})
    np.testing.assert_allclose(study.recovery["read back"], found["x_estimated"], rtol=1e-6)
    np.testing.assert_allclose(study.recovery["recovery %"], 100, atol=10)
    assert sn.fit(table.assign(y=(x - 100.0) ** 2), degree=2).recovery is None
