"""Errors to calibrate the intervals with, where no search has supplied them."""

from dataclasses import replace

import numpy as np

from shallownet.arrays import Array
from shallownet.families.mlp import policy
from shallownet.families.mlp.members import Members, errors_of, held_out_of
from shallownet.families.mlp.net import Net, Recipe
from shallownet.families.mlp.training import Run
from shallownet.fitting.monitor import Deadline
from shallownet.fitting.rows import Dataset
from shallownet.validation import plan
from shallownet.validation.cross_validation import FoldFit, held_out_rows, on_every_fold
from shallownet.validation.held_out import HeldOut

_MOST_ROWS = 2000
_FOLDS = 5
_ENOUGH_ROWS = 100  # in a table of this many, one fold serves


def on_rows(members: Members, rows: Dataset, freedom: float = 1.0) -> HeldOut:
    errors = np.array([errors_of(net, rows) for net in members.nets])
    return held_out_of(rows, errors / freedom, members.weights)


def in_training(
    members: Members, data: Dataset, n_rows: int, rng: np.random.Generator
) -> tuple[HeldOut, bool]:
    """Training errors, enlarged as leaving a row out would, and whether they can be trusted."""
    lead, rows = members.nets[0], data.sample(_MOST_ROWS, rng)
    freedom = 1 - (lead.determined or lead.theta.size) / (n_rows * data.y.shape[1])
    errors = on_rows(members, rows, max(freedom, 0.5))
    # Tiny errors mean precise data only if the net could not have met noise as well.
    tiny = np.abs(errors.residuals).mean() <= 1e-3 * rows.y.std()
    return errors, bool(freedom >= 0.95 or (tiny and freedom > 0.5 and len(data) > 200))


def by_refits(lead: Net, data: Dataset, recipe: Recipe) -> HeldOut:
    """The errors of new nets like the leading one, on enough of the plan's folds."""
    rng = np.random.default_rng(lead.seed)
    folds = plan.folds(data, _FOLDS, False, rng)[: -(-_ENOUGH_ROWS // len(data))]
    steps = min(lead.n_steps, policy.NOISY_STEPS * policy.pace(recipe.solver))

    def refit(train: Array, test: Array, deadline: Deadline) -> FoldFit:
        start = Net.new(lead.architecture, recipe, np.random.default_rng([lead.seed, test[0]]))
        rules = replace(recipe, deadline=deadline, checkpoints=None)
        net = Run(start, plan.pooled(data[train]), rules, steps, must_step=True)()
        return FoldFit(net, errors_of(net, data[test]))

    errors = on_every_fold("refit", refit, folds, recipe.n_jobs).outputs()
    return held_out_of(data[held_out_rows(folds)], errors[None], np.ones(1))
