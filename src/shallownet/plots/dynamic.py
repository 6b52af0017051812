"""Figures for dynamic models: the free run, step responses, and tests of the residuals."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.functions import as_model
from shallownet.functions.simulation import dynamics_of, run, steady_state
from shallownet.plots.style import BLUE, COLORS, GRAY, ORANGE, axes, label, legend
from shallownet.tables.units import labelled

# Steps go up by this share of the input's range, from these shares of it.
_STEP, _OPERATING_POINTS = 0.1, (0.2, 0.45, 0.7)
_LONGEST_RESPONSE, _SETTLED = 2_000, 0.02
_LAGS = 40


def free_run(
    measured: Any,
    simulated: Any,
    limits: tuple[Any, Any] | None = None,
    *,
    rows: Any = None,
    name: str = "y",
    ax: Axes | None = None,
) -> Axes:
    """One output's simulation and its band, over the measurements."""
    ax, rows = axes(ax), np.arange(len(measured)) if rows is None else rows
    ax.plot(rows, measured, ".", color=ORANGE, markersize=3, label="measured")
    ax.plot(rows, simulated, color=BLUE, linewidth=0.9, label="free run")
    if limits is not None:
        ax.fill_between(rows, *limits, color=BLUE, alpha=0.18, linewidth=0, label="band")
    ax.margins(x=0)
    legend(ax, ncols=3, loc="lower right", bbox_to_anchor=(1, 1), frameon=False, borderaxespad=0)
    return label(ax, "data row", name)


def step_responses(model: Any, input: int = 0, output: int = 0, ax: Axes | None = None) -> Axes:
    """An output's change after an input steps up, at a low, a middle and a high level of it.

    The other inputs stay at their means. A linear model's three curves are the same.
    """
    model, ax = as_model(model), axes(ax)
    dynamics = dynamics_of(model)
    if not 0 <= input < len(dynamics.inputs):
        raise InputError(f"There is no input {input}: the model has {len(dynamics.inputs)}.")
    stepped, d, memory = dynamics.inputs[input], len(dynamics.inputs), dynamics.memory
    low, high = (
        (-1.0, 1.0) if stepped.low is None or stepped.high is None else (stepped.low, stepped.high)
    )
    typical = np.array([each.typical or 0.0 for each in (*dynamics.inputs, *dynamics.outputs)])
    typical = np.r_[typical, np.zeros(dynamics.n_states)]
    levels, size = low + (high - low) * np.array(_OPERATING_POINTS), _STEP * (high - low)
    history = np.tile(typical, (len(levels), 2, memory + _LONGEST_RESPONSE, 1))
    history[..., input] = levels[:, None, None]
    for pair in history:
        if (rest := steady_state(model.function, dynamics, pair[0, 0, :d])) is not None:
            pair[..., d:] = rest
    history[:, 1, memory:, input] += size  # the twin without a step takes out any drift
    runs = run(model.function, dynamics, history.reshape(-1, *history.shape[2:]), memory)
    changes = runs[1::2, memory:, d + output] - runs[::2, memory:, d + output]
    moving = np.abs(changes - changes[:, -1:]) > _SETTLED * np.abs(changes).max(axis=1)[:, None]
    shown = int(1.3 * np.flatnonzero(moving.any(axis=0)).max(initial=0)) + 8
    lines = {
        f"{level:.3g} to {level + size:.3g}": ax.plot(change[:shown], color=color, linestyle=style)[
            0
        ]
        for level, change, color, style in zip(
            levels, changes, COLORS, ("-", "--", "-."), strict=False
        )
    }
    legend(ax, dict(lines))
    target = dynamics.outputs[output]
    change = f"change in {labelled(target.name, target.unit)}"
    return label(ax, f"samples after the step in {stepped.name}", change)


def correlation(first: Array, second: Array, lags: Array) -> Array:
    """The correlation of first(t) with second(t − lag), over the pairs without NaN."""
    a, b = (np.nan_to_num(each - np.nanmean(each)) for each in (first, second))
    n, size = len(a), np.sqrt((a @ a) * (b @ b)) or 1.0
    sums = [a[max(j, 0) : n + min(j, 0)] @ b[max(-j, 0) : n - max(j, 0)] for j in lags]
    return np.asarray(np.array(sums) / size)


def autocorrelation(
    residuals: Mapping[str, Array], name: str = "y", ax: Axes | None = None
) -> Axes:
    """Of each named series of residuals. White noise stays in the gray band 95% of the time."""
    ax, count = axes(ax), min(int(np.isfinite(each).sum()) for each in residuals.values())
    lags = np.arange(1, min(_LAGS, count // 2) + 1)
    for (kind, each), color in zip(residuals.items(), COLORS, strict=False):
        ax.plot(lags, correlation(each, each, lags), ".-", color=color, linewidth=0.8, label=kind)
    _chance(ax, 1 / max(count, 1))
    legend(ax)
    return label(ax, "lag", f"autocorrelation, {name}")


def input_correlation(
    residuals: Array, signal: Array, name: str = "u", ax: Axes | None = None
) -> Axes:
    """Of the residuals with an input's earlier values, and at negative lags its later ones."""
    ax, count = axes(ax), int(np.isfinite(residuals).sum())
    lags = np.arange(-min(_LAGS, count // 2), min(_LAGS, count // 2) + 1)
    ax.plot(lags, correlation(residuals, signal, lags), ".-", color=BLUE, linewidth=0.8)
    # Bartlett's variance: two slow signals correlate by chance far more than two white ones.
    own = [correlation(each, each, lags) for each in (residuals, signal)]
    _chance(ax, max(float(own[0] @ own[1]), 1.0) / max(count, 1))
    return label(ax, f"lag of {name}", "correlation with the residuals")


def _chance(ax: Axes, variance: float) -> None:
    half = 1.96 * np.sqrt(variance)
    ax.axhspan(-half, half, color=GRAY, alpha=0.18, linewidth=0)
    ax.axhline(0, color=GRAY, linewidth=0.6)
