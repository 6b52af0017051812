"""The user's paths through the app. The tests share one server, as tabs do."""

import io
import os
import re
import shlex
import shutil
import signal
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import shallownet as sn
from shallownet.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"
MARKUP = "<img src=x onerror=alert(1)>{{ 6*7 }}`${x}`"
pytestmark = pytest.mark.xdist_group("app")


def lab_file():
    """With a title, semicolons and decimal commas. Data row 7 is 4 too high."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"load": rng.uniform(0, 10, 40), MARKUP: rng.choice(["<b>", "b"], 40)})
    table["length (mm)"] = 2 * table.load + rng.normal(0, 0.3, 40) + 4 * (table.index == 6)
    table["noise"] = rng.normal(size=40)
    return "Bench 4\n" + table.round(3).to_csv(sep=";", decimal=",", index=False)


def ready(page):
    page.wait_for_function("window.did_handshake")


def go(page, step):
    page.get_by_role("navigation", name="Steps").get_by_role("link", name=step).click()
    expect(page).to_have_title(re.compile(f"^{step}"))
    ready(page)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def give(page, button, name, content):
    ready(page)
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=button).press("Enter")
    data = content.encode() if isinstance(content, str) else content
    chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": data})


def choose(place, label, option):
    place.get_by_role("combobox", name=label).press("Enter")
    page = getattr(place, "page", place)
    page.get_by_role("option", name=option, exact=True).click()
    expect(page.get_by_role("listbox")).to_have_count(0)


def fitted(page, button="Fit"):
    with page.expect_request(re.compile(r"/fits/\d+$")):
        press(page, button)
    expect(page.locator(".verdict")).to_be_visible()
    ready(page)


def downloaded(page, name):
    with page.expect_download() as download:
        press(page, name)
    return Path(download.value.path()).read_bytes()


def predictions(page):
    return pd.read_excel(io.BytesIO(downloaded(page, "Predictions")), engine="openpyxl")


def look(page, name):
    """No screen is wider than a phone. Set SHALLOWNET_SCREENS to a folder to keep pictures."""
    for width in 390, 1200:
        page.set_viewport_size({"width": width, "height": 900})
        page.wait_for_function(f"document.documentElement.scrollWidth <= {width}")
        if folder := os.environ.get("SHALLOWNET_SCREENS"):
            page.wait_for_timeout(1000)
            page.screenshot(path=f"{folder}/{name}-{width}.png", full_page=True)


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
    fitted(page, "Refit without 1 row")
    expect(page.get_by_role("heading", name="Compare fits")).to_be_visible()
    look(page, "results")

    go(page, "Download")
    look(page, "download")
    monkeypatch.chdir(tmp_path)
    Path("app.json").write_bytes(downloaded(page, "Model"))
    Path("my lab.csv").write_bytes(downloaded(page, "Download my lab.csv"))
    command, code = page.locator("pre.wrapped").all_inner_texts()
    assert "--exclude-rows 7" in command
    assert main([*shlex.split(command)[1:], "--out", "again.json"]) == 0
    assert Path("again.json").read_bytes() == Path("app.json").read_bytes()
    exec(code, namespace := {})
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
    expected = f"{model.predict([[7.5, 'b']])[0]:.6g} mm"
    expect(shown).to_contain_text(expected)
    go(page, "Results")
    page.go_back()
    expect(box).to_have_value("7,5")
    expect(shown).to_contain_text(expected)

    give(page, "Choose a table", "later.csv", lab_file())
    expect(page.get_by_role("columnheader", name="length (mm)_upper")).to_be_visible()
    press(page, "Evaluate on these rows")
    error = sn.evaluate(model, "my lab.csv").error
    expect(page.locator("pre").first).to_contain_text(f"{error:.4g}")
    choose(page, "Aim", "equal to a value")
    page.get_by_role("textbox", name="Value").fill("10")
    press(page, "Find the best inputs")
    found = page.get_by_role("cell", name=re.compile(r"\d kN$")).inner_text()
    assert float(found.split()[0]) == pytest.approx(5, abs=0.2)
    press(page, "Suggest runs")
    expect(page.get_by_text("39 runs done")).to_be_visible()
    page.reload()
    expect(page.get_by_text("39 runs done")).to_be_visible()
    assert page.locator("img, b").count() == 0
    look(page, "use")


def test_a_formula_is_checked_as_it_is_typed(page):
    ready(page)
    page.get_by_text("Paste cells").press("Enter")
    table = pd.read_csv(EXAMPLES / "enzyme.csv")
    page.get_by_label("Cells").fill(table.to_csv(sep="\t", index=False))
    press(page, "Read these cells")
    expect(page.get_by_text("28 rows")).to_be_visible()
    go(page, "Fit")
    page.get_by_role("radio", name="Formula").click()
    page.get_by_role("textbox", name="Formula").fill("rate ~ Vm*conc/(K + ")
    expect(page.locator(".problem:visible")).to_have_count(1)
    press(page, "michaelis menten")
    expect(page.locator(".understood")).to_contain_text("Parameters to fit: Vm, K")
    choose(page, "Fit once for each", "inhibitor")
    page.get_by_text("Take the noise as constant").click()
    page.get_by_text("Starting values and limits").click()
    page.get_by_role("group", name="K").get_by_label("Fixed at").fill("0,06")
    look(page, "formula")
    fitted(page)
    rows = table[table.inhibitor == "absent"]
    shape = rows.conc / (0.06 + rows.conc)
    estimate = page.locator(".verdict tbody tr").first.locator("td").nth(2).inner_text()
    assert float(estimate) == pytest.approx(shape @ rows.rate / (shape @ shape), rel=1e-6)
    look(page, "groups")


def test_classes_and_a_dynamic_system(page):
    ready(page)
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


def test_a_matlab_network_is_opened_and_trained_further(page, tmp_path, monkeypatch):
    ready(page)
    page.get_by_text("Names for a MATLAB network").click()
    page.get_by_label("Inputs").fill("flow, speed")
    page.get_by_label("Targets").fill("head")
    give(page, "Open a model", "pump.mat", (EXAMPLES / "pump_net.mat").read_bytes())
    expect(page.locator("pre")).to_contain_text("pump.mat")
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
    assert main(importing[1:]) == main([*refitting[1:], "--out", "again.json"]) == 0
    rows = pd.read_csv("worn.csv")
    assert (
        sn.load("again.json").predict(rows).tolist() == sn.load("app.json").predict(rows).tolist()
    )


def workers(server):
    tasks = Path(f"/proc/{server.pid}/task")
    if not tasks.exists():
        pytest.skip("finding the workers needs /proc")
    children = [pid for each in tasks.glob("*/children") for pid in each.read_text().split()]
    return [int(p) for p in children if b"spawn_main" in Path(f"/proc/{p}/cmdline").read_bytes()]


def test_stopping_bad_files_and_a_dead_worker_cost_no_work(page, server):
    ready(page)
    press(page, "Pipe flow")
    expect(page.get_by_text("600 rows")).to_be_visible()
    press(page, "Fit")
    expect(page.get_by_role("columnheader", name="RMSE")).to_be_visible()
    page.reload()
    ready(page)
    fitted(page, "Stop and keep the best")
    expect(page.get_by_text("stopped early")).to_be_visible()

    go(page, "Data")
    give(page, "Choose a table", "../../broken.xlsx", b"PK\x03\x04 and nothing else")
    expect(page.locator(".problem:visible")).to_contain_text("Can't read broken.xlsx")
    look(page, "bad-file")
    press(page, "Back to pipes_simulated.csv")
    press(page, "Fit")
    expect(page.get_by_role("heading", name="Fitting")).to_be_visible()
    look(page, "fitting")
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
