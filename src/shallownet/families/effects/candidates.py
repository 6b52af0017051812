"""The table of effects as a candidate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.families.apart import side_by_side_targets
from shallownet.families.candidate import Candidate, Family, Risk, TableSize
from shallownet.families.effects.analysis import Analysis
from shallownet.families.table.coded_table import CodedTable
from shallownet.families.table.coding import described
from shallownet.families.table.fit import Fitted, transformed_back
from shallownet.families.table.transforms import TRANSFORMS
from shallownet.fitting.estimator import Regressor
from shallownet.tables.names import find_column

# Unasked, it races on tables of an experiment's size. With more rows, others find the same terms.
_MOST_ROWS = 100
_MOST_INPUTS = 20


class Effects(Regressor):
    """Least squares on main effects, interactions and squares. `EffectsCandidate` trains it.

    Args:
        terms: such as `["A", "B", "A:B", "temp^2"]`. Without any, they are chosen.
        blocks: the input that holds the blocks.

    Attributes:
        analyses_: one for each target.
        rank_: the number of the first target's coefficients.
    """

    analyses_: list[Analysis]

    def __init__(self, terms: str | Sequence[str] = (), blocks: str | None = None) -> None:
        self.terms = terms
        self.blocks = blocks

    @property
    def rank_(self) -> int:
        return len(self.analyses_[0].fit.coefficients)

    def analyses_of(
        self, table: CodedTable, rows: Array | slice = slice(None), transform: str = "none"
    ) -> list[Analysis]:
        """The analysis of each target in these rows, in the coded units of the whole table."""
        inputs, data = described(table.inputs, table.data), table.data[rows]
        names, blocks = [column.name for column in inputs], None
        if self.blocks is not None:
            blocks = names.index(find_column(self.blocks, names))
            if not inputs[blocks].categories:
                raise InputError(f"The blocks, {self.blocks!r}, must be categories, not numbers.")
        y = TRANSFORMS[transform].forward(data.y)
        targets = [
            name if transform == "none" else f"{transform}({name})" for name in table.targets
        ]
        return [
            Analysis.of(replace(data, y=y[:, [j]]), inputs, target, self.terms, blocks)
            for j, target in enumerate(targets)
        ]


@dataclass(frozen=True)
class EffectsCandidate(Candidate):
    """It takes the table's own columns, since a category is one factor however many its levels."""

    def _fit(self, estimator: Any, table: CodedTable, rows: Array | slice) -> Fitted:
        estimator.analyses_ = estimator.analyses_of(table, rows, self.transform)
        models = [analysis.model() for analysis in estimator.analyses_]
        estimator.model_ = models[0] if len(models) == 1 else side_by_side_targets(models)
        model = replace(
            estimator.model_, targets=table.targets, by_name=table.by_name, flat=table.flat
        )
        if self.transform != "none":
            model = transformed_back(model, self.transform, table.data[rows])
        return Fitted(estimator, model)


def _effects(size: TableSize, settings: dict[str, Any]) -> list[Candidate]:
    if size.classify and size.alone:
        raise InputError("effects is for a quantity, but the target is being treated as classes.")
    is_small = size.n_rows <= _MOST_ROWS and 1 < size.n_inputs <= _MOST_INPUTS
    if size.classify or not (is_small or size.alone or settings):
        return []
    # The textbook's intervals don't allow for a search, so chosen terms get held-out ones.
    given = bool(settings.get("terms"))
    estimator = Effects(**settings)
    return [EffectsCandidate("effects", "effects", estimator, Risk.FEW_TERMS, known_form=given)]


FAMILIES = [Family("effects", _effects, ("terms", "blocks"))]
