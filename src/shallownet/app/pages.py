"""The app's addresses."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec

from fastapi.responses import HTMLResponse
from nicegui import app, ui

from shallownet.app import store, widgets
from shallownet.app.frame import STATIC, frame
from shallownet.app.steps import data, download, fit, plan, results, use, work
from shallownet.app.workspace import Workspace

_STEPS: dict[str, tuple[str, Callable[[Workspace], None]]] = {
    "/": ("Data", data.page),
    "/fit": ("Fit", fit.page),
    "/results": ("Results", results.page),
    "/use": ("Use", use.page),
    "/download": ("Download", download.page),
}
_OTHERS = {"/plan": ("Plan", plan.page), "/work": ("Your work", work.page)}
_SAVE_SECONDS = 1.0  # between looks at whether the table's form has changed


@contextmanager
def registered(folder: store.WorkFolder) -> Iterator[None]:
    """Add every page, for the length of the block."""
    space = Workspace(folder)
    app.add_static_files("/static", STATIC, max_cache_age=0)
    for path, (title, content) in (_STEPS | _OTHERS).items():
        _add_page(space, path, title, content)

    @app.get("/fits/{number}")
    def report_of_fit(number: int) -> HTMLResponse:
        try:
            return HTMLResponse(
                (folder.path / store.FITS / str(number) / store.REPORT).read_bytes()
            )
        except OSError:
            return HTMLResponse("There is no such fit.", 404)

    if find_spec("shallownet.app.playground"):
        import_module("shallownet.app.playground").register()
    try:
        yield
    finally:
        space.close()


def _add_page(
    space: Workspace, path: str, title: str, content: Callable[[Workspace], None]
) -> None:
    @ui.page(path)
    def page() -> None:
        space.warm_up()
        space.refresh()
        ui.timer(_SAVE_SECONDS, space.save_table)
        with frame("Fit" if path in _STEPS else title, title):
            if path in _STEPS:
                _steps(path)
            widgets.tag("h1", title).classes("unseen")
            if path != "/fit":
                _news_of_fitting(space)
            content(space)


def _steps(path: str) -> None:
    with ui.element("nav").classes("steps").props('aria-label="Steps"'):
        for address, (name, _) in _STEPS.items():
            ui.link(name, address).props('aria-current="step"' if address == path else "")


def _news_of_fitting(space: Workspace) -> None:
    watched = space.pending

    def draw() -> None:
        if space.pending:
            ui.link("A fit is under way. Follow it.", "/fit").classes("news")
        elif any(queued.task.problem for queued in watched):
            ui.link("A fit ended without a model. See why.", "/fit").classes("news")
        elif watched:
            ui.link("The fit is done. See its results.", "/results").classes("news")

    widgets.when(lambda: bool(space.pending), draw)
