"""Estimators whose fit starts from a given network, and keeps its shape and its scaling."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import validate_data

from shallownet import progress
from shallownet.arrays import Array
from shallownet.errors import InputError, notice
from shallownet.families.continued.training import trained
from shallownet.families.table.estimator import TableEstimator
from shallownet.fitting.checks import check_groups, check_order, check_weights, generator
from shallownet.fitting.estimator import transactional
from shallownet.fitting.monitor import Deadline
from shallownet.fitting.rows import Dataset
from shallownet.functions import Encode, Function, Input, Model
from shallownet.functions.inputs import as_matrix

_MOST_ROWS = 20_000  # several for each weight of the largest network
_SUFFIX = "\nTrained further on"


class Continued(TableEstimator):
    """Train the weights of `network` further. The centers of radial units stay where they are.

    Args:
        network: a Model. The columns of X are its inputs, in their order.
        max_time: seconds after which the fit ends with what it has.
        random_state: a seed, for the sample of a long table.
    """

    reads_columns = True

    def __init__(
        self, network: Model, max_time: float | None = None, random_state: Any = None
    ) -> None:
        self.network = network
        self.max_time = max_time
        self.random_state = random_state

    @transactional
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, order: Any = None
    ) -> Self:
        validate_data(self, X, skip_check_array=True)
        x, n = as_matrix(X, self.network.inputs, self.network.by_name), len(X)
        model, rng = _widened(self.network, x), generator(self.random_state)
        carried = check_weights(sample_weight, n), check_groups(groups, n), check_order(order, n)
        rows = Dataset(model.matrix(X), self._outputs(y), *carried)
        rows = rows[rows.weights > 0].sample(_MOST_ROWS, rng)
        with progress.stage("training", 0.0, 1.0):
            deadline = Deadline(self.max_time)
            function, steps = trained(model.function, rows, model.probabilities, deadline)
        self.model_ = replace(
            model,
            function=function,
            uncertainty=None,
            assessment=None,
            support=None,
            description=f"{model.description.partition(_SUFFIX)[0]}{_SUFFIX} {len(rows):,} rows, "
            f"in {steps} steps of Levenberg-Marquardt.",
        )
        notice(
            "Training goes on from the network's weights. If it has seen these rows before, its "
            "error on new rows may be larger than the held-out error says."
        )
        return self

    def _outputs(self, y: Any) -> Array:
        classes = self.network.classes
        if classes is None:
            return np.asarray(y, dtype=float).reshape(len(y), -1)
        self.classes_ = classes
        labels = Input(self.network.targets[0], categories=tuple(map(str, classes)))
        codes = labels.numbers(pd.Series(y).astype(object))
        if np.isnan(codes).any():
            raise InputError(f"Data row {np.isnan(codes).argmax() + 1} has no class.")
        return np.asarray(np.eye(len(classes))[codes.astype(int)])


class ContinuedRegressor(RegressorMixin, Continued):
    pass


class ContinuedClassifier(ClassifierMixin, Continued):
    pass


def _widened(model: Model, x: Array) -> Model:
    """With ranges that take in these rows. Like any fitted model, it fills gaps with medians."""
    inputs = []
    for each, column in zip(model.inputs, x.T, strict=True):
        values = column[np.isfinite(column)]
        if each.categories or not values.size:
            inputs.append(each)
            continue
        both = np.r_[values, [end for end in (each.low, each.high) if end is not None]]
        inputs.append(replace(each, low=both.min(), high=both.max(), typical=np.median(values)))
    function = model.function
    if not model.fills_gaps and not any(each.categories for each in inputs):
        fill = Encode(np.array([each.typical or 0.0 for each in inputs]), np.zeros(len(inputs)))
        function = Function(len(inputs), (fill, *function.stages))
    return replace(model, function=function, inputs=tuple(inputs))
