"""Figures of what `optimize`, `sensitivity` and `propagate` return."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from shallownet.errors import InputError
from shallownet.plots import style
from shallownet.plots.along import scaled
from shallownet.tables.units import labelled


def front(result: Any, *, ax: Axes | None = None) -> Axes:
    """The Pareto front from `optimize` with two objectives, with each design's intervals."""
    if not hasattr(result, "points"):
        raise InputError("plots.front draws what optimize returns for two objectives.")
    ax, first = style.axes(ax), result.points[0]
    values, bars = [], []
    for name in result.objectives:
        values.append(np.array([point.objectives[name] for point in result.points]))
        ends = [p.intervals.get(name, (p.objectives[name],) * 2) for p in result.points]
        bars.append(np.abs(np.transpose(ends) - values[-1]))
    (x, y), (across, up) = values, bars
    ax.errorbar(x, y, up, across, "o", color=style.BLUE, ecolor="#999999", elinewidth=1)
    if first.intervals:
        ax.set_title(f"Pareto front, with {100 * first.level:g}% intervals", fontsize="medium")
    return style.label(ax, *(labelled(n, first.units.get(n, "")) for n in result.objectives))


def sensitivity(
    indices: pd.DataFrame, target: str | None = None, *, top: int = 12, ax: Axes | None = None
) -> Axes:
    """Bars for the `top` inputs' Sobol indices, with ± one standard error. For a curve, unless
    a `target` is named, their total indices along it."""
    if target is None and indices.index.nlevels > 1 and "positions" in indices.attrs:
        return _sensitivity_along(indices, style.axes(ax))
    if indices.index.nlevels > 1:
        target = style.chosen_target(target, list(indices.index.unique("target")))
        indices = indices.loc[target]
    shown = indices.iloc[
        np.argsort(-indices[["first", "total"]].max(axis=1).to_numpy())[:top][::-1]
    ]
    ax, place = style.axes(ax), np.arange(len(shown))
    for name, shift, color in ("first", 0.2, style.BLUE), ("total", -0.2, style.ORANGE):
        errors, text = shown[f"{name}_error"], "first order" if name == "first" else name
        ax.barh(place + shift, shown[name], 0.4, xerr=errors, color=color, label=text)
    ax.set_xlim(left=0)
    style.name_ticks(ax, "y", list(shown.index))
    style.legend(ax, loc="lower right")
    return style.label(ax, "share of the variance" + f" of {target}" * bool(target), "input")


def _sensitivity_along(indices: pd.DataFrame, ax: Axes) -> Axes:
    totals = indices["total"].unstack("input").rename(indices.attrs["positions"]).sort_index()
    leading = totals.max().nlargest(len(style.COLORS)).index
    lines = {
        name: ax.plot(totals[name], color=color)[0]
        for name, color in zip(leading, style.COLORS, strict=False)
    }
    ax.set_ylim(bottom=0)
    style.legend(ax, lines)
    return style.label(scaled(ax, totals.index), "position", "total share of the variance")


def propagation(result: Any, target: str | None = None, *, ax: Axes | None = None) -> Axes:
    """An output's distribution from `propagate`, with its nominal value and its limits."""
    target = style.chosen_target(target, list(result.summary.index))
    ax, values = style.axes(ax), result.samples[target].to_numpy()
    varies = np.ptp(values) > 1e-9 * np.abs(values).max()
    weights = np.full(len(values), 100 / len(values))
    ax.hist(values, 60 if varies else 1, weights=weights, color=style.BLUE)
    ax.axvline(result.summary.loc[target, "nominal"], color="black", ls=":", label="nominal")
    for i, limit in enumerate(result.thresholds[target]):
        ax.axvline(limit, color=style.ORANGE, label=None if i else "specification")
    style.legend(ax)
    return style.label(ax, target, "% of cases")
