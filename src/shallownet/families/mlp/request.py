"""What a user asks of an MLP fit, and what the fit gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from shallownet.arrays import Array
from shallownet.families.mlp.members import Members
from shallownet.families.mlp.net import Recipe
from shallownet.files import PathLike
from shallownet.fitting.rows import Dataset
from shallownet.fitting.scaling import Scaling
from shallownet.functions import Function
from shallownet.validation.held_out import HeldOut

FIRST_ORDER = ("sgd", "adam")


@dataclass(frozen=True, eq=False)
class Request:
    """Checked settings. None, and "auto" in the recipe, leave a choice to the fit."""

    recipe: Recipe
    hidden: tuple[int, ...] | None
    activation: str
    output: str
    n_nets: int | None
    max_iter: int | None
    batch_size: int | None
    scale: bool
    init: str | Function | Sequence[Any]
    validation_fraction: float | None
    validation: Dataset | None = None
    checkpoint: PathLike | None = None
    other_hidden: tuple[tuple[int, ...], ...] = ()
    directions: tuple[int, ...] = ()
    for_descent: tuple[str, ...] = ()  # given settings that only sgd and adam heed

    @property
    def leaves_the_shape_open(self) -> bool:
        """Whether the nets are the fit's to design, by the evidence and on its own rows."""
        given = self.hidden, self.validation, self.checkpoint, self.recipe.alpha
        usual = self.recipe.solver not in FIRST_ORDER and self.output == "identity" and self.scale
        return usual and isinstance(self.init, str) and all(each is None for each in given)

    @property
    def units(self) -> tuple[str, str, bool, tuple[int, ...]]:
        """The hidden units, the output units, whether the former were left open, and the signs."""
        any_unit = self.activation == "auto"
        return "tanh" if any_unit else self.activation, self.output, any_unit, self.directions


@dataclass(frozen=True, eq=False)
class Trained:
    """Nets in scaled units. Row weights are divided by `unit_weight` before the nets see them."""

    members: Members
    scaling: Scaling
    solver: str
    unit_weight: float
    settled: bool = True  # false while a stream is too short to fix the scaling
    refit: Recipe | None = None  # for the refits that must stand in for its training errors

    def scaled(self, rows: Dataset) -> Dataset:
        return self.scaling.apply(replace(rows, weights=rows.weights / self.unit_weight))

    @property
    def target_spread(self) -> Array:
        targets, k = self.scaling.targets, self.members.nets[0].architecture.sizes[-1]
        return np.ones(k) if targets is None else targets.spread

    def held_out_as(self, replicates: Dataset) -> "Trained":
        """After a fit to the means of replicates: each held-out mean stands for its own rows."""
        held, rows = self.members.held_out, self.scaled(replicates)
        if held is None or held.rows.groups is None or rows.groups is None:
            return self
        place = pd.Index(held.rows.groups).get_indexer(rows.groups)
        known = place >= 0
        held = replace(held[place[known]], rows=rows[known])
        return replace(self, members=replace(self.members, held_out=held))

    def held_out(self) -> HeldOut | None:
        """The members' held-out errors in the user's units, if there are enough."""
        held = self.members.held_out
        if held is None or len(held.rows) < 2:
            return None
        predictions = self.scaling.undo(replace(held.rows, y=held.predictions)).y
        return HeldOut(self.scaling.undo(held.rows), predictions, held.leverage)
