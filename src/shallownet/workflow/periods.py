"""Dividing a table's rows into parts, by a column's values or by periods of its dates."""

import pandas as pd
from pandas.api import types

from shallownet.errors import InputError, did_you_mean
from shallownet.functions.inputs import BLANK, category_text
from shallownet.tables.dates import holds_times, parse_dates
from shallownet.tables.names import columns_named, find_column

_PERIODS = {"hour": "h", "day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}
_MOST_PARTS = 24  # what a screen shows, where the user has not said how finely to divide
_RANGES = 5


def parts_of(table: pd.DataFrame, by: str) -> pd.Series:
    """Each row's part, as ordered categories. `by` is COLUMN, COLUMN:PERIOD or PERIOD."""
    name, period = _column_and_period(table, str(by))
    column = table[name]
    if period or holds_times(name, column):
        times = parse_dates(table, name)
        fitting = (p for p, code in _PERIODS.items() if _few(times.dt.to_period(code)))
        period = period or next(fitting, "year")
        parts, name = times.dt.to_period(_PERIODS[period]), f"{name}:{period}"
    elif types.is_float_dtype(column) and not _few(column) and (column.dropna() % 1).any():
        parts = pd.qcut(column, _RANGES, duplicates="drop")
        edges = column.groupby(parts, observed=False).agg(["min", "max"]).to_numpy()
        parts = parts.map(dict(zip(parts.cat.categories, map(_span, edges), strict=True)))
    else:
        parts = column
    codes, values = pd.factorize(parts, sort=parts.dtype.kind in "iuf" or parts is not column)
    labels = pd.Index([*map(category_text, values), BLANK])  # a gap has the code -1
    return pd.Series(pd.Categorical(labels[codes], labels.unique()), table.index, name=name)


def _column_and_period(table: pd.DataFrame, by: str) -> tuple[str, str]:
    if columns_named(by, table.columns):
        return find_column(by, table.columns), ""
    name, _, period = by.rpartition(":")
    if name and period.lower() not in _PERIODS:
        raise InputError(f"There is no period {period!r}. {did_you_mean(period, _PERIODS)}")
    if name or period.lower() not in _PERIODS:
        return find_column(name or by, table.columns), period.lower()
    dated = [name for name, column in table.items() if holds_times(name, column)]
    if not dated:
        raise InputError(f"--by {by} needs a column of dates, and the table has none.")
    return dated[0], period.lower()


def _few(values: pd.Series) -> bool:
    return bool(values.nunique() <= _MOST_PARTS)


def _span(ends: tuple[float, float]) -> str:
    return f"{ends[0]:.6g} to {ends[1]:.6g}"
