"""From what a user passes to `fit`, to checked and standardized records."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from shallownet.arrays import Array
from shallownet.errors import InputError, notice
from shallownet.families.dynamic.records import Records
from shallownet.families.dynamic.state_net import Net, StateNet
from shallownet.fitting.checks import column_names
from shallownet.functions import Function, Input, Scale
from shallownet.functions.dynamics import Dynamics
from shallownet.functions.pace import InputPace
from shallownet.functions.sampling import Timeline, as_times, index_times, timeline
from shallownet.functions.simulation import as_signals


def is_several(signal: Any) -> bool:
    """Whether this is a list of records. Nested lists that are taller than wide are one table."""
    if not isinstance(signal, list | tuple) or not signal or np.isscalar(signal[0]):
        return False
    if not all(isinstance(each, list | tuple) for each in signal):
        return all(hasattr(each, "__len__") for each in signal)
    lengths = set(map(len, signal))
    return len(lengths) > 1 or len(signal) <= min(lengths) or np.ndim(signal[0]) > 1


@dataclass(frozen=True, eq=False)
class Signals:
    """The training data, and what turns results back into the user's units and rows."""

    records: Records
    timeline: Timeline
    inputs: tuple[Input, ...]
    outputs: tuple[Input, ...]
    center: Array
    spread: Array
    by_name: bool
    flat: bool

    @classmethod
    def of(cls, u: Any, y: Any, time: Any, groups: Any) -> "Signals":
        several = is_several(y)
        if several and groups is not None:
            raise InputError(
                "Give several records as lists, or as one table with groups: not both."
            )
        ys = [_as_table(each) for each in (y if several else [y])]
        us, times = (_for_each(x, name, len(ys), several) for x, name in ((u, "u"), (time, "time")))
        us = [_as_table(each) for each in us]
        if ys[0] is None or not _width(ys[0]):
            raise InputError("fit needs y. For a series with no inputs, use fit(None, y).")
        inputs, outputs = _named(us[0], "u"), _named(ys[0], "y")
        names = [each.name for each in (*inputs, *outputs)]
        if len(set(names)) < len(names):
            raise InputError(f"Two signals are named {max(names, key=names.count)!r}. Rename one.")
        unnamed_y = hasattr(ys[0], "columns") and not _has_names(ys[0])
        by_name = _has_names(us[0] if inputs else ys[0]) and not unnamed_y
        parts = []
        for i, pair in enumerate(zip(us, ys, strict=True)):
            try:
                parts.append(_joined(*pair, inputs, outputs, by_name))
            except InputError as error:
                raise InputError(f"Record {i + 1}: {error}" if several else str(error)) from None
        labels = np.repeat(np.arange(len(parts)), list(map(len, parts)))
        if groups is not None:
            labels = _labels(groups, len(labels))
        for i, pair in enumerate(zip(us, ys, strict=True)):
            indexes = (each for each in map(index_times, pair) if each is not None)
            times[i] = next(indexes, None) if times[i] is None else times[i]
        timed = all(each is not None for each in times)
        index = getattr(ys[0], "index", None)
        is_numbered = not several and getattr(getattr(index, "dtype", None), "kind", "") == "i"
        rows = np.asarray(index) if is_numbered else np.arange(len(labels))
        line = timeline(labels, np.concatenate(list(map(as_times, times))) if timed else None, rows)
        values, d = np.vstack(parts), len(inputs)
        _tell_missing(values, names, d, rows)
        center, spread = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
        low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
        center, spread = np.where(high > low, center, low), np.where(high > low, spread, 1.0)
        n, scaled = len(values), (values[line.order] - center) / spread
        records = Records(scaled, d, line.follows, np.ones(n, dtype=bool), np.arange(n))
        known = tuple(map(Input, names, low, high, center))
        flat = np.ndim(ys[0]) == 1
        return cls(records, line, known[:d], known[d:], center, spread, by_name, flat)

    @property
    def output_spread(self) -> Array:
        return self.spread[len(self.inputs) :]

    def in_units(self, y: Array) -> Array:
        return np.asarray(y * self.output_spread + self.center[len(self.inputs) :])

    def in_model(self, net: Net) -> tuple[Function, Dynamics]:
        """The net's one-step map in the user's units, and the past values that it reads."""
        d, k = len(self.inputs), len(self.outputs)
        if isinstance(net, StateNet):
            m, n, *_ = net.stage.sizes
            stage = replace(net.stage, center=self.center, spread=self.spread)
            function = Function(d + m * n, (stage,))
            taps = (*range(d), *range(d + k, d + k + m * n)), (*net.dead_time, *[1] * (m * n))
            dynamics = Dynamics(self.inputs, self.outputs, *taps, warm_up=net.warm_up)
        else:
            p = len(net.signals)
            before = Scale(self.center[net.signals], 1 / self.spread[net.signals], np.zeros(p))
            after = Scale(np.zeros(k), self.output_spread, self.in_units(np.zeros(k)))
            function = Function(p, (before, *net.function().stages, after))
            lags = tuple(map(net.lags_of, range(d + k)))
            dynamics = Dynamics.of_lags(self.inputs, self.outputs, lags)
        u = self.records.u * self.spread[:d] + self.center[:d]
        pace = InputPace.of(self.inputs, u, self.records.follows) if d else None
        return function, replace(dynamics, interval=self.timeline.interval, pace=pace)


def _for_each(given: Any, name: str, count: int, several: bool) -> list[Any]:
    if given is None or not several:
        return [given] * count
    if not isinstance(given, list | tuple) or len(given) != count:
        raise InputError(
            f"y is a list of {count} records, so {name} must be a list of {count} too."
        )
    return list(given)


def _as_table(signal: Any) -> Any:
    return pd.DataFrame(signal) if isinstance(signal, dict) else signal


def _width(signal: Any) -> int:
    try:
        shape = (0, 0) if signal is None else np.shape(signal)
    except ValueError:
        raise InputError("The rows of a record must all have the same length.") from None
    if len(shape) not in (1, 2):
        raise InputError(f"A record has the shape (rows,) or (rows, signals), not {shape}.")
    return int(shape[1]) if len(shape) == 2 else 1


def _named(signal: Any, stem: str) -> tuple[Input, ...]:
    names = column_names(signal, _width(signal), stem)
    return tuple(map(Input, ("u",) if names == ("u1",) and not _has_names(signal) else names))


def _has_names(signal: Any) -> bool:
    names = getattr(signal, "columns", [getattr(signal, "name", None)])
    return all(isinstance(name, str) for name in names)


def _joined(
    u: Any, y: Any, inputs: tuple[Input, ...], outputs: tuple[Input, ...], by_name: bool
) -> Array:
    y = as_signals(y, outputs, by_name, gaps=True)
    u = as_signals(u if inputs else len(y), inputs, by_name, gaps=True)
    if len(u) != len(y) or not len(y):
        raise InputError(f"u has {len(u):,} rows and y has {len(y):,}: they must be one record.")
    return np.hstack([u, y])


def _labels(groups: Any, n_rows: int) -> Array:
    labels = pd.factorize(np.ravel(np.asarray(groups, dtype=object)))[0]
    if len(labels) != n_rows:
        raise InputError(f"groups has {len(labels):,} values, but there are {n_rows:,} rows.")
    if (labels < 0).any():
        raise InputError(f"Data row {labels.argmin() + 1:,}: the name of its record is missing.")
    return np.asarray(labels)


def _tell_missing(values: Array, names: list[str], n_inputs: int, rows: Array) -> None:
    for j, missing in enumerate(np.isnan(values).T):
        if missing.all():
            raise InputError(f"{names[j]!r} has no values.")
        if missing.any():
            outcome = "No run crosses those" if j < n_inputs else "Runs pass through those unscored"
            notice(
                f"{names[j]!r} is missing in {missing.sum():,} of the rows, first in data row "
                f"{rows[missing.argmax()] + 1:,}. {outcome}."
            )
