"""A program as the formulas of one spreadsheet row.

A hidden layer is one array formula inside the next layer's SUMPRODUCT and takes no cells, which
keeps a committee or thousands of centers down to a few columns.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from xlsxwriter.utility import xl_cell_to_rowcol

from shallownet.arrays import Array
from shallownet.formats.export import cell_formulas
from shallownet.formats.export.arithmetic import CONDITIONS, ELEMENTWISE
from shallownet.formats.export.cell_formulas import DIALECT, NATIVE, ON_ARRAYS, number
from shallownet.formats.export.definitions import in_terms_of
from shallownet.formats.export.infix import Text
from shallownet.formats.export.program import (
    Value,
    constant,
    evaluate,
    key,
    ordered,
    rewritten,
    uses,
)
from shallownet.formats.export.sheet import Block, Plan

_LONGEST_NESTED = 1_000  # characters of a formula that goes inside another
_LONGEST_REPEATED = 200  # and of one that its user may spell out several times
_CELL = re.compile(r"[A-Z]+#")


class _Array(NamedTuple):
    text: Text
    down: bool = False


class SheetRow:
    """Adds the outputs' working to a plan.

    Args:
        inputs: the cells of the program's input. In a cell, a word or an error is a gap.
        examples: the inputs of the example rows.

    Attributes:
        formulas: for each output, a formula for each entry.
        examples: for each output, its values in the example rows.
    """

    def __init__(
        self, plan: Plan, outputs: Sequence[Value], inputs: Sequence[str], examples: Array
    ) -> None:
        outputs = rewritten(in_terms_of(NATIVE, outputs), _with_short_center)
        self._plan, self._inputs = plan, [Text(each) for each in inputs]
        self._values, self._uses = evaluate(outputs, examples), uses(outputs)
        self._vanishing = cell_formulas.vanishing(outputs)
        self._known: dict[Value, list[Text]] = {}
        self._arrays: dict[Value, _Array | None] = {}
        self._blocks: dict[object, Block] = {}
        self._counts: Counter[str] = Counter()
        for value in ordered(outputs):  # in order, so that a long formula needs no deep recursion
            if value.width == 1 and value.args:
                self._entries(value)
        self.formulas = [[each.text for each in self._entries(value)] for value in outputs]
        self.examples = [self._values[value] for value in outputs]

    def _entries(self, value: Value) -> list[Text]:
        if value not in self._known:
            texts = self._known[value] = self._formulas(value)
            shared = self._uses[value] > 1 and value.op not in ("take", "join", "repeat", "isnan")
            if value.args and (shared or max(len(t.text) for t in texts) > _LONGEST_NESTED):
                self._placed(value)
        return self._known[value]

    def _placed(self, value: Value) -> list[Text]:
        """The entries in adjacent cells."""
        texts = self._entries(value)
        if all(_CELL.fullmatch(each.text) for each in texts):
            places = [xl_cell_to_rowcol(each.text.replace("#", "1"))[1] for each in texts]
            if all(b == a + 1 for a, b in pairwise(places)):
                return texts
        title, values = self._title(value.label or "step"), self._values[value]
        values = values != 0 if value.op in CONDITIONS else values
        self._known[value] = [
            Text(self._plan.cell(title + f", {i + 1}" * (len(texts) > 1), text.text, values[:, i]))
            for i, text in enumerate(texts)
        ]
        return self._known[value]

    def _span(self, value: Value) -> Text:
        cells = self._placed(value)
        return Text(f"{cells[0]}:{cells[-1]}")

    def _title(self, stem: str) -> str:
        self._counts[stem] += 1
        return f"{stem} {self._counts[stem]}"

    def _block(self, stem: str, values: Any, layout: str = "") -> Block:
        if (found := (stem, key(values))) not in self._blocks:
            self._blocks[found] = self._plan.block(self._title(stem) + layout, values)
        return self._blocks[found]

    def _weights(self, weights: Array, inputs_down: bool) -> Block:
        layout = ", a row for each input" if inputs_down else ", a row for each output"
        return self._block("weights", weights if inputs_down else weights.T, layout)

    def _formulas(self, value: Value) -> list[Text]:
        op, data, entries = value.op, value.data, range(value.width)
        if op == "input":
            return self._inputs
        if op == "constant" and value.label in ("", "powers", "codes"):
            return list(map(number, data.tolist()))
        if not value.args:
            return [Text(self._block(value.label, data).item(i)) for i in entries]
        if op in ELEMENTWISE:
            return self._elementwise(value)
        x = value.args[0]
        match op:
            case "take":
                cells = self._placed(x) if len(set(data)) < len(data) else self._entries(x)
                return [cells[j] for j in data]
            case "join":
                return [text for part in value.args for text in self._entries(part)]
            case "lookup":
                table, (code,) = self._block("table", data), self._placed(x)
                return [Text(f"INDEX({table.whole},{code}+1,{i + 1})") for i in entries]
            case "distances":
                span, centers = self._span(x), self._block("centers", data)
                return [Text(f"SUMXMY2({span},{centers.row(i)})") for i in entries]
            case "trees":
                return [self._trees(value, i) for i in entries]
        row = self._operand(x)
        if op == "matmul":
            weights = self._weights(data, row.down)
            part = weights.column if row.down else weights.row
            return [Text(f"SUMPRODUCT({row.text},{part(i)})") for i in entries]
        return [Text(f"SUMPRODUCT({row.text})" if op == "sum" else f"SUMPRODUCT(MAX({row.text}))")]

    def _elementwise(self, value: Value) -> list[Text]:
        operands = []
        for each in value.args:
            texts = self._entries(each)
            longest = _LONGEST_NESTED if value.op in ("+", "-", "*") else _LONGEST_REPEATED
            if each.varies and (
                each.width < value.width or max(len(t.text) for t in texts) > longest
            ):
                texts = self._placed(each)
            operands.append(texts * (value.width // each.width))
        vanishes = value in self._vanishing
        return [cell_formulas.entry(value, args, vanishes) for args in zip(*operands, strict=True)]

    def _trees(self, value: Value, output: int) -> Text:
        x, examples = self._placed(value.args[0]), self._values[value.args[0]]

        def store(formula: str, *roots: int) -> str:
            part = replace(value.data, roots=np.array(roots), outputs=np.zeros(len(roots)))
            return self._plan.cell(self._title("trees"), formula, part.forward(examples)[:, 0])

        sums = list(cell_formulas.tree_formulas(value.data, x, output, store))
        cells = [store(formula, *roots) for formula, roots in sums]
        return Text(f"SUM({cells[0]}:{cells[-1]})")

    def _operand(self, value: Value) -> _Array:
        return self._array(value) or _Array(self._span(value))

    def _array(self, value: Value) -> _Array | None:
        """One formula for all entries, if they are a hidden layer."""
        if value.width == 1 or value in self._known:
            return None
        if value not in self._arrays:
            found = self._array_formula(value)
            self._arrays[value] = (
                found if found and len(found.text.text) < _LONGEST_NESTED else None
            )
        return self._arrays[value]

    def _array_formula(self, value: Value) -> _Array | None:
        if value.op == "matmul":
            x = self._operand(value.args[0])
            weights = self._weights(value.data, not x.down).whole
            pair = f"{weights},{x.text}" if x.down else f"{x.text},{weights}"
            return _Array(Text(f"MMULT({pair})"), x.down)
        if value.op == "distances":
            span, centers = self._span(value.args[0]), self._block("centers", value.data)
            ones = self._block("ones", np.ones((centers.width, 1)), ", to sum over inputs")
            return _Array(Text(f"MMULT(({centers.whole}-{span})^2,{ones.whole})"), down=True)
        if value.op not in ON_ARRAYS:
            return None
        arrays = {each: self._array(each) for each in value.args if each.width > 1 and each.varies}
        directions = {each and each.down for each in arrays.values()}
        if directions not in ({True}, {False}):
            return None
        down, texts = bool(directions.pop()), []
        for each in value.args:
            if array := arrays.get(each):
                texts.append(array.text)
            elif each.width == 1:
                texts += self._placed(each) if each.varies else self._entries(each)
            else:
                numbers = self._values[each][:1].T if down else self._values[each][:1]
                texts.append(Text(self._block(each.label or "numbers", numbers).whole))
        return _Array(DIALECT.call(value.op, texts), down)


def _with_short_center(value: Value) -> Value:
    """Saving may cut numbers to 15 digits, so a center's last ones are subtracted apart."""
    if value.op != "-" or value.args[1].label != "center":
        return value
    x, center = value.args
    short = np.array([float(f"{each:.15g}") for each in center.data])
    return x - constant(short, "center") - constant(center.data - short, "center's last digits")
