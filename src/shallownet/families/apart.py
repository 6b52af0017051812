"""A model for each target, where sharing one would let a noisy target spoil an exact one."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from shallownet import progress
from shallownet.arrays import Array
from shallownet.fitting.estimator import Schema, fitted_to
from shallownet.fitting.monitor import Deadline
from shallownet.fitting.rows import Dataset, Rows
from shallownet.functions import Model, Uncertainty
from shallownet.functions.combinators import joined

MOST_TARGETS = 8  # more, as in a spectrum, share one model
#: In squared error: how much the targets must differ for separate fits to be tried, and the share
#: of the shared fit's error that they must stay under.
_UNEQUAL, _WORTHWHILE = 5.0, 0.8
_LEVELS = np.arange(1, 400) / 400


class Apart(NamedTuple):
    estimators: dict[str, Any]
    model: Model


def fitted_apart(
    shared: Any, rows: Rows, schema: Schema, errors_of: Callable[[Any], Array], deadline: Deadline
) -> Apart | None:
    """Clones of a fitted regressor for each target alone, if they do better than it.

    `errors_of` gives a fit's held-out squared errors, as shares of its targets' variances.
    """
    names = schema.target_names
    if not (1 < len(names) <= MOST_TARGETS and isinstance(rows, Dataset) and shared.splits_targets):
        return None
    together = errors_of(shared)
    if not together.max() > _UNEQUAL * together.min() > 0:
        return None
    fits = {}
    for j, name in enumerate(names):
        if deadline.check():
            return None
        seconds = deadline.seconds and max(0.9 * deadline.remaining / (len(names) - j), 1e-3)
        own = clone(shared).set_params(max_time=seconds)
        with progress.stage(name):
            alone = replace(rows, y=rows.y[:, [j]])
            fits[name] = fitted_to(own, alone, Schema.of(alone, schema.input_names, (name,)))
    apart = np.concatenate([errors_of(fit) for fit in fits.values()])
    if not np.mean(np.log(apart / together + 1e-300)) < np.log(_WORTHWHILE):
        return None
    both = side_by_side_targets([fit.model_ for fit in fits.values()])
    model = schema.model(both.function, both.description, both.uncertainty)
    return Apart(fits, replace(model, holds_rows=both.holds_rows))


def side_by_side_targets(models: list[Model]) -> Model:
    """Models of one target each, on the same inputs, as one."""
    parts = [model.uncertainty for model in models if model.uncertainty is not None]
    uncertainty = None
    if len(parts) == len(models):
        table = np.array([[each.multipliers(level)[:, 0] for each in parts] for level in _LEVELS])
        uncertainty = Uncertainty(
            joined(*(each.noise_variance for each in parts)),
            joined(*(each.curve_variance for each in parts)),
            below=table[:, :, 0],
            above=table[:, :, 1],
            bounds=tuple((each.bounds or ((None, None),))[0] for each in parts),
        )
    return replace(
        models[0],
        function=joined(*(model.function for model in models)),
        targets=tuple(model.targets[0] for model in models),
        flat=False,
        uncertainty=uncertainty,
        description="\n\n".join(f"{model.targets[0]}: {model.description}" for model in models),
        holds_rows=any(model.holds_rows for model in models),
    )
