"""Running a dynamic model through time, with NumPy alone."""

from collections.abc import Callable
from numbers import Integral
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from shallownet.arrays import Array, row_blocks
from shallownet.errors import InputError, notice
from shallownet.functions.dynamics import Bands, Dynamics
from shallownet.functions.function import Function
from shallownet.functions.inputs import Input, as_matrix, require_finite
from shallownet.functions.sampling import index_times, require_one_run
from shallownet.functions.states import StateNets

if TYPE_CHECKING:
    from shallownet.functions.model import Model

# Steps with the input held, which bring Newton's method close to the state that attracts.
_SETTLING_STEPS = 500
_NEWTON_STEPS = 50
# An output that moves by less than this share of its range has come to rest.
_AT_REST = 1e-3
# Starts run side by side in blocks of about this many values.
_BLOCK_VALUES = 1_000_000


def dynamics_of(model: "Model") -> Dynamics:
    if model.dynamics is None:
        raise InputError(
            "This model has no memory, so there is nothing to simulate. Use predict, or fit a "
            "dynamic model with NARX or `shallownet fit --dynamic`."
        )
    return model.dynamics


def has_its_filter(function: Function, dynamics: Dynamics) -> bool:
    """Whether any hidden states are those of the function's one stage, which can find them."""
    if not dynamics.n_states:
        return True
    nets = function.stages[0] if len(function.stages) == 1 else None
    return isinstance(nets, StateNets) and nets.sizes[2] == len(dynamics.inputs)


def state_nets(function: Function) -> StateNets:
    return cast(StateNets, function.stages[0])


def as_signals(values: Any, signals: tuple[Input, ...], by_name: bool, gaps: bool = False) -> Array:
    """A record of these signals, (n, len(signals)). With no signals, a count will do."""
    if not signals:
        if values is None or (isinstance(values, Integral) and int(values) < 0):
            raise InputError("This model has no inputs: pass the number of steps in place of u.")
        return np.empty((int(values) if isinstance(values, Integral) else len(values), 0))
    if values is None or isinstance(values, Integral):
        raise InputError(f"The model needs a record of {', '.join(s.name for s in signals)}.")
    if not isinstance(values, dict) and not hasattr(values, "columns") and np.ndim(values) < 2:
        values = np.asanyarray(values).reshape((-1, 1) if len(signals) == 1 else (1, -1))
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(float), np.nan)
    record = as_matrix(values, signals, by_name)
    require_finite(record, [each.name for each in signals], allow_missing=gaps)
    return record


def run(
    function: Callable[[Array], Array], dynamics: Dynamics, history: Array, first: int
) -> Array:
    """Fill in the outputs and states of (runs, time, signals) histories from row `first` on."""
    d, signals, lags = len(dynamics.inputs), np.array(dynamics.signals), np.array(dynamics.lags)
    width = history.shape[2]
    flat, offsets = history.reshape(len(history), -1), signals - lags * width
    with np.errstate(over="ignore", invalid="ignore"):
        if dynamics.output_memory:
            for t in range(first, history.shape[1]):
                history[:, t, d:] = function(flat.take(offsets + t * width, axis=1))
            return history
        times = np.arange(first, history.shape[1])
        for rows in row_blocks(len(times), 1 + _BLOCK_VALUES // (len(flat) * len(lags))):
            x = flat.take(offsets + times[rows, None] * width, axis=1)
            y = function(x.reshape(-1, len(lags)))
            history[:, times[rows], d:] = y.reshape(*x.shape[:2], -1)
    return history


def steady_state(function: Function, dynamics: Dynamics, u: Array) -> Array | None:
    """The outputs and states at which the model rests under the constant (d,) input, if it does."""
    d, k, memory = len(u), function.n_outputs, dynamics.memory
    typical, span = np.zeros(k), np.ones(k)
    for i, output in enumerate(dynamics.outputs):
        typical[i], span[i] = output.typical or 0.0, (output.high or 0.0) - (output.low or 0.0)
    held = np.tile(np.r_[u, typical], (1, memory + _SETTLING_STEPS, 1))
    settling = run(function, dynamics, held, memory)[0, :, d:]
    y, signals = settling[-1], np.array(dynamics.signals)
    is_output = signals[:, None] == d + np.arange(k)
    for _ in range(_NEWTON_STEPS if np.isfinite(y).all() else 0):
        x = np.r_[u, y][None, signals]
        drift, slopes = function(x)[0] - y, function.jacobian(x)[0]
        if (np.abs(drift) <= 1e-13 * (np.abs(y) + span)).all():
            pole = largest_pole(signals - d, np.array(dynamics.lags), slopes)
            if pole < 1 + 1e-9:
                return np.asarray(y)
            break
        y = y + np.linalg.lstsq(np.eye(k) - slopes @ is_output, drift)[0]
    if not dynamics.n_states:
        return None
    # A median can rest while one of its nets does not.
    moves = np.ptp(settling[_SETTLING_STEPS // 2 :], axis=0) > _AT_REST * span
    return None if moves[: len(dynamics.outputs)].any() else settling[-1]


def largest_pole(outputs: Array, lags: Array, slopes: Array) -> float:
    """The spectral radius of a linear model with these (k, taps) slopes.

    `outputs` says which output each tap reads, and is negative for an input.
    """
    k, fed_back = len(slopes), outputs >= 0
    companion = np.eye(k * lags[fed_back].max(initial=0), k=-k)
    for slope, column in zip(slopes.T[fed_back], ((lags - 1) * k + outputs)[fed_back], strict=True):
        companion[:k, column] += slope
    return float(np.abs(np.linalg.eigvals(companion)).max(initial=0.0))


def simulate(model: "Model", u: Any, y_start: Any = None) -> tuple[Array, Array]:
    """The (n, k) free run, and for each row the steps since the last measured output.

    Before its first row, a record is taken to have stood still.
    """
    dynamics = dynamics_of(model)
    require_one_run(index_times(u if dynamics.inputs else y_start), dynamics.interval)
    u = as_signals(u, dynamics.inputs, model.by_name)
    (n, d), k, memory = u.shape, len(dynamics.outputs), dynamics.memory
    start = np.empty((0, k))
    if y_start is not None:
        y_start = float(y_start) if isinstance(y_start, Integral) else y_start
        start = as_signals(y_start, dynamics.outputs, model.by_name)
    if len(start) > n:
        raise InputError(
            f"y_start has {len(start):,} rows, but the run only {n:,}. The run includes the "
            "measured rows, so u must cover them too."
        )
    if not n:
        return start, np.empty(0)
    if 0 < len(start) < dynamics.output_memory:
        notice(
            f"The model looks back {dynamics.output_memory} outputs, and y_start has {len(start)}. "
            "The output is taken to have stood still before its first value."
        )
    history = np.zeros((memory + n, d + k + dynamics.n_states))
    history[:, :d] = np.vstack([np.tile(u[0], (memory, 1)), u])
    if len(start):
        history[:memory, d : d + k] = start[0]
        history[memory:][: len(start)] = _with_states(model, u[: len(start)], start)
    else:
        history[:memory, d:] = _at_rest(model, u[0])
    y = run(model.function, dynamics, history[None], memory + len(start))[0, memory:, d : d + k]
    _require_bounded(y)
    steps = np.maximum(np.arange(1, n + 1) - len(start), 0)
    if not len(start) and dynamics.bands is not None:  # nothing was measured, even at the start
        steps = np.maximum(steps, dynamics.bands.horizons[-1])
    return np.ascontiguousarray(y), steps


def predict_ahead(model: "Model", u: Any, y: Any, steps: int) -> tuple[Array, Array]:
    """Each row's (n, k) outputs, from those measured until `steps` rows before; and those steps.

    The first rows, which fill the model's memory, are the measured ones.
    """
    dynamics = dynamics_of(model)
    if not isinstance(steps, Integral) or steps < 1:
        raise InputError(f"steps must be a whole number from 1, not {steps!r}.")
    require_one_run(index_times(y), dynamics.interval)
    y = as_signals(y, dynamics.outputs, model.by_name)
    u = as_signals(u if dynamics.inputs else len(y), dynamics.inputs, model.by_name)
    (n, d), memory = u.shape, dynamics.memory
    if len(y) != n:
        raise InputError(f"u has {n:,} rows and y has {len(y):,}. They must be one record.")
    if n <= memory:
        raise InputError(f"The record has {n} rows, and the model looks back {memory}: too short.")
    length = memory + min(steps, n - memory)
    record = _with_states(model, u, y)
    windows = np.lib.stride_tricks.sliding_window_view(record, (length, record.shape[1]))
    ahead = y.copy()
    for rows in row_blocks(len(windows), 1 + _BLOCK_VALUES // windows[0].size):
        runs = run(model.function, dynamics, windows[rows, 0].copy(), memory)
        runs = runs[:, :, d : d + y.shape[1]]
        if rows.start == 0:
            ahead[:length] = runs[0]
        ahead[length - 1 :][rows] = runs[:, -1]
    _require_bounded(ahead)
    return ahead, np.clip(np.arange(1, n + 1) - memory, 0, steps)


def limits(model: "Model", y: Array, steps: Array, level: float) -> tuple[Array, Array]:
    """The band around what `simulate` or `predict_ahead` returned."""
    bands: Bands | None = dynamics_of(model).bands
    if bands is None:
        raise InputError("This model has no bands: they exist for models fitted by shallownet.")
    half = bands.half_widths(steps, level)
    return y - half, y + half


def _with_states(model: "Model", u: Array, y: Array) -> Array:
    """Measured samples, each with any hidden states that it and those before it point to."""
    dynamics = dynamics_of(model)
    if not dynamics.n_states:
        return np.hstack([u, y])
    rows = np.maximum(np.arange(len(u))[:, None] - dynamics.dead_time, 0)
    delayed = np.take_along_axis(u, rows, axis=0)
    return np.hstack([u, y, state_nets(model.function).filtered(delayed[None], y[None])[0]])


def _at_rest(model: "Model", u: Array) -> Array:
    dynamics = dynamics_of(model)
    if not dynamics.output_memory:
        return np.zeros(len(dynamics.outputs))  # never read
    rest = steady_state(model.function, dynamics, u)
    if rest is None:
        raise InputError(
            "The model has no steady state to start from: with the first input held, it drifts or "
            f"keeps oscillating. Give the first {dynamics.warm_up or dynamics.output_memory} "
            "measured outputs."
        )
    return rest


def _require_bounded(y: Array) -> None:
    if not np.isfinite(y).all():
        row = int(np.isfinite(y).all(axis=1).argmin()) + 1
        raise InputError(f"Data row {row}: the simulation ran away. The model is unstable here.")
