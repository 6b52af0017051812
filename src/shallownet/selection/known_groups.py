"""A model for groups: one part serves the known labels, and another any new one."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from shallownet.arrays import Array
from shallownet.families.candidate import Candidate
from shallownet.families.table.coded_table import CodedTable
from shallownet.families.table.coding import described
from shallownet.families.table.features import shrunken_means
from shallownet.families.table.fit import Fitted
from shallownet.functions import (
    Activation,
    Affine,
    Function,
    Lookup,
    Model,
    Polynomial,
    Scale,
    Select,
)
from shallownet.functions.combinators import joined, summed

_MATCHED_LEVEL = 0.95


@dataclass(frozen=True)
class WithOffsets(Candidate):
    """A curve of the other inputs, shifted for each label in `column`: random effects."""

    column: int = field(kw_only=True)
    plain: Candidate = field(kw_only=True)

    @classmethod
    def of(cls, candidate: Candidate, column: int) -> "WithOffsets":
        return replace(
            cls(**candidate.traits, column=column, plain=candidate),
            name=f"{candidate.name} + offsets",
            known_form=False,
            knows_gaps=False,
        )

    def _fit(self, estimator: Any, table: CodedTable, rows: Array | slice) -> Fitted:
        count, others = len(table.inputs[self.column].categories), table.without(self.column)
        codes = np.nan_to_num(table.data.X[:, self.column], nan=count).astype(int)
        data = others.data[rows]

        def offsets_from(curve: Fitted) -> Array:
            residuals, weights = (
                data.y - curve.outputs(others, rows),
                data.weights / data.weights.mean(),
            )
            return shrunken_means(codes[rows], residuals, weights, count)

        curve = self.plain._fit(clone(estimator), others.with_data(groups=codes), rows)
        if self.transform == "none":  # without the offsets, the rows show the curve far better
            level = others.with_data(y=others.data.y - offsets_from(curve)[codes])
            curve = self.plain._fit(estimator, level, rows)
        rest, label = _split(len(table.inputs), self.column)
        function = summed(
            rest.then(*curve.model.function.stages), label.then(Lookup(offsets_from(curve)))
        )
        text = f"{curve.model.description}\nEach {table.inputs[self.column].name!r} has an offset."
        inputs = described(table.inputs, table.data[rows])
        model = replace(
            curve.model, function=function, inputs=inputs, uncertainty=None, description=text
        )
        return Fitted(curve.estimator, model)


def ignoring(model: Model, table: CodedTable, column: int) -> Model:
    """A model of the other inputs, as one of the whole table."""
    rest = _split(len(table.inputs), column)[0]
    label = described(table.inputs, table.data)[column]
    return replace(
        model,
        function=rest.then(*model.function.stages),
        inputs=(*model.inputs[:column], label, *model.inputs[column:]),
        uncertainty=model.uncertainty and model.uncertainty.behind(rest),
        support=model.support and rest.then(*model.support.stages),
        examples=None
        if model.examples is None
        else np.insert(model.examples, column, label.typical or 0.0, 1),
    )


def by_label(known: Model, new: Model, column: int) -> Model:
    """`known` for rows with a known label in that column, and `new` for the others.

    A new label travels as a gap.
    """
    name, uncertainty = known.inputs[column].name, None
    if known.uncertainty is not None and new.uncertainty is not None:
        # One table of multipliers serves both, so the known groups' variances are matched to it.
        ours = known.uncertainty.multipliers(_MATCHED_LEVEL).mean(axis=0)
        theirs = new.uncertainty.multipliers(_MATCHED_LEVEL).mean(axis=0)
        gain = (ours / np.where(theirs > 0, theirs, 1.0)) ** 2
        matched = Scale(0 * gain, gain, 0 * gain)
        uncertainty = replace(
            new.uncertainty,
            noise_variance=_either(
                known.uncertainty.noise_variance.then(matched),
                new.uncertainty.noise_variance,
                column,
            ),
            curve_variance=_either(
                known.uncertainty.curve_variance.then(matched),
                new.uncertainty.curve_variance,
                column,
            ),
        )
    return replace(
        known,
        function=_either(known.function, new.function, column),
        uncertainty=uncertainty,
        description=(
            f"For a known {name!r}:\n{known.description}\n\nFor a new one:\n{new.description}"
        ),
        holds_rows=known.holds_rows or new.holds_rows,
    )


def _either(known: Function, new: Function, column: int) -> Function:
    """known·(1 − gap) + new·gap, where gap is 1 if the column's value is missing."""
    k, label = known.n_outputs, _split(known.n_inputs, column)[1]
    gates = label.then(Activation("missing"), Affine(np.array([[-1.0, 1.0]]), np.array([1.0, 0.0])))
    products = Polynomial(np.hstack([np.eye(2 * k), np.repeat(np.eye(2), k, axis=0)]))
    return joined(known, new, gates).then(products, Affine(np.vstack([np.eye(k)] * 2), np.zeros(k)))


def _split(n_inputs: int, column: int) -> tuple[Function, Function]:
    """The functions that pick the other inputs, and that one."""
    others = Select(np.delete(np.arange(n_inputs), column))
    return Function(n_inputs, (others,)), Function(n_inputs, (Select(np.array([column])),))
