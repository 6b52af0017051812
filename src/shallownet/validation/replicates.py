"""Finding rows that repeat one specimen or setting, where no column says so."""

from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from shallownet.arrays import Array
from shallownet.fitting.rows import Dataset, row_groups

# Beyond these, no flexible model can learn single specimens, and a search for neighbors is slow.
_MOST_ROWS, _MOST_DIMENSIONS = 20_000, 8
_NEIGHBORS = 32  # more than the usual number of replicates
_JUMP = 8.0  # the next row is at least this many times as far as a replicate
_FEWEST_CLUSTERS = 8
_FEW_LEVELS = 12


def with_replicates(data: Dataset, values: Array | None = None) -> Dataset:
    """The rows, grouped if many of them nearly coincide in both their inputs and their `values`,
    which are the targets by default. The repeats of a designed experiment don't count: new rows
    will be at the same settings."""
    if data.groups is not None or not 2 * _FEWEST_CLUSTERS <= len(data) <= _MOST_ROWS:
        return data
    if values is None:  # mere copies are merged by every fit, and kept together by every split
        _, first, copy = np.unique(row_groups(np.hstack([data.X, data.y])), True, True)
        found = with_replicates(data[first], data.y[first]).groups
        return data if found is None else replace(data, groups=found[copy])
    points = _standardized(data.X)
    cluster = _clusters(points)
    sizes = np.bincount(cluster)
    first = np.unique(cluster, return_index=True)[1]
    if len(sizes) < _FEWEST_CLUSTERS or np.mean(sizes[cluster] > 1) < 0.25:
        return data
    if _is_design(data.X[first]):
        return data
    values = (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-300)
    means = np.column_stack([np.bincount(cluster, each) for each in values.T]) / sizes[:, None]
    within = np.sum((values - means[cluster]) ** 2) / (len(data) - len(sizes))
    nearest = KDTree(points[first]).query(points[first], 2)[1][:, 1]
    between = np.mean(np.sum((values[first] - values[first[nearest]]) ** 2, axis=1)) / 2
    return replace(data, groups=cluster) if within < 0.3 * between else data


def _standardized(X: Array) -> Array:
    X = np.nan_to_num(X - np.fmin.reduce(X, axis=0), nan=-1.0)
    X = X / np.where(X.any(axis=0), np.abs(X).max(axis=0), 1.0)
    points = (X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1.0)
    if points.shape[1] > _MOST_DIMENSIONS:  # a random projection keeps what is very near, near
        points = points @ np.random.default_rng(0).normal(size=(points.shape[1], _MOST_DIMENSIONS))
    return np.asarray(points)


def _clusters(points: Array) -> Array:
    """Rows are joined up to the distance at which the typical row's neighbors jump away."""
    same = row_groups(points)
    distinct = points[np.unique(same, return_index=True)[1]]
    if len(distinct) < 2 * _FEWEST_CLUSTERS:
        return same
    tree, k = KDTree(distinct), min(_NEIGHBORS, len(distinct) // 4)
    probes = distinct[:: max(1, len(distinct) // 300)]
    distances = tree.query(probes, k + 1)[0][:, 1:] + 1e-300
    jumps = distances[:, 1:] / distances[:, :-1]
    clear = np.flatnonzero(jumps.max(axis=1) > _JUMP)
    if len(clear) < 0.3 * len(probes):
        return same
    at = jumps[clear].argmax(axis=1)
    near, far = np.median(distances[clear, at]), np.median(distances[clear, at + 1])
    reach = min(2.5 * near, np.sqrt(near * far))
    gaps, neighbors = tree.query(distinct, k + 1, distance_upper_bound=reach)
    rows, ranks = np.nonzero(np.isfinite(gaps))
    links = coo_array((np.ones(len(rows)), (rows, neighbors[rows, ranks])), (len(distinct),) * 2)
    return np.asarray(connected_components(links, directed=False)[1][same])


def _is_design(settings: Array) -> bool:
    """Whether each input takes a few levels that many settings share, or mostly even steps."""
    levels = [np.unique(column[~np.isnan(column)]) for column in settings.T]
    varying = [each for each in levels if len(each) > 1]
    if len(varying) == 1:
        steps = np.diff(varying[0])
        if len(steps) < _FEW_LEVELS:
            return True
        return bool(np.mean(np.isclose(steps[1:], steps[:-1], rtol=0.01, atol=0)) > 0.5)
    return all(len(each) <= len(settings) / 2 for each in varying)
