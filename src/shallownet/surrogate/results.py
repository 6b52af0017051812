"""What `optimize` returns, and how results are put into words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from shallownet.errors import InputError
from shallownet.summary import FEW_TARGETS


def shown(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def listed(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {shown(value)}" for name, value in values.items())


def spaced(outputs: Sequence[str]) -> Sequence[str]:
    """All of a few outputs, or five from along a curve."""
    count = len(outputs)
    return outputs if count <= FEW_TARGETS else outputs[count // 10 :: -(-count // 5)]


def table_text(table: pd.DataFrame, **options: Any) -> str:
    return str(table.to_string(float_format="{:.5g}".format, na_rep="", **options))


@dataclass(frozen=True, repr=False)
class Optimum:
    """The best inputs that were found, and what the model predicts there.

    Attributes:
        inputs: each input's value.
        outputs: each output's prediction.
        intervals: each output's (lower, upper) limits at `level`, if the model has intervals.
        level: the probability that an interval holds the outcome.
        objectives: the value of what was minimized or maximized.
        binding: the limits that stop the optimum from being better.
        at_bounds: "lower" or "upper" for each input that ended at a bound.
        at_edge_of_data: whether it would have gone on to combinations unlike the training rows.
        units: those of the inputs and outputs, where known.
        named: the outputs that the objectives and limits speak of.
    """

    inputs: dict[str, Any]
    outputs: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    level: float
    objectives: dict[str, float]
    binding: list[str]
    at_bounds: dict[str, str]
    at_edge_of_data: bool
    units: dict[str, str] = field(default_factory=dict)
    named: list[str] = field(default_factory=list)

    @property
    def shown_outputs(self) -> dict[str, float]:
        """Of many, as along a curve, only those that were named."""
        is_few = len(self.outputs) <= FEW_TARGETS
        return self.outputs if is_few else {name: self.outputs[name] for name in self.named}

    def __repr__(self) -> str:
        formulas = {k: v for k, v in self.objectives.items() if k not in self.inputs | self.outputs}
        remarks = {name: f"at its {end} bound" for name, end in self.at_bounds.items()}
        for name, (lower, upper) in self.intervals.items():
            remarks[name] = f"{100 * self.level:g}% interval {shown(lower)} to {shown(upper)}"
        sections = {"Inputs": self.inputs, "Predicted": self.shown_outputs | formulas}
        cells = {
            name: f"{shown(value)} {self.units.get(name, '')}".strip()
            for values in sections.values()
            for name, value in values.items()
        }
        first, second = max(map(len, cells)), max(map(len, cells.values()))
        lines = []
        for title, values in sections.items():
            rows = (f"  {n:{first}}  {cells[n]:{second}}  {remarks.get(n, '')}" for n in values)
            lines += [title, *map(str.rstrip, rows)]
        binding = self.binding + ["the edge of the data"] * self.at_edge_of_data
        lines.append(f"Limits that bind: {'; '.join(binding)}" if binding else "No limit binds.")
        return "\n".join(lines)


@dataclass(frozen=True, repr=False)
class Front:
    """The Pareto front: designs in which neither objective can gain unless the other loses.

    Attributes:
        points: one Optimum for each design, from the best in the first objective to the worst.
    """

    points: list[Optimum]

    @property
    def objectives(self) -> list[str]:
        return list(self.points[0].objectives)

    @property
    def table(self) -> pd.DataFrame:
        """A row a design: inputs, outputs, their intervals, and the limits that bind."""
        rows = [
            point.inputs
            | point.outputs
            | point.objectives
            | {
                f"{name}_{side}": end
                for name, ends in point.intervals.items()
                for side, end in zip(("lower", "upper"), ends, strict=True)
            }
            | {"binding": "; ".join(point.binding + ["edge of the data"] * point.at_edge_of_data)}
            for point in self.points
        ]
        return pd.DataFrame(rows)

    def __repr__(self) -> str:
        first, table = self.points[0], self.table
        columns = list(first.inputs | first.shown_outputs | first.objectives)
        return table_text(table[columns + ["binding"] * table["binding"].any()], index=False)


class InfeasibleError(InputError):
    """No allowed inputs keep all the limits.

    Attributes:
        nearest: for each limit at fault, the design that comes closest to it.
        for_want_of_confidence: whether the predictions can keep the limits, and only their
            intervals can't.
    """

    def __init__(
        self,
        message: str,
        nearest: dict[str, Optimum] | None = None,
        for_want_of_confidence: bool = False,
    ) -> None:
        super().__init__(message)
        self.nearest = nearest or {}
        self.for_want_of_confidence = for_want_of_confidence
