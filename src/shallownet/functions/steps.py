"""A function's stages as one flat list of steps, in which nothing is computed twice.

An interval reads the prediction several times, and a committee's members share their inputs.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from shallownet.arrays import Array, row_blocks
from shallownet.functions.compiled import is_compiled
from shallownet.functions.stages import Activation, Affine, Radial, Scale, Stage

if TYPE_CHECKING:
    from shallownet.functions.function import Function

_BLOCK_VALUES = 32_768  # rows go through in blocks of about this many, which stay in the cache
# Inputs that lie further than this many spreads from 0 are centered first, to keep their digits.
_MOST_FOLDED_SHIFT = 32


class Pass(NamedTuple):
    """Neighboring stages as one rule. With `branches`, it takes their outputs."""

    stages: tuple[Stage, ...]
    rule: Callable[..., Array]
    width: int
    branches: tuple["Function", ...] = ()


class StepList:
    """Value 0 is the input, and value i + 1 the result of step i."""

    def __init__(self, function: "Function") -> None:
        self._steps: list[tuple[Callable[..., Array], list[int]]] = []
        self._places: dict[tuple[tuple[Stage, ...], int], int] = {}
        self.widest = function.n_inputs
        self._add(function, 0)
        last_uses = {place: i for i, (_, places) in enumerate(self._steps) for place in places}
        self._spent = [
            [place for place in places if last_uses[place] == i]
            for i, (_, places) in enumerate(self._steps)
        ]

    def __call__(self, x: Array) -> Array:
        values = [x]
        for (rule, places), spent in zip(self._steps, self._spent, strict=True):
            values.append(rule(*[values[place] for place in places]))
            for place in spent:  # so that its memory is used again while it is in the cache
                values[place] = x
        return values[-1]

    def _add(self, function: "Function", place: int) -> int:
        """The place of the function's outputs, for the inputs at `place`."""
        for stages, rule, width, branches in function.passes:
            if (key := (stages, place)) not in self._places:
                self._steps.append((rule, [self._add(own, place) for own in branches] or [place]))
                self._places[key] = len(self._steps)
                self.widest = max(self.widest, width)
            place = self._places[key]
        return place


def passes_of(stages: Sequence[Stage], widths: Sequence[int]) -> list[Pass]:
    """The same function in fewer passes over the rows. `widths` are those of the outputs."""
    passes: list[Pass] = []
    latest: Stage | None = None  # what the last pass does, if one stage can say it
    for stage, width in zip(stages, widths, strict=True):
        if stage.branches:
            passes.append(Pass((stage,), stage.combined, width, stage.branches))
            latest = None
            continue
        folded = _as_one(latest, stage)
        if rule := folded.forward if folded else _layer(latest, stage):
            passes[-1] = Pass((*passes[-1].stages, stage), rule, width)
            latest = folded
        else:
            passes.append(Pass((stage,), stage.forward, width))
            latest = stage
    return passes


def block_rows(width: int) -> int:
    return min(2048, max(64, _BLOCK_VALUES // width))


def blockwise(rule: Callable[[Array], Array], x: Array, size: int, shape: tuple[int, ...]) -> Array:
    result = np.empty((len(x), *shape))
    for rows in row_blocks(len(x), size):
        result[rows] = rule(x[rows])
    return result


def _layer(first: Stage | None, second: Stage) -> Callable[[Array], Array] | None:
    if isinstance(first, Affine) and isinstance(second, Activation) and second.kind == "tanh":
        return partial(_tanh_layer, first)
    if isinstance(first, Radial) and isinstance(second, Affine):
        return partial(_radial_layer, first, second)
    return None


def _tanh_layer(layer: Affine, x: Array) -> Array:
    if not is_compiled():
        sums = layer.forward(x)
        return np.asarray(np.tanh(sums, sums))
    from shallownet.kernels.layers import repeated, tanh_in_place

    sums = np.ascontiguousarray(x.dot(layer.weights))
    tanh_in_place(sums.reshape(-1), repeated(layer.bias))
    return sums


def _radial_layer(units: Radial, layer: Affine, x: Array) -> Array:
    """In blocks of its own, since the units are many."""
    size = block_rows(len(units.centers))
    return blockwise(lambda rows: layer.forward(units.forward(rows)), x, size, layer.bias.shape)


def _as_one(first: Stage | None, second: Stage) -> Affine | None:
    """A scaling folded into the affine stage beside it, where that costs no accuracy."""
    if isinstance(first, Scale) and isinstance(second, Affine):
        if np.abs(first.center * first.gain).max() > _MOST_FOLDED_SHIFT:
            return None
        weights = first.gain[:, None] * second.weights
        bias = second.forward(first.forward(np.zeros((1, len(weights)))))[0]
    elif isinstance(first, Affine) and isinstance(second, Scale):
        weights, bias = first.weights * second.gain, second.forward(first.bias)
    else:
        return None
    return Affine(weights, bias) if np.isfinite(weights.sum() + bias.sum()) else None
