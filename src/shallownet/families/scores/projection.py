"""Partial least squares, with its scaling and its number of components chosen on held-out rows."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.cross_decomposition import PLSRegression

from shallownet.arrays import Array
from shallownet.fitting.rows import Dataset
from shallownet.fitting.scaling import Moments
from shallownet.functions import Affine
from shallownet.validation import plan

_MOST_COMPONENTS = 24
_TUNING_ROWS = 600
_MOST_ROWS = 5000
_PARTS = 5
_LEADING = 10  # principal components, which must hold
_TIED_SHARE = 0.35  # this share of the variance
_BEYOND_CHANCE = 2.0  # and this many times what unrelated inputs would give them,
_NEARLY_ALL = 0.85  # or this share


@dataclass(frozen=True, eq=False)
class Projection:
    """From the inputs to the scores."""

    stage: Affine

    @classmethod
    def of(cls, data: Dataset, classify: bool) -> "Projection":
        rng = np.random.default_rng(0)
        data = data.sample(_MOST_ROWS, rng)
        standard = Moments.of(data.X, data.weights).standardizer()
        y = Moments.of(data.y, data.weights).standardizer().forward(data.y)
        centered, rows = data.X - standard.center, rng.permutation(len(data))[:_TUNING_ROWS]
        part = plan.parts(data[rows], _PARTS, classify, rng)
        # Standardizing evens out different units, but in a spectrum it magnifies empty channels.
        gains = [standard.gain, (standard.gain > 0) / (np.abs(centered).max() or 1.0)]
        errors = [_held_out_errors(centered[rows] * gain, y[rows], part) for gain in gains]
        best = int(np.argmin([own.min() for own in errors]))
        count = int(errors[best].argmin()) + 1
        scores, axes = _rotated(centered * gains[best])
        weights = gains[best][:, None] * (axes @ _fitted(scores, y, count).x_rotations_)
        return cls(Affine(weights, -standard.center @ weights))


def are_tied(X: Array) -> bool:
    """Whether a few principal components hold most of what the inputs vary by."""
    X = X[:: -(-len(X) // _TUNING_ROWS)]
    centered = np.nan_to_num(X - np.nanmean(X, axis=0))
    ranks = np.sign(centered)  # in which neither units nor a few far values count
    squares = np.sum(_rotated(ranks)[0] ** 2, axis=0)
    by_chance = _LEADING * (len(X) ** -0.5 + X.shape[1] ** -0.5) ** 2
    share = squares[:_LEADING].sum() / (squares.sum() or 1.0)
    return bool(share > max(_TIED_SHARE, min(_BEYOND_CHANCE * by_chance, _NEARLY_ALL)))


def _rotated(X: Array) -> tuple[Array, Array]:
    """X on its own principal axes, and those axes. With more inputs than rows, it is far smaller,
    and partial least squares comes out the same."""
    axes, sizes, left = np.linalg.svd(X.T, full_matrices=False)
    return left.T * sizes, axes


def _fitted(X: Array, y: Array, count: int) -> PLSRegression:
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.filterwarnings("ignore", "y residual is constant")
        return PLSRegression(min(count, len(X) - 1, X.shape[1]), scale=False).fit(X, y)


def _held_out_errors(X: Array, y: Array, part: Array) -> Array:
    """For 1, 2, 3 and more components. One fit gives them all, since each extends the last."""
    X, errors = _rotated(X)[0], []
    for held in part == np.unique(part)[:, None]:
        fit = _fitted(X[~held], y[~held], _MOST_COMPONENTS)
        steps = fit.transform(X[held])[:, :, None] * fit.y_loadings_.T
        residuals = steps.cumsum(axis=1) + fit.intercept_ - y[held][:, None]
        errors.append(np.sum(residuals**2, axis=(0, 2)))
    return np.asarray(np.sum([own[: min(map(len, errors))] for own in errors], axis=0))
