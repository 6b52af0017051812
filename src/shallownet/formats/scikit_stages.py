"""The arithmetic of each scikit-learn class that converts, restated as stages."""

from collections.abc import Callable
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.functions import (
    Activation,
    Affine,
    Committee,
    Expression,
    Function,
    Polynomial,
    Power,
    Radial,
    Scale,
    Softmax,
    Stage,
)
from shallownet.functions.inputs import default_names

TABLE_STEPS = ("ColumnTransformer", "SimpleImputer", "OneHotEncoder", "OrdinalEncoder")

#: A multi-class SVC needs one weight per support vector and pair of classes.
MAX_VOTE_WEIGHTS = 50_000_000

_ELEMENTWISE = {
    np.exp: "exp({})",
    np.expm1: "2*exp({0}/2)*sinh({0}/2)",  # keeps its digits near 0
    np.log: "log({})",
    np.log1p: "log(1 + {})",
    np.log10: "log10({})",
    np.sqrt: "sqrt({})",
    np.square: "{}^2",
}


class Head(NamedTuple):
    """The stages of a predictor, and whether they end in class probabilities."""

    stages: list[Stage]
    probabilities: bool = False


def refusal(step: Any, setting: str) -> InputError:
    return InputError(f"from_sklearn can't convert {type(step).__name__} with {setting}.")


def class_name(step: Any) -> str | None:
    """The name of scikit-learn's own class. A subclass from elsewhere may behave differently."""
    return type(step).__name__ if type(step).__module__.startswith("sklearn.") else None


def unknown(step: Any) -> InputError:
    kind = type(step)
    name = kind.__name__ if class_name(step) else f"{kind.__module__}.{kind.__qualname__}"
    return InputError(
        f"from_sklearn can't convert {name}. It converts linear models, logistic regression, "
        "GaussianNB, support vector machines, KernelRidge and MLPs, after any of "
        f"{', '.join((*TABLE_STEPS, *TRANSFORMERS))}."
    )


def require_fitted(step: Any) -> None:
    try:
        check_is_fitted(step)
    except NotFittedError:
        raise InputError(f"This {type(step).__name__} is not fitted. Call fit first.") from None


def flattened(step: Any) -> list[Any]:
    """The steps that do something, with nested pipelines laid out flat."""
    if class_name(step) == "Pipeline":
        return [inner for _, each in step.steps for inner in flattened(each)]
    return [] if step is None or step == "passthrough" else [step]


def dense(values: Any) -> Array:
    return np.asarray(values.toarray() if hasattr(values, "toarray") else values, dtype=float)


def _scale(d: int, center: Any = None, divisor: Any = None, offset: Any = None) -> list[Stage]:
    def full(values: Any, default: float) -> Array:
        return np.full(d, default) if values is None else dense(values)

    return [Scale(full(center, 0), 1 / full(divisor, 1), full(offset, 0))]


def _range_scaler(step: Any, d: int) -> list[Stage]:
    if getattr(step, "clip", False):
        raise refusal(step, "clip=True")
    if hasattr(step, "max_abs_"):
        return _scale(d, divisor=step.scale_)
    return [Scale(np.zeros(d), step.scale_, step.min_)]


def _pca(step: Any, d: int) -> list[Stage]:
    spread = np.sqrt(step.explained_variance_) if step.whiten else 1.0
    weights = step.components_.T / np.maximum(spread, np.finfo(float).eps)
    return [*_scale(d, step.mean_), Affine(weights, np.zeros(weights.shape[1]))]


def elementwise(function: Any, d: int) -> list[Stage]:
    """One of NumPy's functions, applied to each of d values. None is the identity."""
    if function is None:
        return []
    if not isinstance(function, np.ufunc) or function not in _ELEMENTWISE:
        known = ", ".join(f"numpy.{each.__name__}" for each in _ELEMENTWISE)
        raise InputError(
            "from_sklearn can't convert a FunctionTransformer that calls "
            f"{getattr(function, '__name__', function)}. It converts {known}."
        )
    names = default_names(d)
    return [Expression(tuple(map(_ELEMENTWISE[function].format, names)), names, (), np.zeros(0))]


def _function(step: Any, d: int) -> list[Stage]:
    if step.kw_args or step.inv_kw_args:
        raise refusal(step, "keyword arguments")
    return elementwise(step.func, d)


TRANSFORMERS: dict[str, Callable[[Any, int], list[Stage]]] = {
    "StandardScaler": lambda s, d: _scale(d, s.mean_ if s.with_mean else None, s.scale_),
    "RobustScaler": lambda s, d: _scale(d, s.center_, s.scale_),
    "MinMaxScaler": _range_scaler,
    "MaxAbsScaler": _range_scaler,
    "PolynomialFeatures": lambda s, d: [Polynomial(s.powers_)],
    "PCA": _pca,
    "FunctionTransformer": _function,
}


def _linear(model: Any) -> Affine:
    weights = np.atleast_2d(dense(model.coef_)).T
    return Affine(weights, np.broadcast_to(np.ravel(model.intercept_), weights.shape[1]))


def _partial_least_squares(model: Any) -> Head:
    """Its intercept is that of centered inputs, so its prediction at 0 is asked for."""
    origin = np.zeros((1, model.n_features_in_))
    if hasattr(model, "feature_names_in_"):
        origin = pd.DataFrame(origin, columns=model.feature_names_in_)
    return Head([Affine(_linear(model).weights, np.ravel(model.predict(origin)))])


def _two_sided(scores: Affine) -> Affine:
    """A single score z becomes (0, z), so that z = 0 picks the first class, as in scikit-learn."""
    if scores.bias.size > 1:
        return scores
    return Affine(np.hstack([0 * scores.weights, scores.weights]), np.r_[0.0, scores.bias])


def _logistic(model: Any) -> Head:
    scores = _linear(model)
    scheme = getattr(model, "multi_class", "auto")
    if scores.bias.size == 1 and scheme == "multinomial":  # a softmax of (−z, z)
        scores = Affine(2 * scores.weights, 2 * scores.bias)
    if scores.bias.size > 1 and (scheme == "ovr" or model.solver == "liblinear"):
        return Head([scores])
    return Head([_two_sided(scores), Softmax()], probabilities=True)


def _sgd_classifier(model: Any) -> Head:
    scores = _two_sided(_linear(model))
    if model.loss == "log_loss" and len(model.classes_) == 2:
        return Head([scores, Softmax()], probabilities=True)
    return Head([scores])


def _generalized_linear(model: Any) -> Head:
    link = getattr(model, "link", "log")
    logarithmic = link == "log" or (link == "auto" and model.power > 0)
    return Head([_linear(model), *elementwise(np.exp if logarithmic else None, 1)])


def _naive_bayes(model: Any) -> Head:
    """log p(x, class) = log prior − ½ Σ log 2πσ² − ½ Σ (x − μ)²/σ², with a member per class."""
    k, d = model.theta_.shape
    if not (model.var_ > 0).all():
        raise refusal(model, "a variance of 0")
    with np.errstate(divide="ignore"):  # a prior of 0 gets a score that nothing else reaches
        constants = np.maximum(np.log(model.class_prior_), -1e300)
    constants = constants - 0.5 * np.log(2 * np.pi * dense(model.var_)).sum(axis=1)
    members = [
        Function(
            d,
            (
                *_scale(d, model.theta_[i], np.sqrt(dense(model.var_[i]))),
                Power(2),
                Affine(np.full((d, 1), -0.5), constants[i : i + 1]),
                Affine(k * np.eye(1, k, i), np.zeros(k)),
            ),
        )
        for i in range(k)
    ]
    return Head([Committee(tuple(members), np.full(k, 1 / k)), Softmax()], probabilities=True)


def _mlp(model: Any) -> Head:
    stages: list[Stage] = []
    for weights, bias in zip(model.coefs_[:-1], model.intercepts_[:-1], strict=True):
        stages += [Affine(weights, bias), Activation(model.activation)]
    last = Affine(model.coefs_[-1], model.intercepts_[-1])
    if hasattr(model, "classes_"):
        return Head([*stages, _two_sided(last), Softmax()], probabilities=True)
    link = {"identity": None, "exp": np.exp}[model.out_activation_]
    return Head([*stages, last, *elementwise(link, last.bias.size)])


def _kernel_sum(
    model: Any, gamma: float, vectors: Array, weights: Array, bias: Array
) -> list[Stage]:
    """Σᵢ weights_i · K(x, vectors_i) + bias."""
    n = len(vectors)
    if model.kernel == "linear" or n == 0:
        return [Affine(vectors.T @ weights, bias)]
    if model.kernel == "rbf" and gamma > 0:
        return [Radial(vectors, np.full(n, (2 * gamma) ** -0.5)), Affine(weights, bias)]
    if model.kernel in ("poly", "polynomial", "sigmoid"):
        products = Affine(gamma * vectors.T, np.full(n, model.coef0))
        if model.kernel == "sigmoid":
            return [products, Activation("tanh"), Affine(weights, bias)]
        if model.degree < 1 or model.degree % 1:
            raise refusal(model, f"degree={model.degree}")
        return [products, Power(int(model.degree)), Affine(weights, bias)]
    raise refusal(model, f"kernel={model.kernel!r}" if gamma > 0 else "gamma=0")


def _support_vectors(model: Any) -> Head:
    if callable(model.kernel) or model.kernel == "precomputed":
        raise refusal(model, f"kernel={model.kernel!r}")
    vectors, dual = dense(model.support_vectors_), dense(model.dual_coef_)
    gamma = model._gamma  # no public attribute says what gamma="scale" came to
    k = len(getattr(model, "classes_", ()))
    if k <= 2:
        return Head(_kernel_sum(model, gamma, vectors, dual.T, model.intercept_))
    if model.break_ties:
        raise refusal(model, "break_ties=True")
    pairs = list(combinations(range(k), 2))
    if len(vectors) * len(pairs) > MAX_VOTE_WEIGHTS:
        raise refusal(
            model,
            f"{len(vectors):,} support vectors and {len(pairs):,} pairs of classes: the limit "
            f"on their product is {MAX_VOTE_WEIGHTS:,}",
        )
    # The duel of classes i < j goes to i if its score is positive, and to j otherwise.
    owner = np.repeat(np.arange(k), model.n_support_)
    weights, votes = np.zeros((len(vectors), len(pairs))), np.zeros((len(pairs), k))
    for duel, (i, j) in enumerate(pairs):
        weights[owner == i, duel] = -dual[j - 1, owner == i]
        weights[owner == j, duel] = -dual[i, owner == j]
        votes[duel, [i, j]] = -0.5, 0.5
    scores = _kernel_sum(model, gamma, vectors, weights, -model.intercept_)
    return Head([*scores, Activation("sign"), Affine(votes, np.full(k, (k - 1) / 2))])


def _kernel_ridge(model: Any) -> Head:
    gamma = 1 / model.n_features_in_ if model.gamma is None else model.gamma
    weights = model.dual_coef_.reshape(len(model.dual_coef_), -1)
    return Head(_kernel_sum(model, gamma, dense(model.X_fit_), weights, 0 * weights[0]))


_LINEAR_REGRESSORS = """
    ARDRegression BayesianRidge ElasticNet ElasticNetCV HuberRegressor Lars LarsCV Lasso LassoCV
    LassoLars LassoLarsCV LassoLarsIC LinearRegression LinearSVR MultiTaskElasticNet
    MultiTaskElasticNetCV MultiTaskLasso MultiTaskLassoCV OrthogonalMatchingPursuit
    OrthogonalMatchingPursuitCV PassiveAggressiveRegressor QuantileRegressor Ridge RidgeCV
    SGDRegressor TheilSenRegressor"""
_LINEAR_CLASSIFIERS = (
    "LinearSVC PassiveAggressiveClassifier Perceptron RidgeClassifier RidgeClassifierCV"
)
_FAMILIES: dict[str, Callable[[Any], Head]] = {
    _LINEAR_REGRESSORS: lambda model: Head([_linear(model)]),
    _LINEAR_CLASSIFIERS: lambda model: Head([_two_sided(_linear(model))]),
    "LogisticRegression LogisticRegressionCV": _logistic,
    "SGDClassifier": _sgd_classifier,
    "GammaRegressor PoissonRegressor TweedieRegressor": _generalized_linear,
    "PLSRegression": _partial_least_squares,
    "GaussianNB": _naive_bayes,
    "MLPClassifier MLPRegressor": _mlp,
    "NuSVC NuSVR SVC SVR": _support_vectors,
    "KernelRidge": _kernel_ridge,
}
PREDICTORS = {name: convert for names, convert in _FAMILIES.items() for name in names.split()}
