"""A table as the record of a dynamic system: which columns are its time, its labels and its
signals, and which rows are samples."""

import re
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from shallownet.arrays import Array
from shallownet.decisions import Decision, decide
from shallownet.errors import InputError
from shallownet.functions import Input
from shallownet.functions.sampling import JITTER, as_times
from shallownet.tables import roles
from shallownet.tables.cells import counted, listed
from shallownet.tables.dates import times_of
from shallownet.tables.names import find_column, stem_of
from shallownet.tables.prepare import Prepared
from shallownet.tables.units import units_of
from shallownet.workflow.options import LAYOUT, Options, flag
from shallownet.workflow.reading import columns_of

#: The options that go to the estimator as they are.
PASSED_ON = ("input_lags", "output_lags", "dead_time", "horizon", "max_time", "n_jobs")
_USED = {
    *(*LAYOUT, *PASSED_ON, "dynamic", "target", "inputs", "ignore", "text", "exclude_rows"),
    *("group", "order", "time_ordered", "missing", "units", "hidden", "nets", "random_state"),
    "states",
}
_STEADY_SHARE = 0.75  # of a clock's steps; the others are gaps, events and new records
#: Two clocks may count in different units, from microseconds to days.
_SECONDS = np.array([1e-6, 1e-3, 1, 60, 3600, 86_400])
#: Only where the values leave it open does a name say which column is the time.
_TIME_NAME = re.compile(r"t|k|(.* )?(time|seconds?|minutes?|hours?|days?|years?)( .*)?")


def prepared_for_dynamic(table: pd.DataFrame, options: Options) -> Prepared:
    """The signals, with their gaps, and in `kept` the columns of times and of records."""
    _refuse_unused(options)
    units, notes = units_of(table), list[str]()
    table = table.reindex(range(table.index[-1] + 1))  # an excluded row is a gap
    targets, inputs, ignore, text = (
        columns_of(table.columns, names)
        for names in (options.target, options.inputs, options.ignore, options.text)
    )
    time, group = (
        find_column(name, table.columns) if name else "" for name in (options.order, options.group)
    )
    free = [name for name in table if name not in {*targets, *inputs, *ignore, time, group}]
    role = {name: roles.role_of(name, table[name]) for name in free}
    nominee = group or next((name for name in free if role[name] == "group"), "")
    labels = table[nominee].ffill().bfill() if nominee else pd.Series(0, table.index)

    others = [name for name in free if name not in (nominee, *text)]
    numeric = [name for name in others if _is_signal(table[name])]
    if not targets and len(numeric) == 1:  # it is the target, however steadily it rises
        others.remove(numeric[0])
    clocks = _clocks(table, [time, *others] if time else others, role, labels, time)
    if not (clocks or options.time_ordered):  # uneven or repeated times deserve their error
        clocks = [name for name in others if name in numeric[:-1] and _rises(table, name, labels)]
    time = time or ("" if options.time_ordered else next(iter(clocks), ""))
    times = _times(table, time, options) if time else None
    if nominee and not group and _labels_records(table[nominee], times):
        group = nominee

    free = [name for name in free if name not in (*clocks, group)]
    signals = [name for name in free if _is_signal(table[name])]
    if not targets:
        if not signals:
            raise InputError("The table has no column with values to take as the target.")
        targets = [signals.pop()]
        notes.append(f"Took {targets[0]!r} as the target. Set --target for another.")
    if both := {*targets} & {*inputs, *ignore, time, group}:
        raise InputError(f"{min(both)!r} is the target, so it can't have another role too.")
    signals = inputs or signals

    is_blank = table[[*signals, *targets]].isna().all(axis=1)
    kept = pd.DataFrame(index=table.index)
    if group:
        kept["group"] = labels if options.exclude_rows else table[group]
    if times is not None:
        kept["time"] = times
        kept = kept[~_told_events(times, is_blank, labels if group else 0 * is_blank, options)]
    kept.attrs["names"] = {"time": time, "group": group}
    rest = [] if inputs else [name for name in free if name not in (*signals, *targets)]
    # Text that is no remark and stands in the samples is refused below, rather than lost.
    words = [n for n in rest if role[n] == "input" and table[n][~is_blank].count()]
    if unused := [name for name in rest if name not in words]:
        notes.append(f"Left out what is no signal: {listed(unused)}.")
    X, y = (_numbers(table, names, notes).loc[kept.index] for names in (signals + words, targets))
    _tell_roles(table, signals, clocks, time, group, options)
    units = {name: units[name] for name in (*X, *y) if name in units}
    return Prepared(X, y if len(targets) > 1 else y[targets[0]], "regression", notes, kept, units)


def events(times: Any, is_blank: Array, labels: Array) -> Array:
    """(n,) whether a row is a logger's event: it has no signal, and falls between the samples.

    A row without signals in a sample's place is a sample that was lost.
    """
    if not is_blank.any() or is_blank.all():
        return np.zeros(len(is_blank), dtype=bool)
    known = times.notna().to_numpy()
    seconds = pd.Series(np.nan, range(len(times)))
    seconds[known] = as_times(times[known])
    samples = seconds.mask(is_blank).groupby(labels)
    usual = samples.diff().median()
    before, after = (seconds - samples.ffill()) / usual, (samples.bfill() - seconds) / usual
    steps = pd.concat([before, after], axis=1).min(axis=1)
    is_in_place = (steps > 1 - JITTER) & ((steps - steps.round()).abs() <= JITTER)
    return np.asarray(is_blank & ~is_in_place)


def _refuse_unused(options: Options) -> None:
    allowed = {"task": "regression", "model": "linear"}
    for name, value in options.given.items():
        if name not in _USED and allowed.get(name) != value:
            raise InputError(f"{flag(name)} doesn't go with --dynamic.")
    if len(options.hidden) > 1:
        raise InputError("A dynamic model has one hidden layer, so --hidden takes one number.")


def _is_signal(column: pd.Series) -> bool:
    return bool(types.is_numeric_dtype(column.infer_objects()) and column.count())


def _steps(table: pd.DataFrame, name: str, labels: pd.Series) -> pd.Series:
    """From each value of a column of numbers or times to the next in its record."""
    times = times_of(table, name).dropna()
    return pd.Series(as_times(times), times.index).groupby(labels).diff().dropna()


def _is_usual(steps: pd.Series) -> pd.Series:
    return (steps / steps.median() - 1).abs() <= JITTER


def _clocks(
    table: pd.DataFrame, names: list[str], role: dict[str, str], labels: pd.Series, given: str
) -> list[str]:
    """The columns that tell the time, best first: dates, and numbers that rise by steady steps.

    Beside the best, a steady column is a ramp and so a signal, unless it counts the rows or keeps
    the same time in another unit.
    """
    dates, paces, returns = [], {}, {}
    for name in names:
        if role.get(name) == "date or time" and not _is_signal(table[name]):
            dates.append(name)
        elif _is_signal(table[name]) or table[name].dtype.kind == "m":
            steps = _steps(table, name, labels)
            if steps.median() > 0 and _is_usual(steps).mean() >= _STEADY_SHARE:
                paces[name], returns[name] = steps.median(), (steps < 0).sum()
    dates.sort(key=lambda name: ":" in str(table[name].dropna().iloc[0])[:4])  # bare clocks last
    # A counter goes on through a pause, so any other clock shows more.
    counters = [name for name in paces if paces[name] == 1 and roles.is_whole(table[name].dropna())]
    unnamed = [name for name in counters if not _TIME_NAME.fullmatch(stem_of(name))]
    ranked = [*dates, *(name for name in paces if name not in unnamed), *unnamed]
    if not (best := given or next(iter(ranked), "")):
        return []
    steps = _steps(table, best, labels)
    in_other_units = steps.median() * np.outer(_SECONDS, 1 / _SECONDS)
    alike = [name for name in paces if np.isclose(paces[name], in_other_units, 0.02, 0).any()]
    further = [name for name in (*counters, *alike) if returns[name] <= (steps < 0).sum()]
    return list(dict.fromkeys([best, *dates, *further]))


def _rises(table: pd.DataFrame, name: str, labels: pd.Series) -> bool:
    """Whether a column stands or is named where a time would, and nearly always rises."""
    steps = _steps(table, name, labels)
    is_nominated = name == table.columns[0] or bool(_TIME_NAME.fullmatch(stem_of(name)))
    return bool(is_nominated and (steps >= 0).mean() > 0.9 and (steps > 0).mean() > 0.4)


def _times(table: pd.DataFrame, name: str, options: Options) -> pd.Series:
    times = times_of(table, name)
    is_excluded = (table.index + 1).isin(options.exclude_rows)
    return times.mask(is_excluded, times.interpolate()) if is_excluded.any() else times


def _labels_records(column: pd.Series, times: pd.Series | None) -> bool:
    """Whether a label tells records apart. Numbers may as well be an input that is set in steps,
    so the time must break where they change, or with no time they must count the records."""
    if not _is_signal(column):
        return True
    values = column.dropna()
    changes = values.diff().dropna() != 0
    if times is None:
        return bool((values.diff().dropna()[changes] == 1).all())
    known = times.dropna()
    steps = pd.Series(as_times(known), known.index).diff().reindex(changes.index)
    return bool(_is_usual(steps)[changes].mean() < 0.5)


def _told_events(
    times: pd.Series, is_blank: pd.Series, labels: pd.Series, options: Options
) -> Array:
    found = events(times, is_blank.to_numpy(), labels.to_numpy())
    numbers = (np.flatnonzero(found) + 1).tolist()
    if rows := tuple(row for row in numbers if row not in options.exclude_rows):
        action = f"Left out {counted(len(rows), 'row')} of events, first data row {rows[0]:,}."
        evidence = "They hold no signal, and fall between the times of the samples."
        undo = {"time_ordered": True} | ({"order": None} if options.order else {})
        decide(Decision("events", action, evidence, undo, rows))
    return found


def _tell_roles(
    table: pd.DataFrame,
    signals: list[str],
    clocks: list[str],
    time: str,
    group: str,
    options: Options,
) -> None:
    """Announce each column that was taken for a clock or a label, and so is no input."""

    def tell(kind: str, name: str, action: str, evidence: str) -> None:
        if _is_signal(table[name]) and not options.inputs:
            undo = {"inputs": [*signals, name]}
        else:
            undo = {"ignore": [*options.ignore, name]}
        decide(Decision(kind, action, evidence, undo, column=name))

    if group and not options.group:
        action = f"Took {group!r} to tell the records apart."
        tell("records", group, action, "It labels stretches of rows, and is no signal.")
    if time and not options.order:
        tell("time", time, f"Took {time!r} as the time.", "It advances from row to row.")
    for name in clocks:
        if name != time and _is_signal(table[name]) and not options.inputs:
            tell("clock", name, f"Left out {name!r}.", "It only counts the rows or the time.")


def _numbers(table: pd.DataFrame, names: list[str], notes: list[str]) -> pd.DataFrame:
    columns = {}
    for name in names:
        try:
            columns[name] = pd.Series(Input(name).numbers(table[name]), table.index)
        except InputError as error:
            raise InputError(
                f"{error} A dynamic model takes numbers only: code the column as numbers, --ignore "
                "it, or name it as --group if it tells records apart."
            ) from None
        if columns[name].count() and (code := roles.sentinel(columns[name].dropna())) is not None:
            notes.append(
                f"If {code:g} in {name!r} stands for a gap, say so with --missing {code:g}."
            )
    return pd.DataFrame(columns, table.index)
