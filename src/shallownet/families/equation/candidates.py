"""The search for an equation as a candidate: in full if it is asked for, and else cheaply."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from shallownet.arrays import Array
from shallownet.families.candidate import Candidate, Family, Risk, TableSize
from shallownet.families.equation.estimator import EquationRegressor, complete_rows
from shallownet.families.equation.front import find_front
from shallownet.families.equation.laws import FormInputs
from shallownet.families.table.coded_table import CodedTable
from shallownet.families.table.fit import Fitted
from shallownet.fitting.monitor import Deadline

# What the automatic choice tries. Beyond these, a table is seldom the record of one law.
_MOST_INPUTS = 10
_MOST_SYMBOLS = 16
_FEWEST_ROWS = 8
_SCREENED_ROWS = 200
_MOST_UNEXPLAINED = 0.1  # of the variance, by a sum of one curve for each input
_MOST_BEHIND = 1.5  # a law's squared error, over that sum's


@dataclass(frozen=True)
class SearchedFormula(Candidate):
    """Every fold searches afresh, so that the held-out error pays for the choice of the form."""

    def _fit(self, estimator: Any, table: CodedTable, rows: Array | slice) -> Fitted:
        model = estimator.train_on_table(table, rows)
        return Fitted(estimator, model, textbook=partial(getattr, estimator, "model_"))


def searching(estimator: EquationRegressor, **details: Any) -> Candidate:
    estimator.check_settings()
    return SearchedFormula(
        "equation", "equation", estimator, Risk.FEW_TERMS, known_form=True, searched=True, **details
    )


def suggests_a_law(table: CodedTable) -> bool:
    """Whether a cheap form, other than a line, fits about as well as a sum of curves does.

    That sum takes a millisecond, and most tables go no further.
    """
    rng = np.random.default_rng(0)
    data = complete_rows(table.data)
    if len(table.inputs) > _MOST_INPUTS or len(data) < max(_FEWEST_ROWS, len(table) / 2):
        return False
    data = data.sample(_SCREENED_ROWS, rng)
    points, y = FormInputs.of(table.inputs, data).points(data.X), data.y[:, 0]
    positive = points.X[points.X.min(axis=1) > 0]
    with np.errstate(all="ignore"):
        curves = np.vstack([points.levels, np.log(positive), points.X, 1 / positive])
        curves = curves[: len(y) - len(y) // 3]
        scales: list[Callable[[Array], Array]] = [
            np.positive,
            lambda values: np.log(np.abs(values)),
        ]
        shares = [_unexplained(curves, scale(y)) for scale in scales]
        if min(shares) > _MOST_UNEXPLAINED:
            return False
        front = find_front(data, table.inputs, "y", rng, Deadline(), "cheap", _MOST_SYMBOLS)
        law, scale = front.laws[front.default], scales[int(np.argmin(shares))]
        left = np.mean((scale(law.predict(data.X)) - scale(y)) ** 2) / np.var(scale(y))
    return not law.form.is_linear and bool(left <= _MOST_BEHIND * min(shares) + 1e-12)


def _unexplained(curves: Array, y: Array) -> float:
    """The share of the variance that least squares on (terms, n) curves leaves, without bias."""
    curves = curves / (np.abs(curves).max(axis=1, keepdims=True) + 1e-300)
    if not (np.isfinite(curves).all() and 0 < y.std() < np.inf):
        return np.inf
    y = (y - y.mean()) / y.std()
    weights, _, rank, _ = np.linalg.lstsq(curves.T, y, rcond=1e-9)
    return float(np.sum((y - weights @ curves) ** 2) / (len(y) - rank))


def _equations(size: TableSize, settings: dict[str, Any]) -> list[Candidate]:
    if size.classify:
        return []
    if size.alone or settings:
        return [searching(EquationRegressor(**settings))]
    cheap = EquationRegressor(effort="cheap", max_size=_MOST_SYMBOLS)
    return [searching(cheap, nominated=suggests_a_law)] if size.n_outputs == 1 else []


FAMILIES = [Family("equation", _equations, ("size", "max_size", "functions", "effort"))]
