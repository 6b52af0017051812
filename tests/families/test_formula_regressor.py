import json
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import optimize, stats
from sklearn.utils.estimator_checks import check_estimator

import shallownet as sn
from tests.contract import assert_survives_saving

pytestmark = pytest.mark.filterwarnings("error")

ENZYME = "rate ~ Vm*conc/(K + conc)"


@pytest.fixture
def enzyme():
    conc = np.repeat([0.02, 0.06, 0.1, 0.2, 0.5, 1.0], 2)
    rate = 200 * conc / (0.07 + conc) + np.random.default_rng(0).normal(0, 8, 12)
    return pd.DataFrame({"note": ["a", None] * 6, "conc": conc, "gaps": np.nan, "rate": rate})


def michaelis_menten(conc, Vm, K):
    return Vm * conc / (K + conc)


def fitted(formula, x, y, **options):
    return sn.FormulaRegressor(formula).fit({"x": x}, y, **options)


@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_contract():
    check_estimator(sn.FormulaRegressor("a + b*x1"), on_skip=None)


@pytest.mark.parametrize("state", ["treated", "untreated"])
def test_puromycin_matches_r(data_dir, state):
    table = pd.read_csv(data_dir / "textbook/puromycin.csv").query("state == @state")
    r = json.loads((data_dir / "textbook/puromycin.json").read_text())[state]
    fit = sn.FormulaRegressor("Vm*conc/(K + conc)").fit(table[["conc"]], table["rate"])
    np.testing.assert_allclose(list(fit.params_.values()), r["estimates"], rtol=2e-6)
    np.testing.assert_allclose(list(fit.stderr_.values()), r["standard_errors"], rtol=2e-6)
    assert (fit.rss_, fit.residual_std_) == pytest.approx((r["rss"], r["residual_std"]), rel=1e-7)
    assert fit.dof_ == r["degrees_of_freedom"]


def test_every_kind_of_table_gives_the_same_fit(enzyme):
    reference = sn.FormulaRegressor(ENZYME).fit(enzyme)
    assert [each.name for each in reference.model_.inputs] == ["conc"]
    assert "Inputs (columns): conc\nParameters: Vm, K" in reference.summary()
    columns = {"conc": enzyme.conc.tolist(), "rate": enzyme.rate.tolist(), "text": ["t"] * 12}
    x, y = enzyme[["conc"]].to_numpy(), enzyme.rate
    for formula, X, target in [
        (ENZYME, pl.DataFrame(columns), None),
        (ENZYME, columns, None),
        ("michaelis_menten(conc)", enzyme, y),
        ("rate ~ Michaelis-Menten", enzyme[["rate", "conc"]], None),
        ("Vm*x/(K + x)", x, y),
        ("Vm*x1/(K + x1)", x, y),
        ("Vm*x2/(K + x2)", np.hstack([x**2, x]), y),
    ]:
        fit = sn.FormulaRegressor(formula).fit(X, target)
        assert fit.params_ == pytest.approx(reference.params_)
        assert fit.model_.targets == ("rate",)
        np.testing.assert_allclose(fit.predict(X), reference.predict(enzyme))
        np.testing.assert_array_equal(fit.model_.predict(X), fit.predict(X))


@pytest.mark.parametrize(
    ("name", "truth", "curve"),
    [
        ("hill", [3, 2, 4], lambda x: 3 / (1 + (4 / x) ** 2)),
        ("logistic", [7, 1.5, 4], lambda x: 7 * stats.logistic.cdf(x, 4, 1 / 1.5)),
        ("logistic4", [1, 5, 3, 2], lambda x: 1 + 4 * stats.fisk.sf(x, 2, scale=3)),
        ("logistic5", [5, 1, 3, 2, 0.5], lambda x: 1 + 4 * stats.burr12.cdf(x, 2, 0.5, scale=3)),
        ("exponential_decay", [5, 2, 1], lambda x: 5 * stats.expon.sf(x, scale=2) + 1),
        ("power_law", [2, -0.5], lambda x: 2 / np.sqrt(x)),
        ("gaussian_peak", [(2 * np.pi) ** -0.5, 4, 0.5], lambda x: stats.norm.pdf(x, 4, 0.5) / 2),
    ],
)
def test_named_models(name, truth, curve):
    x = np.linspace(0.5, 9, 25)
    assert list(fitted(name, x, curve(x)).params_.values()) == pytest.approx(truth)


def test_float32_data_is_fitted_in_double_precision():
    x = np.linspace(0, 5, 40, dtype=np.float32)
    fit = sn.FormulaRegressor("a*exp(-k*x)", {"a": 1, "k": 1}).fit(x[:, None], 4 * np.exp(-0.7 * x))
    assert fit.params_ == pytest.approx({"a": 4, "k": 0.7}, rel=1e-6)


def test_errors_at_a_zero_parameter():
    fit = fitted("a + b*x", [-2, -1, 0, 1, 2], [4, 2, 3, 2, 4])
    assert fit.params_ == pytest.approx({"a": 3, "b": 0})
    assert fit.stderr_ == pytest.approx({"a": 0.516398, "b": 0.365148}, abs=1e-6)


def test_known_sigma_gives_errors_on_an_exact_fit():
    x = np.arange(1.0, 5)
    fit = fitted("a*x + b", x, 2 * x + 5, sigma=0.5)
    assert fit.stderr_ == pytest.approx({"a": 0.223607, "b": 0.612372}, abs=1e-6)
    assert fit.confidence_intervals()["a"] == pytest.approx(stats.norm.interval(0.95, 2, 0.05**0.5))


def test_the_scale_of_the_weights_changes_nothing():
    x, y = np.arange(4.0), [0, 1, 1, 3]
    light, heavy = (fitted("a + b*x", x, y, sample_weight=np.full(4, w)) for w in (1, 100))
    assert (light.r2_, heavy.r2_) == pytest.approx((0.852632, 0.852632), abs=1e-6)
    assert (heavy.stderr_, heavy.aic_) == (pytest.approx(light.stderr_), pytest.approx(light.aic_))
    np.testing.assert_allclose(heavy.predict_interval({"x": x}), light.predict_interval({"x": x}))


def test_rows_of_weight_zero_do_not_count():
    x = np.arange(12.0)
    fit = fitted("a*x", x, np.where(x % 3, 2 * x, 1e6), sample_weight=x % 3 > 0)
    assert (fit.params_["a"], fit.dof_) == (pytest.approx(2), 7)


@pytest.mark.parametrize("known", [False, True])
def test_covariance_and_aic_match_scipy(enzyme, known):
    enzyme["sd"] = sd = np.linspace(3, 12, 12)
    noise = {"sigma": "sd"} if known else {"sample_weight": sd**-2}
    fit = sn.FormulaRegressor(ENZYME).fit(enzyme, **noise)
    values, covariance = optimize.curve_fit(
        michaelis_menten, enzyme.conc, enzyme.rate, [200, 0.1], sd, known, xtol=1e-14, ftol=1e-14
    )
    np.testing.assert_allclose(list(fit.params_.values()), values, rtol=1e-6)
    np.testing.assert_allclose(fit.covariance_, covariance, rtol=1e-5)
    scale = sd if known else sd * np.sqrt(fit.rss_ / 12)
    likelihood = stats.norm.logpdf(enzyme.rate, fit.predict(enzyme), scale).sum()
    assert fit.aic_ == pytest.approx(-2 * likelihood + 2 * (2 if known else 3))


def test_bands_are_those_of_the_textbook_for_a_line():
    x, new = np.arange(10.0), np.array([-3.0, 4.0, 30.0])
    y = 1 + 2 * x + np.random.default_rng(0).normal(size=10)
    fit, line = fitted("a + b*x", x, y), stats.linregress(x, y)
    spread = np.sum((x - x.mean()) ** 2)
    for of_mean in True, False:
        variance = line.stderr**2 * spread * ((not of_mean) + 0.1 + (new - x.mean()) ** 2 / spread)
        expected = stats.t.interval(0.9, 8, line.intercept + line.slope * new, np.sqrt(variance))
        np.testing.assert_allclose(fit.predict_interval({"x": new}, 0.9, of_mean=of_mean), expected)
    assert fit.confidence_intervals(method="profile")["b"] == pytest.approx(
        stats.t.interval(0.95, 8, line.slope, line.stderr)
    )


def best_rss_for(K, conc, rate):
    return np.linalg.lstsq((conc / (K + conc))[:, None], rate)[1][0]


def test_profile_limits_lie_where_the_f_test_rejects(enzyme):
    fit = sn.FormulaRegressor(ENZYME).fit(enzyme)
    low, high = fit.confidence_intervals(0.99, "profile")["K"]
    assert high - fit.params_["K"] > fit.params_["K"] - low > 0
    for K in low, high:
        rss = best_rss_for(K, enzyme.conc.to_numpy(), enzyme.rate)
        assert (rss / fit.rss_ - 1) * 10 == pytest.approx(stats.f.ppf(0.99, 1, 10), rel=1e-6)


def test_a_curve_that_never_saturates_has_a_lower_limit_only():
    conc = np.linspace(1, 10, 20)
    rate = 2 * conc + 0.003 * conc**2 + np.random.default_rng(1).normal(0, 0.2, 20)
    with pytest.warns(sn.ShallownetWarning, match="Vm and K are not separable"):
        fit = sn.FormulaRegressor(ENZYME, bounds={"K": (0, None)}).fit({"conc": conc}, rate)
    low, high = fit.confidence_intervals(method="profile")["K"]
    statistic = (best_rss_for(low, conc, rate) / fit.rss_ - 1) * fit.dof_
    assert (statistic, high) == (pytest.approx(stats.f.ppf(0.95, 1, fit.dof_), rel=1e-5), np.inf)


@pytest.mark.parametrize("start", [None, {"a": 1, "b": 1, "c": 0}])
def test_parameters_that_only_appear_together_are_named(start):
    x = np.linspace(1, 5, 20)
    y = 6 * x + np.random.default_rng(0).normal(0, 0.1, 20)
    with pytest.warns(sn.ShallownetWarning, match="a and b are not separable"):
        fit = sn.FormulaRegressor("a*b*x + c", start).fit({"x": x}, y)
    line = fitted("m*x + c", x, y)
    assert fit.undetermined_ == ("a", "b")
    assert fit.stderr_ == pytest.approx({"a": np.inf, "b": np.inf, "c": line.stderr_["c"]})
    np.testing.assert_allclose(fit.predict_interval({"x": x}), line.predict_interval({"x": x}))


def test_a_decay_that_is_over_before_the_second_row_is_not_determined():
    x = np.arange(20.0)
    y = np.r_[10, -0.1, np.random.default_rng(0).normal(0, 0.1, 18)]
    with pytest.warns(sn.ShallownetWarning, match="don't determine k"):
        assert fitted("a*exp(-k*x)", x, y).undetermined_ == ("k",)


@pytest.mark.parametrize("start", [None, {"Vm": 100, "K": 0.5}])
@pytest.mark.parametrize(("name", "bound"), [("K", (0.1, None)), ("Vm", (0, 180))])
def test_a_parameter_at_a_bound_is_named_and_acts_as_if_fixed(enzyme, start, name, bound):
    with pytest.warns(sn.ShallownetWarning, match=f"{name} is at its"):
        fit = sn.FormulaRegressor(ENZYME, start, {name: bound}).fit(enzyme)
    value, other = bound[name == "Vm"], "K" if name == "Vm" else "Vm"
    held = sn.FormulaRegressor(ENZYME, fixed={name: value}).fit(enzyme)
    (estimate,), ((variance,),) = optimize.curve_fit(
        lambda conc, free: michaelis_menten(conc, **{name: value, other: free}),
        *(enzyme.conc, enzyme.rate, [0.1]),
    )
    assert (fit.at_bound_, held.at_bound_, held.stderr_[name]) == ((name,), (), 0)
    assert np.isnan(fit.stderr_[name])
    for each in fit, held:
        assert each.params_ == pytest.approx({name: value, other: estimate}, rel=1e-5)
        assert each.stderr_[other] == pytest.approx(variance**0.5, rel=1e-4)


def test_a_start_on_a_bound_can_leave_it(enzyme):
    fit = sn.FormulaRegressor(ENZYME, {"Vm": 100, "K": 0}, {"K": (0, 1)}).fit(enzyme)
    assert fit.params_ == pytest.approx(sn.FormulaRegressor(ENZYME).fit(enzyme).params_)


def test_huber_matches_scipy_at_the_same_scale(enzyme):
    enzyme.loc[7, "rate"] += 300
    fit = sn.FormulaRegressor(ENZYME, loss="huber").fit(enzyme)
    reference = optimize.least_squares(
        lambda theta: michaelis_menten(enzyme.conc, *theta) - enzyme.rate,
        [200, 0.1],
        loss="huber",
        f_scale=1.345 * fit.residual_std_,
        xtol=1e-14,
        ftol=1e-14,
    )
    np.testing.assert_allclose(list(fit.params_.values()), reference.x, rtol=1e-6)
    assert fit.residual_std_ < 12


def test_huber_errors_match_the_scatter_of_repeated_experiments():
    rng, x = np.random.default_rng(0), np.linspace(0, 1, 40)
    estimator, scores = sn.FormulaRegressor("a + b*x", loss="huber"), []
    for _ in range(80):
        estimator.fit({"x": x}, 2 * x + rng.standard_t(2, 40))
        scores.append((estimator.params_["b"] - 2) / estimator.stderr_["b"])
    assert np.std(scores) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize(
    ("left", "forward", "back"),
    [
        ("log(y)", np.log, np.exp),
        ("-log10(y/2)", lambda y: -np.log10(y / 2), lambda v: 2 * 10**-v),
        ("sqrt(y)", np.sqrt, np.square),
        ("1/y", np.reciprocal, np.reciprocal),
        ("log(y/(1 - y))", stats.logistic.ppf, stats.logistic.cdf),
    ],
)
def test_a_transformed_left_side_takes_and_returns_raw_values(tmp_path, left, forward, back):
    X = pd.DataFrame({"x": np.linspace(0, 1, 15)})
    y = 0.3 + 0.4 * X.x.to_numpy() + np.random.default_rng(0).normal(0, 0.02, 15)
    fit, inner = (
        sn.FormulaRegressor(f"{left} ~ a + b*x").fit(X, y),
        fitted("a + b*x", X.x, forward(y)),
    )
    np.testing.assert_allclose(fit.predict(X), back(inner.predict(X)))
    expected = np.sort(back(np.array(inner.predict_interval(X))), axis=0)
    np.testing.assert_allclose(fit.predict_interval(X), expected)
    slopes = (fit.predict(X + 1e-6) - fit.predict(X - 1e-6)) / 2e-6
    np.testing.assert_allclose(fit.gradient(X)[:, 0], slopes, rtol=1e-6)
    assert_survives_saving(fit, X, tmp_path)


def test_intervals_stop_at_the_end_of_a_transforms_range():
    x, y = np.arange(5.0), np.array([0.1, 2.0, 0.3, 3.0, 5.0])
    assert fitted("sqrt(y) ~ a + b*x", x, y).predict_interval({"x": 0})[0] == 0
    lower, upper = fitted("1/y ~ a + b*x", x, y).predict_interval({"x": 2})
    assert lower > 0
    assert upper == np.inf


def test_sigma_is_that_of_the_raw_values():
    x = np.arange(1.0, 5)
    y = np.exp(2 * x + 5)
    fit = fitted("log(y) ~ a*x + b", x, y, sigma=0.5 * y)
    assert fit.stderr_["a"] == pytest.approx(0.223607, abs=1e-6)


def test_a_saved_fit_predicts_without_the_training_libraries(enzyme, tmp_path):
    assert_survives_saving(sn.FormulaRegressor("rate ~ hill(conc)").fit(enzyme), enzyme, tmp_path)
    script = (
        "import sys, shallownet as sn; sn.load('model.json').predict({'conc': 1});"
        "print([name for name in ('sklearn', 'scipy', 'numba') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).strip() == b"[]"


def test_letter_case_never_turns_a_column_into_a_parameter_silently(enzyme):
    table = enzyme.rename(columns={"conc": "k"})
    assert sn.FormulaRegressor("rate ~ Vm*k/(K + k)").fit(table).params_["K"] < 0.1
    with pytest.raises(sn.InputError, match="'K' is not a column, but 'k' is"):
        sn.FormulaRegressor("rate ~ Vm*k/(Km + K)").fit(table)
    with pytest.warns(sn.ShallownetWarning, match="K was fitted as a parameter"):
        sn.FormulaRegressor(ENZYME).fit(enzyme.assign(k=1.0))
    declared = sn.FormulaRegressor(ENZYME, {"Vm": 200, "K": 0.1}).fit(enzyme.assign(k=1.0, vm=1.0))
    assert list(declared.params_) == ["Vm", "K"]


@pytest.mark.parametrize(
    ("settings", "options", "words"),
    [
        ({"formula": "rate ~ Vm*conc/(K + Conc)"}, {}, "'Conc' is not a column, but 'conc' is"),
        ({"formula": "rate ~ a*dose"}, {}, "uses no column. The columns are note, conc, gaps"),
        ({"formula": "rate ~ 2*conc"}, {}, "no parameter"),
        ({"formula": "rate ~ a*conc*rate"}, {}, "both sides"),
        ({"formula": "rate ~ a*e^(k*conc)"}, {}, "Write exp"),
        ({"formula": "rate ~ a*gaps"}, {}, "'gaps', data row 1: the value is missing"),
        ({"formula": "rate ~ a*note"}, {}, "'a' is not a number"),
        ({"formula": "rate ~ hill"}, {}, "Say which column"),
        ({"formula": "rates ~ a*conc"}, {}, "Did you mean 'rate'"),
        ({"formula": "rate == a*conc"}, {}, "Write ~ between"),
        ({"formula": "a*conc"}, {}, "Pass y"),
        ({"formula": "rate/conc ~ a*conc"}, {}, "must name one column"),
        ({"formula": "sin(rate) ~ a*conc"}, {}, "can't be solved"),
        ({"formula": "log(rate - 100) ~ a*conc"}, {}, "is undefined"),
        ({"formula": michaelis_menten}, {}, "must be text"),
        ({"start": [200, 0.1]}, {}, "must be a dict"),
        ({"start": {"vm": 1}}, {}, "Did you mean 'Vm'"),
        ({"start": {"K": np.nan}}, {}, "finite number"),
        ({"fixed": {"conc": 1}}, {}, "is a column"),
        ({"start": {"K": -1}, "bounds": {"K": (0, 1)}}, {}, "outside its bounds"),
        ({"bounds": {"K": (1, 0)}}, {}, "leave no value"),
        ({"bounds": {"K": 0}}, {}, "must be a pair"),
        ({"loss": "hubert"}, {}, "Did you mean 'huber'"),
        ({}, {"y": [1, 2]}, "12 rows"),
        ({}, {"sigma": 0}, "must be positive"),
        ({}, {"sigma": 1, "sample_weight": 1}, "either weights or sigma"),
        ({}, {"sample_weight": np.arange(12) < 1}, "only 1 sample"),
    ],
)
def test_a_mistake_is_named_and_leaves_the_earlier_fit(enzyme, settings, options, words):
    fit = sn.FormulaRegressor(ENZYME).fit(enzyme)
    before = fit.predict(enzyme)
    with pytest.raises(sn.InputError, match=words):
        fit.set_params(**settings).fit(enzyme, **options)
    np.testing.assert_array_equal(fit.predict(enzyme), before)
