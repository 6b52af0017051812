"""Sobol indices: the share of an output's variance that each input accounts for."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import sobol_indices

from shallownet import progress
from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.functions import Model
from shallownet.surrogate.arguments import by_name, generator, numeric_model, resolve
from shallownet.surrogate.population import affordable_log2, normal_draws, population_for
from shallownet.surrogate.space import Space
from shallownet.tables.names import find_columns, is_pattern

_REPLICATES, _LOG2_ROWS = 8, 10  # independent scrambles give the sampling error
_ONE_SD = 0.6827


def sensitivity(
    model: Any,
    bounds: Mapping[str, Any] | None = None,
    *,
    fixed: Mapping[str, Any] | None = None,
    whole: Sequence[str] | None = None,
    target: str | None = None,
    independent: bool = False,
    data: Any = None,
    random_state: Any = 0,
) -> pd.DataFrame:
    """Sobol indices, for inputs spread evenly over their bounds.

    `first` is the share of the variance that knowing the input explains. `total` is the share
    that is left when all the others are known. Inputs that were correlated in training are drawn
    with that correlation, and `first` may then exceed `total`. Where an even spread would mostly
    miss the data, inputs without bounds get the mean and spread that they had there.

    Args:
        model: a Model, a fitted estimator, a Study, or the path of a model file.
        bounds: {input: (low, high), a `range`, or a list of values}. By default, the training
            ranges and categories.
        fixed: {input: value} for inputs to hold still.
        whole: the inputs that take only whole numbers. By default, those that did in training.
        target: one output, or a range or pattern of them. By default, all.
        independent: vary the inputs evenly and independently, even into combinations never seen.
        data: a table or its path, to take those figures from in place of the model's record.
        random_state: seeds the sampling.

    Returns:
        A DataFrame with a row for each input, or for each (target, input) if there are several
        targets. Its columns are `first`, `total`, and their standard errors `first_error` and
        `total_error`, which count both the sampling and the model's own uncertainty.
    """
    model, rng = numeric_model(model), generator(random_state)
    space = Space.of(model.inputs, bounds, fixed, whole)
    targets = list(model.targets)
    if target is not None:
        targets = (
            find_columns(target, targets)
            if is_pattern(target)
            else [resolve(target, targets, "output")]
        )
    if (space.low == space.high).all():
        raise InputError("Every input is fixed, so there is no variance to share out.")
    bounded = by_name(bounds, space.names, "bounds")
    population = population_for(model, space, bounded, data, independent)
    indices, sampling = sobol(
        lambda z: model.function(population.rows(z)), population.correlation, rng, model
    )
    errors = np.hypot(sampling, _model_error(model, population.sample(), indices))
    chosen = [model.targets.index(name) for name in targets]
    values = np.r_[indices, errors][:, chosen].reshape(4, -1).T
    index = pd.MultiIndex.from_product([targets, space.names], names=["target", "input"])
    table = pd.DataFrame(values, index, ["first", "total", "first_error", "total_error"])
    if model.positions is not None:
        table.attrs["positions"] = dict(zip(model.targets, model.positions.tolist(), strict=True))
    return table.droplevel("target") if len(targets) == 1 else table


def sobol(
    outputs: Callable[[Array], Array], correlation: Array, rng: np.random.Generator, model: Model
) -> tuple[Array, Array]:
    """(2, k, d) first-order and total indices of a function of normals, and their errors.

    Saltelli's scheme swaps one input between two samples. With correlation, the inputs that are
    drawn again are drawn given those that stay, as in Kucherenko's.
    """
    precision, d = np.linalg.inv(correlation), len(correlation)
    estimates = []
    for replicate in range(_REPLICATES):
        progress.report("sampling", replicate / _REPLICATES)
        a, b = normal_draws(correlation, affordable_log2(_LOG2_ROWS, model), rng)
        f_a, f_b, first, total = outputs(a), outputs(b), [], []
        for j in range(d):
            first.append(outputs(a + np.outer(b[:, j] - a[:, j], correlation[j])))
            step = np.outer((b - a) @ precision[j] / precision[j, j], np.arange(d) == j)
            total.append(outputs(a + step) if np.count_nonzero(correlation[j]) > 1 else first[-1])
        if not all(np.isfinite(each).all() for each in (f_a, f_b, *first, *total)):
            raise InputError("The model has no finite value for some of these inputs.")
        estimates.append([_estimate(f_a, f_b, first)[0], _estimate(f_a, f_b, total)[1]])
    error = np.std(estimates, axis=0, ddof=1) / np.sqrt(_REPLICATES)
    return np.clip(np.mean(estimates, axis=0), 0, 1), error


def _estimate(f_a: Array, f_b: Array, swapped: list[Array]) -> Array:
    """(2, k, d). An output that only rounding moves has no variance to share."""
    k, d = f_a.shape[1], len(swapped)
    varies = np.ptp(f_a, axis=0) > 1e-12 * np.abs(f_a).max(axis=0)
    if not varies.any():
        return np.zeros((2, k, d))
    # SciPy squeezes its results, and fails on a single one, so each output goes in twice.
    used, result = np.tile(np.flatnonzero(varies), 2), np.zeros((2, k, d))
    values = {
        "f_A": f_a.T[used],
        "f_B": f_b.T[used],
        "f_AB": np.array([f.T[used] for f in swapped]),
    }
    found = sobol_indices(func=values, n=len(f_a))
    result[:, used] = np.reshape([found.first_order, found.total_order], (2, -1, d))
    return result


def _model_error(model: Model, rows: Array, indices: Array) -> Array:
    """What an error of relative variance r² in the curve does to an index S.

    Its part along the input's own effect gives 2·r·√(S(1 − S)/d), if it is spread over no more
    than d directions. The rest adds up to r².
    """
    if model.uncertainty is None:
        return np.zeros_like(indices)
    bands = (np.hsplit(model.limits(_ONE_SD, of_mean=each)(rows), 2) for each in (True, False))
    doubt, scatter = (np.mean((upper - lower) ** 2, axis=0) / 4 for lower, upper in bands)
    if model.assessment is not None:  # not even a plane is known better than this
        doubt = np.maximum(doubt, scatter * min((rows.shape[1] + 1) / model.assessment.n_rows, 1))
    r2 = (doubt / (doubt + model.function(rows).var(axis=0) + 1e-300))[:, None]
    return np.asarray(np.sqrt((4 * r2 * indices * (1 - indices) + r2**2) / rows.shape[1]))
