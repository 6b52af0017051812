"""Shapley values: each input's share in how far one prediction lies from a background's mean.

A set of inputs is worth the mean prediction with those inputs at the row's values, and the others
at a background row's. An input's share is what it adds on joining, averaged over all orders.
"""

from collections.abc import Callable
from math import comb
from typing import NamedTuple

import numpy as np

from shallownet.arrays import Array, row_blocks

#: (n, d) rows -> (n,) values.
Output = Callable[[Array], Array]

_BLOCK_VALUES = 1_000_000  # mixed rows are made in blocks of 8 MB
_FEWEST_PAIRS = 16  # fewer say little of their own error
_ROUNDING = 1e-9  # of the shares' size: a smaller spread gives no slope


class Shares(NamedTuple):
    """(d,) values that add up to the prediction less the mean, and their standard errors."""

    values: Array
    errors: Array


def exact_shares(output: Output, x: Array, background: Array) -> Shares:
    """From all 2^d sets of inputs, at a cost of 2^d evaluations for each background row."""
    m, d = background.shape
    sets = np.arange(2**d)
    members = (sets[:, None] >> np.arange(d) & 1).astype(bool)
    worth = np.empty(len(sets))
    for block in row_blocks(len(sets), 1 + _BLOCK_VALUES // (m * d)):
        mixed = np.where(members[block, None], x, background)
        worth[block] = output(mixed.reshape(-1, d)).reshape(-1, m).mean(axis=1)
    # Of all orders, 1 / (d·C(d − 1, s)) have one given set of s inputs before the input.
    weights = np.array([1 / (d * comb(d - 1, size)) for size in range(d)])
    values = np.empty(d)
    for j in range(d):
        before = sets[~members[:, j]]
        values[j] = weights[members[before].sum(axis=1)] @ (worth[before + 2**j] - worth[before])
    return Shares(values, np.zeros(d))


def sampled_shares(
    output: Output, x: Array, background: Array, outputs: Array, n_evaluations: int
) -> Shares:
    """From random orders, each walked from a background row to x, forward and in reverse.

    For one background row, such a pair is exact if inputs interact at most two at a time.
    `outputs` are those of the background. The same arguments give the same shares.
    """
    (m, d), rng = background.shape, np.random.default_rng(0)
    n_pairs = max(n_evaluations // (2 * d), _FEWEST_PAIRS)
    totals = output(x[None]) - outputs
    if n_pairs >= 2 * m:  # every background row is used alike, so only the orders are a sample
        starts = np.tile(np.arange(m), n_pairs // m)
        gains = _paired_gains(output, x, background[starts], outputs[starts], rng)
        variances = gains.reshape(-1, m, d).var(axis=0, ddof=1).mean(axis=0)
        return Shares(gains.mean(axis=0), np.sqrt(variances / len(gains)))
    starts, weights = _starts(totals, n_pairs)
    gains = weights[:, None] * _paired_gains(output, x, background[starts], outputs[starts], rng)
    # The sum of the shares is known, so it serves as a control variate. The slopes add up to 1, so
    # the shares come to add up exactly, and an input without effect keeps its share of 0.
    deviations = gains - gains.mean(axis=0)
    sums, sizes = deviations.sum(axis=1), np.abs(gains).mean(axis=0)
    if np.abs(sums).max() > _ROUNDING * sizes.sum():
        slopes = sums @ deviations / (sums @ sums)
    else:
        slopes = sizes / sizes.sum() if sizes.any() else np.full(d, 1 / d)
    lacking = totals.mean() - gains.mean(axis=0).sum()
    errors = (deviations - np.outer(sums, slopes)).std(axis=0) / n_pairs**0.5
    return Shares(gains.mean(axis=0) + lacking * slopes, errors)


def _starts(totals: Array, count: int) -> tuple[Array, Array]:
    """So many of the background's rows, evenly spread over their outputs, and the weights that
    make them stand for all. Those whose outputs are furthest from the row's have the most to
    share out, so they are taken more often."""
    order = np.argsort(totals, kind="stable")
    chances = np.abs(totals[order]) + (np.abs(totals).mean() or 1.0)
    chances /= chances.sum()
    taken = np.searchsorted(np.cumsum(chances), (np.arange(count) + 0.5) / count)
    return order[taken], 1 / (len(totals) * chances[taken])


def _paired_gains(
    output: Output, x: Array, starts: Array, first: Array, rng: np.random.Generator
) -> Array:
    """The mean of `_gains` for a random order and for its reverse."""
    n, d = starts.shape
    turns = rng.permuted(np.tile(np.arange(d), (n, 1)), axis=1)
    forward = _gains(output, x, starts, first, turns)
    backward = _gains(output, x, starts, first, d - 1 - turns)
    return np.asarray((forward + backward) / 2)


def _gains(output: Output, x: Array, starts: Array, first: Array, turns: Array) -> Array:
    """(n, d) the output's change as each input, at its turn, goes from a start's value to x's."""
    n, d = starts.shape
    path = np.empty((n, d + 1))
    path[:, 0], path[:, -1] = first, output(x[None])
    for block in row_blocks(n, 1 + _BLOCK_VALUES // d**2) if d > 1 else ():
        has_joined = turns[block, None] < np.arange(1, d)[:, None]
        mixed = np.where(has_joined, x, starts[block, None])
        path[block, 1:-1] = output(mixed.reshape(-1, d)).reshape(-1, d - 1)
    return np.take_along_axis(np.diff(path, axis=1), turns, axis=1)
