"""The structures that the search may try, given what the user has set."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shallownet.arrays import Array
from shallownet.families.dynamic import policy
from shallownet.families.dynamic.net import Structure
from shallownet.families.dynamic.records import Memory, Records


@dataclass(frozen=True)
class LagSettings:
    """What the user has set. None is for the search to choose.

    `input_lags` count from each input's dead time.
    """

    input_lags: tuple[tuple[int, ...], ...] | None = None
    output_lags: tuple[int, ...] | None = None
    dead_time: tuple[int, ...] | None = None
    integrating: bool | None = None
    hidden: int | None = None
    horizon: int | None = None
    n_nets: int | None = None

    @property
    def least_memory(self) -> Memory:
        """What every structure with these settings needs."""
        inputs = max(sum(self.input_lags or (), (0,))) + max(self.dead_time or (0,))
        return Memory(inputs, 1 if self.output_lags is None else max((0, *self.output_lags)))


class LagCounts(NamedTuple):
    """A structure by its counts. If `doubling`, lags go 1, 2, 4, 8: where samples come fast,
    neighbours differ by little but their noise."""

    n_input_lags: int
    n_output_lags: int
    dead_time: tuple[int, ...]
    doubling: bool = False
    integrating: bool = False
    hidden: int = 0


@dataclass(frozen=True)
class LagSpace:
    """The structures that suit the settings and look back no further than `memory`."""

    settings: LagSettings
    memory: Memory
    dead_time: tuple[int, ...]
    n_outputs: int

    @classmethod
    def of(cls, settings: LagSettings, records: Records) -> "LagSpace":
        share = policy.LAG_SHARE * records.n_used
        inputs, outputs = (int(min(np.median(known) / 2, share)) for known in records.known)
        least = settings.least_memory
        if settings.output_lags is None:
            least = least._replace(outputs=max(1, min(outputs, policy.LONGEST_OUTPUT_LAG)))
        dead_time = settings.dead_time
        if dead_time is None:
            longest = max(0, min(inputs - least.inputs - 1, policy.LONGEST_DEAD_TIME))
            dead_time = scanned_dead_time(records, min(least.outputs, policy.SCAN_ORDER), longest)
        most = max(least.inputs, min(inputs, max(dead_time, default=0) + policy.ORDERS[-1]))
        memory = Memory(most if records.n_inputs else 0, least.outputs)
        return cls(settings, memory, dead_time, records.n_outputs)

    def structure(self, point: LagCounts) -> Structure | None:
        """None for a point that breaks a limit."""

        def lags(count: int) -> tuple[int, ...]:
            return tuple(2**i if point.doubling else i + 1 for i in range(count))

        given, delays = self.settings, self.settings.dead_time or point.dead_time
        counted = given.input_lags or (tuple(n - 1 for n in lags(point.n_input_lags)),) * len(
            delays
        )
        structure = Structure(
            tuple(
                tuple(n + delay for n in own) for own, delay in zip(counted, delays, strict=True)
            ),
            lags(point.n_output_lags) if given.output_lags is None else given.output_lags,
            point.integrating if given.integrating is None else given.integrating,
            point.hidden,
        )
        possible = (
            all(needed <= most for needed, most in zip(structure.memory, self.memory, strict=True))
            and (bool(structure.output_lags) or not structure.integrating)
            and all(structure.input_lags or [structure.output_lags])
        )
        return structure if possible else None

    def starts(
        self, orders: tuple[int, ...], doubled: tuple[int, ...], hidden: int
    ) -> list[LagCounts]:
        """Points with as many input as output lags, at the scanned dead time.

        The scan can be fooled, so the last of the `orders` is also tried with no dead time.
        """
        counts = [(n, False) for n in orders] + [(n, True) for n in doubled]
        points = [
            LagCounts(n, n, self.dead_time, doubling, False, hidden) for n, doubling in counts
        ]
        return [*points, points[len(orders) - 1]._replace(dead_time=(0,) * len(self.dead_time))]

    def neighbours(self, point: LagCounts, may_integrate: bool) -> Iterator[LagCounts]:
        """The points one change away, the likeliest to help first."""
        if point.hidden and self.settings.hidden is None and point.hidden < policy.MOST_HIDDEN:
            yield point._replace(hidden=2 * point.hidden)
        if may_integrate:
            yield point._replace(integrating=not point.integrating)
        for step in 1, -1:
            inputs, outputs = (_next_order(n, step) for n in point[:2])
            yield point._replace(n_input_lags=inputs, n_output_lags=outputs)
            yield point._replace(n_input_lags=inputs)
            yield point._replace(n_output_lags=outputs)
        yield point._replace(doubling=not point.doubling)
        for j, delay in enumerate(point.dead_time):
            for other in dict.fromkeys([delay + 1, max(delay - 1, 0), delay * 3 // 4, delay // 2]):
                yield point._replace(
                    dead_time=(*point.dead_time[:j], other, *point.dead_time[j + 1 :])
                )
        if point.hidden > 1 and self.settings.hidden is None:
            yield point._replace(hidden=point.hidden // 2)


def _next_order(order: int, step: int) -> int:
    place = policy.ORDERS.index(order) + step
    return policy.ORDERS[min(max(place, 0), len(policy.ORDERS) - 1)]


def scanned_dead_time(records: Records, order: int, longest: int) -> tuple[int, ...]:
    """For each input, where two neighbouring lags and their squares best predict the next output.

    The squares find an input whose effect is even, to which a linear scan is blind.
    """
    d, k = records.n_inputs, records.n_outputs
    if not (d and longest):
        return (0,) * d
    structure = Structure((tuple(range(longest + 2)),) * d, tuple(range(1, order + 1)))
    x, y = records.lagged(*structure.taps(k), policy.SCAN_ROWS)
    *inputs, past = np.hsplit(x, (longest + 2) * np.arange(1, d + 1))
    delays = [0] * d

    def window(j: int, delay: int) -> Array:
        pair = inputs[j][:, delay : delay + 2]
        return np.hstack([pair, pair**2])

    for j in list(range(d)) * min(d, 2) if len(y) >= policy.FEWEST_ROWS else ():
        others = [window(i, delays[i]) for i in range(d) if i != j]
        basis = np.linalg.qr(np.hstack([np.ones((len(y), 1)), past, *others]))[0]
        rest, own = (a - basis @ (basis.T @ a) for a in (y, np.hstack([inputs[j], inputs[j] ** 2])))
        gram, cross, total = own.T @ own, own.T @ rest, np.sum(rest**2, axis=0)
        at = np.arange(longest + 1)[:, None] + [0, 1, longest + 2, longest + 3]
        solved = np.linalg.pinv(gram[at[:, :, None], at[:, None, :]], 1e-10) @ cross[at]
        left = np.maximum(total - np.sum(cross[at] * solved, axis=1), 1e-9 * total + 1e-300)
        delays[j] = int(np.log(left).sum(axis=1).argmin())
    return tuple(delays)
