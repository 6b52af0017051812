"""A network with memory: what it looks at, its weights, and the coordinates it is trained in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shallownet.arrays import Array
from shallownet.families.dynamic import policy
from shallownet.families.dynamic.records import Memory, Records
from shallownet.functions import Activation, Affine, Bracket, Function, Select
from shallownet.functions.combinators import summed
from shallownet.functions.simulation import largest_pole
from shallownet.kernels.lanes import padded
from shallownet.kernels.narx import free_run


@dataclass(frozen=True)
class Structure:
    """What a search chooses.

    Attributes:
        input_lags: the lags of each input.
        output_lags: the lags of every output.
        integrating: whether only the outputs' changes matter, not their levels.
        hidden: the number of tanh units. With none, the model is linear.
        sharpness: the variance that a unit's sum is expected to have.
        n_states: the number of hidden states, which take the place of output lags.
    """

    input_lags: tuple[tuple[int, ...], ...]
    output_lags: tuple[int, ...]
    integrating: bool = False
    hidden: int = 0
    sharpness: float = policy.USUAL_SHARPNESS
    n_states: int = 0

    def lags(self, n_outputs: int) -> tuple[tuple[int, ...], ...]:
        return self.input_lags + (self.output_lags,) * n_outputs

    def taps(self, n_outputs: int) -> tuple[Array, Array]:
        """The signal and the lag of each value that the network reads."""
        lags = self.lags(n_outputs)
        return np.repeat(np.arange(len(lags)), list(map(len, lags))), np.array(sum(lags, ()))

    @property
    def memory(self) -> Memory:
        """A run's first state is kept in the row before it, so states need one row."""
        inputs = sum(self.input_lags, (min(self.n_states, 1),))
        return Memory(max(inputs), max((0, *self.output_lags)))

    def n_weights(self, n_outputs: int) -> int:
        if self.n_states:
            width = len(self.input_lags) + self.n_states + 1
            results = self.n_states + n_outputs * (1 + self.integrating)
            return width * self.hidden + results * (width + self.hidden)
        width = sum(map(len, self.lags(n_outputs))) + 1 - n_outputs * self.integrating
        return width * self.hidden + n_outputs * (1 + self.hidden if self.hidden else width)


@dataclass(frozen=True, eq=False)
class DelayNet:
    """y = x·linear + tanh(x·hidden)·output, where x holds the taps' values and then a 1.

    `limits` are the (2, k) least and greatest outputs, if it has any.
    """

    n_inputs: int
    integrating: bool
    signals: Array
    lags: Array
    linear: Array
    hidden: Array
    output: Array
    limits: Array | None = None
    n_members: int = 1

    @staticmethod
    def mean_of(nets: Sequence["DelayNet"]) -> "DelayNet":
        """The mean of one-step maps is one wider net, which reads all their taps."""
        taps = sorted({tap for net in nets for tap in zip(net.signals, net.lags, strict=True)})
        signals, lags = np.array(taps).T.copy()
        linear, hidden = [], []
        for net in nets:
            same = (signals[:, None] == net.signals) & (lags[:, None] == net.lags)
            place = np.pad(same, (0, 1)).astype(float)
            place[-1, -1] = 1.0
            linear.append(place @ net.linear)
            hidden.append(place @ net.hidden)
        output = np.vstack([net.output for net in nets]) / len(nets)
        weights = np.mean(linear, axis=0), np.hstack(hidden), output, nets[0].limits
        return DelayNet(nets[0].n_inputs, nets[0].integrating, signals, lags, *weights, len(nets))

    def settled(self) -> "DelayNet":
        """With poles just outside the unit circle drawn inside: a steady oscillation has its poles
        on the circle, and noise puts them on either side."""
        if self.integrating or not 1 <= self.linear_pole < 1 + policy.MARGINAL_GROWTH:
            return self
        shrink = ((1 - policy.SLOWEST_DECAY) / self.linear_pole) ** self.lags
        factors = np.r_[np.where(self.signals < self.n_inputs, 1.0, shrink), 1.0]
        return replace(self, linear=self.linear * factors[:, None])

    def lags_of(self, signal: int) -> tuple[int, ...]:
        return tuple(self.lags[self.signals == signal].tolist())

    @property
    def memory(self) -> Memory:
        return Memory.of(self.signals < self.n_inputs, self.lags)

    @cached_property
    def linear_pole(self) -> float:
        """The largest pole of the linear part."""
        return largest_pole(self.signals - self.n_inputs, self.lags, self.linear[:-1].T)

    @cached_property
    def arguments(self) -> tuple[Array, Array, Array, Array, Array, Array]:
        """The net as the kernels take it."""
        (count, h), k = self.hidden.shape, self.linear.shape[1]
        hidden, output = np.zeros((count, padded(h, float))), np.zeros((k, padded(h, float)))
        hidden[:, :h], output[:, :h] = self.hidden, self.output.T
        limits = np.repeat([[-np.inf], [np.inf]], k, axis=1) if self.limits is None else self.limits
        return self.signals, self.lags, hidden, output, np.array(self.linear.T, order="C"), limits

    def run(self, values: Array, ages: Array) -> Array:
        """The (n, k) simulated outputs, with NaN in the rows that no run covers."""
        run = np.full((len(values), self.linear.shape[1]), np.nan)
        free_run(values, ages, *self.arguments, run)
        return run

    def simulated(self, records: Records, ages: Array) -> Array:
        return self.run(records.values, ages)

    def function(self) -> Function:
        p, k = len(self.lags), self.linear.shape[1]
        linear = Function(p, (Affine(self.linear[:-1], self.linear[-1]),))
        if not self.output.size:
            return linear
        layer = Affine(self.hidden[:-1], self.hidden[-1]), Activation("tanh")
        whole = summed(linear, Function(p, (*layer, Affine(self.output, np.zeros(k)))))
        if self.limits is None:
            return whole
        bounds = Bracket(tuple(map(tuple, self.limits.T.tolist())))  # it takes pairs of values
        return whole.then(Select(np.tile(np.arange(k), 2)), bounds, Select(np.arange(k)))


@dataclass(frozen=True, eq=False)
class Coordinates:
    """Coordinates in which θ = 0 is the least-squares linear model, and all weights are alike.

    Lags of a smooth signal are nearly equal. So θ acts on z = x·whitening, their uncorrelated
    combinations, and each output moves in multiples of its `scale`.

    A net trains only the bias of its linear part. Its units are bounded, so with a stable linear
    part its output is bounded too, whatever the inputs. Left free, that part often turns unstable,
    with the units holding it in check only where there was data.

    Attributes:
        start: (p + 1, k), the linear model.
        whitening: (p + 1, r + 1). Its last column passes the 1 on.
        sizes: (r,) the deviation that each combination had before it was scaled to 1.
        scale: (k,) the linear model's one-step error.
        limits: for a series' net, a little beyond the range of its data. No input pulls such a
            net back once it has left that range, and a chaotic one leaves it sooner or later.
    """

    structure: Structure
    signals: Array
    lags: Array
    start: Array
    whitening: Array
    sizes: Array
    scale: Array
    limits: Array | None

    @classmethod
    def of(cls, structure: Structure, records: Records) -> "Coordinates":
        d, k = records.n_inputs, records.n_outputs
        signals, lags = structure.taps(k)
        x, y = records.lagged(signals, lags, policy.LEAST_SQUARES_ROWS)
        p = len(lags)
        view, start = np.eye(p), np.zeros((p + 1, k))
        if structure.integrating:  # y(t) = y(t − 1) + f(differences from y(t − 1))
            for i in range(k):
                own = np.flatnonzero(signals == d + i)
                view[own[0], own] -= 1
                start[own[0], i] = 1
        center, change = x.mean(axis=0), y - x @ start[:-1]
        seen = (x - center) @ view
        spread = seen.std(axis=0)
        gain = np.divide(1, spread, out=np.zeros(p), where=spread > policy.NEGLIGIBLE)
        _, sizes, axes = np.linalg.svd(np.linalg.qr(seen * gain, mode="r") / np.sqrt(len(x)))
        sizes = sizes[sizes > policy.NEGLIGIBLE]
        whitening = np.zeros((p + 1, len(sizes) + 1))
        whitening[:-1, :-1] = (view * gain) @ axes[: len(sizes)].T / sizes
        whitening[-1] = np.r_[-center @ whitening[:-1, :-1], 1.0]
        z = x @ whitening[:-1] + whitening[-1]
        weights = z.T @ change / len(x)
        residual = np.sqrt(np.mean((change - z @ weights) ** 2, axis=0))
        scale = np.maximum(residual, policy.NEGLIGIBLE)
        # Of a smooth input's lags, some combinations hardly vary. Fitted in full, they would get
        # huge weights, which a sudden step would then set off.
        whitening[:, :-1] *= (damping := sizes / np.hypot(sizes, policy.FAINT * residual.min()))
        start += whitening @ (weights * np.r_[damping, 1.0][:, None])
        pole = largest_pole(signals - d, lags, start[:-1].T)
        if pole >= 1 and structure.hidden and not structure.integrating:
            shrink = min(1 / pole, 1 - 1 / len(x)) / pole  # draws every pole in by this factor
            start[:-1] *= np.where(signals >= d, shrink**lags, 1.0)[:, None]
            start[-1] = y.mean(axis=0) - center @ start[:-1]
        limits = None
        if structure.hidden and not (d or structure.integrating):
            low, high = np.nanmin(records.y, axis=0), np.nanmax(records.y, axis=0)
            margin = policy.SERIES_MARGIN * (high - low)
            limits = np.array([low - margin, high + margin])
        return cls(structure, signals, lags, start, whitening, sizes, scale, limits)

    def split(self, theta: Array) -> tuple[Array, Array, Array]:
        """Views of the units' (r + 1, h) weights, the linear ones and the (k, h) output weights."""
        rank, h = self.whitening.shape[1], self.structure.hidden
        own = theta[rank * h :].reshape(len(self.scale), -1)
        return theta[: rank * h].reshape(rank, h), own[:, : self.n_linear], own[:, self.n_linear :]

    @property
    def n_linear(self) -> int:
        """How many of each output's linear weights are trained."""
        only_bias = self.structure.hidden and not self.structure.n_states
        return 1 if only_bias else int(self.whitening.shape[1])

    @property
    def n_weights(self) -> int:
        rank, h = self.whitening.shape[1], self.structure.hidden
        return int(rank * h + len(self.scale) * (self.n_linear + h))

    def net(self, theta: Array) -> DelayNet:
        hidden, linear, output = self.split(theta)
        linear = self.start + self.whitening[:, -linear.shape[1] :] @ linear.T * self.scale
        taps = len(self.structure.input_lags), self.structure.integrating, self.signals, self.lags
        return DelayNet(*taps, linear, self.whitening @ hidden, output.T * self.scale, self.limits)
