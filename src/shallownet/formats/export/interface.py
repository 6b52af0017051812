"""What every export says about its inputs and outputs, and the rows it is tried on."""

import textwrap
from itertools import compress

import numpy as np

from shallownet.arrays import Array
from shallownet.formats.export.guard import FLAGS, required
from shallownet.functions import Encode, Input, Model, Scale
from shallownet.functions.classes import rule_text
from shallownet.functions.inputs import BLANK
from shallownet.tables.units import labelled

HEADLINE = "A model exported by shallownet. Inputs and results are in the units of the data."
HOLDS_ROWS = (
    "Some of this model's numbers are rows of its training data. "
    "Share the file only with those who may see that data."
)


def labels(model: Model) -> list[str]:
    return [] if model.classes is None else [str(label) for label in model.classes.tolist()]


def numeric_labels(model: Model) -> Array | None:
    """A classifier's labels as floats, if they are numbers that floats hold exactly."""
    classes = np.array([] if model.classes is None else model.classes.tolist())
    if classes.size and classes.dtype.kind in "iuf" and np.abs(classes).max() < 1e15:
        return classes.astype(float)
    return None


def by_sign(model: Model) -> bool:
    """Whether one score decides between two labels."""
    return model.classes is not None and model.function.n_outputs < len(model.classes)


def output_names(model: Model) -> list[str]:
    if model.classes is None:
        return list(model.targets)
    kind = "probability" if model.probabilities else "score"
    return [f"{kind} of {label}" for label in labels(model)[by_sign(model) :]]


def output_titles(model: Model) -> list[str]:
    """The outputs' names with their units."""
    if model.classes is None and model.target_units:
        return list(map(labelled, model.targets, model.target_units))
    return output_names(model)


def describe(
    model: Model, x: str, y: str, first: int, level: float | None = None, flags: bool = False
) -> list[str]:
    """Lines for a comment. `x` and `y` are patterns such as "x[{}]", counted from `first`.

    Users' text is quoted by `repr`, so it holds no line break or other control character.
    """
    lines = [HEADLINE, "", "Inputs:"]
    for j, each in enumerate(model.inputs):
        line = f"  {x.format(j + first)}  {labelled(each.name, each.unit)!r}{_training_range(each)}"
        lines.append(line + ", the code of a category" * bool(each.categories))
        lines += [f"      {code} = {text!r}" for code, text in enumerate(each.categories)]
    lines += [f"  {line}" for line in textwrap.wrap(gap_rule(model, "NaN"), 90)]
    lines += ["", "Outputs:"]
    lines += [f"  {y.format(i + first)}  {name!r}" for i, name in enumerate(output_titles(model))]
    if model.classes is not None:
        lines += [f"  {line}" for line in textwrap.wrap(label_rule(model), 90)]
    if level is not None or flags:
        lines += ["", *([] if level is None else [interval_rule(level)])]
        lines.append("The flags are 0, or the sum of those that apply:")
        lines += [f"  {bit}  {meaning}" for _, bit, meaning in FLAGS]
    return lines + (["", *textwrap.wrap(HOLDS_ROWS, 90)] if model.holds_rows else [])


def gap_rule(model: Model, gap: str) -> str:
    codes = "".join(f", or {code:.15g}" for code in model.missing_codes)
    needed = [repr(each.name) for each in compress(model.inputs, required(model))]
    outcome = f"The model fills it in{', except for ' * bool(needed)}{', '.join(needed)}."
    outcome = "The model can't take one." if required(model).all() else outcome
    if any(BLANK in each.categories for each in model.inputs):
        outcome += f" Where {BLANK} is a category, {gap} is that category."
    return f"A missing value is {gap}{codes}. {outcome}"


def interval_rule(level: float) -> str:
    return f"{100 * level:.10g}% of new observations lie between the lower and the upper limit."


def label_rule(model: Model) -> str:
    if by_sign(model):
        no, yes = labels(model)
        return f"The label is {yes!r} if the score is 0 or more, and {no!r} otherwise."
    if model.rule is not None:
        costs = ", ".join(f"{cost:.10g}" for cost in model.rule.costs)
        return (
            f"{rule_text(model.classes, model.rule)} So the label is that of the first largest "
            f"output, after multiplying them by {costs}."
        )
    return "The first largest output gives the label."


def cost_factors(model: Model) -> Array | None:
    """What the outputs are multiplied by before the largest picks the label, if by anything."""
    return None if model.rule is None else np.array(model.rule.costs, dtype=float)


def _training_range(each: Input) -> str:
    if each.categories or each.low is None or each.high is None:
        return ""
    return f", trained from {each.low:.10g} to {each.high:.10g}"


def trial_rows(model: Model, count: int) -> Array:
    """A typical row, then random ones within the training ranges, as `function` takes them."""
    rng = np.random.default_rng(0)
    low, high = _ranges(model)
    rows = low + rng.random((count, len(low))) * (high - low)
    rows[0] = (low + high) / 2
    for j, each in enumerate(model.inputs):
        if each.categories:
            rows[:, j] = rng.integers(len(each.categories), size=count)
        if each.typical is not None:
            rows[0, j] = each.typical
    return np.asarray(rows)


def _ranges(model: Model) -> tuple[Array, Array]:
    """Where a range is unknown, what the model's own scaling maps to [-1, 1] stands in."""
    center, reach = np.zeros(len(model.inputs)), np.ones(len(model.inputs))
    for stage in model.function.stages[:2]:
        if isinstance(stage, Scale) and stage.center.size == center.size:
            reach = np.divide(1, stage.gain, out=np.zeros_like(reach), where=stage.gain != 0)
            center = stage.center - stage.offset * reach
        if not isinstance(stage, Encode):
            break
    low, high = np.array([(each.low, each.high) for each in model.inputs], dtype=float).T
    unknown = np.isnan(low + high)
    return np.where(unknown, center - reach, low), np.where(unknown, center + reach, high)
