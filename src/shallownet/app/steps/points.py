"""Plots of a fit's rows, the row behind each point, and leaving rows out."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from nicegui import events, ui

from shallownet.app import charts, grids
from shallownet.app import widgets as w
from shallownet.app.workspace import KeptFit, Workspace
from shallownet.functions import Model
from shallownet.summary import target_units
from shallownet.tables.cells import counted
from shallownet.tables.units import labelled

_LISTED, _MOST_PICKED, _MOST_CLASSES = 6, 50, 40


def explorer(space: Workspace, fit: KeptFit, model: Model, points: pd.DataFrame) -> None:
    names = list(map(labelled, model.targets, target_units(model)))

    def draw() -> None:
        k = fit.form.get("plotted", 0)
        _Explorer(space, fit, points.iloc[:, 2 * k], points.iloc[:, 2 * k + 1]).draw(k, names[k])

    with w.card("Plots"):
        if len(names) > 1:
            w.menu("Target", dict(enumerate(names)), fit.form, "plotted").classes("which")
        w.when(lambda: fit.form.get("plotted"), draw)


class _Explorer:
    """For one target. Rows are counted from 1 here, as on the page."""

    def __init__(
        self, space: Workspace, fit: KeptFit, actual: pd.Series, predicted: pd.Series
    ) -> None:
        self._space, self._fit, self._actual, self._predicted = space, fit, actual, predicted
        classify = fit.outcome.confusion is not None
        errors = (actual != predicted if classify else (actual - predicted).abs()).astype(float)
        worst = errors[errors > 0].sort_values(ascending=False, kind="stable").index.unique()
        self._worst: list[int] = (worst[:_LISTED] + 1).tolist()
        self._picked: list[int] = []
        self._scatters: list[ui.echart] = []

    def draw(self, k: int, name: str) -> None:
        outcome, actual, predicted = self._fit.outcome, self._actual, self._predicted
        rows = "held-out rows" if outcome.held_out else "the fitted rows"
        with ui.element("div").classes("charts"):
            if (counts := outcome.confusion) is not None:
                counts = counts.iloc[:_MOST_CLASSES, :_MOST_CLASSES]
                about = f"Classes of {rows}. Click a cell for its rows."
                charts.chart(charts.confusion(counts), about, self._cell_picker(counts))
            elif not outcome.has_profiler:
                about = "The free run on held-out rows. Click a point for its row."
                charts.chart(charts.free_run(actual, predicted, name), about, self._pick_point)
            else:
                plots = {
                    f"Predictions for {rows}. Click a point for its row.": charts.scatter(
                        actual, predicted, (f"actual {name}", "predicted"), "diagonal"
                    ),
                    "Residuals. A trend is something that the model misses.": charts.scatter(
                        predicted, actual - predicted, (f"predicted {name}", "residual"), "zero"
                    ),
                }
                plots = self._curve(name) | plots
                self._scatters = [
                    charts.chart(o, text, self._pick_point) for text, o in plots.items()
                ]
            if outcome.importance:
                about = "How much the model relies on each input."
                charts.chart(charts.bars(outcome.importance[k]), about)
        self._redraw = w.when(lambda: self._picked, self._list)
        w.when(lambda: set(self._fit.marked), self._actions)

    def _curve(self, name: str) -> dict[str, charts.Options]:
        outcome = self._fit.outcome
        if outcome.curve is None or outcome.model is None or outcome.rows is None:
            return {}
        (variable,) = outcome.model.inputs
        x = pd.Series(variable.numbers(outcome.rows[variable.name]), outcome.rows.index)
        names = labelled(variable.name, variable.unit), name
        points = charts.scatter(x.loc[self._actual.index], self._actual, names, guide="")
        band = ", with limits for 95% of new observations" * (outcome.curve.shape[1] > 1)
        return {f"The fitted curve{band}.": charts.under_points(points, outcome.curve)}

    def _pick_point(self, point: list[Any]) -> None:
        self._picked = [int(point[2])]
        self._redraw()

    def _cell_picker(self, counts: pd.DataFrame) -> Callable[[list[Any]], None]:
        def pick(cell: list[Any]) -> None:
            across, down = counts.columns[cell[0]], counts.index[cell[1]]
            inside = (self._actual == down) & (self._predicted == across)
            self._picked = (inside.index[inside].unique()[:_MOST_PICKED] + 1).tolist()
            self._redraw()

        return pick

    def _list(self) -> None:
        fit, table = self._fit, self._fit.outcome.rows
        assert table is not None
        marked = sorted(row for row in fit.marked if row - 1 in table.index)
        rows = list(dict.fromkeys([*(self._picked or self._worst), *marked]))
        if not rows:
            return
        index, first = np.array(rows) - 1, ~self._actual.index.duplicated()
        listed = grids.numbered(table.loc[index])
        for j, (name, values) in enumerate(
            {"actual": self._actual, "predicted": self._predicted}.items()
        ):
            cells = values[first].loc[index]
            if fit.outcome.confusion is None:
                cells = cells.map(lambda value: float(grids.cell(value, 6)))
            listed.insert(j + 1, name, cells.to_numpy(), allow_duplicates=True)

        def select(event: events.TableSelectionEventArguments) -> None:
            fit.marked = fit.marked - set(rows) | {rows[each["id"]] for each in event.selection}

        with w.line():
            w.tag("h3", "The rows that you picked" if self._picked else "The largest errors")
            w.aside("Tick those that are known to be wrong, to fit without them.")
        shown = grids.table(listed, digits=10, selection="multiple").classes("listed")
        shown.selected = [each for each in shown.rows if rows[each["id"]] in fit.marked]
        shown.on_select(select)
        self._highlight()

    def _highlight(self) -> None:
        for chart in self._scatters:
            charts.mark(chart, self._fit.marked | set(self._picked))

    def _actions(self) -> None:
        fit = self._fit
        self._highlight()
        with w.line():
            if fit.marked != fit.excluded:
                text = f"Refit without {counted(len(fit.marked), 'row')}"
                w.button(text, lambda: self._refit(fit.marked), main=True)
            if fit.excluded:
                w.button("Refit with all rows", lambda: self._refit(set()))
                w.aside(f"Rows left out of this fit: {', '.join(map(str, sorted(fit.excluded)))}.")

    def _refit(self, without: set[int]) -> None:
        request = self._fit.request
        assert request is not None
        options = request.options | {"exclude_rows": sorted(without)}
        self._space.fit(replace(request, options=options), self._fit.outcome.confusion is not None)
        ui.navigate.to("/fit")
