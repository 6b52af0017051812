"""An MLP fit from start to end: prepare the rows, choose a solver, and train."""

from dataclasses import replace
from itertools import cycle, islice

import numpy as np
from joblib import parallel_config

from shallownet.errors import InputError
from shallownet.families.mlp import held_out, policy
from shallownet.families.mlp.members import Members, inverse_weights
from shallownet.families.mlp.net import Net, Recipe
from shallownet.families.mlp.policy import Task
from shallownet.families.mlp.preparation import (
    completed_recipe,
    given_network,
    scaling_for,
)
from shallownet.families.mlp.request import FIRST_ORDER, Request, Trained
from shallownet.families.mlp.search import ShapeSearch
from shallownet.families.mlp.sums import Held, Streamed
from shallownet.families.mlp.training import Run, mean_loss
from shallownet.fitting.checkpoints import Checkpoints, fingerprint
from shallownet.fitting.parallel import one_blas_thread, side_by_side
from shallownet.fitting.rows import Dataset, Rows, repeats_are_draws
from shallownet.fitting.scaling import Moments
from shallownet.validation import plan

_STEPS_ON_ALL_ROWS = {"lm": 10, "lbfgs": 60}
_FEWEST_TO_HOLD_OUT = 10


def fit_networks(
    rows: Rows,
    statistics: tuple[Moments, Moments],
    request: Request,
    rng: np.random.Generator,
    earlier: Trained | None = None,
) -> Trained:
    """Train new nets, or those of an `earlier` fit further.

    Where a column has far outgrown the earlier scaling, as one that was constant does, the
    earlier nets are no use as a start.
    """
    if earlier and earlier.scaling.is_outgrown_by(statistics):
        earlier = None
    with one_blas_thread():
        return _Fit(rows, statistics, request, rng, earlier).run()


class _Fit:
    def __init__(
        self,
        rows: Rows,
        statistics: tuple[Moments, Moments],
        request: Request,
        rng: np.random.Generator,
        earlier: Trained | None,
    ) -> None:
        self.request, self.rng, self.earlier = request, rng, earlier
        validation = request.validation
        if validation is None and request.validation_fraction is not None:
            if not isinstance(rows, Dataset):
                raise InputError(
                    "Streamed rows can't be split. For early stopping, pass X_val and y_val."
                )
            classify = request.output == "softmax"
            rows, validation = plan.holdout(rows, request.validation_fraction, classify, rng)
        self.rows = rows
        first_order = request.recipe.solver in FIRST_ORDER
        sample = rows if first_order else rows.sample(policy.SAMPLE_ROWS, rng).merged()
        assert isinstance(sample, Dataset)
        n_rows = min(len(sample), policy.SAMPLE_ROWS)
        self.task = Task(n_rows, sample.X.shape[1], sample.y.shape[1], *request.units)
        self.scaling = earlier.scaling if earlier else scaling_for(sample, statistics, request)
        self.given, self.given_theta = given_network(request, self.task, self.scaling)
        if earlier:
            self.given = earlier.members.nets[0].architecture
        self.solver = request.recipe.solver
        if self.solver == "auto":
            self.solver = policy.choose_solver(self.task, self.given, isinstance(rows, Dataset))
        if self.solver in FIRST_ORDER:
            assert isinstance(rows, Dataset)
            sample = rows
        elif request.for_descent:
            raise InputError(
                f"{request.for_descent[0]} is a setting of gradient descent, and the solver "
                f'{self.solver!r} would ignore it. Set solver="sgd" or "adam", or leave it out.'
            )
        self.sampled = self.solver not in FIRST_ORDER and len(rows) > policy.SAMPLE_ROWS
        self.shapes = policy.shapes(self.task, self.solver)
        if self.given:
            self.shapes = [self.given, *map(self.task.architecture, request.other_hidden)]
        for architecture in self.shapes:
            policy.refuse_unsuited(self.task, architecture, self.solver, self.sampled)
        self.unit_weight = self._unit_weight(sample)
        self.data = self._scaled(sample)
        self.validation = None if validation is None else self._scaled(validation)
        self.mean_weight = statistics[0].weight / len(rows)

    def run(self) -> Trained:
        request = self.request
        recipe, max_iter = self._recipe(), request.max_iter
        last_steps, first_recipe = 0, recipe
        if self.sampled:
            last_steps = min(_STEPS_ON_ALL_ROWS[self.solver], -(-(max_iter or 10**9) // 4))
            last_steps *= max_iter != 1
            max_iter = max_iter and max_iter - last_steps
            first_recipe = replace(recipe, deadline=recipe.deadline.share(0.6))
        if self._is_open():
            search = ShapeSearch(self.data, self.task, first_recipe, max_iter, self.rng)
            free_hand = request.recipe.solver == "auto" and recipe.alpha is None
            blueprints = policy.blueprints(self.task, self.solver, free_hand)
            members = search(
                list(map(policy.Blueprint, self.shapes)) if self.given else blueprints,
                request.n_nets,
            )
        else:
            members = self._direct(first_recipe, max_iter)
        if not members.nets[0].n_steps:  # however short the time, never return a random net
            first_step = Run(members.nets[0], self.data, recipe, 1, must_step=True)
            members = Members.of([first_step()], np.ones(1))
        if self.sampled:
            members = self._on_all_rows(members, recipe, last_steps)
        refit = None
        if not self.task.classifies and self.validation is not None:
            members = replace(members, held_out=held_out.on_rows(members, self.validation))
        elif not self.task.classifies and members.held_out is None and len(self.data) > 2:
            n_rows = len(self.rows) if self.sampled else len(self.data)
            errors, trusted = held_out.in_training(members, self.data, n_rows, self.rng)
            members = replace(members, held_out=errors)
            if not trusted and self.solver not in FIRST_ORDER and recipe.deadline.check() is None:
                refit = recipe
        if recipe.checkpoints is not None and recipe.deadline.check() is None:
            recipe.checkpoints.clear()
        return Trained(members, self.scaling, self.solver, self.unit_weight, refit=refit)

    def _is_open(self) -> bool:
        """Whether a shape or the number of nets is left to choose, with the means to do it."""
        decided = self.given is not None and self.request.n_nets is not None
        started = self.earlier is not None or self.given_theta is not None
        too_short = (self.request.max_iter or 99) < 10 or len(self.data) < _FEWEST_TO_HOLD_OUT
        others = self.validation is not None or self.solver in FIRST_ORDER
        # A few distinct rows, each seen often, are a lookup table: none can stand in for another.
        lookup = (
            len(self.data) < 200 and self.data.weights.mean() > 2 and repeats_are_draws(self.data)
        )
        return not (decided or started or too_short or others or lookup)

    def _recipe(self) -> Recipe:
        request = self.request
        recipe = completed_recipe(request, self.solver, len(self.data))
        few = len(self.data) < _FEWEST_TO_HOLD_OUT
        if (
            recipe.alpha is None
            and few
            and (self.task.classifies or len(np.unique(self.data.y)) <= 2)
        ):
            recipe = replace(recipe, alpha=1e-6)  # so few rows are a truth table: meet them
        if request.checkpoint is None:
            return recipe
        data = self.data.X, self.data.y, self.data.weights, len(self.rows)
        settings = replace(recipe, deadline=None, n_jobs=None)  # type: ignore[arg-type]
        held = None if self.validation is None else self.validation.y
        name = fingerprint(*data, held, settings, request.activation, request.output)
        return replace(recipe, checkpoints=Checkpoints.open(request.checkpoint, name))

    def _direct(self, recipe: Recipe, max_iter: int | None) -> Members:
        """Train nets of one shape on all the rows."""
        request, shape = self.request, self.shapes[min(1, len(self.shapes) - 1)]
        automatic = request.recipe.solver == "auto" and self.solver in FIRST_ORDER
        if self.earlier:
            nets = [_restarted(net, recipe) for net in self.earlier.members.nets]
        elif self.given_theta is not None:
            nets = [
                _restarted(
                    replace(
                        Net.new(shape, recipe, self.rng), theta=shape.allowed(self.given_theta)
                    ),
                    recipe,
                )
            ]
        else:
            alone = request.recipe.solver in FIRST_ORDER
            count = request.n_nets or max(1 if alone else 4, 1 + len(request.other_hidden))
            shapes = islice(cycle(self.shapes if self.given else [shape]), count)
            nets = [Net.new(each, recipe, self.rng) for each in shapes]
        steps = policy.default_steps(self.task, shape, self.solver, len(self.data), automatic)
        steps = steps if max_iter is None else max_iter
        if automatic:
            recipe = policy.annealed(recipe, steps, len(self.data))
        runs = [
            Run(net, self.data, recipe, steps, self.validation, self.validation is not None)
            for net in nets
        ]
        nets = side_by_side(runs, recipe.n_jobs)
        if self.solver in FIRST_ORDER and len(self.data) <= policy.SAMPLE_ROWS:
            # An epoch's loss is a mean over changing weights; on many rows they change little.
            rows = self.data
            nets = [replace(net, final_loss=mean_loss(net, Held(rows))) for net in nets]
        weights = self.earlier.members.weights if self.earlier else np.ones(len(nets))
        losses = np.array([(n.validation_losses or n.losses or [np.inf])[-1] for n in nets])
        if not self.earlier and not self.task.classifies and np.isfinite(losses.min()):
            weights = (inverse_weights(losses) > 0).astype(float)  # leave out nets that got stuck
        return Members.of(nets, weights)

    def _on_all_rows(self, members: Members, recipe: Recipe, steps: int) -> Members:
        """The best few nets go on from the sample. With so many rows, more would add nothing."""
        count = self.request.n_nets or (len(members.nets) if self.earlier else 2)
        weight = self.mean_weight * len(self.rows) / self.unit_weight
        source = Streamed(self.rows, self.scaling, self.unit_weight, weight)
        if recipe.tol is not None and self.solver == "lm":
            recipe = replace(recipe, tol=max(recipe.tol, 1e-3), patience=3)
        best = self.validation is not None
        runs = [Run(net, source, recipe, steps, self.validation, best) for net in members.nets]
        with parallel_config(backend="threading"):  # the rows don't travel; the sums do
            nets = side_by_side(runs[:count], recipe.n_jobs)
        return Members.of(nets, members.weights[:count])

    def _unit_weight(self, sample: Dataset) -> float:
        """The weight that counts as one observation. To the evidence, copies of a row are one."""
        mean = float(sample.weights.mean())
        if self.solver in FIRST_ORDER:
            return mean
        if self.request.recipe.alpha is not None:
            return 1.0
        return 1.0 if repeats_are_draws(sample) else mean

    def _scaled(self, rows: Dataset) -> Dataset:
        return self.scaling.apply(replace(rows, weights=rows.weights / self.unit_weight))


def _restarted(net: Net, recipe: Recipe) -> Net:
    """A net that is already good, with a new history and a decay too weak to pull it away."""
    net = replace(net, losses=(), validation_losses=(), stop=None, mu=max(net.mu, 1e-8))
    if recipe.alpha is not None:
        return net.with_alpha(recipe.alpha)
    return net if net.determined or net.broad_prior else replace(net, decay=net.decay * 1e-4)
