"""What a model knows of its input columns, and turning a user's rows into numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any

import numpy as np

from shallownet.arrays import Array
from shallownet.errors import InputError, did_you_mean
from shallownet.tables.names import categories_named, columns_named, find_column, folded, stem_of
from shallownet.tables.units import require_unit, units_of

#: The category of an empty cell, in a column where that means something.
BLANK = "(blank)"

_FEW_ROWS = 20


@dataclass(frozen=True)
class Input:
    """One input column. A category travels through the function as its position, from 0.

    `low` and `high` are the training range and `typical` a central value (for categories, the
    commonest code). They are None where unknown, as in a model converted from another tool.
    `whole` says that it took only whole numbers. With `open_ended`, a new category is to be
    expected: it travels as a gap, where otherwise it is an error. A gap in a `required` input is an
    error, even if the model fills others.
    """

    name: str
    low: float | None = None
    high: float | None = None
    typical: float | None = None
    categories: tuple[str, ...] = ()
    unit: str = ""
    whole: bool = False
    open_ended: bool = False
    required: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "categories", tuple(self.categories))
        if not all(isinstance(text, str) for text in (self.name, *self.categories)):
            raise InputError(f"The name and categories of input {self.name!r} must be text.")
        for field in ("low", "high", "typical"):
            if getattr(self, field) is not None:
                object.__setattr__(self, field, float(getattr(self, field)))

    def numbers(self, values: Any) -> Array:
        """A column's values as floats, with NaN where one is missing."""
        if type(values) is not np.ndarray or values.dtype.kind in "mM":
            values = np.asarray(plain(values))
        if values.dtype.kind in "biuf" and not self.categories:
            return np.array(values, dtype=float)
        cells = values.tolist()
        known = dict.fromkeys(cells, np.nan)
        for value in known:
            try:
                known[value] = self._number(value)
            except InputError as error:
                row = next(i for i, cell in enumerate(cells, 1) if cell is value)
                raise InputError(f"Column {self.name!r}, data row {row}: {error}") from None
        return np.fromiter(map(known.__getitem__, cells), float, len(cells))

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {category: code for code, category in enumerate(self.categories)}

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings: dict[str, list[str]] = {}
        for category in self.categories:
            spellings.setdefault(folded(category), []).append(category)
        return spellings

    def _number(self, value: Any) -> float:
        if is_missing(value):
            return self.categories.index(BLANK) if BLANK in self.categories else np.nan
        if not self.categories:
            try:
                return value.total_seconds() if isinstance(value, timedelta) else float(value)
            except (TypeError, ValueError):
                raise InputError(f"{value!r} is not a number.") from None
        text = category_text(value)
        if text in self._codes:
            return self._codes[text]
        found = categories_named(text, self._spellings.get(folded(text), ()))
        if text in ("0", "1") and set(self._spellings) == {"false", "true"}:
            found = categories_named(str(text == "1"), self.categories)
        if not found and self.open_ended:
            return np.nan
        if len(found) != 1:
            raise InputError(
                f"the category {text!r} was not seen in training. "
                + did_you_mean(text, self.categories)
            )
        return self.categories.index(found[0])


def is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def category_text(value: Any) -> str:
    """A category's name. 4.0 is "4": a column of integers with gaps arrives as floats."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).strip()


def default_names(count: int, stem: str = "x") -> tuple[str, ...]:
    return tuple(f"{stem}{i + 1}" for i in range(count))


def plain(X: Any) -> Any:
    """X without what a cast to float would get wrong: masked values become NaN, durations become
    seconds, and dates are refused."""
    if isinstance(X, np.ma.MaskedArray):
        data = np.asarray(plain(X.data))
        if not np.ma.is_masked(X):
            return data
        return np.where(X.mask, np.nan, data if data.dtype.kind in "biuf" else data.astype(object))
    if hasattr(X, "to_pandas") and hasattr(X, "dtypes" if hasattr(X, "columns") else "dtype"):
        kinds = X.dtypes if hasattr(X, "columns") else [X.dtype]
        X = X.to_pandas() if any(str(k).startswith(("Dur", "Date")) for k in kinds) else X
    if hasattr(X, "columns") and hasattr(X, "isetitem"):
        timed = [j for j, kind in enumerate(X.dtypes) if kind.kind in "mM"]
        X = X.copy(deep=False) if timed else X
        for j in timed:
            X.isetitem(j, plain(X.iloc[:, j]))
        return X
    kind = getattr(getattr(X, "dtype", None), "kind", "")
    if kind == "M":
        what = f"Column {X.name!r} holds" if getattr(X, "name", None) else "The values are"
        raise InputError(f"{what} dates. Subtract a start, to give the time elapsed since then.")
    return X / np.timedelta64(1, "s") if kind == "m" else X


def has_names(labels: Sequence[Any]) -> bool:
    """Whether a table's labels name its columns, as 450 and 650 do, or only count them."""
    return list(labels) != list(range(len(labels)))


def as_matrix(X: Any, inputs: Sequence[Input], by_name: bool) -> Array:
    """Rows as an (n, d) float matrix. Tables and dicts are matched by name if `by_name`."""
    labels = list(X) if isinstance(X, dict) else getattr(X, "columns", None)
    if labels is None:
        return _from_array(plain(X), inputs)
    labels = present = labels.tolist() if hasattr(labels, "tolist") else list(labels)
    if isinstance(X, dict) or (by_name and has_names(labels)):
        names = [str(label) for label in labels]
        _require_columns(inputs, names)
        by_text = dict(zip(names, labels, strict=True))
        is_plain = len(by_text) == len(names)
        labels = [
            by_text[
                each.name if is_plain and each.name in by_text else find_column(each.name, names)
            ]
            for each in inputs
        ]
    elif len(labels) != len(inputs):
        raise _wrong_shape((len(X), len(labels)), inputs)
    check_units(X, inputs, labels)
    if (cells := _converted_whole(X, inputs)) is not None:
        places = {label: j for j, label in enumerate(present)}
        return _from_array(cells.take([places[label] for label in labels], axis=1), inputs)
    pairs = zip(inputs, labels, strict=True)
    columns = [each.numbers(np.atleast_1d(plain(X[label]))) for each, label in pairs]
    return np.column_stack(np.broadcast_arrays(*columns))


def _converted_whole(X: Any, inputs: Sequence[Input]) -> Array | None:
    """A pandas table as one array, where that is quicker than taking it column by column: if it
    holds only numbers, or few rows."""
    if not hasattr(X, "iloc") or X.shape[1] > 2 * len(inputs) + 2 or not X.columns.is_unique:
        return None
    kinds = X.dtypes.tolist()
    is_numeric = all(isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in kinds)
    if is_numeric and not any(each.categories for each in inputs):
        return np.asarray(X.to_numpy(float))
    has_times = any(kind.kind in "mM" for kind in kinds)
    return np.asarray(X.to_numpy(object)) if len(X) <= _FEW_ROWS and not has_times else None


def check_units(table: Any, inputs: Sequence[Input], labels: Sequence[Any]) -> None:
    """Refuse a table whose columns, one for each input, show other units than the inputs'."""
    if any(each.unit for each in inputs):
        units = units_of(table)
        for each, label in zip(inputs, map(str, labels), strict=False):
            # A name that the model shares has the same meaning, whatever unit it mentions.
            if label != each.name or label in getattr(table, "attrs", {}).get("units", ()):
                require_unit(label, units.get(label, ""), each.unit)


def _require_columns(inputs: Sequence[Input], names: list[str]) -> None:
    present = set(names)
    absent = [e.name for e in inputs if e.name not in present and not columns_named(e.name, names)]
    if absent:
        used = {stem_of(each.name) for each in inputs}
        spare = [name for name in names if stem_of(name) not in used]
        listed = ", ".join(map(repr, absent[:8])) + ", ..." * (len(absent) > 8)
        guess = did_you_mean(absent[0], spare)
        hint = guess if guess.endswith("?") else "Add it, or rename the column that holds it."
        raise InputError(f"There is no column {listed}, which the model needs. {hint}")


def _from_array(X: Any, inputs: Sequence[Input]) -> Array:
    has_text = any(each.categories for each in inputs)
    try:
        X = np.asarray(X, dtype=object if has_text else None)
    except ValueError as error:
        raise InputError("The rows of X must all have the same length.") from error
    if X.ndim != 2 or X.shape[1] != len(inputs):
        raise _wrong_shape(X.shape, inputs)
    if X.dtype.kind in "biuf":
        return np.ascontiguousarray(X, dtype=float)
    return np.column_stack([each.numbers(X[:, j]) for j, each in enumerate(inputs)])


def _wrong_shape(shape: tuple[int, ...], inputs: Sequence[Input]) -> InputError:
    names = ", ".join(each.name for each in inputs[:8]) + (", ..." if len(inputs) > 8 else "")
    return InputError(
        f"X has shape {shape}, but the model needs (rows, {len(inputs)}), with columns {names}."
    )


def require_finite(x: Array, names: Sequence[str], allow_missing: bool = False) -> None:
    """Refuse infinity, and NaN unless `allow_missing`, naming the first such cell."""
    bad = np.isinf(x) if allow_missing else ~np.isfinite(x)
    if bad.any():
        row, column = np.argwhere(bad)[0]
        cause = "missing (NaN)" if np.isnan(x[row, column]) else "infinity"
        raise InputError(f"Column {names[column]!r}, data row {row + 1}: the value is {cause}.")
