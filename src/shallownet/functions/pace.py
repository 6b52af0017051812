"""How a dynamic model's inputs moved in training, to tell when new ones move otherwise."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shallownet.arrays import Array
from shallownet.functions.inputs import Input
from shallownet.functions.stages import freeze

_WINDOWS = (1, 4, 16, 64, 256)
_STRIDES = 16
_N_BANDS = 5
# Another record of the same kind sets new highs too, but seldom by these factors.
_FASTER, _LONGER = 1.5, 4
# A stay of up to so many rows is only an input passing through a band.
_PASSING = 4


@dataclass(frozen=True, eq=False)
class InputPace:
    """The extremes of each input's movement.

    Attributes:
        travel: (windows, d) the most that it moved, up and down together, within 1, 4, 16 and more
            rows. Only windows that fit several times into the record are kept.
        stays: (bands, d) the most successive rows that it spent in each fifth of its range.
    """

    travel: Array
    stays: Array

    def __post_init__(self) -> None:
        freeze(self, "travel", (None, freeze(self, "stays", (_N_BANDS, None)).shape[1]))

    @classmethod
    def of(cls, inputs: Sequence[Input], u: Array, follows: Array) -> "InputPace":
        """`follows` says which rows of the (n, d) record come one interval after the last."""
        windows = [window for window in _WINDOWS if 3 * window <= len(u)]
        travel = [_travel(u, follows, window).max(axis=0) for window in windows]
        bands, stays = _stays(inputs, u, follows)
        longest = [np.where(bands == band, stays, 0).max(axis=0) for band in range(_N_BANDS)]
        return cls(np.array(travel), np.array(longest))

    def flags(self, inputs: Sequence[Input], u: Array) -> Array:
        """(n,) whether an input has just moved far more than it ever did in training, or has stayed
        far longer near one level. That includes a level that it only passed through, or skipped."""
        follows = np.arange(len(u)) > 0
        bands, stays = _stays(inputs, u, follows)
        longest = np.take_along_axis(self.stays, bands, axis=0)
        flagged = stays > _LONGER * longest + _PASSING
        flagged &= self.travel.any(axis=0)  # an input that never moved has no effect
        for window, most in zip(_WINDOWS, self.travel, strict=False):
            flagged |= _travel(u, follows, window) > _FASTER * most
        return np.asarray(flagged.any(axis=1))


def _travel(u: Array, follows: Array, window: int) -> Array:
    """(n, d) distances covered in the last rows. Long strides leave a sensor's jitter out."""
    rows, stride = np.arange(len(u)), max(window // _STRIDES, 1)
    stretch_start = np.maximum.accumulate(np.where(follows, 0, rows))
    steps = np.abs(u - u[np.maximum(rows - stride, stretch_start)]) / stride
    total = np.nancumsum(steps, axis=0)
    return np.asarray(total - total[np.maximum(rows - window, 0)])


def _stays(inputs: Sequence[Input], u: Array, follows: Array) -> tuple[Array, Array]:
    """(n, d) bands that the values lie in, and for how many rows they have."""
    low, high = np.array([(signal.low, signal.high) for signal in inputs], float).T
    places = np.nan_to_num((u - low) / np.where(high > low, high - low, 1.0))
    bands = np.clip(places * _N_BANDS, 0, _N_BANDS - 1).astype(int)
    enters = (np.diff(bands, axis=0, prepend=-1) != 0) | ~follows[:, None] | np.isnan(u)
    rows = np.arange(len(u))[:, None]
    return bands, rows + 1 - np.maximum.accumulate(np.where(enters, rows, 0), axis=0)
