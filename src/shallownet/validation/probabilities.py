"""Turning class scores into probabilities that hold on rows not seen in training."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax, softmax

from shallownet.arrays import Array
from shallownet.fitting.rows import Dataset
from shallownet.functions import Activation, Function, Model, Scale, Softmax

_EVIDENCE = 2.0  # the gain in held-out log likelihood that a correction must bring
_LOG_FACTORS = (-3, 5)  # from next to no trust in the scores, to a hard decision
_UNEVEN = 1.5  # classes whose sizes are within this factor need no offsets


def evenness(rows: Dataset, weighted: bool = True) -> float:
    """What a row of classes tells, beside one of two equally common ones. With 1% of the rows in
    one of two classes it is 0.04, and any model's Brier score is as much smaller."""
    shares = np.average(rows.y, axis=0, weights=rows.weights if weighted else None)
    return float(np.clip(2 * (1 - shares @ shares), 1 / len(rows), 1.0))


def sharpness(scores: Array, rows: Dataset, shares: Array | None = None, n_rows: int = 0) -> float:
    """The factor t for which softmax(t·scores) best predicts the rows' classes.

    `scores` is (n, classes), or (models, n, classes) for models that are mixed by `shares`.
    """
    labels = _smoothed(rows, n_rows or len(rows))

    def loss(log_factor: float) -> float:
        p = softmax(np.exp(log_factor) * scores, axis=-1)
        p = p if shares is None else np.tensordot(shares, p, 1)
        return -float(rows.weights @ (labels * np.log(p + 1e-300)).sum(axis=1))

    return float(np.exp(minimize_scalar(loss, bounds=_LOG_FACTORS, method="bounded").x))


def platt_scaling(scores: Array, rows: Dataset) -> tuple[float, Array]:
    """The factor t and the (classes,) offsets b for which softmax(t·scores + b) best predicts the
    rows' classes.

    With a factor alone, a rare class can't be both rare and well told apart. The offsets are a
    multiple of the classes' log shares, and are 0 unless the rows clearly call for them.
    """
    factor, (n_rows, k) = sharpness(scores, rows), rows.y.shape
    labels, weights = _smoothed(rows, n_rows), rows.weights / rows.weights.sum()
    rarity = np.log(weights @ labels)
    rarity -= rarity.mean()
    if np.ptp(rarity) < np.log(_UNEVEN):
        return factor, np.zeros(k)
    # What the mean scores hold of the rarity is taken out, or t and b would be hard to tell apart.
    held = weights @ scores @ rarity / (rarity @ rarity)
    rest = scores - held * rarity

    def loss(point: Array) -> tuple[float, Array]:
        t, multiple = np.exp(point[0]), point[1]
        logs = log_softmax(t * rest + multiple * rarity, axis=1)
        errors = n_rows * weights[:, None] * (np.exp(logs) - labels)
        slopes = np.array([t * np.sum(errors * rest), errors.sum(axis=0) @ rarity])
        return -n_rows * float(weights @ (labels * logs).sum(axis=1)), slopes

    start = np.array([np.log(factor), factor * held])
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[_LOG_FACTORS, (None, None)])
    if not loss(start)[0] - best.fun > _EVIDENCE:
        return factor, np.zeros(k)
    factor = float(np.exp(best.x[0]))
    return factor, (best.x[1] - factor * held) * rarity


def _smoothed(rows: Dataset, n_rows: int) -> Array:
    """Laplace's rule of succession keeps a factor finite when no row is misclassified. Its two
    imagined rows are shared among the classes: one for each of many would blur every label."""
    return np.asarray((n_rows * rows.y + 2 / rows.y.shape[1]) / (n_rows + 2))


def recalibrated(model: Model, probabilities: Array, rows: Dataset) -> Model:
    """The classifier, sharpened or softened if its held-out probabilities show that it must be."""
    return replace(model, function=model.function.then(*correction(probabilities, rows).stages))


def correction(probabilities: Array, rows: Dataset) -> Function:
    """From a classifier's held-out probabilities for these rows, to ones that hold on them."""
    n_distinct = len(rows.merged())  # to the evidence, copies of a row are one
    logs = Activation("log").forward(np.maximum(probabilities, 1e-6))
    factor, k = sharpness(logs, rows, n_rows=n_distinct), logs.shape[1]
    after = np.log(softmax(factor * logs, axis=1) + 1e-6)
    if (
        rows.weights @ np.sum(rows.y * (after - logs), axis=1)
        < _EVIDENCE * rows.weights.sum() / n_distinct
    ):
        return Function(k, ())
    stages = Activation("log"), Scale(np.zeros(k), np.full(k, factor), np.zeros(k)), Softmax()
    return Function(k, stages)
