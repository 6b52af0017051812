"""Building a committee: try shapes on held-out rows, then train the promising ones on all."""

from dataclasses import replace

import numpy as np

from shallownet.arrays import Array
from shallownet.families.mlp import policy
from shallownet.families.mlp.architecture import Architecture
from shallownet.families.mlp.members import (
    Members,
    errors_of,
    held_out_of,
    inverse_weights,
    stacked,
)
from shallownet.families.mlp.net import Net, Recipe
from shallownet.families.mlp.policy import NOISY_STEPS, Blueprint, Task, pace
from shallownet.families.mlp.training import Run
from shallownet.fitting.parallel import side_by_side
from shallownet.fitting.rows import Dataset
from shallownet.validation.held_out import HeldOut
from shallownet.validation.plan import parts
from shallownet.validation.probabilities import sharpness

Trials = list[list[Net]]  # [shape][part]


class ShapeSearch:
    """Trial nets of each shape leave out an eighth of the rows. Their errors there tell noisy data,
    which want many nets, from precise data, which want few nets and many steps."""

    def __init__(
        self,
        data: Dataset,
        task: Task,
        recipe: Recipe,
        max_iter: int | None,
        rng: np.random.Generator,
    ) -> None:
        self.data, self.task, self.recipe, self.rng = data, task, recipe, rng
        count = policy.CLASS_PARTS if task.classifies else policy.N_PARTS
        self.part = parts(data, count, task.classifies, rng)
        self.pace = pace(recipe.solver)
        self.max_iter = max_iter
        self.final_steps = min(policy.FINAL_STEPS * self.pace, -(-(max_iter or 10**9) // 4))
        # Some of the time is kept for the steps on all rows.
        self.trying = replace(recipe, tol=None, deadline=recipe.deadline.share(policy.TRIAL_TIME))
        self.blueprints: dict[Architecture, Blueprint] = {}

    def __call__(self, blueprints: list[Blueprint], n_nets: int | None) -> Members:
        self.blueprints = {blueprint.architecture: blueprint for blueprint in blueprints}
        shapes = [blueprint.architecture for blueprint in blueprints] * (
            2 if len(blueprints) == 1 else 1
        )
        trials = self._advance([[self._new(shape)] for shape in shapes], policy.ROUND)
        precise = self._looks_precise(trials)
        if precise and (members := self._few_nets(trials, n_nets or 2)):
            return members
        cost = sum(map(self._step_cost, shapes)) * policy.ROUND * self.pace
        # A small committee should be quick, so it gets few trials.
        n_parts = min(int(policy.TRIAL_BUDGET / cost), self.part.max() + 1, (n_nets or 99) // 4)
        if self.task.classifies and n_parts > policy.FIRST_CLASS_PARTS:
            trials = _contenders(self._on_parts(trials, policy.FIRST_CLASS_PARTS))
        trials = self._while_gaining(self._on_parts(trials, n_parts))
        members = None
        if not precise and self._looks_precise(trials):
            members = self._few_nets(trials, n_nets or 2)
        return members or self._many_nets(trials, n_nets)

    def _on_parts(self, trials: Trials, count: int) -> Trials:
        """With a net of each shape for each of so many parts, after one round of steps."""
        more = [
            [*group, *(self._new(group[0].architecture) for _ in range(len(group), count))]
            for group in trials
        ]
        return _complete_parts(self._advance(more, policy.ROUND))

    def _advance(self, trials: Trials, total_steps: int) -> Trials:
        """Train every trial net up to this many steps in all."""
        runs = [
            self._held_run(net, part, total_steps * self.pace)
            for group in trials
            for part, net in enumerate(group)
        ]
        nets = iter(side_by_side(runs, self.recipe.n_jobs))
        return [[next(nets) for _ in group] for group in trials]

    def _while_gaining(self, trials: Trials) -> Trials:
        """More rounds for each shape that is in the running and whose held-out loss still falls."""
        trials = list(trials)
        most = policy.CLASS_STEPS if self.task.classifies else NOISY_STEPS
        for total in range(2 * policy.ROUND, most + 1, policy.ROUND):
            now = np.array([_pooled_loss(group, 0) for group in trials])
            before = np.array(
                [_pooled_loss(group, policy.ROUND * self.pace // 2) for group in trials]
            )
            gaining = (now < policy.STILL_GAINING * before) & (
                now < policy.IN_THE_RUNNING * now.min()
            )
            going = [s for s in np.flatnonzero(gaining) if trials[s][0].broad_prior is None]
            advanced = self._advance([trials[s] for s in going], total)
            for s, group in zip(going, advanced, strict=True):
                trials[s] = group
        return trials

    def _looks_precise(self, trials: Trials) -> bool:
        """Whether the held-out error is under 0.1% of the spread, or under 10% and falling fast."""
        net = min((group[0] for group in trials), key=_held_out_loss)
        if self.task.classifies or not net.n_steps:
            return False
        root = 0.5 if net.delta is None else 1.0
        earlier = min(net.validation_losses[: net.n_steps // 2 + 1]) ** root
        error, fitted = _held_out_loss(net) ** root, net.losses[-1] ** root
        return bool(
            error < policy.PRECISE
            or error < min(policy.MAYBE_PRECISE, policy.FALLING_FAST * earlier, 3 * fitted)
        )

    def _few_nets(self, trials: Trials, count: int) -> Members | None:
        """None if long training gains nothing on the held-out rows: it then only meets noise."""
        ranked = sorted((group[0] for group in trials), key=_typical_loss)
        before = min(map(_held_out_loss, ranked))
        if len(ranked) > 2 and self._steps_within_budget(ranked[0]) > 9 * policy.ROUND * self.pace:
            leaders = self._advance([[net] for net in ranked[:3]], 3 * policy.ROUND)
            ranked = sorted((net for (net,) in leaders), key=_typical_loss)
        nets = ranked[: min(count, 2)]
        nets += [self._new(nets[0].architecture) for _ in range(count - len(nets))]
        # A precise fit can creep along a plateau for a while, and then fall again.
        tol = self.recipe.tol and max(self.recipe.tol, policy.PRECISE_TOL)
        patient = replace(self.trying, tol=tol, patience=6 * self.recipe.patience)
        runs = [self._held_run(net, 0, self._steps_within_budget(net)) for net in nets]
        nets = side_by_side([replace(run, recipe=patient) for run in runs], self.recipe.n_jobs)
        if not any(net.n_steps for net in nets):
            return Members.of(nets, np.ones(len(nets)))
        in_vain = min(map(_held_out_loss, nets)) > max(before, policy.PRECISE**2)
        if in_vain and not self.trying.deadline.check():
            return None
        weights = inverse_weights(np.array([_typical_loss(net) for net in nets]))
        errors = np.array([errors_of(net, self.data[self.part == 0]) for net in nets])
        runs = [Run(net, self.data, self.recipe, self.final_steps) for net in nets]
        return self._finish(runs, weights, held_out_of(self.data[self.part == 0], errors, weights))

    def _many_nets(self, trials: Trials, n_nets: int | None) -> Members:
        """Trial nets finish on all rows, and new nets join those of the better shapes."""
        share, errors = self._shares(trials)
        runs, weights = [], []
        counts = self._counts(trials, share, n_nets)
        for group, count, weight in zip(trials, counts, share, strict=True):
            steps = (
                round(policy.STEPS_FOR_ALL_ROWS * np.mean([net.n_steps for net in group]))
                + self.final_steps // 2
            )
            steps = min(steps, self.max_iter or steps)
            new = [self._new(group[0].architecture) for _ in range(count - len(group))]
            runs += [Run(net, self.data, self.recipe, self.final_steps) for net in group[:count]]
            runs += [Run(net, self.data, self.recipe, max(steps, 1)) for net in new]
            weights += [weight / max(count, 1)] * count
        held = np.concatenate([np.flatnonzero(self.part == part) for part in range(len(trials[0]))])
        rows = self.data[held]
        held_out = held_out_of(rows, errors, share, share**2 @ self._scatter(trials))
        members = self._finish(runs, np.array(weights), held_out)
        if not self.task.classifies:
            return members
        logits = np.log(np.maximum(errors + rows.y, 1e-12))
        return replace(members, sharpness=sharpness(logits, rows, share))

    def _counts(self, trials: Trials, share: Array, n_nets: int | None) -> list[int]:
        """Nets per shape: each next one goes where it lowers Σ share²/count the most."""
        counts = np.zeros(len(trials), dtype=int)
        if n_nets is None:
            counts[share > 0] = len(trials[0])
            costs = [net.n_steps * self._step_cost(net.architecture) for net, *_ in trials]
            affordable = int(policy.MEMBER_BUDGET / max(float(share @ costs), 1.0))
            most = (
                policy.CLASS_PARTS - len(trials[0])
                if self.task.classifies
                else policy.MOST_NEW_NETS
            )
            n_nets = int(counts.sum()) + min(max(affordable, 2), most) // 2 * 2
        while counts.sum() < n_nets:
            counts[np.argmax(share**2 / ((counts + 0.1) * (counts + 1)))] += 1
        return list(counts)

    def _shares(self, trials: Trials) -> tuple[Array, Array]:
        """Each shape's share of the committee, and its (shapes, n, k) held-out errors."""
        held = [self.data[self.part == part] for part in range(len(trials[0]))]
        errors = np.array([np.vstack(list(map(errors_of, group, held))) for group in trials])
        weights = np.concatenate([rows.weights for rows in held])
        judged = errors * np.sqrt(weights / weights.mean())[:, None]
        # Damp the rows that all shapes get badly wrong, or a few of them would decide alone.
        hardness = np.mean(judged**2, axis=0) + 1e-300
        robust = self.recipe.loss == "huber"
        damping = (1 + hardness / (4 * np.median(hardness))) ** (-0.5 if robust else -0.25)
        judged *= damping
        scatter = self._scatter(trials).mean(axis=1)
        scatter *= np.mean(hardness * damping**2) / np.mean(hardness)
        usable = np.array([group[0].n_steps > 0 for group in trials])
        usable |= ~usable.any()
        share = np.zeros(len(trials))
        share[usable] = stacked(judged[usable].reshape(usable.sum(), -1), scatter[usable])
        return share, errors

    def _scatter(self, trials: Trials) -> Array:
        """(shapes, k) variance among the nets of one shape on new rows. Most of them have seen
        any row at hand, and there they agree more than twice as well."""
        X = self.data.X[self.part < len(trials[0])]
        outputs = [[net.function(X) for net in group] for group in trials]
        return np.asarray(policy.SCATTER_ON_NEW_ROWS * np.var(outputs, axis=1).mean(axis=1))

    def _finish(self, runs: list[Run], weights: Array, held_out: HeldOut) -> Members:
        order = sorted(  # the longest first, so that the cores finish together
            np.flatnonzero(weights),
            key=lambda i: -runs[i].steps * self._step_cost(runs[i].net.architecture),
        )
        nets = side_by_side([runs[i] for i in order], self.recipe.n_jobs)
        return Members.of(nets, weights[order], held_out)

    def _new(self, shape: Architecture) -> Net:
        blueprint, net = self.blueprints[shape], Net.new(shape, self.recipe, self.rng)
        net = replace(net, caution=blueprint.caution, broad_prior=blueprint.broad_prior)
        return net if blueprint.broad_prior is None else net.with_alpha(blueprint.broad_prior)

    def _step_cost(self, shape: Architecture) -> float:
        wide = self.blueprints[shape].broad_prior is not None
        return self.task.step_cost(shape, "lbfgs" if wide else self.recipe.solver)

    def _steps_within_budget(self, net: Net) -> int:
        affordable = int(policy.PRECISE_BUDGET / self._step_cost(net.architecture))
        return self.max_iter or min(
            max(affordable, 100 * self.pace), policy.PRECISE_STEPS * self.pace
        )

    def _held_run(self, net: Net, part: int, total_steps: int) -> Run:
        if self.max_iter is not None:
            total_steps = min(total_steps, self.max_iter - self.final_steps)
        held = self.part == part
        return Run(net, self.data[~held], self.trying, total_steps - net.n_steps, self.data[held])


def _held_out_loss(net: Net) -> float:
    return min(net.validation_losses[-3:], default=np.inf)


def _typical_loss(net: Net) -> float:
    """Precise nets differ by orders of magnitude, and one row at the edge can sway the held-out
    loss as much. Its geometric mean with the training loss is steadier."""
    return float(np.sqrt(_held_out_loss(net) * net.losses[-1])) if net.n_steps else np.inf


def _pooled_loss(group: list[Net], steps_ago: int) -> float:
    """The geometric mean of a shape's held-out losses, over its trials and a few steps."""
    recent = [net.validation_losses[: max(1, net.n_steps - steps_ago)][-5:] for net in group]
    losses = np.concatenate(recent)
    return float(np.exp(np.log(losses + 1e-300).mean())) if losses.size else np.inf


def _contenders(trials: Trials) -> Trials:
    losses = np.array([np.mean([_held_out_loss(net) for net in group]) for group in trials])
    return [trials[s] for s in np.flatnonzero(losses <= policy.CLASS_BEHIND * losses.min())]


def _complete_parts(trials: Trials) -> Trials:
    """Only the first part, if time ran out before all the others were tried."""
    if all(net.n_steps for group in trials for net in group):
        return trials
    return [group[:1] for group in trials]
