"""Predictions, searches and files from a stored Study or Model."""

import pickle
import zipfile
from pathlib import Path
from typing import Any

import pandas as pd

import shallownet as sn
from shallownet.app.records import Upload
from shallownet.errors import notice
from shallownet.workflow.options import LAYOUT
from shallownet.workflow.outputs import write_table
from shallownet.workflow.reading import model_from
from shallownet.workflow.wording import HOLDS_ROWS

_LEVEL = 0.95


def predict(stored: Path, data: Upload, reading: dict[str, Any] | None = None) -> pd.DataFrame:
    """A dynamic model is simulated."""
    model = model_from(loaded(stored))
    if model.dynamics is not None:
        from shallownet.workflow.simulation import simulate

        level = _LEVEL if model.dynamics.bands else None
        return simulate(model, data.path, interval=level, **reading or {})
    return sn.predict(model, data.path, _LEVEL if model.uncertainty else None, **reading or {})


def evaluate(stored: Path, data: Upload, by: str | None) -> dict[str, Any]:
    result = sn.evaluate(loaded(stored), data.path, by)
    for note in result.notes:
        notice(note)
    return {"findings": " ".join(result.findings), "text": result.text().rpartition("\n\n")[0]}


def optimize(stored: Path, aims: dict[str, Any]) -> Any:
    return sn.optimize(model_from(loaded(stored)), **aims)


def suggest(stored: Path, n: int, aims: dict[str, Any]) -> pd.DataFrame:
    """From the rows and columns of the fit, and the rows that have no result yet."""
    job = loaded(stored).job
    inputs, targets = list(job.data.X), list(pd.DataFrame(job.data.y))
    excluded = [row - 1 for row in job.options.exclude_rows]
    runs = job.table.drop(index=excluded)[[*inputs, *targets]]
    aims = aims if aims.keys() & {"minimize", "maximize"} else aims | {"targets": targets}
    return sn.suggest(runs, n, inputs=inputs, random_state=job.options.random_state, **aims)


def table_file(table: pd.DataFrame, path: Path) -> Path:
    write_table([table], path)
    return path


def model_file(stored: Path, path: Path) -> Path:
    sn.save(model := model_from(loaded(stored)), path)
    if model.holds_rows:
        notice(HOLDS_ROWS)
    return path


def report_file(stored: Path, path: Path) -> Path:
    loaded(stored).report(path)
    return path


def predictions_file(stored: Path, data: Upload, path: Path) -> Path:
    given = loaded(stored).options.given
    reading = {name: given[name] for name in LAYOUT if name in given}
    return table_file(predict(stored, data, reading), path)


def held_out_file(stored: Path, path: Path) -> Path:
    table = loaded(stored).held_out
    return table_file(table.set_axis(table.index + 1).reset_index(names="data row"), path)


def parameters_file(stored: Path, path: Path) -> Path:
    return table_file(loaded(stored).parameters, path)


def export_file(stored: Path, suffix: str, options: dict[str, Any], folder: Path) -> Path:
    """Named model.*, since C and MATLAB take their functions' names from the file's."""
    folder.mkdir()
    sn.export(loaded(stored), path := folder / f"model{suffix}", **options)
    if len(written := sorted(folder.iterdir())) == 1:
        return path
    with zipfile.ZipFile(folder / "model.zip", "w", zipfile.ZIP_DEFLATED) as both:
        for each in written:
            both.write(each, each.name)
    return folder / "model.zip"


def loaded(stored: Path) -> Any:
    return pickle.loads(stored.read_bytes())  # our own file: no upload is ever unpickled
