"""Step 4: predict, test on new data, optimize, and plan the next runs."""

from collections.abc import Callable
from typing import Any

import pandas as pd
from nicegui import ui

from shallownet.app import grids, typed
from shallownet.app import widgets as w
from shallownet.app.records import Upload
from shallownet.app.steps.results import chosen
from shallownet.app.steps.searches import next_runs, optimizer, table_downloads
from shallownet.app.transfers import drop_zone, paste_box
from shallownet.app.workspace import KeptFit, Workspace, names_of
from shallownet.errors import InputError
from shallownet.functions import Input, Model
from shallownet.summary import target_units
from shallownet.tables.units import labelled
from shallownet.workflow.prediction import InputRows

_MOST_BOXES, _MOST_CLASSES, _MOST_COLUMNS = 60, 12, 200
_LEVEL = 0.95


def page(space: Workspace) -> None:
    if (fit := chosen(space)) is None:
        return
    if (model := fit.outcome.model) is None:
        text = "This fit has a model for each group. Use the profiler, or fit one global formula."
        w.nothing_yet(text, "Back to the results", "/results")
        return
    if model.dynamics is None and len(model.inputs) <= _MOST_BOXES:
        _one_row(fit, model)
    _many_rows(space, fit, model)
    if model.dynamics is None and (model.classes is None or model.probabilities):
        optimizer(space, fit, model)
        if fit.request is not None and model.classes is None:
            next_runs(space, fit, model)


def _one_row(fit: KeptFit, model: Model) -> None:
    def show() -> None:
        cells, faults = {}, []
        for each, box in zip(model.inputs, boxes, strict=True):
            try:
                cells[each.name] = [_value(each, box.value, model)]
                box.props.update({"error": False})
            except InputError as error:
                faults.append(labelled(each.name, each.unit))
                box.props.update({"error": True, "error-message": str(error)})
        with place.clear():
            if faults:
                w.aside(f"No prediction until there is a number for {', '.join(faults)}.")
            else:
                _prediction(model, InputRows.of(model, pd.DataFrame(cells)))

    with w.card("Predict"):
        with w.fields():
            boxes = [
                _box(fit, each, start)
                for each, start in zip(model.inputs, fit.outcome.start, strict=True)
            ]
        place = ui.element("div").classes("stack prediction").props('role="status"')
    for box in boxes:
        box.on_value_change(show)
    show()


def _box(fit: KeptFit, each: Input, start: float) -> Any:
    key, label = f"input {each.name}", labelled(each.name, each.unit)
    if each.categories:
        fit.form.setdefault(key, each.categories[int(start)])
        return w.menu(label, {name: name for name in each.categories}, fit.form, key)
    fit.form.setdefault(key, grids.cell(start))
    box = w.box(label, fit.form, key)
    known = each.low is not None and each.high is not None
    box.props["hint"] = f"{each.low:.6g} to {each.high:.6g}" if known else ""
    return box


def _value(each: Input, text: str, model: Model) -> Any:
    return text if each.categories else typed.number(text, model.decimal)


def _prediction(model: Model, rows: InputRows) -> None:
    found = rows.predictions(_LEVEL if model.uncertainty else None).iloc[0]
    with ui.element("div").classes("scores"):
        for name, unit in zip(map(str.strip, model.targets), target_units(model), strict=True):
            with ui.element("div"):
                w.aside(name)
                value = found[f"{name}_predicted"]
                if model.classes is not None:
                    value = rows.predictions(None).iloc[0, 0]  # beside floats, 7 would be 7.0
                w.tag("strong", f"{grids.cell(value, 6) or 'undefined'} {unit}".strip())
                if model.uncertainty is not None:
                    low, high = (grids.cell(found[f"{name}_{s}"], 5) for s in ("lower", "upper"))
                    w.aside(f"{_LEVEL:.0%} of new observations: {low} to {high}")
    if model.probabilities and model.classes is not None:
        shares = pd.Series(found.iloc[1:].to_numpy(float), model.classes).nlargest(_MOST_CLASSES)
        ui.label(" · ".join(f"{label}: {share:.1%}" for label, share in shares.items()))
    flags = rows.flags().iloc[0]
    if flags["flagged"]:
        where = flags.get("outside_training_range", "")
        ui.label(f"Take care: {flags['flagged']}{where and f' ({where})'}.").classes("caution")


def _many_rows(space: Workspace, fit: KeptFit, model: Model) -> None:
    def run(name: str, *arguments: Any) -> None:
        assert fit.new_rows is not None
        fit.uses[name] = space.quick.start(
            f"using.{name}", fit.stored, fit.new_rows, *arguments, names=names_of(fit.new_rows)
        )

    def take(upload: Upload) -> None:
        try:
            steps = typed.optional(fit.form.get("extend"), "Steps to forecast", whole=True)
        except InputError as error:
            refusal.text = str(error)
            return
        fit.new_rows, refusal.text = upload, ""
        fit.uses.pop("evaluate", None)
        run("predict", {"extend": steps} if steps else {})

    def added(table: pd.DataFrame) -> int:
        return list(table).index(f"{model.targets[0].strip()}_predicted")

    def predictions(table: pd.DataFrame) -> None:
        parts = [table.iloc[:, added(table) :], table.iloc[:, : added(table)]]
        grids.paged(pd.concat(parts, axis=1), digits=7)
        table_downloads(space, table, "predictions")

    def evaluation() -> None:
        """Also where predicting failed: a model without names needs the targets told apart."""
        if (task := fit.uses.get("predict")) is not None and task.finished:
            table = task.result
            columns = [] if table is None else list(table.columns[: added(table)])
            _evaluation(fit, columns, lambda by: run("evaluate", by))

    title = "Predict for a table" if model.dynamics is None else "Simulate a record"
    about = "It needs the model's inputs. If it has the targets too, the model can be tested on it."
    with w.card(title, about):
        if model.dynamics is not None and not model.dynamics.inputs:
            w.box("Steps to forecast beyond the record", fit.form, "extend", "0").classes("which")
        zone = drop_zone(space, "Choose a table", "or drop it here", take)
        paste_box(space, zone, "Paste or type rows", "Predict for these rows")
        refusal = w.problem()
        w.when(lambda: fit.new_rows, lambda: fit.new_rows and w.tag("h3", fit.new_rows.name))
        w.following(lambda: fit.uses.get("predict"), predictions)
        w.when(lambda: (task := fit.uses.get("predict")) and (task, task.finished), evaluation)


def _evaluation(fit: KeptFit, columns: list[str], evaluate: Callable[[str | None], None]) -> None:
    def show(result: dict[str, str]) -> None:
        ui.label(result["findings"]).classes("finding")
        w.tag("pre", result["text"])
        task, told = fit.uses["evaluate"], fit.uses["predict"].notes
        task.notes = [note for note in task.notes if note not in told]

    parts = {"": "all rows together"} | {name: name for name in columns[:_MOST_COLUMNS]}
    with w.line():
        w.menu("Divided by", parts, fit.form, "evaluate by").classes("menu")
        w.button("Evaluate on these rows", lambda: evaluate(fit.form["evaluate by"] or None))
    w.following(lambda: fit.uses.get("evaluate"), show)
