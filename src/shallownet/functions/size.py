"""How large a function is, and how much work it has with a row."""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from shallownet.functions.curves import Along
from shallownet.functions.trees import Trees


def size(part: Any) -> int:
    """How many numbers a function, or a part of one, holds."""
    if is_dataclass(part):
        part = tuple(getattr(part, each.name) for each in fields(part))
    return sum(map(size, part)) if isinstance(part, tuple) else int(np.size(part))


def work(part: Any) -> int:
    """How many of a function's numbers one row meets. In a tree, that is only one path."""
    if isinstance(part, Along):
        return len(part.positions) * work(part.member)
    if isinstance(part, Trees):
        return int(len(part.roots) * np.log2(size(part) / len(part.roots))) + 1
    if is_dataclass(part):
        part = tuple(getattr(part, field.name) for field in fields(part))
    return sum(map(work, part)) if isinstance(part, tuple) else int(np.size(part))
