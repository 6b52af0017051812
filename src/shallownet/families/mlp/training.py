"""Training one net: a `Run` takes a solver's steps until its monitor says stop.

Levenberg-Marquardt's steps minimize the cost in `problem.py`, whose derivatives come from the
passes in `passes.py`.
"""

import time
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import Bounds, OptimizeResult, minimize

from shallownet.arrays import Array
from shallownet.families.mlp.descent import Backprop
from shallownet.families.mlp.evidence import kronecker_determined, reestimated, with_noise
from shallownet.families.mlp.net import Net, Recipe
from shallownet.families.mlp.passes import Point
from shallownet.families.mlp.problem import NetworkProblem
from shallownet.families.mlp.sums import Held, RowSums, Streamed
from shallownet.fitting.checkpoints import INTERVAL_SECONDS, fingerprint
from shallownet.fitting.monitor import Monitor, Stop
from shallownet.fitting.rows import Dataset
from shallownet.solvers.lm import levenberg_marquardt

#: Takes the net and its loss after a step, and returns True to end the run.
Accept = Callable[[Net, float], bool]

_FIRST_UPDATE, _UPDATE_EVERY = 10, 5
_LBFGS_ROUND = 100
_MAX_RESTARTS = 30
_MEMORY, _SHORT_MEMORY = 30, 5  # past steps that L-BFGS keeps: few, where a strong decay helps it
_SAVED = ("theta", "decay", "stiffness", "mu", "delta", "variance", "determined")


@dataclass(frozen=True, eq=False)
class Run:
    """Up to `steps` more steps for one net. Calling it gives the trained net.

    With `validation` rows, their loss decides when to stop, and `restore_best` then returns the
    weights for which it was lowest, as does a run that time cuts short. A run that begins after the
    deadline does nothing, unless it `must_step`.
    """

    net: Net
    rows: Dataset | Streamed
    recipe: Recipe
    steps: int
    validation: Dataset | None = None
    restore_best: bool = False
    must_step: bool = False

    def __call__(self) -> Net:
        start, recipe = self.net, self.net.own(self.recipe)
        too_late = None if self.must_step else recipe.deadline.check()
        if self.steps < 1 or too_late:
            return replace(start, stop=too_late or start.stop)
        rows = Held(self.rows) if isinstance(self.rows, Dataset) else self.rows
        validation = None if self.validation is None else Held(self.validation)
        label = f"{start.architecture} net, step"
        monitor = Monitor(self.steps, recipe.tol, recipe.patience, recipe.deadline, label)
        latest = self._resumed(monitor)
        due = time.monotonic() + INTERVAL_SECONDS

        def accept(net: Net, data_loss: float) -> bool:
            nonlocal latest, due
            latest = net
            held_out = None if validation is None else mean_loss(net, validation)
            stop = monitor.record(mean_loss(net, rows, data_loss), net.theta, held_out)
            if recipe.checkpoints is not None and (stop or time.monotonic() > due):
                recipe.checkpoints.save(self._name, _state(net, monitor))
                due = time.monotonic() + INTERVAL_SECONDS
            return stop is not None

        if monitor.stop is None:
            STEPS[recipe.solver](latest, rows, recipe, accept)
        if not latest.n_steps and not monitor.n_iter:  # it began at a minimum
            accept(latest, rows.sum(latest.point.value))
        net = _with_history(latest, start, monitor)
        net = replace(net, final_loss=net.losses[-1])
        cut_short = validation is not None and recipe.deadline.check() is not None
        if (self.restore_best or cut_short) and monitor.best_theta is not None:
            loss = monitor.history["loss"][int(np.argmin(monitor.history["validation_loss"]))]
            net = replace(net, theta=monitor.best_theta, final_loss=loss, learner=None)
        stop = monitor.finish()
        if stop.reason == "max_iter":
            stop = Stop("max_iter", f"the limit of {net.n_steps} steps was reached")
        return replace(net, stop=stop)

    @property
    def _name(self) -> str:
        return fingerprint(self.net.theta, self.net.n_steps, self.steps, self.validation is None)

    def _resumed(self, monitor: Monitor) -> Net:
        """The net as this run last saved it, with its history replayed through the monitor."""
        checkpoints = self.recipe.checkpoints
        saved = None if checkpoints is None else checkpoints.load(self._name)
        if saved is None:
            return self.net
        held_out = list(saved["validation_loss"]) or [None] * len(saved["loss"])
        for loss, validation_loss in zip(saved["loss"], held_out, strict=True):
            monitor.record(loss, saved["best_theta"], validation_loss)
        values: dict[str, Any] = {name: saved[name][()] for name in _SAVED if name in saved}
        return _with_history(replace(self.net, learner=None, **values), self.net, monitor)


def lm_steps(net: Net, rows: RowSums, recipe: Recipe, accept: Accept) -> None:
    step = net.n_steps
    for _ in range(_MAX_RESTARTS):
        problem = NetworkProblem(net, rows)
        for iterate in levenberg_marquardt(problem, net.theta, net.mu):
            step += 1
            net = replace(net, theta=iterate.theta, mu=iterate.mu, stiffness=problem.stiffness)
            problem.state = net
            if step >= _FIRST_UPDATE and step % _UPDATE_EVERY == 0:
                problem.state = net = _retuned(net, rows, recipe, problem.determined)
            if accept(net, problem.data_loss):
                return
        # A minimum for these decays. It is the end only if the evidence agrees with them.
        stuck, net = net, _retuned(net, rows, recipe, problem.determined)
        if np.allclose(net.decay, stuck.decay, rtol=0.01, atol=0):
            return


def lbfgs_steps(net: Net, rows: RowSums, recipe: Recipe, accept: Accept) -> None:
    data_loss, ended = np.inf, False

    def objective(theta: Array) -> tuple[float, Array]:
        nonlocal data_loss
        point = Point(net.architecture, net.loss, theta.copy())  # SciPy reuses its array
        with np.errstate(over="ignore", invalid="ignore"):
            data_loss, gradient = rows.sum(point.value_and_gradient)
        pull = net.decay * theta
        return (data_loss + 0.5 * pull @ theta) / rows.weight, (gradient + pull) / rows.weight

    def after_step(intermediate_result: OptimizeResult) -> None:
        nonlocal net, ended
        net = replace(net, theta=intermediate_result.x.copy())
        if ended := accept(net, data_loss):
            raise StopIteration

    retunes = isinstance(rows, Held) and (recipe.alpha is None or net.delta is not None)
    length = _LBFGS_ROUND // 2 if retunes else 2**30
    memory = _MEMORY if net.broad_prior is None else _SHORT_MEMORY
    signs, bounds = net.architecture.signs, None
    if signs.any():
        bounds = Bounds(np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf))
    while not ended:
        options = {"maxiter": length, "maxfun": 2**30, "maxcor": memory, "ftol": 0, "gtol": 1e-14}
        result = minimize(
            objective,
            net.theta,
            jac=True,
            method="L-BFGS-B",
            bounds=bounds,
            callback=after_step,
            options=options,
        )
        if ended or not retunes or result.nit == 0:
            return
        assert isinstance(rows, Held)
        net = _retuned(net, rows, recipe, lambda: kronecker_determined(net, rows))  # noqa: B023
        length += _LBFGS_ROUND // 2  # each restart forgets the curvature, so make them rarer


def descent_steps(net: Net, rows: RowSums, recipe: Recipe, accept: Accept) -> None:
    assert isinstance(rows, Held)
    rng = np.random.default_rng([net.seed, net.n_steps])
    learner = net.learner  # it is stale if another solver has moved the weights since
    same_solver = learner is not None and learner.settings.solver == recipe.solver
    if learner is None or not same_solver or not np.array_equal(learner.theta, net.theta):
        learner = Backprop(net.architecture, net.theta, recipe.descent, rng)
    while True:
        learner = copy(learner)
        learner.settings = replace(recipe.descent, huber_delta=net.delta or 1.0)
        mean_loss = learner.epoch(rows.data)
        net = replace(net, theta=learner.theta, learner=learner)
        if net.delta is not None:
            net = with_noise(net, rows)
        if accept(net, mean_loss * rows.weight):
            return


def _retuned(
    net: Net, rows: RowSums, recipe: Recipe, determined: Callable[[], Array | None]
) -> Net:
    if not isinstance(rows, Held):  # streamed rows keep what was learned on the sample
        return net
    if recipe.alpha is not None:
        return with_noise(net, rows)
    shares = determined()
    return with_noise(net, rows) if shares is None else reestimated(net, rows, shares)


STEPS = {"lm": lm_steps, "lbfgs": lbfgs_steps, "sgd": descent_steps, "adam": descent_steps}


def mean_loss(net: Net, rows: RowSums, data_loss: float | None = None) -> float:
    """What the history shows: mean squared error, log loss, or for Huber's loss, whose bend
    moves, the mean absolute error."""
    count = rows.weight * net.architecture.sizes[-1]
    if net.delta is not None:
        return rows.sum(net.point.absolute_error) / count
    total = rows.sum(net.point.value) if data_loss is None else data_loss
    return total / rows.weight if net.architecture.output == "softmax" else 2 * total / count


def _state(net: Net, monitor: Monitor) -> dict[str, Any]:
    state = {name: getattr(net, name) for name in _SAVED if getattr(net, name) is not None}
    best = net.theta if monitor.best_theta is None else monitor.best_theta
    return (
        state
        | {key: np.array(values) for key, values in monitor.history.items()}
        | {"best_theta": best}
    )


def _with_history(net: Net, start: Net, monitor: Monitor) -> Net:
    return replace(
        net,
        losses=(*start.losses, *monitor.history["loss"]),
        validation_losses=(*start.validation_losses, *monitor.history["validation_loss"]),
    )
