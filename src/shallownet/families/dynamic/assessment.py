"""What the held-out runs say: the errors, the bands and the verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from shallownet.arrays import Array
from shallownet.families.dynamic import policy
from shallownet.families.dynamic.held_out import DynamicFit, Tested
from shallownet.families.dynamic.records import WHOLE, rms
from shallownet.families.dynamic.scoring import errors, shifts
from shallownet.families.dynamic.signals import Signals
from shallownet.functions import Assessment
from shallownet.functions.assessment import LATER_ROWS, NEW_GROUP, OTHER_STRETCHES
from shallownet.functions.dynamics import Bands
from shallownet.functions.uncertainty import t_quantile
from shallownet.validation.plan import serial_correlation
from shallownet.validation.verdict import EXPLAINED, SKILL, Check, TargetVerdict, Verdict, assess

# The shares of a guess's RMSE that a model must stay under.
_SKILLED = 1 / 1.1
_FAIR = 0.5**0.5
_GOOD = 0.1**0.5
# Forecasts no better than a guess are at best fair. One that has lost its phase errs by √2 times
# the mean's error, and beyond this multiple it is weak.
_STRAYING = 2.0
_HELD_OUT = {NEW_GROUP: "records", LATER_ROWS: "later rows", OTHER_STRETCHES: "stretches"}


@dataclass(frozen=True, eq=False)
class HeldOutRuns:
    """The held-out rows, in the user's units. Each table is (m, k), with NaN where unknown.

    Attributes:
        rows: (m,) their places in the data as it was given, in order of time.
        steps: (m,) how many steps the free run had taken.
        first_value: the last output that was measured before that run began.
    """

    rows: Array
    steps: Array
    measured: Array
    free_run: Array
    one_step: Array
    last_value: Array
    first_value: Array

    @classmethod
    def of(cls, tested: Sequence[Tested], signals: Signals) -> "HeldOutRuns":
        parts = []
        for net, records in tested:
            ages = records.ages(net.memory, WHOLE if records.n_inputs else policy.FORECAST_STEPS)
            single = records.ages(net.memory, 1)
            rows = np.flatnonzero(records.counted(ages))
            last = np.where(records.follows[:, None], np.roll(records.y, 1, axis=0), np.nan)
            one_step = np.where(single[:, None] == 0, net.simulated(records, single), np.nan)
            tables = [x[rows] for x in (records.y, net.simulated(records, ages), one_step, last)]
            tables.append(last[rows - ages[rows]])
            parts.append((records.rows[rows], ages[rows] + 1, *map(signals.in_units, tables)))
        places, *columns = (np.concatenate(each) for each in zip(*parts, strict=True))
        order = np.argsort(places)
        return cls(signals.timeline.order[places[order]], *(each[order] for each in columns))

    def error(self, predicted: Array) -> Array:
        """(k,) RMSEs."""
        return rms(predicted - self.measured)


def judged(runs: HeldOutRuns, training: HeldOutRuns, signals: Signals) -> Verdict:
    """`training` holds the final net's runs on its own rows."""
    free, seen = runs.error(runs.free_run), training.error(training.free_run)
    by_target = {
        output.name: TargetVerdict(
            _checks(runs, signals, j), seen[j], free[j], bool(free[j] > 2 * seen[j])
        )
        for j, output in enumerate(signals.outputs)
    }
    return Verdict.of(by_target, signals.output_spread)


def _checks(runs: HeldOutRuns, signals: Signals, j: int) -> tuple[Check, ...]:
    predictions = runs.free_run, runs.one_step, runs.last_value, runs.first_value
    free, one_step, last, first = (runs.error(predicted)[j] for predicted in predictions)
    mean = runs.error(signals.in_units(np.zeros(len(signals.outputs))))[j]
    # A series' long runs end up no better than its mean, so its first step shows its skill.
    error, naive, what, rival = one_step, last, "The first step's", "last"
    if signals.inputs:
        error, naive, what, rival = free, first, "A free run's", "starting"
    guess = min(mean, naive or np.inf)
    share = error / guess if guess > 0 else 0.0
    percent = f"{100 * share:.0f}" if share > 0.1 else f"{100 * share:.2g}"
    text = (
        f"{what} error is {percent}% of that of guessing the mean or the {rival} value. One step "
        f"ahead, the RMSE is {one_step:.4g}, against {last:.4g} for repeating the last value."
    )
    if share >= _SKILLED:
        return (Check.failed(SKILL, "no skill", text),)
    explained = Check.passed(EXPLAINED, text)
    if share >= _GOOD:
        explained = Check.failed(explained.name, "weak" if share >= _FAIR else "fair", text)
    guesses = mean, first or mean  # `first` is 0 where no run had a value before it
    text = f"In whole runs the RMSE is {free:.4g}, and that of the mean is {mean:.4g}."
    whole_runs = Check.passed("whole runs", text)
    if free > min(guesses):
        label = "weak" if free > _STRAYING * max(guesses) else "fair"
        whole_runs = Check.failed(whole_runs.name, label, text)
    return (
        Check.passed(SKILL, "It beats guessing the mean and the last value."),
        explained,
        whole_runs,
    )


def assessed(
    fit: DynamicFit, runs: HeldOutRuns, training: HeldOutRuns, verdict: Verdict, signals: Signals
) -> Assessment:
    """Held-out runs are shorter than the record, so they can miss a slow drift. The saved model's
    run over its own rows shows that, and new rows will hardly go better."""
    reason = (
        f"Expect this error when simulating from the inputs alone. It was measured in free runs of "
        f"up to {runs.steps.max():,} steps, on {_HELD_OUT[fit.question]} kept from training."
    )
    free, seen = runs.error(runs.free_run), training.error(training.free_run)
    drifts = seen > policy.DRIFT_RATIO * free + policy.EXACT * signals.output_spread
    drifts &= training.steps.max() > runs.steps.max()
    if drifts.any():
        reason = (
            f"The saved model drifts this far in a free run of {training.steps.max():,} steps "
            f"over its own rows. Held-out runs of up to {runs.steps.max():,} steps erred less."
        )
    linear = HeldOutRuns.of(fit.baseline, signals) if fit.baseline else None
    return assess(
        np.where(drifts, seen, free),
        int((~np.isnan(runs.measured)).any(axis=1).sum()),
        verdict,
        question=fit.question,
        reason=reason,
        baseline=None if linear is None else linear.error(linear.free_run),
    )


def calibrated_bands(fit: DynamicFit, signals: Signals) -> Bands:
    """Quantiles of the held-out errors after 1, 2, 3 to 4, 5 to 8 and more steps.

    A run's errors are much alike, so they are few in effect. Each width is raised as Student's t
    is over the normal for that many.
    """
    longest = max(records.longest_run(net.memory) for net, records in fit.tested)
    edges = [0, *(2**i for i in range(max(longest // 4, 1).bit_length())), longest]
    horizons, widths = [], []
    for youngest, oldest in pairwise(dict.fromkeys(edges)):
        found, independent = [], np.zeros(len(signals.outputs))
        for net, records in fit.tested:
            layouts = (records.ages(net.memory, oldest, s) for s in shifts(oldest, policy.SHIFTS))
            own = [errors(net, records, ages, youngest) for ages in layouts]
            independent += [_independent(each) for each in own[0].T]
            found += own
        sizes = np.abs(np.vstack(found))
        if np.isnan(sizes).all(axis=0).any():
            continue
        counts = np.maximum(independent, policy.FEWEST_FOR_BANDS)
        allowance = [
            [t_quantile(level, n) / t_quantile(level, None) * np.sqrt(1 + 1 / n) for n in counts]
            for level in policy.LEVELS
        ]
        horizons.append((youngest + 1 + oldest) // 2)
        widths.append(np.nanquantile(sizes, policy.LEVELS, axis=0) * allowance)
    # An integrator adds up its errors: a steady one with inputs, and chance ones without.
    growth = fit.chosen.structure.integrating * (1.0 if signals.inputs else 0.5)
    table = np.array(widths) * signals.output_spread
    return Bands(
        np.array(horizons), np.array(policy.LEVELS), table, np.full(table.shape[2], growth)
    )


def _independent(errors: Array) -> float:
    errors = errors[~np.isnan(errors)]
    rho = max(serial_correlation(errors), 0.0) if len(errors) else 0.0
    return len(errors) * (1 - rho) / (1 + rho)
