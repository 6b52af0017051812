"""Going on learning from rows as they come: one first-order pass for each batch."""

from dataclasses import replace

import numpy as np

from shallownet.families.mlp import policy
from shallownet.families.mlp.held_out import on_rows
from shallownet.families.mlp.members import Members
from shallownet.families.mlp.net import Net
from shallownet.families.mlp.preparation import completed_recipe, given_network, scaling_for
from shallownet.families.mlp.request import FIRST_ORDER, Request, Trained
from shallownet.families.mlp.training import Run
from shallownet.fitting.monitor import Stop
from shallownet.fitting.rows import Dataset
from shallownet.fitting.scaling import Moments
from shallownet.validation.held_out import HeldOut

REMEMBERED = 200  # losses and errors: the model must not grow with the stream
_ROWS_TO_SETTLE = 100


def untrained(
    rows: Dataset, statistics: tuple[Moments, Moments], request: Request, rng: np.random.Generator
) -> Trained:
    solver = _solver(request)
    task = _task(rows, request)
    scaling = scaling_for(rows, statistics, request)
    shape, theta = given_network(request, task, scaling)
    shape = shape or policy.shapes(task, solver)[0]
    policy.refuse_unsuited(task, shape, solver, streamed=False)
    recipe = completed_recipe(request, solver, len(rows))
    nets = [Net.new(shape, recipe, rng) for _ in range(request.n_nets or 1)]
    nets = nets if theta is None else [replace(nets[0], theta=theta)]
    members = Members(nets, np.full(len(nets), 1 / len(nets)))
    return Trained(members, scaling, solver, float(rows.weights.mean()), settled=False)


def one_pass(
    trained: Trained, rows: Dataset, seen: tuple[Moments, Moments], request: Request
) -> Trained:
    """`seen` holds the statistics of all rows so far, these included."""
    solver = _solver(request)
    settled = trained.settled or seen[0].weight >= _ROWS_TO_SETTLE * trained.unit_weight
    scaling = trained.scaling.following(seen, trained.settled)
    shape = trained.members.nets[0].architecture
    policy.refuse_unsuited(_task(rows, request), shape, solver, streamed=False)
    trained = replace(trained, scaling=scaling, solver=solver, settled=settled, refit=None)
    data, members = trained.scaled(rows), trained.members
    recipe = completed_recipe(request, solver, len(rows))
    held_out = None
    if request.output != "softmax":  # rows are held out until they have been learned
        held_out = joined(members.held_out, on_rows(members, data[-REMEMBERED:]))
    stop = Stop("max_iter", "partial_fit makes one pass")
    nets = [Run(net, data, recipe, 1)() for net in members.nets]
    nets = [replace(net, losses=net.losses[-REMEMBERED:], stop=stop) for net in nets]
    return replace(trained, members=replace(members, nets=nets, held_out=held_out))


def _task(rows: Dataset, request: Request) -> policy.Task:
    """The stream's length is unknown, so sizes are those for a few thousand rows."""
    return policy.Task(4096, rows.X.shape[1], rows.y.shape[1], *request.units)


def _solver(request: Request) -> str:
    return request.recipe.solver if request.recipe.solver in FIRST_ORDER else "adam"


def joined(earlier: HeldOut | None, new: HeldOut) -> HeldOut:
    if earlier is None:
        return new
    pairs = zip(
        *((h.rows.X, h.rows.y, h.rows.weights, h.predictions) for h in (earlier, new)), strict=True
    )
    X, y, weights, predictions = (np.concatenate(pair)[-REMEMBERED:] for pair in pairs)
    leverage = np.vstack([earlier.leverage, new.leverage])[-REMEMBERED:]
    return HeldOut(Dataset(X, y, weights), predictions, leverage)
