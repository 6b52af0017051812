"""A stored fit's model and rows, read again from its folder."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

import shallownet as sn
from shallownet.app import store
from shallownet.app.records import FITTED, HELD, LEFT_OUT, SET_ASIDE, UNUSED, FitRows, StoredFit
from shallownet.errors import InputError, notices_to
from shallownet.formats.model_file import load
from shallownet.functions import Model
from shallownet.functions.inputs import category_text
from shallownet.summary import class_labels
from shallownet.workflow.fitting import prepare_fit
from shallownet.workflow.job import Job
from shallownet.workflow.prediction import InputRows, probability_columns

_CURVE_POINTS = 200


def record_in(folder: Path) -> StoredFit:
    return store.read_record(folder / store.FIT_RECORD, StoredFit)


def model_in(folder: Path) -> Model:
    return load(folder / store.MODEL)


@lru_cache(1)  # a fit's table and options never change
def job_in(folder: Path) -> Job:
    record = record_in(folder)
    with notices_to(None):
        return prepare_fit(store.data_path(folder, record.file), **record.options or {})


def training_inputs(folder: Path) -> pd.DataFrame | None:
    """As a Study's. An opened model has none."""
    record = record_in(folder)
    if record.options is None or record.options.get("dynamic"):
        return None
    set_aside = [row - 1 for row in record.result.set_aside]
    return job_in(folder).data.X.drop(index=set_aside, errors="ignore")


def rows(folder: Path) -> FitRows:
    """Held-out rows keep their held-out predictions. The others get the final model's."""
    job, model = job_in(folder), model_in(folder)
    table, part = job.table, pd.Series(UNUSED, job.table.index)
    with notices_to(None), np.errstate(all="ignore"):
        outputs = _outputs(model, job).reindex(table.index)
    part[job.data.X.index] = FITTED
    if (folder / store.HELD_OUT).exists():
        held_out = pd.read_parquet(folder / store.HELD_OUT)
        held_out = held_out[~held_out.index.duplicated() & held_out.index.isin(table.index)]
        part[held_out.index] = HELD
        others = outputs.drop(index=held_out.index).astype(object)
        outputs = pd.concat([held_out.astype(object), others]).reindex(table.index)
    part[(part.index + 1).isin(record_in(folder).result.set_aside)] = SET_ASIDE
    part[(part.index + 1).isin(job.options.exclude_rows)] = LEFT_OUT

    names = list(model.targets)
    prepared = pd.DataFrame(job.data.y).astype(object)
    unprepared = table.drop(index=prepared.index, errors="ignore").reindex(columns=names)
    actual = pd.concat([prepared, unprepared.astype(object)]).reindex(table.index)
    predicted = outputs.reindex(columns=[f"{name.strip()}_predicted" for name in names])
    pair = actual, predicted.set_axis(names, axis=1)
    if model.classes is None:
        actual, predicted = (values.apply(pd.to_numeric, errors="coerce") for values in pair)
        return FitRows(table, part, actual, predicted, curve=_curve(model))
    actual, predicted = (values.map(category_text, na_action="ignore") for values in pair)
    chance = _chance(model, actual.iloc[:, 0], outputs) if model.probabilities else None
    return FitRows(table, part, actual, predicted, chance)


def _outputs(model: Model, job: Job) -> pd.DataFrame:
    """The columns that `predict` adds, for each row that the model can take."""
    if model.dynamics is not None:
        with suppress(InputError):
            return sn.simulate(model, job.table)
        return pd.DataFrame()
    lenient = replace(model, inputs=tuple(replace(x, open_ended=True) for x in model.inputs))
    X = job.data.X
    with suppress(InputError):  # a row that was left out may hold anything
        others = job.table.drop(index=X.index).reindex(columns=X.columns)
        whole = pd.concat([X, others]) if len(others) else X
        return InputRows.of(lenient, whole).predictions(None).set_axis(whole.index)
    return InputRows.of(lenient, X).predictions(None).set_axis(X.index)


def _chance(model: Model, actual: pd.Series, outputs: pd.DataFrame) -> pd.Series:
    shares = outputs.reindex(columns=probability_columns(model)).apply(pd.to_numeric).astype(float)
    own = pd.Index(class_labels(model)).get_indexer(actual)
    return pd.Series(shares.to_numpy()[np.arange(len(own)), own], actual.index).where(own >= 0)


def _curve(model: Model) -> pd.DataFrame | None:
    x = model.inputs[0]
    if len(model.inputs) > 1 or len(model.targets) > 1 or x.categories or model.dynamics:
        return None
    if x.low is None or x.high is None:
        return None
    # Standards that span decades need points near the low end too.
    shares = np.union1d(np.linspace(0, 1, _CURVE_POINTS), np.geomspace(1e-5, 1, _CURVE_POINTS))
    grid = (x.low + (x.high - x.low) * shares)[:, None]
    limits = () if model.uncertainty is None else model.predict_interval(grid)
    curve = pd.DataFrame(np.column_stack([model.predict(grid), *limits]), grid[:, 0])
    return curve[np.isfinite(curve).all(axis=1)]
