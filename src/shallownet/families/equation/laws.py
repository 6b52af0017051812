"""A fitted form as a formula with named parameters, the way a person would write it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from itertools import count
from string import ascii_lowercase

import numpy as np

from shallownet.arrays import Array
from shallownet.families.equation.forms import PLAIN, Form
from shallownet.families.equation.scoring import FormValues, Points
from shallownet.fitting.rows import Dataset
from shallownet.functions import Input
from shallownet.functions.formula import Call, Name, Node, to_text
from shallownet.functions.formula.calculus import ONE, simplified
from shallownet.functions.formula.tree import number
from shallownet.tables.names import folded

MAX_LEVELS = 30  # of a category that gets a constant for each
_FAR_FROM_ZERO = 50  # ranges: then only the distance from a nearby origin can matter, as for years
_PARITIES = {"sin": -1, "tanh": -1, "asin": -1, "cos": 1, "cosh": 1}
_LETTERS = [letter for letter in ascii_lowercase if letter not in "eijlo"]  # those read as others


@dataclass(frozen=True, eq=False)
class FormInputs:
    """A table's columns as a form sees them.

    Attributes:
        numeric: the positions of the numeric inputs.
        origins: what is subtracted from each of those.
        categories: for the position of each category, the columns of a form that hold its levels.
    """

    inputs: tuple[Input, ...]
    numeric: list[int]
    origins: Array
    categories: dict[int, slice]

    @classmethod
    def of(cls, inputs: Sequence[Input], data: Dataset) -> "FormInputs":
        numeric = [j for j, column in enumerate(inputs) if not column.categories]
        low, spans = data.X[:, numeric].min(axis=0), np.ptp(data.X[:, numeric], axis=0)
        steps = 10 ** np.ceil(np.log10(np.where(spans > 0, spans, 1.0)))
        is_far = (np.abs(low) > _FAR_FROM_ZERO * spans) & (spans > 0)
        origins = np.where(is_far, np.floor(low / steps) * steps, 0.0)
        categories, start = {}, 1
        for j, column in enumerate(inputs):
            if 1 < len(column.categories) <= MAX_LEVELS:
                categories[j] = slice(start, start + len(column.categories) - 1)
                start = categories[j].stop
        return cls(
            tuple(inputs), numeric, np.array([float(f"{x:.15g}") for x in origins]), categories
        )

    def points(self, X: Array) -> Points:
        levels = [np.ones((1, len(X)))]
        for j in self.categories:
            levels.append(X[:, j] == np.arange(1, len(self.inputs[j].categories))[:, None])
        return Points(
            np.ascontiguousarray((X[:, self.numeric] - self.origins).T), np.vstack(levels)
        )


@dataclass(frozen=True, eq=False)
class Law:
    """A formula that the search found.

    Attributes:
        text: both sides, as `--formula` takes them.
        tree: its right side, with named parameters.
        values: their values, as `FormulaRegressor` takes a start.
        noise_scale: the noise is taken to grow as √(y² + noise_scale²). It is inf if constant.
    """

    form: Form
    variables: FormInputs
    text: str
    tree: Node
    values: dict[str, float]
    noise_scale: float

    @classmethod
    def of(cls, form: Form, variables: FormInputs, noise_scale: float, target: str) -> "Law":
        writer = _Writer(form, variables, target)
        tree = writer.bracket(0)
        text = f"{to_text(Name(target))} ~ {to_text(tree)}"
        return cls(form, variables, text, tree, writer.values, noise_scale)

    def predict(self, X: Array) -> Array:
        """(n,) values for (n, inputs) rows, which are NaN where the formula is undefined."""
        with np.errstate(all="ignore"):
            # Its own inputs have no gaps, and those of others mustn't spread.
            points = self.variables.points(np.nan_to_num(X, nan=1.0))
            return np.asarray(FormValues(self.form, points).sums[0])

    def noise_sizes(self, X: Array) -> Array:
        """(n,) sizes of the noise at these rows, as multiples of its median."""
        if np.isinf(self.noise_scale):
            return np.ones(len(X))
        sizes = np.hypot(np.nan_to_num(self.predict(X)), self.noise_scale)
        return np.asarray(sizes / np.median(sizes))


def conventional(form: Form) -> Form:
    """Brackets scaled as in a·x/(b + x), where a is the plateau, and otherwise as in 1 + b·x."""
    form = _with_positive_angles(form)
    for bracket in range(1, len(form.curves)):
        terms, user = form.terms(bracket), form.users(bracket)[0]
        free = form.free[form.members[bracket]]
        if form.curves[bracket] != PLAIN or (~free[:, 0]).sum() != 1 or not form.free[user, 0]:
            continue
        powers = form.values[form.members[bracket], form.inputs]
        left = form.values[user, form.inputs] + form.values[user, form.column(bracket)] * powers
        saturates = powers.any(axis=1) & ~(left * powers).any(axis=1)
        is_constant = ~form.values[form.members[bracket], 1:].any(axis=1)
        merits = (2 * saturates + is_constant) * ~free[:, 1 : form.n_coefficients].any(axis=1)
        if merits.any():
            anchored = form.anchored(bracket, terms[int(merits.argmax())])
            form = anchored if anchored.size <= form.size else form
    return form


def _with_positive_angles(form: Form) -> Form:
    """−sin(−x) becomes sin(x), and cos(−x) becomes cos(x)."""
    form, k = form.copy(), form.n_coefficients
    for bracket in reversed(range(1, len(form.curves))):
        inside, users = form.values[form.members[bracket]], form.users(bracket)
        powers, varying = form.values[users, form.column(bracket)], inside[:, 1:].any(axis=1)
        parity = _PARITIES.get(form.curves[bracket])
        if parity and (inside[varying, 0] < 0).all() and not (powers % 1).any():
            inside[:, :k] *= -1
            form.values[users, :k] *= (float(parity) ** powers)[:, None]
    return form


class _Writer:
    """Turns a form into a tree, and names its parameters in the order in which they are read."""

    def __init__(self, form: Form, variables: FormInputs, target: str) -> None:
        self.values: dict[str, float] = {}
        self._form, self._variables = form, variables
        self._brackets: dict[int, Node] = {}
        taken = {folded(target), *(folded(column.name) for column in variables.inputs)}
        self._names = (name for name in _parameter_names() if name not in taken)

    def bracket(self, bracket: int) -> Node:
        form = self._form
        if bracket not in self._brackets:
            total: Node | None = None
            for term in sorted(form.terms(bracket), key=self._place):
                sign = "-" if self._is_subtracted(term) else "+"
                tree = self._term(term, negated=total is None and sign == "-")
                total = tree if total is None else Call(sign, (total, tree))
            assert total is not None
            curve = form.curves[bracket]
            self._brackets[bracket] = total if curve == PLAIN else Call(curve, (total,))
        return self._brackets[bracket]

    def _place(self, term: int) -> tuple[bool, int, list[bool]]:
        """Added terms come before subtracted ones, and simple ones before others."""
        powers = self._form.values[term, self._form.n_coefficients :]
        return self._is_subtracted(term), int(np.count_nonzero(powers)), (powers == 0).tolist()

    def _is_subtracted(self, term: int) -> bool:
        form = self._form
        return bool(form.values[term, 0] < 0 and not form.free[term, 1 : form.n_coefficients].any())

    def _term(self, term: int, negated: bool) -> Node:
        form = self._form
        coefficient = self._coefficient(term)
        above = [] if coefficient == ONE else [coefficient]
        below: list[Node] = []
        columns = np.flatnonzero(form.values[term, form.n_coefficients :]) + form.n_coefficients
        divides = (form.values[term] < 0) & ~form.free[term]
        for column in sorted(columns.tolist(), key=lambda column: divides[column]):
            (below if divides[column] else above).append(self._factor(term, column))
        above = above or [ONE]
        if negated:
            above[0] = Call("neg", (above[0],))
        return Call("/", (_product(above), _product(below))) if below else _product(above)

    def _coefficient(self, term: int) -> Node:
        values, free = self._form.values[term], self._form.free[term]
        for j, levels in self._variables.categories.items():
            if free[levels].any():
                column, name = self._variables.inputs[j], next(self._names)
                for level, extra in zip(column.categories, [0.0, *values[levels]], strict=True):
                    self.values[f"{name}[{level}]"] = float(values[0] + extra)
                return Name(name, by=column.name)
        if free[0]:
            return self._parameter(abs(values[0]))
        if abs(values[0]) == 2 * np.pi:
            return Call("*", (number(2), number(np.pi)))
        return number(abs(values[0]))

    def _factor(self, term: int, column: int) -> Node:
        form, variables = self._form, self._variables
        if column >= form.column(0):
            base = self.bracket(column - form.column(0))
        else:
            j = column - form.n_coefficients
            origin, name = variables.origins[j], Name(variables.inputs[variables.numeric[j]].name)
            base = simplified("-" if origin > 0 else "+", name, number(abs(origin)))
        power = form.values[term, column]
        if form.free[term, column]:
            return Call("^", (base, self._parameter(power)))
        if abs(power) == 0.5:
            return Call("sqrt", (base,))
        fraction = Fraction(abs(power)).limit_denominator(12)
        if fraction.denominator % 3 == 0:
            return Call("^", (base, Call("/", tuple(map(number, fraction.as_integer_ratio())))))
        return simplified("^", base, number(abs(power)))

    def _parameter(self, value: float) -> Node:
        self.values[name := next(self._names)] = float(value)
        return Name(name)


def _parameter_names() -> Iterator[str]:
    yield from _LETTERS
    yield from (f"p{i}" for i in count(1))


def _product(factors: list[Node]) -> Node:
    return reduce(lambda left, right: Call("*", (left, right)), factors)
