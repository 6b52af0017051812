"""TD(λ): learning what states are worth from the rewards that follow them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.families.mlp.architecture import Architecture
from shallownet.families.td.learner import (
    HIDDEN_UNITS,
    OUTPUT_RANGES,
    Episode,
    TraceRule,
    ValueNetwork,
    fit_episodes,
    measured_scales,
)
from shallownet.fitting.checks import (
    as_input_errors,
    check_choice,
    check_flag,
    check_number,
    column_names,
    generator,
)
from shallownet.fitting.estimator import Estimator, transactional
from shallownet.fitting.monitor import Deadline, Monitor
from shallownet.functions import Input, Model, as_model
from shallownet.functions.inputs import default_names, require_finite

#: Without scaling, larger inputs or rewards would saturate the units, and little would be learned.
MAX_UNSCALED = 100.0


class TDLambda(Estimator):
    """A network that learns V(s), the expected discounted sum of the rewards that follow a state.

        δ = r + γ·V(s′) − V(s)        e ← γλ·e + ∇V(s)        w ← w + α·δ·e

    `fit` learns from recorded episodes in any units. `partial_fit` takes one more episode and
    `learn_step` one more step; they keep the scaling of an earlier `fit`, and otherwise use none.

    Args:
        hidden_layer_sizes: units in each hidden layer. With `()`, V is linear in the inputs.
        activation: of the hidden units: tanh, logistic, relu or softplus.
        output: identity, logistic for values in [0, 1], or tanh for values in [−1, 1].
        trace_decay: λ. At 0 a state learns from the next state's value, at 1 from the outcome.
        discount: γ, the worth of a reward that comes one step later.
        learning_rate: α. `fit` lowers it linearly towards 0; the other methods use it as it is.
        normalize: divide α by 1 + |e|², so that one rate suits any network and any λ.
        max_iter: the passes of `fit` over its episodes.
        max_time: seconds after which `fit` ends with the current pass.
        random_state: fixes the starting weights and the order of episodes in `fit`.
        verbose: show the progress of `fit`.

    Attributes:
        model_: V as a Model, to save or export.
        n_steps_: the updates made since the last start.
        n_iter_: the passes that `fit` made.
        history_: under "loss", the mean of δ² in each of them.
    """

    _model: Model | None

    def __init__(
        self,
        hidden_layer_sizes: Sequence[int] = (20,),
        *,
        activation: str = "tanh",
        output: str = "identity",
        trace_decay: float = 0.7,
        discount: float = 1.0,
        learning_rate: float = 0.1,
        normalize: bool = True,
        max_iter: int = 100,
        max_time: float | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.output = output
        self.trace_decay = trace_decay
        self.discount = discount
        self.learning_rate = learning_rate
        self.normalize = normalize
        self.max_iter = max_iter
        self.max_time = max_time
        self.random_state = random_state
        self.verbose = verbose

    @classmethod
    def from_model(cls, model: Any, **settings: Any) -> Self:
        """A learner that goes on from a saved network with one output, keeping its scaling.

        The model fixes the layers and their units. Give the other `settings` again.
        """
        model = as_model(model)
        network = ValueNetwork.of(model)
        shape = network.architecture
        layers = {"hidden_layer_sizes": shape.sizes[1:-1], "activation": shape.activation}
        learner: Self = cls(output=shape.output).set_params(**layers | settings)
        learner._require_same_layers(shape)
        learner._start(network, model.inputs, model.by_name)
        return learner

    def initialize(self, n_features: int) -> Self:
        """Start afresh from random weights, so that `values` can choose the first moves."""
        check_number(n_features, "n_features", 1, integer=True)
        return self._start_unscaled(default_names(n_features), by_name=False)

    @transactional
    def fit(self, episodes: Sequence[Any], rewards: Sequence[Any]) -> Self:
        """Start afresh and learn from complete episodes.

        Args:
            episodes: for each, its (steps, d) states in order, without the terminal state.
            rewards: for each, the (steps,) rewards that follow its states, or just the last one.
        """
        rule = self._rule()
        check_number(self.max_iter, "max_iter", 1, integer=True)
        check_number(self.max_time, "max_time", closed="neither", also=[None])
        if not 0 < len(episodes) == len(rewards):
            raise InputError(
                f"There are {len(episodes)} episodes and rewards for {len(rewards)}. "
                "Give at least one episode, with one entry of rewards for each."
            )
        self._start_unscaled(*_columns(next(iter(episodes))))
        data = []
        for number, (states, following) in enumerate(zip(episodes, rewards, strict=True), 1):
            try:
                data.append(self._episode(states, following))
            except InputError as error:
                raise InputError(f"Episode {number}: {error}") from None
        network = replace(self._network, **measured_scales(data, rule.discount, self.output))
        monitor = Monitor(self.max_iter, deadline=Deadline(self.max_time), label="pass")
        network = fit_episodes(network, data, rule, monitor, generator(self.random_state))
        self._keep(network, monitor.n_iter * sum(len(each.rewards) for each in data))
        self.n_iter_, self.history_ = monitor.n_iter, monitor.history
        return self

    @transactional
    def partial_fit(self, states: Any, rewards: Any) -> Self:
        """Learn from one complete episode, given as in `fit`, with one update for each step."""
        if not self.__sklearn_is_fitted__():
            self._start_unscaled(*_columns(states))
        self.end_episode()
        return self._learn(self._episode(states, rewards))

    @transactional
    def learn_step(self, state: Any, reward: float, next_state: Any = None) -> Self:
        """Learn from one step between (d,) states. With no `next_state`, it ends the episode."""
        check_number(reward, "reward", None)
        rows = [state] if next_state is None else [state, next_state]
        if not self.__sklearn_is_fitted__():
            self._start_unscaled(*_columns(rows))
        if next_state is None:
            return self._learn(self._episode(rows, reward))
        return self._learn(Episode(self._template.matrix(rows), np.array([reward], dtype=float)))

    def end_episode(self) -> None:
        """Clear the traces after an episode that `learn_step` left before its terminal state."""
        self._network = self._started().without_traces()

    def values(self, states: Any) -> Array:
        """(n,) values of (n, d) states: `predict` up to rounding, but quick between updates."""
        return self._started().values(self._template.matrix(states))

    @property  # type: ignore[misc]
    def model_(self) -> Model:
        """Built on demand, since most updates are followed by another."""
        network = self._started()
        if self._model is None:
            about = f"TD(λ) value network {network.architecture}, after {self.n_steps_:,} updates."
            self._model = replace(self._template, function=network.function(), description=about)
        return self._model

    def _refuse_weights(self, _: Any) -> None:
        raise InputError("To start TDLambda from given weights, use TDLambda.from_model.")

    coef_ = coefs_ = intercept_ = intercepts_ = property(fset=_refuse_weights)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_network")

    def _started(self) -> ValueNetwork:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self, msg="This %(name)s has no weights yet. Call fit or initialize.")
        return self._network

    def _query(self, X: Any) -> Any:
        self._started()
        return X

    def _rule(self) -> TraceRule:
        check_number(self.trace_decay, "trace_decay", 0, 1)
        check_number(self.discount, "discount", 0, 1)
        check_number(self.learning_rate, "learning_rate", closed="neither")
        check_flag(self.normalize, "normalize")
        numbers = float(self.discount), float(self.trace_decay), float(self.learning_rate)
        return TraceRule(*numbers, bool(self.normalize))

    def _start_unscaled(self, names: Sequence[str], by_name: bool) -> Self:
        check_choice(self.activation, "activation", HIDDEN_UNITS)
        check_choice(self.output, "output", OUTPUT_RANGES)
        hidden = np.atleast_1d(np.array(self.hidden_layer_sizes, dtype=object)).tolist()
        for size in hidden:
            check_number(size, "Each of hidden_layer_sizes", 1, integer=True)
        shape = Architecture((len(names), *map(int, hidden), 1), self.activation, self.output)
        network = ValueNetwork.random(shape, generator(self.random_state))
        return self._start(network, tuple(map(Input, names)), by_name)

    def _require_same_layers(self, shape: Architecture) -> None:
        hidden = tuple(np.ravel(self.hidden_layer_sizes))
        fixed = shape.sizes[1:-1], shape.activation, shape.output
        if (hidden, self.activation if hidden else shape.activation, self.output) != fixed:
            raise InputError(
                f"The weights fix hidden_layer_sizes, activation and output at {fixed}. For other "
                "layers, start afresh with fit or initialize."
            )

    def _start(self, network: ValueNetwork, inputs: tuple[Input, ...], by_name: bool) -> Self:
        # Checks rows and carries the names. Its weights are never used.
        self._template = Model(network.function(), inputs, ("value",), by_name=by_name)
        self.n_features_in_, self.n_steps_ = len(inputs), 0
        self._keep(network, 0)
        return self

    def _keep(self, network: ValueNetwork, steps: int) -> None:
        self._network = network
        self.n_steps_ += steps
        self._model = None

    def _episode(self, states: Any, rewards: Any) -> Episode:
        x = self._template.matrix(states)
        if not len(x):
            raise InputError("An episode needs at least one state.")
        with as_input_errors():
            r = np.array(rewards, dtype=float)
        if r.ndim == 0:
            r = np.append(np.zeros(len(x) - 1), r)
        if r.shape != (len(x),):
            raise InputError(
                f"The rewards have shape {r.shape}, but there are {len(x)} states. Give one "
                "after each state, leaving out the terminal state, or just the last reward."
            )
        require_finite(r[:, None], ["reward"])
        output = self._network.architecture.output
        low, high = OUTPUT_RANGES[output]
        if not low <= r[-1] <= high:
            raise InputError(
                f"The last reward is {r[-1]:g}, but a {output} output lies between {low:g} and "
                f"{high:g}. Rescale the rewards, or set output='identity'."
            )
        return Episode(x, r)

    def _learn(self, steps: Episode) -> Self:
        network, rule = self._network, self._rule()
        self._require_same_layers(network.architecture)
        if network.inputs is None and len(network.architecture.sizes) > 2:
            for name, numbers in ("input", steps.states), ("reward", steps.rewards):
                if (largest := np.abs(numbers).max()) > MAX_UNSCALED:
                    raise InputError(
                        f"One {name} has size {largest:g}, and the limit without scaling is "
                        f"{MAX_UNSCALED:g}. Bring each {name} to about ±1, or first call fit on "
                        "some episodes, which measures their scales."
                    )
        network, _ = network.after([network.scaled(steps, rule.discount)], rule)
        self._keep(network, len(steps.rewards))
        return self


def _columns(states: Any) -> tuple[tuple[str, ...], bool]:
    """The names of the inputs, and whether the states carry them."""
    with as_input_errors():
        shape = np.shape(states)
    if len(shape) != 2 or not shape[1]:
        raise InputError(f"The states of an episode need the shape (steps, inputs), not {shape}.")
    names = column_names(states, shape[1], "x")
    return names, names == tuple(getattr(states, "columns", ()))
