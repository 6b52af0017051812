"""The result of every kind of fit."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from shallownet.arrays import Array
from shallownet.decisions import Decision
from shallownet.errors import InputError, notice
from shallownet.files import PathLike, check_output
from shallownet.formats.model_file import save
from shallownet.functions import Model
from shallownet.summary import (
    FEW_TARGETS,
    Summary,
    Undoable,
    decisions_text,
    leaderboard_table,
    target_units,
    targets_text,
)
from shallownet.tables.cells import counted
from shallownet.text import TextTable, abridged, wrapped
from shallownet.workflow import wording
from shallownet.workflow.options import Options

if TYPE_CHECKING:
    from shallownet.report import Findings
    from shallownet.validation.verdict import Verdict
    from shallownet.workflow.job import Job

_NO_CLAIM: dict[str, Any] = {
    **dict.fromkeys(["held_out_error", "question", "like_rows_error", "baseline_error"]),
    **dict.fromkeys(["verdict", "verdict_text"]),
    "held_out_error_by_target": {},
    "verdict_by_target": {},
    "held_out_rows": 0,
}


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """A fitted model with its error, its verdict and all that was decided on the way.

    Print it, or leave it as the last line of a notebook's cell. It can be pickled, and whatever
    takes a model also takes a Study.

    Attributes:
        job: the table, as read and as prepared, and the options.
        name: what was chosen, such as "mlp" or "formula".
        model: the Model, fitted to all rows. None for a formula fitted `by` groups.
        estimator: the fitted estimator. With `by`, a dict of them by group.
        summary: the model in words.
        n_rows: the rows that were fitted.
        verdict: how well it fits, with a `label`, a `text` and its `checks`. None if no rows were
            held out.
        leaderboard: the candidates that were compared, with their held-out errors. For an
            equation, its front of formulas.
        held_out: the rows behind `error`, with the columns TARGET and TARGET_predicted, and for
            classes TARGET_probability_CLASS. Each prediction is from a fit that had not seen the
            row. The index is the table's.
        parameters: a formula's estimates, standard errors and confidence limits.
        effects: an experiment's terms, with their estimates, limits, F and p. For several
            targets, the index is the target and the term.
        contrasts: every effect that an unreplicated two-level design can estimate.
        recovery: for a line or formula of one input, each standard as the curve reads it back.
            It is printed for a logistic, and for a dilution series.
        curves: the points of the held-out runs: their run, position, actual and predicted value.
        by_point: for a curve in many columns, the same fit with a row for each point.
        history: a network's loss at each step of training.
        details: further entries for `to_dict`.
        notes: all that was noticed or decided on the way, as sentences.
        decisions: each guess that stands, with its `text` and the options that `undo` it.
        interrupted: whether the fit was cancelled, and this is the best model so far.
        saved: where the fit saved the model.
    """

    job: Job
    name: str
    model: Model | None
    estimator: Any
    summary: str
    n_rows: int
    verdict: Verdict | None = None
    leaderboard: pd.DataFrame | None = None
    held_out: pd.DataFrame | None = None
    parameters: pd.DataFrame | None = None
    history: Mapping[str, Sequence[float]] | None = None
    details: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)
    interrupted: bool = False
    saved: str | None = None
    effects: pd.DataFrame | None = None
    contrasts: pd.Series | None = None
    recovery: pd.DataFrame | None = None
    curves: pd.DataFrame | None = None
    by_point: Study | None = None

    @property
    def model_(self) -> Model:
        if self.model is None:
            raise InputError("A fit by groups has no single model. They are in study.estimator.")
        return self.model

    @property
    def options(self) -> Options:
        return self.job.options

    @property
    def error(self) -> float | None:
        """The RMSE, in the target's units, or the error rate, on rows that were held out."""
        claim = self.model and self.model.assessment
        return claim.error if claim else None

    @property
    def formula(self) -> str | None:
        """The formula that was given or found, with named parameters, as `--formula` takes it."""
        return self.details.get("formula")

    @property
    def training_inputs(self) -> pd.DataFrame | None:
        """The inputs of the rows that were fitted, on which an export is tried."""
        if self.options.dynamic:
            return None
        return self.job.data.X.drop(index=[row - 1 for row in self.details.get("set_aside", ())])

    @property
    def claim_summary(self) -> Summary | None:
        """The errors, the verdict and the decisions, as every interface shows them."""
        return None if self.model is None else Summary.of(self.model, self._undoable)

    @property
    def shown_leaderboard(self) -> pd.DataFrame | None:
        """As much of the leaderboard as is printed."""
        return None if self._has_many_targets else self.leaderboard

    @property
    def command(self) -> str:
        """The shell command that repeats this fit. A table in memory stands as table.csv."""
        return self.options.command(self.job.source or "table.csv") * self._is_repeatable

    @property
    def code(self) -> str:
        """The Python that repeats this fit. A table in memory stands as `table`."""
        return self.options.code(self.job.source) * self._is_repeatable

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the model file. Any file but an earlier model is replaced only with `overwrite`."""
        save(self.model_, path, overwrite=overwrite)
        if self.model_.holds_rows:
            notice(wording.HOLDS_ROWS)

    def report(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a web page with the verdict, plots and a profiler, which needs no other file."""
        from shallownet.report import write_report

        check_report_path(path, overwrite)
        write_report(path, self.findings)

    @property
    def findings(self) -> Findings:
        """What the report is written from."""
        from shallownet.report import Findings

        if self.by_point is not None:
            findings = self.by_point.findings
            command = self.command if self.job.source else self.code
            return replace(
                findings, notes=self._other_notes, decisions=self._undoable, command=command
            )
        job, model, held_out = self.job, self.model_, self.held_out
        rows = predicted = probabilities = None
        if held_out is not None:
            rows = job.labelled_rows.get_indexer(held_out.index)
            end = 2 * len(model.targets)
            predicted = held_out.iloc[:, 1:end:2].to_numpy().reshape(-1, *job.data.y.shape[1:])
            if model.probabilities and model.classes is not None:
                probabilities = held_out.iloc[:, end:].to_numpy(float)
        return Findings(
            model,
            job.data.X,
            job.data.y,
            source=Path(job.source or "").name,
            command=self.command if job.source else self.code,
            notes=self._other_notes,
            held_out_rows=rows,
            held_out_predictions=predicted,
            held_out_probabilities=probabilities,
            leaderboard=self.leaderboard,
            decisions=self._undoable,
            set_aside=job.data.X.index.get_indexer(
                np.array(self.details.get("set_aside", ()), dtype=int) - 1
            ),
            history=self.history,
            parameters=self.parameters,
            effects=self.effects,
            effects_text=self.details.get("effects_text", ""),
            contrasts=self.contrasts,
            curves=self.curves,
            recovery=self._shown_recovery,
            verdict=self.verdict,
            sample_weight=job.weights,
            formula=self.details.get("equation", self.formula or ""),
            residual_deviation=None
            if "noise" in self.details
            else self.details.get("residual_std"),
        )

    def to_dict(self) -> dict[str, Any]:
        """What `shallownet fit --json` prints."""
        data, summary, verdict = self.job.data, self.claim_summary, self.verdict
        targets = list(pd.DataFrame(data.y))
        document = {
            "task": data.task,
            "targets": targets,
            "inputs": list(data.X),
            "units": {} if self.model is None else _units(self.model),
            "rows": self.n_rows,
            "model": self.name,
            "metric": "rmse" if data.task == "regression" else "error_rate",
            **(summary.document() if summary else _NO_CLAIM),
            "checks": [] if verdict is None else verdict.checks,
            "decisions": [vars(decision) | {"text": decision.text} for decision in self.decisions],
            "leaderboard": [] if self.leaderboard is None else self.leaderboard,
            "summary": self.summary,
            **self.details,
            "notes": self.notes,
            "command": self.command,
            "interrupted": self.interrupted,
            "saved": self.saved,
        }
        return dict(wording.plain(document))

    def text(self) -> str:
        """What `shallownet fit` prints as its result. `str` adds the notes."""
        return "\n\n".join(part if isinstance(part, str) else part.text() for part in self._parts())

    def __str__(self) -> str:
        return "\n\n".join(filter(None, [self.text(), self._notes_text]))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        notes = filter(None, [self._notes_text])
        return wording.as_html([*self._parts(), *notes])

    @property
    def _is_repeatable(self) -> bool:
        """Not if the model was given as an estimator, which no options describe."""
        return self.model is None or self.model.recipe is not None

    @property
    def _has_many_targets(self) -> bool:
        return self.by_point is None and len(pd.DataFrame(self.job.data.y).columns) > FEW_TARGETS

    @property
    def _shown_recovery(self) -> pd.DataFrame | None:
        return self.recovery if "recovery" in self.details else None

    @property
    def _undoable(self) -> list[Undoable]:
        return [Undoable(decision.text, _undo_text(decision.undo)) for decision in self.decisions]

    @property
    def _notes_text(self) -> str:
        return wording.notes_text(note for note in self._other_notes if note not in self.summary)

    @property
    def _other_notes(self) -> list[str]:
        """Those that no decision tells."""
        told = tuple(decision.text for decision in self.decisions)
        return [note for note in self.notes if not note.startswith(told)]

    @property
    def _title(self) -> str:
        data = self.job.data
        return (
            f"{data.task.capitalize()} of {targets_text(self.model_)} from "
            f"{counted(data.X.shape[1], 'input')}, {counted(self.n_rows, 'row')}"
        )

    def _parts(self) -> list[str | TextTable]:
        decisions = decisions_text(self._undoable)
        if self.model is None:
            return list(filter(None, [self.summary, decisions]))
        title, summary = self._title, self.claim_summary
        if units := [f"{each.name} in {each.unit}" for each in self.model.inputs if each.unit]:
            title += f"\n{wrapped('Units: ' + ', '.join(abridged(units, 20)))}"
        board = leaderboard_table(self.shown_leaderboard, self.job.data.task == "classification")
        claim = [summary.text()] if summary else [wording.UNTESTED, decisions]
        standards: list[str | TextTable] = []
        if self._shown_recovery is not None:
            standards = ["Recovery of the standards", TextTable.of(self._shown_recovery)]
        described = self.summary
        if self._has_many_targets:
            described = wrapped(f"Chosen: {self.name}. See study.summary and study.leaderboard.")
        return list(filter(None, [title, board, described, *standards, *claim]))


def _undo_text(options: dict[str, Any]) -> str:
    return f"{shlex.join(Options.as_words(options))} ({', '.join(Options.as_arguments(options))})"


def held_out_table(job: Job, rows: Array, predicted: Array) -> pd.DataFrame:
    """`Study.held_out`, from positions among the prepared rows and the predictions for them."""
    order = np.argsort(rows, kind="stable")
    actual = pd.DataFrame(job.data.y).iloc[rows[order]]
    columns: dict[str, Array] = {}
    for name, values in zip(actual, predicted[order].reshape(len(rows), -1).T, strict=True):
        columns |= {name: actual[name].to_numpy(), f"{name.strip()}_predicted": values}
    return pd.DataFrame(columns, job.labelled_rows[rows[order]])


def check_report_path(path: PathLike, overwrite: bool) -> None:
    if Path(path).suffix.lower() not in ("", ".html", ".htm"):
        raise InputError(f"The report is a web page, so end {path} with .html.")
    check_output(
        path, "report", lambda file: b">Written by shallownet " in file.read_bytes(), overwrite
    )


def _units(model: Model) -> dict[str, str]:
    targets = zip(model.targets, target_units(model), strict=True)
    units = {each.name: each.unit for each in model.inputs} | dict(targets)
    return {name: unit for name, unit in units.items() if unit}
