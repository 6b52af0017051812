"""The report of a dynamic model."""

from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from io import BytesIO
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from shallownet.arrays import Array
from shallownet.families.dynamic.assessment import HeldOutRuns
from shallownet.files import PathLike, atomic_writer
from shallownet.functions import Model, simulation
from shallownet.functions.sampling import Timeline
from shallownet.plots import dynamic as plots
from shallownet.plots.style import shortened
from shallownet.report.page import rendered
from shallownet.summary import Summary, Undoable, leaderboard_table
from shallownet.tables.units import labelled
from shallownet.text import TextTable

_MOST_SIGNALS = 4
_MOST_ROWS = 1_500  # more would merge into a block
_WIDE, _HALF = (9.6, 2.7), (4.6, 3.3)
# The browser draws the text, in any script, and equal models give equal bytes.
_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "shallownet"}
_HELD_OUT = (
    "On held-out rows, from nets that were not trained on them. Each run starts from measurements, "
    "and then sees only the inputs."
)
_ERRORS = "The same, less the free run. The band is for 95% of the measurements."
_SAVED = "The saved model, on rows that it was trained on."


class _Picture(NamedTuple):
    caption: str
    uri: str


def write_dynamic_report(
    path: PathLike,
    model: Model,
    values: Array,
    line: Timeline,
    runs: HeldOutRuns,
    leaderboard: pd.DataFrame | None,
    decisions: Sequence[Undoable],
    notes: Sequence[str],
    source: str,
    command: str,
) -> None:
    """One HTML file that needs no other. `values` are the (n, signals) rows of the fit."""
    dynamics = simulation.dynamics_of(model)
    kinds = {"free run": runs.free_run, "one step ahead": runs.one_step}
    kinds["repeating the last value"] = runs.last_value
    names = [labelled(each.name, each.unit) for each in dynamics.outputs]
    errors = pd.DataFrame({"held-out RMSE": names} | {k: runs.error(v) for k, v in kinds.items()})
    inputs, outputs = (
        range(min(len(s), _MOST_SIGNALS)) for s in (dynamics.inputs, dynamics.outputs)
    )
    with matplotlib.style.context(["default", _SETTINGS]):
        free_runs = list(_free_runs(model, values, line, runs))
        steps = [
            _picture("", partial(plots.step_responses, model, j, i), _HALF)
            for i in outputs
            for j in inputs
        ]
        residuals = [each for i in outputs for each in _residuals(model, values, runs, i)]
    page = rendered(
        "dynamic.html",
        title=shortened(", ".join(model.targets), 80),
        model=model,
        summary=Summary.of(model, decisions),
        n_rows=len(values),
        errors=TextTable.of(errors),
        free_runs=free_runs,
        steps=steps,
        residuals=residuals,
        cut=max(len(dynamics.inputs), len(names)) > _MOST_SIGNALS and _MOST_SIGNALS,
        leaderboard=leaderboard_table(leaderboard, classify=False),
        notes=notes,
        source=source,
        command=command,
        views=None,
    )
    with atomic_writer(path) as file:
        file.write(page)


def _free_runs(
    model: Model, values: Array, line: Timeline, runs: HeldOutRuns
) -> Iterator[_Picture]:
    """The held-out runs and their errors, and the saved model's run over the longest stretch."""
    dynamics, shown = simulation.dynamics_of(model), slice(_MOST_ROWS)
    d, memory = len(dynamics.inputs), dynamics.memory
    held_out = runs.rows[shown], runs.free_run[shown], runs.steps[shown]
    views = [(_HELD_OUT, held_out, False), (_ERRORS, held_out, True)]
    rows = max(line.stretches(np.asarray(~np.isnan(values[:, :d]).any(axis=1))), key=len)[shown]
    start = values[rows[:memory], d:]
    if d and not np.isnan(start).any():
        views.append((_SAVED, (rows, *simulation.simulate(model, values[rows, :d], start)), False))
    for i, signal in enumerate(dynamics.outputs[:_MOST_SIGNALS]):
        for caption, (rows, run, steps), as_errors in views:
            curves = np.array([values[rows, d:], run, *simulation.limits(model, run, steps, 0.95)])
            place = rows if (np.diff(rows) > 0).all() else np.arange(len(rows))
            table = np.vstack([place + 1.0, (curves - as_errors * run)[:, :, i]])
            ends = np.flatnonzero(np.diff(steps) < 0) + 1  # no line joins one run to the next
            x, measured, simulated, lower, upper = np.insert(table, ends, np.nan, axis=1)
            name = "error in " * as_errors + labelled(signal.name, signal.unit)
            draw = partial(plots.free_run, measured, simulated, (lower, upper), rows=x, name=name)
            yield _picture(caption, draw, _WIDE)


def _residuals(model: Model, values: Array, runs: HeldOutRuns, i: int) -> Iterator[_Picture]:
    name, free = model.targets[i], (runs.measured - runs.free_run)[:, i]
    kinds = {"one step ahead": (runs.measured - runs.one_step)[:, i], "free run": free}
    if np.isnan(kinds["one step ahead"]).all():
        return
    caption = (
        "If either curve stays in the band, what is left is noise: of the process for one step "
        "ahead, and of the sensor for the free run."
    )
    yield _picture(caption, partial(plots.autocorrelation, kinds, name), _HALF)
    for j, signal in enumerate(simulation.dynamics_of(model).inputs[:_MOST_SIGNALS]):
        caption = (
            f"The free run's residuals of {name}. Outside the band at positive lags, the model "
            "misses part of this input's effect. At negative lags, the input follows the output, "
            "as under feedback control."
        )
        draw = partial(plots.input_correlation, free, values[runs.rows, j], signal.name)
        yield _picture(caption, draw, _HALF)


def _picture(caption: str, draw: Callable[..., Any], size: tuple[float, float]) -> _Picture:
    figure, svg = Figure(figsize=size, layout="constrained"), BytesIO()
    draw(ax=figure.add_subplot())
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return _Picture(caption, "data:image/svg+xml;base64," + b64encode(svg.getvalue()).decode())
