"""What a function costs in single precision: its bytes, and its error."""

from dataclasses import fields, replace

import numpy as np

from shallownet.arrays import Array, row_blocks
from shallownet.errors import InputError
from shallownet.formats.export.definitions import exp, in_terms_of, sign, size
from shallownet.formats.export.lowering import lowered
from shallownet.formats.export.program import Value, constant, evaluate, key, ordered, rewritten
from shallownet.functions import Function, Trees

LARGEST = float(np.finfo(np.float32).max)
#: What the C library of even an 8-bit microcontroller has, beyond the basic operations.
LIBRARY = ("repeat", "log10", "tan", "asin", "acos", "atan", "sinh", "cosh")


def footprint(*functions: Function) -> int:
    """The bytes that an export's numbers take as floats, with shared ones counted once."""
    tables = {}
    for value in ordered(in_terms_of(LIBRARY, lowered(*functions))):
        if isinstance(value.data, Trees):
            tables[value.data] = sum(getattr(value.data, each.name).size for each in fields(Trees))
        elif isinstance(value.data, np.ndarray) and not (value.op == "take" and is_run(value.data)):
            tables[key(value.data)] = value.data.size
    return 4 * sum(tables.values())


def is_run(columns: Array) -> bool:
    """Whether the columns follow one another, so that they need no table."""
    return bool((np.diff(columns) == 1).all())


def single_precision_error(function: Function, X: Array) -> Array:
    """For each output, the largest error on the rows X when the C file computes in `float`.

    It is infinite where `float` overflows. Rows without a finite result in double don't count.
    """
    return np.asarray(rounding_errors(function, X, np.float32).max(axis=0, initial=0.0))


def rounding_errors(function: Function, X: Array, dtype: type) -> Array:
    """(n, k) distances of the function's results from an export's, which computes in `dtype`."""
    program = lowered(function)
    (y,) = in_terms_of(LIBRARY, rewritten(program, _as_in_c) if dtype is np.float32 else program)
    errors = np.empty((len(X), y.width))
    with np.errstate(all="ignore"):
        for rows in row_blocks(len(X), 256):
            exact, rounded = function(X[rows]), evaluate([y], X[rows].astype(dtype))[y]
            apart = np.where(np.isfinite(rounded), np.abs(rounded - exact), np.inf)
            errors[rows] = np.where(np.isfinite(exact), apart, 0.0)
    return errors


def in_floats(values: Array) -> Array:
    if (np.isfinite(values) & (np.abs(values) > LARGEST)).any():
        largest = np.abs(values[np.isfinite(values)]).max()
        raise InputError(f"The model holds {largest:.3g}, too large for single precision.")
    return values.astype(np.float32)


def _as_in_c(value: Value) -> Value:
    if value.op == "tanh":
        e = exp(size(value.args[0]) * -2)
        return sign(value.args[0]) * ((constant(1) - e) / (e + 1))
    if value.op == "trees":
        values = value.data.values.clip(-LARGEST, LARGEST).astype(np.float32)
        return replace(value, data=replace(value.data, values=values))
    return value
