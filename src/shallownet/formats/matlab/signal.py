"""A value that depends on the network's inputs: one step, taken on other such values."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.functions import Activation, Affine, Softmax, Stage

MAX_WIDTH = 100_000

TRANSFERS: dict[str, Stage] = {
    "tansig": Activation("tanh"),
    "logsig": Activation("logistic"),
    "purelin": Activation("identity"),
    "poslin": Activation("relu"),
    "radbas": Activation("gaussian"),
    "softmax": Softmax(),
}
RECURRENT = "feedback from a hidden layer, as in layrecnet or elmannet, is not supported"


@dataclass(eq=False)
class SignalSource:
    """An input, or the past of the output. A .m file shows its size only by the use made of it.

    `ranges` are (size, 2). `stands_for` is for a layer that is read before it is computed.
    """

    size: int = 0
    declared_size: int = 0
    ranges: Array | None = None
    stands_for: "Signal | None" = None


class Rescale(NamedTuple):
    """A Scale stage whose width is not known yet."""

    center: Array | float = 0.0
    gain: Array | float = 1.0
    offset: Array | float = 0.0

    def inverse(self) -> "Rescale":
        return Rescale(self.offset, 1 / self.gain, self.center)


class Keep(NamedTuple):
    rows: Array


class Taps(NamedTuple):
    """The parent's values so many steps ago, one delay below another."""

    delays: tuple[int, ...]


class Stack(NamedTuple):
    """The parents' values, one below another."""


@dataclass(frozen=True, eq=False)
class Signal:
    """Samples lie in columns while steps are taken; the input and the result may lie either way."""

    step: SignalSource | Stage | Rescale | Keep | Taps | Stack
    parents: tuple["Signal", ...] = ()
    transposed: bool = False

    def transpose(self) -> "Signal":
        return replace(self, transposed=not self.transposed) if self.parents else self

    def then(self, *steps: Stage | Rescale | Keep | Taps) -> "Signal":
        signal = self
        for step in steps:
            if isinstance(step, Affine):
                signal._require_size(len(step.weights))
            if step is not TRANSFERS["purelin"]:
                signal = Signal(step, (signal._upright(),))
        return signal

    def above(self, other: "Signal") -> "Signal":
        return Signal(Stack(), (self._upright(), other._upright()))

    def weighted(self, weights: Array) -> "Signal":
        """MATLAB's weights * signal."""
        return self.then(Affine(weights.T, np.zeros(len(weights))))

    def plus(self, other: "Array | Signal") -> "Signal":
        own = self._upright().step
        if not isinstance(other, Signal):
            if isinstance(own, Affine):
                return Signal(Affine(own.weights, own.bias + other), self.parents)
            return self.then(Rescale(offset=other))
        added = other._upright().step
        if not (isinstance(own, Affine) and isinstance(added, Affine)):
            raise InputError("two signals can be added only after their weights")
        both = Affine(np.vstack([own.weights, added.weights]), own.bias + added.bias)
        return Signal(both, (self.parents[0].above(other.parents[0]),))

    def placed(self, rows: Array, others: Array) -> "Signal":
        """A column of the constants `others`, with the signal in these rows."""
        require_small(len(rows), len(others))
        placement, bias = np.zeros((len(rows), len(others))), np.array(others, dtype=float)
        placement[np.arange(len(rows)), rows], bias[rows] = 1, 0
        return self.then(Affine(placement, bias))

    def traced_back(self, layer: "Signal", output: SignalSource) -> "Signal":
        """The layer's values, recovered from the output that this signal makes of them."""
        signal, recovered = self, Signal(output)
        while signal.step is not layer.step:
            if not isinstance(step := signal.step, Rescale):
                raise InputError(RECURRENT)
            signal, recovered = signal.parents[0], recovered.then(step.inverse())
        return recovered

    def _upright(self) -> "Signal":
        if self.transposed:
            raise InputError("arithmetic on samples in rows is not supported")
        return self

    def _require_size(self, size: int, at_least: bool = False) -> None:
        """Give the source its size, if nothing but scaling, selection and delays lies between."""
        match self.step:
            case SignalSource(size=0) as source:
                source.size = max(size, source.declared_size * at_least)
            case Keep(rows):
                self.parents[0]._require_size(int(rows.max()) + 1, at_least=True)
            case Taps(delays):
                self.parents[0]._require_size(size // len(delays))
            case Rescale() | Activation():
                self.parents[0]._require_size(size, at_least)


@dataclass(frozen=True)
class MatlabNetwork:
    """What either kind of file holds.

    Attributes:
        inputs: the network's input arguments.
        result: its output.
        output: the source through which it reads its own past outputs.
        fed_back: the input that receives the measured output in an open loop, if the file says.
        knows_feedback: whether the file would have said so.
        lead: the steps by which `removedelay` made the output early.
        layers: the sizes of the layers, if the file lists them.
        radial: whether its first weights are points among the inputs.
    """

    inputs: list[SignalSource]
    result: Signal
    output: SignalSource
    fed_back: SignalSource | None = None
    knows_feedback: bool = False
    lead: int = 0
    layers: tuple[int, ...] = ()
    radial: bool = False


def positions(numbers: Array) -> Array:
    """MATLAB's row numbers, counted from 0."""
    rows = np.ravel(numbers)
    if rows.dtype == bool or not ((rows >= 1) & (rows <= MAX_WIDTH) & (rows % 1 == 0)).all():
        raise InputError(f"row numbers must be whole numbers from 1 to {MAX_WIDTH:,}")
    return np.asarray(rows - 1, dtype=int)


def require_small(*shape: int) -> None:
    if max(shape) > MAX_WIDTH or np.prod(shape) > 100 * MAX_WIDTH:
        raise InputError(
            f"a matrix of shape {shape} is past the limit of {MAX_WIDTH:,} rows or columns and "
            f"{100 * MAX_WIDTH:,} values"
        )
