"""Turning class scores into probabilities that hold on rows not seen in training."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from shallownet.arrays import Array
from shallownet.fitting.rows import Dataset
from shallownet.functions import Activation, Function, Model, Scale, Softmax

_EVIDENCE = 2.0  # the gain in held-out log likelihood that a correction must bring


def sharpness(scores: Array, rows: Dataset, shares: Array | None = None, n_rows: int = 0) -> float:
    """The factor t for which softmax(t·scores) best predicts the rows' classes.

    `scores` is (n, classes), or (models, n, classes) for models that are mixed by `shares`.
    """
    # Laplace's rule of succession keeps t finite when no row is misclassified.
    n_rows = n_rows or len(rows)
    labels = (n_rows * rows.y + 1) / (n_rows + rows.y.shape[1])

    def loss(log_factor: float) -> float:
        p = softmax(np.exp(log_factor) * scores, axis=-1)
        p = p if shares is None else np.tensordot(shares, p, 1)
        return -float(rows.weights @ (labels * np.log(p + 1e-300)).sum(axis=1))

    return float(np.exp(minimize_scalar(loss, bounds=(-3, 5), method="bounded").x))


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
