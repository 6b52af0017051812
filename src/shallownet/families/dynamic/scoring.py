"""A net's errors on some rows, by the length of the run."""

import numpy as np

from shallownet.arrays import Array
from shallownet.families.dynamic import policy
from shallownet.families.dynamic.records import WHOLE, Memory, Records, rms
from shallownet.families.dynamic.state_net import Net

# Where a run starts matters, so a score averages runs from this many starts.
_STARTS = 2
# What a run that overflowed counts as. Its square is still finite.
_FAR = 1e100


def shifts(span: int, count: int) -> list[int]:
    """Up to `count` different delays of the first start, evenly within `span`."""
    return sorted({i * span // count for i in range(count)})


def errors(net: Net, records: Records, ages: Array, youngest: int = 0) -> Array:
    """(m, k) errors in the rows of at least this age, with NaN where nothing was measured."""
    rows = records.counted(ages, youngest)
    run = net.simulated(records, ages)[rows]
    return np.asarray(np.fmax(np.fmin(run, _FAR), -_FAR) - records.y[rows])


class RunScore:
    """The logarithm of the free run's RMSE, averaged over the outputs.

    With no inputs, every long run is about as bad as the mean. Then it is averaged over forecasts
    of 1, 2, 4 and more steps too.
    """

    def __init__(self, records: Records, memory: Memory) -> None:
        self.records, longest = records, records.longest_run(memory)
        if records.n_inputs:
            self._runs = [
                (0, [records.ages(memory, WHOLE, s) for s in shifts(longest // 4, _STARTS)])
            ]
            return
        steps = [2**i for i in range(max(1, min(policy.FORECAST_STEPS, longest // 2)).bit_length())]
        self._runs = [
            (h // 2, [records.ages(memory, h, s) for s in shifts(h, _STARTS)]) for h in steps
        ]

    def __call__(self, net: Net) -> float:
        sizes = [
            rms(np.vstack([errors(net, self.records, ages, youngest) for ages in layouts]))
            for youngest, layouts in self._runs
        ]
        return float(np.mean(np.log(np.array(sizes) + policy.NEGLIGIBLE)))
