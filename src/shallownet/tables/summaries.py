"""What people do to a table by hand: rows of sums and means, and labels written only once.

A word such as Max only points to a row. It goes if its numbers agree with the rows above, and
more closely than chance would give.
"""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shallownet.arrays import Array
from shallownet.tables.cells import Kind, kind_of
from shallownet.tables.strings import is_number

_TOTALS = "(?:sub|grand )?totals?|sum|summe|gesamt|mean|average|avg|mittelwert|moyenne|promedio"
_OTHERS = (
    r"s\.?[de]\.?m?|st(?:d|andard)?[. ]*(?:dev|err)[a-z.]*|std|stabw|var(?:iance)?|%? ?(?:rsd|cv)"
    r"|min(?:imum)?|max(?:imum)?|median|range|count|n|σ"
)
_LABEL = r"(?i)(?:{0})(?: ?(?:±|\+/-|\().*| ?%)?[.:]?"
TOTAL = re.compile(_LABEL.format(_TOTALS))
STATISTIC = re.compile(_LABEL.format(f"{_TOTALS}|{_OTHERS}"))
_NAMES_A_TOTAL = re.compile(rf"(?i) *(?:.* )?(?:{_TOTALS})(?:[ :.(].*)? *")
_NAMES_A_SUMMARY = rf"(?i)^ *(?:(?:.* )?(?:{_TOTALS})(?:[ :.(].*)?|(?:{_OTHERS})[.:% ]*) *$"

_LAST_ROWS = 12  # a block of summaries is no longer
_LABEL_COLUMNS = 3  # labels stand at the left
_MAX_LABELS = 10_000  # each costs a pass over its rows
_SAMPLE_ROWS = 1_000  # so many show how a column varies
_MAX_REGRESSORS = 20  # they are refitted for each cell
_TOLERANCE = 0.01  # of a column's range, by which a row that is labelled as a total may be off
#: How likely a row of data may be to agree so closely, for the row to be taken for a summary.
_CHANCE_IF_TOTAL = 0.1  # it is labelled as a sum or a mean
_CHANCE_IF_MARKED = 0.01  # it has the label of another statistic, or lacks the usual label
_CHANCE = 1e-4  # it looks like any other row

Statistic = Callable[[Array], Any]
_SUMS: tuple[Statistic, ...] = (np.sum, np.mean)
_ALL: tuple[Statistic, ...] = (
    *_SUMS,
    len,
    np.min,
    np.max,
    np.median,
    np.std,
    np.ptp,
    lambda values: np.std(values, ddof=1),
    lambda values: np.var(values, ddof=1),
    lambda values: np.std(values, ddof=1) / np.sqrt(len(values)),
)


class Label(NamedTuple):
    column: int
    text: str


def row_labels(columns: Sequence[Any]) -> dict[int, Label]:
    """The rows that may be labelled as summaries: by a familiar word, or by any word that ends a
    first column of numbers."""
    labels: dict[int, Label] = {}
    n = len(columns[0])
    for j, column in enumerate(columns[:_LABEL_COLUMNS]):
        if not pa.types.is_string(column.type):
            continue
        last = [cell or "" for cell in column[-3 * _LAST_ROWS :].to_pylist()]
        kinds = list(map(kind_of, last))
        words = next((k for k, kind in enumerate(reversed(kinds)) if kind is not Kind.WORD), n)
        if j == 0 and words <= _LAST_ROWS and 2 * kinds.count(Kind.NUMBER) > len(kinds):
            labels |= {n - k: Label(j, last[-k]) for k in range(1, words + 1)}
        values = pc.unique(column)
        if len(values := values.filter(pc.match_substring_regex(values, _NAMES_A_SUMMARY))):
            rows = pc.indices_nonzero(pc.is_in(column, values)).to_pylist()
            if 2 * len(rows) <= n and len(rows) <= _MAX_LABELS:
                texts = column.take(rows).to_pylist()
                labels |= {row: Label(j, text) for row, text in zip(rows, texts, strict=True)}
    return labels


def summary_rows(columns: Sequence[Any], labels: dict[int, Label]) -> list[int]:
    """The rows that equal the sums, means or spreads of the rows above them."""
    n = len(columns[0])
    numbers = _Numbers([column for column in columns if is_number(column)], labels)
    texts = [column for column in columns if pa.types.is_string(column.type)]
    totals = _labelled_totals(numbers, labels, n)
    for first in range(max(3, n - _LAST_ROWS), n):
        is_marked = first in labels or any(_lacks_label(column, first) for column in texts)
        above = np.setdiff1d(np.arange(first), totals) if totals else slice(first)
        chance = numbers.chance(first, above, _ALL if first in labels else _SUMS)
        if first in totals:
            chance = 0.0
        elif chance is None or any(_repeats_label(column, first) for column in texts):
            continue
        block = [first]
        categories = {label for row, label in labels.items() if row < first and row not in totals}
        for row in range(first + 1, n):
            further = 0.0 if row in totals else numbers.chance(row, above, _ALL)
            if further is not None or (row in labels and labels[row] not in categories):
                block.append(row)
                chance *= 1.0 if further is None else further
        ends_table = len(block) == n - first
        if ends_table and chance < (_CHANCE_IF_MARKED if is_marked else _CHANCE):
            return sorted({*totals, *block})
    return totals


def _labelled_totals(numbers: "_Numbers", labels: dict[int, Label], n: int) -> list[int]:
    """Totals and subtotals. A label counts only if it is right in every row: Average is a grade."""
    rows = sorted(row for row in labels if _NAMES_A_TOTAL.fullmatch(labels[row].text))
    others = np.delete(np.arange(n), list(labels)) if rows else None
    chances: dict[int, float] = {}
    wrong: set[Label] = set()
    start, group = 0, slice(0)
    for row in (row for row in rows if labels[row] not in wrong):
        group = slice(start, row) if start < row else group  # a mean may follow a sum
        found = (numbers.chance(row, above, _SUMS, is_total=True) for above in (group, others))
        if (chance := next((chance for chance in found if chance is not None), None)) is None:
            wrong.add(labels[row])
            continue
        chances[row], start = chance, row + 1
        while start in labels and start not in rows:  # its standard deviation, and so on
            chances[start], start = 1.0, start + 1
    rows = [row for row in chances if labels[row] not in wrong]
    return rows if np.prod([chances[row] for row in rows]) < _CHANCE_IF_TOTAL else []


def _repeats_label(column: Any, row: int) -> bool:
    """Whether the row has a category of the rows above it, as a summary would not."""
    return bool(column[row].is_valid and pc.index(column[:row], column[row]).as_py() >= 0)


def _lacks_label(column: Any, row: int) -> bool:
    return not column[row].is_valid and not column[:row].null_count


class _Numbers:
    """A table's numeric columns, to hold one row against the statistics of others."""

    def __init__(self, columns: Sequence[Any], labels: dict[int, Label]) -> None:
        self.columns, self.labels = columns, labels
        self.arrays: dict[int, Array] = {}

    def chance(
        self, row: int, rows: Any, statistics: Sequence[Statistic], is_total: bool = False
    ) -> float | None:
        """How likely a row of data is to come as close to statistics of `rows`. None if this one
        is not close: in every number, or for a labelled total in half, as a ratio has no sum."""
        n_numbers = 0
        windows: dict[int, float] = {}
        with np.errstate(all="ignore"):
            for j, column in enumerate(self.columns):
                if not column[row].is_valid or not np.isfinite(value := self.array(j)[row]):
                    continue
                above = self.array(j)[rows]
                window = _window(value, above[~np.isnan(above)], statistics, is_total)
                if window is None and not is_total:
                    return None
                n_numbers += 1
                if window is not None:
                    windows[j] = window
            if not windows or 2 * len(windows) < n_numbers:
                return None
            if row not in self.labels:  # a value that recurs needs no explanation
                windows = {j: size for j, size in windows.items() if not self._recurs(j, row, rows)}
            return self._chance_of(windows, row, rows, is_total) if windows else 1.0

    def _recurs(self, j: int, row: int, rows: Any) -> bool:
        return bool(np.isclose(self.array(j)[rows], self.array(j)[row], rtol=1e-8, atol=0).any())

    def array(self, j: int) -> Array:
        if j not in self.arrays:
            self.arrays[j] = np.asarray(self.columns[j].to_numpy(zero_copy_only=False), float)
        return self.arrays[j]

    def _chance_of(self, windows: dict[int, float], row: int, rows: Any, is_total: bool) -> float:
        """Each cell's window over its column's scatter. Without a label that says so, the scatter
        is what the coarser columns leave open: a center run's result is near the mean anyway."""
        alone = {}
        for j, window in windows.items():
            value, above = self.array(j)[row], self.array(j)[rows]
            above = above[np.isfinite(above)]
            scatter = np.ptp(np.append(above, value))
            alone[j] = 1.0 if _is_setting(value, above) else min(1.0, window / scatter)
        if is_total:
            return float(np.prod(list(alone.values())))
        order = sorted(alone, key=alone.__getitem__, reverse=True)[-_MAX_REGRESSORS:]
        sample = np.column_stack([self.array(j)[rows][-_SAMPLE_ROWS:] for j in order])
        sample = sample[np.isfinite(sample).all(axis=1)]
        table = np.vstack([sample, [self.array(j)[row] for j in order]])
        table = np.column_stack([np.ones(len(table)), table])
        chance = 1.0
        for k, j in enumerate(order, 1):
            slopes = np.linalg.lstsq(table[:-1, :k], table[:-1, k])[0]
            scatter = np.ptp(table[:, k] - table[:, :k] @ slopes)
            chance *= max(alone[j], min(1.0, windows[j] / scatter))
        return chance


def _window(
    value: float, above: Array, statistics: Sequence[Statistic], is_total: bool
) -> float | None:
    """The width around the nearest statistic that takes in the value, or None if none is near.
    It is at least the step between the values that the column can hold."""
    if len(above) < 2:
        return None
    digit = 10.0 ** min(0, int(Decimal(repr(float(value))).normalize().as_tuple().exponent))
    # The rows above may have been rounded after their sum was taken.
    rounding = _TOLERANCE * np.ptp(above) if is_total else digit / 2 if digit < 1 else 0.0
    misses = []
    for statistic in statistics:
        spread = np.sqrt(len(above)) if statistic is np.sum else 1.0
        miss = abs(statistic(above) - value)
        if miss <= 0.51 * digit + spread * rounding + 1e-9 * abs(value):
            misses.append(miss)
    if not misses:
        return None
    steps = np.nan_to_num(np.abs(above[:_SAMPLE_ROWS] - value) / digit).clip(0, 2**53)
    on_grid = np.allclose(steps, steps.round(), rtol=0, atol=1e-6)
    step = digit * (max(1, np.gcd.reduce(steps.round().astype(np.int64))) if on_grid else 1)
    return float(max(step, 2 * min(misses)))


def _is_setting(value: float, above: Array) -> bool:
    """Whether someone might set this value next: the middle of the range, or an earlier level."""
    levels = np.unique(above[-_SAMPLE_ROWS:])
    is_planned = 2 * len(levels) <= len(above[-_SAMPLE_ROWS:]) + 1 or _is_evenly_spaced(levels)
    is_center = np.isclose(value - above.min(), above.max() - value)
    return bool(is_center or (is_planned and value in levels))


def _is_evenly_spaced(values: Any) -> bool:
    steps = np.diff(values)
    return len(steps) > 1 and bool(np.allclose(steps, steps[0], atol=0))


def filled_down(column: Any, typed: Any) -> Any | None:
    """The column with each label repeated, if it was written only in the first row of its group.

    Numbers must be settings, as a reading taken now and then is not: evenly spaced, or one cycle
    run through again and again. `typed` is the column as numbers or text.
    """
    cells = column
    if pa.types.is_string(column.type):
        if not pc.any(pc.equal(column, "")).as_py():
            return None
        cells = pc.if_else(pc.equal(pc.utf8_trim_whitespace(column), ""), None, column)
    if not cells[0].is_valid or 3 * cells.null_count < len(cells):
        return None
    labels = cells.drop_null().to_pylist()
    sizes = np.diff([*pc.indices_nonzero(cells.is_valid()).to_pylist(), len(cells)])
    regular = len(set(labels)) == len(labels) or len(set(sizes)) == 1
    changes = all(a != b for a, b in pairwise(labels))
    if len(labels) < 2 or not (regular and changes) or np.mean(sizes > 1) < 0.66:
        return None
    if is_number(typed):
        values = typed.drop_null().to_pylist()
        period = len(set(values))
        is_cycle = 2 * period <= len(values) and values[period:] == values[:-period]
        # Three coarse readings are often evenly spaced, but seldom 1, 2, 3 times one step.
        counts_steps = len(values) > 3 or (len(values) == 3 and values[1] == 2 * values[0])
        if not (is_cycle or (counts_steps and _is_evenly_spaced(values))):
            return None
    return pc.fill_null_forward(cells)
