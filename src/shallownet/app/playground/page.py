"""The one page that shows every lesson.

The rules run in a thread, one action at a time, so a long run never holds up the app. A frame is
sent only once the browser has shown the last, so a slow machine skips frames and never lags.
"""

import asyncio
import json
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from nicegui import ui

from shallownet.app.playground import dialogs, panels
from shallownet.app.playground.script import script
from shallownet.app.playground.session import Session
from shallownet.app.playground.settings import Setting
from shallownet.app.playground.widgets import (
    Control,
    box,
    boxes,
    button,
    introduction,
    markup,
    projector_buttons,
)
from shallownet.errors import ShallownetError, notices_to

_FRAME_SECONDS = 1 / 30
_LINK_SECONDS = 0.4  # between updates of the address, which browsers limit, and the sliders
_SPEEDS = {each: f"{each:,} a second" for each in (1, 10, 50, 250, 1000)}

_POINTER = "e => playground.pointer(e, emit)"
# A finger on a point drags it. Anywhere else it scrolls the page.
_TOUCH = "e => e.target.closest('.point') && e.preventDefault()"


async def in_thread(work: Callable[[], Any]) -> Any:
    """Without warnings: a lesson shows a divergence or a singular fit for itself."""
    with notices_to(None), np.errstate(all="ignore"):
        return await asyncio.to_thread(work)


class Frame(NamedTuple):
    markups: dict[str, str]  # under the id of the element that shows each
    next_move: str
    step: int
    finished: bool
    link: str


class LessonPage:
    def __init__(self, session: Session) -> None:
        self.session, self.lesson = session, session.lesson
        self.lock = asyncio.Lock()
        self.stale, self.playing, self.syncing = True, False, False
        self.played = self.linked = 0.0  # the times that play and the address have reached
        self.furthest, self.waiting = 1, 0  # the timeline's end, and the actions under way
        self.sent: dict[str, str] = {}  # the markup that each box holds
        self.drawing: asyncio.Task[None] | None = None
        self.latest: Frame | None = None  # until the address and the sliders have caught up
        self.controls: list[Control] = []
        self.drawn: dict[str, Callable[[Session], str]] = {}  # what fills each element, by its id

        with box("lesson"):
            introduction(self.lesson)
            self._transport()
            with box("side"):
                self._settings()
                self._points()
                self._weights()
            self._stage()
        ui.timer(_FRAME_SECONDS, self._tick)

    def _transport(self) -> None:
        session = self.session
        with box("card transport"):
            with box("line"):
                self.move = ui.button("Forward", on_click=partial(self._stop_at, session.next_move))
                self.move.props("unelevated no-wrap").classes("move")
                self.play = button("Play", "play_arrow", self._toggle).classes("play")
                button("Step", "chevron_right", partial(self._stop_at, session.next_step))
                button("Epoch", "last_page", partial(self._stop_at, session.next_epoch))
                button("Back", "chevron_left", partial(self._stop_at, session.back))
                button("Rewind", "first_page", partial(self._stop_at, partial(session.go, 0)))
                button("Rerun", "replay", self._rerun)
                self.undo = button("Undo", "undo", partial(self._stop_at, session.undo))
                self.timeline = ui.slider(min=0, max=1, value=0, on_change=self._scrub)
                self.timeline.props('dense aria-label="Step"').classes("timeline")
                self.drawn[markup("status").html_id] = Session.status
            self.problem = ui.label().classes("problem").props('role="alert"')

    def _settings(self) -> None:
        session, lesson = self.session, self.lesson
        with box("card settings"):
            self.focus = ui.select(
                dict(enumerate(each.title for each in lesson.learners)),
                label="Learner in detail",
                value=session.state.focus,
                on_change=lambda e: self._unless_syncing(partial(session.focus_on, e.value)),
            ).props("dense outlined")
            self.focus.visible = len(lesson.learners) > 1
            for setting in lesson.settings:
                self._control(setting)
            self.speed = ui.select(_SPEEDS, label="Steps in play", value=lesson.speed)
            self.speed.props("dense outlined")
            with box("line"):
                button("Copy link", "link", self._copy_link)
                button("Python", "code", self._show_python)
                button("Reset", "restart_alt", partial(self._stop_at, session.reset))
                projector_buttons()

    def _control(self, setting: Setting) -> None:
        session = self.session

        def chosen(value: Any) -> Any:
            return self._unless_syncing(partial(session.set, setting, value, bool(control.label)))

        def typed(_: str, text: str) -> Any:
            return self._type(lambda: session.set(setting, setting.parse(text, setting.label)))

        control = Control(setting, session.settings, chosen, typed)
        self.controls.append(control)
        if control.label:
            self.drawn[control.label.html_id] = partial(panels.typed_setting, setting=setting)

    def _points(self) -> None:
        if not any(view.has_points for view in self.lesson.views):
            return
        tools = {1: "Add ●", -1: "Add ■"} if self.lesson.classes else {1: "Add"}
        with box("card"):
            ui.label("Drag a point, or click to").classes("aside")
            self.tool = ui.toggle(tools | {0: "Remove"}, value=1).props("dense unelevated no-caps")
            button("Table of points", "table_rows", self._show_table).classes("alone")

    def _weights(self) -> None:
        def typed(index: str, text: str) -> Any:
            return self._type(partial(self.session.edit_weight, int(index), text))

        with box("card weights"):
            ui.html("Weights", tag="h2")
            weights = boxes("units", typed).on("focusin", self._pause, [])
            self.drawn[weights.html_id] = panels.weights
            ui.label("Change one, and a new run starts from these.").classes("aside")

    def _stage(self) -> None:
        session = self.session
        gestures = {
            "pointerdown": session.press,
            "pointermove": session.drag,
            "pointerup": lambda x, y: session.release(x, y, self.tool.value),
        }
        with box("stage rivals" if len(self.lesson.learners) > 1 else "stage"):
            for view in self.lesson.views:
                with box("card"):
                    ui.html(view.title, tag="h2")
                    picture = markup("view")
                self.drawn[picture.html_id] = view.draw
                if view.has_points:
                    picture.classes("has-points").on("touchstart", js_handler=_TOUCH)
                    for event, action in gestures.items():
                        picture.on(event, partial(self._point, action), js_handler=_POINTER)
            self.drawn[markup("moves").html_id] = panels.equations

    # Actions

    async def _compute(self, work: Callable[[], Any]) -> Any:
        async with self.lock:
            return await in_thread(work)

    async def _act(self, action: Callable[[], None], problem: ui.label | None = None) -> bool:
        message = ""
        self.waiting += 1
        try:
            await self._compute(action)
        except ShallownetError as error:
            message = str(error)
        finally:
            self.waiting -= 1
        (problem or self.problem).text, self.stale = message, True
        return not message

    def _pause(self) -> None:
        self.playing, self.stale = False, self.stale or self.playing

    async def _stop_at(self, action: Callable[[], None]) -> None:
        self._pause()
        await self._act(action)

    async def _toggle(self) -> None:
        if self.session.finished:
            return await self._rerun()
        self.playing, self.stale = not self.playing, True
        self.played = time.monotonic() - 1 / self.speed.value

    async def _rerun(self) -> None:
        await self._stop_at(partial(self.session.go, 0))
        self.playing, self.played = True, time.monotonic()

    def _unless_syncing(self, action: Callable[[], None]) -> Any:
        return None if self.syncing else self._act(action)

    def _scrub(self, event: Any) -> Any:
        return None if self.syncing else self._stop_at(partial(self.session.go, int(event.value)))

    async def _point(self, action: Callable[..., None], event: Any) -> None:
        await self._act(partial(action, *map(float, event.args)))

    async def _type(self, action: Callable[[], None]) -> None:
        await self._act(action)
        self.sent.clear()  # so that a box whose text was refused shows its number again

    def _copy_link(self) -> None:
        link = self.session.state.link()
        ui.run_javascript(f"navigator.clipboard.writeText(location.origin + {link!r})")
        ui.notify("Copied. The link opens this state on anyone's own app.")

    async def _show_python(self) -> None:
        self._pause()
        code = await self._compute(partial(script, self.session))
        dialogs.show_python(code, f"{self.lesson.key}_lesson.py")

    def _show_table(self) -> None:
        self._pause()
        dialogs.show_table(self.session, self._act)

    # Frames

    async def _tick(self) -> None:
        now = time.monotonic()
        due = int((now - self.played) * self.speed.value) if self.playing else 0
        self.played += due / self.speed.value
        if self.stale or due:
            self.stale = False
            frame = await self._compute(partial(self._frame, due))
            if self.drawing:
                await self.drawing
            self._paint(frame)
        at_rest = not (self.waiting or self.stale)  # or a slider in motion would jump back
        if self.latest and at_rest and now > self.linked + _LINK_SECONDS:
            self._show_state(self.latest)
            self.latest, self.linked = None, now

    def _frame(self, due: int) -> Frame:
        session = self.session
        if due and self.playing:
            session.go(session.step + due)
        if not session.catch_up(_FRAME_SECONDS):
            if self.playing:  # as fast as this machine goes, so that Pause stops where it shows
                session.go(session.step - 1)
            else:
                self.stale = True
        if session.finished:
            self.playing = False
        coming = session.coming
        return Frame(
            {key: draw(session) for key, draw in self.drawn.items()},
            coming[session.move].name if coming else "Ended" if session.finished else "Go on",
            session.step,
            session.finished,
            session.state.link(),
        )

    def _paint(self, frame: Frame) -> None:
        changed = {key: html for key, html in frame.markups.items() if html != self.sent.get(key)}
        self.sent |= changed
        self.drawing = asyncio.create_task(self._draw(changed))
        self.latest, self.move.text, self.move.enabled = frame, frame.next_move, not frame.finished
        self.undo.enabled = self.session.can_undo
        self.play.text = "Pause" if self.playing else "Play"
        self.play.icon = "pause" if self.playing else "play_arrow"
        self.furthest = max(frame.step, 1 if frame.finished else self.furthest)

    async def _draw(self, changed: dict[str, str]) -> None:
        with suppress(TimeoutError):
            await self.move.client.run_javascript(f"playground.draw({json.dumps(changed)})")

    def _show_state(self, frame: Frame) -> None:
        ui.navigate.history.replace(frame.link)
        self.syncing = True
        for control in self.controls:
            control.show(self.session.settings)
        self.focus.value = self.session.state.focus
        self.timeline.props["max"] = self.furthest
        self.timeline.value = frame.step
        self.syncing = False
