"""The plan that estimates some terms best: a D-optimal one, by Fedorov's exchange algorithm.

With F the terms' columns at the runs, it makes det(FᵀF) as large as it can. That is the least
volume for the coefficients' joint confidence region, and an orthogonal plan where there is one.
"""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.linalg import circulant, orth
from scipy.spatial.distance import pdist

from shallownet import progress
from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.families.effects.terms import Factors, Term
from shallownet.functions import Input
from shallownet.surrogate.region import Region
from shallownet.surrogate.space import Variable, between

MAX_RUNS = 1000
_SPARE_RUNS = 4  # by default: the fewest that give a usable estimate of the noise
_LOG2_CANDIDATES = 11
_CORNERS_AN_INPUT = 30  # searches, which find nearly every corner that matters
_FEWEST_STARTS = 3
_MOST_STARTS = 200
_WORK = 3e8  # multiplications in one pass of all the starts: about a second in all
_MOST_PASSES = 30
_FRACTIONS = 400  # random picks of a Hadamard matrix's columns
_GAIN = 1e-6  # in log det: anything less is a tie
_RIDGE = 1e-6  # lets a singular start be improved


def optimal_rows(
    region: Region, texts: str | Sequence[str], n: int | None, rng: np.random.Generator
) -> Array:
    """n rows of the region for these terms. By default, a few more than there are coefficients."""
    variables = region.space.variables
    factors = Factors(tuple(map(_coded, variables)), tuple(v.n_values for v in variables))
    exchange = _Exchange(region, factors, factors.parse(texts, range(len(variables))), rng)
    n_coefficients = exchange.basis.shape[1]
    if n is None:
        n = 4 * math.ceil((n_coefficients + _SPARE_RUNS) / 4)  # orthogonal plans come in fours
    if not n_coefficients <= n <= MAX_RUNS:
        raise InputError(
            f"These terms have {n_coefficients} coefficients with the mean, so the plan needs at "
            f"least as many runs, and can have at most {MAX_RUNS:,}. It has {n:,}."
        )
    return exchange.best(n)


def _coded(variable: Variable) -> Input:
    low, high = variable.scaled(np.array([variable.low, variable.high]))
    return Input(variable.name, low, high, categories=variable.categories)


class _Exchange:
    """The search for one request.

    Attributes:
        levels: for each input, the values that are tried when it alone is changed.
        candidates: rows from all over the region that any run may be exchanged for.
        basis: turns the terms' columns into orthonormal ones, without those that a mixture's
            total makes redundant. It changes every plan's determinant by the same factor.
    """

    def __init__(
        self, region: Region, factors: Factors, terms: list[Term], rng: np.random.Generator
    ) -> None:
        self.region, self.space, self.rng = region, region.space, rng
        self.function = factors.columns(terms)
        self.levels = [
            _levels(variable, max(1, *(term.count(j) for term in terms)))
            for j, variable in enumerate(self.space.variables)
        ]
        self.candidates = self._grid() if region.is_whole_space else self._outline()
        columns = self._columns(self.candidates)
        spanned = orth(columns.T, rcond=1e-9)
        if spanned.shape[1] < columns.shape[1] and self.space.equalities is None:
            raise InputError(
                "No plan within these bounds and limits can tell all the terms apart. A square "
                "needs three values of its input, and every other term two."
            )
        self.basis = spanned @ np.linalg.inv(np.linalg.qr(columns @ spanned, mode="r"))
        self.basis *= np.sqrt(len(columns))
        self.features = columns @ self.basis

    def best(self, n: int) -> Array:
        n_starts = int(np.clip(_WORK / (n * self.features.size), _FEWEST_STARTS, _MOST_STARTS))
        plans = [self._improved(plan) for plan in self._fraction(n)]
        for plan in plans:
            columns = self._columns(plan)
            if np.allclose(columns.T @ columns, n * np.eye(columns.shape[1])):
                return plan  # nothing beats an orthogonal one
        for start in range(n_starts):
            progress.report("exchanging runs", start / n_starts)
            picked = self.rng.integers(len(self.candidates), size=n)
            plans.append(self._improved(self.candidates[picked]))
        return self._leader(plans)

    def _improved(self, plan: Array) -> Array:
        """The plan after each run in turn has made way for its best replacement, until none gains.

        Exchanging run f for g multiplies the determinant by (1 + d_gg)(1 − d_ff) + d_fg², where
        d_fg = fᵀ(FᵀF)⁻¹g.
        """
        plan = plan.copy()
        for _ in range(_MOST_PASSES):
            rows, features = self._replacements(plan)
            runs = self._columns(plan) @ self.basis
            inverse = np.linalg.inv(runs.T @ runs + _RIDGE * np.eye(runs.shape[1]))
            variances = np.vecdot(features @ inverse, features)
            changed = False
            for i, run in enumerate(runs):
                pull = inverse @ run
                factor = (1 + variances) * (1 - run @ pull) + (features @ pull) ** 2
                best = int(factor.argmax())
                if factor[best] > 1 + _GAIN:
                    for row, sign in (features[best], 1), (run, -1):  # Sherman and Morrison
                        pull = inverse @ row
                        step = sign / (1 + sign * row @ pull)
                        inverse -= step * np.outer(pull, pull)
                        variances -= step * (features @ pull) ** 2
                    plan[i], changed = rows[best], True
            if not changed:
                break
        return plan

    def _replacements(self, plan: Array) -> tuple[Array, Array]:
        """The candidates, and their features. Where those are only a sample of the grid, the
        plan's runs with one input changed join them."""
        if math.prod(map(len, self.levels)) <= 2**_LOG2_CANDIDATES:
            return self.candidates, self.features
        inputs = np.arange(len(self.space))
        near = [np.where(inputs == j, value, plan) for j in inputs for value in self.levels[j]]
        rows = self.space.completed(np.concatenate(near))
        rows = rows[self.region.holds(rows)]
        return np.r_[self.candidates, rows], np.r_[self.features, self._columns(rows) @ self.basis]

    def _leader(self, plans: list[Array]) -> Array:
        """The plan with the largest determinant. Of several, the one whose runs crowd least: it
        confounds its terms least with those that were not asked for (minimum aberration)."""
        features = (self._columns(plan) @ self.basis for plan in plans)
        log_dets = np.array([np.linalg.slogdet(runs.T @ runs)[1] for runs in features])

        def crowding(plan: Array) -> float:
            return float(np.exp(-pdist(self.space.coordinates(plan), "sqeuclidean") / 4).sum())

        return min(
            (plans[i] for i in np.flatnonzero(log_dets >= log_dets.max() - _GAIN)), key=crowding
        )

    def _fraction(self, n: int) -> list[Array]:
        """A start from a Hadamard matrix, if one suits: exchanges alone rarely find a large one."""
        matrix, d = _hadamard(n), len(self.space)
        two_levels = all(len(levels) <= 2 for levels in self.levels)
        if matrix is None or d >= n or not two_levels or not self.region.is_whole_space:
            return []
        choices = [matrix[:, 1:]]
        if 2 * d <= n and (half := _hadamard(n // 2)) is not None:
            choices.append(np.r_[half, -half])  # folded over: no main effect meets an interaction
        picks = (
            self.rng.permutation(signs, axis=1)[:, :d]
            for signs in choices
            for _ in range(_FRACTIONS)
        )
        return [
            self._leader([np.where(pick > 0, self.space.high, self.space.low) for pick in picks])
        ]

    def _grid(self) -> Array:
        """Every combination of the levels, or a random sample of them."""
        if math.prod(map(len, self.levels)) <= 2**_LOG2_CANDIDATES:
            return np.array(list(product(*self.levels)))
        return np.column_stack([self.rng.choice(v, 2**_LOG2_CANDIDATES) for v in self.levels])

    def _outline(self) -> Array:
        """Where limits cut the grid: what is left of it, the region's corners, the points midway
        between two and three of those, and some from within."""
        region, rng = self.region, self.rng
        inside = region.sample(_LOG2_CANDIDATES, rng)
        corners = region.corners(inside[: _CORNERS_AN_INPUT * len(self.space)], rng)
        parts = [self.space.completed(self._grid()), inside[: len(inside) // 4]]
        for size in (1, 2, 3) if len(corners) else ():
            groups = corners[rng.integers(len(corners), size=(size, 2**_LOG2_CANDIDATES))]
            middles = np.where(self.space.continuous, groups.mean(axis=0), groups[0])
            parts.append(region.rounded(self.space.completed(middles)))
        rows = np.unique(np.concatenate(parts), axis=0)
        return np.asarray(rows[region.holds(rows)])

    def _columns(self, rows: Array) -> Array:
        variables = zip(self.space.variables, rows.T, strict=True)
        return self.function(np.column_stack([v.scaled(x) for v, x in variables]))


def _levels(variable: Variable, power: int) -> Array:
    """The values at which an input best shows a polynomial of this power: its ends, and between
    them the roots of the Legendre polynomial's derivative."""
    if variable.categories or (variable.levels and power > 1):
        return np.array(variable.levels)
    roots = np.polynomial.Legendre.basis(power).deriv().roots().round(2)
    shares = (np.r_[-1, roots, 1] + 1) / 2
    return np.unique(variable.nearest(between(variable.low, variable.high, shares, variable.log)))


def _hadamard(n: int) -> Array | None:
    """An (n, n) matrix of ±1 with orthogonal columns, the first all 1, if Sylvester's doubling
    and Paley's constructions from the squares modulo a prime give one."""
    if n == 1:
        return np.ones((1, 1))
    if n % 2 == 0 and (half := _hadamard(n // 2)) is not None:
        return np.block([[half, half], [half, -half]])
    if n % 4:
        return None
    if _is_prime(n - 1):
        signs = _quadratic_residues(n - 1) + np.eye(n - 1)
        return np.column_stack([np.ones(n), np.vstack([signs, -np.ones(n - 1)])])
    if n % 8 == 4 and _is_prime(n // 2 - 1):
        conference, unit = (
            np.pad(_quadratic_residues(n // 2 - 1), (1, 0), constant_values=1),
            np.eye(n // 2),
        )
        conference[0, 0] = 0
        matrix = np.block(
            [[conference + unit, conference - unit], [conference - unit, -conference - unit]]
        )
        return np.asarray(matrix * matrix[:, :1])
    return None


def _quadratic_residues(prime: int) -> Array:
    """At (i, j): 1 if i − j is a square modulo the prime, −1 if it is none, and 0 if it is 0."""
    numbers = np.arange(prime)
    return np.asarray(
        circulant(np.where(np.isin(numbers, numbers**2 % prime), np.sign(numbers), -1))
    )


def _is_prime(number: int) -> bool:
    return all(number % divisor for divisor in range(2, number))
