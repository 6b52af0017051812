"""One estimator trained on a table's rows, as a Model that takes the table's own columns."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from shallownet.arrays import Array
from shallownet.families.table.coded_table import CodedTable
from shallownet.families.table.coding import described
from shallownet.families.table.features import FeaturePlan, features_of
from shallownet.families.table.transforms import TRANSFORMS, to_the_mean
from shallownet.fitting.estimator import Schema
from shallownet.fitting.rows import Dataset
from shallownet.functions import Affine, Function, Input, Model
from shallownet.validation.uneven_noise import NoiseLaw

#: The factor from medians to means is taken on so many rows. Its error is then under 1%, even
#: where the noise is as large as the target.
_ROWS_FOR_THE_MEAN = 50_000
#: Stands for a prediction that is not finite. Its square is still a number.
HUGE = 1e150


@dataclass(frozen=True, eq=False)
class Fitted:
    """A trained estimator, whose inputs may be features, and its model of the table's columns.

    Attributes:
        noise_rows: gives a table's rows on the scale on which the noise enters, if that is another.
        textbook: gives the model with the textbook's intervals, if the estimator knows them best.
        slopes: from rows as the model takes them, its derivatives by its parameters, if it is
            least squares on a fixed form.
        noise_law: the law by which its rows were weighted, if they were.
    """

    estimator: Any
    model: Model
    noise_rows: Callable[[CodedTable], Dataset] | None = None
    textbook: Callable[[], Model] | None = None
    slopes: Callable[[Array], Array] | None = None
    noise_law: NoiseLaw | None = None

    def outputs(self, table: CodedTable, rows: Array | slice = slice(None)) -> Array:
        """(n, k) predictions, or a probability for each of the table's classes."""
        model, X = self.model, self.matrix(table, rows)
        if table.classes is None or model.classes is None:
            with np.errstate(all="ignore"):
                return np.nan_to_num(model.function(X), nan=HUGE).clip(-HUGE, HUGE)
        if not model.probabilities:
            return np.asarray(model.on_codes().predict(X)[:, None] == table.classes, dtype=float)
        return np.asarray(model.function(X) @ (model.classes[:, None] == table.classes))

    def matrix(self, table: CodedTable, rows: Array | slice = slice(None)) -> Array:
        """The rows as the model's function takes them."""
        if _coding(table.inputs) == _coding(self.model.inputs):
            return np.asarray(table.data.X[rows])
        return table[rows].coded_for(self.model.inputs).data.X


def train_on_features(
    estimator: Any,
    table: CodedTable,
    rows: Array | slice,
    layout: FeaturePlan,
    transform: str = "none",
) -> Fitted:
    """Trains `estimator` itself, on these rows' features."""
    data, classes, targets = table.data[rows], table.classes, table.targets
    inputs = described(table.inputs, data)
    scaled = replace(data, y=TRANSFORMS[transform].forward(data.y))
    features = features_of(scaled, inputs, layout, has_intercept(estimator))
    if classes is not None:
        present = data.y.any(axis=0)
        scaled, classes = replace(scaled, y=data.y[:, present]), classes[present]
    if table.directions and "monotonic_cst" in estimator.get_params():
        signs = [table.directions[j] if j >= 0 else 0 for j in features.sources]
        estimator.set_params(monotonic_cst=signs)
    if transform != "none":  # so that its summary doesn't pass for one in the target's units
        targets = tuple(f"{transform}({name})" for name in targets)
    scaled = replace(scaled, X=features.matrix)
    schema = Schema.of(scaled, tuple(features.names), targets, classes)
    inner = estimator.train(scaled, replace(schema, flat=table.flat))
    model = replace(
        behind(features.function, inputs, inner), by_name=table.by_name, targets=table.targets
    )
    if transform != "none":
        model = transformed_back(model, transform, data)
    slopes = None
    if transform == "none" and hasattr(estimator, "slopes"):
        slopes = partial(_slopes, estimator, features.function)
    return Fitted(estimator, _with_all_classes(model, table.classes), slopes=slopes)


def has_intercept(estimator: Any) -> bool:
    """Whether it is least squares with a constant term, which stands in for each first category."""
    return bool(getattr(estimator, "fit_intercept", False) and hasattr(estimator, "degree"))


def behind(features: Function, inputs: tuple[Input, ...], inner: Model) -> Model:
    """A model of the features, as one of the columns that they are made from."""
    return replace(
        inner,
        function=features.then(*inner.function.stages),
        inputs=inputs,
        uncertainty=inner.uncertainty and inner.uncertainty.behind(features),
        support=None,
        examples=None,
    )


def transformed_back(model: Model, transform: str, data: Dataset) -> Model:
    """The model of a transformed target, in the target's own units."""
    function = model.function.then(*TRANSFORMS[transform].back)
    rows = data.sample(_ROWS_FOR_THE_MEAN, np.random.default_rng(0))
    if (factor := to_the_mean(transform, rows.y, function(rows.X), rows.weights)) is not None:
        function = function.then(factor)
    what = "median" if factor is None else "mean"
    text = f"{model.description}\nFitted to the {transform} of the target; it predicts the {what}"
    # The rough intervals stay: a calibration takes only their leverage, which has no scale.
    return replace(model, function=function, description=text)


def _slopes(estimator: Any, features: Function, X: Array) -> Array:
    return np.asarray(estimator.slopes(features(X)))


def _with_all_classes(model: Model, classes: Array | None) -> Model:
    """A class that the training rows lack gets a probability of 0."""
    if not model.probabilities or classes is None or model.classes is None:
        return model
    if len(model.classes) == len(classes):
        return model
    spread = Affine(1.0 * (model.classes[:, None] == classes), np.zeros(len(classes)))
    return replace(model, function=model.function.then(spread), classes=classes)


def _coding(inputs: tuple[Input, ...]) -> list[tuple[str, tuple[str, ...]]]:
    return [(column.name, column.categories) for column in inputs]
