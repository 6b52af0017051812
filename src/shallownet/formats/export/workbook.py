"""A model as an Excel workbook: rows of live formulas, a sheet of weights, and no macros."""

import re
import textwrap
from contextlib import suppress
from io import BytesIO
from typing import Any

import numpy as np
from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name

from shallownet.arrays import Array
from shallownet.errors import InputError, notice
from shallownet.formats.export import interface
from shallownet.formats.export.cells import SheetRow
from shallownet.formats.export.guard import required
from shallownet.formats.export.lowering import lowered
from shallownet.formats.export.sheet import (
    MAX_FORMULA,
    Block,
    Column,
    Plan,
    TooLargeError,
    require_within,
)
from shallownet.formats.export.single import footprint
from shallownet.functions import Input, Model
from shallownet.functions.classes import picked, rule_text
from shallownet.functions.inputs import BLANK
from shallownet.tables.units import labelled

_LEVEL = 0.95
_EXAMPLES = 3
# The ready rows hold about this many formulas and characters, so that the file opens quickly.
_FORMULAS, _CHARACTERS = 40_000, 8_000_000
_FEWEST_ROWS, _MOST_ROWS = 20, 1_000
_MOST_FOR_LIMITS = 500_000  # numbers that limits may add, unless they were asked for
_UNBOUNDED = 1e300
# What an input's working cell says in place of a number.
_MISSING, _CODE, _NEW, _BAD = "missing", "missing code", "new category", "check"


class _Exact(float):
    """XlsxWriter formats numbers to 16 digits, one short of what a double needs."""

    def __format__(self, spec: str) -> str:
        return repr(float(self)).upper()


def workbook_bytes(model: Model, level: float | None, flags: bool) -> bytes:
    x = _examples(model)
    try:
        layout = _default_layout(model, x, flags) if level is None else _Layout(model, x, level)
    except TooLargeError as error:
        smooth = "" if model.function.smooth else ", such as one without trees by --smooth"
        raise InputError(
            f"{error} Fit a smaller one{smooth}, or export it as .c, .onnx, .py or .m."
        ) from None
    buffer = BytesIO()
    with Workbook(buffer, {"in_memory": True}) as book:
        rows = _predict_sheet(book, model, layout, x)
        table_sheet(book, "Weights", layout.plan.weights)
        table_sheet(book, "About", _about(model, layout.level, rows))
    return buffer.getvalue()


def _default_layout(model: Model, x: Array, flags: bool) -> "_Layout":
    if model.uncertainty is None:
        return _Layout(model, x, None, flags)
    if footprint(model.limits(_LEVEL)) - footprint(model.function) <= 4 * _MOST_FOR_LIMITS:
        with suppress(TooLargeError):
            return _Layout(model, x, _LEVEL)
    layout = _Layout(model, x, None, flags)
    notice(
        f"The workbook has no limits, which would make it very large. "
        f"--interval {_LEVEL} asks for them."
    )
    return layout


def _examples(model: Model) -> Array:
    """Rows from among the data. Inputs that are drawn one by one may not go together, so a model
    that kept no such rows gets only its typical one."""
    x = interface.trial_rows(model, 1) if model.examples is None else model.examples[:_EXAMPLES]
    return np.array([list(map(_tidy, row, model.inputs)) for row in x.tolist()])


def _tidy(value: float, each: Input) -> float:
    """The value to a few digits, if that moves it little and keeps it within the range."""
    if each.whole or each.categories:
        return float(round(value))
    short = float(f"{value:.4g}")
    if each.low is None or each.high is None:
        return short
    near = abs(short - value) <= 0.01 * (each.high - each.low)
    return short if near and each.low <= short <= each.high else value


class _Layout:
    """Columns of the Predict sheet after the inputs: the results, a note, and the working."""

    def __init__(self, model: Model, x: Array, level: float | None, flags: bool = True) -> None:
        self.model, self.level = model, level
        d, k = len(model.inputs), model.function.n_outputs
        functions = [model.function, *([] if level is None else [model.limits(level)])]
        if flags and model.support is not None:
            functions.append(model.support)
        self.n_results = (k if level is None else 3 * k) + (model.classes is not None) + 1
        self.plan = plan = Plan(d + self.n_results)
        self.lists: dict[int, Block] = {}
        self._typed = f"A#:{xl_col_to_name(d - 1)}#"
        self._used = plan.cell("inputs given", f"COUNTA({self._typed})", np.full(len(x), d))
        clean = [plan.cell(f"input {j + 1}", self._clean(j), x[:, j]) for j in range(d)]
        self._inputs = f"{clean[0]}:{clean[-1]}"
        needed = plan.block("1 where an input can't be missing", required(model) * 1).whole
        self._bad = f'({self._inputs}="{_BAD}")+ISTEXT({self._inputs})*{needed}>0'
        ready = f"IF({self._used}=0,0,IF(SUMPRODUCT(1*({self._bad}))=0,1,0))"
        self._ready = plan.cell("ready", ready, np.ones(len(x)))
        unguarded = len(plan.columns)
        row, distance = SheetRow(plan, lowered(*functions), clean, x), None
        if model.support in functions:
            (formula,), values = row.formulas.pop(), row.examples.pop()
            distance = plan.cell("distance from the data", formula, values[:, 0])
        results = [*self._results(row), self._note(len(x), distance)]
        working = [
            # The parentheses stop Excel from rounding a small difference to 0.
            column._replace(formula=f'IF({self._ready}=1,({column.formula}),"")')
            for column in plan.columns[unguarded:]
        ]
        self.columns = [*results, *plan.columns[:unguarded], *working]
        longest = max(len(column.formula.replace("#", "1048576")) for column in self.columns)
        require_within(longest + 1, MAX_FORMULA, "characters in a formula")

    def _clean(self, j: int) -> str:
        """An input as a number or a code, or else a word for what is wrong with it."""
        each, cell, blank = self.model.inputs[j], f"{xl_col_to_name(j)}#", f'"{_MISSING}"'
        if each.categories:
            value = self._code(j, cell)
            blank = str(each.categories.index(BLANK)) if BLANK in each.categories else blank
        else:
            value = cell
            if codes := ",".join(f"{cell}={code!r}" for code in self.model.missing_codes):
                value = f'IF(OR({codes.upper()}),"{_CODE}",{cell})'
            value = f'IF(ISNUMBER({cell}),{value},"{_BAD}")'
        return f'IF({self._used}=0,"",IFERROR(IF(TRIM({cell})="",{blank},{value}),"{_BAD}"))'

    def _code(self, j: int, cell: str) -> str:
        """MATCH and COUNTIF would read * and ? in a category as wildcards."""
        texts = self.model.inputs[j].categories
        table = np.array([texts, range(len(texts))], dtype=object).T
        block = self.lists[j] = self.plan.block(f"categories of input {j + 1}, and codes", table)
        same = f"EXACT({cell},{block.column(0)})"
        if len({" ".join(text.lower().split()) for text in texts}) == len(texts):
            same = f"EXACT(LOWER(TRIM({cell})),LOWER(TRIM({block.column(0)})))"
        unknown = _NEW if self.model.inputs[j].open_ended else _BAD
        return f'IF(SUMPRODUCT(1*{same})=1,SUMPRODUCT({same}*{block.column(1)}),"{unknown}")'

    def _results(self, row: SheetRow) -> list[Column]:
        titles = interface.output_titles(self.model)
        if self.level is not None:
            ends = [f"{end} {100 * self.level:.10g}%" for end in ("lower", "upper")]
            titles += [f"{title} {end}" for end in ends for title in titles]
        formulas = [each for output in row.formulas for each in output]
        columns = list(map(Column, titles, formulas, np.hstack(row.examples).T))
        if self.model.classes is not None:
            columns.insert(0, self._label(row.examples[0]))
        otherwise = f'IF({self._used}=0,"",NA())'
        return [
            column._replace(formula=f"IF({self._ready}=1,({column.formula}),{otherwise})")
            for column in columns
        ]

    def _label(self, scores: Array) -> Column:
        numbers = interface.numeric_labels(self.model)
        labels = (
            np.array(interface.labels(self.model), dtype=object) if numbers is None else numbers
        )
        block = self.plan.block("labels", labels[:, None])
        first = len(self.model.inputs) + 1
        span = f"{xl_col_to_name(first)}#:{xl_col_to_name(first + scores.shape[1] - 1)}#"
        if interface.by_sign(self.model):
            index, chosen = f"IF(MAX({span})>=0,2,1)", (scores[:, 0] >= 0).astype(int)
        elif (costs := interface.cost_factors(self.model)) is not None:
            weighed = f"({span}*{self.plan.block('the cost of a miss', costs[None]).whole})"
            # Within SUMPRODUCT, arrays need no special entry. The highest rank is the first label.
            ranks = self.plan.block("ranks of the labels", np.arange(len(costs), 0.0, -1)[None])
            first_best = f"SUMPRODUCT(MAX(({weighed}=MAX({weighed}))*{ranks.whole}))"
            index, chosen = f"{len(costs) + 1}-{first_best}", picked(scores, self.model.rule)
        else:
            index, chosen = f"MATCH(MAX({span}),{span},0)", scores.argmax(axis=1)
        return Column(self.model.targets[0], f"INDEX({block.whole},{index})", labels[chosen])

    def _note(self, n_examples: int, distance: str | None) -> Column:
        """`distance` is the cell that holds the row's distance from the data, if there is one."""
        ranges = [
            (-_UNBOUNDED, _UNBOUNDED) if None in (each.low, each.high) else (each.low, each.high)
            for each in self.model.inputs
        ]
        block, x = self.plan.block("training ranges: low, high", np.array(ranges).T), self._inputs
        outside = f"ISNUMBER({x})*(({x}<{block.row(0)})+({x}>{block.row(1)}))"
        causes = {"outside the training range": outside}
        causes |= {word: f'1*({x}="{word}")' for word in (_MISSING, _CODE, _NEW)}
        notes = "&".join(f'IF(SUMPRODUCT({test})>0,"; {word}","")' for word, test in causes.items())
        column = f"SUMPRODUCT(MAX(({self._bad})*COLUMN({self._typed})))"
        culprit = f'"check "&INDEX({self._typed.replace("#", "$1")},{column})'
        said = f"MID({notes},3,99)"
        if distance is not None:  # as in `predict`, one reason is enough
            said = f'IF(AND({notes}="",IFERROR({distance}>0,FALSE)),"far from the data",{said})'
        formula = f'IF({self._used}=0,"",IF({self._ready}=1,{said},{culprit}&{notes}))'
        return Column("note", formula, np.full(n_examples, ""))


def _predict_sheet(book: Any, model: Model, layout: _Layout, x: Array) -> int:
    """Write the sheet, and return the number of rows that are ready for inputs."""
    sheet = book.add_worksheet("Predict")
    d, n_results = len(model.inputs), layout.n_results
    length = sum(len(column.formula) for column in layout.columns)
    n_rows = min(_FORMULAS // len(layout.columns), _CHARACTERS // length, _MOST_ROWS)
    n_rows = max(n_rows, _FEWEST_ROWS)
    heading = {"bold": True, "bottom": 1, "text_wrap": True, "valign": "top"}
    typed, result, working = {"bg_color": "#FFF8DC"}, {"bg_color": "#E8F3E8"}, {"color": "#808080"}
    sheet.freeze_panes(1, 0)
    sheet.set_column(0, d + len(layout.columns) - 1, 15)
    sheet.set_column(d + n_results - 1, d + n_results - 1, 26)
    number, text = book.add_format(typed), book.add_format(typed | {"num_format": "@"})
    for j, each in enumerate(model.inputs):
        sheet.write_string(0, j, labelled(each.name, each.unit), book.add_format(heading | typed))
        for row in range(n_rows):
            if row >= len(x):
                sheet.write_blank(row + 1, j, None, text if each.categories else number)
            elif each.categories:
                sheet.write_string(row + 1, j, each.categories[int(x[row, j])], text)
            else:
                sheet.write_number(row + 1, j, _Exact(x[row, j]), number)
    for j, block in layout.lists.items():
        choices = {"validate": "list", "source": f"={block.column(0)}", "show_error": False}
        sheet.data_validation(1, j, n_rows, j, choices)
    for i, column in enumerate(layout.columns):
        style = result if i < n_results else working
        sheet.write_string(0, d + i, column.title, book.add_format(heading | style))
        look, shown = book.add_format(style), column.values.tolist()
        unused = 0 if i in (n_results, n_results + d + 1) else ""
        for row in range(n_rows):
            formula = "=" + column.formula.replace("#", str(row + 2))
            sheet.write_formula(row + 1, d + i, formula, look, _shown(shown, row, unused))
    return n_rows


def _shown(values: list[Any], row: int, unused: Any) -> Any:
    """What a cell shows until the workbook is first recalculated."""
    if row >= len(values):
        return unused
    if isinstance(values[row], str):  # XML can't hold control characters, and here none is escaped
        return re.sub(r"[\x00-\x08\x0b-\x1f]", " ", values[row])
    return values[row] if np.isfinite(values[row]) else "#NUM!"


def table_sheet(book: Any, name: str, rows: list[list[Any]]) -> None:
    sheet = book.add_worksheet(name)
    sheet.set_column(0, max(map(len, rows)), 16)
    for i, row in enumerate(rows):
        for j, value in enumerate(row):
            if isinstance(value, str):  # `write` would take "=1+1" for a formula
                sheet.write_string(i, j, value)
            elif value is not None:
                sheet.write_number(i, j, _Exact(value))


def _about(model: Model, level: float | None, n_rows: int) -> list[list[Any]]:
    lines = [
        interface.HEADLINE,
        "On the Predict sheet, type or paste inputs into the yellow columns, over the examples.",
        f"{n_rows:,} rows are ready. For more, copy the whole of the last one downward.",
        "#N/A means that the model can't take an input. The note column says which.",
        interface.gap_rule(model, "an empty cell"),
        *([] if level is None else [interface.interval_rule(level)]),
        *([] if model.rule is None else [rule_text(model.classes, model.rule)]),
        *([interface.HOLDS_ROWS] if model.holds_rows else []),
    ]
    rows: list[list[Any]] = [*([line] for line in lines), *_assessment(model), []]
    rows.append(["input", "trained from", "to", "unit"])
    for each in model.inputs:
        ends = (None, None) if each.categories else (each.low, each.high)
        rows.append([each.name, *ends, each.unit or None])
    return [*rows, [], *([line] for line in model.description.splitlines())]


def _assessment(model: Model) -> list[list[Any]]:
    if (claim := model.assessment) is None:
        return []
    metric = "held-out RMSE" if claim.metric == "rmse" else "held-out error rate"
    titles = interface.output_titles(model) if model.classes is None else model.targets
    rows: list[list[Any]] = [[], ["target", metric, "verdict"]]
    verdicts = claim.verdicts or [claim.verdict] * len(titles)
    for title, error, verdict in zip(titles, claim.errors or [claim.error], verdicts, strict=False):
        rows.append([title, float(f"{error:.4g}"), verdict])
    reason = claim.reason or f"The error holds for {claim.question}."
    text = f"{reason} It was measured on {claim.n_rows:,} rows. {claim.verdict_text}"
    return rows + [[line] for line in textwrap.wrap(text, 110)]
