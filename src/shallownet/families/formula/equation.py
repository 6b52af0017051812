"""A typed formula read against a table: which names are inputs, and which are parameters."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.families.formula import policy
from shallownet.families.formula.mean_function import MeanFunction
from shallownet.functions import Expression
from shallownet.functions.formula import (
    Call,
    Name,
    Node,
    Number,
    fold,
    names,
    parse_equation,
    to_text,
)
from shallownet.functions.formula.inverse import inverse
from shallownet.functions.formula.models import MODELS
from shallownet.functions.formula.operations import COMPARISONS
from shallownet.functions.formula.tree import named_leaves
from shallownet.tables.names import find_column, folded, matching

_BARE_MODEL = re.compile(r"(?:(?P<left>[^~=]*)[~=])?\s*(?P<model>[A-Za-z_ -]{4,20}[0-9]?)")


@dataclass(frozen=True)
class Equation:
    """left(target) ~ curve(inputs; parameters).

    Attributes:
        left: the left side, if there is one.
        target: the name on the left side, as the table spells it if it is a column.
        lookalikes: one-letter parameters, and the columns that differ from them only in case.
        indices: the parameters that have a value for each level, and the column of those levels.
        columns: the numeric inputs and the columns of levels, in the table's order.
    """

    left: Node | None
    target: str | None
    curve: MeanFunction
    lookalikes: dict[str, str]
    indices: dict[str, str]
    columns: tuple[str, ...]

    @classmethod
    @lru_cache(maxsize=32)  # groups, folds and resamples fit one formula many times
    def read(cls, text: str, columns: tuple[str, ...], declared: frozenset[str]) -> "Equation":
        """`declared` are the names that the user has given a start, a bound or a fixed value."""
        left, right = parse_equation(_with_argument(text, columns), columns)
        target, written = _target(left, columns), names(right)
        if target in written:
            raise InputError(f"{target!r} is on both sides of the formula. Solve for it first.")
        if isinstance(right, Call) and right.op in COMPARISONS:
            raise InputError(
                f"The right side is a comparison ({right.op}). Write ~ between the two sides."
            )
        indices = _indices(right, columns, target)
        inputs = [column for column in dict.fromkeys(columns) if column in written]
        parameters = [name for name in written if name not in inputs]
        others = [column for column in columns if column != target]
        lookalikes = _lookalikes([name for name in parameters if name not in declared], others)
        used = [
            column for column in dict.fromkeys(columns) if column in {*inputs, *indices.values()}
        ]
        _check_roles(used, parameters, others, lookalikes)
        curve = MeanFunction(_indexed(right, {}), inputs, parameters)
        if "e" in set(parameters).difference(declared) and any(
            node.args[0] == Name("e") for node in curve.calls("^")
        ):
            raise InputError("In a formula, e is a parameter like any other. Write exp(x) for e^x.")
        return cls(left, target, curve, lookalikes, indices, tuple(used))

    @property
    def factors(self) -> tuple[str, ...]:
        """The columns of levels."""
        return tuple(name for name in self.columns if name not in self.curve.inputs)

    def text(self, target: str) -> str:
        right = _indexed(self.curve.tree, self.indices)
        return f"{to_text(self.left or Name(target))} ~ {to_text(right)}"

    def transformed(self, y: Array) -> tuple[Array, Array | float]:
        """The left side's values for the raw y, and the size of its slope there."""
        if not isinstance(self.left, Call):
            return y, 1.0
        stage, column = _stage(self.left), y[:, None]
        values = stage.forward(column)
        slopes = stage.pullback(column, values, np.ones((len(y), 1, 1)))
        return values[:, 0], np.abs(slopes[:, 0, 0])

    def link(self, y: Array) -> tuple[Expression, ...]:
        """The stages that undo the left side, checked on the raw y."""
        if not isinstance(self.left, Call):
            return ()
        column = y[:, None]
        values = _stage(self.left).forward(column)
        undo = _stage(
            inverse(self.left, lambda part: float(_stage(part).forward(column).min()) > 0)
        )
        lost = ~np.isfinite(values[:, 0])
        lost |= ~np.isclose(undo.forward(values)[:, 0], y, rtol=1e-6, atol=1e-6 * np.abs(y).max())
        if lost.any():
            raise InputError(
                f"{to_text(self.left)} is undefined, or can't be undone, where {self.target} is "
                f"{y[lost.argmax()]:g}. Remove such rows, or fit {self.target} untransformed."
            )
        return (undo,)


def _indices(right: Node, columns: Sequence[str], target: str | None) -> dict[str, str]:
    found: dict[str, Name] = {}
    for leaf in named_leaves(right):
        if (first := found.setdefault(leaf.name, leaf)) != leaf:
            raise InputError(
                f"The formula has both {to_text(first)} and {to_text(leaf)}. Write them alike, "
                "or rename one."
            )
    indices = {name: find_column(leaf.by, columns) for name, leaf in found.items() if leaf.by}
    for name, column in indices.items():
        if name in columns:
            raise InputError(f"{name!r} is a column, and only a parameter can have an index.")
        if column in (target, *found):
            raise InputError(
                f"{column!r} can't be both the levels of {name} and a number in the formula. "
                "Add a copy of the column under another name."
            )
    return indices


def _indexed(tree: Node, indices: dict[str, str]) -> Node:
    """The tree with these indices, and no others."""

    def of_leaf(leaf: Number | Name) -> Node:
        return Name(leaf.name, indices.get(leaf.name)) if isinstance(leaf, Name) else leaf

    return fold(tree, of_leaf, lambda node, args: Call(node.op, tuple(args)))


def _stage(tree: Node) -> Expression:
    return Expression.of_trees([tree], names(tree) or ("v",), (), np.empty(0))


def _with_argument(text: str, columns: Sequence[str]) -> str:
    """Complete a bare model name, as in `rate ~ hill`, with the only column it can mean."""
    bare = _BARE_MODEL.fullmatch(text.strip())
    model = folded(bare["model"].replace("-", " ")).replace(" ", "_") if bare else None
    if bare is None or model not in MODELS:
        return text
    target = _target(parse_equation(bare["left"], columns)[1] if bare["left"] else None, columns)
    others = [column for column in columns if column != target]
    if len(others) != 1:
        example = to_text(Name(others[0])) if others else "x"
        raise InputError(f"Say which column is the input, as in {model}({example}).")
    return f"{bare['left'] + '~' if bare['left'] else ''}{model}({to_text(Name(others[0]))})"


def _target(left: Node | None, columns: Sequence[str]) -> str | None:
    if left is None:
        return None
    if len(written := names(left)) != 1 or any(leaf.by for leaf in named_leaves(left)):
        raise InputError(
            f"The left side, {to_text(left)}, must name one column and nothing else, as in y or "
            "log(y). Put backticks around a name with spaces or symbols."
        )
    found = matching(written[0], columns)
    return found[0] if len(found) == 1 else written[0]


def _lookalikes(parameters: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
    """K and k are often two quantities, but Conc and conc are one column and a slip."""
    by_folded_name = {folded(column): column for column in columns}
    found = {
        name: by_folded_name[folded(name)] for name in parameters if folded(name) in by_folded_name
    }
    for name, column in found.items():
        if len(name) > 1:
            raise InputError(lookalike_advice(name, column))
    return found


def lookalike_advice(name: str, column: str) -> str:
    return (
        f"{name!r} is not a column, but {column!r} is. Write {to_text(Name(column))} for the "
        f"column; if {name} is a parameter, rename it or give it a start."
    )


def _check_roles(
    inputs: list[str], parameters: list[str], columns: list[str], lookalikes: dict[str, str]
) -> None:
    if not inputs:
        listed = ", ".join(to_text(Name(column)) for column in columns[:12])
        advice = [lookalike_advice(*pair) for pair in lookalikes.items()]
        advice = advice or [f"The columns are {listed or 'none'}{', ...' * (len(columns) > 12)}."]
        raise InputError(f"The right side of the formula uses no column. {advice[0]}")
    if not parameters:
        raise InputError(
            f"The formula has no parameter to fit: its names ({', '.join(inputs)}) are all columns."
        )
    if len(parameters) > policy.MAX_PARAMETERS:
        raise InputError(
            f"The formula has {len(parameters)} parameters, and the limit is "
            f"{policy.MAX_PARAMETERS}."
        )
    if repeated := [name for name in inputs if columns.count(name) > 1]:
        raise InputError(f"Several columns are called {repeated[0]!r}. Rename all but one.")
