"""Files to download. Each function writes to its last argument, and returns what to send."""

import zipfile
from pathlib import Path
from typing import Any

import pandas as pd

import shallownet as sn
from shallownet.app import store
from shallownet.app.records import Upload
from shallownet.app.tasks.stored import model_in, record_in, training_inputs
from shallownet.app.tasks.using import predict
from shallownet.errors import notice
from shallownet.formats.export.stateful import stateful_paths
from shallownet.workflow.outputs import write_table
from shallownet.workflow.wording import HOLDS_ROWS


def table_file(table: pd.DataFrame, path: Path) -> Path:
    write_table([table], path)
    return path


def model_file(folder: Path, path: Path) -> Path:
    if model_in(folder).holds_rows:
        notice(HOLDS_ROWS)
    return store.share_file(folder / store.MODEL, path)


def report_file(folder: Path, path: Path) -> Path:
    return store.share_file(folder / store.REPORT, path)


def parameters_file(folder: Path, path: Path) -> Path:
    return store.share_file(folder / store.PARAMETERS, path)


def predictions_file(folder: Path, path: Path) -> Path:
    name = record_in(folder).file
    return table_file(predict(folder, Upload(store.data_path(folder, name), name), {}), path)


def held_out_file(folder: Path, path: Path) -> Path:
    table = pd.read_parquet(folder / store.HELD_OUT)
    return table_file(table.set_axis(table.index + 1).reset_index(names="data row"), path)


def export_file(folder: Path, suffix: str, options: dict[str, Any], place: Path) -> Path:
    """Named model.*, since C and MATLAB take their functions' names from the file's."""
    path = place.with_name(f"model{suffix}")
    model = model_in(folder)
    sn.export(model, path, check_on=training_inputs(folder), **options)
    parts = [path, path.with_suffix(".h")] if suffix == ".c" else stateful_paths(model, path)
    if len(parts) == 1:
        return path
    with zipfile.ZipFile(path.with_suffix(".zip"), "w", zipfile.ZIP_DEFLATED) as both:
        for part in parts:
            both.write(part, part.name)
    return path.with_suffix(".zip")
