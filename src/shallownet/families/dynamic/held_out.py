"""The rows that every kind of dynamic model is tested on, and what a fit hands on to be judged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import NamedTuple, TypeAlias

import numpy as np

from shallownet.arrays import Array
from shallownet.families.dynamic import policy
from shallownet.families.dynamic.net import Structure
from shallownet.families.dynamic.records import WHOLE, Memory, Records, rms
from shallownet.families.dynamic.scoring import errors
from shallownet.families.dynamic.state_net import Net
from shallownet.fitting.rows import Dataset
from shallownet.functions.assessment import OTHER_STRETCHES
from shallownet.validation import plan

Folds: TypeAlias = list[tuple[Records, Records]]


class Tested(NamedTuple):
    """A net, and rows that it was not trained on."""

    net: Net
    rows: Records


@dataclass(frozen=True, eq=False)
class TrainedStructure:
    """A structure at one training horizon.

    Attributes:
        scores: for each stretch, the logarithm of the held-out RMSE: infinite if it ran away.
        loss: their mean, with the prices of its complications added.
    """

    structure: Structure
    horizon: int
    scores: Array
    loss: float
    tested: tuple[Tested, ...]


@dataclass(frozen=True, eq=False)
class DynamicFit:
    """The final net, and what was learned on the way.

    Attributes:
        tested: nets trained as the final one was, each with the rows held out from it.
        baseline: the best linear model on the same rows, if there is a stable one.
        candidates: all that the search tried.
        stop: why the fit ended early, if it did.
    """

    net: Net
    chosen: TrainedStructure
    tested: Sequence[Tested]
    baseline: Sequence[Tested]
    question: str
    candidates: Sequence[TrainedStructure]
    stop: str | None


def stretches(records: Records, memory: Memory) -> list[Array]:
    """The rows to tune on, the latest first: all of a short record, and parts of a long one."""
    rows = np.flatnonzero(records.ages(memory, WHOLE) >= 0)
    rows = rows[rows <= records.complete(memory)[-1]]  # a table may end in rows yet to be measured
    every = ceil(len(rows) / policy.TUNING_ROWS)
    return np.array_split(rows, policy.TUNING_FOLDS * every)[::-every]


def tuning_sample(records: Records, memory: Memory) -> Records:
    if records.n_used <= policy.TUNING_ROWS:
        return records
    return records.only(np.concatenate(stretches(records, memory)), memory)


def folds_of(records: Records, groups: Array, memory: Memory) -> tuple[str, Folds]:
    """The question that the test answers, and its (train, test) rows.

    New records are held out if there are enough, and otherwise later rows. But the first half of a
    short record lacks much that the saved model has seen, so there the stretches are interleaved.
    Not for a slow output: a net could bridge its drift from both sides, and seem to explain it.
    `groups` numbers each row's record.
    """
    rows = records.complete(memory)
    by_record = len(np.unique(groups[rows])) >= policy.FEWEST_RECORDS
    is_short = policy.SHORT_RECORD[0] <= records.n_used <= policy.SHORT_RECORD[1]
    if records.n_inputs and is_short and not (by_record or records.is_slow):
        interleaved = _interleaved(records)
        if all(len(train.complete(memory)) >= policy.FEWEST_ROWS for train, _ in interleaved):
            return OTHER_STRETCHES, interleaved
    place = rows[:, None].astype(float)
    carried = (groups[rows], None) if by_record else (None, place[:, 0])
    data = Dataset(place, place, np.ones(len(rows)), *carried)
    count = policy.FEWEST_RECORDS if by_record else policy.LATER_FOLDS
    kept = count if by_record else policy.LATER_FOLDS_KEPT
    folds = []
    for _, test in plan.folds(data, count, False, np.random.default_rng(0)):
        held = np.isin(groups, groups[rows[test]])
        train = ~held
        if not by_record:
            train = records.rows < rows[test[0]]
            held = ~train & (records.rows <= rows[test[-1]])
        folds.append((records.only(train, memory), records.only(held, memory)))
    return plan.question(data), folds[: 1 if records.n_used > policy.TUNING_ROWS else kept]


def _interleaved(records: Records) -> Folds:
    """Each fold hides the outputs of every fourth stretch. Runs are scored only there."""
    is_measured = ~np.isnan(records.y).all(axis=1)
    stretch = (np.cumsum(is_measured) - 1) * policy.STRETCHES // is_measured.sum()
    folds = []
    for fold in range(policy.TUNING_FOLDS):
        held, values = stretch % policy.TUNING_FOLDS == fold, records.values.copy()
        values[held, records.n_inputs :] = np.nan
        folds.append((replace(records, values=values), replace(records, scored=held)))
    return folds


def stretch_scores(tested: Sequence[Tested]) -> Array:
    """The logarithms of the free runs' RMSEs, in several stretches of the held-out rows."""
    found = np.vstack([errors(net, rows, rows.ages(net.memory, WHOLE)) for net, rows in tested])
    return scores_by_stretch(found)


def scores_by_stretch(found: Array) -> Array:
    """For each stretch of these (m, k) errors, the mean logarithm of the outputs' RMSEs."""
    found = found[~np.isnan(found).all(axis=1)]
    parts = np.array_split(found, max(1, min(policy.TUNING_FOLDS, len(found))))
    return np.array([np.log(rms(part) + policy.NEGLIGIBLE).mean() for part in parts])
