"""Inputs whose sum is the same in every row, as the shares of a mixture are."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shallownet.arrays import Array

_MOST_COLUMNS = 100  # a wider table is a spectrum or an image, and no recipe
_ROUNDING = 0.02  # of the least varying share's deviation: lets 33.3 + 33.3 + 33.3 pass for 100
_DEPENDENT = 0.05  # of a column's deviation: what the others may leave of it, for a closer look


@dataclass(frozen=True)
class Mixture:
    """The inputs at the positions `columns` add up to `total`."""

    columns: tuple[int, ...]
    total: float

    def balanced(self, x: Array, low: Array, high: Array, held: Sequence[int] = ()) -> Array:
        """The (n, d) rows with the right total, if the (d,) bounds allow it. Each share that isn't
        `held` makes up for the difference in proportion to its room."""
        columns = list(self.columns)
        shares = x[:, columns]
        lack = self.total - shares.sum(axis=1, keepdims=True)
        room = np.where(lack > 0, high[columns] - shares, shares - low[columns])
        room[:, np.isin(columns, held)] = 0.0
        whole_room = np.maximum(room.sum(axis=1, keepdims=True), 1e-300)
        x = x.copy()
        x[:, columns] = shares + room * np.clip(lack, -whole_room, whole_room) / whole_room
        return x


def mixtures_in(x: Array, numeric: Array) -> tuple[Mixture, ...]:
    """The mixtures among the (d,) flagged columns of the (n, d) rows. None shares a column."""
    x = x[np.isfinite(x[:, numeric]).all(axis=1)]
    if len(x) < 3:
        return ()
    columns = np.flatnonzero(numeric & (x.min(axis=0) >= 0) & (np.ptp(x, axis=0) > 0))
    if not 1 < len(columns) <= _MOST_COLUMNS:
        return ()
    shares = x[:, columns] / x[:, columns].max()
    deviations = shares.std(axis=0)
    triangle = np.asarray(np.linalg.qr((shares - shares.mean(axis=0)) / deviations, "r"))
    found = []
    free: list[int] = []
    for j, column in enumerate(triangle.T):
        slopes = np.linalg.lstsq(triangle[:, free], column)[0]
        if np.linalg.norm(column - triangle[:, free] @ slopes) > _DEPENDENT * np.sqrt(len(x)):
            free.append(j)
            continue
        # The last share of a mixture falls by 1 with each of the others.
        partners = np.array(free)[slopes * deviations[j] / deviations[free] < -0.5]
        members = columns[[*partners, j]]
        totals = x[:, members].sum(axis=1)
        total = float(f"{np.median(totals):.12g}")
        if np.abs(totals - total).max() <= _ROUNDING * x[:, members].std(axis=0).min():
            found.append(Mixture(tuple(members.tolist()), total))
            free = [i for i in free if i not in partners]
    return tuple(found)
