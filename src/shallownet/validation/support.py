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
    SideBySide,
    Stage,
)
from shallownet.functions.combinators import joined, summed
from shallownet.validation.held_out import center_of
from shallownet.validation.ties import THIN, PrincipalAxes, tie_weights

_MOST_ROWS = 4000  # more move no ball's edge
_MOST_ROWS_FOR_AXES = 1000  # the decomposition is most of the cost
_MOST_AXES = 12  # with the balls' number, this bounds what a model file holds
_MOST_BALLS = 24
_ROWS_A_BALL = 10  # on average, so that a radius rests on more than a row or two
_FEWEST_IN_A_BALL = 3  # a center must not give a row away
_MARGIN = 1.4  # new rows lie a little further from a center than those that made it
_TIED = 0.5  # of a tie's tolerance, which one standard deviation of a tied input uses up at least
_EXAMPLES = 5  # enough to start a search or a sheet from
_PROBES = 64  # rows in which each input is hidden in turn


def with_support(model: Model, X: Array) -> Model:
    """The model with its distance from the rows X, with example rows, and with its whole-number
    inputs marked.

    The distance is 0 for a row that lies in one of some balls that cover X, in whitened units,
    and keeps the ties among the inputs.
    """
    given = _some(X, _MOST_ROWS)
    X = np.where(np.isnan(given), [column.typical or 0.0 for column in model.inputs], given)
    numeric = np.array([not column.categories for column in model.inputs])
    whole = numeric & ~(X % 1).any(axis=0)
    pairs = zip(model.inputs, whole.tolist(), strict=True)
    model = replace(model, inputs=tuple(replace(column, whole=flag) for column, flag in pairs))
    columns = np.flatnonzero(numeric & (np.ptp(X, axis=0) > 0))
    if not columns.size or len(X) <= _FEWEST_IN_A_BALL:
        return model

    # A filled gap breaks ties, so they are sought among the complete rows, if those are most.
    complete = ~np.isnan(given[:, columns]).any(axis=1)
    sample = X[complete] if complete.sum() > max(len(X) / 2, _ROWS_A_BALL) else X
    sample = sample[:: -(-len(sample) // _MOST_ROWS_FOR_AXES), columns]
    scale = _standardizer(X[:, columns], sample)
    principal = PrincipalAxes.of(scale.forward(sample))
    rotation = principal.axes[:_MOST_AXES].T / np.maximum(principal.spreads[:_MOST_AXES], THIN)
    filled = Encode(scale.center, np.zeros(columns.size))
    whitened = Function(
        X.shape[1], (Select(columns), filled, scale, Affine(rotation, np.zeros(rotation.shape[1])))
    )
    balls, ball = _covering(whitened(X))
    support, tied = whitened.then(balls), np.zeros(X.shape[1], dtype=bool)
    if (ties := tie_weights(principal)) is not None:
        support = _keeping_ties(
            whitened, balls, Function(X.shape[1], (Select(columns), scale)), ties
        )
        tied[columns] = np.linalg.norm(ties, axis=1) > _TIED
    examples = _examples(X, ball, tied, whole) if len(X) >= _ROWS_A_BALL else None
    return replace(model, support=support, examples=examples)


def _some(X: Array, count: int) -> Array:
    """No more than so many rows. Of a short table, they are the same in whatever order it comes."""
    X = X[:: -(-len(X) // (4 * _MOST_ROWS))]
    return np.asarray(X[np.lexsort(X.T[:8])][:: -(-len(X) // count)])


def _standardizer(X: Array, sample: Array) -> Scale:
    """Centers on the sample's mean, and scales by X's spread. No square can overflow."""
    low, span = X.min(axis=0), np.ptp(X, axis=0)
    center = low + span * ((sample - low) / span).mean(axis=0)
    spread = span * ((X - low) / span).std(axis=0)
    return Scale(center, 1 / spread, np.zeros(center.size))


def _covering(points: Array) -> tuple[Balls, Array]:
    """Balls that hold the points, and the number of each point's ball.

    They come from k-means, started at the farthest points so that a lone corner gets a center.
    """
    chosen, gaps = [], np.linalg.norm(points, axis=1)
    for _ in range(np.clip(len(points) // _ROWS_A_BALL, 1, _MOST_BALLS)):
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
    distances = np.linalg.norm(points - centers[used][ball], axis=1)
    radii = np.array([distances[ball == b].max() for b in range(len(used))])
    return Balls(centers[used], _MARGIN * np.maximum(radii, np.median(radii)) + 1e-6), ball


def _keeping_ties(
    whitened: Function, balls: Balls, standardized: Function, ties: Array
) -> Function:
    """The distance from the balls, with a broken tie as a step at right angles to them.

    Each ball is shrunk to a core. A row may lie so far from a core as the ball was shrunk by, and
    breaking a tie is a step of that length. A row with a gap can't be said to break one.
    """
    reach, zeros = balls.radii.min() / 2, np.zeros(ties.shape[1])
    from_cores = whitened.then(replace(balls, radii=balls.radii - reach))
    from_ties = standardized.then(Affine(reach * ties, zeros), Encode(zeros, zeros))
    within_reach = Balls(np.zeros((1, 1 + zeros.size)), np.array([reach]))
    return joined(from_cores, from_ties).then(within_reach)


def ball_stages(model: Model) -> tuple[Stage, ...]:
    """The stages of the model's support that whiten a row and find its ball, without the ties.

    There are none if it rests on too few rows to show how the inputs are spread.
    """
    if model.support is None or model.examples is None:
        return ()
    stages = model.support.stages
    match stages:
        case (*before, SideBySide(members), Balls()):
            return *before, *members[0].stages
    return stages


def _examples(X: Array, ball: Array, tied: Array, whole: Array) -> Array:
    """The middle of each of the fullest balls.

    A median is a value that occurs. But the medians of tied inputs either break the tie or all
    come from one training row, so those get their means.
    """
    examples = []
    for b in np.argsort(-np.bincount(ball), kind="stable")[:_EXAMPLES]:
        rows = X[ball == b]
        mean = np.where(whole, rows.mean(axis=0).round(), rows.mean(axis=0))
        examples.append(np.where(tied, mean, np.quantile(rows, 0.5, axis=0, method="lower")))
    return np.array(examples)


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
