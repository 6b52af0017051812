"""Choose a network's size and width by leave-one-out error."""

import math
from dataclasses import dataclass

import numpy as np

from shallownet.arrays import Array
from shallownet.errors import InputError, notice
from shallownet.families.rbf import centers as rules
from shallownet.families.rbf import policy
from shallownet.families.rbf.network import RBFNetwork, Weigher
from shallownet.families.rbf.refine import MAX_PARAMETERS
from shallownet.fitting.monitor import Deadline, Monitor
from shallownet.fitting.rows import Dataset
from shallownet.functions import Radial


@dataclass(frozen=True, eq=False)
class RBFSettings:
    """The estimator's settings, checked. None leaves a choice to the search."""

    n_centers: int | None
    centers: str | Array
    width: str | float | None
    input_scales: str | Array
    alpha: float | None
    normalize: bool
    error_goal: float | None
    refine_steps: int
    quick: bool


def too_many_centers(count: int) -> InputError:
    return InputError(
        f"centers='all' would make up to {count:,} centers, and the limit is "
        f"{policy.MAX_CENTERS:,}. Use centers='kmeans' or 'greedy', which need far fewer."
    )


class SizeSearch:
    """A coordinate search. A candidate is a number of centers and a number of width steps."""

    def __init__(
        self,
        settings: RBFSettings,
        weigh: Weigher,
        width: float,
        rng: np.random.Generator,
        deadline: Deadline,
    ) -> None:
        self.settings, self.weigh, self.goal = settings, weigh, weigh.goal
        self.width, sample = settings.width or width, weigh.judges
        X, y = weigh.inputs.forward(sample.X), weigh.targets.forward(sample.y)
        self.scaled = Dataset(X, y, sample.weights)
        self.points, self.mass = rules.sites(X, sample.weights)
        self.shuffled = self.points[rng.permutation(len(self.points))]
        self.seed = int(rng.integers(2**31))
        self.monitor = Monitor(policy.MAX_NETWORKS, deadline=deadline, label="network")
        self._clusters: dict[int, Array] = {}
        self._errors: dict[tuple[int, float], float] = {}
        self._best: tuple[int, float, RBFNetwork] | None = None

    def run(self) -> RBFNetwork:
        sizes = self._sizes()
        self._grow(sizes, 0.0)
        if self.settings.width is None:
            size, _, _ = self._leader()
            self._tune_width(size)
            if (steps := self._leader()[1]) < 0:  # narrower Gaussians may pay for more of them
                self._grow([each for each in sizes if each > size], steps)
            if len(sizes) > 2 and size < sizes[-2] and len(self.scaled) > 3 * policy.EVIDENCE_ROWS:
                self._seek_detail(sizes[-2:])
        return self._leader()[2]

    def _seek_detail(self, sizes: list[int]) -> None:
        """Detail too fine for the evidence's rows needs more and narrower Gaussians at once."""
        width = float(self.width)
        fine = 3 * rules.spacing(self._centers(sizes[0], width)) or width
        self._grow(sizes, min(-2, round(math.log(fine / width, policy.WIDTH_STEP))))

    def _leader(self) -> tuple[int, float, RBFNetwork]:
        assert self._best is not None
        return self._best

    def _sizes(self) -> list[int]:
        settings, available = self.settings, len(self.points)
        affordable = MAX_PARAMETERS // (self.points.shape[1] + 1)
        if not isinstance(settings.centers, str):
            size = len(settings.centers)
        elif settings.centers == "all":
            size = available
            if size > policy.MAX_CENTERS:
                raise too_many_centers(size)
        elif settings.n_centers is not None:
            size = min(settings.n_centers, available)
            if size < settings.n_centers:
                notice(f"The data has only {size} distinct inputs, so that many centers are used.")
        else:
            size = min(available, policy.MAX_AUTO_CENTERS)
            if settings.refine_steps:  # leave several rows for each parameter that will move
                size = max(1, min(affordable // 3, size // (self.points.shape[1] + 2)))
            if self.goal is None:
                halves = (-(-size // 2**halvings) for halvings in range(6))
                return sorted(
                    {each for each in halves if each >= min(size, policy.MIN_AUTO_CENTERS)}
                )
        if settings.refine_steps and size > affordable:
            raise InputError(
                f"Refining {size:,} centers would move more than {MAX_PARAMETERS:,} parameters. "
                f"With these inputs, use at most n_centers={affordable}."
            )
        return [size]

    def _grow(self, sizes: list[int], steps: float) -> None:
        """Double the size until that has failed twice running, or once where it is costly."""
        failures = 0
        for size in sizes:
            failures = 0 if self._improves(size, steps) else failures + 1
            if failures >= (1 if size > policy.COSTLY_SIZE else 2) and size > 50:
                return

    def _tune_width(self, size: int) -> None:
        steps = 0.0
        while np.isinf(self._errors[size, steps]) and not self.monitor.stop and steps > -24:
            steps -= 2  # narrower Gaussians need smaller weights, and can meet a finer goal
            self._improves(size, steps)
        if self.goal is not None:
            return
        moves: list[tuple[float, ...]] = [(-1, 1)]
        if size <= policy.CHEAP_SIZE and size < len(self.points):
            # Such networks are cheap, and their best width can be far from the evidence's.
            moves = [(-3, 3), (-1, 1), (-0.5, 0.5)]
        elif (
            self._errors[self._leader()[:2]] < policy.NOISE_FREE
        ):  # the width is worth whole digits
            moves = [(-1, 1), (-0.5, 0.5)]
        elif size > 300 and self.settings.n_centers is None:
            moves = [(-1,)]  # the evidence saw no more rows than this, so if it errs, it is wide
        for pair in moves:
            self._walk(size, pair)

    def _walk(self, size: int, moves: tuple[float, ...]) -> None:
        """Go on changing the width in the first direction that helps."""
        start = self._leader()[1]
        for move in moves:
            while self._improves(size, self._leader()[1] + move):
                pass
            if self._leader()[1] != start:
                return

    def _improves(self, size: int, steps: float) -> bool:
        if (size, steps) in self._errors or self.monitor.stop:
            return False
        like = self._best[2] if self._best else None
        network = self.weigh(self._radial(size, steps), self.weigh.judges, like)
        error = float(network.left_out_mse.mean())
        self.monitor.record(float(network.mse.mean()), validation_loss=error)
        missed = self.goal is not None and (network.mse > self.goal).any()
        unusable = missed or (network.cancels and self.settings.width is None)
        self._errors[size, steps] = np.inf if unusable else error
        if self._best is not None:
            least = self._errors[self._best[:2]]
            closer = np.isinf(least) and network.mse.sum() < self._best[2].mse.sum()
            # Among few rows, a small gain is luck.
            worthwhile = 1 + max(0.02, 2 / len(self.scaled))
            if self.settings.quick and size > max(self._best[0], policy.COSTLY_SIZE):
                worthwhile += policy.PRICE_OF_SIZE
            if not (closer or self._errors[size, steps] * worthwhile < least):
                return False
        self._best = size, steps, network
        return True

    def _radial(self, size: int, steps: float) -> Radial:
        if isinstance(self.width, str):
            centers = self._centers(size, np.nan)
            if self.width == "dmax":
                widths = rules.dmax_widths(centers)
            else:
                widths = rules.cluster_widths(centers, self.points, self.mass)
        else:
            width = self.width * policy.WIDTH_STEP**steps
            centers = self._centers(size, width)
            widths = np.full(len(centers), width)
        return Radial(centers, widths, self.settings.normalize)

    def _centers(self, size: int, width: float) -> Array:
        rule = self.settings.centers
        if not isinstance(rule, str):
            return self.weigh.inputs.forward(rule)
        if rule == "greedy":
            candidates = self.shuffled[: max(policy.GREEDY_CANDIDATES, size)]
            return rules.greedy(
                self.scaled, candidates, width, size, self.goal, self.monitor.deadline
            )
        if size == len(self.points):
            return self.points
        if rule == "random":
            return self.shuffled[:size]
        if size not in self._clusters:
            self._clusters[size] = rules.kmeans(self.points, self.mass, size, self.seed)
        return self._clusters[size]
