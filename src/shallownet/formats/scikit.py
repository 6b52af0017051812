"""Turn a fitted scikit-learn model, with the steps around it, into a Model."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier

from shallownet.errors import InputError, notice
from shallownet.formats.scikit_columns import table_function
from shallownet.formats.scikit_stages import (
    PREDICTORS,
    TABLE_STEPS,
    TRANSFORMERS,
    class_name,
    elementwise,
    flattened,
    refusal,
    require_fitted,
    unknown,
)
from shallownet.functions import Function, Input, Model, Scale, Stage, as_model
from shallownet.functions.inputs import default_names

# Where each wrapper keeps the model that predicts for it.
_WRAPPERS = {
    "GridSearchCV": "best_estimator_",
    "RandomizedSearchCV": "best_estimator_",
    "HalvingGridSearchCV": "best_estimator_",
    "HalvingRandomSearchCV": "best_estimator_",
    "RANSACRegressor": "estimator_",
}


def from_sklearn(fitted: Any) -> Model:
    """Convert a fitted scikit-learn model, so that it saves, loads and exports like our own.

    Linear models, logistic regression, Gaussian naive Bayes, support vector machines, kernel
    ridge regression, partial least squares and MLPs
    convert, alone or within a `Pipeline`, a
    `TransformedTargetRegressor` or a grid search. A `ColumnTransformer` of imputers, scalers and
    encoders may come first, and a shallownet estimator may be the last step.

    Raises:
        InputError: naming the first class or setting that can't be converted.
    """
    model = _model(fitted)
    if hasattr(fitted, "model_"):
        return model
    names = getattr(fitted, "feature_names_in_", None)
    if names is not None and not model.by_name:
        inputs = (replace(x, name=str(name)) for x, name in zip(model.inputs, names, strict=True))
        model = replace(model, inputs=tuple(inputs), by_name=True)
    if hasattr(fitted, "predict_proba") and not model.probabilities:
        notice(f"The converted {type(fitted).__name__} gives labels, but not its probabilities.")
    return replace(model, description=f"Converted from scikit-learn: {model.description}")


def _model(fitted: Any) -> Model:
    name = class_name(fitted)
    if isinstance(fitted, BaseEstimator) and type(fitted).__module__.startswith("shallownet."):
        return as_model(fitted)
    if name == "Pipeline" and (steps := flattened(fitted)):
        return _behind(steps[:-1], _model(steps[-1]))
    if name not in (*PREDICTORS, *_WRAPPERS, "TransformedTargetRegressor"):
        raise unknown(fitted)
    require_fitted(fitted)
    if name in _WRAPPERS:
        if not hasattr(fitted, _WRAPPERS[name]):
            raise refusal(fitted, "refit=False")
        return _model(getattr(fitted, _WRAPPERS[name]))
    if name == "TransformedTargetRegressor":
        model = _untransformed(_model(fitted.regressor_), fitted.transformer_)
        return replace(model, flat=fitted._training_dim == 1)  # no public attribute says so
    head = PREDICTORS[str(name)](fitted)
    function = Function(fitted.n_features_in_, tuple(head.stages))
    classes = fitted.classes_ if is_classifier(fitted) else None
    k, names = function.n_outputs, getattr(fitted, "feature_names_in_", None)
    # Shapes of predictions follow no common rule in scikit-learn, so ask for one.
    row = np.ones((1, function.n_inputs))
    shape = np.shape(fitted.predict(row if names is None else pd.DataFrame(row, columns=names)))
    if classes is not None and len(shape) > 1:
        raise refusal(fitted, "several labels per row")
    return Model(
        function,
        tuple(map(Input, default_names(function.n_inputs))),
        ("y",) if k == 1 or classes is not None else default_names(k, "y"),
        flat=len(shape) == 1,
        classes=classes,
        probabilities=head.probabilities,
        description=" ".join(repr(fitted).split()),
    )


def _behind(transformers: list[Any], model: Model) -> Model:
    """The model that applies `transformers` first."""
    if transformers and any(each.categories for each in model.inputs):
        raise refusal(transformers[-1], "a later step that takes categories")
    ends = [i for i, step in enumerate(transformers, 1) if class_name(step) in TABLE_STEPS]
    n_table_steps = max(ends, default=0)
    for step in reversed(transformers[n_table_steps:]):
        name = class_name(step)
        if name not in TRANSFORMERS:
            raise unknown(step)
        require_fitted(step)
        d = getattr(step, "n_features_in_", len(model.inputs))
        first = Function(d, tuple(TRANSFORMERS[name](step, d)))
        model = _after(first, _inputs_before(first.stages, d, model.inputs), [step], model)
    if not n_table_steps:
        return model
    steps = transformers[:n_table_steps]
    model = _after(*table_function(steps), steps, model)
    return replace(model, by_name=hasattr(steps[0], "feature_names_in_"))


def _after(first: Function, inputs: tuple[Input, ...], steps: list[Any], model: Model) -> Model:
    return replace(
        model,
        function=first.then(*model.function.stages),
        inputs=inputs,
        by_name=False,
        uncertainty=model.uncertainty and model.uncertainty.behind(first),
        support=model.support and first.then(*model.support.stages),
        examples=None,
        description=", then ".join([*(type(step).__name__ for step in steps), model.description]),
    )


def _inputs_before(
    stages: tuple[Stage, ...], d: int, after: tuple[Input, ...]
) -> tuple[Input, ...]:
    """Training ranges carry back through scalers, and through nothing else."""
    scales = [stage for stage in stages if isinstance(stage, Scale)]
    if len(scales) < len(stages) or after[0].low is None:
        return tuple(map(Input, default_names(d)))
    ranges = np.array([(each.low, each.high, each.typical) for each in after], dtype=float).T
    for scale in reversed(scales):
        ranges = _inverse(scale).forward(ranges)
    return tuple(map(Input, default_names(d), *ranges))


def _inverse(scale: Scale) -> Scale:
    return Scale(scale.offset, 1 / scale.gain, scale.center)


def _untransformed(model: Model, transformer: Any) -> Model:
    """The model that applies the inverse of `transformer` to its predictions."""
    k = model.function.n_outputs
    stages: list[Stage] = []
    for step in reversed(flattened(transformer)):
        name = class_name(step)
        if name not in TRANSFORMERS:
            raise unknown(step)
        if name == "FunctionTransformer" and not step.inv_kw_args:
            stages += elementwise(step.inverse_func, k)
            continue
        forward = TRANSFORMERS[name](step, step.n_features_in_)
        if len(forward) != 1 or not isinstance(forward[0], Scale):
            raise InputError(f"from_sklearn can't convert {name} as the target's transformer.")
        stages.append(_inverse(forward[0]))
    uncertainty = model.uncertainty
    if uncertainty is not None:
        uncertainty = replace(uncertainty, link_stages=uncertainty.link_stages + len(stages))
    return replace(
        model,
        function=model.function.then(*stages),
        uncertainty=uncertainty,
        description=f"on a transformed target, {model.description}",
    )
