"""Error against the amount of data, and against a model's complexity."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import model_selection

from shallownet.arrays import Array
from shallownet.diagnostics.losses import as_error, error_name, row_losses
from shallownet.diagnostics.samples import (
    checked,
    classifies,
    folds_of,
    predict_held_out,
)
from shallownet.errors import InputError, notices_to
from shallownet.fitting.checks import as_input_errors, check_choice, generator


@dataclass(frozen=True, eq=False)
class Curve:
    """Errors at each value of something that was varied. A fit that failed leaves NaN.

    Attributes:
        varied: its name.
        values: its m values.
        measure: "RMSE" or "error rate".
        training: (m,) errors on the rows that were fitted.
        held_out: (m,) errors on the other rows.
        low: (m,) the held-out error less one standard error of the folds' mean.
        high: (m,) the same, plus one.
    """

    varied: str
    values: tuple[Any, ...]
    measure: str
    training: Array
    held_out: Array
    low: Array
    high: Array

    @property
    def best(self) -> Any:
        """The value with the lowest held-out error."""
        return self.values[np.nanargmin(self.held_out)]


def learning_curve(
    estimator: Any,
    X: Any,
    y: Any,
    sizes: Iterable[float] | None = None,
    *,
    cv: Any = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Curve:
    """Error against the number of training rows.

    Args:
        estimator: any scikit-learn-style regressor or classifier.
        X: (n, d) array or table.
        y: (n,) or (n, k) targets, or (n,) labels.
        sizes: numbers of rows, or fractions of a training fold. By default, six from a tenth up.
        cv: as for `verdict`.
        n_jobs: the number of fits to run side by side.
        random_state: seeds the folds and the subsets.
    """
    classify, rng = classifies(estimator), generator(random_state)
    X, y = checked(X, y, classify)
    folds = [
        (_mixed(train, y, classify, rng), test) for train, test in folds_of(X, y, cv, classify, rng)
    ]
    folds.sort(key=lambda fold: len(fold[0]))  # scikit-learn takes the first as the limit
    if sizes is None:
        most = len(folds[0][0])
        fewest = min(most, max(most // 10, 2 * len(np.unique(y)) if classify else 3))
        sizes = np.unique(np.geomspace(fewest, most, 6).round().astype(int))
    with as_input_errors(), notices_to(None):
        counts, *scores = model_selection.learning_curve(
            estimator,
            X,
            y,
            train_sizes=list(sizes),
            cv=folds,
            scoring=_mean_loss,
            n_jobs=n_jobs,
        )
    return _curve("training rows", counts.tolist(), scores, classify)


def complexity_curve(
    estimator: Any,
    X: Any,
    y: Any,
    param_name: str,
    param_range: Iterable[Any],
    *,
    cv: Any = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Curve:
    """Error against one parameter, such as "degree", "alpha" or "hidden_layer_sizes".

    The other arguments are those of `learning_curve`. Every value sees the same folds.
    """
    classify, values = classifies(estimator), list(param_range)
    check_choice(param_name, "parameter", estimator.get_params())
    if not values:
        raise InputError(f"param_range is empty: give the values of {param_name} to try.")
    X, y = checked(X, y, classify)
    with as_input_errors(), notices_to(None):
        scores = model_selection.validation_curve(
            estimator,
            X,
            y,
            param_name=param_name,
            param_range=values,
            cv=folds_of(X, y, cv, classify, generator(random_state)),
            scoring=_mean_loss,
            n_jobs=n_jobs,
        )
    return _curve(param_name, values, scores, classify)


def _mixed(rows: Array, y: Array, classify: bool, rng: np.random.Generator) -> Array:
    """The rows shuffled so that any leading part holds every class, in its proportion."""
    rows = rng.permutation(rows)
    place = np.zeros(len(rows))
    for label in np.unique(y[rows]) if classify else ():
        members = y[rows] == label
        place[members] = np.linspace(0, 1, members.sum(), endpoint=False)
    return np.asarray(rows[np.argsort(place, kind="stable")])


def _mean_loss(fitted: Any, X: Any, y: Array) -> float:
    return float(row_losses(y, predict_held_out(fitted, X), classifies(fitted)).mean())


def _curve(varied: str, values: list[Any], scores: Iterable[Array], classify: bool) -> Curve:
    # Squares are averaged before the root: the mean RMSE of one-row folds is no RMSE.
    training, held_out = scores
    mean = held_out.mean(axis=1)
    doubt = held_out.std(axis=1) / np.sqrt(max(held_out.shape[1] - 1, 1))
    losses = training.mean(axis=1), mean, np.maximum(mean - doubt, 0.0), mean + doubt
    errors = (as_error(each, classify) for each in losses)
    return Curve(varied, tuple(values), error_name(classify), *errors)
