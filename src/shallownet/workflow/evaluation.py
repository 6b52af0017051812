"""Holding a model against a table whose answers are known, beside what its fit claimed."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from shallownet.errors import InputError, notice, notices_to
from shallownet.functions import Model
from shallownet.functions.inputs import Input, category_text, require_finite
from shallownet.summary import class_labels
from shallownet.tables.cells import counted
from shallownet.tables.names import categories_named, columns_named, find_column
from shallownet.tables.source import read_for_model
from shallownet.workflow.evaluated import Evaluation
from shallownet.workflow.matching import matched
from shallownet.workflow.periods import parts_of
from shallownet.workflow.prediction import InputRows
from shallownet.workflow.reading import check_reading, model_from, weights_of
from shallownet.workflow.scores import scored

if TYPE_CHECKING:
    pass


def evaluate(
    model: Any, data: Any, by: str | None = None, *, interval: float | None = None, **reading: Any
) -> Evaluation:
    """Measure a model's error, bias and interval coverage on a table that has its targets.

    For a classifier: each class's recall and precision, the AUC, and under a rule the cost.

    Args:
        model: a Study, a Model, a fitted estimator or the path of a model file.
        data: a file's path, a pandas or Polars table, or a dict of columns.
        by: a column, to give the figures for each of its values. For dates, add a period, as in
            "date:month": hour, day, week, month, quarter or year.
        interval: the level of the intervals that are checked, by default 0.95.
        **reading: `sheet`, `header`, `skip`, `separator`, `decimal` and `missing`, as for
            `read_table`.
    """
    model, notes = model_from(model), list[str]()
    data = check_reading(data, reading)
    with notices_to(notes.append):
        if model.dynamics is not None:
            from shallownet.workflow.dynamic import evaluate_dynamic

            result: Evaluation = evaluate_dynamic(model, data, by, interval, reading)
        else:
            table = read_for_model(data, model, with_targets=model.recipe is not None, **reading)
            model = matched(model, table)
            result = _evaluated(model, table.reset_index(drop=True), by, interval)
    result.notes.extend(notes)
    return result


def _evaluated(
    model: Model, table: pd.DataFrame, by: str | None, level: float | None
) -> Evaluation:
    if level is None and model.uncertainty is not None:
        level = 0.95
    rows = InputRows.of(model, table)
    actual = pd.DataFrame({name.strip(): _actual(model, table, name) for name in model.targets})
    predicted, given = rows.predictions(level), _weights(model, table)
    weights = pd.Series(1.0, table.index) if given is None else given
    answers = predicted.iloc[:, : len(model.targets)].replace([np.inf, -np.inf], np.nan)
    used = pd.Series(True, table.index)
    for wanted, cause in [
        (
            actual.notna().agg("all" if model.positions is None else "any", axis=1),
            "the target is missing",
        ),
        (answers.notna().all(axis=1), "the model gives no prediction"),
        (weights > 0, "the weight is 0"),
    ]:
        if not (used & wanted).any():
            raise InputError(f"There is nothing to evaluate: in every row, {cause}.")
        if lost := int((used & ~wanted).sum()):
            notice(f"Left out {counted(lost, 'row')} where {cause}.")
        used &= wanted
    flags = pd.DataFrame({key: marked.any(axis=1) for key, marked in rows.reasons.items()})
    parts = None if by is None else parts_of(table, by)[used]
    kept = None if given is None else given[used]
    return scored(model, actual[used], predicted[used], level, parts, kept, flags[used])


def _actual(model: Model, table: pd.DataFrame, target: str) -> Any:
    """Numbers, or classes spelled as the model spells them."""
    column = table[find_column(target, table.columns)]
    if model.classes is None:
        values = Input(target).numbers(column)
        require_finite(values[:, None], [target], allow_missing=True)
        return values
    labels = class_labels(model)
    texts = column.astype(object).map(category_text, na_action="ignore")
    return texts.map({t: [*categories_named(t, labels), t][0] for t in texts.dropna().unique()})


def _weights(model: Model, table: pd.DataFrame) -> pd.Series | None:
    """As in the fit, so that the errors can be compared."""
    name = (model.recipe or {}).get("weights")
    if isinstance(name, str) and (found := columns_named(name, table.columns)):
        notice(f"Errors are weighted by {found[0]!r}, as they were in the fit.")
        return weights_of(table[found[0]])
    if isinstance(name, str):
        text = f"The fit's error was weighted by {name!r}, which this table lacks."
        if model.assessment is not None and model.assessment.unweighted is not None:
            text += " So the claims here are the fit's with every row counting alike."
        notice(text)
    return None
