"""What is kept, and where: naming, opening and deleting."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path

from nicegui import ui

from shallownet.app import store
from shallownet.app import widgets as w
from shallownet.app.entries import KeptFit, Table
from shallownet.app.workspace import Workspace
from shallownet.errors import InputError

_LONGEST_NAME = 200
_EVERYTHING = "Delete every table and fit in this folder, and end the fits under way?"


def page(space: Workspace) -> None:
    def then_reload(action: Callable[[], None]) -> None:
        action()
        ui.navigate.reload()

    def deleter(entry: Table | KeptFit, name: str) -> None:
        delete = partial(then_reload, partial(space.delete, entry))
        w.confirmed("Delete", f"Delete {name}?", "Yes, delete", delete)

    with w.card("Your work", "Tables and fits are kept in this folder, which only you can read."):
        w.tag("pre", str(space.folder.path)).classes("wrapped").props('aria-label="Folder"')
        for reason in space.damaged:
            w.problem(reason)
        delete = partial(then_reload, space.delete_everything)
        w.confirmed("Delete everything", _EVERYTHING, "Yes, delete", delete).classes("alone")
    with w.card("Fits", "Each has its own copy of its table." if space.fits else "None yet."):
        for fit in reversed(space.fits):
            with _entry(f"Fit {fit.record.number}"):
                _fit(space, fit)
                deleter(fit, f"the fit {fit.title}")
    with w.card("Tables", "" if space.tables else "None yet."):
        for table in reversed(space.tables):
            with _entry(table.upload.name):
                with ui.element("div"):
                    ui.label(table.upload.name)
                    w.aside(_when(table.folder))
                w.button("Open", partial(_open_table, space, table))
                deleter(table, f"the table {table.upload.name}")


def _entry(label: str) -> ui.element:
    entry = ui.element("div").classes("entry").props('role="group"')
    entry.props["aria-label"] = label
    return entry


def _fit(space: Workspace, fit: KeptFit) -> None:
    def rename() -> None:
        try:
            fit.rename(name.value.strip()[:_LONGEST_NAME])
        except InputError as error:
            ui.notify(str(error), type="negative")

    def show() -> None:
        space.chosen = fit
        ui.navigate.to("/results")

    result, record = fit.result, fit.record
    facts = [record.file, result.claim.label, result.claim.error, _when(fit.folder)]
    with ui.element("div"):
        ui.label(f"{record.number}. {result.target} · {result.kind}")
        w.aside(" · ".join(filter(None, facts)))
    name = ui.input("Name", value=record.name).props('outlined dense autocomplete="off"')
    name.on("change", rename, [])
    w.button("Open", show)


def _open_table(space: Workspace, table: Table) -> None:
    space.save_table()
    space.read(table)
    ui.navigate.to("/")


def _when(entry: Path) -> str:
    return f"{datetime.fromtimestamp(store.made_at(entry)):%Y-%m-%d %H:%M}"
