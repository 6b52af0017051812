"""The analysis of effects, against statsmodels and published analyses."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.anova import anova_lm

import shallownet as sn
from shallownet.families.effects.candidates import Effects
from shallownet.families.effects.terms import Factors
from shallownet.families.table.coded_table import CodedTable
from shallownet.functions import Input

# Montgomery, Design and Analysis of Experiments: filtration rates of a 2⁴, in standard order.
FILTRATION = [45, 71, 48, 65, 68, 60, 80, 65, 43, 100, 45, 104, 75, 86, 70, 96]


def factorial(names, levels=(-1, 1)):
    """In standard order: the first factor changes fastest."""
    return pd.DataFrame([row[::-1] for row in product(levels, repeat=len(names))], columns=[*names])


def effects(table, **options):
    return sn.fit(table, "y", model="effects", **options)


def terms_chosen(table):
    """Without the tests on held-out rows, which would repeat the search for each."""
    (analysis,) = Effects().analyses_of(CodedTable.of(table.drop(columns="y"), table.y, False))
    return analysis.effects().index


def noisy(table, formula, seed=0):
    return table.assign(y=table.eval(formula) + np.random.default_rng(seed).normal(size=len(table)))


def test_npk_with_blocks_as_r_has_it(data_dir):
    path = data_dir / "experiments/npk.csv"
    study = sn.fit(path, model="effects", blocks="block", terms=["N", "P", "K"])
    peer = anova_lm(smf.ols("Q('yield') ~ C(block) + N + P + K", pd.read_csv(path)).fit())
    np.testing.assert_allclose(study.effects[["df", "F", "p"]], peer[["df", "F", "PR(>F)"]][:4])
    assert study.effects.loc[["N", "K"], "p"].round(3).tolist() == [0.004, 0.028]
    assert not study.decisions and "optimistic" not in study.summary
    full = sn.fit(path, model="effects", blocks="block", terms="N*P*K").effects
    assert (full.loc["N:P:K", "df"], full.loc["N:P:K", "aliases"]) == (0, "block")


def test_an_unbalanced_weighted_table_against_statsmodels():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"t": rng.uniform(150, 190, 40), "k": rng.choice([*"pqr"], 40)})
    table = noisy(table.assign(w=rng.uniform(1, 3, 40)), "t / 10 + (k == 'q') * t / 100")
    study = effects(table, terms="t*k + t^2", weights="w")
    coded = table.assign(t=2 * (table.t - table.t.min()) / np.ptp(table.t) - 1)
    fit = smf.wls("y ~ t*C(k, Sum) + I(t**2)", coded, weights=coded.w).fit()
    names = {"t": "t", "k": "C(k, Sum)", "t:k": "t:C(k, Sum)", "t^2": "I(t ** 2)"}
    peer = anova_lm(fit, typ=3).loc[[names[term] for term in study.effects.index]]
    np.testing.assert_allclose(study.effects[["df", "F", "p"]], peer[["df", "F", "PR(>F)"]])
    limits = study.effects.loc[["t", "t^2"], ["lower", "upper"]]
    np.testing.assert_allclose(limits, fit.conf_int().loc[["t", "I(t ** 2)"]])
    np.testing.assert_allclose(study.model.predict(table), fit.fittedvalues)


def test_lack_of_fit_and_intervals_against_statsmodels():
    table = noisy(pd.concat([factorial("ab", (1, 2, 4))] * 2, ignore_index=True), "a**2 + b")
    study, fit = effects(table, terms="linear"), smf.ols("y ~ a + b", table).fit()
    peer = anova_lm(fit, smf.ols("y ~ C(a):C(b)", table).fit()).iloc[1]
    expected = {"F": peer["F"], "df": 6, "pure_error_df": 9, "p": peer["Pr(>F)"]}
    assert study.to_dict()["lack_of_fit"] == pytest.approx(expected)
    np.testing.assert_allclose(
        np.transpose(study.model.predict_interval(table)), fit.get_prediction().conf_int(obs=True)
    )


def test_lenths_method_on_the_filtration_experiment():
    table = factorial("ABCD").assign(y=FILTRATION)
    saturated = effects(table, terms="A*B*C*D").effects
    assert 2 * saturated.loc["A", "estimate"] == pytest.approx(21.625)
    np.testing.assert_allclose(2 * saturated["stderr"], 2.625)  # the pseudo standard error
    np.testing.assert_allclose(saturated["upper"] - saturated["estimate"], 6.75 / 2, atol=0.002)
    chosen = effects(table)
    assert list(chosen.effects.index) == ["A", "C", "D", "A:C", "A:D"]
    assert "optimistic" in chosen.summary and len(chosen.contrasts) == 15


def test_the_aliases_of_a_fraction_and_of_center_points():
    half = noisy(factorial("ABC").eval("D = A*B*C"), "A")
    found = effects(half, terms=["linear", "A:B", "C:D", "A:C", "A^2"]).effects
    assert found["aliases"][["A", "A:B", "C:D", "A:C", "A^2"]].tolist() == [
        "", "C:D", "A:B", "B:D", "the mean"
    ]  # fmt: skip
    assert found["df"][["A:B", "C:D"]].tolist() == [1, 0] and np.isnan(found["p"]["C:D"])
    centered = pd.concat([factorial("ABC"), 0 * factorial("ABC")[:4]], ignore_index=True)
    found = effects(noisy(centered, "9*A + 9*A**2")).effects
    assert found.loc["A^2", "aliases"] == "B^2, C^2"


@pytest.mark.parametrize("n_runs", [14, 60])  # fewer than the 21 of a full quadratic, and more
def test_an_interaction_keeps_its_parents(n_runs):
    x = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (n_runs, 5)), columns=[*"ABCDE"])
    found = [set(terms_chosen(noisy(x, "50*A + 80*B*C", seed))) for seed in range(10)]
    assert all(terms >= {"A", "B", "C", "B:C"} for terms in found)
    assert sum(terms == {"A", "B", "C", "B:C"} for terms in found) >= 5


@pytest.mark.parametrize("plan", [factorial("ABCD"), factorial("ABC", (-1, 0, 1))])
def test_noise_seldom_has_an_effect(plan):
    assert sum(len(terms_chosen(noisy(plan, "0*A", seed))) > 0 for seed in range(40)) <= 10


def test_given_terms_drop_and_transform_nothing():
    table = noisy(pd.concat([factorial("AB")] * 8, ignore_index=True), "exp(3 + 2*A + B)")
    table.loc[5, "y"] = 1e6
    study = effects(table, terms="A + B")
    assert study.n_rows == 32 and not study.decisions
    np.testing.assert_allclose(
        study.effects["estimate"], smf.ols("y ~ A + B", table).fit().params[1:]
    )


FACTORS = Factors(
    (Input("a"), Input("b+c"), Input("t (°C)"), Input("k", categories=("p", "q"))), (2, 3, 3, 2)
)


def test_terms_are_written_with_the_tables_own_names():
    terms = FACTORS.parse(["T**2, a:B+C", "k*a + t (°C)²"], range(4))
    assert list(map(FACTORS.name, terms)) == ["k", "a", "t (°C)^2", "a:b+c", "a:k"]
    with pytest.raises(sn.InputError, match="is a category, so it has no square"):
        FACTORS.parse("k^2", range(4))


@given(st.lists(st.sampled_from([*"abkt:*^+,2 ()", "b+c", "linear", "**"]), max_size=8))
def test_any_text_gives_terms_that_print_back_or_an_input_error(parts):
    try:
        terms = FACTORS.parse("".join(parts), range(4))
    except sn.InputError:
        return
    assert FACTORS.parse(list(map(FACTORS.name, terms)), range(4)) == terms


def test_the_default_fit_names_the_effects_whatever_the_seed():
    table = factorial("ABCD").assign(y=FILTRATION)
    first, second = (sn.fit(table, random_state=seed) for seed in (0, 1))
    assert (first.name, first.error) == ("effects", second.error)
    assert list(first.effects.index) == ["A", "C", "D", "A:C", "A:D"]
    assert "The factors that matter: A, C, D." in first.text()


def test_factors_are_named_when_a_line_wins_narrowly_and_not_when_effects_lose():
    table = noisy(pd.concat([factorial("ABC")] * 3, ignore_index=True), "5*A + 3*B + 4*C")
    auto = sn.AutoFitRegressor(["effects", "linear"])
    study = sn.fit(table, model=auto)
    assert study.name == "linear" and "factors that matter: A, B, C." in " ".join(
        study.text().split()
    )
    x = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (40, 2)), columns=[*"AB"])
    cubic = sn.fit(noisy(x, "50*A**3 + 9*B"), model=sn.AutoFitRegressor(["effects", "poly"]))
    assert cubic.name.startswith("poly") and cubic.effects is None


def test_each_target_has_its_own_terms_and_a_saved_model_predicts_alike(tmp_path):
    table = noisy(factorial("ABC", (0, 1, 2)), "9*A*B").assign(day=np.repeat([1, 2, 3], 9))
    table["z"] = noisy(table, "9*A**2", seed=1).y
    study = sn.fit(table, ["y", "z"], inputs="A,B", blocks="day", out=tmp_path / "m.json")
    assert list(study.effects.loc["y"].index) == ["day", "A", "B", "A:B"]
    assert list(study.effects.loc["z"].index) == ["day", "A", "A^2"]
    np.testing.assert_allclose(
        sn.load(tmp_path / "m.json").predict(table), study.model.predict(table)
    )
    assert sn.refit(tmp_path / "m.json", table).effects.equals(study.effects)


def test_a_transform_that_is_asked_for_is_used():
    table = noisy(factorial("ABCD"), "2*A + B").eval("y = exp(y)")
    study = effects(table, terms="A + B", transform="log")
    peer = smf.ols("np.log(y) ~ A + B", table).fit()
    np.testing.assert_allclose(study.effects["p"], peer.pvalues[1:])
    assert "Effects on log(y)" in study.text()


def test_a_mixture_is_kept_from_the_table_to_the_optimum(data_dir, tmp_path):
    sn.fit(data_dir / "experiments/mixture.csv", out=tmp_path / "m.json")
    with pytest.warns(sn.ShallownetWarning, match="at 100"):
        best = sn.optimize(tmp_path / "m.json", maximize="strength")
    assert best.inputs == pytest.approx({"resin": 60, "filler": 40, "solvent": 0}, abs=0.01)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"terms": "A:Z"}, "there is no input 'Z'"),
        ({"blocks": "day"}, "day"),
        ({"terms": "A", "model": "mlp"}, "--terms is for --model effects"),
        ({"model": "effects", "task": "classification"}, "effects is for a quantity"),
        ({"model": "effects", "missing": "-1"}, "Column 'A', data row 1: the factor's setting"),
    ],
)
def test_bad_requests(options, message):
    table = factorial("ABC", (-1, 0, 1)).assign(y=[1, 2, 3] * 9)
    with pytest.raises(sn.InputError, match=message):
        sn.fit(table, **options)
