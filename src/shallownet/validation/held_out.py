"""Predictions for rows that a fit did not see."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from shallownet import progress
from shallownet.arrays import Array
from shallownet.errors import ShallownetError
from shallownet.fitting.estimator import Schema
from shallownet.fitting.monitor import Deadline
from shallownet.fitting.rows import Dataset
from shallownet.functions import Function, Model
from shallownet.validation import plan
from shallownet.validation.cross_validation import FoldFit, held_out_rows, on_every_fold
from shallownet.validation.drift import aged

_PROBES = 60


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Rows with their (n, k) predictions by fits that had not seen them.

    `leverage` is what those fits took the curve's variance to be there, over the noise's.
    """

    rows: Dataset
    predictions: Array
    leverage: Array

    @classmethod
    def of(cls, model: Model, rows: Dataset) -> "HeldOut":
        return cls(rows, center_of(model)(rows.X), _variance(model, rows.X) - 1)

    @classmethod
    def on_folds(
        cls, model: Model, data: Dataset, folds: plan.Folds, predictions: Array, fits: list[Model]
    ) -> "HeldOut":
        """For a final model, from the `fits` on the folds, if their leverage is like its own.

        A fit's variance gives only the shape: its level is matched to the model's at points
        between the rows, where neither has seen data.
        """
        rows = data[held_out_rows(folds)]
        if data.order is not None:
            predictions = aged(predictions, data, folds, data.y - center_of(model)(data.X))
        if model.uncertainty is None or not fits:
            return cls(rows, predictions, np.zeros(predictions.shape))
        a, b = data.X[np.random.default_rng(0).integers(len(data), size=(2, _PROBES))]
        probes = np.where([bool(each.categories) for each in model.inputs], a, 0.7 * a + 0.3 * b)
        usual = _variance(model, probes)
        variances = [
            _variance(fit, data.X[test]) * np.median(usual / _variance(fit, probes), axis=0)
            for fit, (_, test) in zip(fits, folds, strict=True)
        ]
        return cls(rows, predictions, np.maximum(np.vstack(variances) - 1, 0.0))

    @classmethod
    def one_at_a_time(cls, model: Model, rows: Dataset, mean_weight: float) -> "HeldOut":
        """For training rows of a least-squares fit: left out, a residual e becomes e / (1 − h)."""
        seen = cls.of(model, rows)
        slack = np.maximum(1 - seen.leverage * rows.weights[:, None] / mean_weight, 1e-6)
        return cls(rows, rows.y - seen.residuals / slack, seen.leverage / slack)

    @property
    def residuals(self) -> Array:
        return np.asarray(self.rows.y - self.predictions)

    def __getitem__(self, rows: Array) -> "HeldOut":
        return HeldOut(self.rows[rows], self.predictions[rows], self.leverage[rows])


def center_of(model: Model) -> Function:
    """The model's function up to where the noise enters."""
    stages = model.function.stages
    cut = len(stages) - (model.uncertainty.link_stages if model.uncertainty else 0)
    return Function(model.function.n_inputs, stages[:cut])


def _variance(model: Model, X: Array) -> Array:
    """1 + leverage, by the model's rough intervals."""
    if model.uncertainty is None:
        return np.ones((len(X), model.function.n_outputs))
    noise = model.uncertainty.noise_variance(X[:1])
    return np.asarray(1 + model.uncertainty.curve_variance(X) / np.where(noise > 0, noise, np.inf))


def cross_validated(estimator: Any, model: Model, data: Dataset) -> HeldOut | None:
    """Held-out predictions of a regressor's clones on the plan's folds, if there can be any."""
    try:
        folds = plan.folds(data, plan.fold_count(data), False, np.random.default_rng(0))
        with progress.stage("calibrating"):
            learner = partial(_on_fold, estimator, data)
            trial = on_every_fold("refit", learner, folds, getattr(estimator, "n_jobs", 1))
    except ShallownetError:
        return None
    fits = [fit.fitted for fit in trial.fits]
    return HeldOut.on_folds(model, data, folds, trial.outputs(), fits)


def _on_fold(estimator: Any, data: Dataset, train: Array, test: Array, _: Deadline) -> FoldFit:
    model = clone(estimator).train(data[train], Schema.of(data[train]))
    return FoldFit(model, center_of(model)(data.X[test]))
