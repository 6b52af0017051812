"""Least squares for any subset of an experiment's terms, with a test for each term."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import fdtrc

from shallownet.arrays import Array, row_blocks
from shallownet.families.effects.terms import Factors, Term
from shallownet.fitting.rows import BLOCK_ROWS, Dataset

ALIASED = 1e-7  # of a column's length: if the earlier columns leave less, it is one of theirs
_EXACT = 1e-10  # of the target's deviation: a smaller residual is rounding error
_FEWEST_FOR_LENTH = 7  # effects: a median of fewer says little about the noise


class Experiment:
    """The columns of some terms and the target, weighted, and reduced to a triangle that has the
    same sums of squares and products. Every fit then costs the same, however many the rows.

    Attributes:
        n: the number of rows.
        mean: the target's, which was subtracted.
        y: the reduced target.
        columns: each term's reduced columns. The empty term is the intercept.
    """

    def __init__(self, data: Dataset, factors: Factors, terms: Sequence[Term]) -> None:
        self.n, weights = len(data), data.weights / data.weights.mean()
        self.mean = float(np.average(data.y[:, 0], weights=weights))
        function = factors.columns(terms)
        triangle: Any = np.empty((0, function.n_outputs + 1))
        for rows in row_blocks(self.n, BLOCK_ROWS // 4):
            block = np.column_stack([function(data.X[rows]), data.y[rows, 0] - self.mean])
            triangle = np.linalg.qr(np.r_[triangle, block * np.sqrt(weights[rows, None])], "r")
        ends = np.cumsum([1, *map(factors.width, terms)])
        *blocks, y = np.hsplit(triangle, ends)
        self.y: Array = y[:, 0]
        self.columns: dict[Term, Array] = dict(zip([(), *terms], blocks, strict=True))

    @property
    def least_variance(self) -> float:
        """What stands for the noise of exact data, so that a term of size 0 doesn't pass a test."""
        return float(_EXACT**2 * (self.y @ self.y) / self.n) or 1e-300


@dataclass(frozen=True)
class Error:
    """The variance that effects are tested against, and its degrees of freedom."""

    variance: float
    dof: float


class Regression:
    """The fit of an intercept and these terms. A column that earlier ones explain is left out.

    Attributes:
        kept: flags of the columns that are fitted, among those of the intercept and the terms.
        places: for each term, the positions of its columns among the fitted ones.
        basis: orthonormal columns that span them.
        root: root·rootᵀ = (FᵀF)⁻¹, for the fitted columns F.
        coefficients: theirs, for the target less its mean.
    """

    def __init__(self, experiment: Experiment, terms: Sequence[Term]) -> None:
        self.experiment, self.terms = experiment, list(terms)
        blocks = [experiment.columns[term] for term in [(), *terms]]
        columns = np.hstack(blocks)
        self.basis, self.kept = _orthonormal(columns, ALIASED * np.sqrt(experiment.n))
        owners = np.repeat(np.arange(-1, len(terms)), [block.shape[1] for block in blocks])
        self.places = {term: np.flatnonzero(owners[self.kept] == i) for i, term in enumerate(terms)}
        triangle = self.basis.T @ columns[:, self.kept]
        self.root: Array = solve_triangular(triangle, np.eye(len(triangle)), check_finite=False)
        self.coefficients: Array = self.root @ (self.basis.T @ experiment.y)
        self.residuals = self.unexplained(experiment.y)
        self.rss, self.dof = float(self.residuals @ self.residuals), experiment.n - len(triangle)

    def unexplained(self, columns: Array) -> Array:
        """What the fitted columns leave of these."""
        return np.asarray(columns - self.basis @ (self.basis.T @ columns))

    @cached_property
    def error(self) -> Error | None:
        """The residual mean square. With no residual, Lenth's estimate if the design allows it."""
        if self.dof:
            return Error(max(self.rss / self.dof, self.experiment.least_variance), self.dof)
        return self._lenth()

    def sum_of_squares(self, term: Term) -> float:
        """The rise in the residual sum of squares if this term alone were left out (type III)."""
        root, values = self.root[self.places[term]], self.coefficients[self.places[term]]
        return float(values @ np.linalg.solve(root @ root.T, values))

    def test(self, term: Term, error: Error | None) -> tuple[float, float]:
        """The term's F and p, or NaN if it is aliased or there is nothing to test it against."""
        if error is None or not (df := len(self.places[term])):
            return np.nan, np.nan
        ratio = self.sum_of_squares(term) / df / error.variance
        return ratio, float(fdtrc(df, error.dof, ratio))

    def _lenth(self) -> Error | None:
        """Lenth's pseudo standard error, from the median of the effects that look like noise.

        It takes most effects to be 0, and needs them uncorrelated, with one coefficient each.
        """
        covariance = (self.root @ self.root.T)[1:, 1:]
        deviations = np.sqrt(covariance.diagonal())
        correlation = covariance / np.outer(deviations, deviations)
        if (
            len(deviations) < _FEWEST_FOR_LENTH
            or any(len(places) > 1 for places in self.places.values())
            or not np.allclose(correlation, np.eye(len(deviations)), atol=0.01)
        ):
            return None
        sizes = np.abs(self.coefficients[1:]) / deviations
        first = 1.5 * np.median(sizes)
        pseudo_error = 1.5 * np.median(sizes[sizes <= 2.5 * first])
        return Error(max(float(pseudo_error) ** 2, self.experiment.least_variance), len(sizes) / 3)


def _orthonormal(columns: Array, shortest: float) -> tuple[Array, Array]:
    """Gram and Schmidt's basis for the columns in order, and flags of those that add to it."""
    basis, triangle = np.linalg.qr(columns)
    if len(columns) >= columns.shape[1] and np.abs(triangle.diagonal()).min() > shortest:
        return basis, np.ones(columns.shape[1], dtype=bool)
    kept, rank = np.zeros(columns.shape[1], dtype=bool), 0
    for j, column in enumerate(columns.T):
        for _ in range(2):  # the second pass removes the first's rounding error
            column = column - basis[:, :rank] @ (column @ basis[:, :rank])
        if (length := np.linalg.norm(column)) > shortest:
            basis[:, rank], kept[j], rank = column / length, True, rank + 1
    return basis[:, :rank], kept
