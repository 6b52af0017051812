"""Stages that give the same rows to several functions, and join the results."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.functions.function import Function
from shallownet.functions.stages import Activation, Affine, Select, Stage, freeze, require_width


@dataclass(frozen=True, eq=False)
class _Members(Stage):
    members: tuple[Function, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "members", tuple(self.members))
        if len({member.n_inputs for member in self.members}) != 1:
            raise InputError(f"{type(self).__name__} needs members with the same inputs.")

    @property
    def takes_gaps(self) -> bool:
        return all(member.takes_gaps for member in self.members)

    @property
    def n_stages(self) -> int:
        return 1 + sum(member.n_stages for member in self.members)

    @property
    def smooth(self) -> bool:
        return all(member.smooth for member in self.members)

    @property
    def branches(self) -> tuple[Function, ...]:
        return self.members

    def forward(self, x: Array) -> Array:
        return self.combined(*(member(x) for member in self.members))


@dataclass(frozen=True, eq=False)
class _Weighted(_Members):
    weights: Array

    def __post_init__(self) -> None:
        super().__post_init__()
        freeze(self, "weights", (len(self.members),))
        if len({member.n_outputs for member in self.members}) != 1:
            raise InputError(f"{type(self).__name__} needs members with the same outputs.")

    def width(self, d: int) -> int:
        require_width(self, d, self.members[0].n_inputs)
        return self.members[0].n_outputs


@dataclass(frozen=True, eq=False)
class Committee(_Weighted):
    """y = Σ weights_i · members_i(x): a mean if the weights sum to 1."""

    def combined(self, *outputs: Array) -> Array:
        pairs = zip(self.weights.tolist(), outputs, strict=True)
        return np.asarray(sum(weight * y for weight, y in pairs))

    def pullback(self, x: Array, y: Array, g: Array) -> Array:
        pairs = zip(self.weights, self.members, strict=True)
        return np.asarray(sum(weight * member.pullback(x, g) for weight, member in pairs))


@dataclass(frozen=True, eq=False)
class Spread(_Weighted):
    """y = Σ weights_i · (members_i(x) − their weighted mean)², with weights that sum to 1."""

    def combined(self, *outputs: Array) -> Array:
        return np.tensordot(self.weights, self._apart(outputs) ** 2, 1)

    def pullback(self, x: Array, y: Array, g: Array) -> Array:
        outputs = [member(x) for member in self.members]
        parts = zip(self.weights, self._apart(outputs), self.members, strict=True)
        return np.asarray(sum(2 * w * m.pullback(x, g * apart[:, None]) for w, apart, m in parts))

    def _apart(self, outputs: Sequence[Array]) -> Array:
        stacked = np.array(outputs)
        return np.asarray(stacked - np.tensordot(self.weights, stacked, 1))


@dataclass(frozen=True, eq=False)
class SideBySide(_Members):
    """y = the members' outputs, one after another."""

    def width(self, d: int) -> int:
        require_width(self, d, self.members[0].n_inputs)
        return sum(member.n_outputs for member in self.members)

    def combined(self, *outputs: Array) -> Array:
        return np.concatenate(outputs, axis=1)

    def pullback(self, x: Array, y: Array, g: Array) -> Array:
        ends = np.cumsum([member.n_outputs for member in self.members])
        pairs = zip(self.members, np.split(g, ends[:-1], axis=2), strict=True)
        pulled = (member.pullback(x, part) for member, part in pairs if part.any())
        return np.asarray(sum(pulled, np.zeros((*g.shape[:2], x.shape[1]))))


def joined(*functions: Function) -> Function:
    """One function with the outputs of all."""
    if len(functions) == 1:
        return functions[0]
    return Function(functions[0].n_inputs, (SideBySide(functions),))


def summed(*functions: Function) -> Function:
    if len(functions) == 1:
        return functions[0]
    return Function(functions[0].n_inputs, (Committee(functions, np.ones(len(functions))),))


def constant(n_inputs: int, values: Array) -> Function:
    """The same outputs for any row, with gaps or not."""
    blind = Select(np.zeros(1)), Activation("missing")
    return Function(n_inputs, (*blind, Affine(np.zeros((1, len(values))), values)))
