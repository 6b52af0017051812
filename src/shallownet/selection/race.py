"""Candidates meet the same folds one after another, and those of no use drop out."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from shallownet import progress
from shallownet.arrays import Array
from shallownet.diagnostics.record import errors_by_target
from shallownet.errors import InputError
from shallownet.families.candidate import Candidate, Risk
from shallownet.families.table.coded_table import CodedTable
from shallownet.families.table.fit import Fitted
from shallownet.fitting.monitor import Deadline
from shallownet.selection import policy
from shallownet.selection.candidates import RaceRules
from shallownet.selection.scoring import Scorer
from shallownet.validation import plan
from shallownet.validation.cross_validation import FoldFit, Learner, Trial, cross_validate
from shallownet.validation.probabilities import evenness

DROPPED, NO_TIME = "dropped", "no time"
_ROWS_IN_FLOATS = 200  # on which a model is tried in single precision


class OverBudget(InputError):
    """A fitted candidate doesn't keep to `max_bytes`."""


@dataclass(eq=False, kw_only=True)
class Entry(Trial):
    """A candidate in a race. `settings` are those of its fits on the folds.

    One with a `status` has left the race. One that doesn't contend runs only for comparison. One
    that `learns_slowly` will do far better in a full fit than on the folds.
    """

    candidate: Candidate
    settings: dict[str, Any]
    status: str = ""
    contends: bool = True
    learns_slowly: bool = False


class Race:
    """Entries may join at any time. Each catches up fold by fold, until it is of no use."""

    def __init__(self, table: CodedTable, folds: plan.Folds, rules: RaceRules) -> None:
        self.table, self.folds, self.rules = table, folds, rules
        self.entries: list[Entry] = []
        self.unit = plan.independent_units(table.data)

    @property
    def running(self) -> list[Entry]:
        return [entry for entry in self.entries if not entry.status and entry.fits]

    @property
    def contenders(self) -> list[Entry]:
        return [entry for entry in self.running if entry.contends]

    @property
    def n_folds(self) -> int:
        """The folds that all who are still running have met."""
        return min((len(entry.fits) for entry in self.running), default=0)

    def entry(
        self, candidate: Candidate, settings: dict[str, Any] | None = None, contends: bool = True
    ) -> Entry:
        """By default, with the candidate's quick settings."""
        settings = candidate.quick if settings is None else settings
        return Entry(
            candidate.name,
            self._learner(candidate, settings),
            candidate=candidate,
            settings=settings,
            contends=contends,
        )

    def scorer(self, n_folds: int | None = None) -> Scorer:
        return Scorer(self.table, self.unit, self.folds[: n_folds or self.n_folds])

    def least_loss(self, entries: list[Entry]) -> float:
        if not entries:
            return np.inf
        scorer = self.scorer()
        return min(scorer.loss(entry.outputs(scorer.n_folds)) for entry in entries)

    def unexplained(self, entries: list[Entry]) -> float:
        """The best one's loss, as a share of that of guessing the mean or the classes' shares."""
        variance = self.table.data.y.var(axis=0).sum() if self.table.classify else 1.0
        return float(self.least_loss(entries) / variance)

    def folds_for(self, enough: int) -> int:
        """How many folds it takes to hold out so many rows, or more where a class is rare. A
        series needs all its stretches."""
        if self.table.data.order is not None:
            return len(self.folds)
        sizes = np.cumsum([len(np.unique(self.unit[test])) for _, test in self.folds])
        needed, data = float(enough), self.table.data
        if self.table.classify:
            needed /= min(evenness(data), evenness(data, weighted=False))
        return min(int(np.searchsorted(sizes, needed)) + 1, len(self.folds))

    def run(self, entries: list[Entry], n_folds: int, deadline: Deadline) -> None:
        """Bring these entries, and all who are running, up to the first `n_folds` folds.

        They meet one fold first, to tune on it. The useless ones drop out after each fifth of the
        rows, until two fifths have been held out.
        """
        self.entries += entries
        fifth = -(-len(self.folds) // 5)
        done = 0
        for count in sorted({1, min(fifth, n_folds), min(2 * fifth, n_folds), n_folds}):
            going = [entry for entry in self.entries if not entry.status]
            with progress.stage("", done / n_folds, count / n_folds):
                self._meet(going, count, deadline)
            if any(len(entry.fits) < count for entry in going if not entry.status):
                return
            if fifth <= (done := count) < len(self.folds):
                self._drop_useless([entry for entry in going if len(entry.fits) == count], count)

    def succeed(self, entry: Entry, successor: Entry, n_folds: int, deadline: Deadline) -> None:
        """Run `successor` and the others on the first `n_folds` folds. It takes the place of
        `entry`, unless it fails or runs out of time before it has caught up."""
        needed, place = self.n_folds, self.entries.index(entry)
        others = [other for other in self.running if other is not entry]
        self._meet([*others, successor], n_folds, deadline)
        if len(successor.fits) >= needed and not successor.status:
            self.entries[place] = successor

    def _learner(self, candidate: Candidate, settings: dict[str, Any]) -> Learner:
        if (
            len(self.table) <= policy.SMALL_TABLE
            and "random_state" in candidate.estimator.get_params()
        ):
            settings = settings | {"random_state": 0}
        learner = candidate.learner(self.table, settings)
        budget = self.rules.max_bytes
        return learner if budget is None else partial(_within_budget, learner, budget, self.table)

    def _meet(self, entries: list[Entry], n_folds: int, deadline: Deadline) -> None:
        """The first contender runs even without time, so that there is always a model."""
        # Under a time limit the cheap ones go first; otherwise last, so that cores end together.
        ordered = entries if n_folds == 1 and deadline.seconds is not None else entries[::-1]
        new = [entry for entry in ordered if not entry.fits]
        limit = deadline.share(policy.FIRST_FOLD_SHARE) if n_folds == 1 else deadline
        must_start = bool(new) and not self.contenders
        cross_validate(ordered, self.folds[:n_folds], limit, self.rules.n_jobs, must_start)
        for entry in entries:
            if isinstance(entry.failure, OverBudget):
                entry.status = str(entry.failure)
            elif entry.failure is not None:
                entry.status = f"failed: {entry.failure}"
            elif not entry.fits:
                entry.status = NO_TIME
            elif entry in new and entry.candidate.tuned and not entry.candidate.whole_first:
                entry.settings = entry.settings | entry.candidate.tuned(
                    entry.fits[0].fitted.estimator
                )
                entry.learner = self._learner(entry.candidate, entry.settings)

    def _drop_useless(self, going: list[Entry], n_folds: int) -> None:
        rivals = [entry for entry in self.contenders if len(entry.fits) >= n_folds]
        if len(rivals) < 2:
            return
        scorer = self.scorer(n_folds)
        outputs = {entry: entry.outputs(n_folds) for entry in rivals}
        best = min(outputs.values(), key=scorer.loss)
        members = [entry for entry in rivals if entry.candidate.blends]
        shares: Any = (
            scorer.blend_weights(np.array([outputs[m] for m in members])) if members else []
        )
        weight = dict(zip(members, shares, strict=True))
        margin = policy.BEHIND_AT_FIRST if 5 * n_folds <= len(self.folds) + 4 else policy.BEHIND
        for entry in set(going) & set(rivals):
            if entry.candidate.risk == Risk.LINEAR and scorer.data.order is not None:
                continue  # in a series a line may win from behind
            gap, error = scorer.gap(outputs[entry], best)
            behind = gap / (scorer.loss(best) + policy.EXACT)
            clearly = behind > margin and gap > policy.BEHIND_ERRORS * error
            clearly |= entry.candidate.risk == Risk.MANY_TERMS and gap > 0
            clearly |= margin == policy.BEHIND and behind > policy.BEHIND
            useless = clearly and weight.get(entry, 0.0) < policy.USELESS_WEIGHT
            if behind > policy.HOPELESS or (useless and len(scorer.rows) >= policy.FEWEST_TO_DROP):
                entry.status = DROPPED


def require_within(max_bytes: int, fitted: Fitted, table: CodedTable) -> None:
    """Raises OverBudget if the model takes more bytes as floats, or isn't accurate in them."""
    from shallownet.formats.export import footprint
    from shallownet.formats.export.accuracy import suits_floats

    if (size := footprint(fitted.model.function)) > max_bytes:
        raise OverBudget(f"too large: {size:,} bytes")
    rows = table[:: -(-len(table) // _ROWS_IN_FLOATS)]
    errors = errors_by_target(rows.data, fitted.outputs(rows), table.classify)
    if not suits_floats(fitted.model, fitted.matrix(rows), errors):
        raise OverBudget("needs double precision")


def _within_budget(
    learner: Learner, max_bytes: int, table: CodedTable, train: Array, test: Array, limit: Deadline
) -> FoldFit:
    fit = learner(train, test, limit)
    require_within(max_bytes, fit.fitted, table[train])
    return fit
