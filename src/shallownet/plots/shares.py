"""The figure of what `explain` returns."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from shallownet.errors import InputError
from shallownet.plots import style


def waterfall(
    shares: pd.DataFrame, row: Any = None, *, top: int = 10, ax: Axes | None = None
) -> Axes:
    """The steps from the mean prediction to one row's, an input at a time and the largest on top.

    Args:
        shares: from `explain`.
        row: a label of its index. By default the first.
        top: the most bars. The last of them holds all the remaining inputs.
        ax: where to draw.
    """
    details = getattr(shares, "attrs", {}).get("rows")
    if details is None or not isinstance(shares, pd.DataFrame) or shares.empty:
        raise InputError("plots.waterfall draws the table that explain returns.")
    row = shares.index[0] if row is None else row
    if row not in details or row not in shares.index:
        raise InputError(f"The table has no shares for the row {row!r}.")
    own, values = details[row], shares.loc[row].to_numpy(float)
    if len(values) != len(own["values"]):
        raise InputError("plots.waterfall needs every input's share. For fewer bars, set top.")
    order = np.argsort(-np.abs(values), kind="stable")
    names = [f"{style.shortened(shares.columns[j], 28)} = {own['values'][j]}" for j in order]
    steps = values[order]
    if len(steps) > (top := max(top, 1)):
        names[top - 1 :] = [f"{len(steps) - top + 1} other inputs"]
        steps = np.append(steps[: top - 1], steps[top - 1 :].sum())
    names, steps = names[::-1], steps[::-1]
    ends = own["mean"] + np.cumsum(steps)

    ax, places = style.axes(ax), np.arange(len(steps))
    colors = np.where(steps > 0, style.ORANGE, style.BLUE)
    ax.use_sticky_edges = False
    ax.barh(places, steps, 0.65, left=ends - steps, color=colors)
    ax.vlines(ends[:-1], places[:-1], places[1:], color=style.GRAY, linewidth=0.6)
    for place, step, right in zip(places, steps, np.maximum(ends, ends - steps), strict=True):
        offset: dict[str, Any] = {"xytext": (3, 0), "textcoords": "offset points", "va": "center"}
        ax.annotate(f"{step:+.3g}", (right, place), fontsize="small", **offset)
    ax.axvline(own["mean"], ls=":", color=style.GRAY, zorder=0)
    ax.margins(x=0.16)
    ax.set_title(f"From the mean, {own['mean']:.4g}, to {own['prediction']:.4g}", fontsize="medium")
    style.name_ticks(ax, "y", names, 44)
    return style.label(ax, own["subject"], "")
