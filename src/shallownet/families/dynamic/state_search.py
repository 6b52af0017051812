"""Choosing a state-space model's states and units by held-out free runs, and training it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from shallownet import progress
from shallownet.arrays import Array
from shallownet.errors import FitError
from shallownet.families.dynamic import policy
from shallownet.families.dynamic.held_out import (
    DynamicFit,
    Tested,
    TrainedStructure,
    folds_of,
    stretch_scores,
    tuning_sample,
)
from shallownet.families.dynamic.lags import scanned_dead_time
from shallownet.families.dynamic.net import Structure
from shallownet.families.dynamic.realization import balanced, started
from shallownet.families.dynamic.records import WHOLE, Memory, Records
from shallownet.families.dynamic.shooting import StateMember, shot
from shallownet.families.dynamic.stability import StressTest
from shallownet.families.dynamic.state_net import StateNet
from shallownet.families.dynamic.training import step_work
from shallownet.fitting.monitor import Deadline
from shallownet.fitting.parallel import side_by_side
from shallownet.functions.assessment import OTHER_STRETCHES


@dataclass(frozen=True)
class StateSettings:
    """What the user has set. None is for the search to choose."""

    n_states: int | None = None
    dead_time: tuple[int, ...] | None = None
    integrating: bool | None = None
    hidden: int | None = None
    horizon: int | None = None
    n_nets: int | None = None


class StateSearch:
    """Linear models first, which settle the dead time and whether to integrate, and then nets."""

    def __init__(
        self,
        records: Records,
        groups: Array,
        settings: StateSettings,
        seed: int,
        deadline: Deadline,
        n_jobs: int | None,
    ) -> None:
        self.records, self.settings, self.seed = records, settings, seed
        self.deadline, self.n_jobs = deadline, n_jobs
        self.warm_up = _warm_up(records)
        self.dead_times = _dead_times(records, settings)
        memory = Memory(self.warm_up + max(map(max, self.dead_times)), self.warm_up)
        self.question, folds = folds_of(records, groups, memory)
        self.folds = [
            (tuning_sample(train, Memory(memory.inputs, 0)), test) for train, test in folds
        ]
        self.stress = StressTest(records, memory, None, seed)
        self.candidates: dict[Structure, TrainedStructure] = {}
        self._members: dict[Structure, list[list[StateMember]]] = {}
        self._systems: dict[object, Array | None] = {}
        rows = np.clip(records.n_used, policy.STATE_BUDGET_ROWS, policy.TUNING_ROWS)
        self._budget, self._work = policy.STATE_WORK_PER_ROW * rows, 0.0
        self._search_end = deadline.share(policy.SEARCH_SHARE)

    def fit(self) -> DynamicFit:
        with progress.stage("state-space models", 0.0, policy.SEARCH_SHARE):
            self._search()
        linear = self._ranked(linear=True)
        ranked = self._ranked(linear=False if self.settings.hidden else None)
        if not ranked:
            raise FitError(
                "Every state-space model with these settings runs away on some inputs within their "
                "training range. Leave the sizes to be chosen, or use NARX."
            )
        with progress.stage("testing", policy.SEARCH_SHARE, 0.85):
            by_fold, tested = self._tested(ranked[0])
        with progress.stage("final nets", 0.85, 1.0):
            net = self._net(self._final([member for members in by_fold for member in members]))
        baseline, tried = linear[0].tested if linear else (), list(self.candidates.values())
        cut = stop.message if (stop := self.deadline.check()) else None
        return DynamicFit(net, ranked[0], tested, baseline, self.question, tried, cut)

    def _search(self) -> None:
        given = self.settings
        kinds = [False, True] if self.question != OTHER_STRETCHES else [False]  # see folds_of
        plain = [
            Structure(tuple((n,) for n in delays), (), integrating, 0, policy.STATE_SHARPNESS)
            for delays in self.dead_times
            for integrating in (kinds if given.integrating is None else [given.integrating])
        ]
        plain = [replace(structure, n_states=given.n_states or 1) for structure in plain]
        for structure in sorted(plain, key=self._try):
            self._more_states(structure)
        linear = self._ranked(linear=True)
        error = np.exp(linear[0].scores.max()) if linear else np.inf
        if given.hidden == 0 or (given.hidden is None and error < policy.EXACT):
            return
        self._work = 0.0
        if linear:
            self.stress.allow_for(linear[0].tested[0].net)
        best = linear[0].structure if linear else plain[0]
        openings = [structure for structure in plain if structure.input_lags == best.input_lags]
        if error < policy.TELLING:
            openings = [best]
        self._networks(openings)

    def _networks(self, openings: list[Structure]) -> None:
        """From the best opening, more states; and then one change at a time."""
        given, hidden = self.settings, self.settings.hidden or policy.FIRST_HIDDEN
        openings = [
            replace(
                start, hidden=hidden, n_states=given.n_states or (1 if start.integrating else 2)
            )
            for start in openings
        ]
        self._more_states(min(openings, key=self._try))
        changes: list[dict[str, Any]] = [
            {"input_lags": tuple((n,) for n in delays)} for delays in self.dead_times
        ]
        if given.hidden is None:
            changes += [{"hidden": 2 * hidden}, {"hidden": hidden // 2}]
        for change in changes:
            for best in self._ranked(linear=False)[:1]:
                self._try(replace(best.structure, **change))
        for best in self._ranked(linear=False)[:1] if given.n_states is None else ():
            if best.structure.n_states == 2:
                self._try(replace(best.structure, n_states=1))

    def _more_states(self, structure: Structure) -> None:
        """Add states until two sizes in a row bring nothing."""
        losses = [self._try(structure)]
        for n_states in policy.STATE_COUNTS if self.settings.n_states is None else ():
            if n_states > structure.n_states and np.argmin(losses) >= len(losses) - 2:
                losses.append(self._try(replace(structure, n_states=n_states)))

    def _ranked(self, linear: bool | None) -> list[TrainedStructure]:
        kind = [c for c in self.candidates.values() if linear in (None, not c.structure.hidden)]
        return sorted((c for c in kind if c.loss < np.inf), key=lambda c: c.loss)

    def _try(self, structure: Structure) -> float:
        """Its loss, which is infinite if it ran away or there was no time for it."""
        if structure in self.candidates:
            return self.candidates[structure].loss
        size = structure.n_weights(self.records.n_outputs)
        spent = self._work > self._budget or self._search_end.check()
        spent = spent or (structure.hidden and size > policy.MOST_SEARCHED_WEIGHTS)
        if spent and self._ranked(linear=not structure.hidden):
            return np.inf
        seeds = range(policy.SEARCH_STARTS if structure.hidden else 1)
        with progress.stage("", *[min(self._work / self._budget, 1.0)] * 2):
            jobs = [partial(self._raced, structure, train, seeds, 1) for train, _ in self.folds]
            self._members[structure] = by_fold = side_by_side(jobs, self.n_jobs)
        self._work += self._cost(structure, len(seeds))
        tested = self._held_out(by_fold)
        scores = stretch_scores(tested) if tested else np.array([np.inf])
        price = policy.PRICE_OF_DOUBLING * np.log2(size)
        price += policy.PRICE_OF_UNITS * bool(structure.hidden)
        price += policy.PRICE_OF_INTEGRATING * structure.integrating
        price += policy.PRICE_OF_DEAD_TIME * any(own[0] for own in structure.input_lags)
        loss = float(np.logaddexp(scores, np.log(policy.EXACT)).mean() + price)
        horizon = self.settings.horizon or policy.STATE_HORIZON
        if horizon >= self.records.longest_run(structure.memory):
            horizon = WHOLE
        self.candidates[structure] = TrainedStructure(structure, horizon, scores, loss, tested)
        return loss

    def _cost(self, structure: Structure, n_starts: int) -> float:
        """The operations for one net in each fold."""
        size = structure.n_weights(self.records.n_outputs)
        steps = n_starts * policy.TRIAL_STEPS + policy.STATE_STEPS
        return sum(steps * step_work(size, train) for train, _ in self.folds)

    def _raced(
        self, structure: Structure, train: Records, seeds: Sequence[int], count: int
    ) -> list[StateMember]:
        """Train every start briefly, and the best `count` in full. The next replaces one that
        runs away. Every other start is the linear fit, and the rest are random."""
        key = structure.input_lags, structure.integrating, train
        if key not in self._systems:
            self._systems[key] = balanced(structure, train)
        horizon = min(self.settings.horizon or WHOLE, policy.TRIAL_HORIZON)
        starts = []
        for i in seeds:
            member = started(None if i % 2 else self._systems[key], structure, train, self.seed + i)
            starts.append(shot(member, train, horizon, policy.TRIAL_STEPS, self.deadline))
        finished: list[StateMember] = []
        for member in sorted(starts, key=lambda start: start.score)[: count + 2]:
            if len(finished) < count:
                member = self._trained(member, train, policy.STATE_STEPS)
                finished += [member] if self._is_safe(member) else []
        return finished

    def _trained(self, member: StateMember, records: Records, steps: int) -> StateMember:
        horizon = self.settings.horizon or policy.STATE_HORIZON
        return shot(member, records, horizon, steps, self.deadline)

    def _is_safe(self, member: StateMember) -> bool:
        return bool(np.isfinite(member.score)) and self.stress.passes(member.net(self.warm_up))

    def _tested(self, chosen: TrainedStructure) -> tuple[list[list[StateMember]], Sequence[Tested]]:
        """A committee for each fold, from new starts beside the search's own net."""
        by_fold = self._members[chosen.structure]
        if not chosen.structure.hidden or self.deadline.check():
            return by_fold, chosen.tested
        affordable = self._budget // (2 * self._cost(chosen.structure, 2))
        count = int(max(min(affordable, policy.MOST_NETS // len(self.folds)), policy.FEWEST_NETS))
        count = self.settings.n_nets or count

        def committee(members: list[StateMember], train: Records) -> list[StateMember]:
            seeds = range(policy.SEARCH_STARTS, policy.SEARCH_STARTS + 2 * (count - 1))
            return _joined(members + self._raced(chosen.structure, train, seeds, count - 1), count)

        pairs = zip(by_fold, self.folds, strict=True)
        jobs = [partial(committee, members, train) for members, (train, _) in pairs]
        by_fold = side_by_side(jobs, self.n_jobs)
        return by_fold, self._held_out(by_fold)

    def _final(self, members: list[StateMember]) -> list[StateMember]:
        """The tested nets, trained further on all rows. If all then run away, one as it was."""
        work = len(members) * step_work(members[0].weights.theta.size, self.records)
        steps = int(np.clip(self._budget // (3 * work), policy.STEPS, 2 * policy.STATE_STEPS))
        jobs = [partial(self._trained, member, self.records, steps) for member in members]
        safe = list(filter(self._is_safe, side_by_side(jobs, self.n_jobs)))
        most = self.settings.n_nets or (policy.MOST_NETS if members[0].hidden else 1)
        return _joined(safe, most) or members[:1]

    def _held_out(self, by_fold: list[list[StateMember]]) -> tuple[Tested, ...]:
        if not all(by_fold):
            return ()
        pairs = zip(by_fold, self.folds, strict=True)
        return tuple(Tested(self._net(members), test) for members, (_, test) in pairs)

    def _net(self, members: list[StateMember]) -> StateNet:
        return StateNet.median_of([member.net(self.warm_up) for member in members])


def _joined(members: list[StateMember], most: int) -> list[StateMember]:
    """As many of the best as leave their median about as good as the best one. Their number is
    odd, since the median of two is a mean, which either can spoil."""
    ranked = sorted(members, key=lambda member: member.score)[:most]
    for count in range(len(ranked) - 1 + len(ranked) % 2, 1, -2):
        median = np.median([member.run for member in ranked[:count]], axis=0)
        if replace(ranked[0], run=median).score < ranked[0].score + np.log(policy.MEDIAN_RATIO):
            return ranked[:count]
    return ranked[:1]


def _warm_up(records: Records) -> int:
    wanted = np.clip(policy.WARM_UP_SHARE * records.n_used, *policy.WARM_UP_ROWS)
    return int(max(1, min(wanted, np.median(records.known[1]) / 2)))


def _dead_times(records: Records, settings: StateSettings) -> list[tuple[int, ...]]:
    """None, and a little less than the scan finds: a state or two make up a short one."""
    if settings.dead_time is not None:
        return [settings.dead_time]
    share = policy.LAG_SHARE * records.n_used
    longest = int(min(np.median(records.known[0]) / 2, share, policy.LONGEST_DEAD_TIME))
    order = int(np.clip(np.median(records.known[1]) / 2, 1, policy.SCAN_ORDER))
    scanned = scanned_dead_time(records, order, longest)
    return list(dict.fromkeys([(0,) * len(scanned), tuple(max(n - 2, 0) for n in scanned)]))
