"""Whether a net can run away on inputs within their training range."""

from itertools import product
from typing import NamedTuple

import numpy as np

from shallownet.arrays import Array
from shallownet.families.dynamic import policy
from shallownet.families.dynamic.net import DelayNet
from shallownet.families.dynamic.records import Memory, Records
from shallownet.families.dynamic.state_net import Net, StateNet

# An integrator's pole at 1 is known only this well.
_POLE_ROUNDING = 1e-6


def is_bounded(net: DelayNet) -> bool:
    """Whether bounded inputs surely give a bounded output, or an integrator a bounded change.

    The units are bounded, so that depends on the linear part alone.
    """
    return net.linear_pole < 1 + _POLE_ROUNDING * net.integrating


class Excess(NamedTuple):
    """The test's runs as a training record, whose outputs say where a run should have stayed."""

    values: Array
    ages: Array
    run: Array
    weights: Array
    cost: float


class StressTest:
    """A bound may lie far off. So a net also runs from measured states, on inputs that jump
    between their extremes, or to random levels, at every pace."""

    def __init__(self, records: Records, memory: Memory, linear: Net | None, seed: int) -> None:
        rng, d, back = np.random.default_rng(seed), records.n_inputs, max(memory)
        low, high = np.nanmin(records.values, axis=0), np.nanmax(records.values, axis=0)
        starts, runs, ages = records.complete(memory), [], []
        for hold, extreme in product(policy.HOLDS, (True, False)):
            length = max(hold * policy.VALUES_PER_RUN, policy.SHORTEST_RUN)
            durations = rng.integers(hold - hold // 2, hold + hold // 2, length, endpoint=True)
            level = rng.random((length, d))
            if extreme:  # the first input alternates, so that it surely reaches both ends
                level = np.round(level)
                level[:, :1] = np.arange(length)[:, None] % 2
            run = np.zeros((back + length, len(low)))
            run[:back] = records.values[rng.choice(starts) - back :][:back]
            held = np.searchsorted(np.cumsum(durations), np.arange(length), side="right")
            run[back:, :d] = low[:d] + level[held] * (high - low)[:d]
            runs.append(run)
            ages.append(np.r_[np.full(back, -1), np.arange(length)])
        self._values, self._ages = np.vstack(runs), np.concatenate(ages)
        everywhere = np.ones(len(self._ages), dtype=bool)
        self._records = Records(self._values, d, everywhere, everywhere, np.arange(len(everywhere)))
        self._middle, self._limit = (low + high)[d:] / 2, policy.MOST_RANGES * (high - low)[d:]
        self._limit += policy.NEGLIGIBLE
        if linear is not None:
            self.allow_for(linear)

    def allow_for(self, linear: Net) -> None:
        """Widen the limit for a system that resonates, as this linear model of it does."""
        self._limit = np.fmax(self._limit, policy.MOST_OVER_LINEAR * self._peak(linear))

    def passes(self, net: Net) -> bool:
        if isinstance(net, StateNet):
            return self._keeps_its_states(net)
        if not (net.output.size and net.memory.outputs) or net.integrating:
            return is_bounded(net)  # an integrator may rightly go anywhere
        return is_bounded(net) and bool((self._peak(net) <= self._limit).all())

    def excess(self, net: DelayNet) -> Excess:
        run, reach = net.run(self._values, self._ages), policy.STABLE_SHARE * self._limit
        kept = np.clip(run, self._middle - reach, self._middle + reach)
        values, simulated = self._values.copy(), self._ages >= 0
        values[simulated, net.n_inputs :] = np.where(kept == run, np.nan, kept)[simulated]
        weights = np.sqrt(policy.INSTABILITY_COST / len(run)) / (self._limit - reach)
        cost = float(np.sum(((run - kept)[simulated] * weights) ** 2))
        return Excess(values, self._ages, run, weights, cost)

    def _keeps_its_states(self, net: StateNet) -> bool:
        """Its linear part is trained, so with units nothing bounds it but this test."""
        if not net.stage.hidden.size:
            return all(map(is_bounded, net.members))
        allowed = self._ages.max() if net.integrating else policy.STATE_LEEWAY
        return bool((self._peak(net) <= allowed * self._limit).all())

    def _peak(self, net: Net) -> Array:
        """(k,) the outputs' largest distances from their middle."""
        run = net.simulated(self._records, self._ages)[self._ages >= 0]
        return np.asarray(np.abs(run - self._middle).max(axis=0))
