"""Columns that lie along an axis, such as T000 to T099, with the positions in their names."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shallownet.arrays import Array
from shallownet.tables.units import split_unit

_NUMBER = r"\d+(?:[.,p]\d+)?(?:[eE][-+]?\d+)?"
# T-1 and T-2 are at 1 and 2. A hyphen is a sign only where the names differ by it.
_SPLITTERS = re.compile(f"({_NUMBER})"), re.compile(f"([-+]?{_NUMBER})")


class Axis(NamedTuple):
    """What the columns hold, and their (k,) positions: those of their names if `is_named`, and
    else 1, 2, 3 and so on."""

    name: str
    positions: Array
    is_named: bool


def axis_of(names: Sequence[str]) -> Axis:
    """Positions come from names that differ in one number and in nothing else."""
    stems = [split_unit(name)[0].strip() for name in names]
    for splitter in _SPLITTERS:
        pieces = [splitter.split(stem) for stem in stems]
        if len(set(map(len, pieces))) > 1:
            continue
        varying = [i for i, texts in enumerate(zip(*pieces, strict=True)) if len(set(texts)) > 1]
        if len(varying) != 1 or varying[0] % 2 == 0:
            continue
        (i,) = varying
        positions = np.array([float(re.sub("[,p]", ".", own[i])) for own in pieces])
        if np.isfinite(positions).all() and len(np.unique(positions)) == len(names):
            return Axis("".join(pieces[0][:i]).strip(" _-=@.([") or "curve", positions, True)
    return Axis("curve", 1.0 + np.arange(len(names)), False)


def spectrum_among(names: Sequence[str], fewest: int = 20) -> list[int]:
    """The places of the most columns whose names lie along one axis, if there are enough."""
    alike: dict[str, list[int]] = {}
    for j, name in enumerate(names):
        alike.setdefault(_SPLITTERS[0].sub("#", name), []).append(j)
    columns = max(alike.values(), key=len)
    is_axis = len(columns) >= fewest and axis_of([names[j] for j in columns]).is_named
    return columns if is_axis else []
