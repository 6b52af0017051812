"""Logs as loggers write them: their clocks, counters, labels and events."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import shallownet as sn
from shallownet.tables.prepare import prepare
from shallownet.workflow.fitting import prepare_fit
from shallownet.workflow.simulation import simulate

pytestmark = pytest.mark.filterwarnings("ignore::shallownet.ShallownetWarning")

SIMPLE = {"dynamic": True, "model": "linear", "input_lags": [1], "output_lags": 1}
N = 80
COUNT = np.arange(N)
#: Every ten minutes, through midnight and the end of summer time.
LOCAL = pd.date_range("2024-10-26 21:00", periods=N, freq="10min", tz="Europe/Berlin")
NIGHT = LOCAL.tz_convert("UTC")


def log(**columns):
    u = np.random.default_rng(0).normal(size=N)
    return pd.DataFrame({**columns, "u": u, "y": lfilter([0, 1], [1, -0.5], u)})


@pytest.mark.parametrize(
    "columns",
    [
        {"when": LOCAL.strftime("%Y-%m-%d %H:%M:%S %Z")},
        {"when": LOCAL.strftime("%a %b %d %H:%M:%S %Z %Y")},
        {"when": LOCAL.strftime("%d.%m.%Y %H:%M%z")},
        {"when": LOCAL},
        {"when": NIGHT.strftime("%m/%d/%Y %H:%M:%S:237")},
        {"when": NIGHT.strftime("%d. Okt %Y %H:%M:%S,5")},
        {"when": NIGHT.strftime("%H:%M")},
        {"when": NIGHT.strftime("%I:%M:%S")},
        {"when": NIGHT.strftime("%I:%M:%S %p")},
        {"when": NIGHT.time},
        {"when": (NIGHT - NIGHT[0]).astype(str)},
        {"when": NIGHT.strftime("%d/%m/%y"), "clock": NIGHT.strftime("%I:%M %p")},
        {"when": NIGHT.strftime("%d.%m.%y"), "clock": NIGHT.strftime("%H.%M.%S")},
    ],
)
def test_static_and_dynamic_fits_read_the_same_times(columns):
    table = log(**columns)
    for times in prepare(table).times, prepare_fit(table, dynamic=True).data.kept["time"]:
        assert set(times.diff().dropna()) == {pd.Timedelta(minutes=10)}


@pytest.mark.parametrize("name", ["millis", "Zeit", "unnamed 1"])
def test_a_clock_is_known_by_its_steps(name):
    jittered = 250 * COUNT + np.random.default_rng(1).integers(0, 5, N)
    table = log(**{"Sweep #": COUNT + 1, name: jittered, "elapsed": COUNT / 4})
    job = prepare_fit(table, dynamic=True)
    assert (list(job.data.X), job.data.kept.attrs["names"]["time"]) == (["u"], name)
    assert {decision.column for decision in job.decisions} == {"Sweep #", name, "elapsed"}
    for decision in job.decisions:
        assert decision.column in prepare_fit(table, dynamic=True, **decision.undo).data.X


@pytest.mark.parametrize(
    ("name", "values"),
    [("ramp", 20 + 0.37 * COUNT), ("id", COUNT // 10), ("date", 40_000 + COUNT % 7)],
)
def test_a_signal_that_looks_like_a_clock_or_a_label_stays(name, values):
    job = prepare_fit(log(t=COUNT, **{name: values}), dynamic=True)
    assert list(job.data.X) == [name, "u"]


def test_a_label_tells_records_apart_where_the_time_starts_again():
    job = prepare_fit(log(id=COUNT // 20, t=COUNT % 20 / 2), dynamic=True)
    assert job.data.kept.attrs["names"] == {"time": "t", "group": "id"}


def test_events_between_the_samples_break_no_run():
    plain = log(t=10.0 * COUNT)
    happenings = pd.DataFrame({"t": [-3.0, 94.0, 207.0, 795.0], "event": "Logged"})
    table = pd.concat([plain, happenings]).sort_values("t", ignore_index=True)
    study = sn.fit(table, **SIMPLE)
    assert study.error < 1e-9
    decision = next(decision for decision in study.decisions if decision.kind == "events")
    assert decision.rows == (1, 12, 24, 84)
    again = prepare_fit(table, dynamic=True, **decision.undo)
    assert (list(again.data.X), len(again.data.X)) == (["u"], len(table))
    run = simulate(study, table)
    assert (len(run), run.steps_ahead.max()) == (len(table), N - 1)
    assert sn.fit(table, exclude_rows=list(decision.rows), **SIMPLE).error < 1e-9
    with pytest.raises(sn.InputError, match="Data row 41: the time goes back"):
        sn.fit(table.assign(t=table.t.mask(table.index == 40, 0)), **SIMPLE)


@pytest.mark.parametrize(
    ("name", "interval"),
    [("jittered-clock", 1000), ("event-rows", 1800), ("colon-milliseconds", 1)],
)
def test_reference_logs(data_dir, name, interval):
    study = sn.fit(data_dir / "guesses" / f"{name}.csv", dynamic=True, model="linear")
    assert len(study.model.dynamics.inputs) == 1
    assert study.model.dynamics.interval == pytest.approx(interval, rel=0.01)
    assert study.error < 0.1  # twice the noise
