"""Excel workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from shallownet.decisions import Decision
from shallownet.errors import InputError, did_you_mean
from shallownet.tables.body import Body
from shallownet.tables.cells import Kind, Row, kind_of
from shallownet.tables.grid import Grid
from shallownet.tables.layout import find_layout, head_of
from shallownet.tables.limits import MAX_SHEET_CELLS, check_shape, check_unpacked
from shallownet.tables.names import matching
from shallownet.tables.options import ReadOptions

_ENOUGH_NUMBERS = 20  # a sheet with so many holds data, however large a later one is
_VALUES = (Kind.NUMBER, Kind.QUANTITY)
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]{1,3})([0-9]{1,9})"[^<>/]*>')


def read_workbook(data: bytes, options: ReadOptions) -> Grid:
    try:
        if data.startswith(b"PK"):
            _check_size(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        name, others = _choose_sheet(book, options)
        cells = _cells(book, name, with_merged=b"opendocument" not in data[:100])
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"It can't be opened as a workbook ({error}). If it is damaged or has a password, "
            "save it again; if it is an archive, unpack it."
        ) from error

    layout = find_layout(head_of(_rows(cells, options.skip)), options, "row")
    grid = Body(layout, options, "row").gather(_rows(cells, options.skip))
    if others:
        evidence = f"No other is more like a table of data. The others are {others}."
        undo = {"sheet": others[0]}
        grid.skipped.insert(0, Decision("sheet", f"Read the sheet {name!r}.", evidence, undo))
    return grid


def _rows(cells: list[list[Any]], skip: int = 0) -> Iterator[Row]:
    for line, values in enumerate(cells[skip:], skip + 1):
        yield Row(line, [_text(value) for value in values])


def _check_size(data: bytes) -> None:
    """The sheet is held as a full rectangle, so one far-off cell could exhaust memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_unpacked(sum(part.file_size for part in archive.infolist()), len(data))
        for name in archive.namelist():
            if "worksheets/" in name and name.endswith(".xml"):
                last_row, letters = 0, set()
                for cell in _FILLED_CELL.finditer(archive.read(name)):
                    letters.add(cell[1])
                    last_row = max(last_row, int(cell[2]))
                check_shape(last_row, max(map(_column_number, letters), default=0), MAX_SHEET_CELLS)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _choose_sheet(book: CalamineWorkbook, options: ReadOptions) -> tuple[str, list[str]]:
    """The sheet to read, and the others that might have been meant."""
    names, sheet = book.sheet_names, options.sheet
    if isinstance(sheet, str) and (found := matching(sheet, names)):
        return found[0], []
    if str(sheet).isdecimal() and 1 <= int(str(sheet)) <= len(names):
        return names[int(str(sheet)) - 1], []
    if sheet is not None:
        hint = "Sheets count from 1. " if str(sheet).isdecimal() else ""
        raise InputError(f"There is no sheet {sheet!r}. {hint}{did_you_mean(str(sheet), names)}")
    shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    if len(shown) == 1:
        return shown[0], []
    merits = {}
    for name in shown:
        cells = book.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=100)
        if rows := [row for row in _rows(cells) if not row.is_empty]:
            counts = [sum(kind_of(cell) in _VALUES for cell in row.cells) for row in rows]
            numbers = sum(n if n > 1 else n / 4 for n in counts)  # a lone number may be a setting
            has_names = max(sum(map(options.wants, row.filled)) for row in rows)
            merits[name] = has_names, min(numbers, _ENOUGH_NUMBERS), len(rows[0].cells) > 1
    if not merits:
        raise InputError("It is empty.")
    chosen = max(merits, key=merits.__getitem__)
    return chosen, [name for name in merits if name != chosen]


def _cells(book: CalamineWorkbook, name: str, with_merged: bool) -> list[list[Any]]:
    """The sheet's values. A cell merged across rows has its value in each of them."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=with_merged)
    cells: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in (with_merged and sheet.merged_cell_ranges) or ():
        for row in cells[top + 1 : bottom + 1] if left < len(cells[0]) else ():
            row[left] = cells[top][left]
    return cells


def _text(value: object) -> str:
    """The cell as text that reads back as the same value. Excel has no integers of its own."""
    if isinstance(value, float):
        if value.is_integer() and abs(value) < 2**53:
            return str(int(value))
        text = repr(value)
        return text + "0" if text[-4:-3] == "." else text  # or 1.234 might pass for 1234
    return str(value)
