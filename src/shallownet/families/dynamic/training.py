"""Levenberg-Marquardt on the simulation error, over runs that grow longer."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from shallownet.arrays import Array
from shallownet.families.dynamic import policy
from shallownet.families.dynamic.net import Coordinates, DelayNet
from shallownet.families.dynamic.records import WHOLE, Records
from shallownet.families.dynamic.stability import StressTest
from shallownet.fitting.monitor import Deadline, Monitor
from shallownet.kernels.lanes import BYTES, aligned_zeros
from shallownet.kernels.narx import sensitivities
from shallownet.solvers.cholesky import cholesky, inverse_factor
from shallownet.solvers.lm import LocalModel, levenberg_marquardt
from shallownet.solvers.normal import NormalEquations


@dataclass(frozen=True, eq=False)
class Member:
    """A net in training. `decay` is each weight's prior precision, and `horizon` its last one."""

    frame: Coordinates
    theta: Array
    decay: Array
    seed: int
    horizon: int
    n_iter: int = 0

    @classmethod
    def linear(cls, frame: Coordinates, seed: int, horizon: int = 1) -> "Member":
        """The least-squares model. Its units are drawn when training begins."""
        return cls(frame, np.zeros(frame.n_weights), 1 / _prior_variance(frame), seed, horizon)

    @cached_property
    def net(self) -> DelayNet:
        return self.frame.net(self.theta).settled()

    def revived(self) -> Array:
        """θ with the units that add nothing drawn afresh: all-zero weights have no gradient."""
        theta, rng = self.theta.copy(), np.random.default_rng([self.seed, self.n_iter])
        hidden, _, output = self.frame.split(theta)
        dead = np.abs(output).max(axis=0) < policy.DEAD_WEIGHT
        drawn = rng.normal(size=theta.size) * np.sqrt(_prior_variance(self.frame))
        hidden[:, dead], output[:, dead] = self.frame.split(drawn)[0][:, dead], 0.0
        return theta


def _prior_variance(frame: Coordinates) -> Array:
    """The faintest combinations of lags are often only noise, and sometimes a velocity. So their
    share of a unit's sum is small, but far larger than their share of the signals' variance."""
    variance, sharpness = np.empty(frame.n_weights), frame.structure.sharpness
    hidden, linear, output = frame.split(variance)
    hidden[:-1], hidden[-1] = sharpness * (frame.sizes / frame.sizes.sum())[:, None], 1.0
    linear[:], output[:] = policy.LINEAR_VARIANCE, policy.OUTPUT_VARIANCE / sharpness**1.5
    if frame.structure.n_states:
        linear[:], output[:] = policy.STATE_VARIANCE, policy.STATE_VARIANCE
    return variance


class SimulationProblem:
    """cost(θ) = ½ Σ (weights · errors)² + ½ Σ decay · θ², over the runs that `ages` lays out.

    With a `stress` test, its excursions count as errors too. Only JᵀJ is kept, so memory grows
    as the rows plus the square of the weights.
    """

    fewest_independent = policy.FEWEST_INDEPENDENT

    def __init__(
        self,
        frame: Coordinates,
        decay: Array,
        records: Records,
        ages: Array,
        stress: StressTest | None = None,
    ) -> None:
        self.stress = stress
        self.frame, self.decay, self.records, self.ages = frame, decay, records, ages
        self.weights = np.ones(records.n_outputs)
        self.n_first = len(frame.lags) - records.n_inputs if frame.structure.n_states else 0
        self._scored = (ages >= 0)[:, None] & ~np.isnan(records.y)
        self._curvature = np.diag(decay)
        size, k = decay.size + BYTES // 8, records.n_outputs  # the kernel writes whole vectors
        size += self.n_first
        ring = 2 ** int(frame.lags[frame.signals >= records.n_inputs].max(initial=0)).bit_length()
        self._recent = aligned_zeros(ring * k, size, float).reshape(ring, k, -1)
        self._block = aligned_zeros(min(policy.BLOCK_ROWS, len(records)) * k, size, float)
        self._theta: Array | None = None

    def trial(self, theta: Array) -> tuple[Array, float]:
        errors = self._errors_at(theta)
        squares = np.einsum("nk,nk->k", errors, errors)
        cost = squares @ self.weights**2 + self.decay @ theta**2
        return theta, 0.5 * float(cost + (self.stress.excess(self._net).cost if self.stress else 0))

    def linearize(self, theta: Array) -> LocalModel:
        cost = self.trial(theta)[1]
        sums = self._sums(self.records.values, self.ages, self._run, self.weights)
        if self.stress:
            sums += self._sums(*self.stress.excess(self._net)[:-1])
        return self._equations(cost, sums, theta)

    def _equations(self, cost: float, sums: Array, theta: Array) -> NormalEquations:
        self._curvature = sums[:-1, :-1] + np.diag(self.decay)
        # Damped in the prior's units: Marquardt's scaling lets unused weights take huge steps.
        ratios = np.sort(self._curvature.diagonal() / self.decay)
        damping = self.decay * max(ratios[theta.size // 2], policy.LEAST_DAMPING_SCALE)
        return NormalEquations(cost, sums[-1, :-1] + self.decay * theta, self._curvature, damping)

    def reweigh(self, theta: Array) -> None:
        """Weigh each output by its own error, counting only as many rows as are independent."""
        errors, count = self._errors_at(theta), np.maximum(self._scored.sum(axis=0), 1)
        squares = np.einsum("nk,nk->k", errors, errors) + count * policy.NEGLIGIBLE**4
        rho = np.clip(np.einsum("nk,nk->k", errors[1:], errors[:-1]) / squares, 0, 1)
        fewest = np.minimum(count, self.fewest_independent)
        self.weights = np.sqrt(np.maximum(count * (1 - rho) / (1 + rho), fewest) / squares)

    def reestimate(self, theta: Array) -> None:
        """MacKay's decay = γ / |θ|², for the units' weights on each z and to each output."""
        factor = cholesky(self._curvature, 0.0) if self.frame.structure.hidden else None
        if factor is None or not np.isfinite(factor).all():
            return
        determined = np.clip(1 - self.decay * np.sum(inverse_factor(factor) ** 2, axis=0), 0, 1)
        self.decay = self.decay.copy()
        vectors = self.decay, determined, theta, _prior_variance(self.frame)
        for layer in 0, 2:
            decay, gamma, weights, prior = (self.frame.split(each)[layer] for each in vectors)
            size = np.sum(weights**2, axis=1) + policy.PRIOR_COUNT * prior[:, 0]
            decay[:] = ((gamma.sum(axis=1) + policy.PRIOR_COUNT) / size)[:, None]

    def _sums(self, values: Array, ages: Array, run: Array, weights: Array) -> Array:
        """[J e]ᵀ[J e]."""
        sums = np.zeros((self.decay.size + 1, self.decay.size + 1))
        for _, rows in self._blocks(values, ages, run, weights):
            sums += rows.T @ rows
        return sums

    def _blocks(
        self, values: Array, ages: Array, run: Array, weights: Array
    ) -> Iterator[tuple[int, Array]]:
        """[J e] block by block, each with its first row in the record."""
        frame, size, row = self.frame, self.decay.size + self.n_first + 1, 0
        simulated = values, ages, *self._net.arguments, run
        counts = frame.structure.hidden, frame.n_linear, self.n_first
        coordinates = frame.whitening, frame.scale, *counts, weights
        while row < len(ages):
            end, count = sensitivities(*simulated, *coordinates, row, self._recent, self._block)
            yield row, self._block[:count, :size]
            row = end

    def _errors_at(self, theta: Array) -> Array:
        if theta is not self._theta:
            self._theta, self._net = theta, self.frame.net(theta)
            self._run = self._net.run(self.records.values, self.ages)
            self._errors = np.where(self._scored, self._run - self.records.y, 0.0)
        return self._errors


def trained(
    member: Member,
    records: Records,
    horizon: int,
    steps: int,
    deadline: Deadline,
    stress: StressTest | None = None,
) -> Member:
    """The member after at most so many steps on runs of this length."""
    ages = records.ages(member.frame.structure.memory, horizon)
    problem = SimulationProblem(member.frame, member.decay, records, ages, stress)
    monitor = Monitor(steps, policy.TOL, policy.PATIENCE, deadline)
    theta = descended(problem, member.revived(), monitor)
    return replace(member, theta=theta, decay=problem.decay, n_iter=member.n_iter + monitor.n_iter)


def descended(problem: SimulationProblem, theta: Array, monitor: Monitor) -> Array:
    """θ when the monitor stops. Every few steps, the noise and the decay are estimated anew."""
    mu, left = policy.FIRST_DAMPING, 1.0
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):  # a run may overflow
        while not monitor.stop:
            problem.reweigh(theta)
            cost, before = problem.trial(theta)[1], monitor.n_iter
            iterates = levenberg_marquardt(problem, theta, mu)
            for step in islice(iterates, policy.STEPS_PER_ESTIMATE if np.isfinite(cost) else 0):
                left *= step.cost / cost  # each estimate rescales the cost, so watch its ratios
                theta, cost, mu = step
                if monitor.record(left):
                    break
            if monitor.n_iter < before + policy.STEPS_PER_ESTIMATE:
                monitor.finish()
            problem.reestimate(theta)
    return theta


def horizons(last: int, longest_run: int) -> list[int]:
    """1, 4, 16 and so on up to `last`. From a good short run, the next is within reach."""
    stages = [1]
    while stages[-1] < last:
        longer = stages[-1] * policy.HORIZON_GROWTH
        stages.append(min(last, longer if longer < longest_run else WHOLE))
    return stages


def stage_steps(n_stages: int) -> int:
    return max(policy.STEPS, policy.ALL_STEPS // n_stages)


def step_work(n_weights: int, records: Records) -> float:
    """About how many operations one step takes."""
    row = policy.ROW_WORK + n_weights * (policy.WEIGHT_WORK + n_weights)
    return float(policy.STEP_WORK + records.n_used * records.n_outputs * row + n_weights**3)
