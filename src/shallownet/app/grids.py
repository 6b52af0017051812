"""Tables on a page."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import pandas as pd
from nicegui import ui

from shallownet.app.widgets import aside
from shallownet.functions.inputs import is_missing
from shallownet.summary import leaderboard_table

_MOST_COLUMNS = 60
_LONGEST_CELL = 200


def cell(value: Any, digits: int = 10) -> str:
    if is_missing(value):
        return ""
    if isinstance(value, Real) and not isinstance(value, Integral):
        return f"{float(f'{value:.{digits}g}'):.12g}"
    return str(value)[:_LONGEST_CELL]


def table(frame: pd.DataFrame, digits: int = 4, **options: Any) -> ui.table:
    """All of a short table. Each row's key is its position."""
    shown = frame.iloc[:, :_MOST_COLUMNS]
    columns = [
        {"name": f"c{j}", "field": f"c{j}", "label": str(name)}
        | {"align": "right" if kind.kind in "iuf" else "left"}
        for j, (name, kind) in enumerate(shown.dtypes.items())
    ]
    made = ui.table(columns=columns, rows=_rows(shown, digits), **options)
    return made.props("flat dense hide-bottom")


def stacking(frame: pd.DataFrame, digits: int = 4) -> ui.table:
    """A short table that shows all of its columns on a phone too."""
    made = table(frame, digits).classes("stacks")
    named = '<span :data-name="props.col.label">{{ props.value }}</span>'
    made.add_slot("body-cell", f'<q-td :props="props">{named}</q-td>')
    return made


def paged(frame: pd.DataFrame, digits: int = 10, size: int = 10) -> None:
    """A table of any length, with its data rows numbered. The browser gets one page at a time."""

    def page(number: int) -> pd.DataFrame:
        rows = frame.iloc[(number - 1) * size : number * size]
        return numbered(rows).iloc[:, :_MOST_COLUMNS]

    shown = table(page(1), digits)
    pager(len(frame), size, lambda number: shown.update_rows(_rows(page(number), digits)))
    if frame.shape[1] >= _MOST_COLUMNS:
        aside(f"These are the first {_MOST_COLUMNS - 1} of {frame.shape[1]:,} columns.")


def pager(count: int, size: int, turn: Callable[[int], Any]) -> None:
    if count > size:
        pages = ui.pagination(1, math.ceil(count / size), on_change=lambda e: turn(e.value or 1))
        pages.props('input direction-links dense color="grey-7"')


def numbered(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.set_axis(rows.index + 1).reset_index(names="row", allow_duplicates=True)


def _rows(frame: pd.DataFrame, digits: int) -> list[dict[str, Any]]:
    return [
        {"id": i} | {f"c{j}": cell(value, digits) for j, value in enumerate(row)}
        for i, row in enumerate(frame.itertuples(index=False))
    ]


def leaderboard(board: pd.DataFrame, classify: bool) -> None:
    if (table := leaderboard_table(board, classify)) is not None:
        stacking(table.frame())
