"""Each stage as primitives. This is all that the exporters and the report know of stages."""

from itertools import groupby
from typing import Any

import numpy as np

from shallownet import functions as f
from shallownet.formats.export.definitions import exp, isnan, of_formula, sqrt
from shallownet.formats.export.program import (
    Value,
    across,
    apply,
    constant,
    for_each_row,
    join,
    matmul,
    take,
    total,
    variable,
    where,
)
from shallownet.formats.export.state_nets import stepped


def lowered(*functions: f.Function, x: Value | None = None) -> list[Value]:
    """The outputs of functions of the same input, which is named x unless it is given."""
    x = x or variable(functions[0].n_inputs)
    lowering = _Lowering(x)
    return [for_each_row(lowering.function(each, x), x) for each in functions]


class _Lowering:
    def __init__(self, rows: Value) -> None:
        self._rows = rows
        self._done: dict[tuple[f.Stage, Value], Value] = {}
        self._points: dict[tuple[Value, float], Value] = {}

    def function(self, function: f.Function, x: Value) -> Value:
        for stage in function.stages:
            if (stage, x) not in self._done:  # an interval shares the prediction's stages
                y = self._stage(stage, x if x.op == "constant" else for_each_row(x, self._rows))
                if y is not x and y.args and not isinstance(stage, f.Affine | f.Select | f.Power):
                    y.label = y.label or getattr(stage, "kind", type(stage).__name__.lower())
                self._done[stage, x] = y
            x = self._done[stage, x]
        return x

    def _stage(self, stage: f.Stage, x: Value) -> Value:
        match stage:
            case f.Select(columns):
                return take(x, columns)
            case f.Encode():
                return self._encoded(stage, x)
            case f.Lookup(table):
                return across("lookup", apply("position", x, len(table) - 1), table.shape[1], table)
            case f.Scale(center, gain, offset):
                x = x - constant(center, "center")
                return x * constant(gain, "gain") + constant(offset, "offset")
            case f.Affine(weights, bias) if x.label == "missing" and not weights.any():
                return constant(bias, "level")
            case f.Affine(weights, bias):
                return matmul(x, weights) + constant(bias, "bias")
            case f.Activation(kind):
                return _activation(kind, x)
            case f.Power(exponent):
                return apply("power", x, exponent)
            case f.Polynomial(powers):
                return _monomials(x, powers)
            case f.Softmax():
                return _softmax(x)
            case f.Radial(centers, widths, normalize):
                squares = across("distances", x, len(centers), centers)
                exponents = squares * constant(-0.5 / widths**2, "rate")
                return _softmax(exponents) if normalize else exp(exponents)
            case f.Balls(centers, radii):
                distances = sqrt(across("distances", x, len(centers), centers))
                return apply("relu", -across("largest", constant(radii, "radii") - distances))
            case f.Bracket():
                return self._bracket(stage, x)
            case f.StateNets():
                return stepped(stage, x)
            case f.Trees():
                return across("trees", x, stage.width(x.width), stage)
            case f.Expression():
                names = {name: take(x, [j]) for j, name in enumerate(stage.inputs)}
                for name, value in zip(stage.parameters, stage.values[:, None], strict=True):
                    names[name] = Value("parameter", 1, data=value, label=name)
                return join([of_formula(tree, names) for tree in stage.trees], self._rows)
            case f.SideBySide(members):
                return join([self.function(each, x) for each in members], self._rows)
            case f.Along(member, positions):
                points = [self._point(x, position) for position in positions.tolist()]
                return join([self.function(member, point) for point in points], self._rows)
            case f.Committee(members, weights):
                return _weighted([self.function(each, x) for each in members], weights)
            case f.Spread(members, weights):
                outputs = [self.function(each, x) for each in members]
                mean = _weighted(outputs, weights)
                return _weighted([apply("square", each - mean) for each in outputs], weights)
        raise NotImplementedError(f"{type(stage).__name__} has no lowering.")

    def _point(self, x: Value, position: float) -> Value:
        if (x, position) not in self._points:
            self._points[x, position] = join([x, constant(position, "position")], self._rows)
        return self._points[x, position]

    def _encoded(self, stage: f.Encode, x: Value) -> Value:
        filled, parts = apply("fill", x, constant(stage.fill, "fill")), []
        for numeric, run in groupby(range(x.width), lambda j: stage.levels[j] == 0):
            if numeric:
                parts.append(take(filled, list(run)))
                continue
            for j in run:
                codes = constant(np.arange(stage.levels[j]), "codes")
                parts.append(apply("indicator", take(filled, [j]), codes))
        return join(parts, self._rows)

    def _bracket(self, stage: f.Bracket, x: Value) -> Value:
        k, limits = len(stage.bounds), []
        for op in ("min", "max"):
            for j, bounds in enumerate(stage.bounds):
                limit = apply(op, take(x, [j]), take(x, [k + j]))
                for keep, bound in zip(("max", "min"), bounds, strict=True):
                    limit = limit if bound is None else apply(keep, limit, constant(bound, "bound"))
                limits.append(limit)
        return join(limits, self._rows)


def _activation(kind: str, x: Value) -> Value:
    match kind:
        case "identity":
            return x
        case "gaussian":
            return exp(-apply("square", x))
        case "missing":
            return where(isnan(x), 1, 0)
    return apply({"exp": "capped_exp", "log": "floored_log", "sign": "step"}.get(kind, kind), x)


def _monomials(x: Value, powers: Any) -> Value:
    """The product of each term's first factor, its second, and so on. A short term ends in x⁰."""
    columns = np.argsort(powers == 0, axis=1, kind="stable")
    exponents, product = np.take_along_axis(powers, columns, axis=1), constant(1)
    for i in range(max(1, np.count_nonzero(powers, axis=1).max())):
        factor = take(x, columns[:, i])
        product = product * apply("power", factor, constant(exponents[:, i], "powers"))
    return product


def _softmax(x: Value) -> Value:
    parts = exp(x - across("largest", x))
    return parts / across("sum", parts)


def _weighted(terms: list[Value], weights: Any) -> Value:
    for term in terms:
        term.label = term.label or "member" * (term.op == "+")
    return total([constant(w, "share") * term for w, term in zip(weights, terms, strict=True)])
