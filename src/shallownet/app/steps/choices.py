"""From what was filled in on the page to the options of a fit."""

from typing import Any

from shallownet.app import controls, typed
from shallownet.app.entries import Table
from shallownet.errors import InputError
from shallownet.workflow.options import (
    DYNAMIC,
    EQUATIONS,
    EXPERIMENTS,
    FAMILY_OPTIONS,
    LAYOUT,
    MODEL,
    SIZES,
    Options,
)

#: The boxes of a formula's parameter, by their keys in the form.
PARAMETER_BOXES = {"start": "Start", "low": "At least", "high": "At most", "fixed": "Fixed at"}
RUNNING = ("max_time", "random_state", "n_jobs")


def offered(form: dict[str, Any]) -> tuple[list[str], list[str]]:
    """The options that have a control for the form's kind of fit: the usual ones, and more."""
    kind, model = form.get("kind", "table"), form.get("model", "auto")
    if kind == "formula":
        return ["by", "sigma", "loss"], ["split", "level", "profile", "keep_outliers"]
    if kind == "equation":
        return controls.in_section(EQUATIONS), ["split", "sigma", "keep_outliers"]
    if kind == "effects":
        return controls.in_section(EXPERIMENTS), ["transform", "keep_outliers"]
    if kind == "dynamic":
        memory = [name for name in controls.in_section(DYNAMIC) if name != "dynamic"]
        return memory, ["hidden", "nets", "time_ordered"]
    sizes = [name for name in controls.in_section(SIZES) if FAMILY_OPTIONS[name][0] == model]
    shared = [name for name in controls.in_section(MODEL) if name not in ("model", "loss")]
    return [*sizes, "loss"] if model == "mlp" else sizes, [
        "task",
        "split",
        "curve",
        "sigma",
        *shared,
    ]


def fit_options(table: Table) -> dict[str, Any]:
    """Raises InputError for what can be refused without reading the table again."""
    form, kind = table.form, table.form.get("kind", "table")
    usual, more = offered(form)
    options = table_options(table) | controls.values(form, [*usual, *more, *RUNNING])
    if kind == "formula":
        options = formula_options(table, options)
    elif kind == "dynamic":
        options |= {"dynamic": True, "model": "linear" if form.get("linear") else None}
    else:
        options["model"] = form.get("model") if kind == "table" else kind
    return Options.of(options).given


def table_options(table: Table) -> dict[str, Any]:
    if table.problem or table.sheet is None:
        raise InputError(f"The table must be corrected first. {table.problem}")
    return dict(table.sheet.options)


def formula_options(table: Table, options: dict[str, Any]) -> dict[str, Any]:
    form, formula = table.form, table.form.get("formula", "").strip()
    if not formula:
        raise InputError("Write a formula, or pick a named model.")
    options = {name: value for name, value in options.items() if name != "inputs"}
    if "~" in formula:  # the formula names its own target
        options.pop("target", None)
    options |= {"formula": formula, "start": {}, "bounds": {}, "fixed": {}}
    for name in form.get("parameters", ()):
        start, low, high, fixed = (
            typed.optional(form.get(f"{key} {name}"), f"{label}, for {name}")
            for key, label in PARAMETER_BOXES.items()
        )
        bounds = None if low is None and high is None else (low, high)
        for option, value in ("start", start), ("bounds", bounds), ("fixed", fixed):
            options[option] |= {} if value is None else {name: value}
    return options


def refit_options(table: Table, needs_names: bool) -> dict[str, Any]:
    """How to read the table, and for a model without names the columns that the user chose."""
    reading = {k: v for k, v in table_options(table).items() if k in (*LAYOUT, "missing")}
    if not (needs_names and table.roles and table.sheet):
        return reading
    chosen = {"inputs": "input", "target": "target"}
    columns = table.sheet.columns
    return reading | {key: [c.name for c in columns if c.role == r] for key, r in chosen.items()}
