"""The default fit on everyday tables."""

import json
from collections.abc import Iterator

import pandas as pd

from benchmarks.beside_catboost import compared, thirds
from benchmarks.harness import Table, data_path


def cases() -> Iterator[tuple]:
    for name, known in json.loads(data_path("everyday/reference.json").read_text()).items():
        table = pd.read_csv(data_path(f"everyday/{name}.csv"))
        yield name, table, thirds(len(table)), known["task"] != "regression"


def run() -> Iterator[Table]:
    return compared("Everyday tables", "Each row is held out once, in 3 folds.", cases())
