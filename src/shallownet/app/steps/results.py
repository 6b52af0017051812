"""Step 3: the verdict and the decisions, the plots, and other fits to compare with."""

from functools import partial
from typing import Any

import pandas as pd
from nicegui import ui

from shallownet.app import grids, store
from shallownet.app import widgets as w
from shallownet.app.entries import KeptFit
from shallownet.app.prose import parts_of
from shallownet.app.records import FitRequest, Upload
from shallownet.app.steps.choices import refit_options
from shallownet.app.steps.fit import again, begin
from shallownet.app.steps.points import explorer
from shallownet.app.steps.rule import rule_card
from shallownet.app.terms import in_app_terms
from shallownet.app.transfers import drop_zone
from shallownet.app.workspace import Workspace
from shallownet.errors import InputError
from shallownet.functions import Model
from shallownet.summary import targets_text
from shallownet.tables.units import labelled
from shallownet.text import TextTable

_MOST_INPUTS = 100
_MOST_CATEGORIES = 12
_RECOVERY = "Each standard's mean reading, read back through the curve. Near 100% is good."
_FRONT = (
    "The best formula of each size. Its error is that of the same search on other rows, so it "
    "allows for the searching. Choose another by a click on its line."
)


def page(space: Workspace) -> None:
    if (fit := chosen(space)) is None:
        return
    result, model = fit.result, fit.model
    with ui.element("div").classes("beside"):
        _verdict(fit)
        if result.decisions:
            _decisions(space, fit)
    board = result.tables.get("leaderboard")
    if board is not None and "size" in board.header:
        _front(space, fit, board)
        board = None
    if "effects" in result.tables:
        with w.card("Effects"):
            grids.text_table(result.tables["effects"])
            w.aside(result.effects_text)
    if "recovery" in result.tables:
        with w.card("Recovery of the standards", _RECOVERY):
            grids.text_table(result.tables["recovery"])
            ui.link("Read your samples back", "/use")
    if model is not None and model.classes is not None and model.probabilities:
        rule_card(space, fit, model)
    if model is not None and fit.request is not None:
        explorer(space, fit, model)
    if fit.has(store.REPORT):
        with w.card():
            w.embedded(f"/fits/{fit.folder.name}", "Profiler and figures")
    _comparison(space, fit)
    _description(fit, board)
    if model is not None:
        _refit(space, fit, model)


def chosen(space: Workspace) -> KeptFit | None:
    """The fit that this page is about, with a menu of the others. None if there is none yet."""
    if (fit := space.chosen) is None:
        w.nothing_yet("There is no model yet.", "Fit one", "/fit" if space.table else "/")
        return None
    if len(fits := space.fits) == 1:
        w.aside(fit.title).classes("which")
    else:
        titles = {j: other.title for j, other in enumerate(fits)}
        menu = ui.select(titles, label="Model shown", value=fits.index(fit)).classes("which")
        menu.props("outlined dense").on_value_change(lambda e: _show(space, fits[e.value]))
    try:
        _ = fit.model
    except InputError as error:
        w.problem(str(error))
        return None
    return fit


def _show(space: Workspace, fit: KeptFit) -> None:
    space.chosen = fit
    ui.navigate.reload()


def _verdict(fit: KeptFit) -> None:
    result, claim = fit.result, fit.result.claim
    with w.card() as card:
        card.classes("verdict").props["data-label"] = claim.label
        w.tag("h2", claim.label.capitalize())
        if result.formula:
            w.tag("pre", result.formula)
        for line in claim.explanation.splitlines():
            ui.label(in_app_terms(line))
        w.scores(claim.scores)
        for table in filter(None, [*claim.tables, result.tables.get("parameters")]):
            grids.text_table(table)
        for remark in claim.remarks:
            w.aside(in_app_terms(remark))
        if result.interrupted:
            w.aside("The fit was stopped early, and this is the best model that it had found.")
        if "checks" in result.tables:
            with w.folded("What was checked"):
                grids.text_table(result.tables["checks"])


def _decisions(space: Workspace, fit: KeptFit) -> None:
    with w.card("Decided for you", "Undoing one makes a new fit, and keeps this one.") as card:
        card.classes("decisions")
        for decision in fit.result.decisions:
            with ui.element("div").classes("decision").props('role="group"') as item:
                item.props["aria-label"] = decision.action
                with ui.element("div"):
                    ui.label(in_app_terms(decision.action))
                    w.aside(in_app_terms(decision.evidence))
                if decision.undo:
                    w.small_button("Undo", partial(again, space, fit, decision.undo))


def _front(space: Workspace, fit: KeptFit, board: TextTable) -> None:
    def choose(event: Any) -> None:
        row = board.rows[event.args[1]["id"]]
        if "chosen" not in row:
            again(space, fit, {"size": int(row[board.header.index("size")])})

    with w.card("From short to accurate", _FRONT):
        table = grids.text_table(board).classes("pickable front")
        table.on("rowClick", choose, [[], ["id"], []])


def _description(fit: KeptFit, board: TextTable | None) -> None:
    def is_new(part: str | TextTable) -> bool:
        """Whether the cards above lack it."""
        if isinstance(part, str):
            is_heading = part.startswith("Effects on ") and "effects" in result.tables
            return not is_heading and part != result.formula and part not in result.effects_text
        if part.header[0] == "parameter":
            return "parameters" not in result.tables
        return not ("effects" in result.tables and "F" in part.header)

    result = fit.result
    with w.card("The model"):
        grids.prose(list(filter(is_new, parts_of(result.description))))
        if fit.request is None and fit.model is not None:
            ui.label(f"It predicts {targets_text(fit.model)} from these inputs.")
            grids.stacking(_ranges(fit.model))
        if board is not None:
            w.tag("h3", "Models compared")
            grids.text_table(board)
        if result.notes:
            w.tag("h3", "What was done to the data")
            w.notes(result.notes)


def _ranges(model: Model) -> pd.DataFrame:
    rows = []
    for column in (model.dynamics.inputs if model.dynamics else model.inputs)[:_MOST_INPUTS]:
        span = "" if None in (column.low, column.high) else f"{column.low:g} to {column.high:g}"
        if column.categories:
            more = ", …" if len(column.categories) > _MOST_CATEGORIES else ""
            span = ", ".join(column.categories[:_MOST_CATEGORIES]) + more
        rows.append((labelled(column.name, column.unit), span))
    return pd.DataFrame(rows, columns=["input", "trained on"])


def _comparison(space: Workspace, shown: KeptFit) -> None:
    def row(fit: KeptFit) -> dict[str, object]:
        result, record = fit.result, fit.record
        title = f"{record.number}. {record.name}" if record.name else str(record.number)
        return {
            "fit": f"{title} (shown)" if fit is shown else title,
            "held-out error": result.claim.error,
            "verdict": result.claim.label,
            "model": result.formula or result.kind,
            "tested on": result.claim.tested_on,
            "file": record.file,
            "rows": result.n_rows or "",
            "left out": len(fit.excluded) + len(result.set_aside) or "",
        }

    about = (
        "These have the same target. Errors compare only for the same kind of test. Leaving out "
        "the rows that fit worst lowers the error, whether or not the model is better."
    )
    fits = [fit for fit in space.fits if fit.result.target == shown.result.target]
    if len(fits) < 2:
        return
    with w.card("Compare fits", about):
        table = grids.stacking(pd.DataFrame(map(row, fits), dtype=object)).classes("pickable")
        table.on("rowClick", lambda e: _show(space, fits[e.args[1]["id"]]), [[], ["id"], []])


def _refit(space: Workspace, fit: KeptFit, model: Model) -> None:
    table, needs_names = space.table, model.recipe is None and not model.by_name

    def on_file(data: Upload, options: dict[str, Any] | None = None) -> None:
        begin(space, fit, FitRequest(data, options or {}, fit.origin, fit.folder / store.MODEL))

    def on_table() -> None:
        assert table is not None
        try:
            on_file(table.upload, refit_options(table, needs_names))
        except InputError as error:
            refusal.text = in_app_terms(str(error))

    about = (
        "Fit a new table with the same targets, inputs and options."
        if model.recipe
        else "Train this network further on a table, starting from its weights."
    )
    with w.card("Refit", f"{about} To choose how it is read, give it under Data first."):
        drop_zone(space, "Choose a table", "or drop it here", on_file)
        if table is not None:
            w.button(f"Refit on {table.upload.name}", on_table).classes("alone")
        refusal = w.problem()
