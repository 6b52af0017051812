"""A model as one function file for MATLAB (R2016b or later) and Octave."""

import re
from itertools import groupby
from typing import ClassVar

from shallownet.errors import InputError
from shallownet.formats.export import interface
from shallownet.formats.export.guard import Guard
from shallownet.formats.export.infix import Dialect, wrapped
from shallownet.formats.export.listing import Listing
from shallownet.functions import Model

# Outside their real domains these give complex numbers, where the model gives NaN.
_PARTIAL = ("log", "log1p", "log10", "log2", "sqrt", "asin", "acos", "acosh", "atanh")
_CALLS = {op: f"real_({op}({{0}}))" for op in _PARTIAL} | {
    **{op: f"{op}_({{all}})" for op in ("where", "distances", "trees")},
    "^": "power_({all})",
    "square": "({0:p} .^ 2)",
    "not": "~{0:p}",
    "repeat": "repmat({1}, size({0}, 1), 1)",
    "take": "{0}(:, {1})",
    "join": "horzcat({all})",
    "sum": "sum({0}, 2)",
    "largest": "max({0}, [], 2)",
    "any": "any({0}, 2)",
    "lookup": "{1}({0:p} + 1, :)",
}
_SIGNS = {"less": "<", "at_most": "<=", "equal": "==", "and": "&", "or": "|", "matmul": "*"}
_SIGNS |= {"+": "+", "-": "-", "*": ".*", "/": "./", "power": ".^"}
_HELPERS = {
    "where_": """\
function y = where_(condition, a, b)
  blank = zeros(size(condition + a + b));
  a = a + blank;
  y = b + blank;
  y(condition | blank) = a(condition | blank);
end""",
    "distances_": """\
function y = distances_(x, centers)
  % The squared distance from each row of x to each row of centers.
  y = 0;
  for j = 1:size(x, 2)
    y = y + (x(:, j) - centers(:, j).') .^ 2;
  end
end""",
    "trees_": """\
function y = trees_(x, roots, outputs, columns, left, values)
  % Counting from 0, a split leads to node left, or left + 1 if x(column) > value.
  % A leaf has left = 0.
  at = @(table, index) reshape(table(index + 1), size(index));
  n = size(x, 1);
  nodes = repmat(roots, n, 1);
  onward = at(left, nodes);
  while any(onward(:))
    right = at(x, (0:n - 1).' + n * at(columns, nodes)) > at(values, nodes);
    nodes = nodes + (onward > 0) .* (onward + right - nodes);
    onward = at(left, nodes);
  end
  y = at(values, nodes) * double(outputs.' == 0:max(outputs));
end""",
    "power_": """\
function y = power_(a, b)
  a = a + zeros(size(b));
  a(a < 0 & b ~= round(b)) = NaN;
  y = real(a .^ b);
end""",
    "real_": "function y = real_(x)\n  y = real(x);\n  y(imag(x) ~= 0) = NaN;\nend",
}
_KEYWORDS = re.compile(
    "break|case|catch|classdef|continue|do|else|elseif|end|for|function|global|if|otherwise|"
    "parfor|persistent|return|spmd|switch|try|until|while"
)


class MatlabListing(Listing):
    """The statements expect `c = constants_();` before them."""

    dialect = Dialect({op: f" {sign} " for op, sign in _SIGNS.items()}, _CALLS)
    native: ClassVar = {*_CALLS, "sign", "tan", "atan", "sinh", "cosh", "asinh", "erf", "erfc"}
    helpers, first, reference = _HELPERS, 1, "c.{}"

    def number(self, value: float) -> str:
        return repr(value).removesuffix(".0").replace("nan", "NaN").replace("inf", "Inf")

    def span(self, start: int, count: int) -> str:
        return f"{start + 1}:{start + count}" if count > 1 else str(start + 1)

    def tables(self) -> str:
        """The function `constants_`, for all statements so far."""
        lines = ["function c = constants_()", "  persistent kept", "  if isempty(kept)"]
        lines.append("    kept = struct();")
        for name, values in self.constants.items():
            row = wrapped(values.ravel(order="F").tolist(), self.number, " ...\n      ")
            array = f"reshape([{row}], {list(values.shape)})" if values.ndim > 1 else f"[{row}]"
            lines.append(f"    kept.{name} = {array};")
        return "\n".join([*lines, "  end", "  c = kept;", "end"])


def m_source(model: Model, name: str, level: float | None, flags: bool) -> str:
    listing, outputs, d = MatlabListing(), Guard(model).outputs(level, flags), len(model.inputs)
    body = [
        f"if ~(isnumeric(x) || islogical(x)) || ~ismatrix(x) || size(x, 2) ~= {d}",
        f"  error('x must be a numeric matrix with one row per sample and {d} columns.');",
        "end",
        "x = double(x);",
        "c = constants_();",
    ]
    for statement in listing.statements(outputs):
        body.append(f"{statement};")
        if flags and statement.startswith("y ="):
            body.append("if nargout < 2, return; end")
    helpers = listing.used_helpers()
    require_callable(name, "\n".join([*body, *helpers]))
    names = list(outputs)
    if model.classes is not None:
        names.insert(1, "label")
    results = f"[{', '.join(names)}]" if len(names) > 1 else "y"
    comment = [
        f"{results} = {name}(x), with one row of x for each sample.",
        *interface.describe(model, "x(:, {})", "y(:, {})", 1, level, flags),
        "",
        "A row with an input that the model can't take gives NaN.",
    ]
    lines = [
        f"function {results} = {name}(x)",
        *(f"% {line}".rstrip() for line in comment),
        *(f"  {line}" for line in body + _labeling(model)),
        "end",
    ]
    return "\n\n".join(["\n".join(lines), *helpers, listing.tables()]) + "\n"


def require_callable(name: str, code: str) -> None:
    """MATLAB calls a function by the name of its file, and prefers it to a built-in one."""
    if not re.fullmatch(r"[A-Za-z]\w{0,62}", name, re.ASCII):
        raise InputError(
            f"MATLAB can't call a file named {name!r}. Start the name with a letter and use up "
            "to 63 letters, digits and underscores, as in my_model.m."
        )
    code += " isnan( any( max( numel( char( NaN( Inf( isempty( struct( reshape("
    if _KEYWORDS.fullmatch(name) or name in re.findall(r"(\w{2,})\(", code):
        raise InputError(f"The file itself needs the name {name!r}. Use my_{name}.m instead.")


def _labeling(model: Model) -> list[str]:
    if model.classes is None:
        return []
    if (numbers := interface.numeric_labels(model)) is not None:
        classes = f"[{'; '.join(map(repr, numbers.tolist()))}; NaN]"
    else:
        classes = f"{{{'; '.join(map(_string, interface.labels(model)))}; ''}}"
    scores = "y"
    if (costs := interface.cost_factors(model)) is not None:
        scores = f"y .* [{', '.join(map(repr, costs.tolist()))}]"
    by_largest = f"[~, index] = max({scores}, [], 2);"
    return [
        f"classes = {classes};",
        "index = 1 + (y >= 0);" if interface.by_sign(model) else by_largest,
        "index(any(isnan(y), 2)) = numel(classes);",
        "label = classes(index);",
    ]


def _string(text: str) -> str:
    """A literal can't hold a control character, so those are joined on by their codes."""
    parts = [
        f"char({[*map(ord, run)]})" if control else "'" + "".join(run).replace("'", "''") + "'"
        for control, run in groupby(text, lambda character: character < " ")
    ]
    return parts[0] if len(parts) == 1 else f"[{', '.join(parts)}]"
