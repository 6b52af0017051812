"""A dynamic model, and the search for it, in words."""

import numpy as np
import pandas as pd

from shallownet.families.dynamic.held_out import DynamicFit, TrainedStructure
from shallownet.families.dynamic.net import Structure
from shallownet.families.dynamic.records import WHOLE
from shallownet.families.dynamic.signals import Signals
from shallownet.families.dynamic.state_net import Net, StateNet
from shallownet.tables.cells import counted


def lags_text(lags: tuple[int, ...]) -> str:
    if len(lags) > 2 and lags[-1] - lags[0] == len(lags) - 1:
        return f"{lags[0]} to {lags[-1]}"
    return ", ".join(map(str, lags)) or "none"


def _kind(net: Net, signals: Signals) -> list[str]:
    """What the model is, and what it reads."""
    if isinstance(net, StateNet):
        states, units = counted(net.stage.sizes[1], "state"), net.stage.hidden.shape[2]
        kind = f"Linear state-space model: {states}"
        if units:
            kind = f"State-space network: {states} and {counted(units, 'tanh unit')}"
        if net.n_members > 1:
            kind += f" in each of {net.n_members} nets, joined by their median"
        delays = zip(signals.inputs, net.dead_time, strict=True)
        lines = [f"  dead time of {signal.name}: {delay}" for signal, delay in delays if delay]
        return [kind, *lines, f"  a run starts from {counted(net.memory.inputs, 'measured row')}"]
    kind = "Linear dynamic model"
    if units := len(net.output):
        kind = "NARX network" if net.memory.outputs else "Time-delay network"
        kind += f": a linear term and {counted(units, 'tanh unit')}"
    if units and net.n_members > 1:
        kind += f", the mean of {net.n_members} nets"
    named = enumerate((*signals.inputs, *signals.outputs))
    return [kind, *(f"  lags of {signal.name}: {lags_text(net.lags_of(j))}" for j, signal in named)]


def description(fit: DynamicFit, signals: Signals) -> str:
    net, horizon, lines = fit.net, fit.chosen.horizon, _kind(fit.net, signals)
    runs = "whole free runs" if horizon == WHOLE else f"free runs of {horizon:,} steps"
    lines.append(f"  trained on {runs if horizon > 1 else 'single steps'}")
    if net.integrating:
        lines.append("  integrating: it uses the outputs' changes, not their levels")
    if signals.timeline.interval is not None:
        lines.append(f"  sampling interval: {signals.timeline.interval:.6g}")
    if fit.stop:
        lines.append(f"  the fit ended early: {fit.stop}")
    return "\n".join(lines)


def _name(structure: Structure) -> str:
    parts = [counted(structure.hidden, "unit") if structure.hidden else "linear"]
    if structure.n_states:
        parts.append(counted(structure.n_states, "state"))
    if structure.integrating:
        parts.append("integrating")
    return ", ".join(parts)


def leaderboard(fit: DynamicFit, signals: Signals) -> pd.DataFrame:
    """Each structure at its best horizon, the best first. `error` is the geometric mean of the
    free-run RMSEs that the search compared, and infinite for a model that ran away."""
    best: dict[object, TrainedStructure] = {}
    for candidate in sorted(fit.candidates, key=lambda c: (c is not fit.chosen, c.loss)):
        best.setdefault(candidate.structure, candidate)
    unit = np.exp(np.mean(np.log(signals.output_spread)))
    return pd.DataFrame(
        {
            "model": _name(c.structure),
            "input lags": "; ".join(map(lags_text, c.structure.input_lags)) or "none",
            "output lags": lags_text(c.structure.output_lags),
            "horizon": "whole" if c.horizon == WHOLE else str(c.horizon),
            "error": unit * np.exp(c.scores.mean()),
            "status": "chosen" if c is fit.chosen else "unstable" * bool(np.isinf(c.scores).any()),
        }
        for c in best.values()
    )
