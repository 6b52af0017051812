"""The parts of a lesson's page that hold no state of their own."""

from collections.abc import Callable
from typing import Any

from nicegui import ui

from shallownet.app.playground.lessons import LESSONS
from shallownet.app.playground.points import Settings
from shallownet.app.playground.settings import Setting
from shallownet.app.playground.state import Lesson


def box(classes: str) -> ui.element:
    return ui.element("div").classes(classes)


def markup(classes: str = "") -> ui.html:
    """For the playground's own markup, which holds numbers and never a user's text."""
    return ui.html(sanitize=False).classes(classes)


def button(words: str, icon: str | None, action: Callable[[], Any] | None) -> ui.button:
    return ui.button(words, icon=icon, on_click=action, color=None).props("flat dense no-wrap")


def boxes(classes: str, changed: Callable[[str, str], Any]) -> ui.html:
    """Markup with boxes to type in. `changed` is given a box's name and its text."""
    send = "e => emit(e.target.name, e.target.value)"
    return markup(classes).on("change", lambda e: changed(*e.args), js_handler=send)


def projector_buttons() -> None:
    """The style sheet shows the one that applies."""
    for words, on, style in ("Projector", "true", "enters"), ("Normal size", "false", "leaves"):
        switch = button(words, "cast", None).classes(style)
        switch.on("click", js_handler=f"() => playground.project({on})")


def introduction(lesson: Lesson) -> None:
    following = [*LESSONS.values(), None][list(LESSONS).index(lesson.key) + 1]
    with box("introduction"):
        with box("idea"):
            ui.html(lesson.title, tag="h1")
            ui.label(lesson.idea)
            if following:
                ui.link(f"Next: {following.title}", following.path)
        with box("card question"):
            ui.label(lesson.question)
            with ui.element("details"):
                ui.html("The answer", tag="summary")
                ui.label(lesson.answer)
                with box("line"):
                    for words, query in lesson.shown.items():
                        ui.link(words, f"{lesson.path}?{query}")


class Control:
    """A setting's switch, menu or slider. A slider's label has a box to type in."""

    def __init__(
        self,
        setting: Setting,
        settings: Settings,
        changed: Callable[[Any], Any],
        typed: Callable[[str, str], Any],
    ) -> None:
        self.setting, choices = setting, setting.choices
        self.element: Any
        self.label: ui.html | None = None
        if isinstance(setting.default, bool):
            self.element = ui.switch(setting.label).props("dense")
        elif isinstance(setting.default, str):
            self.element = ui.select(list(choices), label=setting.label).props("dense outlined")
            self.element.classes(f"menu-{setting.key}")
        else:
            with box("slider"):
                self.label = boxes("typed", typed)
                self.element = ui.slider(min=0, max=len(choices) - 1)
                self.element.props(f'dense aria-label="{setting.label}"')
        self.show(settings)
        self.element.on_value_change(lambda e: changed(choices[e.value] if self.label else e.value))

    def show(self, settings: Settings) -> None:
        value = settings[self.setting.key]
        if self.label:
            self.element.props["aria-valuetext"] = f"{value:g}"
            misses = [abs(each - value) for each in self.setting.choices]
            value = misses.index(min(misses))
        self.element.value = value
