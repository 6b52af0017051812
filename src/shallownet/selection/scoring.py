"""Scoring candidates on the same held-out rows, and weighting them in a blend."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import nnls

from shallownet.arrays import Array
from shallownet.families.table.coded_table import CodedTable
from shallownet.selection import policy
from shallownet.validation import plan
from shallownet.validation.cross_validation import held_out_rows
from shallownet.validation.probabilities import evenness

#: Of the way to equal classes. All of it would leave the large probabilities hardly judged.
_TILT = 0.75
_LEAST_PROBABILITY = 1e-6  # so that one row can't make a log loss infinite
_FEWEST_OF_A_CLASS = 20  # rows. A class with fewer is made no more of, or a few rows would decide.


class Scorer:
    """Losses on some folds' test rows: Brier's score for classes, and for quantities the squared
    error as a share of each target's variance. Rows with the same `unit` are related."""

    def __init__(self, table: CodedTable, unit: Array, folds: plan.Folds) -> None:
        self.n_folds, self.rows = len(folds), held_out_rows(folds)
        self.data, self.unit = table.data[self.rows], unit[self.rows]
        self.shares = self.data.weights / self.data.weights.sum()
        self.n_units = len(np.unique(self.unit))
        self._classify = table.classify
        spread = (table.data.y - table.data.y[0]).std(axis=0)
        self.scale = np.where(spread > 0, spread, 1.0) * spread.size**0.5
        self._tilt: Array | None = None
        if table.classify:
            self._tilt, self.scale = _tilt(table)

    @cached_property
    def parts(self) -> Array:
        """(parts, n) flags that divide these rows in turn, to test what is chosen by them."""
        unit = np.unique(self.unit, return_inverse=True)[1]
        part = plan.parts(self.data, 5, False, np.random.default_rng(0), unit)
        return np.asarray(part == np.unique(part)[:, None])

    def residuals(self, outputs: Array) -> Array:
        if self._tilt is not None:
            tilted = outputs * self._tilt
            tilted /= tilted.sum(axis=-1, keepdims=True) + 1e-300
            stakes = (self.data.y @ self._tilt)[:, None]
            return np.asarray((tilted - self.data.y) * stakes**0.5 / self.scale)
        return np.asarray(((outputs - self.data.y) / self.scale).clip(-1e100, 1e100))

    def loss(self, outputs: Array) -> float:
        return float(self.shares @ np.sum(self.residuals(outputs) ** 2, axis=1))

    def gap(self, outputs: Array, best: Array) -> tuple[float, float]:
        """How far behind, with a standard error from differences row by row, in which what both
        find hard cancels."""
        return self._mean(np.sum(self.residuals(outputs) ** 2 - self.residuals(best) ** 2, axis=1))

    def error(self, outputs: Array) -> tuple[float, float]:
        """What people are shown: the RMSE or the error rate, and its standard error."""
        if self._classify:
            return self._mean(1.0 * (outputs.argmax(axis=1) != self.data.y.argmax(axis=1)))
        size = np.abs(outputs - self.data.y).max() or 1.0
        mean, error = self._mean(np.mean(((outputs - self.data.y) / size) ** 2, axis=1))
        return size * mean**0.5, size * error / (2 * mean**0.5) if mean else 0.0

    def log_loss(self, outputs: Array) -> float:
        """Also shown, for classes: the mean of −log of the probability of each row's own class."""
        if not self._classify:
            return np.nan
        own = np.sum(outputs * self.data.y, axis=1)
        return float(self.shares @ -np.log(own.clip(_LEAST_PROBABILITY, 1)))

    def blend_weights(self, outputs: Array, rows: Any = slice(None)) -> Array:
        """Shares ≥ 0 that sum to 1, for (members, n, k) outputs, judged on these of the rows.

        Least squares alone is unsteady where members are alike or a few rows are very wrong. So
        such rows are damped, and the shares are the mean over Bayesian bootstrap samples.
        """
        if len(outputs) == 1:
            return np.ones(1)
        errors = self.residuals(outputs)[:, rows]
        hardness = np.median(np.sum(errors**2, axis=2), axis=0) + 1e-300
        weights = self.shares[rows] / np.sqrt(1 + hardness / (9 * hardness.mean()))
        unit = np.unique(self.unit[rows], return_inverse=True)[1]
        draws = np.random.default_rng(0).exponential(size=(policy.RESAMPLES, unit.max() + 1))
        flat = errors.reshape(len(errors), -1)
        samples = (np.repeat(weights * draw[unit], errors.shape[2]) for draw in draws)
        pull = policy.LEAST_PULL + policy.PULL_IN_ROWS / draws.shape[1]
        shares = [_least_error((flat * sample) @ flat.T, pull) for sample in samples]
        return np.asarray(np.mean(shares, axis=0))

    def _mean(self, values: Array) -> tuple[float, float]:
        mean = float(self.shares @ values)
        by_unit = np.bincount(self.unit, self.shares * (values - mean))
        return mean, float(np.hypot.reduce(by_unit))


def _tilt(table: CodedTable) -> tuple[Array | None, float]:
    """For uneven classes, factors that make the rare ones commoner, and the scale of the residuals.

    Brier's score hardly tells a risk of 1% from one of 5%, though that is where a rare class is
    decided. So it is taken as if each class were commoner by its factor, in the rows and in the
    probabilities alike. The true probabilities still score best.
    """
    if (even := evenness(table.data)) == 1:
        return None, 1.0
    shares = np.average(table.data.y, axis=0, weights=table.data.weights)
    factors = np.maximum(shares, _FEWEST_OF_A_CLASS / len(table)) ** (-_TILT * (1 - even))
    factors /= shares @ factors
    tilted = shares * factors
    return factors, float(np.clip(2 * (1 - tilted @ tilted), 1 / len(table), 1.0)) ** 0.5


def _least_error(products: Array, pull: float) -> Array:
    """Minimize sᵀ·products·s on the simplex, with a pull toward equal shares."""
    own = np.sqrt(products.diagonal() + 1e-300)
    root = np.linalg.cholesky(products / own / own[:, None] + pull * np.eye(len(own))).T
    system = np.vstack([root, own.min() / own])
    shares = nnls(system, np.eye(1, len(system), len(own))[0])[0] / own
    return np.asarray(shares / shares.sum())
