"""Any estimator, on a table with text columns and missing values."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from shallownet.arrays import Array
from shallownet.families.table.coding import Coded, described
from shallownet.families.table.features import FeaturePlan, features_of
from shallownet.families.table.fit import behind, has_intercept
from shallownet.fitting.checks import as_input_errors, check_groups, check_order, check_weights
from shallownet.fitting.estimator import Estimator, fit_with_plan, transactional
from shallownet.fitting.rows import Dataset
from shallownet.functions import Function, Model
from shallownet.functions.inputs import plain
from shallownet.tables.blocks import is_streamed
from shallownet.validation.calibrator import calibration_rows
from shallownet.validation.plan import rows_of
from shallownet.validation.support import with_gaps, with_support


def lenient(model: Model) -> Model:
    """The model that takes any new category as a gap."""
    return replace(model, inputs=tuple(replace(each, open_ended=True) for each in model.inputs))


def _as_numbers(y: Any, n_rows: int, classify: bool) -> Array:
    """Targets for the means of categories. If they are unfit, the estimator will say why."""
    nothing = np.zeros((n_rows, 1))
    with suppress(TypeError, ValueError):
        if len(y) == n_rows and not np.iscomplexobj(y):
            return np.nan_to_num(rows_of(nothing, y, classify).y)
    return nothing


def _calibrated(estimator: Any, features: Function, X: Array, rough: Model) -> Model:
    """The estimator's own intervals, widened for gaps, and the support of the table's columns."""
    model = replace(behind(features, rough.inputs, estimator.model_), by_name=rough.by_name)
    return with_gaps(with_support(model, X), X)


class TableEstimator(Estimator):
    """An estimator whose Model encodes categories and fills gaps itself."""

    def _coded(self, X: Any) -> Coded:
        coded = Coded.of(X)
        validate_data(self, X, skip_check_array=True)
        return coded

    def _query(self, X: Any) -> Any:
        check_is_fitted(self)
        if is_streamed(X) or isinstance(X, dict):
            return X
        X = plain(X)
        X = X if hasattr(X, "columns") or self._has_categories else Coded.of(X).matrix
        with as_input_errors():
            return validate_data(self, X, skip_check_array=True, reset=False)

    def _score(self, X: Any, y: Any, sample_weight: Any) -> float:
        """A new category counts as a gap, so that a rare one can be held out."""
        rows, measure = self._query(X), accuracy_score if is_classifier(self) else r2_score
        return float(
            measure(y, lenient(self._plain_model).predict(rows), sample_weight=sample_weight)
        )

    @property
    def _has_categories(self) -> bool:
        return any(each.categories for each in self._plain_model.inputs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class Tabular(TableEstimator):
    """Fit a shallownet estimator to a table as it comes.

    Each text column becomes one indicator per category. A gap takes the column's median, or its
    commonest category. Where gaps outnumber every category, or there is only one, they are a
    category of their own. These rules are part of the model, and are saved and exported with it.

    Args:
        estimator: The estimator to fit. It is cloned.

    Attributes:
        estimator_: The fitted clone, whose inputs are the encoded columns.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    @transactional
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, order: Any = None
    ) -> Self:
        coded = self._coded(X)
        n = len(coded.matrix)
        carried = check_weights(sample_weight, n), check_groups(groups, n), check_order(order, n)
        data = Dataset(coded.matrix, _as_numbers(y, n, is_classifier(self)), *carried)
        inputs, estimator = described(coded.inputs, data), clone(self.estimator)
        layout = FeaturePlan.of(data, inputs, "plain")
        features = features_of(data, inputs, layout, has_intercept(estimator))
        self.estimator_ = fit_with_plan(
            estimator, pd.DataFrame(features.matrix, columns=features.names), y, data
        )
        rough = behind(features.function, inputs, estimator.rough_model)
        self.model_ = replace(rough, by_name=coded.by_name)
        seen = calibration_rows(data[data.weights > 0]).X
        self._calibrate_on_demand(partial(_calibrated, estimator, features.function, seen))
        if is_classifier(self):
            self.classes_ = self.estimator_.classes_
        return self

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """(n, classes) probabilities, in the order of `classes_`."""
        rows = self._query(X)
        return self._plain_model.predict_proba(rows)

    def predict_interval(
        self, X: Any, level: float = 0.95, *, of_mean: bool = False, simultaneous: bool = False
    ) -> tuple[Array, Array]:
        """Lower and upper limits for a new observation, or for the curve itself if `of_mean`."""
        rows = self._query(X)
        return self.model_.predict_interval(rows, level, of_mean=of_mean, simultaneous=simultaneous)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² for a regressor, and accuracy for a classifier."""
        return self._score(X, y, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.estimator_type, tags.target_tags = inner.estimator_type, inner.target_tags
        tags.classifier_tags, tags.regressor_tags = inner.classifier_tags, inner.regressor_tags
        return tags
