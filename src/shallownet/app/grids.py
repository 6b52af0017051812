"""Tables on a page."""

import math
from collections.abc import Callable, Sequence
from numbers import Integral, Real
from typing import Any

import pandas as pd
from nicegui import ui

from shallownet.app.terms import in_app_terms
from shallownet.app.widgets import aside
from shallownet.functions.inputs import is_missing
from shallownet.text import TextTable

_MOST_COLUMNS = 60
_LONGEST_CELL = 400
_MOST_PARAGRAPHS = 200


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
        | {"align": "right" if _is_numeric(column) else "left"}
        for j, (name, column) in enumerate(shown.items())
    ]
    made = ui.table(columns=columns, rows=_rows(shown, digits), **options)
    return made.props("flat dense hide-bottom")


def stacking(frame: pd.DataFrame, digits: int = 4) -> ui.table:
    """A short table that shows all of its columns on a phone too."""
    made = table(frame, digits).classes("stacks")
    named = '<span :data-name="props.col.label">{{ props.value }}</span>'
    made.add_slot("body-cell", f'<q-td :props="props">{named}</q-td>')
    return made


def text_table(content: TextTable) -> ui.table:
    frame = content.frame()
    if "check" in frame and "text" in frame:
        frame["text"] = frame["text"].map(in_app_terms)
    made = stacking(frame).props("" if any(content.header) else "hide-header")
    for column, is_numeric in zip(made.columns, content.numeric, strict=False):
        column["align"] = "right" if is_numeric else "left"
    if content.left_out:
        aside(f"And {content.left_out:,} more.")
    return made


def prose(parts: Sequence[str | TextTable]) -> None:
    with ui.element("div").classes("stack prose"):
        for part in parts[:_MOST_PARAGRAPHS]:
            if isinstance(part, str):
                ui.label(in_app_terms(part))
            else:
                text_table(part)


def paged(
    frame: pd.DataFrame,
    digits: int = 10,
    size: int = 10,
    written: Callable[[pd.DataFrame], pd.DataFrame] = lambda rows: rows,
) -> None:
    """A table of any length, with its data rows numbered. The browser gets one page at a time,
    as it is `written`."""

    def page(number: int) -> pd.DataFrame:
        rows = frame.iloc[(number - 1) * size : number * size]
        return numbered(written(rows)).iloc[:, :_MOST_COLUMNS]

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


def _is_numeric(column: pd.Series) -> bool:
    """Also if its numbers have been rounded to text."""
    filled = [text for text in map(cell, column) if text]
    return bool(filled) and bool(pd.to_numeric(pd.Series(filled), errors="coerce").notna().all())
