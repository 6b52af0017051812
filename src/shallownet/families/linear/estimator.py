"""Linear and polynomial least squares, in closed form."""

from functools import partial
from itertools import compress
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from shallownet.arrays import Array
from shallownet.errors import InputError, notice
from shallownet.families.linear.monomials import MAX_DEGREE, Monomials
from shallownet.families.linear.polynomial import PolynomialFit, fit_polynomial
from shallownet.fitting.checks import check_flag, check_number
from shallownet.fitting.estimator import (
    Estimator,
    Regressor,
    Schema,
    ScoringClassifier,
    transactional,
)
from shallownet.fitting.rows import Rows
from shallownet.fitting.scaling import Moments
from shallownet.functions import Affine, Function
from shallownet.solvers.sandwich import UNEVEN
from shallownet.validation.calibrator import calibration_rows, least_squares_intervals

_MANY_TERMS = 90
_SHOWN_OF_MANY = 5
_TERMS_SHOWN = 40


class _LeastSquares(Estimator):
    streams = True
    degree: int
    alpha: float | str
    fit_intercept: bool
    standardize: bool

    def _check_settings(self) -> None:
        check_number(self.degree, "degree", 0, MAX_DEGREE, integer=True)
        check_number(self.alpha, "alpha", also=("loo",))
        check_flag(self.fit_intercept, "fit_intercept")
        check_flag(self.standardize, "standardize")
        if self.degree == 0 and not self.fit_intercept:
            raise InputError("degree=0 with fit_intercept=False leaves nothing to fit.")

    def _solve(
        self, rows: Rows, schema: Schema, coding: Function, targets: Moments
    ) -> PolynomialFit:
        monomials = Monomials.of(schema.inputs, int(self.degree), centered=self.fit_intercept)
        fit = fit_polynomial(
            rows,
            monomials,
            coding,
            targets,
            None if self.alpha == "loo" else float(self.alpha),
            intercept=bool(self.fit_intercept),
            standardize=self.standardize,
        )
        self._monomials = monomials
        self.terms_ = monomials.names(schema.input_names)
        self.alpha_, self.rank_ = fit.alpha, fit.rank
        self.intercept_, self.coef_ = fit.coefficients[0], fit.coefficients[1:].T
        self.undetermined_ = tied = tuple(compress(self.terms_, fit.undetermined[1:]))
        if tied and fit.alpha == 0:
            notice(
                f"The columns are linearly dependent (rank {fit.rank} of "
                f"{len(self.terms_) + self.fit_intercept}), so the data doesn't determine the "
                f"coefficients of {', '.join(tied[:8])}{', ...' if len(tied) > 8 else ''}. "
                "This is the minimum-norm solution. To avoid it, drop a column or use a ridge."
            )
        return fit

    def _heading(self, n_rows: int) -> str:
        form = "linear" if self.degree == 1 else f"polynomial of degree {self.degree}"
        chosen = ", chosen by leave-one-out error" if self.alpha == "loo" else ""
        ridge = f", ridge penalty {self.alpha_:.3g}{chosen}" if self.alpha_ else ""
        return f"{form}, fitted to {n_rows:,} rows{ridge}"


class LeastSquares(Regressor, _LeastSquares):
    """Linear or polynomial regression: minimizes Σ weight·(y − ŷ)² + alpha·|coef_|².

    Args:
        degree: the highest total degree. Every product of inputs up to it is a term.
        alpha: the ridge penalty, as in scikit-learn's `Ridge`, or "loo" for the one with the
            least leave-one-out error. "loo" implies `standardize`.
        fit_intercept: whether there is a constant term. It is never penalized.
        standardize: penalize the weights of standardized terms rather than `coef_`, so that
            a penalized fit doesn't depend on the inputs' units.

    Attributes:
        terms_: the terms' names, in the order of scikit-learn's `PolynomialFeatures`.
        coef_: (terms,) or (k, terms) ordinary coefficients in the user's units.
        intercept_: a number, or (k,).
        coef_stderr_: standard errors of `coef_`; infinite where the data doesn't determine it.
        intercept_stderr_: standard error of `intercept_`.
        undetermined_: the names of the terms whose coefficients the data doesn't determine.
        alpha_: the penalty used.
        rank_: the number of independent terms, the intercept included.
        dof_: the residuals' degrees of freedom.
        rss_: the weighted sum of squared residuals.
        r2_: R² on the training rows; about 0 rather than the mean if there is no intercept.
        loo_rmse_: the leave-one-out error if `alpha="loo"`, else None.

    Examples:
        >>> fit = LeastSquares(degree=2).fit([[0], [1], [2], [3]], [1, 2, 5, 10])
        >>> fit.terms_, fit.coef_.round(9) + 0
        (['x1', 'x1^2'], array([0., 1.]))
    """

    has_fixed_form = True

    def __init__(
        self,
        degree: int = 1,
        alpha: float | str = 0.0,
        fit_intercept: bool = True,
        *,
        standardize: bool = False,
    ) -> None:
        self.degree = degree
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.standardize = standardize

    @transactional
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, order: Any = None
    ) -> Self:
        """Fit (n, d) inputs to (n,) or (n, k) targets.

        Rows with the same one of `groups`, such as a specimen's, or with an `order` in time, get
        intervals that hold for a new group or for later rows.
        """
        rows, schema = self._rows(X, y, sample_weight, groups, order)
        self._train(rows, schema)
        calibrate = partial(
            least_squares_intervals,
            data=calibration_rows(rows),
            mean_weight=schema.targets.weight / len(rows),
            refit=clone(self),
        )
        self._calibrate_on_demand(calibrate)
        return self

    def _train(self, rows: Rows, schema: Schema) -> None:
        self._check_settings()
        fit = self._solve(rows, schema, Function(len(schema.target_names), ()), schema.targets)
        self._fit, shaped = fit, schema.shaped
        self.intercept_, self.coef_ = shaped(self.intercept_), shaped(self.coef_)
        self.intercept_stderr_, self.coef_stderr_ = shaped(fit.stderr[0]), shaped(fit.stderr[1:].T)
        self.dof_, self.rss_, self.r2_ = fit.dof, shaped(fit.rss), shaped(fit.r2)
        self.loo_rmse_ = None if fit.left_out_rmse is None else shaped(fit.left_out_rmse)
        lines = [f"Least squares: {self._heading(len(rows))}"]
        for i, target in enumerate(schema.target_names):
            lines += self._table(fit, i, target)
        self.model_ = schema.model(fit.function, "\n".join(lines), fit.uncertainty)

    def confidence_intervals(self, level: float = 0.95) -> dict[str, tuple[Any, Any]]:
        """The lower and upper limit of each coefficient, by term, with "intercept" first.

        They allow for uneven noise. Each is a number, or (k,) for several targets.
        """
        check_is_fitted(self)
        check_number(level, "level", 0, 1, closed="neither")
        margins = self._fit.margins(level)
        lower, upper = self._fit.coefficients - margins, self._fit.coefficients + margins
        if np.ndim(self.intercept_) == 0:
            lower, upper = lower[:, 0].tolist(), upper[:, 0].tolist()
        limits = zip(["intercept", *self.terms_], zip(lower, upper, strict=True), strict=True)
        return dict(list(limits)[not self.fit_intercept :])

    def slopes(self, X: Array) -> Array:
        """(n, p) the terms at these checked rows: the derivatives by the fitted weights."""
        terms = self._monomials.features()(X)
        return np.column_stack([np.ones(len(X)), terms]) if self.fit_intercept else terms

    def _table(self, fit: PolynomialFit, output: int, target: str) -> list[str]:
        quality = f"{target}: R² {fit.r2[output]:.6g}"
        if fit.uncertainty is not None:
            quality += (
                f", residual standard deviation {fit.noise[output]:.4g}"
                f" on {fit.dof:.6g} degrees of freedom"
            )
        if fit.left_out_rmse is not None:
            quality += f", leave-one-out RMSE {fit.left_out_rmse[output]:.4g}"
        count = _TERMS_SHOWN if len(self.terms_) <= _MANY_TERMS else _SHOWN_OF_MANY
        names = ["intercept", *self.terms_[:count]]
        width = max(map(len, names))
        margins = fit.margins(0.95)[:, output]
        lines = [quality, f"  {'term':<{width}}  {'coefficient':>17}  standard error  95% interval"]
        for i in range(not self.fit_intercept, len(names)):
            value, error = fit.coefficients[i, output], fit.stderr[i, output]
            shown = f"{'undetermined' if np.isinf(error) else '-':>14}"
            if np.isfinite(error):
                shown = f"{error:>14.4g}  ± {margins[i]:.4g}"
            lines.append(f"  {names[i]:<{width}}  {value:>17.10g}  {shown}")
        if len(self.terms_) > count:
            lines.append(f"  and {len(self.terms_) - count:,} more terms")
        if fit.sandwiches[output] is not None:
            lines.append(UNEVEN)
        return lines

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class LeastSquaresClassifier(ScoringClassifier, _LeastSquares):
    """Least squares on targets of +1 for a row's class and −1 for the others.

    The largest output picks the class. Two classes share one output, positive for the second.
    The settings, `terms_`, `undetermined_`, `alpha_` and `rank_` are those of `LeastSquares`.

    Args:
        class_weight: a weight for each label, or "balanced".

    Attributes:
        coef_: (classes, terms), or (1, terms) for two classes.
        intercept_: (classes,) or (1,).
    """

    def __init__(
        self,
        degree: int = 1,
        alpha: float | str = 0.0,
        fit_intercept: bool = True,
        *,
        standardize: bool = False,
        class_weight: dict[Any, float] | str | None = None,
    ) -> None:
        self.degree = degree
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.class_weight = class_weight

    @transactional
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit (n, d) inputs to (n,) labels."""
        self._check_settings()
        rows, schema = self._rows(X, y, sample_weight)
        k = len(self.classes_)
        signs = (2 * np.eye(k) - 1)[:, int(k == 2) :]
        coding = Function(k, (Affine(signs, np.zeros(signs.shape[1])),))
        targets = Moments.of(signs, schema.targets.mean * schema.targets.weight)
        fit = self._solve(rows, schema, coding, targets)
        description = f"Least-squares classifier of {k} classes: {self._heading(len(rows))}"
        self.model_ = schema.model(fit.function, description)
        return self
