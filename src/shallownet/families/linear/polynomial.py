"""Fit a polynomial by least squares, and state it as ordinary coefficients with their errors."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal, localcontext
from math import prod

import numpy as np
from scipy import linalg, sparse

from shallownet.arrays import Array
from shallownet.families.linear.basis import Basis, distinct, first_best, leverage_stages, penalties
from shallownet.families.linear.monomials import Monomials
from shallownet.fitting.rows import Dataset, Rows
from shallownet.fitting.scaling import Moments
from shallownet.functions import Affine, Function, Scale, Uncertainty
from shallownet.functions.uncertainty import t_quantile
from shallownet.solvers.ridge import RidgePath, Solution, System
from shallownet.solvers.sandwich import Sandwich, uneven_noise

_EPS = np.finfo(float).eps
# Fits with at most this many rows × terms × outputs are polished in 50-digit arithmetic, if
# rounding may have left a coefficient with a larger relative error than _POLISH_ABOVE.
_POLISH_VALUES = 30_000
_POLISH_ABOVE = 1e-11
_POLISH_CONDITION = 1e10  # beyond this, refinement need not converge
_LARGEST_NOISE = 1e150  # its square must be a number
_EXACT = 1e-10  # residuals under this share of the target's spread are rounding
# A first look at the noise is cheap. If it is uneven, more rows tell each variance to 2% or so.
_ROWS_FOR_SANDWICH = 600, 20_000


@dataclass(frozen=True, eq=False)
class PolynomialFit:
    """Everything is in the user's units.

    Attributes:
        coefficients: (1 + terms, k), the intercept first.
        stderr: the same shape; infinite where the data doesn't determine the coefficient.
        undetermined: (1 + terms,) flags of those coefficients.
        rank: the number of independent terms, the intercept included.
        dof: rows less the effective number of parameters.
        left_out_rmse: (k,), if the penalty was chosen by it.
        sandwiches: for each output, what uneven noise does to the limits, if any shows.
    """

    function: Function
    uncertainty: Uncertainty | None
    noise: Array
    coefficients: Array
    stderr: Array
    undetermined: Array
    alpha: float
    rank: int
    dof: float
    rss: Array
    r2: Array
    left_out_rmse: Array | None
    sandwiches: tuple[Sandwich | None, ...]

    def margins(self, level: float) -> Array:
        """(1 + terms, k) half-widths of the coefficients' confidence intervals."""
        textbook = np.full(len(self.stderr), t_quantile(level, self.dof))
        quantiles = [found.quantiles(level) if found else textbook for found in self.sandwiches]
        margins = np.column_stack(quantiles) * self.stderr
        return np.where(self.undetermined[:, None], np.inf, margins)


def fit_polynomial(
    rows: Rows,
    monomials: Monomials,
    coding: Function,
    targets: Moments,
    alpha: float | None,
    *,
    intercept: bool,
    standardize: bool,
) -> PolynomialFit:
    """Regress coding(y), whose statistics are `targets`. alpha=None: choose it by leave-one-out."""
    n_rows = len(rows)
    center = targets.mean * intercept
    unit = np.hypot(targets.spread, targets.mean - center)
    unit = np.where(unit > 0, unit, 1.0)
    basis = Basis(monomials.features(), coding.then(Scale(center, 1 / unit, 0 * unit)), intercept)
    rows = distinct(rows) if alpha is None else rows
    system = basis.system(rows)
    path = _standardized_path(system, monomials, targets.weight)
    expansion = monomials.expansion()

    left_out = None
    if alpha is None:
        alphas = penalties(path, per_decade=5, lowest=1e-12)
        errors = basis.left_out_errors(rows, path, alphas)
        best = first_best(errors.sum(axis=1))
        alpha, left_out, standardize = float(alphas[best]), np.sqrt(errors[best]) * unit, True
    solution = (
        path.solve(alpha) if standardize else _in_user_units(path, monomials, expansion, alpha)
    )

    # Weights of (1, features), and the root of their covariance over the noise variance.
    weights = np.vstack([solution.bias * unit + center, solution.weights * unit])
    root = linalg.block_diag(np.sqrt(system.bias_leverage), solution.root)
    root[0, 1:] = -system.feature_mean @ solution.root
    coefficients, spread = expansion @ weights, np.hypot.reduce(expansion @ root, axis=1)
    if alpha == 0 or n_rows > len(weights):
        undetermined = _undetermined(path, expansion)
    else:  # the penalty is there to settle what few rows can't, except for terms that never vary
        undetermined = np.r_[False, path.gain == 0][: len(spread)]
    undetermined[0] &= intercept
    well_posed = alpha == 0 and not undetermined.any() and _condition(path) < _POLISH_CONDITION
    if well_posed and n_rows * weights.size <= _POLISH_VALUES:
        size = np.sqrt(targets.weight) * unit * _condition(path)
        doubt = _EPS * (spread[:, None] * size + abs(expansion) @ np.abs(weights))
        if (doubt > _POLISH_ABOVE * np.abs(coefficients)).any():
            data = rows.sample(n_rows, np.random.default_rng(0))
            coded = Dataset(data.X, coding(data.y), data.weights)
            weights, coefficients = _polished(coded, monomials, weights, root)

    dof = n_rows - round(solution.effective, 6)
    row_weight = targets.weight / n_rows
    noise = unit * np.sqrt(solution.rss / dof) if dof > 0 else np.full(unit.size, np.nan)
    leverage = basis.features.then(*leverage_stages(system, solution.root, row_weight))
    uncertainty = None
    if dof > 0 and noise.max() < _LARGEST_NOISE:
        d = basis.features.n_inputs
        uncertainty = Uncertainty.of_least_squares(d, noise / np.sqrt(row_weight), dof, leverage)
    function = basis.features.then(Affine(weights[1:], weights[0]))
    sandwiches: tuple[Sandwich | None, ...] = (None,) * unit.size
    if alpha == 0 and uncertainty is not None:
        orthonormal = basis.features.then(Affine(root[1:], root[0]))
        to_coefficients = (expansion @ root).T * ~undetermined
        for count in _ROWS_FOR_SANDWICH:
            data = rows.sample(count, np.random.default_rng(0))
            residuals = coding(data.y) - function(data.X)
            residuals *= np.abs(residuals).max(axis=0) > _EXACT * unit
            sandwiches = _sandwiches(orthonormal(data.X), to_coefficients, residuals, data.weights)
            if count >= n_rows or not any(sandwiches):
                break
    total = (system.B**2).sum(axis=0)
    with np.errstate(over="ignore"):
        rss = solution.rss * unit * unit
    return PolynomialFit(
        function,
        uncertainty,
        noise / np.sqrt(row_weight),
        coefficients,
        np.where(undetermined[:, None], np.inf, spread[:, None] * noise),
        undetermined,
        alpha,
        path.singular.size + intercept,
        dof,
        rss,
        1 - solution.rss / np.where(total > 0, total, 1.0),
        left_out,
        sandwiches,
    )


def _sandwiches(
    features: Array, to_coefficients: Array, residuals: Array, weights: Array
) -> tuple[Sandwich | None, ...]:
    """For (n, r) features that are orthonormal under the weights, the (r, 1 + terms) matrix that
    turns their weights into coefficients, and (n, k) residuals."""
    features, residuals = (np.sqrt(weights)[:, None] * part for part in (features, residuals))
    influence, leverage = features @ to_coefficients, np.sum(features**2, axis=1)
    return tuple(uneven_noise(influence, leverage, column) for column in residuals.T)


def _standardized_path(system: System, monomials: Monomials, weight: float) -> RidgePath:
    """Every feature gets a spread of 1, so that neither rank nor penalty depends on units."""
    norms = np.linalg.norm(system.A, axis=0)
    gain = np.divide(np.sqrt(weight), norms, out=np.zeros_like(norms), where=norms > 0)
    if not monomials.linear:
        return RidgePath.of(system, gain)
    # Inputs far from 0 were rounded before we saw them, which can hide that they are dependent.
    offset = np.abs(monomials.scale.center * monomials.scale.gain)
    return RidgePath.of(system, gain, rounding=_EPS * offset * np.sqrt(weight))


def _condition(path: RidgePath) -> float:
    return float(path.singular[0] / path.singular[-1]) if path.singular.size else 1.0


def _in_user_units(
    path: RidgePath, monomials: Monomials, expansion: sparse.csr_array, alpha: float
) -> Solution:
    """The solution when the size of the weights is that of the ordinary coefficients."""
    system, rank = path.system, path.singular.size
    if monomials.linear and alpha > 0 and len(system.A) < path.gain.size:
        gain = np.divide(1.0, monomials.scale.gain, out=0 * path.gain, where=path.gain > 0)
        return RidgePath.of(system, gain, cutoff=_EPS).solve(
            alpha
        )  # spares wide data a p × p matrix
    if alpha > 0 and rank:
        penalty = np.sqrt(alpha) * expansion[1:, 1:].toarray()
        absent = ~penalty.any(axis=0)  # terms of an input that never varies: hold them at 0
        solution = system.penalized(penalty + np.diag(absent))
        return system.solution(solution.weights, solution.root * ~absent[:, None])
    solution = path.solve(alpha)
    tied = (path.gain > 0) & ((path.directions**2).sum(axis=1) < 1 - 1e-10)
    if not (monomials.linear and rank and tied.any()):
        return solution
    # Of all coefficients that fit equally well, the shortest lie in the row space of X.
    gain = monomials.scale.gain[tied, None]
    seen = linalg.orth(path.directions[tied], rcond=0.5) / (path.gain[tied, None] * gain)
    space = linalg.qr(seen, mode="economic")[0]
    weights, root = solution.weights.copy(), solution.root.copy()
    for each in weights, root:
        each[tied] = space @ (space.T @ (gain * each[tied])) / gain
    return system.solution(weights, root)


def _undetermined(path: RidgePath, expansion: sparse.csr_array) -> Array:
    """Flags of the coefficients that can change without changing any fitted value."""
    flags = np.zeros(expansion.shape[0], dtype=bool)
    if path.singular.size == path.gain.size or len(flags) == 1:
        return flags
    # A coefficient is a linear form in the weights: determined if the kept directions span it.
    forms = expansion[:, 1:].tolil()
    forms[[0]] = forms[[0]].toarray() - path.system.feature_mean
    forms = forms.tocsr() @ sparse.diags_array(np.where(path.gain > 0, path.gain, 1.0))
    largest = abs(forms).max(axis=1).toarray().ravel()
    forms = sparse.diags_array(1 / np.where(largest > 0, largest, 1.0)) @ forms
    seen = ((forms @ path.directions) ** 2).sum(axis=1)
    flags = seen <= (1 - 1e-10) * forms.power(2).sum(axis=1)
    flags[0] &= largest[0] > 1e-10
    return np.asarray(flags)


def _polished(
    data: Dataset, monomials: Monomials, weights: Array, root: Array
) -> tuple[Array, Array]:
    """Weights and ordinary coefficients after iterative refinement in 50-digit arithmetic.

    Only the gradient Φᵀ·W·(y − Φ·w) needs the digits; the step comes from the factor at hand.
    """
    exact: Callable[[Array], Array] = np.frompyfunc(Decimal, 1, 1)
    with localcontext(prec=50):
        u = (exact(data.X) - exact(monomials.scale.center)) * exact(monomials.scale.gain)
        one = exact(np.ones(len(data)))
        features = np.array([prod(u.T[list(term)], start=one) for term in [(), *monomials.columns]])
        y, row_weights, w = exact(data.y), exact(data.weights)[:, None], exact(weights)
        for _ in range(3):
            gradient = features @ (row_weights * (y - features.T @ w))
            w = w + exact(root @ (root.T @ gradient.astype(float)))
        coefficients = exact(np.zeros((1 + len(monomials.terms), w.shape[1])))
        for row, column, value in monomials.entries(Decimal):
            coefficients[row] += value * w[column]
    return w.astype(float), coefficients.astype(float)
