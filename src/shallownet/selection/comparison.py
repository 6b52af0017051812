"""One table's races on one set of folds: from the candidates to a calibrated model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from shallownet import progress
from shallownet.arrays import Array
from shallownet.errors import FitError, InputError, ShallownetError, notice, notices_to
from shallownet.families.apart import side_by_side_targets
from shallownet.families.candidate import Candidate
from shallownet.families.table.coded_table import CodedTable
from shallownet.families.table.fit import HUGE, Fitted
from shallownet.families.weighted import weighted_by_noise
from shallownet.fitting.monitor import Deadline
from shallownet.functions import Committee, Function, Model
from shallownet.selection import policy
from shallownet.selection.candidates import RaceRules
from shallownet.selection.choice import Choice, Chooser
from shallownet.selection.final import calibrated_on_folds, final_fit, final_outputs
from shallownet.selection.leaderboard import leaderboard
from shallownet.selection.race import Entry, Race
from shallownet.selection.schedule import run_race
from shallownet.validation import plan
from shallownet.validation.cross_validation import held_out_rows, on_every_fold


class Untested(FitError):
    """A model that was fitted to all rows could not be fitted to the folds."""

    def __init__(self, fitted: Fitted, cause: str) -> None:
        super().__init__(cause)
        self.fitted = fitted


@dataclass(frozen=True, eq=False)
class Result:
    """One race, for one target or for all."""

    race: Race
    chooser: Chooser
    baseline: Entry

    @property
    def choice(self) -> Choice:
        return self.chooser.choice


class Comparison:
    """The races are run when it is made.

    Args:
        cv: a number of folds, or (train, test) pairs of positions in the user's table.
        never_tested: positions of rows that every fold trains on.
        extra: for each race, further candidates.

    Attributes:
        table: all the rows.
        sample: those that the folds split.
        folds: the folds that every race has finished.
    """

    def __init__(
        self,
        table: CodedTable,
        rules: RaceRules,
        deadline: Deadline,
        cv: int | plan.Folds | None = None,
        never_tested: Array | tuple[int, ...] = (),
        extra: Sequence[Sequence[Candidate]] = (),
    ) -> None:
        self.table, self.rules = table, rules
        self._whole: Fitted | None = None
        if rules.only is not None and rules.only.whole_first:
            self._fit_whole_first(rules.only, deadline)
        try:
            self._race(cv, never_tested, extra, deadline)
        except ShallownetError as error:
            if self._whole is None:
                raise
            raise Untested(self._whole, str(error)) from error

    @property
    def name(self) -> str:
        return ", ".join(dict.fromkeys(result.choice.name for result in self.results))

    @property
    def held_out(self) -> Array:
        """The rows of `sample` that `outputs` are for."""
        return held_out_rows(self.folds)

    @property
    def outputs(self) -> Array:
        return self._joined([result.choice.outputs for result in self.results])

    @property
    def fold_functions(self) -> list[Function]:
        """The first race's choice, as it was fitted to each fold."""
        members, d = self.results[0].choice.members, len(self.table.inputs)
        weights = np.array(list(members.values()))
        fits = [[e.fits[f].fitted.model.function for e in members] for f in range(len(self.folds))]
        return [Function(d, (Committee(tuple(own), weights),)) for own in fits]

    @property
    def baseline(self) -> Array | None:
        """The linear model's held-out outputs."""
        if any(len(result.baseline.fits) < len(self.folds) for result in self.results):
            return None
        return self._joined([result.baseline.outputs() for result in self.results])

    @property
    def leaderboard(self) -> pd.DataFrame:
        boards = [leaderboard(result.race, result.chooser) for result in self.results]
        if len(boards) == 1:
            return boards[0]
        pairs = zip(boards, self.table.targets, strict=True)
        return pd.concat([board.assign(target=name) for board, name in pairs], ignore_index=True)

    def final_fits(self, deadline: Deadline, stream: tuple[Any, ...] | None = None) -> list[Fitted]:
        """Each race's choice on all the rows, or on a `stream`: the arguments of its `fit`."""
        if self._whole is not None:
            return [self._whole]
        if stream is not None:
            estimator = clone(self.results[0].choice.lead.candidate.estimator)
            if "max_time" in estimator.get_params():
                estimator.set_params(max_time=deadline.left)
            return [Fitted(estimator, estimator.fit(*stream).rough_model)]
        fits = []
        for i, (result, table) in enumerate(
            zip(self.results, self._by_race(self.table), strict=True)
        ):
            with self._stage(i):
                limit = deadline.share(1 / (len(self.results) - i))
                fits.append(final_fit(result.race, result.choice, table, limit))
        return fits

    def model(self, fits: list[Fitted]) -> Model:
        """The final fits, calibrated, as one model."""
        pairs = zip(fits, self.results, strict=True)
        models = [calibrated_on_folds(fit, result.race, result.choice) for fit, result in pairs]
        return models[0] if len(models) == 1 else side_by_side_targets(models)

    def final_outputs(self, fits: list[Fitted]) -> Array:
        """`outputs`, as far as they describe these final fits."""
        pairs = zip(fits, self.results, strict=True)
        return self._joined([final_outputs(own.race, own.choice, fit) for fit, own in pairs])

    def retested(self, table: CodedTable, folds: plan.Folds, deadline: Deadline) -> Array | None:
        """The choices' held-out outputs on other folds of the sample, if there is time."""
        outputs = []
        for result, own in zip(self.results, self._by_race(table), strict=True):
            race, members = (
                Race(own, folds, replace(self.rules, max_bytes=None)),
                result.choice.members,
            )
            entries = [race.entry(e.candidate, e.settings, contends=False) for e in members]
            race.run(entries, len(folds), deadline)
            if any(len(entry.fits) < len(folds) for entry in entries):
                return None
            parts = [entry.outputs() for entry in entries]
            outputs.append(np.tensordot(list(members.values()), parts, 1))
        return np.hstack(outputs)

    def _fit_whole_first(self, only: Candidate, deadline: Deadline) -> None:
        with progress.stage("", 0, 0.5):
            limit = deadline.share(0.7)
            self._whole = only.train(self.table, slice(None), {}, limit)
            if weighted := weighted_by_noise(
                only, self._whole, self.table, self.rules.sigma, limit
            ):
                only, self._whole = weighted, weighted.train(self.table, slice(None), {}, limit)
        self.table = self.table.coded_for(self._whole.model.inputs)
        tuned = only.tuned(self._whole.estimator) if only.tuned else {}
        self.rules = replace(self.rules, only=replace(only, quick=tuned))

    def _race(
        self,
        cv: int | plan.Folds | None,
        never_tested: Array | tuple[int, ...],
        extra: Sequence[Sequence[Candidate]],
        deadline: Deadline,
    ) -> None:
        rng, self.sample = np.random.default_rng(self.rules.seed), self.table
        if len(self.table) > (most := policy.COMPARISON_ROWS):
            notice(f"Errors are measured on a random {most:,} of the {len(self.table):,} rows.")
            self.sample = self.table[np.sort(rng.choice(len(self.table), most, replace=False))]
        rules = self.rules
        if self._n_races > policy.FULL_RACES:
            rules = replace(rules, families=policy.BRIEF_RACE, is_brief=True)
            cv = policy.BRIEF_FOLDS if cv is None else cv
        folds = _folds(self.sample, cv, never_tested, rng, self._whole is not None)
        tables, self.results = self._by_race(self.sample), list[Result]()
        for i, table in enumerate(tables):
            race = Race(table, folds, rules)
            with self._stage(i):
                limit = deadline.share(1 / (len(tables) - i))
                baseline = run_race(race, limit, extra[i] if extra else ())
            self.results.append(Result(race, Chooser(race), baseline))
            if self._whole is None:
                _weight_the_choice(race, self.results[-1].chooser, limit)
            progress.standings(leaderboard(race, self.results[-1].chooser))
        self.folds = folds[: min(result.race.n_folds for result in self.results)]
        if self._whole is not None and (stop := deadline.check()):
            raise FitError(f"Testing ended early, because {stop.message}.")
        if self._whole is not None and np.abs(self.outputs).max() >= HUGE:
            raise FitError("Fitted to the other rows, it has no value for some.")

    def _by_race(self, table: CodedTable) -> list[CodedTable]:
        return [table.of_target(j) for j in range(self._n_races)] if self._n_races > 1 else [table]

    @property
    def _n_races(self) -> int:
        k, rules = len(self.table.targets), self.rules
        is_brief = rules.is_free and k * len(self.table) <= policy.MOST_VALUES_APART
        return k if rules.splits_targets and (k <= policy.FULL_RACES or is_brief) else 1

    def _stage(self, i: int) -> Any:
        count = self._n_races
        return progress.stage(
            self.table.targets[i] if count > 1 else "", i / count, (i + 1) / count
        )

    def _joined(self, outputs: list[Array]) -> Array:
        return np.hstack([own[: len(self.held_out)] for own in outputs])


def _weight_the_choice(race: Race, chooser: Chooser, deadline: Deadline) -> None:
    """If a line or polynomial was chosen and its noise is uneven, test it again with weights."""
    plain, rules = chooser.choice.lead, race.rules
    if len(chooser.choice.members) > 1 or not plain.candidate.known_form:
        return
    fitted = plain.fits[0].fitted
    with notices_to(None):
        weighted = weighted_by_noise(plain.candidate, fitted, race.table, rules.sigma, deadline)
    if weighted is None:
        return
    entry = race.entry(weighted, plain.settings)
    entry.fits = on_every_fold(entry.name, entry.learner, race.folds[: race.n_folds]).fits
    race.entries[race.entries.index(plain)] = entry
    chooser.substitute(entry)


def _folds(
    table: CodedTable,
    cv: int | plan.Folds | None,
    never_tested: Array | tuple[int, ...],
    rng: np.random.Generator,
    known_levels_only: bool,
) -> plan.Folds:
    data = table.data
    if cv is None and plan.is_truth_table(data):
        return [(np.arange(len(data)), np.arange(len(data)))]
    if cv is None or isinstance(cv, int):
        small = len(data) <= policy.SMALL_TABLE
        rng = np.random.default_rng(0) if small else rng
        folds = plan.folds(data, cv or _fold_count(table), table.classify, rng)
    else:
        rows = table.positions
        folds = [
            (np.flatnonzero(np.isin(rows, a)), np.flatnonzero(np.isin(rows, b))) for a, b in cv
        ]
    always = np.flatnonzero(np.isin(table.positions, never_tested))
    kept = []
    for train, test in folds:
        moved = np.intersect1d(test, always)
        train, test = np.union1d(train, moved) if moved.size else train, test[~np.isin(test, moved)]
        if known_levels_only:  # no other row could tell a level's own parameter
            for j in (
                j
                for j, column in enumerate(table.inputs)
                if column.categories and not column.open_ended
            ):
                test = test[np.isin(data.X[test, j], data.X[train, j])]
        one_class = table.classify and data.y[train].any(axis=0).sum() < 2
        if len(train) and len(test) and not one_class:
            kept.append((train, test))
    if not kept:
        raise InputError("No split leaves rows to train on (of two classes) and rows to test.")
    return kept


def _fold_count(table: CodedTable) -> int:
    if len(table) > policy.SMALL_TABLE or table.data.order is not None:
        return plan.fold_count(table.data)
    return len(table) if len(table) <= policy.LEAVE_ONE_OUT else policy.SMALL_TABLE_FOLDS
