"""The ways to grow a formula, screened by how much of its residuals each would explain.

A new term or factor changes the residuals, to first order, by its own values times the formula's
derivative at that place. So one matrix product scores thousands of them, with every existing
parameter free to adjust. Only the best few are then fitted.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import combinations, product
from math import comb
from typing import NamedTuple

import numpy as np

from shallownet.arrays import Array
from shallownet.families.equation.forms import CURVES, PLAIN, Form, tidied
from shallownet.families.equation.scoring import Evaluation, Scored, Target

SCREENED_ROWS = 300  # enough to rank the moves, which are then fitted to all rows
_MOST_MONOMIALS = 2500  # with any one number of inputs
_POWERS_TRIED = {1: (1, 2, 0.5, 3, 4), 2: (1, 2, 0.5), 3: (1, 2)}  # by the number of inputs
_MOST_FACTORS = 5  # fitting can bring in more
_ARGUMENTS_TRIED = 4  # by each of three rankings
_FASTEST_WAVE = 60.0  # radians over the argument's range
_WAVE_STEP = 0.5  # radians over that range, from one trial frequency to the next
_FAINT = 1e-3  # a new part starts at this share of its expected size, which keeps all defined


class Move(NamedTuple):
    """A grown form.

    Attributes:
        kind: moves of one kind compete with each other before they compete with other kinds.
        gain: the share of the squared residuals that it should explain.
        form: with the numbers free that enter about linearly. These are fitted first.
    """

    kind: str
    gain: float
    build: "partial[Form]"


class Shape(NamedTuple):
    """(offset + curve(rate·argument))^power."""

    curve: str
    rate: float
    offset: float = 0.0
    power: float = 1.0


class _Shapes(NamedTuple):
    """Shapes of one argument, grouped by kind, and their (shapes, rows) values and logarithms."""

    shapes: list[Shape]
    kinds: dict[str, slice]
    values: Array
    logs: Array
    is_positive: Array


class Library:
    """The monomials and differences of a table's inputs, and the curves that may apply to them."""

    def __init__(self, target: Target, curves: Collection[str], categories: list[slice]) -> None:
        self.target, self.curves, self.categories = target, curves, categories
        X = target.points.X
        self.is_positive = X.min(axis=1) > 0
        self.is_unsigned = X.min(axis=1) >= 0
        X = X[:, :SCREENED_ROWS]
        self.powers = _monomials(self.is_positive, self.is_unsigned, np.ptp(X, axis=1) > 0)
        logs = self.powers @ target.points.factors[-len(X) :, :SCREENED_ROWS]
        peaks = logs.max(axis=1, keepdims=True)
        self.sizes = np.exp(peaks[:, 0])
        self.monomials = np.exp(logs - peaks) * (1 - 2 * (self.powers @ (X < 0) % 2))
        self.squares = self.monomials**2
        spans = np.ptp(X, axis=1)
        pairs = combinations(range(len(X)), 2)
        self.pairs = [(i, j) for i, j in pairs if spans[i] / 5 < spans[j] < 5 * spans[i]]
        differences = [X[i] - X[j] for i, j in self.pairs]
        self.arguments = np.vstack([self.monomials * self.sizes[:, None], *differences])
        is_plain = (self.arguments <= 0).any(axis=1)
        is_plain[len(logs) :] = True
        straight = np.where(is_plain[:, None], self.arguments, np.log(np.abs(self.arguments)))
        straight -= straight.mean(axis=1, keepdims=True)
        self.bends = np.nan_to_num((straight / np.abs(straight).max(axis=1, keepdims=True)) ** 2)
        self.bend_squares = self.bends**2
        self.orders = np.argsort(self.arguments.astype(np.float32), axis=1).astype(np.int16)
        self.single_inputs = np.flatnonzero(
            (np.abs(self.powers).sum(axis=1) == 1) & (self.powers.max(axis=1) == 1)
        )
        self.shapes = lru_cache(maxsize=64)(self._shapes)

    def argument_terms(self, argument: int) -> list[tuple[float, Array]]:
        """The coefficient and the powers of each term."""
        if argument < len(self.powers):
            return [(1.0, self.powers[argument])]
        first, second = np.eye(self.powers.shape[1])[list(self.pairs[argument - len(self.powers)])]
        return [(1.0, first), (-1.0, second)]

    def _shapes(self, argument: int) -> _Shapes:
        u = self.arguments[argument]
        shapes: list[Shape] = []
        kinds, blocks = {}, []
        for kind, curve, rates, offsets, power in _grids(u, argument >= len(self.powers)):
            if curve == PLAIN or curve in self.curves:
                rates, offsets = np.broadcast_arrays(rates, offsets)
                inside = (rates[:, None] * u).astype(np.float32)
                blocks.append((CURVES[curve].value(inside) + np.float32(offsets[:, None])) ** power)
                kinds[kind] = slice(len(shapes), len(shapes) + len(rates))
                pairs = zip(rates.tolist(), offsets.tolist(), strict=True)
                shapes += [Shape(curve, rate, offset, power) for rate, offset in pairs]
        values = np.vstack(blocks)
        values /= np.abs(values).max(axis=1, keepdims=True)
        values[~np.isfinite(values).all(axis=1)] = 0.0
        logs = np.log(np.abs(values) + np.float32(1e-12))
        logs -= logs.mean(axis=1, keepdims=True)
        is_positive = (values.min(axis=1) >= 0) | (values.max(axis=1) <= 0)
        return _Shapes(shapes, kinds, values, logs, is_positive)


def _monomials(is_positive: Array, is_unsigned: Array, varies: Array) -> Array:
    """(monomials, inputs) powers, from none up, of the products that are defined in every row."""
    inputs, rows = np.flatnonzero(varies).tolist(), [np.zeros((1, len(varies)))]
    for count in range(1, min(len(inputs), _MOST_FACTORS) + 1):
        sizes = _POWERS_TRIED.get(count, (1,))
        while sizes and comb(len(inputs), count) * (2 * len(sizes)) ** count > _MOST_MONOMIALS:
            sizes = sizes[:-1]
        if not sizes:
            break
        choices = np.array(list(product([*sizes, *(-size for size in sizes)], repeat=count)))
        for chosen in combinations(inputs, count):
            rows.append(np.zeros((len(choices), len(varies))))
            rows[-1][:, chosen] = choices
    powers = np.vstack(rows)
    is_defined = ((powers >= 0) | is_positive) & ((powers % 1 == 0) | is_unsigned)
    return np.asarray(powers[is_defined.all(axis=1)])


def _grids(u: Array, is_difference: bool) -> Iterator[tuple[str, str, Array, Array | float, float]]:
    """The kind, curve, rates, offsets and power of the shapes to try on these values."""
    top, middle = np.abs(u).max(), np.median(np.abs(u[u != 0])) if u.any() else 1.0
    span = np.ptp(u) or top
    rates = np.geomspace(0.3 / top, 6 / middle, 8)
    signed = np.r_[-rates, rates[rates * top < 40]]
    if is_difference:
        yield "difference", PLAIN, np.ones(1), 0.0, 1
        yield "squared difference", PLAIN, np.ones(1), 0.0, 2
    yield "1 ± u", PLAIN, np.array([1.0, -1.0]), 1.0, 1
    yield "1 + u", PLAIN, np.geomspace(0.3 / top, 30 / middle, 10), 1.0, 1
    edge = u.max() if u.max() > 0 else top
    yield "1 - u", PLAIN, -np.array([0.3, 0.6, 0.8, 0.93, 0.99]) / edge, 1.0, 1
    if u.min() > 0:
        yield "u - 1", PLAIN, 1 / (np.array([0.3, 0.6, 0.8, 0.93, 0.99]) * u.min()), -1.0, 1
        yield "log", "log", np.r_[1.0, np.array([1.2, 3, 20]) / u.min(), 0.5 / top], 0.0, 1
    yield "exp", "exp", signed, 0.0, 1
    yield "exp - 1", "exp", signed, -1.0, 1
    steepness, midpoints = np.meshgrid([-20, -8, -3, 3, 8, 20], np.quantile(u, [0.2, 0.5, 0.8]))
    steepness = steepness.ravel() / span
    yield "logistic", "exp", steepness, np.exp(steepness * midpoints.ravel()), 1
    yield "tanh", "tanh", rates, 0.0, 1
    yield "cosh", "cosh", rates[rates * top < 40], 0.0, 1
    yield "asin", "asin", np.array([0.7, 0.95]) / top, 0.0, 1
    frequencies = np.arange(1, _FASTEST_WAVE / _WAVE_STEP) * _WAVE_STEP / span
    usual = np.array([0.5, 1, 2, np.pi, 2 * np.pi])
    if len(usual := usual[usual * span < _FASTEST_WAVE]):
        yield "usual sin", "sin", usual, 0.0, 1
        yield "usual cos", "cos", usual, 0.0, 1
    yield "sin", "sin", frequencies, 0.0, 1
    yield "cos", "cos", frequencies, 0.0, 1


def loosened(form: Form, library: Library, inner_powers: bool) -> Form:
    """The same function with its coefficients and powers free, those of absent inputs too.

    Powers inside brackets, and of brackets, are set free only if `inner_powers`.
    """
    evaluation = Evaluation(form, library.target.points)
    shares = np.abs(evaluation.terms / evaluation.sums[form.home]).clip(max=1e3).mean(axis=1)
    anchors = []  # the term of each plain bracket that the others are measured against
    for bracket in range(1, len(form.curves)):
        terms = [t for t in form.terms(bracket) if not form.free[t, 1 : form.inputs.start].any()]
        if form.curves[bracket] == PLAIN and terms:
            anchors.append(max(terms, key=lambda term: shares[term]))
            form = form.divided(bracket, abs(form.values[anchors[-1], 0]))
    loose = form.copy()
    loose.free[:, 0] = True
    can_vary = library.is_positive | (library.is_unsigned & (form.values[:, form.inputs] != 0))
    for bracket, curve in enumerate(form.curves):
        inside, column = form.members[bracket], form.column(bracket)
        if bracket == 0 or inner_powers:
            loose.free[inside, form.inputs] = can_vary[inside]
        if inner_powers and curve == PLAIN and column not in evaluation.signs:
            loose.free[form.users(bracket), column] = True
    for anchor in anchors:
        loose.free[anchor, 0] = False
        if inner_powers:
            loose.free[anchor, form.inputs] = False
    return loose


@dataclass(frozen=True, eq=False)
class _Screen:
    """Residuals, and an orthonormal (directions, rows) basis of what the parameters can change."""

    residuals: Array
    basis: Array

    def gains(self, pull: Array, columns: Array, squares: Array | None = None) -> tuple[Array, Array]:
        """For adding c·pull·column, the share of the residuals explained, and the best c."""
        size, length = np.abs(pull).max(), np.linalg.norm(self.residuals)
        pull = (pull / size).astype(columns.dtype)
        directions = np.vstack([self.residuals / length, self.basis]).astype(columns.dtype)
        along = columns @ (directions * pull).T
        whole = (columns**2 if squares is None else squares) @ pull**2
        rounding = 30 * np.finfo(columns.dtype).eps * whole + 1e-30
        new = np.maximum(whole - np.vecdot(along[:, 1:], along[:, 1:]), 0) + rounding
        gains = np.nan_to_num(along[:, 0] ** 2 / new)
        return np.where(gains < 1.01, gains, 0), -along[:, 0] / new.astype(float) * length / size


def moves(fit: Scored, library: Library) -> list[Move]:
    """The most promising new term or factor of each kind, at each place in the formula."""
    found = list(_moves(fit, fit.form, library, top_only=False))
    if len(fit.form.terms(0)) > 1:
        found += _moves(fit, fit.form.nested(), library, top_only=True)
    return found


def _moves(fit: Scored, form: Form, library: Library, top_only: bool) -> Iterator[Move]:
    target = library.target
    form = loosened(form, library, inner_powers=False)
    evaluation = Evaluation(form, target.points)
    slope = target.slope(evaluation.sums[0], fit.scale)
    jacobian = evaluation.jacobian(slope, *np.nonzero(form.free))[:, :SCREENED_ROWS]
    jacobian = np.nan_to_num(jacobian / np.abs(jacobian).max(axis=1, keepdims=True))
    sizes, directions = np.linalg.eigh(jacobian @ jacobian.T)
    kept = sizes > 1e-12 * sizes[-1]
    basis = (directions[:, kept] / np.sqrt(sizes[kept])).T @ jacobian
    residuals = target.residuals(evaluation.sums[0], fit.scale)[:SCREENED_ROWS]
    screen = _Screen(residuals - basis @ residuals @ basis, basis)
    pulls = evaluation.pulls(slope)[:, :SCREENED_ROWS]
    rough = _roughly_related(screen.residuals, library)

    places: list[tuple[int, int | None]] = [(0, 0)]
    if not top_only:
        places = [(int(home), term) for term, home in enumerate(form.home)]
        places = [(home, term) for home, term in places if form.values[term, 1:].any() or not home]
        places += [(bracket, None) for bracket in range(len(form.curves))]
    for bracket, term in places:
        pull = pulls[bracket]
        if term is not None:
            pull = pull * evaluation.products[term, :SCREENED_ROWS]
        if not 0 < np.abs(pull).max() < np.inf:
            continue
        gains, sizes = screen.gains(pull, library.monomials, library.squares)
        best = np.argsort(-gains)[:_ARGUMENTS_TRIED]
        for rank, i in enumerate([*best[:2], 0]):
            build = partial(
                _with_term, form, bracket, term, sizes[i] / library.sizes[i], library.powers[i]
            )
            yield Move(f"term {rank} in {bracket}", gains[i], build)
        bent = np.argsort(-screen.gains(pull, library.bends, library.bend_squares)[0])
        arguments = {*best, *bent[:_ARGUMENTS_TRIED], *rough, *library.single_inputs} - {0}
        for argument in sorted(arguments):
            yield from _shaped_moves(form, bracket, term, argument, pull, screen, library)


def _roughly_related(residuals: Array, library: Library) -> Array:
    """The arguments along which neighboring rows have the most alike residuals."""
    ordered = np.tanh(residuals / residuals.std()).astype(np.float32).take(library.orders)
    return np.argsort(-np.vecdot(ordered[:, 1:], ordered[:, :-1]))[:_ARGUMENTS_TRIED]


def _shaped_moves(
    form: Form,
    bracket: int,
    term: int | None,
    argument: int,
    pull: Array,
    screen: _Screen,
    library: Library,
) -> Iterator[Move]:
    tried, inside = library.shapes(argument), library.argument_terms(argument)
    u = library.arguments[argument]
    of = " of an input" if argument in library.single_inputs else ""
    gains, sizes = screen.gains(pull, tried.values)
    for kind, among in tried.kinds.items():
        i = among.start + int(gains[among].argmax())
        shape = tried.shapes[i]
        if shape.offset == 0:  # any other is a plain term more
            build = partial(_with_shaped_term, form, bracket, term, shape, inside, u, sizes[i])
            yield Move(f"term with {kind}{of}", gains[i], build)
    if term is not None:
        gains, powers = screen.gains(pull * form.values[term, 0], tried.logs)
        gains *= tried.is_positive | (powers > 0.5)
        for kind, among in tried.kinds.items():
            i = among.start + int(gains[among].argmax())
            build = partial(_with_factor, form, term, tried.shapes[i], inside, u, powers[i])
            yield Move(f"factor {kind}{of}", gains[i], build)


def _with_term(form: Form, bracket: int, like: int | None, size: float, powers: Array) -> Form:
    """With the term size·monomial, times the factors of the term `like`."""
    row = np.zeros(form.values.shape[1]) if like is None else form.values[like].copy()
    row[form.inputs] += powers
    return form.with_term(bracket, _FAINT * size, row[form.n_coefficients :], free=True)


def _with_shaped_term(
    form: Form,
    bracket: int,
    like: int | None,
    shape: Shape,
    inside: list[tuple[float, Array]],
    u: Array,
    size: float,
) -> Form:
    largest = np.abs(CURVES[shape.curve].value(shape.rate * u)).max() ** shape.power
    form = _with_term(form, bracket, like, size / largest, 0 * inside[0][1])
    new = form.terms(bracket)[-1]
    form.free[new, form.inputs] = form.free[form.terms(bracket)[0], form.inputs]
    return _with_shape(form, new, shape, inside, 1.0)


def _with_factor(
    form: Form, term: int, shape: Shape, inside: list[tuple[float, Array]], u: Array, power: float
) -> Form:
    values = CURVES[shape.curve].value(shape.rate * u) + shape.offset
    is_signed = values.min() < 0 < values.max()
    if shape.curve == "exp" and not shape.offset:
        form = _with_shape(form, term, shape._replace(rate=shape.rate * power * _FAINT), inside, 1)
        form.free[form.members[-1], 0] = True
        return form
    if is_signed:
        power = 2.0
    elif (shape.curve != PLAIN and not shape.offset) or values.min() == 0:
        power = np.copysign(1.0 if abs(power) < 1.5 else 2.0, power)
    else:
        power *= _FAINT
    sign = -1.0 if values.max() <= 0 else 1.0
    form = _with_shape(form, term, shape._replace(power=power), inside, sign)
    typical = np.exp(np.log(np.abs(values[values != 0])).mean())
    form.values[term, : form.n_coefficients] /= typical**power
    return form


def _with_shape(
    form: Form, term: int, shape: Shape, inside: list[tuple[float, Array]], sign: float
) -> Form:
    """With this factor in the term. `sign` multiplies a bracket that has an offset."""
    none, first = 0 * inside[0][1], len(form.curves)
    form = form.with_bracket(PLAIN if shape.offset else shape.curve, term, shape.power)
    form.free[term, -1] = shape.power % 1 != 0
    rate = shape.rate
    if shape.offset:
        form = form.with_term(first, sign * shape.offset, none, free=False)
        if shape.curve == PLAIN:
            rate *= sign
        else:
            form = form.with_term(first, sign, none, free=False)
            form = form.with_bracket(shape.curve, len(form.home) - 1, 1.0)
    for coefficient, powers in inside:
        form = form.with_term(len(form.curves) - 1, rate * coefficient, powers, free=False)
    return form


def variations(fit: Scored, library: Library) -> Iterator[Form]:
    """Changes that can't be screened: a category for a term, a curve around all, a part less."""
    form, k = fit.form, fit.form.n_coefficients
    yield form
    for term in range(len(form.home)):
        if form.free[term, 1:k].any():
            plain = form.copy()
            plain.values[term, 1:k], plain.free[term, 1:k] = 0.0, False
            yield plain
            continue
        for levels in library.categories:
            split = form.copy()
            split.free[term, 0] = split.free[term, levels] = True
            yield split
    largest = np.abs(Evaluation(form, library.target.points).sums[0]).max()
    for curve in "tanh", "asin":
        if curve in library.curves:
            yield form.nested(curve, 0.7 / largest)
    if len(form.terms(0)) > 1:
        yield form.nested()


def remnants(form: Form, library: Library) -> Iterator[Form]:
    """The formula without one of its brackets, terms or inputs, for something better to grow."""
    factors = Evaluation(form, library.target.points).factors
    for column in np.flatnonzero(form.values.any(axis=0)):
        if column >= form.n_coefficients:
            rest = form.copy()
            typical = np.exp(form.values[:, column] * np.median(factors[column]))
            rest.values[:, : form.n_coefficients] *= typical[:, None]
            rest.free[:, 0] |= form.values[:, column] != 0
            rest.values[:, column], rest.free[:, column] = 0.0, False
            if column >= form.column(0) or form.values[form.home > 0, column].any():
                yield tidied(rest)
    for term, home in enumerate(form.home):
        if len(form.terms(home)) > 1:
            yield tidied(form.without_term(term))
