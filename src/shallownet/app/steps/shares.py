"""Why the model predicts what it does for one row."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from nicegui import ui

from shallownet.app import widgets as w
from shallownet.app.digits import to_error
from shallownet.app.entries import KeptFit
from shallownet.app.questions import ask
from shallownet.app.workspace import Workspace
from shallownet.tables.cells import counted

_MOST_SHARES = 12
_RESOLUTION = 0.1  # of the largest share, so that it has three digits


def explanation(
    space: Workspace, fit: KeptFit, asked: Callable[[], tuple[Any, str | None]], action: str
) -> None:
    """`asked` gives a data row or typed values, and the target to explain if there are several."""
    ask(
        space.quick, "using.explain", fit.uses, lambda: (fit.folder, *asked()), _show, action, False
    )


def _show(found: dict[str, Any] | None) -> None:
    """A bar for each input: its step on the way from the mean prediction to this row's."""
    if found is None:
        return
    shares, pairs = found["shares"], zip(found["shares"].index, found["values"], strict=True)
    steps = pd.Series(shares.to_numpy(), [f"{name} = {value}" for name, value in pairs])
    steps = steps.sort_values(key=abs, ascending=False, kind="stable")
    if len(rest := steps.iloc[_MOST_SHARES:]):
        steps = steps.iloc[:_MOST_SHARES].copy()
        steps[counted(len(rest), "other input")] = rest.sum()
    error = max(float(steps.abs().max()) * _RESOLUTION, *found["errors"])
    ends = np.cumsum([0.0, *steps])
    places = 100 * (ends - ends.min()) / (np.ptp(ends) or 1.0)
    mean, prediction = (to_error(found[key], error) for key in ("mean", "prediction"))
    ui.label(f"{found['subject']}: from the mean, {mean}, to {prediction}").classes("finding")
    with ui.element("div").classes("explanation"):
        for (name, step), start, end in zip(steps.items(), places, places[1:], strict=False):
            with ui.element("div").classes("share"):
                ui.label(name)
                w.tag("strong", f"{'+' if step > 0 else ''}{to_error(step, error)}")
                with ui.element("div").classes("track"):
                    bar = ui.element("div").classes("up" if step > 0 else "down")
                    bar.style(
                        f"margin-left: {min(start, end):.1f}%; width: {abs(end - start):.1f}%"
                    )
    w.aside("Each input's share in the final model's prediction. Shares prove no cause.")
