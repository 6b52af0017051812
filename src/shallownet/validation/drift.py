"""Drift: finding it in residuals, and allowing for it, since a model is used further from its
training rows than it was tested."""

import numpy as np

from shallownet.arrays import Array
from shallownet.fitting.rows import Dataset
from shallownet.validation.plan import Folds, effective_rows

#: The stated error is that on this many more rows, as a share of those in the table.
HORIZON = 0.4
_SLOW = 0.15  # an input drifts if its rows count as less than this share of their number
_LEAST_EXPONENT = 0.4
_BLOCKS = np.array([16, 8, 4, 2])
FEWEST_FOR_RUNS = 20
#: The least correlation that matters with the row before, and on average with the ten before: a
#: slow drift under fast noise shows only in the second.
_LEAST_CORRELATION = {1: 0.25, 10: 0.15}
_BEYOND_CHANCE = 3.0  # standard errors
_SORTED = 0.1  # of a sorted column's steps, at most this share go back, as where a block ends


def shared_error(residuals: Array) -> float:
    """The correlation of neighboring rows' (n, k) residuals in their most alike column, or 0 if
    it is small or may be chance."""
    found = [0.0]
    for column in residuals.T if len(residuals) >= FEWEST_FOR_RUNS else ():
        z = np.clip(column, *np.quantile(column, [0.02, 0.98]))
        z = (z - z.mean()) / (np.ptp(z) or 1.0)
        for lags, least in _LEAST_CORRELATION.items():
            products = z[1:] * np.convolve(z, np.ones(lags))[: len(z) - 1]
            # The products' own scatter gives a standard error that holds under uneven noise.
            beyond_chance = products.sum() > _BEYOND_CHANCE * np.linalg.norm(products)
            if beyond_chance and (correlation := products.sum() / (lags * (z @ z))) > least:
                found.append(float(correlation))
    return max(found)


def is_sorted_by_target(y: Array, predictions: Array) -> bool:
    """Whether the (n, k) targets run in order, more so than a sweep of the inputs would make them.
    Residuals then come in runs by construction."""
    if ((y == 0) | (y == 1)).all():  # classes in blocks
        return bool(np.count_nonzero(np.diff(y, axis=0).any(axis=1)) < 2 * y.shape[1])
    return any(
        _reversals(actual) <= min(_SORTED, _reversals(predicted) / 2)
        for actual, predicted in zip(y.T, predictions.T, strict=True)
    )


def _reversals(values: Array) -> float:
    """The share of the steps that go against the usual direction."""
    steps = np.diff(values)
    return min(int(np.sum(steps > 0)), int(np.sum(steps < 0))) / max(int(np.sum(steps != 0)), 1)


def aged(predictions: Array, data: Dataset, folds: Folds, residuals: Array) -> Array:
    """The folds' predictions, with each fold's mean error grown as the drift would grow it by
    the horizon. `residuals` are a model's on all the rows. Rows without an order don't age."""
    if data.order is None or len(data) < 4 * _BLOCKS[0]:
        return predictions
    ranked = np.argsort(data.order, kind="stable")
    power, age = _drift_exponent(residuals[ranked]), np.argsort(ranked) / len(data)
    pieces, start = [], 0
    for train, test in folds:
        piece, start = predictions[start : start + len(test)], start + len(test)
        # The fold's rows are spread over the horizon. Distances are from the training rows' middle.
        ahead = HORIZON * (age[test] - age[test].min()) / (np.ptp(age[test]) or 1.0)
        further = (0.5 + ahead[:, None]) / max(age[test].mean() - age[train].mean(), 0.1)
        offset = np.average(piece - data.y[test], axis=0, weights=data.weights[test])
        pieces.append(piece + offset * (np.maximum(further, 1.0) ** power - 1))
    return np.vstack(pieces)


def inputs_drift(data: Dataset) -> bool:
    """Whether later rows are likely to bring inputs unlike the earlier ones."""
    if data.order is None:
        return False
    columns = np.nan_to_num(data.X - np.fmin.reduce(data.X, axis=0)).T
    return any(effective_rows(each, data) < _SLOW * len(data) for each in columns)


def _drift_exponent(residuals: Array) -> Array:
    """(k,) slopes of Allan's deviation against the length of a block: 1 for a steady drift, ½ for
    a random walk, and 0 for errors that settle. So few blocks can't rule out a walk, so it is
    never taken as 0."""
    variances = [
        np.mean(
            np.diff([b.mean(axis=0) for b in np.array_split(residuals, n)], axis=0) ** 2, axis=0
        )
        for n in _BLOCKS
    ]
    logs = np.log(np.array(variances) + 1e-300) / 2
    return np.asarray(
        np.polyfit(-np.log(_BLOCKS), logs, 1, w=np.sqrt(_BLOCKS - 1))[0].clip(_LEAST_EXPONENT, 1)
    )
