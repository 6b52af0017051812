"""Numbers, tables and paragraphs as plain text."""

import io
import math
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from shallownet.functions.inputs import is_missing

MAX_TABLE_ROWS = 100
LINE_WIDTH = 96


@dataclass(frozen=True)
class TextTable:
    """Cells as text. `numeric` flags the columns to align right, and `left_out` counts rows."""

    header: list[str]
    rows: list[list[str]]
    numeric: list[bool]
    left_out: int = 0

    @classmethod
    def of(cls, frame: pd.DataFrame, digits: int = 4) -> "TextTable":
        if frame.index.name is not None or not pd.api.types.is_integer_dtype(frame.index):
            frame = frame.reset_index(names=frame.index.name or "", allow_duplicates=True)
        shown = frame.iloc[:MAX_TABLE_ROWS]
        return cls(
            [str(name).replace("_", " ") for name in frame.columns],
            [[cell(value, digits) for value in row] for row in shown.itertuples(index=False)],
            [kind.kind in "iuf" for kind in frame.dtypes],
            len(frame) - len(shown),
        )

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows, columns=self.header)

    def text(self) -> str:
        from rich.console import Console
        from rich.table import Table
        from rich.text import Text

        table = Table(box=None, pad_edge=False)
        for title, numeric in zip(self.header, self.numeric, strict=True):
            table.add_column(Text(title), justify="right" if numeric else "left")
        for row in self.rows:
            table.add_row(*map(Text, row))  # as Text, a user's [brackets] are no markup
        out = io.StringIO()
        Console(file=out, width=10_000, color_system=None, force_jupyter=False).print(table)
        lines = [line.rstrip() for line in out.getvalue().splitlines()]
        return "\n".join([*lines, f"and {self.left_out:,} more"] if self.left_out else lines)


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def table_text(heading: Sequence[str], rows: Iterable[Sequence[str]], words: bool = True) -> str:
    """Numbers in columns, between labels on the left and, if `words`, remarks on the right."""
    numeric = [0 < j < len(heading) - words for j in range(len(heading))]
    return TextTable(list(heading), [list(row) for row in rows], numeric).text()


def wrapped(text: str) -> str:
    lines = text.splitlines()
    return "\n".join(textwrap.fill(line, LINE_WIDTH, break_on_hyphens=False) for line in lines)


def figure(value: float | None, metric: str = "rmse", unit: str = "") -> str:
    if value is None or math.isnan(value):
        return ""
    return f"{value:.2%}" if metric == "error_rate" else f"{cell(float(value))} {unit}".strip()


def cell(value: Any, digits: int = 4) -> str:
    if is_missing(value):
        return "–"
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Real) and not isinstance(value, Integral):
        rounded = float(f"{value:.{digits}g}")
        return f"{rounded:.7g}"
    return str(value)


def abridged(items: Sequence[str], most: int) -> list[str]:
    """Of more than so many, only the first two and the last."""
    return list(items) if len(items) <= most else [*items[:2], "…", items[-1]]
