"""Text tables: CSV, TSV and values set apart by spaces."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, groupby, islice

import numpy as np

from shallownet.errors import InputError
from shallownet.tables.body import Body
from shallownet.tables.bulk import read_in_bulk
from shallownet.tables.cells import Kind, Row, kind_of
from shallownet.tables.grid import Grid
from shallownet.tables.layout import HEAD_ROWS, Layout, find_layout, head_of
from shallownet.tables.options import ReadOptions

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_BULK_BYTES = 100_000  # larger files go to Arrow's parser first
_SAMPLE_BYTES = 1 << 16
_ALIGNED = "  "  # two or more spaces set values apart, so one can be part of a name
_SEPARATORS = ("\t", ";", "|", ",", " ", _ALIGNED)  # the first wins a tie


def read_delimited(data: bytes, options: ReadOptions) -> Grid:
    data = _utf8(data)
    separator, skip = options.separator, options.skip
    if declared := re.match(rb'"?sep=([^\r\n"])"?[,;\t]*[\r\n]', data, re.IGNORECASE):
        separator, skip = separator or declared[1].decode(), max(skip, 1)
    separator = separator or _find_separator(data, skip, options.decimal)
    positional = separator not in (" ", _ALIGNED)
    data, separator = _without_padding(data, separator)

    def parse(text: bytes, skip: int) -> Iterator[Row]:
        return _rows(text, separator, skip)

    head = head_of(parse(data, skip))
    layout = _with_row_names(find_layout(head, options, "line"), head, data)
    grid = None
    if len(data) > _BULK_BYTES and (positional or layout.width == layout.pattern.width):
        grid = read_in_bulk(data, separator, parse, Body(layout, options, "line"), head)
    grid = grid or Body(layout, options, "line").gather(parse(data, skip), positional)
    grid.separator = separator
    grid.names = grid.names and [name.strip() for name in grid.names]
    return grid


def _utf8(data: bytes) -> bytes:
    if not data.isascii() or b"\0" in data:
        from chardet import detect

        encoding = detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)["encoding"]
        data = data.decode(encoding, errors="replace").encode() if encoding else b"\0"
    if b"\0" in data:
        raise InputError(
            "It is not text in UTF-8, UTF-16 or Windows-1252, nor an Excel, Parquet or MATLAB "
            "file. Save it as CSV in UTF-8."
        )
    return data


def _rows(data: bytes, separator: str, skip: int) -> Iterator[Row]:
    """The rows after the first `skip` lines. A blank line is no row, but `,,` is."""
    lines = islice(io.TextIOWrapper(io.BytesIO(data), "utf-8", errors="replace"), skip, None)
    # An open quote swallows the end mark, which is how it shows.
    reader = csv.reader(chain(lines, ["\0"]), delimiter=separator, skipinitialspace=True)
    line = skip + 1
    try:
        for cells in reader:
            if cells == ["\0"]:
                return
            if cells and cells[-1].endswith("\0"):
                break
            if cells:
                yield Row(line, cells)
            line = skip + reader.line_num + 1
    except csv.Error:
        pass  # the cell is past the parser's limit of length
    raise InputError(
        f"Line {line} opens a quote that never closes, or holds a value of more than "
        f"{csv.field_size_limit():,} characters. Check that line and the separator."
    )


def _without_padding(data: bytes, separator: str) -> tuple[bytes, str]:
    """Reduce runs of blanks to one separating character."""
    if separator == _ALIGNED:
        data, mark = re.sub(rb"[ \t]{2,}", b"\t", data).replace(b"\n ", b"\n"), b"\t"
    elif separator == " ":
        data, mark = data.replace(b"\t", b" "), b" "
        while b"  " in data:
            data = data.replace(b"  ", b" ")
    else:
        return data, separator
    for end in (b"\n", b"\r"):
        data = data.replace(mark + end, end).replace(end + mark, end)
    return data.strip(mark), mark.decode()


def _find_separator(data: bytes, skip: int, decimal: str | None) -> str:
    """The separator that gives the most even rows and the most numbers."""
    lines = data[: 16 * _SAMPLE_BYTES].splitlines()[skip : skip + HEAD_ROWS]
    lines = [
        line for line in lines if line.strip() and not re.match(rb"[#%]+ (?!of )", line)
    ] or lines
    if _is_one_column([line.decode(errors="replace") for line in lines[:200]], decimal):
        return "\t"
    # Settings above the table may be written in another way, so the lines of numbers decide.
    runs = groupby(range(len(lines)), lambda i: bool(re.match(rb'[\s,;"]*[-+.]?[0-9]', lines[i])))
    run = max((list(run) for numbers, run in runs if numbers), key=len, default=[])
    if len(run) >= 3:
        lines = lines[max(0, run[0] - 1) : run[-1] + 1]
    sizes = np.cumsum([len(line) for line in lines[:200]])
    sample = b"\n".join(lines[: max(6, int(np.searchsorted(sizes, _SAMPLE_BYTES // 4)))])
    scores = {separator: _score(sample, separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else "\t"


def _is_one_column(lines: Sequence[str], decimal: str | None) -> bool:
    """Whether the commas in `x / 1,5 / 2,25` are decimal marks."""
    if not lines or any(kind_of(line) is Kind.WORD for line in lines[1:]):
        return False
    spaced = {line.split()[-1] for line in lines[1:] if " " in line.strip()}
    if spaced and ((len(spaced) > 1 and " " in lines[0].strip()) or spaced.pop()[0].isdigit()):
        return False  # only a unit may follow a space
    if kind_of(lines[0]) is Kind.NUMBER:
        return decimal == "," and " " not in lines[0].strip()
    return len(lines) > 1 and not re.search(r"[,;|\t]", lines[0])


def _score(sample: bytes, separator: str) -> float:
    rows: list[Row] = []
    with suppress(InputError):  # the sample may end inside a quoted value
        rows.extend(row for row in _rows(*_without_padding(sample, separator), 0) if row.filled)
    widths = Counter(len(row.cells) for row in reversed(rows) if len(row.cells) > 1)
    if not widths:
        return 0.0
    width, count = widths.most_common(1)[0]
    even = [row for row in rows if len(row.cells) == width]
    kinds = Counter(kind_of(cell) for row in even for cell in row.cells)
    values = kinds[Kind.NUMBER] + kinds[Kind.QUANTITY]
    numbers = values / max(1, values + kinds[Kind.WORD])
    lone_numbers = sum(len(r.cells) == 1 and kind_of(r.cells[0]) is Kind.NUMBER for r in rows)
    if lone_numbers >= count and len(rows) > 1 and rows[-1].line > even[-1].line:
        return 0.0  # one column under a name such as "Load, kN"
    if separator not in (" ", _ALIGNED):
        return count / len(rows) + numbers / 2
    # Spaces also occur inside names and words, so they need better evidence.
    joined = sum(bool(re.search(r"[;|]|[^0-9],|,[^0-9]|,$|,.*,", c)) for c in even[-1].cells)
    return count / len(rows) + numbers / 2 - (0.5 if joined else 0.0) if numbers else 0.0


def _with_row_names(layout: Layout, head: Sequence[Row], data: bytes) -> Layout:
    """R quotes its row names and gives their column no place in the header."""
    heading = layout.heading
    body = [row for row in head if row.line >= heading.first_line]
    one_more = body and all(len(row.cells) == layout.width + 1 and row.cells[-1] for row in body)
    if heading.names and one_more and re.match(rb'"[^\n]*\n"', data):
        names = Row(heading.names.line, ["", *heading.names.cells])
        return replace(layout, heading=replace(heading, names=names), width=layout.width + 1)
    return layout
