"""A formula's bands: the textbook's, unless the rows or their residuals contradict them."""

from dataclasses import replace
from typing import Self

import numpy as np

from shallownet.families.formula import policy
from shallownet.families.formula.fit import CurveFit
from shallownet.families.formula.refine import refine
from shallownet.families.formula.result import FormulaResult
from shallownet.families.formula.stages import fitted_function, textbook_uncertainty
from shallownet.families.formula.statistics import statistics
from shallownet.fitting.estimator import Schema
from shallownet.fitting.monitor import Deadline
from shallownet.fitting.rows import Dataset
from shallownet.functions import Activation, Affine, Encode, Function, Model
from shallownet.functions.combinators import joined
from shallownet.validation import noise
from shallownet.validation.calibrator import calibrated, calibration_rows, least_squares_intervals
from shallownet.validation.held_out import center_of, cross_validated
from shallownet.validation.support import with_gaps, with_support


@np.errstate(all="ignore")
def with_intervals(result: FormulaResult, seconds: float, model: Model) -> Model:
    """`model` has the textbook's uncertainty. Refits may take so many `seconds`."""
    rows, errors = calibration_rows(result.rows), result.fit.statistics
    refit = _Refit(model, result, Deadline(seconds))
    if errors.clusters and (held := cross_validated(refit, model, rows)) is not None:
        return calibrated(model, held, rows, known_form=True)
    if errors.known:
        return with_gaps(with_support(_with_known_noise(model, rows), rows.X), rows.X)
    weight = (result.typical_root_weight * result.unit) ** 2
    return least_squares_intervals(model, rows, weight, refit)


def _with_known_noise(model: Model, rows: Dataset) -> Model:
    """A new observation has the sigma that is usual at its inputs. Residuals play no part."""
    typical = np.array([each.typical for each in model.inputs])
    filled = Function(len(typical), (Encode(typical, np.zeros(len(typical))),))
    variables = joined(center_of(model), filled)
    levels = np.array([0, *(len(each.categories) for each in model.inputs)])
    trend = noise.trend_of_weights(noise.Variables(variables(rows.X), levels, 1), 0, rows.weights)
    if trend is None or model.uncertainty is None:
        return model
    level = np.median(-np.log(rows.weights) - 2 * trend.values)
    variance = variables.then(
        *trend.function.stages, Affine(np.array([[2.0]]), np.array([level])), Activation("exp")
    )
    return replace(model, uncertainty=replace(model.uncertainty, noise_variance=variance))


class _Refit:
    """The estimator for a fold. It starts from the fit to all rows, so it needs no search."""

    def __init__(self, model: Model, result: FormulaResult, deadline: Deadline) -> None:
        self._model, self._result, self._deadline = model, result, deadline

    def __sklearn_clone__(self) -> Self:
        return self

    def train(self, rows: Dataset, _: Schema) -> Model:
        result = self._result
        whole, names = result.fit.minimum.problem, [each.name for each in result.inputs]
        problem = whole.of(
            whole.curve, whole.layout, rows, names, result.unit, whole.low, whole.high
        )
        robust = whole.delta is not None
        found = refine(problem, result.theta, policy.REFIT_STEPS, self._deadline, robust)
        known = result.fit.statistics.noise if result.fit.statistics.known else None
        fit = CurveFit(found, statistics(found, known, rows), result.fit.unexplained)
        result = replace(result, fit=fit, rows=rows)
        # Without a degree of freedom there is no uncertainty to say where the link begins.
        uncertainty = textbook_uncertainty(result) or self._model.uncertainty
        return replace(self._model, function=fitted_function(result), uncertainty=uncertainty)
