"""Step 4: predict, test on new data, optimize, and plan the next runs."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from nicegui import ui

from shallownet.app import charts, grids, typed
from shallownet.app import widgets as w
from shallownet.app.digits import to_error, with_errors
from shallownet.app.entries import KeptFit
from shallownet.app.prose import parts_of
from shallownet.app.questions import ask
from shallownet.app.steps.curves import predicted_curve, run_plot
from shallownet.app.steps.layout import table_for
from shallownet.app.steps.readings import read_back
from shallownet.app.steps.results import chosen
from shallownet.app.steps.searches import next_runs, optimizer
from shallownet.app.steps.shares import explanation
from shallownet.app.transfers import table_downloads
from shallownet.app.workspace import Workspace
from shallownet.errors import InputError
from shallownet.functions import Input, Model
from shallownet.summary import target_units
from shallownet.tables.names import columns_named
from shallownet.tables.units import labelled
from shallownet.workflow.prediction import InputRows

_MOST_BOXES, _MOST_CLASSES, _MOST_COLUMNS = 60, 12, 200
_MOST_PLOTS = 4
_LEVEL = 0.95
_USE = "rows"
_PARTS = ("predicted", "lower", "upper")


def page(space: Workspace) -> None:
    if (fit := chosen(space)) is None:
        return
    if (model := fit.model) is None:
        text = "This fit has a model for each group. Use the profiler, or fit one global formula."
        w.nothing_yet(text, "Back to the results", "/results")
        return
    is_static = model.dynamics is None
    if is_static and len(model.inputs) <= _MOST_BOXES:
        _one_row(space, fit, model)
    _many_rows(space, fit, model)
    if is_static and model.classes is None and model.positions is None:
        read_back(space, fit, model)
    if is_static and (model.classes is None or model.probabilities):
        optimizer(space, fit, model)
        if fit.request is not None and model.classes is None:
            next_runs(space, fit, model)


def _one_row(space: Workspace, fit: KeptFit, model: Model) -> None:
    def show() -> None:
        cells, faults = {}, []
        for column, box in zip(model.inputs, boxes, strict=True):
            try:
                cells[column.name] = [_value(column, box.value, model)]
                box.props.update({"error": False})
            except InputError as error:
                faults.append(labelled(column.name, column.unit))
                box.props.update({"error": True, "error-message": str(error)})
        with place.clear():
            if faults:
                w.aside(f"No prediction until there is a number for {', '.join(faults)}.")
            else:
                _prediction(model, InputRows.of(model, pd.DataFrame(cells)), fit.result.position)

    def to_explain() -> tuple[dict[str, Any], str | None]:
        pairs = zip(model.inputs, boxes, strict=True)
        return {x.name: _value(x, box.value, model) for x, box in pairs}, fit.form.get("explained")

    with w.card("Predict"):
        with w.fields():
            starts = zip(model.inputs, fit.result.start, strict=True)
            boxes = [_box(fit, column, start) for column, start in starts]
        place = ui.element("div").classes("stack prediction").props('role="status"')
        if len(model.targets) > 1:
            targets = {name: name for name in model.targets}
            w.menu("Target to explain", targets, fit.form, "explained").classes("which")
        if len(model.inputs) > 1:
            explanation(space, fit, to_explain, "Explain this prediction")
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


def _prediction(model: Model, rows: InputRows, position: str) -> None:
    if model.positions is None:
        _values(model, rows)
    if position or model.positions is not None:
        predicted_curve(rows, position)
    flags = rows.flags().iloc[0]
    if flags["flagged"]:
        where = flags.get("outside_training_range", "")
        ui.label(f"Take care: {flags['flagged']}{where and f' ({where})'}.").classes("caution")


def _values(model: Model, rows: InputRows) -> None:
    found = rows.predictions(_LEVEL if model.uncertainty else None).iloc[0]
    with ui.element("div").classes("scores"):
        for k, unit in enumerate(target_units(model)[:_MOST_BOXES]):
            name = model.targets[k].strip()
            value, error = found[f"{name}_predicted"], _claimed_error(model, k)
            if model.classes is not None:
                value = rows.predictions(None).iloc[0, 0]  # beside floats, 7 would be 7.0
            if model.uncertainty is not None:
                low, high = found[f"{name}_lower"], found[f"{name}_upper"]
                error = (high - low) / 2
            with ui.element("div"):
                w.aside(name)
                w.tag("strong", f"{to_error(value, error) or 'undefined'} {unit}".strip())
                if model.uncertainty is not None:
                    span = f"{to_error(low, error)} to {to_error(high, error)}"
                    w.aside(f"{_LEVEL:.0%} of new observations: {span}")
    if model.probabilities and model.classes is not None:
        shares = pd.Series(found.iloc[1:].to_numpy(float), model.classes).nlargest(_MOST_CLASSES)
        ui.label(" · ".join(f"{label}: {share:.1%}" for label, share in shares.items()))


def _claimed_error(model: Model, k: int) -> float | None:
    errors = model.assessment.errors if model.assessment and model.classes is None else ()
    return errors[k] if k < len(errors) else None


def _many_rows(space: Workspace, fit: KeptFit, model: Model) -> None:
    def rows() -> tuple[Any, ...] | None:
        table = fit.given.get(_USE)
        return None if table is None else (fit.folder, table.upload, dict(table.reading))

    def to_predict() -> tuple[Any, ...] | None:
        steps = typed.optional(fit.form.get("extend"), "Steps to forecast", whole=True)
        return (given := rows()) and (*given, steps or 0)

    def to_evaluate() -> tuple[Any, ...] | None:
        return (given := rows()) and (*given, fit.form.get("evaluate by") or None)

    def show(table: pd.DataFrame) -> None:
        targets = [name.strip() for name in table.attrs["targets"]]
        added = list(table).index(f"{targets[0]}_predicted")
        if model.dynamics is not None:
            _simulation(model, table, targets)
        elif model.positions is not None:
            _curves(fit, model, table, targets)
        parts = [table.iloc[:, added:], table.iloc[:, :added]]
        grids.paged(pd.concat(parts, axis=1), written=partial(_rounded, model, targets))
        table_downloads(space, table, "predictions")
        has_targets = all(columns_named(name, table.columns) for name in targets)
        if has_targets or model.recipe is None:  # an imported model may know them by other names
            columns = {name: name for name in table.columns[: min(added, _MOST_COLUMNS)]}
            choices = {"": "all rows together"} | columns
            w.menu("Divided by", choices, fit.form, "evaluate by").classes("which")
            action = "Evaluate on these rows"
            ask(space.quick, "using.evaluate", fit.uses, to_evaluate, evaluation, action, False)

    def evaluation(result: dict[str, str]) -> None:
        ui.label(result["findings"]).classes("finding")
        with ui.element("div").classes("stack evaluation"):
            grids.prose(parts_of(result["text"]))
        task, told = fit.uses["using.evaluate"], fit.uses["using.predict"].notes
        task.notes = [note for note in task.notes if note not in told]

    title = "Predict for a table" if model.dynamics is None else "Simulate a record"
    about = "It needs the model's inputs. If it has the targets too, the model can be tested on it."
    with w.card(title, about):
        if model.dynamics is not None and not model.dynamics.inputs:
            w.box("Steps to forecast", fit.form, "extend", "0").classes("which")
        table_for(space, fit.given, _USE, "Predict for these rows")
        ask(space.quick, "using.predict", fit.uses, to_predict, show)


def _rounded(model: Model, targets: list[str], rows: pd.DataFrame) -> pd.DataFrame:
    """Predictions to the digits of their errors, and probabilities to a thousandth."""
    for k, name in enumerate(targets[:_MOST_BOXES]):
        columns = [column for part in _PARTS if (column := f"{name}_{part}") in rows]
        errors = [_claimed_error(model, k)] * len(rows)
        if len(columns) == len(_PARTS):
            errors = ((rows[f"{name}_upper"] - rows[f"{name}_lower"]) / 2).tolist()
        rows = with_errors(rows, columns, errors)
    if rows["flagged"].dtype == bool:
        rows = rows.assign(flagged=np.where(rows["flagged"], "outside the training range", ""))
    shares = [column for column in rows if column.startswith(f"{targets[0]}_probability_")]
    return with_errors(rows, shares, [0.01] * len(rows))


def _curves(fit: KeptFit, model: Model, table: pd.DataFrame, targets: list[str]) -> None:
    def draw() -> None:
        row = table.iloc[fit.form["curve of"]]
        parts = [part for part in _PARTS if f"{targets[0]}_{part}" in table]
        lines = {part: [row[f"{name}_{part}"] for name in targets] for part in parts}
        found = [columns_named(name, table.columns) for name in targets]
        actual = row[[names[0] for names in found]] if all(found) else None
        about = "The predicted curve, with limits for 95% of new points." if parts[1:] else ""
        with ui.element("div").classes("charts simulation"):
            run_plot(model, pd.DataFrame(lines), actual, about or "The predicted curve.")

    rows = {i: f"row {i + 1}" for i in range(min(len(table), _MOST_COLUMNS))}
    menu = w.menu("Curve of", rows, fit.form, "curve of").classes("which")
    menu.on_value_change(w.when(lambda: fit.form["curve of"], draw))


def _simulation(model: Model, table: pd.DataFrame, targets: list[str]) -> None:
    numbers = np.arange(1, len(table) + 1)
    with ui.element("div").classes("charts simulation"):
        for name, unit in zip(targets[:_MOST_PLOTS], target_units(model), strict=False):
            lines = table.filter([f"{name}_{part}" for part in _PARTS]).set_axis(numbers)
            found = columns_named(name, table.columns)
            measured = pd.to_numeric(table[found[0]], errors="coerce") if found else np.nan
            points = pd.DataFrame({"x": numbers, "y": measured, "kind": "measured"}, table.index)
            about = (
                "The simulation, with its 95% limits." if lines.shape[1] > 1 else "The simulation."
            )
            if found:
                about += " The points are measured."
            charts.Scatter(points, ("row", labelled(name, unit)), about, lines)
