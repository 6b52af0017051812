"""Which inputs matter most, at a cost that doesn't grow with their number."""

from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from shallownet.arrays import Array
from shallownet.diagnostics.importance import input_importance, shares
from shallownet.functions import Function, Input, Trees
from shallownet.report.findings import Findings

_MAX_INPUTS = 24
_REPEATS = 3
_SHORTLIST_ROWS = 100  # enough to tell a block that matters from one that doesn't
_BUDGET = 5e8  # the model's work on a row, times the rows that it is asked for


def size(part: Any) -> int:
    """How many numbers a function, or a part of one, holds."""
    if is_dataclass(part):
        part = tuple(getattr(part, each.name) for each in fields(part))
    return sum(map(size, part)) if isinstance(part, tuple) else int(np.size(part))


def _work(part: Any) -> int:
    """How many of a function's numbers one row meets. In a tree, that is only one path."""
    if isinstance(part, Trees):
        return int(len(part.roots) * np.log2(size(part) / len(part.roots))) + 1
    if is_dataclass(part):
        part = tuple(getattr(part, field.name) for field in fields(part))
    return sum(map(_work, part)) if isinstance(part, tuple) else int(np.size(part))


def ranking(findings: Findings) -> pd.DataFrame | None:
    """The leading inputs' importance for each target, both by position.

    None for one input or a very large model.
    """
    model, (x, y) = findings.model, findings.sample
    d = len(model.inputs)
    affordable = int(_BUDGET / (_work(model.function) * _REPEATS * min(d, _MAX_INPUTS)))
    if d == 1 or affordable < 10:
        return None
    columns = _shortlist(model.function, x[:: 1 + len(x) // min(affordable, _SHORTLIST_ROWS)])
    by_position = replace(model, inputs=tuple(Input(str(j)) for j in range(d)), missing=())
    rises = input_importance(
        by_position, x, y, columns=columns, n_repeats=_REPEATS, max_rows=affordable
    )
    return pd.DataFrame(rises.to_numpy(), rises.index.astype(int))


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
