"""From a graph of signals to stages in sequence.

Every value that is given or computed gets a number. Scaling, selecting, stacking and delaying
compute nothing: they only change the view that the next stage has of those values.
"""

from typing import NamedTuple

import numpy as np

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.formats.matlab.signal import (
    Keep,
    Rescale,
    Signal,
    SignalSource,
    Stack,
    Taps,
    require_small,
)
from shallownet.functions import Affine, Function, Scale, Select, SideBySide, Stage

MAX_STEPS = 100_000  # a delay repeats all the steps before it


class ScaledValues(NamedTuple):
    """(values[numbers] − center)·gain + offset."""

    numbers: Array
    center: Array
    gain: Array
    offset: Array

    @classmethod
    def plain(cls, numbers: Array) -> "ScaledValues":
        return cls(numbers, np.zeros(len(numbers)), np.ones(len(numbers)), np.zeros(len(numbers)))

    @property
    def unscaled(self) -> Array:
        return np.asarray((self.center == 0) & (self.gain == 1) & (self.offset == 0))

    def rows(self, rows: Array) -> "ScaledValues":
        return ScaledValues(*(part[rows] for part in self))

    def rescaled(self, step: Rescale) -> "ScaledValues":
        center, gain, offset = (np.broadcast_to(part, self.numbers.shape) for part in step)
        first = self.unscaled
        return ScaledValues(
            self.numbers,
            np.where(first, center, self.center),
            self.gain * gain,
            np.where(first, offset, (self.offset - center) * gain + offset),
        )

    def scaling(self) -> list[Stage]:
        return [] if self.unscaled.all() else [Scale(self.center, self.gain, self.offset)]


class _Block(NamedTuple):
    reads: ScaledValues
    stage: Stage
    writes: Array


class Lowering:
    """`given[source, lag]` numbers the values that the result needs, and `result` views it."""

    def __init__(self, result: Signal) -> None:
        self.given: dict[tuple[SignalSource, int], Array] = {}
        self._blocks: list[_Block] = []
        self._views: dict[tuple[Signal, int], ScaledValues] = {}
        self._n_values = 0
        self.result = self._view(result, 0)

    @property
    def layers(self) -> tuple[int, ...]:
        return tuple(len(each.writes) for each in self._blocks if isinstance(each.stage, Affine))

    def lags_of(self, source: SignalSource) -> list[int]:
        return sorted(lag for each, lag in self.given if each is source)

    def scaling_of(self, source: SignalSource) -> ScaledValues:
        """How the first stage to read a source sees it. A row that none reads stays unscaled."""
        view = ScaledValues.plain(self.given[source, self.lags_of(source)[0]])
        for block in reversed(self._blocks):
            _, rows, read = np.intersect1d(view.numbers, block.reads.numbers, return_indices=True)
            for own, seen in zip(view[1:], block.reads[1:], strict=True):
                own[rows] = seen[read]
        return view

    def function(self, columns: list[tuple[SignalSource, int]]) -> Function:
        """The function of these sources at these lags. A value that a later layer needs, as in a
        cascade, is carried beside the layers between."""
        held = np.concatenate([self.given[each] for each in columns])
        n_inputs, stages = len(held), list[Stage]()
        last_use = np.full(self._n_values, -1)
        for i, block in enumerate(self._blocks):
            last_use[block.reads.numbers] = i
        last_use[self.result.numbers] = len(self._blocks)
        start = 0
        for end, block in enumerate(self._blocks):
            if (last_use[block.writes] == end + 1).all() and self._only_feeds_next(end):
                continue
            first, *rest = self._blocks[start : end + 1]
            run = _reading(held, first.reads, first.stage)
            run += [stage for each in rest for stage in (*each.reads.scaling(), each.stage)]
            carried = np.flatnonzero(last_use[held] > end)
            if carried.size:
                members = Function(len(held), (Select(carried),)), Function(len(held), tuple(run))
                run = [SideBySide(members)]
            stages += run
            held, start = np.concatenate([held[carried], block.writes]), end + 1
        return Function(n_inputs, (*stages, *_reading(held, self.result)))

    def _only_feeds_next(self, i: int) -> bool:
        following = self._blocks[i + 1 : i + 2]
        return any(np.array_equal(each.reads.numbers, self._blocks[i].writes) for each in following)

    def _view(self, signal: Signal, lag: int) -> ScaledValues:
        if (signal, lag) not in self._views:
            self._views[signal, lag] = self._new_view(signal, lag)
            if len(self._views) > MAX_STEPS:
                raise InputError(f"the network is past the limit of {MAX_STEPS:,} steps")
        return self._views[signal, lag]

    def _new_view(self, signal: Signal, lag: int) -> ScaledValues:
        match signal.step:
            case SignalSource(stands_for=Signal() as other):
                return self._view(other, lag)
            case SignalSource(size=0):
                raise InputError("its result passes through no layer of weights")
            case SignalSource() as source:
                if (source, lag) not in self.given:
                    self.given[source, lag] = self._numbered(source.size)
                return ScaledValues.plain(self.given[source, lag])
            case Stack():
                return _stacked([self._view(parent, lag) for parent in signal.parents])
            case Taps(delays):
                return _stacked([self._view(signal.parents[0], lag + each) for each in delays])
        view = self._view(signal.parents[0], lag)
        if isinstance(step := signal.step, Keep):
            return view.rows(step.rows)
        if isinstance(step, Rescale):
            return view.rescaled(step)
        assert isinstance(step, Stage)
        if isinstance(step, Affine) and len(step.weights) != len(view.numbers):
            raise InputError(f"a layer takes {len(step.weights)} values, not {len(view.numbers)}")
        self._blocks.append(_Block(view, step, self._numbered(step.width(len(view.numbers)))))
        return ScaledValues.plain(self._blocks[-1].writes)

    def _numbered(self, count: int) -> Array:
        require_small(count)
        self._n_values += count
        require_small(100, self._n_values // 100)
        return np.arange(self._n_values - count, self._n_values)


def _stacked(views: list[ScaledValues]) -> ScaledValues:
    require_small(sum(len(each.numbers) for each in views))
    return ScaledValues(*map(np.concatenate, zip(*views, strict=True)))


def _reading(held: Array, view: ScaledValues, stage: Stage | None = None) -> list[Stage]:
    """Stages that take the view of the values at hand, and then apply `stage`."""
    order = np.argsort(held)
    columns = order[np.searchsorted(held, view.numbers, sorter=order)]
    if isinstance(stage, Affine) and len(set(columns)) == len(columns):
        # Unread values get zero weights, which keeps a plain network plain.
        require_small(len(held), stage.bias.size)
        whole, weights = ScaledValues.plain(held), np.zeros((len(held), stage.bias.size))
        for part, values in zip((*whole[1:], weights), (*view[1:], stage.weights), strict=True):
            part[columns] = values
        return [*whole.scaling(), Affine(weights, stage.bias)]
    selection = [] if np.array_equal(view.numbers, held) else [Select(columns)]
    return [*selection, *view.scaling(), *([stage] if stage else [])]
