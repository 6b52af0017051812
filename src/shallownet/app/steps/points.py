"""Plots of a fit's rows, the row behind each point, and leaving rows out or putting them back."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from nicegui import events, ui

from shallownet.app import charts, grids, typed
from shallownet.app import widgets as w
from shallownet.app.digits import to_error
from shallownet.app.entries import KeptFit
from shallownet.app.questions import ask
from shallownet.app.records import FITTED, HELD, LEFT_OUT, SET_ASIDE, FitRows
from shallownet.app.steps.curves import run_plot
from shallownet.app.steps.fit import again
from shallownet.app.steps.shares import explanation
from shallownet.app.workspace import Workspace
from shallownet.errors import InputError
from shallownet.functions import Model
from shallownet.summary import class_labels, target_units
from shallownet.tables.cells import counted, listed
from shallownet.tables.dates import times_of
from shallownet.tables.units import labelled

_LARGEST_ERRORS = 6
_MOST_CLASSES = 40
_MOST_COLUMNS = 200  # in a menu
_PAGE = 10  # rows
_PREDICTION, _ROW_NUMBER = -2, -1  # in the menu of what to plot against, beside columns' positions
_ABOUT = (
    "Every row is here. Held-out rows are predicted by fits that did not see them, and the others "
    "by the final model. Click a point for its row. To zoom, press the icon at a plot's corner "
    "and drag. A click on a legend hides that kind of row."
)


def explorer(space: Workspace, fit: KeptFit, model: Model) -> None:
    names = list(map(labelled, model.targets, target_units(model)))

    def show(rows: FitRows) -> None:
        def draw() -> None:
            k = fit.form.get("plotted", 0)
            _Explorer(space, fit, model, rows, k, names[k]).draw()

        if len(names) > 1 and model.positions is None:
            w.menu("Target", dict(enumerate(names)), fit.form, "plotted").classes("which")
        w.when(lambda: fit.form.get("plotted"), draw)

    for other in space.fits:  # only one table at a time is held in memory
        if other is not fit:
            other.uses.pop("stored.rows", None)
    with w.card("Rows", _ABOUT):
        ask(space.quick, "stored.rows", fit.uses, lambda: (fit.folder,), show)


class _Explorer:
    """For the k-th target. Rows are counted from 1 here, as on the page."""

    def __init__(
        self, space: Workspace, fit: KeptFit, model: Model, rows: FitRows, k: int, name: str
    ) -> None:
        self._space, self._fit, self._model, self._rows = space, fit, model, rows
        self._k, self._name = k, name
        self._actual, self._predicted = rows.actual.iloc[:, k], rows.predicted.iloc[:, k]
        if model.positions is not None:
            self._errors = ((rows.actual - rows.predicted) ** 2).mean(axis=1) ** 0.5
            self._misfit, self._measure = self._errors, "RMSE along the row's curve"
        elif model.classes is None:
            self._misfit, self._measure = self._actual - self._predicted, "residual"
            self._errors = self._misfit.abs()
        else:
            is_right = (self._actual == self._predicted).astype(float).where(self._actual.notna())
            self._misfit, self._measure = is_right, "1 if its class is predicted"
            if rows.chance is not None:
                self._misfit, self._measure = rows.chance, "probability of its own class"
            self._errors = 1 - self._misfit
        self._picked: list[int] = []
        self._scatters: dict[str, charts.Scatter] = {}

    def draw(self) -> None:
        form, model = self._fit.form, self._model
        choices = {_PREDICTION: "the prediction", _ROW_NUMBER: "the row number"}
        if model.classes is not None:
            choices = dict(reversed(choices.items()))
        elif model.positions is not None:
            del choices[_PREDICTION]
        choices |= dict(enumerate(self._rows.table.columns[:_MOST_COLUMNS]))
        with w.line():
            title = "Residuals against" if model.classes is None else "Rows against"
            menu = w.menu(title, choices, form, "against").classes("menu")
            finder = ui.input("Find a row by its number").props("outlined dense stack-label")
            finder.on_value_change(partial(self._find, finder))
        with ui.element("div").classes("charts"):
            if model.classes is not None:
                self._confusion()
            elif model.positions is not None:
                w.when(lambda: self._picked, self._whole_curve)
            elif model.dynamics is not None:
                self._free_run()
            else:
                self._curve()
                about = "A perfect fit lies on the line."
                titles = f"actual {self._name}", "predicted"
                self._plot("fit", self._actual, self._predicted, titles, about, guide="diagonal")
            menu.on_value_change(w.when(lambda: form["against"], self._residuals))
        self._redraw = w.when(lambda: self._picked, self._list)
        w.when(lambda: set(self._fit.marked), self._actions)

    def _plot(
        self, key: str, x: Any, y: pd.Series, titles: tuple[str, str], about: str, **more: Any
    ) -> None:
        points = pd.DataFrame({"x": x, "y": y, "kind": self._rows.part})
        self._scatters[key] = charts.Scatter(
            points, titles, about, clicked=lambda row: self._pick([row]), **more
        )

    def _curve(self) -> None:
        if (curve := self._rows.curve) is None:
            return
        (variable,) = self._model.inputs
        x = pd.to_numeric(self._rows.table.get(variable.name), errors="coerce")
        band = ", with limits for 95% of new observations" if curve.shape[1] > 1 else ""
        titles = labelled(variable.name, variable.unit), self._name
        self._plot("curve", x, self._actual, titles, f"The fitted curve{band}.", lines=curve)

    def _whole_curve(self) -> None:
        row = self._picked[0] if self._picked else self._errors.idxmax() + 1
        which = f"Row {row}" if self._picked else f"Row {row}, which has the largest error"
        about = f"{which}: its measurements, and the prediction as a line."
        predicted = self._rows.predicted.loc[row - 1].to_frame()
        run_plot(self._model, predicted, self._rows.actual.loc[row - 1], about)

    def _free_run(self) -> None:
        numbers = self._actual.index + 1
        run = self._predicted.set_axis(numbers).to_frame()
        about = "The measurements, and the model's free run as a line."
        self._plot("run", numbers, self._actual, ("row", self._name), about, lines=run)

    def _residuals(self) -> None:
        j, table = self._fit.form["against"], self._rows.table
        if j == _PREDICTION:
            x, title = self._predicted, f"predicted {self._name}"
        elif j == _ROW_NUMBER:
            x, title = table.index + 1, "row"
        else:
            x, title = table.iloc[:, j], table.columns[j]
            if x.dtype.kind == "O":
                with suppress(InputError):
                    x = times_of(table, title)
        about, guide = "A trend is something that the model misses.", "zero"
        if self._model.classes is not None:
            about, guide = "Rows that lie low are the ones that it gets wrong.", ""
        elif self._model.positions is not None:
            about, guide = "Each point is one curve. Click it to see that curve.", ""
        self._plot("residuals", x, self._misfit, (title, self._measure), about, guide=guide)
        self._highlight()

    def _confusion(self) -> None:
        part = HELD if (self._rows.part == HELD).any() else FITTED
        actual, predicted = (v[self._rows.part == part] for v in (self._actual, self._predicted))
        labels = class_labels(self._model)[:_MOST_CLASSES]
        counts = pd.crosstab(actual, predicted).reindex(index=labels, columns=labels, fill_value=0)

        def pick(event: Any) -> None:
            across, down = counts.columns[event.value[0]], counts.index[event.value[1]]
            self._pick((actual.index[(actual == down) & (predicted == across)] + 1).tolist())

        about = f"Classes of {'held-out' if part == HELD else 'the fitted'} rows. Click a cell."
        charts.chart(charts.confusion(counts), ("predicted", "actual"), about).on_point_click(pick)

    def _find(self, box: ui.input) -> None:
        try:
            row = typed.optional(box.value, "Row", whole=True)
            if row is not None and row - 1 not in self._rows.table.index:
                raise InputError(f"There is no row {row}.")
        except InputError as error:
            box.props.update({"error": True, "error-message": str(error)})
            return
        box.props["error"] = False
        self._pick([] if row is None else [int(row)])

    def _pick(self, rows: list[int]) -> None:
        self._picked = rows
        self._redraw()

    def _list(self) -> None:
        fit, part = self._fit, self._rows.part
        apart = part.isin([SET_ASIDE, LEFT_OUT])
        worst = self._errors[~apart & (self._errors > 0)].nlargest(_LARGEST_ERRORS).index
        usual = [*(part.index[apart] + 1).tolist(), *(worst + 1).tolist()]
        marked = sorted(row for row in fit.marked if row - 1 in part.index)
        rows = list(dict.fromkeys([*(self._picked or usual), *marked]))

        def turn(page: int) -> None:
            with place.clear():
                self._table(rows[(page - 1) * _PAGE : page * _PAGE])

        self._highlight()
        if not rows:
            return
        title = (
            "Rows not in the fit, and the largest errors" if apart.any() else "The largest errors"
        )
        with w.line():
            w.tag("h3", "The rows that you picked" if self._picked else title)
            w.aside("A tick leaves a row out of the next fit.")
        place = ui.element("div").classes("stack")
        turn(1)
        grids.pager(len(rows), _PAGE, turn)
        if len(self._picked) == 1 and self._model.positions is None:
            row, target = self._picked[0], self._model.targets[self._k]
            of = target if len(self._model.targets) > 1 else None
            explanation(self._space, fit, lambda: (row, of), f"Explain row {row}")

    def _table(self, rows: list[int]) -> None:
        fit, index = self._fit, np.array(rows) - 1
        error = float(self._errors.median())
        added: dict[str, Any] = {"its part": self._rows.part.loc[index]}
        figures = {"actual": self._actual, "predicted": self._predicted}
        for name, values in (
            figures if self._model.positions is None else {"RMSE": self._errors}
        ).items():
            added[name] = [to_error(value, error) for value in values.loc[index].tolist()]
        content = pd.concat([pd.DataFrame(added), self._rows.table.loc[index]], axis=1)

        def select(event: events.TableSelectionEventArguments) -> None:
            fit.marked = fit.marked - set(rows) | {rows[row["id"]] for row in event.selection}

        shown = grids.table(grids.numbered(content), digits=10, selection="multiple")
        shown.selected = [row for row in shown.rows if rows[row["id"]] in fit.marked]
        shown.classes("listed").on_select(select)

    def _highlight(self) -> None:
        for scatter in self._scatters.values():
            scatter.mark((self._fit.marked - self._fit.excluded) | set(self._picked))

    def _actions(self) -> None:
        fit, refit = self._fit, partial(again, self._space, self._fit)
        self._highlight()
        with w.line():
            if fit.marked and fit.marked != fit.excluded:
                text = f"Refit without {counted(len(fit.marked), 'row')}"
                w.button(text, lambda: refit({"exclude_rows": sorted(fit.marked)}), main=True)
            if fit.excluded or fit.result.set_aside:
                changes = {"keep_outliers": True} if fit.result.set_aside else {}
                w.button("Refit with all rows", lambda: refit(changes | {"exclude_rows": None}))
            if fit.excluded:
                w.aside(f"Rows left out by you: {listed(sorted(fit.excluded))}.")
