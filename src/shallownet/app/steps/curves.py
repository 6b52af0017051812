"""Whole curves: a run's beside its measurements, and the one that is predicted for typed inputs."""

import numpy as np
import pandas as pd
from nicegui import ui

from shallownet.app import charts
from shallownet.app.digits import to_error
from shallownet.app.widgets import scores
from shallownet.functions import Model
from shallownet.summary import Score, target_units
from shallownet.tables.units import labelled
from shallownet.workflow.prediction import InputRows

_POINTS_ALONG = 201
_LEVEL = 0.95


def quantities(model: Model) -> dict[str, str]:
    """What can be asked of a whole curve, as formulas and in words."""
    if model.positions is None:
        return {}
    span, name = f"`{model.targets[0]}:{model.targets[-1]}`", model.curve_name
    words = {"max": "the peak", "min": "the lowest point", "mean": "the mean"}
    return {f"{kind}({span})": f"{text} of {name}" for kind, text in words.items()}


def run_plot(model: Model, predicted: pd.DataFrame, actual: pd.Series | None, about: str) -> None:
    """`predicted` has a row for each target, and columns for the curve and for any limits."""
    positions = np.asarray(model.positions)
    measured = np.nan if actual is None else pd.to_numeric(actual, errors="coerce").to_numpy()
    points = pd.DataFrame({"x": positions, "y": measured, "kind": "measured"})
    titles = "position", labelled(model.curve_name, target_units(model)[0])
    charts.Scatter(points, titles, about, predicted.set_axis(positions).sort_index())


def predicted_curve(rows: InputRows, position: str) -> None:
    """For one row. A model of a long table is followed along its input `position`."""
    model, x = rows.model, rows.x
    if model.positions is None:
        j = [column.name for column in model.inputs].index(position)
        along = model.inputs[j]
        x = np.repeat(x, _POINTS_ALONG, axis=0)
        x[:, j] = places = np.linspace(along.low or 0.0, along.high or 0.0, _POINTS_ALONG)
        titles = labelled(position, along.unit), labelled(model.targets[0], target_units(model)[0])
    else:
        places = model.positions
        titles = "position", labelled(model.curve_name, target_units(model)[0])
    parts, about = [model.predict(x)], "The predicted curve."
    if model.uncertainty is not None:
        parts += model.predict_interval(x, _LEVEL, simultaneous=True)
        about += f" {_LEVEL:.0%} of new curves stay wholly within the dashed lines."
    lines = pd.DataFrame(np.column_stack([part.ravel() for part in parts]), places).sort_index()
    if model.positions is not None and lines[0].notna().any():
        error = model.assessment.error if model.assessment else None
        curve, unit = lines[0], target_units(model)[0]
        scores(
            [
                Score(f"{to_error(curve.max(), error)} {unit}", f"peak, at {curve.idxmax():g}"),
                Score(f"{to_error(curve.min(), error)} {unit}", f"lowest, at {curve.idxmin():g}"),
                Score(f"{to_error(curve.mean(), error)} {unit}", "mean of the points"),
            ]
        )
    with ui.element("div").classes("charts simulation"):
        nothing = pd.DataFrame(columns=["x", "y", "kind"], dtype=float)
        charts.Scatter(nothing, titles, about, lines)
