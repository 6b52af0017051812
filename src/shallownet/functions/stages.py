"""The stages that functions are made of, each with its forward rule beside its derivative."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from shallownet.arrays import Array
from shallownet.errors import InputError, did_you_mean
from shallownet.functions.activations import ACTIVATIONS
from shallownet.functions.compiled import is_compiled

if TYPE_CHECKING:
    from shallownet.functions.function import Function

_MANY_INPUTS = 24
_FEW_ROWS = 4


class Stage(ABC):
    """A map of rows, (n, d) -> (n, k). Subclasses are frozen dataclasses of plain data."""

    @abstractmethod
    def width(self, d: int) -> int:
        """k for inputs of width d. Raises InputError if the stage can't take them."""

    @abstractmethod
    def forward(self, x: Array) -> Array:
        """The outputs. Never writes to `x`."""

    @abstractmethod
    def pullback(self, x: Array, y: Array, g: Array) -> Array:
        """The chain rule at y = forward(x): g = dz/dy, (n, m, k), becomes dz/dx, (n, m, d)."""

    @property
    def takes_gaps(self) -> bool:
        """Whether NaN among the inputs gives numbers."""
        return False

    @property
    def smooth(self) -> bool:
        """Whether `pullback` is possible."""
        return True

    @property
    def n_stages(self) -> int:
        return 1

    @property
    def n_passes(self) -> int:
        return max((branch.n_passes for branch in self.branches), default=1)

    @property
    def branches(self) -> tuple["Function", ...]:
        """The functions that it gives its rows to, if its outputs are theirs, `combined`."""
        return ()

    def combined(self, *outputs: Array) -> Array:
        raise NotImplementedError


def freeze(owner: object, field: str, shape: tuple[int | None, ...], dtype: Any = float) -> Array:
    """Replace a dataclass field by a finite, read-only copy of this shape (None: any length)."""
    array = np.array(getattr(owner, field), dtype=dtype, order="C")
    place = f"{type(owner).__name__}.{field}"
    if array.ndim != len(shape) or any(
        wanted not in (None, size) for wanted, size in zip(shape, array.shape, strict=True)
    ):
        raise InputError(f"{place} has shape {array.shape}, where {shape} is needed.")
    if not np.isfinite(array).all():
        raise InputError(f"{place} holds a value that is not a finite number.")
    array.flags.writeable = False
    object.__setattr__(owner, field, array)
    return array


def require_width(stage: Stage, given: int, needed: int) -> None:
    if given != needed:
        raise InputError(f"{type(stage).__name__} takes {needed} values, but gets {given}.")


@dataclass(frozen=True, eq=False)
class Encode(Stage):
    """Replace NaN in column j by fill[j]; where levels[j] > 0, turn its code into indicators.

    A category's code is its position, from 0. Outputs keep the order of the columns.
    """

    fill: Array
    levels: Array

    def __post_init__(self) -> None:
        if (freeze(self, "levels", freeze(self, "fill", (None,)).shape, int) < 0).any():
            raise InputError("Encode.levels can't be negative.")

    @property
    def takes_gaps(self) -> bool:
        return True

    @property
    def starts(self) -> Array:
        """Where each column's outputs begin."""
        sizes = np.maximum(self.levels, 1)
        return np.asarray(np.cumsum(sizes) - sizes)

    def width(self, d: int) -> int:
        require_width(self, d, self.fill.size)
        return int(np.maximum(self.levels, 1).sum())

    def forward(self, x: Array) -> Array:
        gaps = np.isnan(x)
        y = np.where(gaps, self.fill, x) if gaps.any() else x.copy()
        source, indicators, codes = self._outputs
        if indicators.size:
            y = y.take(source, axis=1)
            y[:, indicators] = y[:, indicators] == codes
        return y

    @cached_property
    def _outputs(self) -> tuple[Array, Array, Array]:
        """Each output's column, the outputs that are indicators, and their codes."""
        source = np.repeat(np.arange(self.fill.size), np.maximum(self.levels, 1))
        indicators = np.flatnonzero(self.levels[source])
        return source, indicators, indicators - self.starts[source[indicators]]

    def pullback(self, x: Array, y: Array, g: Array) -> Array:
        varies = (self.levels == 0) & ~np.isnan(x)
        return np.where(varies[:, None, :], g[:, :, self.starts], 0.0)


@dataclass(frozen=True, eq=False)
class Select(Stage):
    """y_j = x[columns_j]. A gap stays a gap."""

    columns: Array

    def __post_init__(self) -> None:
        if (freeze(self, "columns", (None,), int) < 0).any():
            raise InputError("Select.columns can't be negative.")

    def width(self, d: int) -> int:
        if self.columns.max(initial=0) >= d:
            raise InputError(f"Select reads column {self.columns.max() + 1}, but gets {d} values.")
        return self.columns.size

    def forward(self, x: Array) -> Array:
        return x.take(self.columns, axis=1)

    def pullback(self, x: Array, y: Array, g: Array) -> Array:
        result = np.zeros((*g.shape[:2], x.shape[1]))
        np.add.at(result.T, self.columns, g.T)
        return result


@dataclass(frozen=True, eq=False)
class Lookup(Stage):
    """y = table[x] for one category's code. A gap or any other code takes the last row."""

    table: Array

    def __post_init__(self) -> None:
        if not freeze(self, "table", (None, None)).size:
            raise InputError("Lookup.table can't be empty.")

    @property
    def takes_gaps(self) -> bool:
        return True

    def width(self, d: int) -> int:
        require_width(self, d, 1)
        return int(self.table.shape[1])

    def forward(self, x: Array) -> Array:
        code, last = x[:, 0], len(self.table) - 1
        known = (code >= 0) & (code < last) & (code == np.floor(code))
        return np.asarray(self.table[np.where(known, code, last).astype(int)])

    def pullback(self, x: Array, y: Array, g: Array) -> Array:
        return np.zeros((*g.shape[:2], 1))


@dataclass(frozen=True, eq=False)
class Scale(Stage):
    """y = (x − center)·gain + offset. Subtracting first keeps the digits of 1e6 + small."""

    center: Array
    gain: Array
    offset: Array

    def __post_init__(self) -> None:
        shape = freeze(self, "center", (None,)).shape
        freeze(self, "gain", shape)
        freeze(self, "offset", shape)

    def width(self, d: int) -> int:
        require_width(self, d, self.center.size)
        return d

    def forward(self, x: Array) -> Array:
        y: Array = x - self.center
        y *= self.gain
        if self._shifts:
            y += self.offset
        return y

    @cached_property
    def _shifts(self) -> bool:
        return bool(self.offset.any())

    def pullback(self, x: Array, y: Array, g: Array) -> Array:
        return np.asarray(g * self.gain)


@dataclass(frozen=True, eq=False)
class Affine(Stage):
    """y = x·weights + bias, with weights of shape (d, k)."""

    weights: Array
    bias: Array

    def __post_init__(self) -> None:
        freeze(self, "bias", freeze(self, "weights", (None, None)).shape[1:])

    @cached_property
    def _bias_row(self) -> Array:
        return self.bias[None]  # with equal shapes, NumPy adds to a single row much faster

    def width(self, d: int) -> int:
        require_width(self, d, len(self.weights))
        return self.bias.size

    def forward(self, x: Array) -> Array:
        y: Array = x.dot(self.weights)
        y += self._bias_row
        return y

    def pullback(self, x: Array, y: Array, g: Array) -> Array:
        return np.tensordot(g, self.weights, (2, 1))


@dataclass(frozen=True, eq=False)
class Activation(Stage):
    """y = f(x), value by value, for f named in ACTIVATIONS."""

    kind: str

    def __post_init__(self) -> None:
        if self.kind not in ACTIVATIONS:
            raise InputError(
                f"Unknown activation {self.kind!r}. {did_you_mean(str(self.kind), ACTIVATIONS)}"
            )

    @property
    def takes_gaps(self) -> bool:
        return self.kind == "missing"

    def width(self, d: int) -> int:
        return d

    def forward(self, x: Array) -> Array:
        return ACTIVATIONS[self.kind].value(x)

    def pullback(self, x: Array, y: Array, g: Array) -> Array:
        return np.asarray(g * ACTIVATIONS[self.kind].slope(x, y)[:, None, :])


@dataclass(frozen=True, eq=False)
class Power(Stage):
    """y = x^exponent, value by value: polynomial kernels and sums of squares."""

    exponent: int

    def __post_init__(self) -> None:
        if type(self.exponent) is not int or self.exponent < 1:
            raise InputError(f"Power.exponent must be a positive integer, not {self.exponent!r}.")

    def width(self, d: int) -> int:
        return d

    def forward(self, x: Array) -> Array:
        return x**self.exponent

    def pullback(self, x: Array, y: Array, g: Array) -> Array:
        return np.asarray(g * (self.exponent * x ** (self.exponent - 1))[:, None, :])


@dataclass(frozen=True, eq=False)
class Radial(Stage):
    """y_j = exp(−|x − centers_j|² / 2 widths_j²), divided by their sum if `normalize`."""

    centers: Array
    widths: Array
    normalize: bool = False

    def __post_init__(self) -> None:
        if (freeze(self, "widths", freeze(self, "centers", (None, None)).shape[:1]) <= 0).any():
            raise InputError("Radial.widths must be positive.")

    def width(self, d: int) -> int:
        require_width(self, d, self.centers.shape[1])
        return len(self.centers)

    def forward(self, x: Array) -> Array:
        exponent = _squared_distances(x, self.centers)
        exponent *= -0.5 / self.widths**2
        if self.normalize:
            return Softmax().forward(exponent)
        if not is_compiled():
            return np.asarray(np.exp(exponent, out=exponent))
        from shallownet.kernels.stages import exp_in_place

        exp_in_place(exponent.reshape(-1))
        return exponent

    def pullback(self, x: Array, y: Array, g: Array) -> Array:
        by_exponent = Softmax().pullback(y, y, g) if self.normalize else g * y[:, None, :]
        pull = by_exponent / self.widths**2
        return np.asarray(pull @ self.centers - pull.sum(axis=2, keepdims=True) * x[:, None, :])


def _squared_distances(x: Array, centers: Array) -> Array:
    """By differences, for |x|² − 2x·c + |c|² cancels near a center. With many inputs that sum is
    far quicker, and no fit is exact enough to need the last digits."""
    if x.shape[1] > _MANY_INPUTS:
        origin = centers.mean(axis=0)
        x, centers = x - origin, centers - origin
        squares = x @ (-2 * centers.T)
        squares += np.einsum("ij,ij->i", x, x)[:, None]
        squares += np.einsum("ij,ij->i", centers, centers)
        return np.asarray(np.maximum(squares, 0.0, out=squares))
    if is_compiled():
        from shallownet.kernels.stages import squared_distances

        return squared_distances(np.array(x, float, order="C"), centers.T.copy())
    if len(x) <= _FEW_ROWS:
        return np.asarray(np.square(x.T[:, :, None] - centers.T[:, None]).sum(axis=0))
    squares = np.zeros((len(x), len(centers)))
    for column, center in zip(x.T, centers.T, strict=True):
        difference = column[:, None] - center
        difference *= difference
        squares += difference
    return squares


@dataclass(frozen=True, eq=False)
class Polynomial(Stage):
    """y_t = Π_j x_j^powers[t, j]: one monomial per row of `powers`."""

    powers: Array

    def __post_init__(self) -> None:
        if (freeze(self, "powers", (None, None), int) < 0).any():
            raise InputError("Polynomial.powers can't be negative.")

    def width(self, d: int) -> int:
        require_width(self, d, self.powers.shape[1])
        return len(self.powers)

    def forward(self, x: Array) -> Array:
        return _monomials(x, self.powers)

    def pullback(self, x: Array, y: Array, g: Array) -> Array:
        result = np.empty((*g.shape[:2], x.shape[1]))
        for j, power in enumerate(self.powers.T):
            terms = np.flatnonzero(power)
            lowered = self.powers[terms]
            lowered[:, j] -= 1
            slopes = power[terms] * _monomials(x, lowered)
            result[:, :, j] = np.einsum("nmt,nt->nm", g[:, :, terms], slopes)
        return result


def _monomials(x: Array, powers: Array) -> Array:
    y = np.ones((len(powers), len(x)))
    for column, power in zip(x.T, powers.T, strict=True):
        for exponent in np.unique(power[power > 0]):
            y[power == exponent] *= column ** int(exponent)
    return np.ascontiguousarray(y.T)


@dataclass(frozen=True, eq=False)
class Softmax(Stage):
    """y_j = exp(x_j) / Σ exp(x), shifted by the largest x so that nothing overflows."""

    def width(self, d: int) -> int:
        return d

    def forward(self, x: Array) -> Array:
        y: Array = np.exp(x - x.max(axis=1, keepdims=True))
        y /= y.sum(axis=1, keepdims=True)
        return y

    def pullback(self, x: Array, y: Array, g: Array) -> Array:
        weighted = g * y[:, None, :]
        return np.asarray(weighted - weighted.sum(axis=2, keepdims=True) * y[:, None, :])


@dataclass(frozen=True, eq=False)
class Balls(Stage):
    """y = max(0, min_j |x − centers_j| − radii_j): the distance to the nearest of some balls."""

    centers: Array
    radii: Array

    def __post_init__(self) -> None:
        if not freeze(self, "radii", freeze(self, "centers", (None, None)).shape[:1]).size:
            raise InputError("Balls needs at least one center.")

    def width(self, d: int) -> int:
        require_width(self, d, self.centers.shape[1])
        return 1

    def forward(self, x: Array) -> Array:
        return np.asarray(np.maximum(self._beyond(x).min(axis=1, keepdims=True), 0.0))

    def pullback(self, x: Array, y: Array, g: Array) -> Array:
        away = x - self.centers[self._beyond(x).argmin(axis=1)]
        length = np.maximum(np.linalg.norm(away, axis=1, keepdims=True), 1e-300)
        return np.asarray(g * ((y > 0) * away / length)[:, None, :])

    def _beyond(self, x: Array) -> Array:
        return np.asarray(np.sqrt(_squared_distances(x, self.centers)) - self.radii)


@dataclass(frozen=True, eq=False)
class Bracket(Stage):
    """From x_j and x_(k+j), the smaller as y_j and the larger as y_(k+j), both kept within
    bounds[j] = (least, greatest). None is no bound."""

    bounds: tuple[tuple[float | None, ...], ...]

    def __post_init__(self) -> None:
        if any(len(pair) != 2 for pair in self.bounds):
            raise InputError("Each of the bounds needs a least and a greatest value.")

    def width(self, d: int) -> int:
        require_width(self, d, 2 * len(self.bounds))
        return d

    def forward(self, x: Array) -> Array:
        least, greatest = np.array(self.bounds, dtype=float).T  # None is NaN, which no x passes
        ends = np.hsplit(x, 2)
        y = np.stack([np.minimum(*ends), np.maximum(*ends)], axis=1)
        return np.where(y < least, least, np.where(y > greatest, greatest, y)).reshape(x.shape)

    def pullback(self, x: Array, y: Array, g: Array) -> Array:
        k = len(self.bounds)
        kept, swapped = y == x, (y != x) & (y == np.roll(x, k, axis=1))
        return np.asarray(g * kept[:, None, :] + np.roll(g * swapped[:, None, :], k, axis=2))
