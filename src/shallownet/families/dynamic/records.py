"""Records in time, laid end to end, and which of their rows a run may cover."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from shallownet.arrays import Array
from shallownet.families.dynamic import policy
from shallownet.kernels.narx import run_ages

#: The horizon of a run that goes on to the end of its record.
WHOLE = 2**62


class Memory(NamedTuple):
    """How far back a model looks."""

    inputs: int
    outputs: int

    @classmethod
    def of(cls, is_input: Array, lags: Array) -> "Memory":
        return cls(*(int(lags[side].max(initial=0)) for side in (is_input, ~is_input)))


@dataclass(frozen=True, eq=False)
class Records:
    """Standardized signals. A missing input breaks a run; a missing output is only not scored.

    Attributes:
        values: (n, d + k), the inputs and then the outputs, with NaN where one is missing.
        n_inputs: d.
        follows: (n,) whether a row comes one sampling interval after the row before it.
        used: (n,) the rows to simulate. The others may still give a run its first values.
        rows: (n,) each row's place in the data as it was given.
        scored: (n,) the rows whose errors count in a test, if not all.
    """

    values: Array
    n_inputs: int
    follows: Array
    used: Array
    rows: Array
    scored: Array | None = None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def u(self) -> Array:
        return self.values[:, : self.n_inputs]

    @property
    def y(self) -> Array:
        return self.values[:, self.n_inputs :]

    @property
    def n_outputs(self) -> int:
        return int(self.values.shape[1] - self.n_inputs)

    @cached_property
    def n_used(self) -> int:
        return int(self.used.sum())

    @cached_property
    def known(self) -> tuple[Array, Array]:
        """For each row, how many rows just before it have all inputs, and all outputs."""
        rows, counts = np.arange(len(self)), []
        for side in self.u, self.y:
            unbroken = self.follows & np.r_[False, ~np.isnan(side[:-1]).any(axis=1)]
            counts.append(rows - np.maximum.accumulate(np.where(unbroken, 0, rows)))
        return counts[0], counts[1]

    def can_start(self, memory: Memory) -> Array:
        """(n,) whether a row is used, and has its inputs and all its lags measured."""
        before = (self.known[0] >= memory.inputs) & (self.known[1] >= memory.outputs)
        return np.asarray(self._can_run & before)

    def only(self, rows: Array, memory: Memory) -> "Records":
        """These rows for simulating, with those before them that a start needs."""
        used = np.zeros(len(self), dtype=bool)
        used[rows] = self.used[rows]
        count = np.r_[0, np.cumsum(used)]
        kept = count[np.minimum(np.arange(len(self)) + max(memory) + 1, len(self))] > count[:-1]
        follows = self.follows & np.r_[False, kept[:-1]]
        return Records(self.values[kept], self.n_inputs, follows[kept], used[kept], self.rows[kept])

    def ages(self, memory: Memory, horizon: int, shift: int = 0) -> Array:
        """For each row the steps before it in its run, or −1. Runs last `horizon` steps.

        In each stretch, the first one starts `shift` rows later than it could.
        """
        can_start, ages = self.can_start(memory), np.empty(len(self), dtype=np.int64)
        can_run = can_start | (self._can_run & self.follows)
        if shift:
            run_ages(can_start, can_run, WHOLE, ages)
            can_start &= ages >= shift
        run_ages(can_start, can_run, horizon, ages)
        return ages

    def counted(self, ages: Array, youngest: int = 0) -> Array:
        """(n,) whether a row is scored, and at least so far into its run."""
        return np.asarray((ages >= youngest) & (True if self.scored is None else self.scored))

    @cached_property
    def is_slow(self) -> bool:
        """Whether an output wanders, as a drift or an integrator does: it stays much the same over
        a good part of the record, or it follows the inputs' running sums."""
        u, y = np.nan_to_num(self.u[self.used]), self.y[self.used]
        y = y - np.nanmean(y, axis=0)
        lag = max(1, int(policy.SLOW_SHARE * len(y)))
        lingers = rms(y[lag:] - y[:-lag]) < rms(y)  # they are equal at a correlation of 1/2
        sums = np.column_stack([np.ones(len(y)), np.arange(len(y)), u.cumsum(axis=0)])
        fitted = sums @ np.linalg.lstsq(sums, np.nan_to_num(y))[0]
        return bool((lingers | (rms(y - fitted) < rms(y) / 2)).any())

    def longest_run(self, memory: Memory) -> int:
        return int(self.ages(memory, WHOLE).max(initial=-1)) + 1

    def complete(self, memory: Memory) -> Array:
        """The rows whose outputs and lags are all measured."""
        return np.flatnonzero(self.can_start(memory) & ~np.isnan(self.y).any(axis=1))

    def lagged(self, signals: Array, lags: Array, most: int) -> tuple[Array, Array]:
        """Up to `most` complete rows, evenly spaced: their measured lags, and their outputs."""
        rows = self.complete(Memory.of(signals < self.n_inputs, lags))
        if len(rows) > most:
            rows = rows[np.linspace(0, len(rows) - 1, most).astype(int)]
        return self.values[rows[:, None] - lags, signals], self.y[rows]

    @cached_property
    def _can_run(self) -> Array:
        return np.asarray(self.used & ~np.isnan(self.u).any(axis=1))


def rms(errors: Array) -> Array:
    """(k,) root mean squares of the errors that exist."""
    count = np.maximum(np.sum(~np.isnan(errors), axis=0), 1)
    return np.asarray(np.sqrt(np.nansum(errors**2, axis=0) / count))
