"""Where the data supports a model."""

from dataclasses import replace

import numpy as np

from shallownet.arrays import Array
from shallownet.functions import Affine, Balls, Bracket, Function, Model, Select


def room(model: Model) -> Function | None:
    """x -> (n, 1): `Model.support` with a sign, so positive among the training rows.

    A value beyond its training range counts as the end of that range, for only the user's own
    bounds can lead there.
    """
    if model.support is None:
        return None
    d = len(model.inputs)
    ranges = tuple((None, None) if i.categories else (i.low, i.high) for i in model.inputs)
    clipped = Function(d, (Select(np.tile(np.arange(d), 2)), Bracket(ranges), Select(np.arange(d))))
    *before, last = model.support.stages
    depth = 0.0
    if isinstance(last, Balls):  # smaller balls give a slope on both sides of the edge
        depth = float(last.radii.min()) / 2
        last = replace(last, radii=last.radii - depth)
    return clipped.then(*before, last, Affine(-np.ones((1, 1)), np.array([depth])))


def typical_row(model: Model) -> Array:
    return np.array([each.typical or 0.0 for each in model.inputs])


def unsupported(model: Model, x: Array) -> Array:
    """(n,) flags of the rows that combine their values as no training row does."""
    function = room(model)
    return np.zeros(len(x), dtype=bool) if function is None else function(x)[:, 0] < 0


def beyond_ranges(model: Model, x: Array, tolerance: float = 0.0) -> list[str]:
    """The inputs that some row takes past their training range, by this share of it."""
    return [
        each.name
        for each, column in zip(model.inputs, x.T, strict=True)
        if each.low is not None
        and each.high is not None
        and not each.categories
        and max(each.low - column.min(), column.max() - each.high)
        > tolerance * (each.high - each.low)
    ]
