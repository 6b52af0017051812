"""Expected error as bias² + variance + noise."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from shallownet import progress
from shallownet.arrays import Array
from shallownet.diagnostics.losses import row_losses
from shallownet.diagnostics.record import guesses
from shallownet.diagnostics.rivals import quick_rivals
from shallownet.diagnostics.samples import (
    as_table,
    checked,
    classifies,
    coded_table,
    cross_predicted,
    folds_of,
)
from shallownet.errors import InputError, notices_to
from shallownet.fitting.checks import check_number, generator
from shallownet.fitting.monitor import Deadline
from shallownet.validation import plan
from shallownet.validation.cross_validation import held_out_rows


@dataclass(frozen=True)
class Decomposition:
    """The parts of the mean squared error, or of the error rate, on new rows.

    Attributes:
        bias_squared: how far the average fit lies from the truth.
        variance: how far the fits to different samples lie from their average.
        noise: what no model can remove.
        measure: "mean squared error" or "error rate".
    """

    bias_squared: float
    variance: float
    noise: float
    measure: str = "mean squared error"

    @property
    def total(self) -> float:
        return self.bias_squared + self.variance + self.noise


def bias_variance(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    truth: Callable[[Any], Any] | None = None,
    noise: float | None = None,
    X_test: Any = None,
    n_repeats: int = 100,
    random_state: Any = 0,
) -> Decomposition:
    """Refit an estimator to many samples, and split its error. Give either `y` or `truth`.

    Args:
        estimator: any scikit-learn-style regressor, or with `y` also a classifier.
        X: (n, d) array or table.
        y: observed targets. Samples are then bootstrapped, and tested on the rows left out.
        truth: the known function of X. Each sample is then truth(X) plus new normal noise.
        noise: the noise's standard deviation; for labels, the least possible error rate. It is
            needed with `truth`. With `y` it defaults to the lowest error that any learner at
            hand reaches, which overstates it if the rows are few.
        X_test: with `truth`, where to measure the error. The default is X.
        n_repeats: the number of fits.
        random_state: seeds the samples.
    """
    check_number(n_repeats, "n_repeats", 2, integer=True)
    check_number(noise, "noise", also=[None])
    classify, rng = classifies(estimator), generator(random_state)
    if truth is None and y is not None and X_test is None:
        return _by_bootstrap(estimator, *checked(X, y, classify), noise, n_repeats, rng)
    if truth is None or noise is None or y is not None or classify:
        raise InputError(
            "Give y alone to bootstrap, or for a regressor give truth and noise (and X_test) "
            "without y."
        )
    X, clean = checked(X, truth(as_table(X)), False)
    X_test, wanted = (X, clean) if X_test is None else checked(X_test, truth(X_test), False)

    def fits() -> Iterator[tuple[Array, Array]]:
        for _ in range(n_repeats):
            fitted = clone(estimator).fit(X, clean + noise * rng.standard_normal(clean.shape))
            yield np.arange(len(wanted)), fitted.predict(X_test)

    return Decomposition(*_offset_and_variance(fits(), wanted), float(noise**2))


def _by_bootstrap(
    estimator: Any, X: Any, y: Array, noise: float | None, n_repeats: int, rng: np.random.Generator
) -> Decomposition:
    classify = classifies(estimator)
    table = coded_table(X, y, classify)
    group = plan.units(table.data)
    n_groups = int(group.max()) + 1
    classes = np.unique(y)

    def as_numbers(values: Any) -> Array:
        # Kohavi and Wolpert: indicators, scaled so that a wrong label has a mean square of 1.
        if not classify:
            return np.asarray(values)
        return np.asarray((np.reshape(values, (-1, 1)) == classes) * np.sqrt(len(classes) / 2))

    samples = []
    for _ in range(n_repeats):
        draws = np.bincount(rng.integers(n_groups, size=n_groups), minlength=n_groups)[group]
        train, test = np.repeat(np.arange(len(y)), draws), np.flatnonzero(draws == 0)
        if len(test) and not (classify and len(np.unique(y[train])) < 2):
            samples.append((train, test))
    fits = zip(samples, cross_predicted(estimator, X, y, samples).fits, strict=True)
    predictions = ((test, as_numbers(fit.outputs)) for (_, test), fit in fits)
    offset, variance = _offset_and_variance(predictions, as_numbers(y))
    if noise is None:
        folds = folds_of(X, y, None, classify, rng)
        models = [(held_out_rows(folds), guesses(table.data, folds))]
        if rivals := quick_rivals(table, folds, Deadline()):
            models += [(rivals.rows, outputs) for outputs in rivals.outputs]
        floor = min(
            row_losses(y[rows], table.as_predictions(outputs), classify).mean()
            for rows, outputs in models
        )
    else:
        floor = noise if classify else noise**2
    floor = min(float(floor), offset)
    measure = "error rate" if classify else "mean squared error"
    return Decomposition(offset - floor, variance, floor, measure)


@notices_to(None)
def _offset_and_variance(fits: Iterable[tuple[Array, Array]], wanted: Array) -> tuple[float, float]:
    """Unbiased means over rows of (E prediction − wanted)² and of the predictions' variance."""
    wanted = wanted.reshape(len(wanted), -1)
    count = np.zeros((len(wanted), 1))
    total, squares = np.zeros(wanted.shape), np.zeros(wanted.shape)
    for i, (rows, predicted) in enumerate(fits):
        progress.report(f"fit {i + 1}")
        miss = np.reshape(predicted, (len(rows), -1)) - wanted[rows]
        count[rows] += 1
        total[rows] += miss
        squares[rows] += miss**2
    known = count[:, 0] > 1
    if not known.any():
        raise InputError("No row was left out twice. Give more distinct rows, or raise n_repeats.")
    count, total, squares = count[known], total[known], squares[known]
    variance = max(float(np.mean((squares - total**2 / count) / (count - 1))), 0.0)
    return max(float(np.mean(squares / count)) - variance, 0.0), variance
