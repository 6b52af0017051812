"""Checks of one target's residuals: they should be noise, whatever they are plotted against.

A finding must be beyond chance, and also large enough to matter, so that a long table is not
failed for a trifle.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import fdtrc
from scipy.stats import rankdata

from shallownet.arrays import Array
from shallownet.diagnostics.error_checks import MARGIN, is_copy
from shallownet.diagnostics.record import FitRecord
from shallownet.fitting.rows import Dataset, row_groups
from shallownet.functions.assessment import LIKE_ROWS
from shallownet.validation import plan
from shallownet.validation.drift import FEWEST_FOR_RUNS, is_sorted_by_target, shared_error
from shallownet.validation.verdict import FAILED, Check

#: The share of sound fits that these checks together may fail. Those that can run divide it.
_FALSE_ALARMS = 0.05
_EXACT = 1e-8  # of the target's variance: less is rounding, or the last error of an exact fit
_NOISE_FREE = 1e-5  # with less, what a flexible model leaves is no noise
_FEWEST_FOR_A_PATTERN = 6
_FEWEST_FOR_NOISE = 20
_ROWS_A_SHAPE = 20  # so many more rows allow one more wiggle, from a cubic up to _MOST_SHAPES
_MOST_SHAPES = 8
_UNEVEN = 2.0  # the ratio of the noise's sizes that is worth weighting for
_FEWEST_FOR_A_SPREAD = 5
_FEWEST_REPEATS = 2
_REPEATED = 0.1  # of the rows; fewer repeats say little of the noise of all
_MOST_CLASSES = 10
_PREDICTION = "the prediction"

PATTERN, LACK_OF_FIT = "residual pattern", "lack of fit"
NOISE, RUNS = "uneven noise", "runs in time"


class _Column(NamedTuple):
    name: str
    values: Array
    categorical: bool
    used: bool


class _Trend(NamedTuple):
    """The `share` of some values' variance that a column explains, with its p-value."""

    column: _Column
    share: float
    chance: float


def residual_checks(record: FitRecord) -> list[Check]:
    table = record.table[record.seen]
    regression, replicated = not table.classify, _replicates(table.data) is not None
    n_tests = 1 + (regression and replicated) + 2 * (len(table) >= _FEWEST_FOR_NOISE)
    level = _FALSE_ALARMS / n_tests
    checks = [_pattern(record, level)]
    if regression:
        checks.append(_lack_of_fit(record, level))
    misfit = any(check.result == FAILED for check in checks)
    if misfit and plan.question(table.data) == LIKE_ROWS:
        reason = "what the model misses would pass for it"
        return [*checks, Check.not_run(NOISE, reason), Check.not_run(RUNS, reason)]
    if regression:
        checks.append(_uneven_noise(record, level))
    return [*checks, _runs(record)]


def parameters(record: FitRecord) -> list[Check]:
    if (form := record.forms[0]) is None:
        return []
    if not form.undetermined:
        return [Check.passed("parameters", "The data determine every parameter.")]
    names = ", ".join(form.undetermined[:8]) + (", ..." if len(form.undetermined) > 8 else "")
    text = (
        f"The data can't determine {names}, so don't read anything into those values. Remove or "
        "fix what is redundant, or add rows that tell them apart."
    )
    return [Check.failed("parameters", "fair", text)]


def _pattern(record: FitRecord, level: float) -> Check:
    if len(record.seen) < _FEWEST_FOR_A_PATTERN:
        return Check.not_run(PATTERN, "there are too few rows to show a pattern")
    data = record.table.data[record.seen]
    residuals = (data.y - record.fitted) / record.scale
    if np.mean(residuals**2) < _EXACT:
        return Check.passed(PATTERN, "It meets its rows all but exactly.")
    columns = list(_columns(record, record.seen))
    # A model that follows its rows closely leaves residuals that lean with its predictions.
    follows_its_rows = 2 * record.training_losses.mean() < record.held_out_losses.mean()
    if len(record.table.inputs) > 1 and not (record.table.classify or follows_its_rows):
        columns.append(_Column(_PREDICTION, record.fitted[:, 0], False, True))
    scores = _standardized(record, residuals, record.seen, record.deviations)
    scores = scores[:, 1:] if scores.shape[1] == 2 else scores[:, :_MOST_CLASSES]
    trends = [trend for values in scores.T for trend in _trends(columns, values, data)]
    found = [t for t in trends if t.chance < level / len(trends) and t.share > 1 - 1 / MARGIN]
    if not found:
        return Check.passed(PATTERN, "The residuals follow no column of the table, used or not.")
    column, share, _ = max(found, key=lambda trend: trend.share)
    name = column.name if column.name == _PREDICTION else repr(column.name)
    if column.used:
        finding = f"The residuals follow {name}, which explains {share:.0%} of their variance."
        return Check.failed(PATTERN, "under-fit", f"{finding} Give the model room to bend with it.")
    finding = f"The residuals follow {name}, which the model doesn't use."
    advice = f"It explains {share:.0%} of their variance: add it, if it is known when you predict."
    return Check.failed(PATTERN, "fair", f"{finding} {advice}")


def _lack_of_fit(record: FitRecord, level: float) -> Check:
    """Fisher's test: the curve's distance from the replicates' means, against their scatter."""
    data = record.table.data[record.seen]
    if plan.question(data) != LIKE_ROWS:
        return Check.not_run(LACK_OF_FIT, "related rows share errors, so they are no replicates")
    if (replicates := _replicates(data)) is None:
        return Check.not_run(LACK_OF_FIT, "too few rows repeat the same inputs")
    rows, setting = replicates
    residuals, weights = (data.y - record.fitted)[rows, 0] / record.scale, data.weights[rows]
    form = record.forms[0]
    if form and record.assumed is not None and not np.ptp(weights):
        expected = record.assumed[record.seen[rows], 0]
        weights = (expected.min() / expected) ** 2 if expected.min() > 0 else weights
    mass = np.bincount(setting, weights)
    means = np.bincount(setting, weights * residuals) / mass
    pure_dof, lack_dof = len(rows) - len(mass), len(mass) - (form.n_parameters if form else 0)
    pure_error = weights @ (residuals - means[setting]) ** 2 / pure_dof
    if lack_dof < 0.5:
        return Check.not_run(LACK_OF_FIT, "the model has a parameter for each setting")
    lack = mass @ means**2 / lack_dof
    chance = float(fdtrc(lack_dof, pure_dof, lack / (pure_error + 1e-300)))
    total = (lack * lack_dof + pure_error * pure_dof) / (lack_dof + pure_dof)
    if chance >= level or total < max(MARGIN * pure_error, _EXACT * weights.mean()):
        return Check.passed(
            LACK_OF_FIT, "It is as close to the replicates as their scatter allows."
        )
    p = f"p = {chance:.1g}" if chance > 1e-4 else "p < 0.0001"
    text = (
        f"There is lack of fit: it misses the means of the replicates by more than their scatter "
        f"allows ({p}). Try another form, unless the replicates share an error."
    )
    return Check.failed(LACK_OF_FIT, "under-fit" if form else "fair", text)


def _uneven_noise(record: FitRecord, level: float) -> Check:
    """Least squares is held to the noise that it assumed, and other models to their limits."""
    by_limits = record.forms[0] is None and record.deviations is not None
    if not by_limits:
        rows, outputs, expected = record.seen, record.fitted, record.assumed
    else:
        rows, outputs, expected = record.held_out, record.outputs, record.deviations
    data = record.table.data[rows]
    residuals = (data.y - outputs) / record.scale
    if len(rows) < _FEWEST_FOR_NOISE:
        return Check.not_run(NOISE, "there are too few rows to compare the sizes of errors")
    if np.mean(residuals**2) < (_EXACT if record.forms[0] else _NOISE_FREE):
        return Check.not_run(NOISE, "there is next to no noise")
    sizes = np.abs(_standardized(record, residuals, rows, expected)[:, 0])
    columns = [column for column in _columns(record, rows) if column.used]
    columns.append(_Column(_PREDICTION, outputs[:, 0], False, True))
    trends = _trends(columns, np.sqrt(sizes), data, most_shapes=2)
    column, _, chance = min(trends, key=lambda trend: trend.chance)
    ratio = _spread_ratio(column, sizes)
    if chance >= level / len(trends) or ratio < _UNEVEN:
        text = (
            "Its limits follow the size of the noise." if by_limits else "The noise is as assumed."
        )
        return Check.passed(NOISE, text)
    name = column.name if column.name == _PREDICTION else repr(column.name)
    text = f"The noise is uneven: it varies about {ratio:.0f}-fold with {name}"
    if by_limits:
        return Check.failed(NOISE, "fair", f"{text}, beyond what the limits allow for.")
    advice = "Weight the rows by 1/variance, or fit the target's logarithm."
    return Check.failed(NOISE, "fair", f"{text}, so the noisy rows count too much. {advice}")


def _runs(record: FitRecord) -> Check:
    """A series is tested stretch by stretch, so a slow drift shows only in its fit to all rows."""
    on_held_out = _runs_in(record, record.held_out, record.outputs)
    if on_held_out.result == FAILED or record.table.data.order is None:
        return on_held_out
    return _runs_in(record, record.seen, record.fitted)


def _runs_in(record: FitRecord, rows: Array, outputs: Array) -> Check:
    table = record.table[rows]
    times = table.positions if record.times is None else record.times[table.positions]
    ranked = np.argsort(times if table.data.order is None else table.data.order, kind="stable")
    data, outputs = table.data[ranked], outputs[ranked]
    residuals = (data.y - outputs) / record.scale
    if len(data) < FEWEST_FOR_RUNS:
        return Check.not_run(RUNS, "there are too few rows to show runs")
    if np.mean(residuals**2) < (_EXACT if record.forms[0] else _NOISE_FREE):
        return Check.not_run(RUNS, "there is next to no noise")
    if data.order is None and is_sorted_by_target(data.y, outputs):
        return Check.not_run(RUNS, "the rows are sorted by the target")
    if data.order is None and data.groups is not None:  # a group's rows share an error by plan
        residuals = residuals[np.sort(np.unique(data.groups, return_index=True)[1])]
    if not (correlation := shared_error(residuals)):
        return Check.passed(RUNS, "Neighboring rows don't share their errors.")
    text = (
        f"Its errors come in runs (a correlation of {correlation:.2f} between neighboring rows), "
        "so something may drift or have memory. If the rows are a series, refit as new ones "
        "come; for a system with memory, fit with --dynamic."
    )
    return Check.failed(RUNS, "fair", text)


def _columns(record: FitRecord, rows: Array) -> Iterator[_Column]:
    """The inputs, and the other columns but for the plan's groups and copies of the target."""
    table = record.table[rows]
    for column, values in zip(table.inputs, table.data.X.T, strict=True):
        yield _Column(column.name, values, bool(column.categories), True)
    for column, values in zip(table.unused.inputs, table.unused.matrix.T, strict=True):
        known = ~np.isnan(values)
        if column.name == record.group_name or not known.any():
            continue
        if not is_copy(values[known], table.data.y[known]):
            yield _Column(column.name, values, bool(column.categories), False)


def _standardized(
    record: FitRecord, residuals: Array, rows: Array, expected: Array | None
) -> Array:
    """Each over its expected size, and clipped, since a few outliers would pass for a shape."""
    weights = record.table.data.weights[rows]
    has_own_weights = record.forms[0] is not None and record.forms[0].searched
    if np.ptp(weights) and not (record.table.classify or has_own_weights):
        residuals = residuals * np.sqrt(weights / weights.mean())[:, None]
    elif expected is not None and np.median(expected) > 0:
        residuals = residuals / np.maximum(expected[rows] / np.median(expected), 0.01)
    residuals = residuals / (np.abs(residuals).max() or 1.0)
    limit = 3 * np.sqrt(np.mean(residuals**2, axis=0))
    return np.asarray(np.clip(residuals, -limit, limit))


def _trends(
    columns: list[_Column], values: Array, data: Dataset, most_shapes: int = _MOST_SHAPES
) -> list[_Trend]:
    """How far the (n,) values follow each column. Related rows and copies count for less."""
    units = plan.units(replace(data, groups=None))
    worth = min(plan.effective_rows(values, data), units.max() + 1.0) / len(values)
    return [_trend(column, values, worth, most_shapes) for column in columns]


def _trend(column: _Column, values: Array, worth: float, most_shapes: int) -> _Trend:
    """Regress the values on the column's levels, or on a polynomial in its ranks."""
    known = ~np.isnan(column.values)
    levels, level = np.unique(column.values[known], return_inverse=True)
    if len(levels) < 2 or not np.ptp(values[known]):
        return _Trend(column, 0.0, 1.0)
    n, centered = worth * known.sum(), values[known] - values[known].mean()
    if column.categorical:
        explained = np.bincount(level, centered) ** 2 / np.bincount(level)
        dof = len(levels) - 1
    else:
        degree = min(3 + int(n) // _ROWS_A_SHAPE, most_shapes, len(levels) - 1)
        ranks = 2 * (rankdata(level) - 0.5) / len(level) - 1
        explained = (np.linalg.qr(legvander(ranks, degree))[0].T @ centered) ** 2
        # A shape that the model has fitted leaves exactly nothing, and is no chance for a find.
        dof = int(np.sum(explained > 1e-12 * (centered @ centered)))
    left_dof = n - 1 - max(dof, len(explained) - 1)
    if left_dof < 2 or not dof:
        return _Trend(column, 0.0, 1.0)
    left = max(1 - explained.sum() / (centered @ centered), 1e-16)
    chance = fdtrc(dof, left_dof, (1 - left) / dof / (left / left_dof))
    return _Trend(column, 1 - left * (left_dof + dof) / left_dof, float(chance))


def _spread_ratio(column: _Column, sizes: Array) -> float:
    """The largest mean size over the smallest, among the column's levels or thirds."""
    known = ~np.isnan(column.values)
    values = column.values[known]
    part = values if column.categorical else np.floor(3 * (rankdata(values) - 0.5) / len(values))
    part = np.unique(part, return_inverse=True)[1]
    counts = np.bincount(part)
    means = (np.bincount(part, sizes[known]) / counts)[counts >= _FEWEST_FOR_A_SPREAD]
    return float(means.max() / (means.min() + 1e-3 * means.max())) if means.any() else 1.0


def _replicates(data: Dataset) -> tuple[Array, Array] | None:
    """The rows without their copies, and each one's setting, if enough settings were repeated."""
    rows = np.unique(plan.units(replace(data, groups=None)), return_index=True)[1]
    setting = row_groups(data.X[rows])
    repeats = len(rows) - setting.max() - 1
    return (rows, setting) if repeats >= max(_FEWEST_REPEATS, _REPEATED * len(rows)) else None
