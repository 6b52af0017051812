"""Reading a table from a file, as people and programs really write them."""

import gzip
import io
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shallownet.decisions import Decision, announce, decide
from shallownet.errors import InputError, notice
from shallownet.files import PathLike
from shallownet.tables.cells import Row, counted
from shallownet.tables.columns import Typed, typed_columns
from shallownet.tables.delimited import read_delimited
from shallownet.tables.grid import Grid
from shallownet.tables.limits import MAX_FILE_BYTES, check_unpacked
from shallownet.tables.options import ReadOptions
from shallownet.tables.roles import is_remark_name
from shallownet.tables.strings import is_number
from shallownet.tables.summaries import Label, filled_down, row_labels, summary_rows
from shallownet.tables.units import NO_UNIT, split_unit

_GROUP_COLUMNS = 4  # labels of groups stand at the left
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(
    path: PathLike,
    *,
    sheet: str | int | None = None,
    header: bool | None = None,
    skip: int = 0,
    decimal: str | None = None,
    separator: str | None = None,
    missing: Iterable[str | float] | str | float = (),
    text: Iterable[str] = (),
    as_written: Iterable[str] = (),
    categories: Mapping[str, Collection[str]] | None = None,
    columns: Iterable[str] | None = None,
) -> pd.DataFrame:
    """Read CSV, TSV, space-separated text, Excel, Parquet or MATLAB data, gzipped or not.

    The format, separator, decimal mark and header are found from the content. Titles, comments,
    rows of sums or means, footers and notes beside the table are passed over, with a notice.

    Args:
        path: A file, or a folder of Parquet files.
        sheet: A workbook's sheet, by name or counted from 1. By default, the first with data.
        header: Whether a row names the columns. Without one they are x1, x2, ...
        skip: Lines to pass over before looking for the header.
        decimal: "." or ",". The other mark may then group thousands.
        separator: One character, "tab", or "space" for any run of blanks.
        missing: More words or numbers that stand for a missing value, such as -999.
        text: Columns to keep as text. Names that the file lacks are ignored.
        as_written: Parts of the file to guess nothing about. With "top" the table starts in the
            first line, with "rows" summaries and footers are data, with "blanks" no label is
            repeated downwards, and with "sides" the cells beside the table are columns.
        categories: Text columns with their known values, which are never taken for missing.
        columns: The columns that will be used. They must hold numbers unless they are in `text`
            or `categories`. The others are returned too, as text if they hold a fault or codes
            such as 007.

    Returns:
        A DataFrame of shape (rows, columns) with text names, and NaN for missing values. Its
        `attrs` hold "units" (by column), "decimal" (the file's mark, or None) and "skipped".

    Raises:
        InputError: The file can't be read, or a value is ambiguous or a stray word among numbers.
    """
    options = ReadOptions.of(
        sheet=sheet,
        header=header,
        skip=skip,
        decimal=decimal,
        separator=separator,
        missing=missing,
        text=text,
        as_written=as_written,
        categories=categories,
        columns=columns,
    )
    return read_file(path, options)


def read_file(path: PathLike, options: ReadOptions) -> pd.DataFrame:
    with reading(path):
        return as_frame(_read_grid(Path(path).expanduser(), options), options)


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    """Whatever goes wrong within this block becomes one message that names the file."""
    try:
        yield
    except InputError as error:
        raise InputError(f"Can't read {path}. {error}") from error.__cause__
    except OSError as error:
        raise InputError(f"Can't read {path}. {error.strerror or error}.") from error
    except MemoryError:
        raise InputError(
            f"Can't read {path}. It does not fit in memory. Save it as Parquet, which is "
            "streamed, or keep fewer rows or columns."
        ) from None


def as_frame(grid: Grid, options: ReadOptions) -> pd.DataFrame:
    """Name the columns, give them types, and take out the rows of sums and means."""
    for finding in grid.skipped:
        announce(finding)
    grid = _named(grid, options)
    typed = _as_meant(grid, options) if grid.by_hand else typed_columns(grid, options)
    for sentence in typed.notes:
        notice(sentence)
    names, above = grid.names or [], grid.units or []
    units = {
        name: in_cells or (unit if is_number(column) else "") or split_unit(name)[1]
        for name, unit, in_cells, column in zip(
            names, above, typed.units, typed.columns, strict=True
        )
    }
    grid.columns.clear()  # frees the file's text before the columns are copied
    frame: pd.DataFrame = pa.table(typed.columns, names=names).to_pandas(date_as_object=False)
    frame.attrs = {
        "units": {name: unit for name, unit in units.items() if unit not in NO_UNIT},
        "decimal": typed.decimal if grid.separator else None,
        "skipped": [getattr(finding, "action", finding) for finding in grid.skipped],
        **({"scalars": grid.scalars} if grid.scalars else {}),
    }
    return frame


def _as_meant(grid: Grid, options: ReadOptions) -> Typed:
    """The typed columns, without the summaries, and with the labels that were written only once."""
    labels = row_labels(grid.columns)  # a summary's label is no fault in a column of numbers
    typed = typed_columns(_blanked(grid, labels), options)
    names, rest = grid.names or [], replace(grid, columns=list(grid.columns))
    rows = summary_rows(typed.columns, labels)
    if "rows" in options.as_written:
        numeric = [
            j
            for j, name in enumerate(names)
            if is_number(typed.columns[j]) and options.needs_numbers(name)
        ]
        in_the_way = [row for row in rows if row in labels and labels[row].column in numeric]
        rest = _blanked(grid, {row: labels[row] for row in in_the_way})
    elif rows:
        first = Row(
            0, [str(column[rows[0]]) for column in grid.columns if column[rows[0]].is_valid]
        )
        action = f"Skipped {counted(len(rows), 'row')} of summaries, starting with {first.shown}."
        evidence = "The numbers are the sums, means or spreads of the rows above."
        grid.skipped.append(Decision("summaries", action, evidence, options.undo("rows")))
        announce(grid.skipped[-1])
        rest = rest.without(rows)

    n_filled, values = 0, replace(grid, columns=typed.columns).without(rows)
    for j, name in enumerate([] if "blanks" in options.as_written else names[:-1][:_GROUP_COLUMNS]):
        is_leading = n_filled == j or not is_number(typed.columns[j])
        if not is_leading or is_remark_name(name) or options.is_target(name):
            continue
        if full := filled_down(rest.columns[j], values.columns[j]):
            rest.columns[j], n_filled = full, n_filled + 1
            action = f"In {name!r}, took each empty cell to repeat the value above it."
            evidence = "Each of its labels or settings is written once, at the head of its rows."
            decide(Decision("filled down", action, evidence, options.undo("blanks"), column=name))
    return typed_columns(rest, options) if labels or rows or n_filled else typed


def _blanked(grid: Grid, labels: Mapping[int, Label]) -> Grid:
    columns = list(grid.columns)
    for j in {label.column for label in labels.values()}:
        is_label = np.zeros(len(columns[j]), dtype=bool)
        is_label[[row for row in labels if labels[row].column == j]] = True
        columns[j] = pc.if_else(is_label, "", columns[j])
    return replace(grid, columns=columns)


def _read_grid(path: Path, options: ReadOptions) -> Grid:
    if path.is_dir():
        from shallownet.tables.parquet import ParquetTable

        return ParquetTable(path).grid()
    data = _read_bytes(path)
    if data.startswith(_WORKBOOK_SIGNATURES):
        from shallownet.tables.sheets import read_workbook

        return read_workbook(data, options)
    if options.sheet is not None:
        raise InputError("It is not a workbook, so it has no sheets to choose from.")
    if data.startswith(b"PAR1") and (data.endswith(b"PAR1") or b"\0" in data):
        from shallownet.tables.parquet import ParquetTable

        return ParquetTable(data).grid()
    if (data.startswith(b"MATLAB") or path.suffix.lower() == ".mat") and b"\0" in data:
        from shallownet.tables.matfile import read_matfile

        return read_matfile(data)
    return read_delimited(data, options)


def _read_bytes(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"It is over the limit of {MAX_FILE_BYTES >> 30} GB. Split it.")
    data = path.read_bytes()
    if not data.startswith(b"\x1f\x8b"):
        return data
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(data)) as stream:
            while block := stream.read(1 << 22):
                unpacked.write(block)
                check_unpacked(unpacked.tell(), len(data))
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"Its gzip data are damaged or cut short ({error}).") from error
    return unpacked.getvalue()


def _named(grid: Grid, options: ReadOptions) -> Grid:
    """Give every column a name of its own, and drop those with neither name nor values."""
    if not grid.columns or not len(grid.columns[0]):
        raise InputError("It has no rows of data. If its only row is data, set --no-header.")
    given = grid.names or [""] * len(grid.columns)
    used = [j for j, name in enumerate(given) if name.strip() or not _is_blank(grid.columns[j])]
    if not used:
        raise InputError("It is empty.")
    if grid.names is None:
        # An empty column between others keeps its number, so names hold from file to file.
        names = {j: f"x{j - used[0] + 1}" for j in range(used[0], used[-1] + 1)}
        filled = set(used)
        names = {j: name for j, name in names.items() if j in filled or options.wants(name)}
    else:
        names = {j: given[j] if given[j].strip() else f"unnamed {j - used[0] + 1}" for j in used}
    grid.columns = [grid.columns[j] for j in names]
    grid.units = [grid.units[j] if grid.units else "" for j in names]

    taken, copies = set(names.values()), Counter[str]()
    for j, name in names.items():
        copies[name] += 1
        if copies[name] > 1:
            while f"{name}_{copies[name]}" in taken:
                copies[name] += 1
            names[j] = f"{name}_{copies[name]}"
            if options.wants(name) and not options.wants(names[j]):
                raise InputError(f"Several columns are named {name!r}. Rename all but one.")
            notice(f"Several columns are named {name!r}: column {j + 1} is now {names[j]!r}.")
    grid.names = list(names.values())
    return grid


def _is_blank(column: Any) -> bool:
    if pa.types.is_string(column.type):
        return bool(pc.all(pc.equal(pc.utf8_trim_whitespace(column), "")).as_py())
    return bool(column.null_count == len(column))
