"""What is flagged as far from the data, and whether the limits of parameters hold."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats

import shallownet as sn
from benchmarks.harness import Table, data_path
from shallownet.solvers.sandwich import UNEVEN

REPEATS = 1000
#: The noise's standard deviation at x, and how x is drawn.
NOISES = {
    "constant": (np.ones_like, "uniform"),
    "x⁴": (lambda x: x**4, "uniform"),
    "(1 + x)⁴": (lambda x: (1 + x) ** 4, "uniform"),
    "x, which is log-normal": (np.abs, "lognormal"),
}


def numeric_inputs(path) -> np.ndarray:
    """The complete rows of a table's numeric inputs, shuffled."""
    X = pd.read_csv(path).iloc[:, :-1].select_dtypes("number").dropna().to_numpy(float)
    return np.random.default_rng(0).permutation(X)


def flagged(X: np.ndarray, change=np.asarray, most_rows: int | None = None) -> float:
    """The share of changed held-out rows that are in range and far from the data, over 3 folds."""
    flags = []
    for fold in range(3):
        held = np.arange(len(X)) % 3 == fold
        train, rows = np.roll(X[~held], -fold * len(X) // 5, axis=0)[:most_rows], change(X[held])
        model = sn.LeastSquares(0).fit(train, np.zeros(len(train))).model_
        in_range = ~model.outside(rows).any(axis=1)
        flags.append(model.far_from_data(rows)[in_range])
    return float(np.concatenate(flags).mean())


def broken_ties() -> Table:
    table = Table(
        "Broken ties",
        "The share of held-out rows that are flagged as far from the data, among those with every "
        "value in range. Three folds. A spike is added to each channel in turn.",
        ["Table", "Change", "Flagged after it", "Flagged without it"],
    )
    spectra = numeric_inputs(data_path("everyday/meats.csv"))
    for height in 0.02, 0.05, 0.3:
        spikes = height * np.eye(spectra.shape[1])
        share = flagged(spectra, lambda X, spikes=spikes: np.vstack(X[:, None] + spikes))
        table.add("meats", f"a spike of {height}", f"{share:.1%}", f"{flagged(spectra):.1%}")
    for name in "experiments/mixture.csv", "laboratory/photo-pce10.csv.gz":
        shares = numeric_inputs(data_path(name))
        for total in 1.05, 1.2:
            share = flagged(shares, lambda X, total=total: total * X)
            stem = name.split("/")[1].split(".")[0]
            table.add(stem, f"a total of {total:.0%}", f"{share:.1%}", f"{flagged(shares):.1%}")
    return table


def false_flags() -> Table:
    folders = "tables", "everyday", "laboratory"
    paths = sorted(path for folder in folders for path in data_path(folder).glob("*.csv*"))
    tables = [X for X in map(numeric_inputs, paths) if X.size]
    table = Table(
        "False flags",
        f"The same share for unchanged rows, on the numeric inputs of the {len(tables)} tables in "
        "`tables`, `everyday` and `laboratory` that have any.",
        ["Training rows", "Median table", "Mean", "Worst table"],
    )
    for most_rows in 30, 100, None:
        shares = [flagged(X, most_rows=most_rows) for X in tables]
        figures = np.median(shares), np.mean(shares), np.max(shares)
        table.add(most_rows or "two thirds", *(f"{figure:.1%}" for figure in figures))
    return table


def uneven_noise() -> Table:
    table = Table(
        "Limits of a slope",
        f"How often the 95% limits of b in `y ~ a + b*x` held the truth, in {REPEATS:,} simulated "
        "tables. `FormulaRegressor` and `LeastSquares` give the same limits.",
        ["The noise grows as", "Rows", "Called uneven", "The textbook's limits", "Ours"],
    )
    for name, (size, drawn) in NOISES.items():
        for n in 15, 30, 100:
            rng, results = np.random.default_rng(0), []
            for _ in range(REPEATS):
                x = getattr(rng, drawn)(size=n)
                fit = sn.LeastSquares().fit(x[:, None], 1 + 2 * x + size(x) * rng.normal(size=n))
                lower, upper = fit.confidence_intervals()["x1"]
                textbook = abs(fit.coef_[0] - 2) < stats.t.ppf(0.975, n - 2) * fit.coef_stderr_[0]
                results.append([UNEVEN in fit.summary(), textbook, lower < 2 < upper])
            table.add(name, n, *(f"{share:.1%}" for share in np.mean(results, axis=0)))
    return table


def run() -> Iterator[Table]:
    yield broken_ties()
    yield false_flags()
    yield uneven_noise()
