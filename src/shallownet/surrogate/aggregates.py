"""The max, min or mean of many columns, such as max(T*), as one more output."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from shallownet.arrays import Array
from shallownet.functions import Stage

REDUCTIONS: dict[str, Callable[..., Array]] = {"max": np.max, "min": np.min, "mean": np.mean}


class Aggregate(NamedTuple):
    kind: str
    columns: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Aggregated(Stage):
    """y_i = kinds[i] of the x at places[i]."""

    kinds: tuple[str, ...]
    places: tuple[Array, ...]

    @classmethod
    def of(cls, aggregates: Mapping[str, Aggregate], names: Sequence[str]) -> "Aggregated":
        """For rows whose columns have these names."""
        place = {name: j for j, name in enumerate(names)}
        places = (np.array([place[name] for name in a.columns]) for a in aggregates.values())
        return cls(tuple(aggregate.kind for aggregate in aggregates.values()), tuple(places))

    def width(self, d: int) -> int:
        return len(self.kinds)

    def forward(self, x: Array) -> Array:
        pairs = zip(self.kinds, self.places, strict=True)
        return np.column_stack([REDUCTIONS[kind](x[:, own], axis=1) for kind, own in pairs])

    def pullback(self, x: Array, y: Array, g: Array) -> Array:
        result = np.zeros((*g.shape[:2], x.shape[1]))
        for i, (kind, own) in enumerate(zip(self.kinds, self.places, strict=True)):
            counts = np.ones((len(x), len(own))) if kind == "mean" else x[:, own] == y[:, [i]]
            shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
            result[:, :, own] += g[:, :, [i]] * shares[:, None, :]
        return result


def with_aggregates(table: pd.DataFrame, aggregates: Mapping[str, Aggregate]) -> pd.DataFrame:
    """A table of numbers with a column for each. Gaps are passed over, and a run that holds
    infinity has failed."""
    added = {}
    for name, (kind, columns) in aggregates.items():
        values = table[list(columns)]
        added[name] = values.agg(kind, axis=1).mask(np.isinf(values).any(axis=1), np.inf)
    return table.assign(**added)
