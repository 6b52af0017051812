"""What surrounds every page: the bar, the colors and the style sheet."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nicegui import ui

STATIC = Path(__file__).parent / "static"
_SECTIONS = {"Fit": "/", "Plan": "/plan", "Your work": "/work", "Playground": "/playground"}
_HEAD = '<link rel="stylesheet" href="/static/app.css"><script src="/static/app.js"></script>'


@contextmanager
def frame(section: str, title: str = "") -> Iterator[None]:
    """Lay out a page of one of the bar's sections. What the block adds is its main content."""
    ui.page_title(f"{title or section} · shallownet")
    ui.add_head_html(_HEAD)
    ui.colors(primary="#0072b2", positive="#007a59", negative="#b3261e", warning="#b34f00")
    with ui.element("header").classes("bar"):
        ui.link("shallownet", "/").classes("brand")
        with ui.element("nav").props('aria-label="Sections"'):
            for name, path in _SECTIONS.items():
                ui.link(name, path).props('aria-current="page"' if name == section else "")
    with ui.element("div").classes("page").props('role="main"'):
        yield
