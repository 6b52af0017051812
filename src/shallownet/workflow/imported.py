"""Intervals and further training for a model that was made elsewhere, from a table."""

from dataclasses import replace
from typing import Any

import numpy as np

from shallownet import progress
from shallownet.errors import InputError, notice, notices_to
from shallownet.formats.naming import named
from shallownet.functions import Function, Model, Select, Softmax
from shallownet.tables.cells import counted
from shallownet.tables.source import read_for_model
from shallownet.workflow.fitting import fit, prepare_fit
from shallownet.workflow.matching import matched
from shallownet.workflow.options import LAYOUT
from shallownet.workflow.prediction import InputRows
from shallownet.workflow.reading import check_reading, model_from
from shallownet.workflow.study import Study

_FEWEST_ROWS = 10  # with fewer, even the size of the errors is a guess


def calibrate(model: Any, data: Any, *, group: str | None = None, **reading: Any) -> Model:
    """The same predictions, with intervals that are measured on a table.

    Use rows that the model was not trained on. It keeps its error on them as its claim, which
    `evaluate` then holds other tables against.

    Args:
        model: a Model, such as `from_matlab` and `from_sklearn` give, or a model file's path.
        data: a file's path, a pandas or Polars table, or a dict of columns, with the targets.
        group: a column that related rows share, such as a specimen's name.
        **reading: `sheet`, `header`, `skip`, `separator`, `decimal` and `missing`, as for
            `read_table`.
    """
    from shallownet.diagnostics.record import errors_by_target
    from shallownet.fitting.monitor import Deadline
    from shallownet.selection.survey import surveyed
    from shallownet.validation import plan
    from shallownet.validation.calibrator import calibrated
    from shallownet.validation.held_out import HeldOut
    from shallownet.validation.verdict import assess
    from shallownet.workflow.automatic import coded_table, hints_of

    model = model_from(model)
    if model.classes is not None or model.probabilities or model.dynamics is not None:
        kind = "has delays" if model.dynamics else "gives classes"
        raise InputError(f"Only a plain regression can be calibrated, and this model {kind}.")
    check_reading(data, reading)
    model = _matched(replace(model, uncertainty=None), data, reading, ignore=group)
    job = prepare_fit(data, group=group, **_columns(model) | reading | _missing(model, reading))
    for note in job.notes:
        notice(note)
    given = InputRows.of(model, job.data.X)
    hints = replace(hints_of(job), keep_outliers=True, fixed_inputs=True)
    surveyed_rows = surveyed(coded_table(job, None), hints, Deadline()).table.data
    rows = replace(surveyed_rows, X=given.x)[given.usable]
    if lost := int((~given.usable).sum()):
        notice(f"Left out {counted(lost, 'row')} where an input is missing.")
    if len(rows) < _FEWEST_ROWS:
        raise InputError(f"Calibrating needs {_FEWEST_ROWS} rows, but there are {len(rows)}.")
    held = HeldOut.of(model, rows)
    if not np.isfinite(held.predictions).all():
        raise InputError("The model has no finite value for some of the rows. Leave them out.")
    # Where it doesn't know its training range, these rows are all that it is known to hold for.
    inputs = tuple(
        replace(each, low=np.nanmin(x), high=np.nanmax(x), typical=np.nanmedian(x))
        if each.low is None and not each.categories and not np.isnan(x).all()
        else each
        for each, x in zip(model.inputs, rows.X.T, strict=True)
    )
    errors = errors_by_target(rows, model.function(rows.X), classify=False)
    claim = assess(errors, len(rows), None, question=plan.question(rows))
    return calibrated(replace(model, inputs=inputs, assessment=claim), held, rows)


def refit(model: Model, data: Any, **changes: Any) -> Study:
    """Go on training a network that holds no recipe. `changes` are arguments of `fit`."""
    from shallownet.families.continued.weights import is_network

    if model.dynamics is not None:
        raise InputError(
            "An imported network with delays can't be trained further. Fit the record with "
            "`shallownet fit --dynamic`."
        )
    if not is_network(model.function) or model.function.n_outputs < len(_classes(model)):
        raise InputError(
            "This model holds no recipe, and is no single network whose weights can be trained "
            "further: fit the new table with `shallownet fit`."
        )
    model = named(model, changes.pop("inputs", None) or None, changes.pop("target", None) or None)
    reading = {name: changes[name] for name in (*LAYOUT, "missing") if name in changes}
    notes: list[str] = []
    with notices_to(notes.append):
        model = _matched(model, data, reading, ignore=changes.get("group"))
    watcher: progress.Watcher | None = changes.get("watcher")
    for note in notes if watcher else ():
        watcher.note(note)  # type: ignore[union-attr]
    model = replace(model, rule=None, assessment=None)  # the rule is among the changes
    options = _columns(model) | {"model": _estimator(model)} | changes | _missing(model, changes)
    study = fit(data, **options)
    study.notes[:0] = notes
    return study


def _estimator(model: Model) -> Any:
    from shallownet.families.continued.estimator import ContinuedClassifier, ContinuedRegressor
    from shallownet.families.continued.training import MAX_WEIGHTS
    from shallownet.families.continued.weights import count_weights
    from shallownet.families.mlp.estimator import MLPClassifier, MLPRegressor

    if count_weights(model.function) <= MAX_WEIGHTS:
        return (ContinuedRegressor if model.classes is None else ContinuedClassifier)(model)
    if model.classes is None:
        return MLPRegressor(init=model)
    *scores, last = model.function.stages  # the MLP's outputs are the classes in sorted order
    order = Select(np.argsort(model.classes))
    stages = (*scores, order, last) if isinstance(last, Softmax) else (*scores, last, order)
    return MLPClassifier(init=replace(model, function=Function(len(model.inputs), stages)))


def _matched(model: Model, data: Any, reading: dict[str, Any], ignore: str | None) -> Model:
    with notices_to(None):  # the fit reads the table again, and tells what it finds
        table = read_for_model(data, model, **reading)
    model = matched(model, table.drop(columns=[ignore], errors="ignore"))
    x = InputRows.of(model, table).x
    ranges = np.array([(each.low, each.high) for each in model.inputs], dtype=float).T
    if len(x) and np.allclose(ranges, [np.fmin.reduce(x), np.fmax.reduce(x)], rtol=1e-9, atol=0):
        notice(
            "The inputs span exactly the model's training ranges, so these may be its training "
            "rows. If so, the error and the intervals are too small for new rows."
        )
    return model


def _columns(model: Model) -> dict[str, Any]:
    """The options that make a fit read the model's own columns."""
    return {
        "target": model.targets,
        "inputs": [each.name for each in model.inputs],
        "text": [each.name for each in model.inputs if each.categories],
        "task": "regression" if model.classes is None else "classification",
    }


def _missing(model: Model, options: dict[str, Any]) -> dict[str, Any]:
    return {"missing": options.get("missing") or model.missing}


def _classes(model: Model) -> list[Any]:
    return [] if model.classes is None else list(model.classes)
