"""Is a count 1, 2, 3, … a sweep, or does it only number the rows?

New rows will have numbers beyond all of these, so a model that leans on them by chance is lost.
The count therefore stays only if it clearly helps to predict held-out rows.
"""

import numpy as np

from shallownet.arrays import Array
from shallownet.diagnostics.pilot import pilot
from shallownet.diagnostics.rivals import flexible_residuals
from shallownet.families.table.coded_table import CodedTable
from shallownet.fitting.monitor import Deadline
from shallownet.validation import plan

_TESTED_ROWS = 400
_FOLDS = 4
_HELPS = 1.1  # the ratio of the errors without and with it, from which it is worth its risk
_EXACT = 1e-6  # of a spread: what is left of an exact fit


def is_idle(table: CodedTable, column: int, deadline: Deadline) -> bool:
    """Whether the other inputs predict every target about as well without that one."""
    rows = np.flatnonzero(table.data.weights)
    table = table[rows[:: -(-len(rows) // _TESTED_ROWS)]].with_data(groups=None, order=None)
    others, count = table.without(column), table.data.X[:, [column]]
    if not np.isnan(count).any() and _is_sum_of(count, np.nan_to_num(others.data.X)):
        return True  # as in a planned experiment, whose order fixes the settings
    with_it, without = (_least_errors(inputs, deadline) for inputs in (table, others))
    return bool((without <= _HELPS * with_it + _EXACT * table.data.y.std(axis=0)).all())


def _is_sum_of(count: Array, X: Array) -> bool:
    terms = np.column_stack([np.ones(len(X)), (X - X[0]) / (np.ptp(X, axis=0) + 1e-300)])
    left = count - terms @ np.linalg.lstsq(terms, count)[0]
    return 2 * terms.shape[1] < len(X) and bool(left.std() < _EXACT * count.std())


def _least_errors(table: CodedTable, deadline: Deadline) -> Array:
    """(k,) the mean size of the held-out errors, for the best of a few quick models."""
    folds = plan.folds(table.data, _FOLDS, table.classify, np.random.default_rng(0))
    residuals = [pilot(table).residuals, *flexible_residuals(table, folds, deadline)]
    return np.asarray(np.min([np.abs(errors).mean(axis=0) for errors in residuals], axis=0))
