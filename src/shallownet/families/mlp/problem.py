"""A network's training as a problem for Levenberg-Marquardt."""

from typing import Any

import numpy as np

from shallownet.arrays import Array
from shallownet.families.mlp.losses import Squared
from shallownet.families.mlp.net import Net
from shallownet.families.mlp.passes import Point, Tangent
from shallownet.families.mlp.sums import Held, RowSums
from shallownet.solvers.cholesky import cholesky, cholesky_solve, inverse_factor
from shallownet.solvers.normal import DualEquations, NormalEquations

# Rounding errors of JᵀJ, as a share of its diagonal. Less damping than this means nothing.
_ROUNDING = {np.float32: 3e-7, np.float64: 1e-15}
_CLOSE_FIT = 0.02  # a squared error, as a share of the targets' variance
# In a close fit, a step is corrected up to so many times, each by less than this share of its
# squared length. In noise that gains nothing.
_CORRECTIONS, _LARGEST_CORRECTION = 3, 0.5
_ROWS_A_WEIGHT = {False: 6, True: 18}  # enough for JᵀJ, by whether the fit is close


def prefers_dual(n_residuals: int, n_weights: int) -> bool:
    return 2 * n_residuals < n_weights and n_weights > 200


class NetworkProblem:
    """cost = Σ rows' loss + ½ Σ decay_i θ_i². The caller replaces `state` between steps."""

    def __init__(self, state: Net, rows: RowSums) -> None:
        self.state, self.rows = state, rows
        self.data_loss = np.inf
        self.stiffness = state.stiffness
        self._local: NormalEquations | DualEquations | None = None
        self._start, self._tangents = state.theta, list[Tangent]()

    def linearize(self, theta: Array, dtype: Any = None) -> NormalEquations | DualEquations:
        point, rows, decay = self._at(theta), self.rows, self.state.decay
        pull = decay * theta
        penalty = 0.5 * float(pull @ theta)
        n_residuals = rows.n_rows * point.loss.n_roots(point.net.sizes[-1])
        if isinstance(rows, Held):
            self._start = theta
            self._tangents = [batch.tangent(point.net, theta) for batch in rows.batches]
        if isinstance(rows, Held) and prefers_dual(n_residuals, theta.size):
            value, slope = rows.sum(point.value_and_gradient)
            J = np.hstack([J for batch in rows.batches for J in point.jacobians(batch)]).T
            free = self._free(theta, slope + pull)
            ridge = decay + 1e-12 * _column_norms(J)
            J = J if free.all() else J * free
            self._local = DualEquations(
                value + penalty, (slope + pull) * free, J, ridge, rows.weight
            )
            return self._local
        dtype = dtype or self._precision()
        enough = theta.size * _ROWS_A_WEIGHT[self._is_close(self.data_loss)]
        value, slope, gram = rows.normal_equations(point, dtype, enough)
        free = self._free(theta, slope + pull)
        gram[~free] = gram[:, ~free] = 0.0
        diagonal = gram.reshape(-1)[:: theta.size + 1]
        self.stiffness = diagonal / rows.weight
        diagonal += decay + _ROUNDING[dtype] * diagonal
        self._local = NormalEquations(value + penalty, (slope + pull) * free, gram, rows.weight)
        return self._local

    def trial(self, theta: Array) -> tuple[Array, float]:
        with np.errstate(over="ignore", invalid="ignore"):  # a wild trial is simply rejected
            if self.state.architecture.directions:
                theta = self.state.architecture.allowed(theta)
            elif self.state.loss == Squared() and isinstance(self.rows, Held):
                theta = self._with_best_output_layer(self._curved(theta, self.rows))
            self.data_loss = self.rows.sum(self._at(theta).value)
            return theta, self.data_loss + 0.5 * float((self.state.decay * theta) @ theta)

    def determined(self) -> Array | None:
        """For each weight, 1 − decay·(curvature⁻¹)_ii: the share of it that the data decide."""
        local = self._local
        if isinstance(local, DualEquations):
            scaled = local.jacobian / np.sqrt(local.ridge)
            factor = cholesky(scaled @ scaled.T, 1.0)
            return None if factor is None else _column_norms(inverse_factor(factor) @ scaled)
        assert local is not None
        factor = cholesky(local.curvature, 0.0)
        if factor is None:  # without the damping, single precision may not have been enough
            local = self.linearize(self.state.theta, np.float64)
            assert isinstance(local, NormalEquations)
            factor = cholesky(local.curvature, 0.0)
        if factor is None:
            return None
        ridge = local.curvature.diagonal() - self.stiffness * self.rows.weight
        return np.clip(1 - ridge * _column_norms(inverse_factor(factor)), 0.0, 1.0)

    def _is_close(self, cost: float) -> bool:
        """By the noise's variance, or before that has been estimated, by a far lower cost."""
        return bool(min(self.state.variance, 8 * cost / self.rows.weight) < _CLOSE_FIT)

    def _free(self, theta: Array, slope: Array) -> Array:
        """Flags of the weights that may move: not those pressed against a bound of their sign."""
        return np.asarray((theta != 0) | (self.state.architecture.signs * slope <= 0))

    def _at(self, theta: Array) -> Point:
        return Point(self.state.architecture, self.state.loss, theta)

    def _precision(self) -> type[np.floating]:
        """Single precision is twice as fast, and enough while damping and decay cover its errors.

        Its errors also keep the damping from falling, so a nearly exact fit needs a wide margin.
        """
        held_down = self.state.decay / self.rows.weight + self.state.mu
        margin = 30 if self.state.variance < 1e-4 else 0.3
        enough = (held_down > margin * _ROUNDING[np.float32] * self.stiffness).all()
        return np.float32 if enough and isinstance(self.rows, Held) else np.float64

    def _curved(self, theta: Array, rows: Held) -> Array:
        """Geodesic acceleration (Transtrum and Sethna): the errors at the step's end, taken back
        through the Jacobian of its start, bend the step along a curved valley."""
        if self._local is None or not self._is_close(self._local.cost):
            return theta
        for _ in range(_CORRECTIONS):
            point, step = self._at(theta), theta - self._start
            pairs = zip(self._tangents, rows.batches, strict=True)
            slope = sum(tangent.gradient(point.slope(batch)) for tangent, batch in pairs)
            more = self._local.correction(step, slope + self.state.decay * theta)
            if not more @ more < _LARGEST_CORRECTION * (step @ step):
                break
            theta = theta + more
        return theta

    def _with_best_output_layer(self, theta: Array) -> Array:
        """Variable projection. Solving for a correction keeps digits that the normal equations
        would lose, and damping it keeps nearly equal units from getting huge opposite weights."""
        architecture = self.state.architecture
        slope, gram = self.rows.sum(self._at(theta).output_equations)
        decay = architecture.layers(self.state.decay)[-1][:, :1]
        damping = self.state.mu * self.rows.weight + _ROUNDING[np.float64] * gram.diagonal()
        factor = cholesky(gram, decay[:, 0] + damping)
        if factor is None:
            return theta
        theta = theta.copy()
        layer = architecture.layers(theta)[-1]
        layer -= cholesky_solve(factor, slope + decay * layer)
        return theta


def _column_norms(matrix: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->j", matrix, matrix))
