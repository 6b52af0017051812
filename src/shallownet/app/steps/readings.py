"""Reading a calibration backwards: from a measured output to the input that gives it."""

from typing import Any

import pandas as pd

from shallownet.app import grids, typed
from shallownet.app import widgets as w
from shallownet.app.digits import with_errors
from shallownet.app.entries import KeptFit
from shallownet.app.questions import ask
from shallownet.app.steps.layout import table_for
from shallownet.app.transfers import table_downloads
from shallownet.app.workspace import Workspace
from shallownet.functions import Model
from shallownet.summary import Score
from shallownet.text import cell

_USE = "readings"
_MOST_INPUTS = 200


def read_back(space: Workspace, fit: KeptFit, model: Model) -> None:
    form = fit.form
    unknowns = {x.name: x.name for x in model.inputs[:_MOST_INPUTS] if not x.categories}
    is_curve = len(model.inputs) == 1
    if not unknowns:
        return

    def typed_question() -> tuple[Any, ...] | None:
        texts = form.get("reading", "").replace(";", " ").split()
        readings = [typed.number(text, model.decimal) for text in texts]
        return (fit.folder, readings, form.get("measured")) if readings else None

    def table_question() -> tuple[Any, ...] | None:
        if (table := fit.given.get(_USE)) is None:
            return None
        settings = {"solve_for": form.get("unknown"), "target": form.get("measured")}
        settings["by"] = form.get("sample", "").strip() or None
        return fit.folder, table.upload, dict(table.reading), settings

    def show_table(table: pd.DataFrame) -> None:
        grids.paged(table, digits=6, written=_rounded)
        table_downloads(space, table, "read_back")

    def show_limits(limits: Any) -> None:
        unit = model.inputs[0].unit
        w.scores(
            [
                Score(f"{cell(limits.lod, 2)} {unit}", f"limit of detection of {limits.name}"),
                Score(f"{cell(limits.loq, 2)} {unit}", "limit of quantification"),
                Score(cell(limits.blank_sd, 2), "standard deviation of a blank's reading"),
            ]
        )

    about = "From a measured output to the input that gives it, with its 95% interval."
    if not is_curve:
        about += " Give a table with the output and all the other inputs."
    with w.card("Read back", about):
        with w.fields().classes("wide"):
            if len(model.targets) > 1:
                w.menu("Measured", {name: name for name in model.targets}, form, "measured")
            if is_curve:
                w.box("Readings", form, "reading", "one or more, with blanks between")
            else:
                w.menu("Solve for", unknowns, form, "unknown")
        if is_curve:
            ask(space.quick, "using.invert_typed", fit.uses, typed_question, _show_typed)
        with w.folded("A table of readings") as more:
            table_for(space, fit.given, _USE, "Read these back")
            w.box("Average the readings that share", form, "sample", "a column's name").classes(
                "which"
            )
            ask(space.quick, "using.invert", fit.uses, table_question, show_table)
        more.props["open"] = _USE in fit.given
        if is_curve and model.uncertainty is not None:
            ask(
                space.quick,
                "using.detection_limits",
                fit.uses,
                lambda: (fit.folder, {"target": form.get("measured")}),
                show_limits,
                "Find the detection limits",
                main=False,
            )


def _show_typed(table: pd.DataFrame) -> None:
    grids.stacking(_rounded(table), digits=10).classes("read-back")


def _rounded(table: pd.DataFrame) -> pd.DataFrame:
    estimate, lower, upper = table.columns[-5:-2]
    errors = ((table[upper] - table[lower]) / 2).fillna(table[estimate].abs() / 10).tolist()
    shown = with_errors(table, [estimate, lower, upper], errors).drop(columns="solutions")
    return shown.rename(
        columns={
            estimate: estimate.replace("_estimated", ", read back"),
            lower: "95% from",
            upper: "to",
        }
    )
