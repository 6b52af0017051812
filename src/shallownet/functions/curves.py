"""A curve as a model's outputs: one function of the inputs and a position, at many positions."""

from dataclasses import dataclass

import numpy as np

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.functions.function import Function
from shallownet.functions.stages import Stage, freeze, require_width


@dataclass(frozen=True, eq=False)
class Along(Stage):
    """y_j = member(x, positions_j), for a member with one output and a last input for the place."""

    member: Function
    positions: Array

    def __post_init__(self) -> None:
        if not freeze(self, "positions", (None,)).size or self.member.n_outputs != 1:
            raise InputError("Along needs positions, and a member with one output.")

    @property
    def takes_gaps(self) -> bool:
        return self.member.takes_gaps

    @property
    def smooth(self) -> bool:
        return self.member.smooth

    @property
    def n_stages(self) -> int:
        return 1 + self.member.n_stages

    @property
    def n_passes(self) -> int:
        return len(self.positions) * self.member.n_passes

    def width(self, d: int) -> int:
        require_width(self, d, self.member.n_inputs - 1)
        return len(self.positions)

    def forward(self, x: Array) -> Array:
        return self.member(self.points(x)).reshape(len(x), len(self.positions))

    def pullback(self, x: Array, y: Array, g: Array) -> Array:
        slopes = self.member.jacobian(self.points(x))[:, 0, :-1]
        return np.asarray(g @ slopes.reshape(*y.shape, x.shape[1]))

    def points(self, x: Array) -> Array:
        """(n·k, d + 1) each row at each position."""
        places = np.tile(self.positions, len(x))
        return np.column_stack([np.repeat(x, len(self.positions), axis=0), places])


def along(member: Function, positions: Array) -> Function:
    return Function(member.n_inputs - 1, (Along(member, positions),))


def sweep_of(function: Function) -> Along | None:
    """The stage that is all of the function, if that gives a curve."""
    match function.stages:
        case (Along() as stage,):
            return stage
    return None
