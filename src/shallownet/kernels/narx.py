"""The free run of a network with feedback, and its derivatives by the weights.

    y(t) = x(t)·linear + tanh(x(t)·hidden)·output, kept within limits[0] and limits[1]

x(t) holds lagged signals and a final 1. A `record` is (n, signals), with the outputs last.
`ages[t]` counts the rows simulated just before t, and is −1 where t is not simulated. So an
output lag reads the simulation if it is at most the age, and the measurement otherwise.

A hidden state is an output that is never measured, and is read at lag 1. The record holds it only
in the row before a run, as that run's first state.
"""

import numpy as np

from shallownet.arrays import Array
from shallownet.kernels.jit import inlined, kernel
from shallownet.kernels.lanes import Pointer, address, load, store, total, zeros
from shallownet.kernels.units import flushed, tanh

_LANES = 8


@kernel
def run_ages(can_start: Array, can_run: Array, horizon: int, ages: Array) -> None:
    """Fill `ages` for runs that begin afresh at the first chance after `horizon` steps."""
    age = -1
    for t in range(ages.size):
        if not can_run[t]:
            age = -1
        elif can_start[t] and (age < 0 or age + 1 >= horizon):
            age = 0
        elif age >= 0:
            age += 1
        ages[t] = age


@inlined
def _gather(
    record: Array, run: Array, t: int, age: int, signals: Array, lags: Array, x: Pointer
) -> None:
    d = record.shape[1] - run.shape[1]
    for c in range(lags.size):
        signal, lag = signals[c], lags[c]
        simulated = signal >= d and lag <= age
        x[c] = run[t - lag, signal - d] if simulated else record[t - lag, signal]


@inlined
def _units(x: Pointer, hidden: Pointer, count: int, size: int, units: Pointer) -> None:
    for j in range(0, size, _LANES):
        sums = zeros(hidden)
        for c in range(count):
            sums = sums + load(hidden, c * size + j) * x[c]
        store(units, j, tanh(sums))


@kernel
def free_run(
    record: Array,
    ages: Array,
    signals: Array,
    lags: Array,
    hidden: Array,
    output: Array,
    linear: Array,
    limits: Array,
    run: Array,
) -> None:
    """Fill the simulated rows of the (n, k) `run`.

    For p taps and h units, padded to whole vectors: hidden is (p + 1, h), output is (k, h) and
    linear is (k, p + 1). Costs O(n p h).
    """
    count, size = hidden.shape
    x, units = np.ones(count), np.zeros(size)
    for t in range(ages.size):
        if ages[t] < 0:
            continue
        _gather(record, run, t, ages[t], signals, lags, address(x))
        _units(address(x), address(hidden), count, size, address(units))
        for i in range(run.shape[1]):
            sums, y = zeros(address(units)), 0.0
            for j in range(0, size, _LANES):
                sums = sums + load(address(units), j) * load(address(output), i * size + j)
            for c in range(count):
                y += linear[i, c] * x[c]
            y += total(sums)
            run[t, i] = limits[0, i] if y < limits[0, i] else min(y, limits[1, i])
    x[0] = units.size  # keeps both alive: a pointer holds no reference


@kernel
def sensitivities(
    record: Array,
    ages: Array,
    signals: Array,
    lags: Array,
    hidden: Array,
    output: Array,
    linear: Array,
    limits: Array,
    run: Array,
    whitening: Array,
    scale: Array,
    n_units: int,
    n_linear: int,
    n_states: int,
    weights: Array,
    first: int,
    recent: Array,
    block: Array,
) -> tuple[int, int]:
    """Write weighted rows [S(t), error(t)] to `block` from row `first` of the finished `run`.

        S(t) = dy(t)/dθ = ∂f/∂θ + Σ ∂f/∂y(t − lag) · S(t − lag)

    θ holds the weights on z = x·whitening: the units', input by input, and then for each output
    those on the last `n_linear` of z and on the units, in multiples of its `scale`. The last
    `n_states` outputs are hidden: their first values follow in θ, and a block ends with its run.
    `recent` is a ring of the last S, (a power of two above the output lags, k, padded), to be
    passed again with the next block. Returns the next row of the record, and the rows written.
    """
    (count, size), rank, k = hidden.shape, whitening.shape[1], run.shape[1]
    d, ring, padded = record.shape[1] - k, len(recent) - 1, recent.shape[2]
    n_shared, n_own = rank * n_units, n_linear + n_units
    n_weights = n_shared + k * n_own + n_states
    slopes, sources = np.empty(count), np.empty(count, np.int64)
    x, z, units, pull = np.ones(count), np.empty(rank), np.zeros(size), np.zeros(size)
    S, written, t = address(recent), 0, first
    while t < ages.size and written + k <= len(block):
        age = ages[t]
        if age == 0 and n_states and t > first:
            break
        if age >= 0:
            _gather(record, run, t, age, signals, lags, address(x))
            _units(address(x), address(hidden), count, size, address(units))
            for r in range(rank):
                z[r] = 0.0
            for c in range(count):
                for r in range(rank):
                    z[r] += x[c] * whitening[c, r]
        for i in range(k if age >= 0 else 0):
            now = ((t & ring) * k + i) * padded
            for j in range(0, size, _LANES):
                a = load(address(units), j)
                store(address(pull), j, (1.0 - a * a) * load(address(output), i * size + j))
            for r in range(rank):  # each store's overhang is overwritten by what follows
                for j in range(0, size, _LANES):
                    store(S, now + r * n_units + j, load(address(pull), j) * z[r])
            for w in range(n_shared, n_weights, _LANES):
                store(S, now + w, zeros(S))
            own = now + n_shared + i * n_own
            for r in range(n_linear):
                S[own + r] = scale[i] * z[rank - n_linear + r]
            for j in range(n_units):
                S[own + n_linear + j] = scale[i] * units[j]
            n_fed = 0
            for c in range(lags.size):
                if signals[c] < d or (lags[c] > age and not n_states):
                    continue
                sums = zeros(S)
                for j in range(0, size, _LANES):
                    sums = sums + load(address(pull), j) * load(address(hidden), c * size + j)
                slope = linear[i, c] + total(sums)
                if lags[c] > age:
                    S[now + n_weights - k + signals[c] - d] = slope
                    continue
                slopes[n_fed] = slope
                sources[n_fed] = (((t - lags[c]) & ring) * k + signals[c] - d) * padded
                n_fed += 1
            for w in range(0, n_weights, _LANES):
                sums = load(S, now + w)
                for c in range(n_fed):
                    sums = sums + load(S, sources[c] + w) * slopes[c]
                store(S, now + w, flushed(sums))
            if not limits[0, i] < run[t, i] < limits[1, i]:
                for w in range(0, n_weights, _LANES):
                    store(S, now + w, zeros(S))
            if i < k - n_states and not np.isnan(record[t, d + i]):
                row = written * padded
                for w in range(0, n_weights, _LANES):
                    store(address(block), row + w, load(S, now + w) * weights[i])
                block[written, n_weights] = weights[i] * (run[t, i] - record[t, d + i])
                written += 1
        t += 1
    x[0] = units.size + pull.size  # keeps them alive: a pointer holds no reference
    return t, written
