"""The output weights of a layer of Gaussians, and what its leave-one-out residuals tell."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from shallownet.arrays import Array
from shallownet.families.linear.basis import Basis, first_best, leverage_stages, penalties
from shallownet.fitting.rows import Dataset, Rows
from shallownet.functions import (
    Function,
    Radial,
    Scale,
    Uncertainty,
)
from shallownet.solvers.cholesky import cholesky, inverse_factor
from shallownet.solvers.ridge import RidgePath, Solution
from shallownet.validation.probabilities import platt_scaling

#: Weights this large, for targets of spread 1, cancel with a rounding error of about 1e-10.
MAX_WEIGHT_NORM = 3e5
_JITTER = 1e-9
_LEVERAGE_VALUES = 60_000  # about 1.3 MB of a model file


def penalty_root(radial: Radial) -> Array:
    """Lower L with L·Lᵀ = G₀, the Gaussians' overlaps. wᵀG₀w measures a network's roughness."""
    variances = radial.widths[:, None] ** 2 + radial.widths**2
    exponent = -cdist(radial.centers, radial.centers, "sqeuclidean") / variances
    if np.ptp(radial.widths) > 0:
        d = radial.centers.shape[1]
        exponent += d / 2 * np.log(2 * np.outer(radial.widths, radial.widths) / variances)
    factor = cholesky(np.exp(np.maximum(exponent, -80.0)), _JITTER)
    assert factor is not None  # overlaps are inner products, and the jitter outweighs rounding
    return factor


@dataclass(frozen=True, eq=False)
class RBFNetwork:
    """Gaussians with their best weights, for targets in standard units.

    Attributes:
        alphas: falling penalties. The last is the one in use.
        mse: (k,) mean squared errors on the training rows.
        left_out_mse: (k,) the same, with each row left out of the fit in turn.
    """

    basis: Basis
    radial: Radial
    path: RidgePath
    alphas: Array
    solution: Solution
    mse: Array
    left_out_mse: Array

    @property
    def alpha(self) -> float:
        return float(self.alphas[-1])

    @property
    def size(self) -> int:
        return len(self.radial.centers)

    @property
    def cancels(self) -> bool:
        """Whether the weights are so large that predictions lose digits."""
        weights = self.solution.weights
        return bool(np.linalg.norm(weights) > 1.01 * MAX_WEIGHT_NORM * np.sqrt(weights.shape[1]))

    def platt_scaling(self, data: Dataset) -> tuple[float, Array]:
        """The t and b for which softmax(t·outputs + b) best predicts each left-out row's class."""
        return platt_scaling(data.y - self._left_out_residuals(data), data)

    def rough_intervals(self, data: Dataset, spread: Array) -> tuple[Uncertainty, Array, Array]:
        """For targets of this spread, with the rows' leave-one-out residuals and leverages."""
        row_weight = float(data.weights.mean())
        root = self.solution.root[:, : _LEVERAGE_VALUES // self.size]
        function = self.basis.features.then(*leverage_stages(self.path.system, root, row_weight))
        leverage = function(data.X)
        leverage /= np.maximum(1 - leverage * data.weights[:, None] / row_weight, 1e-9)  # left out
        residuals = self._left_out_residuals(data) * spread
        noise = np.sqrt(np.mean(residuals**2 / (1 + leverage), axis=0))
        rough = Uncertainty.of_least_squares(function.n_inputs, noise, None, function)
        return rough, residuals, np.broadcast_to(leverage, residuals.shape)

    def _left_out_residuals(self, data: Dataset) -> Array:
        return self.basis.left_out_residuals(data, self.path, self.alphas)


@dataclass(frozen=True, eq=False)
class Weigher:
    """Finds the output weights for any Gaussians of one fit.

    Attributes:
        judges: training rows, whose leave-one-out error picks α unless `alpha` is given.
        goal: (k,) mean squared training errors that the chosen α must not spoil.
    """

    inputs: Scale
    targets: Scale
    judges: Dataset
    alpha: float | None
    goal: Array | None

    def __call__(self, radial: Radial, rows: Rows, like: RBFNetwork | None) -> RBFNetwork:
        """`like` is a similar network, which tells whether the quicker factorization may do."""
        features = Function(self.inputs.gain.size, (self.inputs, radial))
        basis = Basis(features, Function(self.targets.gain.size, (self.targets,)))
        system = basis.system(rows)
        whitener = inverse_factor(penalty_root(radial)).T
        if like and len(radial.widths) > 100 and like.path.hides_rounding(like.alpha / 10):
            network = self._along(RidgePath.coarse(system, whitener), basis, radial)
            if network.path.hides_rounding(network.alpha):
                return network
        rounding = 1e-15 / np.sqrt(system.bias_leverage)
        return self._along(RidgePath.of(system, whitener, 1e-15, rounding), basis, radial)

    def _along(self, path: RidgePath, basis: Basis, radial: Radial) -> RBFNetwork:
        alphas = penalties(path, per_decade=2, lowest=1e-4)
        if self.alpha is None:
            alphas = alphas[: max(1, np.count_nonzero(path.weight_norms(alphas) < MAX_WEIGHT_NORM))]
        else:
            alphas = np.r_[alphas[alphas > self.alpha], self.alpha]
        errors = basis.left_out_errors(self.judges, path, alphas)
        luck = 1 / len(self.judges)
        first = first_best(errors.sum(axis=1), luck) if self.alpha is None else len(alphas) - 1
        for best in range(first, len(alphas)):
            solution = path.solve(alphas[best])
            mse = solution.rss * path.system.bias_leverage
            if self.goal is None or (mse <= self.goal).all():
                break
        return RBFNetwork(basis, radial, path, alphas[: best + 1], solution, mse, errors[best])
