"""Why a model predicts what it does for a row: each input's share, by `functions.shapley`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from shallownet import progress
from shallownet.arrays import Array
from shallownet.errors import InputError, notice
from shallownet.formats.export.interface import by_sign, output_names, output_titles, trial_rows
from shallownet.functions import Function, Input, Model
from shallownet.functions.classes import picked, position_of_class
from shallownet.functions.shapley import Shares, exact_shares, sampled_shares
from shallownet.functions.size import work
from shallownet.tables.blocks import is_path
from shallownet.tables.cells import counted
from shallownet.tables.names import find_column
from shallownet.tables.source import read_for_model, with_every_row
from shallownet.text import cell
from shallownet.workflow.prediction import InputRows
from shallownet.workflow.reading import check_reading, model_from

_WORK = 1.2e8  # the numbers that one row's evaluations may meet, in about a third of a second
_LEAST_WORK = 1000  # even the smallest model takes as long for a row as this many numbers do
_FOR_EXACT = 4  # times the usual evaluations are worth spending on exact values
_MOST_PROBES = 200  # background rows in which ties are sought
_TIED_FAR = 0.25  # of rows are far from the data once a tied input comes from another row
_TIED_VARIANCE = 0.8  # of a tied input's variance is explained by the others
_ROWS_AN_INPUT = 5  # with fewer, inputs explain each other by chance
_NOTABLE = 0.05  # of the sum of the shares' sizes
_ROUNDING = 1e-13  # of the same: all that a row's place in a batch can change
_MOST_NAMED = 8


def explain(
    model: Any,
    rows: Any,
    background: Any = None,
    *,
    of: Any = None,
    row: int | Sequence[int] | None = None,
    evaluations: int | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """Each input's share in each row's prediction, as Shapley values.

    A row's shares add up to its prediction less the mean prediction over the background. They are
    exact for a few inputs, and otherwise sampled. They describe the model, and prove no cause.

    Args:
        model: a Study, a Model, a fitted estimator or the path of a model file. A dynamic model's
            inputs are past values, and its prediction is that of one step ahead.
        rows: a file's path, a table, a dict of columns or an (n, d) array.
        background: rows to compare with. By default a Study's own, or else the model's examples.
        of: the target to explain, or the class whose probability is. By default the only target,
            or each row's predicted class.
        row: explain only these data rows, counted from 1.
        evaluations: of the model, for each row. By default, a third of a second's worth.
        **reading: `sheet`, `header`, `skip`, `separator`, `decimal` and `missing`, for files.

    Returns:
        A row for each row, and a column for each input. It is empty where the model gives no
        prediction. `attrs["rows"]` has, by index, the `subject`, its `prediction`, its `mean`
        over the background, the inputs' `values` as text, and the shares' standard `errors`.
    """
    source, model = model, model_from(model)
    if evaluations is not None and evaluations < 1:
        raise InputError("evaluations must be above 0.")
    x, usable, index = _coded(model, rows, reading)
    if row is not None:
        chosen = np.unique(row) - 1
        if chosen.dtype.kind != "i" or not 0 <= chosen.min() <= chosen.max() < len(x):
            raise InputError(f"Can't explain row {row}: the data rows are 1 to {len(x):,}.")
        x, usable, index = x[chosen], usable[chosen], index[chosen]
    named = _named_output(model, of)
    reference = _background(source, model, background, reading)
    budget = evaluations or int(_WORK / max(work(model.function), _LEAST_WORK))
    values, details = np.full(x.shape, np.nan), {}
    with np.errstate(all="ignore"):
        outputs = model.function(reference)
        for i in np.flatnonzero(usable):
            if len(x) > 1:
                progress.report("explaining", i / len(x))
            own = model.function(x[[i]])
            j = int(picked(own, model.rule)[0]) if named is None else named
            shares = _shares(model.function, j, x[i], reference, outputs[:, j], budget)
            if not np.isfinite(shares.values).all():
                continue
            is_rounding = np.abs(shares.values) < _ROUNDING * np.abs(shares.values).sum()
            values[i] = np.where(is_rounding, 0.0, shares.values)
            details[index[i]] = {
                "subject": output_titles(model)[j],
                "prediction": float(own[0, j]),
                "mean": float(outputs[:, j].mean()),
                "values": list(map(_as_text, x[i], model.inputs)),
                "errors": np.where(is_rounding, 0.0, shares.errors).tolist(),
            }
    _tell_doubts(model, x[usable], reference, values)
    table = pd.DataFrame(values, index, [column.name for column in model.inputs])
    table.attrs["rows"] = details
    return table


def _shares(
    function: Function, j: int, x: Array, background: Array, outputs: Array, budget: int
) -> Shares:
    output = partial(_output, function, j)
    if 2 ** len(x) * len(background) <= _FOR_EXACT * budget:
        return exact_shares(output, x, background)
    return sampled_shares(output, x, background, outputs, budget)


def _output(function: Function, j: int, rows: Array) -> Array:
    return function(rows)[:, j]


def _named_output(model: Model, name: Any) -> int | None:
    """The position of the output to explain, or None for each row's predicted class."""
    if model.classes is None:
        if name is None and len(model.targets) > 1:
            raise InputError(f"Name the target to explain, with --of: {', '.join(model.targets)}.")
        return 0 if name is None else model.targets.index(find_column(str(name), model.targets))
    j = None if name is None else position_of_class(name, model.classes, "--of")
    if by_sign(model) and j == 0:
        raise InputError(f"This model has one output to explain, the {output_names(model)[0]}.")
    return 0 if by_sign(model) else j


def _coded(model: Model, data: Any, reading: Mapping[str, Any]) -> tuple[Array, Array, pd.Index]:
    """The rows as the model's function takes them, whether it can, and their labels."""
    if isinstance(data, pd.Series):
        data = data.to_frame().T.infer_objects()
    if isinstance(data, np.ndarray | list | tuple) and model.dynamics is None:
        x = model.matrix(data)
        return x, np.ones(len(x), dtype=bool), pd.RangeIndex(len(x))
    data = check_reading(data, reading)
    if model.dynamics is not None:
        x = _past_values(model, data, reading)
        return x, np.asarray(np.isfinite(x).all(axis=1)), pd.RangeIndex(len(x))
    table = read_for_model(data, model, **with_every_row(reading))
    rows = InputRows.of(model, table)
    return rows.x, rows.usable, table.index if table.index.is_unique else pd.RangeIndex(len(table))


def _past_values(model: Model, data: Any, reading: Mapping[str, Any]) -> Array:
    """A dynamic model's inputs at each row of a record. NaN until it can look far enough back."""
    from shallownet.workflow.simulation import Record

    if model.dynamics is not None and model.dynamics.n_states:
        raise InputError(
            "A state-space model's output comes from hidden states, so it has no shares of past "
            "values. See the report's step responses, or fit it with --states 0."
        )
    record = Record.read(model, data, reading, with_targets=True)
    signals, dynamics = np.hstack([record.u, record.y]), record.dynamics
    x = np.full((len(signals), len(dynamics.lags)), np.nan)
    for stretch in record.timeline.stretches(np.ones(len(signals), dtype=bool)):
        now = np.arange(dynamics.memory, len(stretch))
        x[stretch[now]] = signals[stretch[now[:, None] - dynamics.lags], dynamics.signals]
    return x


def _background(source: Any, model: Model, given: Any, reading: Mapping[str, Any]) -> Array:
    if given is None and hasattr(source, "job"):
        given = source.job.table if model.dynamics is not None else source.training_inputs
    if given is not None:
        x, usable, _ = _coded(model, given, reading if is_path(given) else {})
        with np.errstate(all="ignore"):
            x = x[usable][np.isfinite(model.function(x[usable])).all(axis=1)]
        if not len(x):
            raise InputError("The background has no row for which the model gives a prediction.")
        return x
    x = trial_rows(model, 1) if model.examples is None else model.examples
    kind = "one typical row" if model.examples is None else counted(len(x), "example row")
    notice(
        f"The background is the model's {kind}. To compare with the mean of a table, give it as "
        "the --background."
    )
    return x


def _as_text(value: float, column: Input) -> str:
    if np.isnan(value):
        return "missing"
    if column.categories:
        return column.categories[int(value)]
    return f"{cell(float(value), 6)} {column.unit}".strip()


def _tell_doubts(model: Model, x: Array, background: Array, shares: Array) -> None:
    if lost := int(np.isnan(shares).any(axis=1).sum()):
        notice(
            f"No shares for {counted(lost, 'row')}: the model has no value there, or none for a "
            "mix of such a row and the background."
        )
    static = replace(model.on_codes(), dynamics=None)
    if strange := int((static.outside(x).any(axis=1) | static.far_from_data(x)).sum()):
        notice(f"The training data has nothing like {counted(strange, 'row')}, so take care.")
    sizes = np.nansum(np.abs(shares), axis=0)
    tied = _tied(model, background)
    if sizes[tied].sum() > _NOTABLE * sizes.sum():
        names = [repr(model.inputs[j].name) for j in np.argsort(-sizes, kind="stable") if tied[j]]
        listed = ", ".join(names[:_MOST_NAMED]) + (", ..." if len(names) > _MOST_NAMED else "")
        notice(
            f"The shares of {listed} are doubtful, because these are tied to other inputs. Varying "
            "them one by one makes rows that never occur. Trust their sum more than its split."
        )


def _tied(model: Model, background: Array) -> Array:
    """(d,) whether each input is tied to others, by the model's support or by correlation."""
    rows = background[:: -(-len(background) // _MOST_PROBES)]
    tied = np.zeros(rows.shape[1], dtype=bool)
    if model.support is not None:
        near = rows[model.support(rows)[:, 0] <= 0]
        # Of a few example rows, each is mixed with every other.
        own, other = np.random.default_rng(0).integers(max(len(near), 1), size=(2, _MOST_PROBES))
        own, other = own[own != other], other[own != other]
        for j in range(len(tied)) if len(own) else ():
            mixed = near[own]
            mixed[:, j] = near[other, j]
            tied[j] = np.mean(model.support(mixed)[:, 0] > 0) > _TIED_FAR
    numeric = np.flatnonzero([not column.categories for column in model.inputs])
    complete = background[np.isfinite(background[:, numeric]).all(axis=1)]
    if len(complete) >= _ROWS_AN_INPUT * (len(numeric) + _ROWS_AN_INPUT):
        varying = numeric[np.ptp(complete[:, numeric], axis=0) > 0]
        if len(varying) > 1:
            scaled = complete[:, varying] / np.abs(complete[:, varying]).max(axis=0)
            correlation = np.corrcoef(scaled.T) + 1e-9 * np.eye(len(varying))
            unexplained = 1 / np.linalg.inv(correlation).diagonal()
            tied[varying] |= unexplained < 1 - _TIED_VARIANCE
    return tied
