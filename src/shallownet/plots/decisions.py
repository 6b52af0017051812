"""Figures of a classifier's probabilities, and of the decisions that can be made from them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn import metrics
from sklearn.calibration import calibration_curve

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.functions.classes import class_of_interest, position_of_class
from shallownet.plots import style

_MOST_CURVES = 6  # of more classes, those with the least AUC are drawn
_MOST_BINS, _FEWEST_BINS = 12, 3
_EVENTS_A_BIN = 8  # on average, so that a bin's share is more than noise
SMALL_RISK = 0.2  # a class that is rarer has most of its probabilities near 0
_LEAST_SHOWN = 1e-4  # probability, on a logarithmic axis


def roc(
    y: Any,
    probabilities: Any,
    classes: Any = None,
    *,
    of: Any = None,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """The share of a class that is found against that of false alarms, as the threshold falls.

    Args:
        y: (n,) labels.
        probabilities: (n, k), best from rows that the model was not fitted to.
        classes: the label of each column. By default the sorted labels of y.
        of: the class to draw. By default the rarer of two, or each against all others.
        sample_weight: (n,) how much each row counts.
        ax: where to draw.
    """
    ax, entries = style.axes(ax), {}
    ax.plot([0, 1], [0, 1], ":", color=style.GRAY)
    for color, label, actual, p in _against_the_rest(y, probabilities, classes, of):
        alarms, found, _ = metrics.roc_curve(actual, p, sample_weight=sample_weight)
        name = f"{style.shortened(label, 12)}: AUC {metrics.auc(alarms, found):.3f}"
        (entries[name],) = ax.plot(alarms, found, color=color)
    style.legend(ax, dict(entries), loc="lower right")
    return _in_percent(ax, "false alarms among the other rows", "recall")


def precision_recall(
    y: Any,
    probabilities: Any,
    classes: Any = None,
    *,
    of: Any = None,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """The share of alarms that are right, for each recall. A guess has the dotted line.

    The arguments are those of `roc`.
    """
    ax, entries = style.axes(ax), {}
    for color, label, actual, p in _against_the_rest(y, probabilities, classes, of):
        precision, recall, _ = metrics.precision_recall_curve(
            actual, p, sample_weight=sample_weight
        )
        ax.axhline(np.average(actual, weights=sample_weight), ls=":", color=color)
        (entries[label],) = ax.step(recall[:-1], precision[:-1], where="post", color=color)
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    style.legend(ax, dict(entries))
    return _in_percent(ax, "recall", "precision")


def reliability(
    y: Any,
    probabilities: Any,
    classes: Any = None,
    *,
    of: Any = None,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """How often a class occurs, in bins of its probability. True probabilities lie on the line.

    The arguments are those of `roc`. For a rare class, each bin has as many rows.
    """
    ax, entries, rare, top = style.axes(ax), {}, True, 0.0
    for color, label, actual, p in _against_the_rest(y, probabilities, classes, of):
        n_events = min(actual.sum(), (~actual).sum())
        n_bins = int(np.clip(n_events // _EVENTS_A_BIN, _FEWEST_BINS, _MOST_BINS))
        if sample_weight is not None:  # the curve takes no weights, so rows repeat by theirs
            rows = _repeated(np.asarray(sample_weight, dtype=float))
            actual, p = actual[rows], p[rows]
        # For a rare class, bins of equal width would be empty but for the first.
        strategy = "quantile" if actual.mean() < SMALL_RISK else "uniform"
        observed, stated = calibration_curve(actual, p, n_bins=n_bins, strategy=strategy)
        (entries[label],) = ax.plot(stated, observed, "o-", color=color, markersize=4)
        rare, top = rare and strategy == "quantile", max(top, observed.max(), stated.max())
    top = min(1.15 * top, 1.0) if rare else 1.0
    ax.plot([0, top], [0, top], ":", color=style.GRAY)
    style.legend(ax, dict(entries), loc="upper left")
    return _in_percent(ax, "predicted probability", "share of the rows in that class")


def cost_curve(
    y: Any,
    probabilities: Any,
    classes: Any = None,
    *,
    costs: Mapping[Any, float] | None = None,
    of: Any = None,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """For two classes, the mean cost of a row at each threshold, and the threshold in use.

    `costs` are those of missing a row, by class, and 1 by default. The rest is as for `roc`.
    """
    classes = np.unique(y) if classes is None else np.asarray(classes)
    if len(classes) != 2:
        raise InputError(f"plots.cost_curve is for two classes, not {len(classes)}.")
    stakes = np.ones(2)
    for name, value in (costs or {}).items():
        stakes[position_of_class(name, classes, "costs")] = value
    if not (np.isfinite(stakes).all() and stakes.min() >= 0 and stakes.any()):
        raise InputError("Costs can't be negative, or all 0.")
    ((_, label, actual, p),) = _against_the_rest(y, probabilities, classes, of)
    j, share = list(classes).index(label), np.average(actual, weights=sample_weight)
    alarms, found, thresholds = metrics.roc_curve(
        actual, p, sample_weight=sample_weight, drop_intermediate=False
    )
    of_missing_all, of_all_alarms = stakes[j] * share, stakes[1 - j] * (1 - share)
    cost = of_missing_all * (1 - found) + of_all_alarms * alarms
    in_use, constant = stakes[1 - j] / stakes.sum(), min(of_missing_all, of_all_alarms)

    ax = style.axes(ax)
    ax.step(thresholds.clip(0, 1), cost, where="pre", color=style.BLUE)
    ax.axhline(constant, ls=":", color=style.GRAY, label="best constant decision")
    ax.axvline(in_use, color=style.ORANGE, label=f"threshold {_percent(in_use)}")
    if 0 < in_use < SMALL_RISK:
        ax.set(xscale="log", xlim=(min(max(p.min(), _LEAST_SHOWN), in_use / 2), 1))
    ax.set_ylim(0, 1.1 * min(cost.max(), 2 * constant) or 1)
    ax.xaxis.set_major_formatter(_percent)
    style.legend(ax, loc="lower right")
    return style.label(ax, f"threshold on the probability of {label}", "cost of a row")


def _against_the_rest(
    y: Any, probabilities: Any, classes: Any, of: Any
) -> list[tuple[str, Any, Array, Array]]:
    """For each class to draw: a color, its label, which rows are of it, and its probabilities."""
    labels, columns = np.ravel(y), np.asarray(probabilities, dtype=float)
    classes = np.unique(labels) if classes is None else np.asarray(classes)
    if columns.shape != (len(labels), len(classes)):
        raise InputError(
            f"The probabilities have shape {columns.shape}, but there are {len(labels)} labels of "
            f"{len(classes)} classes. Give a column for each class, and name the classes."
        )
    if not ((columns >= 0) & (columns <= 1 + 1e-9)).all():
        raise InputError("Probabilities must lie between 0 and 1.")
    actual, columns = labels[:, None] == classes, columns.clip(0, 1)
    drawn = list(range(len(classes)))
    if of is not None:
        drawn = [position_of_class(of, classes, "of")]
    elif len(classes) == 2:
        drawn = [class_of_interest(classes, None, actual.sum(axis=0))]
    if not (drawn := [j for j in drawn if 0 < actual[:, j].sum() < len(labels)]):
        raise InputError("A curve needs rows of its class, and rows of another.")
    if len(drawn) > _MOST_CURVES:
        drawn.sort(key=lambda j: metrics.roc_auc_score(actual[:, j], columns[:, j]))
    pairs = zip(style.COLORS, drawn[:_MOST_CURVES], strict=False)
    return [(color, classes[j], actual[:, j], columns[:, j]) for color, j in pairs]


def _repeated(weights: Array) -> Array:
    """Positions of rows, each about as often as its weight says: ten times at the mean weight."""
    marks = np.linspace(0, weights.sum(), 10 * len(weights), endpoint=False)
    return np.searchsorted(np.cumsum(weights), marks, side="right")


def _percent(share: float, _position: Any = None) -> str:
    return f"{100 * share:.3g}%"


def _in_percent(ax: Axes, x: str, y: str) -> Axes:
    ax.xaxis.set_major_formatter(_percent)
    ax.yaxis.set_major_formatter(_percent)
    return style.label(ax, x, y)
