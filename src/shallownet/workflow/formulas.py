"""Fitting a formula to a table, whole or group by group."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from shallownet import progress
from shallownet.arrays import Array
from shallownet.decisions import decide
from shallownet.errors import InputError, ShallownetError, notice, notices_to
from shallownet.families.candidate import Risk
from shallownet.families.formula.estimator import FormulaRegressor
from shallownet.families.table.coded_table import CodedTable
from shallownet.families.table.fit import Fitted
from shallownet.families.weighted import weight_decisions, weighted_by_noise
from shallownet.fitting.monitor import Deadline
from shallownet.fitting.parallel import side_by_side
from shallownet.fitting.rows import Dataset
from shallownet.functions.inputs import Input, category_text
from shallownet.selection.table_fit import JudgedModel
from shallownet.validation.uneven_noise import NoiseLaw
from shallownet.workflow import formula_results
from shallownet.workflow.automatic import OnFrame, auto_fit, coded_table, hints_of, study_of
from shallownet.workflow.formula_columns import given_sigma, offered_columns, with_left_side
from shallownet.workflow.job import Job
from shallownet.workflow.standards import with_recovery
from shallownet.workflow.study import Study


@dataclass(frozen=True)
class Formula(OnFrame):
    """A formula as the only candidate. Its folds start from the fit to all rows.

    Attributes:
        sigma: the known deviation of all rows, or (n,) of each.
        weights_are_known: whether the rows' weights are 1/σ² for a known σ, in place of `sigma`.
        plan_is_stated: whether the user, and no guess, has related the rows.
    """

    sigma: Any = None
    weights_are_known: bool = False
    plan_is_stated: bool = False

    def _fit(self, estimator: Any, table: CodedTable, rows: Array | slice) -> Fitted:
        places, data = table.positions[rows], table.data[rows]
        # Standard errors get published, and are compared with other programs'. So they stay the
        # textbook's where only a pattern in the values, and no column or option, relates the rows.
        plan = {"groups": data.groups, "order": data.order}
        related = self.plan_is_stated or table.plan_column is not None
        sigma = self.sigma[places] if np.ndim(self.sigma) else self.sigma
        if self.weights_are_known and np.ptp(data.weights):
            sigma = data.weights**-0.5
        with notices_to(None):  # the summary holds the cautions
            estimator.fit(
                self.X.iloc[places],
                self.y.iloc[places],
                data.weights if sigma is None and np.ptp(data.weights) else None,
                sigma=sigma,
                **(plan if related else {}),
            )
        noise_rows = partial(_on_the_left_side, estimator, sigma is not None)
        linked = bool(estimator.result_.link)
        textbook = partial(getattr, estimator, "model_")
        model = estimator.rough_model
        return Fitted(estimator, model, noise_rows if linked else None, textbook, estimator.slopes)


def fit_formula(job: Job) -> Study:
    options, table = job.options, job.table
    sigma = given_sigma(table, options)
    noise = options.noise if sigma is None else "constant"
    known: Any = Input(sigma).numbers(job.column(sigma)) if isinstance(sigma, str) else sigma
    coded = coded_table(job, known**-2.0 if np.ndim(known) else job.weights)
    estimator = FormulaRegressor(
        with_left_side(table, options),
        options.start,
        options.bounds,  # type: ignore[arg-type]
        options.fixed,
        loss=options.loss,
        random_state=options.random_state,
    )
    formula = Formula(
        "formula",
        "formula",
        estimator,
        Risk.FEW_TERMS,
        tuned=_found_start,
        known_form=True,
        whole_first=True,
        # The other columns go along, so that a misspelt one can be recognized.
        X=offered_columns(table, options).loc[job.data.X.index].assign(**job.data.X),
        y=job.data.y,
        sigma=known,
        weights_are_known=NoiseLaw.stated(noise) is not None,
        plan_is_stated=options.plan != "auto" or options.group is not None,
    )
    if options.by:
        deadline = Deadline(options.max_time)
        return _by_groups(job, partial(_group_fit, formula, coded, noise, deadline), deadline)
    auto = auto_fit(job).set_params(settings=None, sigma=noise)
    judged = auto.fit_table(coded, hints_of(job), formula)
    if not formula.plan_is_stated:
        _tell_of_wider_errors(judged)
    study = study_of(job, judged, judged.estimator, len(coded))
    return with_recovery(formula_results.of_one(study, judged.noise_law))


def _group_fit(
    formula: Formula, table: CodedTable, noise: str, deadline: Deadline, rows: Array
) -> Fitted:
    fitted = formula.train(table, rows, {}, deadline)
    weighted = weighted_by_noise(formula, fitted, table[rows], noise, deadline)
    return fitted if weighted is None else weighted.train(table, rows, {}, deadline)


def _found_start(fitted: FormulaRegressor) -> dict[str, Any]:
    return {"start": fitted.params_}


def _on_the_left_side(fitted: FormulaRegressor, sigma_is_known: bool, table: CodedTable) -> Dataset:
    """The rows with their targets as the formula's left side transforms them."""
    y, stretch = fitted.result_.equation.transformed(table.data.y[:, 0])
    weights = table.data.weights / stretch**2 if sigma_is_known else table.data.weights
    return replace(table.data, y=y[:, None], weights=weights)


def _tell_of_wider_errors(judged: JudgedModel) -> None:
    for decision in judged.decisions:
        if decision.kind in ("drift", "replicates") and decision.column is None:
            split = "later" if decision.kind == "drift" else "groups"
            notice(
                "The standard errors take the rows as independent, but they seem to be related. "
                f"--split {split} allows for that."
            )


def _by_groups(job: Job, fitted_to: Callable[[Array], Fitted], deadline: Deadline) -> Study:
    """The groups in the order in which they first appear. One that fails spoils no other."""
    by = list(job.data.kept)
    position = pd.Series(np.arange(len(job.data.X)), job.data.X.index)
    table = job.table.drop(index=[row - 1 for row in job.options.exclude_rows])
    members = {
        tuple(map(category_text, key)): position.reindex(rows.index).dropna().to_numpy(int)
        for key, rows in table.groupby(by, sort=False, observed=True)
    }

    def attempt(i: int, rows: Array) -> Fitted | str:
        if stop := deadline.check():
            return f"It was not fitted, because {stop.message}."
        share = i / len(members), (i + 1) / len(members)
        try:
            with progress.stage(f"group {i + 1} of {len(members)}", *share):
                return fitted_to(rows)
        except ShallownetError as error:
            return str(error)

    jobs = [partial(attempt, i, rows) for i, rows in enumerate(members.values())]
    fits = dict(zip(members, side_by_side(jobs, job.options.n_jobs or 1), strict=True))
    failed = [labels for labels, fit in fits.items() if isinstance(fit, str)]
    if len(failed) == len(fits):
        raise InputError(
            f"None of the {len(fits)} groups could be fitted. "
            f"{', '.join(failed[0])}: {fits[failed[0]]}"
        )
    if failed:
        notice(f"{len(failed)} of {len(fits)} groups could not be fitted.")
    estimators: dict[tuple[str, ...], FormulaRegressor | str] = {}
    for labels, fit in fits.items():
        estimators[labels] = fit if isinstance(fit, str) else fit.estimator
        if not isinstance(fit, str):
            for decision in weight_decisions(fit, f"the rows of {', '.join(labels)}"):
                decide(decision)
    return formula_results.of_groups(job, estimators, [len(rows) for rows in members.values()])
