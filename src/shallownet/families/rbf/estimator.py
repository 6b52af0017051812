"""Radial basis function networks with Gaussian units."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import Tags, check_array

from shallownet.arrays import Array
from shallownet.errors import InputError, notice
from shallownet.families.apart import fitted_apart
from shallownet.families.rbf.fit import RBFFit, fit_rbf
from shallownet.families.rbf.policy import FEW_ROWS, MAX_CENTERS, ROWS_PER_SETTING
from shallownet.families.rbf.search import RBFSettings
from shallownet.fitting.checks import (
    as_input_errors,
    check_choice,
    check_flag,
    check_number,
    generator,
)
from shallownet.fitting.estimator import (
    Estimator,
    ProbabilisticClassifier,
    Regressor,
    Schema,
    transactional,
)
from shallownet.fitting.monitor import Deadline
from shallownet.fitting.rows import Dataset, Rows
from shallownet.functions import Affine, Model, Softmax
from shallownet.functions.assessment import LIKE_ROWS
from shallownet.validation import plan
from shallownet.validation.calibrator import calibrated, calibrated_by_refits, calibration_rows
from shallownet.validation.held_out import HeldOut
from shallownet.validation.replicates import with_replicates

_FEWEST_FOR_INTERVALS = 3


class _RBF(Estimator):
    streams = True

    def __init__(
        self,
        n_centers: int | str = "auto",
        *,
        centers: Any = "kmeans",
        width: float | str = "auto",
        input_scales: Any = "auto",
        alpha: float | str = "loo",
        normalize: bool = False,
        error_goal: float | None = None,
        refine_steps: int = 0,
        quick: bool = False,
        max_time: float | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.n_centers = n_centers
        self.centers = centers
        self.width = width
        self.input_scales = input_scales
        self.alpha = alpha
        self.normalize = normalize
        self.error_goal = error_goal
        self.refine_steps = refine_steps
        self.quick = quick
        self.max_time = max_time
        self.random_state = random_state
        self.verbose = verbose

    def _started(self) -> Deadline:
        self._check_settings()
        return Deadline(self.max_time)

    def _search(self, rows: Rows, schema: Schema, deadline: Deadline) -> RBFFit:
        rng = generator(self.random_state)
        settings = self._settings(len(schema.input_names))
        result = fit_rbf(rows, settings, is_classifier(self), rng, deadline)
        network, gain = result.network, result.inputs.gain
        scales = np.divide(1.0, gain, out=np.zeros_like(gain), where=gain > 0)
        self.centers_ = result.inputs.center + network.radial.centers * scales
        self.input_scales_ = np.where(gain > 0, scales, np.inf)
        self._gaussians = network.basis.features
        self.widths_ = network.radial.widths.copy()
        self.n_centers_, self.alpha_ = network.size, network.alpha
        self.n_iter_, self.history_ = result.monitor.n_iter, result.monitor.history
        self.stop_reason_, self.n_rows_ = result.stop.reason, len(result.sample)
        if network.cancels:
            notice(
                "The Gaussians overlap so much that their weights are huge and cancel, and "
                "predictions lose digits. Use a smaller width, or alpha='loo'."
            )
        return result

    def hidden_activations(self, X: Any) -> list[Array]:
        """A list with the (n, centers) outputs of the one hidden layer."""
        rows = self._query(X)
        return [self._gaussians(self._plain_model.matrix(rows))]

    def _check_settings(self) -> None:
        check_number(self.n_centers, "n_centers", 1, MAX_CENTERS, integer=True, also=("auto",))
        check_number(self.width, "width", closed="neither", also=("auto", "cluster", "dmax"))
        check_number(self.alpha, "alpha", also=("loo",))
        check_number(self.error_goal, "error_goal", also=(None,))
        check_number(self.refine_steps, "refine_steps", integer=True)
        check_number(self.max_time, "max_time", closed="neither", also=(None,))
        check_flag(self.normalize, "normalize")
        check_flag(self.quick, "quick")
        rule = self.centers if isinstance(self.centers, str) else None
        if rule is not None:
            check_choice(rule, "centers", ("kmeans", "random", "greedy", "all"))
        if rule in (None, "all") and self.n_centers != "auto":
            raise InputError("This choice of centers fixes their number. Leave n_centers='auto'.")
        if self.error_goal is not None and rule != "greedy":
            raise InputError("error_goal tells centers='greedy' when to stop. Set both or neither.")
        if rule == "greedy" and (self.width in ("cluster", "dmax") or self.normalize):
            raise InputError(
                "centers='greedy' judges each Gaussian by itself, so it needs normalize=False "
                "and a width that is a number or 'auto'."
            )

    def _settings(self, d: int) -> RBFSettings:
        centers, scales = self.centers, self.input_scales
        if not isinstance(centers, str):
            centers = _numbers(centers, "centers")
            if centers.shape[1:] != (d,) or len(centers) > MAX_CENTERS:
                raise InputError(
                    f"centers has shape {centers.shape}, but needs {d} columns like X, and at "
                    f"most {MAX_CENTERS:,} rows."
                )
        if isinstance(scales, str):
            check_choice(scales, "input_scales", ("auto", "standard"))
        else:
            scales = _numbers(np.atleast_1d(scales), "input_scales")
            if scales.shape not in ((1,), (d,)) or (scales <= 0).any():
                raise InputError(f"input_scales must be one positive number, or {d} of them.")
        return RBFSettings(
            None if self.n_centers == "auto" else int(self.n_centers),
            centers,
            None if self.width == "auto" else self.width,
            scales,
            None if self.alpha == "loo" else float(self.alpha),
            bool(self.normalize),
            self.error_goal,
            self.refine_steps,
            quick=self.quick,
        )

    def _check_goal(self, mse: Array) -> None:
        if self.error_goal is not None and mse.max() > self.error_goal:
            notice(
                f"The error goal of {self.error_goal:g} was missed: {self.n_centers_} centers "
                f"reach {mse.max():.3g}. Allow more centers, or use a smaller width."
            )

    def _description(self, result: RBFFit, schema: Schema, quality: list[str]) -> str:
        lengths = np.median(self.widths_) * self.input_scales_
        shown = [f"{schema.input_names[j]} {lengths[j]:.3g}" for j in range(min(12, lengths.size))]
        kind = "normalized Gaussians" if self.normalize else "Gaussians"
        return "\n".join(
            [
                f"RBF network of {self.n_centers_} {kind}, penalty {self.alpha_:.3g}, "
                f"{result.network.solution.effective:.1f} effective parameters",
                f"Length scales: {', '.join(shown)}{', ...' if lengths.size > 12 else ''}",
                *quality,
                f"Stopped at {result.monitor.label} {self.n_iter_}: {result.stop.message}.",
            ]
        )


def _numbers(values: Any, name: str) -> Array:
    with as_input_errors():
        return np.asarray(check_array(values, dtype=np.float64, ensure_2d=False, input_name=name))


class RBFRegressor(Regressor, _RBF):
    """ŷ = Σⱼ wⱼ·exp(−|(x − centerⱼ)/input_scales|² / 2·widthⱼ²) + b, with w by least squares.

    Whatever is left at its default is chosen from the data: the inputs' relative scales by
    evidence, and the number of centers, the width and the penalty by leave-one-out error.

    Args:
        n_centers: the number of Gaussians, or "auto" for at most 1,000.
        centers: "kmeans"; "random" training rows; "greedy" for orthogonal least squares; "all"
            distinct training inputs; or a (K, d) array in the units of X.
        width: "auto"; "cluster" for each cluster's RMS radius; "dmax" for d_max/√(2K); or a
            number, in units of `input_scales`.
        input_scales: what each input is divided by. "standard": its standard deviation. "auto":
            learned if the width is, else "standard". Or numbers; 1 keeps the units of X.
        alpha: the weight of the roughness penalty wᵀG₀w, or "loo". With `centers="all"`, 0
            gives exact interpolation.
        normalize: divide the Gaussians by their sum.
        error_goal: with `centers="greedy"`, add centers until the mean squared training error,
            in the units of y squared, is no more than this.
        refine_steps: at most this many Levenberg-Marquardt steps then move centers and widths.
        quick: whether to search less, and keep fewer centers, at a little cost in accuracy.
        max_time: seconds after which the search ends with the best network so far.
        random_state: seeds the sampling and the centers.
        verbose: show progress on stderr.

    Attributes:
        estimators_: Empty, unless targets differ so much in noise that each does better alone, with
            the default centers and width. Then it holds a fit for each, and these make the model.
            The other attributes still describe the shared network.
        centers_: (K, d) in the units of X.
        widths_: (K,) in units of `input_scales_`.
        input_scales_: (d,) in the units of X; infinite for an input that never varies.
        coef_: (K,) or (k, K) output weights in the units of y.
        intercept_: a number, or (k,).
        n_centers_: K.
        n_rows_: the distinct rows that the settings were chosen on.
        alpha_: the penalty used.
        loo_rmse_: the leave-one-out error. Settings were chosen by it, so it is a little low.
        n_iter_: the number of networks tried, or of refinement steps.
        history_: their "loss" and "validation_loss": mean squared errors in standard units.
        stop_reason_: why the search or the refinement ended.
    """

    @transactional
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, order: Any = None
    ) -> Self:
        """Fit (n, d) inputs to (n,) or (n, k) targets.

        Rows with the same one of `groups`, such as a specimen's, or with an `order` in time, get
        intervals that hold for a new group or for later rows.
        """
        deadline = self._started()
        rows, schema = self._rows(X, y, sample_weight, groups, order)
        rows = with_replicates(rows) if isinstance(rows, Dataset) else rows
        result = self._network(rows, schema, deadline)
        if apart := fitted_apart(self, rows, schema, attrgetter("_errors"), deadline):
            self.estimators_, self.model_ = apart
        elif len(result.sample) >= _FEWEST_FOR_INTERVALS:
            self._calibrate_on_demand(self._calibration(result, rows))
        return self

    @property
    def splits_targets(self) -> bool:
        return self.n_centers == self.width == "auto" and str(self.centers) == "kmeans"

    @property
    def held_out_rmse_(self) -> Array:
        """(k,) the error on rows that the weights did not see: `loo_rmse_`."""
        return np.atleast_1d(self.loo_rmse_)

    def _train(self, data: Dataset, schema: Schema) -> None:
        self._network(data, schema, self._started())

    def _network(self, rows: Rows, schema: Schema, deadline: Deadline) -> RBFFit:
        pooled = plan.pooled(rows) if isinstance(rows, Dataset) else rows
        result = self._search(pooled, schema, deadline)
        network, spread = result.network, result.targets.spread
        self.coef_ = schema.shaped((network.solution.weights * spread).T)
        self.intercept_ = schema.shaped(network.solution.bias * spread + result.targets.mean)
        training, left_out = np.sqrt([network.mse, network.left_out_mse]) * spread
        self.loo_rmse_ = schema.shaped(left_out)
        self._check_goal(training**2)
        quality = [
            f"{name}: training RMSE {seen:.4g}, leave-one-out RMSE {unseen:.4g}"
            for name, seen, unseen in zip(schema.target_names, training, left_out, strict=True)
        ]
        output = Affine(network.solution.weights, network.solution.bias)
        function = network.basis.features.then(output, result.targets.restorer())
        rough = None
        if len(result.sample) >= _FEWEST_FOR_INTERVALS:
            rough = network.rough_intervals(result.sample, spread)[0]
        model = schema.model(function, self._description(result, schema, quality), rough)
        self.model_ = replace(model, holds_rows=result.holds_rows)
        self.estimators_ = {}
        self._errors = network.left_out_mse
        return result

    def _calibration(self, result: RBFFit, rows: Rows) -> Callable[[Model], Model]:
        """Leave-one-out errors serve, unless rows are related or the tuning has learned them."""
        sample = result.sample
        related = isinstance(rows, Dataset) and plan.question(rows) != LIKE_ROWS
        in_time = self.stop_reason_ not in ("max_time", "interrupted")
        if in_time and (related or len(sample) < min(ROWS_PER_SETTING * result.tuned, FEW_ROWS)):
            return partial(calibrated_by_refits, estimator=clone(self), data=calibration_rows(rows))
        _, residuals, leverage = result.network.rough_intervals(sample, result.targets.spread)
        # Each setting that was tuned on these rows costs a degree of freedom.
        residuals *= np.sqrt(len(sample) / max(len(sample) - result.tuned, len(sample) / 4))
        held = HeldOut(sample, sample.y - residuals, leverage)
        return partial(calibrated, held=held, training=sample)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class RBFClassifier(ProbabilisticClassifier, _RBF):
    """An RBF network fitted to class indicators, then a softmax that gives probabilities.

    The softmax's sharpness and offsets are fitted to leave-one-out outputs. Settings and
    attributes are those of `RBFRegressor`, with errors measured on the indicators and without
    `loo_rmse_`.

    Attributes:
        coef_: (classes, K) weights of the softmax's inputs.
        intercept_: (classes,).
    """

    @transactional
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit (n, d) inputs to (n,) labels."""
        self._train(*self._rows(X, y, sample_weight))
        return self

    def _train(self, rows: Rows, schema: Schema) -> None:
        result = self._search(rows, schema, self._started())
        network, shares = result.network, result.targets.mean
        self._check_goal(network.mse)
        sharpness, offsets = network.platt_scaling(result.sample)
        self.coef_ = sharpness * network.solution.weights.T
        self.intercept_ = sharpness * (network.solution.bias + shares) + offsets
        function = network.basis.features.then(Affine(self.coef_.T, self.intercept_), Softmax())
        quality = [
            f"{len(shares)} classes, leave-one-out Brier score {network.left_out_mse.sum():.4g}"
        ]
        self.model_ = schema.model(
            function, self._description(result, schema, quality), probabilities=True
        )
        self.model_ = replace(self.model_, holds_rows=result.holds_rows)
