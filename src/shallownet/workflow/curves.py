"""Fitting a curve for each run. A wide table is fitted as its points, and so gives the same model
as a long one."""

from dataclasses import replace

import numpy as np
import pandas as pd

from shallownet import progress
from shallownet.decisions import Decision
from shallownet.errors import InputError, notice
from shallownet.families.curves.runs import Curves
from shallownet.fitting.monitor import Deadline
from shallownet.functions import Model
from shallownet.functions.assessment import LIKE_ROWS, NEW_GROUP
from shallownet.functions.curves import along
from shallownet.selection.curves import HeldOutCurves, against_separate_targets, share_left_to_runs
from shallownet.tables.axes import axis_of
from shallownet.tables.cells import counted
from shallownet.tables.roles import counts_rows
from shallownet.validation.support import with_support
from shallownet.workflow.automatic import (
    auto_fit,
    coded_table,
    fit_automatic,
    hints_of,
    notice_counters,
    study_of,
    without_idle_counters,
)
from shallownet.workflow.curve_layouts import CurveLayout, layout_of
from shallownet.workflow.job import Job
from shallownet.workflow.study import Study, held_out_table

_UNDO = {"curve": False}
_SHARE = 0.75  # of a time limit, for a curve that may yet fail its test


def fit_curves_or_rows(job: Job) -> Study:
    """As curves if the table holds some and they pass their test, and else row by row."""
    deadline = Deadline(job.options.max_time)
    if (layout := layout_of(job)) is None and job.options.curve:
        raise InputError(
            "--curve needs several targets, or a column of runs within which one input varies. "
            "Name that column with --group."
        )
    if layout is not None and layout.targets is not None:
        job = _without_run_numbers(job)
        notice_counters(job)
        layout = layout_of(job)
    if layout is not None and (study := _as_curves(job, layout, deadline)) is not None:
        return study
    job = job.with_complete_rows()
    if layout is None:
        return fit_automatic(job)
    left = replace(job, options=replace(job.options, max_time=deadline.left))
    study = fit_automatic(left)
    return replace(study, job=replace(study.job, options=job.options))


def _without_run_numbers(job: Job) -> Job:
    """A wide table's counters are held against the curves' first principal component."""
    if not any(counts_rows(job.data.X[name]) for name in job.data.X):
        return job
    centered = (job.data.y - job.data.y.mean()).fillna(0.0).to_numpy(float)
    scores = pd.Series(np.linalg.svd(centered, full_matrices=False)[0][:, 0], job.data.y.index)
    tested = replace(job, data=replace(job.data, y=scores.rename(job.data.y.columns[0])))
    return replace(job, data=replace(job.data, X=without_idle_counters(tested).data.X))


def _as_curves(job: Job, layout: CurveLayout, deadline: Deadline) -> Study | None:
    points, asked = layout.job, job.options.curve
    table = coded_table(points, points.weights)
    if layout.targets is not None:
        table = replace(table, row_numbers=1 + job.data.X.index.to_numpy()[layout.run])
    if table.data.groups is None:
        table = table.with_data(groups=layout.run)
    curves = Curves(table, layout.run, list(points.data.X).index(layout.position))
    auto = auto_fit(points).set_params(max_time=deadline.share(1 if asked else _SHARE).left)
    judged = auto.fit_curves(curves, hints_of(points))
    held = judged.held_out_curves
    assert held is not None
    decisions = judged.decisions
    if not asked:
        with progress.stage("testing the curve", 1, 1):
            if (decision := _tested(layout, held, deadline)) is None:
                return None
        decisions = [decision, *decisions]
    study = replace(
        study_of(points, judged, auto, len(table)),
        held_out=held_out_table(points, held.points, held.predictions),
        decisions=decisions,
        curves=_curves_table(job, layout, held),
    )
    return study if layout.targets is None else _wide_study(job, layout, study, held)


def _tested(layout: CurveLayout, held: HeldOutCurves, deadline: Deadline) -> Decision | None:
    if (label := layout.label) is None:
        if (errors := against_separate_targets(held, deadline)) is None:
            return None
        evidence = "At five trial points its error was {:.3g}, and that of separate models {:.3g}."
        action = f"Took the {len(held.curves.knots):,} targets as one curve."
        is_tested = np.isfinite(errors[1])
        return Decision("curve", action, evidence.format(*errors) if is_tested else "", _UNDO)
    numbers = label.to_numpy(float) if label.dtype.kind in "iuf" else None
    if (share := share_left_to_runs(held, numbers)) is None:
        return None
    action = f"Took each {label.name!r} as a curve along {layout.position!r}, and no input."
    evidence = f"The other inputs explain {1 - share:.1%} of how the levels of new curves differ."
    return Decision("curve", action, evidence, _UNDO, column=str(label.name))


def _curves_table(job: Job, layout: CurveLayout, held: HeldOutCurves) -> pd.DataFrame:
    runs = job.data.X.index[layout.run] + 1 if layout.label is None else layout.label
    columns = {
        "run": np.asarray(runs)[held.points],
        "position": held.curves.places[held.points],
        "actual": held.curves.points.data.y[held.points, 0],
        "predicted": held.predictions,
    }
    table = pd.DataFrame(columns)
    table.attrs["position"] = layout.position
    return table


def _wide_study(job: Job, layout: CurveLayout, points: Study, held: HeldOutCurves) -> Study:
    runs, row = np.unique(layout.run[held.points], return_inverse=True)
    predicted = np.full((len(runs), job.data.y.shape[1]), np.nan)
    predicted[row, np.asarray(layout.targets)[held.points]] = held.predictions
    if gaps := int(job.data.y.isna().sum().sum()):
        notice(f"The curves lack {counted(gaps, 'point')}. Their other points are used.")
    return replace(
        points,
        job=job,
        model=_wide_model(points.model_, held, tuple(job.data.y), len(runs)),
        n_rows=len(job.data.X),
        held_out=held_out_table(job, runs, predicted),
        by_point=points,
    )


def _wide_model(model: Model, held: HeldOutCurves, targets: tuple[str, ...], n_runs: int) -> Model:
    """The model of points, at each target's position."""
    positions, uncertainty, claim = axis_of(targets).positions, model.uncertainty, model.assessment
    assert claim is not None
    if uncertainty is not None:
        noise, curve = uncertainty.noise_variance, uncertainty.curve_variance
        uncertainty = replace(
            uncertainty,
            noise_variance=along(noise, positions),
            curve_variance=along(curve, positions),
            bounds=uncertainty.bounds * len(targets),
        )
    errors = tuple(held.errors_at(positions).tolist())
    groups = np.asarray(held.curves.points.data.groups)
    runs_are_rows = claim.question == NEW_GROUP and np.array_equal(groups, held.curves.run)
    question = LIKE_ROWS if runs_are_rows else claim.question
    wide = replace(
        model,
        function=along(model.function, positions),
        inputs=model.inputs[:-1],
        targets=targets,
        flat=False,
        uncertainty=uncertainty,
        assessment=replace(claim, errors=errors, n_rows=n_runs, question=question, unweighted=None),
        support=None,
        examples=None,
    )
    return with_support(wide, held.curves.wide.data.X)
