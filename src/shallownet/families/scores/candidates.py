"""Any candidate, given the scores of partial least squares in place of the inputs."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from shallownet.arrays import Array
from shallownet.families.candidate import Candidate
from shallownet.families.scores.projection import Projection, are_tied
from shallownet.families.table.coded_table import CodedTable
from shallownet.families.table.coding import described
from shallownet.families.table.features import features_of
from shallownet.families.table.fit import Fitted, behind, train_on_features
from shallownet.families.table.transforms import TRANSFORMS
from shallownet.fitting.checkpoints import fingerprint
from shallownet.functions import Input

FEWEST_INPUTS = 30
_FEWEST_ROWS = 20


@dataclass(frozen=True)
class OnScores(Candidate):
    """`projections` are kept by their rows, for the candidates of one race to share."""

    projections: dict[str, Projection] = field(kw_only=True, repr=False)

    @classmethod
    def of(cls, candidate: Candidate, name: str, projections: dict[str, Projection]) -> "OnScores":
        # What was tuned for one fold's scores says little of another's.
        own: dict[str, Any] = {"name": name, "tuned": None, "known_form": False}
        return cls(**candidate.traits | own, projections=projections)

    def _fit(self, estimator: Any, table: CodedTable, rows: Array | slice) -> Fitted:
        own = table[rows]
        inputs = described(table.inputs, own.data)
        scaled = replace(own.data, y=TRANSFORMS[self.transform].forward(own.data.y))
        features = features_of(scaled, inputs, table.layouts["plain"])
        if (key := fingerprint(features.matrix, scaled.y)) not in self.projections:
            self.projections[key] = Projection.of(replace(scaled, X=features.matrix), own.classify)
        stage = self.projections[key].stage
        names = tuple(Input(f"score {j + 1}") for j in range(stage.bias.size))
        scores = replace(own.with_data(X=stage.forward(features.matrix)), inputs=names)
        fitted = train_on_features(
            estimator, scores, slice(None), scores.layouts["plain"], self.transform
        )
        model = behind(features.function.then(stage), inputs, fitted.model)
        text = f"On {len(names)} scores of partial least squares: {model.description}"
        return Fitted(fitted.estimator, replace(model, description=text))


def has_tied_inputs(table: CodedTable) -> bool:
    numeric = [not column.categories for column in table.inputs]
    is_wide = sum(numeric) >= FEWEST_INPUTS and len(table) >= _FEWEST_ROWS
    return is_wide and not table.directions and are_tied(table.data.X[:, np.array(numeric)])
