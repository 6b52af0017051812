"""Intervals for a simulator's runs, which have no noise: narrow at the runs, and wide between.

A fit that passes through its rows has only one error, that of interpolating. Its family takes
that for noise, and so would make its band as wide beside a run as far from any.
"""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from shallownet.arrays import Array
from shallownet.fitting.rows import Dataset
from shallownet.functions import Balls, Function, Model, Power, Scale, Uncertainty
from shallownet.functions.combinators import constant
from shallownet.functions.uncertainty import times
from shallownet.validation.held_out import HeldOut, center_of
from shallownet.validation.plan import Folds

_MOST_RUNS = 200  # the model must hold each of them
_PASSES_THROUGH = 0.05  # of the held-out squared error: the most that is left on its own rows
_GAINS = 10.0 ** np.arange(0, 3.5, 0.5)  # the leverage at the usual distance from a run


def by_distance_to_runs(
    model: Model, held: HeldOut, data: Dataset, folds: Folds
) -> tuple[Model, HeldOut]:
    """The model and its held-out rows, with the squared distance to the nearest run as their
    leverage, if that tells the sizes of those rows' errors better than the family can."""
    X, spans = data.X, np.ptp(data.X, axis=0)
    is_numeric = np.isfinite(spans).all() and not any(column.categories for column in model.inputs)
    if len(X) > _MOST_RUNS or data.y.shape[1] > 1 or data.order is not None or not is_numeric:
        return model, held
    left = np.mean((data.y - center_of(model)(X)) ** 2)
    if not left < _PASSES_THROUGH * np.mean(held.residuals**2):
        return model, held
    scale = Scale(X.min(axis=0), 1 / np.where(spans > 0, spans, np.inf), 0 * spans)
    runs = scale.forward(X)
    nearest = [cdist(runs[test], runs[train], "sqeuclidean").min(axis=1) for train, test in folds]
    squares = np.concatenate(nearest)[:, None]
    if not squares.any():
        return model, held
    # At a run, the band must still hold what the fit leaves there.
    gains = _GAINS[_GAINS * left <= np.mean(held.residuals**2)] / squares.mean()
    gain = max(gains, key=lambda gain: _likelihood(held, gain * squares))
    if not _likelihood(held, gain * squares) > _likelihood(held, held.leverage):
        return model, held
    distance = Function(len(spans), (scale, Balls(runs, np.zeros(len(runs))), Power(2)))
    rough = Uncertainty(constant(len(spans), np.ones(1)), times(distance, np.array([gain])))
    return replace(model, uncertainty=rough, holds_rows=True), replace(
        held, leverage=gain * squares
    )


def _likelihood(held: HeldOut, leverage: Array) -> float:
    """Laplace's, since such errors have long tails. It is a logarithm, up to a constant."""
    shape = np.sqrt(1 + leverage)
    return float(
        -len(shape) * np.log(np.mean(np.abs(held.residuals) / shape)) - np.log(shape).sum()
    )
