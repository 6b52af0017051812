"""Evaluating a form, fitting its parameters, and scoring it against the rows.

Residuals are asinh(f/s) − asinh(y/s). With s above every |y| that is absolute noise, and with s
below every |y| relative noise. Each formula takes the s under which its residuals are likeliest.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np
from scipy.linalg import lapack

from shallownet.arrays import Array
from shallownet.families.equation.forms import CURVES, PLAIN, Form
from shallownet.solvers.lm import levenberg_marquardt

_NEARLY_ZERO = 1e-100  # stands for 0, so that every factor has a logarithm
_EXACT = 1e-8  # residuals below this share of the target's spread count as none
_NOISE_SCALES = 6  # between relative and absolute noise
_SETTLED = 0.02  # a step that gains less log-likelihood than this ends a fit
_LEAST_SLACK = 0.5  # so that a handful of exact rows can still show their law
_TRIAL_STEPS = 3  # a fit this short is only a trial, and need not be redone on a better scale
_LARGEST_POWER = 80.0  # beyond it, a power is only imitating a step


@dataclass(frozen=True, eq=False)
class Points:
    """Where a form is evaluated.

    Attributes:
        X: (inputs, n) the numeric inputs.
        levels: (coefficients, n) ones, then an indicator for each later level of a category.
    """

    X: Array
    levels: Array

    @cached_property
    def factors(self) -> Array:
        return np.vstack([self.levels, np.log(np.maximum(np.abs(self.X), _NEARLY_ZERO))])

    @cached_property
    def signs(self) -> dict[int, Array]:
        """By column of a form, for the inputs that are negative somewhere."""
        columns = enumerate(self.X, start=len(self.levels))
        return {column: np.where(x < 0, -1.0, 1.0) for column, x in columns if x.min() < 0}


class FormValues:
    """A form's value at some points, with the parts that its derivatives need.

    Attributes:
        factors: (columns, n) the levels' indicators, then log|input| and log|bracket|.
        products: (terms, n) each term without its coefficient.
        terms: (terms, n) each term.
        sums: (brackets, n) what each bracket's function is applied to.
        signs: by column, for the inputs and brackets that are negative somewhere.
    """

    def __init__(self, form: Form, points: Points, values: Array | None = None) -> None:
        self.form, self.values = form, form.values if values is None else values
        k, n = points.levels.shape
        self.factors = np.zeros((self.values.shape[1], n))
        self.factors[: form.column(0)] = points.factors
        self.products = np.empty((len(form.home), n))
        self.terms = self.values[:, :k].dot(points.levels)
        self.sums = np.empty((len(form.curves), n))
        self.signs = dict(points.signs)
        self._brackets: dict[int, Array] = {}
        for bracket in reversed(range(len(form.curves))):
            self._sum(bracket)
            if bracket:
                self._apply_curve(bracket)

    def _sum(self, bracket: int) -> None:
        rows, k = self.form.members[bracket], self.form.n_coefficients
        products = np.exp(self.values[rows, k:].dot(self.factors[k:]), out=self.products[rows])
        for column, signs in self.signs.items():
            for product, power in zip(products, self.values[rows, column].tolist(), strict=True):
                if power % 2:
                    product *= signs if power % 2 == 1 else np.where(signs < 0, np.nan, 1.0)
        self.terms[rows] *= products
        np.add.reduce(self.terms[rows], out=self.sums[bracket])

    def _apply_curve(self, bracket: int) -> None:
        curve, column = self.form.curves[bracket], self.form.column(bracket)
        if curve == "exp":
            self.factors[column] = self.sums[bracket]
            return
        value = CURVES[curve].value(self.sums[bracket])
        if (least := value.min()) <= 0:
            value[value == 0] = _NEARLY_ZERO
        if least < 0:
            self.signs[column] = np.sign(value)
        self._brackets[bracket] = value
        np.log(np.abs(value), out=self.factors[column])

    def is_zero(self, column: int) -> Array:
        """Flags of the points at which this input or bracket vanishes."""
        return np.asarray(self.factors[column] < np.log(_NEARLY_ZERO) / 2)

    def pulls(self, top: Array) -> Array:
        """(brackets, n) derivatives by each bracket's sum, given that by the formula's value."""
        form, pulls = self.form, np.zeros(self.sums.shape)
        pulls[0] = top
        for bracket in range(1, len(pulls)):
            users = slice(form.members[bracket].start)
            powers = self.values[users, form.column(bracket)]
            pulls[bracket] = powers.dot(pulls[form.home[users]] * self.terms[users])
            if (curve := form.curves[bracket]) != "exp":
                pulls[bracket] /= self._brackets[bracket]
            if curve not in ("exp", PLAIN):
                pulls[bracket] *= CURVES[curve].slope(self.sums[bracket])
        return pulls

    def jacobian(self, top: Array, terms: Array, columns: Array) -> Array:
        """(parameters, n) derivatives by the numbers in these places of the form."""
        pulls = self.pulls(top)[self.form.home]
        parts = np.concatenate([pulls * self.products, pulls * self.terms])
        is_power = columns >= self.form.n_coefficients
        return np.asarray(parts[terms + len(pulls) * is_power] * self.factors[columns])


class Target:
    """The rows that formulas are fitted to.

    Attributes:
        scales: the values of s to choose from, rising. The last means absolute noise.
    """

    def __init__(self, points: Points, y: Array, weights: Array) -> None:
        self.points, self.y = points, y
        self.root_weights = np.sqrt(weights / weights.mean())
        sizes = np.abs(y[y != 0]) if y.any() else np.ones(1)
        least = max(sizes.min(), 1e-30 * sizes.max())
        between = np.geomspace(least / 10, np.quantile(sizes, 0.75), _NOISE_SCALES)
        self.scales = np.append(between, 100 * sizes.max())
        self.compressed = np.arcsinh(y / self.scales[:, None])
        # The change of variables, which makes likelihoods comparable from one scale to another.
        self._stretch = np.log(np.hypot(y, self.scales[:, None]) / sizes.max()).sum(axis=1)
        spread = self.compressed.std(axis=1) + 1e-6 * np.abs(self.compressed).max(axis=1)
        self.least_squares = len(y) * (_EXACT * spread) ** 2 + 1e-300

    def residuals(self, predicted: Array, scale: int) -> Array:
        compressed = np.arcsinh(predicted / self.scales[scale])
        return np.asarray((compressed - self.compressed[scale]) * self.root_weights)

    def slope(self, predicted: Array, scale: int) -> Array:
        """The derivative of the residuals by the predictions."""
        return np.asarray(self.root_weights / np.hypot(predicted, self.scales[scale]))

    def misfits(self, predicted: Array, n_parameters: int) -> Array:
        """Minus the log-likelihood under each scale, up to a constant."""
        n = len(self.y)
        residuals = np.arcsinh(predicted / self.scales[:, None]) - self.compressed
        squares = residuals**2 @ self.root_weights**2 + self.least_squares
        # Few rows to a parameter flatter a fit, as in Hurvich and Tsai's corrected AIC.
        slack = max(n - n_parameters - 2, _LEAST_SLACK)
        flattery = n_parameters * (n_parameters + 1) / slack if n > n_parameters else np.inf
        misfits = n / 2 * np.log(squares) + self._stretch + flattery * (n_parameters > 1)
        return np.where(np.isnan(misfits), np.inf, misfits)


@dataclass(frozen=True, eq=False)
class Scored:
    """A fitted form. `scale` is its position in `Target.scales`."""

    form: Form
    scale: int
    misfit: float

    @property
    def score(self) -> float:
        """The description length of the formula and of the rows given it. Less is better."""
        return self.misfit + self.form.length


class Linearization:
    """The normal equations at one point, in coordinates that keep valleys straight.

    A change in a power, or inside an exponential, multiplies its term. It is measured from the
    middle of the data, and the term's coefficient makes up the difference exactly. Otherwise
    a·x^b and a·exp(−b/T) would take hundreds of steps when x or T lies far from 1.

    Attributes:
        gram, gradient: JᵀJ and Jᵀr in those coordinates.
    """

    def __init__(self, problem: "FormProblem", theta: Array) -> None:
        self._theta, self._problem = theta, problem
        evaluation, residuals = problem.evaluated(theta)
        slope = problem.target.slope(evaluation.sums[0], problem.scale)
        jacobian = evaluation.jacobian(slope, problem.terms, problem.columns)
        # Coefficients can be of any size, so they are counted in multiples of themselves.
        self.units = np.where(problem.columns == 0, theta, 1.0)
        is_level = ~problem.is_power & (problem.columns > 0)
        self.units[is_level] = evaluation.values[problem.terms[is_level], 0]
        jacobian *= self.units[:, None]
        gram = jacobian.dot(jacobian.T)
        self._centers = problem.multiplies * gram / (gram.diagonal()[:, None] + 1e-300)
        jacobian -= self._centers.T.dot(jacobian)
        self.gram, self.gradient = jacobian.dot(jacobian.T), jacobian.dot(residuals)
        self.cost = 0.5 * float(residuals.dot(residuals))
        # The floor keeps the powers of a faint term from running away.
        self._damping = self.gram.diagonal() + 20 * self.cost * problem.is_power + 1e-300

    def damped_step(self, mu: float) -> tuple[Array, float]:
        system = self.gram + np.diag(mu * self._damping)
        _, step, failed = lapack.dposv(system, -self.gradient)
        promised = 0.5 * step.dot(mu * self._damping * step - self.gradient)
        return step * self.units, 0.0 if failed else float(promised)

    def moved(self, step: Array) -> Array:
        """The parameters after a step in these coordinates."""
        shifts = self._centers.dot(step / self.units)
        return np.asarray((self._theta + step) * np.exp(-shifts[self._problem.leaders]))


class FormProblem:
    """A form's parameters, as a problem for Levenberg-Marquardt."""

    def __init__(self, form: Form, target: Target, scale: int) -> None:
        self.form, self.target, self.scale = form, target, scale
        self.terms, self.columns = np.nonzero(form.free)
        self.is_power = self.columns >= form.n_coefficients
        self.start = form.values[form.free]
        same_term = self.terms[:, None] == self.terms
        #: For a level, its term's coefficient. For any other parameter, itself.
        self.leaders = np.where(self.is_power, np.arange(len(self.terms)), same_term.argmax(axis=1))
        is_exponential = np.array(form.curves) == "exp"
        in_exponent = (form.values[:, form.column(0) :] != 0) & is_exponential
        in_exponent = in_exponent[self.terms][:, form.home[self.terms]]
        #: [i, j] says that parameter j multiplies the term whose coefficient is parameter i.
        self.multiplies = (same_term & self.is_power | in_exponent) & (self.columns == 0)[:, None]
        self._last: tuple[Array, FormValues, Array] | None = None

    def evaluated(self, theta: Array) -> tuple[FormValues, Array]:
        """The form with these parameters, and its residuals."""
        if self._last is None or self._last[0] is not theta:
            values = self.form.values.copy()
            values[self.terms, self.columns] = theta
            evaluation = FormValues(self.form, self.target.points, values)
            self._last = theta, evaluation, self.target.residuals(evaluation.sums[0], self.scale)
        return self._last[1:]

    def linearize(self, theta: Array) -> Linearization:
        self._origin, self._local = theta, Linearization(self, theta)
        return self._local

    def trial(self, theta: Array) -> tuple[Array, float]:
        theta = self._local.moved(theta - self._origin)
        if np.abs(theta * self.is_power).max() > _LARGEST_POWER:
            return theta, np.inf
        residuals = self.evaluated(theta)[1]
        return theta, 0.5 * float(residuals.dot(residuals))


def fitted(form: Form, target: Target, scale: int, max_steps: int) -> Scored:
    """The form after Levenberg-Marquardt from its own values, with the scale that suits it."""
    fit = descended(form, target, scale, max_steps)
    if fit.scale != scale and max_steps > _TRIAL_STEPS:
        return descended(fit.form, target, fit.scale, max_steps)
    return fit


def descended(form: Form, target: Target, scale: int, max_steps: int) -> Scored:
    """The form fitted on this scale, and scored on the one that suits it."""
    problem = FormProblem(form, target, scale)
    theta = problem.start
    residuals = problem.evaluated(theta)[1]
    cost, floor = 0.5 * residuals.dot(residuals), target.least_squares[scale]
    if not np.isfinite(cost):
        return Scored(form, scale, np.inf)
    if len(theta) and cost > floor / 100:
        for iterate in islice(levenberg_marquardt(problem, theta, mu=1e-5), max_steps):
            gain = len(residuals) / 2 * np.log((cost + floor) / (iterate.cost + floor))
            theta, cost = iterate.theta, iterate.cost
            if gain < _SETTLED:
                break
    evaluation = problem.evaluated(theta)[0]
    misfits = target.misfits(evaluation.sums[0], len(theta))
    return Scored(replace(form, values=evaluation.values), int(misfits.argmin()), misfits.min())
