"""The library's rules behind one interface: weights as layers, and steps kept for rewinding.

Nothing is learned here. A learner only says which call to make, and reads its records.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
from numpy.polynomial.polynomial import polyval

import shallownet as sn
from shallownet import textbook
from shallownet.app.playground.activations import ACTIVATIONS
from shallownet.app.playground.points import Settings
from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.textbook import CenterStep, Layer, WidthStep

# Every step's record is kept. These hold a run to a few seconds and some tens of megabytes.
MAX_STEPS = 8000
MAX_ROWS_IN_BATCHES = 60_000
MAX_EPOCHS = 2000
MAX_WEIGHT = 1e12


def flat(weights: list[Layer]) -> Array:
    """Unit after unit, each with its bias last."""
    return np.concatenate([np.vstack(layer).T.ravel() for layer in weights])


def one_unit(w: Any, b: float) -> Layer:
    return Layer(np.reshape(w, (-1, 1)), np.array([b]))


class Learner(ABC):
    """One run. `steps` holds the records so far, and `ended` says that there will be no more."""

    key: ClassVar[str]
    title: ClassVar[str]
    rule: ClassVar[str]  # its name in `textbook`
    levels = (-1.0, 1.0)  # the targets of the two classes, or the least and the greatest

    def __init__(self, settings: Settings, points: Array, weights: Any = None) -> None:
        self.settings, self.X, self.d = settings, points[:, :-1].copy(), points[:, -1].copy()
        self.start = self.first_weights(np.random.default_rng(settings["seed"]))
        if weights is not None:
            self.start = self._shaped(np.asarray(weights, float))
        self.steps: list[Any] = []
        self.ended = False
        self._source = self._run()
        self._costs: dict[int, float] = {}

    @abstractmethod
    def first_weights(self, rng: np.random.Generator) -> list[Layer]: ...

    @abstractmethod
    def arguments(self) -> dict[str, Any]:
        """Of the rule, after X and d. The run and the exported Python both use these."""

    def after(self, step: Any) -> list[Layer]:
        return [one_unit(step.w_new, step.b_new)]

    def output(self, weights: list[Layer], X: Array) -> Array:
        """For each row, before any threshold."""
        return textbook.forward(X, weights, "identity")[1][-1][:, 0]

    def names(self) -> list[list[str]]:
        """Of the inputs, and of each layer's units."""
        return [["x1", "x2"] if self.X.shape[1] == 2 else ["x"], ["y"]]

    def weight_names(self) -> dict[str, list[str]]:
        """For each unit, in the order of `flat`."""
        return {
            unit: [*(f"{source}→{unit}" for source in sources), f"bias→{unit}"]
            for sources, units in pairwise(self.names())
            for unit in units
        }

    @property
    def threshold(self) -> float:
        """The output that parts the classes."""
        return sum(self.levels) / 2

    @property
    def upper(self) -> Array:
        """Whether each point is of the upper class."""
        return self.d > self.threshold

    @property
    def epoch(self) -> int:
        """The steps in one."""
        return 1 if self.settings["batch"] else len(self.X)

    def advance(self) -> None:
        if (step := next(self._source, None)) is None:
            self.ended = True
        else:
            self.steps.append(step)

    def weights(self, n: int) -> list[Layer]:
        """After n steps, or after the last."""
        n = min(n, len(self.steps))
        return self.after(self.steps[n - 1]) if n else self.start

    def wrong(self, n: int) -> Array:
        return np.asarray((self.output(self.weights(n), self.X) >= self.threshold) != self.upper)

    def errors(self, n: int) -> Array:
        """e = d − y of each row, after n steps."""
        return self.d - self.output(self.weights(n), self.X)

    def cost(self, n: int) -> float:
        """E = ½Σe² over all rows, after n steps."""
        if n not in self._costs:
            e = self.errors(n)
            self._costs[n] = float(e @ e / 2)
        return self._costs[n]

    def _run(self) -> Iterator[Any]:
        rule: Callable[..., Iterator[Any]] = getattr(textbook, self.rule)
        return rule(self.X, self.d, **self.arguments())

    def _epochs(self) -> int:
        rows = MAX_ROWS_IN_BATCHES if self.settings["batch"] else MAX_STEPS
        return min(MAX_EPOCHS, rows // len(self.X))

    def _descent(self) -> dict[str, Any]:
        chosen = {key: self.settings[key] for key in ("eta", "momentum", "batch")}
        return chosen | {"epochs": self._epochs()}

    def _output_unit(self) -> dict[str, Any]:
        return {"w": self.start[-1].w[:, 0].tolist(), "b": self.start[-1].b.item()}

    def _shaped(self, values: Array) -> list[Layer]:
        sizes = [w.size + b.size for w, b in self.start]
        if len(values) != sum(sizes):
            raise InputError(f"w.{self.key} must hold {sum(sizes)} numbers, not {len(values)}.")
        if not (abs(values) <= MAX_WEIGHT).all():
            raise InputError(
                f"A run can't start from weights beyond ±{MAX_WEIGHT:g}. Rewind first."
            )
        parts = zip(np.split(values, np.cumsum(sizes)[:-1]), self.start, strict=True)
        tables = [part.reshape(len(b), -1).T for part, (_, b) in parts]
        return [Layer(table[:-1].copy(), table[-1].copy()) for table in tables]


class LMSLearner(Learner):
    key, title, rule = "lms", "LMS", "lms"

    def first_weights(self, rng: np.random.Generator) -> list[Layer]:
        return [one_unit(np.zeros(self.X.shape[1]), 0.0)]

    def arguments(self) -> dict[str, Any]:
        return self._output_unit() | self._descent()

    def weight_names(self) -> dict[str, list[str]]:
        return {"y": [*(name.replace("x", "w") for name in self.names()[0]), "b"]}


class PerceptronLearner(LMSLearner):
    key, title, rule = "perceptron", "Perceptron", "perceptron"

    def arguments(self) -> dict[str, Any]:
        return self._output_unit() | {"eta": self.settings["eta"], "epochs": self._epochs()}


class Gate(PerceptronLearner):
    """A perceptron that doesn't learn."""

    key, title = "gate", "Threshold unit"

    def arguments(self) -> dict[str, Any]:
        return self._output_unit() | {"eta": 0, "epochs": 1}


class NetworkLearner(Learner):
    """Classes become the targets that suit the output unit. Typed targets stay as they are."""

    key, title, rule = "network", "Backpropagation", "backprop"

    def __init__(self, settings: Settings, points: Array, weights: Any = None) -> None:
        activation, output = settings["activation"], settings["output"]
        if output == "auto":
            output = "tanh" if activation == "tanh" else "logistic"
        self.units = {"activation": activation, "output": output}
        self.levels = ACTIVATIONS[output].classes
        d = points[:, -1]
        if not settings["typed"]:
            low, high = self.levels
            points = np.column_stack([points[:, :-1], np.where(d > 0, high, low)])
        elif np.ptp(d):
            self.levels = d.min(), d.max()
        super().__init__(settings, points, weights)

    def functions(self) -> list[str]:
        """The name of each layer's φ."""
        return [self.units["activation"]] * self.settings["layers"] + [self.units["output"]]

    def first_weights(self, rng: np.random.Generator) -> list[Layer]:
        return [
            Layer(rng.uniform(-1, 1, (m, k)).round(2), rng.uniform(-1, 1, k).round(2))
            for m, k in pairwise(map(len, self.names()))
        ]

    def arguments(self) -> dict[str, Any]:
        weights = [(w.tolist(), b.tolist()) for w, b in self.start]
        return {"weights": weights} | self.units | self._descent()

    def after(self, step: Any) -> list[Layer]:
        return list(step.weights_new)

    def output(self, weights: list[Layer], X: Array) -> Array:
        return textbook.forward(X, weights, **self.units)[1][-1][:, 0]

    def names(self) -> list[list[str]]:
        layers, units = self.settings["layers"], range(1, self.settings["hidden"] + 1)
        stems = ["h"] if layers == 1 else [f"h{layer + 1}." for layer in range(layers)]
        return [super().names()[0], *([f"{stem}{j}" for j in units] for stem in stems), ["o1"]]


class RBF(Learner):
    """The first layer holds each center in the place of weights, and its width as the bias."""

    key, title, rule = "rbf", "RBF network", "rbf"

    def first_weights(self, rng: np.random.Generator) -> list[Layer]:
        K = self.settings["centers"]
        centers = self.X[np.resize(rng.permutation(len(self.X)), K)]
        centers = centers[centers[:, 0].argsort(kind="stable")]
        return [Layer(centers.T, np.full(K, self.settings["sigma"])), one_unit(np.zeros(K), 0.0)]

    def arguments(self) -> dict[str, Any]:
        (centers, sigma), settings = self.start[0], self.settings
        if sigma.min() <= 0:
            raise InputError("A width σ must be above 0.")
        found = {"centers": centers.T.tolist()} | self._output_unit()
        if not settings["kmeans"]:
            found["rounds"] = 0
        if not settings["spread"]:
            found["sigma"] = sigma.tolist()
        if settings["solver"] == "LMS":  # half the steps, to leave room for the other stages
            found |= {"eta": settings["eta"], "epochs": self._epochs() // 2}
        return found

    def after(self, step: Any) -> list[Layer]:
        if isinstance(step, CenterStep):
            return [Layer(step.centers_new.T, self.start[0].b), self.start[1]]
        output = self.start[1:] if isinstance(step, WidthStep) else super().after(step)
        return [Layer(step.centers.T, step.sigma), *output]

    def output(self, weights: list[Layer], X: Array) -> Array:
        centers, sigma = weights[0]
        return super().output(weights[1:], textbook.gaussians(X, centers.T, sigma))

    def names(self) -> list[list[str]]:
        inputs, output = super().names()
        return [inputs, [f"φ{k + 1}" for k in range(self.settings["centers"])], output]

    def weight_names(self) -> dict[str, list[str]]:
        inputs, units, _ = self.names()
        return super().weight_names() | {
            unit: [*(f"c{k} in {x}" for x in inputs), f"σ{k}"] for k, unit in enumerate(units, 1)
        }


@dataclass(frozen=True)
class LeastSquaresStep:
    """The only step of least squares."""

    w_new: Array
    b_new: float
    diverged = False


class PolynomialLearner(Learner):
    key, title = "polynomial", "Polynomial"

    def first_weights(self, rng: np.random.Generator) -> list[Layer]:
        return [one_unit(np.zeros(self.settings["degree"]), 0.0)]

    def arguments(self) -> dict[str, Any]:
        return {"degree": self.settings["degree"], "alpha": self.settings["penalty"]}

    def output(self, weights: list[Layer], X: Array) -> Array:
        return np.asarray(polyval(X[:, 0], np.roll(flat(weights), 1)))

    def names(self) -> list[list[str]]:
        return [[f"x^{k + 1}" if k else "x" for k in range(self.settings["degree"])], ["y"]]

    def _run(self) -> Iterator[LeastSquaresStep]:
        fit = sn.LeastSquares(**self.arguments()).fit(self.X, self.d)
        return iter([LeastSquaresStep(fit.coef_, float(fit.intercept_))])
