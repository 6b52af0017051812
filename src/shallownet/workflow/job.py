"""A fit that is ready to run: its table read and prepared, and its options checked against it."""

import os
import re
from collections.abc import Collection
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from shallownet.decisions import Decision, announce
from shallownet.errors import InputError, notice
from shallownet.tables.blocks import is_path, long_parquet
from shallownet.tables.cells import counted
from shallownet.tables.dates import times_of
from shallownet.tables.names import columns_named, find_column, fits_pattern, is_pattern
from shallownet.tables.prepare import Prepared, prepare
from shallownet.tables.source import prepare_table, read_source
from shallownet.tables.units import same_unit, units_of
from shallownet.workflow.options import LAYOUT, Options
from shallownet.workflow.reading import check_reading, columns_of, weights_of, without_rows
from shallownet.workflow.records import prepared_for_dynamic

if TYPE_CHECKING:
    from shallownet.families.candidate import Family


@dataclass(frozen=True, eq=False)
class Job:
    """What will be fitted. Tables here are indexed by data row, counted from 0.

    Attributes:
        options: as they were given.
        source: the file's path, or None for a table in memory.
        table: every row and column, as read. For a streamed file, a random sample of the rows.
        data: the inputs `X`, the targets `y` and the `task`, in the rows that take part.
        labels: the index of a table in memory, if that tells its rows apart.
        notes: what was noticed in reading and preparing.
        decisions: the guesses among those, each with its undo.
    """

    options: Options
    source: str | None
    table: pd.DataFrame
    data: Prepared
    labels: pd.Index | None = None
    notes: list[str] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)

    def column(self, name: str | None) -> pd.Series | None:
        """The column that an option names, in the rows that take part."""
        if name is None:
            return None
        return self.table[find_column(name, self.table.columns)].loc[self.data.X.index]

    def with_rows(self, kept: pd.Series) -> "Job":
        """With only the flagged ones of the rows that take part."""
        by_row = {key: rows for key, rows in vars(self.data).items() if hasattr(rows, "loc")}
        parts = {key: rows[kept] for key, rows in by_row.items() if len(rows)}
        return replace(self, data=replace(self.data, **parts))

    def with_complete_rows(self) -> "Job":
        """Without the rows that lack a target, which only a curve can use."""
        complete = pd.DataFrame(self.data.y).notna().all(axis=1)
        if not complete.any():
            raise InputError("No row has a value for every target. For one curve, set --curve.")
        if not complete.all():
            notice(f"Dropped {counted(int((~complete).sum()), 'row')} that lack a target.")
        return self if complete.all() else self.with_rows(complete)

    @property
    def ignored(self) -> list[str]:
        return _ignored(self.table.columns, self.options)

    @property
    def labelled_rows(self) -> pd.Index:
        """The rows that take part, as the caller's own table labels them."""
        return self.data.X.index if self.labels is None else self.labels[self.data.X.index]

    @property
    def given_units(self) -> dict[str, str]:
        """Those that the options set, by column. They overrule the table's own."""
        given = self.options.units.items()
        return {find_column(name, self.table.columns): unit for name, unit in given}

    @property
    def weights(self) -> pd.Series | None:
        column = self.column(self.options.weights)
        return None if column is None else weights_of(column)

    @cached_property
    def order(self) -> pd.Series | None:
        """The rows' times, if the option `order` names a column."""
        if (column := self.column(self.options.order)) is None:
            return None
        if column.hasnans:
            row = column.index[column.isna()][0] + 1
            raise InputError(f"Column {column.name!r}, data row {row}: the time is missing.")
        return times_of(self.table.loc[column.index], column.name)


def read(data: Any, options: Options, may_stream: bool = True) -> Job:
    """Read and prepare a table. Decisions go to `notice`."""
    source = os.fspath(data) if is_path(data) else None
    reading = {name: value for name, value in options.given.items() if name in LAYOUT}
    data = check_reading(data, reading)
    # As text, a column that only labels rows keeps its codes, and a stray word does no harm.
    text = _spellings(*options.ignore, *options.text, options.group, options.blocks)
    reading |= {"text": text, "missing": options.missing}
    left_side = re.split("[~=]", options.formula or "")[0]
    reading["targets"] = _spellings(*options.target, *re.findall(r"`(.+?)`", left_side))
    reading["targets"] += re.findall(r"\w+", left_side)
    reading["inputs"] = _spellings(*options.inputs)
    may_stream = may_stream and _can_stream(options)
    if source is not None and may_stream and (parquet := long_parquet(source)):
        from shallownet.selection.policy import COMPARISON_ROWS

        choices = _choices(parquet.columns, options) | {"missing_points": False}
        table, prepared = prepare_table(
            source, reading, COMPARISON_ROWS, options.random_state, **choices
        )
        job = Job(options, source, table, prepared)
    else:
        if options.formula is not None:
            reading["columns"] = []
        elif patterns := [name for name in _spellings(*options.ignore) if is_pattern(name)]:
            reading["is_unused"] = lambda column: any(fits_pattern(p, column) for p in patterns)
        elif options.inputs and options.target and not _has_patterns(options):
            named = _spellings(*options.inputs, *options.target, options.weights, options.order)
            named += _spellings(options.blocks)
            reading["is_unused"] = lambda column: not columns_named(column, named)
        whole = read_source(data, **reading)
        table = whole.reset_index(drop=True)
        labels = whole.index if source is None and whole.index.is_unique else None
        job = Job(options, source, table, _prepared(table, options), labels)
    columns_of(table.columns, [*options.text, options.group, options.order])
    stated = units_of(job.table)
    for name, unit in job.given_units.items():
        if name in stated and not same_unit(stated[name], unit):
            notice(f"The table has {name!r} in {stated[name]}, but --units says {unit or 'none'}.")
    guesses = {decision.text: decision for decision in job.data.decisions}
    for message in job.data.notes:
        announce(guesses.get(message, message))
    for name in options.given.keys() & {"loss", "transform"}:
        if job.data.task == "classification":
            raise InputError(f"--{name} is for a quantity, and {job.data.y.name!r} holds classes.")
    if (weights := job.weights) is not None and not (used := weights > 0).all():
        notice(f"Dropped {counted(int((~used).sum()), 'row')} with a weight of 0.")
        job = job.with_rows(used)
    return job


def _spellings(*names: str | None) -> list[str]:
    """What `columns_of` may take these names for, before the columns are known."""
    return [part for name in names if name for part in (name, *name.split(","))]


def _has_patterns(options: Options) -> bool:
    return any(map(is_pattern, (*options.inputs, *options.target)))


def _named_families(options: Options) -> list["Family"]:
    if not options.families:
        return []
    from shallownet.families.registry import FAMILIES  # which loads scikit-learn

    return [FAMILIES[name] for name in options.families]


def _can_stream(options: Options) -> bool:
    needs_all_rows = options.given.keys() & {"formula", "dynamic", "exclude_rows"}
    if options.noise.endswith("%") or options.curve:
        return False
    plain = not needs_all_rows and options.transform in ("auto", "none")
    return plain and all(family.streams for family in _named_families(options))


def _prepared(table: pd.DataFrame, options: Options) -> Prepared:
    if table.empty:
        raise InputError("The table has no rows.")
    if options.exclude_rows:
        table = without_rows(table, options.exclude_rows)
        count = counted(len(set(options.exclude_rows)), "row")
        notice(f"Left out {count}, as --exclude-rows asks.")
    if options.dynamic:
        return prepared_for_dynamic(table, options)
    if options.formula is not None:
        from shallownet.workflow.formula_columns import prepared_for_formula

        return prepared_for_formula(table, options)
    return prepare(table, **_choices(table.columns, options))


def _choices(columns: Collection[str], options: Options) -> dict[str, Any]:
    """The arguments of `prepare`."""
    task = options.task
    if task == "auto" and not all(f.regression for f in _named_families(options)):
        task = "classification"
    if options.families == ["equation"] or (task == "auto" and options.is_experiment):
        task = "regression"
    inputs, blocks = columns_of(columns, options.inputs), columns_of(columns, [options.blocks])
    targets, ignored = columns_of(columns, options.target), _ignored(columns, options)
    # A pattern takes only the columns that no stricter option has claimed.
    targets = _without(targets, ignored, options.target)
    inputs = _without(inputs, [*targets, *ignored], options.inputs)
    return {
        "targets": targets,
        "inputs": [*inputs, *blocks] if inputs else None,
        "ignore": ignored,
        "missing_points": options.may_be_curve(len(targets)),
        "keep": columns_of(columns, [options.weights, options.group, options.order]),
        "text": [*columns_of(columns, options.text), *blocks],
        "task": task,
    }


def _without(found: list[str], claimed: list[str], given: tuple[str, ...]) -> list[str]:
    """What was named outright stays, and so does a lone conflict: `prepare` tells of those."""
    named = _spellings(*given)
    return [name for name in found if name not in claimed or columns_named(name, named)] or found


def _ignored(columns: Collection[str], options: Options) -> list[str]:
    found = []
    for name in options.ignore:
        # With the inputs named, as in a recipe, a table may well lack a column that was ignored.
        with suppress(InputError) if options.inputs else nullcontext():
            found += columns_of(columns, [name])
    return found
