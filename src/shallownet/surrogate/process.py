"""An RBF network with a center on every run, read as a Gaussian process."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import minimize

from shallownet.arrays import Array
from shallownet.families.rbf.scales import Evidence, gaussians
from shallownet.fitting.monitor import Deadline
from shallownet.fitting.rows import Dataset
from shallownet.solvers.cholesky import cholesky, cholesky_solve, inverse_factor

_EVIDENCE_ROWS = 300
_KNEES = (None, 1.0, 0.1)
# A few runs can't tell a short length scale from noise, so both have a weak normal prior.
_LOG_GAIN, _LOG_GAIN_SD = np.log(4.0), 1.0  # over √inputs, since distances grow so
_LOG_ALPHA, _LOG_ALPHA_SD = np.log(1e-6), 4.0
_LIMITS = (np.log(0.02), np.log(60.0)), (np.log(1e-10), np.log(10.0))


@dataclass(frozen=True)
class Warp:
    """A rising scale on which `origin` is 0. With a `knee` it is an asinh, which turns from linear
    to logarithmic so many units out: a few huge values then can't drown the small differences.
    """

    origin: float
    unit: float
    knee: float | None

    @classmethod
    def choices(cls, origin: float, unit: float) -> list["Warp"]:
        return [cls(origin, unit, knee) for knee in _KNEES]

    def __call__(self, values: Array) -> Array:
        scaled = (values - self.origin) / self.unit
        return scaled if self.knee is None else np.arcsinh(scaled / self.knee)

    def undo(self, warped: Array) -> Array:
        scaled = warped if self.knee is None else self.knee * np.sinh(warped)
        return self.origin + self.unit * scaled

    def log_slope(self, values: Array) -> float:
        """What makes the likelihoods of these values on different warps comparable."""
        if self.knee is None:
            return 0.0
        return float(-np.log(np.hypot((values - self.origin) / self.unit, self.knee)).sum())


class _NoDeadline(Deadline):
    def check(self) -> None:
        return None


@dataclass(frozen=True, eq=False)
class Process:
    """y ~ N(mean, variance · (G + α·I)), with G the Gaussians' values at the points.

    Attributes:
        points: (n, c) coordinates of the runs.
        gains: (c,) reciprocal length scales.
        alphas: (n,) each run's noise, as a share of `variance`.
        cost: −log evidence for y.
    """

    points: Array
    y: Array
    gains: Array
    alphas: Array
    mean: float
    variance: float
    cost: float

    @classmethod
    def fitted(cls, points: Array, y: Array, groups: Array) -> "Process":
        """Coordinate j has length scale number `groups[j]`."""
        mean, spread, d = float(y.mean()), float(y.std()), int(groups.max()) + 1
        center = np.r_[np.full(d, _LOG_GAIN - np.log(d) / 2), _LOG_ALPHA]
        theta, cost = center, 0.0
        if spread > 0:
            rows = np.unique(np.linspace(0, len(y) - 1, _EVIDENCE_ROWS).astype(int))
            data = Dataset(points[rows], (y[rows, None] - mean) / spread, np.ones(len(rows)))
            theta, cost = _most_probable(Evidence(data, _NoDeadline(), groups, center), center)
            cost = len(y) * (cost / len(rows) + np.log(spread))
        alphas = np.full(len(y), np.exp(theta[-1]))
        process = cls(points, y, np.exp(theta[groups]), alphas, mean, 1.0, cost)
        variance = float((y - mean) @ process._weights) / len(y)
        return replace(process, variance=variance or mean**2 or 1.0)

    @cached_property
    def _factor(self) -> Array:
        kernel, alphas = self.kernel(self.points, self.points), self.alphas
        while (factor := cholesky(kernel, alphas)) is None:
            alphas = 10 * alphas
        return factor

    @cached_property
    def _weights(self) -> Array:
        return cholesky_solve(self._factor, self.y - self.mean)

    @cached_property
    def _whitener(self) -> Array:
        return inverse_factor(self._factor)

    @property
    def noise(self) -> float:
        """The standard deviation of a run about the curve."""
        return float(np.sqrt(self.variance * self.alphas[0]))

    def kernel(self, a: Array, b: Array) -> Array:
        return gaussians(a * self.gains, b * self.gains)

    def predict(self, points: Array) -> tuple[Array, Array]:
        """The mean and standard deviation of the curve."""
        kernel = self.kernel(points, self.points)
        explained = np.square(kernel @ self._whitener.T).sum(axis=1)
        deviation = np.sqrt(self.variance * np.maximum(1 - explained, 1e-13))
        return self.mean + kernel @ self._weights, deviation

    def left_out(self) -> tuple[Array, Array]:
        """Each run's error when it is left out, and the variance expected of that."""
        precision = np.square(self._whitener).sum(axis=0)
        return self._weights / precision, self.variance / precision

    def believing(self, points: Array) -> "Process":
        """As if runs at these points had given just what it predicts: only doubt shrinks."""
        if not len(points):
            return self
        return replace(
            self,
            points=np.r_[self.points, points],
            y=np.r_[self.y, self.predict(points)[0]],
            alphas=np.r_[self.alphas, np.full(len(points), min(self.alphas[0], 1e-6))],
        )


def _most_probable(evidence: Evidence, center: Array) -> tuple[Array, float]:
    """The log gains and log α of greatest posterior density, and minus its log."""
    n, d = len(evidence.data), len(center) - 1
    precision = np.r_[np.full(d, _LOG_GAIN_SD), _LOG_ALPHA_SD] ** -2.0

    def cost(theta: Array) -> tuple[float, Array]:
        value, gradient = evidence.with_gradient(theta)
        pull = precision * (theta - center)
        return n * value + pull @ (theta - center) / 2, n * gradient + pull

    bounds, options = [_LIMITS[0]] * d + [_LIMITS[1]], {"maxfun": 40, "ftol": 1e-4}
    starts = center, np.r_[center[:-1] - 0.5, np.log(0.05)]  # exact runs, and noisy ones
    results = [minimize(cost, each, jac=True, bounds=bounds, options=options) for each in starts]
    best = min(results, key=lambda result: result.fun)
    return best.x, float(best.fun)
