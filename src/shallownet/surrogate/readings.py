"""A table of readings: what was measured, what is known, and which readings are replicates."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from shallownet.arrays import Array
from shallownet.errors import InputError, notices_to
from shallownet.functions import Input, Model
from shallownet.surrogate.arguments import as_table, resolve
from shallownet.surrogate.space import code
from shallownet.tables.cells import LIMIT
from shallownet.tables.names import columns_named
from shallownet.tables.source import read_for_model
from shallownet.tables.units import require_unit, units_of


def read_readings(source: Any, model: Model, **reading: Any) -> pd.DataFrame:
    """A table or its path, read as for the model, but with readings such as `<0.01` as text."""
    with notices_to(None):
        words = read_for_model(source, model, text=model.targets, **reading)
    outputs = [column for name in model.targets for column in columns_named(name, words.columns)]
    limits = {column: words[column].map(_is_limit).to_numpy(bool) for column in outputs}
    spellings = {cell for column, flags in limits.items() for cell in words[column][flags]}
    missing = [*reading.pop("missing", ()), *spellings]
    table = read_for_model(source, model, missing=missing, **reading)
    for column, flags in limits.items():
        if flags.any():
            table[column] = table[column].astype(object).mask(flags, words[column].astype(object))
    return table


def _is_limit(cell: Any) -> bool:
    return isinstance(cell, str) and re.match(LIMIT, cell.strip()) is not None


@dataclass(frozen=True, eq=False)
class Readings:
    """The user's table, and its measured output as numbers.

    Attributes:
        target: the model's output that was measured.
        y: (n,) readings, or their means. NaN where there is none.
        replicates: (n,) the number of readings behind each.
        limits: (n,) any reading that was only a limit, such as "<0.01", or else "".
    """

    table: pd.DataFrame
    target: str
    y: Array
    replicates: Array
    limits: Array

    @classmethod
    def of(cls, model: Model, given: Any, target: str | None) -> "Readings":
        """From a number, a list of them, a row, a table or its path."""
        if isinstance(given, str | os.PathLike):
            table = read_readings(given, model)
        elif isinstance(given, Mapping) or hasattr(given, "columns"):
            is_row = isinstance(given, Mapping) and not any(map(np.ndim, given.values()))
            table = read_readings(as_table([given] if is_row else given), model)
        else:
            values = np.atleast_1d(np.squeeze(np.array(given, dtype=object))).tolist()
            if any(map(np.ndim, values[:1])):
                raise InputError("The readings must be numbers in one list, or a table with names.")
            name = measured_output(model, target, [])
            table = as_table({name: given if isinstance(given, pd.Series) else values})
        target = measured_output(model, target, list(table.columns))
        column = resolve(target, table.columns, "column")
        unit = dict(zip(model.targets, model.target_units, strict=False)).get(target, "")
        require_unit(column, units_of(table).get(column, ""), unit)
        is_limit = table[column].map(_is_limit).to_numpy(bool)
        y = Input(column).numbers(table[column].mask(is_limit))
        y[np.isin(y, model.missing_codes)] = np.nan
        limits = np.where(is_limit, table[column].astype(object), "")
        return cls(table, target, y, np.isfinite(y).astype(int), limits)

    def pooled(self, by: Sequence[str], known: Sequence[str]) -> "Readings":
        """A row for each sample that the columns `by` name, at each setting of the `known` ones."""
        by = [resolve(name, self.table.columns, "column") for name in by]
        if (unnamed := self.table[by].isna().any(axis=1).to_numpy()).any():
            raise InputError(
                f"Data row {unnamed.argmax() + 1} has no {' or '.join(by)} to pool by."
            )
        column, keys = (
            resolve(self.target, self.table.columns, "column"),
            [*dict.fromkeys([*by, *known])],
        )
        if column in keys:
            raise InputError(f"Readings are pooled by their sample, and {column!r} is the reading.")
        sample = (
            self.table.groupby(keys, sort=False, dropna=False, observed=True).ngroup().to_numpy()
        )
        y, limits = pd.Series(self.y).groupby(sample), pd.Series(self.limits).groupby(sample)
        means, counts = y.mean().to_numpy(), y.count().to_numpy()
        table = (
            self.table[keys].iloc[np.unique(sample, return_index=True)[1]].reset_index(drop=True)
        )
        table[column], table["replicates"] = means, counts
        return Readings(table, self.target, means, counts, limits.max().to_numpy())


def known_inputs(model: Model, j: int, table: pd.DataFrame, fixed: Mapping[str, Any]) -> Array:
    """(n, d) rows with every input but the j-th, from the fixed values or the table's columns."""
    rows = np.zeros((len(table), len(model.inputs)))
    for i, known in enumerate(model.inputs):
        columns = columns_named(known.name, table.columns)
        if known.name in fixed:
            rows[:, i] = code(known, fixed[known.name])
        elif i != j and not columns:
            raise InputError(f"{known.name!r} has no value. Give it as a column, or fix its value.")
        elif i != j:
            rows[:, i] = known.numbers(table[columns[0]])
    return rows


def measured_output(model: Model, target: str | None, columns: list[str]) -> str:
    if target is not None:
        return resolve(target, model.targets, "output")
    choices = [name for name in model.targets if columns_named(name, columns)] or model.targets
    if len(choices) > 1:
        raise InputError(f"Say which output was measured, with --target: {', '.join(choices)}.")
    return choices[0]


def unknown_input(model: Model, solve_for: str | None, given: set[str]) -> int:
    names = [known.name for known in model.inputs]
    if solve_for is not None:
        choices = [resolve(solve_for, names, "input")]
    else:
        choices = [name for name in names if name not in given] or names
    if len(choices) > 1:
        raise InputError(
            f"One reading gives one unknown, but it could be any of {', '.join(choices[:12])}. "
            "Name it with --solve-for, and give the others as columns or fixed values."
        )
    if model.inputs[names.index(choices[0])].categories:
        raise InputError(f"{choices[0]!r} is a category, so it can't be solved for.")
    return names.index(choices[0])
