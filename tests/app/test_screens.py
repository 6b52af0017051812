"""Decisions, the plots of the rows, and the screen of each kind of fit, against the library."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import shallownet as sn
from shallownet.app.examples import EXAMPLES as SAMPLES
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

pytestmark = pytest.mark.xdist_group("app")
DRAWN = """plot => getElement(plot).chart.getOption().series
    .filter(series => series.name && series.type === "scatter" && !series.name.includes("\\0"))
    .map(series => [series.name, series.data])"""


def drawn(page, plot):
    """The points of the plot at this position, as {data row: (kind, x, y)}."""
    chart = card(page, "Rows").locator(".nicegui-echart").nth(plot)
    expect(chart.locator("path").first).to_be_attached()
    return {row: (kind, x, y) for kind, data in chart.evaluate(DRAWN) for x, y, row in data}


def table_of(page, name):
    go(page, "Download")
    return pd.read_csv(io.BytesIO(downloaded(page, f"Download {name}")))


def test_a_row_that_was_set_aside_is_shown_and_put_back(page, data_dir):
    path = data_dir / "misleading" / "outlier-importance.csv"
    drop(page, page.locator(".drop").first, path)
    shows_table(page, path.name)
    fit_linear(page)
    (decision,) = [d for d in sn.fit(path, model="linear").decisions if d.rows]
    (row,) = decision.rows
    points = drawn(page, 0)
    assert len(points) == len(pd.read_csv(path))
    assert points[row][0] == "set aside"
    assert cells(page.locator(".listed"))[0][1:3] == [str(row), "set aside"]
    look(page, "decisions")

    fitted(page, lambda: press(page.get_by_role("group", name=decision.action), "Undo"))
    assert drawn(page, 0)[row][0] != "set aside"
    assert [line[-1] for line in cells(card(page, "Compare fits"))] == ["1", ""]
    go(page, "Download")
    expect(page.get_by_label("Command")).to_contain_text("--keep-outliers")


@pytest.mark.parametrize("n", [2000, 12_000])
def test_every_outlier_is_drawn_and_every_row_is_found(page, n):
    rng, outliers = np.random.default_rng(0), [11, 502, 903, 1404, 1905]
    table = pd.DataFrame(rng.uniform(0, 10, (n, 2)).round(4), columns=["a", "b"])
    table["shift"] = rng.choice(["day", "night"], n)
    table["y"] = table.a + rng.normal(0, 0.5, n) + 4 * np.isin(table.index + 1, outliers)
    give(page, "Choose a table", "many.csv", table.to_csv(index=False))
    shows_table(page, "many.csv")
    fit_linear(page)
    points = drawn(page, 1)
    assert set(outliers) <= set(points)
    assert set(outliers) <= {int(line[1]) for line in cells(page.locator(".listed"))}
    assert len(points) == n if n == 2000 else len(points) < n

    choose(page, "Residuals against", "shift")
    expect(page.locator(".nicegui-echart").nth(1)).to_contain_text("night")
    look(page, f"rows-{n}")
    choose(page, "Residuals against", "b")
    expect(page.get_by_text("b →")).to_be_visible()
    assert drawn(page, 1)[502][1] == table.b[501]
    page.get_by_label("Find a row").fill(str(n))
    expect(page.get_by_text("The rows that you picked")).to_be_visible()
    expect(page.locator(".listed tbody tr")).to_contain_text([f"{table.a[n - 1]}"])

    chart = page.locator(".nicegui-echart").nth(1)
    chart.scroll_into_view_if_needed()
    box = chart.bounding_box()
    page.mouse.click(box["x"] + box["width"] - 46, box["y"] + 14)  # the icon for zooming
    corners = chart.evaluate(
        "plot => [[4, 1], [6, -1]].map(at => getElement(plot).chart.convertToPixel('grid', at))"
    )
    for (x, y), button in zip(corners, [page.mouse.down, page.mouse.up], strict=True):
        page.mouse.move(box["x"] + x, box["y"] + y, steps=3)
        button()
    expect(chart.locator("text", has_text=re.compile(r"^4\.5$"))).to_be_visible()
    inside = table.index[table.b.between(4.2, 5.8) & ((table.y - table.a).abs() < 0.7)] + 1
    page.wait_for_function(
        f"([plot, rows]) => new Set(rows).isSubsetOf(new Set(({DRAWN})(plot)"
        ".flatMap(series => series[1]).map(point => point[2])))",
        arg=[chart.element_handle(), inside.tolist()],
    )
    expect(chart.locator("text", has_text=re.compile(r"^4\.5$"))).to_be_visible()


def test_an_equation_is_chosen_from_its_front(page):
    example(page, "Pendulum's law", "pendulum_simulated.csv")
    go(page, "Fit")
    choose(page, "Effort", "quick")
    look(page, "equation-form")
    fitted(page)
    estimate = cells(page.locator(".verdict"))[0][1]
    assert float(estimate) == pytest.approx(2 * np.pi, abs=0.02)
    look(page, "equation")
    front = cells(page.locator(".front"))
    assert front[1][-1] == ""
    fitted(page, page.locator(".front tbody tr").nth(1).click)
    assert [line[1] for line in cells(page.locator(".front")) if line[-1]] == [front[1][1]]


def test_effects_are_half_the_differences_of_means(page):
    example(page, "Factorial experiment", "factorial_simulated.csv")
    go(page, "Fit")
    page.get_by_label("Terms").fill("temp, minutes, rpm, temp:minutes")
    fitted(page)
    effects = {line[0]: line[1] for line in cells(card(page, "Effects"))}
    expect(page.frame_locator("iframe").get_by_text("The interaction of temp")).to_be_visible()
    look(page, "effects")
    table = table_of(page, "factorial_simulated.csv")
    for name in "temp", "minutes", "rpm":
        half = table.groupby(name)["yield (%)"].mean().diff().iloc[1] / 2
        assert float(effects[name]) == pytest.approx(half, abs=0.0051)  # it shows two decimals


def test_a_fit_keeps_to_a_budget_of_bytes(page):
    give(page, "Choose a table", "enzyme.csv", (EXAMPLES / "enzyme.csv").read_bytes())
    shows_table(page, "enzyme.csv")
    go(page, "Fit")
    choose(page, "Model", "radial basis functions")
    fitted(page)
    go(page, "Download")
    size = card(page, "For a small device").locator("strong").first
    before = int(size.inner_text().split()[0].replace(",", ""))
    page.get_by_label("Budget in bytes").fill(str(before - 4))
    fitted(page, "Fit within this budget")
    go(page, "Download")
    expect(page.get_by_text("was its budget")).to_be_visible()
    assert int(size.inner_text().split()[0].replace(",", "")) < before
    look(page, "budget")


def test_a_standard_curve_reads_samples_back(page, tmp_path):
    example(page, "Standard curve", "assay_simulated.csv")
    fitted(page)
    recovery = [float(line[-1]) for line in cells(card(page, "Recovery of the standards"))]
    assert recovery == pytest.approx([100] * 7, abs=15)
    look(page, "calibration")
    go(page, "Download")
    (model := tmp_path / "model.json").write_bytes(downloaded(page, "Model"))

    go(page, "Use")
    back = card(page, "Read back")
    back.get_by_label("Readings", exact=True).fill("0,725")
    expected = sn.invert(model, 0.725).iloc[0]
    assert cells(page.locator(".read-back"))[0][1:4] == [f"{v:.1f}" for v in expected.iloc[1:4]]
    back.get_by_text("A table of readings").click()
    drop(page, back.locator(".drop"), EXAMPLES / "assay_samples.csv")
    back.get_by_label("Average the readings").fill("sample")
    expect(back.get_by_role("columnheader", name="replicates")).to_be_visible()
    pd.testing.assert_frame_equal(
        pd.read_csv(io.BytesIO(downloaded(page, "Download as CSV"))).iloc[:, 1:6],
        sn.invert(model, EXAMPLES / "assay_samples.csv", by="sample").iloc[:, 1:6],
    )
    press(page, "Find the detection limits")
    expect(back.locator("strong").first).to_have_text(f"{sn.detection_limits(model).lod:.2g} ng/mL")
    look(page, "read-back")


def test_costs_and_a_threshold_are_tried_and_kept(page, tmp_path):
    example(page, "Two classes", "double_moon_simulated.csv")
    go(page, "Fit")
    choose(page, "Model", "logistic regression (classes)")
    fitted(page)
    go(page, "Download")
    (model := tmp_path / "moons.json").write_bytes(downloaded(page, "Model"))
    held_out = pd.read_csv(io.BytesIO(downloaded(page, "Held out")))
    go(page, "Results")
    rule = card(page, "Costs and the threshold")
    choose(rule, "Pick by", "the cost of a miss")
    rule.get_by_label("Cost of missing upper").fill("9")
    alarm, upper = held_out.moon_probability_upper > 0.1, held_out.moon == "upper"
    cost = (9 * (upper & ~alarm) + (alarm & ~upper)).mean()
    expect(rule.locator("strong").first).to_have_text(f"{cost:.4g}")
    look(page, "costs")
    fitted(page, "Refit with this rule")
    expect(page.locator(".verdict strong").first).to_have_text(f"{cost:.4g}")

    go(page, "Data")
    drop(page, page.locator(".drop").first, model)
    expect(page.locator(".verdict")).to_be_visible()
    ready(page)
    choose(rule, "Pick by", "a threshold")
    choose(rule, "For the class", "upper")
    rule.get_by_label("Threshold, in %").fill("10")
    fitted(page, "Keep this rule")
    expect(page.locator(".verdict")).to_contain_text("'upper' where its probability is above 10%")


def fit_curves(page):
    go(page, "Fit")
    choose(page, "Model", "radial basis functions")
    page.get_by_text("More choices").click()
    choose(page, "Each run is one curve", "yes")
    fitted(page)


def test_a_curve_for_each_run(page, tmp_path):
    runs = next(sample for sample in SAMPLES if sample.targets).table()
    give(page, "Choose a table", "doses.csv", runs.to_csv(index=False))
    page.get_by_label("Several columns").fill("level*")
    press(page, "Set")
    expect(page.get_by_text("level 15 from 2 inputs")).to_be_visible()
    look(page, "curves-data")
    fit_curves(page)
    go(page, "Download")
    expect(page.get_by_label("Command")).to_contain_text("--target 'level 0:level 15' --curve")
    (path := tmp_path / "curves.json").write_bytes(downloaded(page, "Model"))
    held_out = pd.read_csv(io.BytesIO(downloaded(page, "Held out")), index_col="data row")
    row, model = held_out.index[2], sn.load(path)

    go(page, "Results")
    page.get_by_label("Find a row").fill(str(row))
    expect(page.get_by_text(f"Row {row}: its measurements")).to_be_visible()
    expected = held_out.filter(like="_predicted").loc[row].to_numpy()
    assert lines_in(card(page, "Rows"))[0, :, 1] == pytest.approx(expected)
    look(page, "curves")

    go(page, "Use")
    page.get_by_label("dose (mg)", exact=True).fill("120")
    page.get_by_label("clearance (1/h)", exact=True).fill("0,2")
    curve = model.predict([[120, 0.2]])
    go(page, "Results")
    go(page, "Use")
    band = model.predict_interval([[120, 0.2]], simultaneous=True)
    assert lines_in(page.locator(".prediction"))[:, :, 1] == pytest.approx(
        np.vstack([curve, *band])
    )
    give(page, "Choose a table", "again.csv", runs.to_csv(index=False))
    first = model.predict(runs.iloc[:1])[0]
    assert lines_in(card(page, "Predict for a table"))[0, :, 1] == pytest.approx(first)
    choose(page, "Aim", "as high as possible")
    press(page, "Find the best inputs")
    dose = cells(card(page, "Optimize"))[0][1]
    assert float(dose.removesuffix(" mg")) > 180  # the peak rises with the dose, of 200 at most
    look(page, "curves-use")


def test_a_long_table_is_predicted_as_a_curve(page):
    runs = next(sample for sample in SAMPLES if sample.targets).table().reset_index(names="run")
    points = runs.melt(list(runs)[:3], var_name="hour", value_name="level")
    points["hour"] = points.hour.str.removeprefix("level ")
    give(page, "Choose a table", "long.csv", points.to_csv(index=False))
    shows_table(page, "long.csv")
    fit_curves(page)
    expect(page.get_by_text("The largest errors")).to_be_visible()
    go(page, "Use")
    hours, levels = lines_in(page.locator(".prediction"))[0].T
    assert (hours[0], hours[-1]) == (0, 15)
    assert 1 < hours[levels.argmax()] < 5  # where the simulated curves have their peaks


def test_a_first_plan(page):
    page.get_by_role("link", name="Plan", exact=True).click()
    expect(page).to_have_title(re.compile("^Plan"))
    ready(page)
    press(page, "Make the plan")
    expect(page.locator(".problem:visible")).to_contain_text("Name an input")
    press(page, "Add an input")
    for number, texts in enumerate([("temp", "160", "180"), ("gap", "1,5", "6")], 1):
        boxes = page.get_by_role("group", name=f"Input {number}")
        for label, text in zip(("Name", "From", "To"), texts, strict=True):
            boxes.get_by_label(label, exact=True).fill(text)
    third = page.get_by_role("group", name="Input 3")
    third.get_by_label("Name").fill("alloy")
    choose(third, "Takes", "A list")
    third.get_by_label("Values").fill("Al; Cu")
    choose(page, "The runs are for", "main effects and interactions")
    page.get_by_label("Number of runs").fill("8")
    page.get_by_label("What you will measure").fill("yield")
    press(page, "Make the plan")
    plan = pd.read_csv(io.BytesIO(downloaded(page, "Download as CSV")))
    assert list(plan) == ["temp", "gap", "alloy", "yield"]
    corners = {(t, g, a) for t in (160, 180) for g in (1.5, 6) for a in ("Al", "Cu")}
    assert set(plan.iloc[:, :3].itertuples(index=False, name=None)) == corners
    look(page, "plan")
