"""A dynamic model, and the search for it, in words."""

import numpy as np
import pandas as pd

from shallownet.families.dynamic.fit import DynamicFit
from shallownet.families.dynamic.records import WHOLE
from shallownet.families.dynamic.search import TrainedStructure
from shallownet.families.dynamic.signals import Signals
from shallownet.tables.cells import counted


def lags_text(lags: tuple[int, ...]) -> str:
    if len(lags) > 2 and lags[-1] - lags[0] == len(lags) - 1:
        return f"{lags[0]} to {lags[-1]}"
    return ", ".join(map(str, lags)) or "none"


def description(fit: DynamicFit, signals: Signals) -> str:
    net, horizon, kind = fit.net, fit.chosen.horizon, "Linear dynamic model"
    if units := len(net.output):
        kind = "NARX network" if net.memory.outputs else "Time-delay network"
        kind += f": a linear term and {counted(units, 'tanh unit')}"
        kind += f", the mean of {net.n_members} nets" * (net.n_members > 1)
    runs = "whole free runs" if horizon == WHOLE else f"free runs of {horizon:,} steps"
    named = enumerate((*signals.inputs, *signals.outputs))
    lines = [kind, *(f"  lags of {each.name}: {lags_text(net.lags_of(j))}" for j, each in named)]
    lines.append(f"  trained on {runs if horizon > 1 else 'single steps'}")
    if net.integrating:
        lines.append("  integrating: it uses the outputs' changes, not their levels")
    if signals.timeline.interval is not None:
        lines.append(f"  sampling interval: {signals.timeline.interval:.6g}")
    if fit.stop:
        lines.append(f"  the fit ended early: {fit.stop}")
    return "\n".join(lines)


def leaderboard(fit: DynamicFit, signals: Signals) -> pd.DataFrame:
    """Each structure at its best horizon, the best first. `error` is the geometric mean of the
    free-run RMSEs that the search compared, and infinite for a model that ran away."""
    best: dict[object, TrainedStructure] = {}
    for candidate in sorted(fit.candidates, key=lambda c: (c is not fit.chosen, c.loss)):
        best.setdefault(candidate.structure, candidate)
    unit = np.exp(np.mean(np.log(signals.output_spread)))
    return pd.DataFrame(
        {
            "model": (counted(c.structure.hidden, "unit") if c.structure.hidden else "linear")
            + ", integrating" * c.structure.integrating,
            "input lags": "; ".join(map(lags_text, c.structure.input_lags)) or "none",
            "output lags": lags_text(c.structure.output_lags),
            "horizon": "whole" if c.horizon == WHOLE else str(c.horizon),
            "error": unit * np.exp(c.scores.mean()),
            "status": "chosen" if c is fit.chosen else "unstable" * bool(np.isinf(c.scores).any()),
        }
        for c in best.values()
    )
