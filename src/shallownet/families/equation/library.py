"""The parts that formulas grow by: monomials, differences, and a grid of curves of those."""

from collections.abc import Collection, Iterator
from functools import cached_property, lru_cache
from itertools import combinations, product
from math import comb
from typing import NamedTuple

import numpy as np

from shallownet.arrays import Array
from shallownet.families.equation.forms import CURVES, PLAIN
from shallownet.families.equation.scoring import Target

SCREENED_ROWS = 300  # enough to rank the parts, which are then fitted to all rows
_MOST_MONOMIALS = 2500  # with any one number of inputs
_POWERS_TRIED: dict[int, tuple[float, ...]] = {1: (1, 2, 0.5, 3, 4), 2: (1, 2, 0.5), 3: (1, 2)}
_MOST_FACTORS = 5  # fitting can bring in more
_ALIKE = 5.0  # the largest ratio of two ranges that may be in the same unit
_LOG_OF_ZERO = -100.0  # only a zero among the inputs makes a monomial's logarithm less
_FASTEST_WAVE = 60.0  # radians over the argument's range
_WAVE_STEP = 0.5  # radians over that range, from one trial frequency to the next
_SHAPES_KEPT = 48  # arguments, at about 2 MB each


class Shape(NamedTuple):
    """(offset + curve(rate·u))^power of an argument u. With a `center`, (u − center)² takes the
    place of u."""

    curve: str
    rate: float
    offset: float = 0.0
    power: float = 1.0
    center: float | None = None

    def at(self, u: Array) -> Array:
        inside = self.rate * (u if self.center is None else (u - self.center) ** 2)
        return np.asarray((self.offset + CURVES[self.curve].value(inside)) ** self.power)


class TrialColumns(NamedTuple):
    """(columns, rows) values divided by the `sizes` of their largest, and the squares of those."""

    values: Array
    squares: Array
    sizes: Array

    @classmethod
    def of(cls, values: Array) -> "TrialColumns":
        """A column that is undefined anywhere becomes 0."""
        sizes = np.abs(values).max(axis=1)
        scaled = values / sizes[:, None]
        scaled[~((sizes > 0) & np.isfinite(sizes))] = 0.0
        return cls(scaled, scaled**2, sizes)


class Shapes(NamedTuple):
    """The shapes of one argument, grouped by kind, with their values and centered logarithms."""

    shapes: list[Shape]
    kinds: dict[str, slice]
    columns: TrialColumns
    logs: TrialColumns
    keeps_sign: Array


class Library:
    """What a table's formulas can be built from. Its arrays are made when they are first needed.

    An argument is what a shape is a function of: a monomial, or the difference of two inputs.

    Attributes:
        curves: the functions that may be used.
        categories: for each, the columns of a form that hold its levels.
        n_rows: how many rows, from the first, the arrays cover.
    """

    def __init__(self, target: Target, curves: Collection[str], categories: list[slice]) -> None:
        self.target, self.curves, self.categories = target, curves, categories
        X = target.points.X
        self.varying = np.flatnonzero(np.ptp(X, axis=1) > 0)
        self.is_unsigned = (X.min(axis=1) >= 0) & (np.ptp(X, axis=1) > 0)
        self.is_positive = (X.min(axis=1) > 0) & self.is_unsigned
        self._X = X[:, :SCREENED_ROWS]
        self.n_rows = self._X.shape[1]
        self.shapes = lru_cache(maxsize=_SHAPES_KEPT)(self._shapes)

    @cached_property
    def powers(self) -> Array:
        """(monomials, inputs) for the products that are defined in every row. The first is 1."""
        inputs, rows = self.varying.tolist(), [np.zeros((1, len(self._X)))]
        for count in range(1, min(len(inputs), _MOST_FACTORS) + 1):
            sizes = _POWERS_TRIED.get(count, (1,))
            while comb(len(inputs), count) * (2 * len(sizes)) ** count > _MOST_MONOMIALS:
                sizes = sizes[:-1]
            choices = list(product([*sizes, *(-size for size in sizes)], repeat=count))
            for chosen in combinations(inputs, count) if choices else ():
                rows.append(np.zeros((len(choices), len(self._X))))
                rows[-1][:, chosen] = choices
        powers = np.vstack(rows)
        is_defined = ((powers >= 0) | self.is_positive) & ((powers % 1 == 0) | self.is_unsigned)
        return np.asarray(powers[is_defined.all(axis=1)])

    @cached_property
    def single_inputs(self) -> list[int]:
        """The arguments that are just an input."""
        is_single = (np.abs(self.powers).sum(axis=1) == 1) & (self.powers.max(axis=1) == 1)
        return [int(argument) for argument in np.flatnonzero(is_single)]

    @cached_property
    def pairs(self) -> list[tuple[int, int]]:
        """The inputs whose ranges are alike enough for a difference to mean something."""
        spans, pairs = np.ptp(self._X, axis=1), combinations(self.varying.tolist(), 2)
        return [(i, j) for i, j in pairs if 1 / _ALIKE < spans[i] / spans[j] < _ALIKE]

    @cached_property
    def arguments(self) -> Array:
        """(arguments, rows) the monomials, then the differences."""
        points = self.target.points
        logs = self.powers @ points.factors[len(points.levels) :, :SCREENED_ROWS]
        signs = 1 - 2 * (self.powers @ (self._X < 0) % 2) if points.signs else 1.0
        differences = [self._X[i] - self._X[j] for i, j in self.pairs]
        return np.vstack([signs * np.exp(logs), *differences])

    @cached_property
    def monomials(self) -> TrialColumns:
        return TrialColumns.of(self.arguments[: len(self.powers)])

    @cached_property
    def bends(self) -> TrialColumns:
        """A parabola in each argument's logarithm: how any smooth function of it leaves a power."""
        straight = np.log(self.arguments)
        is_plain = ~np.isfinite(straight).all(axis=1) | (straight.min(axis=1) < _LOG_OF_ZERO)
        is_plain[len(self.powers) :] = True
        straight[is_plain] = self.arguments[is_plain]
        return TrialColumns.of((straight - straight.mean(axis=1, keepdims=True)) ** 2)

    @cached_property
    def orders(self) -> Array:
        """(arguments, rows) the rows in the order of each argument."""
        return np.argsort(self.arguments, axis=1).astype(np.int16)

    def argument_terms(self, argument: int) -> list[tuple[float, Array]]:
        """The coefficient and the powers of each term."""
        if argument < len(self.powers):
            return [(1.0, self.powers[argument])]
        first, second = np.eye(self.powers.shape[1])[list(self.pairs[argument - len(self.powers)])]
        return [(1.0, first), (-1.0, second)]

    def _shapes(self, argument: int) -> Shapes:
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
        if "exp" in self.curves and argument in self.single_inputs:
            centers = np.quantile(u, np.linspace(0.03, 0.97, 24)).tolist()
            rates = -((np.array([4, 10, 25]) / np.ptp(u)) ** 2)
            peaks = [Shape("exp", rate, center=center) for rate in rates for center in centers]
            kinds["peak"] = slice(len(shapes), len(shapes) + len(peaks))
            shapes += peaks
            blocks.append(np.array([peak.at(u) for peak in peaks], dtype=np.float32))
        columns = TrialColumns.of(np.vstack(blocks))
        logs = np.log(columns.squares + np.float32(1e-24)) / 2
        logs -= logs.mean(axis=1, keepdims=True)
        keeps_sign = (columns.values.min(axis=1) >= 0) | (columns.values.max(axis=1) <= 0)
        return Shapes(shapes, kinds, columns, TrialColumns.of(logs), keeps_sign)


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
    yield "step", "exp", steepness, np.exp(steepness * midpoints.ravel()), -1
    yield "saturation", PLAIN, np.geomspace(0.3 / top, 30 / middle, 10), 1.0, -1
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
