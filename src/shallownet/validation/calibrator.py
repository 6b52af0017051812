"""The one calibrator: held-out errors become intervals, in the same way for every family.

A family supplies a rough Uncertainty, whose curve variance over its constant noise variance is
the *leverage*. The calibrator keeps that shape, and learns the rest:

    deviation² = noise(x)² · (1 + leverage(x)) + what distance from the data and gaps add

The multipliers are quantiles of the held-out errors, each over its own deviation.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import chdtri, chndtrix, ndtri, stdtrit

from shallownet.arrays import Array
from shallownet.fitting.rows import Dataset, Rows
from shallownet.functions import (
    Activation,
    Affine,
    Encode,
    Function,
    Model,
    Polynomial,
    Power,
    Scale,
    Uncertainty,
)
from shallownet.functions.combinators import constant, joined, summed
from shallownet.functions.uncertainty import squared_excess, t_quantile, times
from shallownet.validation import noise, plan
from shallownet.validation.held_out import HeldOut, center_of, cross_validated
from shallownet.validation.replicates import with_replicates
from shallownet.validation.support import variance_of_gaps, with_gaps, with_support

#: More rows than this add nothing to a calibration.
MOST_ROWS = 4000
_FEWEST_TO_DOUBT = 12  # fewer rows can't contradict the textbook's assumptions
_FEWEST_FOR_SKEW = 200  # each tail then has five rows beyond its 95% limit
_MOST_LEVELS = 400
_RELATED = 0.7  # rows are related if they count as less than this share of their number
_NEGLIGIBLE_WEIGHT = 1e-3  # of the weight that is usual at the same inputs
_EXACT = 1e-11  # residuals this small, relative to the target, are rounding


def calibrated(
    model: Model,
    held: HeldOut | None,
    training: Dataset,
    *,
    known_form: bool = False,
    textbook: bool = False,
) -> Model:
    """The model with intervals that hold on rows like the held-out ones.

    Args:
        known_form: the curve's form is trusted beyond the data, as a line's or a formula's is.
        textbook: keep the model's t interval, if the errors agree with constant Gaussian noise.
    """
    if held is not None:
        held = held[np.isfinite(held.residuals + held.leverage).all(axis=1)]
    if held is None or len(held.rows) < 2:
        return replace(model, uncertainty=model.uncertainty if textbook else None)
    held = held[np.sort(np.random.default_rng(0).permutation(len(held.rows))[:MOST_ROWS])]
    if not textbook and (unit := plan.units(held.rows)).max() + 1 < len(unit):
        held = replace(held, rows=replace(held.rows, groups=unit))  # copies count once
    return _Calibration(model, held, training, known_form, textbook).model()


def calibrated_by_refits(model: Model, estimator: Any, data: Dataset) -> Model:
    """For a family without held-out errors of its own: `estimator` is trained again on folds."""
    return calibrated(model, cross_validated(estimator, model, data), data)


def least_squares_intervals(model: Model, data: Dataset, mean_weight: float, refit: Any) -> Model:
    """For a fit with a t interval. It stays unless the rows or the residuals contradict it.

    `data` holds the targets on the scale on which the noise enters. If the rows turn out to be
    related, the estimator `refit` is cross-validated. None takes them as independent.
    """
    if model.uncertainty is None or len(data) < _FEWEST_TO_DOUBT:
        return with_gaps(with_support(model, data.X), data.X)
    held = HeldOut.one_at_a_time(model, data, mean_weight)
    if np.abs(held.residuals).max() <= _EXACT * np.abs(data.y).max():
        return with_gaps(with_support(model, data.X), data.X)
    if refit is not None:
        data = with_replicates(data, held.residuals)
        independent = min(plan.effective_rows(column, data) for column in held.residuals.T)
        if independent < _RELATED * len(data):
            return calibrated(model, cross_validated(refit, model, data), data, known_form=True)
    return calibrated(model, replace(held, rows=data), data, known_form=True, textbook=True)


def calibration_rows(rows: Rows) -> Dataset:
    """Enough of the rows to calibrate on later, copied since the user may overwrite theirs."""
    return rows.sample(MOST_ROWS, np.random.default_rng(0)).copy()


@dataclass(frozen=True, eq=False)
class _Target:
    """One target's noise: `log_size` takes the variables, and `scores` are standardized errors."""

    log_size: Function
    varies: bool
    unevenly_weighted: bool
    scores: Array
    deviations: Array
    n_effective: float
    textbook: bool


class _Calibration:
    def __init__(
        self,
        model: Model,
        held: HeldOut,
        training: Dataset,
        known_form: bool,
        textbook: bool,
    ) -> None:
        self.rough, self.held, self.training = model, held, training
        self.known_form, self.textbook = known_form, textbook
        self.center = center_of(model)
        d, k = self.center.n_inputs, self.center.n_outputs
        typical = np.array([each.typical or 0.0 for each in model.inputs])
        self.filled = Function(d, (Encode(typical, np.zeros(d)),))
        levels = np.array([0] * k + [len(each.categories) for each in model.inputs])
        fitted, weights = self.center(held.rows.X), held.rows.weights
        self.seen = weights @ (held.rows.y - fitted) ** 2 / (weights @ held.residuals**2 + 1e-300)
        # Where a curve is flat, leaving a row out moves it by that row's own error, from which the
        # noise could be told. Where it follows its rows closely, its fitted values do the same.
        predictions = np.where(self.seen > 0.6, fitted, held.predictions)
        values = np.hstack([predictions, self.filled(held.rows.X)])
        self.variables = noise.Variables(values, levels, k)
        self.gaps = variance_of_gaps(self.center, training.X) if model.fills_gaps else None

    def model(self) -> Model:
        model, k = self.rough, self.center.n_outputs
        targets = [self._target(j) for j in range(k)]
        bounds = tuple(self._bounds(j, each) for j, each in enumerate(targets))
        bounds = bounds if any(each != (None, None) for each in bounds) else ()
        model = with_support(model, self.training.X)
        textbook = all(each.textbook for each in targets)
        if textbook and not any(each.varies or each.unevenly_weighted for each in targets):
            assert model.uncertainty is not None
            noise_variance = model.uncertainty.noise_variance
            terms = [model.uncertainty.curve_variance]
        else:
            noise_variance = self._noise_variance(targets)
            terms = self._curve_variance(noise_variance, textbook, any(e.varies for e in targets))
            if not textbook and (share := self._share_of_the_curve()).any():
                terms.append(noise_variance.then(Scale(0 * share, share, 0 * share)))
                noise_variance = noise_variance.then(Scale(0 * share, 1 - share, 0 * share))
        terms += [self.gaps] if self.gaps else []
        terms += [] if self.known_form else self._remoteness(model)
        curve = summed(*terms) if terms else constant(self.center.n_inputs, np.zeros(k))
        uncertainty = Uncertainty(noise_variance, curve, bounds=bounds)
        if model.uncertainty is not None:
            rough = model.uncertainty
            uncertainty = replace(uncertainty, dof=rough.dof, link_stages=rough.link_stages)
        if not textbook:
            size = int(min(*(len(each.scores) for each in targets), _MOST_LEVELS))
            tables = np.array([_multipliers(each, size) for each in targets])
            uncertainty = replace(uncertainty, below=tables[:, 0].T, above=tables[:, 1].T)
        return replace(model, uncertainty=uncertainty)

    def _target(self, j: int) -> _Target:
        rows, growth = self.held.rows, np.sqrt(1 + self.held.leverage[:, j])
        residuals, variables = self.held.residuals[:, j], self.variables
        counts, weighted = self._rows_that_count(j)
        if not counts.all():
            rows, growth, residuals = rows[counts], growth[counts], residuals[counts]
            variables = noise.Variables(variables.values[counts], variables.levels, rows.y.shape[1])
        unit = max(float(np.abs(residuals / growth).max()), 1e-150)
        sizes = np.abs(residuals / growth) / unit + 1e-12
        n_effective = plan.effective_rows(residuals / growth / unit, rows)
        trends, logs = [], np.zeros(len(rows))
        if weighted and noise.misfit(sizes, weighted.values[counts]) < noise.misfit(sizes, logs):
            trends, logs = [weighted.function], weighted.values[counts]
        part = plan.parts(replace(rows, y=sizes[:, None]), 5, False, np.random.default_rng(0))
        learned = noise.trend_of_residuals(variables, j, sizes * np.exp(-logs), part, n_effective)
        if learned:
            trends, logs = [*trends, learned.function], logs + learned.values
        level = np.log(unit) + np.log(np.mean((sizes * np.exp(-logs)) ** 2)) / 2
        deviations = np.exp(logs + level) * growth
        if self.gaps is not None:
            deviations = np.hypot(deviations, np.sqrt(self.gaps(rows.X)[:, j]))
        scores = residuals / deviations
        log_size = summed(*trends, constant(variables.values.shape[1], np.array([level])))
        # Weights that the inputs don't explain: the noise is that of a row of any such weight.
        uneven = not trends and (rows.weights.std() > 0.1 * rows.weights.mean() or not counts.all())
        gaussian = _looks_gaussian(scores) or (
            uneven and _looks_gaussian(scores * rows.weights**0.5)
        )
        textbook = self.textbook and not learned and gaussian
        everywhere = np.interp(np.arange(len(counts)), np.flatnonzero(counts), deviations)
        return _Target(log_size, bool(trends), uneven, scores, everywhere, n_effective, textbook)

    def _rows_that_count(self, j: int) -> tuple[Array, noise.Trend | None]:
        """A new row is taken to have a weight that is usual at its inputs."""
        weights = self.held.rows.weights
        trend = noise.trend_of_weights(self.variables, j, weights)
        relative = weights * np.exp(2 * trend.values) if trend else weights
        return relative >= _NEGLIGIBLE_WEIGHT * np.quantile(relative, 0.8), trend

    def _noise_variance(self, targets: list[_Target]) -> Function:
        logs = joined(*(each.log_size for each in targets))
        variance = logs.then(
            Affine(2 * np.eye(len(targets)), np.zeros(len(targets))), Activation("exp")
        )
        if not any(each.varies for each in targets):
            return constant(self.center.n_inputs, variance(self.variables.values[:1])[0])
        return joined(self.center, self.filled).then(*variance.stages)

    def _curve_variance(
        self, noise_variance: Function, textbook: bool, varies: bool
    ) -> list[Function]:
        rough, k = self.rough.uncertainty, self.center.n_outputs
        if rough is None:
            return []
        if textbook:
            return [rough.curve_variance]
        size = rough.noise_variance(self.training.X[:1])[0]
        gain = np.divide(1.0, size, out=np.zeros(k), where=size > 1e-300)
        leverage = rough.curve_variance.then(Scale(np.zeros(k), gain, np.zeros(k)))
        local = joined(noise_variance, leverage).then(Polynomial(np.hstack([np.eye(k)] * 2)))
        # Least squares carries the errors of its noisy rows to where the rows are quiet.
        return [local, rough.curve_variance] if self.textbook and varies else [local]

    def _share_of_the_curve(self) -> Array:
        """(k,) shares of the noise that are really the curve's own error, beyond its leverage.

        A fit's variance lowers its training error by as much as it raises the held-out one. Half
        as much again is allowed for its bias.
        """
        least = min((self.center.n_inputs + 1) / len(self.training), 0.5)
        share = np.maximum(0.75 * (1 - self.seen), least)
        leverage = np.median(self.held.leverage, axis=0)
        return np.asarray(np.maximum(share * (1 + leverage) - leverage, 0.0))

    def _remoteness(self, model: Model) -> list[Function]:
        """Away from the data, the curve may have moved by the target's spread for each width of
        the ranges, or each standard deviation of the inputs, that it has been left behind. Far
        out that says only "unknown", so it then grows as a logarithm."""
        distances = [squared_excess(model.inputs), model.support and model.support.then(Power(2))]
        known = [each for each in distances if each]
        if not known:
            return []
        squared = summed(*known).then(Activation("sqrt"), Activation("asinh"), Power(2))
        return [times(squared, self.training.y.var(axis=0))]

    def _bounds(self, j: int, target: _Target) -> tuple[float | None, ...]:
        """0, and 1 or 100 for shares, where the rows keep to a bound that noise would have crossed,
        or crowd against it as lengths, prices and counts do."""
        y, predictions = self.training.y[:, j], self.held.predictions[:, j]
        if self.rough.uncertainty and self.rough.uncertainty.link_stages:
            return None, None
        scores = np.sort(np.abs(target.scores))

        def is_bound(value: float) -> bool:
            room = np.abs(predictions - value) / target.deviations
            crossings = np.sum(1 - np.searchsorted(scores, room) / len(scores)) / 2
            crowds = abs(y.mean() - value) < 1.5 * y.std() and len(y) >= 30
            return bool(crossings >= 3 or (crowds and not target.textbook))

        if y.min() < 0 or not y.any():
            return None, None
        top = next((each for each in (1.0, 100.0) if y.max() <= each), None)
        # Limits of a quantity that is never 0 stay above it.
        least = float(y.min() / 1000) if is_bound(0.0) else None
        return least, top if top and y.max() > 0.8 * top and is_bound(top) else None


def _looks_gaussian(scores: Array) -> bool:
    """Jarque and Bera's test, at a level that leaves room for its slow convergence."""
    z = (scores - scores.mean()) / (scores.std() + 1e-300)
    statistic = len(z) * (np.mean(z**3) ** 2 / 6 + (np.mean(z**4) - 3) ** 2 / 24)
    return bool(statistic < chdtri(2, 1e-4))


def _multipliers(target: _Target, size: int) -> tuple[Array, Array]:
    """Those of the lower and the upper limit, at the levels 1 / (size + 1) to size / (size + 1)."""
    scores, n = target.scores, target.n_effective
    # Among independent scores, the one of rank level·(count + 1) has that level.
    levels = np.arange(1, size + 1) / (size + 1)
    ranks = np.minimum(levels * (len(scores) + 1) / len(scores), 1.0)
    both = np.quantile(np.abs(scores), ranks, method="interpolated_inverted_cdf")
    if n < _RELATED * len(scores):
        # A few groups or stretches may have missed the tails, which Student's t then supplies.
        tails = (1 + levels) / 2
        spread = scores.std() * np.sqrt(1 + 1 / n) * stdtrit(n - 1, tails) / ndtri(tails) + 1e-300
        folded = spread * np.sqrt(
            chndtrix(levels, 1, np.minimum(abs(scores.mean()) / spread, 30) ** 2)
        )
        return (np.maximum(both, folded),) * 2
    beyond = scores[np.abs(scores) > np.quantile(np.abs(scores), 0.9)]
    lopsided = abs(np.sign(beyond).sum()) > t_quantile(0.98, None) * np.sqrt(len(beyond))
    if n < _FEWEST_FOR_SKEW or not lopsided:
        return both, both
    tails = (1 + levels) / 2
    below, above = (np.quantile(side * scores, tails, method="weibull") for side in (-1, 1))
    return below, above
