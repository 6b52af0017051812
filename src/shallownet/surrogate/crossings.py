"""Where a model's curve along one input crosses a reading, and where its band lets go of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from shallownet.arrays import Array
from shallownet.functions import Function
from shallownet.surrogate.results import shown
from shallownet.surrogate.space import Variable

_STEPS = 512
_STEPS_BEYOND = 64  # an interval may reach one range past each end
_STEPS_A_DECADE = 24
_DECADES_TO_ZERO = 16  # how far below its ends a range that includes 0 is searched
_NUDGE = 1e-12  # of an end's value, so that a reading at the very end is bracketed
_HALVINGS = 44
_MOST_LISTED = 5


class Answer(NamedTuple):
    """One row of what `invert` adds to the readings."""

    estimated: float = np.nan
    lower: float = np.nan
    upper: float = np.nan
    solutions: int = 0
    note: str = ""


@dataclass(frozen=True, eq=False)
class Crossings:
    """A grid brackets each crossing, and bisection finds it.

    Attributes:
        curve: rows -> (n, 1), the output that was measured.
        band: rows -> (n, 2), its lower and upper limit, if the model has them.
        j: the position of the unknown input.
        variable: its range.
        bounded: whether the user set that range, so that no estimate may leave it.
    """

    curve: Function
    band: Function | None
    j: int
    variable: Variable
    bounded: bool

    @cached_property
    def grid(self) -> Array:
        """Even steps over the range, and equal ratios toward 0, for a curve may do all of its
        work in the lowest decades. Then ever longer steps beyond the ends."""
        low, high = self.variable.low, self.variable.high
        largest = max(-low, high)
        least = max(low, -high, 0.0) or largest * 10.0**-_DECADES_TO_ZERO
        count = 2 + int(_STEPS_A_DECADE * (np.log10(largest) - np.log10(least)))
        sizes = np.geomspace(least, largest, count)
        inside = np.r_[np.linspace(low, high, _STEPS + 1), sizes, -sizes].clip(low, high)
        beyond = (high - low) * np.linspace(0, 1, _STEPS_BEYOND + 1)[1:] ** 2
        return np.unique(np.r_[low - beyond, self._ends, inside, high + beyond])

    @property
    def _ends(self) -> tuple[float, float]:
        low, high = self.variable.low, self.variable.high
        return low - _NUDGE * abs(low or high), high + _NUDGE * abs(high or low)

    def roots(self, rows: Array, y: Array) -> tuple[Array, Array]:
        """For (n, d) rows with the known inputs, and their (n,) readings: the reading that each
        crossing on the grid belongs to, and where it is."""
        curves = self._swept(self.curve, rows)[:, :, 0]
        above, defined = curves > y[:, None], np.isfinite(curves)
        crosses = (above[:, 1:] != above[:, :-1]) & defined[:, 1:] & defined[:, :-1]
        owner, cell = np.nonzero(crosses)

        def is_as_before(at: Array) -> Array:
            values = self._at(self.curve, rows[owner], at)[:, 0]
            return np.asarray((values > y[owner]) == above[owner, cell])

        return owner, _bisect(is_as_before, self.grid[cell], self.grid[cell + 1])

    def answers(self, rows: Array, y: Array) -> list[Answer]:
        """What to report for each of these readings."""
        grid, low, high = self.grid, self.variable.low, self.variable.high
        curves = self._swept(self.curve, rows)[:, :, 0]
        owner, roots = self.roots(rows, y)
        crossings = np.c_[roots, self._intervals(rows[owner], y[owner], roots)]
        in_range = np.where((low <= grid) & (grid <= high), curves, np.nan)
        gaps = np.nan_to_num(np.abs(in_range - y[:, None]), nan=np.inf)
        nearest = grid[gaps.argmin(axis=1)].clip(low, high)
        approaches = np.c_[nearest, self._intervals(rows, y, nearest)]
        if self.band is not None:
            lower, upper = self._at(self.band, rows, nearest).T
            approaches[~((lower <= y) & (y <= upper)), 1:] = np.nan
        by_reading = np.split(crossings, np.searchsorted(owner, np.arange(1, len(y))))
        return list(map(self._answer, by_reading, approaches, in_range))

    def _intervals(self, rows: Array, y: Array, places: Array) -> Array:
        """(n, 2) ends of the stretch about each place over which the band holds its reading."""
        band = self.band
        if band is None or not len(rows):
            return np.full((len(rows), 2), np.nan)

        def includes(at: Array) -> Array:
            lower, upper = self._at(band, rows, at).T
            return np.asarray((lower <= y) & (y <= upper))

        limits = self._swept(band, rows)
        excluded = ~((limits[:, :, 0] <= y[:, None]) & (y[:, None] <= limits[:, :, 1]))
        ends = []
        for side in -1, 1:
            distance = side * (self.grid - places[:, None])
            distance = np.where(excluded & (distance > 0), distance, np.inf).min(axis=1)
            closed = np.isfinite(distance)
            end = _bisect(includes, places, places + side * np.where(closed, distance, 0))
            end[np.abs(end) < _NUDGE * distance] = 0.0  # as where a curve ends at the blank
            ends.append(np.where(closed, end, side * np.inf))
        return np.column_stack(ends)

    def _answer(self, crossings: Array, approach: Array, curve: Array) -> Answer:
        """From one reading's crossings and the curve's nearest approach to it, each a value with
        its interval, and from the curve's values in the range."""
        name, low, high = self.variable.name, self.variable.low, self.variable.high
        found = crossings[(self._ends[0] <= crossings[:, 0]) & (crossings[:, 0] <= self._ends[1])]
        if len(found) > 1 and not self.curve.smooth:
            # Steps cross a level back and forth. Crossings within one interval are one solution.
            groups = np.split(found, 1 + np.flatnonzero(~(found[1:, 0] <= found[:-1, 2])))
            found = np.array([np.median(group, axis=0) for group in groups])
        if len(found) == 1:
            root, lower, upper = found[0].tolist()
            note = "one side has no limit" if np.isinf([lower, upper]).any() else ""
            return Answer(min(max(root, low), high), lower, upper, 1, note)
        if len(found):
            return Answer(solutions=len(found), note=_listed(found))
        nearest, lower, upper = approach.tolist()
        if lower < upper:  # noise alone takes half the readings of a blank below the curve
            beyond = crossings[(lower <= crossings[:, 0]) & (crossings[:, 0] <= upper), 0]
            note = f"within the noise of {name} = {shown(nearest)}"
            if np.isinf([lower, upper]).any():
                return Answer(np.nan, lower, upper, 0, f"{note}, and the interval is open")
            if len(beyond) == 1 and not self.bounded:
                return Answer(beyond[0], lower, upper, 1, f"beyond the data, but {note}")
            return Answer(nearest, lower, upper, 1, f"off the curve, but {note}")
        note = f"no solution for {name} from {shown(low)} to {shown(high)}"
        if len(values := curve[np.isfinite(curve)]):
            note += f", where the curve runs from {values.min():.6g} to {values.max():.6g}"
        return Answer(note=note)

    def _swept(self, function: Function, rows: Array) -> Array:
        """(n, grid, outputs) the function along the grid, for each row."""
        distinct, which = np.unique(rows, axis=0, return_inverse=True)
        swept, along = (
            np.repeat(distinct, len(self.grid), axis=0),
            np.tile(self.grid, len(distinct)),
        )
        values = self._at(function, swept, along).reshape(len(distinct), len(self.grid), -1)
        return np.asarray(values[which.ravel()])

    def _at(self, function: Function, rows: Array, at: Array) -> Array:
        rows = rows.copy()
        rows[:, self.j] = at
        with np.errstate(all="ignore"):
            return function(rows)


def _listed(found: Array) -> str:
    texts = [
        shown(root) if np.isnan(lower) else f"{shown(root)} ({shown(lower)} to {shown(upper)})"
        for root, lower, upper in found[:_MOST_LISTED].tolist()
    ]
    if len(found) > len(texts):
        texts.append("...")
    return f"{len(found)} solutions: {'; '.join(texts)}"


def _bisect(holds: Callable[[Array], Array], inside: Array, outside: Array) -> Array:
    """Where `holds` turns false between each pair of points."""
    for _ in range(_HALVINGS if len(inside) else 0):
        middle = (inside + outside) / 2
        kept = holds(middle)
        inside, outside = np.where(kept, middle, inside), np.where(kept, outside, middle)
    return np.asarray((inside + outside) / 2)
