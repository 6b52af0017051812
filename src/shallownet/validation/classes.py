"""A classifier's figures on rows whose classes are known, and the checks of its decisions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from shallownet.arrays import Array
from shallownet.functions.classes import ClassFigures, DecisionRule, HeldOutClasses, picked
from shallownet.validation.verdict import Check

EACH_CLASS, CONSTANT_DECISION = RULE_CHECKS = "each class", "constant decision"
_FOUND = 1 / 3  # the share of a class that it must find
_FEWEST_OF_A_CLASS = 5
_FEWEST_ALL_MISSED = 3
_MOST_NAMED = 5
_MOST_SAVED = 50_000  # held-out probabilities, which take about half a megabyte of a model file
_SAVED_DIGITS = 7


@dataclass(frozen=True, eq=False)
class ClassRows:
    """Rows with their classes and a classifier's outputs.

    Attributes:
        outputs: (n, k) probabilities, or else indicators of the predicted class.
        actual: (n,) the position of each row's class, or -1 for one that the model doesn't know.
        weights: (n,) how much each row counts.
        are_probabilities: whether the outputs can rank the rows.
    """

    outputs: Array
    actual: Array
    weights: Array
    are_probabilities: bool = True

    @classmethod
    def loaded(cls, saved: HeldOutClasses) -> "ClassRows":
        weights = np.array(saved.weights) if saved.weights else np.ones(len(saved.actual))
        return cls(np.array(saved.probabilities), np.array(saved.actual), weights)

    def saved(self) -> HeldOutClasses | None:
        """For the model file, in an order that tells nothing of the table's."""
        if not self.are_probabilities or self.outputs.size > _MOST_SAVED:
            return None
        rows = self[np.lexsort([self.outputs[:, 0], self.actual])]
        probabilities = tuple(
            tuple(float(f"{p:.{_SAVED_DIGITS}g}") for p in row) for row in rows.outputs.tolist()
        )
        weights = tuple(rows.weights.tolist()) if np.ptp(rows.weights) else ()
        return HeldOutClasses(probabilities, tuple(rows.actual.tolist()), weights)

    def __getitem__(self, rows: Array) -> "ClassRows":
        return ClassRows(
            self.outputs[rows], self.actual[rows], self.weights[rows], self.are_probabilities
        )

    def unweighted(self) -> "ClassRows":
        return replace(self, weights=np.ones(len(self.actual)))

    def error_rate(self, rule: DecisionRule | None) -> float:
        return float(np.average(picked(self.outputs, rule) != self.actual, weights=self.weights))

    def costs(self, rule: DecisionRule | None) -> Array:
        """(n,) what each row's decision costs."""
        return np.asarray(self._stakes(rule) * (picked(self.outputs, rule) != self.actual))

    def figures(self, rule: DecisionRule | None) -> ClassFigures:
        classes = np.arange(self.outputs.shape[1])
        actual = self.actual[:, None] == classes
        predicted = picked(self.outputs, rule)[:, None] == classes
        shares = self.weights / self.weights.sum()
        found = shares @ (actual & predicted)
        constant_costs = (shares * self._stakes(rule)) @ ~actual
        aucs = tuple(self._auc(actual[:, j], self.outputs[:, j]) for j in classes)
        known = [auc for auc in aucs if auc is not None]
        return ClassFigures(
            rows=tuple(actual.sum(axis=0).tolist()),
            missed=tuple((actual & ~predicted).sum(axis=0).tolist()),
            recall=_ratios(found, shares @ actual),
            precision=_ratios(found, shares @ predicted),
            aucs=aucs,
            auc=float(np.mean(known)) if known else None,
            cost=float(shares @ self.costs(rule)),
            constant_cost=float(constant_costs.min()),
            constant_class=int(constant_costs.argmin()),
        )

    def _stakes(self, rule: DecisionRule | None) -> Array:
        """(n,) the cost of missing each row. It is 1 for an unknown class."""
        if rule is None:
            return np.ones(len(self.actual))
        return np.asarray(np.append(rule.costs, 1.0)[self.actual])

    def _auc(self, is_of_class: Array, probabilities: Array) -> float | None:
        if not self.are_probabilities or is_of_class.all() or not is_of_class.any():
            return None
        return float(roc_auc_score(is_of_class, probabilities, sample_weight=self.weights))


def rule_checks(
    figures: ClassFigures, labels: Sequence[Any], rule: DecisionRule | None
) -> list[Check]:
    """The checks whose results depend on the decision rule."""
    checks = [_each_class(figures, labels, rule)]
    if rule is not None:
        constant = f"always predicting {str(labels[figures.constant_class])!r}"
        if figures.cost < figures.constant_cost:
            saving = 1 - figures.cost / figures.constant_cost
            text = f"Its decisions cost {saving:.0%} less than {constant}."
            checks.append(Check.passed(CONSTANT_DECISION, text))
        else:
            text = f"Its decisions cost no less than {constant}."
            checks.append(Check.failed(CONSTANT_DECISION, "weak", text))
    return checks


def _each_class(figures: ClassFigures, labels: Sequence[Any], rule: DecisionRule | None) -> Check:
    rows = np.array(figures.rows)
    found = rows - figures.missed
    failing = (found < _FOUND * rows) & (rows >= _FEWEST_OF_A_CLASS)
    failing |= (found == 0) & (rows >= _FEWEST_ALL_MISSED)
    if not failing.any():
        text = "It finds a fair share of each class that it was tested on."
        return Check.passed(EACH_CLASS, text)
    names = [repr(str(labels[j])) for j in np.flatnonzero(failing).tolist()]
    listed = ", ".join(names[:_MOST_NAMED]) + (", ..." if len(names) > _MOST_NAMED else "")
    noun = "classes" if len(names) > 1 else "class"
    advice = "collect more of those"
    if figures.auc is not None:
        advice += ", or raise their --cost" if rule else ", or say with --cost what a miss costs"
    text = f"It misses most rows of the {noun} {listed}: {advice}."
    return Check.failed(EACH_CLASS, "weak", text)


def _ratios(parts: Array, wholes: Array) -> tuple[float | None, ...]:
    pairs = zip(parts.tolist(), wholes.tolist(), strict=True)
    return tuple(min(part / whole, 1.0) if whole else None for part, whole in pairs)
