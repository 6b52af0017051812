"""The kernels, the stress test and the committee."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from shallownet.families.dynamic import policy
from shallownet.families.dynamic.committee import committee
from shallownet.families.dynamic.net import Coordinates, DelayNet, Structure
from shallownet.families.dynamic.records import WHOLE, Memory, Records
from shallownet.families.dynamic.scoring import RunScore
from shallownet.families.dynamic.stability import StressTest, is_bounded
from shallownet.families.dynamic.training import Member, SimulationProblem


def records_of(values, n_inputs, breaks=()):
    n = len(values)
    follows = ~np.isin(np.arange(n), [0, *breaks])
    return Records(values, n_inputs, follows, np.ones(n, dtype=bool), np.arange(n))


def first_order(pole, gain=0.0, weight=0.0):
    """y(t) = u(t) + pole·y(t − 1) + weight·tanh(gain·y(t − 1))."""
    linear, hidden = np.array([[1.0], [pole], [0.0]]), np.array([[0.0], [gain], [0.0]])
    return DelayNet(
        1, False, np.array([0, 1]), np.array([0, 1]), linear, hidden, np.array([[weight]])
    )


@pytest.mark.parametrize(
    ("hidden", "integrating", "horizon"), [(0, False, WHOLE), (3, True, 7), (11, False, WHOLE)]
)
def test_sensitivities_match_finite_differences(hidden, integrating, horizon, rng, monkeypatch):
    monkeypatch.setattr(policy, "BLOCK_ROWS", 16)  # the recursion must carry across blocks
    values = rng.normal(size=(120, 4))
    values[[30, 31, 77], 3], values[90, 0] = np.nan, np.nan
    records = records_of(values, 2, breaks=[50])
    frame = Coordinates.of(Structure(((0, 2), (1,)), (1, 3), integrating, hidden), records)
    ages = records.ages(frame.structure.memory, horizon)
    problem = SimulationProblem(frame, np.zeros(frame.n_weights) + 1e-9, records, ages)
    problem.weights = np.array([1.0, 3.0])
    theta, steps = 0.1 * rng.normal(size=frame.n_weights), 1e-6 * np.eye(frame.n_weights)

    def residuals(at):
        errors = (frame.net(at).run(values, ages) - records.y) * problem.weights
        return errors[~np.isnan(errors)]

    J = np.array([(residuals(theta + h) - residuals(theta - h)) / 2e-6 for h in steps]).T
    local = problem.linearize(theta)
    np.testing.assert_allclose(local.gradient, J.T @ residuals(theta), rtol=1e-5, atol=1e-5)
    np.testing.assert_allclose(local.curvature, J.T @ J, rtol=1e-5, atol=1e-5)


def test_a_linear_free_run_is_scipys_filter(rng):
    values = np.c_[rng.normal(size=50), np.zeros(50)]
    run = first_order(0.8).run(values, records_of(values, 1).ages(Memory(0, 1), WHOLE))
    np.testing.assert_allclose(run[1:, 0], lfilter([1], [1, -0.8], values[1:, 0]))


def test_a_step_never_holds_the_jacobian(rng):
    records = records_of(rng.normal(size=(40_000, 2)), 1)
    member = Member.linear(
        Coordinates.of(Structure(((0, 1, 2),), (1, 2, 3), False, 16), records), 0
    )
    ages = records.ages(Memory(2, 3), WHOLE)
    SimulationProblem(member.frame, member.decay, records, ages).linearize(member.theta)  # compiles
    tracemalloc.start()
    SimulationProblem(member.frame, member.decay, records, ages).linearize(member.theta)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.1 * 8 * len(records) * member.theta.size


def test_the_mean_of_nets_with_different_lags_is_the_mean_of_their_steps(rng):
    records = records_of(rng.normal(size=(60, 2)), 1)
    frames = [
        Coordinates.of(Structure((own,), (1, 4), False, 2), records) for own in [(0, 1), (1, 3)]
    ]
    nets = [frame.net(rng.normal(size=frame.n_weights)) for frame in frames]
    ages = records.ages(Memory(3, 4), 1)
    each = [net.run(records.values, ages) for net in nets]
    np.testing.assert_allclose(
        DelayNet.mean_of(nets).run(records.values, ages), np.mean(each, axis=0)
    )


def test_nets_that_run_away_fail_and_are_left_out_of_the_committee(rng):
    u = rng.uniform(-1, 1, 300)
    records, memory = records_of(np.c_[u, lfilter([1], [1, -0.5], u)], 1), Memory(0, 1)
    stress = StressTest(records, memory, first_order(0.5), seed=0)
    # Both behave like the true system near 0.
    unstable, latching = first_order(1.1, 0.1, -6.0), first_order(0.5, 0.3, 0.0)
    latching = replace(
        latching, hidden=np.array([[0.0], [8.0], [-15.5]]), output=np.array([[30.0]])
    )
    latching = replace(latching, linear=np.array([[1.0], [0.5], [30.0]]))
    assert not is_bounded(unstable)
    assert is_bounded(latching)
    assert [stress.passes(net) for net in (unstable, latching, first_order(0.5))] == [0, 0, 1]

    class Trained:
        def __init__(self, net):
            self.net = net

    members = [Trained(net) for net in (latching, first_order(0.48), unstable, first_order(0.52))]
    assert set(committee(members, RunScore(records, memory), stress)) == {members[1], members[3]}
