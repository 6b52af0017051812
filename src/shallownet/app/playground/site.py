"""The playground's addresses, and its list of lessons."""

from pathlib import Path

from fastapi import Request
from nicegui import app, ui

from shallownet.app.frame import frame
from shallownet.app.playground.lessons import LESSONS, state_of
from shallownet.app.playground.page import LessonPage, in_thread
from shallownet.app.playground.session import Session
from shallownet.app.playground.state import ROOT
from shallownet.errors import InputError

_OPENING_SECONDS = 60  # the first least-squares fit imports scikit-learn


def register() -> None:
    app.add_static_files(f"{ROOT}/static", Path(__file__).parent / "static", max_cache_age=0)
    style = f'<link rel="stylesheet" href="{ROOT}/static/playground.css">'
    script = f'<script src="{ROOT}/static/playground.js"></script>'

    @ui.page(ROOT)
    def contents() -> None:
        with frame("Playground"):
            ui.add_head_html(style)
            _contents()

    @ui.page(ROOT + "/{key}", response_timeout=_OPENING_SECONDS)
    async def lesson(key: str, request: Request) -> None:
        with frame("Playground", LESSONS[key].title if key in LESSONS else ""):
            ui.add_head_html(style + script)
            try:
                state = state_of(f"{ROOT}/{key}?{request.url.query}")
                session = await in_thread(lambda: Session(state))
            except InputError as error:
                ui.label(f"This link can't be opened. {error}").classes("problem")
                _contents()
            else:
                LessonPage(session)


def _contents() -> None:
    ui.html("Playground", tag="h1")
    ui.label("Watch a network learn, one number at a time. Each lesson has a question to try.")
    with ui.element("div").classes("lessons"):
        for number, lesson in enumerate(LESSONS.values(), 1):
            with ui.link(target=lesson.path).classes("card"):
                ui.html(f"{number}. {lesson.title}", tag="h2")
                ui.label(lesson.idea).classes("aside")

    def open_link() -> None:
        try:
            ui.navigate.to(state_of(box.value or "").link())
        except InputError as error:
            problem.text = str(error)

    with ui.element("div").classes("card"):
        ui.label("If a link from someone else's app doesn't open here, paste it below.")
        with ui.element("div").classes("line"):
            box = ui.input("A lesson's link").props("dense outlined").classes("col-grow")
            box.on("keydown.enter", open_link)
            ui.button("Open", on_click=open_link).props("unelevated")
        problem = ui.label().classes("problem").props('role="alert"')
