"""Reading tables too large for memory, one block of rows at a time."""

import mmap
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from shallownet.arrays import Array, row_blocks
from shallownet.errors import InputError
from shallownet.files import PathLike
from shallownet.tables import limits

if TYPE_CHECKING:
    from shallownet.tables.parquet import ParquetTable

#: The command line streams Parquet data with more rows than this.
LONG_ROWS = 1_000_000


def is_path(X: Any) -> bool:
    return isinstance(X, str | os.PathLike)


def is_dask(X: Any) -> bool:
    return hasattr(X, "__dask_graph__")


def is_mapped(X: Any) -> bool:
    return isinstance(X, np.memmap) and X.ndim == 2 and len(X) > limits.READ_ROWS


def is_streamed(X: Any) -> bool:
    """Whether X is a Parquet path, a Dask collection or a long memory-mapped array."""
    return is_path(X) or is_dask(X) or is_mapped(X)


def array_blocks(array: Any) -> Iterator[Array]:
    """Copies of the rows. The pages of a mapped file are handed back, so memory stays flat."""
    mapping = array
    while isinstance(mapping, np.ndarray):
        mapping = mapping.base
    # Pages of a copy-on-write mapping may hold the user's changes.
    release = isinstance(mapping, mmap.mmap) and getattr(array, "mode", "c") != "c"
    for rows in row_blocks(len(array), limits.READ_ROWS):
        block = np.array(array[rows])
        if release and hasattr(mmap, "MADV_DONTNEED"):
            mapping.madvise(mmap.MADV_DONTNEED)
        yield block


@dataclass(frozen=True)
class Columns:
    """Parquet data with only some of its columns as inputs, for `fit(Columns(...), "target")`.

    With `on_cluster`, Dask's workers read and keep the rows.
    """

    path: Any
    names: tuple[str, ...]
    n_rows: int = 0
    on_cluster: bool = False

    def __fspath__(self) -> str:
        return os.fspath(self.path)  # type: ignore[no-any-return]


def open_parquet(path: PathLike) -> "ParquetTable":
    from shallownet.tables.parquet import ParquetTable

    try:
        return ParquetTable(path)
    except InputError as error:
        raise InputError(
            f"{os.fspath(path)} is not a Parquet file or folder that can be streamed. {error} "
            "Read other tables with read_table."
        ) from error


def long_parquet(path: PathLike) -> "ParquetTable | None":
    try:
        is_parquet = Path(path).suffix.lower() in (".parquet", ".pq")
        if not is_parquet and not Path(path).expanduser().is_dir():
            return None
        table = open_parquet(path)
    except (InputError, OSError):  # read_table will say what is wrong with it
        return None
    return table if table.n_rows > LONG_ROWS else None
