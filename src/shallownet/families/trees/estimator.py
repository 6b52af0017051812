"""Gradient-boosted decision trees."""

from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import Tags

from shallownet.errors import InputError
from shallownet.families.linear.estimator import LeastSquares
from shallownet.families.trees import policy
from shallownet.families.trees.boosting import Booster, best_rounds
from shallownet.fitting.checks import check_flag, check_number, generator
from shallownet.fitting.directions import check_directions
from shallownet.fitting.estimator import (
    Estimator,
    ProbabilisticClassifier,
    Regressor,
    Schema,
    transactional,
)
from shallownet.fitting.monitor import Deadline
from shallownet.fitting.rows import Dataset
from shallownet.fitting.scaling import Moments
from shallownet.functions import Affine, Function, Select, Softmax, Stage
from shallownet.functions.combinators import joined
from shallownet.validation import plan
from shallownet.validation.calibrator import MOST_ROWS, calibrated_by_refits
from shallownet.validation.replicates import with_replicates

MOST_TREES = 20_000


class BoostedTrees(Estimator):
    """The parameters and attributes of TreesRegressor and TreesClassifier.

    Each small decision tree is fitted to what the earlier ones have left. The sum follows steps
    and thresholds that smooth models blur, stays level beyond the data, and has no gradient.

    Args:
        n_trees: Trees for each target or class, or "auto" to stop when held-out rows gain no more.
        random_splits: Whether thresholds are drawn at random, which gives a smoother model. Such
            trees are deeper, and may also split along the best straight line through the rows.
        quick: Whether to grow fewer and smaller trees, at a little cost in accuracy.
        monotonic_cst: For each input, 1 if the prediction must rise with it, -1 if it must fall,
            and 0 if it is free; or a dict by column name. For classes, there must be two.
        max_time: Seconds after which the fit ends with the trees so far.
        random_state: A seed.

    Attributes:
        n_trees_: The trees for each target or class; the most, if targets differ.
    """

    def __init__(
        self,
        n_trees: int | str = "auto",
        *,
        random_splits: bool = False,
        quick: bool = False,
        monotonic_cst: Any = None,
        max_time: float | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_trees = n_trees
        self.random_splits = random_splits
        self.quick = quick
        self.monotonic_cst = monotonic_cst
        self.max_time = max_time
        self.random_state = random_state

    @transactional
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, order: Any = None
    ) -> Self:
        """Fit (n, d) inputs to (n,) or (n, k) targets, or to (n,) labels."""
        data, schema = self._dataset(X, y, sample_weight, groups, order)
        if is_classifier(self):
            self._train(data, schema)
            return self
        data, deadline = with_replicates(data.merged()), self._started()
        self._train(data, schema)
        if deadline.check() is None:
            directions = check_directions(self.monotonic_cst, schema.input_names, None)
            same = clone(self).set_params(
                n_trees=self.n_trees_, monotonic_cst=directions or None, max_time=None
            )
            rows = data.sample(policy.PARTS * MOST_ROWS, np.random.default_rng(0))
            self._calibrate_on_demand(partial(calibrated_by_refits, estimator=same, data=rows))
        return self

    def _started(self) -> Deadline:
        check_number(self.n_trees, "n_trees", 1, MOST_TREES, integer=True, also=["auto"])
        check_number(self.max_time, "max_time", closed="neither", also=[None])
        check_flag(self.random_splits, "random_splits")
        check_flag(self.quick, "quick")
        return Deadline(self.max_time)

    def _train(self, data: Dataset, schema: Schema) -> None:
        grown = partial(self._grown, deadline=self._started(), rng=generator(self.random_state))
        data = data.merged()
        d, k = data.X.shape[1], data.y.shape[1]
        directions = check_directions(self.monotonic_cst, schema.input_names, schema.classes)
        self.n_trees_ = 0
        if is_classifier(self):
            if len(np.unique(data.y.argmax(axis=1))) < 2:
                raise InputError("Only one class has any weight; a classifier needs two.")
            odds = [Affine(np.eye(2)[1:], np.zeros(2))] * (k == 2)
            function = Function(d, (*grown(data, directions), *odds, Softmax()))
        else:
            scale = Moments.of(data.y, data.weights)
            columns = np.hsplit(scale.standardizer().forward(data.y), k)
            stages = [grown(replace(data, y=y), directions) for y in columns]
            function = joined(*(Function(d, each) for each in stages)).then(scale.restorer())
        kind = " with random splits" if self.random_splits else ""
        text = f"{self.n_trees_:,} boosted trees{kind}"
        if k > (2 if is_classifier(self) else 1):
            text += " for each output"
        self.model_ = schema.model(function, text, probabilities=is_classifier(self))

    def _grown(
        self,
        data: Dataset,
        directions: tuple[int, ...],
        deadline: Deadline,
        rng: np.random.Generator,
    ) -> tuple[Stage, ...]:
        before: tuple[Stage, ...] = ()
        if self.random_splits and not any(directions) and data.X.shape[1] > 1:
            widened = _with_line(data)
            before, data = widened.stages, replace(data, X=widened(data.X))
        (n, d), k = data.X.shape, data.y.shape[1]
        pace = policy.QUICK if self.quick else policy.CAREFUL
        parameters = policy.parameters(n, d, k, self.random_splits, pace)
        parameters["seed"] = int(rng.integers(2**31 - 1))
        if any(directions):
            parameters["monotone_constraints"] = list(directions)
        rounds = pace.round if isinstance(self.n_trees, str) else self.n_trees
        if self.n_trees == "auto" and n >= 2 * policy.PARTS:
            rows = data.sample(policy.TUNING_ROWS, rng)
            part = plan.parts(rows, policy.PARTS, k > 1, rng)
            wanted = np.unique(part)[: -(-policy.HELD_OUT_ROWS * policy.PARTS // len(rows))]
            splits = [
                (rows[part != p], rows[part == p]) for p in wanted[: pace.parts_held] if part.any()
            ]
            rounds = round(
                policy.MORE_FOR_ALL_ROWS
                * best_rounds(splits, parameters, pace, deadline.share(0.4))
            )
        booster, grown = Booster(data, parameters), 0
        while grown < rounds and not (grown and deadline.check()):
            booster.grow(step := min(5, rounds - grown))
            grown += step
        self.n_trees_ = max(self.n_trees_, grown)
        return *before, booster.stage()


def _with_line(data: Dataset) -> Function:
    """The inputs, and then a ridge regression's outputs: a slope costs trees many steps."""
    d, rows = data.X.shape[1], data.sample(policy.TUNING_ROWS, np.random.default_rng(0))
    y = rows.y[:, 1:] if rows.y.shape[1] == 2 else rows.y
    rows = replace(rows, y=y)
    line = LeastSquares(1, "loo").train(rows, Schema.of(rows)).function
    return joined(Function(d, (Select(np.arange(d)),)), line)


class TreesRegressor(Regressor, BoostedTrees):
    """Boosted trees for quantities. See BoostedTrees for parameters."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class TreesClassifier(ProbabilisticClassifier, BoostedTrees):
    """Boosted trees for classes. See BoostedTrees for parameters."""
