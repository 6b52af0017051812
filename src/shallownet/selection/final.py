"""The race's choice, fitted to all rows and calibrated on the race's held-out errors."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from shallownet import progress
from shallownet.arrays import Array
from shallownet.diagnostics.record import errors_by_target
from shallownet.errors import notice
from shallownet.families.candidate import Risk
from shallownet.families.table.coded_table import CodedTable
from shallownet.families.table.coding import described
from shallownet.families.table.fit import Fitted
from shallownet.fitting.monitor import Deadline
from shallownet.fitting.parallel import side_by_side
from shallownet.functions import Committee, Function, Model
from shallownet.functions.assessment import LIKE_ROWS
from shallownet.functions.combinators import summed
from shallownet.functions.size import size
from shallownet.selection import policy
from shallownet.selection.choice import Choice
from shallownet.selection.race import Entry, OverBudget, Race, require_within
from shallownet.validation import plan
from shallownet.validation.calibrator import calibrated, calibration_rows, least_squares_intervals
from shallownet.validation.held_out import HeldOut, center_of
from shallownet.validation.levels import few_levels, variance_between
from shallownet.validation.probabilities import recalibrated
from shallownet.validation.support import with_support

#: Numbers. A larger leverage would be most of a blend's file, and of the work of its intervals.
_MOST_FOR_LEVERAGE = 5000


def final_fit(race: Race, choice: Choice, table: CodedTable, deadline: Deadline) -> Fitted:
    """The choice on all the rows of `table`, of which the race may have had a sample.

    Its intervals are still the family's rough ones.
    """
    jobs = [partial(_member, race, *pair, table, deadline) for pair in choice.members.items()]
    fits = side_by_side(jobs, race.rules.n_jobs) if len(jobs) > 1 else [jobs[0]()]
    lead, fitted = choice.lead.candidate, fits[0]
    # A blend takes its leverage from a leading RBF network, which knows where rows are sparse.
    # Nets on the folds say little of the final committee's disagreement.
    shaped = lead.knows_gaps if len(fits) > 1 else not (lead.thorough or lead.goes_on)
    rough = fitted.model.uncertainty if shaped else None
    is_a_part = len(fits) > 1 or race.rules.is_brief
    if is_a_part and rough is not None and size(rough.curve_variance) > _MOST_FOR_LEVERAGE:
        rough = None
    if len(fits) > 1:
        lines = [f"A blend of {len(fits)} models:"]
        for (entry, share), fit in zip(choice.members.items(), fits, strict=True):
            lines.append(f"  {share:.0%} {entry.name}: {fit.model.description.splitlines()[0]}")
        model = _mean([fit.model for fit in fits], list(choice.members.values()), "\n".join(lines))
        estimators = {e.name: fit.estimator for e, fit in zip(choice.members, fits, strict=True)}
        fitted = Fitted(estimators, model)
    inputs = described(table.inputs, table.data)
    return replace(fitted, model=replace(fitted.model, inputs=inputs, uncertainty=rough))


def final_outputs(race: Race, choice: Choice, fitted: Fitted) -> Array:
    """The choice's held-out outputs, with errors as large as its final fit's.

    With next to no noise, a network's error is set by how far it is trained, and the final fit goes
    much further than those on the folds. Their errors are then scaled to its own held-out error.
    The limits keep the folds' errors, since the final fit's are not largest in the same places.
    """
    scorer, own = race.scorer(), getattr(fitted.estimator, "held_out_rmse_", None)
    on_like_rows = plan.question(scorer.data) == LIKE_ROWS
    comparable = on_like_rows and choice.lead.candidate.transform == "none"
    precise = scorer.loss(choice.outputs) < policy.PRECISE
    if own is None or not (comparable and precise and scorer.n_units >= policy.ENOUGH_TO_ESTIMATE):
        return choice.outputs
    gain = own / (errors_by_target(scorer.data, choice.outputs, False) + 1e-300)
    gain = np.where(gain < policy.CLEARLY_FURTHER, gain, 1.0)
    return np.asarray(scorer.data.y + gain * (choice.outputs - scorer.data.y))


def calibrated_on_folds(fitted: Fitted, race: Race, choice: Choice) -> Model:
    """The final model with its support, and with intervals or probabilities that hold on the rows
    that the race held out."""
    model, lead, data = fitted.model, choice.lead, race.table.data
    if race.table.classify:
        if model.probabilities:
            model = recalibrated(model, choice.outputs, race.scorer().data)
        return with_support(model, data.X)
    known_form = lead.candidate.known_form and len(choice.members) == 1
    # Least squares keeps the textbook's intervals, where its residuals agree with them.
    suits_plan = plan.question(data) == LIKE_ROWS or lead.candidate.searched
    if known_form and lead.candidate.transform == "none" and suits_plan:
        if fitted.textbook is not None:
            model = fitted.textbook()
        else:
            model = least_squares_intervals(
                model, calibration_rows(data), data.weights.mean(), None
            )
    else:
        model = _on_held_out_errors(fitted, race, choice, known_form)
    trusted = known_form and race.rules.form_is_given
    if trusted or model.uncertainty is None or not (levels := few_levels(model.inputs, data.X)):
        return model
    curve = summed(
        model.uncertainty.curve_variance, variance_between(model.function, levels, data.X)
    )
    return replace(model, uncertainty=replace(model.uncertainty, curve_variance=curve))


def _on_held_out_errors(fitted: Fitted, race: Race, choice: Choice, known_form: bool) -> Model:
    model, table, folds = fitted.model, race.table, race.folds[: race.n_folds]
    data, outputs = table.data, choice.outputs
    on_folds = [fit.fitted for fit in choice.lead.fits[: race.n_folds]]
    if fitted.noise_rows is not None:
        rows = fitted.noise_rows(table)
        data = replace(data, y=rows.y, weights=rows.weights)
        pairs = zip(on_folds, folds, strict=True)
        outputs = np.vstack(
            [center_of(fit.model)(fit.matrix(table, test)) for fit, (_, test) in pairs]
        )
    held = HeldOut.on_folds(model, data, folds, outputs, [fit.model for fit in on_folds])
    return calibrated(model, held, data, known_form=known_form)


def _member(
    race: Race, entry: Entry, share: float, table: CodedTable, deadline: Deadline
) -> Fitted:
    candidate = entry.candidate
    first_fold: Fitted = entry.fits[0].fitted
    is_minor = share < policy.LEADING_WEIGHT and len(table) == len(race.table)
    if candidate.goes_on and deadline.check() is None:
        return _trained_further(race, entry, table, deadline.share(0.8))
    # Trees gain nothing from finding their number afresh.
    is_tuned = candidate.risk == Risk.STEPS and len(table) == len(race.table)
    reuse = is_tuned or (is_minor and not entry.learns_slowly)
    if deadline.check() is None:
        # Where it outgrows the budget, the first fold's model has kept to it.
        with suppress(OverBudget), progress.stage(f"{entry.name} on all rows", 0, 1):
            settings = entry.settings if reuse else {}
            fitted = candidate.train(table, slice(None), settings, deadline.share(0.8))
            if race.rules.max_bytes is not None:
                require_within(race.rules.max_bytes, fitted, table)
            if deadline.check() is None or _beats_first_fold(race, entry, fitted):
                return fitted
    if deadline.check() is not None:
        notice("There was no time to refit on all rows: the model is that of the first fold.")
    return first_fold


def _trained_further(race: Race, entry: Entry, table: CodedTable, deadline: Deadline) -> Fitted:
    count = len(entry.fits)
    jobs = [
        partial(entry.candidate.further, fit.fitted, table, i / count, deadline)
        for i, fit in enumerate(entry.fits)
    ]
    with progress.stage(f"{entry.name} on all rows", 0, 1):
        fits = side_by_side(jobs, race.rules.n_jobs)
    first = fits[0].model.description.splitlines()[0]
    text = f"A weighted mean of {count} models, each like this one: {first}"
    # By their precision, so that one whose training got stuck counts for nothing.
    errors = np.array([np.mean((fit.outputs(table) - table.data.y) ** 2) for fit in fits]) + 1e-300
    model = _mean([fit.model for fit in fits], list(1 / errors / np.sum(1 / errors)), text)
    return Fitted([fit.estimator for fit in fits], model)


def _beats_first_fold(race: Race, entry: Entry, fitted: Fitted) -> bool:
    scorer = race.scorer(1)
    return scorer.loss(fitted.outputs(race.table, scorer.rows)) <= scorer.loss(entry.outputs(1))


def _mean(models: list[Model], weights: list[float], description: str) -> Model:
    committee = Committee(tuple(model.function for model in models), np.array(weights))
    return replace(
        models[0],
        function=Function(len(models[0].inputs), (committee,)),
        uncertainty=None,
        description=description,
        holds_rows=any(model.holds_rows for model in models),
    )
