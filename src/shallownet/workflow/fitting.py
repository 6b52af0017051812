"""From a table to a Study: `fit`, and its two halves `prepare_fit` and `run`."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from shallownet import progress
from shallownet.decisions import Decision, decisions_to
from shallownet.errors import InputError, notice, notices_to
from shallownet.files import PathLike, check_distinct
from shallownet.formats.model_file import check_model_path
from shallownet.functions import Model
from shallownet.tables.blocks import is_path
from shallownet.tables.units import units_of
from shallownet.workflow.job import Job, read
from shallownet.workflow.options import NOT_IN_RECIPE, Options
from shallownet.workflow.outputs import spare_path
from shallownet.workflow.study import Study, check_report_path

_EXPORT_SUFFIXES = (".c", ".onnx", ".xlsx", ".py", ".m", ".csv", ".html")


def fit(
    data: Any,
    target: Any = None,
    *,
    out: PathLike | None = None,
    report: PathLike | None = None,
    overwrite: bool = False,
    watcher: progress.Watcher | None = None,
    **options: Any,
) -> Study:
    """Fit a model to a table, and measure its error on rows that it has not seen.

    Args:
        data: a file's path, a pandas or Polars table, or a dict of columns.
        target: the column to predict, or a list of them. By default, the last.
        out: where to save the model. Like `report`, it is checked before the work starts.
        report: where to write the report, a web page.
        overwrite: whether those may replace a file that is no earlier model or report.
        watcher: is told of this fit's progress and notes, and can cancel it. `progress.Bar()`
            shows a bar.
        **options: any option of `shallownet fit`, such as `model="mlp"`, `inputs=["a", "b"]`,
            `formula="y ~ a*x + b"`, `max_time=30` or `random_state=1`.
            `model` may also be an unfitted estimator.

    Example:
        >>> study = fit({"x": [0, 1, 2, 3], "y": [1.0, 3.0, 5.0, 7.0]}, model="linear")
        >>> study.model.predict([[10]]).round(6).tolist()
        [21.0]
    """
    estimator = None if isinstance(options.get("model"), str) else options.pop("model", None)
    if estimator is not None and options.get("task", "auto") == "auto":
        from sklearn.base import BaseEstimator, is_classifier

        classify = isinstance(estimator, BaseEstimator) and is_classifier(estimator)
        options["task"] = "classification" if classify else "regression"
    checked = Options.of({"target": target} | options)
    _check_outputs(data, checked, out, report, overwrite)
    may_stream = estimator is None or getattr(estimator, "streams", False)
    study = run(_job(data, checked, watcher, may_stream), watcher, estimator)
    with following(watcher, study.notes):
        if study.interrupted:  # a part of a fit must not replace a whole one
            out, report = (path and spare_path(path) for path in (out, report))
        if out is not None:
            study.save(out, overwrite=overwrite)
            study = replace(study, saved=os.fspath(out))
        if report is not None:
            study.report(report, overwrite=overwrite)
            if study.interrupted:
                notice(f"Wrote the report of the interrupted fit to {report}.")
    return study


def prepare_fit(data: Any, *, watcher: progress.Watcher | None = None, **options: Any) -> Job:
    """The quick half of `fit`: read the table, and choose its rows, inputs and task."""
    return _job(data, Options.of(options), watcher, may_stream=True)


def _job(data: Any, options: Options, watcher: progress.Watcher | None, may_stream: bool) -> Job:
    decisions: list[Decision] = []
    with following(watcher, []) as notes, decisions_to(decisions):
        return replace(read(data, options, may_stream), notes=notes, decisions=decisions)


def run(job: Job, watcher: progress.Watcher | None = None, estimator: Any = None) -> Study:
    """The slow half of `fit`. An `estimator` takes the place of the options' model."""
    if watcher is not None:
        watcher.update("starting", 0.0)
    decisions = list(job.decisions)
    with following(watcher, list(job.notes)) as notes, decisions_to(decisions):
        study = _fitted(job, estimator)
        study = replace(study, decisions=decisions + study.decisions)
        model = study.model and _described(study.model, study.job)
        if model and estimator is not None:  # no options describe it, so no recipe can
            model = replace(model, recipe=None)
        if (points := study.by_point) is not None:
            study = replace(
                study, by_point=replace(points, model=_described(points.model_, points.job))
            )
        notes += study.notes  # those that its summary tells
        return replace(study, model=model, notes=notes, interrupted=progress.cancelled())


def _fitted(job: Job, estimator: Any) -> Study:
    """Each kind imports only what it needs."""
    if job.options.dynamic and estimator is None:
        from shallownet.workflow.dynamic import fit_dynamic

        return fit_dynamic(job)
    if job.options.formula is not None and estimator is None:
        from shallownet.workflow.formulas import fit_formula

        return fit_formula(job)
    from shallownet.workflow.curves import fit_curves_or_rows

    if estimator is None and job.options.families != ["equation"]:
        return fit_curves_or_rows(job)
    from shallownet.families.equation.estimator import EquationRegressor
    from shallownet.workflow.automatic import fit_automatic
    from shallownet.workflow.equations import fit_equation

    is_equation = estimator is None or isinstance(estimator, EquationRegressor)
    return (fit_equation if is_equation else fit_automatic)(job.with_complete_rows(), estimator)


@contextmanager
def following(watcher: progress.Watcher | None, notes: list[str]) -> Iterator[list[str]]:
    """Within this block, progress goes to the watcher, and notices to it and into `notes`."""

    def keep(message: str) -> None:
        if message not in notes:
            notes.append(message)
            if watcher is not None:
                watcher.note(message)

    with progress.watched(watcher) if watcher else nullcontext(), notices_to(keep):
        yield notes


def _check_outputs(
    data: Any, options: Options, out: PathLike | None, report: PathLike | None, overwrite: bool
) -> None:
    check_distinct([out, report], [data] if is_path(data) else [])
    if out is not None and options.by:
        raise InputError("--out is for one model, and --by fits several.")
    if out is not None:
        if (suffix := suffix_of(out)) in _EXPORT_SUFFIXES:
            raise InputError(
                f"--out saves the model as JSON, not as {suffix}. Use --out model.json; "
                "`shallownet export` and `shallownet predict` go on from that file."
            )
        check_model_path(out, overwrite)
    if report is not None:
        check_report_path(report, overwrite)


def _described(model: Model, job: Job) -> Model:
    """With what the estimator can't know: how the table was read, and the recipe."""
    options = job.options
    recipe = {key: value for key, value in options.given.items() if key not in NOT_IN_RECIPE}
    if options.formula is None:  # what was decided from this table must hold for the next
        recipe |= {"target": model.targets, "inputs": tuple(job.data.X), "task": job.data.task}
    if options.checkpoint and options.families == ["mlp"]:
        recipe["model"] = "mlp"
    used = {*job.data.X, *model.targets}  # the next table may lack the other columns
    if recipe.pop("units", None) and (
        kept := {n: u for n, u in job.given_units.items() if n in used}
    ):
        recipe["units"] = kept
    recipe["suffix"] = suffix_of(job.source)
    units = units_of(job.table) | job.data.units | job.given_units
    target_units = tuple(units.get(name, "") for name in model.targets)
    return replace(
        model,
        inputs=tuple(replace(each, unit=units.get(each.name, each.unit)) for each in model.inputs),
        target_units=target_units if any(target_units) else model.target_units,
        decimal=options.decimal or job.table.attrs.get("decimal"),
        missing=options.missing,
        recipe=json.loads(json.dumps(recipe)),  # as it will be after saving and loading
    )


def suffix_of(data: Any) -> str | None:
    return Path(data).suffix.lower() if is_path(data) else None
