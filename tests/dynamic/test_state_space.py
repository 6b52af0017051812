"""State-space models, on simulated systems whose truth is known."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.base import clone

import shallownet as sn
from shallownet import progress
from shallownet.errors import notices_to
from shallownet.families.dynamic import policy
from shallownet.families.dynamic.net import Structure
from shallownet.families.dynamic.realization import started
from shallownet.families.dynamic.shooting import ShootingProblem
from shallownet.families.dynamic.signals import Signals
from tests.dynamic.test_narx import linear_system, rmse
from tests.formats.export.zoo import state_nets

KNOWN = {"n_states": 2, "hidden": 0, "integrating": False, "dead_time": 0}


def state_space(**settings):
    return sn.StateSpace(**{"random_state": 0} | settings)


def squared(rng, n):
    """The sensor can't tell a state's sign, so past outputs don't reveal it."""
    u = np.repeat(rng.uniform(-1, 1, n // 4), 4)
    return u, lfilter([0, 0.2], [1, -1.4, 0.6], u) ** 2


@pytest.fixture(scope="module")
def exact():
    return state_space(**KNOWN).fit(*linear_system(np.random.default_rng(1)))


@pytest.fixture(scope="module")
def hidden_sign():
    rng = np.random.default_rng(0)
    u, y = squared(rng, 400)
    table = pd.DataFrame({"u": u, "y": y + 0.02 * rng.normal(size=400)})
    return sn.fit(table, dynamic=True, hidden=4, nets=3, dead_time=0)


def test_dynamic_finds_a_state_whose_square_is_the_output(hidden_sign):
    rng = np.random.default_rng(1)
    u, y = squared(rng, 600)
    result = sn.evaluate(hidden_sign, pd.DataFrame({"u": u, "y": y + 0.02 * rng.normal(size=600)}))
    assert isinstance(hidden_sign.estimator, sn.StateSpace)
    assert result.error < 0.15 * y.std()
    assert 0.5 < hidden_sign.error / result.error < 2
    assert result.coverage > 0.88
    assert hidden_sign.leaderboard.status.tolist().count("runner-up") == 1


def test_a_state_space_study_reports_saves_and_refuses_shares(hidden_sign, tmp_path):
    hidden_sign.report(tmp_path / "r.html")
    assert "State-space network" in (tmp_path / "r.html").read_text("utf-8")
    hidden_sign.save(tmp_path / "m.json")
    table = hidden_sign.job.table
    runs = [
        model.simulate(table.u, table.y[:9])
        for model in (hidden_sign.model, sn.load(tmp_path / "m.json"))
    ]
    np.testing.assert_array_equal(*runs)
    assert json.loads(json.dumps(hidden_sign.to_dict()))["states"] >= 2
    with pytest.raises(sn.InputError, match="hidden states"):
        sn.explain(hidden_sign, table)
    document = json.loads((tmp_path / "m.json").read_text())
    document["dynamics"]["warm_up"] = 0
    (tmp_path / "m.json").write_text(json.dumps(document))
    with pytest.raises(sn.InputError, match="damaged"):
        sn.load(tmp_path / "m.json")


@pytest.mark.parametrize(("hidden", "integrating"), [(0, False), (3, True), (9, False)])
def test_a_step_is_that_of_gauss_newton_on_weights_and_first_states(
    hidden, integrating, rng, monkeypatch
):
    monkeypatch.setattr(policy, "BLOCK_ROWS", 8)  # the recursion must carry across blocks
    values = rng.normal(size=(90, 4))
    values[[30, 31, 77], 3], values[60, 0] = np.nan, np.nan
    with notices_to(None):
        records = Signals.of(values[:, :2], values[:, 2:], None, None).records
    structure = Structure(((0,), (2,)), (), integrating, hidden, n_states=2)
    frame = started(None, structure, records, 0).weights.frame
    problem = ShootingProblem(
        frame, np.ones(frame.n_weights), records, records.ages(structure.memory, 25)
    )
    size = frame.n_weights + len(problem.starts) * problem.n_first
    theta = 0.03 * rng.normal(size=size)
    decay = np.r_[problem.decay, np.tile(problem._first_decay, len(problem.starts))]

    def residuals(at):
        errors = problem.states(at)[:, :2] - records.y
        return errors[~np.isnan(errors)]

    J = np.array(
        [(residuals(theta + h) - residuals(theta - h)) / 2e-6 for h in 1e-6 * np.eye(size)]
    ).T
    expected = np.linalg.solve(J.T @ J + np.diag(decay), -J.T @ residuals(theta) - decay * theta)
    np.testing.assert_allclose(problem.linearize(theta).damped_step(0.0)[0], expected, atol=1e-5)


def test_the_filter_of_a_linear_model_is_the_least_squares_state(rng):
    """With no process noise, the first state's posterior mean has a closed form."""
    nets = state_nets(rng, 1, 3, 1, 2, 0)
    nets = replace(nets, noise=np.diag([0.1, 0.3, 0, 0, 0])[None])
    samples = rng.normal(size=(6, 3))
    x = np.r_[samples[0], 1] @ nets.start[0]
    slopes, seen, misses = np.eye(3), [], []
    for u, *y in samples:
        result = np.r_[u, x, 1] @ nets.linear[0]
        seen.append(slopes @ nets.linear[0, 1:4, :2])
        misses.append(y - result[:2])
        x, slopes = result[2:], slopes @ nets.linear[0, 1:4, 2:]
    H, precision = np.hstack(seen), np.tile([1 / 0.1, 1 / 0.3], 6)
    curvature = H * precision @ H.T + np.linalg.inv(nets.start_covariance[0])
    expected = x + np.linalg.solve(curvature, H * precision @ np.concatenate(misses)) @ slopes
    measured = (samples * nets.spread + nets.center)[None]
    np.testing.assert_allclose(nets.filtered(measured[..., :1], measured[..., 1:])[0, -1], expected)


def test_a_net_that_runs_away_is_outvoted(exact, rng):
    one = exact.model_.function.stages[0]
    names = "linear", "hidden", "output", "start", "start_covariance", "noise"
    arrays = {name: np.repeat(getattr(one, name), 3, axis=0) for name in names}
    arrays["linear"][1] *= 3
    taps = {"signals": (0, *range(2, 8)), "lags": (0, *[1] * 6)}
    dynamics = replace(exact.model_.dynamics, **taps)
    function = type(exact.model_.function)(7, (replace(one, **arrays),))
    three = replace(exact.model_, function=function, inputs=dynamics.columns(), dynamics=dynamics)
    u, y = linear_system(rng, 2_000)
    np.testing.assert_allclose(three.simulate(u, y[:10]), y, atol=1e-5)


def test_a_run_starts_from_measurements_or_from_rest(exact, rng):
    u, y = linear_system(rng)
    np.testing.assert_allclose(exact.simulate(u[100:], y[100:105]), y[100:], atol=1e-5)
    np.testing.assert_allclose(exact.simulate(np.full(5, 2.0)), 15, rtol=1e-6)


@pytest.mark.parametrize("steps", [1, 4])
def test_a_prediction_is_a_run_from_the_outputs_known_steps_before(exact, steps, rng):
    u, y = rng.normal(size=(2, 30))
    memory = exact.model_.dynamics.memory
    expected = [exact.simulate(u, y[: max(t - steps + 1, memory)])[t] for t in range(30)]
    np.testing.assert_allclose(exact.predict(u, y, steps), expected)


def test_the_order_and_the_dead_time_of_a_linear_system_are_found(rng):
    u, fresh = rng.normal(size=(2, 600))
    y, truth = (lfilter([0] * 12 + [1], [1, -1.5, 0.7], signal) for signal in (u, fresh))
    model = state_space(hidden=0).fit(u, y + 0.1 * rng.normal(size=600))
    assert model.n_states_ <= 4
    assert rmse(model.simulate(fresh, truth[:50]), truth) < 0.04
    assert model.model_.assessment.error == pytest.approx(0.1, rel=0.25)


def test_two_inputs_and_outputs_over_records_with_gaps_that_start_anywhere(rng):
    def record(n):
        u = pd.DataFrame(rng.normal(size=(n + 30, 2)), columns=["a", "b"])
        first = lfilter([0, 1], [1, -0.5], u.a)
        second = lfilter([0, 1], [1, -0.9], first + u.b)
        y = pd.DataFrame({"p": first * 1e9, "q": second + 1e6})
        return (u * [1e-6, 1] + [0, 1e6])[30:], y[30:]

    us, ys = zip(*map(record, [60, 80, 50, 70, 90]), strict=True)
    us[1].iloc[40, 0], ys[3].iloc[30:35, 1] = np.nan, np.nan
    with notices_to(None):
        model = state_space(hidden=0).fit(list(us), list(ys))
    u, y = record(40)
    assert (model.n_states_, model.model_.assessment.question) == (2, "a new group")
    np.testing.assert_allclose(model.simulate(u, y[:3]) / [1e9, 1], y / [1e9, 1], atol=1e-4, rtol=0)


def test_an_integrator_runs_far_from_where_it_was_trained(rng):
    def system(u):
        return np.cumsum(lfilter([0, 1], [1, -0.6], u))

    u, push = rng.normal(size=500), np.r_[np.zeros(10), np.ones(200)]
    model = state_space(hidden=0).fit(u, system(u))
    far_away = 1e3 + system(push)
    np.testing.assert_allclose(model.simulate(push, far_away[:10]), far_away, rtol=1e-5)
    with pytest.raises(sn.InputError, match="no steady state"):
        model.simulate(np.ones(5))


def test_constant_signals_and_a_short_record(rng):
    model = state_space(hidden=2, n_nets=1)
    model.fit(np.c_[rng.normal(size=25), np.full(25, 7)], np.full(25, 3.0))
    np.testing.assert_allclose(model.simulate([[0, 8], [1, 9], [2, 7]], [3]), 3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"n_states": 0}, "n_states"), ({"n_states": 99}, "weights"), ({"horizon": 1}, "horizon")],
)
def test_settings_that_cannot_work_are_refused(settings, message, rng):
    with pytest.raises(sn.InputError, match=message):
        state_space(**settings).fit(*linear_system(rng))


def test_a_series_and_lags_are_sent_to_narx(rng):
    u, y = linear_system(rng)
    with pytest.raises(sn.InputError, match="use NARX"):
        state_space().fit(None, y)
    with pytest.raises(sn.InputError, match="takes the place of"):
        sn.fit(pd.DataFrame({"u": u, "y": y}), dynamic=True, states=2, output_lags=1)


def test_seeds_repeat_whatever_the_threads(rng):
    u, y = linear_system(rng, 150)
    model = state_space(**KNOWN | {"hidden": 2, "n_nets": 1})
    runs = [clone(model).set_params(n_jobs=n).fit(u, np.tanh(y)).simulate(u, [0]) for n in (1, 2)]
    np.testing.assert_array_equal(*runs)


def test_a_cancelled_fit_still_gives_a_judged_model(rng):
    u, y = linear_system(rng)
    with progress.cancellable() as cancel, pytest.warns(sn.ShallownetWarning, match="interrupted"):
        cancel.set()
        model = state_space().fit(u, y)
    assert np.isfinite(model.simulate_interval(u, y[:40])).all()
