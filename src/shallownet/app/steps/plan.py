"""A first plan of runs, before there is any table."""

from typing import Any

import pandas as pd
from nicegui import ui

from shallownet.app import charts, grids, typed
from shallownet.app import widgets as w
from shallownet.app.questions import ask
from shallownet.app.transfers import table_downloads
from shallownet.app.workspace import Workspace
from shallownet.errors import InputError

_FIRST_INPUTS = 2
_KINDS = {"range": "A range", "whole": "Whole numbers", "log": "On a log scale", "list": "A list"}
_AIMS = {
    "": "any smooth model: fill the space",
    "linear": "main effects",
    "interactions": "main effects and interactions",
    "quadratic": "a curved surface",
}
#: Whole numbers, by their arguments of `design`: the label, and what an empty box means.
_COUNTS = {
    "n": ("Number of runs", "automatic"),
    "replicates": ("Replicates of each", "1"),
    "center_points": ("Center points", "0"),
    "random_state": ("Seed", "0"),
}


def page(space: Workspace) -> None:
    form = space.form.setdefault("plan", {"inputs": [{} for _ in range(_FIRST_INPUTS)]})

    def inputs() -> None:
        for number, boxes in enumerate(form["inputs"], 1):
            _input(number, boxes)

    def show(plan: pd.DataFrame) -> None:
        grids.paged(plan, size=20)
        table_downloads(space, plan, "plan")
        w.aside("Make the runs in this order, fill in their results, and give the table under Fit.")
        x, y = plan.iloc[:, 0], plan.iloc[:, min(1, plan.shape[1] - 1)]
        if x.name != y.name and y.dtype.kind in "iuf" and y.notna().all():
            points = pd.DataFrame({"x": x, "y": y, "kind": "run"})
            with ui.element("div").classes("charts which"):
                charts.Scatter(points, (x.name, y.name), "The runs, in the first two inputs.")

    with w.card("Plan the first runs", "Say what you can vary, and get the runs that tell most."):
        redraw = w.when(lambda: len(form["inputs"]), inputs)
        w.small_button("Add an input", lambda: (form["inputs"].append({}), redraw())).classes(
            "alone"
        )
        with w.fields().classes("wide"):
            w.menu("The runs are for", _AIMS, form, "terms")
            w.box("What you will measure", form, "outputs", "yield, purity")
        with w.fields():
            for key, (label, usual) in _COUNTS.items():
                w.box(label, form, key, usual)
        w.box("Limits, one a line", form, "limits", "a + b + c == 1", lines=2)
        ask(space.quick, "using.design", space.uses, lambda: _question(form), show, "Make the plan")


def _input(number: int, form: w.Form) -> None:
    def show_boxes() -> None:
        low.visible = high.visible = form["kind"] != "list"
        values.visible = form["kind"] == "list"

    with w.fields().classes("factor").props(f'role="group" aria-label="Input {number}"'):
        w.box("Name", form, "name")
        w.menu("Takes", _KINDS, form, "kind").on_value_change(show_boxes)
        low, high = w.box("From", form, "low"), w.box("To", form, "high")
        values = w.box("Values", form, "values", "steel; brass   or   1; 2,5; 4").classes("values")
    show_boxes()


def _question(form: w.Form) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arguments of `design`."""
    bounds: dict[str, Any] = {}
    settings: dict[str, Any] = {"whole": [], "log": [], "random_state": 0}
    for number, boxes in enumerate(form["inputs"], 1):
        name = boxes.get("name", "").strip()
        if not name and any(boxes.get(key) for key in ("low", "high", "values")):
            raise InputError(f"Give input {number} a name.")
        if name in bounds:
            raise InputError(f"Two inputs are named {name!r}.")
        if name:
            bounds[name] = _allowed(name, boxes)
            if boxes["kind"] in ("whole", "log"):
                settings[boxes["kind"]].append(name)
    if not bounds:
        raise InputError("Name an input, and say which values it takes.")
    for key, (label, _) in _COUNTS.items():
        if (count := typed.optional(form.get(key), label, whole=True)) is not None:
            settings[key] = count
    settings["terms"] = form["terms"] or ()
    settings["outputs"] = _items(form.get("outputs", ""), ",")
    settings["subject_to"] = _items(form.get("limits", ""), "\n")
    return bounds, settings


def _allowed(name: str, boxes: w.Form) -> Any:
    if boxes["kind"] != "list":
        ends = tuple(typed.optional(boxes.get(key), name) for key in ("low", "high"))
        if None in ends:
            raise InputError(f"Type where {name!r} goes from and to.")
        return ends
    words = _items(boxes.get("values", ""), ";")
    if len(words) < 2:
        raise InputError(f"Type two or more values of {name!r}, with semicolons between them.")
    try:
        return set(map(typed.number, words))
    except InputError:
        return words


def _items(text: str, mark: str) -> list[str]:
    return [item.strip() for item in text.split(mark) if item.strip()]
