"""The default fit and CatBoost's on the same splits: error, intervals, time and size."""

import json
import os
import warnings
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import shallownet as sn
from benchmarks.harness import Table, cpu_timed
from shallownet.families.table.estimator import lenient
from shallownet.formats.model_file import to_document

SEEDS = range(int(os.environ.get("SEEDS", 1)))
MANY_ROWS = 100_000
COLUMNS = [
    "Table",
    "Error",
    "Over CatBoost",
    "Stated over fresh",
    "Coverage",
    "Fit",
    "Predict",
    "One row",
    "Limits",
    "kB",
]


def thirds(n_rows: int) -> list[tuple[np.ndarray, np.ndarray]]:
    rows = np.arange(n_rows)
    return [(rows[rows % 3 != fold], rows[rows % 3 == fold]) for fold in range(3)]


def prediction_seconds(predict, rows: pd.DataFrame) -> tuple[float, float]:
    """For many rows, and for one."""
    many, one = rows.iloc[np.resize(np.arange(len(rows)), MANY_ROWS)], rows[:1]
    predict(many[:11_000])  # which loads what is compiled
    return cpu_timed(predict, many)[1], cpu_timed(lambda: [predict(one) for _ in range(50)])[1]


def squared_errors(model, rows: pd.DataFrame, y: np.ndarray, classes) -> np.ndarray:
    if classes is None:
        return (model.predict(rows) - y) ** 2
    return np.sum((model.predict_proba(rows) - (y[:, None] == classes)) ** 2, axis=1)


def ours(X: pd.DataFrame, y: np.ndarray, splits, classify: bool, seed: int) -> dict[str, float]:
    kind = sn.AutoFitClassifier if classify else sn.AutoFitRegressor
    squares, missed, stated, seconds = [], [], [], []
    for train, test in splits:
        fit, spent = cpu_timed(kind(random_state=seed, n_jobs=1).fit, X.iloc[train], y[train])
        model, rows, actual = lenient(fit.model_), X.iloc[test], y[test]
        seconds.append(spent)
        stated.append(fit.error_)
        squares.extend(squared_errors(model, rows, actual, model.classes))
        if classify:
            missed.extend(model.predict(rows) != actual)
        else:
            lower, upper = model.predict_interval(rows)
            missed.extend((actual < lower) | (upper < actual))
    error = np.mean(squares) ** 0.5
    many, one = prediction_seconds(model.predict, rows)
    return {
        "error": error,
        "stated": np.mean(stated) / (np.mean(missed) if classify else error),
        "coverage": np.nan if classify else 1 - np.mean(missed),
        "fit": np.mean(seconds),
        "many": many,
        "one": one,
        "limits": np.nan
        if classify
        else prediction_seconds(model.predict_interval, rows)[0] / many,
        "size": len(json.dumps(to_document(model), separators=(",", ":"))) / 1000,
    }


def catboost(X: pd.DataFrame, y: np.ndarray, splits, classify: bool) -> dict[str, float]:
    from catboost import CatBoostClassifier, CatBoostRegressor

    text = list(X.select_dtypes(exclude="number"))
    X, squares, seconds = X.fillna(dict.fromkeys(text, "")), [], []
    kind = CatBoostClassifier if classify else CatBoostRegressor
    for train, test in splits:
        model = kind(verbose=0, thread_count=1, allow_writing_files=False)
        seconds.append(cpu_timed(model.fit, X.iloc[train], y[train], text)[1])
        classes = model.classes_ if classify else None
        squares.extend(squared_errors(model, X.iloc[test], y[test], classes))
    many, one = prediction_seconds(lambda rows: model.predict(rows, thread_count=1), X.iloc[test])
    return {"error": np.mean(squares) ** 0.5, "fit": np.mean(seconds), "many": many, "one": one}


def compared(title: str, method: str, cases: Iterable[tuple]) -> Iterator[Table]:
    """A case is a name, a table with its target last, its splits, and whether it holds classes."""
    seeds = f"Means of {len(SEEDS)} seeds." if len(SEEDS) > 1 else "One seed."
    result, rows = Table(title, f"{method} {seeds}", COLUMNS), []

    def add(name: str, error: str, row: pd.Series) -> None:
        formats = {"error": ".3f", "stated": ".2f", "coverage": ".1%", "size": ".0f"}
        cells = [format(value, formats.get(key, ".2g")) for key, value in row.items()]
        result.add(name, error, *("" if cell.startswith("nan") else cell for cell in cells))

    for name, table, splits, classify in cases:
        given = table.iloc[:, :-1], table.iloc[:, -1].to_numpy(), splits, classify
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            own = pd.DataFrame([ours(*given, seed) for seed in SEEDS]).mean()
            rows.append(own / pd.Series(catboost(*given)).reindex(own.index, fill_value=1.0))
        add(name, f"{own['error']:.4g}", rows[-1])
    add("**Median**", "", pd.DataFrame(rows).median())
    yield result
