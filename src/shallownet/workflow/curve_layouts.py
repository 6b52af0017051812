"""Finding curves in a table. A wide one has a column for each point. A long one has a row for each,
and a column that tells the runs apart. These tests only nominate."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from shallownet.arrays import Array
from shallownet.selection.groups import has_name_of_groups
from shallownet.tables.axes import axis_of
from shallownet.tables.roles import counts_rows, is_whole
from shallownet.workflow.job import Job
from shallownet.workflow.options import FEWEST_POINTS

_FEWEST_RUNS = 8
#: Steps from one target to the next are at most this share of those between any two, in squares.
_ROUGHNESS = 0.6
_PROBED_ROWS = 5000


@dataclass(frozen=True, eq=False)
class CurveLayout:
    """A job of points.

    Attributes:
        position: the input that is the place along the curve.
        run: (n,) the run of each point.
        label: in a long table, the column that holds those.
        targets: in a wide one, (n,) the target that each point is from.
    """

    job: Job
    position: str
    run: Array
    label: pd.Series | None = None
    targets: Array | None = None


def layout_of(job: Job) -> CurveLayout | None:
    if job.data.task != "regression" or job.data.stream is not None:
        return None
    return _long(job) if job.data.y.ndim == 1 else _wide(job)


def _wide(job: Job) -> CurveLayout | None:
    data, y = job.data, job.data.y.to_numpy(float)
    axis, units = axis_of(list(data.y)), {data.units.get(name) for name in data.y}
    if not job.options.may_be_curve(y.shape[1]):
        return None
    is_likely = len(y) >= _FEWEST_RUNS and len(units) == 1
    if not (job.options.curve or (is_likely and _is_smooth(y[:, np.argsort(axis.positions)]))):
        return None
    run, target = np.nonzero(~np.isnan(y))
    position, name = (_unused(wanted, list(job.table)) for wanted in ("position", axis.name))
    X = data.X.iloc[run].assign(**{position: axis.positions[target]}).reset_index(drop=True)
    values = pd.Series(y[run, target], name=name)
    others = job.table.drop(columns=list(data.y)).loc[data.X.index[run]].reset_index(drop=True)
    unit = data.units.get(data.y.columns[0])
    points = replace(
        data, X=X, y=values, times=None, units=data.units | ({name: unit} if unit else {})
    )
    table = others.assign(**{position: X[position], name: values})
    return CurveLayout(
        replace(job, table=table, data=points, labels=None), position, run, None, target
    )


def _is_smooth(y: Array) -> bool:
    """Von Neumann's ratio along the rows, which is 1 if the order of the targets means nothing."""
    rows = pd.DataFrame(y[:_PROBED_ROWS] / (np.nanmax(np.abs(y)) or 1.0))
    steps = (rows.ffill(axis=1).diff(axis=1) ** 2).mean(axis=1)
    return bool(steps.mean() < 2 * _ROUGHNESS * rows.var(axis=1).mean())


def _unused(name: str, columns: list[str]) -> str:
    return _unused(f"{name}_", columns) if name in columns else name


def _long(job: Job) -> CurveLayout | None:
    options, X = job.options, job.data.X
    if not options.may_be_curve(len(X) // _FEWEST_RUNS) or options.plan not in ("auto", "groups"):
        return None
    named = job.column(options.group)
    others = job.table.drop(columns=[job.data.y.name]).loc[X.index]
    for label in [others[name] for name in others] if named is None else [named]:
        if label.dtype.kind in "mM" or label.hasnans:
            continue
        if label.dtype.kind == "f" and not is_whole(label[:_PROBED_ROWS]):
            continue
        run, values = pd.factorize(label)
        if len(values) < _FEWEST_RUNS or not options.may_be_curve(len(X) // len(values)):
            continue
        is_label = label.dtype.kind not in "iuf" or has_name_of_groups(str(label.name))
        if not (is_label or label is named or counts_rows(pd.Series(values))):
            continue
        inputs = X.drop(columns=label.name, errors="ignore")
        if (position := _position_in(inputs, run, bool(options.curve))) is not None:
            points = replace(job, data=replace(job.data, X=inputs))
            return CurveLayout(points, position, run, label)
    return None


def _position_in(inputs: pd.DataFrame, run: Array, asked: bool) -> str | None:
    """The one number that varies within runs, if the other inputs tell most runs apart."""
    first = np.unique(run, return_index=True)[1]
    varying: list[str] = []
    for name in inputs:
        codes = pd.factorize(inputs[name])[0]
        varying += [name] if (codes != codes[first][run]).any() else []
        if len(varying) > 1:
            return None
    if not varying or inputs.shape[1] < 2:
        return None
    position, settings = inputs[varying[0]], inputs.iloc[first].drop(columns=varying)
    if position.dtype.kind not in "iuf" or position.hasnans:
        return None
    has_points = asked or position.groupby(run).nunique().median() >= FEWEST_POINTS
    tells_apart = asked or 2 * len(settings.drop_duplicates()) > len(first)
    return varying[0] if has_points and tells_apart else None
