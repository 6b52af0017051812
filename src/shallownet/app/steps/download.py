"""Step 5: take the model, its report and its exports away, with the way to repeat the fit."""

from functools import partial
from pathlib import PurePath
from typing import Any

from nicegui import ui

from shallownet.app import store, typed
from shallownet.app import widgets as w
from shallownet.app.entries import KeptFit
from shallownet.app.questions import ask
from shallownet.app.steps.fit import again
from shallownet.app.steps.results import chosen
from shallownet.app.transfers import downloads
from shallownet.app.workspace import Workspace
from shallownet.errors import InputError
from shallownet.formats.export.accuracy import AMPLE_BYTES
from shallownet.functions import Model
from shallownet.summary import Score

_EXPORTS = {
    ".xlsx": ("Excel workbook", "Formulas in cells, with no macros"),
    ".py": ("Python", "One file that needs no shallownet"),
    ".m": ("MATLAB or Octave", "One function that needs no toolbox"),
    ".c": ("C", "Source and header, for firmware too"),
    ".onnx": ("ONNX", "For any ONNX runtime"),
}


def page(space: Workspace) -> None:
    if (fit := chosen(space)) is None:
        return
    _results(space, fit)
    if fit.model is not None:
        _exports(space, fit, fit.model)
        _budget(space, fit)
    if fit.result.code:
        _repeating(fit)


def _results(space: Workspace, fit: KeptFit) -> None:
    stem = PurePath(fit.record.file).stem
    fitted, single = fit.request is not None, fit.model is not None
    has_report = fitted and fit.has(store.REPORT)
    files = [
        (single, "Model", ".json", "To open here again, or to use from Python"),
        (has_report, "Report", ".html", "One page that works offline, to send on"),
        (fitted and single, "Predictions", ".xlsx", "The table, with the model's values"),
        (fit.has(store.HELD_OUT), "Held out", ".csv", "The predictions behind the error"),
        (fit.has(store.PARAMETERS), "Parameters", ".csv", "With all their digits"),
    ]
    with w.card("Results"):
        download = downloads()
        with ui.element("div").classes("files"):
            for _, title, suffix, about in (file for file in files if file[0]):
                kind = title.lower().replace(" ", "_")
                make = partial(space.make_file, f"{kind}_file", suffix, fit.folder)
                with ui.element("div"):
                    download(title, f"{stem}_{kind}{suffix}", make)
                    w.aside(about)


def _exports(space: Workspace, fit: KeptFit, model: Model) -> None:
    form = fit.form

    def export(suffix: str) -> Any:
        options = {
            "interval": 0.95 if form.get("intervals") else None,
            "single": form.get("single", False) and suffix in (".c", ".onnx"),
            "gradient": form.get("gradient", False) and suffix == ".c",
        }
        return space.make_file("export_file", "", fit.folder, suffix, options)

    with w.card("Exports", "Each predicts in your units, without shallownet."):
        download = downloads()
        with ui.element("div").classes("files"):
            for suffix, (title, about) in _EXPORTS.items():
                with ui.element("div"):
                    download(title, f"model{suffix.replace('.c', '.zip')}", partial(export, suffix))
                    w.aside(about)
        if model.uncertainty is not None and model.dynamics is None:
            w.tick("With 95% intervals, and flags for inputs out of range", form, "intervals")
        w.tick("In single precision (C and ONNX)", form, "single")
        if model.dynamics is None and model.function.smooth:
            w.tick("With the gradient (C)", form, "gradient")


def _budget(space: Workspace, fit: KeptFit) -> None:
    """Only a fit that chooses its own model can keep to one."""
    options = fit.record.options
    if options is None or fit.record.origin or options.keys() & {"formula", "dynamic"}:
        return
    if options.get("model") == "equation":
        return

    def show(size: int) -> None:
        figures = [Score(f"{size:,} bytes", "for this model's numbers, in single precision")]
        if "max_bytes" in options:
            figures.append(Score(f"{options['max_bytes']:,} bytes", "was its budget"))
        w.scores(figures)

    def start() -> None:
        try:
            budget = typed.optional(fit.form.get("budget"), "Budget in bytes", whole=True)
        except InputError as error:
            refusal.text = str(error)
            return
        again(space, fit, {"max_bytes": AMPLE_BYTES if budget is None else budget})

    about = (
        "A fit within a budget keeps to models that are small enough, and that stay accurate in "
        "single precision."
    )
    with w.card("For a small device", about):
        ask(space.quick, "using.size_in_bytes", fit.uses, lambda: (fit.folder,), show)
        with w.line():
            box = w.box("Budget in bytes", fit.form, "budget", str(AMPLE_BYTES))
            w.button("Fit within this budget", start)
        refusal = w.problem()
        box.on_value_change(lambda: refusal.set_text(""))


def _repeating(fit: KeptFit) -> None:
    outcome, source = fit.result, fit.source
    about = f"Run either in the folder that holds {source.name}. It saves the result there."
    if outcome.interrupted:
        about += " This fit was stopped early. These run it to its end, so their model may differ."
    elif fit.request is not None and fit.request.options.get("max_time"):
        about += " With a time limit, the result depends on the computer's speed."
    with w.card("Repeat this fit", about):
        for title, text in ("Command", outcome.command), ("Python", outcome.code):
            if not text:
                continue
            with w.line().classes("apart"):
                w.tag("h3", title)
                w.small_button(
                    f"Copy the {title.replace('Command', 'command')}", partial(_copy, text)
                )
            w.tag("pre", text.strip()).classes("wrapped").props["aria-label"] = title
        fetch = partial(ui.download.file, source.path, source.name)
        w.button(f"Download {source.name}", fetch).classes("alone")


def _copy(text: str) -> None:
    ui.clipboard.write(text)
    ui.notify("Copied.")
