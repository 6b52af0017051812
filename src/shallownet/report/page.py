"""Filling the templates."""

from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from shallownet import __version__
from shallownet.files import PathLike, atomic_writer
from shallownet.report.figures import pictures, suitable
from shallownet.report.findings import Findings
from shallownet.report.profiler import MAX_NUMBERS, profiler_data
from shallownet.report.ranking import ranking
from shallownet.report.threshold import threshold_data
from shallownet.summary import leaderboard_table
from shallownet.text import MAX_TABLE_ROWS, TextTable


def write_report(path: PathLike, findings: Findings) -> None:
    """Write one HTML file, with the verdict, the figures and a live profiler, that needs no other.

    The page holds the model and shows up to 2,000 of the rows as points.
    """
    rises = ranking(findings)
    position = None if findings.curves is None else findings.curves.attrs.get("position")
    view = profiler_data(findings.model, findings.sample, rises, position)
    parameters = findings.parameters
    page = rendered(
        "report.html",
        findings=findings,
        model=findings.model,
        command=findings.command,
        summary=findings.summary,
        checks=findings.verdict and TextTable.of(findings.verdict.checks),
        parameters=None if parameters is None else TextTable.of(parameters, digits=7),
        effects=_effects_table(findings.effects),
        recovery=None if findings.recovery is None else TextTable.of(findings.recovery),
        leaderboard=leaderboard_table(findings.leaderboard, findings.classify),
        pictures=pictures(suitable(findings, rises)),
        views=view and [view],
        threshold=threshold_data(findings),
    )
    with atomic_writer(path) as file:
        file.write(page)


def _effects_table(effects: pd.DataFrame | None) -> TextTable | None:
    if effects is None or effects.empty:
        return None
    shown = effects if effects["aliases"].any() else effects.drop(columns="aliases")
    return TextTable.of(shown.reset_index())


def rendered(template: str, **values: Any) -> bytes:
    templates = Environment(
        loader=PackageLoader("shallownet.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    templates.globals.update(max_numbers=MAX_NUMBERS, max_notes=MAX_TABLE_ROWS, version=__version__)
    page = templates.get_template(template).render(**values)
    return page.encode(errors="replace")  # a file's name need not be valid Unicode
