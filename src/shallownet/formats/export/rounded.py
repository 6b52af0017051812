"""A formula model with its values put in, to the digits that the data support.

Estimates trade off against each other, so their errors alone don't say how far each can be rounded.
Here one after another is rounded while the rest make up for it, for as long as the curve stays
within its own confidence band.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shallownet.arrays import Array
from shallownet.formats.export import interface
from shallownet.functions import Encode, Expression, Function, Lookup, Model, Select, Stage
from shallownet.functions.combinators import SideBySide
from shallownet.functions.formula import Call, Name, Node, Number, Program, fold, gradient
from shallownet.functions.formula.calculus import simplified, substitute
from shallownet.functions.formula.tree import number

_TRIAL_ROWS = 200
_EXACT = 1e-9  # of the predictions' spread: the band of a fit without noise
_ROUND_DIGITS = 2  # a number with no more digits is a round one
_FOR_A_ROUND_NUMBER = 4.0  # the χ² that it may cost: two standard errors
_FOR_ANY_NUMBER = 0.5
_THIRD_DIGIT = 0.005  # the most that rounding changes any number but an exponent
_STEPS = 4  # of Gauss and Newton's method, from a start next to the minimum
_PLAIN_DIGITS = 6  # for a model without a band


class Rounded(NamedTuple):
    """`levels` has the values of each parameter that varies with a category, by its labels."""

    tree: Node
    levels: dict[Name, dict[str, float]]


def rounded_formula(model: Model) -> Rounded | None:
    """None if the model is no formula with parameters."""
    if (formula := _Formula.of(model)) is None:
        return None
    with np.errstate(all="ignore"):
        values = _Rounding(formula, model).rounded()
    numbers: dict[str, Node] = {}
    levels: dict[Name, dict[str, float]] = {}
    for estimate, value in zip(formula.estimates, values.tolist(), strict=True):
        if estimate.column is None:
            numbers[estimate.name] = _fraction(value)
        else:
            column = model.inputs[estimate.column]
            numbers[estimate.name] = name = Name(estimate.name, column.name)
            levels.setdefault(name, {})[column.categories[estimate.level]] = value

    def put_in(leaf: Number | Name) -> Node:
        return numbers.get(leaf.name, leaf) if isinstance(leaf, Name) else leaf

    return Rounded(fold(formula.tree, put_in, _tidied), levels)


class _Estimate(NamedTuple):
    """A parameter's value, or its value at one level of a column."""

    name: str
    value: float
    column: int | None = None
    level: int = 0


@dataclass(frozen=True, eq=False)
class _Formula:
    tree: Node
    estimates: list[_Estimate]

    @classmethod
    def of(cls, model: Model) -> "_Formula | None":
        stages, names = model.function.stages, [column.name for column in model.inputs]
        start = next((i for i, stage in enumerate(stages) if not _only_picks(stage)), len(stages))
        rest = [stage for stage in stages[start:] if isinstance(stage, Expression)]
        if not rest or len(rest) < len(stages) - start or model.dynamics or len(model.targets) > 1:
            return None
        curve, *links = rest
        if len(curve.trees) > 1 or any(link.parameters for link in links):
            return None
        tree = curve.trees[0]
        for link in links:
            tree = substitute(link.trees[0], {link.inputs[0]: tree})
        estimates = list(map(_Estimate, curve.parameters, curve.values.tolist()))
        picked = Function(len(names), stages[:start]) if start else np.asarray
        x = interface.trial_rows(model, _TRIAL_ROWS)
        for j, name in enumerate(curve.inputs):
            if name in names and np.array_equal(picked(x)[:, j], x[:, names.index(name)]):
                continue
            by_level = [
                [_Estimate(name, value, i, level) for level, value in enumerate(values)]
                for i, column in enumerate(model.inputs)
                if column.categories
                for values in [picked(_at_each_level(x[0], i, len(column.categories)))[:, j]]
                if np.array_equal(picked(x)[:, j], values[x[:, i].astype(int)])
            ]
            if not by_level:
                return None
            estimates += by_level[0]
        return cls(tree, estimates) if estimates and model.classes is None else None


def _only_picks(stage: Stage) -> bool:
    if isinstance(stage, SideBySide):
        return all(_only_picks(inner) for member in stage.members for inner in member.stages)
    return isinstance(stage, Select | Lookup | Encode)


def _at_each_level(row: Array, column: int, n_levels: int) -> Array:
    rows = np.tile(row, (n_levels, 1))
    rows[:, column] = np.arange(n_levels)
    return rows


class _Rounding:
    """The formula on trial rows, measured in standard errors of the fitted curve."""

    def __init__(self, formula: _Formula, model: Model) -> None:
        self._estimates, self._exponents = formula.estimates, _exponents(formula.tree)
        self._names = list(dict.fromkeys(estimate.name for estimate in formula.estimates))
        x = interface.trial_rows(model, max(_TRIAL_ROWS, 4 * len(formula.estimates)))
        exact, band = model.function(x)[:, 0], np.zeros(len(x))
        if model.uncertainty is not None:
            band = np.ptp(model.limits(0.68, of_mean=True)(x), axis=1) / 2
        defined = np.isfinite(exact + band)
        self._x, self._exact = x[defined], exact[defined]
        self._has_band = model.uncertainty is not None and defined.sum() > len(formula.estimates)
        floor = np.minimum(np.abs(self._exact), self._exact.std()) if defined.any() else 0.0
        self._band = np.maximum(band[defined], _EXACT * floor + 1e-300)
        #: (parameters, estimates) flags, and (estimates, rows) flags of where each one counts.
        self._owns = np.array([[e.name == name for e in self._estimates] for name in self._names])
        self._counts = np.array(
            [
                np.ones(len(self._x)) if e.column is None else self._x[:, e.column] == e.level
                for e in self._estimates
            ]
        )
        trees = [formula.tree, *gradient(formula.tree, self._names)]
        self._program = Program(trees, [*(column.name for column in model.inputs), *self._names])

    def rounded(self) -> Array:
        """Exponents go first, since a round one means the most."""
        theta = np.array([estimate.value for estimate in self._estimates])
        if not self._has_band:
            return np.array([_to_digits(value, _PLAIN_DIGITS) for value in theta])
        is_exponent = np.array([estimate.name in self._exponents for estimate in self._estimates])
        is_open, chi_square = theta != 0, 0.0
        for j in np.argsort(~is_exponent, kind="stable"):
            if not is_open[j]:
                continue
            is_open[j] = False
            for value, allowed in _shorter(float(theta[j]), bool(is_exponent[j])):
                start = np.where(np.arange(len(theta)) == j, value, theta)
                trial, cost = self._refitted(start, is_open)
                if cost <= chi_square + allowed:
                    theta, chi_square = trial, cost
                    break
        return theta

    def _refitted(self, theta: Array, is_open: Array) -> tuple[Array, float]:
        """The open estimates that come closest to the fitted curve, and about the χ² left."""
        for _ in range(_STEPS if is_open.any() else 0):
            misses, slopes = self._misses(theta)
            relative = (slopes * theta[:, None])[is_open]
            if not np.isfinite(relative).all() or not np.isfinite(misses).all():
                return theta, np.inf
            theta = theta.copy()
            with suppress(np.linalg.LinAlgError):
                step = np.linalg.lstsq(relative.T, -misses, rcond=1e-10)[0]
                theta[is_open] *= np.exp(step.clip(-1, 1))
        return theta, float(len(theta) * np.mean(self._misses(theta)[0] ** 2))

    def _misses(self, theta: Array) -> tuple[Array, Array]:
        """(rows,) distances from the fitted curve, and their (estimates, rows) derivatives."""
        parameters = (self._owns * theta) @ self._counts
        value, *slopes = self._program([*self._x.T, *parameters], (len(self._x),))
        by_estimate = np.array(slopes)[self._owns.argmax(axis=0)] * self._counts
        return (value - self._exact) / self._band, by_estimate / self._band


def _exponents(tree: Node) -> set[str]:
    found: set[str] = set()

    def visit(node: Call, _: list[None]) -> None:
        power = node.args[-1]
        if isinstance(power, Call) and power.op == "neg":
            power = power.args[0]
        if node.op == "^" and isinstance(power, Name):
            found.add(power.name)

    fold(tree, lambda leaf: None, visit)
    return found


def _shorter(value: float, is_exponent: bool) -> Iterator[tuple[float, float]]:
    """Numbers to try in its place, the shortest first, with the χ² that each may cost."""
    if is_exponent:
        for near in sorted({round(3 * value) / 3, round(value, 1)}, key=lambda n: abs(n - value)):
            if near:
                yield near, _FOR_A_ROUND_NUMBER
    for digits in range(1, 17):
        near = _to_digits(value, digits)
        if abs(near / value - 1) <= _THIRD_DIGIT or (is_exponent and digits >= _ROUND_DIGITS):
            yield near, _FOR_A_ROUND_NUMBER if digits <= _ROUND_DIGITS else _FOR_ANY_NUMBER


def _to_digits(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def _fraction(value: float) -> Node:
    if value % 1 and abs(value) < 100 and value == round(3 * value) / 3:
        return Call("/", (number(round(3 * value)), number(3)))
    return number(value)


def _tidied(node: Call, args: list[Node]) -> Node:
    """Without factors and powers of 1, and with a - b for a + -b. Fractions stay as they are."""
    if node.op in ("+", "-") and (positive := _without_sign(args[1])) is not None:
        return Call("-" if node.op == "+" else "+", (args[0], positive))
    if node.op != "neg" and all(arg.constant for arg in args):
        return Call(node.op, tuple(args))
    return simplified(node.op, *args)


def _without_sign(term: Node) -> Node | None:
    """If the term starts with a minus sign, the rest of it."""
    if not isinstance(term, Call) or term.op not in ("neg", "*", "/"):
        return None
    if term.op == "neg":
        return term.args[0]
    first = _without_sign(term.args[0])
    return None if first is None else Call(term.op, (first, term.args[1]))
