"""Stages in sequence."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.functions.compiled import suited_to
from shallownet.functions.stages import Select, Stage
from shallownet.functions.steps import Pass, StepList, block_rows, blockwise, passes_of

# Stages can be shared, so a small file could otherwise ask for endless work.
MAX_STAGES = 200_000


@dataclass(frozen=True, eq=False)
class Function:
    """Stages applied in order to float64 rows: (n, n_inputs) -> (n, n_outputs)."""

    n_inputs: int
    stages: tuple[Stage, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "stages", tuple(self.stages))
        if min(self.widths) < 1:
            raise InputError("Every stage of a function needs at least one value.")
        if self.n_stages > MAX_STAGES or self.n_passes > MAX_STAGES:
            raise InputError(f"A function can have at most {MAX_STAGES:,} stages.")

    @cached_property
    def n_stages(self) -> int:
        """With those of members, at each use."""
        return sum(stage.n_stages for stage in self.stages)

    @cached_property
    def n_passes(self) -> int:
        """How many rows each row becomes on its way, as it does along a curve."""
        return max((stage.n_passes for stage in self.stages), default=1)

    @cached_property
    def takes_gaps(self) -> bool:
        """Whether it has a rule for NaN among its inputs."""
        return next((s.takes_gaps for s in self.stages if not isinstance(s, Select)), False)

    @cached_property
    def smooth(self) -> bool:
        """Whether it has a gradient."""
        return all(stage.smooth for stage in self.stages)

    @cached_property
    def widths(self) -> tuple[int, ...]:
        """The number of values before the first stage and after each."""
        widths = [self.n_inputs]
        for stage in self.stages:
            widths.append(stage.width(widths[-1]))
        return tuple(widths)

    @property
    def n_outputs(self) -> int:
        return self.widths[-1]

    def __reduce__(self) -> tuple[type["Function"], tuple[int, tuple[Stage, ...]]]:
        return Function, (self.n_inputs, self.stages)  # without what it has cached

    def then(self, *stages: Stage) -> "Function":
        return Function(self.n_inputs, (*self.stages, *stages))

    def __call__(self, x: Array) -> Array:
        steps = self._steps
        if len(x) <= (size := block_rows(steps.widest)):
            return steps(x)
        with suited_to(len(x) * self.n_passes):
            return blockwise(steps, x, size, (self.n_outputs,))

    def jacobian(self, x: Array) -> Array:
        """d output / d input, of shape (n, n_outputs, n_inputs)."""
        identity = np.eye(self.n_outputs)

        def of_block(block: Array) -> Array:
            return self.pullback(block, np.broadcast_to(identity, (len(block), *identity.shape)))

        rows = max(1, block_rows(max(self.widths)) // self.n_outputs)
        return blockwise(of_block, x, rows, (self.n_outputs, self.n_inputs))

    def pullback(self, x: Array, g: Array) -> Array:
        values = [x]
        for stage in self.stages:
            values.append(stage.forward(values[-1]))
        for i in reversed(range(len(self.stages))):
            g = self.stages[i].pullback(values[i], values[i + 1], g)
        return g

    @cached_property
    def passes(self) -> list[Pass]:
        return passes_of(self.stages, self.widths[1:])

    @cached_property
    def _steps(self) -> StepList:
        return StepList(self)
