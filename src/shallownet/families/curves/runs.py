"""Runs that each give a curve, as a table of points."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shallownet.arrays import Array
from shallownet.families.table.coded_table import CodedTable
from shallownet.families.table.features import FeaturePlan

_MOST_KNOTS = 500
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class Curves:
    """Runs may have different positions, and lack points.

    Attributes:
        points: a row for each point. Its `positions` count them.
        run: (n,) the run of each point, from 0.
        column: the input that is the position. The others are constant within a run.
    """

    points: CodedTable
    run: Array
    column: int

    @property
    def places(self) -> Array:
        return self.points.data.X[:, self.column]

    @cached_property
    def by_run(self) -> list[Array]:
        """Each run's points, in the order of their positions."""
        ranked = np.lexsort((self.places, self.run))
        return np.split(ranked, np.cumsum(np.bincount(self.run))[:-1])

    @cached_property
    def knots(self) -> Array:
        """Positions that all runs can be read at."""
        distinct = np.unique(self.places)
        count = min(len(distinct), _MOST_KNOTS, 2 * max(map(len, self.by_run)))
        return np.asarray(distinct[np.linspace(0, len(distinct) - 1, count).round().astype(int)])

    @cached_property
    def wide(self) -> CodedTable:
        """A row for each run, without the position, and with its curve at the knots as targets."""
        y = self.points.data.y[:, 0]
        values = np.array([np.interp(self.knots, self.places[own], y[own]) for own in self.by_run])
        first = np.array([own[0] for own in self.by_run])
        return self.points[first].without(self.column).with_data(y=values, groups=None, order=None)

    @cached_property
    def point_features(self) -> FeaturePlan:
        return _multiplicative(self.points, self.column)

    @cached_property
    def run_features(self) -> FeaturePlan:
        return _multiplicative(self.wide)

    def mean_at(self, places: Array) -> Array:
        """The mean curve."""
        return np.asarray(np.interp(places, self.knots, self.wide.data.y.mean(axis=0)))

    def runs_in(self, table: CodedTable, rows: Array | slice = slice(None)) -> Array:
        """The runs that these rows of a sample of the points are from."""
        return np.unique(self.run[table.positions[rows]])

    def some_points(self, runs: Array, count: int, shift: float = 0.0) -> Array:
        """About so many points of these runs, at least one of each. They are evenly spaced within
        a run, and staggered from run to run, so that together they show every position."""
        share, chosen = count / sum(len(self.by_run[run]) for run in runs), []
        for run in runs:
            own = self.by_run[run]
            size = int(np.clip(round(share * len(own)), 1, len(own)))
            steps = np.arange(size) + (run * _GOLDEN + shift) % 1
            chosen.append(own[(steps * len(own) / size).astype(int)])
        return np.concatenate(chosen)


def _multiplicative(table: CodedTable, position: int | None = None) -> FeaturePlan:
    """Masses, rates and sizes act on a curve through their products and ratios, which their
    logarithms turn into sums."""
    numbers = [j for j, column in enumerate(table.inputs) if not column.categories]
    settings = [j for j in numbers if j != position]
    return table.layouts["compressed"].with_logarithms(table.data.X, settings)
