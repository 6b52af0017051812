"""Objectives and limits, from text to trees. They are parsed as formulas, and never executed."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.functions.formula import (
    Call,
    Name,
    Node,
    Number,
    Program,
    fold,
    gradient,
    names,
    parse_equation,
)
from shallownet.functions.formula.parser import PLAIN_NAME, TYPED
from shallownet.surrogate.aggregates import REDUCTIONS, Aggregate
from shallownet.surrogate.arguments import resolve
from shallownet.tables.names import columns_named, find_columns
from shallownet.tables.options import as_strings
from shallownet.tables.units import split_unit

MAX_LIMITS = 100
_ROUNDING = 1e-13  # of the terms' sizes: 0.1 + 0.2 keeps <= 0.3, and 8 doesn't keep < 8
_ARITHMETIC = ("+", "-", "*", "/", "neg")
_QUOTED = r"`(?:[^`]|``)+`"
_SYMBOLS = re.compile(rf"{_QUOTED}|[()]|[<>=!]=|[<>=≤≥]")
# With a single argument, these take a range or a pattern of columns.
_AGGREGATE = re.compile(rf"(?<![\w`])({'|'.join(REDUCTIONS)})\s*\(((?:[^(),]|\([^()]*\))+)\)", re.I)
_RELATIONS = {"≤": "<=", "≥": ">=", "=": "=="} | {r: r for r in ("<", "<=", ">", ">=", "==")}


@dataclass(frozen=True)
class Objective:
    """A quantity to minimize, or with `sign` −1 to maximize."""

    text: str
    quantity: Node
    sign: int

    @property
    def cost(self) -> Node:
        return self.quantity if self.sign > 0 else Call("neg", (self.quantity,))


@dataclass(frozen=True)
class Limit:
    """`quantity` `relation` `bound`, with any plain number on the right.

    A `nominal` limit is on the prediction alone, whatever the confidence.
    """

    text: str
    subject: str
    quantity: Node
    relation: str
    bound: Node
    nominal: bool = False

    @property
    def slack(self) -> Node:
        """Positive where the limit is kept with room to spare."""
        sides = self.quantity, self.bound
        return Call("-", sides[::-1] if "<" in self.relation else sides)

    @property
    def names(self) -> tuple[str, ...]:
        return names(self.quantity, self.bound)

    @property
    def strict(self) -> bool:
        return "=" not in self.relation

    @property
    def equality(self) -> bool:
        return self.relation == "=="


@dataclass(frozen=True)
class Vocabulary:
    """The names that a formula may use, and those of categories, which it may not.

    `aggregates` gathers those such as max(T*) that its formulas have used, by their names.
    """

    known: Sequence[str]
    categories: Collection[str] = ()
    aggregates: dict[str, Aggregate] = field(default_factory=dict)

    def objectives(self, minimize: Any, maximize: Any) -> list[Objective]:
        return [
            self._objective(text, sign)
            for sign, texts in ((1, minimize), (-1, maximize))
            for text in _texts(texts)
        ]

    def limits(self, texts: Any) -> list[Limit]:
        """One limit for each comparison, so that `40 <= T <= 50` gives two."""
        limits = [limit for text in _texts(texts) for limit in self._comparisons(text)]
        if len(limits) > MAX_LIMITS:
            raise InputError(f"There can be at most {MAX_LIMITS} limits, not {len(limits):,}.")
        return limits

    def _comparisons(self, text: str) -> list[Limit]:
        whole = self._quoted(text)
        symbols = list(_SYMBOLS.finditer(whole))
        depths = accumulate((each[0] == "(") - (each[0] == ")") for each in symbols)
        cuts = [s for s, depth in zip(symbols, depths, strict=True) if not depth]
        cuts = [each for each in cuts if each[0] in _RELATIONS]
        if not cuts:
            raise InputError(f"The limit {text!r} needs <=, >= or ==, as in 'stress <= 200'.")
        ends = [0, *(end for cut in cuts for end in cut.span()), len(whole)]
        sides = [whole[start:end].strip() for start, end in zip(ends[::2], ends[1::2], strict=True)]
        limits = []
        for (left, right), cut in zip(pairwise(sides), cuts, strict=True):
            relation, quantity, bound = (
                _RELATIONS[cut[0]],
                *(self._tree(s, text) for s in (left, right)),
            )
            if not names(quantity):
                left, right, quantity, bound = right, left, bound, quantity
                relation = relation.translate(str.maketrans("<>", "><"))
            if not names(quantity):
                raise InputError(f"The limit {text!r} names no input or output.")
            left, right = left.replace("`", ""), right.replace("`", "")
            limits.append(Limit(f"{left} {relation} {right}", left, quantity, relation, bound))
        return limits

    def _objective(self, text: str, sign: int) -> Objective:
        tree = self._tree(self._quoted(text), text)
        if not names(tree):
            raise InputError(f"The objective {text!r} names no input or output.")
        return Objective(tree.name if isinstance(tree, Name) else text.strip(), tree, sign)

    def _quoted(self, text: str) -> str:
        """The text with backticks around names such as `Tj (°C)`."""
        if len(text) > TYPED.length:
            raise InputError(f"An objective or limit can have at most {TYPED.length:,} characters.")
        text = _AGGREGATE.sub(self._aggregate, text)
        spellings = {each.strip() for name in self.known for each in (name, split_unit(name)[0])}
        odd = {name for name in spellings if not PLAIN_NAME.fullmatch(name)}
        worded = sorted((n for n in odd if re.search(r"[^\W\d]", n)), key=len, reverse=True)
        pattern = "|".join([f"({_QUOTED})", *(rf"(?<!\w){re.escape(n)}(?!\w)" for n in worded)])
        return re.sub(f"(?i){pattern}", lambda m: m[1] or f"`{m[0].replace('`', '``')}`", text)

    def _aggregate(self, call: re.Match[str]) -> str:
        kind, pattern = call[1].lower(), call[2].replace("`", "").strip()
        if columns_named(call[0], self.known):
            return call[0]
        columns = tuple(find_columns(pattern, self.known))
        if text := set(columns) & set(self.categories):
            raise InputError(f"In {call[0]!r}: {min(text)!r} is a category.")
        self.aggregates[name := f"{kind}({pattern})"] = Aggregate(kind, columns)
        return f"`{name}`"

    def _tree(self, side: str, text: str) -> Node:
        try:
            left, tree = parse_equation(side, known := [*self.known, *self.aggregates])
            if left is not None:
                raise InputError("Expected a name or a formula, and no equation.")
            spelled = {}
            for name in names(tree):
                spelled[name] = resolve(name, known, "input or output")
                if spelled[name] in self.categories:
                    raise InputError(
                        f"{name!r} is a category. Fix it, or list those allowed in the bounds."
                    )
        except InputError as error:
            raise InputError(f"In {text[:80]!r}: {error}") from None
        return renamed(tree, spelled)


def slack_of(limit: Limit) -> Node:
    """0 or more exactly where an inequality is kept, allowing for rounding error."""
    if limit.equality:
        return limit.slack
    rounding = Call("*", (Number(_ROUNDING), _size(limit.slack)))
    if limit.strict:
        return Call("-", (limit.slack, Call("+", (rounding, Number(1e-300)))))
    return Call("+", (limit.slack, rounding))


def _size(tree: Node) -> Node:
    """The sum of the absolute values of a sum's terms."""
    if isinstance(tree, Call) and tree.op in ("+", "-"):
        return Call("+", tuple(map(_size, tree.args)))
    return Call("abs", (tree,))


class LinearForm(NamedTuple):
    """weights·x + constant."""

    weights: Array
    constant: float


def linear_form(tree: Node, variables: Sequence[str]) -> LinearForm | None:
    """The formula as a linear function of these names, or None if it isn't one."""

    def is_arithmetic(node: Call, args: list[bool]) -> bool:
        return node.constant is not None or (node.op in _ARITHMETIC and all(args))

    if not set(names(tree)) <= set(variables) or not fold(tree, lambda leaf: True, is_arithmetic):
        return None
    slopes = [slope.constant for slope in gradient(tree, variables)]
    if None in slopes:
        return None
    return LinearForm(np.array(slopes), float(evaluate(tree, dict.fromkeys(variables, 0.0))))


def _texts(texts: Any) -> tuple[str, ...]:
    if isinstance(texts, Mapping):
        raise InputError("Objectives and limits are text, such as 'mass' and 'stress <= 200'.")
    return () if texts is None else as_strings(texts)


def renamed(tree: Node, new: Mapping[str, str]) -> Node:
    def of_leaf(leaf: Node) -> Node:
        return Name(new.get(leaf.name, leaf.name)) if isinstance(leaf, Name) else leaf

    return fold(tree, of_leaf, lambda node, args: Call(node.op, tuple(args)))


def evaluate(tree: Node, columns: Mapping[str, Any]) -> Array:
    """The formula's values for these columns, with NaN where it is undefined."""
    values = {name: np.asarray(columns[name], dtype=float) for name in names(tree)}
    shape = np.broadcast_shapes(*(each.shape for each in values.values()))
    with np.errstate(all="ignore"):
        return np.asarray(Program([tree], list(values))(list(values.values()), shape)[0])
