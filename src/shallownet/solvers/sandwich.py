"""Confidence limits of least-squares estimates where the noise is not of one size.

The textbook pools all residuals into one variance. If the noisy rows are also those that pull
hardest on an estimate, its limits are too narrow. White's sandwich lets each row bring its own.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from shallownet.arrays import Array

#: What a summary says where its limits come from here.
UNEVEN = "The noise is uneven. The intervals allow for that, and the standard errors don't."
_FEWEST_SPARE_ROWS = 12  # fewer residuals can't contradict the textbook
_BY_CHANCE = 0.05  # at most so often is even noise taken for uneven, which costs little
_MATTERS = 1.25  # a variance that is off by less changes a 95% coverage by under 3%
_NO_RESIDUAL = 1 - 1e-8  # a row with more leverage is fitted exactly, whatever its noise


@dataclass(frozen=True, eq=False)
class Sandwich:
    """For each of p estimates, what becomes of the textbook's interval.

    Attributes:
        inflation: (p,) factors on the variances, by MacKinnon and White's HC3.
        dof: (p,) Satterthwaite's degrees of freedom: few, where few rows decide a variance.
    """

    inflation: Array
    dof: Array

    def quantiles(self, level: float) -> Array:
        """(p,) half-widths of the intervals, in the textbook's standard errors."""
        return np.asarray(stdtrit(self.dof, (1 + level) / 2) * np.sqrt(self.inflation))


def uneven_noise(influence: Array, leverage: Array, residuals: Array) -> Sandwich | None:
    """The sandwich, or None if nothing shows noise that is uneven enough to matter.

    Args:
        influence: (n, p) derivatives of the estimates with respect to each row's target.
        leverage: (n,) the diagonal of the hat matrix.
        residuals: (n,). With weights, the targets and residuals are those times √weight.
    """
    informative = leverage < _NO_RESIDUAL
    slack = np.where(informative, 1 - leverage, 1.0)
    dof = len(residuals) - leverage.sum()
    if dof < _FEWEST_SPARE_ROWS - 0.5 or not residuals.any():
        return None
    residuals = residuals / np.abs(residuals).max()
    residuals = residuals / np.sqrt(residuals @ residuals / dof)
    peaks = np.abs(influence).max(axis=0)
    moved = np.isfinite(peaks) & (peaks > 0)
    pulls = influence[:, moved] / peaks[moved]
    sizes = np.abs(residuals) / np.sqrt(slack)
    if not _follows(sizes[informative], pulls[informative]):
        return None
    parts = pulls**2 * np.where(informative, (residuals / slack) ** 2, 1.0)[:, None]
    variances = np.maximum(parts.sum(axis=0), 1e-100)
    inflation, dofs = np.ones(len(peaks)), np.full(len(peaks), dof)
    inflation[moved] = variances / np.sum(pulls**2, axis=0)
    # For normal noise, the mean of a residual's fourth power is three times its variance squared.
    dofs[moved] = 3 / np.maximum(np.sum((parts / variances) ** 2, axis=0), 3 / dof)
    if np.abs(np.log(inflation)).max() < np.log(_MATTERS):
        return None
    return Sandwich(inflation, dofs)


def _follows(sizes: Array, pulls: Array) -> bool:
    """Glejser's test, with Bonferroni's correction: whether the residuals' (n,) sizes correlate
    with any of the (n, p) pulls, or with its square."""
    trends = np.hstack([pulls, pulls**2])
    trends -= trends.mean(axis=0)
    lengths, centered = np.linalg.norm(trends, axis=0), sizes - sizes.mean()
    varies = lengths > 1e-8
    if not varies.any() or centered.std() < 1e-8:
        return False
    r = np.max(np.abs(centered @ trends)[varies] / lengths[varies]) / np.linalg.norm(centered)
    t = r * np.sqrt((len(sizes) - 2) / max(1 - r * r, 1e-16))
    return bool(2 * stdtr(len(sizes) - 2, -t) * varies.sum() < _BY_CHANCE)
