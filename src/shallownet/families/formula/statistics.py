"""What a minimum says about its parameters: errors, correlations, and which are undetermined."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri, stdtrit

from shallownet.arrays import Array
from shallownet.families.formula import policy
from shallownet.families.formula.problem import CurveProblem
from shallownet.families.formula.refine import HUBER_DELTA, Minimum
from shallownet.families.formula.thresholds import threshold_error, thresholds
from shallownet.fitting.rows import Dataset
from shallownet.solvers.qr import ScaledQR
from shallownet.solvers.sandwich import Sandwich, uneven_noise
from shallownet.validation import plan

_FEW_CLUSTERS = 50  # with more, each has too little leverage to matter


@dataclass(frozen=True, eq=False)
class Statistics:
    """The linear approximation at a minimum, in the problem's scaled residuals.

    Attributes:
        root: (p, rank), with root·rootᵀ = (JᵀJ)⁻¹ over the parameters that are free to move.
            With `clusters`, it is the root of the sandwich estimate instead.
        dof: rows less the rank of J and the number of thresholds.
        scatter: the residuals' standard deviation. NaN without a degree of freedom.
        noise: what the errors are based on: the known standard deviation, or else `scatter`.
        known: whether the noise was given, so that quantiles are normal and not Student's.
        variance: the covariance over (JᵀJ)⁻¹: noise², unless the loss is Huber's.
        rise: the rise in cost that one standard error makes.
        fixed, at_bound: (p,) flags of the parameters that are held, by the user or by a bound.
        unidentifiable: (p,) flags of those that can change without any change in the curve.
        inseparable: (p,) flags of those that the data can't separate from each other.
        insensitive: (p,) flags of those that have no effect on the curve, or no longer have.
        threshold_errors: (p,) errors of the parameters that only place a jump, and 0 for others.
        clusters: the number of independent groups or stretches, or 0 if the rows are independent.
        design_effects: (p,) the factors by which their dependence multiplies the variances.
    """

    root: Array
    dof: int
    scatter: float
    noise: float
    known: bool
    variance: float
    rise: float
    fixed: Array
    at_bound: Array
    unidentifiable: Array
    inseparable: Array
    insensitive: Array
    threshold_errors: Array
    clusters: int
    design_effects: Array

    @property
    def stderr(self) -> Array:
        errors = np.sqrt(self.variance) * np.hypot.reduce(self.root, axis=1, initial=0.0)
        errors += self.threshold_errors
        errors[self.unidentifiable], errors[self.at_bound], errors[self.fixed] = np.inf, np.nan, 0.0
        return np.asarray(errors)

    @property
    def correlation(self) -> Array:
        lengths = np.hypot.reduce(self.root, axis=1, initial=0.0)
        lengths[self.unidentifiable | self.at_bound | self.fixed | (lengths == 0)] = np.nan
        unit = self.root / lengths[:, None]
        return np.where(np.isnan(lengths), np.nan, (unit @ unit.T).clip(-1.0, 1.0))

    @property
    def undetermined(self) -> Array:
        return np.asarray(self.inseparable | self.insensitive)

    def quantile(self, level: float) -> float:
        """The half-width of a confidence interval, in standard errors."""
        tail = (1 + level) / 2
        if self.clusters:
            return float(stdtrit(self.clusters - 1, tail))
        return float(ndtri(tail) if self.known else stdtrit(self.dof, tail))


def statistics(found: Minimum, known_noise: float | None, rows: Dataset) -> Statistics:
    """`rows` say which of the problem's rows share a group, and their order in time."""
    problem, theta = found.problem, found.theta
    moving = (problem.low < theta) & (theta < problem.high)
    local = found.local
    if problem.delta is not None or not moving.all():
        local = problem.holding(~moving, theta).with_delta(None).linearize(theta)
    jumps = [j for j in thresholds(problem) if moving[j] and local.lengths[j] == 0]
    rank = len(local.singular) + len(jumps)
    dof = len(problem.y) - rank
    scatter = variance = rise = np.nan
    if dof > 0:
        scatter, variance, rise = _noise(found, rank)
    noise = scatter if known_noise is None else known_noise
    if known_noise is not None:
        # Huber's loss is 95% as efficient as least squares on normal noise, and 82% as curved.
        variance = noise**2 / (1.0 if problem.delta is None else 0.95)
        rise = variance / 2 * (1.0 if problem.delta is None else 0.82)

    threshold_errors = np.zeros(len(theta))
    for j in jumps:
        threshold_errors[j] = np.nan_to_num(threshold_error(problem, theta, j, 2 * rise))
    smooth = moving & (threshold_errors == 0)
    scaled_root = local.directions.T / local.singular
    root = scaled_root / local.scale[:, None]
    unidentifiable = smooth & (1 - (local.directions**2).sum(axis=0) > 1e-10)
    vague = moving & (
        np.sqrt(variance) * np.hypot.reduce(root, axis=1, initial=0.0) > np.abs(theta)
    )
    insensitive = smooth & (local.lengths == 0)
    for j in np.flatnonzero(vague & ~insensitive).tolist():
        insensitive[j] = _on_plateau(problem, theta, local, j, noise)
    inseparable = (
        unidentifiable
        | vague & (np.linalg.norm(scaled_root, axis=1) > policy.INSEPARABLE_INFLATION)
    ) & ~insensitive
    clusters, widened, design_effects = 0, root, np.ones(len(theta))
    if (
        root.size
        and noise > 100 * problem.rounding
        and (cluster := _clusters(found, rows)) is not None
    ):
        widened = root @ _sandwich(found, _orthonormal_slopes(found, root), cluster, variance)
        clusters = int(cluster.max()) + 1
        before, after = (np.hypot.reduce(each, axis=1) for each in (root, widened))
        design_effects = np.where(before > 0, after / before, 1.0) ** 2
    return Statistics(
        widened,
        dof,
        scatter,
        noise,
        known_noise is not None,
        variance,
        rise,
        fixed=~problem.free,
        at_bound=problem.free & ~moving,
        unidentifiable=unidentifiable,
        inseparable=inseparable,
        insensitive=insensitive,
        threshold_errors=threshold_errors,
        clusters=clusters,
        design_effects=design_effects,
    )


def sandwich_of(found: Minimum, errors: Statistics) -> Sandwich | None:
    """What uneven noise does to the limits. None if nothing shows any, if the noise is known, or
    if the errors allow for it already, as those of clusters do."""
    is_exact = not errors.noise > 100 * found.problem.rounding
    if errors.known or errors.clusters or is_exact or not errors.root.size:
        return None
    basis = _orthonormal_slopes(found, errors.root)
    return uneven_noise(basis @ errors.root.T, np.sum(basis**2, axis=1), _pulls(found))


def _orthonormal_slopes(found: Minimum, root: Array) -> Array:
    """J·root, of shape (n, rank). A slope that overflows counts as none."""
    slopes = found.problem.system(found.theta)[:-1].T
    slopes, root = (np.nan_to_num(part, posinf=0.0, neginf=0.0) for part in (slopes, root))
    return np.asarray(slopes @ root)


def _pulls(found: Minimum) -> Array:
    """(n,) the residuals as they act on the estimates: under Huber's loss, they are clipped."""
    residuals, delta = found.problem.residuals(found.theta), found.problem.delta
    if delta is None:
        return residuals
    return np.asarray(residuals.clip(-delta, delta) / np.mean(np.abs(residuals) <= delta))


def _clusters(found: Minimum, rows: Dataset) -> Array | None:
    """For each row, its group or its stretch of time, if residuals go together within those."""
    if rows.groups is None and rows.order is None:
        return None
    residuals = found.problem.residuals(found.theta)
    for part in replace(rows, groups=None), replace(rows, order=None):
        if plan.effective_rows(residuals, part) < policy.DEPENDENT_SHARE * len(rows):
            cluster = rows.groups
            if part.order is not None:
                cluster = plan.parts(rows, policy.STRETCHES, False, np.random.default_rng(0))
            cluster = np.unique(np.asarray(cluster), return_inverse=True)[1]
            return cluster if cluster.any() else None
    return None


def _sandwich(found: Minimum, basis: Array, cluster: Array, variance: float) -> Array:
    """What widens the root to the cluster-robust covariance, for the orthonormal `basis` J·root,
    with Bell and McCaffrey's correction for leverage.

    No direction is narrowed, as few clusters can't vouch for that.
    """
    pulls = _pulls(found)
    scores = np.column_stack([np.bincount(cluster, column * pulls) for column in basis.T])
    for g in range(len(scores) if len(scores) <= _FEW_CLUSTERS else 0):
        _, lengths, axes = np.linalg.svd(basis[cluster == g], full_matrices=False)
        scores[g] = (axes @ scores[g] / np.sqrt(np.maximum(1 - lengths**2, 1e-6))) @ axes
    sizes, axes = np.linalg.eigh(scores.T @ scores / variance)
    return np.asarray(axes * np.sqrt(np.maximum(sizes, 1.0)))


def _noise(found: Minimum, rank: int) -> tuple[float, float, float]:
    """The scatter, variance and rise that the residuals imply."""
    n, delta = len(found.problem.y), found.problem.delta
    if delta is None:
        variance = 2 * found.local.cost / (n - rank)
        return variance**0.5, variance, variance / 2
    # Huber's covariance: κ²·(Σψ²/(n − p)) / mean(ψ′)², with κ for small samples.
    residuals = found.problem.residuals(found.theta)
    inliers = float(np.mean(np.abs(residuals) <= delta))
    kappa = 1 + rank / n * (1 - inliers) / inliers
    pull = residuals.clip(-delta, delta)
    variance = (kappa / inliers) ** 2 * float(pull @ pull) / (n - rank)
    return delta / HUBER_DELTA, variance, variance / 2 * inliers


def _on_plateau(problem: CurveProblem, theta: Array, local: ScaledQR, j: int, noise: float) -> bool:
    """Whether the curve hardly moves over a step in θ_j that should move it by the noise."""
    step, here = np.zeros_like(theta), problem.residuals(theta)
    step[j] = noise / local.lengths[j]
    moves = [np.linalg.norm(problem.residuals(theta + way * step) - here) for way in (1, -1)]
    return bool(noise > 100 * problem.rounding and any(move < 0.05 * noise for move in moves))
