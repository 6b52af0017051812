"""The data that the page's scripts evaluate and draw."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from shallownet.arrays import Array
from shallownet.formats.export.single import footprint
from shallownet.formats.export.steps import program_data
from shallownet.functions import Function, Input, Model, Select
from shallownet.functions.curves import sweep_of
from shallownet.tables.units import labelled

#: About 8 MB of page, and as much as a browser redraws while a slider moves.
MAX_NUMBERS = 400_000
_LEVEL = 0.95
_RARE = 0.4  # times an even share: 20% of the rows, for one of two classes
_BULK = (0.1, 0.9)  # the scale spans these targets at least: with all, a long tail flattens curves


def profiler_data(
    model: Model,
    sample: tuple[Array, Array] | None = None,
    rises: pd.DataFrame | None = None,
    position: str | None = None,
) -> dict[str, Any] | None:
    """One view for profiler.js, or None if the model is too large. The band goes first.

    `sample` holds rows as the model's function takes them, and their targets. The input that is a
    curve's `position` gets a wide panel.
    """
    if model.positions is not None:
        model, sample, rises = by_point(model), None, None
        position = model.inputs[-1].name
    if footprint(model.function) > 4 * MAX_NUMBERS:
        return None
    if model.uncertainty is not None and footprint(model.limits(_LEVEL)) > 4 * MAX_NUMBERS:
        model = replace(model, uncertainty=None)
    k = model.function.n_outputs
    if model.classes is not None or sample is None:
        ranges = [[0.0, 1.0] if model.probabilities else []] * k
    else:
        ranges = np.quantile(sample[1].reshape(-1, k), _BULK, axis=0).T.tolist()
    ranked = [] if rises is None else [rises[i].sort_values(ascending=False) for i in rises]
    return {
        "model": embedded(model),
        "controls": controls(model, sample[0] if sample else None),
        "leading": [each.index.tolist() for each in ranked],
        "along": next((j for j, own in enumerate(model.inputs) if own.name == position), None),
        "ranges": ranges,
        "rare": _rare_classes(model, sample[0] if sample else model.examples),
    }


def by_point(model: Model) -> Model:
    """A curve's model with the position as a last input, and one output."""

    def member(function: Function) -> Function:
        sweep = sweep_of(function)
        assert sweep is not None
        return sweep.member

    uncertainty, positions = model.uncertainty, np.asarray(model.positions)
    if uncertainty is not None and sweep_of(uncertainty.noise_variance):
        noise, curve = member(uncertainty.noise_variance), member(uncertainty.curve_variance)
        bounds = uncertainty.bounds[:1]
        uncertainty = replace(
            uncertainty, noise_variance=noise, curve_variance=curve, bounds=bounds
        )
    else:
        uncertainty = None
    place = Input("position", positions.min(), positions.max(), float(np.median(positions)))
    others = Function(len(model.inputs) + 1, (Select(np.arange(len(model.inputs))),))
    return Model(
        member(model.function),
        (*model.inputs, place),
        (model.curve_name,),
        uncertainty=uncertainty,
        target_units=model.target_units[:1],
        support=model.support and others.then(*model.support.stages),
    )


def _rare_classes(model: Model, x: Array | None) -> list[int]:
    """The positions of those whose probabilities are mostly small, from the rarest."""
    if model.classes is None or not model.probabilities or x is None:
        return []
    shares = model.function(x).mean(axis=0)
    return [int(j) for j in np.argsort(shares) if shares[j] < _RARE / len(shares)]


def embedded(model: Model) -> dict[str, Any]:
    """The model's names and ranges, and its functions as one program for evaluate.js."""
    limits = None if model.uncertainty is None else model.limits(_LEVEL)
    functions = {"outputs": model.function, "limits": limits, "support": model.support}
    return {
        "program": program_data({name: each for name, each in functions.items() if each}),
        "inputs": [
            asdict(each) | {"label": labelled(each.name, each.unit)} for each in model.inputs
        ],
        "targets": model.targets,
        "target_units": model.target_units,
        "mixtures": [asdict(mixture) for mixture in model.mixtures],
        "decimal": model.decimal,
        "missing": model.missing_codes,
        "classes": None if model.classes is None else [str(each) for each in model.classes],
        "probabilities": bool(model.probabilities),
        "costs": model.rule and model.rule.costs,
        "uncertainty": limits and {"level": _LEVEL},
    }


def controls(model: Model, x: Array | None = None) -> list[dict[str, float]]:
    """Each input's "low", "high" and "start". Without rows `x`, the model's own examples serve."""
    if x is None:
        x = np.empty((0, len(model.inputs))) if model.examples is None else model.examples[:1]
    return list(map(_control, model.inputs, x.T, _central_row(model, x)))


def _central_row(model: Model, x: Array) -> Array:
    """The real row nearest to the medians, which themselves may never occur together."""
    if not len(x):
        return np.full(x.shape[1], np.nan)
    table = pd.DataFrame(x)
    distances = (table - table.median()).abs() / table.std().replace(0, 1)
    for j, each in enumerate(model.inputs):
        if each.categories:
            distances[j] = (table[j] != each.typical).astype(float)
    far = np.zeros(len(x)) if model.support is None else model.support(x)[:, 0] > 0
    return np.asarray(x[np.lexsort([distances.sum(axis=1), far, np.isnan(x).sum(axis=1)])[0]])


def _control(each: Input, column: Array, start: float) -> dict[str, float]:
    """A slider's ends and start, from the data where the model doesn't know them."""
    seen = column[np.isfinite(column)]
    low, middle, high = (
        np.quantile(seen, [0, 0.5, 1], method="nearest") if len(seen) else (-1, 0, 1)
    )
    low, high = low if each.low is None else each.low, high if each.high is None else each.high
    if np.isnan(start):
        middle = middle if len(seen) or each.categories else (low + high) / 2
        start = middle if each.typical is None else each.typical
    return {"low": float(low), "high": float(high), "start": float(start)}
