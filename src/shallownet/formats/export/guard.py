"""A model's rules for its inputs as primitives: what is a gap, what is refused, and the flags."""

import numpy as np

from shallownet.arrays import Array
from shallownet.formats.export.definitions import equal, isnan, less, size
from shallownet.formats.export.lowering import lowered
from shallownet.formats.export.program import (
    Value,
    across,
    apply,
    constant,
    take,
    total,
    variable,
    where,
)
from shallownet.functions import Model
from shallownet.functions.inputs import BLANK

#: Each flag's name, bit and meaning.
FLAGS = (
    ("OUT_OF_RANGE", 1, "an input lies outside its training range, or is a new category"),
    ("MISSING", 2, "an input is missing"),
    ("MISSING_CODE", 4, "an input is the training table's code for a missing value"),
    ("REFUSED", 8, "the model can't take an input, so there is no result"),
    ("FAR_FROM_DATA", 16, "each input is in range, but no training row has such a combination"),
)


def required(model: Model) -> Array:
    """For each input, whether a gap in it is an error."""
    return np.array([not model.fills_gaps or each.required for each in model.inputs])


class Guard:
    """The checks of `Model.matrix` on the input x, whose categories are codes.

    Attributes:
        clean: x as the model's function takes it, with NaN for every kind of gap.
        bad: for each input, whether the model can't take it.
        refused: whether any input is bad.
        flags: the sum of the bits of FLAGS that apply.
    """

    def __init__(self, model: Model) -> None:
        self._model, inputs = model, model.inputs
        self.x = x = variable(len(inputs))
        levels = np.array([len(each.categories) for each in inputs])
        blanks = [e.categories.index(BLANK) if BLANK in e.categories else np.nan for e in inputs]
        if not np.isnan(blanks).all():
            x = apply("fill", x, constant(blanks, "blank"))
        never = constant(0)
        clean, coded, unknown, invalid = x, never, never, never
        for code in model.missing_codes:
            coded = coded | equal(x, constant(np.where(levels, np.nan, code), "missing_code"))
        if levels.any():
            miss = size(x - apply("position", x, constant(levels - 1, "last_code")))
            invalid = unknown = less(0, miss * constant(levels > 0, "is_category"))
            if any(open_ended := [each.open_ended and bool(each.categories) for each in inputs]):
                clean = where(less(0, miss * constant(open_ended, "open_ended")), np.nan, clean)
                invalid = unknown & equal(clean, x)
        self.clean = clean = where(coded, np.nan, clean)

        needed = required(model)
        given = (
            clean if needed.all() else apply("fill", clean, constant(np.where(needed, np.nan, 0)))
        )
        self.bad = apply("not", less(size(given), np.inf)) | invalid
        self.refused = across("any", self.bad)

        ranges = [(None, None) if each.categories else (each.low, each.high) for each in inputs]
        low, high = np.array(ranges, dtype=float).T  # an unknown end is NaN, which nothing passes
        outside = less(clean, constant(low, "low")) | less(constant(high, "high"), clean)
        causes = [across("any", cause) for cause in (outside | unknown, isnan(x), coded, self.bad)]
        far = never
        if model.support is not None:  # as in `predict`, one reason is enough
            doubted = causes[0] | causes[1] | causes[2] | causes[3]
            far = less(0, lowered(model.support, x=clean)[0]) & apply("not", doubted)
        pairs = zip([*causes, far], FLAGS, strict=True)
        self.flags = total([where(cause, bit, 0) for cause, (_, bit, _) in pairs])
        for name in ("clean", "refused", "flags"):
            getattr(self, name).label = name

    def outputs(self, level: float | None = None, flags: bool = False) -> dict[str, Value]:
        """y, and for an interval also lower, upper and flags. A refused row gives NaN."""
        if level is None:
            y = self.checked(*lowered(self._model.function, x=self.clean))
            return {"y": y, "flags": self.flags} if flags else {"y": y}
        y, limits = lowered(self._model.function, self._model.limits(level), x=self.clean)
        lower, upper = (take(limits, half) for half in np.arange(2 * y.width).reshape(2, -1))
        results = {"y": y, "lower": lower, "upper": upper}
        return {name: self.checked(each) for name, each in results.items()} | {"flags": self.flags}

    def checked(self, value: Value) -> Value:
        return where(self.refused, np.nan, value)
