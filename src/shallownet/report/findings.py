"""What a report is written from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from shallownet.arrays import Array
from shallownet.diagnostics import Verdict, judge
from shallownet.diagnostics.record import errors_by_target
from shallownet.diagnostics.samples import checked, checked_held_out, coded_table, take
from shallownet.families.table.estimator import lenient
from shallownet.fitting.checks import check_weights
from shallownet.functions import Model, as_model
from shallownet.functions.classes import class_of_interest
from shallownet.plots.decisions import SMALL_RISK
from shallownet.plots.style import shown_rows
from shallownet.summary import Score, Summary, Undoable
from shallownet.tables.units import labelled
from shallownet.text import cell, figure
from shallownet.validation.classes import ClassRows
from shallownet.validation.verdict import assess


@dataclass(frozen=True, eq=False)
class Findings:
    """A fitted model, its data, and what was learned on the way.

    Attributes:
        model: a Model or fitted shallownet estimator.
        X: (n, d) array or table of the model's inputs.
        y: (n,) or (n, k) targets, or (n,) labels.
        source: the name of the data file.
        command: what reproduces the fit.
        notes: what was done to the data.
        held_out_rows: (m,) positions in X, or None if no rows were held out.
        held_out_predictions: for those rows, from fits that did not see them.
        baseline_error: the held-out RMSE or error rate of a linear model.
        leaderboard: the candidates that were compared.
        history: "loss" and "validation_loss" at each step of training.
        parameters: a formula's parameters.
        effects: an experiment's table of effects.
        effects_text: how to read it.
        contrasts: every effect of an unreplicated two-level design.
        recovery: a calibration's standards, read back.
        verdict: if it is at hand. Otherwise the report judges the held-out predictions.
        formula: what was fitted, such as "y ~ a*x + b".
        residual_deviation: a formula's residual standard deviation.
        sample_weight: (n,) how much each row counts in the errors.
        decisions: what was decided for the user.
        set_aside: positions in X of rows that the fit left out. They are drawn, but don't count.
        held_out_probabilities: (m, classes) for the held-out rows.
        curves: the points of held-out runs, as in `Study.curves`.
    """

    model: Model
    X: Any
    y: Any
    source: str = ""
    command: str = ""
    notes: Sequence[str] = field(default_factory=list)
    held_out_rows: Any = None
    held_out_predictions: Any = None
    baseline_error: float | None = None
    leaderboard: pd.DataFrame | None = None
    history: Mapping[str, Sequence[float]] | None = None
    parameters: pd.DataFrame | None = None
    verdict: Verdict | None = None
    sample_weight: Any = None
    formula: str = ""
    residual_deviation: float | None = None
    decisions: Sequence[Undoable] = ()
    set_aside: Any = ()
    effects: pd.DataFrame | None = None
    effects_text: str = ""
    contrasts: pd.Series | None = None
    recovery: pd.DataFrame | None = None
    held_out_probabilities: Array | None = None
    curves: pd.DataFrame | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "model", as_model(self.model))
        X, y = checked(self.X, self.y, self.classify)
        values = {"X": X, "y": y, "sample_weight": check_weights(self.sample_weight, len(y))}
        if self.held_out_rows is not None or self.held_out_predictions is not None:
            values["held_out_rows"], values["held_out_predictions"] = checked_held_out(
                self.held_out_rows, self.held_out_predictions, y, self.classify
            )
        for name, value in values.items():
            object.__setattr__(self, name, value)

    @property
    def classify(self) -> bool:
        return self.model.classes is not None

    @property
    def validated(self) -> bool:
        return self.held_out_rows is not None

    @cached_property
    def summary(self) -> Summary:
        """The model's own claim if it came with its `verdict`, and else one on the rows at hand."""
        if self.validated and self.verdict is not None and self.model.assessment is not None:
            return Summary(self.model, self.model.assessment, self.decisions)
        table, verdict = coded_table(self.X, self.y, self.classify, self.sample_weight), None
        data, predicted = table.data[self.scored], self.outcomes[1]
        outputs = predicted if table.classes is None else 1.0 * (predicted == table.classes)
        mean = np.tile(np.average(data.y, axis=0, weights=data.weights), (len(data), 1))
        if self.validated:
            held_out = self.held_out_predictions, self.held_out_rows
            verdict = self.verdict or judge(
                self.model, self.X, self.y, *held_out, sample_weight=self.sample_weight
            )
        has_baseline = self.baseline_error is not None and len(self.model.targets) == 1
        claim = assess(
            errors_by_target(data, outputs, self.classify),
            len(data),
            verdict,
            classify=self.classify,
            baseline=np.array([self.baseline_error]) if has_baseline else None,
            guess=errors_by_target(data, mean, self.classify)
            * np.ptp(data.y, axis=0).astype(bool)[: len(table.targets)],
            weighted=bool(np.ptp(data.weights)),
        )
        if self.model.classes is not None:
            claim = replace(claim, classes=self._class_rows.figures(self.model.rule))
        if self.validated:
            return Summary(self.model, claim, self.decisions)
        label = "not validated" if self.parameters is None else "formula fit"
        text = "No rows were held out, so these figures describe the rows that were fitted."
        return Summary(
            self.model, replace(claim, verdict=label, verdict_text=text), self.decisions, "training"
        )

    @property
    def scores(self) -> list[Score]:
        """The summary's, and a formula's residual standard deviation if that was measured."""
        meaning, uncertainty = "residual standard deviation", self.model.uncertainty
        scores, value = self.summary.scores, self.residual_deviation
        if self.parameters is None or uncertainty is None:
            return scores
        if value is None:
            if uncertainty.dof is None or self.verdict:  # calibrated bands hold more than the noise
                return scores
            value = float(np.sqrt(uncertainty.noise_variance(self.model.matrix(self.X)).mean()))
        own = Score(figure(value, unit=self.units[0]), meaning)
        if uncertainty.link_stages:
            own = Score(cell(value), f"{meaning}, on the scale of the formula's left side")
        others = [score for score in scores[1:] if "linear model" not in score.meaning]
        return [scores[0], own, *others] if self.validated else [own, *others[-1:]]

    @property
    def units(self) -> tuple[str, ...]:
        return self.model.target_units or ("",) * len(self.model.targets)

    @property
    def target_labels(self) -> list[str]:
        return list(map(labelled, self.model.targets, self.units))

    @cached_property
    def outcomes(self) -> tuple[Array, Array]:
        """Actual and predicted values, each (m, k): the held-out ones, if there are any."""
        actual = self.y[self.scored]
        predicted = (
            self.held_out_predictions
            if self.validated
            else self.model.predict(take(self.X, self.scored))
        )
        return actual.reshape(len(actual), -1), predicted.reshape(len(actual), -1)

    @cached_property
    def probabilities(self) -> Array | None:
        """(m, classes) for the rows of `outcomes`, if they are known."""
        if self.validated or not (self.classify and self.model.probabilities):
            return self.held_out_probabilities
        return self.model.predict_proba(take(self.X, self.scored))

    @property
    def scored_weights(self) -> Array:
        return np.asarray(self.sample_weight[self.scored])

    @property
    def class_of_interest(self) -> int:
        sizes = (self.y[:, None] == self.model.classes).sum(axis=0)
        return class_of_interest(self.model.classes, self.model.rule, sizes)

    @property
    def is_about_a_risk(self) -> bool:
        """Whether one class is so rare, or so costly, that the error rate says little."""
        model = self.model
        if model.classes is None or not model.probabilities or len(model.classes) != 2:
            return False
        share = np.mean(self.y == model.classes[self.class_of_interest])
        return model.rule is not None or bool(share < SMALL_RISK)

    @cached_property
    def sample(self) -> tuple[Array, Array]:
        """Some of the fitted rows as the model's function takes them, and their targets."""
        return self._coded(self._kept[shown_rows(len(self._kept))])

    @cached_property
    def aside(self) -> tuple[Array, Array]:
        """The same for the rows that were set aside."""
        return self._coded(np.asarray(self.set_aside, dtype=int))

    @property
    def _class_rows(self) -> ClassRows:
        actual, predicted = (labels == self.model.classes for labels in self.outcomes)
        positions = np.where(actual.any(axis=1), actual.argmax(axis=1), -1)
        if self.probabilities is None:
            return ClassRows(1.0 * predicted, positions, self.scored_weights, False)
        return ClassRows(self.probabilities, positions, self.scored_weights)

    @property
    def _kept(self) -> Array:
        return np.setdiff1d(np.arange(len(self.y)), self.set_aside)

    @property
    def scored(self) -> Array:
        """The positions in X of `outcomes`."""
        return np.asarray(self.held_out_rows) if self.validated else self._kept

    def _coded(self, rows: Array) -> tuple[Array, Array]:
        # A row that was set aside may be the only one of its category.
        return lenient(self.model).matrix(take(self.X, rows)), np.asarray(self.y[rows])
