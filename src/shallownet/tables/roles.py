"""Recognizing columns that say which row or when, and values that stand for "not measured".

A name only nominates a column of numbers. `is_only_label` then holds it against the target.
"""

import re
from statistics import NormalDist

import numpy as np
import pandas as pd
from pandas.api import types

from shallownet.arrays import Array
from shallownet.tables.dates import holds_times
from shallownet.tables.names import words_of

_REPEATED_SHARE = 0.1  # fewer rows that share their label are slips, not a design
_FEWEST_TO_TEST = 20  # with fewer rows, a real effect or a repeated value may well not show
_TEST_LEVEL = 0.01  # how often chance may pass for a dependence
_TESTED_ROWS = 5_000  # so many show any effect that matters
_TESTED_COLUMNS = 50

_IDENTIFIER = re.compile(
    r"(.* )?(id|uuid|guid|identifier|serial( no| number)?)|id .*|(row|user)id"
    r"|unnamed( \d+)?|#|idx|index|level 0|rownames|row( no| num| number)?"
)
_COUNTER = re.compile(
    r"(?!s$)((s|sl|sr|sample|run|trial|case|record|obs|observation|subject|patient|specimen|test"
    r"|item|experiment|entry|line) ?)?(no|nr|num|number|#|index)?"
)
_REMARK_NAME = re.compile(r"(.* )?(note|comment|remark|observation)s?")


def is_identifier_name(name: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(words_of(name)))


def is_counter_name(name: str) -> bool:
    return bool(_COUNTER.fullmatch(words_of(name)))


def is_remark_name(name: str) -> bool:
    return bool(_REMARK_NAME.fullmatch(words_of(name)))


def is_whole(values: pd.Series) -> bool:
    return bool(types.is_integer_dtype(values) or (values % 1 == 0).all())


def is_counter(column: pd.Series) -> bool:
    """Whether the values count by one, in any order, but for the gaps that deleted rows leave."""
    values = column.dropna()
    if len(values) < 3 or values.dtype.kind not in "iuf" or not is_whole(values):
        return False
    steps = np.diff(np.sort(values.to_numpy(float)))
    return bool(steps.all() and np.mean(steps == 1) > 0.5)


def counts_rows(column: pd.Series) -> bool:
    """Whether a column is 0, 1, 2, … or 1, 2, 3, …, in any order."""
    return column.dtype.kind in "iuf" and column.min() in (0, 1) and is_counter(column)


def role_of(name: str, column: pd.Series) -> str:
    """What a column may be, seen alone: "empty", "date or time", "remark", "identifier" (of a
    row), "group" (a label that rows share) or "input"."""
    values = column.dropna() if column.hasnans else column
    if values.empty:
        return "empty"
    if holds_times(name, values):
        return "date or time"
    if is_remark(name, column):
        return "remark"
    named = is_identifier_name(name)
    if types.is_numeric_dtype(values):
        named = named and is_whole(values)
        labels_rows = (named and len(values) >= _FEWEST_TO_TEST and values.is_unique) or (
            (named or is_counter_name(name)) and is_counter(values)
        )
    else:
        distinct = values.nunique()
        mostly_distinct = 2 * distinct > len(values) and (named or distinct > _FEWEST_TO_TEST)
        labels_rows = mostly_distinct or distinct == len(values) >= 5
    if (labels_rows or named) and values.duplicated(keep=False).mean() >= _REPEATED_SHARE:
        return "group"
    return "identifier" if labels_rows else "input"


def is_remark(name: str, column: pd.Series) -> bool:
    """Whether a column, gaps included, is mostly empty and otherwise holds free text."""
    filled = column.count()
    if column.dtype.kind != "O" or not 0 < 2 * filled < len(column):
        return False
    if types.is_numeric_dtype(column.infer_objects()):
        return False
    return bool(is_remark_name(name) or 2 * column.nunique() > filled)


def is_only_label(column: pd.Series, targets: pd.DataFrame, inputs: pd.DataFrame) -> bool:
    """Whether numbers that look like labels or dates act as no quantity.

    They do act as one if the targets depend on them, beyond a linear fit to the other `inputs`.
    But where those inputs follow a count of rows or days too, the table is only sorted.
    """
    y, x = _ranked_along(column, targets), _ranked_along(column, inputs)
    steps = np.diff(np.unique(column.dropna().to_numpy(float)))
    if not len(steps) or (np.median(steps) <= 1 and _has_pattern(x)):
        return True
    basis = np.column_stack([np.ones(len(y)), x[:, : len(y) // 4]])
    residuals = y - basis @ np.linalg.lstsq(basis, y)[0]
    return not _has_pattern(np.hstack([y, residuals, np.abs(residuals)]))


def ranks_the_target(counter: pd.Series, target: pd.Series, inputs: pd.DataFrame) -> bool:
    """Whether a counter numbers rows that were sorted by the target, and so gives it away.

    Sorted values rise by random steps, where a response to a sweep rises smoothly.
    """
    target = target.iloc[np.argsort(counter.to_numpy(float))]
    steps = np.diff(target.to_numpy(float) if target.dtype.kind in "iuf" else target.factorize()[0])
    if len(target) < _FEWEST_TO_TEST or steps.min() < 0 < steps.max():
        return False
    smaller, larger = np.sort(np.abs([steps[1:], steps[:-1]]), axis=0)
    is_ragged = np.mean(2 * smaller <= larger) > 0.5  # random steps give 2/3
    return bool(is_ragged and _has_pattern(_ranked_along(counter, inputs)))


def _ranked_along(column: pd.Series, table: pd.DataFrame) -> Array:
    """(n, k) the ranks of the table's values, from -0.5 to 0.5, in the order of `column`."""
    rows = np.argsort(column.to_numpy(float), kind="stable")[: column.count()]
    sample = table.iloc[rows[:: 1 + len(rows) // _TESTED_ROWS], :_TESTED_COLUMNS]
    ranks = np.zeros(sample.shape)
    for j, (_, values) in enumerate(sample.items()):
        numbers = values if values.dtype.kind in "iuf" else values.astype(str)
        ranks[:, j] = numbers.rank(pct=True).fillna(0.5) - 0.5
    return ranks


def _has_pattern(series: Array) -> bool:
    """Whether any of the (n, k) series trends, or has neighbors more alike than chance gives."""
    n = len(series)
    centered = (series - series.mean(axis=0)).round(12)
    z = centered[:, centered.any(axis=0)]
    if not z.size:
        return False
    z = z / z.std(axis=0)
    place = np.linspace(-1, 1, n)
    correlations = np.r_[np.abs(place @ z) / place.std(), np.sum(z[1:] * z[:-1], axis=0)] / n
    critical = NormalDist().inv_cdf(1 - _TEST_LEVEL / len(correlations))
    return bool(correlations.max() * np.sqrt(n) > critical)


def sentinel(values: pd.Series) -> float | None:
    """A repeated round extreme, such as -999, that lies well apart from all other values."""
    numbers = values.to_numpy(dtype=np.float64)
    for extreme in (numbers.min(), numbers.max()):
        pattern = r"-(9{2,}(\.9+)?|[1-9]0{2,}|32768|32767)|9{3,}(\.9+)?|32767|65535"
        if not (re.fullmatch(pattern, f"{extreme:.10g}") or abs(extreme) >= 1e30):
            continue
        rest = numbers[numbers != extreme]
        if len(numbers) - len(rest) < 2 or len(np.unique(rest[:1000])) < 5:
            continue
        gap = np.abs(rest - extreme).min()
        lone_negative = extreme < 0 <= rest.min()
        if lone_negative or gap > np.ptp(rest):
            return float(extreme)
    return None
