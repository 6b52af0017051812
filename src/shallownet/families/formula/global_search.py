"""A start for a global fit, from searches that each see one value of every parameter."""

from dataclasses import replace

import numpy as np

from shallownet import progress
from shallownet.arrays import Array
from shallownet.families.formula import policy
from shallownet.families.formula.canonical import canonical
from shallownet.families.formula.factors import ParameterLayout
from shallownet.families.formula.mean_function import MeanFunction
from shallownet.families.formula.problem import CurveProblem
from shallownet.families.formula.refine import refine
from shallownet.families.formula.search import Starts, search
from shallownet.fitting.monitor import Deadline
from shallownet.functions.inputs import Input


class GlobalSearch:
    """Alternates between all estimates together, and each level's with the others held."""

    def __init__(
        self,
        problem: CurveProblem,
        given: Array,
        robust: bool,
        rng: np.random.Generator,
        deadline: Deadline,
    ) -> None:
        assert problem.slots is not None
        self._problem, self._slots, self._given = problem, problem.slots, given
        self._robust, self._rng, self._deadline = robust, rng, deadline

    def starts(self) -> Starts:
        found = self._common_starts()
        if not found:
            return Starts(np.empty((0, len(self._given))), True)
        # All rows together give shared values that suit no level well. One level's may suit all.
        found = found[:1] + sorted(found[1:], key=self._criterion)[:1]
        found = [self._alternated(theta) for theta in found]
        return Starts(np.array(sorted(found, key=self._criterion)), not self._deadline.check())

    def _common_starts(self) -> list[Array]:
        """Values that all levels take: fitted to all rows, then to the levels that vary most."""
        problem, owners = self._problem, self._problem.layout.owners
        firsts = np.flatnonzero(np.diff(owners, prepend=-1))
        low, high = (
            np.minimum.reduceat(problem.low, firsts),
            np.maximum.reduceat(problem.high, firsts),
        )
        pooled = _plain(problem, problem.curve, problem.columns, low, high)
        given = np.add.reduceat(self._given, firsts) / np.bincount(owners)
        cell = np.unique(self._slots, axis=1, return_inverse=True)[1].ravel()
        cells = [np.flatnonzero(cell == each) for each in range(cell.max() + 1)]
        cells = [rows for rows in cells if len(rows) >= pooled.free.sum()]
        cells.sort(key=lambda rows: -pooled.subset(rows).baseline(self._robust))
        found: list[Array] = []
        for rows in [np.arange(len(cell)), *cells[: policy.LEVELS_FITTED_ALONE]]:
            if found and self._deadline.check():
                break
            best = self._searched(
                pooled.subset(rows), given, self._deadline.share(policy.COMMON_START_SHARE)
            )
            if best is not None:
                theta = np.where(np.isnan(self._given), best[owners], self._given)
                found.append(theta.clip(problem.low, problem.high))
        return found

    def _alternated(self, theta: Array) -> Array:
        before = np.inf
        for _ in range(policy.MAX_LEVEL_ROUNDS):
            for factor in self._problem.layout.columns:
                theta = self._level_by_level(theta, factor)
            bar = (1 - policy.SAME_COST) * before - self._problem.rounding**2
            if self._deadline.check() or not self._criterion(theta) < bar:
                break
            steps, deadline = policy.COMPARISON_STEPS, self._deadline
            theta = refine(self._problem, theta, steps, deadline, self._robust).theta
            before = self._criterion(theta)
        return theta

    def _level_by_level(self, theta: Array, factor: Input) -> Array:
        """The parameters of other factors differ within a level, so they act as inputs."""
        problem, curve, theta = self._problem, self._problem.curve, theta.copy()
        own = np.array([each is factor for each in problem.layout.factors])
        kept = own | [each is None for each in problem.layout.factors]
        names = np.array(curve.parameters, dtype=object)
        within = MeanFunction(curve.tree, [*curve.inputs, *names[~kept]], list(names[kept]))
        level = self._slots[own.argmax()]
        for number, each in enumerate(levels := np.unique(level)):
            if self._deadline.check():
                break
            rows = np.flatnonzero(level == each)
            slots, held = self._slots[kept, rows[0]], ~own[kept]
            columns = np.vstack([problem.columns[:, rows], theta[self._slots[~kept][:, rows]]])
            part = _plain(
                problem.subset(rows), within, columns, problem.low[slots], problem.high[slots]
            ).holding(held, theta[slots])
            with progress.stage(f"level {number + 1} of {len(levels)}"):
                given = np.where(held, theta[slots], self._given[slots])
                best = self._searched(part, given, self._deadline)
            # On a tie, the search's values are the plainer ones: a descent can jump to an alias.
            now = part.criterion(theta[slots], self._robust) * (1 + policy.SAME_COST)
            if best is not None and not part.criterion(best, self._robust) > now + part.rounding**2:
                theta[slots] = best
        return theta

    def _searched(self, part: CurveProblem, given: Array, deadline: Deadline) -> Array | None:
        for theta in search(part, given, self._robust, self._rng, deadline).thetas:
            if np.isfinite(part.criterion(theta, self._robust)):
                if len(part.y) > policy.SEARCH_ROWS:
                    theta = refine(
                        part, theta, policy.COMPARISON_STEPS, deadline, self._robust
                    ).theta
                return canonical(part.holding(~np.isnan(given), theta), theta)
        return None

    def _criterion(self, theta: Array) -> float:
        return float(np.nan_to_num(self._problem.criterion(theta, self._robust), nan=np.inf))


def _plain(
    problem: CurveProblem, curve: MeanFunction, columns: Array, low: Array, high: Array
) -> CurveProblem:
    """The same rows, with one value for each parameter."""
    layout = ParameterLayout(curve.parameters, (None,) * len(curve.parameters))
    return replace(
        problem, curve=curve, layout=layout, columns=columns, low=low, high=high, slots=None
    )
