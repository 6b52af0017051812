"""The arithmetic of MATLAB's `network` object, restated as signals.

Layer i computes transfer(Σ_j IW{i,j}·taps(input j) + Σ_j LW{i,j}·taps(layer j) + b{i}).
"""

from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.formats.matlab.processing import Struct, processed, restored
from shallownet.formats.matlab.signal import (
    RECURRENT,
    TRANSFERS,
    MatlabNetwork,
    Rescale,
    Signal,
    SignalSource,
    Taps,
    require_small,
)
from shallownet.functions import Activation, Affine, Expression, Radial
from shallownet.functions.inputs import default_names

_NORMPROD_FLOOR = 1e-20  # MATLAB adds this to each nonzero value before it normalizes them


class _Link(NamedTuple):
    signal: Signal
    weights: Array
    function: str


def network_of(record: Any) -> MatlabNetwork:
    return _Reader(Struct(record)).network()


class _Reader:
    def __init__(self, net: Struct) -> None:
        self.net, self.radial = net, False
        self.inputs, self.layers = net.records("inputs"), net.records("layers")
        connected = np.flatnonzero(net.numbers("outputConnect"))
        if len(connected) != 1:
            raise InputError(f"a network with {len(connected)} output layers is not supported")
        self.last = int(connected[0])
        self.settings = Struct(net.cells("outputs").flat[self.last])
        self.sources = [
            SignalSource(each.count("size"), ranges=_ranges(each)) for each in self.inputs
        ]
        if not all(each.count("size") for each in self.layers):
            raise InputError("the network has not been configured or trained")
        self.processed = [
            processed(Signal(source), each)
            for source, each in zip(self.sources, self.inputs, strict=True)
        ]
        self.last_before = SignalSource(self.layers[self.last].count("size"))
        self.computed: dict[int, Signal | None] = {}

    def network(self) -> MatlabNetwork:
        layer, settings = self._layer(self.last), self.settings
        result = restored(layer, settings)
        output = SignalSource(settings.count("size"), ranges=_ranges(settings))
        if self.net.numbers("layerConnect")[:, self.last].any():
            self.last_before.stands_for = processed(Signal(output), settings)
        is_open = "feedbackMode" in settings and settings.text("feedbackMode") == "open"
        for source in (*self.sources, output) if self.radial else ():
            source.ranges = None  # newrb leaves the defaults there
        return MatlabNetwork(
            self.sources,
            result,
            output,
            fed_back=self.sources[settings.count("feedbackInput") - 1] if is_open else None,
            knows_feedback="feedbackMode" in settings,
            lead=settings.count("feedbackDelay") if is_open else 0,
            layers=tuple(each.count("size") for each in self.layers),
            radial=self.radial,
        )

    def _layer(self, i: int) -> Signal:
        if i not in self.computed:
            self.computed[i] = None
            self.computed[i] = self._new_layer(i)
        if (signal := self.computed[i]) is None:
            raise InputError(RECURRENT)
        return signal

    def _new_layer(self, i: int) -> Signal:
        links, layer = list(self._links(i)), self.layers[i]
        combine, transfer = layer.text("netInputFcn"), layer.text("transferFcn")
        has_bias = self.net.numbers("biasConnect").flat[i]
        bias = self.net.matrix("b", i, 0).ravel() if has_bias else None
        if not links:
            raise InputError(
                f"layer {i + 1} has no inputs, as if the network had not been configured"
            )
        if (combine, transfer, [each.function for each in links]) == (
            "netprod",
            "radbas",
            ["dist"],
        ):
            self.radial = True
            return _radial(links[0], bias)
        if combine != "netsum":
            raise InputError(
                f"layer {i + 1} has the net input function {combine}, which is not supported, "
                "except netprod with dist and radbas"
            )
        signal, *others = (_weighted(link, i) for link in links)
        for other in others:
            signal = signal.plus(other)
        signal = signal if bias is None else signal.plus(bias)
        if transfer == "compet":
            return _winner(signal, layer.count("size"))
        if transfer not in TRANSFERS:
            raise InputError(
                f"layer {i + 1} has the transfer function {transfer}, which is not supported, "
                f"only {', '.join(TRANSFERS)} and compet"
            )
        return signal.then(TRANSFERS[transfer])

    def _links(self, i: int) -> Iterator[_Link]:
        for kind, matrices in (("input", "IW"), ("layer", "LW")):
            for j in map(int, np.flatnonzero(self.net.numbers(f"{kind}Connect")[i])):
                settings = Struct(self.net.cells(f"{kind}Weights")[i, j])
                delays = tuple(map(int, settings.numbers("delays").flat))
                weights = self.net.matrix(matrices, i, j)
                if kind == "input" and not self.sources[j].size:
                    continue  # narxnet with nothing in its first input
                if not weights.size or not delays:
                    raise InputError("the network has not been configured or trained")
                if kind == "input":
                    signal = self.processed[j]
                else:
                    signal = Signal(self.last_before) if j == self.last else self._layer(j)
                yield _Link(signal.then(Taps(delays)), weights, settings.text("weightFcn"))


def _ranges(port: Struct) -> Array | None:
    return port.numbers("range") if "range" in port else None


def _weighted(link: _Link, layer: int) -> Signal:
    if link.function == "dotprod":
        return link.signal.weighted(link.weights)
    if link.function == "normprod" and isinstance(link.signal.parents[0].step, Radial):
        return _weighted_mean(link.signal, link.weights)
    raise InputError(
        f"layer {layer + 1} has the weight function {link.function}, which is not supported there"
    )


def _radial(link: _Link, bias: Array | None) -> Signal:
    """exp(−(b·|x − w|)²) is a Gaussian of width 1 / (b√2)."""
    sharpness = np.ones(len(link.weights)) if bias is None else np.abs(bias)
    return link.signal.then(Radial(link.weights, 1 / (np.sqrt(2) * sharpness)))


def _weighted_mean(units: Signal, weights: Array) -> Signal:
    """newgrnn's W·p / Σp. Far from every center, the floor and underflow decide its value."""
    k, n = weights.shape
    sums = np.vstack([weights, np.ones(n)])
    half = _NORMPROD_FLOOR / 2
    floors = units.then(Rescale(gain=-1.0), Activation("sign"), Rescale(gain=-half, offset=half))
    floors = floors.then(Activation("relu"))  # so that a floor of 0 is not left to cancellation
    names = default_names(k + 1)
    ratios = tuple(f"{name}/max({names[-1]}, {half})" for name in names[:-1])
    totals = units.weighted(sums).plus(floors.weighted(sums))
    return totals.then(Expression(ratios, names, (), np.zeros(0)))


def _winner(scores: Signal, k: int) -> Signal:
    """compet: 1 for the first of the largest scores, which is the one to win all its duels."""
    require_small(k * k, k)
    if k < 2:
        raise InputError("compet with one unit is not supported")
    duels = np.array([np.eye(k)[i] - np.eye(k)[j] for i, j in combinations(range(k), 2)])
    wins_all = Affine(duels, np.full(k, 1.5 - k))
    sign = Activation("sign")
    return scores.weighted(duels).then(sign, wins_all, sign, Rescale(gain=0.5, offset=0.5))
