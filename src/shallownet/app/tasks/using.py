"""The questions that can be put to a stored model."""

import filecmp
from pathlib import Path
from typing import Any

import pandas as pd

import shallownet as sn
from shallownet.app import store
from shallownet.app.records import Claim, Upload
from shallownet.app.tasks.reading import sheet_names
from shallownet.app.tasks.stored import job_in, model_in, record_in, training_inputs
from shallownet.errors import notice, notices_to
from shallownet.formats.export.single import footprint
from shallownet.functions import Model
from shallownet.functions.classes import rule_text
from shallownet.summary import Summary
from shallownet.tables.source import read_for_model
from shallownet.workflow.matching import matched
from shallownet.workflow.options import LAYOUT

_LEVEL = 0.95


def predict(folder: Path, data: Upload, reading: dict[str, Any], extend: int = 0) -> pd.DataFrame:
    """A dynamic model is simulated. `attrs["targets"]` names what the added columns are for."""
    model = model_in(folder)
    reading = _layout(folder, model, data, reading)
    model = _named(model, data, reading)
    if model.dynamics is not None:
        level = _LEVEL if model.dynamics.bands else None
        table = sn.simulate(model, data.path, interval=level, extend=extend, **reading)
    else:
        table = sn.predict(model, data.path, _LEVEL if model.uncertainty else None, **reading)
    # A simulation may have given a network's outputs the table's names.
    names = [name.removesuffix("_predicted") for name in table if name.endswith("_predicted")]
    table.attrs["targets"] = names[-len(model.targets) :] if model.dynamics else model.targets
    return table


def evaluate(folder: Path, data: Upload, reading: dict[str, Any], by: str | None) -> dict[str, Any]:
    model = model_in(folder)
    result = sn.evaluate(model, data.path, by, **_layout(folder, model, data, reading))
    for note in result.notes:
        notice(note)
    return {"findings": " ".join(result.findings), "text": result.text().rpartition("\n\n")[0]}


def explain(folder: Path, row: int | dict[str, Any], of: str | None) -> dict[str, Any] | None:
    """For a data row of the fit, or for typed values. None if the model has no value there."""
    model = model_in(folder)
    if isinstance(row, dict):
        shares = sn.explain(model, row, training_inputs(folder), of=of)
    elif model.dynamics is None:
        shares = sn.explain(
            model, job_in(folder).table.loc[[row - 1]], training_inputs(folder), of=of
        )
    else:
        shares = sn.explain(model, job_in(folder).table, job_in(folder).table, of=of, row=row)
    if not shares.attrs["rows"]:
        return None
    (details,) = shares.attrs["rows"].values()
    return {"shares": shares.iloc[0], **details}


def decide(folder: Path, rule: dict[str, Any]) -> Claim:
    model = sn.decide(model_in(folder), **rule)
    summary = Summary.of(model)
    return Claim.of(summary) if summary else Claim("", rule_text(model.classes, model.rule))


def invert(folder: Path, data: Upload, reading: dict[str, Any], settings: dict[str, Any]) -> Any:
    from shallownet.surrogate.readings import read_readings

    model = model_in(folder)
    return sn.invert(model, read_readings(data.path, model, **reading), **settings)


def invert_typed(folder: Path, readings: list[float], target: str | None) -> Any:
    return sn.invert(model_in(folder), readings, target=target)


def detection_limits(folder: Path, settings: dict[str, Any]) -> Any:
    return sn.detection_limits(model_in(folder), **settings)


def size_in_bytes(folder: Path) -> int:
    return footprint(model_in(folder).function)


def optimize(folder: Path, aims: dict[str, Any]) -> Any:
    return sn.optimize(model_in(folder), **aims)


def suggest(folder: Path, n: int, aims: dict[str, Any]) -> pd.DataFrame:
    """From the rows and columns of the fit, and the rows that have no result yet."""
    job, model = job_in(folder), model_in(folder)
    inputs, targets = [column.name for column in model.inputs], list(model.targets)
    excluded = [row - 1 for row in job.options.exclude_rows]
    # An empty row is passed over, and lets the others keep their numbers.
    runs = job.table.drop(index=excluded)[[*inputs, *targets]].reindex(job.table.index)
    aims = aims if aims.keys() & {"minimize", "maximize"} else aims | {"targets": targets}
    return sn.suggest(runs, n, inputs=inputs, random_state=job.options.random_state, **aims)


def design(bounds: dict[str, Any], settings: dict[str, Any]) -> pd.DataFrame:
    return sn.design(bounds, **settings)


def _layout(folder: Path, model: Model, data: Upload, given: dict[str, Any]) -> dict[str, Any]:
    """The fit's own file, or a workbook with the fit's sheet, is read as the fit read it."""
    record = record_in(folder)
    options, own = record.options or model.recipe or {}, store.data_path(folder, record.file)
    sheet = options.get("sheet")
    if given.get("sheet", sheet) != sheet:
        return given
    is_same = own.exists() and filecmp.cmp(own, data.path, shallow=False)
    if not is_same and (sheet is None or sheet not in sheet_names(data)):
        return given
    if sheet is not None and "sheet" not in given:
        notice(f"Read the sheet {sheet!r}, as the fit did.")
    return {name: options[name] for name in LAYOUT if name in options} | given


def _named(model: Model, data: Upload, reading: dict[str, Any]) -> Model:
    """A network without names takes a table of its inputs and targets in order."""
    if model.by_name or model.recipe is not None:
        return model
    with notices_to(None):
        table = read_for_model(data.path, model, **reading) if model.dynamics is None else None
    if table is None or table.shape[1] <= len(model.inputs):
        return model
    has_inputs = {column.name for column in model.inputs} <= set(table)
    return model if has_inputs else matched(model, table)
