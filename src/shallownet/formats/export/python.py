"""A model as a Python module that needs only NumPy."""

import re
from collections.abc import Mapping
from typing import ClassVar

from shallownet.formats.export import interface
from shallownet.formats.export.guard import FLAGS, Guard
from shallownet.formats.export.infix import Dialect, wrapped
from shallownet.formats.export.listing import Listing
from shallownet.formats.export.lowering import lowered
from shallownet.formats.export.program import Value
from shallownet.functions import Model

_CALLS = {
    f"a{op}": f"np.arc{op}({{0}})" for op in ("sin", "cos", "tan", "sinh", "cosh", "tanh")
} | {
    "min": "np.minimum({all})",
    "max": "np.maximum({all})",
    "relu": "np.maximum({0}, 0)",
    "softplus": "np.logaddexp({0}, 0)",
    "not": "(~{0:p})",  # or .any() would bind first
    "repeat": "np.tile({1}, (len({0}), 1))",
    "take": "{0}[:, {1}]",
    "join": "np.hstack([{all}])",
    "sum": "{0:p}.sum(axis=1, keepdims=True)",
    "largest": "{0:p}.max(axis=1, keepdims=True)",
    "any": "{0:p}.any(axis=1, keepdims=True)",
    "lookup": "{1}[{0:p}[:, 0].astype(int)]",
    "distances": "_squared_distances({all})",
    "trees": "_trees({all})",
}
_SIGNS = {"less": "<", "at_most": "<=", "equal": "==", "and": "&", "or": "|", "matmul": "@"}
_SIGNS |= {"^": "**", "power": "**", **{op: op for op in "+-*/"}}


class PythonListing(Listing):
    dialect = Dialect({op: f" {sign} " for op, sign in _SIGNS.items()}, _CALLS, "np.{op}({all})")
    native: ClassVar = {*_CALLS, "square", "sign", "log1p", "log10", "log2", "tan", "sinh", "cosh"}
    first = 0
    helpers: ClassVar = {
        "_squared_distances": """\
def _squared_distances(x, centers):
    return sum((x[:, [j]] - centers[:, j]) ** 2 for j in range(x.shape[1]))""",
        "_trees": '''\
def _trees(x, roots, outputs, columns, left, values):
    """A split leads to node left, or left + 1 if x[column] > value. A leaf has left = 0."""
    nodes = np.tile(roots, (len(x), 1))
    while (onward := left[nodes]).any():
        right = np.take_along_axis(x, columns[nodes], axis=1) > values[nodes]
        nodes = np.where(onward > 0, onward + right, nodes)
    return values[nodes] @ np.eye(outputs.max() + 1)[outputs]''',
    }

    def number(self, value: float) -> str:
        return re.sub("nan|inf", r"np.\g<0>", repr(value))

    def span(self, start: int, count: int) -> str:
        return f"{start}:{start + count}"

    def function(self, name: str, outputs: Mapping[str, Value]) -> str:
        """`def name(x)`, which returns the outputs for an (n, d) array."""
        body = [*self.statements(outputs), f"return {', '.join(outputs)}"]
        return "\n    ".join([f"def {name}(x):", *body])

    def tables(self) -> str:
        """The definitions of the constants of all functions so far."""
        lines = []
        for name, values in self.constants.items():
            numbers = wrapped(values.ravel().tolist(), self.number, "\n    ")
            shape = f".reshape{values.shape}" if values.ndim > 1 else ""
            lines.append(f"{name} = np.array([\n    {numbers}\n]){shape}")
        return "\n".join(lines)


_SHARED = '''\
def _run(function, X):
    x = _matrix(X)
    with np.errstate(all="ignore"):
        for row, j in np.argwhere(_refused(x))[:1]:
            known = f"one of {CATEGORIES[j]}" if j in CATEGORIES else "a number, and not missing"
            raise ValueError(f"Column {INPUTS[j]!r}, row {row + 1}: the value must be {known}.")
        return np.vstack([function(x[i : i + 1024]) for i in range(0, max(len(x), 1), 1024)])


def _matrix(X):
    """Rows, a table or a dict of columns as floats, with categories as their codes."""
    named = any(isinstance(label, str) for label in getattr(X, "columns", ()))
    if isinstance(X, dict) or (BY_NAME and named):
        columns = [np.atleast_1d(np.asarray(X[name], dtype=object)) for name in INPUTS]
        X = np.column_stack(np.broadcast_arrays(*columns))
    X = np.asarray(X, dtype=object if CATEGORIES else None)
    if X.ndim != 2 or X.shape[1] != len(INPUTS):
        raise ValueError(f"X has shape {X.shape}, but needs one column for each of {INPUTS}.")
    x = np.empty(X.shape)
    for j in range(len(INPUTS)):
        x[:, j] = [_number(value, j) for value in X[:, j]] if X.dtype == object else X[:, j]
    return x


def _number(value, j):
    if value is None or type(value).__name__ == "NAType" or value != value:
        return np.nan
    if j not in CATEGORIES:
        return float(value)
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
    if text in CATEGORIES[j]:
        return CATEGORIES[j].index(text)
    words = text.casefold().split()
    alike = [code for code, each in enumerate(CATEGORIES[j]) if each.casefold().split() == words]
    return alike[0] if len(alike) == 1 else -1'''


def python_source(model: Model, level: float | None, flags: bool) -> str:
    listing, guard = PythonListing(), Guard(model)
    programs = {"_outputs": {"y": lowered(model.function, x=guard.clean)[0]}}
    if level is not None:
        programs["_limits"] = {"y": lowered(model.limits(level), x=guard.clean)[0]}
    if flags:
        programs["_flags"] = {"flags": guard.flags}
    programs["_refused"] = {"refused": guard.bad}
    # The first two lines hold no user's text: there, "coding: ..." would declare an encoding.
    lines = interface.describe(model, "X[:, {}]", "y[:, {}]", 0, level, flags)
    if any(each.categories for each in model.inputs):
        lines += ["", "Pass categories as their text. The codes are used only inside."]
    header = "\n".join(f"# {line}".rstrip() for line in lines)
    parts = [
        f"{header}\n\nimport numpy as np\n\n{_settings(model, level, flags)}",
        *_public_functions(model, level, flags),
        *map(listing.function, programs, programs.values()),
        *listing.used_helpers(),
        _SHARED,
        listing.tables(),
    ]
    return "\n\n\n".join(parts).rstrip() + "\n"


def _settings(model: Model, level: float | None, flags: bool) -> str:
    categories = {j: each.categories for j, each in enumerate(model.inputs) if each.categories}
    lines = [
        f"INPUTS = {[str(each.name) for each in model.inputs]!r}",
        f"CATEGORIES = { ({j: [*map(str, texts)] for j, texts in categories.items()})!r}",
        f"BY_NAME = {bool(model.by_name)}",
    ]
    if model.classes is not None:
        plain = (str, int, float, bool)
        classes = [each if type(each) in plain else str(each) for each in model.classes.tolist()]
        lines.append(f"CLASSES = np.array({classes!r})")
    if (costs := interface.cost_factors(model)) is not None:
        lines.append(f"COSTS = np.array({costs.tolist()!r})")
    if level is not None:
        lines.append(f"LEVEL = {float(level)!r}")
    if flags:
        lines += [f"{name} = {bit}" for name, bit, _ in FLAGS]
    return "\n".join(lines)


def _public_functions(model: Model, level: float | None, flags: bool) -> list[str]:
    k, y = model.function.n_outputs, "_run(_outputs, X)"
    shape, column = ("(n,)", "[:, 0]") if model.flat and k == 1 else (f"(n, {k})", "")
    functions = {"predict": (f"Predictions of shape {shape}.", f"return {y}{column}")}
    if model.classes is not None:
        index = f"{y}.argmax(axis=1)" if model.rule is None else f"({y} * COSTS).argmax(axis=1)"
        if interface.by_sign(model):
            index = f"({y}[:, 0] >= 0) * 1"
        functions["predict"] = "The label of each row.", f"return CLASSES[{index}]"
        kind = "probabilities" if model.probabilities else "scores"
        name = "predict_proba" if model.probabilities else kind
        functions[name] = f"(n, {k}) {kind}.", f"return {y}"
    if level is not None:
        functions["predict_interval"] = (
            f"The lower and the upper limits, each of shape {shape}.",
            "lower, upper = np.hsplit(_run(_limits, X), 2)\n"
            f"    return lower{column}, upper{column}",
        )
    if flags:
        functions["flags"] = (
            "For each row, 0 or the sum of the flags that apply.",
            'with np.errstate(all="ignore"):\n        return _flags(_matrix(X))[:, 0].astype(int)',
        )
    return [
        f'def {name}(X):\n    """{doc}"""\n    {body}' for name, (doc, body) in functions.items()
    ]
