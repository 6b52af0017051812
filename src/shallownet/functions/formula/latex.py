"""A tree as LaTeX, for a paper or a notebook."""

import math
import re

from shallownet.functions.formula.operations import COMPARISONS, PRECEDENCE
from shallownet.functions.formula.tree import Call, Name, Node, Number, fold

_ATOM = max(PRECEDENCE.values()) + 1
_GREEK = re.compile(
    "alpha|beta|[gG]amma|[dD]elta|epsilon|zeta|eta|[tT]heta|kappa|[lL]ambda|mu|nu|xi|rho|"
    "[sS]igma|tau|[pP]hi|chi|[pP]si|[oO]mega"
)
_ESCAPES = {mark: "\\" + mark for mark in "#$%&_{} "}
_ESCAPES |= {"\\": r"\backslash{}", "^": r"\wedge{}", "~": r"\sim{}"}
_OPERATORS = {"<=": r"\le", ">=": r"\ge", "==": "=", "!=": r"\ne"}
_FUNCTIONS = {name: name for name in ("exp", "sin", "cos", "tan", "sinh", "cosh", "tanh")}
_FUNCTIONS |= {"asin": "arcsin", "acos": "arccos", "atan": "arctan", "min": "min", "max": "max"}
_FUNCTIONS |= {"log": "ln", "log10": "log_{10}", "log2": "log_{2}"}


def to_latex(tree: Node) -> str:
    """The formula for math mode. A name's own characters are escaped, so they run no macro."""
    return fold(tree, _leaf, _call)[0]


def _leaf(node: Number | Name) -> tuple[str, int]:
    if isinstance(node, Name):
        if node.by is None:
            return _name(node.name), _ATOM
        return f"{{{_name(node.name)}}}_{{{_upright(node.by)}}}", _ATOM
    if node.value == math.pi:
        return r"\pi", _ATOM
    digits, _, exponent = repr(node.value).removesuffix(".0").partition("e")
    if not exponent:
        return digits, _ATOM
    return rf"{digits} \times 10^{{{int(exponent)}}}", PRECEDENCE["*"]


def _name(name: str) -> str:
    """T_wall and x1 get a subscript."""
    if parts := re.fullmatch(r"([A-Za-z]+)(?:_([A-Za-z0-9]+)|([0-9]+))", name):
        return f"{_symbol(parts[1])}_{{{_symbol(parts[2] or parts[3])}}}"
    return _symbol(name)


def _symbol(word: str) -> str:
    if _GREEK.fullmatch(word):
        return "\\" + word
    return word if re.fullmatch("[A-Za-z]|[0-9]+", word) else _upright(word)


def _upright(text: str) -> str:
    escaped = "".join(_ESCAPES.get(mark, mark) for mark in text if mark.isprintable())
    return rf"\mathrm{{{escaped}}}"


def _call(node: Call, args: list[tuple[str, int]]) -> tuple[str, int]:
    op, texts = node.op, [text for text, _ in args]
    if op == "/":
        return rf"\frac{{{texts[0]}}}{{{texts[1]}}}", PRECEDENCE["^"]
    if op == "^":
        exponent = re.sub(r"^\\frac\{(\d+)\}\{(\d+)\}$", r"\1/\2", texts[1])
        return f"{_wrapped(args[0], _ATOM)}^{{{exponent}}}", PRECEDENCE["^"]
    if op == "sqrt":
        return rf"\sqrt{{{texts[0]}}}", PRECEDENCE["^"]
    if op == "abs":
        return rf"\left|{texts[0]}\right|", _ATOM
    if op == "neg":
        return "-" + _wrapped(args[0], PRECEDENCE["*"]), PRECEDENCE["*"]
    if op not in PRECEDENCE:
        name = "\\" + _FUNCTIONS[op] if op in _FUNCTIONS else rf"\operatorname{{{op}}}"
        return rf"{name}\left({', '.join(texts)}\right)", _ATOM
    binding = PRECEDENCE[op]
    left = _wrapped(args[0], binding + (op in COMPARISONS))
    is_negative = texts[1].startswith("-")
    right = _wrapped(args[1], _ATOM if is_negative else binding + (op not in "*+"))
    if op == "*":
        starts_with_number = re.match(r"(\\frac\{)?[0-9]", right)
        return left + (r" \cdot " if starts_with_number else r"\,") + right, binding
    return f"{left} {_OPERATORS.get(op, op)} {right}", binding


def _wrapped(printed: tuple[str, int], needed: int) -> str:
    text, binding = printed
    return text if binding >= needed else rf"\left({text}\right)"
