"""From a network to a Model: its columns, their ranges, and which of them are past outputs."""

import numpy as np

from shallownet.errors import InputError, notice
from shallownet.formats.matlab.lowering import Lowering
from shallownet.formats.matlab.signal import MatlabNetwork, SignalSource
from shallownet.functions import Function, Input, Model, Softmax
from shallownet.functions.dynamics import Dynamics
from shallownet.functions.inputs import default_names


def model_of(network: MatlabNetwork, origin: str, feedback: bool | None) -> Model:
    lowering = Lowering(network.result)
    k = len(lowering.result.numbers)
    targets = ("y",) if k == 1 else default_names(k, "y")
    inputs = [each for each in network.inputs if lowering.lags_of(each)]
    if any(each.size for each in network.inputs if each not in inputs):
        raise InputError("an input that no layer reads is not supported")
    dynamic = any(lag or source is network.output for source, lag in lowering.given)
    if feedback and not dynamic:
        raise InputError("the network has no delays, so it can have no feedback")
    layers = "-".join(map(str, network.layers or lowering.layers))
    if dynamic:
        function, dynamics = _with_delays(network, lowering, inputs, targets, feedback)
        return Model(
            function,
            dynamics.columns(),
            targets,
            dynamics=dynamics,
            description=f"Network {function.n_inputs}-{layers} with {_lags(dynamics)}, {origin}",
        )
    function = lowering.function([(each, 0) for each in inputs])
    described = _described(lowering, inputs, default_names(function.n_inputs))
    return Model(
        function,
        described,
        targets,
        probabilities=isinstance(function.stages[-1], Softmax),
        holds_rows=network.radial,
        description=f"Network {function.n_inputs}-{layers}, {origin}",
    )


def _with_delays(
    network: MatlabNetwork,
    lowering: Lowering,
    inputs: list[SignalSource],
    targets: tuple[str, ...],
    feedback: bool | None,
) -> tuple[Function, Dynamics]:
    fed_back, lead = _fed_back(network, lowering, inputs, feedback), 0
    if fed_back is not None:
        lead = max(network.lead, 1 - lowering.lags_of(fed_back)[0])
    if lead:
        notice(
            f"The network gives its output {lead} step{'s' * (lead > 1)} early, as after "
            "removedelay. The model gives each output in the row to which it belongs."
        )
    driving = [each for each in inputs if each is not fed_back]
    d = sum(each.size for each in driving)
    starts = dict(zip(driving, np.cumsum([0, *(each.size for each in driving)]), strict=False))
    columns = [(each, lag) for each in (*inputs, network.output) for lag in lowering.lags_of(each)]
    signals = [starts.get(each, d) + row for each, _ in columns for row in range(each.size)]
    lags = [lag + lead for each, lag in columns for _ in range(each.size)]
    outputs = _described(lowering, [fed_back or network.output], targets)
    driven_by = _described(lowering, driving, default_names(d))
    return lowering.function(columns), Dynamics(driven_by, outputs, tuple(signals), tuple(lags))


def _fed_back(
    network: MatlabNetwork, lowering: Lowering, inputs: list[SignalSource], feedback: bool | None
) -> SignalSource | None:
    """The input that takes the measured output in an open loop. A .m file doesn't say, but
    narxnet and narnet make it the last one, and scale it as they do the output."""
    if feedback is False:
        return None
    if network.fed_back is not None or (feedback is None and network.knows_feedback):
        return network.fed_back
    is_closed = bool(lowering.lags_of(network.output))
    possible = not is_closed and inputs[-1].size == len(lowering.result.numbers)
    if feedback:
        if not possible:
            raise InputError("its last input can't be the fed-back output")
        return inputs[-1]
    if not possible:
        return None
    seen, out = lowering.scaling_of(inputs[-1]), lowering.result
    # In the last layer's units, the input must be what that layer gave.
    gain, shift = seen.gain * out.gain, (out.offset - seen.center) * seen.gain + seen.offset
    alike = np.allclose(gain, 1, rtol=1e-9) and np.allclose(shift, out.center, atol=1e-9)
    delayed = lowering.lags_of(inputs[-1])[0] > 0
    if (alike or delayed) if len(inputs) > 1 else (alike and not seen.unscaled.all()):
        notice(
            "The last input is taken to be the measured output, as in narxnet and narnet. If it is "
            "another signal, import with --no-feedback (feedback=False in Python)."
        )
        return inputs[-1]
    notice(
        "No input is taken to be the measured output, as in timedelaynet. If the last one is, "
        "import with --feedback (feedback=True in Python)."
    )
    return None


def _described(
    lowering: Lowering, sources: list[SignalSource], names: tuple[str, ...]
) -> tuple[Input, ...]:
    ranges = [pair for each in sources for pair in _ranges(lowering, each)]
    ranges = ranges or [(np.nan, np.nan)] * len(names)
    return tuple(
        Input(name, low, high, (low + high) / 2) if np.isfinite(low + high) else Input(name)
        for name, (low, high) in zip(names, ranges, strict=True)
    )


def _ranges(lowering: Lowering, source: SignalSource) -> list[tuple[float, float]]:
    """mapminmax maps the training range onto [-1, 1], so its settings give that range back."""
    if source.ranges is not None and source.ranges.shape == (source.size, 2):
        return [(low, high) for low, high in source.ranges]
    if not lowering.lags_of(source):
        return [(np.nan, np.nan)] * source.size
    _, lows, gains, offsets = lowering.scaling_of(source)
    was_constant = (gains == 1) & (lows == -1)  # MATLAB then passes the input on unscaled
    known = (offsets == -1) & (gains > 0) & ~was_constant
    return [
        (low, float(f"{low + 2 / gain:.13g}")) if is_known else (np.nan, np.nan)
        for low, gain, is_known in zip(lows, gains, known, strict=True)
    ]


def _lags(dynamics: Dynamics) -> str:
    def listed(of_outputs: bool) -> str:
        pairs = zip(dynamics.signals, dynamics.lags, strict=True)
        lags = sorted({n for signal, n in pairs if (signal >= len(dynamics.inputs)) == of_outputs})
        is_run = len(lags) > 2 and lags[-1] - lags[0] < len(lags)
        return f"{lags[0]} to {lags[-1]}" if is_run else ", ".join(map(str, lags))

    parts = (("input", listed(False)), ("output", listed(True)))
    return " and ".join(f"{kind} lags {lags}" for kind, lags in parts if lags)
