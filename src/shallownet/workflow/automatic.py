"""A job on the one path: its table is coded once, and fitted by the automatic choice, a named
family, the user's estimator or a formula."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from shallownet.arrays import Array
from shallownet.decisions import Decision, decide
from shallownet.errors import InputError, notice
from shallownet.families.candidate import Candidate, Risk
from shallownet.families.table.coded_table import CodedTable
from shallownet.families.table.coding import Coded
from shallownet.families.table.estimator import Tabular
from shallownet.families.table.fit import Fitted
from shallownet.fitting.checks import check_order
from shallownet.fitting.estimator import Estimator, fit_with_plan
from shallownet.fitting.monitor import Deadline
from shallownet.selection.auto import AutoFit, AutoFitClassifier, AutoFitRegressor
from shallownet.selection.counters import is_idle
from shallownet.selection.survey import Hints
from shallownet.selection.table_fit import JudgedModel
from shallownet.tables.names import columns_named
from shallownet.tables.roles import counts_rows
from shallownet.workflow import formula_results
from shallownet.workflow.cluster import cluster
from shallownet.workflow.effects import require_every_setting, with_effects
from shallownet.workflow.job import Job
from shallownet.workflow.options import FAMILY_OPTIONS, FOR_AUTOFIT, flag
from shallownet.workflow.prediction import probability_columns
from shallownet.workflow.reading import columns_of
from shallownet.workflow.standards import with_recovery
from shallownet.workflow.study import Study, held_out_table

_FEWEST_FOR_A_COUNTER = 20  # rows; with fewer, a real effect may well not show
_COUNTER_SHARE = 0.1  # of a time limit
_MOSTLY = 0.9  # of a text column's cells must be numbers, for it to be looked at as numbers


@dataclass(frozen=True)
class OnFrame(Candidate):
    """An estimator that reads the user's own columns, `X` and `y`, by their names."""

    X: Any = None
    y: Any = None

    def _fit(self, estimator: Any, table: CodedTable, rows: Array | slice) -> Fitted:
        places = table.positions[rows]
        fit_with_plan(estimator, self.X.iloc[places], self.y.iloc[places], table.data[rows])
        return Fitted(estimator, estimator.rough_model, slopes=getattr(estimator, "slopes", None))


def fit_automatic(job: Job, estimator: Any = None) -> Study:
    """An `estimator` takes the place of the options' model."""
    auto, only = auto_fit(job), None
    if estimator is not None:
        check_estimator(job, estimator)
    if isinstance(estimator, AutoFit):
        given = {k: v for k, v in auto.get_params().items() if v != type(auto)().get_params()[k]}
        own = {
            k: v for k, v in estimator.get_params().items() if k == "random_state" and v is not None
        }
        auto = clone(estimator).set_params(**given | own)
    elif estimator is not None:
        only = _candidate(job, estimator)
    if job.options.is_experiment:
        require_every_setting(job)
    if only is None and not auto.streamed:
        job = without_idle_counters(job)
    notice_counters(job)
    table = coded_table(job, job.weights)
    stream, n_rows = None, len(job.data.X)
    if job.data.stream is not None and auto.streamed:
        source = replace(job.data.stream, on_cluster=job.options.scheduler is not None)
        target = job.data.y.name if job.data.y.ndim == 1 else list(job.data.y)
        stream, n_rows = (source, target, getattr(job.weights, "name", None)), source.n_rows
    with cluster(job.options.scheduler):
        judged = auto.fit_table(table, hints_of(job), only, stream)
    for message in auto.notes_:
        notice(message)
    study = study_of(job, judged, auto, n_rows)
    if only.known_form if only else judged.name.startswith(("linear", "poly")):
        study = with_recovery(study)
    if only is not None:
        return replace(study, estimator=_as_fitted(estimator, only, judged, auto), leaderboard=None)
    if judged.name == "equation" and len(judged.model.targets) == 1:
        return formula_results.of_found(study, judged.estimator)
    study = with_effects(study, judged, table)
    is_net = judged.name.startswith("mlp")
    return replace(study, history=getattr(judged.estimator, "history_", None) if is_net else None)


def auto_fit(job: Job) -> AutoFit:
    """With the options that every kind of fit shares, and those of the automatic choice."""
    options = job.options
    kind = AutoFitClassifier if job.data.task == "classification" else AutoFitRegressor
    return kind(
        options.families,
        settings=options.settings or None,
        split=options.plan,
        smooth=options.smooth,
        target_transform=options.transform,
        keep_outliers=options.keep_outliers or bool(options.terms),
        sigma=options.noise,
        monotonic_cst=_directions(job) or None,
        costs=options.costs or None,
        threshold=options.threshold or None,
        recall=options.recall or None,
        max_bytes=options.max_bytes,
        streamed=job.data.stream is not None,
        max_time=options.max_time,
        random_state=options.random_state,
        n_jobs=options.n_jobs,
    )


def coded_table(job: Job, weights: Any) -> CodedTable:
    """The prepared rows, with the groups and order that the user named, and the other columns."""
    X, y, options = job.data.X, job.data.y, job.options
    classify = job.data.task == "classification"
    table = CodedTable.of(X, y, classify, weights, job.column(options.group), job.order)
    used = [*X, *pd.DataFrame(y), *filter(None, [options.weights, options.sigma, options.order])]
    spellings = dict.fromkeys(map(str, used))
    names = [n for n in job.table if n not in spellings and not columns_named(n, spellings)]
    others = {name: _looked_at(job.table[name].loc[X.index]) for name in names}
    unused = pd.DataFrame({k: v for k, v in others.items() if v is not None}, X.index)
    return replace(table, unused=Coded.of_anything(unused))


def hints_of(job: Job) -> Hints:
    options, times = job.options, None if job.options.time_ordered else job.data.times
    group, order = job.column(options.group), times if job.order is None else job.order
    return Hints(
        group_name=None if group is None else str(group.name),
        order_name=None if order is None else str(order.name),
        times=check_order(times, len(job.data.X)),
        ignored=tuple(job.ignored),
        fixed_inputs=options.is_experiment,
    )


def study_of(job: Job, judged: JudgedModel, estimator: Any, n_rows: int) -> Study:
    held_out = None
    if judged.predictions is not None:
        held_out = held_out_table(job, judged.held_out, judged.predictions)
        if judged.class_rows is not None and judged.model.probabilities:
            in_order = np.argsort(judged.held_out, kind="stable")
            names, values = probability_columns(judged.model), judged.class_rows.outputs[in_order]
            held_out = pd.concat([held_out, pd.DataFrame(values, held_out.index, names)], axis=1)
    details: dict[str, Any] = {"set_aside": (job.data.X.index[judged.set_aside] + 1).tolist()}
    if judged.noise_law is not None and len(judged.model.targets) == 1:
        details["noise"] = {"floor": judged.noise_law.floor, "share": judged.noise_law.share}
    return Study(
        job,
        judged.name,
        judged.model,
        estimator,
        judged.model.summary(),
        n_rows - len(judged.set_aside),
        verdict=judged.verdict,
        leaderboard=judged.leaderboard,
        held_out=held_out,
        details=details,
        decisions=judged.decisions,
    )


def without_idle_counters(job: Job) -> Job:
    """A line, a polynomial or a table of effects may need a count as a term, and so keeps it."""
    options, inputs = job.options, list(job.data.X)
    has_terms = {"linear", "poly", "effects"} & set(options.families or ())
    if options.inputs or has_terms or len(job.data.X) < _FEWEST_FOR_A_COUNTER:
        return job
    named = _directions(job)
    for name in inputs:
        X = job.data.X
        if name in named or X.shape[1] < 2 or not counts_rows(X[name]):
            continue
        deadline = Deadline(options.max_time).share(_COUNTER_SHARE)
        if is_idle(coded_table(job, job.weights), X.columns.get_loc(name), deadline):
            action = f"Left out {name!r}, which counts the rows."
            evidence = "Held-out rows are predicted about as well without it."
            decide(Decision("counter", action, evidence, {"inputs": inputs}, column=name))
            job = replace(job, data=replace(job.data, X=X.drop(columns=name)))
    return job


def notice_counters(job: Job) -> None:
    """Of those that stay among inputs which the user didn't name."""
    X = job.data.X
    if job.options.inputs or job.options.formula or X.shape[1] < 2:
        return
    for name in X:
        if counts_rows(X[name]):
            notice(f"{name!r} counts up by one. If it only numbers the rows, --ignore it.")


def _looked_at(column: pd.Series) -> pd.Series | None:
    """An unused column as numbers or as labels that repeat. Dates and free text are neither."""
    if column.dtype.kind in "mM" or not column.count():
        return None
    if column.dtype.kind in "biuf":
        return column
    text = column.astype("string")
    numbers = pd.to_numeric(text.str.replace(",", "."), errors="coerce")
    if numbers.count() >= _MOSTLY * column.count():
        return numbers
    return text if 4 * column.nunique() <= 3 * column.count() else None


def check_estimator(job: Job, estimator: Any) -> None:
    if not isinstance(estimator, Estimator):
        raise InputError(
            f"model must be a family's name or an estimator of shallownet's, not {estimator!r:.60}."
        )
    for name in job.options.given.keys() & {*FAMILY_OPTIONS, *FOR_AUTOFIT, "formula", "dynamic"}:
        raise InputError(f"{flag(name)} doesn't go with an estimator as the model.")


def _candidate(job: Job, given: Estimator) -> Candidate:
    estimator = clone(given.estimator if isinstance(given, Tabular) else given)
    if estimator.get_params(deep=False).get("random_state", 0) is None:
        estimator.set_params(random_state=job.options.random_state)
    name, known_form = type(given).__name__, estimator.has_fixed_form
    if not estimator.reads_columns:
        return Candidate(name, name, estimator, Risk.LINEAR, known_form=known_form)
    X, y = job.data.X, job.data.y
    return OnFrame(
        name, name, estimator, Risk.LINEAR, known_form=known_form, whole_first=True, X=X, y=y
    )


def _as_fitted(given: Estimator, only: Candidate, judged: JudgedModel, auto: AutoFit) -> Estimator:
    """The user's estimator, as one that takes the table's columns and holds the judged model."""
    if only.whole_first:
        return judged.estimator  # type: ignore[no-any-return]
    tabular = clone(given) if isinstance(given, Tabular) else Tabular(given)
    tabular.estimator_, tabular.model_ = judged.estimator, judged.model
    for name in vars(auto).keys() & {"n_features_in_", "feature_names_in_", "classes_"}:
        setattr(tabular, name, getattr(auto, name))
    return tabular


def _directions(job: Job) -> dict[str, int]:
    rising = columns_of(job.data.X.columns, job.options.increasing)
    falling = columns_of(job.data.X.columns, job.options.decreasing)
    if both := set(rising) & set(falling):
        raise InputError(f"{min(both)!r} can't be both --increasing and --decreasing.")
    return dict.fromkeys(rising, 1) | dict.fromkeys(falling, -1)
