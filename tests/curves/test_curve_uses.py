import numpy as np
import pytest

import shallownet as sn
from tests.browsers import browser  # noqa: F401


def true_peak(study, R, L, C):
    s = 2j * np.pi * study.model.positions
    return np.max(-20 * np.log10(np.abs(1 + s * R * C + s**2 * L * C)))


def test_an_optimum_keeps_a_limit_on_the_peak_in_truth(study):
    best = sn.optimize(study, minimize="R", subject_to="max(y*) <= 6", fixed={"L": 0.01, "C": 1e-6})
    assert 5 < true_peak(study, **best.inputs) <= 6
    assert best.binding == ["max(y*) <= 6"]
    assert len(str(best).splitlines()) < 10


def test_aggregates_are_those_of_the_predicted_curve(study):
    first, last = study.model.targets[2], study.model.targets[8]
    best = sn.optimize(study, maximize=f"mean({first}:{last}) + 0*min(y*)")
    curve = study.model.predict({name: [value] for name, value in best.inputs.items()})[0]
    assert list(best.objectives.values()) == [pytest.approx(curve[2:9].mean())]
    assert best.outputs["min(y*)"] == pytest.approx(curve.min())
    with pytest.raises(sn.InputError, match="No column matches 'q\\*'"):
        sn.optimize(study, maximize="max(q*)")


def test_tolerances_reach_the_peak(study):
    at = {"R": 50, "L": 0.01, "C": 1e-6}
    result = sn.propagate(study, at, {"R": 2}, spec=f"max(y*) <= {true_peak(study, **at)}")
    assert result.share == pytest.approx(0.5, abs=0.1)
    assert len(str(result).splitlines()) < 20


def test_suggested_runs_keep_a_limit_on_the_peak(study, filters):
    new = sn.suggest(filters[0], minimize="R", subject_to="max(y*) <= 6", random_state=0)
    assert list(new) == ["R", "L", "C"]
    assert true_peak(study, *new.iloc[0]) < 7


def test_sensitivity_changes_along_the_axis(study):
    # Far above the resonance, the gain is 1/(ω²LC), in which R has no part.
    total = sn.sensitivity(study)["total"].unstack("input").loc[list(study.model.targets)]
    assert total["R"].iloc[-1] < 0.01 < total["R"].max()


def test_the_report_draws_the_curve_as_an_input_moves(study, browser, tmp_path):  # noqa: F811
    study.report(path := tmp_path / "r.html")
    page = browser.new_page()
    page.goto(path.as_uri())
    curve = page.locator(".panel.along path.curve")
    before = curve.get_attribute("d")
    page.get_by_role("spinbutton", name="R", exact=True).fill("45")
    page.wait_for_function(
        "d => document.querySelector('.along .curve').getAttribute('d') != d", arg=before
    )
    values = [
        float(page.get_by_role("spinbutton", name=n, exact=True).input_value())
        for n in ("R", "L", "C", "position")
    ]
    shown = float(page.locator("#prediction").get_attribute("data-value"))
    assert shown == pytest.approx(study.by_point.model.predict([values])[0])
    assert page.get_by_alt_text("Three held-out runs").count() == 1
