"""From costs, a threshold or a recall to a decision rule, and a classifier's claim under it."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass, replace
from math import isfinite
from numbers import Real
from typing import Any

import numpy as np

from shallownet.arrays import Array
from shallownet.errors import InputError, notice
from shallownet.functions import Assessment, Model
from shallownet.functions.classes import (
    COSTS,
    RECALL,
    RULE_OPTIONS,
    THRESHOLD,
    DecisionRule,
    position_of_class,
)
from shallownet.validation.classes import RULE_CHECKS, ClassRows, rule_checks
from shallownet.validation.verdict import Check, TargetVerdict

NEEDS_PROBABILITIES = (
    "Costs, a threshold and a recall need class probabilities, and this model gives none. "
    "Choose another model."
)
_FLAGS = {COSTS: "--cost", THRESHOLD: "--threshold", RECALL: "--recall"}
_LEAST_THRESHOLD = 1e-12  # so that the implied cost is finite, even in single precision


@dataclass(frozen=True)
class RuleRequest:
    """One of the options that give a rule, with its values by the labels of the classes."""

    option: str
    given: dict[str, float]

    @classmethod
    def of(cls, options: Mapping[str, Any], classes: Array | None) -> "RuleRequest | None":
        """Check the rule among these options against the classes. None if there is no rule."""
        used = [name for name in RULE_OPTIONS if options.get(name) not in (None, {})]
        if not used:
            return None
        option, flag = used[0], _FLAGS[used[0]]
        if len(used) > 1:
            raise InputError(f"Give one decision rule, not both {flag} and {_FLAGS[used[1]]}.")
        if classes is None:
            raise InputError(
                f"{flag} is for classes, but the target is a quantity. If its values are labels, "
                "fit with --task classification."
            )
        if not isinstance(options[option], Mapping):
            raise InputError(f"{option} takes a number by class, such as {{'fail': 0.9}}.")
        given = {}
        for name, value in options[option].items():
            label = str(classes[position_of_class(name, classes, flag)])
            if label in given:
                raise InputError(f"{flag} names the class {label!r} twice.")
            given[label] = _checked_value(option, label, value)
        if option != COSTS and (len(classes) != 2 or len(given) != 1):
            raise InputError(
                f"{flag} is for one of two classes, but names {len(given)} of {len(classes)}. "
                "With more classes, use --cost."
            )
        if len(given) == len(classes) and not any(given.values()):
            raise InputError("Every --cost is 0, so no decision is better than another.")
        return cls(option, given)

    def rule(self, classes: Array, held_out: ClassRows | None) -> DecisionRule:
        labels, costs = [str(label) for label in classes], self.given
        if self.option != COSTS:
            ((label, threshold),) = self.given.items()
            if self.option == RECALL:
                threshold = _threshold_for(threshold, labels.index(label), label, held_out)
            threshold = min(max(threshold, _LEAST_THRESHOLD), 1 - _LEAST_THRESHOLD)
            costs = {label: (1 - threshold) / threshold}
        return DecisionRule(self.option, self.given, tuple(costs.get(name, 1.0) for name in labels))


def _checked_value(option: str, label: str, value: Any) -> float:
    place = f"{_FLAGS[option]} of {label!r}"
    if not isinstance(value, Real) or not isfinite(value):
        raise InputError(f"{place} must be a number, not {value!r:.40}.")
    number = float(value)
    if option == COSTS and number < 0:
        raise InputError(f"{place} is {number:g}, but a cost can't be negative.")
    if option != COSTS and not 0 < number < 1:
        raise InputError(f"{place} must lie between 0 and 1, not {number:g}.")
    return number


def _threshold_for(recall: float, j: int, label: str, held_out: ClassRows | None) -> float:
    """The highest threshold at which new rows of class j are found at this rate, on average.

    A new row falls below the i-th lowest of n held-out ones with probability i / (n + 1).
    """
    if held_out is None or not (held_out.actual == j).any():
        raise InputError(
            f"--recall needs held-out rows of {label!r}, and there are none. Give a --threshold."
        )
    own = held_out[held_out.actual == j]
    own = own[np.argsort(own.outputs[:, j], kind="stable")]
    below = np.cumsum(own.weights) / (own.weights.sum() + own.weights.mean())
    rank = int(np.searchsorted(below, 1 - recall + 1e-12, side="right"))
    if rank == 0:
        notice(
            f"The {len(below)} held-out rows of {label!r} are too few to promise a recall of "
            f"{recall:.1%}. The threshold finds them all, so expect about {1 - below[0]:.1%}."
        )
    lowest_found = own.outputs[max(rank - 1, 0), j]
    return float(lowest_found * (1 - 1e-5))  # clear of the rounding in a saved probability


def with_class_figures(model: Model, rows: ClassRows) -> Model:
    """The classifier, whose claim now has the figures of its rule on these held-out rows."""
    claim, rule = model.assessment, model.rule
    assert claim is not None

    def measured(claim: Assessment, rows: ClassRows) -> Assessment:
        error = rows.error_rate(rule)
        return replace(claim, error=error, errors=(error,), classes=rows.figures(rule))

    plain = claim.unweighted and measured(claim.unweighted, rows.unweighted())
    claim = replace(measured(claim, rows), unweighted=plain, held_out=rows.saved())
    return replace(model, assessment=claim)


def with_rule(model: Model, request: RuleRequest | None, held_out: ClassRows | None) -> Model:
    """The classifier with this rule, or with none, and with its claim and verdict under it."""
    if not model.probabilities or model.classes is None:
        raise InputError(NEEDS_PROBABILITIES)
    labels, claim = model.classes.tolist(), model.assessment
    rule = None if request is None else request.rule(model.classes, held_out)
    if claim is None or held_out is None:
        return replace(model, rule=rule, assessment=None)
    checks = [check for check in checks_of(claim) if check.name not in RULE_CHECKS]
    checks += rule_checks(held_out.figures(rule), labels, rule)
    verdict = TargetVerdict(tuple(checks), np.nan, np.nan)
    # Other models and other splits were measured by their likeliest classes, so don't compare.
    claim = Assessment(
        claim.metric,
        claim.error,
        claim.errors,
        claim.n_rows,
        claim.question,
        claim.reason,
        verdict=verdict.label,
        verdicts=(verdict.label,),
        verdict_text=verdict.text,
        weighted=claim.weighted,
        n_set_aside=claim.n_set_aside,
        unweighted=claim.unweighted,
        checks=tuple(map(astuple, checks)),
    )
    return with_class_figures(replace(model, rule=rule, assessment=claim), held_out)


def checks_of(claim: Assessment) -> tuple[Check, ...]:
    return tuple(Check(*texts) for texts in claim.checks)
