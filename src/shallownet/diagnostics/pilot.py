"""A quick ridge polynomial, whose residuals show what kind of table this is before any race."""

from dataclasses import dataclass, replace
from math import comb

import numpy as np

from shallownet.arrays import Array
from shallownet.families.linear.estimator import LeastSquares
from shallownet.families.table.coded_table import CodedTable
from shallownet.families.table.coding import described
from shallownet.families.table.features import FeaturePlan, features_of
from shallownet.fitting.estimator import Schema
from shallownet.functions import Function
from shallownet.validation.held_out import HeldOut

_DEGREES = (1, 2, 3, 5)
_MOST_TERMS = 130
_ROWS_A_TERM = 3
_MOST_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Pilot:
    """The polynomial of the table's inputs, and (n, k) residuals from fits to the other rows."""

    function: Function
    residuals: Array


def pilot(table: CodedTable, trusted: Array | None = None) -> Pilot:
    """Fitted to the rows that are flagged as `trusted`. Classes are fitted by their indicators."""
    data = table.data
    rows = np.arange(len(data)) if trusted is None else np.flatnonzero(trusted)
    rows = np.sort(np.random.default_rng(0).permutation(rows)[:_MOST_ROWS])
    inputs = described(table.inputs, data[rows])
    features = features_of(data[rows], inputs, FeaturePlan.of(data[rows], inputs, "compressed"))
    train = replace(data[rows], X=features.matrix)
    schema, spread = Schema.of(train), train.y.std(axis=0) + 1e-300
    most_terms, d = min(_MOST_TERMS, len(rows) / _ROWS_A_TERM), train.X.shape[1]
    fits = []
    for degree in _DEGREES:
        if degree == 1 or comb(d + degree, degree) <= most_terms:
            model = LeastSquares(degree, "loo").train(train, schema)
            fits.append(
                (model, HeldOut.one_at_a_time(model, train, train.weights.mean()).residuals)
            )
    model, left_out = min(fits, key=lambda fit: np.mean(np.abs(fit[1]) / spread))
    function = features.function.then(*model.function.stages)
    residuals = data.y - function(data.X)
    residuals[rows] = left_out
    return Pilot(function, residuals)
