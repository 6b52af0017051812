import io
import json
from pathlib import Path
from shlex import split

import pandas as pd
import pytest

import shallownet as sn
from shallownet.cli import main

PLAN = "design --bounds a=0:2 n=1:20 --whole n -n 20 --outputs cost heat --out runs.csv"
AIM = "--minimize cost --subject-to 'heat <= 10'"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """In a folder with a finished plan, runs.csv, and its exact model, m.json."""
    monkeypatch.chdir(tmp_path)

    def call(command, status=0):
        outcome = main(split(command))
        out, err = capsys.readouterr()
        assert outcome == status, err
        return err if status else out

    call(PLAN)
    runs = pd.read_csv("runs.csv").eval("cost = a + n").eval("heat = 20 - 3*a - n")
    runs.to_csv("runs.csv", index=False)
    sn.save(sn.LeastSquares().fit(runs[["a", "n"]], runs[["cost", "heat"]]), "m.json")
    return call


def test_a_plan_with_results_in_it_is_never_replaced_unasked(run):
    before = Path("runs.csv").read_bytes()
    assert "--force" in run(PLAN, 2)
    assert "would replace" in run(f"suggest runs.csv {AIM} --out runs.csv --force", 2)
    Path("copy.csv").write_bytes(before)
    assert "--force" in run(f"suggest runs.csv {AIM} --out copy.csv", 2)
    assert Path("runs.csv").read_bytes() == before
    for command in PLAN.replace("runs.csv", "new.xlsx"), f"suggest runs.csv {AIM} --out next.csv":
        run(command), run(command)
    assert "only to a plain CSV" in run(f"suggest new.xlsx {AIM} --append", 2)


def test_runs_are_appended_in_the_sheets_own_style(run):
    text = (
        Path("runs.csv").read_text().replace(",", ";").replace(".", ",") + "0,1;19;FAILED;\n1,5;3;;"
    )
    Path("runs.csv").write_bytes(before := text.replace("\n", "\r\n").encode())
    run(f"suggest runs.csv {AIM} -n 2 --append")
    after = Path("runs.csv").read_bytes()
    assert after.startswith(before + b"\r\n") and b"." not in after
    summary = sn.suggest("runs.csv", minimize="cost").attrs["summary"]
    assert summary.startswith("20 runs done, 3 under way, 1 failed")


def test_a_workbook_of_runs_with_a_category(run):
    table = pd.read_csv("runs.csv").assign(mode=["fail", "pass"] * 10)[["mode", "a", "n", "cost"]]
    table.astype({"cost": object}).assign(cost=["failed", *table.cost[1:]]).to_excel(
        "r.xlsx", index=False
    )
    new = pd.read_csv(
        io.StringIO(run("suggest r.xlsx --maximize cost -n 2 --bounds mode=fail a=0:1 n=1,4"))
    )
    assert list(new) == list(table) and set(new["mode"]) == {"fail"} and set(new.n) <= {1, 4}


def test_optimize(run):
    best = json.loads(run(f"optimize m.json {AIM} --whole n --bounds a=0:1.5 --json --extrapolate"))
    assert best["inputs"] == {"a": pytest.approx(4 / 3, abs=1e-5), "n": 6}
    assert "Limits that bind: heat <= 10" in run(f"optimize m.json {AIM} --whole")
    assert "can't be met" in run("optimize m.json --hit heat=-50", 2)
    for _ in range(2):
        run("optimize m.json --minimize cost --minimize heat --points 3 --out f.csv --plot f.svg")
    assert len(pd.read_csv("f.csv")) == 3 and "<svg" in Path("f.svg").read_text()


def test_sensitivity_tolerances_and_inversion(run):
    rows = json.loads(run("sensitivity m.json --whole --json --plot s.png"))["indices"]
    assert rows[2]["first"] == pytest.approx(36 / (36 + 19**2), abs=0.005)
    result = run("propagate m.json --at a=1 n=7 --sd a=10% --spec 'heat <= 10' --json --plot s.png")
    assert json.loads(result)["share"] == pytest.approx(0.5, abs=0.001)
    Path("mine.png").write_text("a photograph")
    assert "--force" in run("sensitivity m.json --plot mine.png", 2)
    Path("readings.csv").write_text("vial,n,heat\n=A1,5,12\nb,5,99\n")
    found = pd.read_csv(io.StringIO(run("invert m.json readings.csv")))
    assert found["a_estimated"][0] == pytest.approx(1) and found["vial"][0] == "'=A1"
    assert "no solution" in found["note"][1]


@pytest.mark.parametrize(
    "command, message",
    [
        ("design", "Give the inputs"),
        ("design --bounds a=0-2", "LOW:HIGH"),
        ("design --bounds a=0:1:2", "LOW:HIGH"),
        ("design --bounds a = 0:1", "NAME=VALUE"),
        ("design --bounds a=0:1 -n 99999999", "from 1 to 10,000"),
        ("optimize m.json --minimize cost --fixed a=7,5", "finite number"),
        ("optimize m.json --minimize cost --plot p.png", "two objectives"),
        ("invert m.json --reading 3 --fixed n=2", "which output"),
    ],
)
def test_bad_options(run, command, message):
    assert message in run(command, 2)


def test_a_plan_for_terms_and_what_to_expect_of_the_next_runs(run):
    text = run("design --bounds a=0:2 b=5:7 --terms a*b -n 4 --replicates 2 --center-points 1")
    assert pd.read_csv(io.StringIO(text)).value_counts().to_dict() == {
        (0, 5): 2, (0, 7): 2, (2, 5): 2, (2, 7): 2, (1, 6): 1
    }  # fmt: skip
    assert "heat_expected chance" in run(f"suggest runs.csv {AIM} --out next.csv")
    assert list(pd.read_csv("next.csv")) == ["a", "n", "cost", "heat"]


def test_readings_are_pooled_and_limits_passed_through(run):
    Path("readings.csv").write_text("vial;n;heat\nx;5;11,5\nx;5;12,5\ny;5;<0,01\n")
    found = pd.read_csv(io.StringIO(run("invert m.json readings.csv --by vial")))
    assert found["a_estimated"][0] == pytest.approx(1) and found["replicates"].tolist() == [2, 0]
    assert "<0,01 is only a limit" in found["note"][1]
    assert "only a limit" in run("invert m.json --target heat --fixed n=5 --reading 12 '<1'")
