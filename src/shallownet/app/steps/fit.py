"""Step 2: choose what to fit, and follow the fit."""

import asyncio
from functools import partial

from nicegui import ui

from shallownet.app import grids
from shallownet.app import widgets as w
from shallownet.app.records import FitRequest, Sheet
from shallownet.app.steps.choices import PARAMETER_BOXES, fit_options, size_boxes
from shallownet.app.terms import in_app_terms
from shallownet.app.worker import WorkerCall
from shallownet.app.workspace import Table, Workspace
from shallownet.errors import InputError
from shallownet.functions.formula import Name, to_text
from shallownet.functions.formula.models import MODELS

_KINDS = {"table": "Learn from the table", "formula": "Formula", "dynamic": "Dynamic system"}
_FAMILIES = {
    "auto": "the best of all families",
    "mlp": "neural network",
    "rbf": "radial basis functions",
    "trees": "boosted trees",
    "svm": "support vector machine",
    "poly": "polynomial",
    "equation": "a short equation",
    "linear": "linear",
    "effects": "effects of an experiment",
    "logistic": "logistic regression (classes)",
    "naive-bayes": "naive Bayes (classes)",
    "perceptron": "perceptron (classes)",
}
_TASKS = {"auto": "detect", "regression": "a quantity", "classification": "a class"}
_SPLITS = {"auto": "detect", "rows": "like rows", "groups": "new groups", "later": "later rows"}
_SCALES = {"auto": "detect", "none": "as it is", "log": "log", "sqrt": "root", "logit": "logit"}
_CONSTANT_NOISE = "Take the noise as constant"
_TYPING_PAUSE = 0.3
_MOST_PARAMETERS, _MOST_CHOICES = 24, 200


def page(space: Workspace) -> None:
    watched = space.is_fitting

    def draw() -> None:
        nonlocal watched
        task, table = space.fitting, space.table
        if task is not None and not task.finished:
            watched = True
            _under_way(task, space.classifying)
        elif task is not None and watched and not task.problem:
            ui.navigate.history.replace("/results")  # so that Back doesn't lead to the same wait
            ui.navigate.reload()
        else:
            w.problem(task.problem if task else "")
            if table is None or table.sheet is None:
                w.nothing_yet("There is no table yet.", "Choose a table", "/")
            else:
                _form(space, table, table.sheet)

    w.when(lambda: (space.fitting, space.is_fitting, space.table), draw)


async def start(space: Workspace, table: Table, refusal: ui.label, here: bool = False) -> None:
    await table.task.wait()  # a correction may still be on its way
    try:
        options = fit_options(table)
    except InputError as error:
        refusal.text = in_app_terms(str(error))
        return
    task = options.get("task") or (table.sheet.task if table.sheet else "")
    classes = task == "classification" and not options.keys() & {"formula", "dynamic"}
    space.fit(FitRequest(table.upload, options), classes)
    if not here:
        ui.navigate.to("/fit")


def _under_way(task: WorkerCall, classify: bool) -> None:
    def stop() -> None:
        task.abandoned, task.stopping = task.stopping, True
        stopper.text = "Give up now"
        about.text = "Finishing the best model so far."

    with w.card():
        with w.line().classes("apart"):
            w.tag("h2", "Fitting")
            stopper = w.button("Give up now" if task.stopping else "Stop and keep the best", stop)
        w.progress(task)
        about = w.aside("You can close this tab. The fit goes on, and its results will be here.")
        w.when(
            lambda: task.standings is None or task.standings.to_json(),
            lambda: None if task.standings is None else grids.leaderboard(task.standings, classify),
        )
        w.when(lambda: len(task.notes), lambda: w.notes(task.notes))


def _form(space: Workspace, table: Table, sheet: Sheet) -> None:
    form = table.form

    def details() -> None:
        if form["kind"] == "formula":
            _formula(space, table, sheet)
        elif form["kind"] == "dynamic":
            w.aside("For a record in time, where the output depends on what came before.")
            with w.fields():
                _sizes(form, "dynamic")
            w.tick("Linear only", form, "linear")
        else:
            _family(form)

    with w.card(f"Fit {table.upload.name}"):
        kinds = ui.radio(_KINDS, value=form.setdefault("kind", "table")).props("inline dense")
        redraw = w.when(lambda: form["kind"], details)
        kinds.on_value_change(lambda event: (form.update(kind=event.value), redraw()))
        with w.folded("Time and seed"), w.fields():
            w.box("Time limit", form, "max_time", "seconds")
            w.box("Seed", form, "seed", "0")
        refusal = w.problem()
        w.button("Fit", lambda: start(space, table, refusal, here=True), main=True).classes("alone")


def _family(form: w.Form) -> None:
    w.aside("Each candidate is scored on rows that it has not seen, and the best are kept.")
    with w.fields().classes("wide"):
        menu = w.menu("Model", _FAMILIES, form, "model")
        menu.on_value_change(w.when(lambda: form["model"], lambda: _sizes(form, form["model"])))
    with w.folded("More choices"):
        with w.fields():
            w.menu("The target is", _TASKS, form, "task")
            w.menu("Test on", _SPLITS, form, "split")
            w.menu("The target's scale", _SCALES, form, "transform")
        w.tick("Only smooth models, as gradients need", form, "smooth")
        w.tick("Keep gross errors in the fit", form, "keep_outliers")
        w.tick(_CONSTANT_NOISE, form, "constant_noise")


def _sizes(form: w.Form, model: str) -> None:
    for name, label in size_boxes(model).items():
        w.box(label, form, name, "automatic")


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
        await asyncio.sleep(_TYPING_PAUSE)
        if text != form.get("formula", "") or not text.strip():
            return
        options = {"formula": text, "ignore": sheet.options.get("ignore")}
        options["target"] = None if "~" in text else sheet.options.get("target")
        task = await space.quick.start("reading.check_formula", sheet.rows.iloc[:0], options).wait()
        if text == form.get("formula") and not box.is_deleted:
            fault.text, found = task.problem, task.result
            understood.text = found["text"] if found else ""
            if found:
                form["parameters"] = found["parameters"][:_MOST_PARAMETERS]
                understood.text += f"\nParameters to fit: {', '.join(found['parameters'])}"

    def parameters() -> None:
        for name in form.get("parameters", ()):
            with w.fields().classes("parameter").props('role="group"') as row:
                row.props["aria-label"] = name
                w.tag("h3", name)
                for key, label in PARAMETER_BOXES.items():
                    w.box(label, form, f"{key} {name}")

    w.aside("Write the target, ~, and an expression. Names that are no columns are parameters.")
    box = w.box("Formula", form, "formula", f"{target} ~ a*{x} + b").classes("code")
    box.on_value_change(check)
    ui.timer(0, check, once=True)
    with w.line():
        w.aside("Named models:")
        for name, curve in MODELS.items():
            pick = partial(box.set_value, f"{target} ~ {name}({x})")
            w.button(name.replace("_", " "), pick).props("dense").classes("small").tooltip(curve)
    fault = w.problem()
    understood = ui.label().classes("understood").props('role="status"')
    with w.fields().classes("wide"):
        names = [each.name for each in sheet.columns[:_MOST_CHOICES] if each.role != "target"]
        w.menu(
            "Fit once for each", {"": "no: all rows together"} | {n: n for n in names}, form, "by"
        )
    w.tick("Resist outliers", form, "robust")
    w.tick("Keep gross errors in the fit", form, "keep_outliers")
    w.tick(_CONSTANT_NOISE, form, "constant_noise")
    with w.folded("Starting values and limits"):
        w.aside("None is needed. An empty box leaves the choice to the search.")
        w.when(lambda: form.get("parameters"), parameters)
