"""Choosing shapes, a solver and a budget from the size of the data.

Costs are counted in floating-point operations, never timed, so a seed always gives one model.
"""

from dataclasses import dataclass, replace
from typing import Any

from shallownet.errors import InputError
from shallownet.families.mlp.architecture import Architecture
from shallownet.families.mlp.net import Recipe
from shallownet.families.mlp.problem import prefers_dual

#: Shapes, decays and most steps are worked out on this many rows; the rest only refine them.
SAMPLE_ROWS = 20_000
#: JᵀJ for so many weights takes 200 MB, and each net holds three such matrices.
MAX_LM_WEIGHTS = 5_000
MAX_WEIGHTS = 20_000_000
#: Noisy data gains nothing from more Levenberg-Marquardt steps than this.
NOISY_STEPS = 160
WIDEST_LAYER = 36

#: Trial nets each leave out one of this many parts, and are compared after each round of steps.
N_PARTS, ROUND = 8, 32
#: Class labels say less, and repay fewer nets and steps.
CLASS_PARTS, CLASS_STEPS = 6, 64
#: After so many parts, a classifier's shape drops out if it has this many times the best log loss.
FIRST_CLASS_PARTS, CLASS_BEHIND = 2, 1.3
TRIAL_TIME = 0.85  # of a time limit; the rest is for the last steps, on all rows
FINAL_STEPS, PRECISE_STEPS = 15, 1500
#: Floating-point operations for trial nets, for further members, and for one precise net.
TRIAL_BUDGET, MEMBER_BUDGET, PRECISE_BUDGET = 1e11, 2e11, 2e11
#: A shape goes on while its held-out loss falls by this factor, and is within this of the best.
STILL_GAINING, IN_THE_RUNNING = 0.99, 1.6
#: Data is precise if the held-out error is below the first share of the spread, or below the
#: second and has fallen by the third factor in half the steps.
PRECISE, MAYBE_PRECISE, FALLING_FAST = 1e-3, 0.1, 0.6
PRECISE_TOL = 0.05  # a precise fit goes on only while its loss still falls by this share
MOST_NEW_NETS, STEPS_FOR_ALL_ROWS = 12, 1.25
SCATTER_ON_NEW_ROWS = 2.5  # nets agree this much better on rows that they have seen

_QUICK_STEPS = 35
_QUICK_STEP_COST = 6e8
_QUICK_SHARE = 0.6  # of the usual weights
_MAX_DUAL_VALUES = MAX_LM_WEIGHTS**2
_ADAM_UPDATES, _ADAM_EPOCHS, _ADAM_DECAY = 20_000, 60, 0.3
_AFFORDABLE_LM_STEP = 1.2e10
_AFFORDABLE_LBFGS_STEP = 3e8


@dataclass(frozen=True)
class Task:
    """The size of a problem. `n_rows` counts the rows of the sample."""

    n_rows: int
    n_inputs: int
    n_outputs: int
    activation: str
    output: str
    any_unit: bool = False  # whether wide nets may have ReLU units instead
    directions: tuple[int, ...] = ()

    @property
    def classifies(self) -> bool:
        return self.output == "softmax"

    @property
    def n_residuals(self) -> int:
        return self.n_rows * (self.n_outputs - self.classifies)

    def architecture(self, hidden: tuple[int, ...]) -> Architecture:
        sizes = self.n_inputs, *hidden, self.n_outputs
        return Architecture(sizes, self.activation, self.output, self.directions)

    def wide(self, hidden: tuple[int, ...]) -> Architecture:
        shape = self.architecture(hidden)
        return replace(shape, activation="relu") if self.any_unit else shape

    def step_cost(self, architecture: Architecture, solver: str) -> float:
        p, m = architecture.n_weights, self.n_residuals
        passes = 30 * self.n_rows * sum(architecture.sizes[1:]) + 6 * self.n_rows * p + 1e7
        if solver != "lm":
            return passes
        return 5 * passes + (4 * m * m * p if prefers_dual(m, p) else m * p * p + 2 * p**3)


@dataclass(frozen=True)
class Blueprint:
    """A candidate for a committee. With a `broad_prior` it is trained by L-BFGS with that decay."""

    architecture: Architecture
    caution: float = 1.5
    broad_prior: float | None = None


def blueprints(task: Task, solver: str, free_hand: bool) -> list[Blueprint]:
    """The shapes also span a range of regularization, the shallow ones being the cautious ones.

    Few class labels can't tell the relevance of many inputs, so given a `free_hand` over solver
    and decay, classifiers also try wide nets that treat all inputs alike.
    """
    if solver != "lm":
        return [Blueprint(shape) for shape in shapes(task, solver)]
    three, two, one, small = shapes(task, solver)
    if task.classifies and free_hand:
        wide = (
            Blueprint(task.wide((32, 32)), broad_prior=3.0),
            Blueprint(task.wide((48,)), broad_prior=6.0),
        )
        if small.n_weights > task.n_residuals:
            small = task.architecture((task.n_outputs,))
        deep = [Blueprint(two)] * (two.n_weights <= task.n_residuals)
        return [*deep, *wide, Blueprint(small, 3.0)]
    return [Blueprint(three, 0.8), Blueprint(two, 0.6), Blueprint(one, 3.0), Blueprint(small, 3.0)]


def shapes(task: Task, solver: str, share: float = 1.0) -> list[Architecture]:
    """The candidates, costliest first: three, two and one hidden layers, and a small net."""
    if solver != "lm":
        width = min(128, max(32, round(task.n_residuals**0.5)))
        return [task.architecture((width,)) if solver == "sgd" else task.wide((width, width))]
    n_weights = min(task.n_residuals, 300 * (task.n_residuals / 1000) ** (1 / 3))
    # More rows must not make the nets so large that they lose this solver.
    n_weights = share * min(
        n_weights, max(400, (_AFFORDABLE_LM_STEP / 1.6 / task.n_residuals) ** 0.5)
    )
    narrowest = max(8 if task.n_rows > 100 else 4, 3 * task.n_outputs * task.classifies)

    def widest(depth: int, allowed: float) -> Architecture:
        width = narrowest
        while width < WIDEST_LAYER and task.architecture((width + 1,) * depth).n_weights <= allowed:
            width += 1
        return task.architecture((width,) * depth)

    small = task.architecture((max(2, task.n_outputs, narrowest // 2),))
    return [widest(3, 1.3 * n_weights), widest(2, n_weights), widest(1, n_weights), small]


def quick_settings(task: Task) -> dict[str, Any]:
    """For fits on folds: a net of two layers and one of one, for a few dozen steps. Where such
    steps are costly, as with many inputs or classes, wide nets with a fixed decay."""
    _, two, one, _ = shapes(task, "lm")
    if task.classifies and task.step_cost(two, "lm") > _QUICK_STEP_COST:
        if task.n_residuals > 20_000:
            return {"n_nets": 1}
        return {
            "hidden_layer_sizes": (48,),
            "n_nets": 2,
            "solver": "lbfgs",
            "alpha": 4.0,
            "max_iter": 120,
        }
    if choose_solver(task, two, True) != "lm":
        return {"hidden_layer_sizes": shapes(task, "lbfgs")[0].sizes[1:-1], "n_nets": 1}
    _, two, one, _ = shapes(task, "lm", _QUICK_SHARE)
    hidden = [two.sizes[1:-1], one.sizes[1:-1]]
    return {"hidden_layer_sizes": hidden, "n_nets": 2, "max_iter": _QUICK_STEPS, "tol": 2e-3}


def thorough_settings(given: dict[str, Any], noise_free: bool) -> dict[str, Any]:
    """For fits on folds where shapes and steps matter. Without noise, more nets add nothing."""
    chosen = {"n_nets": 2} if noise_free else {"n_nets": 4, "max_iter": 120}
    return chosen | given


def choose_solver(task: Task, given: Architecture | None, in_memory: bool) -> str:
    """Levenberg-Marquardt while a step is affordable, then L-BFGS, then Adam."""
    net = given or shapes(task, "lm")[1]
    if _fits_lm(task, net) and task.step_cost(net, "lm") <= _AFFORDABLE_LM_STEP:
        return "lm"
    cheap = task.step_cost(given or shapes(task, "lbfgs")[0], "lbfgs") <= _AFFORDABLE_LBFGS_STEP
    suits_adam = in_memory and net.activation != "gaussian" and not net.directions
    return "lbfgs" if not suits_adam or (cheap and not task.classifies) else "adam"


def pace(solver: str) -> int:
    """Budgets are set in Levenberg-Marquardt steps. L-BFGS takes ten of its own for each."""
    return 10 if solver == "lbfgs" else 1


def default_steps(task: Task, net: Architecture, solver: str, n_rows: int, automatic: bool) -> int:
    if automatic:  # Adam, chosen for a large problem: a budget of updates, in whole epochs
        return int(min(max(_ADAM_UPDATES * adam_batch(n_rows) / n_rows, 5), _ADAM_EPOCHS))
    if solver in ("sgd", "adam"):
        return 200
    return int(
        min(max(2e11 / task.step_cost(net, solver), 100 * pace(solver)), 1000 * pace(solver))
    )


def adam_batch(n_rows: int) -> int:
    return 32 if n_rows < 10_000 else 64 if n_rows < 100_000 else 256


def annealed(recipe: Recipe, epochs: int, n_rows: int) -> Recipe:
    """Adam as the automatic choice: single precision, a falling rate, and in place of the
    evidence a fixed, broad prior on the weights."""
    descent = recipe.descent
    updates = epochs * n_rows / descent.batch_size
    decay = _ADAM_DECAY / n_rows if recipe.alpha is None else descent.weight_decay
    anneal = descent.anneal or updates / 5
    descent = replace(descent, anneal=anneal, weight_decay=decay, dtype="float32")
    return replace(
        recipe,
        descent=descent,
        tol=None if recipe.tol is None else 0.0,
        patience=max(recipe.patience, epochs // 3),
    )


def refuse_unsuited(task: Task, net: Architecture, solver: str, streamed: bool) -> None:
    if net.activation == "gaussian" and solver in ("sgd", "adam"):
        raise InputError("Imported radbas units are trained by fit with solver='lm' or 'lbfgs'.")
    if net.directions and (solver in ("sgd", "adam") or net.activation == "gaussian"):
        raise InputError("monotonic_cst needs solver='lm' or 'lbfgs', and units that rise.")
    most = MAX_WEIGHTS // 10 if solver == "lbfgs" else MAX_WEIGHTS  # it keeps 60 past vectors
    if net.n_weights > most:
        way_out = 'solver="adam"' if net.n_weights <= MAX_WEIGHTS else "fewer units"
        raise InputError(
            f"A {net} network has {net.n_weights:,} weights, and solver={solver!r} takes at most "
            f"{most:,}. Use {way_out}."
        )
    if solver == "lm" and net.n_weights > MAX_LM_WEIGHTS and (streamed or not _fits_lm(task, net)):
        raise InputError(
            f"A {net} network has {net.n_weights:,} weights: too many for solver='lm', which "
            f"would need {24e-9 * net.n_weights**2:.1f} GB (its limit is {MAX_LM_WEIGHTS:,}). "
            "Use solver='lbfgs' or solver='adam', or fewer units."
        )


def _fits_lm(task: Task, net: Architecture) -> bool:
    p, m = net.n_weights, task.n_residuals
    return p <= MAX_LM_WEIGHTS or (prefers_dual(m, p) and m * p <= _MAX_DUAL_VALUES // 10)
