"""The result of `evaluate`."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from shallownet.functions import Assessment, Model
from shallownet.functions.classes import ClassFigures, class_of_interest, rule_text
from shallownet.summary import METRICS, class_document, class_labels, class_table, targets_text
from shallownet.tables.cells import counted
from shallownet.text import figure, percent, table_text, wrapped
from shallownet.workflow import wording
from shallownet.workflow.class_faults import SURE, TOLERANCE, class_faults, missed_more
from shallownet.workflow.prediction import FLAGS

_REASONS = FLAGS | {"unusual_pace": "at a pace unlike training"}
_BIAS_SHARE = 0.25  # a smaller share of the RMSE adds at most 3% to it
_COVERAGE_SLACK = 0.02
_MOST_PARTS_TOLD = 12


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """How a model did on a table. Print it, or leave it as the last line of a notebook's cell.

    Attributes:
        model: its `assessment` holds what the fit claimed.
        rows: those that have both a target and a prediction.
        error: the RMSE, in the target's units, or the error rate.
        error_stderr: its standard error, if the rows are independent.
        bias: the mean of predicted minus actual. None for classes and for several targets.
        bias_stderr: its standard error.
        coverage: the share of rows within their prediction intervals, or None without those.
        flagged: the number of rows that `predict` flags.
        level: the share that the intervals should cover.
        flags: the flagged rows, counted by reason.
        by_target: the figures above for each target.
        by_name: what the rows were divided by.
        by: the figures above for each part, as a DataFrame.
        confusion: for classes, counts of rows by actual (down) and predicted (across) class.
        calibration: for bands of `confidence` in the likeliest class, the `accuracy` and `rows`.
        notes: what was decided on the way.
        weighted: whether the rows count by their weights.
        classes: each class's `recall` and `precision`, the `auc` and the `cost`.
        cost_stderr: the standard error of that cost.
        classes_by_part: `classes` for each part.
    """

    model: Model
    rows: int
    error: float
    error_stderr: float
    bias: float | None
    bias_stderr: float | None
    coverage: float | None
    flagged: int
    level: float | None
    flags: dict[str, int]
    by_target: dict[str, dict[str, Any]]
    by_name: str | None = None
    by: pd.DataFrame | None = None
    confusion: pd.DataFrame | None = None
    calibration: pd.DataFrame | None = None
    notes: list[str] = field(default_factory=list)
    weighted: bool = False
    classes: ClassFigures | None = None
    cost_stderr: float | None = None
    classes_by_part: dict[str, ClassFigures] = field(default_factory=dict)

    @property
    def metric(self) -> str:
        return "rmse" if self.model.classes is None else "error_rate"

    @property
    def claim(self) -> Assessment | None:
        """What the fit measured in the same way as this: with its weights, or without."""
        claim = self.model.assessment
        if claim is None or self.weighted:
            return claim
        # A file of an earlier format tells its weights only in its recipe.
        is_weighted = claim.weighted or "weights" in (self.model.recipe or {})
        return claim.unweighted if is_weighted else claim

    @property
    def claimed_error(self) -> float | None:
        """The held-out error of the fit."""
        return self.claim.error if self.claim else None

    @property
    def findings(self) -> list[str]:
        """Where the table contradicts the fit's claims, or else that it does not."""
        found = [
            prefix + sentence
            for prefix, figures, claimed in self._compared
            for sentence in self._faults(figures, claimed)
        ]
        found += self._class_faults()
        if found:
            return [*found, "If such rows are what the model will meet, refit it with them."]
        if self.claim is None and self.model.assessment is not None:
            return ["The fit's error is weighted and this one is not, so they can't be compared."]
        if self.claimed_error is None:
            return ["The model file holds no error to compare with."]
        if self.error > TOLERANCE * self.claimed_error:
            return ["The error is above the claim, but chance could explain that on these rows."]
        ours, claimed = self.classes, self._claimed_classes
        if ours and claimed and (labels := missed_more(class_labels(self.model), ours, claimed)):
            return [
                f"It misses more rows of {', '.join(map(repr, labels))} than in the fit, but "
                "chance could explain that on these rows."
            ]
        return ["The model does as well here as its fit claimed."]

    def to_dict(self) -> dict[str, Any]:
        """What `shallownet evaluate --json` prints."""
        claim, confusion = self.model.assessment, self.confusion
        hidden = "model", "classes", "classes_by_part"
        document = {name: value for name, value in vars(self).items() if name not in hidden} | {
            "by_target": {
                target: {name: value for name, value in figures.items() if name not in hidden}
                for target, figures in self.by_target.items()
            },
            "metric": self.metric,
            "claimed_error": self.claimed_error,
            "claimed_for": claim and claim.question,
            "confusion": None if confusion is None else confusion.to_dict("index"),
            "findings": self.findings,
        }
        if self.classes is not None:
            claimed = self._claimed_classes
            document |= class_document(self.model, self.classes)
            document["claimed_classes"] = claimed and class_document(self.model, claimed)
        return dict(wording.plain(document))

    def text(self) -> str:
        """What `shallownet evaluate` prints as its result. `str` adds the notes."""
        title = f"{targets_text(self.model)} on {counted(self.rows, 'row')}"
        if (claim := self.model.assessment) is not None:
            title += f", beside the fit's claims for {wording.question_text(claim.question)}"
        parts = [wrapped(title), self._overview()]
        if self.flagged:
            reasons = [f"{_REASONS[key]}: {count:,}" for key, count in self.flags.items() if count]
            parts.append(f"Flagged: {counted(self.flagged, 'row')} ({'; '.join(reasons)})")
        if self.classes is not None:
            parts.append(class_table(self.model, self.classes, self._claimed_classes).text())
        if self.model.rule is not None:
            parts.append(wrapped(rule_text(self.model.classes, self.model.rule)))
        if self.confusion is not None:
            rows = [list(map(str, row)) for row in self.confusion.itertuples()]
            parts.append(table_text(["actual \\ predicted", *self.confusion], rows, False))
        if self.calibration is not None:
            rows = [
                [f"{c:.1%}", f"{a:.1%}", f"{n:,.0f}"] for c, a, n in self.calibration.to_numpy()
            ]
            parts.append(table_text(["confidence", "right", "rows"], rows, False))
        if self.by is not None:
            parts.append(self._parts_table(self.by))
        return "\n\n".join([*parts, wrapped(" ".join(self.findings))])

    def __str__(self) -> str:
        return "\n\n".join(filter(None, [self.text(), wording.notes_text(self.notes)]))

    __repr__ = __str__

    @property
    def _compared(self) -> list[tuple[str, dict[str, Any], float | None]]:
        """Each target's prefix, figures and claimed error. A curve counts as one target."""
        claim, count = self.claim, len(self.by_target)
        if self.model.positions is not None:
            return [("", vars(self), self.claimed_error)]
        claims = claim.errors if claim and len(claim.errors) == count else (None,) * count
        prefixes = [f"{name}: " if count > 1 else "" for name in self.by_target]
        return list(zip(prefixes, self.by_target.values(), claims, strict=True))

    @property
    def _claimed_classes(self) -> ClassFigures | None:
        return None if self.claim is None else self.claim.classes

    def _class_cells(self, figures: ClassFigures | None) -> dict[str, str]:
        cells = {}
        if figures is not None and self.model.rule is not None:
            cells["cost"] = figure(figures.cost)
            cells["best constant cost"] = figure(figures.constant_cost)
        if figures is not None and self.model.probabilities:
            cells["AUC"] = "–" if figures.auc is None else f"{figures.auc:.3f}"
        return cells

    def _part_cells(self, part: str) -> dict[str, str]:
        """A part's figures, with the recall and precision of the class that matters most."""
        if self.classes is None:
            return {}
        figures, labels = self.classes_by_part[part], class_labels(self.model)
        j = class_of_interest(self.model.classes, self.model.rule, self.classes.rows)
        cells = self._class_cells(figures)
        cells.pop("best constant cost", None)
        return cells | {
            f"missed {labels[j]}": f"{figures.missed[j]:,} of {figures.rows[j]:,}",
            "recall": percent(figures.recall[j]),
            "precision": percent(figures.precision[j]),
        }

    def _class_faults(self) -> list[str]:
        found, claimed = self.classes, self._claimed_classes
        if found is None or claimed is None:
            return []
        labels = class_labels(self.model)
        faults = class_faults(labels, found, claimed)
        least = found.cost - SURE * (self.cost_stderr or 0.0)
        if self.model.rule is not None and self.rows > 2 and least > TOLERANCE * claimed.cost > 0:
            faults.insert(0, f"The cost is {found.cost / claimed.cost:.3g} times the claim.")
        parts = self.classes_by_part
        worse = [part for part in parts if class_faults(labels, parts[part], claimed, len(parts))]
        if worse:
            listed = ", ".join(worse[:_MOST_PARTS_TOLD])
            more = " and others" if len(worse) > _MOST_PARTS_TOLD else ""
            faults.append(f"By {self.by_name}, it does worse than claimed in {listed}{more}.")
        return faults

    def _cells(self, figures: Any) -> dict[str, str]:
        cells = {METRICS[self.metric]: figure(figures["error"], self.metric)}
        if self.metric == "rmse":
            cells["bias"] = _signed(figures["bias"], figures["error"])
        if self.level is not None:
            cells["coverage"] = f"{figures['coverage']:.1%}"
        return cells

    def _overview(self) -> str:
        rows = []
        for prefix, figures, claimed in self._compared:
            claims = [figure(claimed, self.metric), "", f"{100 * (self.level or 0):g}%"]
            cells = zip(self._cells(figures).items(), claims, strict=False)
            rows += [(prefix + label, value, claim) for (label, value), claim in cells]
        claims_of_classes = self._class_cells(self._claimed_classes)
        for label, value in self._class_cells(self.classes).items():
            rows.append((label, value, claims_of_classes.get(label, "")))
        return table_text(["", "measured", "claimed"], rows, False)

    def _parts_table(self, by: pd.DataFrame) -> str:
        rows = [
            {
                str(self.by_name): row["part"],
                **({"target": row["target"]} if "target" in row else {}),
            }
            | {"rows ": f"{row['rows']:,}", **self._cells(row), **self._part_cells(row["part"])}
            | {"flagged ": f"{row['flagged']:,}"}
            for row in by.to_dict("records")
        ]
        heading = [name.strip() for name in rows[0]]
        return table_text(heading, [list(row.values()) for row in rows], False)

    def _faults(self, figures: dict[str, Any], claimed: float | None) -> list[str]:
        error, bias, coverage = figures["error"], figures["bias"], figures["coverage"]
        faults = []
        if self.rows < 3:  # too few for a standard error
            return []
        if claimed is not None and error - SURE * figures["error_stderr"] > TOLERANCE * claimed:
            size = f"{error / claimed:.3g} times" if claimed else "above"
            faults.append(f"The error is {size} what the fit claimed.")
        if bias and abs(bias) > max(SURE * figures["bias_stderr"], _BIAS_SHARE * error):
            side = "high" if bias > 0 else "low"
            faults.append(f"Predictions are too {side} by {abs(bias):.3g} on average.")
        if coverage is not None and (level := self.level) is not None:
            chance = SURE * (level * (1 - level) / self.rows) ** 0.5
            if coverage < level - _COVERAGE_SLACK - chance:
                faults.append(
                    f"The {100 * level:g}% intervals hold only {coverage:.0%} of the rows."
                )
        return faults


def _signed(bias: float, error: float) -> str:
    """Without the digits that are mere rounding beside the error."""
    return f"{bias:+.3g}" if abs(bias) > 1e-6 * error else "0"
