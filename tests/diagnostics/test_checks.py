"""A verdict says what was checked, and nothing else."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import root_mean_squared_error as rmse

import shallownet as sn
from shallownet.validation.verdict import LABELS, Check, TargetVerdict

CHEAP = sn.AutoFitRegressor(["constant", "linear", "poly"])


def results(study):
    return study.verdict.checks.set_index("check").result


def plane(seed, n=80):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.random((n, 3)), columns=["a", "b", "spare"])
    return table.assign(y=2 * table.a - 3 * table.b + 0.1 * rng.normal(size=n))


@given(st.lists(st.sampled_from(LABELS[1:]), max_size=4))
def test_a_fit_is_good_only_if_no_check_failed_and_every_failure_is_told(labels):
    failed = [Check.failed(f"check {i}", label, f"Fault {i}.") for i, label in enumerate(labels)]
    verdict = TargetVerdict((Check.passed("skill", ""), *failed), 1.0, 1.0)
    assert (verdict.label == "good fit") == (not failed)
    assert all(check.text in verdict.explanation for check in failed)


def test_sound_fits_seldom_fail_a_check():
    studies = [sn.fit(plane(seed), model="linear", ignore="spare") for seed in range(40)]
    # At a true rate of 5%, six or more of 40 have a chance of 1.4%.
    assert sum(study.verdict.label != "good fit" for study in studies) <= 5


def test_a_long_table_is_not_failed_for_a_trifle():
    table = plane(0, 20_000)
    table["y"] += 0.05 * table.spare
    assert sn.fit(table, model="linear", ignore="spare").verdict.label == "good fit"


def test_residuals_that_follow_an_unused_column_name_it(data_dir):
    study = sn.fit(data_dir / "misleading" / "convection.csv", formula="Nu ~ c*Re^a*Pr^b")
    assert study.verdict.label != "good fit"
    assert "'mu_ratio', which the model doesn't use" in study.verdict.text


def test_lack_of_fit_is_found_where_there_are_replicates(data_dir):
    table = pd.read_csv(data_dir / "experiments" / "dnase.csv").query("Run == 1")
    study = sn.fit(table, formula="density ~ d + (a - d)/(1 + (conc/c)^b)", sigma="constant")
    assert results(study)["lack of fit"] == "failed"
    assert "p = 0.005" in study.verdict.text


def test_a_fit_without_time_says_what_it_did_not_check(data_dir):
    study = sn.fit(data_dir / "everyday" / "diamonds.csv", max_time=0.01)
    assert results(study)["flexible rivals"] == "not run"
    assert study.verdict.label != "good fit"
    assert "Not checked" in study.verdict.text


def test_what_cannot_be_estimated_is_named():
    table = plane(0)
    study = sn.fit(table, formula="y ~ p*q*a + r*b")
    assert "can't determine p, q" in study.verdict.text
    two_levels = table.assign(a=np.sign(table.a - 0.5), b=np.sign(table.b - 0.5))
    study = sn.fit(two_levels, model="poly", degree=2, ignore="spare")
    assert "a^2" in study.verdict.text and "undetermined" in study.summary


def test_each_target_has_its_own_figure_and_a_weighted_one_says_so():
    table = plane(0)
    table["pascals"] = 1e6 * np.random.default_rng(1).normal(size=len(table))
    study = sn.fit(table, target=["y", "pascals"], model=CHEAP)
    assert study.verdict.labels == {"y": "good fit", "pascals": "no skill"}
    assert f"{study.error:.4g}" not in study.text()
    weighted = sn.fit(plane(0).assign(w=lambda t: 1 + t.a), target="y", weights="w", model="linear")
    assert "Weighted held-out RMSE" in weighted.text()


def test_the_seed_decides_nothing_on_a_small_table(data_dir):
    first, *others = (
        sn.fit(data_dir / "experiments" / "npk.csv", random_state=seed) for seed in range(3)
    )
    for study in others:
        assert (study.name, study.verdict.label) == (first.name, first.verdict.label)
        assert study.error == pytest.approx(first.error, rel=0.1)
    ahead = first.leaderboard[first.leaderboard.error < first.error]
    assert (ahead.note != "").all()


def test_the_curve_and_its_limits_hold_between_an_inputs_levels(data_dir):
    table = pd.read_csv(data_dir / "misleading" / "between-levels.csv")
    model, rng = sn.fit(table).model, np.random.default_rng(0)
    logs = rng.uniform(*np.log([table.quantity.min(), table.quantity.max()]), 1000)
    fresh = pd.DataFrame({"quantity": np.exp(logs), "mass": rng.choice(table.mass, 1000)})
    cost = fresh.mass * (2 + 100 / fresh.quantity) + 0.1 * rng.normal(size=1000)
    lower, upper = model.predict_interval(fresh)
    assert rmse(cost, model.predict(fresh)) < 0.3
    assert cost.between(lower, upper).mean() >= 0.9
