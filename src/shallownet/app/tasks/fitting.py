"""Fitting, and opening a saved model. Each writes a fit's files, and returns its record."""

import shlex
import traceback
from dataclasses import fields, replace
from importlib import import_module
from pathlib import Path, PurePath
from typing import Any

import pandas as pd

import shallownet as sn
from shallownet import progress
from shallownet.app import store
from shallownet.app.digits import estimates_table
from shallownet.app.records import Claim, FitRequest, FitResult, Origin, StoredFit, Upload
from shallownet.functions import Model
from shallownet.report.page import rendered
from shallownet.report.profiler import controls, profiler_data
from shallownet.summary import Summary, leaderboard_table, targets_text
from shallownet.text import TextTable
from shallownet.workflow import wording
from shallownet.workflow.options import CLASSES, READING, ROWS, RUNNING, Options
from shallownet.workflow.outputs import write_table
from shallownet.workflow.study import Study

_MATLAB = (".m", ".mat")
_FOR_REFIT = {
    option.name
    for option in fields(Options)
    if option.metadata["section"] in (ROWS, CLASSES, READING, RUNNING)
}
_NO_ERROR = Claim("not validated", "The file holds no error. Evaluate the model on a table.")
_BY_GROUPS = Claim("formula fit", "Each group has its own fit. No rows were held out.")
_UNTESTED = Claim("not validated", wording.UNTESTED)


def fit(request: FitRequest, folder: Path) -> StoredFit:
    data, earlier = request.data, folder / store.EARLIER_MODEL
    if request.origin is None:
        study = sn.fit(data.path, **request.options)
    else:
        study = sn.refit(earlier, data.path, **request.options)
    notes = [note.replace(str(data.path), data.name) for note in study.notes]
    study = replace(study, job=replace(study.job, source=data.name), notes=notes)
    progress.report("drawing the results", 1.0)
    _write_files(study, folder)
    record = StoredFit(data.name, _result(study), wording.plain(study.options.given))
    if study.command or request.origin is None:
        earlier.unlink(missing_ok=True)
        command, code = study.command, study.code
    else:
        record = replace(record, origin=request.origin, changes=request.options)
        command, code = _refit_instructions(request, request.origin)
    stem = PurePath(data.name).stem
    option, file = ("out", "model.json") if study.model else ("report", "report.html")
    name = f"{stem.lstrip('-')}_{file}"
    command = command and f"{command} --{option} {shlex.quote(name)}"
    code += f"study.{'save' if study.model else 'report'}({name!r})\n"
    return replace(record, result=replace(record.result, command=command, code=code))


def open_model(given: tuple[Upload, dict[str, Any], Any], folder: Path) -> StoredFit:
    upload, naming, rule = given
    model = _opened(upload, naming)
    if rule is not None:
        model = sn.decide(model, **rule)
    sn.save(model, folder / store.MODEL)
    if model.dynamics is None:
        view = profiler_data(model)
        (folder / store.REPORT).write_bytes(rendered("profiler.html", views=view and [view]))
    summary = Summary.of(model)
    result = FitResult(
        "opened model",
        targets_text(model),
        model.summary(),
        Claim.of(summary) if summary else _NO_ERROR,
        start=[control["start"] for control in controls(model)],
    )
    return StoredFit(upload.name, result, origin=Origin(upload.name, naming))


def warm_up() -> None:
    import_module("shallownet.workflow.automatic")


def _opened(upload: Upload, naming: dict[str, Any]) -> Model:
    if upload.path.suffix.lower() not in _MATLAB:
        return sn.load(upload.path)
    model: Model = sn.from_matlab(upload.path, **naming)
    return replace(model, description=model.description.replace(upload.path.name, upload.name))


def _write_files(study: Study, folder: Path) -> None:
    if study.model is not None:
        sn.save(study.model, folder / store.MODEL)
    if study.held_out is not None:
        study.held_out.to_parquet(folder / store.HELD_OUT)
    if study.parameters is not None:
        write_table([study.parameters], folder / store.PARAMETERS)
    try:
        study.report(folder / store.REPORT)
    except Exception as error:  # a figure must not cost the model
        traceback.print_exception(error)
        study.notes.append("The report and its figures could not be made. The terminal shows why.")


def _result(study: Study) -> FitResult:
    model, start = study.model, []
    if model is None:
        claim = _BY_GROUPS
    elif model.dynamics is not None:
        claim = Claim.of(study.claim_summary) if study.claim_summary else _UNTESTED
    else:
        findings = study.findings
        claim = replace(Claim.of(findings.summary), scores=findings.scores)
        sample = findings.sample[0][:, : len(model.inputs)]  # a curve's points add their position
        start = [control["start"] for control in controls(model, sample)]
    position = "" if study.curves is None or study.by_point else study.curves.attrs["position"]
    told = tuple(decision.text for decision in study.decisions)
    return FitResult(
        study.name,
        targets_text(model) if model else str(study.job.data.y.name),
        study.summary,
        claim,
        study.details.get("equation", study.formula or ""),
        study.n_rows,
        {name: table for name, table in _tables(study).items() if table is not None},
        study.details.get("effects_text", ""),
        [replace(decision, undo=wording.plain(decision.undo)) for decision in study.decisions],
        [] if study.by_point else study.details.get("set_aside", []),
        [note for note in study.notes if not note.startswith(told) and note not in study.summary],
        study.interrupted,
        start=start,
        position=position,
    )


def _tables(study: Study) -> dict[str, TextTable | None]:
    classify = study.job.data.task == "classification"
    tables = {"leaderboard": leaderboard_table(study.shown_leaderboard, classify)}
    if study.verdict is not None:
        tables["checks"] = TextTable.of(study.verdict.checks)
    if (parameters := study.parameters) is not None:
        columns = ["estimate", *parameters.columns[-2:]]
        tables["parameters"] = estimates_table(parameters, columns, "standard error")
    if study.effects is not None and not study.effects.empty:
        tables["effects"] = _effects_table(study.effects)
    if study.recovery is not None and "recovery" in study.details:
        tables["recovery"] = TextTable.of(study.recovery)
    return tables


def _effects_table(effects: pd.DataFrame) -> TextTable:
    names = {"stderr": "standard error", "lower": "95% from", "upper": "to"}
    shown = effects.drop(columns="sum_sq").rename(columns=names).reset_index()
    if not shown["aliases"].any():
        shown = shown.drop(columns="aliases")
    if shown["estimate"].isna().all():
        return TextTable.of(shown.drop(columns=["estimate", *names.values()]), digits=3)
    return estimates_table(shown, ["estimate", "95% from", "to"], "standard error")


def _refit_instructions(request: FitRequest, origin: Origin) -> tuple[str, str]:
    """Training a network further needs that network, so no `fit` command repeats it. With
    an option that `shallownet refit` lacks, only Python does."""
    options, lines = dict(request.options), []
    columns = {key: options.pop(key) for key in ("inputs", "target") if key in options}
    file, model = origin.file, repr(origin.file)
    if file.lower().endswith(_MATLAB):
        file, words = "imported.json", []
        given = {key.replace("targets", "target"): value for key, value in origin.naming.items()}
        for key, value in (given | columns).items():
            if isinstance(value, bool):
                words.append(f"--{key}" if value else f"--no-{key}")
            else:
                words += [f"--{key}", value if isinstance(value, str) else ",".join(value)]
        lines.append(shlex.join(["shallownet", "import", origin.file, "--out", file, *words]))
        named = "".join(f", {key}={value!r}" for key, value in origin.naming.items())
        model = f"sn.from_matlab({model}{named})"
    arguments = Options.of(options).command(request.data.name).removeprefix("shallownet fit ")
    lines.append(f"shallownet refit {shlex.quote(file)} {arguments}")
    code = Options.of(request.options).code(request.data.name)
    is_command = Options.of(options).given.keys() <= _FOR_REFIT
    return "\n".join(lines) if is_command else "", code.replace("sn.fit(", f"sn.refit({model}, ", 1)
