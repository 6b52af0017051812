"""Colors, labels and axes that all figures share. Nothing here touches matplotlib's settings."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.text import Text

from shallownet.arrays import Array
from shallownet.diagnostics.samples import at_most
from shallownet.errors import InputError
from shallownet.fitting.checks import column_names
from shallownet.tables.names import find_column

# Okabe and Ito's palette, which stays distinct under the common forms of color blindness.
BLUE, ORANGE, GREEN, PINK = "#0072B2", "#D55E00", "#009E73", "#CC79A7"
COLORS = (BLUE, ORANGE, GREEN, PINK, "#E69F00", "#56B4E9", "#000000", "#F0E442")
MARKERS = ("o", "^", "s", "D", "v", "P", "X")
GRAY = "#666666"

_MAX_POINTS = 2000


def axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot  # chooses a backend, which a caller with Axes never needs

    return pyplot.subplots(layout="constrained")[1]


def shortened(text: Any, limit: int = 48) -> str:
    """A user's text on one line. Control characters would break an SVG file."""
    line = "".join(each if each.isprintable() else " " for each in str(text))
    return line if len(line) <= limit else line[: limit - 1] + "…"


def literal(texts: Iterable[Text]) -> None:
    """Keep matplotlib from reading `$` or TeX in these texts."""
    for text in texts:
        text.set(parse_math=False, usetex=False)


def label(ax: Axes, x: str, y: str) -> Axes:
    literal([ax.set_xlabel(shortened(x)), ax.set_ylabel(shortened(y))])
    return ax


def name_ticks(ax: Axes, axis: str, names: Sequence[Any], limit: int = 24) -> None:
    """Label the positions 0, 1, ...; of many, only some. Long names across are slanted."""
    positions = range(0, len(names), 1 + (len(names) - 1) // 30)
    texts = [shortened(names[i], limit) for i in positions]
    style: dict[str, Any] = {"parse_math": False, "usetex": False}
    if axis == "x" and sum(map(len, texts)) > 40:
        style |= {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    if len(texts) > 15:
        style["fontsize"] = "x-small"
    (ax.xaxis if axis == "x" else ax.yaxis).set_ticks(list(positions), texts, **style)


def legend(ax: Axes, entries: Mapping[Any, Artist] | None = None, **options: Any) -> None:
    """A legend of the labeled artists, or of `entries`, whose names stay as they are written."""
    if entries is None:
        box = ax.legend(fontsize="small", **options)
    else:
        box = ax.legend(entries.values(), ["-"] * len(entries), fontsize="small", **options)
        for text, name in zip(box.get_texts(), entries, strict=True):
            text.set_text(shortened(name, 24))  # afterwards: a leading _ would hide the entry
    literal([*box.get_texts(), box.get_title()])


def shown_rows(n_rows: int) -> Array:
    """The rows to draw: more than a few thousand points only hide each other."""
    return at_most(_MAX_POINTS, np.arange(n_rows), np.random.default_rng(0))


def dots(n_points: int) -> dict[str, Any]:
    """A scatter's style: smaller and fainter as the points crowd."""
    crowded = n_points > 200
    return {"s": 10 if crowded else 26, "alpha": 0.5 if crowded else 0.85, "linewidths": 0}


def target_name(y: Any, name: str | None) -> str:
    return column_names(y, 1, "y")[0] if name is None else name


def chosen_target(target: str | None, targets: list[str]) -> str:
    if target is None and len(targets) > 1:
        raise InputError(f"Name the target to draw: {', '.join(targets)}.")
    return targets[0] if target is None else find_column(target, targets)


def log_if_wide(ax: Axes, values: Any) -> None:
    """A logarithmic y axis for values that span more than a factor of 30."""
    values = np.asarray(values, dtype=float)
    values = values[np.isfinite(values)]
    positive = values[values > 0]
    if len(positive) and values.min() >= 0 and positive.max() > 30 * positive.min():
        ax.set_yscale("log")
