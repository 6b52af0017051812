"""Forward and backward passes over a batch of rows, which give its loss, gradient and JᵀJ.

Every array is (units, rows), so that inner loops run over the rows however narrow the net is.
A layer's input ends with a row of ones, for the bias.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from shallownet.arrays import Array
from shallownet.families.mlp.architecture import Architecture
from shallownet.families.mlp.losses import Loss
from shallownet.fitting.rows import Dataset, add
from shallownet.functions.activations import ACTIVATIONS
from shallownet.kernels.layers import NO_BIAS, load_now, row_products, tanh_in_place

load_now()

#: Not a power of two, which would map the Jacobian's rows onto the same cache lines.
BATCH_ROWS = 2000
_SIGNS = np.random.default_rng(0).choice([-1.0, 1.0], BATCH_ROWS)


class Batch:
    """Scaled rows, transposed. It remembers its hidden activations, so it serves one thread."""

    def __init__(self, rows: Dataset) -> None:
        self.x = np.ones((rows.X.shape[1] + 1, len(rows)))
        self.x[:-1] = rows.X.T
        self.y = np.ascontiguousarray(rows.y.T)
        self.weights = rows.weights
        self._hidden_weights = b""
        self._inputs = [self.x]
        self._theta: Array | None = None
        self._sums = self.y
        self._layers: list[Array] = []
        self._slopes: list[Array] | None = None

    def forward(self, net: Architecture, theta: Array) -> tuple[list[Array], Array]:
        """Each layer's input, and the output units' sums."""
        if theta is self._theta:  # training never changes a weight vector in place
            return self._inputs, self._sums
        *hidden, last = self._layers = net.layers(theta)
        hidden_weights = theta[: -last.size].tobytes()
        if hidden_weights != self._hidden_weights:
            self._inputs, self._slopes = [self.x], None
            for layer in hidden:
                self._inputs.append(_outputs(layer, self._inputs[-1], net.activation))
            self._hidden_weights = hidden_weights
        self._theta, self._sums = theta, last.T @ self._inputs[-1]
        return self._inputs, self._sums

    def tangent(self, net: Architecture, theta: Array) -> "Tangent":
        inputs = self.forward(net, theta)[0]
        if self._slopes is None:
            self._slopes = _unit_slopes(net, theta, inputs)
        return Tangent(self._layers, inputs, self._slopes)


def _outputs(layer: Array, below: Array, activation: str) -> Array:
    above = np.empty((layer.shape[1] + 1, below.shape[1]))
    above[-1] = 1.0
    sums = np.matmul(layer.T, below, out=above[:-1])
    if activation == "tanh":
        tanh_in_place(sums.reshape(-1), NO_BIAS)
    else:
        sums[...] = ACTIVATIONS[activation].value(sums)
    return above


def _unit_slopes(net: Architecture, theta: Array, inputs: list[Array]) -> list[Array]:
    """f′ of each hidden layer, from its outputs wherever they determine it."""
    outputs = [layer[:-1] for layer in inputs[1:]]
    if net.activation == "gaussian":
        layers = zip(net.layers(theta), inputs, outputs, strict=False)
        return [ACTIVATIONS["gaussian"].slope(layer.T @ x, y) for layer, x, y in layers]
    if net.activation == "softplus":
        return [-np.expm1(-y) for y in outputs]
    return [ACTIVATIONS[net.activation].slope(y, y) for y in outputs]


class Tangent(NamedTuple):
    """A network to first order in its weights: the layers, their inputs and the units' slopes."""

    layers: list[Array]
    inputs: list[Array]
    slopes: list[Array]

    def deltas(self, top: Array) -> list[Array]:
        """δ of every layer from the output's: δ_below = f′ · (W δ_above)."""
        deltas = [np.ascontiguousarray(top)]
        for layer, slope in zip(self.layers[:0:-1], self.slopes[::-1], strict=True):
            above = deltas[-1]
            delta = layer[:-1] * above if len(above) == 1 else layer[:-1] @ above
            delta *= slope
            deltas.append(delta)
        return deltas[::-1]

    def gradient(self, top: Array) -> Array:
        """Σ over rows of input × δ, as a flat vector."""
        pairs = zip(self.inputs, self.deltas(top), strict=True)
        return np.concatenate([(a @ delta.T).ravel() for a, delta in pairs])

    def jacobian(self, top: Array, dtype: Any, n_columns: int) -> Array:
        """input × δ for each row on its own: (weights, rows). Given fewer columns, rows add up."""
        result = np.empty((sum(layer.size for layer in self.layers), n_columns), dtype)
        start = 0
        for layer, a, delta in zip(self.layers, self.inputs, self.deltas(top), strict=True):
            row_products(a, delta, result[start : start + layer.size])
            start += layer.size
        return result


@dataclass(frozen=True, eq=False)
class Point:
    """A network at given weights. Each method gives one batch's share of a sum."""

    net: Architecture
    loss: Loss
    theta: Array

    def value(self, batch: Batch) -> float:
        return self.loss.value(batch.forward(self.net, self.theta)[1], batch.y, batch.weights)

    def errors(self, batch: Batch) -> Array:
        return np.asarray(self.loss.predict(batch.forward(self.net, self.theta)[1]) - batch.y)

    def absolute_error(self, batch: Batch) -> float:
        return float(np.abs(self.errors(batch)).sum(axis=0) @ batch.weights)

    def slope(self, batch: Batch) -> Array:
        """The loss's slope in the output units' sums."""
        return self.loss.slope(batch.forward(self.net, self.theta)[1], batch.y, batch.weights)

    def value_and_gradient(self, batch: Batch) -> tuple[float, Array]:
        return self.value(batch), batch.tangent(self.net, self.theta).gradient(self.slope(batch))

    def jacobians(self, batch: Batch, dtype: Any = np.float64, fold: int = 1) -> Iterator[Array]:
        """For each root of the loss's curvature, a (weights, rows / fold) J: Σ JJᵀ is
        Gauss-Newton's."""
        z, n = batch.forward(self.net, self.theta)[1], len(batch.weights)
        tangent = batch.tangent(self.net, self.theta)
        for root in self.loss.roots(z, batch.y, batch.weights):
            yield tangent.jacobian(root * _SIGNS[:n] if fold > 1 else root, dtype, -(-n // fold))

    def normal_equations(self, batch: Batch, dtype: Any, fold: int) -> tuple[float, Array, Array]:
        """The loss, its gradient and JᵀJ. Only the last is computed in `dtype`."""
        return *self.value_and_gradient(batch), self.gram(batch, dtype, fold)

    def gram(self, batch: Batch, dtype: Any = np.float64, fold: int = 1) -> Array:
        gram: Array = reduce(add, (J @ J.T for J in self.jacobians(batch, dtype, fold)))
        return gram.astype(float, copy=False)

    def output_equations(self, batch: Batch) -> tuple[Array, Array]:
        """The gradient and curvature of squared error in the output layer's weights."""
        inputs, z = batch.forward(self.net, self.theta)
        weighted = inputs[-1] * np.sqrt(batch.weights)
        return inputs[-1] @ self.loss.slope(z, batch.y, batch.weights).T, weighted @ weighted.T
