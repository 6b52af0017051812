"""Where results go, and writing a table so that a spreadsheet runs none of its text."""

import csv
import io
import os
import re
from collections.abc import Callable, Iterable
from itertools import chain, count
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from shallownet.errors import InputError
from shallownet.files import PathLike, atomic_writer, check_output

# What a spreadsheet would run as a formula. A plain signed number is harmless.
_FORMULA = re.compile(r"\s*(?![+-][\d.,]*(?:[eE][+-]?\d+)?$)[=+\-@]|[\t\r]")
_PARQUET = (".parquet", ".pq")
_OTHER_FORMATS = (".xls", ".xlsm", ".ods", ".json", ".mat", ".gz", ".zip")
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LENGTH = 1_048_576, 16_384, 32_767  # Excel's limits
_LONGEST_STEM = 200  # most file systems take names of 255 bytes


def check_table_path(
    path: PathLike, kind: str, is_earlier: Callable[[list[str]], bool], overwrite: bool = False
) -> None:
    """`files.check_output` for a table. `is_earlier` judges an existing one by its column names."""
    if Path(path).suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"Can't write {path}. End its name with .csv, .xlsx or .parquet.")
    check_output(path, kind, lambda file: is_earlier(_names_in(file) or [""]), overwrite)


def spare_path(path: PathLike) -> str:
    """The path if it is free, or else a free one beside it, such as m.interrupted.json."""
    given = Path(path)
    marks = ("interrupted" if i == 1 else f"interrupted-{i}" for i in count(1))
    beside = (given.with_stem(f"{given.stem[:_LONGEST_STEM]}.{mark}") for mark in marks)
    free = (option for option in chain([path], beside) if not Path(option).expanduser().exists())
    return os.fspath(next(free))


def write_table(blocks: Iterable[pd.DataFrame], path: PathLike) -> None:
    """Write one table, given in blocks of rows. Any suffix but .xlsx and .parquet means CSV."""
    suffix = Path(path).suffix.lower()
    write = (
        _write_parquet if suffix in _PARQUET else _write_sheet if suffix == ".xlsx" else write_csv
    )
    with atomic_writer(path) as file:
        write(blocks, file)


def write_csv(blocks: Iterable[pd.DataFrame], file: BinaryIO) -> None:
    def inert(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value

    for i, block in enumerate(blocks):
        table = block.rename(columns=inert)
        for name, column in table.items():
            if column.dtype.kind == "O":
                table[name] = column.astype(object).map(inert)
            elif column.dtype.kind == "f" and column.hasnans and column.abs().max() < 2**53:
                table[name] = column.convert_dtypes()  # a gap has turned 7 into 7.0
        table.to_csv(file, index=False, header=not i, lineterminator="\n")


def _write_parquet(blocks: Iterable[pd.DataFrame], file: BinaryIO) -> None:
    import pyarrow as pa
    import pyarrow.parquet

    writer = None
    try:
        for block in blocks:
            table = pa.Table.from_pandas(block, writer and writer.schema, preserve_index=False)
            writer = writer or pyarrow.parquet.ParquetWriter(file, table.schema)
            writer.write_table(table)
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise InputError(f"Parquet needs one type in each column: {error}. Write CSV.") from error
    finally:
        if writer is not None:
            writer.close()


def _write_sheet(blocks: Iterable[pd.DataFrame], file: BinaryIO) -> None:
    import xlsxwriter

    def write_text(sheet: Any, row: int, column: int, text: str, *_: Any) -> int:
        if len(text) > _CELL_LENGTH:
            raise InputError(f"Data row {row} has more text than a cell can hold. Write CSV.")
        return int(sheet.write_string(row, column, text)) if text else 0

    settings = {"nan_inf_to_errors": True, "remove_timezone": True, "constant_memory": True}
    book = xlsxwriter.Workbook(
        packed := io.BytesIO(), settings | {"default_date_format": "yyyy-mm-dd hh:mm:ss"}
    )
    sheet, row = book.add_worksheet(), 0
    sheet.add_write_handler(str, write_text)
    sheet.freeze_panes(1, 0)
    try:
        for block in blocks:
            if row + len(block) >= _SHEET_ROWS or block.shape[1] > _SHEET_COLUMNS:
                raise InputError("The table is too large for a sheet. Write .csv or .parquet.")
            if not row:
                sheet.write_row(0, 0, list(block), book.add_format({"bold": True}))
                for j, name in enumerate(block):
                    sheet.set_column(j, j, min(max(len(name) + 2, 19), 40))
            for cells in block.astype(object).where(block.notna(), None).to_numpy().tolist():
                sheet.write_row(row := row + 1, 0, cells)
    except TypeError as error:
        raise InputError(f"Data row {row} can't go into a sheet: {error}. Write CSV.") from error
    book.close()
    file.write(packed.getbuffer())


def _names_in(path: Path) -> list[str]:
    """The first row of an existing table, or nothing if it is none."""
    suffix = path.suffix.lower()
    if suffix in _PARQUET:
        import pyarrow.parquet

        try:
            return list(pyarrow.parquet.read_schema(path).names)
        except ValueError:
            return []
    if suffix == ".xlsx":
        from python_calamine import CalamineError, CalamineWorkbook

        try:
            with CalamineWorkbook.from_path(path) as book:
                rows = book.get_sheet_by_index(0, load_merged_cells=False).to_python(nrows=1)
                alone = len(book.sheet_names) == 1  # a further sheet is the user's work
                return list(map(str, rows[0])) if rows and alone else []
        except CalamineError:
            return []
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        try:
            return next(csv.reader([file.readline(1 << 20)]), [])
        except csv.Error:
            return []
