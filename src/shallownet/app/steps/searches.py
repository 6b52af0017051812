"""The forms that look for the best inputs and for the next runs."""

from functools import partial
from typing import Any

import pandas as pd
from nicegui import ui

from shallownet.app import charts, grids, typed
from shallownet.app import widgets as w
from shallownet.app.digits import to_error
from shallownet.app.entries import KeptFit
from shallownet.app.questions import ask
from shallownet.app.steps import curves
from shallownet.app.transfers import table_downloads
from shallownet.app.workspace import Workspace
from shallownet.errors import InputError
from shallownet.functions import Model
from shallownet.functions.formula import Name, to_text
from shallownet.surrogate.arguments import numeric_model
from shallownet.surrogate.results import Front, Optimum
from shallownet.tables.units import labelled

_MOST_INPUTS = 60
_AIMS = {"minimize": "as low as possible", "maximize": "as high as possible"}
_CONFIDENCE = {0.95: "the whole 95% interval", 0.0: "the prediction alone"}


def optimizer(space: Workspace, fit: KeptFit, model: Model) -> None:
    form, outputs = fit.form, numeric_model(model).targets
    names = [*outputs, *(each.name for each in model.inputs[:_MOST_INPUTS] if not each.categories)]
    whole = curves.quantities(model)
    quantities = whole | {name: name for name in names}

    def aims() -> tuple[Any, ...]:
        found: dict[str, Any] = {"minimize": [], "maximize": [], "hit": {}}
        if form["aim"] != "hit":
            found[form["aim"]].append(_formula(form["quantity"], model))
        elif (value := typed.optional(form.get("value"), "Value")) is None:
            raise InputError("Type the value to hit.")
        else:
            found["hit"][form["quantity"]] = value
        if form["second quantity"]:
            found[form["second aim"]].append(_formula(form["second quantity"], model))
        found |= {"confidence": form["confidence"], "extrapolate": form.get("extrapolate", False)}
        return fit.folder, found | _limits(form, "optimize", model)

    with w.card("Optimize", "Find the inputs that do best, among those that the data supports."):
        with w.fields().classes("wide"):
            w.menu("Make", quantities, form, "quantity")
            aim = w.menu("Aim", _AIMS | {"hit": "equal to a value"}, form, "aim")
            value = w.box("Value", form, "value").set_visibility(form["aim"] == "hit")
            aim.on_value_change(lambda event: value.set_visibility(event.value == "hit"))
        _limit_boxes(form, "optimize", model, outputs[0])
        with w.folded("A second aim, and how sure to be") as more:
            with w.fields().classes("wide"):
                w.menu("Trade off against", {"": "nothing"} | quantities, form, "second quantity")
                w.menu("Its aim", _AIMS, form, "second aim")
                w.menu("Limits must hold for", _CONFIDENCE, form, "confidence")
            w.tick("Allow inputs unlike the data", form, "extrapolate")
        more.props["open"] = bool(
            form["second quantity"] or not form["confidence"] or form.get("extrapolate")
        )
        show = partial(_optimum, space)
        ask(space.slow, "using.optimize", fit.uses, aims, show, "Find the best inputs")


def next_runs(space: Workspace, fit: KeptFit, model: Model) -> None:
    form = fit.form

    def arguments() -> tuple[Any, ...]:
        count = typed.optional(form.get("runs"), "Number of runs", whole=True)
        aim, _, target = form["runs for"].partition(" ")
        aims = {aim: _formula(target, model)} if aim else {}
        return fit.folder, 5 if count is None else count, aims | _limits(form, "suggest", model)

    def show(runs: pd.DataFrame) -> None:
        w.aside(runs.attrs["summary"])
        grids.paged(runs, digits=6)
        table_downloads(space, runs, "next_runs")

    quantities = curves.quantities(model) | {name: name for name in model.targets}
    goals = {
        f"{aim} {key}": f"{name} {words}"
        for key, name in quantities.items()
        for aim, words in _AIMS.items()
    }
    with w.card("Next runs", "Where to measure next, given the rows of this fit."):
        with w.fields().classes("wide"):
            w.menu("Toward", {"": "a more accurate model"} | goals, form, "runs for")
            w.box("Number of runs", form, "runs", "5")
        _limit_boxes(form, "suggest", model, model.targets[0])
        ask(space.slow, "using.suggest", fit.uses, arguments, show, "Suggest runs")


def _formula(quantity: str, model: Model) -> str:
    return quantity if quantity in curves.quantities(model) else to_text(Name(quantity))


def _limit_boxes(form: w.Form, use: str, model: Model, output: str) -> None:
    """They are unfolded if any is in force, and the heading counts those."""

    def count() -> int:
        held = [form.get(f"{use} hold {column.name}", "") for column in model.inputs]
        lines = form.get(f"{use} limits", "").splitlines()
        return sum(bool(text.strip()) for text in [*held, *lines])

    def retitle() -> None:
        heading.text = f"{title} ({count()} in force)" if count() else title

    title = "Limits, and inputs to hold"
    example = f"{next(iter(curves.quantities(model)), to_text(Name(output)))} <= 50"
    with w.folded(title) as limits:
        w.box("Limits, one a line", form, f"{use} limits", example, lines=2)
        with w.fields():
            for column in model.inputs[:_MOST_INPUTS]:
                key, label = (
                    f"{use} hold {column.name}",
                    f"Hold {labelled(column.name, column.unit)}",
                )
                if column.categories:
                    w.menu(label, {"": "free"} | {c: c for c in column.categories}, form, key)
                else:
                    w.box(label, form, key, "free")
    heading: Any = limits.default_slot.children[0]
    limits.props["open"] = count() > 0
    ui.timer(w.POLL_SECONDS, retitle)


def _limits(form: w.Form, use: str, model: Model) -> dict[str, Any]:
    fixed = {}
    for column in model.inputs:
        if text := form.get(f"{use} hold {column.name}", "").strip():
            fixed[column.name] = text if column.categories else typed.optional(text, column.name)
    lines = form.get(f"{use} limits", "").splitlines()
    return {"subject_to": [text for text in lines if text.strip()], "fixed": fixed}


def _design(best: Optimum) -> None:
    remarks = {name: f"at its {end} bound" for name, end in best.at_bounds.items()}
    formulas = {name: value for name, value in best.objectives.items() if name not in best.inputs}
    expected = formulas | best.shown_outputs
    texts = {name: grids.cell(value, 5) for name, value in (best.inputs | expected).items()}
    for name in best.intervals.keys() & best.outputs.keys():
        low, high = best.intervals[name]
        error = (high - low) / 2
        texts[name] = to_error(best.outputs[name], error)
        remarks[name] = (
            f"{best.level:.0%} interval {to_error(low, error)} to {to_error(high, error)}"
        )
    for title, names in ("set", best.inputs), ("expect", expected):
        rows = [
            (name, f"{texts[name]} {best.units.get(name, '')}".strip(), remarks.get(name))
            for name in names
        ]
        grids.stacking(pd.DataFrame(rows, columns=[title, "value", ""]))
    binding = best.binding + ["the edge of the data"] * best.at_edge_of_data
    w.aside(f"Limits that bind: {'; '.join(binding)}" if binding else "No limit binds.")


def _optimum(space: Workspace, found: Optimum | Front) -> None:
    if isinstance(found, Optimum):
        _design(found)
        return
    table, (first, second) = found.table, found.objectives
    values = pd.DataFrame([point.objectives for point in found.points])
    points = pd.DataFrame({"x": values[first], "y": values[second], "kind": "design"})
    about = "In each design, neither aim can gain unless the other loses."
    with ui.element("div").classes("charts"):
        charts.Scatter(points, (first, second), about)
    grids.paged(table, digits=5, size=20)
    table_downloads(space, table, "trade_off")
