"""Flags for inputs that move otherwise than in training, and the error of a model that drifts."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

import shallownet as sn
from shallownet.functions import Input
from shallownet.functions.pace import InputPace
from shallownet.workflow.simulation import simulate

N = 1_200
SIGNALS = {
    "noise": lambda rng: rng.normal(size=N),
    "smooth": lambda rng: lfilter([1], [1, -1.8, 0.82], rng.normal(size=N)),
    "levels": lambda rng: np.repeat(rng.uniform(-1, 1, N // 20), 20),
    "binary": lambda rng: np.repeat(rng.choice([-1.0, 1.0], N // 10), 10),
}


def share_flagged(trained, new):
    inputs = [Input("u", trained.min(), trained.max())]
    pace = InputPace.of(inputs, trained[:, None], np.arange(len(trained)) > 0)
    return pace.flags(inputs, new[:, None]).mean()


@pytest.mark.parametrize("kind", SIGNALS)
def test_another_record_of_the_same_kind_is_hardly_flagged(kind, rng):
    shares = [share_flagged(SIGNALS[kind](rng), SIGNALS[kind](rng)) for _ in range(30)]
    assert np.mean(shares) < 0.005


@pytest.mark.parametrize(
    ("trained", "new"), [("levels", "noise"), ("noise", "levels"), ("binary", "levels")]
)
def test_faster_slower_and_skipped_levels_are_flagged(trained, new, rng):
    assert share_flagged(SIGNALS[trained](rng), SIGNALS[new](rng)) > 0.2


@given(st.lists(st.floats(-1e6, 1e6), min_size=20, max_size=60))
def test_the_training_record_itself_is_never_flagged(values):
    assert share_flagged(np.array(values), np.array(values)) == 0


def test_simulate_and_evaluate_tell_of_the_pace(rng):
    def table(u):
        return pd.DataFrame({"u": u, "y": lfilter([0, 1], [1, -0.5], u)})

    lags = {"input_lags": [1], "output_lags": 1}
    study = sn.fit(table(SIGNALS["binary"](rng)), dynamic=True, model="linear", **lags)
    between = table(np.zeros(50))
    with pytest.warns(sn.ShallownetWarning, match="stays longer near one level"):
        flagged = simulate(study, between).flagged
    assert flagged.tolist() == study.estimator.unfamiliar(between.u).tolist() == [0] * 4 + [1] * 46
    assert "pace unlike training: 46" in sn.evaluate(study, between).text()


def test_a_drift_too_slow_for_the_held_out_runs_is_in_the_stated_error(rng):
    u = rng.normal(size=4_000)
    y = np.cumsum(np.r_[0, u[:-1]] + 0.02 * np.sin(np.arange(4_000) * 2 * np.pi / 4_000))
    model = sn.NARX([1], 1, hidden=0, integrating=True, horizon=1).fit(u, y)
    whole = np.sqrt(np.mean((model.simulate(u, y[:1]) - y) ** 2))
    assert model.model_.assessment.error == pytest.approx(whole, rel=0.01)
    assert "over its own rows" in model.model_.assessment.reason
