"""The door of the diagnostics: tables of any kind, their rows, and their folds."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.model_selection import check_cv

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.families.table.coded_table import CodedTable
from shallownet.families.table.coding import Coded
from shallownet.families.table.estimator import TableEstimator, lenient
from shallownet.fitting.checks import as_input_errors, column_names
from shallownet.fitting.monitor import Deadline
from shallownet.functions import Model
from shallownet.functions.inputs import require_finite
from shallownet.validation import plan
from shallownet.validation.cross_validation import FoldFit, Trial, on_every_fold
from shallownet.validation.plan import Folds
from shallownet.validation.replicates import with_replicates

# With this few rows, leaving out a fifth of them changes the fit that is being judged.
_LEAVE_ONE_OUT_ROWS = 20


def classifies(model: Any) -> bool:
    return model.classes is not None if isinstance(model, Model) else bool(is_classifier(model))


def as_table(X: Any) -> Any:
    """A pandas or Polars table as it is, and anything else as an (n, d) array."""
    with as_input_errors():
        table = X if hasattr(X, "columns") else np.asarray(X)
    if len(table.shape) != 2 or 0 in table.shape:
        raise InputError(f"X must be a dense table of shape (rows, inputs), not {table.shape}.")
    return table


def checked(X: Any, y: Any, classify: bool) -> tuple[Any, Array]:
    """X as a table, and y as (n,) labels or as finite numbers of its own shape."""
    table = as_table(X)
    with as_input_errors():
        values = np.asarray(y, dtype=None if classify else float)
    if values.ndim not in (1, 2) or len(values) != len(table):
        raise InputError(f"X has {len(table)} rows, but y has shape {values.shape}.")
    if not classify:
        columns = values.reshape(len(values), -1)
        require_finite(columns, column_names(y, columns.shape[1], "y"))
        return table, values
    if values.size != len(values):
        raise InputError(f"A classifier's y must be one column of labels, not {values.shape}.")
    return table, values.ravel()


def checked_held_out(rows: Any, predicted: Any, y: Array, classify: bool) -> tuple[Array, Array]:
    rows, predicted = np.asarray(rows), np.asarray(predicted)
    positions = rows.ndim == 1 and rows.size > 0 and rows.dtype.kind in "iu"
    if not positions or rows.min() < 0 or rows.max() >= len(y):
        raise InputError(f"held_out_rows must be row positions, from 0 to {len(y) - 1}.")
    if predicted.size != y[rows].size:
        raise InputError(
            f"held_out_predictions has shape {predicted.shape}, where {y[rows].shape} is needed."
        )
    if not classify and not np.isfinite(predicted).all():
        raise InputError("Some held-out predictions are not finite, so the fit can't be judged.")
    return rows, predicted.reshape(y[rows].shape)


def take(X: Any, rows: Array) -> Any:
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


def predict_held_out(fitted: Any, X: Any) -> Array:
    """Predictions in which a rare category that a trial fit never met counts as a gap."""
    model = fitted.rough_model if isinstance(fitted, TableEstimator) else None
    if isinstance(model, Model) and any(each.categories for each in model.inputs):
        return lenient(model).predict(X)
    return np.asarray(fitted.predict(X))


def at_most(count: int, rows: Array, rng: np.random.Generator) -> Array:
    """`rows`, or `count` of them chosen at random, in their order."""
    if len(rows) <= count:
        return rows
    return rows[np.sort(rng.choice(len(rows), count, replace=False))]


def coded_table(X: Any, y: Any, classify: bool, weights: Any = None) -> CodedTable:
    """For checked rows. `y` may have names."""
    return CodedTable.of(Coded.of_anything(X), y, classify, weights)


def cross_predicted(estimator: Any, X: Any, y: Array, folds: Folds) -> Trial:
    """Any estimator's predictions for the folds' test rows, from copies that did not see them."""

    def learner(train: Array, test: Array, _: Deadline) -> FoldFit:
        fitted = clone(estimator).fit(take(X, train), y[train])
        return FoldFit(None, predict_held_out(fitted, take(X, test)))

    return on_every_fold("fit", learner, folds)


def folds_of(X: Any, y: Array, cv: Any, classify: bool, rng: np.random.Generator) -> Folds:
    """(train, test) rows from None, a number of folds, a splitter, or the pairs themselves."""
    if cv is None or isinstance(cv, Integral):
        data = with_replicates(plan.rows_of(Coded.of_anything(X).matrix, y, classify))
        distinct = int(plan.units(data).max()) + 1
        count = distinct if distinct <= _LEAVE_ONE_OUT_ROWS else 5
        return plan.folds(data, count if cv is None else int(cv), classify, rng)
    with as_input_errors():
        return list(check_cv(cv).split(X, y))
