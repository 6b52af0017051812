"""Figures of what the diagnostics measure."""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from shallownet.arrays import Array
from shallownet.diagnostics import Curve, Decomposition
from shallownet.diagnostics.importance import shares
from shallownet.errors import InputError
from shallownet.plots import style


def learning_curve(curve: Curve, *, ax: Axes | None = None) -> Axes:
    """Training and held-out error from `diagnostics.learning_curve`, with ± one standard error."""
    ax, _ = _error_curves(curve, ax)
    style.legend(ax)
    return ax


def complexity_curve(curve: Curve, *, ax: Axes | None = None) -> Axes:
    """The same for `diagnostics.complexity_curve`, with the best value marked."""
    ax, x = _error_curves(curve, ax)
    best = f"best: {curve.best:.3g}" if isinstance(curve.best, float) else f"best: {curve.best}"
    ax.axvline(x[np.nanargmin(curve.held_out)], color=style.GRAY, linestyle=":", label=best)
    style.legend(ax)
    return ax


def front(found: Any, *, ax: Axes | None = None) -> Axes:
    """The formulas that a search found, by size and error, with the chosen one written out.

    Args:
        found: a Study of `model="equation"` or its leaderboard, for held-out errors with ± one
            standard error; or a fitted `EquationRegressor`, for training errors.
    """
    board, measure = getattr(found, "leaderboard", found), "held-out RMSE"
    if hasattr(found, "front_"):
        board = found.front_.rename(columns={"formula": "model", "training_error": "error"})
        board = board.assign(
            stderr=0.0, status=np.where(board["size"] == found.size_, "chosen", "")
        )
        measure = "training RMSE"
    if not isinstance(board, pd.DataFrame) or "size" not in board:
        raise InputError('plots.front takes the result of a fit with model="equation".')
    ax, chosen = style.axes(ax), board[board["status"] == "chosen"]
    ax.errorbar(board["size"], board["error"], board["stderr"], fmt="o-", color=style.BLUE)
    ax.plot(chosen["size"], chosen["error"], "o", ms=13, mfc="none", mew=2, color=style.ORANGE)
    title = style.shortened(chosen["model"].iloc[0], 56)
    style.literal([ax.set_title(title, color=style.ORANGE, fontsize="medium")])
    style.log_if_wide(ax, board["error"])
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return style.label(ax, "size: numbers, inputs and functions", measure)


def bias_variance(
    parts: Mapping[Any, Decomposition], *, varied: str = "complexity", ax: Axes | None = None
) -> Axes:
    """Bias², variance, noise and their sum, from `{value: diagnostics.bias_variance(...)}`."""
    if not isinstance(parts, Mapping) or not parts:
        raise InputError("plots.bias_variance takes a dict with one Decomposition per setting.")
    ax = style.axes(ax)
    x = _positions(ax, list(parts))
    lines = {
        "bias²": ("bias_squared", "o-", style.BLUE),
        "variance": ("variance", "^-", style.ORANGE),
        "noise": ("noise", ":", style.GRAY),
        "total": ("total", "s--", "black"),
    }
    for name, (field, line, color) in lines.items():
        values = [getattr(part, field) for part in parts.values()]
        ax.plot(x, values, line, color=color, markersize=4, label=name)
    totals = [part.total for part in parts.values()]
    style.log_if_wide(ax, totals)
    if ax.get_yscale() == "log":  # a part near 0 is only sampling error
        ax.set_ylim(bottom=min(total for total in totals if total > 0) / 100)
    style.legend(ax)
    return style.label(ax, varied, next(iter(parts.values())).measure)


def importance(rises: pd.Series | pd.DataFrame, *, top: int = 12, ax: Axes | None = None) -> Axes:
    """Bars for the `top` inputs of `diagnostics.input_importance`.

    Several targets stand side by side, each as a share of its own largest rise.
    """
    several = rises.ndim == 2
    table = shares(rises) if several else rises.to_frame()
    shown = table.iloc[np.argsort(-table.sum(axis=1).to_numpy(), kind="stable")[:top][::-1]]
    ax, height, bars = style.axes(ax), 0.8 / shown.shape[1], {}
    for k, (target, values) in enumerate(shown.items()):
        places = np.arange(len(shown)) + 0.4 - (k + 0.5) * height
        color = style.COLORS[k % len(style.COLORS)]
        bars[target] = ax.barh(places, values.to_numpy(), height, color=color)[0]
    style.name_ticks(ax, "y", list(shown.index))
    if several:
        style.legend(ax, dict(bars))
    measure = "share of the largest rise" if several else rises.name
    return style.label(ax, f"{measure} when shuffled", "input")


def _error_curves(curve: Curve, ax: Axes | None) -> tuple[Axes, Array]:
    if not isinstance(curve, Curve):
        raise InputError(
            "This figure draws the result of diagnostics.learning_curve or "
            f"diagnostics.complexity_curve, not a {type(curve).__name__}."
        )
    ax = style.axes(ax)
    x = _positions(ax, curve.values)
    ax.plot(x, curve.training, "o--", color=style.BLUE, markersize=4, label="training")
    ax.plot(x, curve.held_out, "^-", color=style.ORANGE, markersize=5, label="held out")
    style.log_if_wide(ax, curve.held_out)
    if ax.get_yscale() == "log":  # an exact fit to the training rows would add 15 empty decades
        lowest = curve.held_out[curve.held_out > 0].min()
        ax.set_ylim(max(ax.get_ylim()[0], lowest / 100), 2 * np.nanmax(curve.high))
    ax.fill_between(x, curve.low, curve.high, color=style.ORANGE, alpha=0.15, linewidth=0)
    return style.label(ax, curve.varied, curve.measure), x


def _positions(ax: Axes, values: Sequence[Any]) -> Array:
    """Numbers stand on a linear or logarithmic axis, and anything else at named ticks."""
    if not all(isinstance(value, Real) for value in values):
        style.name_ticks(ax, "x", values)
        return np.arange(len(values))
    x = np.array(values, dtype=float)
    if x.min() > 0 and x.max() > 30 * x.min():
        ax.set_xscale("log")
    elif all(isinstance(value, Integral) for value in values):
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    return x
