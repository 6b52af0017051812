"""Finding the equation: the search on the one path, with its front of formulas."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from shallownet.errors import InputError, notice
from shallownet.families.equation.candidates import searching
from shallownet.families.equation.estimator import EquationRegressor
from shallownet.families.equation.front import check_input_count
from shallownet.families.table.coded_table import CodedTable
from shallownet.selection.scoring import Scorer
from shallownet.selection.table_fit import JudgedModel
from shallownet.tables.cells import counted
from shallownet.validation import plan
from shallownet.workflow import formula_results
from shallownet.workflow.automatic import auto_fit, check_estimator, coded_table, hints_of, study_of
from shallownet.workflow.job import Job
from shallownet.workflow.study import Study

_FOLDS = 5  # also on a small table, since each is a whole search


def fit_equation(job: Job, given: EquationRegressor | None = None) -> Study:
    """A `given` estimator takes the place of the options' settings."""
    options, auto = job.options, auto_fit(job)
    if given is None:
        settings = options.settings.get("equation", {})
        estimator = EquationRegressor(**settings, random_state=options.random_state)
    else:
        check_estimator(job, given)
        estimator = clone(given)
    if job.data.y.ndim > 1:
        raise InputError("An equation is for one target. Name it with --target.")
    check_input_count(job.data.X.shape[1])
    job = _without_gaps(job)
    if len(job.data.X) < _FOLDS:
        raise InputError(f"An equation needs {_FOLDS} rows or more, not {len(job.data.X)}.")
    table, hints = coded_table(job, job.weights), replace(hints_of(job), fixed_inputs=True)
    # The search runs in Python, where threads would only wait for each other.
    auto.set_params(settings=None, cv=_FOLDS, n_jobs=1)
    # A shorter formula that fits no better would hardly change a fold's error.
    is_default = estimator.effort == "normal" and estimator.size is None
    candidate = searching(estimator, quick={"effort": "quick"} if is_default else {})
    judged = auto.fit_table(table, hints, candidate)
    # It is saved as any formula is, and so asks only for the inputs that it uses.
    formula, claim = judged.estimator.formula_model_, judged.model.assessment
    if judged.estimator.size_ > 1:
        model = replace(formula, description=judged.model.description, assessment=claim)
        judged = replace(judged, model=model)
    study = study_of(job, judged, judged.estimator, len(table))
    return formula_results.of_found(
        replace(study, leaderboard=_front(judged, table)), study.estimator
    )


def _without_gaps(job: Job) -> Job:
    gaps = job.data.X.isna()
    is_complete = ~gaps.any(axis=1)
    if is_complete.all():
        return job
    where = ", ".join(map(repr, gaps.columns[gaps.any()]))
    if not is_complete.any():
        raise InputError(f"No row has a value in each of {where}. Leave some out with --ignore.")
    notice(f"Dropped {counted(int((~is_complete).sum()), 'row')} with a missing value in {where}.")
    return job.with_rows(is_complete)


def _front(judged: JudgedModel, table: CodedTable) -> pd.DataFrame:
    """Each formula with the held-out error of what the folds' own searches found at its size."""
    found = judged.estimator
    scorer = Scorer(table, plan.independent_units(table.data), judged.folds)
    tests = [table[test] for _, test in judged.folds]
    rows: list[tuple[Any, ...]] = []
    for formula, size in found.front_[["formula", "size"]].itertuples(index=False):
        is_chosen, predictions = size == found.size_, np.asarray(judged.predictions)
        if not is_chosen:
            searches = zip(judged.fold_estimators, tests, strict=False)
            predictions = np.concatenate([fit.predict_by_size(t, size) for fit, t in searches])
        error, stderr = scorer.error(np.reshape(predictions, (-1, 1)))
        rows.append((formula, size, error, stderr, "chosen" if is_chosen else ""))
    return pd.DataFrame(rows, columns=["model", "size", "error", "stderr", "status"])
