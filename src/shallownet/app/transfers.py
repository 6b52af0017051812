"""Files on their way in and out."""

from collections.abc import Callable
from functools import partial
from inspect import isawaitable
from typing import Any

import pandas as pd
from nicegui import events, ui

from shallownet.app.guard import MAX_UPLOAD_BYTES, TOO_LARGE
from shallownet.app.records import Upload
from shallownet.app.widgets import aside, button, folded, line, notes, problem, tag
from shallownet.app.worker import WorkerCall
from shallownet.app.workspace import Workspace

_LONGEST_DRAFT = 200_000  # characters; the socket carries no more than a megabyte at once


def drop_zone(space: Workspace, label: str, about: str, take: Callable[[Upload], Any]) -> ui.upload:
    """A place to drop a file or to choose one."""

    async def receive(event: events.UploadEventArguments) -> None:
        upload = space.new_file(event.file.name)
        await event.file.save(upload.path)
        if isawaitable(taking := take(upload)):
            await taking

    def ended(message: str) -> None:
        refusal.text = message
        zone.reset()

    zone = ui.upload(auto_upload=True, max_file_size=MAX_UPLOAD_BYTES, on_upload=receive)
    with zone.classes("drop").props("flat no-thumbnails").add_slot("header"):
        pick = f"() => getElement({zone.id}).$refs.qRef.pickFiles()"
        button(label).on("click", js_handler=pick)
        ui.element("q-uploader-add-trigger").props("hidden")
        aside(about)
    refusal = problem()
    zone.on_rejected(lambda: ended(TOO_LARGE))
    zone.on("uploaded", lambda: ended(""), [])
    zone.on("failed", lambda: ended("The file could not be sent. Try again."), [])
    return zone


def paste_box(space: Workspace, zone: ui.upload, title: str, action: str) -> None:
    """Cells from a spreadsheet, which go through the drop zone as a file."""
    with folded(title):
        cells = tag("textarea", space.form.get(title, "")).classes("cells")
        cells.props('rows=6 spellcheck="false" wrap="off" aria-label="Cells"')
        cells.props["placeholder"] = (
            "Copy cells in your spreadsheet, names included, and paste them."
        )
        cells.on(
            "input",
            lambda event: space.form.update({title: str(event.args)}),
            js_handler=f"(e) => e.target.value.length < {_LONGEST_DRAFT} && emit(e.target.value)",
            throttle=0.3,
        )
        file = f"new File([getHtmlElement({cells.id}).value], 'pasted.txt')"
        send = f"() => upload({zone.id}, {file})"
        button(action).classes("alone").on("click", js_handler=send)


def downloads() -> Callable[[str, str, Callable[[], WorkerCall]], ui.button]:
    """A place for what goes wrong or must be known. Returns a maker of buttons that report there:
    each has a file made by a task, and hands it to the browser under a name."""
    place = ui.element("div").classes("stack last")

    def download(text: str, name: str, start: Callable[[], WorkerCall]) -> ui.button:
        async def fetch() -> None:
            made.props("loading")
            task = await start().wait()
            if made.is_deleted:
                return
            made.props(remove="loading")
            with place.clear():
                problem(task.problem) if task.problem else notes(task.notes)
            if not task.problem:
                ui.download.file(task.result, name)

        made = button(text, fetch)
        return made

    return download


def table_downloads(space: Workspace, table: pd.DataFrame, stem: str) -> None:
    download = downloads()
    with line():
        for kind, suffix in ("Excel", ".xlsx"), ("CSV", ".csv"):
            make = partial(space.make_file, "table_file", suffix, table)
            download(f"Download as {kind}", stem + suffix, make)
