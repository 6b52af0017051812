"""A table as the workflow reads it, and a formula as the workflow understands it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from shallownet.app.records import ROLES, ColumnOverview, Sheet, Upload
from shallownet.errors import InputError, notices_to
from shallownet.tables.names import find_columns
from shallownet.tables.source import read_source
from shallownet.tables.units import units_of
from shallownet.workflow.fitting import prepare_fit
from shallownet.workflow.job import Job
from shallownet.workflow.options import FEWEST_POINTS, LAYOUT, Options

_BINS = 20
_FEWEST_ROWS = 10  # a shorter variable beside a network is one of its settings


def read(
    upload: Upload, reading: dict[str, Any], roles: dict[str, str], numeric: str | None
) -> Sheet:
    """The table, with the reason if the column that should be `numeric` is not."""
    sheet = _sheet(upload, reading, roles)
    if any(each.name == numeric and each.kind != "number" for each in sheet.columns):
        try:
            _as_it_is(upload, reading, [str(numeric)])
        except InputError as error:
            return replace(sheet, notes=[_without_path(error, upload), *sheet.notes])
    return sheet


def _sheet(upload: Upload, reading: dict[str, Any], roles: dict[str, str]) -> Sheet:
    """If the table can't be fitted as it is, it is still shown, so that it can be corrected."""
    options = reading | _role_options(roles)
    wanted = options.pop("inputs", [])
    try:
        job = prepare_fit(upload.path, **options)
        if not set(wanted) <= set(job.data.X):  # only then need the command list the inputs
            options["inputs"] = [name for name in job.table if name in {*job.data.X, *wanted}]
            job = prepare_fit(upload.path, **options)
    except InputError as error:
        table = _as_it_is(upload, reading)
        if (current := _for_columns(set(table), reading, roles)) != (reading, roles):
            return _sheet(upload, *current)
        usual = dict.fromkeys(table, "input")
        if "target" not in roles.values():
            usual[table.columns[-1]] = "target"
        problem = _without_path(error, upload)
        columns = [  # a stray word has made text of it here, but a fit takes it for numbers
            replace(each, kind="number") if _is_refused_as_number(each.name, problem) else each
            for each in _columns(table, usual | roles, reading)
        ]
        return Sheet(table, columns, options, notes=table.attrs.get("skipped", []), problem=problem)
    table = job.table
    if "target" in options:
        options["target"] = _as_range(options["target"], list(table))
    if options.keys() & {"ignore", "group", "inputs"} and job.data.stream is None:
        with notices_to(None), suppress(InputError):  # a fit leaves those columns as mere text
            table = _as_it_is(upload, reading)
    columns = _columns(table, _roles_of(job) | roles, reading)
    return Sheet(table, columns, options, job.data.task, job.notes)


def check_formula(rows: pd.DataFrame, options: dict[str, Any]) -> dict[str, Any]:
    """How a formula is understood, given a table with these columns."""
    from shallownet.workflow.formula_columns import equation_of

    equation = equation_of(rows, Options.of(options))
    return {
        "text": equation.text(str(equation.target)),
        "inputs": equation.columns,
        "parameters": tuple(equation.curve.parameters),
    }


def sheet_names(upload: Upload) -> list[str]:
    """Those of a workbook. Any other file has none."""
    try:
        with upload.path.open("rb") as file:
            return list(CalamineWorkbook.from_filelike(file).sheet_names)
    except CalamineError:
        return []


def is_network(upload: Upload) -> bool:
    """Whether a .mat file holds a network, and no variable that could be a column of data."""
    from scipy.io import whosmat

    from shallownet.formats.matlab.saved import holds_network

    if not holds_network(upload.path.read_bytes()):
        return False
    shapes = [shape for _, shape, kind in whosmat(upload.path) if kind in ("double", "single")]
    return all(max(shape) < _FEWEST_ROWS for shape in shapes)


def warm_up() -> None:
    """Nothing but this module's imports, which take a while."""


def _is_refused_as_number(name: str, problem: str) -> bool:
    return f"column {name!r}:" in problem and "--text" in problem


def _without_path(error: InputError, upload: Upload) -> str:
    return str(error).replace(f"Can't read {upload.path}. ", "")


def _as_it_is(upload: Upload, reading: dict[str, Any], numeric: Sequence[str] = ()) -> pd.DataFrame:
    known = {name: reading[name] for name in (*LAYOUT, "missing", "text") if name in reading}
    return read_source(upload.path, columns=numeric, **known).reset_index(drop=True)


def _for_columns(
    names: set[str], reading: dict[str, Any], roles: dict[str, str]
) -> tuple[dict[str, Any], dict[str, str]]:
    """Without the choices for columns that another sheet or header has taken away."""
    kept = dict(reading)
    if "text" in kept:
        kept["text"] = [name for name in kept["text"] if name in names]
    if "units" in kept:
        kept["units"] = {name: unit for name, unit in kept["units"].items() if name in names}
    return kept, {name: role for name, role in roles.items() if name in names}


def _role_options(roles: dict[str, str]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for name, role in roles.items():
        several = role in ("input", "target", "unused")
        options[ROLES[role]] = [*options.get(ROLES[role], []), name] if several else name
    return options


def _as_range(names: list[str], columns: list[str]) -> list[str]:
    """Many columns in a row as FIRST:LAST, which keeps the command short."""
    if len(names) < FEWEST_POINTS:
        return names
    span = f"{names[0]}:{names[-1]}"
    with suppress(InputError):
        if "," not in span and find_columns(span, columns) == names:
            return [span]
    return names


def _roles_of(job: Job) -> dict[str, str]:
    roles = dict.fromkeys(job.table, "unused")
    with suppress(InputError):  # the fit will say what is wrong with such a column
        for role, column in ("group", job.column(job.options.group)), ("order", job.order):
            if column is not None and column.name in roles:
                roles[column.name] = role
    return (
        roles
        | dict.fromkeys(job.data.X, "input")
        | dict.fromkeys(pd.DataFrame(job.data.y), "target")
    )


def _columns(
    table: pd.DataFrame, roles: dict[str, str], reading: dict[str, Any]
) -> list[ColumnOverview]:
    units = units_of(table) | reading.get("units", {})
    return [
        _column(name, table[name], units.get(name, ""), roles.get(name, "unused")) for name in table
    ]


def _column(name: str, column: pd.Series, unit: str, role: str) -> ColumnOverview:
    values, letter = column.dropna(), column.dtype.kind
    kind = "date" if letter == "M" else "number" if letter in "iufm" else "category"
    if kind == "category":
        tally = values.value_counts()
        counts, names = tally.iloc[:_BINS].tolist(), ", ".join(map(str, tally.index[:4]))
        extent = f"{len(tally):,} values: {names[:80]}{', …' if len(tally) > 4 else ''}"
    else:
        numbers = (values - values.min()).dt.total_seconds() if letter in "mM" else values
        numbers = numbers.to_numpy(float)
        numbers = numbers[np.isfinite(numbers)] / 2  # so that no difference overflows
        shares = (numbers - numbers.min()) / (np.ptp(numbers) or 1) if len(numbers) else numbers
        counts = np.histogram(shares, _BINS, (0, 1))[0].tolist()
        ends = values.min(), values.max()
        extent = " to ".join(
            str(end) if letter in "mM" else f"{float(end):.6g}" for end in ends if len(values)
        )
    return ColumnOverview(name, kind, unit, role, len(column) - len(values), counts, extent)
