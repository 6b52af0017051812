"""The plan: what counts as new data. It makes every split of every fit.

Rows carry the plan with them. If they have an order, new data is later rows. If they have groups,
it is a new group. Otherwise it is like rows, and only the copies of a row stay together.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.fitting.rows import Dataset, repeats_are_draws, row_groups
from shallownet.functions.assessment import LATER_ROWS, LIKE_ROWS, NEW_GROUP

Folds: TypeAlias = Sequence[tuple[Array, Array]]

# A model of the first few rows says little about one of all rows, so tests begin after this share.
_FIRST_TESTED = 0.4
_FEW_UNITS = 60  # with no more, leaving out a fifth would change the fit that is being judged
_STRETCHES = 50  # in a series, errors are taken as independent only from one stretch to the next
_FEWEST_STRETCHES = 6
_BEYOND_CHANCE = 3.0
_COMMON_SHARE = 0.05  # of the rows: fewer can't dominate a test
_COMMON_TIMES = 30  # as often as the usual row, which copying a table or a part of it never gives


def question(data: Dataset) -> str:
    if data.order is not None:
        return LATER_ROWS
    return LIKE_ROWS if data.groups is None else NEW_GROUP


def is_truth_table(data: Dataset) -> bool:
    """Whether the rows give one of two answers to each combination of two-valued inputs. Then
    there are no new rows, and none can be held out."""
    if len(data) != 2 ** data.X.shape[1] or row_groups(data.X).max() + 1 < len(data):
        return False
    return all(len(np.unique(column)) <= 2 for column in (*data.X.T, *data.y.T))


def rows_of(X: Array, y: Any, classify: bool, weights: Array | None = None) -> Dataset:
    """Rows to split, from a numeric X, which may hold NaN, and targets or labels."""
    if classify:
        codes = pd.factorize(np.ravel(y), sort=True)[0]
        y = codes[:, None] == np.arange(codes.max() + 1)
    values = np.asarray(y, dtype=float).reshape(len(X), -1)
    return Dataset(X, values, np.ones(len(X)) if weights is None else weights)


def units(data: Dataset) -> Array:
    """For each row, a number from 0 that it shares with the rows it must stay with."""
    unit = row_groups(np.hstack([data.X, data.y]))
    counted = Dataset(data.X, data.y, np.ones(len(data)))
    if unit.max() + 1 < len(unit) and repeats_are_draws(counted.merged()):
        unit = np.arange(len(data))
    elif (common := _are_common(data, np.bincount(unit))[unit]).any():
        unit = np.unique(np.where(common, -1 - np.arange(len(data)), unit), return_inverse=True)[1]
    if data.groups is None:
        return unit
    # Coarse readings agree by chance, which must not chain most of the groups together.
    groups, chained = np.unique(data.groups, return_inverse=True)[1], linked(unit, data.groups)
    return chained if 2 * (chained.max() + 1) > groups.max() + 1 else groups


def _are_common(data: Dataset, sizes: Array) -> Array:
    """Which sets of equal rows of classes are one common case, such as a blank sample, and no
    copies. New data will have that case too, and holding all of it out would decide every test."""
    are_classes = data.y.shape[1] > 1 and np.isin(data.y, (0, 1)).all()
    least = max(_COMMON_SHARE * len(data), _COMMON_TIMES * np.median(sizes))
    return np.asarray((sizes >= least) & are_classes)


def independent_units(data: Dataset) -> Array:
    """Like `units`, for judging errors. In time, these are stretches."""
    if data.order is None:
        return units(data)
    cuts = np.quantile(data.order, np.linspace(0, 1, _STRETCHES)[1:-1])
    return np.asarray(np.searchsorted(cuts, data.order))


def linked(first: Array, second: Array) -> Array:
    """The finest grouping that keeps both groupings' groups whole."""
    n = len(first)
    second = np.unique(second, return_inverse=True)[1]
    links = coo_array((np.ones(n), (first, n + second)), shape=(2 * n, 2 * n))
    return np.unique(connected_components(links, directed=False)[1][first], return_inverse=True)[1]


def fold_count(data: Dataset) -> int:
    return 10 if units(data).max() < _FEW_UNITS and data.order is None else 5


def folds(data: Dataset, count: int, classify: bool, rng: np.random.Generator) -> Folds:
    """(train, test) rows. In time, each test follows its training rows, and the latest is first."""
    unit = units(data)
    n_units = int(unit.max()) + 1
    if n_units < 2 + (data.order is not None):
        kind = "different rows" if data.groups is None else "separate groups"
        raise InputError(f"Too few {kind} (n_samples = {n_units}) to hold any out for testing.")
    if data.order is None:
        part = parts(data, min(count, n_units), classify, rng, unit)
        return [(np.flatnonzero(part != p), np.flatnonzero(part == p)) for p in np.unique(part)]
    start = _starts(data.order, unit)
    cuts = np.quantile(start, np.linspace(_FIRST_TESTED, 1, count + 1)[:-1], method="higher")
    cuts = np.r_[np.unique(cuts[cuts > start.min()]), np.inf]
    pairs = [
        (np.flatnonzero((start < a) & (data.order < a)), np.flatnonzero((start >= a) & (start < b)))
        for a, b in pairwise(cuts)
    ]
    if not pairs:
        raise InputError("Most rows have the same time, so no later rows can be held out.")
    return pairs[::-1]


def parts(
    data: Dataset, count: int, classify: bool, rng: np.random.Generator, unit: Array | None = None
) -> Array:
    """A part number for each row, for tuning on all but one part at a time.

    In time, parts are stretches, the latest first. Otherwise each spans the classes or the
    target's range, which makes the errors steadier from seed to seed.
    """
    if unit is None:
        given = np.arange(len(data)) if data.groups is None else data.groups
        unit = np.unique(given, return_inverse=True)[1] if np.ptp(given) else np.arange(len(data))
    if data.order is not None:
        start = _starts(data.order, unit)
        cuts = np.quantile(start, np.arange(1, count) / count, method="higher")
        return np.unique(-np.searchsorted(cuts, start, side="right"), return_inverse=True)[1]
    sizes = np.bincount(unit)
    key = np.bincount(unit, data.y.argmax(axis=1) if classify else data.y[:, 0]) / sizes
    shuffled = rng.permutation(len(sizes))
    ranked = shuffled[np.argsort(key[shuffled], kind="stable")]
    deals = rng.permuted(np.tile(np.arange(count), (-(-len(sizes) // count), 1)), axis=1)
    part = np.empty(len(sizes), dtype=int)
    part[ranked] = deals.ravel()[: len(sizes)]
    return np.unique(part[unit], return_inverse=True)[1]


def holdout(
    data: Dataset, share: float, classify: bool, rng: np.random.Generator
) -> tuple[Dataset, Dataset]:
    """Training and validation rows, in their order, with equal inputs on the same side."""
    unit = row_groups(data.X)
    unit = unit if data.groups is None else linked(unit, data.groups)
    first = np.unique(unit, return_index=True)[1]
    if len(first) < 2:
        raise InputError("Early stopping needs at least two different rows (n_samples = 1).")
    count = min(max(round(share * len(first)), 1), len(first) - 1)
    if data.order is not None:
        chosen = np.argsort(_starts(data.order, unit)[first], kind="stable")[-count:]
    else:
        key = data.y[first].argmax(axis=1) if classify else np.zeros(len(first))
        ranked = np.lexsort((rng.random(len(first)), key))
        chosen = ranked[((np.arange(count) + 0.5) * len(first) / count).astype(int)]
    held = np.isin(unit, chosen)
    return data[~held], data[held]


def pooled(data: Dataset) -> Dataset:
    """Each group's mean row, if groups are replicates of one setting; else the rows as they are.

    Replicates share an error, so a fit must count them as one observation.
    """
    if data.groups is None:
        return data
    _, first, group = np.unique(data.groups, return_index=True, return_inverse=True)
    mass = np.bincount(group, data.weights)
    X, y = (
        np.column_stack([np.bincount(group, data.weights * each) / mass for each in side.T])
        for side in (data.X, data.y)
    )
    within = np.sqrt(np.mean((data.X - X[group]) ** 2, axis=0))
    if len(first) < 3 or (within > 0.05 * data.X.std(axis=0) + 1e-12 * np.abs(X[0])).any():
        return data
    return replace(data[first], X=X, y=y, weights=mass / mass.mean())


def effective_rows(values: Array, data: Dataset) -> float:
    """As how many independent rows these (n,) residuals count."""
    n = float(len(values))
    centered = values - values.mean()
    square = centered @ centered
    if not square > 0:
        return n
    if data.groups is not None:  # Kish's design effect
        group = np.unique(data.groups, return_inverse=True)[1]
        together = np.sum(np.bincount(group, centered) ** 2) / square
        n = max(n / max(together, 1.0), group.max() + 1.0)
    if data.order is not None:
        series = centered[np.argsort(data.order, kind="stable")]
        rho = max(serial_correlation(series), 0.0)
        # A slow drift under fast noise hardly shows at lag 1, but does in the sums of stretches.
        slow = sum(each.sum() ** 2 for each in np.array_split(series, _FEWEST_STRETCHES)) / square
        together = max((1 + rho) / (1 - rho), slow if slow > _BEYOND_CHANCE else 1.0)
        n = min(n, max(len(values) / together, _FEWEST_STRETCHES))
    return n


def serial_correlation(values: Array) -> float:
    centered = values - values.mean()
    square = centered @ centered
    return float(centered[1:] @ centered[:-1] / square) if square > 0 else 0.0


def _starts(order: Array, unit: Array) -> Array:
    """For each row, when its unit began."""
    start = np.full(unit.max() + 1, np.inf)
    np.minimum.at(start, unit, order)
    return np.asarray(start[unit])
