"""The one path from a table to a claim, for the automatic choice, a named family, a formula, the
user's estimator and a streamed table alike:

    survey -> comparison on folds -> final fit -> calibration -> checks -> assessment
"""

from contextlib import suppress
from dataclasses import astuple, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from shallownet import progress
from shallownet.arrays import Array
from shallownet.decisions import Decision
from shallownet.diagnostics.record import FitRecord, errors_by_target
from shallownet.diagnostics.verdicts import verdict_on
from shallownet.errors import notice
from shallownet.families.table.coded_table import CodedTable
from shallownet.families.table.features import shrunken_means
from shallownet.families.table.fit import Fitted
from shallownet.families.weighted import weight_decisions
from shallownet.fitting.monitor import Deadline
from shallownet.functions import Assessment, Model
from shallownet.functions.assessment import LIKE_ROWS, NEW_GROUP
from shallownet.functions.classes import picked
from shallownet.functions.mixtures import mixtures_in
from shallownet.selection import policy
from shallownet.selection.candidates import RaceRules
from shallownet.selection.comparison import Comparison, Untested
from shallownet.selection.curves import HeldOutCurves, for_whole_curves
from shallownet.selection.gross_errors import decisions_on
from shallownet.selection.judging import record_of, rivals_of
from shallownet.selection.known_groups import WithOffsets, by_label, ignoring
from shallownet.selection.race import OverBudget
from shallownet.selection.survey import Hints, surveyed
from shallownet.tables.cells import listed
from shallownet.validation import plan
from shallownet.validation.classes import ClassRows
from shallownet.validation.cross_validation import held_out_rows
from shallownet.validation.drift import HORIZON
from shallownet.validation.rules import RuleRequest, checks_of, with_class_figures, with_rule
from shallownet.validation.uneven_noise import NoiseLaw
from shallownet.validation.verdict import SKILL, Check, TargetVerdict, Verdict, assess, pooled

_SURVEY_SHARE = 0.25  # of a time limit
_FINAL_SHARE = 0.8  # of what the races leave; the rest is for the checks
#: A doubtful row spoils a fit if the error on the other rows is so many times as large with it.
_SPOILED = 1.25
_FOLDS_FOR_LIKE_ROWS = 3
_REPRODUCED = 0.01
_ROWS_FOR_SUMS = 2000  # a sum that holds in so many is no accident


@dataclass(frozen=True, eq=False)
class JudgedModel:
    """A model with its assessment, and how it came about. Rows are positions in the user's table.

    Attributes:
        estimator: the fitted one. For a blend, a dict by name; for several races, one by target.
        verdict: None if the model could not be tested.
        predictions: for the rows that were `held_out`.
        fold_estimators: those that made them, for the first target and a blend's leading member.
        noise_law: the law by which the first target's rows were weighted.
        class_rows: for classes, those rows with their probabilities.
        held_out_curves: for curves, every point of the runs that were held out.
    """

    model: Model
    name: str
    estimator: Any
    decisions: list[Decision]
    set_aside: Array
    verdict: Verdict | None = None
    leaderboard: pd.DataFrame | None = None
    folds: plan.Folds = field(default_factory=list)
    predictions: Array | None = None
    fold_estimators: list[Any] = field(default_factory=list)
    noise_law: NoiseLaw | None = None
    class_rows: ClassRows | None = None
    held_out_curves: HeldOutCurves | None = None

    @property
    def held_out(self) -> Array:
        return held_out_rows(self.folds)

    def decided(self, request: RuleRequest) -> "JudgedModel":
        """With a decision rule, and with the claim, verdict and predictions that follow from it."""
        model, rows = with_rule(self.model, request, self.class_rows), self.class_rows
        if self.verdict is None or model.assessment is None or rows is None:
            return replace(self, model=model)
        ((target, checked),) = self.verdict.by_target.items()
        checked = replace(checked, checks=checks_of(model.assessment), more_data_helps=False)
        return replace(
            self,
            model=model,
            verdict=replace(self.verdict, by_target={target: checked}),
            predictions=np.asarray(model.classes)[picked(rows.outputs, model.rule)],
        )


class TableFit:
    """Making it surveys the table and compares the candidates. `judged` does the rest.

    Where an input labels groups, there are two comparisons: one without it, tested on new groups,
    and one with it, tested on new rows of `known` groups.
    """

    def __init__(
        self,
        table: CodedTable,
        hints: Hints,
        rules: RaceRules,
        deadline: Deadline,
        cv: int | plan.Folds | None = None,
    ) -> None:
        self.hints, self.rules, self.cv = hints, rules, cv
        self.known: Comparison | None = None
        self.untested: Untested | None = None
        with progress.stage("looking the table over"):
            self.survey = surveyed(table, hints, deadline.share(_SURVEY_SHARE))
        with progress.stage("", 0, 0.75):
            try:
                self._compare(deadline.share(policy.RACE_SHARE))
                if ratio := self._spoiled_by_doubtful_rows(deadline):
                    why = f"far from all others, and it multiplies their error by {ratio:.3g}"
                    far = [
                        replace(v, contradicted=True, evidence=why) if v.doubtful else v
                        for v in self.survey.far
                    ]
                    self.survey = surveyed(table, hints, deadline.share(_SURVEY_SHARE), far)
                    self._compare(deadline.share(policy.RACE_SHARE))
            except Untested as untested:
                self.untested = untested
        for decision in decisions_on(self.survey.far):
            undo = " To keep every row, use --keep-outliers (keep_outliers=True)."
            notice(decision.text + undo if decision.kind == "gross errors" else decision.text)

    def judged(self, deadline: Deadline, stream: tuple[Any, ...] | None = None) -> JudgedModel:
        """The choice, fitted to all rows or to a `stream` of which the table was a sample."""
        decisions = [*decisions_on(self.survey.far), *self.survey.decisions]
        aside = np.array([v.position for v in self.survey.far if v.contradicted], dtype=int)
        if self.untested is not None:
            notice(f"The model could not be tested. {self.untested}")
            fitted, only = self.untested.fitted, self.rules.only
            model = fitted.textbook() if fitted.textbook else fitted.model
            decisions += weight_decisions(fitted)
            model, name = self._with_mixtures(model), only.name if only else ""
            law = fitted.noise_law
            return JudgedModel(model, name, fitted.estimator, decisions, aside, noise_law=law)
        comparisons = [self.main, *filter(None, [self.known])]
        with progress.stage("", 0.75, 1):
            limit = deadline.share(_FINAL_SHARE)
            fits = [
                c.final_fits(limit.share(1 / (len(comparisons) - i)), stream)
                for i, c in enumerate(comparisons)
            ]
        models = [c.model(own) for c, own in zip(comparisons, fits, strict=True)]
        with progress.stage("checking", 1, 1):
            lead = comparisons.index(self._headline)
            records = [
                record_of(c, own, model, rivals_of(c, deadline) if c is self._headline else None)
                for c, own, model in zip(comparisons, fits, models, strict=True)
            ]
            verdict = self._verdict(records[lead], records[-1])
            assessment = self._assessment(
                records[lead], records[-1 - lead], verdict, len(aside), deadline
            )
        model = self._with_mixtures(replace(self._combined(models), assessment=assessment))
        class_rows = None if model.classes is None else records[lead].class_rows(model)
        if class_rows is not None:
            model = with_class_figures(model, class_rows)
        if self.rules.max_bytes is not None and deadline.check() is None:
            self._tell_the_cost(model, deadline)
        headline, estimators = self._headline, [fit.estimator for fit in fits[lead]]
        places = headline.sample.positions
        decisions += [decision for fit in fits[lead] for decision in weight_decisions(fit)]
        folds = [(places[train], places[test]) for train, test in headline.folds]
        held = None
        if self.rules.curves is not None:
            held = HeldOutCurves.of(self.rules.curves, folds, headline.fold_functions)
            model = for_whole_curves(model, held)
        return JudgedModel(
            model,
            headline.name,
            estimators[0]
            if len(estimators) == 1
            else dict(zip(model.targets, estimators, strict=True)),
            decisions + self._scale_decisions(),
            aside,
            verdict,
            headline.leaderboard,
            folds,
            headline.sample.as_predictions(headline.outputs),
            [fit.fitted.estimator for fit in headline.results[0].choice.lead.fits],
            fits[lead][0].noise_law,
            class_rows,
            held,
        )

    @property
    def _label(self) -> int | None:
        """The input that labels groups."""
        return self.survey.grouping.column if self.survey.grouping else None

    @property
    def _headline(self) -> Comparison:
        grouping = self.survey.grouping
        return self.known if self.known and grouping and not grouping.new_first else self.main

    def _compare(self, deadline: Deadline) -> None:
        table, rules, label = self.survey.table, self.rules, self._label
        # A far input would be an extrapolation, whose error says nothing of ordinary rows.
        far = () if table.classify else tuple(v.position for v in self.survey.far)
        if label is None:
            self.main = Comparison(table, rules, deadline, self.cv, far)
            return
        shares_budget = rules.max_bytes is None or rules.max_bytes > 16 * len(
            table.inputs[label].categories
        )
        if rules.max_bytes is not None and shares_budget:
            rules = replace(rules, max_bytes=rules.max_bytes // 2 - 16 * len(table.targets))
        with progress.stage("new groups", 0, 0.5):
            self.main = Comparison(table.without(label), rules, deadline.share(0.5), self.cv, far)
        extra = [
            [
                WithOffsets.of(entry.candidate, label)
                for entry in result.choice.members
                if not table.classify
            ]
            for result in self.main.results
        ]
        if shares_budget:
            with progress.stage("known groups", 0.5, 1), suppress(OverBudget):
                self.known = Comparison(
                    table.with_data(groups=None), rules, deadline, None, far, extra
                )

    def _spoiled_by_doubtful_rows(self, deadline: Deadline) -> float:
        """By what factor they raise the error on the other rows, or 0 if they do little harm."""
        doubtful = [value.position for value in self.survey.far if value.doubtful]
        sample = self.main.sample
        if not doubtful or sample.classify:
            return 0.0
        sound = ~np.isin(sample.positions, doubtful)
        folds = [(train[sound[train]], test) for train, test in self.main.folds]
        if (without := self.main.retested(sample, folds, deadline)) is None:
            return 0.0
        rows = sample.data[self.main.held_out]
        ours, theirs = (
            errors_by_target(rows, outputs, False) for outputs in (self.main.outputs, without)
        )
        ratio = float(np.max(ours / (theirs + 1e-9 * rows.y.std(axis=0) + 1e-300)))
        return ratio if ratio > _SPOILED else 0.0

    def _combined(self, models: list[Model]) -> Model:
        if (label := self._label) is None:
            return models[0]
        new = ignoring(models[0], self.survey.table, label)
        return new if len(models) == 1 else by_label(models[1], new, label)

    def _with_mixtures(self, model: Model) -> Model:
        table = self.survey.table
        X = Fitted(None, model).matrix(table, slice(None, None, -(-len(table) // _ROWS_FOR_SUMS)))
        numeric = np.array([not column.categories for column in model.inputs])
        return replace(model, mixtures=mixtures_in(X, numeric))

    def _verdict(self, record: FitRecord, last: FitRecord) -> Verdict:
        """`last` is the record on known groups, if there is one."""
        if plan.is_truth_table(record.table.data) and self.cv is None:
            return _of_a_truth_table(record)
        grouping = self.survey.grouping
        name = grouping.label.name if grouping else self.hints.group_name
        known = (
            None
            if last is record or self.known is None
            else _against_group_means(last, self.known, self._label)
        )
        return verdict_on(
            replace(record, known_groups=known, group_name=name, times=self.hints.times)
        )

    def _assessment(
        self,
        record: FitRecord,
        other: FitRecord,
        verdict: Verdict,
        n_aside: int,
        deadline: Deadline,
    ) -> Assessment:
        """`other` is the second comparison's record, or else `record` again."""
        errors, question = record.errors(record.outputs), plan.question(record.table.data)
        reason = self.survey.reason(question)
        tested = record.errors(self._headline.outputs)
        figure = f"from the {tested[0]:.4g} of the tests " if len(tested) == 1 else ""
        if pooled(errors) > 1.05 * pooled(tested):
            reason += (
                f" They drift, so it is raised {figure}to what another "
                f"{HORIZON * len(record.table):,.0f} rows should bring."
            )
        elif question == LIKE_ROWS and (errors < 0.95 * tested).any():
            reason += (
                f" The saved model was trained further, so it is lowered {figure}to that on rows "
                "which this model held out itself."
            )
        second = None if other is record else other.errors(other.outputs)
        if self.rules.curves is not None:  # whose points can't be held out one by one
            reason = (
                "Expect this error on new runs."
                if question == NEW_GROUP and not self.survey.cause
                else reason
            )
        elif second is None and question != LIKE_ROWS and deadline.check() is None:
            second = self._on_like_rows(deadline)
        claim = assess(
            errors,
            len(record.held_out),
            verdict,
            classify=record.table.classify,
            question=question,
            reason=reason,
            baseline=None if record.baseline is None else record.errors(record.baseline),
            guess=record.errors(record.guess),
            like_rows=None if question == LIKE_ROWS else second,
            new_group=second if question == LIKE_ROWS else None,
            weighted=bool(np.ptp(record.table.data.weights)),
            n_set_aside=n_aside,
        )
        if claim.weighted:  # for a later table that has no weights
            alike = replace(
                record, table=record.table.with_data(weights=np.ones(len(record.table)))
            )
            errors = alike.errors(record.outputs)
            plain = assess(errors, claim.n_rows, None, classify=record.table.classify)
            claim = replace(claim, unweighted=replace(plain, question=question))
        if record.table.classify:  # for another decision rule
            (checked,) = verdict.by_target.values()
            claim = replace(claim, checks=tuple(map(astuple, checked.checks)))
        return claim

    def _on_like_rows(self, deadline: Deadline) -> Array | None:
        """The choice's errors if rows are held out at random, whatever their group and time."""
        table = self.main.sample.with_data(groups=None, order=None)
        folds = plan.folds(table.data, 5, table.classify, np.random.default_rng(self.rules.seed))
        folds = folds[: min(-(-policy.ENOUGH_TO_ESTIMATE * 5 // len(table)), _FOLDS_FOR_LIKE_ROWS)]
        with progress.stage("like rows"):
            outputs = self.main.retested(table, folds, deadline)
        if outputs is None:
            return None
        return errors_by_target(table.data[held_out_rows(folds)], outputs, table.classify)

    def _scale_decisions(self) -> list[Decision]:
        by_scale: dict[str, list[str]] = {}
        for result in self._headline.results if self.rules.transform == "auto" else ():
            for scale in {entry.candidate.transform for entry in result.choice.members} - {"none"}:
                by_scale.setdefault(scale, []).append(result.race.table.targets[0])
        evidence = "That predicts held-out rows better, or evens out their errors."
        return [
            Decision(
                "scale",
                f"Fitted {listed(names)} on a {scale} scale.",
                evidence,
                {"transform": "none"},
                column=names[0] if len(names) == 1 else None,
            )
            for scale, names in by_scale.items()
        ]

    def _tell_the_cost(self, model: Model, deadline: Deadline) -> None:
        from shallownet.formats.export import footprint

        ours, rules = self._headline, replace(self.rules, max_bytes=None)
        places = ours.sample.positions
        with progress.stage("without the budget"):
            free = Comparison(
                ours.sample, rules, deadline, [(places[a], places[b]) for a, b in ours.folds]
            )
        within, best = (
            pooled(errors_by_target(c.sample.data[c.held_out], c.outputs, c.sample.classify))
            for c in (ours, free)
        )
        cost = f"{within / best - 1:.0%} more" if within > 1.005 * best > 0 else "no more"
        notice(
            f"The model's numbers take {footprint(model.function):,} bytes as floats. The budget "
            f"costs {cost} error: {within:.4g}, against {best:.4g} without it."
        )


def _against_group_means(record: FitRecord, known: Comparison, label: int | None) -> FitRecord:
    """The record on known groups, in which the guess to beat is each group's own mean."""
    data, guesses = record.table.data, []
    codes = np.unique(data.X[:, label], return_inverse=True)[1]
    for train, test in known.folds:
        mean, weights = data.y[train].mean(axis=0), np.ones(len(train))
        table = shrunken_means(codes[train], data.y[train] - mean, weights, codes.max() + 1)
        guesses.append(mean + table[codes[test]])
    return replace(record, guess=np.vstack(guesses), guesses_by_group=True)


def _of_a_truth_table(record: FitRecord) -> Verdict:
    rows = f"{len(record.table)} rows, which hold every possible combination of the inputs"
    by_target = {}
    for name, error in zip(record.table.targets, record.errors(record.outputs), strict=True):
        check = Check.passed(SKILL, f"It reproduces the {rows}.")
        if error >= _REPRODUCED:
            check = Check.failed(SKILL, "under-fit", f"It fails on some of the {rows}.")
        by_target[name] = TargetVerdict((check,), error, error)
    return Verdict.of(by_target, record.table.data.y.std(axis=0))
