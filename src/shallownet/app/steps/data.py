"""Step 1: give a table or a model, see how it was read, and correct that."""

from collections.abc import Callable
from functools import partial
from typing import Any

from nicegui import ui

from shallownet.app import grids
from shallownet.app import widgets as w
from shallownet.app.entries import Table
from shallownet.app.examples import EXAMPLES, Example
from shallownet.app.guard import MAX_UPLOAD_BYTES
from shallownet.app.records import Sheet, Upload
from shallownet.app.steps import fit
from shallownet.app.steps.columns import ColumnCards
from shallownet.app.steps.layout import reading_controls
from shallownet.app.transfers import drop_zone, paste_box
from shallownet.app.workspace import Workspace
from shallownet.summary import FEW_TARGETS
from shallownet.tables.cells import counted
from shallownet.text import abridged

_NAMING = {"inputs": "Inputs", "targets": "Targets", "classes": "Classes", "net": "Variable"}
_FEEDBACK = {"": "detect", "own": "the network's own output", "other": "another signal"}
_MODEL_SUFFIXES = (".json", ".m")


def page(space: Workspace) -> None:
    def add(table: Table) -> None:
        space.add_table(table)
        redraw()  # at once, or a quick click would go to the earlier table's buttons

    _sources(space, add)
    redraw = w.when(
        lambda: space.table, lambda: _table(space, space.table) if space.table else None
    )


def _sources(space: Workspace, add: Callable[[Table], None]) -> None:
    async def take(upload: Upload) -> None:
        suffix = upload.path.suffix.lower()
        is_model = suffix in _MODEL_SUFFIXES
        if suffix == ".mat":
            is_model = (await space.quick.start("reading.is_network", upload).wait()).result
        if is_model:
            await open_model(upload)
        else:
            space.opening = None
            add(Table(upload))

    async def open_model(upload: Upload) -> None:
        task = await space.open_model(upload, _naming(space.form)).wait()
        if not task.problem:  # the names were for this network, and not for the next
            for key in *_NAMING, "feedback":
                space.form.pop(key, None)
            ui.navigate.to("/results")

    def example(chosen: Example) -> None:
        upload = space.new_file(chosen.file)
        chosen.table().to_csv(upload.path, index=False, lineterminator="\n")
        add(Table(upload, roles=dict.fromkeys(chosen.targets, "target"), form=dict(chosen.form)))

    if space.table is None:
        with ui.element("div").classes("welcome") as welcome:
            w.tag("h2", "From a table to a model that you can trust")
            w.aside("Each row is one observation. Everything stays on this computer.")
        ui.timer(w.POLL_SECONDS, lambda: welcome.set_visibility(space.table is None))
    with ui.element("div").classes("sources"):
        with w.card():
            formats = f"Excel, CSV, text, Parquet or MATLAB data, up to {MAX_UPLOAD_BYTES >> 20} MB"
            zone = drop_zone(space, "Choose a table", f"or drop it here: {formats}", take)
            paste_box(space, zone, "Paste cells", "Read these cells")
            with w.line():
                w.aside("Simulated examples:")
                for sample in EXAMPLES:
                    w.small_button(sample.title, partial(example, sample))
        with w.card():
            about = "or drop it here: a saved .json, or a network from MATLAB as .mat or .m"
            drop_zone(space, "Open a model", about, open_model)
            with w.folded("Names for a MATLAB network"):
                w.aside("Fill these in first. Separate names by commas, in MATLAB's order.")
                with w.fields():
                    for key, label in _NAMING.items():
                        w.box(label, space.form, key)
                w.menu("Last input, if it has delays", _FEEDBACK, space.form, "feedback")
            earlier = space.opening if space.opening and space.opening.finished else None
            w.following(lambda: None if space.opening is earlier else space.opening, lambda _: None)


def _naming(form: w.Form) -> dict[str, Any]:
    """The arguments of `from_matlab`."""
    naming: dict[str, Any] = {}
    for key in _NAMING:
        if text := form.get(key, "").strip():
            naming[key] = text if key == "net" else [name.strip() for name in text.split(",")]
    if form.get("feedback"):
        naming["feedback"] = form["feedback"] == "own"
    return naming


def _table(space: Workspace, table: Table) -> None:
    def status() -> None:
        sheet, trouble = table.sheet, table.problem
        if sheet is None and not trouble:
            w.aside("Reading the table…")
        if sheet is not None:
            w.aside(_overview(sheet)).props('role="status"')
        w.problem(trouble or (sheet.problem if sheet else ""))
        if trouble and sheet is None:
            w.button("Remove this file", partial(space.delete, table)).classes("alone")
        if sheet is not None and not trouble:
            w.notes(sheet.notes)

    with w.card():
        with w.line().classes("apart"):
            w.tag("h2", table.upload.name)
            with w.line() as actions:
                w.button("Choose how to fit", lambda: ui.navigate.to("/fit"))
                w.button("Fit", lambda: fit.start(space, table, refusal), main=True)
        busy = (
            ui.linear_progress(show_value=False, size="2px").props("indeterminate").classes("busy")
        )
        refusal = fit.refusal_for(table)
        w.when(lambda: (table.sheet, table.problem), status)
        reading_controls(table, partial(space.read, table))

    def update() -> None:
        actions.visible = table.sheet is not None
        busy.style(f"visibility: {'hidden' if table.task.finished else 'visible'}")

    update()
    ui.timer(w.POLL_SECONDS, update)
    w.when(lambda: table.sheet and list(table.sheet.rows), lambda: _columns(space, table))
    w.when(lambda: table.sheet, lambda: _rows(table.sheet) if table.sheet else None)


def _overview(sheet: Sheet) -> str:
    parts = [counted(len(sheet.rows), "row"), counted(len(sheet.columns), "column")]
    if sheet.task:
        names = [column.name for column in sheet.columns if column.role == "target"]
        targets = ", ".join(abridged(names, FEW_TARGETS))
        inputs = counted(sum(column.role == "input" for column in sheet.columns), "input")
        parts.append(f"{sheet.task} of {targets} from {inputs}")
    return " · ".join(parts)


def _columns(space: Workspace, table: Table) -> None:
    if table.sheet is not None:
        about = (
            "The model predicts the targets from the inputs. Name a group, such as a specimen, or "
            "an order in time, and the error is measured on new groups or on later rows."
        )
        with w.card("Columns", about):
            ColumnCards(space, table)


def _rows(sheet: Sheet) -> None:
    with w.card("Rows"):
        grids.paged(sheet.rows)
