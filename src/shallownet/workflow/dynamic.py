"""`fit --dynamic`, and `evaluate` for the models that it makes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.files import PathLike
from shallownet.functions import Input
from shallownet.functions.simulation import dynamics_of
from shallownet.tables import roles
from shallownet.tables.cells import counted
from shallownet.tables.names import find_column, stem_of
from shallownet.tables.prepare import Prepared
from shallownet.tables.units import units_of
from shallownet.workflow import wording
from shallownet.workflow.evaluated import Evaluation
from shallownet.workflow.evaluation import scored
from shallownet.workflow.job import Job
from shallownet.workflow.options import LAYOUT, Options, flag
from shallownet.workflow.periods import parts_of
from shallownet.workflow.reading import columns_of
from shallownet.workflow.simulation import Record, times_of
from shallownet.workflow.study import Study, check_report_path, held_out_table

_PASSED_ON = ("input_lags", "output_lags", "dead_time", "horizon", "max_time", "n_jobs")
_USED = {
    *(*LAYOUT, *_PASSED_ON, "dynamic", "target", "inputs", "ignore", "text", "exclude_rows"),
    *("group", "order", "time_ordered", "missing", "units", "hidden", "nets", "random_state"),
}
_TIME_NAME = re.compile(
    r"t|k|n|(.* )?(time|sample|step|s(ec(ond)?s?)?|min(ute)?s?|hours?|days?|years?)( .*)?"
)
_SHOWN_MODELS = 5


def prepared_for_dynamic(table: pd.DataFrame, options: Options) -> Prepared:
    """The signals, with their gaps, and in `kept` the columns of times and of records."""
    allowed = {"task": "regression", "model": "linear"}
    for name, value in options.given.items():
        if name not in _USED and allowed.get(name) != value:
            raise InputError(f"{flag(name)} doesn't go with --dynamic.")
    if len(options.hidden) > 1:
        raise InputError("A dynamic model has one hidden layer, so --hidden takes one number.")
    units, notes = units_of(table), list[str]()
    table = table.reindex(range(table.index[-1] + 1))  # an excluded row is a gap
    targets, inputs, ignore = (
        columns_of(table.columns, names)
        for names in (options.target, options.inputs, options.ignore)
    )
    time, group = (
        find_column(n, table.columns) if n else "" for n in (options.order, options.group)
    )
    free = [n for n in table if n not in {*targets, *inputs, *ignore, time, group}]
    role = {name: roles.role_of(name, table[name]) for name in free}
    if not group and (group := next((n for n in free if role[n] == "group"), "")):
        notes.append(f"Took {group!r} to tell the records apart. Set --group for another column.")
    if not (time or options.time_ordered):
        dated = [n for n in free if role[n] == "date or time"]
        counting = [n for n in free if n != group and _counts_time(n, table[n])]
        dated.sort(key=lambda n: bool(re.match(r"\d+:", str(table[n].iloc[0]))))  # clocks last
        if time := next(iter(dated + counting), ""):
            notes.append(f"Took {time!r} as the time. Set --order for another column.")
    signals = [n for n in free if role[n] == "input" and n not in (time, group)]
    if not targets:
        if not signals:
            raise InputError("The table has no column with values to take as the target.")
        targets = [signals.pop()]
        notes.append(f"Took {targets[0]!r} as the target. Set --target for another.")
    if both := {*targets} & {*inputs, *ignore, time, group}:
        raise InputError(f"{min(both)!r} is the target, so it can't have another role too.")
    if not inputs and (unused := [n for n in free if n not in (*signals, *targets, time, group)]):
        notes.append(f"Left out what is no signal: {', '.join(map(repr, unused[:8]))}.")
    X, y = (_numbers(table, names, notes) for names in (inputs or signals, targets))
    kept = pd.DataFrame(index=table.index)
    if group:
        kept["group"] = table[group].ffill().bfill() if options.exclude_rows else table[group]
    if time:
        kept["time"] = times_of(table.dropna(how="all") if options.exclude_rows else table, time)
        kept["time"] = kept["time"].interpolate() if options.exclude_rows else kept["time"]
    kept.attrs["names"] = {"time": time, "group": group}
    units = {name: units[name] for name in (*X, *y) if name in units}
    return Prepared(X, y if len(targets) > 1 else y[targets[0]], "regression", notes, kept, units)


def _counts_time(name: str, column: pd.Series) -> bool:
    """Whether a column nearly always rises: by equal steps, or under a name that says time."""
    if column.dtype.kind == "m":
        return True
    if not types.is_numeric_dtype(column) or types.is_bool_dtype(column):
        return False
    steps = column.astype(float).diff().dropna()
    if _TIME_NAME.fullmatch(stem_of(name)):
        return bool((steps >= 0).mean() > 0.9 and (steps > 0).mean() > 0.4)
    return bool(steps.median() > 0 and np.isclose(steps, steps.median()).mean() > 0.95)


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


@dataclass(frozen=True, eq=False, repr=False)
class DynamicStudy(Study):
    """A Study whose `held_out` predictions are free runs."""

    def report(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a web page with the free run, step responses and tests of the residuals."""
        from shallownet.report.dynamic import write_dynamic_report

        check_report_path(path, overwrite)
        data, model = self.job.data, self.model_
        line, values = self.estimator.timeline_, pd.concat([data.X, data.y], axis=1).to_numpy()
        write_dynamic_report(
            path,
            model,
            values,
            line,
            self.estimator.held_out_,
            leaderboard=self.shown_leaderboard,
            decisions=self._undoable,
            notes=self.notes,
            source=Path(self.job.source or "").name,
            command=self.command if self.job.source else self.code,
        )

    @property
    def shown_leaderboard(self) -> pd.DataFrame | None:
        """The best few, and the best linear model."""
        board = self.leaderboard
        if board is None or len(board) < 2:
            return None
        linear = board.index[board["model"].str.startswith("linear")][:1]
        shown = board.loc[board.index[:_SHOWN_MODELS].union(linear)]
        return shown.rename(columns={"error": "RMSE in the search"})

    @property
    def _title(self) -> str:
        count = self.job.data.X.shape[1]
        source = f"from {counted(count, 'input')}" if count else "from its own past"
        title = f"Dynamic model of {wording.targets_text(self.model_)} {source}"
        return f"{title}, {counted(self.n_rows, 'row')}"


def fit_dynamic(job: Job) -> Study:
    from shallownet.families.dynamic.estimator import NARX
    from shallownet.validation.verdict import pooled

    options, data, units = job.options, job.data, job.data.units | job.given_units
    settings = {name: value for name, value in options.given.items() if name in _PASSED_ON}
    hidden = 0 if options.model == "linear" else next(iter(options.hidden), "auto")
    narx = NARX(hidden=hidden, n_nets=options.nets or "auto", random_state=options.random_state)
    timing = {"time": data.kept.get("time"), "groups": data.kept.get("group")}
    narx.set_params(**settings).fit(data.X if data.X.shape[1] else None, data.y, **timing)

    def with_units(signals: tuple[Input, ...]) -> tuple[Input, ...]:
        return tuple(replace(each, unit=units.get(each.name, "")) for each in signals)

    dynamics, runs = dynamics_of(narx.model_), narx.held_out_
    inputs, outputs = with_units(dynamics.inputs), with_units(dynamics.outputs)
    dynamics = replace(dynamics, inputs=inputs, outputs=outputs, **data.kept.attrs["names"])
    model = replace(narx.model_, dynamics=dynamics, by_name=True)
    known = ~np.isnan(runs.measured).any(axis=1)
    return DynamicStudy(
        job,
        "narx" if narx.hidden_ else "linear",
        model,
        narx,
        model.summary(),
        len(data.X),
        narx.verdict_,
        narx.leaderboard_,
        held_out_table(job, runs.rows[known], runs.free_run[known]),
        details={
            "one_step_error": pooled(narx.errors_["one_step"]),
            "last_value_error": pooled(narx.errors_["last_value"]),
            "input_lags": dict(zip(data.X, narx.input_lags_, strict=True)),
            "output_lags": narx.output_lags_,
            "horizon": narx.horizon_,
            "sampling_interval": dynamics.interval,
        },
    )


@dataclass(frozen=True, eq=False, repr=False)
class DynamicEvaluation(Evaluation):
    """An Evaluation of the free run, with the RMSEs of predicting one step ahead and of repeating
    the last value."""

    one_step_error: float | None = field(default=None, kw_only=True)
    last_value_error: float | None = field(default=None, kw_only=True)

    def _overview(self) -> str:
        text = f"{super()._overview()}\n\nThese are free runs."
        if self.one_step_error is None:
            return text
        step, last = map(wording.figure, (self.one_step_error, self.last_value_error))
        return (
            f"{text} One step ahead the RMSE is {step}, and repeating the last value gives {last}."
        )


def evaluate_dynamic(
    model: Any, data: Any, by: str | None, interval: float | None, reading: Mapping[str, Any]
) -> Evaluation:
    """Score free runs that start from the first measured rows of each record."""
    record = Record.read(model, data, reading, with_targets=True)
    model, y = record.model, record.y
    for name in model.targets:
        find_column(name, record.table.columns)
    level = 0.95 if interval is None and record.dynamics.bands is not None else interval
    run, steps = record.as_fitted()
    used = (steps > 0) & ~np.isnan(y).any(axis=1)
    if not used.any():
        raise InputError("There is nothing to evaluate: no output is measured after the start.")
    actual = pd.DataFrame(y, columns=[name.strip() for name in model.targets])
    parts = None if by is None else parts_of(record.table, by)[used]
    flags = pd.DataFrame({"outside_training_range": record.outside})
    predicted = record.columns(run, steps, level)
    result = scored(model, actual[used], predicted[used], level, parts, None, flags[used])
    # The standard errors are for independent rows, and a run's errors are much alike.
    widening = max(_alikeness(errors) for errors in (run - y)[used].T)
    for figures in (own := dict(vars(result)), *result.by_target.values()):
        for key in "error_stderr", "bias_stderr":
            figures[key] = figures[key] and figures[key] * widening
    one_step, single = record.ahead(1)
    rows = (single > 0) & ~np.isnan(last := record.last_values()).any(axis=1)
    if rows.any():
        for key, guess in ("one_step_error", one_step), ("last_value_error", last):
            own[key] = float(np.sqrt(np.mean((guess - y)[rows] ** 2)))
    return DynamicEvaluation(**own)


def _alikeness(errors: Array) -> float:
    """How many times less sure a mean of these errors is than one of independent errors."""
    centered = errors - errors.mean()
    rho = np.clip(
        centered[1:] @ centered[:-1] / (centered @ centered or 1.0), 0, 1 - 2 / len(errors)
    )
    return float(np.sqrt((1 + rho) / (1 - rho))) if len(errors) > 2 else 1.0
