"""Numbers with as many digits as their errors leave meaningful."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from shallownet.text import TextTable, cell

_DIGITS_OF_ERROR = 2
_WITHOUT_ERROR = 6  # significant digits
_MOST = 12  # beyond these, rounding in the arithmetic shows
_PLAIN_PLACES = range(-6, 8)  # decimal places that are written without an exponent


def to_error(value: Any, error: float | None) -> str:
    """The value, to the place of the second digit of its error.

    >>> to_error(212.6837, 6.947), to_error(212.6837, 694.7), to_error(0.06412, 0.0083)
    ('212.7', '210', '0.0641')
    """
    if not isinstance(value, float):
        return cell(value) if pd.notna(value) else ""
    if math.isnan(value):
        return ""
    if math.isinf(value) or error is None or not 0 < error < math.inf:
        return cell(value, _WITHOUT_ERROR)
    places = _DIGITS_OF_ERROR - 1 - math.floor(math.log10(error))
    digits = math.floor(math.log10(abs(value) or error)) + 1 + places
    if digits > _MOST:
        return f"{value:.{_MOST}g}"
    if places in _PLAIN_PLACES:
        return f"{round(value, places):z.{max(places, 0)}f}"
    return f"{value:.{digits - 1}e}" if digits > 0 else "0"


def with_errors(frame: pd.DataFrame, columns: Sequence[str], errors: Any) -> pd.DataFrame:
    """The table with these columns as text, each row rounded by its error."""
    texts = {name: list(map(to_error, frame[name].tolist(), errors)) for name in columns}
    return frame.assign(**texts)


def estimates_table(frame: pd.DataFrame, columns: Sequence[str], error: str) -> TextTable:
    """`columns` are rounded by the column `error`, and so is that."""
    table = TextTable.of(with_errors(frame, [*columns, error], frame[error].tolist()), digits=3)
    return replace(table, numeric=TextTable.of(frame.iloc[:0]).numeric)
