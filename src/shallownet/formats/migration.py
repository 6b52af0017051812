"""Bringing the content of an earlier model file up to the current format."""

from dataclasses import dataclass, replace

import numpy as np

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.functions import Function, Model, Uncertainty
from shallownet.functions.combinators import summed
from shallownet.functions.stages import freeze
from shallownet.functions.uncertainty import disagreement, squared_excess, times


@dataclass(frozen=True, eq=False)
class Uncertainty1:
    """Format 1 stored the terms of

    deviation² = noise² · (1 + leverage(x)) + committee variance + (reach · excess(x))²
    """

    noise: Array
    dof: float | None
    leverage: Function | None
    reach: Array | None
    scores: Array | None
    link_stages: int

    def attached_to(self, model: Model) -> Model:
        function, k = model.function, model.function.n_outputs
        if not 0 <= self.link_stages <= len(function.stages):
            raise InputError("link_stages must count some of the function's stages.")
        noise = freeze(self, "noise", (k,))
        plain = Uncertainty.of_least_squares(function.n_inputs, noise, self.dof, self.leverage)
        inner = function.stages[: len(function.stages) - self.link_stages]
        terms = [plain.curve_variance, disagreement(Function(function.n_inputs, inner))]
        if self.reach is not None and (excess := squared_excess(model.inputs)):
            terms.append(times(excess, np.square(freeze(self, "reach", (k,)))))
        uncertainty = replace(
            plain,
            curve_variance=summed(*filter(None, terms)),
            below=self.scores,
            above=self.scores,
            link_stages=self.link_stages,
        )
        return replace(model, uncertainty=uncertainty)


def with_figures_by_target(model: Model) -> Model:
    """Format 2 pooled the targets' baselines and errors on like rows. For one target, those are
    its own."""
    claim = model.assessment
    if claim is None or len(model.targets) > 1:
        return model
    baseline, like_rows = (
        () if figure is None else (figure,)
        for figure in (claim.baseline_error, claim.like_rows_error)
    )
    claim = replace(claim, baseline_errors=baseline, like_rows_errors=like_rows)
    return replace(model, assessment=claim)
