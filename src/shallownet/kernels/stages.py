"""The loops of prediction that NumPy does slowly: Gaussians, and the walk down trees."""

import numpy as np

from shallownet.arrays import Array
from shallownet.kernels.jit import kernel
from shallownet.kernels.lanes import BYTES, address, load, store, width
from shallownet.kernels.units import exp

_LANES = BYTES // 8
_ROWS_TOGETHER = 64  # their walks don't wait for each other


@kernel
def squared_distances(x: Array, centers: Array) -> Array:
    """(n, m) from (n, d) rows and (d, m) centers."""
    squares = np.zeros((len(x), centers.shape[1]))
    for r in range(len(x)):
        own = squares[r]
        for j in range(len(centers)):
            value, center = x[r, j], centers[j]
            for i in range(len(own)):
                own[i] += (value - center[i]) ** 2
    return squares


@kernel
def exp_in_place(exponents: Array) -> None:
    """For a flat array. Below 1e-100 the result no longer falls."""
    values, whole = address(exponents), len(exponents) - len(exponents) % _LANES
    for j in range(0, whole, width(values)):
        store(values, j, exp(load(values, j)))
    for j in range(whole, len(exponents)):
        exponents[j] = np.exp(exponents[j])


@kernel
def add_leaves(
    x: Array,
    trees: Array,
    columns: Array,
    thresholds: Array,
    onward: Array,
    leaves: Array,
    y: Array,
) -> None:
    """Add to (n, k) `y` the leaves that (n, d) rows reach. A row of `trees` is a root, a depth and
    an output. A node leads to `onward`, or to the next node if x exceeds its threshold."""
    nodes = np.empty(_ROWS_TOGETHER, np.uint32)
    for start in range(0, len(x), _ROWS_TOGETHER):
        rows, sums = x[start : start + _ROWS_TOGETHER], y[start : start + _ROWS_TOGETHER]
        for t in range(len(trees)):
            nodes[:] = trees[t, 0]
            for _ in range(trees[t, 1]):
                for r in range(len(rows)):
                    node = nodes[r]
                    nodes[r] = onward[node] + (rows[r, columns[node]] > thresholds[node])
            for r in range(len(rows)):
                sums[r, trees[t, 2]] += leaves[nodes[r]]
