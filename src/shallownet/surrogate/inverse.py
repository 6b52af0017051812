"""Inverse prediction: the input that gives a measured output, as from a calibration curve."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from shallownet import progress
from shallownet.arrays import row_blocks
from shallownet.errors import InputError, notice
from shallownet.functions import Function, Model, Scale, Select
from shallownet.surrogate.arguments import by_name, finite, numeric_model
from shallownet.surrogate.crossings import Answer, Crossings
from shallownet.surrogate.readings import Readings, known_inputs, measured_output, unknown_input
from shallownet.surrogate.results import shown
from shallownet.surrogate.space import Variable
from shallownet.tables.cells import counted
from shallownet.tables.names import columns_named
from shallownet.tables.options import as_strings
from shallownet.validation.held_out import center_of

_BLOCK_READINGS = 256
_DETECTED = 3.3  # deviations of the blank: 5% of false alarms, and 5% of misses
_QUANTIFIED = 10.0  # deviations of the blank, at which a reading is good to 10%


def invert(
    model: Any,
    readings: Any,
    solve_for: str | None = None,
    *,
    target: str | None = None,
    fixed: Mapping[str, Any] | None = None,
    bounds: Mapping[str, Any] | None = None,
    level: float = 0.95,
    by: str | Sequence[str] | None = None,
) -> pd.DataFrame:
    """For each reading, the value of one input at which the model predicts it.

    The interval holds the values whose prediction interval includes the reading.

    Args:
        model: a Model, a fitted estimator, a Study, or the path of a model file.
        readings: one or more measured outputs, or a table or its path. A table has the output's
            column, and one for each input that is known and not `fixed`. A reading such as
            `<0.01` is passed through with a note.
        solve_for: the unknown input. By default, the only one that isn't given.
        target: the output that was measured. By default, the only one, or the one in the table.
        fixed: {input: value} for inputs that are the same for all readings.
        bounds: {input: (low, high)} in which to look. By default, the training range.
        level: the probability that an interval holds the true value.
        by: columns that name the sample. Its readings are averaged, which narrows the interval.

    Returns:
        The readings, with the columns INPUT_estimated, INPUT_lower, INPUT_upper, `solutions`
        and `note`. Unless there is just one solution, the estimate is empty and the note says why.
        With `by` there is a row for each sample, with its mean reading and its `replicates`.
    """
    model = numeric_model(model)
    names = [known.name for known in model.inputs]
    fixed, allowed = by_name(fixed, names, "fixed"), by_name(bounds, names, "bounds")
    readings = Readings.of(model, readings, target)
    given = {name: found[0] for name in names if (found := columns_named(name, readings.table))}
    filled = {name for name, column in given.items() if readings.table[column].notna().any()}
    j = unknown_input(model, solve_for, {*fixed, *filled})
    variable = Variable.of(model.inputs[j], allowed.get(names[j]))
    if set(allowed) - {names[j]} or variable.levels or variable.low == variable.high:
        raise InputError(f"Give bounds only for {names[j]!r}, as a range (low, high) to look in.")
    if by:
        known = [column for name, column in given.items() if name not in (names[j], *fixed)]
        readings = readings.pooled(as_strings(by), known)

    table, y, k = readings.table, readings.y, model.targets.index(readings.target)
    rows, curve = known_inputs(model, j, table, fixed), model.function.then(Select(np.array([k])))
    usable = np.isfinite(y) & np.isfinite(rows).all(axis=1)
    answers = [Answer(note="a value is missing")] * len(table)
    for replicates in np.unique(readings.replicates[usable]):
        crossings = Crossings(curve, _band(model, k, level, replicates), j, variable, bool(allowed))
        alike = np.flatnonzero(usable & (readings.replicates == replicates))
        for block in row_blocks(len(alike), _BLOCK_READINGS):
            progress.report("solving", block.start / len(alike))
            chosen = alike[block]
            for row, answer in zip(chosen, crossings.answers(rows[chosen], y[chosen]), strict=True):
                answers[row] = answer
    for row in np.flatnonzero(readings.limits != ""):
        note = f"the reading {readings.limits[row]} is only a limit"
        if usable[row]:
            note = f"{note}, and leaving it out biases the mean; {answers[row].note}".rstrip("; ")
        answers[row] = answers[row]._replace(note=note)
    labels = [f"{names[j]}_{part}" for part in ("estimated", "lower", "upper")]
    added = pd.DataFrame(answers, table.index, [*labels, "solutions", "note"])
    solutions = added["solutions"].to_numpy()[usable]
    for flags, problem in (solutions == 0, "no solution"), (solutions > 1, "several solutions"):
        if flags.any():
            notice(f"{counted(int(flags.sum()), 'reading')} with {problem}: see the column note.")
    if model.uncertainty is None:
        notice("This model has no intervals, so the estimates have none.")
    earlier = {label: f"{label}_before" for label in added if label in table}
    return pd.concat([table.rename(columns=earlier), added], axis=1)


def _band(model: Model, k: int, level: float, replicates: int) -> Function | None:
    """x -> the lower and upper limit of the mean of so many readings of output k."""
    if model.uncertainty is None:
        return None
    zeros = np.zeros(len(model.targets))
    noise = model.uncertainty.noise_variance.then(Scale(zeros, zeros + 1 / replicates, zeros))
    model = replace(model, uncertainty=replace(model.uncertainty, noise_variance=noise))
    return model.limits(level).then(Select(np.array([k, len(zeros) + k])))


@dataclass(frozen=True, repr=False)
class DetectionLimits:
    """The least values of an input that a calibration can tell from its blank.

    Attributes:
        name: the input's.
        lod: the limit of detection, where the curve is 3.3 `blank_sd` from the blank.
        loq: the limit of quantification, where it is 10. Either is infinite if it never is.
        blank_sd: the standard deviation of a blank's reading, by the model's noise.
    """

    name: str
    lod: float
    loq: float
    blank_sd: float

    def __repr__(self) -> str:
        return (
            f"Limit of detection:      {self.name} = {self.lod:.3g}\n"
            f"Limit of quantification: {self.name} = {self.loq:.3g}\n"
            f"A blank's readings have a standard deviation of {self.blank_sd:.3g}."
        )


def detection_limits(
    model: Any,
    solve_for: str | None = None,
    *,
    target: str | None = None,
    fixed: Mapping[str, Any] | None = None,
    blank: float = 0.0,
) -> DetectionLimits:
    """The inputs at which a calibration curve stands 3.3 and 10 deviations from its blank.

    Args:
        model: a Model, a fitted estimator, a Study, or the path of a model file.
        solve_for: the input that is to be detected. By default, the only one that isn't fixed.
        target: the output that is measured, if there are several.
        fixed: {input: value} for the other inputs.
        blank: the input's value in a blank.
    """
    model, blank = numeric_model(model), finite(blank, "The blank")
    fixed = by_name(fixed, [known.name for known in model.inputs], "fixed")
    j = unknown_input(model, solve_for, set(fixed))
    k = model.targets.index(measured_output(model, target, []))
    standards = Variable.of(model.inputs[j], None)
    if model.uncertainty is None or blank >= standards.high:
        raise InputError("Detection limits need a model with intervals, and data above the blank.")
    row = known_inputs(model, j, pd.DataFrame(index=[0]), fixed)
    row[:, j] = blank
    curve = center_of(model).then(Select(np.array([k])))
    with np.errstate(all="ignore"):
        signal, deviation = curve(row)[0, 0], np.sqrt(model.uncertainty.noise_variance(row)[0, k])
    if not (np.isfinite(signal) and 0 < deviation < np.inf):
        raise InputError(
            f"The model gives a blank, at {standards.name} = {shown(blank)}, no value or no noise. "
            "Measure some blanks, and fit a curve that includes them."
        )
    crossings = Crossings(curve, None, j, replace(standards, low=blank), bounded=True)

    def first_at(deviations: float) -> float:
        either_way = signal + deviations * deviation * np.array([-1, 1])
        roots = crossings.roots(np.r_[row, row], either_way)[1]
        return float(roots[(blank < roots) & (roots <= standards.high)].min(initial=np.inf))

    lod, loq = first_at(_DETECTED), first_at(_QUANTIFIED)
    if lod < standards.low:
        notice(
            f"The limit of detection lies below the lowest standard, {shown(standards.low)}, so it "
            "rests on the curve and the noise going on as they do above. Blanks would confirm it."
        )
    return DetectionLimits(standards.name, lod, loq, float(deviation))
