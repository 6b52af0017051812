"""Parquet data, a file or a folder: read whole, in blocks or as a sample."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from shallownet.errors import InputError
from shallownet.files import PathLike
from shallownet.tables import limits
from shallownet.tables.grid import Grid
from shallownet.tables.limits import check_shape

_UNNAMED_INDEX = ("__index_level_", "__null_dask_index__")
_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}


class ParquetTable:
    """The parts in the order of their numbers, with `key=value` folders as the first columns.

    Attributes:
        columns: The names. Those in `index_columns` were the index of a pandas table.
        pieces: (part, row group) pairs, which can be read apart from each other.
    """

    def __init__(self, source: PathLike | bytes) -> None:
        with _as_input_error():
            self._parts = [source] if isinstance(source, bytes) else _parts(Path(source))
            metadata = [_open(part).metadata for part in self._parts]
            schemas = [each.schema.to_arrow_schema() for each in metadata]
            for part, other in zip(self._parts, schemas, strict=True):
                if differing := sorted(set(other.names) ^ set(schemas[0].names)):
                    raise InputError(
                        f"{self._parts[0]!s} and {part!s} differ in the columns {differing}."
                    )
            stored = pa.unify_schemas(schemas, promote_options="permissive")
            self._keys, key_fields = _partition_keys(source, self._parts, stored)
        self.n_rows = sum(each.num_rows for each in metadata)
        self.pieces = [(i, j) for i, m in enumerate(metadata) for j in range(m.num_row_groups)]
        fields = [f for f in (*key_fields, *stored) if not f.name.startswith(_UNNAMED_INDEX)]
        self.skipped = [
            f"Left out column {field.name!r}: its type, {field.type}, is no number or text."
            for field in fields
            if pa.types.is_nested(field.type)
        ]
        self._types = {f.name: f.type for f in fields if not pa.types.is_nested(f.type)}
        index = (schemas[0].pandas_metadata or {}).get("index_columns", [])
        self.index_columns = [name for name in self._types if name in index]
        self.columns = sorted(self._types, key=lambda name: name not in index)  # target stays last

    def batches(
        self, columns: Sequence[str] | None = None, pieces: Sequence[tuple[int, int]] | None = None
    ) -> Iterator[Any]:
        """Arrow tables of at most READ_ROWS rows, with numbers, text and dates only."""
        names = list(self.columns if columns is None else columns)
        groups: dict[int, list[int]] = {}
        for part, group in self.pieces if pieces is None else pieces:
            groups.setdefault(part, []).append(group)
        for part, numbers in groups.items():
            keys = self._keys[part]
            with _as_input_error(), _open(self._parts[part]) as file:
                stored = [name for name in names if name not in keys]
                for batch in file.iter_batches(limits.READ_ROWS, numbers, stored, False):
                    arrays = [
                        pa.repeat(keys[n], len(batch)) if n in keys else batch[n] for n in names
                    ]
                    typed = (a.cast(self._types[n]) for a, n in zip(arrays, names, strict=True))
                    yield pa.table(list(map(_simple, typed)), names=names)

    def blocks(self, columns: Sequence[str] | None = None) -> Iterator[pd.DataFrame]:
        """The batches as DataFrames, indexed by their rows in the whole table."""
        start = 0
        for batch in self.batches(columns):
            yield batch.to_pandas(use_threads=False).set_axis(range(start, start + len(batch)))
            start += len(batch)

    def grid(self, batches: Sequence[Any] | None = None) -> Grid:
        """Those batches, or the whole table."""
        if batches is None:
            check_shape(self.n_rows, len(self.columns))
            batches = list(self.batches())
        columns = pa.concat_tables(batches).columns if batches else []
        units = ["s" if pa.types.is_duration(self._types[name]) else "" for name in self.columns]
        return Grid(list(self.columns), columns, units=units, skipped=list(self.skipped))

    def sample(self, n_rows: int, rng: np.random.Generator) -> tuple[Grid, Any, set[str]]:
        """Random rows in their order, their numbers, and the columns that are all finite numbers
        in the whole table."""
        chosen = np.sort(rng.choice(self.n_rows, min(n_rows, self.n_rows), replace=False))
        picked, finite, start = [], set(self.columns), 0
        for batch in self.batches():
            first, last = np.searchsorted(chosen, [start, start + len(batch)])
            picked.append(batch.take(chosen[first:last] - start))
            finite = {name for name in finite if _is_finite(batch[name])}
            start += len(batch)
        return self.grid(picked), chosen, finite


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"It can't be read as Parquet: {error}") from error


def _open(part: str | bytes) -> Any:
    source = pa.BufferReader(part) if isinstance(part, bytes) else part
    return pq.ParquetFile(source, buffer_size=2**20, pre_buffer=False)


def _parts(path: Path) -> list[Any]:
    def natural(part: Path) -> list[str]:
        return [s.zfill(20) if s.isdigit() else s for s in re.split(r"(\d+)", str(part))]

    path = path.expanduser().resolve()
    if not path.is_dir():
        return [str(path)]
    parts = [
        str(part)
        for part in sorted(path.rglob("*"), key=natural)
        if part.suffix.lower() in (".parquet", ".pq", ".parq", "")
        and not any(name.startswith((".", "_")) for name in part.relative_to(path).parts)
        and part.is_file()
        and (part.suffix or _starts_as_parquet(part))
    ]
    if not parts:
        raise InputError("It is a folder without .parquet files. Name a file instead.")
    return parts


def _starts_as_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _partition_keys(source: Any, parts: list[Any], stored: Any) -> tuple[list[Any], list[Any]]:
    """For each part, the values in its `key=value` folders; and the fields of those keys."""
    if isinstance(source, bytes) or not (folder := Path(source).expanduser().resolve()).is_dir():
        return [{}], []
    dataset = ds.dataset(parts, partitioning="hive", partition_base_dir=str(folder))
    fields = [field for field in dataset.schema if field.name not in stored.names]
    found = [ds.get_partition_keys(part.partition_expression) for part in dataset.get_fragments()]
    keys = [{field.name: each.get(field.name) for field in fields} for each in found]
    for j, field in enumerate(fields):
        with suppress(pa.ArrowException):  # Arrow itself recognizes only whole numbers
            if pa.types.is_string(field.type):
                pa.array([each[field.name] for each in keys]).cast(pa.float64())
                fields[j] = field.with_type(pa.float64())
    return keys, fields


def _simple(column: Any) -> Any:
    kind, types = column.type, pa.types
    if types.is_duration(kind):
        return pc.divide(column.cast(pa.int64()).cast("float64", False), _PER_SECOND[kind.unit])
    if types.is_integer(kind) or types.is_temporal(kind) or types.is_boolean(kind):
        return column
    if types.is_floating(kind) or types.is_null(kind):
        return column.cast(pa.float64())
    if types.is_decimal(kind):  # by way of text, which rounds correctly
        return column.cast(pa.string()).cast(pa.float64())
    if types.is_dictionary(kind):
        return column
    with suppress(pa.ArrowException):
        return column.cast(pa.string())
    return pa.nulls(len(column), pa.string())  # bytes that are not text


def _is_finite(column: Any) -> bool:
    kind = column.type
    if column.null_count or not pa.types.is_primitive(kind) or pa.types.is_temporal(kind):
        return False
    return not pa.types.is_floating(kind) or bool(pc.all(pc.is_finite(column)).as_py())
