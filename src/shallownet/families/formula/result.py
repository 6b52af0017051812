"""A fit in the user's units: its estimates and its measures."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shallownet.arrays import Array
from shallownet.families.formula.equation import Equation
from shallownet.families.formula.factors import ParameterLayout
from shallownet.families.formula.fit import CurveFit
from shallownet.families.formula.statistics import sandwich_of
from shallownet.fitting.rows import Dataset
from shallownet.functions import Expression, Input
from shallownet.solvers.sandwich import Sandwich


@dataclass(frozen=True, eq=False)
class FormulaResult:
    """Sums of squares are weighted, and are those of the left side as it is written.

    Attributes:
        unit: the problem's residuals times this are √weight·(f − y).
        inputs: the model's inputs, as the formula spells them.
        rows: their values, the left side's, and the weights, which are 1/σ² if that is known.
        link: the stages that undo a transformed left side.
    """

    equation: Equation
    fit: CurveFit
    unit: float
    inputs: tuple[Input, ...]
    rows: Dataset
    link: tuple[Expression, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return self.layout.names

    @property
    def layout(self) -> ParameterLayout:
        return self.fit.minimum.problem.layout

    @cached_property
    def typical_root_weight(self) -> float:
        return float(np.median(self.fit.minimum.problem.root_weights))

    @property
    def theta(self) -> Array:
        return self.fit.minimum.theta

    @property
    def n_rows(self) -> int:
        return len(self.fit.minimum.problem.y)

    @property
    def rss(self) -> float:
        return self._squares * self.unit * self.unit

    @property
    def residual_std(self) -> float:
        return self.fit.statistics.scatter * self.unit

    @cached_property
    def r2(self) -> float:
        """1 − RSS / Σ weight·(y − weighted mean)². NaN if y never varies."""
        baseline = self.fit.minimum.problem.baseline(robust=False)
        return 1 - 0.5 * self._squares / baseline if baseline else np.nan

    @cached_property
    def aic(self) -> float:
        """−2·log-likelihood + 2·parameters, where an estimated noise counts. NaN if robust."""
        problem, statistics, n = self.fit.minimum.problem, self.fit.statistics, self.n_rows
        if problem.delta is not None:
            return np.nan
        variance = statistics.noise**2 if statistics.known else self._squares / n
        misfit = self._squares / variance if statistics.known else n
        deviance = (
            n * np.log(2 * np.pi * variance) - 2 * np.log(problem.root_weights).sum() + misfit
        )
        return float(deviance + 2 * (n - statistics.dof + (not statistics.known)))

    @cached_property
    def sandwich(self) -> Sandwich | None:
        """What uneven noise does to the limits, if the residuals show any."""
        with np.errstate(all="ignore"):
            return sandwich_of(self.fit.minimum, self.fit.statistics)

    def quantiles(self, level: float) -> Array:
        """(p,) half-widths of the confidence intervals, in standard errors."""
        if self.sandwich is not None:
            return self.sandwich.quantiles(level)
        return np.full(len(self.theta), self.fit.statistics.quantile(level))

    def wald_intervals(self, level: float) -> Array:
        """(p, 2) estimates ± t·standard errors, cut off at the bounds."""
        statistics, problem = self.fit.statistics, self.fit.minimum.problem
        half = self.quantiles(level) * statistics.stderr
        return np.column_stack(
            [
                np.maximum(self.theta - half, problem.low),
                np.minimum(self.theta + half, problem.high),
            ]
        )

    @np.errstate(all="ignore")
    def slopes(self, X: Array) -> Array:
        """(n, p) derivatives of the curve by the free estimates, at rows coded like `rows.X`."""
        whole, names = self.fit.minimum.problem, [column.name for column in self.inputs]
        rows = Dataset(X, np.zeros((len(X), 1)), np.ones(len(X)))
        problem = whole.of(whole.curve, whole.layout, rows, names, 1.0, whole.low, whole.high)
        slopes = problem.system(self.theta)[:-1][whole.free].T
        return np.where(np.isfinite(slopes), slopes, 0.0)  # as of x^n at a blank

    def named(self, flags: Array) -> tuple[str, ...]:
        return tuple(name for name, flag in zip(self.names, flags, strict=True) if flag)

    @cached_property
    def _squares(self) -> float:
        residuals = self.fit.minimum.problem.residuals(self.theta)
        return float(residuals @ residuals)
