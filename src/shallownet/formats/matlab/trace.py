"""Follow the input through a parsed file: constants are folded, and the rest becomes a Signal."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.formats.matlab.signal import (
    TRANSFERS,
    Keep,
    Rescale,
    Signal,
    SignalSource,
    Taps,
    positions,
    require_small,
)
from shallownet.formats.matlab.syntax import Definition, Node, Statement, assignment, expression
from shallownet.functions import Affine

PROCESSES = ("mapminmax", "mapstd", "removeconstantrows")

_MAX_STATEMENTS = 10_000
_SAMPLES = object()  # Q, the number of samples. Constants repeated Q times stay one column.
_PROBE = np.array([[-30.0, -2.5, -0.3, 0.0], [-7.0, 0.1, 0.8, 1.0], [45.0, 3.0, -1.2, 9.0]])
_BSXFUN = {"plus": "+", "minus": "-", "times": ".*", "rdivide": "./"}
_ELEMENTWISE: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    ".*": np.multiply,
    "./": np.divide,
    ".^": np.power,
    "==": np.equal,
    "<": np.less,
    ">": np.greater,
    "~": np.logical_not,
    "exp": np.exp,
    "tanh": np.tanh,
    "isnan": np.isnan,
    "max": np.fmax,
}

Scope = dict[str, Any]


@dataclass(frozen=True)
class _Cell:
    """A cell array of one input at one time step."""

    content: Any = None


class Tracer:
    """Knows a closed set of arithmetic, and nothing that loops or reaches outside the file."""

    def __init__(self, functions: dict[str, Definition]) -> None:
        self.functions = functions
        self.line = 1
        self.shortened: set[SignalSource] = set()
        self._statements = 0
        self._read_early: dict[str, SignalSource] = {}

    def network(
        self, main: Definition, inputs: list[SignalSource], output: SignalSource, delayed: bool
    ) -> Signal:
        """The function's first result. With delays, `main` is one step, without its dimensions."""
        scope: Scope = dict(zip(main.parameters, map(Signal, inputs), strict=False))
        if delayed:
            scope |= {"Q": _SAMPLES, "TS": _SAMPLES, "isCellX": np.ones((1, 1), dtype=bool)}
        result = self._result(main, scope)
        result = result.content if isinstance(result, _Cell) else result
        if not isinstance(result, Signal):
            raise InputError("the result doesn't depend on the input")
        for name, source in self._read_early.items():
            source.stands_for = result.traced_back(_signal(_lookup(name, scope)), output)
            output.size = source.size
        return result

    def _enter(self, function: Definition, arguments: list[Any]) -> Any:
        return self._result(function, dict(zip(function.parameters, arguments, strict=False)))

    def _result(self, function: Definition, scope: Scope) -> Any:
        line = self.line
        self._block(function.body, scope)
        if not function.results or function.results[0] not in scope:
            raise InputError("the function ends without a result")
        self.line = line
        return _lookup(function.results[0], scope)

    def _block(self, statements: list[Statement], scope: Scope) -> None:
        for statement in statements:
            self.line = statement.line
            self._statements += 1
            if self._statements > _MAX_STATEMENTS:
                raise InputError(f"the file is past the limit of {_MAX_STATEMENTS:,} statements")
            if statement.keyword == "if":
                holds = _constant(self._value(expression(statement.tokens[1:]), scope)).all()
                self._block(statement.body if holds else statement.otherwise, scope)
            elif statement.keyword == "for":
                counter, span = assignment(statement.tokens[1:])
                if span.value != ":" or not self._all_ones(span.operands, scope):
                    raise InputError("the only loop supported is the one over time steps")
                scope[counter.value] = np.ones((1, 1))
                self._block(statement.body, scope)
            else:
                target, value = assignment(statement.tokens)
                scope[target.value] = self._assigned(target, self._value(value, scope), scope)

    def _assigned(self, target: Node, value: Any, scope: Scope) -> Any:
        if target.kind == "name":
            return value
        if target.kind == "cell":
            self._require_first_cell(target, scope)
            return _Cell(value)
        if target.kind != "call":
            raise InputError("only variables can be assigned to")
        indices = [self._value(each, scope) for each in target.operands]
        return _overwritten(_lookup(target.value, scope), indices, value)

    def _value(self, node: Node, scope: Scope) -> Any:
        if node.kind in ("constant", "all"):
            return node.value
        if node.kind == "name":
            return _lookup(node.value, scope)
        if node.kind == "cell":
            self._require_first_cell(node, scope)
            cell = _lookup(node.value, scope)
            return cell.content if isinstance(cell, _Cell) else cell
        operands = [self._value(each, scope) for each in node.operands]
        if node.kind == "wrap":
            return _Cell(*operands)
        if node.kind == "operator":
            return _operate(node.value, *operands)
        if isinstance(signal := scope.get(node.value), Signal):
            if isinstance(signal.step, SignalSource):
                self.shortened.add(signal.step)
            return signal.then(Keep(_rows(operands)))
        if node.value == "taps" and "TS" in scope:
            return self._taps(scope, *operands)
        return self._call(node.value, operands)

    def _taps(self, scope: Scope, line: str, delays: Array) -> Signal:
        """A line that this step has not written yet is a layer that feeds back."""
        taps = Taps(tuple(map(int, positions(_constant(delays) + 1))))
        if line in scope:
            return _signal(scope[line]).then(taps)
        if not min(taps.delays):
            raise InputError(f"{line} is read before it is written")
        return Signal(self._read_early.setdefault(line, SignalSource())).then(taps)

    def _call(self, name: str, arguments: list[Any]) -> Any:
        family = name.removesuffix("_apply").removesuffix("_reverse")
        signals = [each for each in arguments if isinstance(each, Signal)]
        if signals and name.removesuffix("_apply") in TRANSFERS:
            return self._transfer(name, signals[0], arguments[1:])
        if name in self.functions and (family in PROCESSES or not signals):
            return self._enter(self.functions[name], arguments)
        if family != name:
            if family in PROCESSES:
                raise InputError(f"{name} is not defined in the file")
            raise InputError(
                f"{family} is not supported, only {', '.join([*TRANSFERS, *PROCESSES])}"
            )
        return _builtin(name, arguments)

    def _transfer(self, name: str, signal: Signal, settings: list[Any]) -> Signal:
        stage = TRANSFERS[name.removesuffix("_apply")]
        if name in self.functions:  # files get edited by hand, so the name alone is not proof
            written = _constant(self._enter(self.functions[name], [_PROBE, *settings]))
            if not np.allclose(written, stage.forward(_PROBE.T).T, rtol=0, atol=1e-13):
                raise InputError(f"{name} differs from MATLAB's own definition")
        return signal.then(stage)

    def _all_ones(self, nodes: tuple[Node, ...], scope: Scope) -> bool:
        return all(np.array_equal(self._value(each, scope), [[1]]) for each in nodes)

    def _require_first_cell(self, node: Node, scope: Scope) -> None:
        if not self._all_ones(node.operands, scope):
            raise InputError("a network with several input or output cells is not supported")


def _lookup(name: str, scope: Scope) -> Any:
    """A variable, or a struct, whose fields are stored under dotted names."""
    if name in scope:
        return scope[name]
    if name.lower() == "nan":
        return np.full((1, 1), np.nan)
    owner, _, field = name.partition(".")
    if isinstance(scope.get(owner), dict) and field in scope[owner]:
        return scope[owner][field]
    fields = {key[len(name) + 1 :]: scope[key] for key in scope if key.startswith(name + ".")}
    if not fields:
        raise InputError(f"{name} is not defined")
    return fields


def _builtin(name: str, arguments: list[Any]) -> Any:
    match name, arguments:
        case "bsxfun", [str(operation), left, right] if operation in _BSXFUN:
            return _operate(_BSXFUN[operation], left, right)
        case "repmat", [column, rows, count] if count is _SAMPLES and _constant(rows) == 1:
            return _column(column)[:, None]
        case (("nan" | "NaN" | "zeros"), [rows, count, *_]) if count is _SAMPLES:
            require_small(length := int(_constant(rows).item()))
            return np.zeros((length, 1))
        case "ones", [rows, count] if count is _SAMPLES and _constant(rows) == 1:
            return rows
        case "size", [Signal(), _]:
            return _SAMPLES
        case "size", [_Cell(), _]:
            return np.ones((1, 1))
        case "iscell", [value]:
            return np.full((1, 1), isinstance(value, _Cell))
        case ("isempty", [Signal() | _Cell()]) | ("isa", [_, "gpuArray"]):
            return np.full((1, 1), False)
        case "cell", _:
            return _Cell()
        case "cell2mat", [_Cell(content)]:
            return content
        case "double", [value]:
            return value
        case ("max", [values, _, axis]) | ("sum", [values, axis]):
            reduce = np.max if name == "max" else np.sum
            return reduce(_constant(values), int(_constant(axis).item()) - 1, keepdims=True)
        case (("exp" | "tanh" | "isnan"), [_]) | ("max", [_, _]):
            return _operate(name, *arguments)
    raise InputError(f"this use of {name} is not supported")


def _operate(sign: str, *operands: Any) -> Any:
    match sign, operands:
        case "'", [value]:
            return value.transpose() if isinstance(value, Signal) else _constant(value).T
        case "+", [Signal() as signal, Signal() as other]:
            return signal.plus(other)
        case "*", [weights, Signal() as signal]:
            return signal.weighted(_constant(weights))
        case ("+", [Signal() as signal, other]) | ("+", [other, Signal() as signal]):
            return signal.plus(_column(other))
        case (".*", [Signal() as signal, other]) | (".*", [other, Signal() as signal]):
            return signal.then(Rescale(gain=_column(other)))
        case "-", [Signal() as signal, other]:
            return signal.then(Rescale(center=_column(other)))
        case "./", [Signal() as signal, other]:
            return signal.then(Rescale(gain=1 / _column(other)))
    if not any(isinstance(each, Signal) for each in operands):
        values = [_constant(each) for each in operands]
        if sign in ("*", "/") and (values[1].size == 1 or (sign, values[0].size) == ("*", 1)):
            sign = "." + sign
        if sign in _ELEMENTWISE:
            require_small(*np.broadcast_shapes(*(each.shape for each in values)))
            return _ELEMENTWISE[sign](*values)
    raise InputError(f"this use of {sign} is not supported")


def _overwritten(old: Any, indices: list[Any], new: Any) -> Any:
    """`old` after old(mask) = new, or old(rows, :) = new."""
    if len(indices) == 1 and _constant(indices[0]).dtype == bool:
        return np.where(indices[0], _constant(new).item(), _constant(old))
    rows = _rows(indices)
    if isinstance(new, Signal):
        return new.placed(rows, _column(old))
    match old:
        case Signal(step=Affine(weights, bias), transposed=False):
            weights, bias = weights.copy(), bias.copy()
            weights[:, rows], bias[rows] = 0, _column(new)
            return Signal(Affine(weights, bias), old.parents)
    raise InputError("this assignment to rows is not supported")


def _rows(indices: list[Any]) -> Array:
    """The rows, from 0, that (rows, :) selects."""
    if len(indices) != 2 or indices[1] is not None:
        raise InputError("only whole rows, as in x(keep, :), can be selected")
    return positions(_constant(indices[0]))


def _signal(value: Any) -> Signal:
    if not isinstance(value, Signal):
        raise InputError("a delay line must hold a signal")
    return value


def _constant(value: Any) -> Array:
    if not isinstance(value, np.ndarray):
        raise InputError("a constant matrix is needed there")
    return value


def _column(value: Any) -> Array:
    if _constant(value).shape[1] > 1:
        raise InputError(f"a column is needed, not a matrix of shape {value.shape}")
    return np.asarray(value, dtype=float).ravel()
