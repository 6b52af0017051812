"""Linear equalities among the inputs, kept by working some inputs out from the others."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr

from shallownet.arrays import Array

_ROUNDING = 1e-9  # of what a side can vary by: a smaller difference between the sides is none


@dataclass(frozen=True, eq=False)
class Equalities:
    """weights·x = totals, with (m, d) weights scaled so that each side varies by about 1.

    Attributes:
        texts: the equalities as they were written.
        dependent: the positions of the inputs that are worked out from the others.
    """

    texts: tuple[str, ...]
    weights: Array
    totals: Array
    dependent: Array

    @classmethod
    def of(
        cls, texts: tuple[str, ...], weights: Array, totals: Array, spans: Array, continuous: Array
    ) -> "Equalities":
        """For inputs with (d,) ranges `spans`. The widest continuous ones become dependent, since
        they can most often make up for the others."""
        reach = np.abs(weights) @ spans
        reach = np.where(reach > 0, reach, np.abs(totals) + 1e-300)
        weights, totals = weights / reach[:, None], totals / reach
        room = weights * spans
        order = qr(room * np.where(continuous, 1.0, 1e-6), mode="r", pivoting=True)[1]
        return cls(texts, weights, totals, order[: np.linalg.matrix_rank(room)])

    def lack(self, x: Array) -> Array:
        """(n, m) what each left side lacks of its total."""
        return np.asarray(self.totals - x @ self.weights.T)

    def misfit(self, x: Array) -> Array:
        """(n,) how far the rows are from keeping the equalities: 0 if they do."""
        return np.asarray(np.maximum(np.abs(self.lack(x)) - _ROUNDING, 0).sum(axis=1))

    def solved(self, x: Array) -> Array:
        """(n, dependent) the values that the dependent inputs need, whatever their bounds."""
        steps = self.lack(x) @ np.linalg.pinv(self.weights[:, self.dependent]).T
        return np.asarray(x[:, self.dependent] + steps)
