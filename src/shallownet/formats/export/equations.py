"""A small model as equations that a person can read, in the syntax of formulas."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.formats.export import interface
from shallownet.formats.export.lowering import lowered
from shallownet.formats.export.program import Value, merged, ordered, uses
from shallownet.formats.export.rounded import rounded_formula
from shallownet.functions import Model, as_model
from shallownet.functions.formula import Call, Name, Node, Program, parse, substitute, to_text
from shallownet.functions.formula.calculus import ONE, ZERO, simplified
from shallownet.functions.formula.latex import to_latex
from shallownet.functions.formula.tree import number

MAX_NUMBERS = 250

_SPELLINGS = {
    "logistic": "1/(1 + exp(-a))",
    "relu": "max(a, 0)",
    "softplus": "log(1 + exp(a))",
    "capped_exp": "exp(a)",
    "floored_log": "log(a)",
    "square": "a^2",
    "step": "sign(sign(a) + 0.5)",
}
_UNNAMED = ("", "expression", "polynomial")


def equation(model: Any, *, latex: bool = False, all_digits: bool = False) -> str:
    """The model as lines of `name = formula`, in the user's units.

    A formula model is written as a person would write it, with the digits that the data support.
    Otherwise, or with `all_digits`, numbers get the fewest digits, from 6 up, that reproduce
    predictions to 1e-9 of their spread. Lines that start with #, or in `latex` with %, are notes.

    Raises:
        InputError: if the model holds trees, or more than 250 numbers.
    """
    model = as_model(model)
    if not all_digits and (formula := rounded_formula(model)) is not None:
        lines: list[tuple[Node, Node]] = [(Name(model.targets[0]), formula.tree)]
        for name, values in formula.levels.items():
            lines += [(Name(name.name, label), number(value)) for label, value in values.items()]
        return _written(lines, [], latex)
    if not model.function.smooth:
        raise InputError(
            "This model holds boosted trees, which make no readable equation. Fit a small model "
            "with --smooth, or export this one to a file."
        )
    (y,) = merged(lowered(model.function))
    if (size := _size(y)) > MAX_NUMBERS:
        raise InputError(
            f"This model holds {size:,} numbers, and an equation is readable up to {MAX_NUMBERS}. "
            "Fit a smaller model, such as one net of a few units, or export this one to a file."
        )
    x = interface.trial_rows(model, 200)
    with np.errstate(all="ignore"):
        exact = model.function(x)
        defined = np.isfinite(exact).all(axis=1)
        x, exact = x[defined], exact[defined]
        for digits in range(6, 18):
            system = _System(model, y, digits)
            if len(x) and (np.abs(system(x) - exact) <= 5e-10 * exact.std(axis=0)).all():
                break
    notes = [*system.notes, *([] if model.classes is None else [interface.label_rule(model)])]
    return _written([(Name(name), tree) for name, tree in system.lines], notes, latex)


def _written(lines: list[tuple[Node, Node]], notes: list[str], latex: bool) -> str:
    write, line_end, mark = (to_latex, " \\\\\n", "%") if latex else (to_text, "\n", "#")
    equations = line_end.join(f"{write(left)} = {write(right)}" for left, right in lines)
    return "\n".join([equations, *(f"{mark} {note}" for note in notes)])


def _size(y: Value) -> int:
    values = ordered([y])
    tables = [each.data for each in values if each.op in ("matmul", "distances", "lookup")]
    tables += [each.data for each in values if each.label in ("bias", "rate", "share")]
    return int(max(sum(map(np.count_nonzero, tables)), *(each.width for each in values)))


@dataclass(eq=False)
class _Sum:
    """Σ weight · term + constant. Scalings and weights in a row fold into one of these."""

    weights: dict["_Term", float] = field(default_factory=dict)
    constant: float = 0.0
    name: Node | None = None


@dataclass(eq=False)
class _Term:
    """`column` is the input that it stands for, if it is one."""

    tree: Node
    column: int | None = None


def _combined(parts: Iterable[_Sum], weights: Iterable[float], constant: float = 0.0) -> _Sum:
    total = _Sum(constant=constant)
    for part, weight in zip(parts, weights, strict=True):
        total.constant += weight * part.constant
        for term, own in part.weights.items():
            total.weights[term] = total.weights.get(term, 0.0) + weight * own
    return total


def _single(tree: Node, column: int | None = None) -> _Sum:
    return _Sum({_Term(tree, column): 1.0})


class _System:
    """The equations in order, with numbers rounded to `digits`. The outputs come last."""

    def __init__(self, model: Model, y: Value, digits: int) -> None:
        self.lines: list[tuple[str, Node]] = []
        self.notes: dict[str, None] = {}
        self._model, self._digits, self._uses = model, digits, uses([y])
        self._indicators: dict[str, tuple[int, float]] = {}
        targets = interface.output_names(model)
        self._taken = {*(each.name for each in model.inputs), *targets}
        known: dict[Value, list[_Sum]] = {}
        for value in ordered([y]):
            known[value] = self._entries(value, [known[each] for each in value.args])
        self.lines += zip(targets, map(self._tree, known[y]), strict=True)

    def __call__(self, x: Array) -> Array:
        known = {each.name: x[:, j] for j, each in enumerate(self._model.inputs)}
        known |= {name: 1.0 * (x[:, j] == code) for name, (j, code) in self._indicators.items()}
        results = []
        for name, tree in self.lines:
            results.append(Program([tree], list(known))(list(known.values()), (len(x),))[0])
            known.setdefault(name, results[-1])
        return np.column_stack(results[-self._model.function.n_outputs :])

    def _entries(self, value: Value, operands: list[list[_Sum]]) -> list[_Sum]:
        x, data = operands[0] if operands else [], value.data
        match value.op:
            case "input":
                return [_single(Name(each.name), j) for j, each in enumerate(self._model.inputs)]
            case "constant" | "parameter":
                return [_Sum(constant=each) for each in data]
            case "take":
                return [x[j] for j in data]
            case "join":
                return [each for part in operands for each in part]
            case "matmul":
                return [_combined(x, column) for column in data.T]
            case "sum":
                return [_combined(x, np.ones(len(x)))]
            case "largest":
                first, *rest = map(self._named, x)
                for each in rest:
                    first = Call("max", (first, each))
                return [_single(first)]
            case "distances":
                return [self._distance(x, center) for center in data]
            case "lookup":
                codes = [self._indicator(x[0], code) for code in range(len(data) - 1)]
                j, inputs = self._column(x[0]), self._model.inputs
                closed = j is not None and len(inputs[j].categories) == len(codes)
                other = data[-1] * (self._model.fills_gaps or not closed)  # for gaps, say
                return [_combined(codes, data[:-1, i] - c, c) for i, c in enumerate(other)]
        rows = zip(*(each * (value.width // len(each)) for each in operands), strict=True)
        return [self._entry(value, *each) for each in rows]

    def _entry(self, value: Value, *args: _Sum) -> _Sum:
        op, a, b = value.op, args[0], args[-1]
        # A formula's own numbers have no label, and it keeps its form.
        linear = any(each.op == "constant" and each.label for each in value.args)
        if op in ("+", "-") and (linear or value.label in ("committee", "spread")):
            return _combined(args, [1, 1 if op == "+" else -1])
        if op == "*" and linear:
            return _combined([a], [b.constant]) if a.weights else _combined([b], [a.constant])
        if op in ("position", "repeat"):
            return a if op == "position" else b
        if op in ("indicator", "isnan"):
            return self._indicator(a, b.constant if op == "indicator" else np.nan)
        if op == "fill":
            if (j := self._column(a)) is not None:
                each = self._model.inputs[j]
                category = dict(enumerate(each.categories)).get(int(b.constant))
                stand_in = repr(category) if each.categories else f"{b.constant:.10g}"
                self.notes[f"A missing {each.name!r} counts as {stand_in}."] = None
            return a
        if op == "where" and value.args[0].op == "isnan":
            return a
        shared = [self._uses[v] > 1 or v.op == "take" or v.width < value.width for v in value.args]
        trees = [self._named(e) if s else self._tree(e) for e, s in zip(args, shared, strict=True)]
        if op in _SPELLINGS:
            tree = substitute(parse(_SPELLINGS[op]), dict(zip("abc", trees, strict=False)))
        elif op == "power":
            tree = simplified("^", *trees) if b.constant else ONE
        else:
            tree = simplified(op, *trees)
        if tree.constant is not None:
            return _Sum(constant=tree.constant)
        last = self._uses[value] == 1 and value is next(iter(self._uses))
        return _single(tree if last or value.label in _UNNAMED else self._named(_single(tree), "h"))

    def _distance(self, x: list[_Sum], center: Array) -> _Sum:
        gaps = (
            _combined([_single(self._named(a))], [1], -c) for a, c in zip(x, center, strict=True)
        )
        squares = [_single(Call("^", (self._tree(gap), number(2)))) for gap in gaps]
        return _single(self._tree(_combined(squares, np.ones(len(x)))))

    def _column(self, x: _Sum) -> int | None:
        alone = [*x.weights.values()] == [1] and not x.constant
        return next(iter(x.weights)).column if alone else None

    def _indicator(self, x: _Sum, code: float) -> _Sum:
        if (j := self._column(x)) is None:
            return _single(Call("==", (self._named(x), number(code))) if code >= 0 else ZERO)
        each = self._model.inputs[j]
        category = dict(enumerate(each.categories)).get(code, f"{code:g}")  # type: ignore[call-overload]
        self._indicators[name := f"{each.name} is {category if code >= 0 else 'missing'}"] = j, code
        self.notes["`column is category` is 1 if that holds, and 0 otherwise."] = None
        return _single(Name(name))

    def _tree(self, x: _Sum) -> Node:
        total: Node = ZERO
        for tree, weight in [*((t.tree, w) for t, w in x.weights.items()), (ONE, x.constant)]:
            if total.constant == 0:
                total = simplified("*", self._number(weight), tree)
            else:
                size = simplified("*", self._number(abs(weight)), tree)
                total = simplified("-" if weight < 0 else "+", total, size)
        return x.name or total

    def _number(self, value: float) -> Node:
        return number(float(f"{value:.{self._digits}g}"))

    def _named(self, x: _Sum, stem: str = "z") -> Node:
        if isinstance(tree := self._tree(x), Call) and tree.constant is None:
            name = next(name for i in count(1) if (name := f"{stem}{i}") not in self._taken)
            self._taken.add(name)
            self.lines.append((name, tree))
            x.name = Name(name)
        return x.name or tree
