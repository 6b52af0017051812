"""The report of a formula that was fitted to each group on its own."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from shallownet.files import PathLike, atomic_writer
from shallownet.plots import style
from shallownet.plots.grids import span
from shallownet.report.figures import Choice, pictures, suitable
from shallownet.report.findings import Findings
from shallownet.report.page import rendered
from shallownet.report.profiler import profiler_data
from shallownet.tables.units import labelled
from shallownet.text import MAX_TABLE_ROWS, TextTable

_MAX_PICTURES = 12


def write_groups_report(
    path: PathLike,
    groups: Mapping[str, Findings],
    parameters: pd.DataFrame,
    *,
    by: str,
    notes: Sequence[str],
) -> None:
    """The groups' parameters, curves and profilers. The first one gives the page its heading."""
    first, shown = next(iter(groups.values())), list(groups.items())[:MAX_TABLE_ROWS]
    views = [(label, profiler_data(each.model, each.sample)) for label, each in shown]
    errors = {
        by: list(groups),
        "rows": [len(each.y) for each in groups.values()],
        "residual standard deviation": [each.residual_deviation for each in groups.values()],
    }
    page = rendered(
        "groups.html",
        target=first.model.targets[0],
        by=by,
        formula=first.formula,
        source=first.source,
        command=first.command,
        notes=notes,
        n_groups=len(groups),
        parameters=TextTable.of(parameters, digits=7),
        errors=TextTable.of(pd.DataFrame(errors)),
        views=[view | {"name": label} for label, view in views if view],
        pictures=pictures(_choices(dict(shown[:_MAX_PICTURES]))),
        max_pictures=_MAX_PICTURES,
    )
    with atomic_writer(path) as file:
        file.write(page)


def _choices(groups: Mapping[str, Findings]) -> Iterator[Choice]:
    inputs = next(iter(groups.values())).model.inputs
    if len(inputs) == 1 and not inputs[0].categories:
        yield "Each group's data and curve.", partial(_curves, groups)
    for label, findings in groups.items():
        caption, draw = next(suitable(findings, None))
        yield f"{label}: {caption}", draw


def _curves(groups: Mapping[str, Findings], ax: Axes) -> Axes:
    entries = {}
    for i, (label, findings) in enumerate(groups.items()):
        (x, y), color = findings.sample, style.COLORS[i % len(style.COLORS)]
        grid, marker = span(x, 0, 200), style.MARKERS[i % len(style.MARKERS)]
        ax.plot(grid, np.ravel(findings.model.predict(grid[:, None])), color=color)
        entries[label] = ax.scatter(x[:, 0], y, color=color, marker=marker, **style.dots(len(y)))
    style.legend(ax, dict(entries), ncols=1 + len(entries) // 7)
    (variable,) = findings.model.inputs
    return style.label(ax, labelled(variable.name, variable.unit), findings.target_labels[0])
