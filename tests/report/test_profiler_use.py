"""The report as a fit writes it, used as people use it."""

import re

import numpy as np
import pandas as pd
import pytest

import shallownet as sn
from shallownet.functions import Affine, Function, Input
from shallownet.report import Findings
from shallownet.report.ranking import ranking
from tests.typed_numbers import CASES

LONG = ["austenitic stainless steel", "ductile cast iron", "high-density polyethylene"]


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "gap (mm)": rng.uniform(0, 0.01, 80),
            "fins": rng.integers(2, 9, 80),
            "material": rng.choice(LONG, 80),
        }
    )
    heat = 900 * table["gap (mm)"] + table.fins + rng.normal(0, 0.3, 80)
    table = table.assign(heat=heat, mass=100 * table.fins + rng.normal(0, 200, 80))
    units = {"heat": "W", "mass": "g"}
    return sn.fit(table, ["heat", "mass"], model="linear", units=units)


def prediction(page):
    value = page.locator("#prediction").get_attribute("data-value")
    return value and float(value)


def row_in(page):
    gap, fins = (float(page.input_value(f"#input-{j} + input")) for j in (0, 1))
    return [gap, fins, page.locator("#input-2 option:checked").inner_text()]


def test_typing_keys_and_back(open_report, study):
    page = open_report(study)
    start = row_in(page)
    assert start in study.job.data.X.to_numpy().tolist()
    gap, fins = page.locator("#input-0 + input"), page.locator("#input-1 + input")
    for text, value in CASES.items():
        gap.fill(text)
        expected = None if value is None else study.model.predict([[value, *start[1:]]])[0, 0]
        assert prediction(page) == pytest.approx(expected), text
        assert gap.get_attribute("aria-invalid") == str(value is None).lower()

    gap.fill("0.005")
    gap.press("ArrowUp")
    assert 0.005 < row_in(page)[0] <= 0.0052
    page.locator("#input-1").click(position={"x": 61, "y": 5})
    before = row_in(page)[1]
    fins.press("ArrowDown")
    assert before.is_integer() and row_in(page)[1] == before - 1

    row = row_in(page)
    page.goto("about:blank")
    page.go_back()
    assert row_in(page) == row
    assert prediction(page) == pytest.approx(study.model.predict([row])[0, 0])


def test_units_verdicts_phone_dark_and_print(open_report, study):
    page = open_report(study)
    claim, rows = study.model.assessment, page.locator("#verdict tbody tr")
    for k, (name, unit) in enumerate([("heat", "W"), ("mass", "g")]):
        cells = rows.nth(k).locator("td").all_inner_texts()
        assert (cells[0], cells[-1]) == (name, claim.verdicts[k])
        assert cells[1].endswith(unit)
        assert float(cells[1].removesuffix(f" {unit}")) == pytest.approx(claim.errors[k], rel=1e-3)
    assert page.locator(".scores p").count() == 0  # watts and grams have no common error
    assert page.inner_text("#unit") == "W" and "rows" in page.inner_text("#question")
    assert page.locator(".names span").all_inner_texts() == LONG
    for band in page.locator(".band").all():  # a band that is cut off would lie along the frame
        heights = list(map(float, re.findall(r" ([\d.]+)", band.get_attribute("d"))))
        assert min(heights) > 6 and max(heights) < 112

    page.set_viewport_size({"width": 390, "height": 800})
    edges = "[...document.querySelectorAll('td')].map((td) => td.getBoundingClientRect().right)"
    assert max(page.evaluate(edges)) <= 390

    background = "getComputedStyle(document.body).backgroundColor"
    page.emulate_media(color_scheme="dark")
    assert max(map(int, re.findall(r"\d+", page.evaluate(background)))) < 60
    page.emulate_media(media="print")
    assert page.evaluate(background) == "rgb(255, 255, 255)"
    assert page.evaluate("getComputedStyle(readout).position") == "static"
    assert len(re.findall(rb"/Type /Page\b", page.pdf())) <= 3


def test_medians_that_never_occur_together_are_flagged(open_report, data_dir):
    study = sn.fit(data_dir / "tables" / "energy.csv", model="linear")
    page, X = open_report(study), study.job.data.X
    boxes = [page.locator(f"#input-{j} + input") for j in range(X.shape[1])]
    assert [float(box.input_value()) for box in boxes] in X.to_numpy().tolist()
    assert page.inner_text("#outside") == ""
    for box, each in zip(boxes, study.model.inputs, strict=True):
        box.fill(str(each.typical))
    assert "Far from the data" in page.inner_text("#outside")


def test_a_formula_by_groups(open_report):
    x = np.tile(np.arange(1.0, 7.0), 2)
    y = np.repeat([2, 5], 6) * x + np.tile([0.1, -0.1], 6)
    table = pd.DataFrame({"lot": np.repeat(["<b>", "b"], 6), "x": x, "y": y})
    page = open_report(sn.fit(table, formula="y ~ a*x", by="lot"))
    assert "a*x" in page.inner_text("header #formula").replace(" ", "")
    page.fill("#input-0 + input", "3")
    for lot, rows in table.groupby("lot"):
        page.select_option("#group", lot)
        assert prediction(page) == pytest.approx(3 * (rows.x @ rows.y) / (rows.x @ rows.x))


def test_many_inputs_are_ranked_without_a_gradient(monkeypatch):
    X = np.random.default_rng(0).normal(size=(300, 500))
    weights = np.zeros((500, 2))
    weights[[3, 499, 250], [0, 0, 1]] = 1e6, 2e6, 1e-3
    model = sn.Model(
        Function(500, [Affine(weights, [0, 0])]), map(Input, map(str, range(500))), "pq"
    )
    monkeypatch.delattr(Function, "jacobian")
    rises = ranking(Findings(model, X, model.predict(X)))
    assert rises[0].nlargest(2).index.tolist() == [499, 3]
    assert rises[1][250] == pytest.approx(np.sqrt(2) * 1e-3, rel=0.15)
