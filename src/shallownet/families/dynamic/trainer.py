"""Training the chosen structures in full."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from shallownet import progress
from shallownet.families.dynamic import policy
from shallownet.families.dynamic.committee import committee
from shallownet.families.dynamic.held_out import TrainedStructure, tuning_sample
from shallownet.families.dynamic.net import Coordinates
from shallownet.families.dynamic.records import Memory, Records
from shallownet.families.dynamic.scoring import RunScore
from shallownet.families.dynamic.stability import StressTest, is_bounded
from shallownet.families.dynamic.training import Member, horizons, stage_steps, step_work, trained
from shallownet.fitting.monitor import Deadline
from shallownet.fitting.parallel import side_by_side


@dataclass(frozen=True)
class Trainer:
    """Its methods return the members of a committee, the best first; none if all run away."""

    memory: Memory
    n_nets: int | None
    stress: StressTest | None
    seed: int
    deadline: Deadline
    n_jobs: int | None

    def fresh(self, recipes: Sequence[TrainedStructure], records: Records) -> list[Member]:
        """On a long record, the nets learn from parts of it before the best see it all."""
        sample = tuning_sample(records, self.memory)
        frames = [Coordinates.of(each.structure, records) for each in recipes]
        members = [
            Member.linear(frames[i % len(frames)], self.seed + i, recipes[i % len(frames)].horizon)
            for i in range(self._count(frames[0], sample))
        ]
        members = self._grown(members, sample, 1)
        return members if sample is records or not members else self.polished(members, records)

    def polished(self, members: list[Member], records: Records) -> list[Member]:
        """The best members, trained further. If all then run away, they stay as they were."""
        best = members[: self._count(members[0].frame, records)]
        polished = self._grown(best, records, policy.TUNING_ROWS // policy.TUNING_FOLDS)
        return polished or committee(members, RunScore(records, self.memory), self.stress)

    def _count(self, frame: Coordinates, records: Records) -> int:
        if not frame.structure.hidden:
            return 1
        affordable = policy.COMMITTEE_WORK // step_work(frame.n_weights, records)
        return self.n_nets or int(np.clip(affordable, policy.FEWEST_NETS, policy.MOST_NETS))

    def _grown(self, members: list[Member], records: Records, shortest: int) -> list[Member]:
        jobs = [partial(self._through, member, records, shortest) for member in members]
        return committee(
            side_by_side(jobs, self.n_jobs), RunScore(records, self.memory), self.stress
        )

    def _through(self, member: Member, records: Records, shortest: int) -> Member:
        """Train from the horizon `shortest` to the member's own. Stabilize it if it runs away."""
        memory = member.frame.structure.memory
        *earlier, last = horizons(member.horizon, records.longest_run(memory))
        earlier = earlier if memory.outputs else []
        steps = stage_steps(len(earlier) + 1)
        stages = [(horizon, steps) for horizon in earlier if horizon >= shortest]
        stages.append((last, max(steps, policy.LAST_STEPS)))
        for i, stage in enumerate(stages):
            with progress.stage("", i / len(stages), (i + 1) / len(stages)):
                member = trained(member, records, *stage, self.deadline)
        if self.stress and is_bounded(member.net) and not self.stress.passes(member.net):
            with progress.stage("", 1.0, 1.0):
                steps = policy.LAST_STEPS // 2
                member = trained(member, records, last, steps, self.deadline, self.stress)
        return member
