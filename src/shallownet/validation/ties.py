"""Ties among the inputs: directions in which the rows hardly vary.

A mixture's shares keep their sum, and a spectrum's channels move together. A row can break such a
tie with every value in range, and a model has then seen nothing like it.
"""

from dataclasses import dataclass

import numpy as np

from shallownet.arrays import Array

#: A mix of standardized inputs that has less spread than this is a tie.
THIN = 0.2
_EXACT = 0.002  # ties with less spread than this count as equally tight
_LEAST_TOLERANCE = 0.02  # in standard deviations: shares of 33, 33 and 33.3 are still a mixture
_USUAL = 0.99  # a quantile and not the largest, so that one corrupt row can't hide a tie
_MARGIN = 2.0  # times the usual departure, at which a tie is broken
_FEWEST_SPREADS = 4.0  # however quiet a few held-out rows were, less than this is chance
_MOST_DIRECTIONS = 8  # a random projection on so many keeps nearly all lengths within a factor 2
_BLOCKS = 20  # of rows, held out in turn


@dataclass(frozen=True, eq=False)
class PrincipalAxes:
    """Standardized rows as (scores · spreads) @ axes, with the widest spread first.

    Attributes:
        scores: (n, r), each column with a mean square of 1.
        spreads: (r,) standard deviations along the axes.
        axes: (r, d) unit vectors. With fewer rows than inputs, they don't span every direction.
    """

    scores: Array
    spreads: Array
    axes: Array

    @classmethod
    def of(cls, rows: Array) -> "PrincipalAxes":
        left, singular, axes = np.linalg.svd(rows, full_matrices=False)
        return cls(left * np.sqrt(len(rows)), singular / np.sqrt(len(rows)), axes)


def tie_weights(principal: PrincipalAxes) -> Array | None:
    """(d, m) weights, such that a standardized row z breaks a tie if |z·weights| > 1.

    None if there is no tie. Each is weighed by its own spread, so a loose one hides no tight one.
    """
    axes, thin = principal.axes, principal.spreads < THIN
    d = axes.shape[1]
    n_ties = d - np.count_nonzero(~thin)
    if n_ties == 0:
        return None
    usual = np.quantile(_held_out_departures(principal, thin), _USUAL, method="higher")
    allowed = max(_MARGIN * usual, _FEWEST_SPREADS)
    gains = 1 / np.maximum(allowed * np.hypot(principal.spreads, _EXACT), _LEAST_TOLERANCE)
    if n_ties <= _MOST_DIRECTIONS and len(axes) == d:
        return np.asarray(axes[thin].T * gains[thin])
    mixes = np.random.default_rng(0).choice([-1.0, 1.0], (d, _MOST_DIRECTIONS))
    mixes /= np.sqrt(_MOST_DIRECTIONS)
    along = axes @ mixes
    unseen = (mixes - axes.T @ along) / max(allowed * _EXACT, _LEAST_TOLERANCE)
    return np.asarray((axes[thin].T * gains[thin]) @ along[thin] + unseen)


def _held_out_departures(principal: PrincipalAxes, thin: Array) -> Array:
    """Each row's Mahalanobis distance from the rows outside its block, less its wide axes' part.

    Rows keep the ties that they define better than new rows will, above all in a wide table.
    A block holds neighbors, for a replicate would vouch for its twin. By Woodbury's identity its
    squared distances are n·diag(H·(I − H)⁻¹), where H is its part of the hat matrix.
    """
    n = len(principal.scores)
    scores = principal.scores * principal.spreads / np.hypot(principal.spreads, _EXACT)
    squares = -np.sum(scores[:, ~thin] ** 2, axis=1)
    for block in np.array_split(np.argsort(scores[:, 0], kind="stable"), min(_BLOCKS, n // 2)):
        hat = (1 + scores[block] @ scores[block].T) / n
        squares[block] += n * np.linalg.solve(np.eye(len(block)) - hat, hat).diagonal()
    return np.asarray(np.sqrt(np.maximum(squares, 0.0)))
