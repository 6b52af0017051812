"""The stage that evaluates decision trees."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shallownet.arrays import Array, row_blocks
from shallownet.errors import InputError
from shallownet.functions.compiled import is_compiled
from shallownet.functions.stages import Stage, freeze

NO_GRADIENT = (
    "This model holds boosted trees, which move in steps and have no gradient. "
    "Fit with --smooth, or smooth=True in Python, to keep to differentiable models."
)
_BLOCK_PATHS = 32_768  # rows × trees that stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Trees(Stage):
    """y_j = the sum, over the trees with outputs[t] = j, of the value of the leaf that x reaches.

    Tree t starts at node roots[t]. A node i with left[i] > 0 sends x on to node left[i] if
    x[columns[i]] ≤ values[i], and else to node left[i] + 1. A leaf has left[i] = 0, and its value
    is values[i]. Children come after their parents.
    """

    roots: Array
    outputs: Array
    columns: Array
    left: Array
    values: Array

    def __post_init__(self) -> None:
        roots = freeze(self, "roots", (None,), int)
        outputs = freeze(self, "outputs", roots.shape, int)
        n_nodes = freeze(self, "values", (None,)).size
        columns = freeze(self, "columns", (n_nodes,), int)
        left = freeze(self, "left", (n_nodes,), int)
        onward = (left == 0) | ((left > np.arange(n_nodes)) & (left < n_nodes - 1))
        if not (
            roots.size
            and onward.all()
            and 0 <= roots.min() <= roots.max() < n_nodes
            and 0 <= outputs.min() <= outputs.max() < roots.size
            and columns.min() >= 0
        ):
            raise InputError("The nodes of Trees don't form trees.")

    @property
    def smooth(self) -> bool:
        return False

    def width(self, d: int) -> int:
        if self.columns.max() >= d:
            raise InputError(f"Trees reads column {self.columns.max() + 1}, but gets {d} values.")
        return int(self.outputs.max()) + 1

    def forward(self, x: Array) -> Array:
        trees, columns, thresholds, onward = self._walk
        y = np.zeros((len(x), self._to_outputs.shape[1]))
        if is_compiled():
            from shallownet.kernels.stages import add_leaves

            rows = np.array(x, float, order="C")
            add_leaves(rows, trees, columns, thresholds, onward, self.values, y)
            return y
        for block in row_blocks(len(x), max(1, _BLOCK_PATHS // self.roots.size)):
            values = x[block].ravel()
            starts = np.arange(0, values.size, x.shape[1])[:, None]
            nodes, onward = self.roots[None], self._onward
            for _ in range(trees[:, 1].max()):
                right = values.take(starts + self.columns.take(nodes)) > thresholds.take(nodes)
                nodes = onward.take(nodes) + right
            y[block] = self.values.take(nodes) @ self._to_outputs
        return y

    def pullback(self, x: Array, y: Array, g: Array) -> Array:
        raise InputError(NO_GRADIENT)

    @cached_property
    def _to_outputs(self) -> Array:
        return np.asarray(self.outputs[:, None] == np.arange(self.outputs.max() + 1), dtype=float)

    @cached_property
    def _onward(self) -> Array:
        """As NumPy's own kind of index, which it needs no time to convert."""
        return self._walk[3].astype(int)

    @cached_property
    def _walk(self) -> tuple[Array, Array, Array, Array]:
        """Each tree's root, depth and output, and each node's column, threshold and successor.

        Leaves lead to themselves, so that all paths can take as many steps as the longest.
        """
        leaf, level, splits = self.left == 0, self.roots, []
        while (level := np.unique(level[~leaf[level]])).size:
            splits.append(level)
            level = np.r_[self.left[level], self.left[level] + 1]
        heights = np.zeros(leaf.size, dtype=int)
        for level in reversed(splits):
            children = self.left[level]
            heights[level] = 1 + np.maximum(heights[children], heights[children + 1])
        trees = np.column_stack([self.roots, heights[self.roots], self.outputs])
        onward = np.where(leaf, np.arange(leaf.size), self.left).astype(np.uint32)
        thresholds = np.where(leaf, np.inf, self.values)
        return trees.astype(np.uint32), self.columns.astype(np.uint32), thresholds, onward
