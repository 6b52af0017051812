"""Changing a classifier's decision rule without fitting again."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from shallownet.errors import InputError, notice
from shallownet.functions import Model
from shallownet.functions.classes import COSTS, RECALL, RULE_OPTIONS, THRESHOLD
from shallownet.validation.classes import ClassRows
from shallownet.validation.rules import RuleRequest, with_rule
from shallownet.workflow.reading import model_from


def decide(
    model: Any,
    *,
    costs: Mapping[Any, float] | None = None,
    threshold: Mapping[Any, float] | None = None,
    recall: Mapping[Any, float] | None = None,
) -> Model:
    """The same probabilities, with another rule for picking a class from them.

    Give one of the three, or none for the likeliest class. The held-out figures and the verdict
    are worked out anew, from the held-out probabilities that a fit saves with its model.

    Args:
        model: a Study, a Model, a fitted estimator or the path of a model file.
        costs: the cost of missing a row, by class, such as `{"fail": 20}`. It is 1 for the others.
        threshold: for one of two classes, the probability above which it is predicted.
        recall: for one of two classes, the share of its rows to find.
    """
    return _decided(model_from(model), {COSTS: costs, THRESHOLD: threshold, RECALL: recall})


def _decided(model: Model, options: dict[str, Any]) -> Model:
    if model.classes is None:
        raise InputError("A decision rule is for a classifier, and this model has no classes.")
    request = RuleRequest.of(options, model.classes)
    if request is None and model.rule is None:
        return model
    saved = None if model.assessment is None else model.assessment.held_out
    decided = with_rule(model, request, None if saved is None else ClassRows.loaded(saved))
    if model.assessment is not None and saved is None:
        notice(
            "The model holds no held-out probabilities, so it has no figures for this rule. "
            "`shallownet evaluate` measures them on a table."
        )
    if model.recipe is None:
        return decided
    recipe = {name: value for name, value in model.recipe.items() if name not in RULE_OPTIONS}
    return replace(decided, recipe=recipe | ({request.option: request.given} if request else {}))
