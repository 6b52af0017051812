"""`fit --dynamic`, `simulate`, `evaluate` and the report."""

import base64
import io
import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.signal import lfilter

import shallownet as sn
from shallownet.errors import notices_to
from shallownet.plots import dynamic as plots
from shallownet.workflow.simulation import simulate

SIMPLE = {"dynamic": True, "model": "linear", "input_lags": [1], "output_lags": 1}


@pytest.fixture
def batches(rng):
    """Two runs of y(t) = u(t − 1) + y(t − 1) / 2, with dates."""
    u = rng.normal(size=(2, 60))
    dates = np.tile(pd.date_range("2024-05-13", periods=60, freq="h").astype(str), 2)
    signals = {"u (V)": u.ravel(), "y": lfilter([0, 1], [1, -0.5], u).ravel()}
    return pd.DataFrame({"run": np.repeat(["A", "B"], 60), "date": dates, **signals})


def test_the_claim_holds_on_a_later_record(study, later_record):
    result = sn.evaluate(study, later_record)
    assert result.error < 1.5 * study.error < study.model.assessment.baseline_error / 3
    assert 0.85 < result.coverage <= 1
    y = pd.read_csv(later_record).temperature
    assert result.last_value_error == pytest.approx(np.sqrt((y.diff()[7:] ** 2).mean()))
    assert result.one_step_error < result.last_value_error
    assert "repeating the last value" in result.text()
    assert {"error", "bias", "coverage", "one_step_error"} <= result.to_dict().keys()


def test_the_headline_is_the_error_of_the_held_out_rows(study):
    held_out = study.held_out
    errors = held_out.temperature - held_out.temperature_predicted
    assert study.error == pytest.approx(np.sqrt((errors**2).mean()))
    assert held_out.index.is_unique
    assert len(held_out) > 1_400  # every stretch in turn
    assert json.loads(json.dumps(study.to_dict()))["sampling_interval"] == 10


def test_the_command_simulates_without_the_training_libraries(study, later_record, tmp_path):
    study.save(tmp_path / "m.json")
    script = (
        "import runpy, sys; sys.modules.update(numba=None, sklearn=None); "
        "runpy.run_module('shallownet', run_name='__main__')"
    )
    words = ["simulate", tmp_path / "m.json", later_record, "--start", "20", "--interval", "0.9"]
    done = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    table = pd.read_csv(io.StringIO(done.stdout))
    expected = study.estimator.simulate(table, table.temperature[:20])
    np.testing.assert_allclose(table.temperature_predicted, expected, rtol=1e-12)
    assert table.steps_ahead.tolist() == [0] * 20 + list(range(1, 381))


def test_another_sampling_rate_is_refused(study, later_record):
    with pytest.raises(sn.InputError, match=r"20 apart.* 10 apart"):
        simulate(study, pd.read_csv(later_record)[::2])


def test_each_record_and_each_gap_starts_a_new_run(batches):
    study = sn.fit(batches, group="run", exclude_rows=[30], **SIMPLE)
    assert study.error < 1e-9
    assert study.model.dynamics.interval == 3600
    with notices_to((notes := []).append):
        result = simulate(study, batches.drop(index=[10, 11]))
    np.testing.assert_allclose(result.y_predicted, result.y, atol=1e-9)
    assert np.flatnonzero(result.steps_ahead == 0).tolist() == [0, 10, 58]
    assert any("Data row 11 comes after a gap" in note for note in notes)
    at_rest = simulate(study, batches[:3].drop(columns="y").assign(**{"u (V)": 1.0}))
    np.testing.assert_allclose(at_rest.y_predicted, 2)
    assert sn.refit(study, batches).model.dynamics.group == "run"
    assert sn.evaluate(study, batches, by="run").by["rows"].tolist() == [59, 59]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "'run', data row 1: 'A' is not a number.*--group"),
        ({"ignore": "run"}, "Data row 61: the time goes back"),
        ({"group": "run", "smooth": True}, "--smooth doesn't go with --dynamic"),
    ],
)
def test_tables_and_options_that_do_not_fit_are_explained(batches, options, message):
    with pytest.raises(sn.InputError, match=message):
        sn.fit(batches, **SIMPLE, **options)


def test_a_monthly_series_is_extended():
    months, t = pd.date_range("2000-01-01", periods=126, freq="MS"), np.arange(126)
    table = pd.DataFrame({"date": months, "sales": 5 + 0.99**t * np.sin(np.pi * t / 6)})
    study = sn.fit(table[:120], dynamic=True, model="linear", output_lags=2)
    result = simulate(study, table[:120], extend=6)
    assert result.date.tolist() == months.tolist()
    np.testing.assert_allclose(result.sales_predicted, table.sales)
    assert sn.evaluate(study, table).rows == 124


def test_unrelated_random_walks_show_no_skill(rng):
    table = pd.DataFrame(rng.normal(size=(600, 2)).cumsum(axis=0), columns=["u", "y"])
    assert sn.fit(table, **SIMPLE).verdict.label in ("no skill", "weak")


def test_the_report_has_every_figure_and_keeps_names_as_text(batches, tmp_path):
    name = "<script>$\\frac$"
    study = sn.fit(batches.rename(columns={"y": name}), group="run", **SIMPLE)
    for _ in range(2):  # an earlier report is replaced unasked
        study.report(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "<script" not in page
    figures = b"".join(map(base64.b64decode, re.findall(r'base64,([^"]+)', page))).decode()
    for axis in "data row", "after the step in u", "autocorrelation", "lag of u":
        assert axis in figures


def test_step_responses_of_a_linear_model_are_its_own(batches):
    model = sn.fit(batches, group="run", **SIMPLE).model
    size = 0.1 * np.ptp(batches["u (V)"])
    for line in plots.step_responses(model, ax=Figure().add_subplot()).lines:
        expected = lfilter([0, 1], [1, -0.5], np.full(len(line.get_ydata()), size))
        np.testing.assert_allclose(line.get_ydata(), expected, atol=1e-9)


def test_a_delayed_copy_correlates_at_a_positive_lag(rng):
    u, lags = rng.normal(size=300), np.arange(-5, 6)
    assert lags[plots.correlation(np.roll(u, 3), u, lags).argmax()] == 3
