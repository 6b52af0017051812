"""A length scale per input, from the evidence of a network with a center on every row.

That network is a Gaussian process, y ~ N(0, v·(G + α/weights)), and its best scales suit
networks with fewer centers too, because they share its penalty.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from shallownet import progress
from shallownet.arrays import Array
from shallownet.families.rbf.policy import ROWS_PER_SCALE
from shallownet.fitting.monitor import Deadline
from shallownet.fitting.rows import Dataset
from shallownet.solvers.cholesky import cholesky, cholesky_solve

_LOG_ALPHA_OF_NO_NOISE = np.log(1e-8)
_LOG_ALPHA = (np.log(1e-10), np.log(1e2))
_LOG_GAIN = (np.log(1e-4), np.log(1e3))


class _OutOfTime(Exception):
    pass


def gaussians(points: Array, centers: Array) -> Array:
    """exp(−|point − center|²/2) by one matrix product: quick, and good to about 1e-13."""
    exponent: Array = points @ centers.T
    exponent -= 0.5 * (points**2).sum(axis=1)[:, None]
    exponent -= 0.5 * (centers**2).sum(axis=1)
    np.clip(exponent, -80.0, 0.0, out=exponent)  # subnormal numbers would slow the products
    return np.exp(exponent, out=exponent)


@dataclass
class Evidence:
    """−log evidence per row and output, of θ = (log gains, log α). It remembers its best point.

    Input j has gain number `groups[j]`. Log gains have a standard normal prior about their mean.
    """

    data: Dataset
    deadline: Deadline
    groups: Array
    best: Array
    least: float = np.inf

    def value(self, theta: Array, kernel: Array) -> tuple[float, Array, Array]:
        """The cost, the Cholesky factor of C = G + α/weights, and C⁻¹y / √(yᵀC⁻¹y)."""
        y, noise = self.data.y, np.exp(theta[-1]) * self.data.weights.mean() / self.data.weights
        while (factor := cholesky(kernel, noise)) is None:
            noise = 10 * noise
        solved = cholesky_solve(factor, y)
        misfit = float(np.vdot(y, solved))
        cost = np.log(misfit) / 2 + np.log(factor.diagonal()).mean()
        cost += theta[:-1].var() * (theta.size - 1) / (2 * len(self.data))
        if cost < self.least:
            self.best, self.least = theta.copy(), cost
        return cost, factor, solved / np.sqrt(misfit)

    def with_gradient(self, theta: Array) -> tuple[float, Array]:
        if self.deadline.check():
            raise _OutOfTime
        progress.report("choosing length scales")
        points = self.data.X * np.exp(theta[self.groups])
        kernel = gaussians(points, points)
        cost, factor, solved = self.value(theta, kernel)
        # d cost = ½ Σ (C⁻¹/n − solved·solvedᵀ) ∘ dC
        upper, _ = lapack.dpotri(factor.T, lower=False, overwrite_c=True)
        pull = (upper + upper.T) / len(self.data) - solved @ solved.T
        pull.flat[:: len(pull) + 1] -= upper.diagonal() / len(self.data)
        weights = self.data.weights
        by_alpha = np.exp(theta[-1]) * weights.mean() * (pull.diagonal() / weights).sum() / 2
        pull *= kernel
        by_gain = ((pull @ points) * points).sum(axis=0) - pull.sum(axis=1) @ points**2
        by_gain = np.bincount(self.groups, by_gain)
        return cost, np.r_[by_gain + (theta[:-1] - theta[:-1].mean()) / len(self.data), by_alpha]

    def descended(self, evaluations: int) -> Self:
        bounds = [_LOG_GAIN] * (self.best.size - 1) + [_LOG_ALPHA]
        options = {"maxfun": evaluations, "ftol": 1e-4, "gtol": 1e-3, "maxls": 5}
        with suppress(_OutOfTime):
            minimize(self.with_gradient, self.best, jac=True, bounds=bounds, options=options)
        return self


def learned_gains(
    data: Dataset, per_input: bool, n_rows: int, rng: np.random.Generator, deadline: Deadline
) -> tuple[Array, int]:
    """(d,) reciprocal length scales for rows with centered targets, and how many are distinct.

    The evidence is that of `n_rows` of them.
    """
    d = data.X.shape[1]
    radius = np.sqrt(data.X.var(axis=0).sum())
    data = Dataset(data.X / (radius or 1.0), data.y, data.weights)
    few = data.sample(n_rows, rng)
    if radius == 0 or not few.y.any():
        return np.full(d, 1 / (radius or 1.0)), 0
    evidence = _one_scale(few, deadline)
    if per_input and d > 1:
        evidence = _own_scales(evidence)
    if evidence.groups.any() and evidence.best[-1] < _LOG_ALPHA_OF_NO_NOISE and few is not data:
        # Without noise, every further row shows finer detail along some inputs.
        more = data.sample(2 * n_rows, rng)
        evidence = Evidence(more, deadline, evidence.groups, evidence.best).descended(10)
    return np.exp(evidence.best[evidence.groups]) / radius, evidence.best.size - 1


def _one_scale(data: Dataset, deadline: Deadline) -> Evidence:
    """A coarse grid comes first, for the evidence has a second optimum that calls it all noise."""
    evidence = Evidence(data, deadline, np.zeros(data.X.shape[1], dtype=int), np.array([0.0, -4.0]))
    for log_gain in np.log(3.0) * np.array([0, 1, -1, 2, 3, 4]):
        if deadline.check():
            break
        points = data.X * np.exp(log_gain)
        kernel = gaussians(points, points)
        for log_alpha in -1.0, -5.0, -12.0:
            evidence.value(np.array([log_gain, log_alpha]), kernel)
    return evidence.descended(8)


def _own_scales(shared: Evidence) -> Evidence:
    """Give inputs scales of their own, where that gains more evidence than chance would."""
    data, deadline = shared.data, shared.deadline
    n, d = data.X.shape
    start = np.r_[np.full(d, shared.best[0]), shared.best[1]]
    each = Evidence(data, deadline, np.arange(d), start).descended(30)
    choices, price = [shared, each], 0.5

    def cost(choice: Evidence) -> float:
        return float(n * choice.least + price * choice.best.size)

    if n < ROWS_PER_SCALE * d:
        # So many scales can fit the noise. Try the strongest few, with one scale for the rest.
        order, price = np.argsort(-each.best[:-1], kind="stable"), 1 + np.log(d) / 2
        for count in 2 ** np.arange(min(6, int(np.log2(d - 1)) + 1)):
            groups = np.zeros(d, dtype=int)
            groups[order[:count]] = 1 + np.arange(count)
            rest = np.median(each.best[order[count:]])
            start = np.r_[rest, each.best[order[:count]], max(each.best[-1], -5.0)]
            choices.append(Evidence(data, deadline, groups, start).descended(12))
            if len(choices) > 4 and cost(choices[-1]) > cost(choices[-2]) > cost(choices[-3]):
                break
    return min(choices, key=cost)
