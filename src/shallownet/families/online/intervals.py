"""The intervals of an adaptive filter's `fit`: least squares' own, put to the calibrator."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shallownet.families.online import policy
from shallownet.families.online.lms_epochs import Whitening
from shallownet.fitting.rows import Dataset
from shallownet.fitting.scaling import Moments
from shallownet.functions import Function, Model, Uncertainty
from shallownet.functions.combinators import constant
from shallownet.functions.uncertainty import squared_norm
from shallownet.validation.calibrator import MOST_ROWS, least_squares_intervals


@dataclass(frozen=True, eq=False)
class Calibration:
    """What a fit keeps until its intervals are needed: its settings, and a sample of its rows.

    The noise is measured on the filter's own residuals, so it includes what was left unfitted.
    """

    unfitted: Any
    sample: Dataset
    n_rows: int

    @classmethod
    def of(cls, estimator: Any, data: Dataset) -> "Calibration":
        size = max(MOST_ROWS, policy.ROWS_PER_INPUT * data.X.shape[1])
        # Indexing copies the rows, which the user may go on to overwrite.
        chosen = np.random.default_rng(0).choice(len(data), min(size, len(data)), replace=False)
        unfitted = type(estimator)(**estimator.get_params())
        return cls(unfitted, data[np.sort(chosen)], len(data))

    def __call__(self, model: Model) -> Model:
        rough, rows = self.with_t_interval(model), self.sample
        return least_squares_intervals(rough, rows, rows.weights.mean(), self.unfitted)

    def with_t_interval(self, model: Model) -> Model:
        rows, n = self.sample, self.n_rows
        rank, leverage = self._leverage()
        if n <= rank:
            return model
        residuals = rows.y - model.function(rows.X)
        noise = np.sqrt(rows.weights @ residuals**2 / rows.weights.sum() * n / (n - rank))
        return replace(
            model,
            uncertainty=Uncertainty.of_least_squares(rows.X.shape[1], noise, n - rank, leverage),
            description=f"{model.description}\nResidual standard deviation: {noise[0]:.4g}.",
        )

    def _leverage(self) -> tuple[int, Function]:
        """The number of independent weights, and x -> the line's variance over the noise's."""
        rows, n, intercept = self.sample, self.n_rows, bool(self.unfitted.fit_intercept)
        d = rows.X.shape[1]
        if d > policy.MOST_INPUTS_FOR_LEVERAGE:
            return d + intercept, constant(d, np.array([(d + intercept) / n]))
        scale, rotation = Whitening.of(rows, Moments.of(rows.X, rows.weights), intercept)
        root = np.column_stack([rotation, np.zeros(d)]) / math.sqrt(n)
        shift = np.r_[np.zeros(rotation.shape[1]), math.sqrt(intercept / n)]
        return rotation.shape[1] + intercept, Function(d, (scale, *squared_norm(root, shift)))


def remembered(data: Dataset, forgetting: float) -> Dataset:
    """The last rows, as many as would weigh like all of them under this forgetting."""
    if forgetting == 1:
        return data
    return data[-max(round((1 + forgetting) / (1 - forgetting)), data.X.shape[1] + 3) :]
