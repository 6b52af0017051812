"""An export's arithmetic is repeated before it is written. One that would be wrong is refused."""

from dataclasses import dataclass, replace

import numpy as np

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.formats.export.interface import output_names, trial_rows
from shallownet.formats.export.single import rounding_errors
from shallownet.functions import Model

#: A budget for `max_bytes` that few models need, for those who want only its accuracy in floats.
AMPLE_BYTES = 100_000
_SHARE_OF_ERROR = 0.2  # added in quadrature, so much raises the model's own error by 2%
_SHARE_OF_SPREAD = 1e-4  # so little is allowed even to a model with no error of its own
_ROWS = 1000  # random ones, and as many near the model's examples
_MOST_GIVEN_ROWS = 10_000  # more would take seconds, and hardly raise the largest error
_FEWER_IN_DOUBLE = 10  # doubles fail only where weights cancel, and then on nearly every row
_ONE_DEVIATION = 0.683  # the level of the interval whose half-width is one standard deviation
_COARSE = 1e-5  # of its spread: floats round a column without an offset a hundred times less
_CONSTANT = 1e-12  # an output that varies by less than this share of its size has no spread


@dataclass(frozen=True, eq=False)
class Rounding:
    """What an export's arithmetic does to the k outputs, on some rows.

    Attributes:
        errors: (n, k) distances from the model's own results. Infinite where it overflows.
        allowed: (n, k) or (k,), the most that they may be.
        spreads: (k,) the outputs' standard deviations.
    """

    errors: Array
    allowed: Array
    spreads: Array

    @property
    def too_large(self) -> bool:
        return bool((self.errors > self.allowed).any())

    def report(self, names: list[str], rows: str, what: str = "") -> str:
        """A sentence on the output that suffers most. `rows` says what they were."""
        largest = self.errors.max(axis=0, initial=0.0)
        shares = np.divide(largest, self.spreads, out=0 * largest, where=self.spreads > 0)
        j = int(shares.argmax())
        return (
            f"Single precision: the largest error in {names[j]!r}{what} is {largest[j]:.2g}, or "
            f"{shares[j]:.2g} of its standard deviation, measured on {rows}."
        )

    def excess(self, names: list[str]) -> str:
        """The worst error beside what is allowed, as the end of a sentence."""
        allowed = np.broadcast_to(self.allowed, self.errors.shape)
        with np.errstate(all="ignore"):
            ratios = np.where(self.errors > allowed, self.errors / allowed, 0.0)
        i, j = np.unravel_index(ratios.argmax(), ratios.shape)
        if np.isinf(self.errors[i, j]):
            return f"{names[j]!r} would overflow or be undefined within the training ranges."
        return (
            f"{names[j]!r} would be wrong by up to {self.errors[i, j]:.2g}, where the model's own "
            f"accuracy allows {allowed[i, j]:.2g}."
        )


def allowed_errors(own_errors: Array, spreads: Array) -> Array:
    """(k,) the most that an export may differ from a model with these errors and spreads."""
    return np.fmax(_SHARE_OF_ERROR * own_errors, _SHARE_OF_SPREAD * spreads)


def checked(model: Model, level: float | None, single: bool, X: Array | None) -> str | None:
    """Raise InputError if the export would be wrong. For floats, return a report on their error.

    `X` are training rows as the model's function takes them, if the caller has any.
    """
    like_data = _near_examples(model) if X is None else X[:: 1 + len(X) // _MOST_GIVEN_ROWS]
    rows = np.vstack([like_data, trial_rows(model, _ROWS)])
    dtype, names = np.float32 if single else np.float64, output_names(model)
    rows = rows if single else rows[::_FEWER_IN_DOUBLE]
    rounding = _of_predictions(model, rows, dtype)
    if rounding.too_large and not single:
        raise InputError(
            f"This model's large weights cancel, so in an export {rounding.excess(names)} Fit "
            f"again with --max-bytes {AMPLE_BYTES}, or with another kind of model."
        )
    if rounding.too_large:
        raise InputError(
            f"In single precision, {rounding.excess(names)} Export it without --single. "
            + _way_to_floats(model, rows, rounding)
        )
    if not single:
        return None
    measured_on = f"{_ROWS:,} random rows within the inputs' ranges"
    if len(like_data):
        measured_on += f" and {len(like_data):,} {'like' if X is None else 'from'} the data"
    if level is None:
        return rounding.report(names, measured_on)
    limits = _of_limits(model, level, rows, rounding)
    if limits.too_large:
        raise InputError(
            f"In single precision, the limits of {limits.excess(names)} Export it without "
            "--interval, or without --single."
        )
    both = replace(rounding, errors=np.maximum(rounding.errors, limits.errors))
    return both.report(names, measured_on, " and its limits")


def suits_floats(model: Model, X: Array, own_errors: Array) -> bool:
    """Whether a model with these (k,) errors on its rows X can be exported in single precision,
    with a margin for the rows that `checked` will draw."""
    rows = np.vstack([X, trial_rows(model, len(X))])
    rounding = _of_predictions(model, rows, np.float32, own_errors)
    return not replace(rounding, allowed=rounding.allowed / 2).too_large


def _of_predictions(
    model: Model, rows: Array, dtype: type, own_errors: Array | None = None
) -> Rounding:
    with np.errstate(all="ignore"):
        exact = model.function(rows)
        defined = np.isfinite(exact).all(axis=1)
        far = np.zeros(len(rows), dtype=bool)
        if model.support is not None:
            far = model.support(rows)[:, 0] > 0
        usual = defined & ~far if (defined & ~far).sum() > 1 else defined
        if not usual.any():
            nothing = np.zeros(exact.shape[1])
            return Rounding(np.zeros(exact.shape), nothing, nothing)
        spreads = spreads_of(exact[usual])
        if own_errors is None:
            own_errors = _own_errors(model, rows[usual], exact[usual])
        # Far from the data a prediction can be huge, and then need only keep as many digits.
        excursions = np.abs(exact - np.median(exact[usual], axis=0)) * far[:, None]
        allowed = allowed_errors(own_errors, np.fmax(spreads, excursions))
    return Rounding(rounding_errors(model.function, rows, dtype), allowed, spreads)


def _of_limits(model: Model, level: float, rows: Array, predictions: Rounding) -> Rounding:
    """Where the interval is wide, so is the model's own error: a quarter of the width."""
    limits = model.limits(level)
    with np.errstate(all="ignore"):
        lower, upper = np.hsplit(limits(rows), 2)
        allowed = np.fmax(predictions.allowed, _SHARE_OF_ERROR * (upper - lower) / 4)
    errors = np.maximum(*np.hsplit(rounding_errors(limits, rows, np.float32), 2))
    return Rounding(errors, allowed, predictions.spreads)


def spreads_of(outputs: Array) -> Array:
    """(k,) standard deviations of (n, k) outputs, or the size of one that is constant."""
    sizes = np.abs(outputs).max(axis=0)
    shares = (outputs / np.where(sizes > 0, sizes, 1.0)).std(axis=0)
    return np.asarray(sizes * np.where(shares > _CONSTANT, shares, 1.0))


def _own_errors(model: Model, rows: Array, outputs: Array) -> Array:
    """(k,) the errors that the fit measured, or else those that the model expects, or else 0."""
    k = outputs.shape[1]
    if model.assessment is not None:
        errors = np.broadcast_to(model.assessment.errors or model.assessment.error, k)
        if model.rule is None:
            return errors
        costs = [cost for cost in model.rule.costs if cost]
        least_threshold = min(costs) / sum(costs)  # a low one needs finer digits
        return np.asarray(np.minimum(errors, least_threshold))
    if model.probabilities:
        return np.full(k, np.mean(1 - outputs.max(axis=1)))
    if model.uncertainty is None:
        return np.zeros(k)
    lower, upper = np.hsplit(model.limits(_ONE_DEVIATION)(rows[:: -(-len(rows) // 100)]), 2)
    return np.asarray(np.median(upper - lower, axis=0) / 2)


def _near_examples(model: Model) -> Array:
    """Rows like the data, for want of it: rows on the line through two examples, which keep the
    inputs' ties, and rows that take each value from some example, so that it is one that occurs."""
    examples, d = model.examples, len(model.inputs)
    if examples is None:
        return np.empty((0, d))
    rng, count = np.random.default_rng(0), _ROWS // 2
    first, second = examples[rng.integers(len(examples), size=(2, count))]
    discrete = [column.whole or bool(column.categories) for column in model.inputs]
    mixed = np.where(discrete, first, first + rng.uniform(-1, 2, (count, 1)) * (second - first))
    low, high = np.array([(column.low, column.high) for column in model.inputs], dtype=float).T
    mixed = np.fmin(np.fmax(mixed, low), high)
    shuffled = examples[rng.integers(len(examples), size=(count, d)), np.arange(d)]
    return np.vstack([examples, mixed, shuffled])[:_ROWS]


def _way_to_floats(model: Model, rows: Array, rounding: Rounding) -> str:
    """What would let floats do. If they can't even hold a column, no other model helps."""
    with np.errstate(all="ignore"):
        exact = model.function(rows)
        lost = np.abs(exact.astype(np.float32) - exact) > rounding.allowed / 2
        if lost.any() and model.classes is None:
            return _rescale(model.targets[int(lost.any(axis=0).argmax())])
        floats = rows.astype(np.float32).astype(float)
        if (np.abs(model.function(floats) - exact) > rounding.allowed).any():
            coarseness = np.nanmax(np.abs(floats - rows), axis=0) / np.nanstd(rows, axis=0)
            if np.nanmax(coarseness) > _COARSE:
                return _rescale(model.inputs[int(np.nanargmax(coarseness))].name)
    if model.recipe is not None and "formula" in model.recipe:
        return "For floats, write the formula so that no large terms cancel."
    return (
        f"For floats, fit again with --max-bytes {AMPLE_BYTES} or less, which keeps to models "
        "that stay accurate in them."
    )


def _rescale(name: str) -> str:
    return (
        f"A float can't hold {name!r} closely enough. For floats, subtract an offset from that "
        "column or change its unit, and fit again."
    )
