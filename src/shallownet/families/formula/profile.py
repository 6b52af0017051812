"""Profile-likelihood intervals, which follow the real shape of the cost and not a parabola."""

from functools import cache

import numpy as np
from scipy.optimize import brentq

from shallownet import progress
from shallownet.arrays import Array
from shallownet.families.formula import policy
from shallownet.families.formula.refine import Minimum, refine
from shallownet.families.formula.statistics import Statistics
from shallownet.fitting.monitor import Deadline


def profile_intervals(found: Minimum, statistics: Statistics, quantiles: Array) -> Array:
    """(p, 2) limits at which the best cost over the other parameters has risen by rise·t²,
    for each parameter's t among the (p,) `quantiles`.

    A limit is the parameter's bound, or infinite, if the cost never rises that far. It is NaN
    where the valley is too broken to follow.
    """
    stderr = statistics.stderr
    limits = found.theta[:, None] + (quantiles * stderr)[:, None] * [-1.0, 1.0]
    exact = not (statistics.noise > 100 * found.problem.rounding and statistics.rise > 0)
    if exact:  # there is no noise to trace
        return np.asarray(limits)
    lengths = found.problem.unbounded().linearize(found.theta).lengths
    for j in np.flatnonzero(found.problem.free).tolist():
        progress.report(f"profiling {found.problem.layout.names[j]}")
        size = abs(found.theta[j]) or 1.0
        stride = stderr[j] if np.isfinite(stderr[j]) else statistics.noise / lengths[j]
        stride = size / 2 if statistics.undetermined[j] or not np.isfinite(stride) else stride
        for side, way in enumerate((-1, 1)):
            rise = statistics.rise * statistics.design_effects[j]
            limits[j, side] = _Trace(found, j, rise, quantiles[j]).limit(way * stride)
        if progress.cancelled():  # refits that were cut short would give wrong limits
            limits[j:] = np.nan
            break
    return np.asarray(limits)


class _Trace:
    """Walks one parameter away from its estimate, refitting the others from the last point."""

    def __init__(self, found: Minimum, j: int, rise: float, quantile: float) -> None:
        self._found, self._j, self._rise, self._quantile = found, j, rise, quantile
        self._inside, self._refits = found.theta, 0

    def limit(self, stride: float) -> float:
        problem, j = self._found.problem, self._j
        bound = float(problem.high[j] if stride > 0 else problem.low[j])
        farthest = policy.PROFILE_STRIDES * abs(stride)
        while self._refits < policy.PROFILE_REFITS:
            near = self._inside[j]
            if near == bound or abs(stride) > farthest:
                return bound
            far = float(np.clip(near + stride, problem.low[j], problem.high[j]))
            excess = cache(self._excess)  # a value's sign mustn't change as the last point moves
            if excess(near) >= 0:
                return float(near)
            if excess(far) < 0:
                stride *= 1.6
                continue
            # A runaway estimate can be many orders of magnitude from its limit.
            digits = max(1e-8 * abs(stride) / max(abs(near), abs(stride)), 1e-15)
            crossing = brentq(
                excess, near, far, xtol=1e-30 * abs(stride), rtol=digits, maxiter=100, disp=False
            )
            if (
                self._excess(crossing + 0.01 * min(abs(stride), abs(crossing)) * np.sign(stride))
                >= 0
            ):
                return float(crossing)
            stride /= 2  # the refit had lost the valley on so long a stride
        return np.nan

    def _excess(self, value: float) -> float:
        """τ − t, for τ = √(rise in cost / rise per standard error), capped to keep it finite."""
        self._refits += 1
        theta = self._inside.copy()
        theta[self._j] = value
        if not self._found.problem.low[self._j] <= value <= self._found.problem.high[self._j]:
            return self._quantile
        problem = self._found.problem.holding(np.arange(len(theta)) == self._j, theta)
        if not np.isfinite(problem.trial(theta)[1]):
            return self._quantile
        best = refine(problem, theta, policy.REFIT_STEPS, Deadline())
        tau = np.sqrt(max(best.local.cost - self._found.local.cost, 0.0) / self._rise)
        if tau < self._quantile:
            self._inside = best.theta
        return float(min(tau - self._quantile, self._quantile))
