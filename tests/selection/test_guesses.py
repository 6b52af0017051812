"""A guess about a table must spare the innocent, catch the guilty, and be undoable."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import root_mean_squared_error as rmse

import shallownet as sn
from benchmarks import disguises

CHEAP = sn.AutoFitRegressor(["linear", "poly", "rbf"])


def kinds(study):
    return {decision.kind for decision in study.decisions} & disguises.GUESSES


@pytest.fixture(scope="module")
def planned():
    """By name: the rows, fresh rows, and the error on those without a disguise."""
    return {
        name: (rows, fresh, disguises.trial(rows, fresh, model=CHEAP)[0])
        for name, rows, fresh in disguises.simulated()
    }


@pytest.mark.xdist_group("disguises")
@pytest.mark.parametrize("name", ["knee", "saturation", "factorial", "pipes"])
@pytest.mark.parametrize("disguise", disguises.DISGUISES.values())
def test_a_harmless_change_leaves_the_fit_alone(planned, name, disguise):
    rows, fresh, plain_error = planned[name]
    error, lost, guesses = disguises.trial(*disguise(rows, fresh), model=CHEAP)
    assert not lost and not guesses
    assert error < disguises.HARM * plain_error


@pytest.mark.parametrize("fault", disguises.GUILTY)
def test_a_fault_is_decided_on_and_its_undo_works(fault):
    make, kind = disguises.GUILTY[fault]
    X, y, _ = make(np.random.default_rng([0, 0]), False)
    study = sn.fit(X.assign(y=y), model="linear")
    (decision,) = (decision for decision in study.decisions if decision.kind == kind)
    assert " ".join(decision.text.split()) in " ".join(study.text().split())
    undone = sn.fit(X.assign(y=y), model="linear", **decision.undo)
    assert kind not in kinds(undone)
    assert undone.n_rows == len(X)


@pytest.mark.parametrize("two_classes", [False, True])
def test_a_rare_class_far_from_the_others_stays(data_dir, two_classes):
    table = pd.read_csv(data_dir / "guesses" / "rare-failures.csv")
    (failed,) = table.state[table.vibration > 14].unique()
    if two_classes:
        table["state"] = table.state.where(table.state == failed, "ok")
    study = sn.fit(table, model=sn.AutoFitClassifier(["logistic", "trees"]))
    assert study.n_rows == len(table)
    new = pd.DataFrame({"vibration": [16, 20, 24], "temp": 63.0})
    assert (study.model.predict(new) == failed).all()


@pytest.mark.parametrize("name", ["id", "lot", "batch"])
def test_a_quantity_with_the_name_of_a_label_stays_a_quantity(data_dir, name):
    table = pd.read_csv(data_dir / "guesses" / "motor.csv").rename(columns={"id": name})
    study = sn.fit(table, model=CHEAP)
    assert not kinds(study)
    predicted = study.model.predict(pd.DataFrame({name: [-137], "iq": [110]}))
    assert predicted[0] == pytest.approx(6 * (0.05 * 110 + 0.0004 * 137 * 110), abs=0.2)


def test_each_known_device_has_its_own_curve_and_a_new_one_wide_limits(data_dir):
    table = pd.read_csv(data_dir / "guesses" / "devices.csv")
    study = sn.fit(table, model=CHEAP)
    assert rmse(table.y, study.model.predict(table[["device", "x"]])) < 0.15
    assert study.verdict.label != "no skill"
    rows = pd.DataFrame({"device": [table.device[0], "new"], "x": 30.0})
    known, new = np.diff(study.model.predict_interval(rows), axis=0)[0]
    assert known < 1 and new > 30


@pytest.mark.parametrize("name", ["timed-sweep", "dated-factorial", "bolts", "plateau"])
def test_a_planned_experiment_is_fitted_as_it_stands(data_dir, name):
    noise = {"timed-sweep": 0.3, "dated-factorial": 0.3, "bolts": 0.1, "plateau": 1.5}[name]
    path = data_dir / "guesses" / f"{name}.csv"
    study = sn.fit(path, model=CHEAP)
    assert study.model.assessment.question == "like rows"
    assert study.n_rows == len(pd.read_csv(path))
    assert study.error < 2 * noise


def test_a_formula_sets_a_slip_aside_and_counts_it_beside_the_headline():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"t": rng.uniform(0, 5, 60)})
    table["y"] = 4 * np.exp(-0.7 * table.t) + 0.02 * rng.normal(size=60)
    table.loc[17, "y"] = 999
    study = sn.fit(table, formula="y ~ a*exp(-k*t)")
    assert study.estimator.params_ == pytest.approx({"a": 4, "k": 0.7}, rel=0.02)
    assert [decision.rows for decision in study.decisions] == [(18,)]
    assert "with 1 more set aside" in study.text()


@pytest.mark.parametrize("name", ["concrete", "yacht", "airfoil", "energy"])
def test_published_experiments_in_their_own_order_are_no_series(data_dir, name):
    assert not kinds(sn.fit(data_dir / "tables" / f"{name}.csv", model="linear"))


def test_rows_listed_by_an_unused_kind_are_no_series():
    enzyme = Path(__file__).parents[2] / "examples" / "enzyme.csv"
    study = sn.fit(enzyme, formula="rate ~ Vm*conc/(K + conc)")
    assert not kinds(study)
    assert "'inhibitor', which the model doesn't use" in study.verdict.text


def test_real_zeros_among_skewed_yields_stay(data_dir):
    table = pd.read_csv(next((data_dir / "laboratory").glob("suzuki-edbo.csv*")))[:2000]
    assert sn.fit(table, model="linear").n_rows == len(table)


def test_equal_readings_do_not_chain_the_groups_together(data_dir):
    study = sn.fit(data_dir / "experiments" / "dnase.csv", formula="density ~ logistic4(conc)")
    assert study.verdict.has_skill


def test_a_sweep_that_counts_by_one_stays_an_input():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"turns": np.arange(1, 61), "current": rng.uniform(1, 2, 60)})
    table["field"] = table.current * (1 + table.turns / 100) + 0.03 * rng.normal(size=60)
    assert [column.name for column in sn.fit(table, model=CHEAP).model.inputs] == list(table)[:2]


def test_a_count_of_the_rows_is_named_only_while_it_stays_an_input():
    rng = np.random.default_rng(0)
    x = rng.random(60)
    table = pd.DataFrame({"k": np.arange(60), "x": x, "y": 3 * x + rng.normal(0, 0.1, 60)})
    for model, stays in ("rbf", False), ("linear", True), (sn.LeastSquares(), True):
        study = sn.fit(table, model=model)
        assert (len(study.model.inputs) == 2) == stays
        assert ("'k' counts up by one" in " ".join(study.notes)) == stays
