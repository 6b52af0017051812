"""The default fit on laboratory tables."""

import json
from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.beside_catboost import compared, thirds
from benchmarks.harness import Table, data_path

MOST_ROWS_FOR_FOLDS, MOST_TRAINING_ROWS = 1100, 2000


def load(name: str) -> pd.DataFrame:
    (path,) = data_path("laboratory").glob(f"{name}.csv*")
    return pd.read_csv(path)


def splits(n_rows: int) -> list[tuple[np.ndarray, np.ndarray]]:
    if n_rows <= MOST_ROWS_FOR_FOLDS:
        return thirds(n_rows)
    cut = min(2 * n_rows // 3, MOST_TRAINING_ROWS)
    return [(np.arange(cut), np.arange(cut, n_rows))]


def cases() -> Iterator[tuple]:
    for name, known in json.loads(data_path("laboratory/reference.json").read_text()).items():
        table = load(name)
        yield name, table, splits(len(table)), known["task"] != "regression"


def run() -> Iterator[Table]:
    method = (
        f"Up to {MOST_ROWS_FOR_FOLDS:,} rows, each is held out once, in 3 folds. Otherwise the "
        f"first two thirds train, {MOST_TRAINING_ROWS:,} at most."
    )
    return compared("Laboratory tables", method, cases())
