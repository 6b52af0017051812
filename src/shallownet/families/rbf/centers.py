"""Where the Gaussians sit, and the textbook's rules for how wide they are."""

from functools import cache

import numpy as np
from scipy.linalg import blas
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin
from threadpoolctl import ThreadpoolController

from shallownet import progress
from shallownet.arrays import Array
from shallownet.families.rbf.scales import gaussians
from shallownet.fitting.monitor import Deadline
from shallownet.fitting.rows import Dataset, row_groups

_FEW_CENTERS = 11
_thread_pools = cache(ThreadpoolController)


def sites(X: Array, weights: Array) -> tuple[Array, Array]:
    """The distinct points, each with the summed weight of its rows."""
    group = row_groups(X)
    return X[np.unique(group, return_index=True)[1]], np.bincount(group, weights)


def kmeans(points: Array, weights: Array, count: int, seed: int) -> Array:
    # The smallest networks depend on a good start. Large ones gain nothing after a few steps.
    if count <= _FEW_CENTERS:
        clusters = KMeans(count, n_init=1, random_state=seed)
    else:
        start = _spread_out(points, weights, count, np.random.default_rng(seed))
        clusters = KMeans(len(start), init=start, n_init=1, max_iter=300 if count <= 100 else 5)
    with _thread_pools().limit(limits=1, user_api="openmp"):  # threads would sum in any order
        return np.asarray(clusters.fit(points, sample_weight=weights).cluster_centers_)


def _spread_out(points: Array, weights: Array, count: int, rng: np.random.Generator) -> Array:
    """The k-means++ start with one trial per center, without scikit-learn's cost per center."""
    nearest, odds = np.full(len(points), np.inf), np.cumsum(weights)
    chosen: list[int] = []
    while len(chosen) < count and odds[-1] > 0:
        chosen.append(int(odds.searchsorted(rng.random() * odds[-1], side="right")))
        np.minimum(nearest, cdist(points[chosen[-1:]], points, "sqeuclidean")[0], out=nearest)
        odds = np.cumsum(weights * nearest)
    return points[chosen]


def greedy(
    data: Dataset,
    candidates: Array,
    width: float,
    count: int,
    goal: Array | None,
    deadline: Deadline,
) -> Array:
    """Orthogonal least squares: each center is the candidate that lowers the error the most.

    It ends at `count` centers, or when every output's mean squared error is within its `goal`.
    """
    share = data.weights / data.weights.sum()
    root = np.sqrt(share)[:, None]
    columns = gaussians(candidates / width, data.X / width).T
    columns -= share @ columns
    columns *= root
    residual = root * (data.y - share @ data.y)
    floor = 1e-20 * np.einsum("ij,ij->j", columns, columns) + 1e-26
    chosen: list[int] = []
    while len(chosen) < count:
        energy = np.einsum("ij,ij->j", columns, columns)
        energy[chosen] = 0.0
        falls = ((residual.T @ columns) ** 2).sum(axis=0) / np.where(energy > floor, energy, np.inf)
        if not falls.any():
            break
        chosen.append(int(falls.argmax()))
        unit = columns[:, chosen[-1]] / np.sqrt(energy[chosen[-1]])
        residual -= np.outer(unit, unit @ residual)
        columns = blas.dger(-1.0, unit, unit @ columns, a=columns, overwrite_a=True)
        progress.report(f"center {len(chosen)}")
        if deadline.check() or (goal is not None and ((residual**2).sum(axis=0) <= goal).all()):
            break
    return candidates[chosen or [0]]


def spacing(centers: Array) -> float:
    """The median distance from a center to the nearest other; 0 for a single center."""
    return float(np.median(np.sort(cdist(centers, centers))[:, :2].max(axis=1)))


def dmax_widths(centers: Array) -> Array:
    """σ = d_max / √(2K), for K centers of which the farthest two are d_max apart."""
    farthest = pdist(centers).max(initial=0.0) or 1.0
    return np.full(len(centers), farthest / np.sqrt(2 * len(centers)))


def cluster_widths(centers: Array, points: Array, weights: Array) -> Array:
    """σ² = the mean squared distance from a center to its points.

    A cluster with no spread gets the median of the others, or d_max/√(2K) if none has any.
    """
    owner = pairwise_distances_argmin(points, centers)
    squares = weights * ((points - centers[owner]) ** 2).sum(axis=1)
    mass = np.bincount(owner, weights, len(centers))
    widths = np.sqrt(np.bincount(owner, squares, len(centers)) / np.where(mass > 0, mass, 1.0))
    spread = widths > 1e-9 * np.abs(points).max()
    if not spread.any():
        return dmax_widths(centers)
    return np.where(spread, widths, np.median(widths[spread]))
