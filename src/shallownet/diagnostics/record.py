"""All that is known about a fit when it is judged: its outputs on rows seen and not seen."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shallownet.arrays import Array
from shallownet.diagnostics.rivals import Rivals
from shallownet.families.table.coded_table import CodedTable
from shallownet.fitting.rows import Dataset
from shallownet.functions import Model
from shallownet.validation.classes import ClassRows
from shallownet.validation.plan import Folds


@dataclass(frozen=True)
class KnownForm:
    """What least squares on fixed terms knows of itself.

    Attributes:
        searched: whether a search found the terms, and the scale of the noise.
        claims_a_law: whether the user asked for that search, and so for a law.
    """

    n_parameters: float
    undetermined: tuple[str, ...]
    searched: bool = False
    claims_a_law: bool = False


@dataclass(frozen=True, eq=False)
class FitRecord:
    """Outputs are (rows, k) predictions, or for classes probabilities.

    Attributes:
        table: the rows that were split, with their plan.
        held_out: (m,) rows of the table that were predicted by fits which had not seen them.
        outputs: those predictions.
        guess: the same from the training rows' mean, which for classes is their shares.
        seen: (s,) rows that the model was fitted to.
        fitted: its outputs for those.
        rivals: other models on some of the held-out rows. None if there was no time for them.
        baseline: a linear model's outputs on the held-out rows.
        deviations: (n, k) sizes of error that the model's limits expect at each row of the table.
        assumed: the same, up to a factor, as least squares on a fixed form takes them to be.
        forms: for each target, what its fixed form knows, or None for a flexible model.
        known_groups: where the headline is for new groups, the record on known ones.
        guesses_by_group: whether `guess` is the mean of each row's own group.
        group_name: the column that makes the plan's groups.
        times: when each row of the user's table was taken, if that is known.
    """

    table: CodedTable
    held_out: Array
    outputs: Array
    guess: Array
    seen: Array
    fitted: Array
    rivals: Rivals | None
    baseline: Array | None = None
    deviations: Array | None = None
    assumed: Array | None = None
    forms: tuple[KnownForm | None, ...] = (None,)
    known_groups: "FitRecord | None" = None
    guesses_by_group: bool = False
    group_name: str | None = None
    times: Array | None = None

    def of_target(self, j: int) -> "FitRecord":
        if len(self.table.targets) == 1:
            return self

        def column(values: Array | None) -> Array | None:
            return None if values is None else values[:, [j]]

        rivals = self.rivals and Rivals(self.rivals.rows, [o[:, [j]] for o in self.rivals.outputs])
        return replace(
            self,
            table=self.table.of_target(j),
            outputs=self.outputs[:, [j]],
            guess=self.guess[:, [j]],
            fitted=self.fitted[:, [j]],
            rivals=rivals,
            baseline=column(self.baseline),
            deviations=column(self.deviations),
            assumed=column(self.assumed),
            forms=(self.forms[j % len(self.forms)],),
            known_groups=self.known_groups and self.known_groups.of_target(j),
        )

    def about(self, usual: Array) -> "FitRecord":
        """With targets and outputs as departures from (n, k) values that need no model, as a mean
        curve does. The guess to beat is then that there are none."""
        rivals = self.rivals and Rivals(
            self.rivals.rows, [outputs - usual[self.rivals.rows] for outputs in self.rivals.outputs]
        )
        return replace(
            self,
            table=self.table.with_data(y=self.table.data.y - usual),
            outputs=self.outputs - usual[self.held_out],
            guess=np.zeros(self.guess.shape),
            fitted=self.fitted - usual[self.seen],
            rivals=rivals,
            baseline=None if self.baseline is None else self.baseline - usual[self.held_out],
        )

    @cached_property
    def scale(self) -> float:
        """A single target's spread, which losses are measured against. For classes, 1."""
        y = self.table.data.y[:, 0]
        return 1.0 if self.table.classify else float(np.std(y - y[0]) or max(abs(y[0]), 1.0))

    def losses(self, outputs: Array, rows: Array) -> Array:
        """For a single target, each row's weighted loss: 1 for a wrong class, or else the squared
        error as a share of the target's variance."""
        data = self.table.data[rows]
        if self.table.classify:
            losses = 1.0 * (outputs.argmax(axis=1) != data.y.argmax(axis=1))
        else:
            losses = ((outputs - data.y)[:, 0] / self.scale).clip(-1e100, 1e100) ** 2
        return np.asarray(losses * data.weights / (data.weights.mean() or 1.0))

    def errors(self, outputs: Array) -> Array:
        """Each target's error, for outputs on the held-out rows."""
        return errors_by_target(self.table.data[self.held_out], outputs, self.table.classify)

    def error(self, losses: Array) -> float:
        """The error rate, or the RMSE in the target's units."""
        return float(losses.mean() if self.table.classify else self.scale * losses.mean() ** 0.5)

    @cached_property
    def held_out_losses(self) -> Array:
        return self.losses(self.outputs, self.held_out)

    @cached_property
    def training_losses(self) -> Array:
        return self.losses(self.fitted, self.seen)

    def class_rows(self, model: Model | None = None) -> ClassRows:
        """The held-out rows, by the model's classes or else the table's."""
        data, outputs = self.table.data[self.held_out], self.outputs
        if model is None:
            are_probabilities = not np.isin(outputs, (0, 1)).all()
            return ClassRows(outputs, data.y.argmax(axis=1), data.weights, are_probabilities)
        same = np.asarray(self.table.classes)[:, None] == model.classes
        actual = (data.y @ same).argmax(axis=1)
        return ClassRows(outputs @ same, actual, data.weights, model.probabilities)

    def places(self, rows: Array) -> Array:
        """Where these rows of the table stand among the held-out ones."""
        place = np.zeros(len(self.table), dtype=int)
        place[self.held_out] = np.arange(len(self.held_out))
        return np.asarray(place[rows])


def errors_by_target(data: Dataset, outputs: Array, classify: bool) -> Array:
    """(k,) weighted RMSEs, or (1,) the error rate."""
    if classify:
        wrong = outputs.argmax(axis=1) != data.y.argmax(axis=1)
        return np.array([np.average(wrong, weights=data.weights)])
    residuals = outputs - data.y
    unit = np.abs(residuals).max(axis=0) + 1e-300  # so that the squares can't overflow
    return np.asarray(unit * np.average((residuals / unit) ** 2, 0, data.weights) ** 0.5)


def guesses(data: Dataset, folds: Folds) -> Array:
    """For the folds' test rows, the mean of their training rows."""
    means = [np.average(data.y[train], axis=0, weights=data.weights[train]) for train, _ in folds]
    return np.repeat(means, [len(test) for _, test in folds], axis=0)
