"""A flexible model of what a line leaves. Beyond the data it follows the line, where alone it would
level off."""

from dataclasses import dataclass, replace
from typing import Any

from shallownet.arrays import Array
from shallownet.families.candidate import Candidate
from shallownet.families.linear.estimator import LeastSquares
from shallownet.families.table.coded_table import CodedTable
from shallownet.families.table.fit import Fitted, train_on_features
from shallownet.functions.combinators import summed


@dataclass(frozen=True)
class AboutALine(Candidate):
    @classmethod
    def of(cls, candidate: Candidate) -> "AboutALine":
        return replace(cls(**candidate.traits), name=f"line + {candidate.name}")

    def _fit(self, estimator: Any, table: CodedTable, rows: Array | slice) -> Fitted:
        line = train_on_features(LeastSquares(1, "loo"), table, rows, table.layouts["plain"])
        left = table.with_data(y=table.data.y - line.outputs(table))
        rest = super()._fit(estimator, left, rows)
        model = replace(
            rest.model,
            function=summed(line.model.function, rest.model.function),
            description=f"A line, and for what it leaves: {rest.model.description}",
        )
        return Fitted(rest.estimator, model)
