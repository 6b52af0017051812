"""Rosenblatt's perceptron."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.families.online import policy
from shallownet.families.online.labeled_rows import LabeledRows
from shallownet.families.online.perceptron_state import Rosenblatt, well_scaled
from shallownet.families.online.weights import frozen, given_weights
from shallownet.fitting.checks import (
    check_choice,
    check_flag,
    check_number,
    column_names,
    generator,
)
from shallownet.fitting.estimator import Schema, ScoringClassifier, transactional
from shallownet.fitting.monitor import Monitor, Stop
from shallownet.fitting.scaling import Moments
from shallownet.functions import Affine, Function, Model, Scale
from shallownet.kernels.perceptron import shuffle


@dataclass(frozen=True, eq=False)
class _Outcome:
    """The weights that are kept. For a wide table, their Model takes longer than an epoch."""

    schema: Schema
    scale: Scale | None
    weights: Array
    description: str

    @cached_property
    def model(self) -> Model:
        stages = [self.scale, Affine(self.weights.T[:-1], self.weights.T[-1])]
        function = Function(len(self.schema.input_names), tuple(filter(None, stages)))
        return self.schema.model(function, self.description)


class Perceptron(ScoringClassifier):
    """w ← w + η(d − y)x, where y = +1 if w·x + b ≥ 0 and −1 otherwise.

    The second of two classes is +1. With more, each has a unit and the largest sum wins; a mistake
    adds ηx to the true class's weights and takes it from the winner's.

    Args:
        max_iter: the most epochs. Training ends sooner once no row is misclassified. "auto" is
            1,000, and fewer on tables of over 10,000 rows.
        learning_rate: η. From w = 0 it only scales the weights.
        variant: which weights to keep. "classic": the last. "pocket": those seen to make the
            fewest errors. "averaged": their mean over all rows visited. "auto": the last, or if
            `fit` doesn't converge, their mean after the first epoch.
        scale: standardize the inputs. "auto" does so only if their units would stall the rule.
        fit_intercept: learn a bias, as the weight of a constant input of 1.
        shuffle: in `fit`, take the rows in a new order each epoch.
        record: keep `trajectory_`.
        class_weight: None, "balanced" or a dict. Like a sample weight, it multiplies η.
        random_state: the seed for `shuffle`.

    Attributes:
        coef_: (1, d) weights in the user's units, or (classes, d) for more than two classes.
        intercept_: (1,) or (classes,). Assign either to predict with other weights, or to start
            `partial_fit` anew from them.
        n_updates_: the number of mistakes, each of which caused an update.
        converged_: whether the last weights classify every row of the latest call correctly.
        n_iter_: the epochs of the latest call.
        history_: under "loss", the share of mistakes in each of them.
        trajectory_: with `record`, (n_updates_ + 1, d + 1) weights with the bias last, from the
            start on; (n_updates_ + 1, classes, d + 1) for more than two classes.
    """

    def __init__(
        self,
        max_iter: int | str = "auto",
        *,
        learning_rate: float = 1.0,
        variant: str = "auto",
        scale: bool | str = "auto",
        fit_intercept: bool = True,
        shuffle: bool = True,
        record: bool = False,
        class_weight: Any = None,
        random_state: Any = None,
    ) -> None:
        self.max_iter = max_iter
        self.learning_rate = learning_rate
        self.variant = variant
        self.scale = scale
        self.fit_intercept = fit_intercept
        self.shuffle = shuffle
        self.record = record
        self.class_weight = class_weight
        self.random_state = random_state

    @transactional
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        coef_init: Any = None,
        intercept_init: Any = None,
    ) -> Self:
        """Learn from (n, d) rows and (n,) labels.

        `coef_init` and `intercept_init` are the starting weights, shaped like `coef_` and
        `intercept_` and in the user's units. None is zeros.
        """
        self._check_settings()
        rows, schema = self._first_rows(X, y, sample_weight)
        scale = self._scaling(rows.inputs, complete=True)
        learner = self._new_learner(scale, coef_init, intercept_init)
        rng = generator(self.random_state) if self.shuffle else None
        most = policy.perceptron_epochs(len(rows.X)) if self.max_iter == "auto" else self.max_iter
        monitor = self._epochs(learner, rows, int(most), rng)
        unsettled = not self.converged_ and self.n_iter_ > 1
        ending = f"It stopped at epoch {self.n_iter_}: {monitor.finish().message}."
        self._publish(learner, schema, ending, "averaged" if unsettled else "classic")
        return self

    @transactional
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Visit the rows once, in order. The first call needs `classes`, unless y has them all."""
        self._check_settings()
        if self.class_weight == "balanced":
            raise InputError("class_weight='balanced' needs all rows at once. Pass a dict.")
        if not self.__sklearn_is_fitted__():
            rows, schema = self._first_rows(X, y, sample_weight, classes)
            judge = self.scale != "auto" or len(rows.X) >= policy.ROWS_TO_JUDGE_SCALE
            scale = self._scaling(rows.inputs, complete=False) if judge else None
            learner = self._new_learner(scale)
        elif classes is not None and set(classes) != set(self.classes_):
            raise InputError(f"classes is {classes}, but the earlier calls had {self.classes_}.")
        else:
            learner, schema = self._learner.copy(), self._outcome.schema
            scaled = self.scale == "auto" or self.scale == (learner.scale is not None)
            if not scaled or self.fit_intercept != learner.intercept:
                raise InputError("scale and fit_intercept can't change in mid-stream. Call fit.")
            rows = LabeledRows.checked(self, X, y, sample_weight, False, self.classes_)
            schema = replace(schema, inputs=schema.inputs + rows.inputs)
        self._epochs(learner, rows, 1, None)
        self._publish(learner, schema, "It was trained by partial_fit.")
        return self

    @property  # type: ignore[misc]
    def model_(self) -> Model:
        check_is_fitted(self)
        return self._outcome.model

    @property
    def coef_(self) -> Array:
        return frozen(self._weights()[:, :-1])

    @coef_.setter
    def coef_(self, coef: Any) -> None:
        self._assign(coef=coef)

    @property
    def intercept_(self) -> Array:
        return frozen(self._weights()[:, -1])

    @intercept_.setter
    def intercept_(self, intercept: Any) -> None:
        self._assign(intercept=intercept)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_outcome")

    def _weights(self) -> Array:
        check_is_fitted(self)
        return self._learner.in_user_units(self._outcome.weights)

    @transactional
    def _assign(self, **given: Any) -> None:
        if not self.__sklearn_is_fitted__():
            raise InputError(
                "This Perceptron has no weights to replace yet. To start from your own, call "
                "fit(X, y, coef_init=..., intercept_init=...)."
            )
        given = {"coef": self.coef_, "intercept": self.intercept_} | given
        learner = self._new_learner(self._learner.scale, **given, suffix="")
        self.converged_ = False
        self._publish(learner, self._outcome.schema, "Its weights were assigned.")

    def _check_settings(self) -> None:
        check_number(self.max_iter, "max_iter", 1, integer=True, also=["auto"])
        check_number(self.learning_rate, "learning_rate", closed="neither")
        check_choice(self.variant, "variant", ("auto", "classic", "pocket", "averaged"))
        for name in "fit_intercept", "shuffle", "record":
            check_flag(getattr(self, name), name)
        if self.scale not in (True, False, "auto"):
            raise InputError(f"scale must be True, False or 'auto', not {self.scale!r}.")

    def _first_rows(
        self, X: Any, y: Any, sample_weight: Any, classes: Any = None
    ) -> tuple[LabeledRows, Schema]:
        rows = LabeledRows.checked(self, X, y, sample_weight, True, classes)
        self.classes_ = rows.classes
        names = rows.names, column_names(y, 1, "y")
        shares = np.bincount(rows.labels, rows.weights, len(rows.classes))
        targets = Moments.of(np.eye(len(shares)), shares)
        by_name = hasattr(self, "feature_names_in_")
        return rows, Schema(*names, by_name, True, rows.classes, rows.inputs, targets)

    def _scaling(self, inputs: Moments, complete: bool) -> Scale | None:
        """Unless the data is `complete`, a column that is constant so far may still vary."""
        standard = inputs.standardizer()
        varies = standard.gain > 0
        judged = varies | (complete and self.fit_intercept)
        if not self.scale or (self.scale == "auto" and well_scaled(inputs, judged)):
            return None
        if self.fit_intercept:
            return Scale(standard.center, np.where(judged, standard.gain, 1.0), standard.offset)
        size = np.hypot(inputs.mean, inputs.spread)
        return Scale(standard.offset, 1 / np.where(size > 0, size, 1.0), standard.offset)

    def _new_learner(
        self, scale: Scale | None, coef: Any = None, intercept: Any = None, suffix: str = "init"
    ) -> Rosenblatt:
        k, has_bias = len(self.classes_), bool(self.fit_intercept)
        shape = 1 if k == 2 else k, self.n_features_in_
        return Rosenblatt(given_weights(coef, intercept, shape, has_bias, suffix), has_bias, scale)

    def _epochs(
        self, learner: Rosenblatt, data: LabeledRows, max_iter: int, rng: np.random.Generator | None
    ) -> Monitor:
        rows = learner.scaled(data.X), data.labels, data.weights
        monitor, order = Monitor(max_iter, label="epoch"), np.arange(len(data.X))
        while monitor.stop is None:
            if monitor.n_iter == 1 and self.variant == "auto":
                learner.restart_average()
            if rng is not None:
                shuffle(order, rng.random(len(order)))
            pocket = self.variant == "pocket"
            updates = learner.epoch(*rows, order, self.learning_rate, pocket, self.record)
            if monitor.record(updates / len(order)) or not updates:
                self.converged_ = not updates or not learner.errors(*rows, enough=0.0)
                if self.converged_:
                    monitor.stop = Stop("converged", "no row is misclassified")
        self.n_iter_, self.history_ = monitor.n_iter, monitor.history
        return monitor

    def _publish(
        self, learner: Rosenblatt, schema: Schema, ending: str, automatic: str = "classic"
    ) -> None:
        variant = automatic if self.variant == "auto" else self.variant
        self.n_updates_ = learner.n_updates
        self.__dict__.pop("trajectory_", None)
        if self.record:
            path = learner.in_user_units(learner.trajectory())
            self.trajectory_ = path[:, 0] if path.shape[1] == 1 else path
        units = "" if learner.scale is None else ", on standardized inputs"
        heading = f"Perceptron with {variant} weights after {self.n_updates_:,} updates{units}."
        self._learner: Rosenblatt = learner
        weights = learner.weights(variant)
        self._outcome: _Outcome = _Outcome(schema, learner.scale, weights, f"{heading}\n{ending}")
