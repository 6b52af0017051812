"""The user's paths through the app. The tests share one server, as tabs do."""

import io
import os
import re
import shlex
import shutil
import signal
import zipfile
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import shallownet as sn
from shallownet.cli import main
from tests.app.actions import (
    EXAMPLES,
    card,
    cells,
    choose,
    downloaded,
    drop,
    example,
    fit_linear,
    fitted,
    give,
    go,
    lines_in,
    look,
    press,
    ready,
    shows_table,
)

MARKUP = "<img src=x onerror=alert(1)>{{ 6*7 }}`${x}`"
pytestmark = pytest.mark.xdist_group("app")


def lab_file():
    """With a title, semicolons and decimal commas. Data row 7 is 4 too high."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"load": rng.uniform(0, 10, 40), MARKUP: rng.choice(["<b>", "b"], 40)})
    table["length (mm)"] = 2 * table.load + rng.normal(0, 0.3, 40) + 4 * (table.index == 6)
    table["noise"] = rng.normal(size=40)
    return "Bench 4\n" + table.round(3).to_csv(sep=";", decimal=",", index=False)


def predictions(page):
    return pd.read_excel(io.BytesIO(downloaded(page, "Predictions")), engine="openpyxl")


def test_from_a_messy_file_to_a_model_that_the_command_repeats(page, tmp_path, monkeypatch):
    assert "token" not in page.url
    look(page, "start")
    give(page, "Choose a table", "my lab.csv", lab_file())
    expect(page.locator(".notes")).to_contain_text("Bench 4")
    expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()
    choose(page.get_by_role("group", name="length (mm)"), "Use as", "target")
    expect(page.get_by_text("regression of length (mm) from 3 inputs")).to_be_visible()
    choose(page.get_by_role("group", name="noise"), "Use as", "unused")
    page.get_by_role("group", name="load").get_by_label("Unit").fill("kN")
    page.keyboard.press("Tab")
    expect(page.get_by_text("from 2 inputs")).to_be_visible()
    expect(page.get_by_role("group", name="noise")).not_to_contain_text("category")
    look(page, "data")

    go(page, "Fit")
    choose(page, "Model", "linear")
    page.get_by_text("More choices").click()
    page.get_by_role("checkbox", name="Keep gross errors").click()
    look(page, "fit")
    fitted(page)
    expect(page.locator(".scores strong").first).to_contain_text(" mm")
    expect(page.frame_locator("iframe").get_by_text("load (kN)")).to_be_visible()
    worst = page.locator("tbody tr:has(.q-checkbox)").first
    expect(worst.locator("td").nth(1)).to_have_text("7")
    page.locator(".nicegui-echart").nth(1).locator("path[fill='#2a8ac6']").nth(6).click(force=True)
    expect(page.get_by_text("The rows that you picked")).to_be_visible()
    expect(worst.locator("td").nth(1)).to_have_text("7")
    worst.get_by_role("checkbox").press("Space")
    press(page, "Explain row 7")
    expect(page.locator(".explanation")).to_contain_text("load")
    look(page, "picked")
    fitted(page, "Refit without 1 row")
    expect(worst).to_contain_text("left out by you")
    captions = page.frame_locator("iframe").locator("figcaption")
    expect(captions).to_contain_text(["How much"])
    expect(captions).to_have_count(1)  # the report's other figures are the app's own plots
    expect(page.get_by_role("heading", name="Compare fits")).to_be_visible()
    look(page, "results")

    go(page, "Download")
    look(page, "download")
    monkeypatch.chdir(tmp_path)
    Path("app.json").write_bytes(downloaded(page, "Model"))
    Path("my lab.csv").write_bytes(downloaded(page, "Download my lab.csv"))
    command, code = page.locator("pre.wrapped").all_inner_texts()
    assert "--exclude-rows 7" in command
    assert main(shlex.split(command)[1:]) == 0
    assert Path("my lab_model.json").read_bytes() == Path("app.json").read_bytes()
    Path("my lab_model.json").unlink()
    exec(code, namespace := {})
    assert Path("my lab_model.json").read_bytes() == Path("app.json").read_bytes()
    model = sn.load("app.json")
    assert namespace["study"].error == model.assessment.error < 0.4
    assert b"Written by shallownet" in downloaded(page, "Report")
    assert len(predictions(page)) == 40
    assert 7 not in pd.read_csv(io.BytesIO(downloaded(page, "Held out")))["data row"].tolist()
    assert zipfile.ZipFile(io.BytesIO(downloaded(page, "C"))).namelist() == ["model.c", "model.h"]
    for name in "Excel workbook", "Python", "MATLAB or Octave", "ONNX":
        assert len(downloaded(page, name)) > 300

    go(page, "Use")
    choose(page, MARKUP, "b")
    box, shown = page.get_by_label("load (kN)", exact=True), page.locator(".prediction")
    box.fill("1.5.2")
    expect(shown).to_contain_text("No prediction")
    box.fill("7,5")
    expected = f"{model.predict([[7.5, 'b']])[0]:.2f} mm"  # its interval is about ±0.6
    expect(shown).to_contain_text(expected)
    go(page, "Results")
    page.go_back()
    expect(box).to_have_value("7,5")
    expect(shown).to_contain_text(expected)

    press(page, "Explain this prediction")
    fitted_rows = pd.read_csv("my lab.csv", skiprows=1, sep=";", decimal=",").drop(index=6)
    shares = sn.explain(model, [[7.5, "b"]], fitted_rows).iloc[0]
    name, share = page.locator(".share").first.inner_text().splitlines()
    assert (name, float(share)) == ("load = 7.5 kN", pytest.approx(shares["load"], abs=0.005))

    give(page, "Choose a table", "later.csv", lab_file())
    expect(page.get_by_role("columnheader", name="length (mm)_upper")).to_be_visible()
    press(page, "Evaluate on these rows")
    error = sn.evaluate(model, "my lab.csv").error
    assert cells(page.locator(".evaluation"))[0][:2] == ["RMSE", f"{error:.4g}"]
    choose(page, "Aim", "equal to a value")
    page.get_by_role("textbox", name="Value").fill("10")
    press(page, "Find the best inputs")
    found = page.get_by_role("cell", name=re.compile(r"\d kN$")).inner_text()
    assert float(found.split()[0]) == pytest.approx(5, abs=0.2)
    optimize = card(page, "Optimize")
    optimize.get_by_text("Limits, and inputs to hold").click()
    optimize.get_by_label("Limits, one a line").fill("load <= 9")
    expect(optimize.get_by_role("cell")).to_have_count(0)  # the answer was to another question
    press(page, "Find the best inputs")
    expect(optimize.get_by_role("cell").first).to_be_visible()
    choose(page, "Toward", "length (mm) as high as possible")
    press(page, "Suggest runs")
    best = fitted_rows["length (mm)"].idxmax() + 1
    assert best > 7
    expect(page.get_by_text("39 runs done")).to_contain_text(f"data row {best}:")
    page.reload()
    expect(page.get_by_text("39 runs done")).to_be_visible()
    expect(optimize.get_by_label("Limits, one a line")).to_be_visible()
    assert page.locator("img, b").count() == 0
    look(page, "use")


def test_a_formula_is_checked_as_it_is_typed(page):
    page.get_by_text("Paste cells").press("Enter")
    table = pd.read_csv(EXAMPLES / "enzyme.csv")
    page.get_by_label("Cells").fill(table.to_csv(sep="\t", index=False))
    press(page, "Read these cells")
    expect(page.get_by_text("28 rows")).to_be_visible()
    go(page, "Fit")
    page.get_by_role("radio", name="Formula").click()
    page.get_by_role("textbox", name="Formula").fill("rate ~ Vm*conc/(K + ")
    expect(page.locator(".problem:visible")).to_have_count(1)
    press(page, "Fit")
    expect(page.get_by_text("pasted.txt: ")).to_be_visible()
    ready(page)
    press(page, "michaelis menten")
    expect(page.locator(".problem:visible")).to_have_count(0)
    expect(page.locator(".understood")).to_contain_text("Parameters to fit: Vm, K")
    page.get_by_role("combobox", name="Fit once for each").press("Enter")
    page.get_by_role("option", name="inhibitor").click()
    page.keyboard.press("Escape")
    page.get_by_label("Noise").fill("constant")
    page.get_by_text("Starting values and limits").click()
    page.get_by_role("group", name="K").get_by_label("Fixed at").fill("0,06")
    look(page, "formula")
    fitted(page)
    rows = table[table.inhibitor == "absent"]
    shape = rows.conc / (0.06 + rows.conc)
    expected = shape @ rows.rate / (shape @ shape)
    assert cells(page.locator(".verdict"))[0][2] == f"{expected:.1f}"  # its error is a few units
    look(page, "groups")
    go(page, "Download")
    parameters = pd.read_csv(io.BytesIO(downloaded(page, "Parameters")))
    assert parameters.estimate[0] == pytest.approx(expected, rel=1e-6)


def test_classes_and_a_dynamic_system(page):
    page.emulate_media(color_scheme="dark")
    press(page, "Two classes")
    expect(page.get_by_text("classification of moon")).to_be_visible()
    go(page, "Fit")
    choose(page, "Model", "logistic regression (classes)")
    fitted(page)
    expect(page.frame_locator("iframe").locator("#classes li")).to_have_count(2)
    page.locator(".nicegui-echart").first.click(position={"x": 200, "y": 60})
    expect(page.get_by_text("The rows that you picked")).to_be_visible()
    look(page, "classes")
    go(page, "Use")
    expect(page.locator(".prediction")).to_contain_text(re.compile(r"upper: [\d.]+%"))

    page.emulate_media(color_scheme="light")
    go(page, "Data")
    press(page, "Heater in time")
    expect(page.get_by_text("regression of temperature")).to_be_visible()
    go(page, "Fit")
    page.get_by_role("checkbox", name="Linear only").click()
    fitted(page)
    expect(page.locator(".scores")).to_contain_text("°C")
    look(page, "dynamic")
    go(page, "Download")
    assert "temperature (°C)_upper" in predictions(page)
    record = downloaded(page, "Download heater_simulated.csv")
    go(page, "Use")
    give(page, "Choose a table", "record.csv", record)
    plot = page.locator(".simulation")
    expect(plot.locator("path[fill='#8a949e']")).to_have_count(600)
    assert lines_in(plot).shape == (3, 600, 2)  # the run and its limits
    press(page, "Evaluate on these rows")
    expect(page.locator(".evaluation")).to_contain_text("free runs")
    look(page, "simulation")


def test_a_matlab_network_is_opened_and_trained_further(page, tmp_path, monkeypatch):
    page.get_by_text("Names for a MATLAB network").click()
    page.get_by_label("Inputs").fill("flow, speed")
    page.get_by_label("Targets").fill("head")
    give(page, "Open a model", "pump.mat", (EXAMPLES / "pump_net.mat").read_bytes())
    expect(card(page, "The model")).to_contain_text("pump.mat")
    look(page, "opened")
    with page.expect_request(re.compile(r"/fits/\d+$")):
        worn = (EXAMPLES / "pump_worn_simulated.csv").read_bytes()
        give(page, "Choose a table", "worn.csv", worn)
    expect(page.locator(".scores")).to_contain_text("held-out RMSE, in units of head")
    go(page, "Download")
    monkeypatch.chdir(tmp_path)
    Path("app.json").write_bytes(downloaded(page, "Model"))
    Path("worn.csv").write_bytes(worn)
    shutil.copy(EXAMPLES / "pump_net.mat", "pump.mat")
    importing, refitting = map(shlex.split, page.locator("pre").first.inner_text().splitlines())
    assert main(importing[1:]) == main(refitting[1:]) == 0
    rows = pd.read_csv("worn.csv")
    assert (
        sn.load("worn_model.json").predict(rows).tolist()
        == sn.load("app.json").predict(rows).tolist()
    )


def test_a_second_network_on_the_tables_zone_is_opened_without_names(page):
    page.get_by_text("Names for a MATLAB network").click()
    page.get_by_label("Inputs").fill("a, b")
    drop(page, page.locator(".drop").nth(1), EXAMPLES / "pump_net.mat")
    assert [row[0] for row in cells(card(page, "The model"))] == ["a", "b"]
    go(page, "Data")
    drop(page, page.locator(".drop").first, EXAMPLES / "pump_net.mat")
    network = sn.from_matlab(EXAMPLES / "pump_net.mat")
    assert [row[0] for row in cells(card(page, "The model"))] == [x.name for x in network.inputs]

    go(page, "Use")
    drop(page, page.locator(".drop").first, EXAMPLES / "pump_simulated.csv")
    table = pd.read_csv(EXAMPLES / "pump_simulated.csv")
    first = cells(card(page, "Predict for a table"))[0]
    assert float(first[1]) == pytest.approx(network.predict(table.to_numpy()[:1, :2])[0], rel=1e-5)


def test_a_workbook_is_evaluated_on_the_sheet_that_was_fitted(page, tmp_path):
    x, noise = np.linspace(0, 1, 30), np.random.default_rng(0).normal(0, 0.01, 30)
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for name, level in ("old", 50), ("new", 0):
            pd.DataFrame({"x": x, "y": level + x + noise}).to_excel(
                book, sheet_name=name, index=False
            )
    drop(page, page.locator(".welcome"), tmp_path / "book.xlsx")  # it misses the zone
    shows_table(page, "book.xlsx")
    choose(page, "Sheet", "new")
    expect(page.get_by_role("group", name="y", exact=True)).not_to_contain_text("to 5")
    look(page, "sheets")
    fit_linear(page)
    go(page, "Use")
    drop(page, page.locator(".drop").first, tmp_path / "book.xlsx")
    press(page, "Evaluate on these rows")
    assert float(cells(page.locator(".evaluation"))[0][1]) < 0.02
    choose(page, "Sheet", "old")
    expect(page.locator(".evaluation")).to_have_count(0)
    press(page, "Evaluate on these rows")
    assert float(cells(page.locator(".evaluation"))[0][1]) == pytest.approx(50, abs=0.1)


def workers(server):
    tasks = Path(f"/proc/{server.pid}/task")
    if not tasks.exists():
        pytest.skip("finding the workers needs /proc")
    children = [pid for each in tasks.glob("*/children") for pid in each.read_text().split()]
    return [int(p) for p in children if b"spawn_main" in Path(f"/proc/{p}/cmdline").read_bytes()]


@contextmanager
def fit_held(page, server):
    """Halts the fit after its first scores, so that it can't end before the test has acted."""

    def time_used(pid):
        return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11])

    before = {pid: time_used(pid) for pid in workers(server)}
    page.get_by_role("button", name="Fit", exact=True).dblclick()
    expect(page.get_by_role("columnheader", name="RMSE")).to_be_visible()
    busiest = max(workers(server), key=lambda pid: time_used(pid) - before.get(pid, 0))
    os.kill(busiest, signal.SIGSTOP)
    try:
        ready(page)
        yield
    finally:
        with suppress(ProcessLookupError):
            os.kill(busiest, signal.SIGCONT)


def test_stopping_bad_files_and_a_dead_worker_cost_no_work(page, server):
    example(page, "Pipe flow", "pipes_simulated.csv")
    with fit_held(page, server):
        page.reload()
        ready(page)
        page.get_by_role("button", name="Stop and keep the best").dblclick()
        expect(page.get_by_text("Finishing the best model")).to_be_visible()
    expect(page.get_by_text("stopped early")).to_be_visible()

    go(page, "Data")
    give(page, "Choose a table", "../../broken.xlsx", b"PK\x03\x04 and nothing else")
    expect(page.locator(".problem:visible")).to_contain_text("Can't read broken.xlsx")
    look(page, "bad-file")
    press(page, "Remove this file")
    shows_table(page, "pipes_simulated.csv")
    with fit_held(page, server):
        for pid in workers(server):
            os.kill(pid, signal.SIGKILL)
    expect(page.locator(".problem:visible")).to_contain_text("ended unexpectedly")
    go(page, "Results")
    expect(page.get_by_text("stopped early")).to_be_visible()

    go(page, "Data")
    rows = pd.DataFrame({"x": np.arange(100_000) % 997, "y": np.arange(100_000) / 4})
    give(page, "Choose a table", "long.csv", rows.to_csv(index=False))
    expect(page.get_by_text("100,000 rows")).to_be_visible()
    page.get_by_role("button", name="Last page").click()
    expect(page.get_by_role("cell", name="24999.75")).to_be_visible()
    assert len(page.request.get("/").body()) < 200_000


def test_fits_wait_in_a_queue_and_can_be_given_up(page, server):
    example(page, "Pipe flow", "pipes_simulated.csv")
    with fit_held(page, server):
        for title, name in ("Two classes", "double_moon"), ("Enzyme formula", "enzyme"):
            go(page, "Data")
            example(page, title, f"{name}_simulated.csv")
            press(page, "Fit")
            expect(page.get_by_text(f"Waiting: {name}")).to_be_visible()
            ready(page)
        expect(page.get_by_text("Waiting: ")).to_have_count(2)  # a double click asks only once
        look(page, "fitting")
        page.get_by_role("button", name="Take out of the queue").first.click()
        expect(page.get_by_text("Waiting: ")).to_have_text(["Waiting: enzyme_simulated.csv"])
        press(page, "Stop and keep the best")
    expect(page.locator(".verdict")).to_contain_text("Vm")

    page.goto("/work")
    ready(page)
    fits = card(page, "Fits").get_by_role("group")
    expect(fits).to_contain_text(["enzyme", "pipes"])
    press(card(page, "Tables").get_by_role("group", name="pipes_simulated.csv"), "Open")
    shows_table(page, "pipes_simulated.csv")
    ready(page)
    with fit_held(page, server):
        press(page, "Give up")
        press(page, "Yes, give up")
        expect(page.get_by_role("heading", name="Fit pipes_simulated.csv")).to_be_visible()
    page.goto("/work")
    expect(fits).to_have_count(2)
