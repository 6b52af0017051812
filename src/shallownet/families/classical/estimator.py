"""scikit-learn's classical models, scaled, tuned and converted, as candidates for selection."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LogisticRegression

from shallownet.arrays import Array
from shallownet.errors import notice
from shallownet.fitting.checks import generator
from shallownet.fitting.estimator import (
    Estimator,
    ProbabilisticClassifier,
    Regressor,
    Schema,
    transactional,
)
from shallownet.fitting.monitor import Deadline
from shallownet.fitting.parallel import one_blas_thread
from shallownet.fitting.rows import Dataset, repeats_are_draws
from shallownet.fitting.scaling import Scaling
from shallownet.formats.scikit import from_sklearn
from shallownet.functions import Activation, Affine, Function, Softmax
from shallownet.functions.combinators import joined
from shallownet.validation.plan import parts
from shallownet.validation.probabilities import evenness, platt_scaling

_TUNING_ROWS = 1500
_HELD_OUT_ROWS = 200
_MOST_FOR_RARE = 6  # times as many rows, which bounds the time
_PARTS = 4
_TIMED_ROWS = 500
_SAMPLE_ROWS = 20_000


class _Tuned(Estimator):
    """Fit, tune on held-out rows, and convert.

    Args:
    estimator: What to fit to standardized data.
    ladders: For each setting, its values in order. The search starts in the middle of each
        and climbs while the held-out error falls.
    max_rows: Fit to a sample of this many rows, if the cost grows faster than they do.
    """

    def __init__(
        self,
        estimator: Any,
        ladders: Mapping[str, Sequence[Any]] | None = None,
        *,
        max_rows: int | None = None,
        max_time: float | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.ladders = ladders
        self.max_rows = max_rows
        self.max_time = max_time
        self.random_state = random_state

    @transactional
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, order: Any = None
    ) -> Self:
        door = self._rows if isinstance(self.estimator, Estimator) else self._dataset
        rows, schema = door(X, y, sample_weight, groups, order)
        if isinstance(rows, Dataset):
            self._train(rows, schema)
        else:  # streamed: only the sharpness comes from a sample
            scores = clone(self.estimator).fit(X, y, sample_weight).function_
            self._train(rows.sample(_SAMPLE_ROWS, generator(self.random_state)), schema, scores)
        return self

    def _train(self, data: Dataset, schema: Schema, scores: Function | None = None) -> None:
        deadline, rng = Deadline(self.max_time), generator(self.random_state)
        rows = data.merged()
        scaling = Scaling.of(rows, targets=not is_classifier(self))
        unit = 1.0 if repeats_are_draws(rows) else rows.weights.mean()
        data = scaling.apply(replace(rows, weights=rows.weights / unit))
        name = type(self.estimator).__name__
        if len(data) > (self.max_rows or len(data)):
            notice(
                f"{name} takes time that grows with the square of the rows, so it was fitted to "
                f"a random {self.max_rows:,} of the {len(data):,}."
            )
            data = data.sample(self.max_rows or 0, rng)
        with one_blas_thread():
            ladders, outputs = self.ladders or {}, None
            self.best_params_ = {name: values[0] for name, values in ladders.items()}
            if self._needs_odds or any(len(values) > 1 for values in ladders.values()):
                self.best_params_, outputs, held = self._tune(
                    data.sample(self._rows_for(_TUNING_ROWS, data), rng), deadline.share(0.5), rng
                )
            function = self._function(self.best_params_, self._affordable(data, deadline, rng))
        if scores is not None:
            function = _spread(scores, np.arange(data.y.shape[1]), data.y.shape[1])
            scaling = Scaling()
        chosen = "".join(f", {key} = {value:.3g}" for key, value in self.best_params_.items())
        kernel = (
            f" with a {self.estimator.kernel} kernel" if hasattr(self.estimator, "kernel") else ""
        )
        description = f"{name}{kernel} on standardized data{chosen}"
        if self._needs_odds and outputs is not None:
            factor, offsets = platt_scaling(outputs, held)
            function = function.then(Affine(factor * np.eye(function.n_outputs), offsets))
        if is_classifier(self):
            function = function.then(Softmax())
        model = schema.model(scaling.wrap(function), description, probabilities=is_classifier(self))
        has_support_vectors = getattr(self.estimator, "kernel", "linear") != "linear"
        self.model_ = replace(model, holds_rows=has_support_vectors)

    @property
    def _needs_odds(self) -> bool:
        """A logistic regression's scores are log odds as they are."""
        return is_classifier(self) and not isinstance(self.estimator, LogisticRegression)

    def _rows_for(self, enough: int, data: Dataset) -> int:
        """More where a class is rare, unless the time grows with their square."""
        if not is_classifier(self) or self.max_rows is not None:
            return enough
        return round(enough * min(1 / evenness(data, weighted=False), _MOST_FOR_RARE))

    def _affordable(self, data: Dataset, deadline: Deadline, rng: np.random.Generator) -> Dataset:
        """A machine's fit can't be stopped, so under a time limit it gets the rows that a timed
        trial allows, if its time grows as their 2.5th power."""
        if deadline.seconds is None or self.max_rows is None or len(data) <= _TIMED_ROWS:
            return data
        start = time.perf_counter()
        self._function(self.best_params_, data.sample(_TIMED_ROWS, rng))
        turns = max(deadline.remaining / (time.perf_counter() - start), 1.0)
        count = int(_TIMED_ROWS * turns**0.4)
        if count < len(data):
            notice(f"To keep to the time limit, the machine was fitted to {count:,} of the rows.")
        return data.sample(count, rng)

    def _tune(
        self, data: Dataset, deadline: Deadline, rng: np.random.Generator
    ) -> tuple[dict[str, Any], Array, Dataset]:
        """The best settings, with their outputs on held-out rows, and those rows."""
        ladders = self.ladders or {}
        part = parts(data, _PARTS, is_classifier(self), rng)
        wanted = -(-self._rows_for(_HELD_OUT_ROWS, data) * _PARTS // len(data))
        tests = [part == p for p in np.unique(part)[:wanted]]
        trains = [data[~test] if (~test).any() else data for test in tests]
        held = data[np.concatenate([np.flatnonzero(test) for test in tests])]
        tried: dict[tuple[int, ...], tuple[float, Array]] = {}

        def settings(rungs: tuple[int, ...]) -> dict[str, Any]:
            return {key: ladders[key][rung] for key, rung in zip(ladders, rungs, strict=True)}

        def loss(rungs: tuple[int, ...]) -> float:
            if rungs not in tried:
                pairs = zip(trains, tests, strict=True)
                outputs = np.vstack(
                    [self._function(settings(rungs), train)(data.X[test]) for train, test in pairs]
                )
                factor, offsets = platt_scaling(outputs, held) if self._needs_odds else (1, 0)
                guess = factor * outputs + offsets
                guess = Softmax().forward(guess) if is_classifier(self) else guess
                tried[rungs] = float(held.weights @ ((guess - held.y) ** 2).sum(axis=1)), outputs
            return tried[rungs][0]

        best = tuple(len(values) // 2 for values in ladders.values())
        loss(best)
        improved = True
        while improved and deadline.check() is None:
            in_time = (near for near in _neighbors(best, ladders) if deadline.check() is None)
            better = (near for near in in_time if loss(near) < 0.995 * loss(best))
            step = next(better, None)
            best, improved = step or best, step is not None
        return settings(best), tried[best][1], held

    def _function(self, settings: dict[str, Any], data: Dataset) -> Function:
        """Predictions, or one score for each class."""
        estimator = clone(self.estimator).set_params(**settings)
        d, k = data.X.shape[1], data.y.shape[1]
        if not is_classifier(self):
            fits = [clone(estimator).fit(data.X, y, sample_weight=data.weights) for y in data.y.T]
            return joined(*(from_sklearn(fit).function for fit in fits))
        labels = data.y.argmax(axis=1)
        present = np.unique(labels)
        if len(present) < 2 or not data.X.any():
            return Function(d, (Affine(np.zeros((d, k)), np.log(data.weights @ data.y + 1e-9)),))
        scores = _scores(
            from_sklearn(estimator.fit(data.X, labels, sample_weight=data.weights)).function
        )
        return _spread(scores, present, k)


def _spread(scores: Function, present: Array, k: int) -> Function:
    """A score for each of k classes, from those of the classes that were present."""
    absent = np.where(np.isin(np.arange(k), present), 0.0, -30.0)
    spread = np.eye(k)[present][-scores.n_outputs :]
    return scores if len(spread) == k else scores.then(Affine(spread, absent))


def _neighbors(
    rungs: tuple[int, ...], ladders: Mapping[str, Sequence[Any]]
) -> Iterator[tuple[int, ...]]:
    for i, values in enumerate(ladders.values()):
        for rung in rungs[i] + 1, rungs[i] - 1:
            if 0 <= rung < len(values):
                yield (*rungs[:i], rung, *rungs[i + 1 :])


def _scores(function: Function) -> Function:
    """Class scores before any softmax, with a machine's hard votes made soft."""
    stages = [
        Activation("tanh") if isinstance(stage, Activation) and stage.kind == "sign" else stage
        for stage in function.stages
        if not isinstance(stage, Softmax)
    ]
    return replace(function, stages=tuple(stages))


class TunedRegressor(Regressor, _Tuned):
    """A scikit-learn regressor, tuned on held-out rows."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class TunedClassifier(ProbabilisticClassifier, _Tuned):
    """A classifier whose scores become probabilities by a softmax fitted to held-out rows."""
