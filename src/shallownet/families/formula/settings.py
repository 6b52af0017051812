"""Checking what a user says about a formula's parameters and about the noise."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from shallownet.arrays import Array
from shallownet.errors import InputError, did_you_mean, notice
from shallownet.families.formula.factors import ParameterLayout
from shallownet.families.formula.mean_function import MeanFunction
from shallownet.fitting.checks import check_number
from shallownet.functions.inputs import Input, as_matrix


def declared_names(**settings: Any) -> frozenset[str]:
    """The names in these settings, each of which must be a dict or None."""
    for setting, values in settings.items():
        if not isinstance(values, Mapping | None):
            example = "(0, None)" if setting == "bounds" else "0.5"
            raise InputError(
                f"{setting} must be a dict by parameter name, such as {{'k': {example}}}, "
                f"not {values!r}."
            )
    given = [str(name) for values in settings.values() for name in values or ()]
    return frozenset(given + [name.partition("[")[0] for name in given])


def parameter_arrays(
    curve: MeanFunction, start: Any, bounds: Any, fixed: Any, layout: ParameterLayout | None = None
) -> tuple[Array, Array, Array]:
    """Starts for the estimates, NaN where there is none, and their bounds, equal where fixed.

    `Vm` means all its levels, and `Vm[treated]` overrules it for one. Before the levels are known
    there is no `layout`, and settings for single levels are passed over.
    """
    names = layout.names if layout else curve.parameters
    first, low, high = np.full((len(names), 3), [np.nan, -np.inf, np.inf]).T.copy()
    for name, pair in _general_first(bounds):
        chosen = _positions(curve, layout, name, "bounds")
        low[chosen], high[chosen] = _limits(name, pair)
    for setting, values in ("start", start), ("fixed", fixed):
        given = {}
        for name, value in _general_first(values):
            chosen = _positions(curve, layout, name, setting)
            check_number(value, f"{setting}[{name!r}]", None)
            given.update(dict.fromkeys(chosen, value))
        for j, value in given.items():
            if not low[j] <= value <= high[j]:
                raise InputError(
                    f"The {setting} value of {names[j]}, {value:g}, lies outside its bounds, "
                    f"{low[j]:g} to {high[j]:g}."
                )
            first[j] = value
            if setting == "fixed":
                low[j] = high[j] = value
    first[low == high] = low[low == high]
    return first, low, high


def known_deviations(sigma: Any, X: Any, n_rows: int) -> Array:
    """(n,) positive values from a number, an array, or the name of a column of X."""
    if isinstance(sigma, str):
        if not (isinstance(X, dict) or hasattr(X, "columns")):
            raise InputError(f"sigma names the column {sigma!r}, but X is not a table.")
        values = as_matrix(X, [Input(sigma)], by_name=True)[:, 0]
    elif np.shape(sigma) in ((), (n_rows,)):
        values = Input("sigma").numbers(np.broadcast_to(sigma, n_rows))
    else:
        raise InputError(f"sigma has shape {np.shape(sigma)}, but there are {n_rows} rows.")
    if (bad := ~((values > 0) & np.isfinite(values))).any():
        row = int(bad.argmax())
        raise InputError(f"sigma must be positive, but is {values[row]:g} in data row {row + 1}.")
    return values


def _general_first(values: Any) -> list[tuple[Any, Any]]:
    return sorted((values or {}).items(), key=lambda item: "[" in str(item[0]))


def _positions(
    curve: MeanFunction, layout: ParameterLayout | None, name: Any, setting: str
) -> list[int]:
    if name in curve.inputs:
        raise InputError(
            f"{setting} names {name!r}, which is a column. Rename the parameter in the formula."
        )
    if name in curve.parameters:
        j = curve.parameters.index(name)
        return list(np.flatnonzero(layout.owners == j).tolist()) if layout else [j]
    if layout and name in layout.names:
        return [layout.names.index(name)]
    stem = str(name).partition("[")[0]
    if stem in curve.parameters and layout is None:
        return []
    if stem in curve.parameters and setting == "start":  # as from a fit to more rows
        notice(f"The start of {name} is not used: the data have no such level.")
        return []
    raise InputError(
        f"{setting} names {name!r}, which is not a parameter of the formula. "
        + did_you_mean(str(name), [*curve.parameters, *(layout.names if layout else ())])
    )


def _limits(name: str, pair: Any) -> tuple[float, float]:
    try:
        low, high = pair
        low, high = -np.inf if low is None else float(low), np.inf if high is None else float(high)
    except (TypeError, ValueError):
        raise InputError(
            f"The bounds of {name} must be a pair such as (0, 10) or (0, None), not {pair!r}."
        ) from None
    if not low <= high or low == np.inf or high == -np.inf:
        raise InputError(f"The bounds of {name}, {low:g} to {high:g}, leave no value for it.")
    return low, high
