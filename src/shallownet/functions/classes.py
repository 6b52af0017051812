"""What a classifier keeps beside its function: the rule that picks a class, and how it did."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from shallownet.arrays import Array
from shallownet.errors import InputError, did_you_mean
from shallownet.functions.inputs import category_text
from shallownet.tables.names import categories_named

#: The options that give a rule.
COSTS, THRESHOLD, RECALL = RULE_OPTIONS = "costs", "threshold", "recall"


@dataclass(frozen=True)
class DecisionRule:
    """Predict the class of least expected cost, which has the largest probability × cost.

    For two classes that is a threshold: with costs c and 1, the first class is predicted where its
    probability is above 1 / (1 + c). So a threshold or a recall is kept as the costs it implies.

    Attributes:
        option: "costs", "threshold" or "recall".
        given: that option's values, by class.
        costs: for each of the model's classes, the cost of missing one of its rows.
    """

    option: str
    given: dict[str, float]
    costs: tuple[float, ...]

    def __post_init__(self) -> None:
        if self.option not in RULE_OPTIONS or not self.given:
            raise InputError(f"A decision rule needs one of {', '.join(RULE_OPTIONS)}.")
        if min(self.costs, default=0) < 0 or not any(self.costs):
            raise InputError("A decision rule's costs can't be negative, or all 0.")

    def threshold(self, j: int) -> float:
        """Of two classes, the probability above which class j is predicted."""
        return self.costs[1 - j] / sum(self.costs)


def picked(outputs: Array, rule: DecisionRule | None) -> Array:
    """(n,) the position of each row's predicted class. Of equals, the first wins."""
    return np.asarray((outputs if rule is None else outputs * rule.costs).argmax(axis=1))


def position_of_class(name: Any, classes: Array, where: str) -> int:
    """Of the class that a user means. `where` is the option that names it."""
    labels, text = [category_text(label) for label in classes.tolist()], category_text(name)
    found = [text] if text in labels else categories_named(text, labels)
    if not found and text.endswith(".0"):
        found = categories_named(text.removesuffix(".0"), labels)
    if len(found) != 1:
        raise InputError(f"{where} names {text!r}, which is no class. {did_you_mean(text, labels)}")
    return labels.index(found[0])


def class_of_interest(labels: Any, rule: DecisionRule | None, sizes: Any = None) -> int:
    """The position of the class that a threshold is stated for: the one that the rule names, or
    else the costliest to miss, the rarest by its `sizes`, or the last."""
    if rule is not None and len(rule.given) == 1:
        names = [str(label) for label in labels]
        return next((j for j, name in enumerate(names) if name in rule.given), len(names) - 1)
    if rule is not None:
        return int(np.argmax(rule.costs))
    return len(labels) - 1 - (0 if sizes is None else int(np.argmin(sizes[::-1])))


def rule_text(labels: Any, rule: DecisionRule | None) -> str:
    """The rule as a sentence. Labels are quoted, so it holds no control character."""
    if rule is None:
        return "It predicts the likeliest class."
    names = [str(label) for label in labels]
    listed = ", ".join(f"{cost:g} for {name!r}" for name, cost in rule.given.items())
    others = ", and 1 for any other class" if len(rule.given) < len(names) else ""
    costs = f"A miss costs {listed}{others}."
    if len(names) > 2:
        return f"It predicts the class of least expected cost. {costs}"
    j = class_of_interest(labels, rule)
    text = f"It predicts {names[j]!r} where its probability is above {100 * rule.threshold(j):.3g}%"
    if rule.option == COSTS:
        return f"{text}. {costs}"
    if rule.option == RECALL:
        text += f", to find {100 * rule.given[names[j]]:g}% of those rows"
    return f"{text}. That is best if missing one costs {rule.costs[j]:.3g} false alarms."


@dataclass(frozen=True)
class ClassFigures:
    """How a classifier did on some rows. Tuples follow its classes, with None for what the rows
    can't tell. All but the counts are weighted, if the rows are.

    Attributes:
        rows: the rows of each class.
        missed: how many of those were predicted as another.
        recall: the share of each class that was found.
        precision: the share of the rows predicted as each class that were of it.
        aucs: the chance that a row of the class has a higher probability of it than another row.
        auc: their mean.
        cost: the mean cost of a row. Without a rule, that is the error rate.
        constant_cost: the same for the best decision that ignores the inputs.
        constant_class: the position of the class that this decision always predicts.
    """

    rows: tuple[int, ...]
    missed: tuple[int, ...]
    recall: tuple[float | None, ...]
    precision: tuple[float | None, ...]
    aucs: tuple[float | None, ...]
    auc: float | None
    cost: float
    constant_cost: float
    constant_class: int

    def __post_init__(self) -> None:
        by_class = self.rows, self.missed, self.recall, self.precision, self.aucs
        if len(set(map(len, by_class))) > 1 or not 0 <= self.constant_class < len(self.rows):
            raise InputError("The figures of the classes differ in length.")


@dataclass(frozen=True)
class HeldOutClasses:
    """What it takes to judge another rule without fitting again. It holds no inputs.

    Attributes:
        probabilities: for each held-out row, one for each class.
        actual: the position of each row's class.
        weights: of each row, or nothing if all count alike.
    """

    probabilities: tuple[tuple[float, ...], ...] = field(repr=False)
    actual: tuple[int, ...] = field(repr=False)
    weights: tuple[float, ...] = field(repr=False)

    def __post_init__(self) -> None:
        n, widths = len(self.actual), set(map(len, self.probabilities))
        complete = len(self.probabilities) == n and len(self.weights) in (0, n)
        if not complete or len(widths) != 1 or not set(self.actual) <= set(range(max(widths))):
            raise InputError("The held-out probabilities don't fit their classes and weights.")
