"""Move centers and widths by Levenberg-Marquardt, solving for the output weights at each step."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from shallownet.arrays import Array, row_blocks
from shallownet.families.rbf.network import penalty_root
from shallownet.fitting.monitor import Monitor
from shallownet.fitting.rows import Dataset
from shallownet.functions import Radial
from shallownet.solvers.lm import levenberg_marquardt
from shallownet.solvers.normal import NormalEquations
from shallownet.validation import plan

#: centers × (inputs + 1)
MAX_PARAMETERS = 3000
_MIN_ROWS_TO_HOLD_OUT = 50
_HELD_OUT_SHARE = 0.2
_LOG_WIDTH_RANGE = 5.0


@dataclass(frozen=True, eq=False)
class Refinement:
    """cost(θ) = ½ min over w and b of Σ weight·(y − φ·w − b)² + |penalty·w|².

    θ has a row per Gaussian, flattened: its center, then the logarithm of its width.
    """

    data: Dataset
    start: Radial
    penalty: Array

    @property
    def theta(self) -> Array:
        return np.column_stack([self.start.centers, np.log(self.start.widths)]).ravel()

    def radial(self, theta: Array) -> Radial:
        table = theta.reshape(len(self.start.centers), -1)
        return replace(self.start, centers=table[:, :-1], widths=np.exp(table[:, -1]))

    def trial(self, theta: Array) -> tuple[Array, float]:
        if not np.isfinite(theta).all():
            return theta, np.inf
        table, origin = theta.reshape(len(self.start.centers), -1).copy(), np.log(self.start.widths)
        table[:, -1] = np.clip(table[:, -1], origin - _LOG_WIDTH_RANGE, origin + _LOG_WIDTH_RANGE)
        residual = self._solve(self.radial(table))[2]
        return table.ravel(), 0.5 * float(np.vdot(residual, residual))

    def error(self, theta: Array, data: Dataset) -> float:
        """The mean squared error on any rows."""
        radial = self.radial(theta)
        weights = self._solve(radial)[1]
        residual = data.y - radial.forward(data.X) @ weights[1:] - weights[0]
        return float(np.average((residual**2).mean(axis=1), weights=data.weights))

    def linearize(self, theta: Array) -> NormalEquations:
        """Kaufman's Jacobian: that of fixed weights, less the part that new weights can undo."""
        radial = self.radial(theta)
        q, weights, residual = self._solve(radial)
        gradient, curvature = np.zeros(theta.size), np.zeros((theta.size, theta.size))
        for w, e in zip(weights[1:].T, residual.T, strict=True):
            undone = np.zeros((q.shape[1], theta.size))
            for rows in row_blocks(len(self.data), 1024):
                jacobian = _jacobian(radial, w, self.data[rows])
                gradient -= e[rows] @ jacobian
                curvature += jacobian.T @ jacobian
                undone += q[rows].T @ jacobian
            curvature -= undone.T @ undone
        # A center's step is measured in its own width.
        damping = np.ones((len(radial.widths), self.data.X.shape[1] + 1))
        damping[:, :-1] /= radial.widths[:, None] ** 2
        cost = 0.5 * float(np.vdot(residual, residual))
        return NormalEquations(cost, gradient, curvature, damping.ravel() * self.data.weights.sum())

    def _solve(self, radial: Radial) -> tuple[Array, Array, Array]:
        """Q of the penalized basis, the bias above the weights, and the residuals."""
        root, size = np.sqrt(self.data.weights)[:, None], len(self.penalty)
        basis = np.block(
            [[root, root * radial.forward(self.data.X)], [np.zeros((size, 1)), self.penalty]]
        )
        targets = np.vstack([root * self.data.y, np.zeros((size, self.data.y.shape[1]))])
        q, r = linalg.qr(basis, mode="economic")
        along = q.T @ targets
        return q, linalg.solve_triangular(r, along), targets - q @ along


def _jacobian(radial: Radial, w: Array, block: Dataset) -> Array:
    """√weight · d output / dθ, for one output with the weights w."""
    phi = radial.forward(block.X)
    by_exponent = phi * (w - (phi @ w)[:, None] if radial.normalize else w)
    by_exponent *= np.sqrt(block.weights)[:, None] / radial.widths**2
    apart = block.X[:, None, :] - radial.centers
    slopes = np.concatenate([apart, (apart**2).sum(axis=2, keepdims=True)], axis=2)
    slopes *= by_exponent[:, :, None]
    return slopes.reshape(len(block), -1)


def refined(
    radial: Radial, alpha: float, data: Dataset, monitor: Monitor, rng: np.random.Generator
) -> Radial:
    """The Gaussians at the step with the least error on a held-out fifth of the rows."""
    held_out = None
    if len(np.unique(data.X, axis=0)) >= _MIN_ROWS_TO_HOLD_OUT:
        data, held_out = plan.holdout(data, _HELD_OUT_SHARE, False, rng)
    # The penalty stays that of the start. The floor on it keeps merging centers from cancelling.
    floor = 1e-9 * np.sqrt(data.weights.sum()) * np.eye(len(radial.widths))
    problem = Refinement(data, radial, np.sqrt(alpha) * penalty_root(radial).T + floor)

    def record(theta: Array, cost: float) -> bool:
        validation = None if held_out is None else problem.error(theta, held_out)
        loss = 2 * cost / (data.weights.sum() * data.y.shape[1])
        return monitor.record(loss, theta, validation) is not None

    if not record(*problem.trial(problem.theta)):
        for iterate in levenberg_marquardt(problem, problem.theta, mu=1e-3):
            if record(iterate.theta, iterate.cost):
                break
    return radial if monitor.best_theta is None else problem.radial(monitor.best_theta)
