"""State-space nets, run as the saved model is: from states that a filter finds in measurements."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TypeAlias

import numpy as np
from scipy.linalg import block_diag

from shallownet.arrays import Array
from shallownet.families.dynamic import policy
from shallownet.families.dynamic.net import DelayNet
from shallownet.families.dynamic.records import Memory, Records, rms
from shallownet.functions import StateNets

# Windows that are filtered side by side cost about this many times less a row than one long pass.
_BATCH_GAIN = 5


@dataclass(frozen=True, eq=False)
class StateNet:
    """The median of some nets. `warm_up` is how many measured rows a run starts from."""

    members: tuple[DelayNet, ...]
    stage: StateNets
    warm_up: int
    _passes: dict[Records, Array] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, net: DelayNet, records: Records, run: Array, warm_up: int) -> "StateNet":
        """One net, with a filter that suits its (rows, k + n) outputs and states in training."""
        d, k = records.n_inputs, records.n_outputs
        rows = np.flatnonzero(~np.isnan(run[:, :k] - records.y).any(axis=1))
        states, errors = run[rows - 1, k:], (run[:, :k] - records.y)[rows]
        u = records.u[rows[:, None] - net.lags[:d], np.arange(d)]
        samples = np.column_stack([u, records.y[rows], np.ones(len(rows))])
        start = np.linalg.lstsq(samples, states, rcond=policy.NEGLIGIBLE)[0]
        # Errors that change from row to row are the sensor's. Those that last are the states'.
        variance = rms(errors) ** 2 + policy.NEGLIGIBLE**2
        changing = rms(np.diff(errors, axis=0)) ** 2 / 2
        lasting = np.mean(changing * np.maximum(1 - changing / variance, 0))
        process = policy.PROCESS_NOISE * lasting * _moments(states - states.mean(axis=0))
        noise = block_diag(np.diag(variance), process)
        doubt = _moments(states - samples @ start) + policy.START_DOUBT * _moments(states)
        arrays = net.linear, net.hidden, net.output, start, doubt, noise
        stage = StateNets(np.zeros(d + k), np.ones(d + k), *(array[None] for array in arrays))
        return cls((net,), stage, warm_up)

    @classmethod
    def median_of(cls, nets: Sequence["StateNet"]) -> "StateNet":
        """Of nets with the same structure."""
        names = [part.name for part in fields(StateNets) if part.name not in ("center", "spread")]
        stacked = {name: np.vstack([getattr(net.stage, name) for net in nets]) for name in names}
        members = tuple(member for net in nets for member in net.members)
        return cls(members, replace(nets[0].stage, **stacked), nets[0].warm_up)

    @property
    def n_members(self) -> int:
        return len(self.members)

    @property
    def integrating(self) -> bool:
        return self.members[0].integrating

    @property
    def dead_time(self) -> Array:
        return self.members[0].lags[: self.members[0].n_inputs]

    @property
    def memory(self) -> Memory:
        return Memory(self.warm_up + int(self.dead_time.max()), self.warm_up)

    def simulated(self, records: Records, ages: Array) -> Array:
        """The (n, k) simulated outputs, with NaN in the rows that no run covers."""
        m, n, _, k = self.stage.sizes
        starts = np.flatnonzero(ages == 0)
        values = np.pad(records.values, ((0, 0), (0, n)))
        first, runs = self._first_states(records, starts).reshape(len(starts), m, n), []
        for i, member in enumerate(self.members):
            values[starts - 1, -n:] = first[:, i]
            runs.append(member.run(values, ages)[:, :k])
        return np.asarray(np.median(runs, axis=0))

    def _first_states(self, records: Records, starts: Array) -> Array:
        """From the rows just before each start; or if starts are many, from all before them."""
        if len(starts) * self.warm_up <= _BATCH_GAIN * len(records):
            return self._filtered(records, starts[:, None] + np.arange(-self.warm_up, 0))[:, -1]
        if records not in self._passes:
            m, n, *_ = self.stage.sizes
            self._passes[records] = states = np.full((len(records), m * n), np.nan)
            rows = np.flatnonzero(records.can_start(self.memory))
            for stretch in np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1):
                measured = np.arange(stretch[0] - self.warm_up, stretch[-1])
                states[measured] = self._filtered(records, measured[None])[0]
        return np.asarray(self._passes[records][starts - 1])

    def _filtered(self, records: Records, rows: Array) -> Array:
        u = records.u[rows[..., None] - self.dead_time, np.arange(records.n_inputs)]
        return self.stage.filtered(u, records.y[rows])


def _moments(rows: Array) -> Array:
    return np.asarray(rows.T @ rows / len(rows))


#: What can be run, scored and saved.
Net: TypeAlias = DelayNet | StateNet
