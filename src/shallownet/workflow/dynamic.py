"""`fit --dynamic`, and `evaluate` for the models that it makes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.files import PathLike
from shallownet.functions import Input
from shallownet.functions.simulation import dynamics_of
from shallownet.summary import targets_text
from shallownet.tables.cells import counted
from shallownet.tables.names import find_column
from shallownet.text import figure
from shallownet.workflow.evaluated import Evaluation
from shallownet.workflow.job import Job
from shallownet.workflow.periods import parts_of
from shallownet.workflow.records import PASSED_ON
from shallownet.workflow.scores import scored
from shallownet.workflow.simulation import Record
from shallownet.workflow.study import Study, check_report_path, held_out_table

_SHOWN_MODELS = 5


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
        """The best few of each kind, and the best linear model of each."""
        board = self.leaderboard
        if board is None or len(board) < 2:
            return None
        has_states = board["model"].str.contains("state")
        best = board.groupby(has_states).head(_SHOWN_MODELS // has_states.nunique())
        linear = board[board["model"].str.startswith("linear")].groupby(has_states).head(1)
        shown = board.loc[best.index.union(linear.index)]
        return shown.rename(columns={"error": "RMSE in the search"})

    @property
    def _title(self) -> str:
        count = self.job.data.X.shape[1]
        source = f"from {counted(count, 'input')}" if count else "from its own past"
        title = f"Dynamic model of {targets_text(self.model_)} {source}"
        return f"{title}, {counted(self.n_rows, 'row')}"


def _fitted(job: Job) -> tuple[Any, pd.DataFrame]:
    """The estimator and the leaderboard. Lags select NARX, and a number of states StateSpace."""
    from shallownet.families.dynamic.choice import better_of
    from shallownet.families.dynamic.estimator import NARX
    from shallownet.families.dynamic.signals import Signals
    from shallownet.families.dynamic.state_space import StateSpace

    options, data = job.options, job.data
    settings = {name: value for name, value in options.given.items() if name in PASSED_ON}
    settings["hidden"] = 0 if options.model == "linear" else next(iter(options.hidden), "auto")
    settings |= {"n_nets": options.nets or "auto", "random_state": options.random_state}
    u = data.X if data.X.shape[1] else None
    signals = Signals.of(u, data.y, data.kept.get("time"), data.kept.get("group"))
    has_lags = "input_lags" in settings or "output_lags" in settings
    if options.states and has_lags:
        raise InputError("--states takes the place of --input-lags and --output-lags.")
    if options.states is None and u is not None and not has_lags:
        return better_of(NARX(**settings), StateSpace(**settings), signals, options.max_time)
    estimator = StateSpace(options.states, **settings) if options.states else NARX(**settings)
    return estimator.fit_signals(signals), estimator.leaderboard_


def fit_dynamic(job: Job) -> Study:
    from shallownet.validation.verdict import pooled

    data, units = job.data, job.data.units | job.given_units
    estimator, leaderboard = _fitted(job)

    def with_units(signals: tuple[Input, ...]) -> tuple[Input, ...]:
        return tuple(replace(each, unit=units.get(each.name, "")) for each in signals)

    dynamics, runs = dynamics_of(estimator.model_), estimator.held_out_
    inputs, outputs = with_units(dynamics.inputs), with_units(dynamics.outputs)
    dynamics = replace(dynamics, inputs=inputs, outputs=outputs, **data.kept.attrs["names"])
    model = replace(estimator.model_, dynamics=dynamics, by_name=True)
    known = ~np.isnan(runs.measured).any(axis=1)
    network = "state-space" if dynamics.n_states else "narx"
    return DynamicStudy(
        job,
        network if estimator.hidden_ else "linear",
        model,
        estimator,
        model.summary(),
        len(data.X),
        estimator.verdict_,
        leaderboard,
        held_out_table(job, runs.rows[known], runs.free_run[known]),
        details={
            "one_step_error": pooled(estimator.errors_["one_step"]),
            "last_value_error": pooled(estimator.errors_["last_value"]),
            "input_lags": {name: dynamics.lags_of(j) for j, name in enumerate(data.X)},
            "output_lags": dynamics.lags_of(len(inputs)),
            "states": getattr(estimator, "n_states_", 0),
            "horizon": estimator.horizon_,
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
        step, last = map(figure, (self.one_step_error, self.last_value_error))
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
    predicted = record.columns(run, steps, level)
    result = scored(model, actual[used], predicted[used], level, parts, None, record.flags[used])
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
