"""The figures that suit a model, as images inside the page."""

import warnings
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from io import BytesIO
from itertools import combinations
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from shallownet import plots
from shallownet.arrays import Array
from shallownet.diagnostics.losses import error_name
from shallownet.functions import Model
from shallownet.plots.regression import mark_set_aside
from shallownet.report.findings import Findings
from shallownet.report.ranking import effects_along, spectrum_of
from shallownet.tables.units import labelled

#: A caption, and what draws the figure on `ax`.
Choice = tuple[str, Callable[..., Axes]]

_MAX_TARGETS = 4
_MAX_INTERACTIONS = 2  # for each target
_SIGNIFICANT = 0.05  # the p-value below which an effect is marked
# The browser draws the text, in any script, and equal findings give equal bytes.
_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "shallownet"}


class Picture(NamedTuple):
    caption: str
    uri: str


def pictures(choices: Iterable[Choice]) -> list[Picture]:
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        return [Picture(caption, _image(draw)) for caption, draw in choices]


def suitable(findings: Findings, rises: pd.DataFrame | None) -> Iterator[Choice]:
    model, (x, y), targets = findings.model, findings.sample, findings.target_labels
    (actual, predicted), (far_x, far_y) = findings.outcomes, findings.aside
    rows = "held-out rows" if findings.validated else "the fitted rows"
    numeric = not any(each.categories for each in model.inputs) and np.isfinite(x).all(axis=1).any()
    yield from _along_an_axis(findings)
    if findings.classify:
        if numeric and len(model.inputs) == 2:
            regions = partial(plots.decision_regions, _with_units(findings), x, y)
            yield "The class chosen at each point.", regions
        yield f"Classes of {rows}.", partial(plots.confusion_matrix, actual, predicted)
        yield from _of_probabilities(findings, rows)
    else:
        if numeric and len(model.inputs) == len(model.targets) == 1:
            curve = partial(plots.fit, _with_units(findings), x, y)
            yield "The data and the fitted curve.", _marking(curve, far_x[:, 0], far_y.ravel())
        yield from _of_an_experiment(findings)
        for k, name in enumerate(targets[:_MAX_TARGETS]):
            pair = actual[:, k], predicted[:, k]
            far_actual, far_predicted = (
                far_y.reshape(-1, len(targets))[:, k],
                model.function(far_x)[:, k],
            )
            yield (
                f"Predictions for {rows}. A perfect fit lies on the line.",
                _marking(
                    partial(plots.predicted_vs_actual, *pair, name=name), far_actual, far_predicted
                ),
            )
            yield (
                f"Residuals of {rows}. A trend is something that the model misses.",
                _marking(
                    partial(plots.residuals, *pair, name=name),
                    far_predicted,
                    far_actual - far_predicted,
                ),
            )
    for k, name in enumerate(model.targets[:_MAX_TARGETS] if rises is not None else ()):
        rise = rises[k].rename(index=lambda j: model.inputs[j].name)  # type: ignore[index]
        measure = labelled(f"rise in {error_name(findings.classify)}", findings.units[k])
        if findings.is_about_a_risk:
            measure = "rise in the probability's RMSE"
        yield (
            f"How much {name} relies on each input, measured on training rows.",
            partial(plots.importance, rise.rename(measure)),
        )
    if findings.leaderboard is not None and "size" in findings.leaderboard:
        yield "The formulas, from short to accurate.", partial(plots.front, findings.leaderboard)
    if findings.history and len(findings.history.get("loss", ())) > 1:
        yield "The loss during training.", partial(plots.history, findings.history)


def _along_an_axis(findings: Findings) -> Iterator[Choice]:
    model, (x, y), name = findings.model, findings.sample, findings.target_labels[0]
    if (curves := findings.curves) is not None:
        position = curves.attrs.get("position", "position")
        yield (
            "Three held-out runs. The dots are the data, and the lines the predictions.",
            partial(plots.held_out_runs, curves, position=position, name=name),
        )
        yield "Where the error lies.", partial(plots.error_along, curves, position=position)
    if columns := spectrum_of(model, x):
        names = [model.inputs[j].name for j in columns]
        table, first = pd.DataFrame(x[:, columns], columns=names), y.reshape(len(y), -1)[:, 0]
        yield "Some of the rows.", partial(plots.spectra, table, first, name=name)
        effects = pd.Series(effects_along(model.function, x, columns), names)
        yield (
            f"How far {model.targets[0]} moves when a stretch of the inputs is shifted a little.",
            partial(plots.importance_along, effects.rename("importance, of the largest")),
        )


def _of_probabilities(findings: Findings, rows: str) -> Iterator[Choice]:
    model, actual = findings.model, findings.outcomes[0][:, 0]
    if model.classes is None or findings.probabilities is None or len(np.unique(actual)) < 2:
        return
    weights, are_two = findings.scored_weights, len(model.classes) == 2
    given = actual, findings.probabilities, model.classes
    settings: dict[str, Any] = {
        "of": model.classes[findings.class_of_interest] if are_two else None,
        "sample_weight": weights if np.ptp(weights) else None,
    }
    captions = {
        plots.roc: f"ROC curve of {rows}: finding more takes more false alarms.",
        plots.precision_recall: "The share of alarms that are right, for each recall.",
        plots.reliability: "Probabilities that can be taken at their word lie near the line.",
    }
    for draw, caption in captions.items():
        yield caption, partial(draw, *given, **settings)
    if are_two:
        caption = f"What {rows} would cost at each threshold."
        if model.rule is None:
            caption += " With no costs given, each mistake costs 1."
        else:
            settings["costs"] = dict(zip(model.classes.tolist(), model.rule.costs, strict=True))
        yield caption, partial(plots.cost_curve, *given, **settings)


def _of_an_experiment(findings: Findings) -> Iterator[Choice]:
    model, effects = findings.model, findings.effects
    if effects is None:
        return
    if findings.contrasts is not None:
        active = effects.index[effects["p"] < _SIGNIFICANT]
        yield (
            "Effects that are only noise lie along the line, and real ones to its right.",
            partial(plots.half_normal, findings.contrasts, active),
        )
    for target in model.targets[:_MAX_TARGETS]:
        if effects.index.nlevels == 1 or target in effects.index:
            own = effects.loc[target] if effects.index.nlevels > 1 else effects
            yield from _of_pairs(model, target, own[own["df"] > 0].sort_values("p").index.tolist())


def _of_pairs(model: Model, target: str, terms: list[str]) -> Iterator[Choice]:
    """The leading interactions, and the surface over the two leading numbers. `terms` are in
    order of their strength."""
    inputs = sorted(model.inputs, key=lambda factor: bool(factor.categories))
    pairs = {f"{a.name}:{b.name}": (a.name, b.name) for a, b in combinations(inputs, 2)}
    pairs |= {f"{b}:{a}": (a, b) for a, b in pairs.values()}
    interactions = [pairs[term] for term in terms if term in pairs]
    for pair in interactions[:_MAX_INTERACTIONS]:
        yield (
            f"The interaction of {' and '.join(pair)}: without one, the lines would be parallel.",
            partial(plots.interaction, model, *pair, target=target),
        )
    numbers = [factor.name for factor in inputs if not factor.categories]
    leading = [term for term in terms if term in numbers][:2]
    surface = next((pair for pair in interactions if set(pair) <= set(numbers)), leading)
    if len(surface) == 2:
        yield (
            f"{target} over {' and '.join(surface)}, with other numbers at their centers.",
            partial(plots.contour, model, *surface, target=target),
        )


def _marking(draw: Callable[..., Axes], x: Array, y: Array) -> Callable[..., Axes]:
    """The figure, with the rows that were set aside."""
    return lambda ax: mark_set_aside(draw(ax=ax), x, y)


def _with_units(findings: Findings) -> Model:
    """The model, under the names that its axes should have."""
    inputs = tuple(replace(e, name=labelled(e.name, e.unit)) for e in findings.model.inputs)
    return replace(findings.model, inputs=inputs, targets=tuple(findings.target_labels))


def _image(draw: Callable[..., Axes]) -> str:
    figure = Figure(figsize=(4.6, 3.5), layout="constrained")
    draw(ax=figure.add_subplot())
    svg = BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + b64encode(svg.getvalue()).decode()
