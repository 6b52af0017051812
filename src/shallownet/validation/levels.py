"""Between an input's levels. Where it took only a few values, no held-out row lies between them,
so a model is held against the smooth curve through its own predictions at the levels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import PchipInterpolator, make_interp_spline

from shallownet.arrays import Array
from shallownet.functions import Activation, Affine, Encode, Function, Input, Power, Select
from shallownet.functions.combinators import summed

_MOST_LEVELS = 12
_ROWS_A_LEVEL = 3  # with fewer, holding a row out already leaves a gap to fill
_MOST_INPUTS = 10
_PROBES = 16
_PLACES = np.array([0.25, 0.5, 0.75])  # along each gap
_SPAN_FOR_A_LOG = 20.0  # the ratio of the largest value to the least
#: The truth may bend, unseen, by this share of the step from one level to the next.
_UNSEEN_BEND = 0.08


def spans_decades(values: Array) -> bool:
    """Whether values without gaps are positive, far apart, and more evenly spread as logarithms."""
    distinct = np.unique(values)
    if len(distinct) < 3 or not 0 < _SPAN_FOR_A_LOG * distinct[0] <= distinct[-1]:
        return False
    return _unevenness(np.log(distinct)) < _unevenness(distinct)


def _unevenness(ordered: Array) -> float:
    """Kolmogorov's distance from equal steps."""
    places = (ordered - ordered[0]) / (ordered[-1] - ordered[0])
    return float(np.abs(places - np.linspace(0, 1, len(places))).max())


@dataclass(frozen=True, eq=False)
class Levels:
    """An input's few values in order, and their `places` on the scale that spreads them evenly."""

    column: int
    values: Array
    logarithmic: bool

    @property
    def places(self) -> Array:
        return np.log(self.values) if self.logarithmic else self.values

    def inside(self, shares: Array) -> tuple[Array, Array]:
        """(gaps, shares) points along each gap, as places and as values."""
        places = self.places[:-1, None] + np.diff(self.places)[:, None] * shares
        return places, np.exp(places) if self.logarithmic else places

    def departures(self, function: Function, X: Array) -> tuple[Array, Array]:
        """How far the function strays from that smooth curve, and how far the truth might.

        Both are (gaps, points, probes, k), with the other inputs as in some rows of X.
        """
        probes = X[np.linspace(0, len(X) - 1, min(len(X), _PROBES)).astype(int)]
        places, values = self.inside(_PLACES)
        grid = np.r_[self.values, values.ravel()]
        rows = np.tile(probes, (len(grid), 1))
        rows[:, self.column] = np.repeat(grid, len(probes))
        with np.errstate(all="ignore"):
            outputs = np.nan_to_num(function(rows)).clip(-1e100, 1e100)
            at_levels, between = np.split(
                outputs.reshape(len(grid), len(probes), -1), [len(self.values)]
            )
            smooth = PchipInterpolator(self.places, at_levels)(places)
        straight = make_interp_spline(self.places, at_levels, 1)(places)
        doubt = np.hypot(smooth - straight, _UNSEEN_BEND * np.diff(at_levels, axis=0)[:, None])
        return between.reshape(smooth.shape) - smooth, doubt


def few_levels(inputs: Sequence[Input], X: Array) -> list[Levels]:
    """The numeric inputs with few values, but for counts and flags, which have nothing between."""
    found = []
    for j, column in enumerate(inputs):
        values = np.unique(X[~np.isnan(X[:, j]), j]) if not column.categories else np.empty(0)
        if not 2 <= len(values) <= min(_MOST_LEVELS, len(X) / _ROWS_A_LEVEL):
            continue
        steps = np.diff(values)
        counts = not (values % 1).any() and steps.min() == 1 == np.median(steps)
        if not counts and steps.min() > 1e-9 * np.abs(values).max():
            found.append(Levels(j, values, spans_decades(values)))
    return found[:_MOST_INPUTS]


def erratic_part(function: Function, levels: list[Levels], X: Array) -> Array:
    """(points, k) departures between the levels, less what an honest curve might have."""
    parts = []
    for level in levels:
        departure, doubt = level.departures(function, X)
        allowed = 2 * doubt / len(doubt)  # the more gaps, the better the levels show the curve
        excess = np.sign(departure) * np.maximum(np.abs(departure) - allowed, 0.0)
        parts.append(excess.reshape(-1, excess.shape[-1]))
    return np.vstack(parts)


def variance_between(function: Function, levels: list[Levels], X: Array) -> Function:
    """x -> (n, k), the variance that lying between levels adds. It is 0 at a level, and rises to
    its full size over the first quarter of a gap."""
    terms = []
    for level in levels:
        departure, doubt = level.departures(function, X)
        sizes = np.sqrt(np.mean(departure**2 + doubt**2, axis=2).max(axis=1))
        corners = np.column_stack([level.values[:-1], level.inside(_PLACES[[0, -1]])[1]])
        knots = np.r_[corners.ravel(), level.values[-1]]
        heights = np.zeros((len(knots), sizes.shape[1]))
        heights[1::3] = heights[2::3] = sizes
        slopes = np.diff(heights, axis=0) / np.diff(knots)[:, None]
        bends = np.diff(slopes, axis=0, prepend=0, append=0)
        stages = (
            Select(np.array([level.column])),
            Encode(level.values[:1], np.zeros(1)),
            Affine(np.ones((1, len(knots))), -knots),
            Activation("relu"),
            Affine(bends, np.zeros(sizes.shape[1])),
            Power(2),
        )
        terms.append(Function(function.n_inputs, stages))
    return summed(*terms)
