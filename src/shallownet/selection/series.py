"""Do the rows drift? Dates, or the rows' places, only give an order. It matters if neighbors in
that order share errors that no model of the inputs removes."""

from dataclasses import replace

import numpy as np

from shallownet.arrays import Array
from shallownet.diagnostics.pilot import pilot
from shallownet.diagnostics.rivals import flexible_residuals
from shallownet.families.table.coded_table import CodedTable
from shallownet.fitting.monitor import Deadline
from shallownet.fitting.rows import row_groups
from shallownet.validation.cross_validation import held_out_rows
from shallownet.validation.drift import FEWEST_FOR_RUNS, is_sorted_by_target, shared_error

_PILOT_ROWS = 20_000
_FLEXIBLE_ROWS = 600
_STRETCHES = 6  # a long table is tested on so many, spread over its length
_FOLDS = 4
_BLOCKS = 12
_KINDS = 4  # more labels may be periods, which would explain a drift away
_NOISE_FREE = 1e-5  # of the target's variance: what a model leaves is then its own error
_REGULAR = 0.7  # the share of a swept input's steps that repeat the step before
_HELD = 0.5  # the share of the steps in which a held input stays as it is


def drift(table: CodedTable, times: Array, deadline: Deadline) -> float:
    """The correlation of neighbors' held-out errors, or 0 if the rows show no drift."""
    table = _with_unused_kinds(table)[np.argsort(times, kind="stable")]
    table = table[_stretches(len(table), _PILOT_ROWS)]
    rows = np.sort(np.unique(row_groups(np.hstack([table.data.X, table.data.y])), True)[1])
    if table.data.groups is not None:  # a group's rows share an error for another reason
        rows = rows[np.r_[True, np.diff(table.data.groups[rows]) != 0]]
    if len(rows) < FEWEST_FOR_RUNS:
        return 0.0
    table = table[rows].with_data(groups=None)
    residuals = pilot(table).residuals
    correlation = shared_error(residuals)
    if not correlation or is_sorted_by_target(table.data.y, table.data.y - residuals):
        return 0.0
    # The polynomial may only have missed a bend, which a sweep passes through row by row.
    table = table[_stretches(len(table), _FLEXIBLE_ROWS)]
    place = np.arange(len(table))
    # Inputs that wander tell the time, and from its neighbors a flexible model would learn the
    # drift itself, so whole stretches are held out. A sweep never comes back to fill such a gap.
    part = place % _FOLDS if _is_planned(table.data.X) else place * _BLOCKS // len(place) % _FOLDS
    folds = [(place[part != p], place[part == p]) for p in range(_FOLDS)]
    in_order = np.argsort(held_out_rows(folds))
    for residuals in flexible_residuals(table, folds, deadline):
        noisy = np.mean(residuals**2, axis=0) > _NOISE_FREE * table.data.y.var(axis=0)
        if not shared_error(residuals[in_order][:, noisy]):
            return 0.0
    return correlation


def _with_unused_kinds(table: CodedTable) -> CodedTable:
    """Rows that are listed kind by kind share errors without any drift, if the fit ignores that."""
    unused = table.unused
    kinds = [j for j, column in enumerate(unused.inputs) if 0 < len(column.categories) <= _KINDS]
    inputs = (*table.inputs, *(unused.inputs[j] for j in kinds))
    X = np.hstack([table.data.X, unused.matrix[:, kinds]])
    return replace(table.with_data(X=X), inputs=inputs, directions=()) if kinds else table


def _stretches(n_rows: int, most: int) -> Array:
    if n_rows <= most:
        return np.arange(n_rows)
    length = most // _STRETCHES
    starts = np.linspace(0, n_rows - length, _STRETCHES).astype(int)
    return np.asarray((starts[:, None] + np.arange(length)).ravel())


def _is_planned(X: Array) -> bool:
    """Whether some input is sorted, held or swept, as in an experiment."""
    for column in X.T:
        steps = np.diff(column[~np.isnan(column)])
        if not steps.any():
            continue
        regular = np.abs(np.diff(steps)) <= 0.01 * np.median(np.abs(steps[steps != 0]))
        is_sorted = (steps >= 0).all() or (steps <= 0).all()
        if is_sorted or np.mean(steps == 0) > _HELD or regular.sum() > _REGULAR * len(steps):
            return True
    return False
