"""The least cost under constraints, over inputs that may be continuous, whole or categories.

A scan of the space finds starting points, and SLSQP takes the best few to their optima.
Differential evolution does the part that gradients can't: discrete inputs, and trees.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import orth
from scipy.optimize import Bounds, differential_evolution, minimize

from shallownet.arrays import Array
from shallownet.surrogate.space import Space, between

# In units of each constraint's spread over the space:
_MARGIN = 1e-8  # SLSQP aims this far inside, so that its rounding breaks no limit
EQUAL = {True: 1e-7, False: 1e-3}  # an equality's tolerance, with gradients and without
_STEP = 1e-6  # of a range: the step of differences, and how near a bound counts as on it
_APART = 0.2  # starts nearer than this, in ranges, would end at the same optimum
_ROUNDING = 1e-12  # of a value's size: less variation than this is none
_POPULATION, _GENERATIONS = 64, 150
_NEIGHBORS, _ROUNDS = 6, 10


@dataclass(frozen=True, eq=False)
class Search:
    """Minimize the first of `values(rows)`, keeping the others at 0 or more.

    Attributes:
        values: (n, d) rows -> (n, 1 + m). NaN marks a row that can't be used.
        scan: allowed rows from all over the space, which keep its equalities.
        equal: (m,) flags of the constraints that must be 0.
        smooth: whether the values have gradients.
        jacobian: rows -> (n, 1 + m, d). None takes differences.
        scanned: values(scan), if they are at hand.
    """

    space: Space
    values: Callable[[Array], Array]
    scan: Array
    equal: Array
    smooth: bool = True
    jacobian: Callable[[Array], Array] | None = None
    scanned: Array | None = None

    @cached_property
    def _table(self) -> Array:
        return self.values(self.scan) if self.scanned is None else self.scanned

    @cached_property
    def scales(self) -> Array:
        """(1 + m,) the spread of each value over the space."""
        return spreads(self._table)

    def violations(self, values: Array) -> Array:
        """(n, m) how far each constraint is from being kept."""
        slack = values[:, 1:] / self.scales[1:]
        slack = np.where(self.equal, EQUAL[self.smooth] - np.abs(slack), slack)
        return np.nan_to_num(np.maximum(-slack, 0), nan=1e12, posinf=1e12)

    def merit(self, values: Array) -> Array:
        """One number a row, in which any feasible row beats any other."""
        cost = np.arcsinh((values[:, 0] - self._center) / self.scales[0])  # under 1000 in size
        violation = self.violations(values).sum(axis=1)
        merit = np.where(violation > 0, 1000 * (1 + violation), cost)
        return np.where(np.isfinite(values[:, 0]), merit, 1e20)

    def best(self, starts: int, rng: np.random.Generator | None = None) -> Array:
        """The best row found. With `rng`, evolution helps where gradients can't."""
        order = np.argsort(self.merit(self._table), kind="stable")
        rows = self._distinct(self.scan[order], starts)
        if rng is not None and (self.space.discrete.any() or not self.smooth):
            rows = [self._evolved(self.scan[order[:_POPULATION]], rng), *rows]
        row = self._leader([*rows, *map(self.polished, rows)])
        for _ in range(_ROUNDS * self.space.discrete.any()):
            before, row = row, self._leader([row, *map(self.polished, self._neighbors(row))])
            if np.array_equal(before[self.space.discrete], row[self.space.discrete]):
                break
        return row

    @cached_property
    def _center(self) -> float:
        costs = self._table[np.isfinite(self._table[:, 0]), 0]
        return float(costs.min()) if len(costs) else 0.0

    @property
    def _can_polish(self) -> bool:
        return self.smooth and bool(self.space.continuous.any())

    def _leader(self, rows: list[Array]) -> Array:
        return rows[int(self._merit_at(np.array(rows)).argmin())]

    def _merit_at(self, rows: Array) -> Array:
        misfit = self.space.misfit(rows)
        return np.where(misfit > 0, 1e21 * (1 + misfit), self.merit(self.values(rows)))

    def _distinct(self, ranked: Array, count: int) -> list[Array]:
        points, left = self.space.coordinates(ranked), np.arange(len(ranked))
        rows: list[Array] = []
        while left.size and len(rows) < count:
            rows.append(ranked[left[0]])
            left = left[np.linalg.norm(points[left] - points[left[0]], axis=1) > _APART]
        return rows

    def _neighbors(self, row: Array) -> list[Array]:
        """The most promising rows with one discrete input changed."""
        changed = [
            np.where(np.arange(len(row)) == j, value, row)
            for j in np.flatnonzero(self.space.discrete)
            for value in self.space.variables[j].next_to(row[j])
        ]
        if not changed:  # whole numbers so large that 1 is lost in rounding
            return []
        rows = self.space.completed(np.array(changed))
        # A neighbor is often just past a limit, which its continuous inputs can then restore.
        values = self.values(rows)
        promise = values[:, 0] / self.scales[0] + self.violations(values).sum(axis=1)
        return [rows[i] for i in np.argsort(promise, kind="stable")[:_NEIGHBORS]]

    def _evolved(self, population: Array, rng: np.random.Generator) -> Array:
        result = differential_evolution(
            lambda u: self._merit_at(self.space.rows(u.T)),
            [(0, 1)] * len(self.space),
            strategy="randtobest1bin",
            maxiter=_GENERATIONS // (3 if self._can_polish else 1),
            tol=0,
            atol=1e-3 if self.smooth else 1e-6,
            recombination=0.9,
            seed=rng,
            polish=False,
            init=self.space.quantiles(np.resize(population, (_POPULATION, len(self.space)))),
            updating="deferred",
            vectorized=True,
        )
        return np.asarray(self.space.rows(result.x[None])[0])

    def polished(self, row: Array) -> Array:
        """The local optimum over the continuous inputs."""
        if not self._can_polish:
            return row
        local = _Local(self, row)
        # No margin can be had for a constraint that these inputs don't move.
        margins = _MARGIN * (local.slopes(local.start)[1:].any(axis=1) & ~self.equal)
        constraints = [
            {
                "type": kind,
                "fun": lambda u, which=which: (local.values(u)[1:] - margins)[which],
                "jac": lambda u, which=which: local.slopes(u)[1:][which],
            }
            for kind, which in (("eq", self.equal), ("ineq", ~self.equal))
            if which.any()
        ]
        result = minimize(
            lambda u: local.values(u)[0],
            local.start,
            jac=lambda u: local.slopes(u)[0].copy(),
            method="SLSQP",
            bounds=Bounds(0, 1),
            constraints=constraints + local.equalities(),
            options={"maxiter": 60, "ftol": _MARGIN / 10},
        )
        u = np.where(np.isfinite(result.x), result.x, local.start)
        at_bounds = np.where(np.abs(u - 0.5) > 0.5 - _STEP, np.round(u), u)
        rows = self.space.nearest(local.rows(np.array([at_bounds, u])))
        faults = self.violations(self.values(rows)).sum(axis=1) + self.space.misfit(rows)
        return np.asarray(rows[faults.argmin()])


class _Local:
    """The scaled values and slopes, as functions of one row's continuous inputs in [0, 1]."""

    def __init__(self, search: Search, row: Array) -> None:
        self.search, self.row, self.free = search, row, search.space.continuous
        self.low, self.high = search.space.low[self.free], search.space.high[self.free]
        self.log = search.space.log[self.free]
        variables = zip(search.space.variables, row, self.free, strict=True)
        self.start = np.array([v.position(value) for v, value, free in variables if free])
        self._values: dict[bytes, Array] = {}
        self._slopes: dict[bytes, Array] = {}

    def rows(self, u: Array) -> Array:
        rows = np.tile(self.row, (len(u), 1))
        rows[:, self.free] = between(self.low, self.high, u, self.log)
        return rows

    def equalities(self) -> list[dict[str, Any]]:
        """The space's own as a constraint for SLSQP, which needs them independent."""
        equalities = self.search.space.equalities
        if equalities is None or not equalities.weights[:, self.free].any():
            return []
        slopes = equalities.weights[:, self.free] * (self.high - self.low)
        anchor = self.start + np.linalg.pinv(slopes) @ equalities.lack(self.row[None])[0]
        normals = np.ascontiguousarray(orth(slopes.T).T)
        return [{"type": "eq", "fun": lambda u: normals @ (u - anchor), "jac": lambda u: normals}]

    def values(self, u: Array) -> Array:
        if (key := u.tobytes()) not in self._values:
            values = self.search.values(self.rows(u[None]))[0] / self.search.scales
            undefined = np.r_[1e6, np.full(len(values) - 1, -1e6)]
            self._values[key] = np.where(np.isfinite(values), values, undefined)
        return self._values[key]

    def slopes(self, u: Array) -> Array:
        if (key := u.tobytes()) not in self._slopes:
            with np.errstate(all="ignore"):
                slopes = self._unscaled_slopes(u) / self.search.scales[:, None]
            self._slopes[key] = np.where(np.isfinite(slopes), slopes, 0.0)
        return self._slopes[key]

    def _unscaled_slopes(self, u: Array) -> Array:
        if self.search.jacobian is not None:
            rows = self.rows(u[None])
            by_ratio = rows[0, self.free] * np.log(self.high / self.low)
            stretch = np.where(self.log, by_ratio, self.high - self.low)
            return np.asarray(self.search.jacobian(rows)[0][:, self.free] * stretch)
        steps = _STEP * np.eye(len(u))
        above, below = np.split(self.search.values(self.rows(np.r_[u + steps, u - steps])), 2)
        return np.asarray((above - below).T / (2 * _STEP))


def spreads(values: Array) -> Array:
    """A positive measure of each column's variation, which a few wild rows don't sway."""
    result = np.ones(values.shape[1])
    for j, column in enumerate(values.T):
        if len(column := column[np.isfinite(column)]):
            quartiles = np.quantile(column, [0.25, 0.75])
            size = abs(quartiles[0])
            widths = [w for w in (np.ptp(quartiles), np.ptp(column)) if w > _ROUNDING * size]
            result[j] = widths[0] if widths else size or 1.0
    return result
