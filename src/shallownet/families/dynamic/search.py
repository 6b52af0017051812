"""Choosing lags, dead time, size and horizon by the free run's error on held-out stretches."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from shallownet import progress
from shallownet.families.dynamic import policy
from shallownet.families.dynamic.committee import committee, mean_net
from shallownet.families.dynamic.held_out import Tested, TrainedStructure, stretches
from shallownet.families.dynamic.lags import LagCounts, LagSpace
from shallownet.families.dynamic.net import Coordinates, DelayNet, Structure
from shallownet.families.dynamic.records import WHOLE, Records
from shallownet.families.dynamic.scoring import RunScore
from shallownet.families.dynamic.training import Member, horizons, stage_steps, step_work, trained
from shallownet.fitting.monitor import Deadline
from shallownet.fitting.parallel import side_by_side


class StructureSearch:
    """A greedy walk among linear models, and then among networks. `candidates` holds them all."""

    def __init__(
        self, records: Records, space: LagSpace, seed: int, deadline: Deadline, n_jobs: int | None
    ) -> None:
        self.records, self.space, self.seed = records, space, seed
        self.deadline, self.n_jobs = deadline, n_jobs
        self.candidates: list[TrainedStructure] = []
        parts, memory = stretches(records, space.memory), space.memory
        fits = max(1, round(policy.ROWS_PER_CANDIDATE / sum(map(len, parts[1:]))))
        self._n_nets = min(max(fits // len(parts), 1), policy.FEWEST_NETS)
        self._folds = []
        for i, part in enumerate(parts[:fits]):
            others = np.setdiff1d(np.arange(len(records)), part)
            if records.n_used > policy.TUNING_ROWS:
                others = np.concatenate(parts[:i] + parts[i + 1 :])
            self._folds.append(
                [RunScore(records.only(rows, memory), memory) for rows in (others, part)]
            )
        self._worst = np.full(len(self._folds), np.inf)
        self._points: dict[Structure, LagCounts] = {}
        self._work, self._sharpness = 0.0, policy.USUAL_SHARPNESS

    def run(self) -> None:
        hidden = self.space.settings.hidden
        orders = (1, 2, 8, 4) if self.records.n_inputs else (1, 2, 4, 8, 16, 32)  # a season's lag
        with progress.stage("linear models", 0.0, 0.2):
            self._walk(self.space.starts(orders, (4, 6), 0), True, linear=True)
            if not self.ranked(linear=True):  # these two are stable whatever the data
                plain = LagCounts(1, 1, (0,) * self.records.n_inputs)
                simplest = [plain._replace(n_output_lags=0), plain._replace(integrating=True)]
                self._walk(simplest, True, linear=True)
        linear = self.ranked(linear=True)
        exact = bool(linear) and linear[0].scores.max() < np.log(2 * policy.NEGLIGIBLE)
        if hidden == 0 or (hidden is None and exact):
            return
        hidden = hidden or policy.FIRST_HIDDEN
        net_orders = (2, 4) if self.records.n_inputs else (2, 4, 8, 16)
        starts, may_integrate = self.space.starts(net_orders, (4,), hidden), False
        if linear:
            self._worst = linear[0].scores + np.log(policy.WORST_RATIO)
            missed = float(np.exp(linear[0].scores.mean()))
            self._sharpness = min(max(missed, policy.LEAST_SHARPNESS), policy.MOST_SHARPNESS)
            (net, rows), point = linear[0].tested[0], self._points[linear[0].structure]
            may_integrate = (
                cast(DelayNet, net).linear_pole ** rows.n_used > policy.INTEGRATING_MEMORY
            )
            starts = [each._replace(integrating=point.integrating) for each in starts]
            starts.insert(1, point._replace(hidden=hidden))
        starts += self.space.starts((1,), (), hidden)[1:]  # one that fits any record
        with progress.stage("networks", 0.2, 1.0):
            self._walk(starts, may_integrate, linear=False)
        self._pool_horizons()

    def ranked(self, linear: bool | None = None) -> list[TrainedStructure]:
        """The linear candidates, the networks or all, the best first, less those that ran away."""
        kind = [c for c in self.candidates if linear in (None, not c.structure.hidden)]
        return sorted((c for c in kind if c.tested and c.loss < np.inf), key=lambda c: c.loss)

    def equals(self, best: TrainedStructure) -> list[TrainedStructure]:
        """The candidate, and other networks that the stretches can't tell from it.

        On a short record the best is partly luck, and a mean of the near-best is steadier.
        """
        found = {best.structure: best}
        for other in self.ranked(linear=False) if best.structure.hidden else ():
            apart = np.minimum(other.scores, self._worst) - np.minimum(best.scores, self._worst)
            doubt = apart.std() / np.sqrt(len(apart) - 1) if len(apart) > 1 else 0.0
            alike = other.structure.integrating == best.structure.integrating
            if alike and 0 <= other.loss - best.loss <= doubt:
                found.setdefault(other.structure, other)
        return list(found.values())[: policy.MOST_STRUCTURES]

    def _pool_horizons(self) -> None:
        """Add to each network's loss what its horizon typically costs the best few structures.

        One structure's best horizon is often luck, but the noise that decides it is common to all.
        """
        curves: dict[Structure, dict[int, float]] = {}
        for each in self.ranked(linear=False):
            if each.structure.output_lags:
                curves.setdefault(each.structure, {})[each.horizon] = each.loss
        best = list(curves.values())[: policy.POOLED_STRUCTURES]
        typical = {
            horizon: np.median([own[horizon] - min(own.values()) for own in best if horizon in own])
            for curve in best
            for horizon in curve
        }
        for i, each in enumerate(self.candidates):
            if each.structure in curves and each.horizon in typical:
                extra = float(typical[each.horizon] - min(typical.values()))
                self.candidates[i] = replace(each, loss=each.loss + extra)

    def _walk(self, starts: Iterable[LagCounts], may_integrate: bool, linear: bool) -> None:
        """Try the starts, and then move to the first better neighbour until there is none."""
        self._work = 0.0
        for point in starts:
            self._try(point, linear)
        to_beat = np.inf
        while (ranked := self.ranked(linear)) and ranked[0].loss < to_beat:
            to_beat = ranked[0].loss - policy.LEAST_GAIN
            for point in self.space.neighbours(self._points[ranked[0].structure], may_integrate):
                self._try(point, linear)
                if self.ranked(linear)[0].loss < to_beat:
                    break

    def _try(self, point: LagCounts, linear: bool) -> None:
        structure = self.space.structure(point)
        structure = structure and replace(structure, sharpness=self._sharpness)
        if structure is None or structure in self._points:
            return
        budget = policy.LINEAR_WORK if linear else policy.NETWORK_WORK
        size = structure.n_weights(self.records.n_outputs)
        spent = self._work > budget or self.deadline.check()
        if self.ranked(linear) and (spent or size > policy.MOST_SEARCHED_WEIGHTS):
            return
        trains = [train.records for train, _ in self._folds]
        fewest = min(len(rows.complete(structure.memory)) for rows in trains)
        if size > policy.MOST_WEIGHTS or fewest < 2:
            return
        self._points[structure] = point
        with progress.stage(f"model {len(self._points)}", *[min(self._work / budget, 1.0)] * 2):
            self._train(point, structure, [Coordinates.of(structure, rows) for rows in trains])

    def _train(self, point: LagCounts, structure: Structure, frames: list[Coordinates]) -> None:
        """Add a candidate for each horizon."""
        count, given = self._n_nets if structure.hidden else 1, self.space.settings.horizon
        members = [
            [Member.linear(frame, self.seed + count * i + j) for j in range(count)]
            for i, frame in enumerate(frames)
        ]
        rows = self._folds[0][0].records
        last = given or (WHOLE if rows.n_inputs else policy.LONGEST_FORECAST_HORIZON)
        stages = horizons(last, rows.longest_run(structure.memory))
        if not structure.output_lags:  # without feedback, every horizon is the same
            stages = stages[-1:] if given else [1]
        size, losses = structure.n_weights(rows.n_outputs), []
        price = policy.PRICE_OF_DOUBLING * np.log2(size) + policy.PRICE_OF_UNITS * bool(
            point.hidden
        )
        price += policy.PRICE_OF_INTEGRATING * structure.integrating
        for i, horizon in enumerate(stages):
            steps = stage_steps(len(stages)) + policy.STEPS * (horizon == last)
            jobs = [
                partial(_stage, own, train, test, horizon, steps, self.deadline)
                for own, (train, test) in zip(members, self._folds, strict=True)
            ]
            grown, tested, scores = zip(*side_by_side(jobs, self.n_jobs), strict=True)
            members = list(grown)
            losses.append(
                np.minimum(scores, self._worst).mean() + price + policy.PRICE_OF_HORIZON * i
            )
            if horizon == (given or horizon):
                safe = tuple(filter(None, tested))
                self.candidates.append(
                    TrainedStructure(structure, horizon, np.array(scores), losses[-1], safe)
                )
        self._work += step_work(size, rows) * sum(m.n_iter for own in members for m in own)


def _stage(
    members: list[Member],
    train: RunScore,
    test: RunScore,
    horizon: int,
    steps: int,
    deadline: Deadline,
) -> tuple[list[Member], Tested | None, float]:
    members = [trained(member, train.records, horizon, steps, deadline) for member in members]
    if not (joined := committee(members, train)):
        return members, None, np.inf
    net = mean_net(joined)
    return members, Tested(net, test.records), test(net)
