"""What opens over a lesson: its state as Python, and its points as a table."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial

from nicegui import ui

from shallownet.app.playground.points import MAX_POINTS
from shallownet.app.playground.session import Session
from shallownet.app.playground.widgets import box, button

# Does an action, shows a refusal in the label, and says whether it was done.
Act = Callable[[Callable[[], None], ui.label], Awaitable[bool]]


@contextmanager
def _dialog(title: str) -> Iterator[ui.dialog]:
    with ui.dialog(value=True) as sheet, box("card sheet"):
        sheet.on("hide", sheet.delete, [])
        ui.html(title, tag="h2")
        yield sheet


def show_python(code: str, file_name: str) -> None:
    with _dialog("This state in Python") as sheet:
        ui.label(code).classes("code").props('tabindex="0"')
        with box("line"):
            button("Download", "download", lambda: ui.download.content(code, file_name))
            button("Copy", "content_copy", lambda: ui.clipboard.write(code))
            button("Close", None, sheet.close)


def show_table(session: Session, act: Act) -> None:
    async def use() -> None:
        if await act(partial(session.use_table, cells.value, scale.value), problem):
            sheet.close()

    with _dialog("Table of points") as sheet:
        ui.label(f"Edit these, or paste up to {MAX_POINTS} rows from a spreadsheet.")
        if session.lesson.any_targets:
            ui.label("The target d may be any number, and is used as you type it.")
        elif session.lesson.classes:
            ui.label("Of your two classes, the one that sorts last becomes 1, and the other −1.")
        cells = ui.textarea("Points", value=session.table()).props("outlined rows=12")
        scale = ui.checkbox("Standardize the columns: no rule here scales its inputs")
        problem = ui.label().classes("problem").props('role="alert"')
        with box("line"):
            ui.button("Use these points", on_click=use).props("unelevated")
            button("Cancel", None, sheet.close)
