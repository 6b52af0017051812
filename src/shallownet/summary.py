"""The one summary of a judged model, which the terminal, JSON, the report and the app render."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shallownet.functions import Assessment, Model
from shallownet.functions.assessment import LIKE_ROWS, NEW_GROUP, QUESTION_TEXTS
from shallownet.functions.classes import ClassFigures, rule_text
from shallownet.functions.inputs import category_text
from shallownet.tables.cells import counted
from shallownet.tables.units import labelled
from shallownet.text import (
    LINE_WIDTH,
    TextTable,
    abridged,
    cell,
    figure,
    percent,
    wrapped,
)

METRICS = {"rmse": "RMSE", "error_rate": "error rate"}
#: Of more targets, only so many are shown, the worst first.
FEW_TARGETS = 8
_MOST_CLASSES = 12  # of more, a table lists those that are missed most


class Score(NamedTuple):
    value: str
    meaning: str


class Undoable(NamedTuple):
    """A decision in words, with the options that undo it, as a user would type them."""

    text: str
    undo: str


@dataclass(frozen=True, eq=False)
class Summary:
    """A model's claim in words. Each target is given in its own units, and none are pooled.

    Attributes:
        tested_on: the rows behind the claim: "held-out", or "training" if none were held out.
    """

    model: Model
    claim: Assessment
    decisions: Sequence[Undoable] = ()
    tested_on: str = "held-out"

    @classmethod
    def of(cls, model: Model, decisions: Sequence[Undoable] = ()) -> "Summary | None":
        return None if model.assessment is None else cls(model, model.assessment, decisions)

    @property
    def label(self) -> str:
        """The verdict in a word or two, or for several targets how many have each."""
        labels = self.claim.verdicts
        if len(set(labels)) < 2:
            return self.claim.verdict
        return ", ".join(f"{labels.count(label)} {label}" for label in dict.fromkeys(labels))

    @property
    def explanation(self) -> str:
        """The verdict's text, for below a heading that says its label."""
        return self.claim.verdict_text.removeprefix(f"{self.claim.verdict.capitalize()}. ")

    @property
    def measure(self) -> str:
        words = [self.tested_on, "cost" if self._costed else METRICS[self.claim.metric]]
        return " ".join(["weighted", *words] if self.claim.weighted else words)

    @property
    def errors(self) -> list[str]:
        """Each target's error, with its unit. Under a decision rule, the cost of a row."""
        if costed := self._costed:
            return [cell(costed.cost)]
        return self._figures([self.claim.error] if self.is_one else self.claim.errors)

    @property
    def is_one(self) -> bool:
        """Whether there is one error and one verdict: for one target, or for one curve."""
        return len(self.model.targets) == 1 or self.model.positions is not None

    @property
    def scores(self) -> list[Score]:
        """The leading figures of a single target."""
        if not self.is_one:
            return []
        claim, name, classify = self.claim, METRICS[self.claim.metric], self._classify
        scores = [Score(self.errors[0], self.measure)]
        if not classify and not target_units(self.model)[0]:
            in_units = f"{self.measure}, in units of {self._subject}"
            scores = [Score(self.errors[0], in_units)]
        if costed := self._costed:
            scores.append(Score(cell(costed.constant_cost), f"cost of {self._constant(costed)}"))
            scores.append(Score(figure(claim.error, claim.metric), name))
        if claim.classes is not None and claim.classes.auc is not None:
            scores.append(Score(f"{claim.classes.auc:.3f}", "AUC"))
        if claim.baseline_errors:
            scores.append(
                Score(self._figures(claim.baseline_errors)[0], f"{name} of a linear model")
            )
        if any(claim.guess_errors):
            guess = "the commonest class" if classify else "the mean"
            scores.append(
                Score(self._figures(claim.guess_errors)[0], f"{name} of guessing {guess}")
            )
        if any(claim.guess_errors) and not classify:
            scores.append(Score(self._r2[0], "R²"))
        if claim.n_set_aside:
            noun = "row" if claim.n_set_aside == 1 else "rows"
            scores.append(Score(f"{claim.n_set_aside:,}", f"{noun} set aside"))
        return scores

    @property
    def by_target(self) -> TextTable | None:
        """The same for several targets, a row for each."""
        claim, targets = self.claim, self.model.targets
        if self.is_one:
            return None
        figures = {
            self.measure: claim.errors,
            "linear baseline": claim.baseline_errors,
            "on like rows": claim.like_rows_errors,
            "in a new group": claim.new_group_errors,
        }
        columns = {"target": [name.strip() for name in targets]}
        columns |= {name: self._figures(errors) for name, errors in figures.items() if errors}
        if claim.guess_errors:
            columns["R²"] = self._r2
        if claim.verdicts:
            columns["verdict"] = list(claim.verdicts)
        rows = [list(row) for row in zip(*columns.values(), strict=False)]
        numeric = [name not in ("target", "verdict") for name in columns]
        if len(rows) > FEW_TARGETS and claim.guess_errors:
            shares = np.divide(claim.errors, np.maximum(claim.guess_errors, 1e-300))
            rows = [rows[j] for j in np.argsort(-shares, kind="stable")]
        shown = rows[:FEW_TARGETS]
        return TextTable(list(columns), shown, numeric, len(rows) - len(shown))

    @property
    def by_class(self) -> TextTable | None:
        """A classifier's recall, precision and AUC, a row for each class."""
        figures = self.claim.classes
        return None if figures is None else class_table(self.model, figures)

    @property
    def on_classes(self) -> str:
        """How a class is picked, and which one is missed most."""
        model, figures = self.model, self.claim.classes
        sentences = [] if model.rule is None else [rule_text(model.classes, model.rule)]
        if figures is not None and any(figures.missed):
            j = _by_recall(figures)[0]
            sentences.append(
                f"The class that it misses most is {class_labels(model)[j]!r}: "
                f"{figures.missed[j]:,} of {counted(figures.rows[j], 'row')}."
            )
        return " ".join(sentences)

    @property
    def question(self) -> str:
        """Which new data the error holds for, and for one target the error on the other kind."""
        claim = self.claim
        if self.tested_on != "held-out":
            return ""
        text = (
            claim.reason
            or f"Expect this error on {QUESTION_TEXTS.get(claim.question, claim.question)}."
        )
        for question, errors in (
            (LIKE_ROWS, claim.like_rows_errors),
            (NEW_GROUP, claim.new_group_errors),
        ):
            if len(errors) == 1:
                text += f" On {QUESTION_TEXTS[question]}, it is {self._figures(errors)[0]}."
        return text

    def text(self) -> str:
        """For a terminal."""
        claim, rows = self.claim, counted(self.claim.n_rows, "row")
        if claim.n_set_aside:
            rows += f", with {claim.n_set_aside:,} more set aside"
        measure = self.measure[0].upper() + self.measure[1:]
        if (table := self.by_target) is not None:
            lines = [f"{measure} on {rows}", table.text()]
            if table.left_out:
                lines[0] += f", the worst first. Of all targets: {self.label}"
        else:
            lines = [f"{measure}: {self.errors[0]} on {rows}"]
            if costed := self._costed:
                lines = [
                    f"{measure}: {self.errors[0]} a row, on {rows}",
                    f"Best constant decision: {cell(costed.constant_cost)} "
                    f"({self._constant(costed)})",
                    f"Error rate: {figure(claim.error, claim.metric)}",
                ]
            kind = " (logistic regression)" if self._classify else ""
            lines += [
                f"Linear baseline: {shown}{kind}" for shown in self._figures(claim.baseline_errors)
            ]
            if claim.classes is not None and claim.classes.auc is not None:
                lines.append(f"AUC: {claim.classes.auc:.3f} (0.5 is guessing, and 1 is perfect)")
        parts = ["\n".join([*lines, wrapped(self.question)])]
        if (table := self.by_class) is not None:
            parts.append(table.text())
        parts += [wrapped(self.on_classes), wrapped(claim.verdict_text)]
        return "\n\n".join(filter(None, [*parts, decisions_text(self.decisions)]))

    def document(self) -> dict[str, Any]:
        """For JSON. The keys without "by_target" pool several targets."""
        claim, targets = self.claim, self.model.targets

        def by_target(values: Sequence[Any]) -> dict[str, Any]:
            is_by_target = len(values) == len(targets) > 1
            return dict(zip(targets, values, strict=True)) if is_by_target else {}

        return {
            "held_out_error": claim.error,
            "held_out_error_by_target": by_target(claim.errors),
            "weighted": claim.weighted,
            "question": claim.question,
            "like_rows_error": claim.like_rows_error,
            "like_rows_error_by_target": by_target(claim.like_rows_errors),
            "new_group_errors": claim.new_group_errors,
            "baseline_error": claim.baseline_error,
            "baseline_error_by_target": by_target(claim.baseline_errors),
            "held_out_rows": claim.n_rows,
            "verdict": claim.verdict,
            "verdict_by_target": by_target(claim.verdicts),
            "verdict_text": claim.verdict_text,
            **({} if claim.classes is None else class_document(self.model, claim.classes)),
        }

    @property
    def _costed(self) -> ClassFigures | None:
        """The figures of the classes, if the headline is their cost."""
        return None if self.model.rule is None else self.claim.classes

    def _constant(self, figures: ClassFigures) -> str:
        return f"always predicting {class_labels(self.model)[figures.constant_class]!r}"

    @property
    def _subject(self) -> str:
        model = self.model
        return model.targets[0].strip() if model.positions is None else model.curve_name

    @property
    def _classify(self) -> bool:
        return self.claim.metric == "error_rate"

    @property
    def _r2(self) -> list[str]:
        errors = [self.claim.error] if self.is_one else self.claim.errors
        pairs = zip(errors, self.claim.guess_errors, strict=True)
        shares = [
            1 - (error / guess) ** 2 if error < 1e100 * guess else math.nan
            for error, guess in pairs
        ]
        return [f"{share:.4f}" if share > -10 else cell(share) for share in shares]

    def _figures(self, errors: Sequence[float]) -> list[str]:
        pairs = zip(errors, target_units(self.model), strict=False)
        return [figure(error, self.claim.metric, unit) for error, unit in pairs]


def class_table(
    model: Model, figures: ClassFigures, claimed: ClassFigures | None = None
) -> TextTable:
    """A row for each class, with what was `claimed` beside its recall and precision."""
    columns = {"class": class_labels(model), "rows": [f"{count:,}" for count in figures.rows]}
    for name in "recall", "precision":
        columns[name] = list(map(percent, getattr(figures, name)))
        if claimed is not None:
            columns[f"claimed {name}"] = list(map(percent, getattr(claimed, name)))
    if len(figures.rows) > 2 and figures.auc is not None:  # two classes have the same
        columns["AUC"] = ["–" if auc is None else f"{auc:.3f}" for auc in figures.aucs]
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    shown = rows if len(rows) <= _MOST_CLASSES else [rows[j] for j in _by_recall(figures)]
    numeric = [name != "class" for name in columns]
    return TextTable(
        list(columns), shown[:_MOST_CLASSES], numeric, max(len(rows) - _MOST_CLASSES, 0)
    )


def class_document(model: Model, figures: ClassFigures) -> dict[str, Any]:
    """The same for JSON, with the AUC, the rule and its cost."""
    names, rule = ("rows", "missed", "recall", "precision", "auc"), model.rule
    by_class = figures.rows, figures.missed, figures.recall, figures.precision, figures.aucs
    return {
        "auc": figures.auc,
        "by_class": {
            label: dict(zip(names, values, strict=True))
            for label, *values in zip(class_labels(model), *by_class, strict=True)
        },
        "rule": rule and {rule.option: rule.given, "text": rule_text(model.classes, rule)},
        "cost": rule and figures.cost,
        "constant_cost": rule and figures.constant_cost,
    }


def class_labels(model: Model) -> list[str]:
    return [category_text(label) for label in np.asarray(model.classes).tolist()]


def _by_recall(figures: ClassFigures) -> list[int]:
    """The classes' positions, from the one that is missed most."""
    recalls = [math.inf if recall is None else recall for recall in figures.recall]
    return sorted(range(len(recalls)), key=recalls.__getitem__)


def leaderboard_table(board: pd.DataFrame | None, classify: bool) -> TextTable | None:
    """The candidates with their errors, written as in the headline. None if there was no choice."""
    if board is None or ("model" in board and board["model"].nunique() < 2):
        return None
    metric = "error_rate" if classify else "rmse"
    board = board[sorted(board, key=lambda name: name != "target")].copy()
    if "log_loss" in board:
        board.insert(1, "log_loss", board.pop("log_loss"))
    if "weight" in board:
        share = board.pop("weight").map("{:.0%} of the blend".format)
        board["status"] = board["status"].mask(board["status"] == "in the blend", share)
    if "note" in board:
        pairs = zip(board["status"], board.pop("note"), strict=True)
        board["status"] = ["; ".join(filter(None, pair)) for pair in pairs]
    table = TextTable.of(board.reset_index(drop=True))
    for j, name in enumerate(board):
        if name in ("error", "stderr"):
            table.header[j] = METRICS[metric] if name == "error" else "std. error"
            for row, value in zip(table.rows, board[name], strict=False):
                row[j] = figure(value, metric)
    return table


def decisions_text(decisions: Sequence[Undoable]) -> str:
    lines = [
        textwrap.fill(
            f"{text} To undo: {undo}",
            LINE_WIDTH,
            initial_indent="- ",
            subsequent_indent="  ",
            break_on_hyphens=False,
        )
        for text, undo in decisions
    ]
    return "\n".join(["Decided for you:", *lines]) if lines else ""


def target_units(model: Model) -> tuple[str, ...]:
    return model.target_units or ("",) * len(model.targets)


def targets_text(model: Model) -> str:
    names = list(map(labelled, map(str.strip, model.targets), target_units(model)))
    if model.positions is not None:
        return f"the curve {names[0]} to {names[-1]}"
    return ", ".join(abridged(names, FEW_TARGETS))
