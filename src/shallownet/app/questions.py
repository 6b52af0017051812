"""A question for a worker, whose answer is shown only while the form still asks it."""

from collections.abc import Callable
from typing import Any

from nicegui import ui

from shallownet.app import widgets as w
from shallownet.app.records import Upload
from shallownet.app.worker import Worker, WorkerCall
from shallownet.app.workspace import names_of
from shallownet.errors import InputError

_TYPING_PAUSE = 0.4  # seconds


def ask(
    worker: Worker,
    call: str,
    uses: dict[str, WorkerCall],
    arguments: Callable[[], tuple[Any, ...] | None],
    show: Callable[[Any], None],
    action: str = "",
    main: bool = True,
) -> None:
    """Ask when the button `action` is pressed, or without one whenever the question changes.

    Args:
        worker: where to run `call`, whose latest task is kept in `uses`.
        arguments: those of the call as the form stands, or None if there is nothing to ask yet.
            It raises InputError if the form is wrong.
        show: draws the result.
    """
    pressed_with: list[str] = []  # the fault that the button last met

    def question() -> tuple[Any, ...] | str | None:
        try:
            return arguments()
        except InputError as error:
            return str(error)

    def answer() -> WorkerCall | None:
        task = uses.get(call)
        return task if task is not None and task.arguments == question() else None

    def fault() -> str:
        asked = question()
        return asked if isinstance(asked, str) and (not action or asked in pressed_with) else ""

    def start() -> None:
        asked, earlier = question(), uses.get(call)
        pressed_with[:] = [asked] if isinstance(asked, str) else []
        if not isinstance(asked, tuple):
            return
        if earlier is not None and not earlier.finished:
            # Giving up ends the worker, which costs more than to let a quick answer come.
            if earlier.arguments == asked or not action:
                return
            earlier.abandoned = True
        uploads = [given for given in asked if isinstance(given, Upload)]
        uses[call] = worker.start(call, *asked, names=names_of(*uploads))

    if action:
        w.button(action, start, main).classes("alone")
    else:
        if (earlier := uses.get(call)) is not None and earlier.problem:
            del uses[call]  # a reload tries again
        ui.timer(_TYPING_PAUSE, lambda: start() if answer() is None else None)
    w.when(fault, lambda: w.problem(fault()))
    w.following(answer, show)
