"""Running a dynamic model over a table: `shallownet simulate`, and `evaluate` for such models."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from shallownet.arrays import Array
from shallownet.errors import InputError, notice
from shallownet.families.dynamic.policy import FORECAST_STEPS
from shallownet.functions import Input, Model, simulation
from shallownet.functions.dynamics import Dynamics
from shallownet.functions.sampling import Timeline, as_times, require_rate, timeline
from shallownet.tables.cells import counted
from shallownet.tables.dates import times_of
from shallownet.tables.names import columns_named, find_column
from shallownet.tables.source import read_for_model, with_every_row
from shallownet.workflow.matching import matched
from shallownet.workflow.reading import check_reading, model_from
from shallownet.workflow.records import events

_MOST_ADDED_ROWS = 1_000_000
_MONTH = 2_629_746  # seconds, on average
_WARNINGS = {
    "outside_training_range": "An input is outside its training range in {}.",
    "unusual_pace": "An input moves more, or stays longer near one level, than it did in training "
    "in {}. The stated error and the limits may not hold from there on.",
}


@dataclass(frozen=True)
class _Readable:
    """A dynamic model as the table readers see one: its columns are the signals."""

    inputs: Sequence[Input]
    by_name: bool
    decimal: str | None
    missing: Sequence[str]
    targets: Sequence[str] = ()
    target_units: Sequence[str] = ()
    classes: Any = None
    recipe: Mapping[str, Any] | None = None


@dataclass(frozen=True, eq=False)
class Record:
    """A table, indexed from 0, as a dynamic model reads it. Each run is (n, k) outputs, with the
    (n,) steps since the last measured one: 0 in a row that was measured or has no result."""

    model: Model
    table: pd.DataFrame

    @classmethod
    def read(
        cls, model: Model, data: Any, reading: Mapping[str, Any], with_targets: bool = False
    ) -> "Record":
        dynamics = simulation.dynamics_of(model)
        signals = (*dynamics.inputs, *dynamics.outputs)
        readable = _Readable(
            signals, model.by_name, model.decimal, model.missing, model.targets, recipe=model.recipe
        )
        table = read_for_model(data, readable, **reading).reset_index(drop=True)
        if table.empty:
            raise InputError("The table has no rows.")
        names = [each.name for each in dynamics.inputs]
        if not with_targets and (
            model.by_name or all(columns_named(n, table.columns) for n in names)
        ):
            return cls(model, table)
        if not with_targets and table.shape[1] == len(names):
            notice("The model's inputs have no names, so they are the table's columns in order.")
            return cls(model, table.set_axis(names, axis=1))
        return cls(matched(model, table), table)

    @property
    def dynamics(self) -> Dynamics:
        return simulation.dynamics_of(self.model)

    @cached_property
    def u(self) -> Array:
        if not self.dynamics.inputs:
            return np.empty((len(self.table), 0))
        return simulation.as_signals(self.table, self.dynamics.inputs, True, gaps=True)

    @cached_property
    def y(self) -> Array:
        """NaN where an output was not measured, or has no column."""
        absent = [n for n in self.model.targets if not columns_named(n, self.table.columns)]
        table = self.table.assign(**dict.fromkeys(absent, np.nan))
        return simulation.as_signals(table, self.dynamics.outputs, True, gaps=True)

    @cached_property
    def timeline(self) -> Timeline:
        """Of the samples. A logger's events between them are in no run."""
        dynamics, table, labels, times = self.dynamics, self.table, np.zeros(len(self.table)), None
        samples = np.arange(len(table))
        if dynamics.group and columns_named(dynamics.group, table.columns):
            labels = pd.factorize(table[find_column(dynamics.group, table.columns)])[0]
        if dynamics.time and columns_named(dynamics.time, table.columns):
            column = times_of(table, find_column(dynamics.time, table.columns))
            is_blank = np.isnan(np.hstack([self.u, self.y])).all(axis=1)
            samples = samples[~events(column, np.asarray(is_blank), labels)]
            times = as_times(column.iloc[samples])
        elif dynamics.interval is not None:
            notice(
                f"The table has no column {dynamics.time or 'of times'!r}, so its rows are taken "
                f"to be {dynamics.interval:.6g} apart, as in training."
            )
        line = timeline(labels[samples], times, samples)
        require_rate(line.interval, dynamics.interval)
        return line._replace(order=samples[line.order])

    @cached_property
    def flags(self) -> pd.DataFrame:
        """For each way in which inputs can be unlike those of training, the rows where they are."""
        reasons = list(self.dynamics.flags(self.u[:1]))
        flags = np.zeros((len(self.u), len(reasons)), dtype=bool)
        for rows in self.timeline.stretches(np.asarray(~np.isnan(self.u).any(axis=1))):
            flags[rows] = np.transpose(list(self.dynamics.flags(self.u[rows]).values()))
        return pd.DataFrame(flags, columns=reasons)

    def free_run(self, start: int | None = None, longest: int | None = None) -> tuple[Array, Array]:
        """Each stretch from its first `start` measured rows, and afresh after `longest` steps.

        By default that is as many as the model looks back; or all, if no later row has any.
        """
        run, steps = np.full(self.y.shape, np.nan), np.zeros(len(self.y), dtype=int)
        for rows in self._stretches(longest):
            known = ~np.isnan(self.y[rows]).any(axis=1)
            leading = int(np.cumprod(known).sum())
            count = leading if leading == known.sum() < len(rows) else self.dynamics.memory
            if start is not None and start > leading:
                raise InputError(
                    f"The run from data row {rows[0] + 1:,} begins with "
                    f"{counted(leading, 'measured output')}, not the {start:,} to start from."
                )
            count = min(leading, count if start is None else start)
            found, ahead = simulation.simulate(self.model, self.u[rows], self.y[rows[:count]])
            new = steps[rows] == 0  # a forecast starts from rows that the last one ended on
            run[rows[new]], steps[rows[new]] = found[new], ahead[new]
        if not steps.any():
            raise InputError(
                f"There is nothing to simulate: the model looks back {self.dynamics.memory} rows, "
                "and no stretch of the table goes on beyond its measured start."
            )
        return run, steps

    def ahead(self, horizon: int) -> tuple[Array, Array]:
        """Each row from the outputs measured until `horizon` rows before."""
        run, steps = np.full(self.y.shape, np.nan), np.zeros(len(self.y), dtype=int)
        complete = ~np.isnan(np.hstack([self.u, self.y])).any(axis=1)
        for rows in self.timeline.stretches(complete):
            if len(rows) > self.dynamics.memory:
                found = simulation.predict_ahead(self.model, self.u[rows], self.y[rows], horizon)
                run[rows], steps[rows] = found
        return run, steps

    def last_values(self) -> Array:
        """(n, k) the outputs measured one step before each row."""
        line, last = self.timeline, np.full(self.y.shape, np.nan)
        last[line.order] = np.where(
            line.follows[:, None], np.roll(self.y[line.order], 1, 0), np.nan
        )
        return last

    def columns(self, run: Array, steps: Array, level: float | None) -> pd.DataFrame:
        """TARGET_predicted, and with a level TARGET_lower and TARGET_upper."""
        parts = {"predicted": run}
        if level is not None:
            parts["lower"], parts["upper"] = simulation.limits(self.model, run, steps, level)
        return pd.DataFrame(
            {
                f"{name.strip()}_{suffix}": values[:, i]
                for suffix, values in parts.items()
                for i, name in enumerate(self.model.targets)
            }
        )

    def as_fitted(self) -> tuple[Array, Array]:
        """Free runs like those behind the fit's error: for a series, successive forecasts."""
        return self.free_run(longest=None if self.dynamics.inputs else FORECAST_STEPS)

    def _stretches(self, longest: int | None) -> Iterator[Array]:
        usable, memory = np.asarray(~np.isnan(self.u).any(axis=1)), self.dynamics.memory
        if len(gaps := np.setdiff1d(self.timeline.order, np.flatnonzero(usable))):
            notice(
                f"An input is missing in {counted(len(gaps), 'row')}, first in data row "
                f"{gaps[0] + 1:,}. The run starts afresh after each."
            )
        if longest is not None:  # each of these runs needs measurements to start from
            usable &= ~np.isnan(self.y).any(axis=1)
        for rows in self.timeline.stretches(usable):
            for first in range(0, max(len(rows) - memory, 1), longest or len(rows)):
                yield rows[first : first + memory + (longest or len(rows))]


def simulate(
    model: Any,
    data: Any,
    *,
    start: int | None = None,
    steps: int | None = None,
    extend: int = 0,
    interval: float | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """The table with a dynamic model's outputs beside it, as `shallownet simulate` writes it.

    Args:
        model: a Study, a Model, a fitted NARX or StateSpace, or the path of a model file.
        data: a file's path or a table, with the model's inputs in order of time.
        start: the measured rows that each run starts from. With 0, or with no measured outputs,
            it starts from steady state.
        steps: instead of a free run, predict each row from the outputs so many rows before.
        extend: for a series with no inputs, forecast so many rows beyond the table.
        interval: a level such as 0.95, to add limits.
        **reading: options of `read_table`.
    """
    if (start or 0) < 0 or not 0 <= extend <= _MOST_ADDED_ROWS:
        raise InputError(f"--start and --extend go from 0, and --extend to {_MOST_ADDED_ROWS:,}.")
    if steps is not None and (start is not None or extend):
        raise InputError("--steps uses all measured outputs, so --start and --extend don't apply.")
    record = Record.read(model_from(model), check_reading(data, reading), with_every_row(reading))
    if extend:
        record = _extended(record, extend)
    run, ahead = record.free_run(start) if steps is None else record.ahead(steps)
    if not ahead.any():
        raise InputError(
            f"--steps needs over {record.dynamics.memory} successive rows with measured outputs."
        )
    for reason, rows in record.flags.items():
        if rows.any():
            where = f"{counted(int(rows.sum()), 'row')}, first in data row {rows.argmax() + 1:,}"
            notice(_WARNINGS[reason].format(where))
    flagged = record.flags.any(axis=1)
    added = record.columns(run, ahead, interval).assign(steps_ahead=ahead, flagged=flagged)
    return pd.concat([record.table.drop(columns=list(added), errors="ignore"), added], axis=1)


def _extended(record: Record, count: int) -> Record:
    """With empty rows after the last, which continue its record and its times."""
    dynamics, table = record.dynamics, record.table
    if dynamics.inputs:
        raise InputError(
            "--extend is for a series with no inputs. Add rows with the future inputs to the "
            "table, and leave their outputs empty."
        )
    n, line = len(table), record.timeline
    longer = table.reindex(range(n + count))
    for name in columns_named(dynamics.group, table.columns) if dynamics.group else ():
        longer[name] = longer[name].ffill()
    for name in columns_named(dynamics.time, table.columns) if dynamics.time else ():
        times = times_of(table, name)
        added = _later_times(times, line.interval or dynamics.interval or 1.0, count)
        longer[name] = pd.concat([times, pd.Series(added)], ignore_index=True)
    return replace(record, table=longer)


def _later_times(times: pd.Series, interval: float, count: int) -> Any:
    last, steps, months = times.iloc[-1], np.arange(1, count + 1), round(interval / _MONTH)
    if times.dtype.kind == "M" and months and abs(interval / _MONTH / months - 1) < 0.05:
        pace = pd.offsets.MonthEnd(months) if last.is_month_end else pd.DateOffset(months=months)
        return pd.date_range(last, periods=count + 1, freq=pace)[1:]
    if times.dtype.kind in "mM":
        return last + pd.to_timedelta(interval * steps, "s")
    return last + (int(interval) if interval.is_integer() else interval) * steps
