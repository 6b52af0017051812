"""The door: a formula and the user's data become checked rows and the inputs of a model."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.families.formula.equation import Equation
from shallownet.families.formula.factors import ParameterLayout, factor_levels
from shallownet.fitting.checks import check_groups, check_order, check_weights, column_names
from shallownet.fitting.estimator import Schema
from shallownet.fitting.rows import Dataset
from shallownet.functions.formula.parser import PLAIN_NAME
from shallownet.functions.inputs import Input, as_matrix, default_names, require_finite


class Binding(NamedTuple):
    """`inputs` describe the columns of `data.X`, as the formula spells them. y is raw."""

    equation: Equation
    data: Dataset
    inputs: tuple[Input, ...]
    target: str
    by_name: bool

    @property
    def layout(self) -> ParameterLayout:
        by_name, parameters = (
            {each.name: each for each in self.inputs},
            self.equation.curve.parameters,
        )
        indices = self.equation.indices
        return ParameterLayout(
            parameters, tuple(by_name[indices[p]] if p in indices else None for p in parameters)
        )


def table_labels(X: Any) -> tuple[str, ...]:
    """The column names of a table or dict. There are none if it is to be read by position."""
    labels = X if isinstance(X, dict) and not issparse(X) else getattr(X, "columns", ())
    return tuple(label for label in labels if isinstance(label, str))


def bind_table(
    equation: Equation, X: Any, y: Any, sample_weight: Any, groups: Any, order: Any
) -> Binding:
    numeric = equation.curve.inputs
    n_rows = len(np.atleast_1d(X[equation.columns[0]]))
    matrix = np.empty((n_rows, 0))
    if numeric:
        matrix = as_matrix(X, [Input(name) for name in numeric], by_name=True)
        require_finite(matrix, numeric)
        n_rows = len(matrix)
    target = equation.target or column_names(y, 1, "y")[0]
    values, weights = (
        _target_values(X, y, equation, target, n_rows),
        check_weights(sample_weight, n_rows),
    )
    data = Dataset(
        matrix, values, weights, check_groups(groups, n_rows), check_order(order, n_rows)
    )
    counted = weights > 0
    data = data if counted.all() else data[counted]
    columns = {
        name: (_numeric(name, x, data), x) for name, x in zip(numeric, data.X.T, strict=True)
    }
    for name in equation.factors:
        if np.shape(X[name]) != (n_rows,):
            raise InputError(
                f"Column {name!r} has shape {np.shape(X[name])}, but there are {n_rows} rows."
            )
        columns[name] = factor_levels(name, X[name], counted)
    return _bound(equation, data, [columns[name] for name in equation.columns], target, True)


def bind_array(formula: str, declared: frozenset[str], data: Dataset, schema: Schema) -> Binding:
    names, written = default_names(data.X.shape[1]), PLAIN_NAME.findall(formula)
    if len(names) == 1 and ("x" in written or "x1" not in written):
        names = ("x",)
    equation = Equation.read(formula, names, declared)
    for name in equation.curve.parameters if "x1" in names else ():
        if re.fullmatch("x[1-9][0-9]*", name) and name not in declared:
            raise InputError(
                f"The formula uses {name}, but X has only {len(names)} feature(s). If "
                f"{name} is a parameter, rename it or give it a start."
            )
    everywhere = np.ones(len(data), dtype=bool)
    columns = [
        factor_levels(name, x, everywhere)
        if name in equation.factors
        else (_numeric(name, x, data), x)
        for name, x in zip(names, data.X.T, strict=True)
    ]
    return _bound(equation, data, columns, equation.target or schema.target_names[0], False)


def _bound(
    equation: Equation,
    data: Dataset,
    columns: list[tuple[Input, Array]],
    target: str,
    by_name: bool,
) -> Binding:
    inputs = tuple(
        replace(each, open_ended=True) if each.categories and _are_groups(codes, data) else each
        for each, codes in columns
    )
    if any(each.open_ended for each in inputs):  # the model then takes gaps, but only those
        inputs = tuple(replace(each, required=not each.open_ended) for each in inputs)
    X = np.column_stack([values for _, values in columns]).astype(float, copy=False)
    return Binding(equation, replace(data, X=X), inputs, target, by_name)


def _are_groups(codes: Array, data: Dataset) -> bool:
    """Whether each level lies within one group, so that a new group brings a new level."""
    if data.groups is None or codes.max() < 2:
        return False
    return bool(np.unique([codes, data.groups], axis=1).shape[1] == codes.max() + 1)


def _numeric(name: str, values: Array, data: Dataset) -> Input:
    share = data.weights / data.weights.max()
    return Input(name, values.min(), values.max(), float(share / share.sum() @ values))


def _target_values(X: Any, y: Any, equation: Equation, target: str, n_rows: int) -> Array:
    """(n, 1) raw values of y, which are looked up in the table if they aren't given."""
    if n_rows == 0:
        raise InputError("There are no rows to fit.")
    if y is None and equation.target is None:
        raise InputError("Pass y, or name its column in the formula, as in 'y ~ a*x + b'.")
    if y is None:
        y = as_matrix(X, [Input(target)], by_name=True)
    if np.shape(y) not in ((n_rows,), (n_rows, 1)):
        raise InputError(f"y has shape {np.shape(y)}, but X has {n_rows} rows.")
    values = Input(target).numbers(np.asanyarray(y).ravel())[:, None]
    require_finite(values, [target])
    return values
