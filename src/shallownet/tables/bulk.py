"""The fast way through a large text file: cut out what is not data, and hand the rest to Arrow."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from shallownet.errors import InputError
from shallownet.tables.body import MAX_FOOTER_ROWS, Body
from shallownet.tables.cells import CODE, MISSING, Row
from shallownet.tables.grid import Grid

Parser = Callable[[bytes, int], Iterator[Row]]  # the rows of a text, after so many lines

_INTEGER = re.compile(r" *[-]?[0-9]{1,14} *")  # short enough for a float to hold exactly
_PLAIN = {
    mark: re.compile(rf" *[-+]?[0-9]{{0,14}}([{mark}][0-9]*)?([eE][-+]?[0-9]+)? *") for mark in ".,"
}
_CODE = re.compile(CODE)
_MAYBE_GROUPED = re.compile(r" *[-+]?[1-9][0-9]{0,2}[.,][0-9]{3} *")


def read_in_bulk(
    data: bytes, separator: str, parse: Parser, body: Body, head: Sequence[Row]
) -> Grid | None:
    """None if the file needs to be read row by row."""
    layout, options = body.layout, body.options
    first_line, width = layout.heading.first_line, layout.pattern.width

    def another() -> Body:
        return Body(layout, options, "line")

    sample = [row.cells for row in another().rows(head)]
    if not sample or width > layout.width or any(len(cells) != width for cells in sample):
        return None
    start = 0
    for line_end in islice(re.finditer(rb"\r\n|\r|\n", data), first_line - 1):
        start = line_end.end()
    if width == 1 and body.keeps_rows and re.search(rb"\n\s*\n", data.rstrip()):
        return None
    has_quotes = data.find(b'"', start) >= 0
    try:
        end = _end_of_data(data, start, separator, parse, body, another())
        text = _without_asides(data, start, end, parse, body, has_quotes)
    except InputError:  # a quoted value spans lines
        return None
    if has_quotes and f'{separator} "'.encode() in data:
        return None

    names = layout.names or [f"x{j + 1}" for j in range(width)]
    samples = {
        j: [cell for cell in cells if cell not in MISSING]
        for j, cells in enumerate(zip(*sample, strict=True))
        if j in layout.pattern.numeric and not options.keeps_text(names[j])
    }
    decimal = options.decimal or _sure_mark([c for cells in samples.values() for c in cells])
    pattern, number = (_PLAIN[decimal], pa.float64()) if decimal else (_INTEGER, pa.int64())
    plain = {
        j
        for j, cells in samples.items()
        if all(map(pattern.fullmatch, cells)) and not any(map(_CODE.fullmatch, cells))
    }
    for typed in (plain, set[int]()):  # a surprise further down leaves every column as text
        types = {str(j): number if j in typed else pa.string() for j in range(width)}
        convert = pyarrow.csv.ConvertOptions(
            column_types=types, null_values=sorted(MISSING), decimal_point=decimal or "."
        )
        if columns := _parsed(text, separator, has_quotes, convert, width, body):
            break
    if not columns or _has_words(columns, samples.keys() - typed):
        return None
    if (blank := _blank_rows(columns)) is not None and options.columns is None:
        empty = f"\n{separator * (width - 1)}".encode()
        written = sum(data.count(empty + eol, start - 1, end) for eol in (b"\r", b"\n"))
        if width == 1 or written != pc.sum(blank).as_py():  # a row of NA is data
            return None
        columns = [column.filter(pc.invert(blank)) for column in columns]
    for j in typed:
        if not columns[j].null_count and all(map(_INTEGER.fullmatch, samples[j])):
            with suppress(pa.ArrowInvalid):  # fractions further down
                columns[j] = columns[j].cast(pa.int64())

    def place(row: int) -> str:
        return f"line {next(islice(another().rows(parse(data, first_line - 1)), row, None)).line}"

    return replace(body.grid(columns, place), decimal=decimal)


def _parsed(
    text: Any, separator: str, has_quotes: bool, convert: Any, width: int, body: Body
) -> list[Any]:
    """The columns, or none if a cell is not of its type or a row has another length."""
    remarks: list[Row] = []

    def pass_over_remark(line: Any) -> str:
        remarks.append(row := Row(0, line.text.split(separator)))
        return "skip" if row.is_empty or body.pattern.is_remark(row) else "error"

    for handler in (None, pass_over_remark):  # Arrow's threads call Python only if they must
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(text),
                pyarrow.csv.ReadOptions(
                    column_names=list(map(str, range(width))), block_size=1 << 22
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=separator, newlines_in_values=has_quotes, invalid_row_handler=handler
                ),
                convert,
            )
        except pa.ArrowInvalid as error:
            if "columns, got" in str(error):
                continue
            break
        for row in (row for row in remarks if not row.is_empty):
            body.passes_over(row)
        return list(table.columns)
    return []


def _end_of_data(
    data: bytes, start: int, separator: str, parse: Parser, body: Body, trial: Body
) -> int:
    """Where the last row of data ends, judged from the last lines alone."""
    end, padding = len(data), f"{separator} \r\n".encode()
    while end > start and not (rest := data[max(start, end - 4096) : end].rstrip(padding)):
        end = max(start, end - 4096)
    if end > start:
        end = max(start, end - 4096) + len(rest)
        end = found.start() if (found := re.compile(rb"[\r\n]").search(data, end)) else len(data)
    first = end
    for _ in range(2 * MAX_FOOTER_ROWS):
        first = max(data.rfind(b"\n", start, first), start - 1, 0)
    first = first + 1 if first >= start and first else start
    lines, above = data[first:end].splitlines(keepends=True), body.layout.heading.first_line - 1
    tail = [Row(row.line + above, row.cells) for row in parse(data[first:end], 0)]
    kept = list(trial.rows(tail))
    if not kept or kept[-1] not in tail or "skip" in trial.undo:
        raise InputError("The end of the data must be read row by row.")
    body.keep_footer_of(trial)
    after = next((row.line for row in tail if row.line > kept[-1].line), len(lines) + above + 1)
    for row in tail:
        if row.line >= after and not row.is_empty:
            body.passes_over(row)
    return first + sum(map(len, lines[: after - above - 1]))


def _without_asides(
    data: bytes, start: int, end: int, parse: Parser, body: Body, has_quotes: bool
) -> Any:
    """The text between those places, without comments and repeated headings."""
    lines = {}
    for mark in {b"#", b"%", b"//", *(key.encode() for key in body.starts)}:
        at = data.find(mark[:1], start, end)  # a search for one byte is many times quicker
        needle = mark[:1] if mark[:1] in b"#%" else mark
        while at >= 0 and (at := data.find(needle, at, end)) >= 0:
            first = data.rfind(b"\n", 0, at) + 1
            is_first = not data[first:at].strip(b' \t,;|"')
            at = data.find(b"\n", at, end) + 1 or end
            if is_first:
                lines[first] = at
    pieces, view, quotes, counted_to = [], memoryview(data), 0, start
    for first, last in sorted(lines.items()):
        if has_quotes:
            quotes, counted_to = quotes + data.count(b'"', counted_to, first), first
        line = data[first:last]
        if first < start or b"\r" in line[:-2]:
            raise InputError("Its lines end in carriage returns.")
        if quotes % 2:
            continue
        if line.startswith(b"# ") and not line.startswith(b"# of "):
            body.count("{} of comments", Row(0, [line.decode(errors="replace")]))
        elif not body.passes_over(next(parse(line, 0))):
            continue
        pieces.append(view[start:first])
        start = counted_to = last
    if has_quotes and (quotes + data.count(b'"', counted_to, end)) % 2:
        raise InputError("A quote never closes.")
    return pa.py_buffer(b"".join([*pieces, view[start:end]]) if pieces else view[start:end])


def _sure_mark(cells: Sequence[str]) -> str | None:
    """The decimal mark, if the cells show one that can't be a thousands separator, and no other."""
    marks = [mark for mark in ".," if any(mark in cell for cell in cells)]
    if len(marks) == 1 and any(
        marks[0] in cell and _PLAIN[marks[0]].fullmatch(cell) and not _MAYBE_GROUPED.fullmatch(cell)
        for cell in cells
    ):
        return marks[0]
    return None


def _has_words(columns: Sequence[Any], numeric_texts: Iterable[int]) -> bool:
    """Whether some row has a word where its first number belongs, as another heading would."""
    for j in sorted(numeric_texts)[:1]:
        words = columns[j].filter(pc.match_substring_regex(columns[j], r"^ *\pL"))
        return not MISSING.issuperset(pc.unique(words).to_pylist())
    return False


def _blank_rows(columns: Sequence[Any]) -> Any:
    """Flags of the rows without any value, or None if there are none."""
    if any(not pa.types.is_string(c.type) and not c.null_count for c in columns):
        return None
    blanks = (
        pc.equal(pc.utf8_trim_whitespace(c), "") if pa.types.is_string(c.type) else c.is_null()
        for c in columns
    )
    flags = reduce(pc.and_, blanks)
    return flags if pc.any(flags).as_py() else None
