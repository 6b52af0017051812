"""From what was filled in on the page to the options of a fit."""

from typing import Any

from shallownet.app import typed
from shallownet.app.workspace import Table
from shallownet.errors import InputError
from shallownet.workflow.options import LAYOUT, Options

#: The boxes of a formula's parameter, by their keys in the form.
PARAMETER_BOXES = {"start": "Start", "low": "At least", "high": "At most", "fixed": "Fixed at"}
_WHOLE = {
    "mlp": {"hidden": "Hidden units"},
    "rbf": {"centers": "Centers"},
    "poly": {"degree": "Degree"},
    "dynamic": {
        "input_lags": "Past inputs",
        "output_lags": "Past outputs",
        "states": "Hidden states",
        "dead_time": "Dead time",
    },
}


def size_boxes(model: str) -> dict[str, str]:
    """The labels of the boxes that set this kind of model's sizes, by their options."""
    return _WHOLE.get(model, {})


def fit_options(table: Table) -> dict[str, Any]:
    """Raises InputError for what can be refused without reading the table again."""
    form, kind = table.form, table.form.get("kind", "table")
    options = table_options(table)
    options["max_time"] = typed.optional(form.get("max_time"), "Time limit")
    options["random_state"] = typed.optional(form.get("seed"), "Seed", whole=True) or 0
    if kind != "dynamic":
        options["keep_outliers"] = form.get("keep_outliers")
        options["sigma"] = "constant" if form.get("constant_noise") else None
    if kind == "formula":
        options = formula_options(table, options)
    else:
        model = "dynamic" if kind == "dynamic" else form.get("model", "auto")
        for name, label in size_boxes(model).items():
            options[name] = typed.optional(form.get(name), label, whole=True)
        if kind == "dynamic":
            options |= {"dynamic": True, "model": "linear" if form.get("linear") else None}
        else:
            names = "model", "task", "split", "transform", "smooth"
            options |= {name: form.get(name) for name in names}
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
    options |= {
        "formula": formula,
        "by": form.get("by") or None,
        "start": {},
        "bounds": {},
        "fixed": {},
    }
    options["loss"] = "huber" if form.get("robust") else None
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
