"""Step 5: take the model, its report and its exports away, with the way to repeat the fit."""

from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import Any

from nicegui import ui

from shallownet.app import widgets as w
from shallownet.app.steps.results import chosen
from shallownet.app.transfers import downloads
from shallownet.app.workspace import KeptFit, Workspace
from shallownet.formats.export.accuracy import AMPLE_BYTES
from shallownet.functions import Model

_EXPORTS = {
    ".xlsx": ("Excel workbook", "Formulas in cells, with no macros"),
    ".py": ("Python", "One file that needs no shallownet"),
    ".m": ("MATLAB or Octave", "One function that needs no toolbox"),
    ".c": ("C", "Source and header, for firmware too"),
    ".onnx": ("ONNX", "For any ONNX runtime"),
}
_NOT_FOR_FLOATS = {"formula", "dynamic", "max_bytes"}  # options of a fit that can't gain by it


def page(space: Workspace) -> None:
    if (fit := chosen(space)) is None:
        return
    _results(space, fit)
    if fit.outcome.model is not None:
        _exports(space, fit, fit.outcome.model)
    if fit.outcome.command:
        _repeating(fit)


def _results(space: Workspace, fit: KeptFit) -> None:
    outcome, stem = fit.outcome, PurePath(fit.source.name).stem
    fitted, single = fit.request is not None, outcome.model is not None
    files: list[tuple[bool, str, str, str, tuple[Any, ...]]] = [
        (single, "Model", ".json", "To open here again, or to use from Python", ()),
        (fitted, "Report", ".html", "One page that works offline, to send on", ()),
        (
            fitted and single,
            "Predictions",
            ".xlsx",
            "The table, with the model's values",
            (fit.source,),
        ),
        (outcome.held_out, "Held out", ".csv", "The predictions behind the error", ()),
        ("Parameters" in outcome.tables, "Parameters", ".csv", "With their standard errors", ()),
    ]
    with w.card("Results"):
        download = downloads()
        with ui.element("div").classes("files"):
            for _, title, suffix, about, more in (each for each in files if each[0]):
                kind = title.lower().replace(" ", "_")
                make = partial(space.make_file, f"{kind}_file", suffix, fit.stored, *more)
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
        return space.make_file("export_file", "", fit.stored, suffix, options)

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
        _fitting_for_floats(space, fit, model)


def _fitting_for_floats(space: Workspace, fit: KeptFit, model: Model) -> None:
    """The way out when single precision is refused, for the fits that choose their own model."""
    request = fit.request
    if request is None or request.earlier or request.options.keys() & _NOT_FOR_FLOATS:
        return

    def start() -> None:
        options = request.options | {"max_bytes": AMPLE_BYTES}
        space.fit(replace(request, options=options), model.classes is not None)
        ui.navigate.to("/fit")

    w.button("Fit again for single precision", start).classes("alone")
    w.aside(
        "Some models lose too many digits in it, and are refused. This fit keeps to the others."
    )


def _repeating(fit: KeptFit) -> None:
    outcome, source = fit.outcome, fit.source
    about = f"Run either in the folder that holds {source.name}."
    if outcome.interrupted:
        about += " This fit was stopped early. These run it to its end, so their model may differ."
    elif fit.request is not None and fit.request.options.get("max_time"):
        about += " With a time limit, the result depends on the computer's speed."
    with w.card("Repeat this fit", about):
        for title, text in ("Command", outcome.command), ("Python", outcome.code):
            with w.line().classes("apart"):
                w.tag("h3", title)
                copy = w.button(
                    f"Copy the {title.replace('Command', 'command')}", partial(_copy, text)
                )
                copy.props("dense").classes("small")
            w.tag("pre", text.strip()).classes("wrapped").props["aria-label"] = title
        fetch = partial(ui.download.file, source.path, source.name)
        w.button(f"Download {source.name}", fetch).classes("alone")


def _copy(text: str) -> None:
    ui.clipboard.write(text)
    ui.notify("Copied.")
