"""A table with a model's predictions beside it, and a flag on each row that calls for care."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from shallownet.arrays import Array
from shallownet.errors import InputError, notice
from shallownet.files import PathLike, check_distinct
from shallownet.functions import Model
from shallownet.functions.inputs import as_matrix, default_names
from shallownet.tables.blocks import is_path
from shallownet.tables.names import columns_named
from shallownet.tables.source import blocks_for_model, with_every_row
from shallownet.workflow.outputs import check_table_path, write_table
from shallownet.workflow.reading import check_reading, model_from

#: The reasons for a flag: their keys in `evaluate`'s results, and their words in a table.
FLAGS = {
    "missing_input": "missing",
    "new_category": "new category",
    "outside_training_range": "outside the training range",
    "far_from_data": "far from the data",
}


def predict(
    model: Any,
    data: Any,
    interval: float | None = None,
    *,
    out: PathLike | None = None,
    overwrite: bool = False,
    **reading: Any,
) -> pd.DataFrame:
    """Every row of a table, followed by its predictions and flags, as `shallownet predict` gives.

    Args:
        model: a Study, a Model, a fitted estimator or the path of a model file.
        data: a file's path, a pandas or Polars table, or a dict of columns.
        interval: a level such as 0.95, for the columns TARGET_lower and TARGET_upper.
        out: a .csv, .xlsx or .parquet file to write the result to.
        overwrite: whether that may replace a file that holds no earlier predictions.
        **reading: `sheet`, `header`, `skip`, `separator`, `decimal` and `missing`, as for
            `read_table`.
    """
    check_predictions_path(out, overwrite, model, data)
    table = pd.concat(list(predicted_blocks(model, data, interval, **reading)))
    if out is not None:
        write_table([table], out)
    return table


def check_predictions_path(out: PathLike | None, overwrite: bool, *sources: Any) -> None:
    def is_earlier(names: list[str]) -> bool:
        ends_well = names[-1] in ("flagged", "outside_training_range")
        return ends_well and any(name.endswith("_predicted") for name in names)

    if out is not None:
        check_distinct([out], filter(is_path, sources))
        check_table_path(out, "table of predictions", is_earlier, overwrite)


def predicted_blocks(
    model: Any, data: Any, interval: float | None = None, **reading: Any
) -> Iterator[pd.DataFrame]:
    """`predict` in blocks, so that a long Parquet table need not fit in memory."""
    model, counts = model_from(model), Counter[str]()
    data = check_reading(data, reading)
    for block in blocks_for_model(data, model, **with_every_row(reading)):
        try:
            rows = InputRows.of(model, block)
        except InputError as error:
            if counts["rows"]:
                raise InputError(f"After the first {counts['rows']:,} rows: {error}") from None
            raise
        added = rows.predictions(interval)
        if model.classes is None:
            values = added.iloc[:, : len(model.targets)].to_numpy(float)
            counts["undefined"] += int((~np.isfinite(values)).any(axis=1)[rows.usable].sum())
        counts.update(rows.counts(), rows=len(block))
        added = pd.concat([added, rows.flags()], axis=1).set_axis(block.index)
        earlier = {name: _unused(f"{name}_before", block) for name in added if name in block}
        yield pd.concat([block.rename(columns=earlier), added], axis=1)
    _tell(counts, model)


@dataclass(frozen=True, eq=False)
class InputRows:
    """A table's rows as a model takes them.

    Attributes:
        x: (n, d) values, with NaN for a gap or a new category.
        usable: (n,) whether the model can predict for the row.
        reasons: for each key of FLAGS, (n, d) flags by input or (n, 1) for the whole row.
    """

    model: Model
    x: Array
    usable: Array
    reasons: dict[str, Array]

    @classmethod
    def of(cls, model: Model, table: pd.DataFrame) -> "InputRows":
        if model.dynamics is not None:
            raise InputError(
                "This model is dynamic: its output depends on earlier rows. "
                "Use `shallownet simulate`, or its method simulate."
            )
        table = _with_input_names(model, table)
        optional = [each.name for each in model.inputs if each.open_ended]
        table = table.assign(**{n: None for n in optional if not columns_named(n, table.columns)})
        x = as_matrix(table, model.inputs, by_name=True)
        x[np.isin(x, model.missing_codes) & [not each.categories for each in model.inputs]] = np.nan
        gaps, new = np.isnan(x), np.zeros(x.shape, dtype=bool)
        for j, each in enumerate(model.inputs):
            if each.open_ended:
                given = table[columns_named(each.name, table.columns)[0]].notna()
                new[:, j] = gaps[:, j] & given.to_numpy()
        usable = np.asarray(~gaps.any(axis=1) | model.fills_gaps)
        coded = model.on_codes()
        outside, far = np.zeros_like(new), np.zeros((len(x), 1), dtype=bool)
        filled = np.where(usable[:, None], x, 0.0)  # so that an error names the table's row
        outside[usable] = coded.outside(filled)[usable]
        far[usable, 0] = coded.far_from_data(x[usable])
        far &= ~(outside | gaps).any(axis=1, keepdims=True)  # one reason is enough
        return cls(
            coded, x, usable, dict(zip(FLAGS, (gaps & ~new, new, outside, far), strict=True))
        )

    def predictions(self, level: float | None) -> pd.DataFrame:
        """The predictions, then class probabilities or limits. They are empty where not usable."""
        model, x = self.model, self.x[self.usable]
        targets = [name.strip() for name in model.targets]
        parts = {"predicted": model.predict(x)}
        if level is not None:
            parts["lower"], parts["upper"] = model.predict_interval(x, level)
        columns = {
            f"{name}_{part}": column
            for part, values in parts.items()
            for name, column in zip(targets, values.reshape(len(x), len(targets)).T, strict=True)
        }
        if model.probabilities and model.classes is not None:
            columns |= zip(probability_columns(model), model.predict_proba(x).T, strict=True)
        table = pd.DataFrame(columns, index=np.flatnonzero(self.usable))
        if model.classes is not None and not self.usable.all():
            table = table.convert_dtypes()  # or a gap would turn the class 7 into 7.0
        return table.reindex(range(len(self.x)))

    def flags(self) -> pd.DataFrame:
        names = np.array([each.name.strip() for each in self.model.inputs])
        marks = np.hstack(list(self.reasons.values()))
        flagged = np.flatnonzero(marks.any(axis=1))
        _, first, kind = np.unique(marks[flagged], axis=0, return_index=True, return_inverse=True)
        texts = []
        for row in flagged[first]:
            gaps, new, outside, far = (marked[row] for marked in self.reasons.values())
            listed = [f": {', '.join(names[each])}" for each in (gaps, new)]
            causes = zip(FLAGS.values(), (gaps, new, outside, far), [*listed, "", ""], strict=True)
            words = [cause + inputs for cause, marked, inputs in causes if marked.any()]
            texts.append(("; ".join(names[outside]), "; ".join(words)))
        cells = np.full((len(self.x), 2), "", dtype=object)
        cells[flagged] = np.array(texts, dtype=object).reshape(-1, 2)[kind.ravel()]
        table = pd.DataFrame(cells, columns=["outside_training_range", "flagged"])
        ranged = any(each.low is not None for each in self.model.inputs)
        return table if ranged else table[["flagged"]]

    def counts(self) -> dict[str, int]:
        return {key: int(marked.any(axis=1).sum()) for key, marked in self.reasons.items()}


def probability_columns(model: Model) -> list[str]:
    return [f"{model.targets[0].strip()}_probability_{c}" for c in np.asarray(model.classes)]


def _with_input_names(model: Model, table: pd.DataFrame) -> pd.DataFrame:
    """Position decides only if one side has no names, and the columns are exactly the inputs."""
    names = tuple(each.name for each in model.inputs)
    unnamed = default_names(len(names))
    if tuple(table.columns) == unnamed and set(names) != set(unnamed):
        notice(f"The table has no header, so its columns are taken as {', '.join(names)}.")
    elif not model.by_name and table.shape[1] == len(names) and not set(names) & set(table.columns):
        notice("The model's inputs have no names, so the table's columns are taken in order.")
    else:
        return table
    return table.set_axis(names, axis=1)


def _unused(name: str, table: pd.DataFrame) -> str:
    return _unused(f"{name}_before", table) if name in table else name


def _tell(counts: Counter[str], model: Model) -> None:
    sentences = {
        "missing_input": "Filled missing inputs in {} with typical training values."
        if model.fills_gaps
        else "No prediction for {}, because an input is missing.",
        "new_category": "A category is new in {}, so it is predicted as a typical one.",
        "undefined": "The model has no finite value for {}.",
        "outside_training_range": "Inputs lie outside the training range in {}, so these are "
        "extrapolations. The column outside_training_range names the inputs.",
        "far_from_data": "In {}, each input is in range, but no training row has a combination "
        "like it. The column flagged marks them.",
    }
    for key, sentence in sentences.items():
        if counts[key]:
            notice(sentence.format(f"{counts[key]:,} of {counts['rows']:,} rows"))
