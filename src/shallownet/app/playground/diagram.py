"""The network with the numbers of the moves made so far, and a threshold unit as a neuron."""

from typing import Any

import numpy as np

from shallownet.app.playground.canvas import SIZE, key, picture, tag, text
from shallownet.app.playground.learners import RBF, NetworkLearner, flat
from shallownet.app.playground.moves import as_network, number
from shallownet.app.playground.session import Session
from shallownet.arrays import Array
from shallownet.textbook import Layer

# Beyond these, labels would overlap. The numbers are then in the equations and the links' tips.
_LABELLED_LINKS = 6  # in a layer
_LABELLED_LAYERS = 2
_ROOMY = 2  # units in a layer that leave room for their names and biases
_NOTED = 4  # units in a layer that leave room for one note each
_HEIGHT = SIZE[1] - 16  # of the layers, above the names of their functions


def _link(start: Any, end: Any, weight: float, name: str) -> str:
    width = 0.6 + 3 * float(np.tanh(abs(np.nan_to_num(weight)) / 2))
    shape = "M{:.1f},{:.1f}L{:.1f},{:.1f}".format(*start, *end)
    style, tip = "plus" if weight >= 0 else "minus", tag("title", "", f"{name}: {number(weight)}")
    return tag("path", f"line link {style}", tip, d=shape, style=f"stroke-width:{width:.1f}")


def _signed(value: Any) -> str:
    return "+" * int(value >= 0) + number(value, 2)


def _links(session: Session, places: list[Array], changes: dict[int, Layer]) -> list[str]:
    learner = session.learner
    names, weights, lines, labels = learner.names(), learner.weights(session.step), [], []
    for layer, (w, _) in enumerate(weights):
        change = changes.get(layer) if w.size < _LABELLED_LINKS else None
        for (i, j), weight in np.ndenumerate(w):
            start, end = places[layer][i], places[layer + 1][j]
            lines.append(_link(start, end, weight, f"{names[layer][i]}→{names[layer + 1][j]}"))
            if w.size <= _LABELLED_LINKS and len(weights) <= _LABELLED_LAYERS:
                x, y = start + (end - start) * (0.36 if min(w.shape) > 1 else 0.45)
                labels.append(text(x, y - 7 * bool(change), number(weight, 3), "halo"))
                if change:
                    labels.append(text(x, y + 7, _signed(change.w[i, j]), "halo small green"))
    return lines + labels


def _unit(place: Array, inside: str, notes: list[tuple[str, str]], among: int) -> list[str]:
    """One of so many in its layer. Notes go on the side away from the links, or in its tip."""
    x, y = place
    radius = 22.0 if among <= _ROOMY else min(17.0, _HEIGHT / among / 2 - 1)
    tip = tag("title", "", ", ".join(words for words, _ in notes))
    parts = [tag("circle", "unit", tip, cx=x, cy=y, r=radius), text(x, y, inside, "small")]
    if among > _NOTED:
        return parts
    if among > _ROOMY:
        return parts + [text(x, y + 24, words, f"halo small {ink}") for words, ink in notes if ink]
    top = y + 32 if y >= _HEIGHT / 2 else y - 18 - 14 * len(notes)
    lines = enumerate(notes)
    return parts + [text(x, top + 14 * k, words, f"halo small {ink}") for k, (words, ink) in lines]


def _rings(places: list[Array], deltas: dict[int, Array]) -> list[str]:
    """Where no δ can be written, a ring's width shows its size beside the largest."""
    crowded = [layer for layer in deltas if len(places[layer]) > _NOTED]
    sizes = {layer: np.nan_to_num(abs(deltas[layer][0])) for layer in crowded}
    largest = max((size.max() for size in sizes.values()), default=0) or 1.0
    return [
        tag("circle", "line accent", cx=x, cy=y, r=17, style=f"stroke-width:{4 * share:.2f}")
        for layer, size in sizes.items()
        for (x, y), share in zip(places[layer], size / largest, strict=True)
    ]


def _narrow(value: Any, digits: int) -> str:
    """An exponent takes less room than three zeros."""
    if 0 < abs(value) < 0.001:
        return f"{value:.{digits - 1}e}".replace("e-0", "e-").replace("-", "−")
    return number(value, digits)


def _short(value: Any, roomy: bool) -> str:
    """An output, in as many digits as its unit holds."""
    if abs(value) >= 1000:
        return number(value, 1).replace("e+0", "e").replace("e+", "e")
    digits = 3 if roomy or abs(value) >= 100 else 2
    return number(value.round(digits), digits)


def network(session: Session) -> str:
    learner, (n, made) = session.learner, session.shown
    names, weights = learner.names(), learner.weights(session.step)
    values, deltas, changes = [], {}, {}
    if made and (net := as_network(learner.steps[n])):
        first = len(weights) - len(net.y)  # a record leaves out the Gaussians of an RBF network
        values = [learner.X[net.row or 0], net.x[0], *(y[0] for y in net.y)][1 - first :]
        deltas = dict(enumerate(net.delta, first + 1)) if made > 1 else {}
        changes = dict(enumerate(net.change, first)) if made > 2 else {}
    places = [
        np.column_stack([np.full(k, x), (np.arange(k) + 0.5) / k * _HEIGHT])
        for x, k in zip(np.linspace(24, SIZE[0] - 40, len(names)), map(len, names), strict=True)
    ]
    parts = _links(session, places, changes)
    for layer, units in enumerate(names):
        roomy = len(units) <= _ROOMY
        digits = 3 if roomy and len(weights) <= _LABELLED_LAYERS else 2
        for j, name in enumerate(units):
            notes = [(name, "")] if values else []
            if layer:
                symbol = "σ" if isinstance(learner, RBF) and layer == 1 else "b"
                notes.append((f"{symbol} {number(weights[layer - 1].b[j], digits)}", ""))
            if layer in deltas:
                symbol = "δ" if learner.rule == "backprop" else "e"
                notes.append((f"{symbol} {_narrow(deltas[layer][0, j], digits)}", "accent"))
            inside = _short(values[layer][j], roomy) if values else name
            parts += _unit(places[layer][j], inside, notes, len(units))
    if isinstance(learner, NetworkLearner):
        for layer, function in enumerate(learner.functions(), 1):
            parts.append(text(places[layer][0, 0], _HEIGHT + 8, function, "tick"))
    legend = [key("plus", "w > 0"), key("minus", "w < 0")]
    if changes and len(weights) <= _LABELLED_LAYERS:
        legend.append(key("dot green", "Δw"))
    if rings := _rings(places, deltas):
        parts += rings
        legend.append(key("accent", "|δ|"))
    if values:
        legend.append("Each unit holds its output.")
    if isinstance(learner, RBF):
        legend.append("The links into φ hold its center.")
    return picture(parts, "The network's units and weights", *legend)


_BRANCHES = (
    "M150,142C120,110 110,92 78,84M112,101l-8,-30m8,30l-26,14"
    "M150,178C120,210 110,228 78,236M112,219l-8,30m8,-30l-26,-14"
    "M214,160H318l24,-24m-24,24l28,2m-28,-2l22,26"
)


def neuron(session: Session) -> str:
    learner, (n, made) = session.learner, session.shown
    *w, b = flat(learner.start)
    step = learner.steps[n] if made else None
    fires = "accent" if step and step.y > 0 else "faint"
    parts = [tag("path", f"line thick {fires}", d=_BRANCHES)]
    for i, y in enumerate((84, 236)):
        side = -1 if y < 160 else 1
        parts += [
            _link((8, y), (68, y), w[i], f"w{i + 1}"),
            tag("circle", "point plus" if w[i] >= 0 else "point minus", cx=72, cy=y, r=8),
            text(30, y - side * 16, f"x{i + 1}" + (f" = {number(step.x[i])}" if step else "")),
            text(52, y + side * 24, f"w{i + 1} = {number(w[i], 3)}"),
        ]
    parts += [
        tag("circle", "unit", cx=176, cy=160, r=46),
        text(176, 151, f"v = {number(step.v, 3)}" if step else "v = Σw·x + b", "small"),
        text(176, 170, f"b = {number(b, 3)}", "small"),
        text(272, 144, f"y = {number(step.y)}" if step else "y = ±1"),
        text(52, 40, "synapse", "tick"),
        text(152, 92, "dendrite", "tick"),
        text(184, 220, "cell body", "tick"),
        text(272, 178, "axon", "tick"),
    ]
    caption = "A synapse excites (w &gt; 0) or inhibits. The cell fires when Σw·x reaches −b."
    return picture(parts, "A neuron with two synapses, a cell body and an axon", caption)
