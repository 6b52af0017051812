"""`--model equation` on the one path, and the cheap forms in the default fit."""

import json
import runpy

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.metrics import root_mean_squared_error as rmse

import shallownet as sn
from shallownet.cli import main
from shallownet.families.equation.candidates import suggests_a_law
from shallownet.families.table.coded_table import CodedTable

CHEAP = ["constant", "linear", "poly", "equation"]


def convection(n, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"Re": 10 ** rng.uniform(4, 6, n), "Pr": 10 ** rng.uniform(0, 2, n)})
    exact = 0.027 * table.Re**0.8 * table.Pr ** (1 / 3)
    return table.assign(idle=rng.uniform(1, 9, n), Nu=exact * rng.normal(1, 0.01, n))


@pytest.fixture(scope="module")
def study():
    return sn.fit(convection(200, 0), model="equation")


def test_the_law_is_named_and_written_as_a_person_would(study):
    assert study.formula == "Nu ~ a*Re^b*Pr^(1/3)"
    assert sn.equation(study) == "Nu = 0.027*Re^0.8*Pr^(1/3)"
    assert sn.equation(study) in study.text()
    assert study.verdict.label == "good fit"
    assert sn.fit(convection(50, 1), formula=study.formula).verdict.has_skill
    a, b = study.parameters.to_numpy()
    assert a[3] < 0.027 < a[4]
    assert b[3] < 0.8 < b[4]


def test_the_claim_holds_on_fresh_rows_without_the_idle_input(study):
    fresh = convection(4000, 1).drop(columns="idle")
    assert rmse(fresh.Nu, study.model.predict(fresh)) == pytest.approx(study.error, rel=0.3)
    low, high = study.model.predict_interval(fresh)
    assert 0.92 < np.mean((low < fresh.Nu) & (fresh.Nu < high)) < 0.98


def test_the_front_has_held_out_errors_and_a_plot(study, tmp_path):
    front = study.leaderboard
    (chosen,) = front[front.status == "chosen"].itertuples()
    assert (chosen.model, chosen.error) == (study.formula, pytest.approx(study.error))
    assert (front.error[front["size"] < chosen.size] > 10 * study.error).sum() >= 2
    ax = sn.plots.front(study, ax=Figure().add_subplot())
    assert ax.lines[0].get_ydata().tolist() == front.error.tolist()
    study.report(tmp_path / "report.html")
    assert "from short to accurate" in (tmp_path / "report.html").read_text("utf-8")
    assert json.loads(json.dumps(study.to_dict()))["formula"] == study.formula


def test_it_is_a_formula_model_for_every_tool(study, tmp_path, capsys):
    best = sn.optimize(study, maximize="Nu")
    assert best.inputs["Re"] == pytest.approx(study.model.inputs[0].high)
    found = sn.invert(study, pd.DataFrame({"Nu": [0.027 * 1e4 * 2], "Pr": [8.0]}))
    assert found.Re_estimated[0] == pytest.approx(1e5, rel=0.01)
    sn.export(study, tmp_path / "law.py")
    exported = runpy.run_path(tmp_path / "law.py")["predict"]([[1e5, 8.0]])
    assert np.ravel(exported)[0] == pytest.approx(540, rel=0.01)
    study.save(tmp_path / "law.json")
    assert main(["show", str(tmp_path / "law.json"), "--latex"]) == 0
    expected = r"\mathrm{Nu} = 0.027\,\mathrm{Re}^{0.8}\,\mathrm{Pr}^{1/3}"
    assert capsys.readouterr().out.strip() == expected


def test_another_size_is_picked_and_judged_as_that(study):
    size, formula, error = study.leaderboard.loc[1, ["size", "model", "error"]]
    shorter = sn.fit(convection(200, 0), size=size)
    assert shorter.formula == formula
    assert shorter.error == pytest.approx(error, rel=0.05)
    assert "No short law" in shorter.verdict.text


def test_every_fold_searches_without_its_test_rows(monkeypatch):
    searched, search = [], sn.EquationRegressor.train_on_table

    def spy(self, table, rows):
        searched.append(set(table.positions[rows]))
        return search(self, table, rows)

    monkeypatch.setattr(sn.EquationRegressor, "train_on_table", spy)
    sn.fit(convection(40, 0), model=sn.EquationRegressor(effort="cheap"))
    assert sorted(map(len, searched)) == [32] * 5 + [40]


def test_noise_gives_no_law():
    table = convection(60, 0).assign(Nu=np.random.default_rng(5).normal(10, 1, 60))
    study = sn.fit(table, model="equation", inputs=["Re"])
    assert (study.formula, study.verdict.label) == ("Nu ~ a", "no skill")
    assert "No law was found" in study.verdict.text


def test_where_no_short_law_fits_it_points_to_the_default_fit():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 300)
    y = np.array([0, 3, 1, 4, 4, 9, 2, 6, 5, 8])[x.astype(int)] + 0.1 * rng.normal(size=300)
    verdict = sn.fit({"x": x, "y": y}, effort="cheap").verdict
    assert verdict.label == "under-fit"
    assert "No short law fits" in verdict.text
    assert "default fit" in verdict.text


def test_gaps_groups_and_a_rare_category():
    table = convection(90, 0).assign(rig=np.repeat(np.arange(15), 6), fluid=["oil", "water"] * 45)
    table.loc[table.fluid == "oil", "Nu"] *= 2
    table.loc[3, "fluid"], table.loc[::10, "Pr"] = "brine", np.nan
    study = sn.fit(table, "Nu", effort="cheap", group="rig")
    assert study.formula == "Nu ~ a[fluid]*Re^b*Pr^(1/3)"
    assert study.n_rows == 81
    assert "a[oil] = 0.054" in sn.equation(study)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "equation", "target": ["Nu", "Pr"]}, "one target"),
        ({"model": "equation", "transform": "log"}, "--transform doesn't go with"),
        ({"model": "mlp", "max_size": 9}, "--max-size is for --model equation"),
        ({"functions": "exp,sine"}, "no function 'sine'"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(sn.InputError, match=message):
        sn.fit(convection(30, 0), **options)


def test_the_default_fit_gives_a_power_law_back(data_dir):
    study = sn.fit(data_dir / "experiments/trees.csv")
    assert study.formula == "Volume ~ a*Girth^2*Height"
    assert np.isfinite(study.model.predict({"Girth": [12.0], "Height": [np.nan]})).all()


def test_the_cheap_forms_change_nothing_for_the_other_candidates():
    table = convection(150, 0)
    X, y = table.iloc[:, :-1], table.Nu
    boards = [
        sn.AutoFitRegressor(families, random_state=0).fit(X, y).leaderboard_.set_index("model")
        for families in (CHEAP, CHEAP[:-1])
    ]
    assert boards[0].status["equation"] == "chosen"
    pd.testing.assert_series_equal(boards[0].error.drop("equation"), boards[1].error)


@pytest.mark.parametrize(
    "truth",
    [
        lambda x: 2 * x[0] - 3 * x[1] + x[2],
        lambda x: np.sin(3 * x[0]) + x[1] * np.cos(2 * x[2]),
        lambda x: 3.0 * (x[0] > 2) + x[1],
        lambda x: 0 * x[0],
    ],
)
def test_other_tables_are_not_nominated(truth):
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 4, (200, 3))
    y = truth(X.T) + 0.1 * rng.normal(size=200)
    assert not suggests_a_law(CodedTable.of(X, y, False))
