"""Checks that hold one target's held-out error against others: a guess's, a rival's, its own in
training."""

import numpy as np
from scipy.special import stdtrit

from shallownet.arrays import Array
from shallownet.diagnostics.losses import exceeds
from shallownet.diagnostics.pilot import pilot
from shallownet.diagnostics.record import FitRecord
from shallownet.fitting.rows import row_groups
from shallownet.functions.assessment import LATER_ROWS, LIKE_ROWS
from shallownet.validation import plan
from shallownet.validation.classes import rule_checks
from shallownet.validation.verdict import EXPLAINED, SKILL, Check

#: Errors within 10% of each other, as RMSE, count as equal.
MARGIN = 1.1**2
_PRECISE = 1e-3  # a fit that leaves less than this share of the variance needs no better rival
_ROUNDING = 1e-24  # the share that remains of an exact fit
_MEMORIZED = 100  # a held-out loss this many times the training loss
_WEAK = 0.5  # the share of a guess's loss that it must remove
_FEWEST_FOR_WEAK = 30
_FEW_ROWS = 20
_FEW_UNITS = 12
_COPY = 1e-5  # of the target's variance: what a change of units and rounding leave
_FEWEST_FOR_A_COPY = 12
_BETTER_INPUTS = "Look for inputs that say more about the target."


def skill(record: FitRecord) -> list[Check]:
    """Whether it beats a constant guess, and by how much."""
    guess = "the commonest class" if record.table.classify else "the mean"
    if _has_skill(record):
        found = Check.passed(SKILL, f"On held-out rows it beats always guessing {guess}.")
        return [found, _explained_share(record, guess)]
    if record.known_groups is not None and _has_skill(record.known_groups):
        advice = "Measure a few rows of each new group, and refit."
        return [
            Check.passed(SKILL, "On new rows of known groups it beats each group's own mean."),
            Check.failed(
                "new groups",
                "weak",
                f"It has skill in known groups, but in a new one it does not clearly beat "
                f"guessing {guess}. {advice}",
            ),
        ]
    text = f"It has no skill: it does not clearly beat always guessing {guess}."
    if len(record.table) < _FEW_ROWS:
        text += f" With only {len(record.table)} rows, though, a pattern can go unnoticed."
    return [Check.failed(SKILL, "no skill", text)]


def against_rivals(record: FitRecord, has_skill: bool) -> list[Check]:
    """Over-fit and under-fit. Training and held-out error alone can't tell a missed pattern from
    noise, so flexible rivals show what the data allow."""
    gap, flexible = "training gap", "flexible rivals"
    if _is_precise(record):
        text = f"It leaves under {_PRECISE:.1%} of the variance of held-out rows."
        return [Check.passed("precision", text)]
    if record.rivals is None:
        reason = "whether another model does better, since the fit was stopped or had no time left"
        return [Check.not_run(flexible, reason, label="fair")]
    if not has_skill and plan.question(record.table.data) == LATER_ROWS:
        return [Check.not_run(flexible, "the errors of a series without skill can't be compared")]
    classify, rows = record.table.classify, record.rivals.rows
    training, ours = record.training_losses, record.held_out_losses[record.places(rows)]
    others = [record.guess[record.places(rows)], *record.rivals.outputs]
    rival = min((record.losses(outputs, rows) for outputs in others), key=np.mean)
    seen, unseen, best = (_shown(record, losses) for losses in (training, ours, rival))
    errors = f"Its error is {seen} in training and {unseen} held out, where a rival has {best}."
    checks = [Check.passed(gap, errors), Check.passed(flexible, errors)]
    if _over_fits(training, ours, rival, classify):
        advice = "More data would help, and so would a simpler or more regularized model."
        text = f"It follows its training rows too closely. {errors} {advice}"
        checks[0] = Check.failed(gap, "over-fit", text)
    elif _clearly_above(training, rival, classify) and _clearly_above(ours, rival, classify):
        advice = "More data won't help; try a more flexible model."
        text = f"The data hold a pattern that this model misses. {errors} {advice}"
        checks[1] = Check.failed(flexible, "under-fit", text)
    return checks


def against_a_line(record: FitRecord) -> list[Check]:
    if record.baseline is None or _is_precise(record):
        return []
    name, line = "linear baseline", record.losses(record.baseline, record.held_out)
    excess = record.held_out_losses - line
    clearly = excess.mean() * len(excess) ** 0.5 > stdtrit(len(excess), 0.99) * excess.std()
    if clearly and record.held_out_losses.mean() > MARGIN**0.5 * line.mean():
        return [
            Check.failed(name, "fair", f"A linear model has a lower error, {_shown(record, line)}.")
        ]
    return [
        Check.passed(name, f"A linear model's error, {_shown(record, line)}, is not clearly lower.")
    ]


def each_class(record: FitRecord) -> list[Check]:
    if (classes := record.table.classes) is None:
        return []
    return rule_checks(record.class_rows().figures(None), classes.tolist(), None)


def copied_target(record: FitRecord) -> list[Check]:
    """An input that is the target under another name or in other units is suspect, unless it is a
    law of nature. It is none if the other inputs explain the target too."""
    name, table = "copied target", record.table[record.seen]
    if len(table) < _FEWEST_FOR_A_COPY or len(table.inputs) < 2:
        return []
    for j, column in enumerate(table.inputs):
        rows = table[~np.isnan(table.data.X[:, j])]
        if 2 * len(rows) < len(table) or not is_copy(rows.data.X[:, j], rows.data.y):
            continue
        if table.classify or pilot(rows.without(j)).residuals.std() < 0.8 * rows.data.y.std():
            advice = "Unless it will be known when you predict, leave it out with --ignore."
            text = f"The input {column.name!r} is a copy of the target. {advice}"
            return [Check.failed(name, "suspect", text)]
        return [
            Check.passed(name, f"The input {column.name!r} alone is the target, up to its units.")
        ]
    return [Check.passed(name, "No input is the target under another name.")]


def is_copy(values: Array, y: Array) -> bool:
    """Whether (n,) values without gaps are the (n, 1) target, or name the (n, classes) classes."""
    if not (np.ptp(values) and np.ptp(y)):
        return False
    if y.shape[1] > 1:
        pairs = row_groups(np.column_stack([values, y])).max() + 1
        return bool(pairs == len(np.unique(values)) == y.shape[1])
    return 1 - _correlation(values, y[:, 0]) ** 2 < _COPY


def more_data_helps(record: FitRecord) -> bool:
    """Whether the held-out error stands above the training error."""
    held_out = record.held_out_losses
    if len(held_out) == len(record.table):  # the same rows, or a few large errors would decide
        held_out = held_out[record.places(record.seen)]
    above = exceeds(held_out, record.training_losses, record.table.classify, MARGIN, 0.5)
    return bool(held_out.mean() > _ROUNDING and above)


def _is_precise(record: FitRecord) -> bool:
    return not record.table.classify and record.held_out_losses.mean() < _PRECISE


def _shown(record: FitRecord, losses: Array) -> str:
    return format(record.error(losses), ".1%" if record.table.classify else ".3g")


def _has_skill(record: FitRecord) -> bool:
    """Whether the gain over the guess is more than chance can explain. A classifier gains by its
    probabilities, so one that only ranks a rare class has skill too."""
    if _is_precise(record):
        return True
    data = record.table.data[record.held_out]
    squares = [
        np.sum(((outputs - data.y) / record.scale).clip(-1e100, 1e100) ** 2, axis=1)
        for outputs in (record.guess, record.outputs)
    ]
    gains = [data.weights * (squares[0] - squares[1])]
    if record.table.classify:  # hard labels are poor probabilities
        gains.append(record.losses(record.guess, record.held_out) - record.held_out_losses)
    related = plan.question(data) != LIKE_ROWS
    if related:  # related rows count once
        unit = np.unique(
            plan.independent_units(record.table.data)[record.held_out], return_inverse=True
        )[1]
        gains = [np.bincount(unit, gain) for gain in gains]
    n = len(gains[0])
    if n < 3 or max(gain.mean() for gain in gains) <= 0:
        return False
    limit = stdtrit(n - 2, 0.95)
    if record.table.classify or (related and n >= _FEW_UNITS):
        return any(gain.mean() * np.sqrt(n) > limit * gain.std() for gain in gains)
    # One or two large errors swamp the gain of a small sample, but not the correlation.
    shift = record.guess[:, 0] if record.guesses_by_group else 0.0
    correlation = _correlation(data.y[:, 0] - shift, record.outputs[:, 0] - shift)
    return bool(correlation > limit / np.sqrt(n - 2 + limit**2))


def _explained_share(record: FitRecord, guess: str) -> Check:
    name, classify = EXPLAINED, record.table.classify
    if len(record.held_out) < _FEWEST_FOR_WEAK and not _is_precise(record):
        return Check.not_run(name, "there are too few rows to tell how much it explains")
    guesses = [record.guess]
    if not classify:  # later rows may lie far from the earlier mean, by chance alone
        guesses.append(np.full(record.guess.shape, record.table.data.y[record.held_out].mean()))
    least = min(record.losses(outputs, record.held_out).mean() for outputs in guesses)
    share = max(1 - record.held_out_losses.mean() / (least or np.inf), 0.0)
    verb = "avoids" if classify else "explains"
    what = f"the mistakes of guessing {guess}" if classify else "the variance of held-out rows"
    if classify and share < _WEAK and (balanced := _balanced_share(record)) > share:
        share, what = balanced, "a guess's mistakes, were all classes equally common"
    if share >= _WEAK or _is_precise(record):
        return Check.passed(name, f"It {verb} {np.floor(1000 * share) / 10:g}% of {what}.")
    return Check.failed(name, "weak", f"It {verb} only {share:.0%} of {what}. {_BETTER_INPUTS}")


def _balanced_share(record: FitRecord) -> float:
    """The share of a guess's mistakes that it would avoid if the classes were equally common. A
    rare class may never be the likeliest, however well its rows are told from the others."""
    data = record.table.data[record.held_out]
    sizes = data.weights @ data.y
    if np.count_nonzero(sizes) < 2:
        return 0.0
    lift = np.divide(record.outputs, record.guess, np.zeros(data.y.shape), where=record.guess > 0)
    found = (data.weights * (lift.argmax(axis=1) == data.y.argmax(axis=1))) @ data.y
    recalls = found[sizes > 0] / sizes[sizes > 0]
    return float((recalls.sum() - 1) / (len(recalls) - 1))


def _correlation(a: Array, b: Array) -> float:
    a, b = ((values - values.mean()) / (np.ptp(values) or 1.0) for values in (a, b))
    return float(a @ b / (np.linalg.norm(a) * np.linalg.norm(b) or np.inf))


def _clearly_above(a: Array, b: Array, classify: bool) -> bool:
    # Counts of wrong labels say less than residuals do, and their test is already cautious.
    return exceeds(a, b, classify, MARGIN, 0.95 if classify else 0.99)


def _over_fits(training: Array, held_out: Array, rival: Array, classify: bool) -> bool:
    """A gap alone proves nothing: forests and interpolants have one at their best."""
    if not _clearly_above(held_out, training, classify):
        return False
    # A few wrong labels are infinitely more than none, so the ratio says nothing of classes.
    if not classify and held_out.mean() > _MEMORIZED * training.mean():
        return bool(held_out.mean() > 1.1 * rival.mean())
    return _clearly_above(held_out, rival, classify)
