"""Figures of a regression: the curve, its predictions and its residuals."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from shallownet.arrays import Array
from shallownet.diagnostics.samples import checked, classifies
from shallownet.errors import InputError
from shallownet.fitting.checks import as_input_errors
from shallownet.functions import Model
from shallownet.plots import style
from shallownet.plots.grids import like, numeric_inputs, span


def fit(
    model: Any,
    X: Any,
    y: Any,
    *,
    level: float | None = 0.95,
    truth: Callable[[Array], Any] | None = None,
    margin: float = 0.0,
    log: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The data and the fitted curve, with its prediction band if the model has one.

    Args:
        model: a fitted regressor or Model of one input and one target.
        X: (n, 1) array or table.
        y: (n,) targets.
        level: of the band. None leaves it out.
        truth: the known function of (m, 1) rows, drawn dashed.
        margin: how far the curve goes beyond the data, as a fraction of their range.
        log: whether to use log axes. By default they are for a dilution series, whose values are
            spread over decades. A blank is then drawn a little left of the lowest standard.
        ax: where to draw. The default, here and in every figure, is a new pyplot figure.
    """
    if classifies(model):
        raise InputError("plots.fit draws a regression. For classes, use decision_regions.")
    X, values = checked(X, y, False)
    (values,) = _columns(values)
    x, names = numeric_inputs(model, X, 1, "plots.fit")
    log = _spread_over_decades(x) and not margin if log is None else log
    if log and not np.nanmin(x) >= 0 < np.nanmax(x):
        raise InputError("A log axis needs values that are not negative.")
    grid = span(x, margin, 400)
    if log:
        least = x[x > 0].min()
        grid = np.r_[np.linspace(np.nanmin(x), least, 40), np.geomspace(least, np.nanmax(x), 360)]
    rows = like(X, grid[:, None])
    curve = np.ravel(model.predict(rows))
    inner = model if isinstance(model, Model) else getattr(model, "model_", None)

    ax = style.axes(ax)
    shown = style.shown_rows(len(values))
    ax.scatter(x[shown, 0], values[shown], color=style.GRAY, label="data", **style.dots(len(shown)))
    ax.plot(grid, curve, color=style.BLUE, label="fit")
    if level is not None and isinstance(inner, Model) and inner.uncertainty is not None:
        low, high = map(np.ravel, inner.predict_interval(rows, level))
        band = f"{100 * level:g}% of new observations"
        ax.fill_between(grid, low, high, color=style.BLUE, alpha=0.15, linewidth=0, label=band)
    if truth is not None:
        ax.plot(grid, np.ravel(truth(grid[:, None])), "--", color=style.GREEN, label="truth")
    if log:
        if np.nanmin(x) > 0:
            ax.set_xscale("log")
        else:
            ax.set_xscale("symlog", linthresh=least, linscale=0.7)
            ax.set_xlim(-0.3 * least, 1.5 * np.nanmax(x))
    # A wild curve leaves the frame, rather than flattening the data.
    reach = span(values, 0.75 + 2 * margin, 2)
    if log and values.min() > 0 and _spread_over_decades(values):
        ax.set_yscale("log")
        reach = np.array([values.min() / 3, values.max() * 3])
    ax.set_ylim(max(ax.get_ylim()[0], reach[0]), min(ax.get_ylim()[1], reach[1]))
    style.legend(ax)
    target = style.target_name(y, None)
    return style.label(ax, names[0], inner.targets[0] if inner and target == "y" else target)


def predicted_vs_actual(
    y: Any, predicted: Any, *, name: str | None = None, ax: Axes | None = None
) -> Axes:
    """Predictions against the (n,) observed values of the target `name`, with the diagonal."""
    name = style.shortened(style.target_name(y, name), 36)
    actual, predicted = _columns(y, predicted)
    ax, shown = style.axes(ax), style.shown_rows(len(actual))
    ax.scatter(actual[shown], predicted[shown], color=style.BLUE, **style.dots(len(shown)))
    ends = span(actual, 0.03, 2)
    ax.plot(ends, ends, color=style.GRAY, linewidth=1)
    return style.label(ax, f"actual {name}", f"predicted {name}")


def residuals(y: Any, predicted: Any, *, name: str | None = None, ax: Axes | None = None) -> Axes:
    """Actual minus predicted, against the (n,) predictions. A good fit leaves no shape."""
    name = style.shortened(style.target_name(y, name), 36)
    actual, predicted = _columns(y, predicted)
    ax, shown = style.axes(ax), style.shown_rows(len(actual))
    errors = actual[shown] - predicted[shown]
    ax.scatter(predicted[shown], errors, color=style.BLUE, **style.dots(len(shown)))
    ax.axhline(0, color=style.GRAY, linewidth=1)
    return style.label(ax, f"predicted {name}", "residual (actual − predicted)")


def _spread_over_decades(values: Array) -> bool:
    """Whether half of the distinct values would crowd into the first tenth of a linear axis."""
    levels = np.unique(values[np.isfinite(values)])
    positive = levels[levels > 0]
    if len(positive) < 4 or levels[0] < 0:
        return False
    return bool(positive[-1] >= 100 * positive[0] and np.median(positive) < positive[-1] / 10)


def mark_set_aside(ax: Axes, x: Array, y: Array) -> Axes:
    """Cross out rows that a fit left out. One far off the axes is drawn at their edge, so that it
    doesn't squeeze the others together."""
    if not len(x):
        return ax
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    shown = np.clip(x, left, right), np.clip(y, bottom, top)
    beyond = (shown[0] != x) | (shown[1] != y)
    label = "set aside (at the edge: further out)" if beyond.any() else "set aside"
    ax.scatter(*shown, color=style.ORANGE, marker="x", clip_on=False, zorder=3, label=label)
    ax.set(xlim=(left, right), ylim=(bottom, top))
    style.legend(ax)
    return ax


def _columns(*given: Any) -> list[Array]:
    with as_input_errors():
        arrays = [np.asarray(each, dtype=float) for each in given]
    n = arrays[0].size
    if n == 0 or any(each.shape not in [(n,), (n, 1)] for each in arrays):
        shapes = " and ".join(str(each.shape) for each in arrays)
        raise InputError(f"This figure takes one target, with a value per row, not {shapes}.")
    return [each.ravel() for each in arrays]
