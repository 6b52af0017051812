"""The default fit on laboratory tables, beside the peers' errors that are recorded with them."""

import json
import os
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import shallownet as sn
from benchmarks.harness import Table, data_path
from shallownet.families.table.estimator import lenient

SEEDS = range(int(os.environ.get("SEEDS", 1)))
MOST_ROWS_FOR_FOLDS, MOST_TRAINING_ROWS = 1100, 2000


def load(name: str) -> pd.DataFrame:
    (path,) = data_path("laboratory").glob(f"{name}.csv*")
    return pd.read_csv(path)


def splits(n_rows: int) -> list[tuple[np.ndarray, np.ndarray]]:
    rows = np.arange(n_rows)
    if n_rows <= MOST_ROWS_FOR_FOLDS:
        return [(rows[rows % 3 != fold], rows[rows % 3 == fold]) for fold in range(3)]
    cut = min(2 * n_rows // 3, MOST_TRAINING_ROWS)
    return [(rows[:cut], rows[cut:])]


def scores(table: pd.DataFrame, classify: bool, seed: int) -> tuple[float, ...]:
    """The error, the stated error over the fresh one, and the coverage."""
    X, y = table.iloc[:, :-1], table.iloc[:, -1].to_numpy()
    kind = sn.AutoFitClassifier if classify else sn.AutoFitRegressor
    squares, missed, stated = [], [], []
    for train, test in splits(len(table)):
        fit = kind(random_state=seed, n_jobs=1).fit(X.iloc[train], y[train])
        model, rows, actual = lenient(fit.model_), X.iloc[test], y[test]
        stated.append(fit.error_)
        if classify:
            truth = actual[:, None] == model.classes
            squares.extend(np.sum((model.predict_proba(rows) - truth) ** 2, axis=1))
            missed.extend(model.predict(rows) != actual)
        else:
            lower, upper = model.predict_interval(rows)
            squares.extend((model.predict(rows) - actual) ** 2)
            missed.extend((actual < lower) | (upper < actual))
    error = np.mean(squares) ** 0.5
    fresh = np.mean(missed) if classify else error
    return error, np.mean(stated) / fresh, 1 - np.mean(missed)


def run(names=None) -> Iterator[Table]:
    result = Table(
        "Laboratory tables",
        f"Up to {MOST_ROWS_FOR_FOLDS:,} rows, each is held out once, in 3 folds. Otherwise the "
        f"first two thirds train, {MOST_TRAINING_ROWS:,} at most. Errors are as above, and the "
        f"seeds number {len(SEEDS)}. The peers' errors, with their defaults, come with the data.",
        ["Table", "Error", "Over CatBoost", "Over RealMLP", "Stated over fresh", "Coverage"],
    )
    for name, known in json.loads(data_path("laboratory/reference.json").read_text()).items():
        if names and name not in names:
            continue
        classify = known["task"] != "regression"
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            runs = [scores(load(name), classify, seed) for seed in SEEDS]
        error, stated, coverage = np.mean(runs, axis=0)
        ratios = (f"{error / known[peer]:.3f}" for peer in ("catboost", "realmlp"))
        shown = "" if classify else f"{coverage:.1%}"
        result.add(name, f"{error:.4g}", *ratios, f"{stated:.2f}", shown)
    yield result
