"""A table's columns as features that a family can learn from, with the stages that make them.

There are four styles:

- plain: gaps are filled, and each category is an indicator.
- compressed, for networks: also, long tails are drawn in, an input that spans decades is on a log
  scale, a gap is itself a feature where gaps are common, and a column of many categories becomes
  the mean target of each.
- uncompressed: the same, but numbers stay as they are.
- ordered, for trees: as that, but fewer categories are many.
"""

from dataclasses import dataclass, replace

import numpy as np

from shallownet.arrays import Array
from shallownet.fitting.rows import Dataset
from shallownet.fitting.scaling import Moments
from shallownet.functions import (
    Activation,
    Encode,
    Function,
    Input,
    Lookup,
    Scale,
    Select,
)
from shallownet.functions.combinators import joined
from shallownet.validation import plan
from shallownet.validation.levels import spans_decades

STYLES = ("plain", "compressed", "uncompressed", "ordered")
#: Indicators never take more values than this, so memory doesn't grow as rows times categories.
_MOST_VALUES = 30_000_000
# Indicators for one column and for all, beyond which the longest columns become mean targets.
_MOST_INDICATORS = {
    "plain": (1000, 2000),
    "compressed": (12, 40),
    "uncompressed": (12, 40),
    "ordered": (4, 1000),
}
_FEWEST_GAPS, _MOST_GAP_FEATURES = 5, 8
_SKEWED, _HEAVY_TAILED = 1.5, 6.0  # skewness; distance from the median, in robust deviations
_WIDE_RATIO = 1.5
_LOGARITHMIC = 10  # asinh is a logarithm from so many of its units on
_WELL_KNOWN = 100  # rows of a category, with which its mean no longer gives one row away


@dataclass(frozen=True, eq=False)
class Features:
    """`matrix` holds the training rows' features, and `sources` the input behind each, or −1 if
    the feature doesn't rise with it."""

    function: Function
    matrix: Array
    names: list[str]
    sources: list[int]


@dataclass(frozen=True)
class FeaturePlan:
    """The columns that become mean targets, those with long tails, and those whose gaps count.

    It is read from the inputs alone, so the folds of a table can share it, and with it whatever
    was tuned for each feature.
    """

    by_mean: list[int]
    tails: dict[int, tuple[float, float]]
    gaps: list[int]

    @classmethod
    def of(cls, data: Dataset, inputs: tuple[Input, ...], style: str) -> "FeaturePlan":
        tails = _long_tails(data.X, inputs) if style == "compressed" else {}
        gaps = _telling_gaps(data.X) if style != "plain" else []
        return cls(_by_mean(data, inputs, style), tails, gaps)

    def with_logarithms(self, X: Array, columns: list[int]) -> "FeaturePlan":
        """With those of these numeric columns on a log scale that are positive and vary widely."""
        low, high = np.fmin.reduce(X), np.fmax.reduce(X)
        wide = [j for j in columns if 0 < _WIDE_RATIO * low[j] < high[j]]
        return replace(self, tails=self.tails | {j: (0.0, low[j] / _LOGARITHMIC) for j in wide})


def features_of(
    data: Dataset, inputs: tuple[Input, ...], layout: FeaturePlan, reference_level: bool = False
) -> Features:
    """With `reference_level`, each first category has no indicator, for an intercept stands in."""
    by_mean, tails = layout.by_mean, layout.tails
    direct = [j for j in range(len(inputs)) if j not in by_mean and j not in tails]
    blocks = [_direct(data, inputs, direct, reference_level)] if direct else []
    if tails:
        columns, (origin, unit) = list(tails), np.array(list(tails.values())).T
        stages = Scale(origin, 1 / unit, 0 * unit), Activation("asinh")
        function = _filled(inputs, columns).then(*stages)
        names = [inputs[j].name for j in columns]
        blocks.append(Features(function, function(data.X), names, columns))
    if by_mean:
        left = _left_by(data, [block.matrix for block in blocks])
        blocks += [_mean_target(left, inputs, j) for j in by_mean]
    if columns := layout.gaps:
        function = Function(len(inputs), (Select(np.array(columns)), Activation("missing")))
        names = [f"{inputs[j].name} is missing" for j in columns]
        blocks.append(Features(function, function(data.X), names, [-1] * len(columns)))
    return Features(
        joined(*(block.function for block in blocks)),
        np.hstack([block.matrix for block in blocks]),
        [name for block in blocks for name in block.names],
        [source for block in blocks for source in block.sources],
    )


def _filled(inputs: tuple[Input, ...], columns: list[int]) -> Function:
    fill = np.array([inputs[j].typical for j in columns])
    encode = Encode(fill, np.array([len(inputs[j].categories) for j in columns]))
    pick = [Select(np.array(columns))] * (len(columns) < len(inputs))
    return Function(len(inputs), (*pick, encode))


def _direct(
    data: Dataset, inputs: tuple[Input, ...], columns: list[int], reference: bool
) -> Features:
    function = _filled(inputs, columns)
    described = [
        (f"{inputs[j].name}={level}", -1, reference and not i and len(inputs[j].categories) > 1)
        if level is not None
        else (inputs[j].name, j, False)
        for j in columns
        for i, level in enumerate(inputs[j].categories or [None])
    ]
    kept = [i for i, (*_, dropped) in enumerate(described) if not dropped]
    if len(kept) < len(described):
        function = function.then(Select(np.array(kept)))
    names, sources = [described[i][0] for i in kept], [described[i][1] for i in kept]
    return Features(function, function(data.X), names, sources)


def _by_mean(data: Dataset, inputs: tuple[Input, ...], style: str) -> list[int]:
    each, together = _MOST_INDICATORS[style]
    together = min(together, max(_MOST_VALUES // len(data), 40))
    sizes = np.array([len(column.categories) for column in inputs])
    chosen: list[int] = []
    for j in np.argsort(-sizes, kind="stable"):
        if sizes[j] > data.y.shape[1] + 1 and (sizes[j] > each or sizes.sum() > together):
            chosen, sizes[j] = [*chosen, int(j)], 0
    return sorted(chosen)


def _left_by(data: Dataset, features: list[Array]) -> Dataset:
    """The rows with what a ridge on the other features leaves of their targets, standardized.
    A category's mean of that is its own effect, and far less noisy."""
    y = data.y[:, 1:] if data.y.shape[1] == 2 and np.ptp(data.y.sum(axis=1)) == 0 else data.y
    y = y - np.average(y, axis=0, weights=data.weights)
    if features and sum(each.shape[1] for each in features) < len(data) / 5:
        x = np.hstack(features)
        x = Moments.of(x, data.weights).standardizer().forward(x)
        weighted = x.T * (data.weights / data.weights.mean())
        y = y - x @ np.linalg.solve(weighted @ x + 10 * np.eye(x.shape[1]), weighted @ y)
    return replace(data, y=y / (y.std(axis=0) + 1e-300))


def _mean_target(data: Dataset, inputs: tuple[Input, ...], j: int) -> Features:
    """A training row gets the means of the other parts, or it would see its own target."""
    count = len(inputs[j].categories)
    y = data.y
    codes = np.nan_to_num(data.X[:, j], nan=count).astype(int)
    weights = data.weights / data.weights.mean()
    table = shrunken_means(codes, y, weights, count)
    matrix = table[codes]
    if np.mean(np.bincount(codes)[codes] < _WELL_KNOWN) > 0.2:
        part = plan.parts(data, 10, False, np.random.default_rng(0))
        for held in part == np.unique(part)[:, None] if part.any() else ():
            matrix[held] = shrunken_means(codes[~held], y[~held], weights[~held], count)[
                codes[held]
            ]
    names = [inputs[j].name + f" ({i + 1})" * (y.shape[1] > 1) for i in range(y.shape[1])]
    function = Function(len(inputs), (Select(np.array([j])), Lookup(table)))
    return Features(function, matrix, names, [-1] * len(names))


def shrunken_means(codes: Array, values: Array, weights: Array, count: int) -> Array:
    """(count + 1, k) means of centered values by code, drawn to 0 as far as chance can explain
    them. The last row, for a gap or a new category, is 0."""
    mass = np.bincount(codes, weights, count + 1)[:, None]
    sums = np.column_stack([np.bincount(codes, weights * each, count + 1) for each in values.T])
    means, seen = sums / np.maximum(mass, 1e-300), int(np.count_nonzero(mass))
    within = weights @ (values - means[codes]) ** 2 / max(len(codes) - seen, 1) + 1e-300
    between = (np.sum(sums * means, axis=0) - seen * within) / mass.sum()
    table = sums / (mass + within / np.maximum(between, 0.01 * within))
    table[count] = 0.0
    return np.asarray(table)


def _long_tails(X: Array, inputs: tuple[Input, ...]) -> dict[int, tuple[float, float]]:
    """By column, the origin and unit for asinh, which is linear near 0 and a logarithm far off."""
    tails = {}
    for j, each in enumerate(inputs):
        column = X[:: -(-len(X) // 5000), j]
        column = column[~np.isnan(column)]
        if not each.categories and spans_decades(column):
            tails[j] = 0.0, float(column.min())
            continue
        if each.categories or len(column) < 20 or len(np.unique(column)) < 5:
            continue
        low, lower, median, upper, high = np.quantile(column, [0, 0.1, 0.5, 0.9, 1])
        spread = (upper - lower) / 2.56 or np.abs(column - median).mean()
        z = (column - median) / (high - low)
        skew = np.mean((z - z.mean()) ** 3) / z.std() ** 3
        if abs(skew) > _SKEWED and abs(upper + lower - 2 * median) > 0.3 * (upper - lower):
            end = low if skew > 0 else high
            tails[j] = end, abs(median - end) or spread
        elif max(high - median, median - low) > _HEAVY_TAILED * spread:
            tails[j] = median, 2 * spread
    return tails


def _telling_gaps(X: Array) -> list[int]:
    """Columns with enough gaps to learn from, one of each pattern."""
    gaps = np.isnan(X)
    counts = gaps.sum(axis=0)
    common = [int(j) for j in np.argsort(-counts, kind="stable") if counts[j] >= _FEWEST_GAPS]
    patterns = {gaps[:, j].tobytes(): j for j in reversed(common)}
    return [j for j in common if j in patterns.values()][:_MOST_GAP_FEATURES]
