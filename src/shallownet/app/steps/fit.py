"""Step 2: choose what to fit, and follow the fit."""

import asyncio
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

from nicegui import ui

from shallownet.app import controls, grids
from shallownet.app import widgets as w
from shallownet.app.entries import KeptFit, Table
from shallownet.app.records import FitRequest, Sheet
from shallownet.app.steps.choices import PARAMETER_BOXES, RUNNING, fit_options, offered
from shallownet.app.terms import in_app_terms
from shallownet.app.workspace import QueuedFit, Workspace
from shallownet.errors import InputError
from shallownet.functions.formula import Name, to_text
from shallownet.functions.formula.models import MODELS
from shallownet.summary import leaderboard_table

_FAMILIES = {
    "auto": "the best of all families",
    "mlp": "neural network",
    "rbf": "radial basis functions",
    "trees": "boosted trees",
    "svm": "support vector machine",
    "poly": "polynomial",
    "equation": "Find an equation",
    "linear": "linear",
    "effects": "Effects of an experiment",
    "logistic": "logistic regression (classes)",
    "naive-bayes": "naive Bayes (classes)",
    "perceptron": "perceptron (classes)",
}
#: The kinds of fit, each with its title and what it does.
_KINDS = {
    "table": (
        "Learn from the table",
        "Each candidate is scored on rows that it has not seen, and the best are kept.",
    ),
    "formula": (
        "Formula",
        "Write the target, ~, and an expression. Names that are no columns are parameters.",
    ),
    "equation": (
        _FAMILIES["equation"],
        "Searches for short formulas, and lists the best of each size.",
    ),
    "effects": (
        _FAMILIES["effects"],
        "Tests which factors matter. Terms are written as in A, B, A:B, A^2.",
    ),
    "dynamic": (
        "Dynamic system",
        "For a record in time, where the output depends on what came before.",
    ),
}
_TYPING_PAUSE = 0.3
_MOST_PARAMETERS = 24


def page(space: Workspace) -> None:
    watched = False  # whether this page is waiting for results
    known: set[QueuedFit] = set()  # the fits that it has waited for

    def prepare_another() -> None:
        nonlocal watched
        watched = False
        with place.clear():
            _form(space)

    def draw() -> None:
        nonlocal watched, known
        if set(space.pending) - known:
            watched, known = True, set(space.queue)
            with place.clear():
                w.button("Prepare another fit", prepare_another).classes("alone")
        failed = [queued for queued in space.queue if queued.task.finished and queued.task.problem]
        failed = [queued for queued in failed if not queued.task.abandoned]
        done = [queued for queued in known if queued.task.result and not queued.task.problem]
        for queued in failed:
            _failure(space, queued)
        if pending := space.pending:
            _under_way(pending[0], pending[1:])
        elif watched and done and not failed:
            ui.navigate.history.replace("/results")  # so that Back doesn't lead to the same wait
            ui.navigate.reload()
        else:
            if done:
                ui.link("A fit is done. See its results.", "/results").classes("news")
            if watched or not place.default_slot.children:
                prepare_another()

    place = ui.element("div").classes("stack last")
    w.when(lambda: [(queued, queued.task.finished) for queued in space.queue], draw)


async def start(space: Workspace, table: Table, refusal: ui.label) -> None:
    await table.task.wait()  # a correction may still be on its way
    try:
        options = fit_options(table)
        task = options.get("task") or (table.sheet.task if table.sheet else "")
        classes = task == "classification" and table.form.get("kind", "table") == "table"
        space.fit(FitRequest(table.upload, options), classes)
    except InputError as error:
        refusal.text = in_app_terms(str(error))
        return
    ui.navigate.to("/fit")


def again(space: Workspace, fit: KeptFit, changes: dict[str, Any]) -> None:
    """Fit once more with these options changed. None takes one back to its default."""
    request = fit.request
    assert request is not None
    options = {
        key: value for key, value in (request.options | changes).items() if value is not None
    }
    begin(space, fit, replace(request, options=options))


def begin(space: Workspace, fit: KeptFit, request: FitRequest) -> None:
    """Queue a fit that starts from an earlier one, and follow it."""
    try:
        space.fit(request, fit.model is not None and fit.model.classes is not None)
    except InputError as error:
        ui.notify(in_app_terms(str(error)), type="negative")
        return
    ui.navigate.to("/fit")


def refusal_for(table: Table) -> ui.label:
    """A place for the reason why a fit can't start, which lasts until something is corrected."""
    refusal = w.problem()
    w.when(lambda: _choices(table), partial(refusal.set_text, ""))
    return refusal


def _choices(table: Table | None) -> Any:
    if table is None:
        return None
    filled = {key: value for key, value in table.form.items() if key != "parameters"}
    return deepcopy((filled, table.roles, table.reading))


def _failure(space: Workspace, queued: QueuedFit) -> None:
    """The problem of a fit that has ended. It goes when the user changes what caused it."""
    shown = w.problem(f"{queued.request.data.name}: {queued.task.problem}")
    before: list[Any] = []

    def forget_if_corrected() -> None:
        before.append(_choices(space.table))  # the first look is after the form has its defaults
        if before[0] != before[-1]:
            shown.text = ""
            space.queue = [other for other in space.queue if other is not queued]
        del before[1:]

    ui.timer(w.POLL_SECONDS, forget_if_corrected)


def _under_way(running: QueuedFit, waiting: list[QueuedFit]) -> None:
    task = running.task

    def stop() -> None:
        task.stopping = True
        stopper.disable()
        about.text = "Finishing the best model so far."

    def leaderboard() -> None:
        if (table := leaderboard_table(task.standings, running.classifying)) is not None:
            grids.text_table(table)

    def withdraw(queued: QueuedFit) -> None:
        queued.task.abandoned = True

    def queue() -> None:
        for queued in waiting:
            if not queued.task.abandoned:
                with w.line():
                    ui.label(f"Waiting: {queued.request.data.name}")
                    w.small_button("Take out of the queue", partial(withdraw, queued))

    with w.card():
        with w.line().classes("apart"):
            w.tag("h2", f"Fitting {running.request.data.name}")
            with w.line():
                stopper = w.button("Stop and keep the best", stop)
                question = "Give up this fit? It will leave no model."
                w.confirmed("Give up", question, "Yes, give up", partial(withdraw, running))
        w.progress(task)
        about = w.aside("You can close this tab. The fit goes on, and its results will be here.")
        if task.stopping:
            stop()
        w.when(lambda: [queued.task.abandoned for queued in waiting], queue)
        w.when(lambda: task.standings is None or task.standings.to_json(), leaderboard)
        w.when(lambda: len(task.notes), lambda: w.notes(task.notes))


def _form(space: Workspace) -> None:
    def draw() -> None:
        if (table := space.table) is None:
            w.nothing_yet("There is no table yet.", "Choose a table", "/")
        elif table.sheet is not None:
            _form_of(space, table, table.sheet)
        elif table.problem:
            w.nothing_yet(f"{table.upload.name} could not be read.", "See why", "/")
        else:
            w.aside("Reading the table…")

    w.when(lambda: (table := space.table) and (table, table.sheet, table.problem), draw)


def _form_of(space: Workspace, table: Table, sheet: Sheet) -> None:
    form = table.form
    columns = [column.name for column in sheet.columns if column.role != "target"]

    def details() -> None:
        kind = form["kind"]
        w.aside(_KINDS[kind][1])
        if kind == "table":
            families = {name: text for name, text in _FAMILIES.items() if name not in _KINDS}
            w.menu("Model", families, form, "model").classes("which")
        elif kind == "formula":
            _formula(space, table, sheet)
        w.when(
            lambda: form.get("model"), lambda: controls.controls(form, offered(form)[0], columns)
        )
        if kind == "dynamic":
            w.tick("Linear only", form, "linear")
        with w.folded("More choices") as more:
            controls.controls(form, [*offered(form)[1], *RUNNING], columns)
        more.props["open"] = any(
            form.get(name) not in (None, "", "auto", False, [])
            for name in [*offered(form)[1], *RUNNING]
        )

    with w.card(f"Fit {table.upload.name}"):
        titles = {kind: title for kind, (title, _) in _KINDS.items()}
        kinds = ui.radio(titles, value=form.setdefault("kind", "table")).props("inline dense")
        redraw = w.when(lambda: form["kind"], details)
        kinds.on_value_change(lambda event: (form.update(kind=event.value), redraw()))
        refusal = refusal_for(table)
        w.button("Fit", lambda: start(space, table, refusal), main=True).classes("alone")


def _formula(space: Workspace, table: Table, sheet: Sheet) -> None:
    form = table.form
    target, x = (
        to_text(
            Name(
                next((c.name for c in sheet.columns if c.role == role and c.kind == "number"), name)
            )
        )
        for role, name in (("target", "y"), ("input", "x"))
    )

    async def check() -> None:
        text = form.get("formula", "")
        fault.text = understood.text = ""
        await asyncio.sleep(_TYPING_PAUSE)
        if text != form.get("formula", "") or not text.strip():
            return
        options = {"formula": text, "ignore": sheet.options.get("ignore")}
        options["target"] = None if "~" in text else sheet.options.get("target")
        task = await space.quick.start("reading.check_formula", sheet.rows.iloc[:0], options).wait()
        if text == form.get("formula") and not box.is_deleted:
            fault.text, found = in_app_terms(task.problem), task.result
            understood.text = found["text"] if found else ""
            if found:
                form["parameters"] = list(found["parameters"][:_MOST_PARAMETERS])
                understood.text += f"\nParameters to fit: {', '.join(found['parameters'])}"

    def parameters() -> None:
        for name in form.get("parameters", ()):
            with w.fields().classes("parameter").props('role="group"') as row:
                row.props["aria-label"] = name
                w.tag("h3", name)
                for key, label in PARAMETER_BOXES.items():
                    w.box(label, form, f"{key} {name}")

    box = w.box("Formula", form, "formula", f"{target} ~ a*{x} + b").classes("code")
    box.on_value_change(check)
    ui.timer(0, check, once=True)
    with w.line():
        w.aside("Named models:")
        for name, curve in MODELS.items():
            pick = partial(box.set_value, f"{target} ~ {name}({x})")
            w.small_button(name.replace("_", " "), pick).tooltip(curve)
    fault = w.problem()
    understood = ui.label().classes("understood").props('role="status"')
    with w.folded("Starting values and limits"):
        w.aside("None is needed. An empty box leaves the choice to the search.")
        w.when(lambda: form.get("parameters"), parameters)
