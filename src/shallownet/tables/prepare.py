"""From a table to inputs and targets, with a note for everything decided on the way."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from pandas.api import types

from shallownet.decisions import Decision
from shallownet.errors import InputError, notices_to
from shallownet.tables import roles
from shallownet.tables.blocks import Columns
from shallownet.tables.cells import counted, listed, quoted, row_number
from shallownet.tables.dates import holds_times, is_day_count, row_times
from shallownet.tables.names import find_column, folded, usual_spellings
from shallownet.tables.options import as_strings
from shallownet.tables.units import units_of

Task: TypeAlias = Literal["regression", "classification"]

_MAX_CODES = 30  # more whole numbers than this are a count or a measurement
_ROWS_PER_CLASS = 5
_CLASS_NAME = re.compile(r"(.* )?(class|label|category|type|species|digit|cluster|group)( id)?")
_AMOUNT_NAME = re.compile(r"(.* )?(count|score|rating|quality|age|number|num|total|n)( .*)?")
_WHY_LEFT_OUT = {
    "date or time": "Such values only put the rows in order.",
    "remark": "Most cells are empty, and the others hold free text.",
    "identifier": "The values differ from row to row, and act as no quantity.",
    "rank": "The rows are sorted by the target, so their numbers would give it away.",
}


@dataclass(frozen=True)
class Prepared:
    """A table ready to fit. X, y and kept share the index of the rows that have a target.

    Attributes:
        X: The inputs, numeric or text, with NaN where a value is missing.
        y: A Series, or a DataFrame for several targets.
        task: "regression" or "classification".
        notes: One sentence or two for each decision that the user should know of.
        kept: The columns set aside by `keep`.
        units: The unit of each input and target that has one.
        times: When each row was taken, if a column of dates or timestamps says so.
        identifiers: Columns that may label groups of rows, such as a specimen measured twice.
            They are also in X, unless `inputs` leaves them out.
        stream: If the rows are a sample of a table on disk, that table, to fit to.
        decisions: The guesses among the notes, each with its undo.
    """

    X: pd.DataFrame
    y: pd.Series | pd.DataFrame
    task: Task
    notes: list[str]
    kept: pd.DataFrame
    units: dict[str, str] = field(default_factory=dict)
    times: pd.Series | None = None
    identifiers: pd.DataFrame = field(default_factory=pd.DataFrame)
    stream: Columns | None = None
    decisions: list[Decision] = field(default_factory=list)


def prepare(
    frame: pd.DataFrame,
    targets: Sequence[str] = (),
    ignore: Sequence[str] = (),
    task: Task | Literal["auto"] = "auto",
    keep: Sequence[str] = (),
    inputs: Sequence[str] | None = None,
    text: Sequence[str] = (),
    missing_points: bool = False,
) -> Prepared:
    """Choose the rows, inputs and task for a fit. `frame` is not changed.

    Args:
        frame: The table, of shape (rows, columns).
        targets: The columns to predict. By default, the last one not ignored or kept.
        ignore: Columns to leave out.
        task: "auto" decides from the target's values.
        keep: Columns that are no inputs but go with the rows, such as groups or weights.
        inputs: The only columns to use as inputs. By default, all that can be.
        text: Columns of categories, even if they look like dates, identifiers or remarks.
        missing_points: Whether a row that lacks only some targets stays, as a curve's may.
    """
    if task not in ("auto", "regression", "classification"):
        raise InputError(f"task must be 'auto', 'regression' or 'classification', not {task!r}.")
    frame = frame.rename(columns=str)
    if frame.columns.has_duplicates:
        name = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"Several columns are named {name!r}. Rename all but one.")
    targets, ignore, keep, inputs, text = (
        list(dict.fromkeys(find_column(name, frame.columns) for name in as_strings(names)))
        for names in (targets, ignore, keep, () if inputs is None else inputs, text)
    )
    units, frame.attrs = units_of(frame), {}
    units |= {name: "s" for name, kind in frame.dtypes.items() if kind.kind == "m"}
    notes: list[str] = []
    aside = {*ignore, *keep}
    if both := aside.intersection(targets):
        raise InputError(f"{min(both)!r} is the target, so it can't also be left out or set aside.")
    if both := {*targets, *ignore}.intersection(inputs):
        raise InputError(f"{min(both)!r} is an input, so it can't be the target or be left out.")
    targets = targets or [_last_column(frame, {*aside, *inputs}, text, notes)]

    used = [*(inputs or (name for name in frame if name not in {*aside, *targets})), *targets]
    columns = {name: _tidy(frame[name], name in (*inputs, *text), notes) for name in used}
    known = np.array([columns[name].notna().to_numpy() for name in targets])
    has_target = known.any(axis=0) if missing_points else known.all(axis=0)
    if not has_target.any():
        raise InputError(f"No row has a value for {listed(targets)}. Choose another --target.")
    if dropped := int((~has_target).sum()):
        notes.append(f"Dropped {counted(dropped, 'row')} without a value for {listed(targets)}.")
        columns = {name: column[has_target] for name, column in columns.items()}
        frame = frame[has_target]

    outputs = [columns[name] for name in targets]
    others = {n: columns.get(n, frame[n]) for n in frame if n not in {*targets, *ignore}}
    role = {name: roles.role_of(name, column) for name, column in others.items()}
    for name in {*inputs, *text} & role.keys():
        if role[name] == "empty" and name in inputs:
            raise InputError(f"{name!r} is empty, so it can't be an input.")
        if others[name].dtype.kind == "M" and name in inputs:
            raise InputError(
                f"{name!r} is a date or time, so it can't be an input. Use numbers, such as the "
                "elapsed time, or make categories of it with --text."
            )
        role[name] = role[name] if role[name] in ("group", "empty") else "input"
    decisions: list[Decision] = []
    if not inputs:
        offered = {name: others[name] for name in others if name not in keep}
        role |= _tested_roles(role, offered, pd.concat(outputs, axis=1), text)
        inputs, decisions = _choose_inputs(role, offered, text, notes)
    numeric = [columns[n] for n in (*inputs, *targets) if types.is_numeric_dtype(columns[n])]
    for column in numeric:
        _refuse_infinity(column)
    notes.extend(_sentinel_notes(column.dropna() for column in numeric if column.count()))
    for output in outputs:
        is_forced = task == "classification" or output.name in text
        if not (is_forced or types.is_numeric_dtype(output)) and holds_times(output.name, output):
            raise InputError(
                f"The target {output.name!r} holds dates or times. Set another --target."
            )
    chosen = _choose_task(outputs, task, notes)
    y = pd.concat(outputs, axis=1) if len(outputs) > 1 else outputs[0]
    if chosen == "classification":
        if types.is_float_dtype(y) and roles.is_whole(y) and y.abs().max() < 2**53:
            y = y.astype(np.int64)
        notes.extend(_rare_class_notes(y))
    with notices_to(notes.append):
        times = row_times([others[name] for name in others if role[name] == "date or time"])
    X = pd.DataFrame({name: columns[name] for name in inputs}, copy=False)
    units = {name: units[name] for name in (*inputs, *targets) if name in units}
    X.attrs["units"] = y.attrs["units"] = units
    groups = pd.DataFrame({name: others[name] for name in others if role[name] == "group"}, X.index)
    return Prepared(X, y, chosen, notes, frame[keep], units, times, groups, decisions=decisions)


def _last_column(frame: pd.DataFrame, aside: set[str], text: list[str], notes: list[str]) -> str:
    # A lone value is a constant beside the table.
    names = [n for n in frame if n not in aside and frame[n].count() >= min(2, len(frame))]
    while names and names[-1] not in text and _is_margin(names[-1], frame[names[-1]], len(names)):
        names.pop()
    if not names:
        raise InputError("The table has no column with values to take as the target.")
    which = "last column" if names[-1] == frame.columns[-1] else "last usable column"
    notes.append(f"Took the {which}, {names[-1]!r}, as the target. Set --target for another.")
    return str(names[-1])


def _is_margin(name: str, column: pd.Series, n_columns: int) -> bool:
    """Whether a last column only annotates the rows: with remarks, or with dates or a count
    if that leaves a target and an input among the `n_columns`."""
    if roles.is_remark(name, column):
        return True
    if types.is_numeric_dtype(column):
        is_label = roles.role_of(name, column) == "identifier" and roles.is_counter(column)
    else:
        is_label = roles.is_remark_name(name) and column.nunique() == 1
    is_date = holds_times(name, column) and not is_day_count(column)
    return n_columns > 2 and (is_label or is_date)


def _tidy(column: pd.Series, is_named: bool, notes: list[str]) -> pd.Series:
    """The column as NumPy numbers, as dates, or as text with one spelling for each value."""
    if types.is_complex_dtype(column):
        raise InputError(f"Column {column.name!r} is complex. Give each part its own column.")
    if column.dtype == object:
        column = column.infer_objects()
    if types.is_numeric_dtype(column) and not types.is_bool_dtype(column):
        if isinstance(column.dtype, np.dtype):
            return column
        whole = types.is_integer_dtype(column) and not column.hasnans
        return column.astype(np.int64 if whole else np.float64)
    if column.dtype.kind == "m":
        return column.dt.total_seconds()
    if column.dtype.kind == "M" or (not is_named and holds_times(column.name, column)):
        return column

    codes, values = pd.factorize(column)
    spellings = [str(value).strip() for value in values]
    counts: Counter[str] = Counter()
    for spelling, count in zip(spellings, np.bincount(codes[codes >= 0]).tolist(), strict=True):
        counts[spelling] += count
    usual = usual_spellings(counts)
    merged = [pair for pair in usual.items() if pair[0] != pair[1]]
    if merged:
        notes.append(
            f"In {column.name!r}, merged {counted(len(merged), 'spelling')} differing only in "
            f"letter case or spacing, such as {quoted(merged[0][0])} with {merged[0][1]!r}."
        )
    labels = np.array([*(usual[s] or None for s in spellings), None], object)  # code -1 is a gap
    return pd.Series(labels[codes], index=column.index, name=column.name)


def _tested_roles(
    role: dict[str, str], columns: dict[str, pd.Series], targets: pd.DataFrame, text: list[str]
) -> dict[str, str]:
    """The roles that change when the columns of numbers are held against the targets."""
    plain = pd.DataFrame(
        {name: column for name, column in columns.items() if role[name] in ("input", "group")},
        targets.index,
        copy=False,
    )
    changed = {}
    for name, column in columns.items():
        if name in text or not types.is_numeric_dtype(column):
            continue
        if role[name] == "identifier" or (role[name] == "date or time" and is_day_count(column)):
            may_be_label = role[name] == "identifier" or column.is_monotonic_increasing
            if not (may_be_label and roles.is_only_label(column, targets, plain)):
                changed[name] = "input"
        elif role[name] == "input" and roles.counts_rows(column):
            others = plain.drop(columns=name)
            if roles.ranks_the_target(column, targets.iloc[:, 0], others):
                changed[name] = "rank"
    return changed


def _choose_inputs(
    role: dict[str, str], columns: dict[str, pd.Series], text: list[str], notes: list[str]
) -> tuple[list[str], list[Decision]]:
    """The inputs, and a decision for each kind of column that is left out."""
    left_out = {kind: [name for name in columns if role[name] == kind] for kind in _WHY_LEFT_OUT}
    inputs = [name for name in columns if role[name] in ("input", "group")]
    if not inputs and left_out["identifier"]:
        # With nothing else to go by, the label is what was varied.
        numeric = [n for n in left_out["identifier"] if types.is_numeric_dtype(columns[n])]
        inputs.append((numeric or left_out["identifier"])[-1])
        left_out["identifier"].remove(inputs[0])

    decisions = []
    for kind, names in left_out.items():
        if not names:
            continue
        words = [name for name in names if not types.is_numeric_dtype(columns[name])]
        undo = {"text": [*text, *words]} if words else {}
        if len(words) < len(names):
            undo["inputs"] = [name for name in columns if name in inputs or name in names]
        action = f"Left out {counted(len(names), f'{kind} column')}: {listed(names)}."
        column = names[0] if len(names) == 1 else None
        decisions.append(Decision(kind, action, _WHY_LEFT_OUT[kind], undo, column=column))
    reasons = [decision.text for decision in decisions]
    if empty := [name for name in columns if role[name] == "empty"]:
        reasons.append(f"Left out {counted(len(empty), 'empty column')}: {listed(empty)}.")
    if not inputs:
        way_out = "Name one with --text, or add numbers, such as the elapsed time."
        raise InputError(" ".join(["The table has no input columns.", *reasons, way_out]))
    notes.extend(reasons)
    return inputs, decisions


def _refuse_infinity(column: pd.Series) -> None:
    if len(infinite := np.flatnonzero(np.isinf(column.to_numpy()))):
        raise InputError(
            f"Data row {row_number(column, infinite[0])}, column {column.name!r}: the value is "
            f"{column.iloc[infinite[0]]}. Correct it, or leave the cell empty if it is unknown."
        )


def _sentinel_notes(columns: Iterable[pd.Series]) -> list[str]:
    found: dict[float, dict[str, int]] = {}
    for values in columns:
        if (code := roles.sentinel(values)) is not None:
            found.setdefault(code, {})[str(values.name)] = int((values == code).sum())
    return [
        f"{code:g} stands far from the other values of {listed(list(cells))} "
        f"({counted(sum(cells.values()), 'cell')}). If it means not measured, "
        f"set --missing={code:g}."
        for code, cells in found.items()
    ]


def _rare_class_notes(y: pd.Series) -> list[str]:
    sizes = y.value_counts()
    rare = sizes[(sizes < _ROWS_PER_CLASS) & (_ROWS_PER_CLASS * sizes <= sizes.max())]
    names = listed([str(label) for label in rare.index])
    if rare.empty:
        return []
    return [
        f"Fewer than {_ROWS_PER_CLASS} rows are of the {'classes' if len(rare) > 1 else 'class'} "
        f"{names}: too few to learn from, and the error rate will hardly show it."
    ]


def _choose_task(outputs: list[pd.Series], asked: Task | Literal["auto"], notes: list[str]) -> Task:
    for y in outputs:
        if types.is_numeric_dtype(y):
            continue
        if asked == "regression" or len(outputs) > 1:
            raise InputError(
                f"The target {y.name!r} holds text such as {quoted(str(y.iloc[0]))}. Regression "
                "needs numbers, and classification takes one target at a time."
            )
    if len(outputs) > 1:
        if asked == "classification":
            raise InputError("Classification takes one target at a time.")
        return "regression"
    if asked == "regression":
        return asked

    y = outputs[0]
    classes = y.nunique()
    if asked == "auto":
        task, reason = _guess_task(y, classes)
        other = "regression" if task == "classification" else "classification"
        few = 1 < classes <= _MAX_CODES and (task == "classification" or 2 * classes <= len(y))
        close_call = few and types.is_numeric_dtype(y) and roles.is_whole(y)
        override = f" Set --task {other} if that is wrong." if close_call else ""
        notes.append(f"This is {task}: {y.name!r} {reason}.{override}")
        if task == "regression":
            return task
    if classes < 2:
        raise InputError(
            f"The target {y.name!r} is always {quoted(str(y.iloc[0]))}, and classification "
            "needs two classes. Set another --target."
        )
    if classes > 20 and 2 * classes > len(y):
        raise InputError(
            f"The target {y.name!r} has {classes:,} different values in {len(y):,} rows, too "
            "many to be classes. Set another --target, or use regression if it is a quantity."
        )
    return "classification"


def _guess_task(y: pd.Series, classes: int) -> tuple[Task, str]:
    if not types.is_numeric_dtype(y):
        return "classification", f"has {counted(classes, 'label')}"
    if classes == 1:
        return "regression", f"is always {y.iloc[0]:g}, so there is nothing to learn"
    if roles.is_whole(y):
        name = folded(str(y.name))
        if classes == 2 < len(y):
            return "classification", "has only two values"
        if _CLASS_NAME.fullmatch(name) and 2 * classes <= len(y):
            return "classification", f"has {classes} whole values and the name of a label"
        low, high = float(y.min()), float(y.max())
        codes = low in (-1, 0, 1) and high - low == classes - 1 and classes <= _MAX_CODES
        if codes and len(y) >= _ROWS_PER_CLASS * classes and not _AMOUNT_NAME.fullmatch(name):
            return "classification", f"has only the codes {low:g} to {high:g}"
    return "regression", f"is a number with {classes:,} different values"
