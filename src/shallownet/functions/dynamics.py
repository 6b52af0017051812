"""What makes a model dynamic: the inputs of its function are past values of signals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.functions.inputs import Input
from shallownet.functions.pace import InputPace
from shallownet.functions.stages import freeze

#: A model's state holds every sample back to its largest lag.
MAX_LAG = 10_000


@dataclass(frozen=True, eq=False)
class Bands:
    """How far held-out measurements lay from the simulation, by the steps since it began.

    Attributes:
        horizons: (h,) increasing numbers of steps.
        levels: (m,) increasing shares of the measurements.
        widths: (h, m, k) half-widths that held each share, for each output.
        growth: (k,) beyond the last horizon, widths grow as the steps to this power.
    """

    horizons: Array
    levels: Array
    widths: Array
    growth: Array

    def __post_init__(self) -> None:
        horizons, levels = freeze(self, "horizons", (None,), int), freeze(self, "levels", (None,))
        shape = len(horizons), len(levels), len(freeze(self, "growth", (None,)))
        rising = (np.diff(np.r_[0, horizons]) > 0).all() and (
            np.diff(np.r_[0, levels, 1]) > 0
        ).all()
        if not (freeze(self, "widths", shape).size and rising):
            raise InputError("Bands needs increasing horizons from 1, and levels between 0 and 1.")

    def half_widths(self, steps: Array, level: float) -> Array:
        """(n, k) half-widths after these (n,) numbers of steps. A measured value has 0 steps."""
        if not 0 < level < 1:
            raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level}.")
        z, *known = (NormalDist().inv_cdf((1 + each) / 2) for each in (level, *self.levels))
        # In normal quantiles, so that the tails beyond the table continue as a normal's.
        ratios = self.widths / np.array(known)[:, None]
        table = z * np.apply_along_axis(lambda ratio: np.interp(z, known, ratio), 1, ratios)
        within = [np.interp(steps, np.r_[0, self.horizons], np.r_[0, each]) for each in table.T]
        beyond = np.maximum(steps / self.horizons[-1], 1.0)[:, None] ** self.growth
        return np.asarray(np.column_stack(within) * beyond)


@dataclass(frozen=True, eq=False)
class Dynamics:
    """y(t) = function(x), where x_j is the value of the signal `signals[j]` at t − `lags[j]`.

    A hidden state is a signal too: the function gives it after the outputs, and reads it at lag 1.

    Attributes:
        inputs: the input signals. There may be none.
        outputs: the output signals, one for each of the model's targets.
        signals: for each input of the function, a signal's number: the inputs from 0, then the
            outputs, then any hidden states.
        lags: for each input of the function, the steps back: from 0 for an input signal, and
            from 1 for an output.
        interval: the time from one sample to the next, if it is known. For dates, in seconds.
        time: the name of the training table's time column, if it had one.
        group: the name of the column that told its records apart, if it had one.
        bands: what intervals need.
        warm_up: for a model with hidden states, the measured samples that it takes to find them.
        pace: how fast and how slowly the inputs moved in training.
    """

    inputs: tuple[Input, ...]
    outputs: tuple[Input, ...]
    signals: tuple[int, ...]
    lags: tuple[int, ...]
    interval: float | None = None
    time: str = ""
    group: str = ""
    bands: Bands | None = None
    warm_up: int = 0
    pace: InputPace | None = None

    def __post_init__(self) -> None:
        for name in ("inputs", "outputs"):
            object.__setattr__(self, name, tuple(getattr(self, name)))
        for name in ("signals", "lags"):
            object.__setattr__(self, name, tuple(map(int, getattr(self, name))))
        d, k = len(self.inputs), len(self.outputs)
        if not (k and self.lags and len(self.signals) == len(self.lags)):
            raise InputError("Dynamics needs an output, and one lag for each signal that it reads.")
        in_order = (*range(d), *range(d + k, d + k + self.n_states))
        is_state_space = self.signals == in_order and set(self.lags[d:]) == {1}
        if (self.n_states or self.warm_up) and not (is_state_space and 0 < self.warm_up <= MAX_LAG):
            raise InputError("Hidden states need a warm-up, and follow the inputs, each at lag 1.")
        if self.pace is not None and self.pace.stays.shape[1] != d:
            raise InputError("The pace doesn't fit the model's inputs.")
        for signal, lag in zip(self.signals, self.lags, strict=True):
            if not (signal >= 0 and (signal >= d) <= lag <= MAX_LAG):
                raise InputError(
                    f"Signal {signal} can't have the lag {lag}: an input's lags go from 0 and an "
                    f"output's from 1, up to {MAX_LAG:,}."
                )
        if self.interval is not None and not self.interval > 0:
            raise InputError(f"The sampling interval must be positive, not {self.interval}.")
        if self.bands is not None and len(self.bands.growth) != k:
            raise InputError("The bands don't fit the model's outputs.")

    @classmethod
    def of_lags(
        cls, inputs: Sequence[Input], outputs: Sequence[Input], lags: Sequence[Sequence[int]]
    ) -> "Dynamics":
        """From the lags of each input and then each output. The function takes them in turn."""
        signals = tuple(signal for signal, own in enumerate(lags) for _ in own)
        return cls(tuple(inputs), tuple(outputs), signals, tuple(n for own in lags for n in own))

    @property
    def memory(self) -> int:
        """So many samples determine the state."""
        return self.warm_up + max(self.dead_time, default=0) if self.warm_up else max(self.lags)

    @property
    def dead_time(self) -> tuple[int, ...]:
        return tuple(min(self.lags_of(j), default=0) for j in range(len(self.inputs)))

    @cached_property
    def n_states(self) -> int:
        return sum(signal >= len(self.inputs) + len(self.outputs) for signal in self.signals)

    @cached_property
    def output_memory(self) -> int:
        """The largest lag of an output or a state: 0 for a model without feedback."""
        taps = zip(self.signals, self.lags, strict=True)
        return max((lag for signal, lag in taps if signal >= len(self.inputs)), default=0)

    def flags(self, u: Array) -> dict[str, Array]:
        """For each way to be unlike training, (n,) flags of the rows of an (n, d) record."""
        low, high = np.array([(s.low, s.high) for s in self.inputs], float).reshape(-1, 2).T
        outside = np.asarray(((u < low) | (u > high)).any(axis=1))
        paced = np.zeros_like(outside) if self.pace is None else self.pace.flags(self.inputs, u)
        return {"outside_training_range": outside, "unusual_pace": paced}

    def lags_of(self, signal: int) -> tuple[int, ...]:
        return tuple(n for s, n in zip(self.signals, self.lags, strict=True) if s == signal)

    def columns(self) -> tuple[Input, ...]:
        """The function's inputs, for `Model.inputs`: u(t), u(t-1), y(t-1) and so on."""
        states = (Input(f"state {i + 1}") for i in range(self.n_states))
        known = (*self.inputs, *self.outputs, *states)
        return tuple(
            replace(known[s], name=f"{known[s].name}(t{f'-{lag}' if lag else ''})")
            for s, lag in zip(self.signals, self.lags, strict=True)
        )
