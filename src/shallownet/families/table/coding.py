"""A table with text and gaps as a matrix of numbers."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from scipy.sparse import issparse
from sklearn.utils import check_array

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.fitting.checks import as_input_errors, column_names, is_named
from shallownet.fitting.rows import Dataset
from shallownet.functions import Input
from shallownet.functions.inputs import BLANK, category_text, plain, require_finite
from shallownet.tables.cells import counted
from shallownet.tables.names import usual_spellings
from shallownet.tables.units import units_of

MAX_CATEGORIES = 10_000
_FEW_ROWS = 20  # so few may all differ by chance


@dataclass(frozen=True, eq=False)
class Coded:
    """(n, d) floats, with NaN for a gap and each category as its position in `inputs`."""

    matrix: Array
    inputs: tuple[Input, ...]
    by_name: bool

    @classmethod
    def of(cls, X: Any) -> "Coded":
        units, X = units_of(X) if hasattr(X, "columns") else {}, plain(X)
        if not hasattr(X, "columns"):
            if not issparse(X) and np.asarray(X).dtype.kind in "US" and np.ndim(X) == 2:
                raise InputError("X holds text. Pass a DataFrame, so that numbers stay numbers.")
            with as_input_errors():
                matrix = check_array(X, dtype=np.float64, ensure_all_finite=False, input_name="X")
            inputs = tuple(map(Input, column_names(None, matrix.shape[1], "x")))
        else:
            if 0 in X.shape:
                raise InputError(f"X has shape {X.shape}, so there is nothing to fit.")
            frame = X if isinstance(X, pd.DataFrame) else X.to_pandas()
            names = column_names(X, frame.shape[1], "x")
            pairs = [_coded_column(name, frame.iloc[:, j]) for j, name in enumerate(names)]
            inputs = tuple(replace(each, unit=units.get(each.name, "")) for each, _ in pairs)
            matrix = np.column_stack([values for _, values in pairs])
        names = tuple(each.name for each in inputs)
        require_finite(matrix, names, allow_missing=True)
        return cls(matrix, inputs, is_named(X, names))

    @classmethod
    def of_anything(cls, X: Any) -> "Coded":
        """For columns that are only looked at: nothing is refused, and whatever isn't a number is
        a category."""
        if hasattr(X, "columns") and not hasattr(X, "iloc"):
            X = {name: X[name].to_numpy() for name in X.columns}
        frame = pd.DataFrame(X).infer_objects()
        names = column_names(frame, frame.shape[1], "x")
        matrix, inputs = np.empty(frame.shape), []
        for j, name in enumerate(names):
            column, labels = frame.iloc[:, j], ()
            if types.is_numeric_dtype(column):
                matrix[:, j] = column.to_numpy(dtype=float, na_value=np.nan)
            else:
                codes, labels = pd.factorize(column)
                matrix[:, j] = np.where(codes < 0, np.nan, codes)
            inputs.append(Input(name, categories=tuple(map(str, labels))))
        return cls(np.where(np.isinf(matrix), np.nan, matrix), tuple(inputs), hasattr(X, "keys"))

    def notes(self) -> list[str]:
        """What is done with categories and gaps."""
        notes = []
        for each, column in zip(self.inputs, self.matrix.T, strict=True):
            name, count, gaps = each.name, len(each.categories), int(np.isnan(column).sum())
            if BLANK in each.categories:
                cells = counted(int(np.sum(column == each.categories.index(BLANK))), "empty cell")
                notes.append(f"Treated {name!r} as {count:,} categories, with {cells} as {BLANK}.")
            elif np.fmin.reduce(column) == np.fmax.reduce(column):
                notes.append(f"{name!r} never varies, so the model can't learn its effect.")
            elif count:
                notes.append(f"Treated {name!r} as {count:,} categories.")
            if gaps:
                rule = "its commonest category" if count else "its median"
                notes.append(f"Filled {counted(gaps, 'missing value')} in {name!r} with {rule}.")
        return notes


def described(inputs: tuple[Input, ...], data: Dataset) -> tuple[Input, ...]:
    """The inputs with their ranges in these rows, and the median or mode that fills gaps."""
    found = []
    for column, values in zip(inputs, data.X.T, strict=True):
        known = ~np.isnan(values) & (data.weights > 0)
        values, mass = (values[known], data.weights[known]) if known.any() else np.eye(2)[:, 1:]
        if column.categories:
            codes = values.astype(int)
            typical = np.bincount(codes, mass).argmax()
            if BLANK in column.categories:
                typical = np.intp(column.categories.index(BLANK))
            # Good and Turing: rare levels mean that more are to come.
            rare = np.isin(np.bincount(codes), (1, 2)).any() and len(values) > _FEW_ROWS
            open_ended = column.open_ended or bool(rare)
            found.append(replace(column, typical=float(typical), open_ended=open_ended))
        else:
            ranked = np.argsort(values)
            sums = np.cumsum(mass[ranked])
            median = values[ranked[np.searchsorted(sums, sums[-1] / 2)]]
            found.append(replace(column, low=values.min(), high=values.max(), typical=median))
    return tuple(found)


def blank_is_category(column: pd.Series) -> bool:
    """Whether the gaps of a text column say something, as the unticked rows do beside "x"."""
    gaps, sizes = int(column.isna().sum()), column.value_counts()
    sizes = sizes[sizes > 0]
    return bool(gaps and (len(sizes) == 1 or gaps > sizes.max() or BLANK in sizes.index))


def _coded_column(name: str, column: pd.Series) -> tuple[Input, Array]:
    if types.is_object_dtype(column):
        column = column.infer_objects()
    if column.dtype.kind in "mM" or types.is_complex_dtype(column):
        raise InputError(f"Column {name!r} holds {column.dtype}. Drop it, or make it real numbers.")
    ticks = column.hasnans and column.nunique() == 1  # 1 or blank
    if types.is_numeric_dtype(column) and not ticks:
        return Input(name), column.to_numpy(dtype=float, na_value=np.nan)
    codes, values = pd.factorize(column)
    if types.is_object_dtype(column) and any(isinstance(v, float) and v % 1 for v in values):
        Input(name).numbers(column)  # numbers with a stray word: this names it
        return Input(name), column.to_numpy(dtype=float, na_value=np.nan)
    texts = [category_text(value) for value in values]
    blank = [BLANK] * blank_is_category(column)
    counts: Counter[str] = Counter()
    for text, count in zip(texts, np.bincount(codes[codes >= 0]), strict=True):
        counts[text] += int(count)
    usual = usual_spellings(counts)
    categories = sorted({*usual.values(), *blank})
    if len(categories) > MAX_CATEGORIES:
        raise InputError(
            f"Column {name!r} has {len(categories):,} categories, and the limit is "
            f"{MAX_CATEGORIES:,}. Leave it out, or merge the rare ones."
        )
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    if len(categories) == len(column) > _FEW_ROWS and not declared:
        raise InputError(
            f"Column {name!r} holds different text in every row, so it says nothing of new rows. "
            "Leave it out, or convert it to numbers."
        )
    position = {text: float(i) for i, text in enumerate(categories)}
    gap = position[BLANK] if blank else np.nan
    numbers = np.array([*(position[usual[text]] for text in texts), gap])
    return Input(name, categories=tuple(categories)), numbers[codes]
