import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import shallownet as sn


def table(text):
    return pd.read_csv(io.StringIO(text))


def test_fit_and_predict_a_real_workbook(run, data_dir):
    path = data_dir / "messy" / "Concrete_Data.xls"
    out, err = run("fit", path, "--model", "mlp", "--nets", 4, "--out", "m.json", "--json")
    result = json.loads(out)
    assert "last column" in err
    assert 3 < result["held_out_error"] < 6 < 9 < result["baseline_error"] < 12
    predicted = table(run("predict", "m.json", path)[0])
    expected = sn.load("m.json").predict(sn.read_table(path))
    name = "Concrete compressive strength(MPa, megapascals)_predicted"
    np.testing.assert_allclose(predicted[name], expected, rtol=1e-14)


@pytest.mark.parametrize("model", ["rbf", "linear", "poly", "svm"])
def test_regression_families(run, model):
    result = json.loads(run("fit", "pipes.csv", "--model", model, "--out", "m.json", "--json")[0])
    assert result["held_out_error"] <= result["baseline_error"] * (1 if model == "linear" else 0.7)
    rows = table(run("predict", "m.json", "pipes.csv", "--interval", 0.95)[0])
    inside = rows.pressure_drop_kpa.between(
        rows.pressure_drop_kpa_lower, rows.pressure_drop_kpa_upper
    )
    assert inside.mean() > 0.9


@pytest.mark.parametrize(
    "model", ["mlp", "rbf", "linear", "poly", "svm", "logistic", "naive-bayes", "perceptron"]
)
def test_classification_families(run, model):
    X, y = sn.datasets.make_double_moon(80, distance=6, random_state=0)
    frame = pd.DataFrame({"u": X[:, 0], "v": X[:, 1], "moon": np.where(y > 0, "=up", "down")})
    frame.to_csv("moons.csv", index=False)
    sizes = ["--hidden", 3, "--nets", 1] * (model == "mlp")
    out, _ = run("fit", "moons.csv", "--model", model, "--out", "m.json", *sizes)
    assert "Held-out error rate" in out
    rows = table(run("predict", "m.json", "moons.csv")[0])
    assert set(rows.moon_predicted) == {"'=up", "down"}  # a spreadsheet must not run the label
    assert (rows.moon_predicted == rows.moon).mean() > 0.95


def test_the_default_compares_families_and_writes_a_report(run, tmp_path):
    out, err = run("fit", "pipes.csv", "--target", "Pressure drop kPa", "--report", "r.html")
    assert all(word in out for word in ("chosen", "mlp", "Held-out RMSE", "Linear baseline"))
    assert "Treated 'material' as 3 categories" in err
    assert "shallownet fit pipes.csv" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_predict_matches_names_keeps_rows_and_flags_extrapolation(run, tmp_path):
    run("fit", "pipes.csv", "--model", "linear", "--out", "m.json", "--missing=-999")
    (tmp_path / "new.csv").write_text(
        "Material;note;Temperature C;velocity_m_s;diameter_mm\n"
        "steel;a;20;1,5;100\nSTEEL;b;20;1,5;900\n;c;-999;1,5;100\n"
    )
    out, err = run("predict", "m.json", "new.csv")
    rows = table(out)
    assert list(rows.note) == ["a", "b", "c"]
    assert list(rows.outside_training_range.fillna("")) == ["", "diameter_mm", ""]
    assert rows.pressure_drop_kpa_predicted[0] == pytest.approx(
        sn.load("m.json").predict([[100, 1.5, 20, "steel"]])[0]
    )
    assert "Filled missing inputs in 1 of 3 rows" in err
    assert "outside the training range in 1 of 3 rows" in err


def test_a_lab_sheet_with_ticks_booleans_and_remarks(run, tmp_path):
    rng = np.random.default_rng(0)
    x, ticked, stirred = rng.random(40), rng.random(40) < 0.6, rng.random(40) < 0.5
    frame = pd.DataFrame({"x": x, "coated": np.where(ticked, "x", ""), "stirred": stirred})
    frame["y"] = x + 10 * ticked + 100 * stirred
    frame["misc"] = ["leak", "cloudy", "run again"] + [""] * 37
    frame.to_csv("lab.csv", index=False)
    _, err = run("fit", "lab.csv", "--model", "linear", "--out", "m.json")
    assert "'y', as the target" in err
    assert "remark column: 'misc'" in err
    (tmp_path / "new.csv").write_text("x,coated,stirred\n0.5,x,0\n0.5,,1\n")
    out, err = run("predict", "m.json", "new.csv")
    assert list(table(out).y_predicted) == pytest.approx([10.5, 100.5])
    assert not err
    # Exported code gets NaN for an empty cell.
    assert sn.load("m.json").function(np.array([[0.5, np.nan, 0]])) == pytest.approx(0.5)


@pytest.mark.parametrize("repeats", [1, 20_000])
def test_predict_gives_back_identifiers_as_they_were(run, tmp_path, repeats):
    pd.DataFrame({"x": [1, 2, 3, 4], "y": [2.0, 4.1, 5.9, 8.0]}).to_csv("line.csv", index=False)
    run("fit", "line.csv", "--model", "linear", "--out", "m.json")
    rows = ["007,12345678901234567891,4,1.5", "120,9007199254740993,,2.5"] * repeats
    (tmp_path / "new.csv").write_text("\n".join(["part,barcode,lot,x", *rows]))
    lines = run("predict", "m.json", "new.csv")[0].splitlines()[1:]
    assert [line.rsplit(",", 3)[0] for line in lines] == rows


def test_weights_count_in_every_error_shown(run, tmp_path):
    rng = np.random.default_rng(0)
    x, weights = rng.random(90), np.tile([0, 0.01, 1], 30)
    y = 5 * x + rng.normal(size=90) * np.tile([1000, 1, 0.1], 30)
    pd.DataFrame({"x": x, "w": weights, "y": y}).to_csv("w.csv", index=False)
    options = "--weights", "w", "--model", "linear", "--json", "--report", "r.html"
    result = json.loads(run("fit", "w.csv", *options)[0])
    error = result["held_out_error"]
    assert result["rows"] == 60
    assert error == pytest.approx(0.1 * 2**0.5, rel=0.3)
    assert any(f"{error:.3g} held out" in check["text"] for check in result["checks"])
    assert (tmp_path / "r.html").read_text(encoding="utf-8").count(f">{error:.4g}<") == 2


def test_notes_on_what_cannot_be_learned(run):
    frame = pd.DataFrame({"x": np.linspace(0, 1, 41), "rig": 7})
    frame["result"] = ["pass"] * 20 + ["fail"] * 20 + ["scrap"]
    frame.to_csv("rare.csv", index=False)
    _, err = run("fit", "rare.csv", "--model", "logistic")
    assert "of the class 'scrap'" in err
    assert "'rig' never varies" in err
    out, err = run("fit", "rare.csv", "--target", "rig", "--model", "linear")
    assert "is always 7" in err
    frame = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "xor": [0, 1, 1, 0]})
    frame.to_csv("xor.csv", index=False)
    out, _ = run("fit", "xor.csv", "--model", "logistic", "--json")
    assert json.loads(out)["verdict"] == "under-fit"


@pytest.mark.parametrize("suffix", [".xlsx", ".m"])
def test_export_replaces_an_export_but_not_a_source(run, tmp_path, suffix):
    run("fit", "pipes.csv", "--model", "linear", "--out", "m.json")
    run("export", "m.json", f"model{suffix}")
    run("export", "m.json", f"model{suffix}")
    pd.read_csv("pipes.csv").to_excel("pipes.xlsx")
    (tmp_path / "pipes.m").write_text("function y = pipes(x)")
    source = tmp_path / f"pipes{suffix}"
    before = source.read_bytes()
    assert "no earlier export" in run("export", "m.json", source, status=2)[1]
    assert source.read_bytes() == before


def test_formula_fit_report_and_rows_with_gaps(run, data_dir, tmp_path):
    path = data_dir / "textbook" / "puromycin.csv"
    formula = "--formula", "rate ~ Vm*conc/(K + conc)"
    groups = json.loads(run("fit", path, *formula, "--by", "state", "--json")[0])["groups"]
    assert groups[0]["params"] == pytest.approx({"Vm": 212.68374, "K": 0.06412128}, rel=1e-5)
    run("fit", path, *formula, "--out", "m.json", "--report", "r.html")
    assert "standard error" in (tmp_path / "r.html").read_text(encoding="utf-8")
    (tmp_path / "new.csv").write_text("id,conc\n1,0.5\n2,\n3,1\n")
    out, err = run("predict", "m.json", "new.csv")
    assert list(table(out).rate_predicted.isna()) == [False, True, False]
    assert "No prediction for 1 of 3 rows" in err


def test_several_targets_groups_export_and_show(run, tmp_path):
    targets = "--target", "velocity_m_s", "--target", "pressure_drop_kpa"
    run("fit", "pipes.csv", *targets, "--group", "material", "--model", "linear", "--out", "m.json")
    columns = table(run("predict", "m.json", "pipes.csv")[0]).columns
    assert {"velocity_m_s_predicted", "pressure_drop_kpa_predicted"} < set(columns)
    run("export", "m.json", "pipe.c")
    assert "void pipe_predict(const double *x, double *y)" in (tmp_path / "pipe.c").read_text()
    assert "temperature_c: " in run("show", "m.json")[0]
    assert "diameter_mm" in run("show", "m.json", "--equation")[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit nowhere.csv", "nowhere.csv"),
        ("fit pipes.csv --target presure_drop_kpa", "Did you mean 'pressure_drop_kpa'"),
        ("fit pipes.csv --model forest", "invalid choice"),
        ("fit pipes.csv --out pipes.csv", "would replace"),
        ("fit pipes.csv --out nowhere/m.json", "no folder nowhere"),
        ("fit pipes.csv --model rbf --degree 3", "--degree is for --model poly"),
        ("fit pipes.csv --start a=1", "--start needs --formula"),
        ("fit pipes.csv --hidden 4,0", "--hidden must be above 0"),
        ("fit pipes.csv --max-time 0", "--max-time must be above 0"),
        ("fit pipes.csv --out m.c", "shallownet export"),
        ("fit pipes.csv --report r.pdf", "end r.pdf with .html"),
        ("fit pipes.csv --weights material", "Column 'material', data row 1: the weight is"),
        ("predict pipes.csv pipes.csv", "not a shallownet model file"),
        ("predict m.json short.csv", "no column 'material', which the model needs"),
        ("predict m.json unseen.csv", "'copper' was not seen in training"),
        ("predict m.json pipes.csv --interval 95", "between 0 and 1"),
        ("export m.json m.java", "End the name with"),
        ("import pipes.csv --out n.json", "pipes.csv"),
    ],
)
def test_a_mistake_exits_2_with_one_message(run, arguments, message):
    frame = pd.read_csv("pipes.csv")
    sn.save(sn.Tabular(sn.LeastSquares()).fit(frame.iloc[:, :-1], frame.iloc[:, -1]), "m.json")
    frame.drop(columns="material").to_csv("short.csv", index=False)
    frame.assign(material="copper").to_csv("unseen.csv", index=False)
    out, err = run(*arguments.split(), status=2)
    assert not out
    assert err.count("error: ") == 1
    assert message in err


def test_help_load_and_predict_import_no_training_library(run):
    run("fit", "pipes.csv", "--model", "linear", "--out", "m.json")
    script = """
import contextlib, sys, shallownet.cli as cli
with contextlib.suppress(SystemExit):
    cli.main(["--help"])
assert "numpy" not in sys.modules
assert cli.main(["predict", "m.json", "pipes.csv"]) == cli.main(["export", "m.json", "m.c"]) == 0
assert not {"sklearn", "numba", "scipy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


@pytest.mark.parametrize("model", ["mlp", "auto"])
def test_ctrl_c_saves_the_best_model_so_far(run, model):
    X, y = sn.datasets.make_borehole(1200, random_state=0)
    pd.DataFrame(X).add_prefix("x").assign(flow=y).to_csv("big.csv", index=False)
    script = """
import itertools, os, signal, sys
from shallownet import cli, progress
steps = itertools.count()
def press_ctrl_c_in_mid_training(text, done=0.0):
    if "net, step" in text and next(steps) == 40:
        os.kill(os.getpid(), signal.SIGINT)
progress.report = press_ctrl_c_in_mid_training
sys.exit(cli.main(["fit", "big.csv", "--model", sys.argv[1], "--out", "m.json"]))
"""
    fit = subprocess.run([sys.executable, "-c", script, model], capture_output=True, text=True)
    assert fit.returncode == 130
    assert "Interrupted: saved the best model so far to m.json" in fit.stderr
    assert np.std(sn.load("m.json").predict(X) - y) < 0.5 * y.std()
