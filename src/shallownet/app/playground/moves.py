"""A step as its moves, each with the record's numbers put into the equations."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from shallownet.app.playground.activations import ACTIVATIONS
from shallownet.app.playground.learners import (
    RBF,
    Gate,
    Learner,
    LeastSquaresStep,
    NetworkLearner,
    PerceptronLearner,
    one_unit,
)
from shallownet.textbook import CenterStep, NetworkStep, WidthStep, gaussians


class Move(NamedTuple):
    name: str
    rule: str
    lines: list[str]


def number(value: Any, digits: int = 4) -> str:
    return f"{float(value) + 0.0:.{digits}g}".replace("-", "−")


def _term(value: Any) -> str:
    return f"({number(value)})" if value < 0 else number(value)


def _times(*factors: Any) -> str:
    return "×".join(map(_term, factors))


def _dot(a: Iterable[float], b: Iterable[float]) -> str:
    return " + ".join(_times(*pair) for pair in zip(a, b, strict=True))


def _vector(values: Any) -> str:
    return f"({', '.join(map(number, values))})" if len(values) > 1 else number(values[0])


def as_network(step: Any) -> NetworkStep | None:
    """A step that shows rows to units, as a network's batch. A lone unit is a layer, and δ is e."""
    if isinstance(step, CenterStep | WidthStep | LeastSquaresStep):
        return None
    x = np.atleast_2d(step.x)

    def rows(*layers: Any) -> list[Any]:
        return [np.reshape(each, (len(x), -1)) for each in layers]

    d, e = rows(step.d, step.e)
    given = step.n, step.epoch, step.row, x, d
    if isinstance(step, NetworkStep):
        v, y, *back = (rows(*each) for each in (step.v, step.y, step.slope, step.blame, step.delta))
        weights, change, new = step.weights, step.change, step.weights_new
    else:
        v, y, back = rows(step.v), rows(step.y), [[np.ones_like(e)], [e], [e]]
        pairs = (step.w, step.b), (step.dw, step.db), (step.w_new, step.b_new)
        weights, change, new = ([one_unit(*pair)] for pair in pairs)
    slope, blame, delta = back
    return NetworkStep(*given, weights, v, y, e, np.sum(e**2) / 2, slope, blame, delta, change, new)


def moves(learner: Learner, n: int) -> list[Move]:
    """Of step n. The signals of a batch are shown for its first row."""
    step = learner.steps[n]
    if isinstance(step, CenterStep):
        return _k_means(step)
    if isinstance(step, WidthStep):
        return [_widths(step, learner.settings["spread"])]
    if (net := as_network(step)) is None:
        lines = [f"E = ½Σe² = {number(learner.cost(1))}", f"Σw² = {number(np.sum(step.w_new**2))}"]
        return [Move("Fit", "the w and b with the least Σe² + penalty·Σw²", lines)]
    forward = _forward(learner, step, net)
    if isinstance(learner, Gate):
        return [forward, _compare(net)]
    back = _backward(learner, net) if isinstance(learner, NetworkLearner) else _compare(net)
    return [forward, back, _update(learner, net, n)]


def _definitions(learner: NetworkLearner, slope: bool) -> str:
    """φ or φ′ in symbols: one line, or one for the hidden units and one for the output."""
    hidden, output = (
        f"φ′ = {ACTIVATIONS[name].slope.format(y='y')}"
        if slope
        else f"φ(v) = {ACTIVATIONS[name].phi.format(v='v', minus_v='−v')}"
        for name in learner.functions()[-2:]
    )
    return hidden if hidden == output else f"hidden {hidden}\noutput {output}"


def _worked(name: str, expression: str, value: Any) -> str:
    if expression == number(value):
        return f"{name} = {expression}"
    return f"{name} = {expression} = {number(value)}"


def _forward(learner: Learner, step: Any, net: NetworkStep) -> Move:
    row = step.row or 0
    lines = [f"Point {row + 1} of {len(learner.X)}: x = {_vector(learner.X[row])}"]
    if isinstance(learner, NetworkLearner):
        rule = f"v = Σw·x + b,  y = φ(v)\n{_definitions(learner, slope=False)}"
    elif isinstance(learner, PerceptronLearner):
        rule = "v = Σw·x + b,  y = +1 if v ≥ 0, else −1"
    elif isinstance(learner, RBF):
        rule, x = "φ = exp(−|x − c|²/2σ²),  y = Σw·φ + b", learner.X[row]
        for k, (c, sigma) in enumerate(zip(step.centers, step.sigma, strict=True), 1):
            apart, phi = number(np.linalg.norm(x - c)), number(gaussians([x], [c], sigma).item())
            lines.append(f"φ{k} = exp(−{apart}²/(2×{number(sigma)}²)) = {phi}")
    else:
        rule = "y = Σw·x + b"
    inputs, names = [net.x, *net.y], learner.names()[-len(net.y) :]
    for layer, (w, b) in enumerate(net.weights):
        for j, unit in enumerate(names[layer]):
            v, y = number(net.v[layer][0, j]), number(net.y[layer][0, j])
            total = f"{_dot(w[:, j], inputs[layer][0])} + {_term(b[j])} = {v}"
            if isinstance(learner, NetworkLearner):
                written = ACTIVATIONS[learner.functions()[layer]].phi
                phi = written.format(v=v, minus_v=number(-net.v[layer][0, j]))
                lines += [f"v({unit}) = {total}", _worked(f"y({unit})", phi, net.y[layer][0, j])]
            else:
                lines += [f"v = {total}", f"y = {y}"] if "v" in rule else [f"y = {total}"]
    return Move("Forward", rule, lines)


def _compare(net: NetworkStep) -> Move:
    lines = [f"e = {number(net.d[0, 0])} − {_term(net.y[-1][0, 0])} = {number(net.e[0, 0])}"]
    if net.row is None:
        lines.append(f"and so for all {len(net.x)} points: E = ½Σe² = {number(net.cost)}")
    return Move("Compare", "e = d − y", lines)


def _slope(unit: str, function: str, y: Any, slope: Any) -> str:
    if function == "relu":
        return f"φ′({unit}) = {number(slope)}, as y is {number(y)}"
    return _worked(f"φ′({unit})", ACTIVATIONS[function].slope.format(y=_term(y)), slope)


def _backward(learner: NetworkLearner, net: NetworkStep) -> Move:
    error, *batch = _compare(net).lines
    lines, names = [error], learner.names()[1:]
    for layer in reversed(range(len(names))):
        function = learner.functions()[layer]
        for j, unit in enumerate(names[layer]):
            lines.append(_slope(unit, function, net.y[layer][0, j], net.slope[layer][0, j]))
            blame = _term(net.e[0, 0])
            if layer + 1 < len(names):
                blame = f"[{_dot(net.weights[layer + 1].w[j], net.delta[layer + 1][0])}]"
            slope, delta = _term(net.slope[layer][0, j]), number(net.delta[layer][0, j])
            lines.append(f"δ({unit}) = {blame}×{slope} = {delta}")
    rule = f"δ = e·φ′,  or if hidden [Σw·δ]·φ′\n{_definitions(learner, slope=True)}"
    return Move("Back-propagate", rule, lines + batch)


def _update(learner: Learner, net: NetworkStep, n: int) -> Move:
    arguments = learner.arguments()
    eta, momentum = arguments.get("eta"), arguments.get("momentum", 0)
    earlier = as_network(learner.steps[n - 1]) if n and momentum else None
    inputs, units = [net.x, *net.y], learner.names()[-len(net.y) :]
    names, lines = learner.weight_names(), []
    for layer, delta in enumerate(net.delta):
        x = np.column_stack([inputs[layer], np.ones(len(delta))])
        w, dw, new = (np.vstack(each[layer]) for each in (net.weights, net.change, net.weights_new))
        previous = np.vstack(earlier.change[layer]) if earlier else np.zeros_like(dw)
        for j, unit in enumerate(units[layer]):
            for i, name in enumerate(names[unit]):
                factors = [delta[:, j] @ x[:, i]] if net.row is None else [delta[0, j], x[0, i]]
                change = _term(dw[i, j]) if eta is None else _times(eta, *factors)
                change += f" + {_times(momentum, previous[i, j])}" if momentum else ""
                lines.append(f"{name}: {number(w[i, j])} + {change} = {number(new[i, j])}")
    if eta is None:
        return Move("Update", "new w = w + the Δw of least Σe²", lines)
    product = "δ·x" if learner.rule == "backprop" else "e·φ" if learner.rule == "rbf" else "e·x"
    rule = f"new w = w + η·Σ{product}" if net.row is None else f"new w = w + η·{product}"
    if momentum:
        rule += " + α·Δw(previous)"
    return Move("Update", rule, lines)


def _k_means(step: CenterStep) -> list[Move]:
    counts = np.bincount(step.nearest, minlength=len(step.centers))
    taken = [f"c{k} takes {count} of the points" for k, count in enumerate(counts, 1)]
    pairs = enumerate(zip(step.centers, step.centers_new, strict=True), 1)
    moved = [f"c{k}: {_vector(old)} → {_vector(new)}" for k, (old, new) in pairs]
    total = f"Σ|x − c|² = {number(step.cost)}"
    return [
        Move("Assign points", "each point joins its nearest center", [*taken, total]),
        Move("Move centers", "c = the mean of its points", moved),
    ]


def _widths(step: WidthStep, by_rule: bool) -> Move:
    if not by_rule:
        return Move("Set widths", "σ stays as given", [f"σ = {_vector(step.sigma)}"])
    line = f"σ = {number(step.d_max)}/√(2×{len(step.sigma)}) = {number(step.sigma[0])}"
    return Move("Set widths", "σ = (the largest distance between centers)/√(2K)", [line])
