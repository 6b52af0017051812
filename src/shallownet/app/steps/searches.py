"""The forms that look for the best inputs and for the next runs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
from nicegui import ui

from shallownet.app import charts, grids, typed
from shallownet.app import widgets as w
from shallownet.app.transfers import downloads
from shallownet.app.workspace import KeptFit, Workspace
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
    quantities = {name: name for name in names}

    def aims() -> list[Any]:
        found: dict[str, Any] = {"minimize": [], "maximize": [], "hit": {}}
        if form["aim"] != "hit":
            found[form["aim"]].append(to_text(Name(form["quantity"])))
        elif (value := typed.optional(form.get("value"), "Value")) is None:
            raise InputError("Type the value to hit.")
        else:
            found["hit"][form["quantity"]] = value
        if form["second quantity"]:
            found[form["second aim"]].append(to_text(Name(form["second quantity"])))
        return [found | _limits(form, "optimize", model) | {"confidence": form["confidence"]}]

    with w.card("Optimize", "Find the inputs that do best, among those that the data supports."):
        with w.fields().classes("wide"):
            w.menu("Make", quantities, form, "quantity")
            aim = w.menu("Aim", _AIMS | {"hit": "equal to a value"}, form, "aim")
            value = w.box("Value", form, "value").set_visibility(form["aim"] == "hit")
            aim.on_value_change(lambda event: value.set_visibility(event.value == "hit"))
        _limit_boxes(form, "optimize", model, outputs[0])
        with w.folded("A second aim, and how sure to be"), w.fields().classes("wide"):
            w.menu("Trade off against", {"": "nothing"} | quantities, form, "second quantity")
            w.menu("Its aim", _AIMS, form, "second aim")
            w.menu("Limits must hold for", _CONFIDENCE, form, "confidence")
        _search(space, fit, "optimize", "Find the best inputs", aims, partial(_optimum, space))


def next_runs(space: Workspace, fit: KeptFit, model: Model) -> None:
    form = fit.form

    def arguments() -> list[Any]:
        count = typed.optional(form.get("runs"), "Number of runs", whole=True)
        aim, _, target = form["runs for"].partition(" ")
        aims = {aim: to_text(Name(target))} if aim else {}
        return [5 if count is None else count, aims | _limits(form, "suggest", model)]

    def show(runs: pd.DataFrame) -> None:
        w.aside(runs.attrs["summary"])
        grids.paged(runs, digits=6)
        table_downloads(space, runs, "next_runs")

    goals = {f"{aim} {t}": f"{t} {words}" for t in model.targets for aim, words in _AIMS.items()}
    with w.card("Next runs", "Where to measure next, given the rows of this fit."):
        with w.fields().classes("wide"):
            w.menu("Toward", {"": "a more accurate model"} | goals, form, "runs for")
            w.box("Number of runs", form, "runs", "5")
        _limit_boxes(form, "suggest", model, model.targets[0])
        _search(space, fit, "suggest", "Suggest runs", arguments, show)


def table_downloads(space: Workspace, table: pd.DataFrame, stem: str) -> None:
    download = downloads()
    with w.line():
        for kind, suffix in ("Excel", ".xlsx"), ("CSV", ".csv"):
            make = partial(space.make_file, "table_file", suffix, table)
            download(f"Download as {kind}", stem + suffix, make)


def _limit_boxes(form: w.Form, use: str, model: Model, output: str) -> None:
    with w.folded("Limits, and inputs to hold"):
        w.box(
            "Limits, one a line", form, f"{use} limits", f"{to_text(Name(output))} <= 50", lines=2
        )
        with w.fields():
            for each in model.inputs[:_MOST_INPUTS]:
                key, label = f"{use} {each.name}", f"Hold {labelled(each.name, each.unit)}"
                if each.categories:
                    w.menu(label, {"": "free"} | {c: c for c in each.categories}, form, key)
                else:
                    w.box(label, form, key, "free")


def _limits(form: w.Form, use: str, model: Model) -> dict[str, Any]:
    held = {each: form.get(f"{use} {each.name}", "").strip() for each in model.inputs}
    return {
        "subject_to": [text for text in form.get(f"{use} limits", "").splitlines() if text.strip()],
        "fixed": {
            each.name: text if each.categories else typed.optional(text, each.name)
            for each, text in held.items()
            if text
        },
    }


def _search(
    space: Workspace,
    fit: KeptFit,
    name: str,
    action: str,
    arguments: Callable[[], list[Any]],
    show: Callable[[Any], None],
) -> None:
    def start() -> None:
        if (earlier := fit.uses.pop(name, None)) is not None:
            earlier.abandoned = True
        try:
            fit.uses[name] = space.slow.start(f"using.{name}", fit.stored, *arguments())
            fit.uses[name].text = "waiting for the fit to end" if space.is_fitting else "starting"
            refusal.text = ""
        except InputError as error:
            refusal.text = str(error)

    w.button(action, start, main=True).classes("alone")
    refusal = w.problem()
    w.following(lambda: fit.uses.get(name), show)


def _design(best: Optimum) -> None:
    remarks = {name: f"at its {end} bound" for name, end in best.at_bounds.items()}
    for name, (low, high) in best.intervals.items():
        remarks[name] = f"{best.level:.0%} interval {low:.6g} to {high:.6g}"
    for title, values in ("set", best.inputs), ("expect", best.outputs):
        rows = [
            (name, f"{grids.cell(value, 6)} {best.units.get(name, '')}".strip(), remarks.get(name))
            for name, value in values.items()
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
    options = charts.scatter(values[first], values[second], (first, second), guide="")
    with ui.element("div").classes("charts"):
        charts.chart(options, "In each design, neither aim can gain unless the other loses.")
    grids.paged(table, digits=5, size=20)
    table_downloads(space, table, "trade_off")
