"""State-space nets as primitives: their step, and their Kalman filter. Matrices are flat rows."""

import numpy as np

from shallownet.arrays import Array
from shallownet.formats.export.program import Value, apply, constant, join, matmul, take, total
from shallownet.functions.states import REACH, StateNets


def stepped(nets: StateNets, x: Value) -> Value:
    """`StateNets.forward`."""
    m, n, d, k = nets.sizes
    u = _standardized(nets, take(x, range(d)))
    results = [_step(nets, i, u, take(x, d + i * n + np.arange(n)))[0] for i in range(m)]
    ranked = _sorted([take(result, range(k)) for result in results])
    y = ranked[m // 2] if m % 2 else (ranked[m // 2 - 1] + ranked[m // 2]) * 0.5
    y = y * constant(nets.spread[d:], "spread") + constant(nets.center[d:], "center")
    return join([y, *(take(result, range(k, k + n)) for result in results)], x)


def likely_states(nets: StateNets, sample: Value) -> Value:
    """Where the filter begins, for a first sample [u, y]."""
    return _affine(_standardized(nets, sample), np.hstack(list(nets.start)))


def filtered(nets: StateNets, sample: Value, states: Value, covariances: Value) -> list[Value]:
    """One step of `StateNets.filtered`: the states and their covariances after a sample [u, y]."""
    m, n, d, k = nets.sizes
    sample, size = _standardized(nets, sample), k + n
    row, column = np.divmod(np.arange(size * size), size)
    next_states, next_covariances = [], []
    for i in range(m):
        mean, units = _step(nets, i, take(sample, range(d)), take(states, i * n + np.arange(n)))
        slopes = constant(nets.linear[i, d:-1].ravel(), "slopes")
        if units is not None:
            through = np.einsum("sh,hr->hsr", nets.hidden[i, d:-1], nets.output[i])
            bends = constant(1.0) - apply("square", units)
            slopes = matmul(bends, through.reshape(units.width, -1)) + slopes
        covariance = take(covariances, i * n * n + np.arange(n * n))
        joint = _inner(_inner(covariance, slopes, n), slopes, n)
        joint = joint + constant(nets.noise[i].ravel(), "noise")
        for j in range(k):
            gain = take(joint, np.arange(size) * size + j) / take(joint, [j * size + j])
            mean = mean + gain * (take(sample, [d + j]) - take(mean, [j]))
            joint = joint - take(gain, row) * take(joint, j * size + column)
        next_states.append(take(mean, range(k, size)))
        next_covariances.append(take(joint, np.flatnonzero((row >= k) & (column >= k))))
    return [join(next_states, sample), join(next_covariances, sample)]


def _step(nets: StateNets, i: int, u: Value, states: Value) -> tuple[Value, Value | None]:
    """The results of net i, and its units if it has any."""
    z = join([u, states], states)
    results, units = _affine(z, nets.linear[i]), None
    if nets.hidden.size:
        units = apply("tanh", _affine(z, nets.hidden[i]))
        results = results + matmul(units, nets.output[i])
    return apply("min", apply("max", results, -REACH), REACH), units


def _standardized(nets: StateNets, signals: Value) -> Value:
    center, spread = nets.center[: signals.width], nets.spread[: signals.width]
    return (signals - constant(center, "center")) / constant(spread, "spread")


def _affine(x: Value, weights: Array) -> Value:
    return matmul(x, weights[:-1]) + constant(weights[-1], "bias")


def _inner(a: Value, b: Value, n_rows: int) -> Value:
    """aᵀb, for two matrices with so many rows."""
    p, q = a.width // n_rows, b.width // n_rows
    row, column = np.divmod(np.arange(p * q), q)
    return total([take(a, i * p + row) * take(b, i * q + column) for i in range(n_rows)])


def _sorted(values: list[Value]) -> list[Value]:
    """By swaps of neighbours, which need no branch."""
    for turn in range(len(values)):
        for i in range(turn % 2, len(values) - 1, 2):
            pair = values[i : i + 2]
            values[i : i + 2] = apply("min", *pair), apply("max", *pair)
    return values
