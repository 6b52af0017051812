"""Fitting, and opening a saved model. The Study goes to a file, and its Outcome to the pages."""

import pickle
import shlex
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shallownet import progress
from shallownet.app.records import FitRequest, FitResult, Upload
from shallownet.app.tasks.using import loaded
from shallownet.arrays import Array
from shallownet.diagnostics.losses import error_name
from shallownet.formats.matlab import from_matlab
from shallownet.formats.model_file import load
from shallownet.functions import Model
from shallownet.plots.style import shown_rows
from shallownet.report.page import rendered
from shallownet.report.profiler import controls, profiler_data
from shallownet.report.ranking import ranking
from shallownet.summary import Summary, leaderboard_table, targets_text
from shallownet.tables.units import labelled
from shallownet.workflow import fitting, refitting, wording
from shallownet.workflow.options import Options
from shallownet.workflow.study import Study

_WORST_ROWS = 100  # these are drawn even where the others are only a sample
_SAMPLES_IN_TIME = 2000
_CURVE_POINTS = 200
_MATLAB = (".m", ".mat")


def fit(request: FitRequest, stored: Path) -> FitResult:
    if request.earlier is None:
        study = fitting.fit(request.data.path, **request.options)
    else:
        study = refitting.refit(loaded(request.earlier), request.data.path, **request.options)
    study = replace(study, job=replace(study.job, source=request.data.name))
    stored.write_bytes(pickle.dumps(study))
    progress.report("drawing the results", 1.0)
    outcome = _outcome(study, stored.with_suffix(".html"))
    if study.command:
        return outcome
    return replace(outcome, **_refit_instructions(request))


def open_model(upload: Upload, naming: dict[str, Any], stored: Path) -> FitResult:
    model = _opened(upload, naming)
    stored.write_bytes(pickle.dumps(model))
    view = None if model.dynamics else profiler_data(model)
    return FitResult(
        model,
        "opened model",
        targets_text(model),
        wording.model_text(model),
        rendered("profiler.html", views=view and [view]) if model.dynamics is None else b"",
        Summary.of(model),
        start=[each["start"] for each in controls(model)],
    )


def warm_up() -> None:
    import_module("shallownet.workflow.automatic")


def _opened(upload: Upload, naming: dict[str, Any]) -> Model:
    if upload.path.suffix.lower() not in _MATLAB:
        return load(upload.path)
    model = from_matlab(upload.path, **naming)
    return replace(model, description=model.description.replace(upload.path.name, upload.name))


def _outcome(study: Study, scratch: Path) -> FitResult:
    model = study.model
    outcome = FitResult(
        model,
        study.name,
        targets_text(model) if model else str(study.job.data.y.name),
        study.summary,
        b"",
        study.claim_summary,
        study.details.get("formula", ""),
        study.n_rows,
        tables={} if study.parameters is None else {"Parameters": study.parameters},
        leaderboard=leaderboard_table(
            study.shown_leaderboard, study.job.data.task == "classification"
        ),
        checks=study.verdict and study.verdict.checks,
        held_out=study.held_out is not None,
        notes=study.notes,
        interrupted=study.interrupted,
        command=study.command,
        code=study.code,
    )
    if model is not None and model.dynamics is None:
        return _with_findings(outcome, study)
    study.report(scratch)
    outcome = replace(outcome, page=scratch.read_bytes())
    if study.held_out is None:
        return outcome
    points = study.held_out.iloc[:_SAMPLES_IN_TIME]
    return replace(outcome, points=points, rows=_rows(study, points))


def _with_findings(outcome: FitResult, study: Study) -> FitResult:
    findings = study.findings
    model, rises = findings.model, ranking(findings)
    actual, predicted = findings.outcomes
    places = findings.scored
    if len(findings.set_aside):  # predicted by the model, which has not seen them
        x, y = findings.aside
        places = np.r_[places, findings.set_aside]
        actual = np.vstack([actual, y.reshape(len(y), -1)])
        predicted = np.vstack([predicted, model.on_codes().predict(x).reshape(len(y), -1)])
    rows = study.job.data.X.index[places]
    pairs = np.stack([actual, predicted], axis=2).reshape(len(rows), -1)
    errors = actual != predicted if findings.classify else np.abs(actual - predicted)
    worst = np.argsort(-errors.astype(float), axis=0, kind="stable")[:_WORST_ROWS]
    points = pd.DataFrame(pairs, rows).iloc[np.union1d(shown_rows(len(rows)), worst)]
    view = profiler_data(model, findings.sample, rises)
    measure = f"rise in {error_name(findings.classify)}"
    named = pd.DataFrame() if rises is None else rises.rename(lambda j: model.inputs[j].name)
    return replace(
        outcome,
        page=rendered("profiler.html", views=view and [view]),
        start=[each["start"] for each in controls(model, findings.sample[0])],
        claim=findings.summary,
        scores=findings.scores,
        points=points,
        rows=_rows(study, points),
        curve=_curve(model, findings.sample[0]),
        importance=[named[k].rename(labelled(measure, findings.units[k])) for k in named],
        confusion=pd.crosstab(actual[:, 0], predicted[:, 0]) if findings.classify else None,
    )


def _curve(model: Model, x: Array) -> pd.DataFrame | None:
    one_number = x.shape[1] == 1 and not model.inputs[0].categories and np.isfinite(x).all()
    if not one_number or model.classes is not None or len(model.targets) > 1:
        return None
    grid = np.linspace(x.min(), x.max(), _CURVE_POINTS)[:, None]
    limits = () if model.uncertainty is None else model.predict_interval(grid)
    curve = pd.DataFrame(np.column_stack([model.predict(grid), *limits]), grid[:, 0])
    return curve[np.isfinite(curve).all(axis=1)]


def _rows(study: Study, points: pd.DataFrame) -> pd.DataFrame:
    return study.job.table.loc[points.index.unique()]


def _refit_instructions(request: FitRequest) -> dict[str, Any]:
    """Training a network further needs that network, so no `fit` command repeats it."""
    options, lines = dict(request.options), []
    columns = {key: options.pop(key) for key in ("inputs", "target") if key in options}
    file, model = request.origin, repr(request.origin)
    if file.lower().endswith(_MATLAB):
        file, words = "imported.json", []
        given = {key.replace("targets", "target"): each for key, each in request.naming.items()}
        for key, each in (given | columns).items():
            words += [f"--{key}", each if isinstance(each, str) else ",".join(each)]
        lines.append(shlex.join(["shallownet", "import", request.origin, "--out", file, *words]))
        named = "".join(f", {key}={each!r}" for key, each in request.naming.items())
        model = f"sn.from_matlab({model}{named})"
    arguments = Options.of(options).command(request.data.name).removeprefix("shallownet fit ")
    lines.append(f"shallownet refit {shlex.quote(file)} {arguments}")
    code = Options.of(request.options).code(request.data.name)
    return {"command": "\n".join(lines), "code": code.replace("sn.fit(", f"sn.refit({model}, ", 1)}
