"""Checking what all of these functions take: a model, names, numbers and a seed."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from shallownet.errors import InputError, did_you_mean
from shallownet.formats.model_file import load
from shallownet.functions import Model, as_model
from shallownet.tables.names import columns_named, find_column


def numeric_model(source: Any) -> Model:
    """The Model of a file, study or estimator. A classifier's outputs are its probabilities."""
    if isinstance(source, str | os.PathLike):
        source = load(source)
    model = as_model(getattr(source, "model", None) or source)
    if model.dynamics is not None:
        raise InputError("This model is dynamic: its output depends on earlier rows. Simulate it.")
    if model.classes is None:
        return model
    if not model.probabilities:
        raise InputError("This model gives only class labels, where numbers are needed.")
    names = tuple(f"{model.targets[0]}_probability_{label}" for label in model.classes)
    claim = model.assessment and replace(model.assessment, classes=None, held_out=None)
    plain = replace(model, rule=None, assessment=claim)
    return replace(plain, classes=None, probabilities=False, targets=names, target_units=())


def as_table(source: Any) -> pd.DataFrame:
    """A pandas, Polars or Arrow table, a dict of columns or a list of rows, with text names."""
    try:
        table = pd.DataFrame(source.to_pandas() if hasattr(source, "to_pandas") else source)
    except (TypeError, ValueError) as error:
        raise InputError(f"This {type(source).__name__} is not a table: {error}") from None
    table = table.rename(columns=str)
    if table.columns.has_duplicates:
        raise InputError("Several columns have the same name. Rename all but one.")
    for name, column in table.items():
        if isinstance(column.dtype, pd.api.extensions.ExtensionDtype):  # Arrow's, or nullable
            plain = column.astype(object).where(column.notna(), np.nan)
            table[name] = plain.astype(float) if column.dtype.kind in "iuf" else plain
    return table


def resolve(name: Any, names: Iterable[str], what: str) -> str:
    """The one of `names` that the user means, whatever its letter case, spacing or unit."""
    names = list(names)
    if not columns_named(str(name), names):
        raise InputError(f"There is no {what} {name!r}. {did_you_mean(str(name), names)}")
    return find_column(str(name), names)


def by_name(values: Any, names: Iterable[str], setting: str, what: str = "input") -> dict[str, Any]:
    """A dict or a table's row, with its keys spelled as in `names`."""
    if values is None:
        return {}
    if not isinstance(values, Mapping) and not hasattr(values, "items"):
        raise InputError(f"{setting} must be a dict with {what} names as its keys.")
    names = list(names)
    return {resolve(name, names, what): value for name, value in values.items()}


def finite(value: Any, what: str) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{what} must be a finite number, not {value!r}.")
    return number


def count(value: Any, name: str, least: int, most: int) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)


def generator(random_state: Any) -> np.random.Generator:
    try:
        if isinstance(random_state, np.random.RandomState):
            random_state = random_state.randint(2**31 - 1)
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise InputError(f"The seed must be a whole number from 0, not {random_state!r}.") from None
