"""A value network with its eligibility traces, and passes of TD(λ) over episodes."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from shallownet.arrays import Array
from shallownet.errors import DivergenceError, InputError
from shallownet.families.mlp.architecture import Architecture
from shallownet.fitting.monitor import Monitor
from shallownet.fitting.scaling import Moments
from shallownet.functions import Activation, Affine, Function, Model, Scale
from shallownet.kernels.lanes import read_only
from shallownet.kernels.passes import workspace
from shallownet.kernels.td import td_steps, td_values
from shallownet.kernels.units import UNITS

HIDDEN_UNITS = ("tanh", "logistic", "relu", "softplus")
OUTPUT_RANGES = {"identity": (-math.inf, math.inf), "logistic": (0.0, 1.0), "tanh": (-1.0, 1.0)}

# TD errors this many times the rewards and the values' unit mean that the weights have run away.
_RUNAWAY = 1e6
# Output weights start at this share of the usual size: near 0, yet passing some gradient back.
_FLAT_START = 0.1


class TraceRule(NamedTuple):
    discount: float
    trace_decay: float
    rate: float
    normalize: bool


class Episode(NamedTuple):
    """rewards[t] follows states[t]. One state more than rewards means that the episode goes on."""

    states: Array
    rewards: Array


@dataclass(frozen=True, eq=False)
class ValueNetwork:
    """V = outputs(network(inputs(s))), where None is no scaling. Learning makes a new one.

    `trace` is None between episodes.
    """

    architecture: Architecture
    theta: Array
    trace: Array | None = None
    inputs: Scale | None = None
    outputs: Scale | None = None

    @classmethod
    def random(cls, architecture: Architecture, rng: np.random.Generator) -> "ValueNetwork":
        """It starts flat: TD learns from its own values, and would pass on random ones."""
        theta = architecture.start("normal", rng)
        architecture.layers(theta)[-1][:] *= _FLAT_START
        return cls(architecture, theta)

    @classmethod
    def of(cls, model: Model) -> "ValueNetwork":
        """The inverse of `function`."""
        stages = list(model.function.stages)
        scales: list[Any] = [
            stages.pop(end) if stages and isinstance(stages[end], Scale) else None
            for end in (0, -1)
        ]
        layers = [stage for stage in stages[::2] if isinstance(stage, Affine)]
        kinds = [stage.kind for stage in stages[1::2] if isinstance(stage, Activation)]
        hidden = set(kinds[: len(layers) - 1]) or {"tanh"}
        output = kinds[-1] if kinds and len(kinds) == len(layers) else "identity"
        if not (
            0 < len(layers) + len(kinds) == len(stages)
            and model.classes is None
            and model.function.n_outputs == len(hidden) == 1
            and hidden <= set(HIDDEN_UNITS)
            and output in OUTPUT_RANGES
            and (scales[1] is None or (scales[1].gain[0] != 0 and output == "identity"))
        ):
            raise InputError(
                f"TD(λ) can go on only from a single network with one output, not from {model!r}."
            )
        sizes = (model.function.n_inputs, *(layer.bias.size for layer in layers))
        theta = np.concatenate([np.vstack([each.weights, each.bias]).ravel() for each in layers])
        return cls(Architecture(sizes, hidden.pop(), output), theta, None, *scales)

    def function(self) -> Function:
        stages = (self.inputs, *self.architecture.function(self.theta).stages, self.outputs)
        return Function(self.architecture.sizes[0], tuple(filter(None, stages)))

    def values(self, states: Array) -> Array:
        x = states if self.inputs is None else self.inputs.forward(states)
        values = td_values(read_only(x), *self._shape(), self.theta)
        return values if self.outputs is None else self.outputs.forward(values)

    def scaled(self, episode: Episode, discount: float) -> Episode:
        """The same steps in the network's own units.

        With V = a + b·v, the error r + γV′ − V is b times that of v with the reward
        (r − a + γa)/b. After the terminal state V′ is 0, which leaves (r − a)/b.
        """
        states, rewards = episode
        if self.inputs is not None:
            states = self.inputs.forward(states)
        if self.outputs is not None:
            a, b = self.outputs.forward(np.zeros(1)), self.outputs.gain
            goes_on = np.arange(1, len(rewards) + 1) < len(states)
            rewards = (rewards - a * (1 - discount * goes_on)) / b
        return Episode(read_only(states), read_only(rewards))

    def without_traces(self) -> "ValueNetwork":
        return self if self.trace is None else replace(self, trace=None)

    def after(self, episodes: Iterable[Episode], rule: TraceRule) -> tuple["ValueNetwork", float]:
        """The network after learning from scaled episodes, and Σ δ² in the user's units."""
        theta = self.theta.copy()
        trace = None if self.trace is None else self.trace.copy()
        gradient, work = np.empty_like(theta), workspace(self.architecture.sizes, 2)
        settings = (*self._shape(), *rule)
        total = 0.0
        for states, rewards in episodes:
            trace = np.zeros_like(theta) if trace is None else trace
            squares = td_steps(states, rewards, *settings, theta, trace, gradient, work)
            if not math.sqrt(squares / len(rewards)) < _RUNAWAY * max(1.0, np.abs(rewards).max()):
                raise _divergence(rule)
            total += squares
            if len(states) == len(rewards):
                trace = None
        if not np.isfinite(theta).all():
            raise _divergence(rule)
        unit = 1.0 if self.outputs is None else float(self.outputs.gain[0])
        return replace(self, theta=theta, trace=trace), total * unit * unit

    def _shape(self) -> tuple[Array, int, int]:
        net = self.architecture
        return np.array(net.sizes), UNITS.index(net.activation), UNITS.index(net.output)


def _divergence(rule: TraceRule) -> DivergenceError:
    advice = (
        f"Try {min(rule.rate, 1.0) / 10:g}" if rule.normalize else "Try 0.1 with normalize=True"
    )
    return DivergenceError(
        f"TD(λ) diverged at learning_rate={rule.rate:g}. {advice}. If episodes never end, "
        "discount must be below 1."
    )


def measured_scales(episodes: Sequence[Episode], discount: float, output: str) -> dict[str, Any]:
    """Scales that standardize the states, and the returns too unless the output is bounded."""
    states = np.concatenate([each.states for each in episodes])
    weights = np.ones(len(states))
    scales = {"inputs": Moments.of(states, weights).standardizer()}
    if output == "identity":
        returns = [
            total
            for each in episodes
            for total in accumulate(each.rewards[::-1].tolist(), lambda g, r: r + discount * g)
        ]
        seen = Moments.of(np.array(returns)[:, None], weights)
        if not seen.standardizer().gain[0]:  # constant returns: any unit but 0 will do
            seen = replace(seen, spread=np.where(seen.mean == 0, 1.0, np.abs(seen.mean)))
        scales["outputs"] = seen.restorer()
    return scales


def fit_episodes(
    network: ValueNetwork,
    episodes: Sequence[Episode],
    rule: TraceRule,
    monitor: Monitor,
    rng: np.random.Generator,
) -> ValueNetwork:
    """Shuffled passes at a rate that falls linearly.

    The last weights are kept, not those of least δ²: with random rewards or transitions, the true
    values don't minimize it.
    """
    scaled = [network.scaled(each, rule.discount) for each in episodes]
    steps = sum(len(each.rewards) for each in scaled)
    while monitor.stop is None:
        cooled = rule._replace(rate=rule.rate * (1 - monitor.n_iter / monitor.max_iter))
        network, squares = network.after((scaled[i] for i in rng.permutation(len(scaled))), cooled)
        monitor.record(squares / steps)
    return network
