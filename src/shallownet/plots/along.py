"""Figures along an axis: curves that a model gives, and spectra that it takes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.plots import style
from shallownet.tables.axes import axis_of
from shallownet.validation.levels import spans_decades

_MOST_SPECTRA = 60
_MOST_CHANNELS = 500
_MOST_STRETCHES = 120


def held_out_runs(
    curves: pd.DataFrame, *, position: str = "position", name: str = "y", ax: Axes | None = None
) -> Axes:
    """The best, a typical and the worst run of `study.curves`: its points, and the prediction."""
    ax, squares = style.axes(ax), _squared_errors(curves)
    errors = squares.groupby(curves["run"]).mean().sort_values() ** 0.5
    picked = {"best": 0, "typical": len(errors) // 2, "worst": -1}
    entries = {}
    for (kind, rank), color in zip(picked.items(), style.COLORS[::2], strict=False):
        own = curves[curves["run"] == errors.index[rank]].sort_values("position")
        ax.scatter(own["position"], own["actual"], s=9, color=color, alpha=0.5, linewidths=0)
        (line,) = ax.plot(own["position"], own["predicted"], color=color, linewidth=1)
        entries[f"{kind}, RMSE {errors.iloc[rank]:.2g}"] = line
    style.legend(ax, entries)
    return style.label(scaled(ax, curves["position"]), position, name)


def error_along(
    curves: pd.DataFrame, *, position: str = "position", ax: Axes | None = None
) -> Axes:
    """The held-out RMSE of `study.curves` at each position."""
    ax, places = style.axes(ax), curves["position"]
    if places.nunique() > _MOST_CHANNELS:  # as where each run has positions of its own
        places = places.groupby(pd.qcut(places, _MOST_STRETCHES, duplicates="drop").cat.codes)
        places = places.transform("mean")
    ax.plot(_squared_errors(curves).groupby(places).mean() ** 0.5, color=style.BLUE)
    ax.set_ylim(bottom=0)
    return style.label(scaled(ax, places), position, "held-out RMSE")


def spectra(X: pd.DataFrame, y: Any, *, name: str | None = None, ax: Axes | None = None) -> Axes:
    """Some rows of X, whose columns lie along an axis, colored by the target."""
    ax, axis = style.axes(ax), axis_of(list(map(str, X)))
    values, labels = np.asarray(y), None
    if values.dtype.kind not in "iuf":
        values, labels = pd.factorize(values, sort=True)
    rows = np.argsort(values, kind="stable")[:: -(-len(values) // _MOST_SPECTRA)]
    columns = np.argsort(axis.positions)[:: -(-X.shape[1] // _MOST_CHANNELS)]
    heights = X.to_numpy(float)[np.ix_(rows, columns)]
    lines = np.stack(np.broadcast_arrays(axis.positions[columns], heights), axis=2)
    drawn: ScalarMappable = LineCollection(list(lines), array=values[rows], linewidths=0.7)
    ax.add_collection(drawn)  # type: ignore[arg-type]
    ax.autoscale_view()
    bar = ax.figure.colorbar(drawn, ax=ax)
    if labels is not None:
        style.name_ticks(bar.ax, "y", list(labels))
    style.literal([bar.ax.set_ylabel(style.shortened(style.target_name(y, name)))])
    return style.label(ax, _position_label(axis.name), "input")


def importance_along(slopes: pd.Series, *, ax: Axes | None = None) -> Axes:
    """A figure for each input of a spectrum, by their names."""
    ax, axis = style.axes(ax), axis_of(list(map(str, slopes.index)))
    ranked = np.argsort(axis.positions)
    ax.fill_between(axis.positions[ranked], slopes.iloc[ranked], color=style.BLUE, linewidth=0.5)
    ax.set_ylim(bottom=0)
    return style.label(ax, _position_label(axis.name), str(slopes.name))


def scaled(ax: Axes, positions: Sequence[float] | Array) -> Axes:
    """With a logarithmic x axis, if that spreads the positions more evenly."""
    if spans_decades(np.asarray(positions)):
        ax.set_xscale("log")
    return ax


def _position_label(stem: str) -> str:
    return "position" if stem == "curve" else f"position ({stem})"


def _squared_errors(curves: pd.DataFrame) -> pd.Series:
    if curves is None:
        raise InputError("This fit has no curves.")
    return (curves["actual"] - curves["predicted"]) ** 2
