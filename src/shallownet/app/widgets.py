"""The parts that several steps use. Users' text goes into labels and props, never into markup."""

from collections.abc import Callable, Iterator, MutableMapping, Sequence
from contextlib import contextmanager
from typing import Any

from nicegui import ui

from shallownet.app.terms import in_app_terms
from shallownet.app.worker import WorkerCall
from shallownet.summary import Score

Form = MutableMapping[str, Any]
POLL_SECONDS = 0.2
_MOST_NOTES = 100


def tag(name: str, text: str) -> ui.label:
    label = ui.label(text)
    label.tag = name
    return label


def aside(text: str) -> ui.label:
    return ui.label(text).classes("aside")


def problem(text: str = "") -> ui.label:
    return ui.label(in_app_terms(text)).classes("problem").props('role="alert"')


def line() -> ui.element:
    return ui.element("div").classes("line")


def fields() -> ui.element:
    return ui.element("div").classes("fields")


@contextmanager
def card(title: str = "", about: str = "") -> Iterator[ui.element]:
    with ui.element("section").classes("card") as section:
        if title:
            tag("h2", title)
        if about:
            aside(about)
        yield section


@contextmanager
def folded(title: str) -> Iterator[ui.element]:
    with ui.element("details") as details:
        tag("summary", title)
        with ui.element("div").classes("stack"):
            yield details


def button(text: str, action: Callable[..., Any] | None = None, main: bool = False) -> ui.button:
    made = ui.button(text, on_click=action, color="primary" if main else None)
    return made.props("unelevated" if main else "outline").classes("" if main else "plain")


def small_button(text: str, action: Callable[..., Any]) -> ui.button:
    return button(text, action).props("dense").classes("small")


def confirmed(text: str, question: str, yes: str, action: Callable[[], Any]) -> ui.button:
    """A button for what can't be taken back, which asks first."""

    def agree() -> None:
        dialog.close()
        action()

    with ui.dialog() as dialog, ui.element("div"), card():
        ui.label(question)
        with line():
            button("No", dialog.close)
            button(yes, agree).classes("grave")
    return button(text, dialog.open).classes("grave")


def scores(figures: Sequence[Score]) -> None:
    with ui.element("div").classes("scores"):
        for value, meaning in figures:
            with ui.element("div"):
                tag("strong", value)
                aside(meaning)


def nothing_yet(text: str, action: str, address: str) -> None:
    with card():
        ui.label(text)
        ui.link(action, address)


def notes(messages: list[str]) -> None:
    if messages:
        with ui.element("ul").classes("notes"):
            for message in messages[:_MOST_NOTES]:
                tag("li", in_app_terms(message))


def box(label: str, form: Form, key: str, hint: str = "", lines: int = 1) -> ui.input:
    """A text box whose value lives in `form`, as do those of `menu` and `tick`."""
    kind = ui.input if lines == 1 else ui.textarea
    made = kind(label, value=form.get(key, ""), placeholder=hint or None)
    made.on_value_change(lambda event: form.update({key: event.value}))
    return made.props(
        f'outlined dense stack-label autocomplete="off" spellcheck="false" rows={lines}'
    )


def menu(label: str, choices: dict[Any, str], form: Form, key: str) -> ui.select:
    if form.get(key) not in choices:
        form[key] = next(iter(choices))
    made = ui.select(choices, label=label, value=form[key]).props("outlined dense options-dense")
    return made.on_value_change(lambda event: form.update({key: event.value}))


def several(label: str, choices: Sequence[str], form: Form, key: str) -> ui.select:
    form[key] = [choice for choice in form.get(key) or () if choice in choices]
    made = ui.select(list(choices), label=label, value=form[key], multiple=True)
    made.props("outlined dense options-dense stack-label")
    return made.on_value_change(lambda event: form.update({key: event.value}))


def tick(label: str, form: Form, key: str) -> ui.checkbox:
    made = ui.checkbox(label, value=form.get(key, False)).props("dense")
    return made.on_value_change(lambda event: form.update({key: event.value}))


def when(state: Callable[[], Any], draw: Callable[[], Any]) -> Callable[[], None]:
    """Draw now, and again whenever `state()` changes. Returns a function that checks at once."""
    place, last = ui.element("div").classes("stack"), [object()]

    def check() -> None:
        if (now := state()) != last[0]:
            last[0] = now
            with place.clear():
                draw()

    check()
    ui.timer(POLL_SECONDS, check)
    return check


def following(current: Callable[[], WorkerCall | None], draw: Callable[[Any], Any]) -> None:
    """The latest task's progress, and then its result or its problem, with its notes."""

    def show() -> None:
        if (task := current()) is None:
            return
        if not task.finished:
            progress(task)
            button("Cancel", lambda: setattr(task, "abandoned", True)).classes("alone")
        elif task.problem:
            problem(task.problem)
        else:
            draw(task.result)
            notes(task.notes)

    when(lambda: (task := current()) and (task, task.finished), show)


def progress(task: WorkerCall) -> None:
    bar = ui.linear_progress(show_value=False, size="6px").props('rounded aria-label="Progress"')
    text = aside("")

    def update() -> None:
        text.text = task.text[:1].upper() + task.text[1:]
        bar.value = round(task.done, 2)
        bar.props["indeterminate"] = not task.done

    update()
    ui.timer(POLL_SECONDS, update)


def embedded(address: str, title: str) -> None:
    """A fit's report, as tall as its content, without what the app shows itself."""
    inner = ui.element("iframe").classes("embedded")
    inner.props.update(src=address, title=title)
    inner.on("load", js_handler="(event) => fitToContent(event.target)")
