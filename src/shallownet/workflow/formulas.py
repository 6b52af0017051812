"""Fitting a formula to a table, whole or group by group."""

from collections.abc import Callable
from contextlib import suppress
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
from shallownet.families.formula.equation import Equation
from shallownet.families.formula.estimator import FormulaRegressor
from shallownet.families.formula.settings import declared_names, known_deviations, parameter_arrays
from shallownet.families.table.coded_table import CodedTable
from shallownet.families.table.fit import Fitted
from shallownet.families.weighted import weight_decisions, weighted_by_noise
from shallownet.fitting.monitor import Deadline
from shallownet.fitting.parallel import side_by_side
from shallownet.fitting.rows import Dataset
from shallownet.functions.formula import Name, to_text
from shallownet.functions.formula.parser import has_left_side
from shallownet.functions.inputs import Input, as_matrix, category_text, require_finite
from shallownet.selection.table_fit import JudgedModel
from shallownet.tables.dates import row_times
from shallownet.tables.names import find_column
from shallownet.tables.prepare import Prepared
from shallownet.tables.roles import role_of
from shallownet.validation.uneven_noise import NoiseLaw
from shallownet.workflow import formula_results
from shallownet.workflow.automatic import OnFrame, auto_fit, coded_table, hints_of, study_of
from shallownet.workflow.job import Job
from shallownet.workflow.options import Options
from shallownet.workflow.reading import columns_of
from shallownet.workflow.standards import with_recovery
from shallownet.workflow.study import Study


def prepared_for_formula(table: pd.DataFrame, options: Options) -> Prepared:
    """The complete rows. Whatever can be wrong for all groups alike is refused here."""
    equation, sigma = equation_of(table, options), _sigma(table, options)
    parameter_arrays(equation.curve, options.start, options.bounds, options.fixed)
    inputs, target = list(equation.curve.inputs), find_column(str(equation.target), table.columns)
    if columns_of(table.columns, options.target) not in ([], [target]):
        raise InputError(f"The formula predicts {target!r} alone. Leave out --target.")
    extras = [name for name in (options.weights, sigma) if isinstance(name, str)]
    numeric = list(dict.fromkeys([*inputs, target, *columns_of(table.columns, extras)]))
    whole = table.reindex(range(table.index[-1] + 1))  # so that errors name the file's row
    matrix = as_matrix(whole, [Input(name) for name in numeric], by_name=True)
    require_finite(matrix, numeric, allow_missing=True)
    values = pd.DataFrame(matrix, columns=numeric)
    if sigma is not None:
        known = values[sigma].fillna(1.0) if isinstance(sigma, str) else sigma
        known_deviations(known, values, len(values))
    values = values.loc[table.index]
    by = table[columns_of(table.columns, options.by)]
    for name in equation.factors:
        values[name] = table[name].astype(object).map(category_text, na_action="ignore")
    gaps = pd.concat([values, by], axis=1).isna()
    used = ~gaps.any(axis=1)
    if not used.any():
        raise InputError(f"No row has a value in each of {', '.join(map(repr, gaps))}.")
    if not used.all():
        where = ", ".join(map(repr, gaps.columns[gaps.any()]))
        notice(f"Dropped {(~used).sum()} of {len(used)} rows with a missing value in {where}.")
    others = table[used].drop(
        columns=[*values, *by, *columns_of(table.columns, options.ignore)], errors="ignore"
    )
    role = {name: role_of(name, column) for name, column in others.items()}
    return Prepared(
        values[list(equation.columns)][used],
        values[target][used],
        "regression",
        [],
        by[used],
        times=row_times([others[name] for name in role if role[name] == "date or time"]),
        identifiers=others[[name for name in role if role[name] == "group"]],
    )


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
    sigma = _sigma(table, options)
    noise = options.noise if sigma is None else "constant"
    known: Any = Input(sigma).numbers(job.column(sigma)) if isinstance(sigma, str) else sigma
    coded = coded_table(job, known**-2.0 if np.ndim(known) else job.weights)
    estimator = FormulaRegressor(
        _with_left_side(table, options),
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
        X=_offered(table, options).loc[job.data.X.index].assign(**job.data.X),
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


def equation_of(table: pd.DataFrame, options: Options) -> Equation:
    """The formula, as it is understood beside this table's columns."""
    declared = declared_names(start=options.start, bounds=options.bounds, fixed=options.fixed)
    return Equation.read(_with_left_side(table, options), tuple(_offered(table, options)), declared)


def _offered(table: pd.DataFrame, options: Options) -> pd.DataFrame:
    """The column of σ is no input, so a peak's width may be called sigma too."""
    hidden = [*columns_of(table.columns, options.ignore), _sigma(table, options)]
    return table[[name for name in table if name not in hidden]]


def _with_left_side(table: pd.DataFrame, options: Options) -> str:
    formula, targets = str(options.formula), columns_of(table.columns, options.target)
    if has_left_side(formula):
        return formula
    if len(targets) != 1:
        raise InputError(
            'Name the one column that the formula predicts: --formula "y ~ a*x + b", or --target y.'
            ' A named model is written like "y ~ michaelis_menten(x)".'
        )
    return f"{to_text(Name(targets[0]))} ~ {formula}"


def _sigma(table: pd.DataFrame, options: Options) -> float | str | None:
    """A number, or the name of a column. None if the noise is constant or in percent."""
    if not isinstance(options.sigma, str):
        return options.sigma
    try:
        return find_column(options.sigma, table.columns)
    except InputError:
        if options.sigma == "constant" or NoiseLaw.stated(options.sigma):
            return None
        with suppress(ValueError):
            return float(options.sigma)
        raise
