"""Making a fitted formula shorter: round powers, fewer terms, round coefficients."""

from collections.abc import Iterator

import numpy as np

from shallownet.arrays import Array
from shallownet.families.equation import forms
from shallownet.families.equation.forms import PLAIN, Form, tidied
from shallownet.families.equation.scoring import FormProblem, Scored, Target, fitted

_STEPS = 12  # a shortened formula starts close to its best values
_POWERS = np.array([0.0, *forms.ROUND_POWERS, *(-power for power in forms.ROUND_POWERS)])
_POWER_LENGTHS = np.array([forms.power_length(power) for power in _POWERS])
_VAGUEST = 3.0  # the standard error of a power that the rows say nothing about
_NEAR = 0.1  # a coefficient has units, so only a close miss suggests a round value


def shortened(fit: Scored, target: Target) -> Scored:
    """The best formula reached by fixing and dropping numbers for as long as the score gains."""
    fit = Scored(tidied(fit.form), fit.scale, fit.misfit)
    while True:
        for form in _shorter_forms(fit, target):
            trial = fitted(tidied(form), target, fit.scale, _STEPS)
            if trial.score < fit.score - 0.1:
                fit = trial
                break
        else:
            return fit


def _shorter_forms(fit: Scored, target: Target) -> Iterator[Form]:
    """Forms that the covariance of the parameters says should score better, the boldest first."""
    form = fit.form
    problem = FormProblem(form, target, fit.scale)
    theta = problem.start
    if not len(theta):
        return
    local = problem.linearize(theta)
    noise = (2 * local.cost + target.least_squares[fit.scale]) / max(len(target.y) - len(theta), 1)
    if not np.isfinite(local.gram).all():
        return
    prior = np.diag(_VAGUEST**-2 + 1e-13 * local.gram.diagonal() / noise)
    covariance = np.linalg.inv(local.gram / noise + prior)

    roundings = list(_roundings(theta, covariance, problem.is_power))
    for count in sorted({len(roundings), len(roundings) // 2, min(len(roundings), 1)} - {0})[::-1]:
        shifted, is_fixed = roundings[count - 1]
        rounded = form.copy()
        moved = local.moved((shifted - theta) * local.units)
        rounded.values[form.free] = np.where(is_fixed, shifted, moved)
        rounded.free[form.free] = ~is_fixed
        yield rounded

    coefficients = np.flatnonzero(problem.columns == 0)
    for j in coefficients[np.argsort(-covariance.diagonal()[coefficients])][:2]:
        term = int(problem.terms[j])
        if len(form.terms(form.home[term])) > 1:
            saved = form.length - tidied(form.without_term(term)).length
            if 0.5 / covariance[j, j] < saved:
                rest = form.copy()
                rest.values[form.free] = local.moved(
                    -covariance[j] / covariance[j, j] * local.units
                )
                yield rest.without_term(term)
                yield form.without_term(term)

    if (rounded_form := _with_round_coefficients(form)) is not None:
        yield rounded_form
    for j in coefficients:
        term = int(problem.terms[j])
        if (rounded_form := _with_round_coefficients(form, [term])) is not None:
            miss = rounded_form.values[term, 0] / theta[j] - 1
            if 0.5 * miss**2 / covariance[j, j] < forms.PARAMETER_LENGTH:
                yield rounded_form
    if len(form.terms(0)) > 1:
        yield from _factored(form)
    for bracket in range(1, len(form.curves)):
        terms = form.terms(bracket)
        if form.curves[bracket] == PLAIN and form.free[terms, 0].all():
            yield form.anchored(bracket, terms[0])


def _roundings(theta: Array, covariance: Array, is_power: Array) -> Iterator[tuple[Array, Array]]:
    """Round one power after another, the least doubtful first, and let the others adjust.

    Yields the parameters, with the coefficients' changes in multiples of themselves, and flags
    of the powers that are fixed so far.
    """
    is_open = is_power.copy()
    while is_open.any():
        candidates = np.flatnonzero(is_open)
        variances = np.maximum(covariance.diagonal()[candidates], 1e-24)[:, None]
        prices = 0.5 * (theta[candidates, None] - _POWERS) ** 2 / variances + _POWER_LENGTHS
        best, second = np.partition(prices, 1, axis=1)[:, :2].T
        is_worthwhile = best < forms.FACTOR_LENGTH + forms.PARAMETER_LENGTH
        if not is_worthwhile.any():
            return
        choice = np.where(is_worthwhile, second - best, -1.0).argmax()
        j, power = candidates[choice], _POWERS[prices[choice].argmin()]
        gain = covariance[j] / variances[choice] * (is_open | ~is_power)
        theta = theta + gain * (power - theta[j])
        covariance = covariance - np.outer(gain, covariance[j])
        theta[j], is_open[j] = power, False
        yield theta, is_power & ~is_open


def _with_round_coefficients(form: Form, terms: list[int] | None = None) -> Form | None:
    """With those inside brackets fixed that are nearly round, if there are any."""
    rounded = form.copy()
    for term in np.flatnonzero(form.home > 0).tolist() if terms is None else terms:
        if form.home[term] and form.free[term, 0] and not form.free[term, 1:].any():
            is_angle = form.curves[form.home[term]] in ("sin", "cos")
            for size in forms.ROUND_COEFFICIENTS:
                if (is_angle or size < np.pi) and abs(abs(form.values[term, 0]) / size - 1) < _NEAR:
                    rounded.values[term, 0] = np.copysign(size, form.values[term, 0])
                    rounded.free[term, 0] = False
    return rounded if (rounded.free != form.free).any() else None


def _factored(form: Form) -> Iterator[Form]:
    """a·p·q + b·p·r becomes a·p·(q + c·r), if the terms have a factor in common."""
    nested = form.nested()
    factored = tidied(nested.anchored(1, nested.terms(1)[0]))
    if len(factored.terms(0)) == 1:
        yield _with_round_coefficients(factored) or factored
        yield factored
