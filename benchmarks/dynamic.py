"""Free runs on standard records, beside SysIdentPy's polynomial NARX."""

import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import shallownet as sn
from benchmarks.harness import Table, data_path, rmse


class System(NamedTuple):
    """`files` lacks only "train" or a test record's name. Runs start from `start` measured rows."""

    files: str
    n_seeds: int
    start: int = 50
    to_unit: float = 1
    tests: tuple[str, ...] = ("test",)
    peer_lags: int = 5


SYSTEMS = {
    "Coupled drives 1": System("dynamic/drives-1-{}.csv", 3, start=10),
    "Coupled drives 2": System("dynamic/drives-2-{}.csv", 3, start=10),
    "Cascaded tanks, V": System("textbook/cascaded-tanks-{}.csv", 5),
    "Buck converter, V": System("dynamic/buck-{}.csv", 3),
    "EMPS, mm": System("dynamic/emps-{}.csv.gz", 3, start=20),
    "Wiener-Hammerstein, mV": System("dynamic/wiener-hammerstein-{}.csv.gz", 1, to_unit=1e3),
    "Silverbox, mV": System(
        "dynamic/silverbox-{}.csv.gz",
        1,
        to_unit=1e3,
        tests=("test-multisine", "test-arrow"),
        peer_lags=2,  # with 3, 4 or 5, its free run overflows
    ),
    "Bouc-Wen, µm": System("dynamic/bouc-wen-{}.csv.gz", 1, start=300, to_unit=1e6),
}
PEER_TERMS = 15
LASER_TRAINING, LASER_STEPS = 1000, 100


def signals(name: str) -> np.ndarray:
    return pd.read_csv(data_path(name)).to_numpy(float).T


class Peer:
    """FROLS on cubic terms, with their number chosen by AIC, behind NARX's methods."""

    def __init__(self, lags: int) -> None:
        self.lags = lags

    def fit(self, u: np.ndarray | None, y: np.ndarray) -> "Peer":
        from sysidentpy.basis_function import Polynomial
        from sysidentpy.model_structure_selection import FROLS
        from sysidentpy.parameter_estimation import LeastSquares

        self.model = FROLS(
            ylag=self.lags,
            xlag=self.lags,
            n_info_values=PEER_TERMS,
            estimator=LeastSquares(),
            basis_function=Polynomial(degree=3),
            model_type="NAR" if u is None else "NARMAX",
        )
        with warnings.catch_warnings(action="ignore"):
            self.model.fit(X=None if u is None else u[:, None], y=y[:, None])
        return self

    def simulate(self, u: np.ndarray | int, y_start: np.ndarray) -> np.ndarray:
        first = len(y_start) - self.lags
        if isinstance(u, int):
            given = {"X": None, "forecast_horizon": u - len(y_start)}
        else:
            given = {"X": u[first:, None]}
        with warnings.catch_warnings(action="ignore"):
            run = self.model.predict(y=y_start[first:, None], **given)
        return np.r_[y_start[:first], run[:, 0]]


def cell(errors: list[float]) -> str:
    middle = np.median(errors)
    if not middle < 1e6:
        return "runs away"
    spread = f" ({min(errors):.3g} to {max(errors):.3g})" if len(errors) > 1 else ""
    return f"{middle:.3g}{spread}"


def with_cpu_time(work: Callable[..., Any], *args: Any) -> tuple[Any, float]:
    start = time.process_time()
    return work(*args), time.process_time() - start


def default_fit(u: np.ndarray, y: np.ndarray, seed: int) -> sn.Study:
    table = pd.DataFrame({"u": u, "y": y})
    with warnings.catch_warnings(action="ignore"):
        return sn.fit(table, "y", dynamic=True, random_state=seed, n_jobs=1)


def rows_of(name: str, system: System) -> Iterator[list[str]]:
    record, start = signals(system.files.format("train")), system.start
    fits = [with_cpu_time(default_fit, *record, seed) for seed in range(system.n_seeds)]
    studies, seconds = zip(*fits, strict=True)
    peer, peer_seconds = with_cpu_time(Peer(system.peer_lags).fit, *record)
    kinds = " or ".join(sorted({type(study.estimator).__name__ for study in studies}))
    stated = cell([system.to_unit * study.error for study in studies])
    for test in system.tests:
        u, y = signals(system.files.format(test))
        *ours, theirs = (
            system.to_unit * rmse(model.simulate(u, y[:start])[start:], y[start:])
            for model in [*(study.model for study in studies), peer]
        )
        flagged = f"{studies[0].estimator.unfamiliar(u).mean():.0%}"
        label = f"{name}: {test.removeprefix('test-')}" if len(system.tests) > 1 else name
        times = f"{np.median(seconds):.0f}", f"{peer_seconds:.1f}"
        yield [label, kinds, cell(ours), stated, flagged, cell([theirs]), *times]


def laser_row() -> list[str]:
    y = signals("textbook/santafe-laser.csv")[0, : LASER_TRAINING + LASER_STEPS]
    past, future = np.split(y, [LASER_TRAINING])
    errors, times = [], []
    for model in sn.NARX(random_state=0, n_jobs=1), Peer(5):
        times.append(f"{with_cpu_time(model.fit, None, past)[1]:.1f}")
        forecast = model.simulate(len(y), past)[len(past) :]
        errors.append(cell([rmse(forecast, future) ** 2 / future.var()]))
    return ["Santa Fe laser", "NARX", errors[0], "", "", errors[1], *times]


def run() -> Iterator[Table]:
    table = Table(
        "Dynamic systems",
        "Free-run RMSE of `fit --dynamic` on a test record, from its first 50 measured outputs "
        "(drives: 10; EMPS: 20; Bouc-Wen: 300). A range is over 3 seeds (tanks: 5), with their "
        "median; the other rows are seed 0. Flagged rows have inputs unlike those of training. "
        "Times are CPU seconds for one fit. The peer is SysIdentPy's FROLS with 5 lags of each "
        "signal (Silverbox: 2, since with more it runs away), cubic terms, and up to "
        f"{PEER_TERMS} of them by AIC; it makes no search for lags. The laser is a forecast of "
        f"{LASER_STEPS} steps after {LASER_TRAINING:,}, as MSE over variance.",
        ["System", "Chosen", "RMSE", "Stated", "Flagged", "SysIdentPy", "Fit, s", "SysIdentPy, s"],
    )
    noise = np.random.default_rng(0).normal(size=(2, 50))
    sn.NARX(1, 1, hidden=1, n_nets=1).fit(*noise)  # compiles the kernels
    for name, system in SYSTEMS.items():
        for row in rows_of(name, system):
            table.add(*row)
    table.add(*laser_row())
    yield table
