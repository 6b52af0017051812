"""A formula beside a table: which columns it names, and which rows it can use."""

from contextlib import suppress

import pandas as pd

from shallownet.errors import InputError, notice
from shallownet.families.formula.equation import Equation
from shallownet.families.formula.settings import declared_names, known_deviations, parameter_arrays
from shallownet.functions.formula import Name, to_text
from shallownet.functions.formula.parser import has_left_side
from shallownet.functions.inputs import Input, as_matrix, category_text, require_finite
from shallownet.tables.dates import row_times
from shallownet.tables.names import find_column
from shallownet.tables.prepare import Prepared
from shallownet.tables.roles import role_of
from shallownet.validation.uneven_noise import NoiseLaw
from shallownet.workflow.options import Options
from shallownet.workflow.reading import columns_of


def prepared_for_formula(table: pd.DataFrame, options: Options) -> Prepared:
    """The complete rows. Whatever can be wrong for all groups alike is refused here."""
    equation, sigma = equation_of(table, options), given_sigma(table, options)
    parameter_arrays(equation.curve, options.start, options.bounds, options.fixed)
    inputs, target = list(equation.curve.inputs), find_column(str(equation.target), table.columns)
    if columns_of(table.columns, options.target) not in ([], [target]):
        raise InputError(f"The formula predicts {target!r} alone. Leave out --target.")
    extras = [name for name in (options.weights, sigma) if isinstance(name, str)]
    numeric = list(dict.fromkeys([*inputs, target, *columns_of(table.columns, extras)]))
    whole = table.reindex(range(table.index[-1] + 1))  # so that errors name the file's row
    matrix = as_matrix(whole, [Input(name) for name in numeric], by_name=True)
    require_finite(matrix, numeric, allow_missing=True)
    values = pd.DataFrame(matrix, columns=numeric)
    if sigma is not None:
        known = values[sigma].fillna(1.0) if isinstance(sigma, str) else sigma
        known_deviations(known, values, len(values))
    values = values.loc[table.index]
    by = table[columns_of(table.columns, options.by)]
    for name in equation.factors:
        values[name] = table[name].astype(object).map(category_text, na_action="ignore")
    gaps = pd.concat([values, by], axis=1).isna()
    used = ~gaps.any(axis=1)
    if not used.any():
        raise InputError(f"No row has a value in each of {', '.join(map(repr, gaps))}.")
    if not used.all():
        where = ", ".join(map(repr, gaps.columns[gaps.any()]))
        notice(f"Dropped {(~used).sum()} of {len(used)} rows with a missing value in {where}.")
    others = table[used].drop(
        columns=[*values, *by, *columns_of(table.columns, options.ignore)], errors="ignore"
    )
    role = {name: role_of(name, column) for name, column in others.items()}
    return Prepared(
        values[list(equation.columns)][used],
        values[target][used],
        "regression",
        [],
        by[used],
        times=row_times([others[name] for name in role if role[name] == "date or time"]),
        identifiers=others[[name for name in role if role[name] == "group"]],
    )


def equation_of(table: pd.DataFrame, options: Options) -> Equation:
    """The formula, as it is understood beside this table's columns."""
    declared = declared_names(start=options.start, bounds=options.bounds, fixed=options.fixed)
    return Equation.read(
        with_left_side(table, options), tuple(offered_columns(table, options)), declared
    )


def offered_columns(table: pd.DataFrame, options: Options) -> pd.DataFrame:
    """The column of σ is no input, so a peak's width may be called sigma too."""
    hidden = [*columns_of(table.columns, options.ignore), given_sigma(table, options)]
    return table[[name for name in table if name not in hidden]]


def with_left_side(table: pd.DataFrame, options: Options) -> str:
    formula, targets = str(options.formula), columns_of(table.columns, options.target)
    if has_left_side(formula):
        return formula
    if len(targets) != 1:
        raise InputError(
            'Name the one column that the formula predicts: --formula "y ~ a*x + b", or --target y.'
            ' A named model is written like "y ~ michaelis_menten(x)".'
        )
    return f"{to_text(Name(targets[0]))} ~ {formula}"


def given_sigma(table: pd.DataFrame, options: Options) -> float | str | None:
    """A number, or the name of a column. None if the noise is constant or in percent."""
    if not isinstance(options.sigma, str):
        return options.sigma
    try:
        return find_column(options.sigma, table.columns)
    except InputError:
        if options.sigma == "constant" or NoiseLaw.stated(options.sigma):
            return None
        with suppress(ValueError):
            return float(options.sigma)
        raise
