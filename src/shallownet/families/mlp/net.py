"""One network in training, and the recipe it is trained by. Both are plain data."""

from dataclasses import dataclass, field, replace

import numpy as np

from shallownet.arrays import Array
from shallownet.families.mlp.architecture import Architecture
from shallownet.families.mlp.descent import Backprop, Descent
from shallownet.families.mlp.losses import CrossEntropy, Loss, Squared
from shallownet.families.mlp.passes import Point
from shallownet.fitting.checkpoints import Checkpoints
from shallownet.fitting.monitor import Deadline, Stop
from shallownet.functions import Function

_FIRST_DECAY = 0.01


@dataclass(frozen=True)
class Recipe:
    """What all the nets of a fit share. An `alpha` of None is set by the evidence."""

    solver: str = "lm"
    loss: str = "squared_error"
    alpha: float | None = None
    start: str = "auto"
    tol: float | None = 1e-4
    patience: int = 15
    descent: Descent = field(default_factory=Descent)
    deadline: Deadline = field(default_factory=Deadline)
    checkpoints: Checkpoints | None = None
    n_jobs: int | None = None


@dataclass(frozen=True, eq=False)
class Net:
    """Weights, with all that a solver needs to go on from them.

    Attributes:
        decay: the penalty ½·decay·θ² on each weight.
        caution: a factor on the evidence's decays. Its Gaussian approximation sees one mode of
            many, and so tends to ask for too little.
        broad_prior: for a net too wide for Levenberg-Marquardt, its own fixed alpha.
        mu: the damping of the next Levenberg-Marquardt step.
        stiffness: the diagonal of JᵀJ per unit of row weight, when it was last computed.
        delta: where Huber's loss turns linear. None for other losses.
        variance: the noise variance as estimated from the training rows.
        determined: γ, the number of weights that the data determine.
        learner: a first-order solver's momentum and clock.
    """

    architecture: Architecture
    theta: Array
    decay: Array
    stiffness: Array
    seed: int
    caution: float = 1.5
    broad_prior: float | None = None
    mu: float = 1e-2
    delta: float | None = None
    variance: float = 1.0
    determined: float = 0.0
    losses: tuple[float, ...] = ()
    validation_losses: tuple[float, ...] = ()
    final_loss: float = np.inf
    stop: Stop | None = None
    learner: Backprop | None = None

    @classmethod
    def new(cls, architecture: Architecture, recipe: Recipe, rng: np.random.Generator) -> "Net":
        start = recipe.start
        if start == "auto":  # gentle starts make deep nets differ more, which a committee wants
            start = "spread" if len(architecture.sizes) <= 4 else "normal"
        theta = architecture.start(start, rng)
        delta = 1.0 if recipe.loss == "huber" else None
        seed = int(rng.integers(2**62))
        net = cls(architecture, theta, 0 * theta, np.ones(theta.size), seed, delta=delta)
        return net.with_alpha(recipe.alpha)

    def own(self, recipe: Recipe) -> Recipe:
        if self.broad_prior is None or recipe.solver != "lm":
            return recipe
        return replace(recipe, solver="lbfgs", alpha=self.broad_prior)

    def with_alpha(self, alpha: float | None) -> "Net":
        """A given alpha spares the biases; the evidence starts from a weak decay on all."""
        decay = np.full(self.theta.size, _FIRST_DECAY if alpha is None else float(alpha))
        for layer in self.architecture.layers(decay) if alpha is not None else ():
            layer[-1] = 0.0
        return replace(self, decay=decay)

    @property
    def loss(self) -> Loss:
        output = self.architecture.output
        return CrossEntropy() if output == "softmax" else Squared(output, self.delta)

    @property
    def point(self) -> Point:
        return Point(self.architecture, self.loss, self.theta)

    @property
    def function(self) -> Function:
        return self.architecture.function(self.theta)

    @property
    def n_steps(self) -> int:
        return len(self.losses)
