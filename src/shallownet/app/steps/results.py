"""Step 3: the verdict, the profiler and the plots, and other fits to compare with."""

from collections.abc import Callable
from functools import partial

import pandas as pd
from nicegui import ui

from shallownet.app import grids
from shallownet.app import widgets as w
from shallownet.app.records import FitRequest, FitResult, Upload
from shallownet.app.steps.choices import refit_options
from shallownet.app.steps.points import explorer
from shallownet.app.terms import in_app_terms
from shallownet.app.transfers import drop_zone
from shallownet.app.workspace import KeptFit, Workspace
from shallownet.errors import InputError
from shallownet.workflow.wording import question_text

_NO_ERROR = "The file holds no error. Evaluate the model on a table."
_BY_GROUPS = "Each group has its own fit. No rows were held out."


def page(space: Workspace) -> None:
    if (fit := chosen(space)) is None:
        return
    outcome = fit.outcome
    _verdict(outcome)
    if outcome.page:
        with w.card():
            w.embedded(f"/fits/{fit.number}", "Profiler" if outcome.has_profiler else "Report")
    if outcome.points is not None and outcome.model is not None:
        explorer(space, fit, outcome.model, outcome.points)
    if len(space.fits) > 1:
        _comparison(space, fit)
    with w.card("The model"):
        w.tag("pre", outcome.summary)
        if outcome.leaderboard is not None:
            w.tag("h3", "Models compared")
            grids.stacking(outcome.leaderboard.frame())
        if outcome.notes:
            w.tag("h3", "What was done to the data")
            w.notes(outcome.notes)
    if outcome.model is not None:
        _refit(space, fit)


def chosen(space: Workspace) -> KeptFit | None:
    """The fit that this page is about, with a menu of the others. None if there is none yet."""
    if (fit := space.chosen) is None:
        w.nothing_yet("There is no model yet.", "Fit one", "/fit" if space.table else "/")
        return None
    titles = {each.number: each.title for each in space.fits}
    if len(titles) == 1:
        w.aside(fit.title).classes("which")
    else:
        menu = ui.select(titles, label="Model shown", value=fit.number).classes("which")
        menu.props("outlined dense").on_value_change(lambda event: _show(space, event.value))
    return fit


def _show(space: Workspace, number: int) -> None:
    space.chosen = next(each for each in space.fits if each.number == number)
    ui.navigate.reload()


def _verdict(outcome: FitResult) -> None:
    claim = outcome.claim
    with w.card() as card:
        card.classes("verdict").props["data-label"] = (
            claim and claim.claim.verdict
        ) or outcome.verdict
        w.tag("h2", outcome.verdict.capitalize())
        if outcome.formula:
            w.tag("pre", outcome.formula)
        untested = _NO_ERROR if outcome.model else _BY_GROUPS
        for line in claim.explanation.splitlines() if claim else [untested]:
            ui.label(in_app_terms(line))
        with ui.element("div").classes("scores"):
            for value, meaning in outcome.scores or (claim.scores if claim else ()):
                with ui.element("div"):
                    w.tag("strong", value)
                    w.aside(meaning)
        if claim and claim.by_target:
            grids.stacking(claim.by_target.frame())
        for table in outcome.tables.values():
            grids.stacking(table.head(200), digits=7)
        if claim and claim.question:
            w.aside(claim.question)
        if outcome.interrupted:
            w.aside("The fit was stopped early, and this is the best model that it had found.")
        if claim and claim.decisions:
            w.tag("h3", "Decided for you")
            w.notes([f"{text} To undo: {undo}" for text, undo in claim.decisions])
        if outcome.checks is not None:
            with ui.expansion("What was checked"):
                grids.stacking(outcome.checks.assign(text=outcome.checks.text.map(in_app_terms)))


def _comparison(space: Workspace, shown: KeptFit) -> None:
    def row(fit: KeptFit) -> dict[str, object]:
        outcome = fit.outcome
        claim = outcome.model and outcome.model.assessment
        return {
            "fit": f"{fit.number}{' (shown)' * (fit is shown)}",
            "held-out error": outcome.error,
            "verdict": outcome.verdict,
            "model": outcome.formula or outcome.name,
            "target": outcome.target,
            "tested on": question_text(claim.question) if claim else "",
            "file": fit.source.name,
            "rows": outcome.n_rows or "",
            "left out": len(fit.excluded) or "",
        }

    about = (
        "Errors compare only for the same target, rows and kind of test. Leaving out the rows "
        "that fit worst lowers the error, whether or not the model is better."
    )
    with w.card("Compare fits", about):
        fits = list(space.fits)
        table = grids.stacking(pd.DataFrame(map(row, fits), dtype=object)).classes("pickable")
        table.on("rowClick", lambda e: _show(space, fits[e.args[1]["id"]].number), [[], ["id"], []])


def _refit(space: Workspace, fit: KeptFit) -> None:
    model, table = fit.outcome.model, space.table
    assert model is not None
    needs_names = model.recipe is None and not model.by_name

    def begin(data: Upload, options: Callable[[], dict[str, object]] = dict) -> None:
        try:
            request = FitRequest(data, options(), fit.origin, fit.stored, fit.naming)
        except InputError as error:
            refusal.text = str(error)
            return
        space.fit(request, model.classes is not None)
        ui.navigate.to("/fit")

    about = (
        "Fit a new table with the same targets, inputs and options."
        if model.recipe
        else "Train this network further on a table, starting from its weights."
    )
    with w.card("Refit", about):
        drop_zone(space, "Choose a table", "or drop it here", begin)
        if table is not None and table.upload is not fit.source:
            options = partial(refit_options, table, needs_names)
            text = f"Refit on {table.upload.name}"
            w.button(text, lambda: begin(table.upload, options)).classes("alone")
        refusal = w.problem()
