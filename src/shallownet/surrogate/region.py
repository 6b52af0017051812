"""The part of a space that keeps the limits on the inputs, and rows from all over it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shallownet.arrays import Array
from shallownet.errors import InputError, notice
from shallownet.functions.mixtures import Mixture
from shallownet.surrogate.limits import Limit, evaluate, linear_form, slack_of
from shallownet.surrogate.results import InfeasibleError, shown
from shallownet.surrogate.search import Search, spreads
from shallownet.surrogate.space import Space

STEPS = 10_000  # in each range, after rounding for people to type
_SURVIVORS = 0.25  # the share of the rows that each round of closing in keeps
_MOST_ROUNDS = 80  # these reach a region of 0.25⁸⁰ of the space
_MOVES_AN_INPUT = 4  # in each round, to part a survivor's copies from each other


def with_equalities(
    space: Space, limits: Sequence[Limit], mixtures: Sequence[Mixture] = ()
) -> tuple[Space, list[Limit]]:
    """The space with the linear equalities among its inputs built in, and the other limits.

    The total of each of the data's `mixtures` is one more, unless a limit speaks of that sum.
    """
    equalities, others, sums = [], [], set()
    for limit in limits:
        form = linear_form(limit.slack, space.names)
        if form is not None and len(set(form.weights) - {0.0}) == 1:
            sums.add(tuple(np.flatnonzero(form.weights).tolist()))
        if form is not None and limit.equality:
            equalities.append((limit.text, form.weights, -form.constant))
        else:
            others.append(limit)
    for mixture in mixtures:
        if mixture.columns not in sums:
            parts = " + ".join(space.names[j] for j in mixture.columns)
            total = shown(mixture.total)
            notice(f"Kept {parts} at {total}, as in every row. A limit on that sum replaces this.")
            weights = np.isin(np.arange(len(space)), mixture.columns).astype(float)
            equalities.append((f"{parts} == {total}", weights, mixture.total))
    if not equalities:
        return space, others
    texts, rows, totals = zip(*equalities, strict=True)
    return space.tied(texts, np.array(rows), np.array(totals)), others


@dataclass(frozen=True, eq=False)
class Region:
    """The rows of a space that keep its equalities, and these inequalities on its inputs."""

    space: Space
    limits: Sequence[Limit] = ()

    def __post_init__(self) -> None:
        for limit in self.limits:
            if limit.equality:
                raise InputError(
                    f"Runs can be spread only over a linear equality, and {limit.text} is none. "
                    "Leave out one of its inputs, and work it out from the others."
                )

    @property
    def is_whole_space(self) -> bool:
        return not self.limits and self.space.equalities is None

    def slacks(self, rows: Array) -> Array:
        """(n, limits) values that are 0 or more where a limit is kept."""
        columns = dict(zip(self.space.names, rows.T, strict=True))
        values = [evaluate(slack_of(limit), columns) for limit in self.limits]
        return np.reshape(values, (len(self.limits), len(rows))).T

    def holds(self, rows: Array) -> Array:
        """(n,) flags of the rows that are in the region."""
        return np.asarray((self.slacks(rows) >= 0).all(axis=1) & (self.space.misfit(rows) == 0))

    def rounded(self, rows: Array, steps: float = STEPS) -> Array:
        """The rows with few decimals, except where that would take one out of the region."""
        short = self.space.rounded(rows, steps)
        return np.where(self.holds(short)[:, None], short, rows)

    def sample(self, log2_rows: int, rng: np.random.Generator) -> Array:
        """Up to 2^log2_rows rows, spread evenly over the region however small it is.

        This is Au and Beck's subset simulation. While too few rows are inside, those nearest to
        it are copied, and the copies wander at random among the rows that are no farther.
        """
        space = self.space
        rows = space.sample(log2_rows, rng)
        scales = spreads(self.slacks(rows))

        def distance(x: Array) -> Array:
            broken = np.nan_to_num(np.maximum(-self.slacks(x) / scales, 0), nan=1e12, posinf=1e12)
            return np.asarray(broken.sum(axis=1) + space.misfit(x))

        u, distances = space.quantiles(rows), distance(rows)
        for _ in range(_MOST_ROUNDS):
            if np.mean(distances == 0) >= _SURVIVORS or not np.ptp(distances):
                break
            farthest = np.quantile(distances, _SURVIVORS, method="lower")
            if farthest == distances.max():  # whole numbers tie, so take all that do better
                farthest = distances[distances < farthest].max()
            copied = np.resize(np.flatnonzero(distances <= farthest), len(u))
            u, distances = u[copied], distances[copied]
            for _ in range(_MOVES_AN_INPUT * len(space)):
                moved = _wandered(u, rng)
                after = distance(space.rows(moved))
                taken = (after <= farthest) & (np.abs(moved - 0.5) <= 0.5).all(axis=1)
                u[taken], distances[taken] = moved[taken], after[taken]
            rows = space.rows(u)
        if not (distances == 0).any():
            texts = [*space.equality_texts, *(limit.text for limit in self.limits)]
            raise InfeasibleError(
                f"No run within the bounds was found that keeps {'; '.join(texts)}."
            )
        return self.rounded(rows[distances == 0])

    def corners(self, starts: Array, rng: np.random.Generator) -> Array:
        """For each row of the region, the corner that its continuous inputs reach if they go as
        far as they can in a random direction."""
        space, found = self.space, []
        no_equalities = np.zeros(len(self.limits), dtype=bool)
        sides = np.sign(rng.normal(size=starts.shape))
        # Any input may have the most say, or narrow ones would never be pushed to their bounds.
        directions = (
            sides
            * rng.lognormal(size=starts.shape)
            / np.where(space.continuous, space.high - space.low, np.inf)
        )
        for start, direction in zip(starts, directions, strict=True):

            def values(rows: Array, direction: Array = direction) -> Array:
                return np.column_stack([rows @ direction, self.slacks(rows)])

            found.append(Search(space, values, starts, no_equalities).polished(start))
        rows = self.rounded(np.array(found))
        return np.unique(rows[self.holds(rows)], axis=0)


def _wandered(u: Array, rng: np.random.Generator) -> Array:
    """Each point moved by part of the difference between two others, so that steps suit the
    region's size and slant. Half of the moves change one coordinate only."""
    n, d = u.shape
    steps = (u[rng.permutation(n)] - u[rng.permutation(n)]) * rng.random((n, 1))
    changed = (np.arange(d) == rng.integers(d, size=(n, 1))) | (rng.random((n, 1)) < 0.5)
    return np.asarray(u + steps * changed)
