"""A table of runs: which columns are inputs, and which rows are done, waiting or failed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from shallownet.arrays import Array
from shallownet.errors import InputError, notice
from shallownet.functions import Input
from shallownet.functions.inputs import category_text
from shallownet.surrogate.arguments import by_name, resolve
from shallownet.surrogate.sheet import cell_value
from shallownet.surrogate.space import Space, declared
from shallownet.tables import roles
from shallownet.tables.cells import counted
from shallownet.tables.names import matching

MAX_INPUTS = 50
_MOST_LISTED = 10
_REMARKS = re.compile(r"(note|comment|remark)s?", re.IGNORECASE)


def columns_of(
    table: pd.DataFrame, given: Sequence[str], aims: Sequence[str], limited: Sequence[str]
) -> tuple[list[str], list[str]]:
    """The names of the inputs and of the outputs.

    `given` are the inputs, if the user named them. `aims` are the columns of the objective or the
    targets, and `limited` those of the limits.
    """
    named = list(dict.fromkeys([*aims, *limited]))
    chosen = {resolve(name, table.columns, "column") for name in given}
    roles_of = {name: roles.role_of(name, table[name]) for name in table if name not in chosen}
    usable = [name for name, role in roles_of.items() if role == "input" or name in named]
    empty = [name for name, role in roles_of.items() if role == "empty"]
    if given:
        inputs = [name for name in table if name in chosen]
    elif aims:
        inputs = _leading(table, usable, named, aims)
    elif empty and not _REMARKS.fullmatch(empty[0]):  # a plan that is yet to be run
        inputs = usable
    else:
        inputs = _leading(table, usable, usable[-1:], usable[-1:])
    numeric = [name for name in usable if name not in inputs and table[name].dtype.kind in "iuf"]
    outputs = [name for name in named if name not in inputs] if aims else numeric or empty
    if not (0 < len(inputs) <= MAX_INPUTS and 0 < len(outputs) <= MAX_INPUTS):
        raise InputError(
            f"The table needs 1 to {MAX_INPUTS} inputs and 1 to {MAX_INPUTS} outputs, but it has "
            f"{len(inputs)} and {len(outputs)}: {inputs[:8]} and {outputs[:8]}. "
            "Name the inputs with --inputs (inputs= in Python)."
        )
    if not given:
        notice(f"Took {', '.join(inputs)} as the inputs. If that is wrong, name them.")
    elif unused := list(takewhile(lambda name: name not in outputs, usable)):
        notice(f"Left out {', '.join(unused)}. To vary a column, name it among the inputs.")
    return inputs, outputs


def _leading(
    table: pd.DataFrame, usable: list[str], named: Sequence[str], aims: Sequence[str]
) -> list[str]:
    """Inputs stand before outputs, and rows that are yet to be run have only inputs."""
    last = max(map(usable.index, named), default=0)
    unnamed = [j for j in range(last) if usable[j] not in named]
    if not unnamed:  # the outputs come first
        return usable[last + 1 :] or [name for name in usable[:last] if name not in aims]
    waiting = table[usable[last]].isna() & table[usable[unnamed[0]]].notna()
    if not waiting.any():
        return usable[: unnamed[-1] + 1]
    filled = [j for j in range(last) if table[usable[j]][waiting].notna().all()]
    return [usable[j] for j in filled if j <= unnamed[-1] or usable[j] not in aims]


@dataclass(frozen=True, eq=False)
class Runs:
    """The rows of a table of runs, as numbers.

    Attributes:
        x: (n, d) inputs.
        columns: the inputs and outputs by name. An output is NaN where it has no value.
        failed: (n,) flags of the runs that were tried, and failed for some output.
        done: (n,) flags of those with every output.
        numbers: (n,) each run's data row in the table, counted from 1.
    """

    space: Space
    x: Array
    columns: dict[str, Array]
    failed: Array
    done: Array
    numbers: Array

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        names: Sequence[str],
        outputs: Sequence[str],
        bounds: Mapping[str, Any] | None,
        fixed: Mapping[str, Any] | None,
        whole: Any,
        log: Any,
    ) -> "Runs":
        bounds, fixed = by_name(bounds, names, "bounds"), by_name(fixed, names, "fixed")
        allowed = bounds | {name: [value] for name, value in fixed.items()}
        inputs = [_described(name, table[name], allowed.get(name)) for name in names]
        space = Space.of(inputs, bounds, fixed, whole, log)
        x = np.column_stack([each.numbers(table[each.name]) for each in inputs])
        y = np.column_stack([results_in(name, table[name]) for name in outputs])
        used = ~(np.isnan(x).all(axis=1) & np.isnan(y).all(axis=1))
        if (gaps := np.flatnonzero(used & ~np.isfinite(x).all(axis=1))).size:
            shown = ", ".join(map(str, gaps[:_MOST_LISTED] + 1))
            notice(
                f"Passed over {counted(len(gaps), 'run')} with an empty input: data row {shown}."
            )
            used[gaps] = False
        x, y = x[used], y[used]
        failed = np.isinf(y).any(axis=1)
        y = np.where(np.isinf(y), np.nan, y)
        columns = dict(zip([*names, *outputs], np.c_[x, y].T, strict=True))
        return cls(space, x, columns, failed, np.isfinite(y).all(axis=1), 1 + np.flatnonzero(used))

    @property
    def waiting(self) -> Array:
        return np.asarray(~self.done & ~self.failed)


def results_in(name: str, column: pd.Series) -> Array:
    try:
        return Input(name).numbers(column.astype(object).map(cell_value))
    except InputError as error:
        raise InputError(
            f"{error} Write 'failed' for a run without a result, and leave the cell empty "
            "for one not yet made."
        ) from None


def _described(name: str, column: pd.Series, allowed: Any) -> Input:
    """What the table and the bounds together say of an input."""
    known, seen = declared(name, allowed), column.dropna()
    if seen.empty:
        return known
    if seen.dtype.kind not in "iuf":
        if allowed is not None and not known.categories:
            return Input(name)  # numbers were promised, so the stray word is reported
        labels = [*map(category_text, seen.unique())]
        new = [each for each in known.categories if not matching(each, labels)]
        return replace(known, categories=tuple(dict.fromkeys([*labels, *new])))
    if known.categories:
        labels = [*known.categories, *map(category_text, seen.unique().tolist())]
        return replace(known, categories=tuple(dict.fromkeys(labels)))
    whole = roles.is_whole(seen)
    return Input(name, float(seen.min()), float(seen.max()), float(seen.mean()), whole=whole)
