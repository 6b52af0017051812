"""A curve, its data and its bounds, as a problem for Levenberg-Marquardt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import isfinite, sqrt

import numpy as np

from shallownet.arrays import Array, row_blocks
from shallownet.families.formula import policy
from shallownet.families.formula.factors import ParameterLayout
from shallownet.families.formula.mean_function import MeanFunction
from shallownet.fitting.rows import BLOCK_ROWS, Dataset
from shallownet.functions.formula import Call, Name, Number, Program, to_text
from shallownet.solvers.qr import ScaledQR

EPSILON = float(np.finfo(float).eps)


def criterion(residuals: Array, robust: bool) -> Array:
    """What ranks fits: the squared loss, or if `robust` the sum of |r| put on the same scale.

    Huber's costs can't be compared, as each fit has its own delta.
    """
    if robust:
        return np.asarray(0.5 * np.abs(residuals).sum(axis=-1) ** 2 / residuals.shape[-1])
    return np.asarray(0.5 * np.vecdot(residuals, residuals))


@dataclass(frozen=True, eq=False)
class CurveProblem:
    """Minimize Σ ρ(r_i) for r = root_weights·(f(x; θ) − y) and low ≤ θ ≤ high.

    ρ(r) = r²/2, continued as a straight line beyond |r| = `delta` for Huber's loss. Undefined
    values are expected while fitting, so call the methods within `np.errstate`.

    Attributes:
        columns: (d, n) inputs.
        y: (n,) targets.
        root_weights: (n,) square roots of the weights, over the size of y so no square overflows.
        low, high: (p,) bounds. A parameter is fixed where they are equal.
        slots: in a global fit, the position in θ of each parameter's value for each row.
    """

    curve: MeanFunction
    layout: ParameterLayout
    columns: Array
    y: Array
    root_weights: Array
    low: Array
    high: Array
    slots: Array | None = None
    delta: float | None = None

    @classmethod
    def of(
        cls,
        curve: MeanFunction,
        layout: ParameterLayout,
        rows: Dataset,
        names: Sequence[str],
        unit: float,
        low: Array,
        high: Array,
    ) -> "CurveProblem":
        """For rows whose columns have these names, and hold levels as codes."""
        columns, slots = rows.X.T[[names.index(name) for name in curve.inputs]], None
        if layout.columns:
            slots = layout.slots(rows.X.T[[names.index(each.name) for each in layout.columns]])
        y, roots = rows.y[:, 0].copy(), np.sqrt(rows.weights) / unit
        return cls(curve, layout, columns, y, roots, low, high, slots)

    @cached_property
    def linear(self) -> Array:
        """(p,) flags of free estimates that can be solved for exactly, given the others."""
        owners = self.layout.owners
        parameters = self.curve.linear(np.unique(owners[self.free]).tolist())
        return np.asarray(np.isin(owners, parameters) & self.free)

    @cached_property
    def free(self) -> Array:
        return np.asarray(self.low < self.high)

    @cached_property
    def rounding(self) -> float:
        """The length of the residuals that rounding alone leaves."""
        return 4 * EPSILON * float(np.linalg.norm(self.root_weights * self.y))

    def subset(self, rows: Array) -> "CurveProblem":
        columns, y, roots = self.columns[:, rows], self.y[rows], self.root_weights[rows]
        slots = None if self.slots is None else self.slots[:, rows]
        return replace(self, columns=columns, y=y, root_weights=roots, slots=slots)

    def holding(self, held: Array, theta: Array) -> "CurveProblem":
        """The problem with the flagged parameters fixed at their values in `theta`."""
        low, high = np.where(held, theta, self.low), np.where(held, theta, self.high)
        return replace(self, low=low, high=high)

    def unbounded(self) -> "CurveProblem":
        return replace(
            self, low=np.full_like(self.low, -np.inf), high=np.full_like(self.low, np.inf)
        )

    def with_delta(self, delta: float | None) -> "CurveProblem":
        return replace(self, delta=delta)

    def residuals(self, theta: Array) -> Array:
        return np.asarray((self.evaluate(self.curve.value, theta)[0] - self.y) * self.root_weights)

    def cost(self, residuals: Array) -> float:
        if self.delta is None:
            return 0.5 * float(residuals.dot(residuals))
        pull = residuals.clip(-self.delta, self.delta)
        return float(pull.dot(residuals - 0.5 * pull))

    def criterion(self, theta: Array, robust: bool) -> float:
        return float(criterion(self.residuals(theta), robust))

    def baseline(self, robust: bool) -> float:
        """The criterion of a constant: the weighted mean of y, or its median."""
        y, share = self.y - self.y[0], (self.root_weights / self.root_weights.max()) ** 2
        level = np.median(y) if robust else share.dot(y) / share.sum()
        return float(criterion(self.root_weights * (y - level), robust))

    def shift_advice(self) -> str:
        """For an input that lies far from 0 and is used as it is; else nothing."""
        shifted = [arg for node in self.curve.calls("+", "-") for arg in node.args]
        for name, values in zip(self.curve.inputs, self.columns, strict=True):
            nearest = values[np.abs(values).argmin()]
            if (
                abs(nearest) > policy.FAR_FROM_ZERO * np.ptp(values) > 0
                and Name(name) not in shifted
            ):
                moved = to_text(
                    Call("-" if nearest > 0 else "+", (Name(name), Number(float(abs(nearest)))))
                )
                return f"{name} lies far from 0, so write ({moved}) in its place."
        return ""

    def resolution(self, cost: float) -> float:
        """The smallest change in a cost of this size that isn't rounding error."""
        return self.rounding * (sqrt(2 * cost) + self.rounding) + 8 * EPSILON * cost

    def trial(self, theta: Array) -> tuple[Array, float]:
        if self._bounded:
            theta = theta.clip(self.low, self.high)
        return theta, self.cost(self.residuals(theta))

    def linearize(self, theta: Array, least_scale: Array | float = 0.0) -> ScaledQR:
        system = self.system(theta)
        cost = self.cost(system[-1])
        if self.delta is not None:  # reweighted least squares has the gradient of Huber's loss
            system *= np.sqrt(self.delta / np.maximum(np.abs(system[-1]), self.delta))
        if not isfinite(np.vdot(system, system)):  # a vertical tangent gives no usable direction
            system[~np.isfinite(system)] = 0.0
        if self._bounded:
            gradient = system[:-1].dot(system[-1])
            pressed = np.where(gradient > 0, theta <= self.low, theta >= self.high)
            system[:-1][pressed] = 0.0
        if (lacking := len(theta) - len(self.y)) > 0:  # as some are fixed, or in a fold
            system = np.pad(system, ((0, 0), (0, lacking)))
        return ScaledQR(cost, system, least_scale)

    def system(self, theta: Array) -> Array:
        """(p + 1, n) weighted rows: the columns of the Jacobian, then the residuals."""
        system = self.evaluate(self.curve.linearization, theta)
        system[-1] -= self.y
        system *= self.root_weights
        return self.by_estimate(system)

    def by_estimate(self, system: Array) -> Array:
        """Slopes in each parameter become slopes in each estimate. The last row stays."""
        if self.slots is None:
            return system
        spread = np.zeros((len(self.low) + 1, len(self.y)))
        np.put_along_axis(spread, self.slots, system[:-1], axis=0)
        spread[-1] = system[-1]
        return spread

    def projected(self, theta: Array) -> Array:
        """θ with its linear part at the least-squares values. Starting from 0, no digits cancel."""
        origin = np.where(self.linear, 0.0, theta)
        local = self.unbounded().holding(~self.linear, theta).linearize(origin)
        return np.asarray(origin + local.damped_step(0.0)[0])

    def evaluate(self, program: Program, theta: Array) -> Array:
        """(trees, n) values of one of the curve's programs."""
        n = len(self.y)
        if self.slots is not None:
            return program([*self.columns, *theta[self.slots]], (n,))
        if n <= BLOCK_ROWS:
            return program([*self.columns, *theta], (n,))
        blocks = (self.columns[:, rows] for rows in row_blocks(n, BLOCK_ROWS))
        return np.hstack([program([*block, *theta], block.shape[1:]) for block in blocks])

    def evaluate_many(self, program: Program, thetas: Array) -> Array:
        """(trees, m, n) values for (m, p) parameters."""
        values = (
            thetas.T[:, :, None] if self.slots is None else thetas[:, self.slots].swapaxes(0, 1)
        )
        return program([*self.columns, *values], (len(thetas), len(self.y)))

    @cached_property
    def _bounded(self) -> bool:
        return bool(np.isfinite([self.low, self.high]).any())
