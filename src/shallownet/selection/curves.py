"""A curve's claim rests on whole runs: every point of each run that the race held out."""

from dataclasses import dataclass, replace

import numpy as np

from shallownet.arrays import Array
from shallownet.diagnostics.rivals import flexible_residuals
from shallownet.families.curves.runs import Curves
from shallownet.fitting.monitor import Deadline
from shallownet.functions import Function, Model
from shallownet.validation.verdict import pooled

#: The race scores and calibrates on so many points.
RACE_POINTS = 3000
_MOST_HELD_OUT = 100_000  # points
_TESTED_POSITIONS = 5
_TIE = 1.03  # the ratio of two errors that count as equal
_EXACT = 1e-3  # of the curves' spread: smaller errors count as equal too
_SPOILED = 3.0
_OWN_OFFSETS = 0.25  # of the variance between runs
_BEYOND_CHANCE = 3.5  # standard errors of a correlation


@dataclass(frozen=True, eq=False)
class HeldOutCurves:
    """Points, with their predictions by fits that had not seen their runs.

    Attributes:
        points: (m,) rows of `curves.points`.
        folds: the runs that were trained on and tested.
    """

    curves: Curves
    points: Array
    predictions: Array
    folds: list[tuple[Array, Array]]

    @classmethod
    def of(
        cls, curves: Curves, folds: list[tuple[Array, Array]], fits: list[Function]
    ) -> "HeldOutCurves":
        """From the race's folds of points, and the choice as it was fitted to each."""
        most = max(_MOST_HELD_OUT * len(curves.by_run) // (len(curves.run) * len(folds)), 1)
        runs = [(np.unique(curves.run[a]), np.unique(curves.run[b])[:most]) for a, b in folds]
        points = [np.concatenate([curves.by_run[run] for run in test]) for _, test in runs]
        X = curves.points.data.X
        predictions = [fit(X[own])[:, 0] for fit, own in zip(fits, points, strict=True)]
        return cls(curves, np.concatenate(points), np.concatenate(predictions), runs)

    @property
    def residuals(self) -> Array:
        return np.asarray(self.curves.points.data.y[self.points, 0] - self.predictions)

    @property
    def error(self) -> float:
        weights = self.curves.points.data.weights[self.points]
        return float(np.average(self.residuals**2, weights=weights) ** 0.5)

    def errors_at(self, positions: Array) -> Array:
        """The RMSE of the points that are nearest to each of these positions."""
        ranked = np.argsort(positions)
        middles = (positions[ranked][1:] + positions[ranked][:-1]) / 2
        nearest = ranked[np.searchsorted(middles, self.curves.places[self.points])]
        weights = self.curves.points.data.weights[self.points]
        mass, squares = (
            np.bincount(nearest, weights * values, len(positions))
            for values in (1.0, self.residuals**2)
        )
        return np.asarray(np.sqrt(np.where(mass > 0, squares / (mass + 1e-300), self.error**2)))

    def by_run(self, values: Array) -> list[Array]:
        """(m,) values of the points, run by run."""
        return np.split(values, 1 + np.flatnonzero(np.diff(self.curves.run[self.points])))


def for_whole_curves(model: Model, held: HeldOutCurves) -> Model:
    """With the error of all points, where it lies, and a band that holds whole curves."""
    model, claim = _with_band(model, held), model.assessment
    assert claim is not None
    knots, name = held.curves.knots, model.inputs[held.curves.column].name
    errors = held.errors_at(knots)
    least, most = (
        f"{errors[j]:.3g} at {name} {knots[j]:g}" for j in (errors.argmin(), errors.argmax())
    )
    claim = replace(
        claim,
        error=held.error,
        errors=(held.error,),
        n_rows=len(held.points),
        reason=f"{claim.reason} Along the curve it ranges from {least} to {most}.",
    )
    return replace(model, assessment=claim)


def _with_band(model: Model, held: HeldOutCurves) -> Model:
    """Each run scores its largest error, in the deviations that the limits expect there."""
    if model.uncertainty is None:
        return model
    deviations = model.uncertainty.deviation()(held.curves.points.data.X[held.points])[:, 0]
    scores = np.abs(held.residuals) / (deviations + 1e-300)
    band = np.sort([own.max() for own in held.by_run(scores)])
    return replace(model, uncertainty=replace(model.uncertainty, band=band))


def against_separate_targets(held: HeldOutCurves, deadline: Deadline) -> tuple[float, float] | None:
    """The curve's error at a few positions, and that of an RBF network for each of them alone.
    None if the curve does worse, or if it spoils the position that it finds hardest."""
    curves, errors = held.curves, held.errors_at(held.curves.knots)
    spaced = (np.arange(_TESTED_POSITIONS) + 0.5) * len(errors) // _TESTED_POSITIONS
    tested, alone = [*spaced.astype(int), int(errors.argmax())], []
    for j in tested:
        table = replace(curves.wide.with_data(y=curves.wide.data.y[:, [j]]), flat=True)
        residuals = next(flexible_residuals(table, held.folds, deadline), None)
        alone.append(np.inf if residuals is None else pooled(residuals[:, 0]))
    ours, theirs = pooled(errors[tested[:-1]]), pooled(alone[:-1])
    exact = _EXACT * pooled(curves.wide.data.y.std(axis=0))
    as_good = errors[tested[:-1]] <= _SPOILED * np.array(alone[:-1]) + exact
    # Its worst position is no loss if that is still better than the separate models' usual one.
    spoiled = errors.max() > max(_SPOILED * alone[-1], theirs) + exact or as_good.mean() < 0.5
    return None if spoiled or ours > _TIE * theirs + exact else (ours, theirs)


def share_left_to_runs(held: HeldOutCurves, numbers: Array | None) -> float | None:
    """The share of the variance between curves that lies in offsets which the inputs don't
    explain. None if it is so large that a run's label is worth knowing, or if the offsets follow
    the runs' (n,) `numbers`, which are then a quantity."""
    offsets = np.array([own.mean() for own in held.by_run(held.residuals)])
    share = float(np.mean(offsets**2) / (held.curves.wide.data.y.var(axis=0).mean() + 1e-300))
    if numbers is not None and np.ptp(offsets) and share > _EXACT**2:
        labels = [own[0] for own in held.by_run(numbers[held.points])]
        if abs(np.corrcoef(labels, offsets)[0, 1]) * len(offsets) ** 0.5 > _BEYOND_CHANCE:
            return None
    return share if share < _OWN_OFFSETS else None
