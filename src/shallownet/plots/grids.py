"""Asking a model for its predictions at points that were not in the data."""

from typing import Any

import numpy as np
import pandas as pd

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.families.table.coding import Coded
from shallownet.fitting.checks import column_names
from shallownet.functions import Model


def numeric_inputs(model: Any, X: Any, count: int, plot: str) -> tuple[Array, tuple[str, ...]]:
    """The (n, count) values of a table that must have this many numeric columns, and names."""
    coded = Coded.of_anything(X)
    values, text = coded.matrix, np.array([bool(column.categories) for column in coded.inputs])
    if values.shape[1] != count or text.any():
        raise InputError(
            f"{plot} needs {count} numeric input{'s' * (count > 1)}, but X has {len(text)}, "
            f"{text.sum()} of them text. The report's profiler draws a model of any inputs."
        )
    if not np.isfinite(values).all(axis=1).any():
        raise InputError(f"{plot} needs at least one row without gaps.")
    if isinstance(model, Model) and not hasattr(X, "columns"):
        return values, tuple(each.name for each in model.inputs)
    return values, column_names(X, count, "x")


def like(X: Any, points: Array) -> Any:
    """The points with the column names of X, if it has any."""
    return pd.DataFrame(points, columns=list(X.columns)) if hasattr(X, "columns") else points


def span(values: Array, margin: float, count: int) -> Array:
    """Even steps over the values' range, widened by this fraction on each side."""
    low, high = np.nanmin(values), np.nanmax(values)
    extra = margin * (high - low) if high > low else 0.05 * (abs(low) or 1.0)
    return np.asarray(np.linspace(low - extra, high + extra, count))
