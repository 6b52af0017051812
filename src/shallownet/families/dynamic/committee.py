"""Several nets as one, joined so that no single net can spoil the rest."""

from collections.abc import Sequence

import numpy as np

from shallownet.families.dynamic import policy
from shallownet.families.dynamic.net import DelayNet
from shallownet.families.dynamic.scoring import RunScore
from shallownet.families.dynamic.stability import StressTest, is_bounded
from shallownet.families.dynamic.training import Member


def committee(
    members: Sequence[Member], score: RunScore, stress: StressTest | None = None
) -> list[Member]:
    """Those worth averaging, by their `score` on the training rows, the best first.

    Each must be safe alone, and the mean must be safe and still fit. With no `stress` test, to be
    bounded is enough.
    """
    is_safe = stress.passes if stress else is_bounded
    safe = [member for member in members if is_safe(member.net)]
    if len(safe) < 2:
        return safe
    scores = [score(member.net) for member in safe]
    first, *others = (safe[i] for i in np.argsort(scores))
    joined = [first]
    for member in others:
        mean = mean_net([*joined, member])
        if score(mean) < min(scores) + np.log(policy.JOINING_RATIO) and is_safe(mean):
            joined.append(member)
    return joined


def mean_net(members: Sequence[Member]) -> DelayNet:
    return DelayNet.mean_of([member.net for member in members])
