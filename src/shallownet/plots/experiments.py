"""Figures of a designed experiment: which effects stand out, and how two factors act together."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.special import ndtri

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.functions import Input, Model, as_model
from shallownet.plots import style
from shallownet.tables.names import find_column
from shallownet.tables.units import labelled

_STEPS = 81  # along an axis
_MOST_NAMED = 10  # effects; more names would hide each other


def half_normal(
    estimates: pd.Series, active: Collection[str] = (), *, ax: Axes | None = None
) -> Axes:
    """Daniel's plot. Effects that are only noise lie along the line, and real ones to its right.

    Args:
        estimates: effects of equal variance, by name, such as `study.contrasts`.
        active: the names to mark and label, such as `study.effects.index`.
        ax: where to draw.
    """
    if not isinstance(estimates, pd.Series) or len(estimates.dropna()) < 2:
        raise InputError(
            "plots.half_normal takes a Series of effects, such as the `contrasts` of a study of "
            "an unreplicated two-level design."
        )
    sizes = estimates.dropna().abs().sort_values()
    quantiles = ndtri(0.5 + (np.arange(len(sizes)) + 0.5) / (2 * len(sizes)))
    ax, marked = style.axes(ax), sizes.index.isin(list(active))
    if not marked.all():
        slope = np.median(sizes[~marked] / quantiles[~marked])
        ax.plot([0, slope * quantiles[-1]], [0, quantiles[-1]], color=style.GRAY, linewidth=1)
    ax.scatter(sizes, quantiles, c=np.where(marked, style.ORANGE, style.BLUE), zorder=3)
    for i in np.flatnonzero(marked)[-_MOST_NAMED:]:
        name, place = style.shortened(sizes.index[i], 24), (sizes.iloc[i], quantiles[i])
        offset: dict[str, Any] = {"textcoords": "offset points", "ha": "right", "va": "center"}
        style.literal([ax.annotate(name, place, (-7, 0), **offset)])
    ax.set_xlim(left=0)
    ax.set_ylim(bottom=0)
    return style.label(ax, "size of the effect, in coded units", "half-normal quantile")


def interaction(
    model: Any,
    x: str,
    by: str,
    *,
    target: str | None = None,
    fixed: Mapping[str, Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The prediction along one input, at each level or both ends of another, with 95% limits for
    the mean. Lines that aren't parallel show an interaction.

    Args:
        model: a Model, a fitted regressor or a Study.
        x: the input along the axis.
        by: the input that gets a line for each level.
        target: the output, if there are several.
        fixed: {input: value} for the others. By default, the middle of each range.
        ax: where to draw.
    """
    view = _Slice(model, x, by, target, fixed)
    along, lines = view.inputs
    ax, steps, entries = style.axes(ax), _values(along, _STEPS), {}
    for i, level in enumerate(_values(lines, 2)):
        rows, color = (
            view.rows(steps, np.full(len(steps), level)),
            style.COLORS[i % len(style.COLORS)],
        )
        name = lines.categories[int(level)] if lines.categories else f"{level:.4g}"
        curve, marker = view.predicted(rows), "o" if along.categories else ""
        (entries[name],) = ax.plot(steps, curve, marker=marker, color=color)
        if view.model.uncertainty is not None:
            both = view.model.limits(of_mean=True)(rows)
            lower, upper = (
                np.where(np.isnan(curve), np.nan, end[:, view.k]) for end in np.hsplit(both, 2)
            )
            ax.fill_between(steps, lower, upper, color=color, alpha=0.15, linewidth=0)
    if along.categories:
        style.name_ticks(ax, "x", along.categories)
    style.legend(ax, entries, title=style.shortened(labelled(lines.name, lines.unit), 24))
    return style.label(ax, labelled(along.name, along.unit), view.label)


def contour(
    model: Any,
    x: str,
    y: str,
    *,
    target: str | None = None,
    fixed: Mapping[str, Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The prediction over two numeric inputs. The other shares of a mixture make up its total.

    The arguments are those of `interaction`.
    """
    view = _Slice(model, x, y, target, fixed)
    if any(known.categories or known.low == known.high for known in view.inputs):
        raise InputError("plots.contour needs two numeric inputs that vary. Use plots.interaction.")
    across, up = np.meshgrid(*(_values(known, _STEPS) for known in view.inputs))
    heights = view.predicted(view.rows(across.ravel(), up.ravel())).reshape(across.shape)
    ax = style.axes(ax)
    filled = ax.contourf(across, up, heights, 12, cmap="viridis")
    bar = ax.figure.colorbar(filled, ax=ax)
    bar.set_label(style.shortened(view.label), parse_math=False)
    return style.label(ax, *(labelled(known.name, known.unit) for known in view.inputs))


class _Slice:
    """One output of a model as two inputs vary, with the others held."""

    def __init__(
        self, source: Any, x: str, y: str, target: str | None, fixed: Mapping[str, Any] | None
    ) -> None:
        self.model: Model = as_model(source)
        model, names = self.model, [known.name for known in self.model.inputs]
        if model.classes is not None or any(
            i.low is None and not i.categories for i in model.inputs
        ):
            raise InputError("This figure draws a regression whose inputs' ranges are known.")
        self.varied = [names.index(find_column(name, names)) for name in (x, y)]
        if self.varied[0] == self.varied[1]:
            raise InputError(f"Name two different inputs, not {x!r} twice.")
        self.inputs = [model.inputs[j] for j in self.varied]
        self.k = model.targets.index(style.chosen_target(target, list(model.targets)))
        unit = model.target_units[self.k] if model.target_units else ""
        self.label = labelled(model.targets[self.k], unit)
        self.low, self.high = np.array([(i.low, i.high) for i in model.inputs], dtype=float).T
        self.held = (self.low + self.high) / 2
        for j, known in enumerate(model.inputs):
            if known.categories:  # for effects, a gap is the mean of the levels
                self.held[j] = np.nan if model.fills_gaps else known.typical or 0.0
        for name, value in (fixed or {}).items():
            j = names.index(find_column(name, names))
            self.held[j] = self.low[j] = self.high[j] = model.inputs[j].numbers([value])[0]

    def rows(self, first: Array, second: Array) -> Array:
        rows = np.tile(self.held, (len(first), 1))
        rows[:, self.varied] = np.column_stack([first, second])
        for mixture in self.model.mixtures:
            rows = mixture.balanced(rows, self.low, self.high, self.varied)
        return rows

    def predicted(self, rows: Array) -> Array:
        """NaN where a mixture can't reach its total."""
        values = self.model.function(rows)[:, self.k]
        for mixture in self.model.mixtures:
            values[~np.isclose(rows[:, mixture.columns].sum(axis=1), mixture.total)] = np.nan
        return values


def _values(known: Input, count: int) -> Array:
    if known.categories:
        return np.arange(len(known.categories), dtype=float)
    return np.linspace(known.low or 0.0, known.high or 0.0, count)
