"""The recovery of a calibration's standards: each one, as its own curve reads it back."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from shallownet.arrays import Array
from shallownet.functions import Function
from shallownet.workflow.study import Study

_FEWEST_STANDARDS = 3
_MOST_STANDARDS = 24
_DILUTION = 100.0  # the least ratio of the highest standard to the lowest, in a dilution series
#: Multiples of the lowest and the highest standard, out to which readings are followed.
_BELOW = np.array([1, 0.5, 0.1, 0.01, 0, -1, -10, -100])
_ABOVE = np.array([1, 1.1, 1.5, 2, 10])


def with_recovery(study: Study) -> Study:
    """The study with its `recovery`, if it is a rising or falling curve through a few amounts."""
    model, data = study.model_, study.job.data
    is_curve = len(model.inputs) == len(model.targets) == 1 and model.classes is None
    if not is_curve or model.inputs[0].categories:
        return study
    name, target = model.inputs[0].name, model.targets[0]
    rows = pd.DataFrame({"x": data.X[name], "y": np.ravel(data.y)})
    rows = rows[~(rows.index + 1).isin(study.details["set_aside"])]
    readings = rows[rows["x"] != 0].groupby("x")["y"].agg(["size", "mean"])
    levels, means = readings.index.to_numpy(float), readings["mean"].to_numpy(float)
    if not _FEWEST_STANDARDS <= len(levels) <= _MOST_STANDARDS or levels[0] < 0:
        return study
    if (amounts := _read_back(model.function, levels, means)) is None:
        return study
    columns = {
        "replicates": readings["size"].to_numpy(),
        f"mean {target}": means,
        "read back": amounts,
        "recovery %": 100 * amounts / levels,
    }
    recovery = pd.DataFrame(columns, pd.Index(levels, name=name))
    is_logistic = any(f"logistic{n}" in (study.options.formula or "") for n in (4, 5))
    has_blank_or_repeats = len(rows) > len(levels)
    details = study.details
    if is_logistic or (has_blank_or_repeats and levels[-1] >= _DILUTION * levels[0]):
        details = details | {"recovery": recovery.reset_index(allow_duplicates=True)}
    return replace(study, recovery=recovery, details=details)


@np.errstate(all="ignore")
def _read_back(function: Function, levels: Array, readings: Array) -> Array | None:
    """The input that gives each reading, or NaN. None if the curve turns among the levels."""

    def curve(x: Array | float) -> Array:
        return function(np.reshape(x, (-1, 1)))[:, 0]

    directions = np.sign(np.diff(curve(levels)))
    if abs(directions.sum()) != len(directions):
        return None
    # The curve is followed beyond the standards for as long as it keeps its direction.
    below, above = levels[0] * _BELOW, levels[-1] * _ABOVE
    low = below[np.cumprod(np.diff(curve(below)) * directions[0] < 0).sum()]
    high = above[np.cumprod(np.diff(curve(above)) * directions[0] > 0).sum()]

    def root(reading: float) -> float:
        try:
            return float(brentq(lambda x: curve(x)[0] - reading, low, high, xtol=1e-9 * levels[0]))
        except (ValueError, RuntimeError):  # the curve never gets there
            return np.nan

    return np.array([root(reading) for reading in readings])
