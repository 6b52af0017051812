"""What every estimator shares: a safe `fit`, one door for data, and prediction by its Model."""

from collections.abc import Callable
from contextvars import Context
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any, ClassVar, TypeVar, cast

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import get_tags
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, has_fit_parameter, validate_data

from shallownet import progress
from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.fitting.checks import (
    as_input_errors,
    check_groups,
    check_order,
    check_weights,
    column_names,
    distinct_classes,
    is_named,
    refuse_text,
)
from shallownet.fitting.rows import Dataset, Rows
from shallownet.fitting.scaling import Moments, moments
from shallownet.fitting.sources import open_source
from shallownet.functions import Function, Input, Model, Uncertainty
from shallownet.functions.inputs import check_units, default_names, plain, require_finite
from shallownet.tables.blocks import is_dask, is_path, is_streamed
from shallownet.tables.units import units_of

F = TypeVar("F", bound=Callable[..., Any])


def transactional(fit: F) -> F:
    """Undo a fitting method's assignments if it fails, and show progress if `verbose`.

    State that is changed in place is not restored, so work on a copy and assign it.
    """

    @wraps(fit)
    def guarded(self: Any, *args: Any, **kwargs: Any) -> Any:
        before = dict(vars(self))
        try:
            with progress.shown(bool(getattr(self, "verbose", False))):
                return fit(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(F, guarded)


@dataclass(frozen=True, eq=False)
class Schema:
    """What the door learned about the training data, and puts around a fitted function."""

    input_names: tuple[str, ...]
    target_names: tuple[str, ...]
    by_name: bool
    flat: bool
    classes: Array | None
    inputs: Moments
    targets: Moments
    units: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        data: Dataset,
        input_names: tuple[str, ...] = (),
        target_names: tuple[str, ...] = (),
        classes: Array | None = None,
    ) -> "Schema":
        """For rows that are already checked. Columns without names are x1, x2 and so on."""
        k = 1 if classes is not None else data.y.shape[1]
        return cls(
            input_names or default_names(data.X.shape[1]),
            target_names or (("y",) if k == 1 else default_names(k, "y")),
            bool(input_names),
            k == 1,
            classes,
            *moments(data),
        )

    def extended(self, more: "Schema") -> "Schema":
        """After further rows, as in `partial_fit`."""
        return replace(self, inputs=self.inputs + more.inputs, targets=self.targets + more.targets)

    def shaped(self, by_output: Array) -> Any:
        """One item per output, or the item itself if y had one dimension."""
        return by_output[0] if self.flat else by_output

    def model(
        self,
        function: Function,
        description: str,
        uncertainty: Uncertainty | None = None,
        probabilities: bool = False,
    ) -> Model:
        seen, units = self.inputs, self.units
        inputs = map(Input, self.input_names, seen.low, seen.high, seen.mean)
        target_units = tuple(units.get(name, "") for name in self.target_names)
        return Model(
            function,
            tuple(replace(each, unit=units.get(each.name, "")) for each in inputs),
            self.target_names,
            by_name=self.by_name,
            flat=self.flat,
            classes=self.classes,
            probabilities=probabilities,
            uncertainty=uncertainty,
            description=description,
            target_units=target_units if any(target_units) else (),
        )


@dataclass
class DeferredModel:
    """A model that is calibrated when first asked for, since that may cost more than its fit."""

    rough: Model
    calibrate: Callable[[Model], Model] | None = None
    _calibrated: Model | None = None

    def finished(self) -> Model:
        if (calibrate := self.calibrate) is not None:
            # In an empty context, since whichever fit is running by now has no say in this one.
            self._calibrated, self.calibrate = Context().run(calibrate, self.rough), None
        return self._calibrated or self.rough

    def __reduce__(self) -> tuple[Any, ...]:
        return DeferredModel, (self.finished(),)  # so that no training rows are pickled


def fit_with_plan(estimator: Any, X: Any, y: Any, data: Dataset) -> Any:
    """The estimator, fitted with as much of these rows' weights, groups and order as it takes."""
    carried = {"groups": data.groups, "order": data.order}
    extras = {k: v for k, v in carried.items() if v is not None and has_fit_parameter(estimator, k)}
    if (data.weights != 1).any():
        extras["sample_weight"] = data.weights
    return estimator.fit(X, y, **extras)


def fitted_to(estimator: Any, data: Dataset, schema: Schema) -> Any:
    """The estimator after its public `fit` to checked rows."""
    X = pd.DataFrame(data.X, columns=schema.input_names) if schema.by_name else data.X
    targets = data.y if schema.classes is None else schema.classes[data.y.argmax(axis=1)]
    y = pd.DataFrame(targets, columns=schema.target_names)
    return fit_with_plan(estimator, X, y.iloc[:, 0] if schema.flat else y, data)


class Estimator(BaseEstimator):
    """A subclass's `fit` checks the data, trains, and sets `model_`. Everything else reads that."""

    #: Whether it is least squares on given terms, whose form is trusted beyond the data.
    has_fixed_form: ClassVar[bool] = False
    #: Whether it takes a table's own columns by name, rather than features that are made of them.
    reads_columns: ClassVar[bool] = False
    #: Whether its `fit` takes rows outside memory.
    streams: ClassVar[bool] = False
    _deferred: DeferredModel

    @property
    def model_(self) -> Model:
        return self._deferred.finished()

    @model_.setter
    def model_(self, model: Model) -> None:
        self._deferred = DeferredModel(model)

    @property
    def _plain_model(self) -> Model:
        """Enough to predict. An online learner defers nothing, and builds `model_` itself."""
        return self._deferred.rough if hasattr(self, "_deferred") else self.model_

    @property
    def rough_model(self) -> Model:
        """The model with the family's own idea of its intervals, which nothing has checked."""
        return self._plain_model

    @property
    def splits_targets(self) -> bool:
        """Whether these settings leave it free to give each target a fit of its own."""
        return False

    def train(self, data: Dataset, schema: Schema) -> Model:
        """Fit to rows that are already checked, with no guess about them and no calibration.

        This is what cross-validation and the automatic choice call. It returns `rough_model`.
        """
        self.n_features_in_ = len(schema.input_names)
        if schema.by_name:
            self.feature_names_in_ = np.array(schema.input_names, dtype=object)
        if schema.classes is not None:
            self.classes_: Array = schema.classes
        self._train(data, schema)
        return self.rough_model

    def _train(self, data: Dataset, schema: Schema) -> None:
        """A family whose `fit` does no more than train need not override this."""
        fitted_to(self, data, schema)

    def _calibrate_on_demand(self, calibrate: Callable[[Model], Model]) -> None:
        self._deferred = DeferredModel(self.rough_model, calibrate)

    @property
    def function_(self) -> Function:
        return self._plain_model.function

    def predict(self, X: Any) -> Array:
        """Predictions of shape (n,) or (n, k), or (n,) class labels."""
        rows = self._query(X)
        return self._plain_model.predict(rows)

    def gradient(self, X: Any) -> Array:
        """d output / d input in the user's units: (n, d), or (n, k, d) for k outputs."""
        rows = self._query(X)
        return self._plain_model.gradient(rows)

    def summary(self) -> str:
        """What was fitted, how well, and why it stopped."""
        check_is_fitted(self)
        return self._plain_model.summary()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_deferred")

    def _query(self, X: Any) -> Any:
        check_is_fitted(self)
        if is_streamed(X):
            return X
        if hasattr(X, "columns"):
            if self._plain_model.by_name and not hasattr(self, "feature_names_in_"):
                return X  # scikit-learn would pass over names such as 450 and 650
            if self._plain_model.by_name and all(isinstance(label, str) for label in X.columns):
                check_units(X, self._plain_model.inputs, X.columns)
        X = plain(X)
        with as_input_errors():  # the Model finds NaN itself, and names the cell
            return validate_data(self, X, dtype=np.float64, reset=False, ensure_all_finite=False)

    def _rows(
        self, X: Any, y: Any, sample_weight: Any, groups: Any = None, order: Any = None
    ) -> tuple[Rows, Schema]:
        """The door for estimators that need only `Rows`, which may lie outside memory."""
        if not is_streamed(X):
            return self._dataset(X, y, sample_weight, groups, order)
        if groups is not None or order is not None:
            raise InputError("groups and order need the rows in memory.")
        source = open_source(X, y, sample_weight)
        rows, classes = source.rows(is_classifier(self), getattr(self, "class_weight", None))
        self.n_features_in_ = len(source.input_names)
        self.__dict__.pop("feature_names_in_", None)
        if source.by_name and all(isinstance(name, str) for name in getattr(X, "columns", ())):
            self.feature_names_in_ = np.array(source.input_names, dtype=object)
        if classes is not None:
            self.classes_ = classes
        names = source.input_names, source.target_names
        return rows, Schema(*names, source.by_name, source.flat, classes, *moments(rows))

    def _dataset(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        groups: Any = None,
        order: Any = None,
        *,
        reset: bool = True,
        classes: Any = None,
    ) -> tuple[Dataset, Schema]:
        """Check data in memory, keep its order, and drop rows of weight 0.

        A classifier's labels become indicator columns, `classes_` is set (to `classes` if given)
        and `class_weight` joins the weights. With `reset=False`, X must match the earlier fit.
        """
        if is_path(X) or is_dask(X):
            raise InputError(
                f"{type(self).__name__} with these settings needs its rows in memory. Read them "
                "with shallownet.read_table, or compute the Dask collection."
            )
        if not reset and hasattr(X, "columns") and self.__sklearn_is_fitted__():
            X = X if hasattr(self, "feature_names_in_") else self._plain_model.matrix(X)
        matrix, values = self._arrays(plain(X), y if is_classifier(self) else plain(y), reset)
        if np.ma.is_masked(y):
            raise InputError("Some class labels are masked. Leave out those rows.")
        weights = check_weights(sample_weight, len(matrix))
        flat = values.ndim == 1
        target_names = column_names(y, 1 if flat else values.shape[1], "y")
        input_names = column_names(X, matrix.shape[1], "x")
        if is_classifier(self):
            if getattr(self, "class_weight", None) is not None:
                weights = weights * self._class_weights(values)
            values = self._indicators(values, reset, classes)
        carried = check_groups(groups, len(matrix)), check_order(order, len(matrix))
        data = Dataset(matrix, values.reshape(len(matrix), -1), weights, *carried)
        require_finite(data.X, input_names)
        if not weights.all():
            data = data[check_weights(weights, len(data)) > 0]
        by_name = hasattr(self, "feature_names_in_") or is_named(X, input_names)
        labels = self.classes_ if is_classifier(self) else None
        return data, Schema(
            input_names,
            target_names,
            by_name,
            flat,
            labels,
            *moments(data),
            units_of(X) | units_of(y),
        )

    def _class_weights(self, labels: Array) -> Array:
        with as_input_errors():
            return np.asarray(compute_sample_weight(self.class_weight, labels))

    def _arrays(self, X: Any, y: Any, reset: bool) -> tuple[Array, Array]:
        try:
            with as_input_errors():
                matrix, values = validate_data(
                    self,
                    X,
                    y,
                    reset=reset,
                    dtype=np.float64,
                    order="C",
                    ensure_all_finite=False,
                    multi_output=get_tags(self).target_tags.multi_output,
                )
                if is_classifier(self):
                    check_classification_targets(values)
                else:
                    values = np.ascontiguousarray(values, dtype=np.float64)
        except InputError as error:
            if "could not convert" in str(error):
                refuse_text(X)
            if "y contains" in str(error) and not is_classifier(self):
                _require_finite_targets(y)
            raise
        if not is_classifier(self):
            _require_finite_targets(values)
        return matrix, values

    def _indicators(self, labels: Array, reset: bool, classes: Any) -> Array:
        if reset:
            self.classes_ = distinct_classes(labels if classes is None else classes)
        indicators = labels[:, None] == self.classes_
        known = indicators.any(axis=1)
        if not known.all():
            row = int(known.argmin())
            raise InputError(f"Data row {row + 1}: {labels[row]} is not among {self.classes_}.")
        return np.asarray(indicators, dtype=float)


def _require_finite_targets(y: Any) -> None:
    columns = np.asarray(y, dtype=float).reshape(len(y), -1)
    require_finite(columns, column_names(y, columns.shape[1], "y"))


class Regressor(RegressorMixin, Estimator):
    def predict_interval(
        self, X: Any, level: float = 0.95, *, of_mean: bool = False, simultaneous: bool = False
    ) -> tuple[Array, Array]:
        """Lower and upper limits for a new observation, or for the fitted mean if `of_mean`.

        `simultaneous` limits hold all of a row's targets at once.
        """
        rows = self._query(X)
        return self.model_.predict_interval(rows, level, of_mean=of_mean, simultaneous=simultaneous)


class ScoringClassifier(ClassifierMixin, Estimator):
    def decision_function(self, X: Any) -> Array:
        """The outputs that pick the class: (n, classes), or (n,) for two classes."""
        rows = self._query(X)
        scores = self.function_(self._plain_model.matrix(rows))
        return scores[:, 0] if scores.shape[1] == 1 else scores


class ProbabilisticClassifier(ClassifierMixin, Estimator):
    def predict_proba(self, X: Any) -> Array:
        """(n, classes) probabilities, in the order of `classes_`."""
        rows = self._query(X)
        return self._plain_model.predict_proba(rows)
