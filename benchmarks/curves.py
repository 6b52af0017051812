"""Curves beside PCA with a Gaussian process, and spectra beside partial least squares."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler

import shallownet as sn
from benchmarks import simulators
from benchmarks.harness import Table, cpu_timed, data_path, rmse

SEEDS = range(2)


def fitted(table: pd.DataFrame, target: str, seed: int) -> tuple[sn.Study, float]:
    return cpu_timed(lambda: sn.fit(table, target=target, random_state=seed, n_jobs=1))


def pca_and_process(X, Y, X_new) -> np.ndarray:
    scaler, pca, scores = StandardScaler().fit(X), PCA(0.9999).fit(Y), []
    for score in pca.transform(Y).T:
        kernel = ConstantKernel() * Matern(np.ones(X.shape[1]), nu=2.5) + WhiteKernel(
            1e-4, (1e-9, 1)
        )
        process = GaussianProcessRegressor(kernel, normalize_y=True)
        scores.append(process.fit(scaler.transform(X), score).predict(scaler.transform(X_new)))
    return pca.inverse_transform(np.column_stack(scores))


def tuned_pls(X, y, X_new) -> np.ndarray:
    grid = {"n_components": range(1, 21), "scale": [True, False]}
    search = GridSearchCV(PLSRegression(), grid, scoring="neg_mean_squared_error")
    return search.fit(X, y).predict(X_new)


def of_curves() -> Table:
    result = Table(
        "Curves as outputs",
        f"Means of {len(SEEDS)} seeds, from wide tables, on 300 fresh runs. The simulators give 70 "
        "runs. The peer is PCA with a Matérn Gaussian process for each score. The band is the "
        "share of whole curves within their 95% band.",
        ["Curves", "RMSE", "Over peer's", "Stated over fresh", "Band", "CPU seconds"],
    )
    heating = [pd.read_csv(data_path(f"experiments/heating-curves{e}.csv")) for e in ("", "-test")]
    cases = {"heating-curves": ("T*", lambda seed: heating)}
    for make in simulators.ringing, simulators.breakthrough, simulators.resonance:
        cases[make.__name__] = "y*", lambda seed, make=make: (make(70, seed), make(300, 100))
    for name, (target, tables) in cases.items():
        rows = []
        for seed in SEEDS:
            table, fresh = tables(seed)
            study, seconds = fitted(table, target, seed)
            targets = list(study.model.targets)
            (X, X_new), Y = (own.drop(columns=targets) for own in (table, fresh)), fresh[targets]
            error = rmse(study.model.predict(fresh), Y.to_numpy())
            peer = rmse(pca_and_process(X, table[targets], X_new), Y.to_numpy())
            lower, upper = study.model.predict_interval(fresh, simultaneous=True)
            held = ((lower <= Y) & (upper >= Y)).all(axis=1).mean()
            rows.append((error, error / peer, study.error / error, held, seconds))
        *figures, held, seconds = np.mean(rows, axis=0)
        result.add(name, *figures, f"{held:.1%}", seconds)
    return result


def of_wide_tables() -> Table:
    result = Table(
        "Many inputs, and many targets",
        "The spectra are simulated, with 200 rows. `meats` holds out every third row. The peer is "
        "PLS, with its components and scaling cross-validated. Every other one of the unrelated "
        "targets has noise, and their error is the median of those that have none.",
        ["Table", "RMSE", "Over peer's", "CPU seconds"],
    )
    meats = pd.read_csv(data_path("everyday/meats.csv"))
    cases = {"meats": (meats[meats.index % 3 > 0], meats[::3])}
    for seed in range(3):
        cases[f"2,000 channels, seed {seed}"] = (
            simulators.spectra(200, seed),
            simulators.spectra(1000, 100),
        )
    for name, (table, fresh) in cases.items():
        study, seconds = fitted(table, table.columns[-1], 0)
        X_new, y = fresh.iloc[:, :-1], fresh.iloc[:, -1].to_numpy()
        error = rmse(study.model.predict(X_new), y)
        peer = rmse(
            tuned_pls(table.iloc[:, :-1].to_numpy(), table.iloc[:, -1], X_new.to_numpy()), y
        )
        result.add(name, error, error / peer, seconds)
    (study, seconds), fresh = (
        fitted(simulators.unrelated(200, 0), "y*", 0),
        simulators.unrelated(200, 1),
    )
    errors = np.sqrt(np.mean((study.model.predict(fresh) - fresh.iloc[:, 4:]) ** 2, axis=0))
    result.add("200 unrelated targets", float(np.median(errors[::2])), "", seconds)
    return result


def run() -> Iterator[Table]:
    with warnings.catch_warnings(action="ignore"):
        tables = [of_curves(), of_wide_tables()]
    yield from tables
