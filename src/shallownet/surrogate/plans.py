"""A first plan of runs: one that fills the space, or the best for some terms."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import qmc

from shallownet.arrays import Array
from shallownet.errors import InputError, notice
from shallownet.surrogate.arguments import count, generator
from shallownet.surrogate.exchange import optimal_rows
from shallownet.surrogate.limits import Vocabulary
from shallownet.surrogate.region import Region, with_equalities
from shallownet.surrogate.space import Space, declared
from shallownet.tables.options import as_strings

MAX_RUNS = 10_000
RUNS_AN_INPUT = 10  # the usual rule of thumb for a smooth response
_MOST_REPLICATES = 100
_MOST_OPTIMIZED = 3000  # values; a larger plan gains little from swapping them, and takes long
_STEPS_A_STRATUM = 100  # values are rounded for people to type
_LOG2_POOL = 13


def design(
    bounds: Mapping[str, Any],
    n: int | None = None,
    *,
    terms: str | Sequence[str] = (),
    outputs: Sequence[str] = (),
    subject_to: str | Sequence[str] = (),
    whole: Sequence[str] = (),
    log: Sequence[str] | None = None,
    replicates: int = 1,
    center_points: int = 0,
    random_state: Any = None,
) -> pd.DataFrame:
    """A plan of runs, in random order.

    Without `terms`, it fills the space: a Latin hypercube of low discrepancy that reaches every
    bound. With them it is D-optimal, which is the orthogonal plan where there is one.

    Args:
        bounds: {input: (low, high), a `range` of whole numbers, or a list of values}.
        n: the number of runs. By default 10 for each input, or a few more than the terms need.
        terms: what the runs are to estimate: "linear", "interactions", "quadratic", or a list
            such as ["A", "B", "A:B", "temp^2"].
        outputs: names for empty columns, to be filled in.
        subject_to: limits on the inputs, such as "gap * fins <= 60" or "a + b + c == 1".
        whole: more inputs that must be whole numbers.
        log: the inputs to spread on a log scale. By default, in a plan without `terms`, those
            whose range spans three decades.
        replicates: how often each of the n runs is made.
        center_points: the number of further runs at the center.
        random_state: seeds the plan.

    Returns:
        A DataFrame with a row for each run, and a column for each input and output.
    """
    if not isinstance(bounds, Mapping):
        raise InputError("bounds must be a dict, such as {'gap': (1.5, 6), 'alloy': ['Al', 'Cu']}.")
    inputs = [declared(str(name), allowed) for name, allowed in bounds.items()]
    terms, rng = () if terms is None else as_strings(terms), generator(random_state)
    space = Space.of(inputs, bounds, whole=whole, log=() if terms and log is None else log)
    n = None if n is None else count(n, "The number of runs", 1, MAX_RUNS)
    count(replicates, "The number of replicates", 1, _MOST_REPLICATES)
    count(center_points, "The number of center points", 0, MAX_RUNS)
    if both := set(as_strings(outputs)) & set(space.names):
        raise InputError(f"{min(both)!r} can't be both an input and an output.")
    categories = [known.name for known in inputs if known.categories]
    region = Region(*with_equalities(space, Vocabulary(space.names, categories).limits(subject_to)))
    if log is None:
        region.space.tell_of_log_scales()
    if terms:
        rows = region.rounded(optimal_rows(region, terms, n, rng))
    else:
        rows = _space_filling(region, n or RUNS_AN_INPUT * len(space), rng)
    rows = np.r_[np.tile(rows, (replicates, 1)), _center_points(region, rows, center_points)]
    table = space.table(rng.permutation(rows))
    table[list(dict.fromkeys(as_strings(outputs)))] = np.nan
    return table


def _space_filling(region: Region, n: int, rng: np.random.Generator) -> Array:
    if region.is_whole_space:
        rows = _latin_hypercube(region.space, n, rng)
        if len(np.unique(rows, axis=0)) == n:
            return rows
    pool = region.sample(max(_LOG2_POOL, n.bit_length() + 2), rng)
    rows = spread_out(region.space, pool, pool[:0], n)
    if (distinct := len(np.unique(rows, axis=0))) < n:
        notice(f"Only {distinct} different runs were found, so the plan repeats some.")
    return rows


def _center_points(region: Region, plan: Array, n: int) -> Array:
    """n rows in the middle of the bounds, or under limits at the mean of the plan's runs. Inputs
    with no value in the middle take their values in turn."""
    space = region.space
    if not n:
        return plan[:0]
    middle = space.rows(np.full((1, len(space)), 0.5))
    rows = np.tile(middle if region.is_whole_space else plan.mean(axis=0), (n, 1))
    for j, variable in enumerate(space.variables):
        if variable.categories or variable.n_values == 2:
            rows[:, j] = np.resize(variable.levels or (variable.low, variable.high), n)
    rows = region.rounded(space.nearest(rows))
    if not region.holds(rows).all():
        raise InputError("The center of this plan breaks its limits, so it can have no run there.")
    return rows


def _latin_hypercube(space: Space, n: int, rng: np.random.Generator) -> Array:
    d = len(space)
    swaps = "random-cd" if n > 2 and d > 1 and n * d <= _MOST_OPTIMIZED else None
    u = qmc.LatinHypercube(d, scramble=False, optimization=swaps, seed=rng).random(n)
    # Off the strata's centers, where round bounds would give values that pass for whole numbers.
    u += rng.uniform(-0.4, 0.4, u.shape) * space.continuous / n
    if n > 1:  # the table's ranges are then the bounds, so later steps needn't be told them
        u[u.argmin(axis=0), np.arange(d)], u[u.argmax(axis=0), np.arange(d)] = 0.0, 1.0
    return space.rounded(space.rows(u), _STEPS_A_STRATUM * n)


def spread_out(space: Space, pool: Array, taken: Array, n: int) -> Array:
    """n rows of the pool, each as far as can be from those before it and from the `taken`."""
    points = space.coordinates(pool)
    gaps, rows = np.full(len(pool), np.inf), []
    for point in space.coordinates(taken):
        gaps = np.minimum(gaps, ((points - point) ** 2).sum(axis=1))
    for _ in range(n):
        if not gaps.any():  # every row is taken, so begin to repeat them
            gaps[:] = np.inf
        rows.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, ((points - points[rows[-1]]) ** 2).sum(axis=1))
    return pool[rows]
