"""Which inputs matter most, at a cost that doesn't grow with their number."""

from dataclasses import replace

import numpy as np
import pandas as pd

from shallownet.arrays import Array
from shallownet.diagnostics.importance import input_importance, shares
from shallownet.functions import Function, Input, Model, Select
from shallownet.functions.size import work
from shallownet.report.findings import Findings
from shallownet.tables.axes import spectrum_among

_MAX_INPUTS = 24
_REPEATS = 3
_SHORTLIST_ROWS = 100  # enough to tell a block that matters from one that doesn't
_ALIKE = 0.5  # the correlation of neighboring channels
_STRETCHES = 100
_NUDGE = 0.05  # of an input's spread
_BUDGET = 5e8  # the model's work on a row, times the rows that it is asked for


def ranking(findings: Findings) -> pd.DataFrame | None:
    """The leading inputs' importance for each target, both by position.

    None for one input, a spectrum or a very large model.
    """
    model, (x, y) = findings.model, findings.sample
    d = len(model.inputs)
    affordable = int(_BUDGET / (work(model.function) * _REPEATS * min(d, _MAX_INPUTS)))
    if d == 1 or affordable < 10 or len(spectrum_of(model, x)) == d:
        return None
    columns = _shortlist(model.function, x[:: 1 + len(x) // min(affordable, _SHORTLIST_ROWS)])
    by_position = replace(model, inputs=tuple(Input(str(j)) for j in range(d)), missing=())
    if model.classes is not None and findings.is_about_a_risk:  # so by its probability's RMSE
        j = findings.class_of_interest
        risk = model.function.then(Select(np.array([j])))
        by_position, y = Model(risk, by_position.inputs), 1.0 * (y == model.classes[j])
    rises = input_importance(
        by_position, x, y, columns=columns, n_repeats=_REPEATS, max_rows=affordable
    )
    return pd.DataFrame(rises.to_numpy(), rises.index.astype(int))


def spectrum_of(model: Model, x: Array) -> list[int]:
    """The inputs that lie along an axis, if they are many and neighbors move together."""
    columns = spectrum_among([column.name for column in model.inputs])
    if not columns or any(model.inputs[j].categories for j in columns):
        return []
    channels = pd.DataFrame(x[:, columns])
    return columns if channels.corrwith(channels.shift(axis=1)).median() > _ALIKE else []


def effects_along(function: Function, x: Array, columns: list[int]) -> Array:
    """For each of these columns, how far the first output moves with the stretch that it is in.

    Shuffling one channel would make a spectrum that no sample has.
    """
    x = x[:: -(-len(x) // _SHORTLIST_ROWS)]
    outputs, steps, effects = function(x)[:, 0], _NUDGE * np.nanstd(x, axis=0), []
    for stretch in np.array_split(columns, min(len(columns), _STRETCHES)):
        moved = x.copy()
        moved[:, stretch] += steps[stretch]
        effects += [np.abs(function(moved)[:, 0] - outputs).mean() / len(stretch)] * len(stretch)
    return np.asarray(np.array(effects) / (max(effects) or 1.0))


def _shortlist(function: Function, x: Array) -> Array:
    """Shuffle blocks of inputs, keep the half that move the outputs most, and split those."""
    columns, rng = np.arange(x.shape[1]), np.random.default_rng(0)
    outputs, order = function(x), rng.permutation(len(x))
    while len(columns) > _MAX_INPUTS:
        blocks, changes = np.array_split(columns, min(2 * _MAX_INPUTS, len(columns))), []
        for block in blocks:
            shuffled = x.copy()
            shuffled[:, block] = x[:, block][order]
            changes.append(np.abs(function(shuffled) - outputs).mean(axis=0))
        effect = shares(pd.DataFrame(changes)).max(axis=1).to_numpy()
        leading = np.argsort(-effect, kind="stable")[:_MAX_INPUTS]
        columns = np.sort(np.concatenate([blocks[i] for i in leading]))
    return columns
