"""From a path or a DataFrame to rows for a fit or for a model, in memory or streamed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import numpy as np
import pandas as pd
from pandas.api import types

from shallownet.errors import InputError, notice, notices_to
from shallownet.tables import blocks
from shallownet.tables.blocks import Columns, is_path
from shallownet.tables.names import columns_named, find_column, stem_of
from shallownet.tables.options import ReadOptions, as_strings
from shallownet.tables.prepare import Prepared, prepare
from shallownet.tables.read import as_frame, read_file, reading
from shallownet.tables.units import FRACTION, require_unit, same_unit, units_of


class TableMemory(Protocol):
    """What a Model remembers of the table that it was fitted to."""

    @property
    def inputs(self) -> Sequence[Any]: ...
    @property
    def targets(self) -> Sequence[str]: ...
    @property
    def target_units(self) -> Sequence[str]: ...
    @property
    def classes(self) -> Any: ...
    @property
    def by_name(self) -> bool: ...
    @property
    def decimal(self) -> str | None: ...
    @property
    def missing(self) -> Sequence[str]: ...
    @property
    def recipe(self) -> Mapping[str, Any] | None: ...


def prepare_table(
    source: Any,
    read_options: Mapping[str, Any] | None = None,
    sample_rows: int | None = None,
    random_state: int | None = None,
    **choices: Any,
) -> tuple[pd.DataFrame, Prepared]:
    """Read a path or a DataFrame, and `prepare` it with those choices. Returns both.

    With `sample_rows`, a long Parquet table whose inputs are numbers without gaps stays on disk:
    both hold that many random rows, and `Prepared.stream` stands for all of them.
    """
    options = ReadOptions.of(**(read_options or {}))
    options = replace(options, is_unused=partial(_is_unused, choices))
    table = _long_parquet(source) if sample_rows and not options.missing else None
    if table is not None and sample_rows:
        notes: list[str] = []
        with reading(source), notices_to(notes.append):
            grid, rows, finite = table.sample(sample_rows, np.random.default_rng(random_state))
            frame = as_frame(replace(grid, place=partial(_place, rows)), options)
        frame = frame.set_axis(rows)
        data = prepare(frame, **choices)
        columns = [data.X, pd.DataFrame(data.y)][: 1 + (data.task == "regression")]
        numeric = all(types.is_numeric_dtype(kind) for each in columns for kind in each.dtypes)
        if numeric and finite >= set(data.X):
            for note in notes:
                notice(note)
            notice(
                f"Streaming {table.n_rows:,} rows. Errors are measured on a random {len(rows):,}."
            )
            return frame, replace(data, stream=Columns(source, tuple(data.X), table.n_rows))
        notice("The table has text or gaps, so it is read into memory instead of streamed.")
    frame = _read(source, options)
    return frame, prepare(frame, **choices)


def read_source(source: Any, **read_options: Any) -> pd.DataFrame:
    """`read_table` for a path. For a DataFrame, a copy with `missing` and `text` applied."""
    return _read(source, ReadOptions.of(**read_options))


def with_every_row(read_options: Mapping[str, Any]) -> dict[str, Any]:
    """The options for a table that is written back, and so must lose no row to a guess."""
    return {
        **read_options,
        "as_written": (*as_strings(read_options.get("as_written") or ()), "rows"),
    }


def read_for_model(
    source: Any, model: TableMemory, *, with_targets: bool = False, **read_options: Any
) -> pd.DataFrame:
    """A path or a DataFrame, read as the model's own table was. Other units are refused.

    Every column is returned under its own name; `model.matrix` finds the inputs among them.
    `with_targets` treats the targets in the same way, and requires them.
    """
    options = _options_for(model, with_targets, read_options)
    return _in_units_of(model, _read(source, options), with_targets)


def blocks_for_model(
    source: Any, model: TableMemory, *, with_targets: bool = False, **read_options: Any
) -> Iterator[pd.DataFrame]:
    """`read_for_model`, in several blocks if the source is a long Parquet table."""
    if (table := _long_parquet(source)) is None:
        yield read_for_model(source, model, with_targets=with_targets, **read_options)
        return
    options, start = _options_for(model, with_targets, read_options), 0
    for batch in table.batches():
        rows, notes = range(start, start + len(batch)), list[str]()
        grid = replace(table.grid([batch]), place=partial(_place, rows))
        with reading(source), notices_to(notes.append):
            frame = as_frame(grid, options)
        for note in notes * (not start):
            notice(note)
        yield _in_units_of(model, frame.set_axis(rows), with_targets)
        start = rows.stop


def _is_unused(choices: Mapping[str, Any], name: str) -> bool:
    ignore, inputs, targets, keep = (
        set(map(stem_of, as_strings(() if choices.get(key) is None else choices[key])))
        for key in ("ignore", "inputs", "targets", "keep")
    )
    others = bool(inputs and targets) and stem_of(name) not in {*inputs, *targets, *keep}
    return others or stem_of(name) in ignore


def _place(rows: Any, position: int) -> str:
    return f"row {rows[position] + 1}"


def _long_parquet(source: Any) -> Any:
    return blocks.long_parquet(source) if is_path(source) else None


def _read(source: Any, options: ReadOptions) -> pd.DataFrame:
    if is_path(source):
        return read_file(source, options)
    if hasattr(source, "to_pandas"):
        source = source.to_pandas()
    if not isinstance(source, pd.DataFrame | Mapping):
        raise InputError(f"The table must be a path or a DataFrame, not {type(source).__name__}.")
    frame = (source if isinstance(source, pd.DataFrame) else pd.DataFrame(source)).copy(deep=False)
    frame.columns = frame.columns.map(str)
    if frame.columns.has_duplicates:
        name = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"Several columns are named {name!r}. Rename all but one.")
    codes = [*options.missing, *options.missing_numbers]
    for name in frame:
        if codes and (gaps := frame[name].isin(codes)).any():
            frame[name] = frame[name].mask(gaps).infer_objects()
        if options.keeps_text(name) and frame[name].dtype.kind != "O":
            frame[name] = frame[name].convert_dtypes().astype("string").astype(object)
    return frame


def _options_for(
    model: TableMemory, with_targets: bool, read_options: dict[str, Any]
) -> ReadOptions:
    names = [each.name for each in model.inputs]
    categories = {each.name: each.categories for each in model.inputs if each.categories}
    if with_targets:
        names += model.targets
        if model.classes is not None and model.classes.dtype.kind in "OUS":
            categories[model.targets[0]] = tuple(map(str, model.classes))
    options = ReadOptions.of(**read_options, columns=names, categories=categories)
    missing = (*model.missing, *options.missing)
    as_written = options.as_written
    if "blanks" in as_strings((model.recipe or {}).get("as_written", ())):
        as_written += ("blanks",)  # or an empty cell would mean something else than in the fit
    return replace(
        options,
        missing=missing,
        as_written=as_written,
        targets=tuple(model.targets),
        usual_decimal=model.decimal,
    )


def _in_units_of(model: TableMemory, frame: pd.DataFrame, with_targets: bool) -> pd.DataFrame:
    expected = {each.name: each.unit for each in model.inputs}
    if with_targets:
        expected |= zip(model.targets, model.target_units, strict=False)
        for name in model.targets if model.by_name else ():
            find_column(name, frame.columns)
    units = units_of(frame)
    for name, unit in expected.items():
        found = columns_named(name, frame.columns)
        if len(found) != 1 or not unit or not (own := units.get(column := found[0])):
            continue
        if own == FRACTION and same_unit(unit, "%"):
            frame[column], units[column] = (frame[column] * 100).round(12), unit
        elif unit == FRACTION and same_unit(own, "%"):
            frame[column], units[column] = frame[column] / 100, unit
        require_unit(column, units[column], unit)
    frame.attrs["units"] = units
    return frame
