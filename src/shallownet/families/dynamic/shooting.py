"""Training a net with hidden states: each run's first state is fitted along with the weights."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from shallownet.arrays import Array
from shallownet.families.dynamic import policy
from shallownet.families.dynamic.net import Coordinates
from shallownet.families.dynamic.records import Records, rms
from shallownet.families.dynamic.stability import is_bounded
from shallownet.families.dynamic.state_net import StateNet
from shallownet.families.dynamic.training import Member, SimulationProblem, descended
from shallownet.fitting.monitor import Deadline, Monitor
from shallownet.solvers.normal import NormalEquations


@dataclass(frozen=True, eq=False)
class StateMember:
    """A state-space net in training.

    Attributes:
        weights: its weights and their decay.
        records: the rows that it was last trained on.
        run: (rows, k + n) its outputs and states there, with NaN where no run went.
    """

    weights: Member
    records: Records
    run: Array

    @property
    def hidden(self) -> int:
        return self.weights.frame.structure.hidden

    def net(self, warm_up: int) -> StateNet:
        net = self.weights.frame.net(self.weights.theta)
        return StateNet.of(net, self.records, self.run, warm_up)

    @cached_property
    def score(self) -> float:
        """The logarithm of its RMSE in training, averaged over the outputs."""
        errors = self.run[:, : self.records.n_outputs] - self.records.y
        return float(np.mean(np.log(rms(errors) + policy.NEGLIGIBLE)))


@dataclass
class _Eliminated:
    """Equations in the weights alone. The first states, which only their own runs depend on,
    follow each step: by `offsets` + `slopes`·step. The offsets alone promise `gain`."""

    weights: NormalEquations
    slopes: Array
    offsets: Array
    gain: float

    @property
    def cost(self) -> float:
        return self.weights.cost

    def damped_step(self, mu: float) -> tuple[Array, float]:
        step, promised = self.weights.damped_step(mu)
        share = 1 / (1 + mu)
        first = share * self.offsets + self.slopes @ step
        return np.r_[step, first.ravel()], promised + share * (2 - share) * self.gain


class ShootingProblem(SimulationProblem):
    """θ is the weights, and then the first state of each run."""

    fewest_independent = policy.STATE_INDEPENDENT

    def __init__(self, frame: Coordinates, decay: Array, records: Records, ages: Array) -> None:
        n = len(frame.lags) - records.n_inputs
        values = np.pad(records.values, ((0, 0), (0, n)), constant_values=np.nan)
        super().__init__(frame, decay, replace(records, values=values), ages)
        self.starts = np.flatnonzero(ages == 0)
        self._scored[:, -n:] = False
        self._values = values.copy()
        # An integrator may start anywhere.
        is_free = np.arange(n) >= frame.structure.n_states
        self._first_decay = np.where(is_free, policy.NEGLIGIBLE, 1 / policy.FIRST_STATE_VARIANCE)

    def split(self, theta: Array) -> tuple[Array, Array]:
        return theta[: self.decay.size], theta[self.decay.size :].reshape(-1, self.n_first)

    def trial(self, theta: Array) -> tuple[Array, float]:
        errors, (weights, first) = self._errors_at(theta), self.split(theta)
        if not (self.frame.structure.hidden or is_bounded(self._net)):
            return theta, np.inf  # a linear model starts stable, and no step may change that
        cost = np.einsum("nk,nk->k", errors, errors) @ self.weights**2 + self.decay @ weights**2
        return theta, 0.5 * float(cost + np.sum(first**2 @ self._first_decay))

    def linearize(self, theta: Array) -> _Eliminated:
        cost, (weights, first) = self.trial(theta)[1], self.split(theta)
        size, n = weights.size, self.n_first
        sums = np.zeros((size + n + 1, size + n + 1))
        by_run = np.zeros((len(first), n, size + n + 1))
        for row, block in self._blocks(self._values, self.ages, self._run, self.weights):
            if len(block):
                product = block.T @ block
                sums += product
                by_run[np.searchsorted(self.starts, row, side="right") - 1] += product[size:-1]
        by_run[:, :, -1] += first * self._first_decay
        kept = np.r_[:size, -1]
        own, cross = by_run[:, :, size:-1], by_run[:, :, kept]
        own = own * (1 + 1e-12 * np.eye(n)) + np.diag(self._first_decay)
        solved = np.linalg.solve(own, cross)
        explained = cross.reshape(-1, size + 1).T @ solved.reshape(-1, size + 1)
        equations = self._equations(cost, sums[kept][:, kept] - explained, weights)
        return _Eliminated(equations, -solved[..., :-1], -solved[..., -1], explained[-1, -1] / 2)

    def with_first_states_fitted(self, theta: Array) -> Array:
        """The weights stay, so that a poor first state doesn't bend those of a trained net."""
        self.reweigh(theta)
        for _ in range(policy.FIRST_STATE_STEPS):
            local = self.linearize(theta)
            step = np.r_[np.zeros(self.decay.size), local.offsets.ravel()]
            trials = (self.trial(theta + share * step) for share in (1, 1 / 4, 1 / 16))
            theta = next((point for point, cost in trials if cost < local.cost), theta)
        return theta

    def reestimate(self, theta: Array) -> None:
        super().reestimate(self.split(theta)[0])

    def states(self, theta: Array) -> Array:
        """The outputs and states in each row, with each run's first state in the row before it."""
        self._errors_at(theta)
        run = self._run.copy()
        run[self.starts - 1, -self.n_first :] = self.split(theta)[1]
        return run

    def _errors_at(self, theta: Array) -> Array:
        if theta is not self._theta:
            weights, first = self.split(theta)
            self._values[self.starts - 1, -self.n_first :] = first
            self._theta, self._net = theta, self.frame.net(weights)
            self._run = self._net.run(self._values, self.ages)
            self._errors = np.where(self._scored, self._run - self.records.y, 0.0)
        return self._errors


def shot(
    member: StateMember, records: Records, horizon: int, steps: int, deadline: Deadline
) -> StateMember:
    """The member after at most so many steps on runs of this length."""
    weights = member.weights
    frame = weights.frame
    ages = records.ages(frame.structure.memory, horizon)
    problem = ShootingProblem(frame, weights.decay, records, ages)
    theta = np.r_[weights.revived(), _first_states(member, records, problem.starts).ravel()]
    if weights.n_iter and records is not member.records:
        theta = problem.with_first_states_fitted(theta)
    monitor = Monitor(steps, policy.STATE_TOL, policy.STATE_PATIENCE, deadline)
    theta = descended(problem, theta, monitor)
    n_iter = weights.n_iter + monitor.n_iter
    weights = replace(weights, theta=problem.split(theta)[0], decay=problem.decay, n_iter=n_iter)
    return StateMember(weights, records, problem.states(theta))


def _first_states(member: StateMember, records: Records, starts: Array) -> Array:
    """Those of its last training, where that covered the row, and elsewhere the mean state."""
    known, k = member.records.rows, records.n_outputs
    places = np.minimum(np.searchsorted(known, records.rows[starts - 1]), len(known) - 1)
    first = member.run[places, k:]
    first[known[places] != records.rows[starts - 1]] = np.nan
    first = np.nan_to_num(first)
    if member.weights.frame.structure.integrating:
        measured = pd.DataFrame(records.y).bfill().ffill().to_numpy()
        first[:, -k:] = measured[starts - 1]
    return first
