"""What fitting, predicting and evaluating share in taking a model and a table."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from shallownet.errors import InputError, did_you_mean
from shallownet.formats.model_file import load
from shallownet.functions import Model, as_model
from shallownet.tables.blocks import is_path
from shallownet.tables.names import columns_named, find_columns
from shallownet.workflow.options import LAYOUT, flag


def model_from(source: Any) -> Model:
    """From a model file's path, a Study, a fitted estimator or a Model."""
    return load(source) if is_path(source) else as_model(source)


def check_reading(data: Any, reading: Mapping[str, Any]) -> Any:
    """The data, if these options suit it. In a dict, a single value stands for a whole column."""
    for name, value in reading.items():
        if name not in (known := (*LAYOUT, "missing", "text")):
            raise InputError(f"There is no option {name!r}. {did_you_mean(name, known)}")
        if name in LAYOUT and value is not None and not is_path(data):
            raise InputError(f"{flag(name)} is for reading a file, and this table is in memory.")
    if not isinstance(data, Mapping):
        return data
    try:
        return pd.DataFrame(data, index=None if any(map(np.ndim, data.values())) else [0])
    except ValueError as error:
        raise InputError(f"The dict is no table of equally long columns: {error}.") from None


def columns_of(columns: Collection[str], names: Sequence[str | None]) -> list[str]:
    """The columns that these names, ranges and patterns mean.

    Commas separate names, unless a column has them.
    """
    found: list[str] = []
    for name in filter(None, names):
        parts = [name] if columns_named(name, columns) else name.split(",")
        found += [column for part in parts for column in find_columns(part, columns)]
    return list(dict.fromkeys(found))


def without_rows(frame: pd.DataFrame, rows: Collection[int]) -> pd.DataFrame:
    """Without these data rows, counted from 1. The others keep their numbers in the index."""
    if max(rows) > len(frame):
        raise InputError(f"--exclude-rows names row {max(rows)}, but there are {len(frame):,}.")
    if len(set(rows)) == len(frame):
        raise InputError("--exclude-rows leaves no rows.")
    return frame[~np.isin(np.arange(1, len(frame) + 1), list(rows))]


def weights_of(column: pd.Series) -> pd.Series:
    weights = pd.to_numeric(column, errors="coerce").astype(float)
    wrong = column[~weights.between(0, np.inf, inclusive="left")]
    if len(wrong):
        value = "missing" if pd.isna(wrong.iloc[0]) else wrong.iloc[0]
        raise InputError(
            f"Column {column.name!r}, data row {wrong.index[0] + 1}: the weight is {value}. "
            "Give a number, 0 or more; 0 leaves the row out."
        )
    if not weights.any():
        raise InputError(f"Every weight in {column.name!r} is 0, which leaves no rows.")
    return weights
