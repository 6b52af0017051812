"""Linear systems with hidden states, for training to start from.

A system is the matrix [[D, B], [C, A]] that takes a row (u, x) to the row (y, next x). For an
integrator, y is the output's change.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag, solve_discrete_lyapunov

from shallownet.arrays import Array
from shallownet.families.dynamic import policy
from shallownet.families.dynamic.net import Coordinates, DelayNet, Structure
from shallownet.families.dynamic.records import WHOLE, Records, rms
from shallownet.families.dynamic.shooting import StateMember
from shallownet.families.dynamic.training import Member
from shallownet.functions.states import REACH

# Weights of the ARX model that each need so many rows.
_ROWS_PER_WEIGHT = 8
# Random poles are from e⁻² to e times as fast as the outputs, and this share of them is real.
_LOG_PACES, _REAL_SHARE = (-2, 1), 0.3
_DAMPING_RATIOS = (0.1, 0.7)
# Keeps states that are nearly copies of each other apart, as a share of their variance.
_RIDGE = 1e-6


def balanced(structure: Structure, records: Records) -> Array | None:
    """A long ARX model by least squares, with its states in order of how much they matter.

    A state matters by how far the record's own inputs move it, and how much of it the outputs
    show. Measured by white noise instead, the first states would go to frequencies that the
    record lacks, where the ARX model is arbitrary. None if too few outputs follow one another.
    """
    d, k = records.n_inputs, records.n_outputs
    fitted = replace(records, values=np.hstack([records.u, _targets(structure, records)]))
    for order in range(policy.ARX_ORDER, 0, -1):
        lags = tuple(tuple(range(own[0], own[0] + order + 1)) for own in structure.input_lags)
        arx = Structure(lags, tuple(range(1, order + 1)))
        if len(fitted.complete(arx.memory)) >= _ROWS_PER_WEIGHT * order * (d + k):
            break
    else:
        return None
    inputs, outputs = np.split(Coordinates.of(arx, fitted).start[:-1], [d * (order + 1)])
    by_lag = inputs.reshape(d, order + 1, k)
    feedback = outputs.reshape(k, order * k)
    # The observer form, in which the first k states are the next outputs.
    D, C = by_lag[:, 0], np.eye(order * k, k)
    A = np.eye(order * k, k=-k) + C @ feedback
    B = by_lag[:, 1:].reshape(d, order * k) + D @ feedback
    slowest = 1 - 1 / len(records)
    A *= slowest / max(np.abs(np.linalg.eigvals(A)).max(), slowest)
    states = _states(np.block([[D, B], [C, A]]), structure, records)
    states = states[~np.isnan(states[:, 0])]
    reached, seen = _root(states.T @ states), _root(solve_discrete_lyapunov(A, C @ C.T))
    left, sizes, right = np.linalg.svd(reached.T @ seen)
    kept = sizes > policy.NEGLIGIBLE * sizes[0]
    to, back = (side[:, kept] / np.sqrt(sizes[kept]) for side in (seen @ right.T, reached @ left))
    return np.block([[D, B @ to], [back.T @ C, back.T @ A @ to]])


def started(system: Array | None, structure: Structure, records: Records, seed: int) -> StateMember:
    """An untrained net with the first states of this system, and random ones for the rest.

    The states are made uncorrelated with variance 1, and each one's weights count in multiples of
    its usual change in a step. So one prior suits fast sampling and slow.
    """
    d, k, n = records.n_inputs, records.n_outputs, structure.n_states
    system = _completed(system, n, records, np.random.default_rng(seed))
    states = _states(system, structure, records)
    rows = np.flatnonzero(~np.isnan(states[:, 0]))
    moments = states[rows].T @ states[rows] / len(rows)
    root = np.linalg.cholesky(moments + np.diag(_RIDGE * moments.diagonal() + 1e-30)).T
    inverse = np.linalg.inv(root)
    system, states = block_diag(np.eye(d), root) @ system, states @ inverse
    system[:, k:] = system[:, k:] @ inverse
    u = records.u[rows[:, None] - _dead_time(structure), np.arange(d)]
    z = np.column_stack([u, np.nan_to_num(states[rows - 1]), np.ones(len(rows))])
    linear = np.pad(system, ((0, 1), (0, 0)))
    for i, target in enumerate(_targets(structure, records)[rows].T):
        known = ~np.isnan(target)
        linear[:, i] = np.linalg.lstsq(z[known], target[known], rcond=np.sqrt(_RIDGE))[0]
    changes = np.diff(np.hstack([records.y, states]), axis=0)[records.follows[1:]]
    scale, whitening = np.minimum(rms(changes), 1.0), np.eye(d + n + 1)
    scale[scale < policy.NEGLIGIBLE] = 1.0
    if structure.integrating:  # k more states, which nothing else reads, carry the outputs on
        linear = np.insert(linear, [d + n] * k, np.eye(k, k + n), axis=0)
        linear, scale = np.hstack([linear, linear[:, :k]]), np.r_[scale, scale[:k]]
        whitening = np.insert(whitening, [d + n] * k, 0.0, axis=0)
        states = np.hstack([states, records.y])
    else:
        scale[:k] = 1.0
    limits = np.repeat([[-REACH], [REACH]], len(scale), axis=1)
    taps = _taps(structure, k, states.shape[1])
    frame = Coordinates(structure, *taps, linear, whitening, np.ones(d + n), scale, limits)
    return StateMember(Member.linear(frame, seed), records, np.hstack([records.y, states]))


def _completed(system: Array | None, n: int, records: Records, rng: np.random.Generator) -> Array:
    """The system with n states: cut down, or filled up with random poles near the outputs' pace.

    Those find what no linear fit can see, such as a state whose square is the output.
    """
    d, k = records.n_inputs, records.n_outputs
    system = np.zeros((d, k)) if system is None else system[: d + n, : k + n]
    if np.abs(np.linalg.eigvals(system[d:, k:])).max(initial=0) >= 1:
        system = system[:d, :k]
    given = len(system) - d
    pace = float(np.mean(rms(np.diff(records.y, axis=0)[records.follows[1:]])))
    pace = np.clip(pace or 1.0, 1 / len(records), 1.0)
    while (missing := d + n - len(system)) > 0:
        rate = pace * np.exp(rng.uniform(*_LOG_PACES))
        block = np.exp([[-rate]])
        if missing > 1 and rng.random() > _REAL_SHARE:
            turn = np.array([[np.cos(rate), np.sin(rate)], [-np.sin(rate), np.cos(rate)]])
            block = np.exp(-rate * rng.uniform(*_DAMPING_RATIOS)) * turn
        system = block_diag(system, block)
    system = system.copy()
    system[:d, k + given :] = rng.normal(size=(d, n - given))
    return system


def _targets(structure: Structure, records: Records) -> Array:
    if not structure.integrating:
        return records.y
    return np.where(records.follows[:, None], np.diff(records.y, axis=0, prepend=np.nan), np.nan)


def _dead_time(structure: Structure) -> Array:
    return np.array(structure.input_lags)[:, 0]


def _taps(structure: Structure, k: int, n: int) -> tuple[Array, Array]:
    """The signals and lags of the inputs, and of n states that follow the k outputs."""
    d = len(structure.input_lags)
    return np.r_[:d, d + k : d + k + n], np.r_[_dead_time(structure), np.ones(n, dtype=int)]


def _states(system: Array, structure: Structure, records: Records) -> Array:
    """The system's states in runs that start from 0, with NaN in the rows that none covers."""
    d, k = records.n_inputs, records.n_outputs
    n = len(system) - d
    weights = np.pad(system, ((0, 1), (0, 0))), np.zeros((d + n + 1, 0)), np.zeros((0, k + n))
    net = DelayNet(d, False, *_taps(structure, k, n), *weights)
    ages = records.ages(structure.memory, WHOLE)
    return net.run(np.pad(records.values, ((0, 0), (0, n))), ages)[:, k:]


def _root(gramian: Array) -> Array:
    values, axes = np.linalg.eigh(gramian)
    return np.asarray(axes * np.sqrt(np.maximum(values, 0)))
