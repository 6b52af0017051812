"""Two ways to learn a curve: with the position as an input, or by its principal components."""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from math import comb
from typing import Any

import numpy as np
from sklearn.base import clone

from shallownet.arrays import Array
from shallownet.families.candidate import Candidate, Risk
from shallownet.families.curves.runs import Curves
from shallownet.families.linear.estimator import LeastSquares
from shallownet.families.mlp.estimator import MLPRegressor
from shallownet.families.rbf.estimator import RBFRegressor
from shallownet.families.table.coded_table import CodedTable
from shallownet.families.table.coding import described
from shallownet.families.table.fit import Fitted, train_on_features, transformed_back
from shallownet.families.table.transforms import TRANSFORMS
from shallownet.fitting.monitor import Deadline
from shallownet.functions import Activation, Affine, Encode, Function, Model, Polynomial, Select
from shallownet.functions.combinators import joined

# A net learns from this many points of each run, within these totals. Neighboring points say much
# the same, and with fewer of them it can take more steps.
_POINTS_A_RUN = 20
_FEWEST_POINTS = 1600
_MOST_POINTS = 5000
#: Deep and narrow nets follow a feature that moves along the axis best.
_DEPTH = 4
_STARTS, _TRIAL_STEPS, _ONE_KEPT_IN = 2, 40, 8
_STEPS = 330
_FURTHER_STEPS = 120
_TOLERANCE = 0.01  # of the loss, within the patience: less is a net that has reached the noise
_PATIENCE = 30
#: The components between these cuts share a model. The later ones are rougher, and matter less.
_CUTS = (0, 1, 2, 4, 8, 16, 32)
_NEGLIGIBLE = 1e-9  # of the first component's size
_TERMS_A_RUN = 0.5


@dataclass(frozen=True)
class WithPosition(Candidate):
    """A network of the inputs and the position."""

    curves: Curves = field(kw_only=True)

    def further(self, earlier: Fitted, table: CodedTable, turn: float, limit: Deadline) -> Fitted:
        estimator = deepcopy(earlier.estimator)
        estimator.set_params(warm_start=True, max_iter=_FURTHER_STEPS, max_time=limit.left)
        return self._on_runs(estimator, self.curves.runs_in(table), turn)

    def _fit(self, estimator: Any, table: CodedTable, rows: Array | slice) -> Fitted:
        runs, deadline = self.curves.runs_in(table, rows), Deadline(estimator.max_time)
        # Each fold starts from other weights, so that their nets make a committee.
        seed = estimator.random_state + int(runs @ runs)
        starts = [
            clone(estimator).set_params(random_state=(seed + i) % 2**32) for i in range(_STARTS)
        ]
        best = min(starts, key=lambda start: self._tried(start, runs, deadline))
        best.set_params(warm_start=True, max_iter=estimator.max_iter, max_time=deadline.left)
        return self._on_runs(best, runs, 0.0)

    def _tried(self, start: Any, runs: Array, deadline: Deadline) -> float:
        """Takes the first steps, and returns the error on runs that were kept from them. Now and
        then a start learns its runs by heart, which its training error doesn't show."""
        kept = runs[::_ONE_KEPT_IN]
        start.set_params(max_iter=_TRIAL_STEPS, max_time=deadline.share(0.2).left)
        fitted = self._on_runs(start, np.setdiff1d(runs, kept) if len(runs) > 1 else runs, 0.0)
        points = self.curves.points.data[self.curves.some_points(kept, _FEWEST_POINTS)]
        return float(np.mean(np.abs(fitted.model.function(points.X) - points.y)))

    def _on_runs(self, estimator: Any, runs: Array, shift: float) -> Fitted:
        count = int(np.clip(_POINTS_A_RUN * len(runs), _FEWEST_POINTS, _MOST_POINTS))
        points = self.curves.some_points(runs, count, shift)
        return train_on_features(
            estimator, self.curves.points, points, self.curves.point_features, self.transform
        )


@dataclass(frozen=True)
class OnComponents(Candidate):
    """curve = the mean curve + Σ score(inputs) · component(position), with models of the scores."""

    curves: Curves = field(kw_only=True)

    def _fit(self, estimator: Any, table: CodedTable, rows: Array | slice) -> Fitted:
        curves, d = self.curves, len(table.inputs)
        wide = curves.wide[curves.runs_in(table, rows)]
        values = TRANSFORMS[self.transform].forward(wide.data.y)
        mean = values.mean(axis=0)
        left, sizes, components = np.linalg.svd(values - mean, full_matrices=False)
        count = int(np.clip(np.sum(sizes > _NEGLIGIBLE * sizes[0]), 1, _CUTS[-1]))
        cuts = [cut for cut in _CUTS if cut < count]
        fits = []
        for block in np.split(left[:, :count] * sizes[:count], cuts[1:], axis=1):
            names = tuple(f"score {j + 1}" for j in range(block.shape[1]))
            scores = replace(wide.with_data(y=block), targets=names, flat=False)
            fits.append(
                train_on_features(clone(estimator), scores, slice(None), curves.run_features)
            )
        settings = Function(d, (Select(np.delete(np.arange(d), curves.column)),))
        shapes = _interpolated(d, curves, np.vstack([components[:count], mean]))
        pairs = np.hstack([np.eye(count + 1, count), np.eye(count + 1)])
        function = joined(
            settings.then(*joined(*(fit.model.function for fit in fits)).stages), shapes
        ).then(Polynomial(pairs), Affine(np.ones((count + 1, 1)), np.zeros(1)))
        text = f"{count} principal components of the curves, each predicted by {self.family}"
        model = Model(
            function,
            described(table.inputs, table.data[rows]),
            table.targets,
            table.by_name,
            description=text,
            holds_rows=any(fit.model.holds_rows for fit in fits),
        )
        if self.transform != "none":
            model = transformed_back(model, self.transform, table.data[rows])
        return Fitted([fit.estimator for fit in fits], model)


def _interpolated(d: int, curves: Curves, values: Array) -> Function:
    """(shapes, knots) values, joined by straight lines along the position."""
    knots = curves.knots
    bends = np.diff(np.diff(values.T, axis=0) / np.diff(knots)[:, None], axis=0, prepend=0)
    stages = (
        Select(np.array([curves.column])),
        Encode(np.median(knots)[None], np.zeros(1)),
        Affine(np.ones((1, len(bends))), -knots[:-1]),
        Activation("relu"),
        Affine(bends, values[:, 0]),
    )
    return Function(d, stages)


def curve_candidates(curves: Curves) -> list[Candidate]:
    """The linear baseline comes first."""
    n_runs, d = curves.wide.data.X.shape
    shapes = [("linear", "linear", 1, Risk.LINEAR)]
    for degree in 2, 3:
        if comb(d + degree, degree) <= _TERMS_A_RUN * n_runs:
            shapes.append((f"poly on components (degree {degree})", "poly", degree, Risk.FEW_TERMS))
    found: list[Candidate] = [
        OnComponents(name, family, LeastSquares(degree, "loo"), risk, curves=curves)
        for name, family, degree, risk in shapes
    ]
    width = int(np.clip(round(2 * (n_runs * d) ** 0.25), 8, 12))
    net = MLPRegressor(
        (width,) * _DEPTH, n_nets=1, max_iter=_STEPS, tol=_TOLERANCE, n_iter_no_change=_PATIENCE
    )
    traits: dict[str, Any] = {"costly": True, "blends": True}
    traits |= {"risk": Risk.LEVELS_OFF, "curves": curves}
    return [
        *found,
        OnComponents("rbf on components", "rbf", RBFRegressor(), **traits),
        WithPosition("mlp with the position", "mlp", net, goes_on=True, **traits),
    ]
