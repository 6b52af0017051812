"""How much a file may ask for. A small compressed or sparse file can describe a vast table."""

from shallownet.errors import InputError

MAX_FILE_BYTES = 8 << 30
MAX_COLUMNS = 20_000
MAX_CELLS = 1_000_000_000
MAX_SHEET_CELLS = 50_000_000
MAX_EXPANSION = 200
ALWAYS_UNPACKED_BYTES = 256 << 20
#: Rows on disk are read so many at a time.
READ_ROWS = 65_536


def unpacked_limit(packed_bytes: int) -> int:
    return min(max(ALWAYS_UNPACKED_BYTES, MAX_EXPANSION * packed_bytes), MAX_FILE_BYTES)


def check_unpacked(unpacked_bytes: int, packed_bytes: int) -> None:
    if unpacked_bytes > (limit := unpacked_limit(packed_bytes)):
        raise InputError(
            f"It unpacks to more than {limit >> 20:,} MB, the limit for a file of its size. "
            "If you trust it, unpack it or save it as CSV first."
        )


def check_shape(rows: int, columns: int, max_cells: int = MAX_CELLS) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"It has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Each row should be one observation."
        )
    if rows * columns > max_cells:
        raise InputError(
            f"It spans {rows:,} rows and {columns:,} columns, and the limit is {max_cells:,} "
            "cells. Remove stray cells and unused columns, or split the file."
        )
