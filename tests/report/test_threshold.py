"""A classifier's curves, and its report in a browser."""

import shlex

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn import metrics

import shallownet as sn
from shallownet.cli import main
from tests.classes.conftest import parts


@pytest.fixture(scope="module")
def study():
    table = parts(2000, 0)[0].replace("fail", "it's </script> bad")
    return sn.fit(table, model="logistic", costs={"it's </script> bad": 20})


def counts(page):
    cells = (page.inner_text(f"#count-{kind}") for kind in ("found", "missed", "alarm", "quiet"))
    return [int(text.replace(",", "")) for text in cells]


def test_the_slider_updates_the_confusion_matrix(study, open_report, tmp_path, monkeypatch):
    page, held = open_report(study), study.held_out
    own = metrics.confusion_matrix(held.result, held.result_predicted).ravel().tolist()
    assert counts(page) == own
    assert float(page.inner_text("#threshold-cost")) == pytest.approx(study.to_dict()["cost"], 1e-3)
    page.locator("#threshold-slider").focus()
    page.keyboard.press("PageUp")
    monkeypatch.chdir(tmp_path)
    study.save("model.json")
    assert main(shlex.split(page.inner_text("#threshold-command"))[1:]) == 0
    threshold = sn.load("model.json").rule.threshold(0)
    moved = metrics.confusion_matrix(held.result == "pass", held.iloc[:, 2] <= threshold)
    assert counts(page) == moved.ravel().tolist() != own
    page.click("#threshold-reset")
    assert counts(page) == own
    assert page.locator("figcaption").filter(has_text="ROC").count() == 1


def test_the_profiler_shows_small_risks_and_follows_the_rule(study, open_report):
    page = open_report(study)
    heights = page.locator(".panel").first.locator("path.curve").evaluate("e => e.getBBox().height")
    assert page.locator("#logarithmic").is_visible() and heights > 40
    for temp in 226, 246:
        page.fill("#input-0 + input", str(temp))
        row = [temp, *(float(page.input_value(f"#input-{j} + input")) for j in (1, 2))]
        row.append(study.model.inputs[3].categories[int(page.input_value("#input-3"))])
        risk = study.model.predict_proba([row])[0, 0]
        assert risk < 0.5 and page.inner_text("#prediction") == study.model.predict([row])[0]
        shown = page.locator("#classes strong").first.inner_text()
        assert float(shown.removesuffix("%")) == pytest.approx(100 * risk, rel=0.05)
    assert page.inner_text("#prediction") != "pass"


def test_the_curves_hold_the_rows_own_figures():
    table, risks = parts(20_000, 1)
    failed, given = table.result == "fail", (table.result, np.column_stack([risks, 1 - risks]))

    def line(plot, index, **settings):
        return plot(*given, ax=Figure().add_subplot(), **settings).lines[index].get_data()

    assert np.trapezoid(*line(sn.plots.roc, 1)[::-1]) == pytest.approx(
        metrics.roc_auc_score(failed, risks)
    )
    recall, precision = line(sn.plots.precision_recall, 1)
    assert (recall[0], precision[0]) == pytest.approx((1, failed.mean()))
    stated, observed = line(sn.plots.reliability, 0)
    np.testing.assert_allclose(observed, stated, rtol=0.15, atol=0.008)
    stated, observed = line(sn.plots.reliability, 0, sample_weight=np.where(failed, 3, 1))
    assert observed.mean() > 1.5 * stated.mean()
    thresholds, costs = line(sn.plots.cost_curve, 0, costs={"fail": 20})
    alarms = risks >= thresholds[3000]
    assert costs[3000] == pytest.approx(np.mean(np.where(failed, 20 * ~alarms, alarms)))
    assert 0.03 < thresholds[costs.argmin()] < 0.07


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["a", "b"], [0.2, 0.9]), "a column for each class"),
        ((["a", "b"], [[2, -1], [0, 1]]), "between 0 and 1"),
        ((["a", "a"], [[1, 0], [0, 1]], ["a", "b"]), "rows of another"),
    ],
)
def test_curves_refuse_what_they_cannot_draw(arguments, message):
    with pytest.raises(sn.InputError, match=message):
        sn.plots.roc(*arguments, ax=Figure().add_subplot())
