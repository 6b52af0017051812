"""Adding the batches' sums over rows in memory or in a stream. No sum grows with the rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Any, TypeVar

import numpy as np

from shallownet.arrays import Array, row_blocks
from shallownet.families.mlp.passes import BATCH_ROWS, Batch, Point
from shallownet.fitting.rows import Dataset, Rows, add
from shallownet.fitting.scaling import Scaling

T = TypeVar("T")

# So many rows give the curvature as well as all of them would.
_CURVATURE_ROWS = 50_000
_GOLDEN_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def batches(rows: Dataset) -> Iterator[Batch]:
    return (Batch(rows[part]) for part in row_blocks(len(rows), BATCH_ROWS))


class Held:
    """Scaled rows in memory, kept as batches for one net."""

    def __init__(self, rows: Dataset) -> None:
        self.data = rows
        self.n_rows = len(rows)
        self.weight = float(rows.weights.sum())

    @cached_property
    def batches(self) -> list[Batch]:
        return list(batches(self.data))

    def normal_equations(self, point: Point, dtype: Any, enough: int) -> tuple[float, Array, Array]:
        """Rows beyond `enough` are added to others with random signs before JᵀJ is formed. That
        keeps its expected value, and unlike a sample it loses no rare row (a count sketch)."""
        fold = max(1, self.n_rows // max(enough, BATCH_ROWS))
        return self.sum(partial(point.normal_equations, dtype=dtype, fold=fold))

    def sum(self, work: Callable[[Batch], T]) -> T:
        return reduce(add, map(work, self.batches))


@dataclass(frozen=True, eq=False)
class Streamed:
    """Rows that are read, scaled and dropped again, block by block, on every pass."""

    rows: Rows
    scaling: Scaling
    unit_weight: float
    weight: float

    @property
    def n_rows(self) -> int:
        return len(self.rows)

    def sum(self, work: Callable[[Batch], T]) -> T:
        return self.rows.reduce(partial(_block_sum, work, self.scaling, self.unit_weight))

    def normal_equations(self, point: Point, dtype: Any, enough: int) -> tuple[float, Array, Array]:
        """In double precision and unsketched, so that partitioning can't change the result."""
        share = min(1.0, _CURVATURE_ROWS / self.n_rows)
        return self.rows.reduce(
            partial(_block_equations, point, share, self.scaling, self.unit_weight)
        )


def _block_sum(work: Callable[[Batch], T], scaling: Scaling, unit: float, block: Dataset) -> T:
    scaled = scaling.apply(Dataset(block.X, block.y, block.weights / unit))
    return reduce(add, map(work, batches(scaled)))


def _block_equations(
    point: Point, share: float, scaling: Scaling, unit: float, block: Dataset
) -> tuple[float, Array, Array]:
    """The exact loss and gradient, which fix the minimum, and JᵀJ from a share of the rows.

    Those rows are picked by a hash of their values, so the same ones wherever they lie.
    """
    value, slope = _block_sum(point.value_and_gradient, scaling, unit, block)
    key = np.zeros(len(block), dtype=np.uint64)
    for column in *block.X.T, *block.y.T:
        key = (key ^ (key >> 29) ^ column.view(np.uint64)) * _GOLDEN_MULTIPLIER
    picked = block[(key ^ (key >> 32)) * _GOLDEN_MULTIPLIER >> 40 < share * 2**24]
    if not len(picked):
        return value, slope, np.zeros((slope.size, slope.size))
    return value, slope, _block_sum(point.gram, scaling, unit * share, picked)


RowSums = Held | Streamed
