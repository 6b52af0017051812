"""The form that every file format is brought to before its cells get types."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from shallownet.decisions import Decision


@dataclass
class Grid:
    names: list[str] | None
    columns: list[Any]  # Arrow arrays: text as written, or of the type that the file gives them
    place: Callable[[int], str] = lambda row: f"row {row + 1}"
    units: list[str] | None = None
    skipped: list[Decision | str] = field(default_factory=list)
    scalars: dict[str, float] = field(default_factory=dict)
    by_hand: bool = False  # text or a sheet, where people add sums and leave out repeated labels
    separator: str | None = None  # of a text file
    decimal: str | None = None  # the mark that columns already turned into numbers showed

    def without(self, rows: Sequence[int]) -> "Grid":
        kept = np.delete(np.arange(len(self.columns[0])), rows)
        at_end = min(rows, default=len(kept)) == len(kept)
        columns = [c.slice(0, len(kept)) if at_end else c.take(kept) for c in self.columns]
        return replace(self, columns=columns, place=lambda row: self.place(int(kept[row])))
