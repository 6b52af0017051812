"""From a fit's record to its verdict, and from any estimator to such a record."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from shallownet.arrays import Array
from shallownet.diagnostics import error_checks
from shallownet.diagnostics.record import FitRecord, guesses
from shallownet.diagnostics.residual_checks import parameters, residual_checks
from shallownet.diagnostics.rivals import MAX_ROWS, quick_rivals
from shallownet.diagnostics.samples import (
    at_most,
    checked,
    checked_held_out,
    classifies,
    coded_table,
    cross_predicted,
    folds_of,
    take,
)
from shallownet.errors import InputError
from shallownet.fitting.checks import column_names, generator
from shallownet.fitting.monitor import Deadline
from shallownet.validation.cross_validation import held_out_rows as rows_tested
from shallownet.validation.plan import Folds
from shallownet.validation.verdict import PASSED, TargetVerdict, Verdict


def verdict_on(record: FitRecord) -> Verdict:
    """Run every check that applies, for each target."""
    table = record.table
    by_target = {name: _checked(record.of_target(j)) for j, name in enumerate(table.targets)}
    return Verdict.of(by_target, np.std(table.data.y - table.data.y[0], axis=0))


def _checked(record: FitRecord) -> TargetVerdict:
    skill = error_checks.skill(record)
    rivals = error_checks.against_rivals(record, has_skill=skill[0].result == PASSED)
    checks = (
        *skill,
        *error_checks.each_class(record),
        *rivals,
        *error_checks.against_a_line(record),
        *residual_checks(record),
        *parameters(record),
        *error_checks.copied_target(record),
    )
    errors = record.error(record.training_losses), record.error(record.held_out_losses)
    found = TargetVerdict(checks, *errors)
    sound = found.label in ("good fit", "fair")
    helps = found.label == "over-fit" or (sound and error_checks.more_data_helps(record))
    return replace(found, more_data_helps=helps)


def verdict(estimator: Any, X: Any, y: Any, *, cv: Any = None, random_state: Any = 0) -> Verdict:
    """Cross-validate copies of an estimator, and judge it.

    Args:
        estimator: any scikit-learn-style regressor or classifier. It is left as it is.
        X: (n, d) array or table.
        y: (n,) or (n, k) targets, or (n,) labels.
        cv: a number of folds, a scikit-learn splitter, or (train, test) pairs. The default is
            five folds that keep identical rows together, or one per row up to 20 rows.
        random_state: seeds the folds and the sampling.
    """
    classify, rng = classifies(estimator), generator(random_state)
    table, values = checked(X, y, classify)
    folds = folds_of(table, values, cv, classify, rng)
    predictions = cross_predicted(estimator, table, values, folds).outputs()
    model = clone(estimator).fit(table, values)
    return judge(model, X, y, predictions, rows_tested(folds), folds=folds, random_state=rng)


def judge(
    model: Any,
    X: Any,
    y: Any,
    held_out_predictions: Any,
    held_out_rows: Any,
    *,
    folds: Folds | None = None,
    sample_weight: Any = None,
    random_state: Any = 0,
) -> Verdict:
    """Judge a fitted model from held-out predictions that are at hand, with no refit.

    Args:
        model: a fitted estimator or Model.
        X: (n, d) array or table.
        y: (n,) or (n, k) targets, or (n,) labels.
        held_out_predictions: one for each of `held_out_rows`, from a fit that did not see it.
        held_out_rows: (m,) positions in X.
        folds: the (train, test) pairs behind the predictions. Give them if they follow groups
            or time, so that the model is compared with rivals that have the same handicap.
        sample_weight: (n,) how much each row's error counts.
        random_state: seeds the sampling.
    """
    classify, rng = classifies(model), generator(random_state)
    X, values = checked(X, y, classify)
    rows, predicted = checked_held_out(held_out_rows, held_out_predictions, values, classify)
    table = coded_table(X, values, classify, sample_weight)
    names = getattr(model, "targets", None) or column_names(y, len(table.targets), "y")
    table = replace(table, targets=names)
    others = np.setdiff1d(np.arange(len(table)), rows)
    single_split = len(others) >= len(rows)
    if folds is None:
        folds = [(others, rows)] if single_split else _folds_within(rows, X, values, classify, rng)
    elif not np.isin(rows_tested(folds), rows).all():
        raise InputError("Every test row of `folds` must be among held_out_rows.")

    def as_outputs(predictions: Any) -> Array:
        columns = np.asarray(predictions).reshape(len(predictions), -1)
        return columns.astype(float) if table.classes is None else 1.0 * (columns == table.classes)

    guess = np.tile(table.data.y.mean(axis=0), (len(table), 1))
    guess[rows_tested(folds)] = guesses(table.data, folds)
    seen = at_most(MAX_ROWS, others if single_split else np.arange(len(table)), rng)
    fitted = as_outputs(model.predict(take(X, seen)))
    rivals = quick_rivals(table, folds, Deadline())
    return verdict_on(
        FitRecord(table, rows, as_outputs(predicted), guess[rows], seen, fitted, rivals)
    )


def _folds_within(rows: Array, X: Any, y: Array, classify: bool, rng: np.random.Generator) -> Folds:
    some = at_most(MAX_ROWS * 5 // 4, rows, rng)
    folds = folds_of(take(X, some), y[some], None, classify, rng)
    return [(some[train], some[test]) for train, test in folds]
