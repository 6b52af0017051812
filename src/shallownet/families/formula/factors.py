"""Parameters with a value for each level of a column, as in `Vm[state]`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.families.formula import policy
from shallownet.functions.inputs import Input, category_text, plain


def factor_levels(name: str, values: Any, counted: Array) -> tuple[Input, Array]:
    """The sorted levels of the rows that count, and those rows' codes."""
    codes, distinct = pd.factorize(pd.Series(plain(values))[counted], sort=True)
    if (codes < 0).any():
        row = np.flatnonzero(counted)[codes.argmin()]
        raise InputError(f"Column {name!r}, data row {row + 1}: the level is missing.")
    merged, texts = pd.factorize(np.array([category_text(each) for each in distinct.tolist()]))
    codes = merged[codes]
    typical = float(np.bincount(codes).argmax())
    return Input(name, typical=typical, categories=tuple(map(str, texts))), codes


@dataclass(frozen=True, eq=False)
class ParameterLayout:
    """The vector θ of estimates: the parameters in order, each with one value or one a level.

    Attributes:
        factors: for each parameter, the column whose levels it varies with, or None.
    """

    parameters: tuple[str, ...]
    factors: tuple[Input | None, ...]

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(
            each
            for name, factor in zip(self.parameters, self.factors, strict=True)
            for each in ([f"{name}[{level}]" for level in factor.categories] if factor else [name])
        )

    @cached_property
    def sizes(self) -> list[int]:
        return [len(factor.categories) if factor else 1 for factor in self.factors]

    @cached_property
    def owners(self) -> Array:
        """For each estimate, the position of its parameter."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def columns(self) -> tuple[Input, ...]:
        """The distinct factors."""
        return tuple(dict.fromkeys(factor for factor in self.factors if factor))

    def slots(self, codes: Array) -> Array:
        """(p, n) positions in θ of each row's parameters, for its (columns, n) codes."""
        slots = np.repeat((np.cumsum(self.sizes) - self.sizes)[:, None], codes.shape[1], axis=1)
        for j, factor in enumerate(self.factors):
            if factor:
                slots[j] += codes[self.columns.index(factor)].astype(int)
        return slots

    def check_size(self, n_rows: int) -> None:
        if not self.columns:
            return
        cells = np.prod([len(each.categories) + 1.0 for each in self.columns])
        limits = {
            "values to fit": (len(self.names), policy.MAX_ESTIMATES),
            "rows × values to fit": (n_rows * len(self.names), policy.MAX_JACOBIAN_VALUES),
            "combinations of levels × parameters²": (
                cells * len(self.parameters) ** 2,
                policy.MAX_COVARIANCE_VALUES,
            ),
        }
        for what, (size, limit) in limits.items():
            if size > limit:
                counts = ", ".join(f"{c.name!r} has {len(c.categories):,}" for c in self.columns)
                raise InputError(
                    f"The levels ({counts}) make {size:,.0f} {what}, and the limit is {limit:,}. "
                    "Share more parameters, or fit each level on its own."
                )
