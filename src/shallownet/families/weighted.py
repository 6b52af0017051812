"""A line or a formula that weights its rows by a law of their noise."""

from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any

import numpy as np

from shallownet.arrays import Array
from shallownet.decisions import Decision
from shallownet.errors import InputError
from shallownet.families.candidate import Candidate
from shallownet.families.table.coded_table import CodedTable
from shallownet.families.table.coding import described
from shallownet.families.table.fit import Fitted
from shallownet.fitting.monitor import Deadline
from shallownet.fitting.rows import Dataset
from shallownet.functions import Model
from shallownet.validation.support import with_gaps, with_support
from shallownet.validation.uneven_noise import MOST_ROWS, NoiseLaw, errors_may_grow, noise_law

_REWEIGHTINGS = 2  # the weights follow the curve, and a third round would hardly move it
#: A law has two numbers, so its value at one height rests on only about this share of the rows.
_DOF_SHARE = 0.6


@dataclass(frozen=True)
class Weighted(Candidate):
    """The `plain` candidate, with each row weighted by 1/σ². The rows' own weights, and so the
    errors that are stated, stay as they were.

    Attributes:
        law: gives σ from the height of the curve.
        pilot: the fit that gives those heights. A measured value would give a row that came out
            low too much weight.
    """

    plain: Candidate = field(kw_only=True)
    law: NoiseLaw = field(kw_only=True)
    pilot: Fitted | None = field(default=None, kw_only=True)

    @classmethod
    def of(
        cls,
        plain: Candidate,
        law: NoiseLaw,
        table: CodedTable,
        deadline: Deadline,
        pilot: Fitted | None = None,
    ) -> "Weighted":
        """With a pilot that was itself fitted to `table` with such weights."""
        same = {shared.name: getattr(plain, shared.name) for shared in fields(Candidate)}
        weighted = cls(**same, plain=plain, law=law, pilot=pilot)
        for _ in range(_REWEIGHTINGS):
            settings = plain.tuned(pilot.estimator) if plain.tuned and pilot else {}
            pilot = weighted.train(table, slice(None), settings, deadline)
            weighted = replace(weighted, pilot=pilot)
        return weighted

    def _fit(self, estimator: Any, table: CodedTable, rows: Array | slice) -> Fitted:
        table = table[rows]
        fitted = self.plain._fit(estimator, self._reweighted(table), slice(None))
        text = f"{fitted.model.description}\n{self.law.remark}"
        X = fitted.matrix(table)
        # A quiet row is no more typical than a noisy one.
        unweighted = described(fitted.model.inputs, replace(table.data, X=X))
        pairs = zip(fitted.model.inputs, unweighted, strict=True)
        inputs = tuple(replace(column, typical=plain.typical) for column, plain in pairs)
        model = replace(fitted.model, inputs=inputs, description=text)
        fitted = replace(fitted, model=model, noise_law=self.law)
        noise_rows = partial(self._noise_rows, fitted)
        if fitted.noise_rows is not None:  # a formula's left side carries σ to its own scale
            return replace(fitted, noise_rows=noise_rows)
        textbook = partial(self._with_the_law, model, X)
        return replace(fitted, noise_rows=noise_rows, textbook=textbook)

    def _reweighted(self, table: CodedTable) -> CodedTable:
        if self.pilot is None:  # for a start, the measured values serve
            sizes = np.abs(table.data.y[:, 0])
            heights = np.maximum(sizes, sizes[sizes > 0].min(initial=sizes.max()))
        else:
            heights = self.pilot.outputs(table)[:, 0]
        deviations = self.law.deviations(heights)
        for row in table.row_numbers[deviations == 0][:1]:
            raise InputError(
                f"Data row {row}: the curve is 0 there, so a sigma in percent would take the row "
                "as exact. Leave out --sigma, so that the noise is fitted with a floor."
            )
        return table.with_data(weights=deviations**-2.0)

    def _noise_rows(self, fitted: Fitted, table: CodedTable) -> Dataset:
        table = self._reweighted(table)
        return table.data if fitted.noise_rows is None else fitted.noise_rows(table)

    def _with_the_law(self, model: Model, X: Array) -> Model:
        """The model with limits from the law's noise and the weighted fit's own variance."""
        if model.uncertainty is not None:
            noise = self.law.variance_of(model.function)
            dof = model.uncertainty.dof
            dof = None if self.law.is_stated or dof is None else _DOF_SHARE * dof
            uncertainty = replace(model.uncertainty, noise_variance=noise, dof=dof)
            model = replace(model, uncertainty=uncertainty)
        return with_gaps(with_support(model, X), X)


def weighted_by_noise(
    plain: Candidate, fitted: Fitted, table: CodedTable, sigma: str, deadline: Deadline
) -> Weighted | None:
    """The candidate with weights, or None if its fit to `table` is to stay as it is.

    `sigma` is "constant", a percentage, or "auto" for a law that the residuals clearly show.
    """
    data = table.data
    if (stated := NoiseLaw.stated(sigma)) is not None:
        return Weighted.of(plain, stated, table, deadline)
    has_own_weights = np.ptp(data.weights) > 0
    if sigma == "constant" or fitted.slopes is None or has_own_weights or data.y.shape[1] > 1:
        return None
    some = table[:: -(-len(table) // MOST_ROWS)]
    X, y, heights = fitted.matrix(some), some.data.y[:, 0], fitted.outputs(some)[:, 0]
    if not errors_may_grow(y, heights):
        return None
    law = noise_law(X, y, heights, fitted.slopes(X))
    return None if law is None else Weighted.of(plain, law, table, deadline, fitted)


def weight_decisions(fitted: Fitted, rows: str = "the rows") -> list[Decision]:
    """The decision to weight this fit, if that was one."""
    law, target = fitted.noise_law, fitted.model.targets[0]
    if law is None or law.is_stated:
        return []
    action = f"Weighted {rows} by their noise, which grows with {target!r}."
    evidence = f"The residuals show a standard deviation of {law}."
    return [Decision("weights", action, evidence, {"sigma": "constant"}, column=target)]
