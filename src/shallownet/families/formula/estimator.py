"""Fitting the parameters of a formula that theory supplies."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from shallownet.arrays import Array
from shallownet.errors import InputError, notice
from shallownet.families.formula import policy
from shallownet.families.formula.binding import Binding, bind_array, bind_table, table_labels
from shallownet.families.formula.equation import Equation, lookalike_advice
from shallownet.families.formula.fit import Fitter
from shallownet.families.formula.intervals import with_intervals
from shallownet.families.formula.problem import CurveProblem
from shallownet.families.formula.profile import profile_intervals
from shallownet.families.formula.result import FormulaResult
from shallownet.families.formula.settings import declared_names, known_deviations, parameter_arrays
from shallownet.families.formula.stages import fitted_function, textbook_uncertainty
from shallownet.families.formula.summary import cautions, summary
from shallownet.fitting.checks import check_choice, check_number, generator
from shallownet.fitting.estimator import DeferredModel, Regressor, transactional
from shallownet.fitting.monitor import Deadline
from shallownet.fitting.rows import Dataset
from shallownet.functions import Model


@dataclass(frozen=True, eq=False)
class _LazyModel:
    """Built on first use: groups and resamples are many small fits, read only for estimates."""

    result: FormulaResult
    target: str
    by_name: bool
    seconds_left: float

    @cached_property
    def plain(self) -> Model:
        """Enough to predict."""
        function = fitted_function(self.result)
        return Model(function, self.result.inputs, (self.target,), by_name=self.by_name)

    @cached_property
    def summary(self) -> str:
        with np.errstate(all="ignore"):
            return summary(self.result, self.target, self.result.wald_intervals(0.95))

    @cached_property
    def deferred(self) -> DeferredModel:
        with np.errstate(all="ignore"):
            uncertainty = textbook_uncertainty(self.result)
        rough = replace(self.plain, uncertainty=uncertainty, description=self.summary)
        return DeferredModel(rough, partial(with_intervals, self.result, self.seconds_left))


class FormulaRegressor(Regressor):
    """Nonlinear least squares for a formula, with or without starting values.

    Names in the formula that are columns of X are inputs, and the others are parameters. Other
    columns of a table are ignored. The columns of an array are x1, x2, ..., and a single one is
    also x. A parameter written `Vm[state]` has a value for each level of the column `state`.

    Args:
        formula: such as `"Vm*conc/(K + conc)"`, `"log(rate) ~ a - E/T"` or `"hill(dose)"`.
        start: starting values by name, for some or all parameters. The rest are searched for.
            Here and below, `Vm` names all its levels and `Vm[treated]` one.
        bounds: `(low, high)` by name, with None for an open end.
        fixed: values by name, which are not fitted.
        loss: `"squared_error"`, or `"huber"` to limit the pull of outliers.
        max_iter: the most Levenberg-Marquardt steps from one start.
        max_time: seconds after which the best fit so far is kept.
        random_state: seeds the search.
        verbose: show progress on stderr.

    Attributes:
        params_: the estimates, by name, in the order of the formula.
        stderr_: their standard errors: 0 if fixed, NaN at a bound, inf if not determined at all.
        covariance_: (p, p), in the order of `params_`.
        correlation_: (p, p), NaN for parameters without a finite, positive standard error.
        rss_: the weighted residual sum of squares, which is χ² if `sigma` was given.
        residual_std_: √(rss_ / dof_), or a robust estimate of it for Huber's loss.
        dof_: rows less the number of parameters that the data determine.
        r2_: the weighted coefficient of determination.
        aic_: Akaike's criterion for normal errors. NaN for Huber's loss.
        at_bound_: the names of the parameters that ended at a bound.
        undetermined_: the names of those that the data can't separate or don't determine.
        converged_: whether the fit reached a minimum within the limits.
        formula_: the formula with both sides, and with named models written out.
        result_: everything above, with the data, for `confidence_intervals`.
        n_iter_: the steps of the final descent.
        history_: `history_["loss"]` holds half the weighted mean squared error at each of them.

    Example:
        >>> table = {"t": [0, 1, 2, 3], "y": [8.0, 4.0, 2.0, 1.0]}
        >>> fit = FormulaRegressor("y ~ y0*2^(-t/half_life)").fit(table)
        >>> round(fit.params_["half_life"], 6)
        1.0
    """

    has_fixed_form = reads_columns = True

    def __init__(
        self,
        formula: str,
        start: Mapping[str, float] | None = None,
        bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
        fixed: Mapping[str, float] | None = None,
        *,
        loss: str = "squared_error",
        max_iter: int = 1000,
        max_time: float | None = None,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self.formula = formula
        self.start = start
        self.bounds = bounds
        self.fixed = fixed
        self.loss = loss
        self.max_iter = max_iter
        self.max_time = max_time
        self.random_state = random_state
        self.verbose = verbose

    @transactional
    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        sigma: Any = None,
        groups: Any = None,
        order: Any = None,
    ) -> Self:
        """Fit the parameters.

        Args:
            X: a pandas or Polars table, a dict of columns, or an (n, d) array.
            y: (n,) raw values, even if the left side transforms them. By default, the column
                that the left side names.
            sample_weight: (n,) relative precisions. Their overall scale changes no estimate,
                standard error or interval, and rows of weight 0 don't count.
            sigma: instead of weights, the known standard deviation of the raw y: a number, (n,)
                values, or the name of a column. Standard errors then don't use the residuals.
            groups: (n,) labels that related rows share, such as a specimen's. Standard errors
                allow for what those rows have in common, and bands hold for a new group.
            order: (n,) times. Standard errors allow for drift, and bands hold for later rows.
        """
        if not isinstance(self.formula, str):
            raise InputError(f"formula must be text such as 'a*exp(-k*x)', not {self.formula!r}.")
        check_choice(self.loss, "loss", ("squared_error", "huber"))
        check_number(self.max_iter, "max_iter", 1, integer=True)
        check_number(self.max_time, "max_time", 0, closed="neither", also=[None])
        if sigma is not None and sample_weight is not None:
            raise InputError("Give either weights or sigma: a known sigma sets the weights.")
        deadline = Deadline(self.max_time)
        declared = declared_names(start=self.start, bounds=self.bounds, fixed=self.fixed)
        if labels := table_labels(X):
            equation = Equation.read(self.formula, labels, declared)
            bound = bind_table(equation, X, y, sample_weight, groups, order)
            self.feature_names_in_ = np.array(equation.columns, dtype=object)
            self.n_features_in_ = len(equation.columns)
        else:
            checked = self._dataset(X, y, sample_weight, groups, order)
            bound = bind_array(self.formula, declared, *checked)
        deviations = None if sigma is None else known_deviations(sigma, X, len(bound.data))
        with np.errstate(all="ignore"):
            self._keep(self._solve(bound, deviations, deadline))
            notes = cautions(self.result_)
        self._model = _LazyModel(self.result_, bound.target, bound.by_name, deadline.remaining)
        for note in notes:
            notice(note)
        return self

    @property  # type: ignore[misc]
    def model_(self) -> Model:
        return self._model.deferred.finished()

    @property
    def rough_model(self) -> Model:
        return self._model.deferred.rough

    @property
    def slopes(self) -> Callable[[Array], Array] | None:
        """For plain least squares on the target itself: the derivatives by the estimates."""
        return None if self.result_.link or self.loss == "huber" else self.result_.slopes

    @property
    def formula_(self) -> str:
        return self.result_.equation.text(self._model.target)

    @property
    def _plain_model(self) -> Model:
        return self._model.plain

    def summary(self) -> str:
        """The estimates with their errors, how well they fit, and what to be careful of."""
        check_is_fitted(self)
        return self._model.summary

    def confidence_intervals(
        self, level: float = 0.95, method: str = "wald"
    ) -> dict[str, tuple[float, float]]:
        """Lower and upper limits for each parameter, by name. They allow for uneven noise.

        Args:
            level: the share of repeated experiments in which they should hold the true value.
            method: `"wald"` for estimate ± t·standard error, or `"profile"` for the profile
                likelihood, which is slower and stays accurate where the formula is far from linear.
        """
        check_is_fitted(self)
        check_number(level, "level", 0, 1, closed="neither")
        check_choice(method, "method", ("wald", "profile"))
        fit = self.result_.fit
        with np.errstate(all="ignore"):
            if method == "wald":
                limits = self.result_.wald_intervals(level)
            else:
                limits = profile_intervals(
                    fit.minimum, fit.statistics, self.result_.quantiles(level)
                )
        return dict(zip(self.params_, map(tuple, limits.tolist()), strict=True))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # on data that the formula doesn't describe
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "result_")

    def _solve(self, bound: Binding, deviations: Array | None, deadline: Deadline) -> FormulaResult:
        equation, data, layout = bound.equation, bound.data, bound.layout
        layout.check_size(len(data))
        settings = self.start, self.bounds, self.fixed
        start, low, high = parameter_arrays(equation.curve, *settings, layout)
        if len(data) < (count := np.count_nonzero(low < high)):
            raise InputError(
                f"The formula has {count} parameters to fit, but the data have only {len(data)} "
                "sample(s). Fix some parameters, or add rows."
            )
        link = equation.link(data.y[:, 0])
        y, stretch = equation.transformed(data.y[:, 0])
        weights = data.weights if deviations is None else (deviations * stretch) ** -2.0
        if not (np.isfinite(weights) & (weights > 0)).all():
            raise InputError(
                "sigma can't be carried through the left side where its slope is 0 or infinite."
            )
        rows = Dataset(data.X, y[:, None], weights, data.groups, data.order)
        unit = float(np.abs(np.sqrt(weights) * y).max()) or 1.0
        names = [each.name for each in bound.inputs]
        fitter = Fitter(
            CurveProblem.of(equation.curve, layout, rows, names, unit, low, high),
            rows,
            known_noise=None if deviations is None else 1 / unit,
            robust=self.loss == "huber",
            max_iter=self.max_iter,
            deadline=deadline.share(policy.FIT_SHARE),
            make_rng=partial(generator, self.random_state),
        )
        result = FormulaResult(equation, fitter.fit(start), unit, bound.inputs, rows, link)
        for name in result.named(result.fit.statistics.undetermined):
            if name in equation.lookalikes:
                raise InputError(lookalike_advice(name, equation.lookalikes[name]))
        return result

    def _keep(self, result: FormulaResult) -> None:
        minimum, statistics = result.fit.minimum, result.fit.statistics
        stderr = statistics.stderr
        self.result_ = result
        self.params_ = dict(zip(result.names, result.theta.tolist(), strict=True))
        self.stderr_ = dict(zip(result.names, stderr.tolist(), strict=True))
        self.correlation_ = statistics.correlation
        scales = np.outer(stderr, stderr)
        self.covariance_ = np.where(scales == 0, 0.0, self.correlation_ * scales)
        self.rss_, self.residual_std_, self.dof_ = result.rss, result.residual_std, statistics.dof
        self.r2_, self.aic_ = result.r2, result.aic
        self.at_bound_ = result.named(statistics.at_bound)
        self.undetermined_ = result.named(statistics.undetermined)
        self.converged_ = minimum.converged
        self.n_iter_ = minimum.monitor.n_iter
        per_row = result.unit * result.unit / result.n_rows
        self.history_ = {
            name: [cost * per_row for cost in costs]
            for name, costs in minimum.monitor.history.items()
        }

    def _query(self, X: Any) -> Any:
        check_is_fitted(self)
        return X if self._model.by_name or isinstance(X, dict) else super()._query(X)
