"""Where the training rows lie, and what a model can't know when an input is missing."""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from shallownet.arrays import Array
from shallownet.functions import (
    Activation,
    Affine,
    Balls,
    Encode,
    Function,
    Model,
    Power,
    Scale,
    Select,
)
from shallownet.functions.combinators import summed
from shallownet.validation.held_out import center_of

_MOST_ROWS, _MOST_AXES = 4000, 12
_MOST_BALLS, _ROWS_A_BALL, _FEWEST_IN_A_BALL = 24, 10, 3  # a center must not give a row away
_MARGIN = 1.4  # new rows lie a little further from a center than those that made it
_THINNEST = 0.2  # the spread that any mix of standardized inputs is taken to have, at least
_EXAMPLES, _PROBES = 5, 64


def with_support(model: Model, X: Array) -> Model:
    """The model with balls that cover the rows, in whitened units, with example rows, and
    with its whole-number inputs marked."""
    X = _some(X, _MOST_ROWS)
    X = np.where(np.isnan(X), [each.typical or 0.0 for each in model.inputs], X)
    whole = np.asarray(~(X % 1).any(axis=0))
    pairs = zip(model.inputs, whole.tolist(), strict=True)
    model = replace(model, inputs=tuple(replace(e, whole=w and not e.categories) for e, w in pairs))
    numeric = np.array([not each.categories for each in model.inputs]) & (np.ptp(X, axis=0) > 0)
    if not numeric.any() or len(X) < _ROWS_A_BALL:
        return model
    low, span = X[:, numeric].min(axis=0), np.ptp(X[:, numeric], axis=0)
    unit = (X[:, numeric] - low) / span
    center, gain = low + span * unit.mean(axis=0), 1 / (span * unit.std(axis=0))
    unit = (unit - unit.mean(axis=0)) / unit.std(axis=0)
    _, lengths, axes = np.linalg.svd(unit[:: -(-len(X) // 1000)], full_matrices=False)
    spreads = lengths[:_MOST_AXES] * np.sqrt(numeric.sum() / (lengths @ lengths))
    rotation = axes[:_MOST_AXES].T / np.maximum(spreads, _THINNEST)
    points = unit @ rotation
    centers, ball = _clustered(points)
    distances = np.linalg.norm(points - centers[ball], axis=1)
    radii = np.array([distances[ball == b].max() for b in range(len(centers))])
    stages = (
        Select(np.flatnonzero(numeric)),
        Encode(center, np.zeros(center.size)),
        Scale(center, gain, np.zeros(center.size)),
        Affine(rotation, np.zeros(rotation.shape[1])),
        Balls(centers, _MARGIN * np.maximum(radii, np.median(radii)) + 1e-6),
    )
    largest = np.argsort(-np.bincount(ball), kind="stable")[:_EXAMPLES]
    examples = [np.quantile(X[ball == b], 0.5, axis=0, method="lower") for b in largest]
    return replace(model, support=Function(X.shape[1], stages), examples=np.array(examples))


def _some(X: Array, count: int) -> Array:
    """No more than so many rows. Of a short table, they are the same in whatever order it comes."""
    X = X[:: -(-len(X) // (4 * _MOST_ROWS))]
    return np.asarray(X[np.lexsort(X.T[:8])][:: -(-len(X) // count)])


def _clustered(points: Array) -> tuple[Array, Array]:
    """K-means from the farthest points, so that lone corners get a center of their own."""
    chosen, gaps = [], np.linalg.norm(points, axis=1)
    for _ in range(min(_MOST_BALLS, len(points) // _ROWS_A_BALL)):
        chosen.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, np.linalg.norm(points - points[chosen[-1]], axis=1))
    centers = points[chosen]
    for _ in range(4):
        ball = cdist(points, centers, "sqeuclidean").argmin(axis=1)
        kept = np.flatnonzero(np.bincount(ball) >= _FEWEST_IN_A_BALL)
        centers = np.array([points[ball == b].mean(axis=0) for b in kept])
    used, ball = np.unique(
        cdist(points, centers, "sqeuclidean").argmin(axis=1), return_inverse=True
    )
    return centers[used], ball


def with_gaps(model: Model, X: Array) -> Model:
    """The model with intervals that widen for each input that is missing."""
    if model.uncertainty is None or not model.fills_gaps:
        return model
    curve = summed(model.uncertainty.curve_variance, variance_of_gaps(center_of(model), X))
    return replace(model, uncertainty=replace(model.uncertainty, curve_variance=curve))


def variance_of_gaps(center: Function, X: Array) -> Function:
    """x -> (n, k), the mean squared error that comes from filling the row's gaps.

    Each input's part is measured by hiding it in training rows. Parts add as deviations, since
    inputs may be correlated, up to the error of knowing no input at all.
    """
    rows = _some(X, _PROBES)
    (n, d), k, known = rows.shape, center.n_outputs, center(rows)
    parts = np.empty((d, k))
    for j in range(d):
        hidden = center(np.where(np.arange(d) == j, np.nan, rows))
        present = max(np.count_nonzero(~np.isnan(rows[:, j])), 1)
        parts[j] = np.sqrt(np.sum((hidden - known) ** 2, axis=0) / present)
    blind = np.sqrt(np.sum((center(np.full((1, d), np.nan)) - known) ** 2, axis=0) / n)
    blind = np.maximum(blind, parts.max(axis=0))
    # min(s, blind) = s − relu(s − blind), and s = relu(s)
    both = Affine(np.hstack([parts, parts]), np.r_[np.zeros(k), -blind])
    least = Affine(np.vstack([np.eye(k), -np.eye(k)]), np.zeros(k))
    return Function(d, (Activation("missing"), both, Activation("relu"), least, Power(2)))
