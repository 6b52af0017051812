"""What an MLP fit leaves behind. Each part is made when it is first asked for, since the model
and its intervals cost far more than one row of online learning."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.families.apart import Apart
from shallownet.families.mlp.held_out import by_refits
from shallownet.families.mlp.net import Net
from shallownet.families.mlp.request import Request, Trained
from shallownet.families.mlp.summary import describe
from shallownet.fitting.estimator import DeferredModel, Schema
from shallownet.fitting.monitor import Stop
from shallownet.fitting.rows import Dataset
from shallownet.functions import Model
from shallownet.functions.uncertainty import committee_uncertainty
from shallownet.validation.calibrator import calibrated
from shallownet.validation.held_out import HeldOut


@dataclass(frozen=True, eq=False)
class Outcome:
    """`rows` are training rows for the calibration."""

    trained: Trained
    schema: Schema
    stop: Stop
    huber: bool
    rows: Dataset | None
    apart: Apart | None = None

    @classmethod
    def of(
        cls, trained: Trained, schema: Schema, request: Request, rows: Dataset | None = None
    ) -> "Outcome":
        stop = request.recipe.deadline.check() or trained.members.nets[0].stop
        assert stop is not None
        if stop.reason == "max_iter" and request.max_iter is None and "limit" in stop.message:
            stop = Stop("max_iter", "more would hardly help on this data")
        return cls(trained, schema, stop, request.recipe.loss == "huber", rows)

    @property
    def lead(self) -> Net:
        return self.trained.members.nets[0]

    @cached_property
    def history(self) -> dict[str, list[float]]:
        return {
            "loss": [self._unit * loss for loss in self.lead.losses],
            "validation_loss": [self._unit * loss for loss in self.lead.validation_losses],
        }

    @property
    def loss(self) -> float:
        return self._unit * self.lead.final_loss

    @property
    def held_out_errors(self) -> Array:
        """(k,) mean squares in standard units, or NaN if no rows were held out."""
        held, k = self.trained.members.held_out, len(self.schema.target_names)
        return np.full(k, np.nan) if held is None else np.mean(held.residuals**2, axis=0)

    @cached_property
    def plain(self) -> Model:
        """The model, with no need of intervals."""
        if self.apart is not None:
            return self.apart.model
        if self.lead.architecture.output == "softmax":
            loss = f"log loss of {self.loss:.4g}"
        elif self.huber:
            loss = f"mean absolute error of {self.loss:.4g}"
        else:
            loss = f"training RMSE of {self.loss**0.5:.4g}"
        trained, classifies = self.trained, self.schema.classes is not None
        return self.schema.model(
            trained.scaling.wrap(trained.members.function(normalized=classifies)),
            describe(trained, self.stop, loss),
            probabilities=classifies,
        )

    @cached_property
    def deferred(self) -> DeferredModel:
        if self.schema.classes is not None or self.apart is not None:
            return DeferredModel(self.plain)
        if (held := self.trained.held_out()) is None:
            return DeferredModel(self.plain)
        calibrate = partial(_calibrated, self.trained, self.rows)
        return DeferredModel(_with_disagreement(self.plain, held), calibrate)

    @cached_property
    def _unit(self) -> float:
        """From a loss on scaled targets to one in the user's units."""
        return float(np.mean(self.trained.target_spread ** (1 if self.huber else 2)))


def _with_disagreement(model: Model, held: HeldOut) -> Model:
    """Rough intervals: constant noise, and the nets' disagreement as the doubt about the curve."""
    noise = np.mean(held.residuals**2, axis=0) / (1 + held.leverage.mean(axis=0))
    return replace(model, uncertainty=committee_uncertainty(model.function, noise))


def _calibrated(trained: Trained, rows: Dataset | None, model: Model) -> Model:
    if trained.refit is not None and rows is not None:
        with suppress(InputError):  # too few separate rows to hold any out
            errors = by_refits(trained.members.nets[0], trained.scaled(rows), trained.refit)
            trained = replace(trained, members=replace(trained.members, held_out=errors))
    held = trained.held_out()
    assert held is not None
    return calibrated(_with_disagreement(model, held), held, rows or held.rows)
