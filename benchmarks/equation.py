"""How many known laws the search for an equation finds, beside pyoperon."""

import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import shallownet as sn
from benchmarks.equation_laws import APPLIED, SET_ASIDE
from benchmarks.harness import Table, data_path
from shallownet.errors import notices_to
from shallownet.functions import Expression

WIDENING = 1.25
TOLERANCE = 0.01
LOG_SAMPLED = 30  # the ratio of a range's ends, above which it is sampled in the logarithm


class Law(NamedTuple):
    name: str
    formula: str
    ranges: dict[str, tuple[float, float]]

    def sample(self, n_rows: int, rng: np.random.Generator, widening: float = 1.0) -> tuple:
        """Inputs and exact values. Rows at which the law is undefined are left out."""
        X = pd.DataFrame()
        for name, (low, high) in self.ranges.items():
            ends = low / widening, high * widening
            if 0 < LOG_SAMPLED * low < high:
                X[name] = np.exp(rng.uniform(*np.log(ends), n_rows))
            else:
                X[name] = rng.uniform(*ends, n_rows)
        y = Expression((self.formula,), tuple(X), (), np.empty(0)).forward(X.to_numpy())[:, 0]
        return X[np.isfinite(y)], y[np.isfinite(y)]

    def beyond(self, rng: np.random.Generator) -> tuple:
        """Rows of the widened ranges that have an input outside its own."""
        X, y = self.sample(3000, rng, WIDENING)
        low, high = np.transpose(list(self.ranges.values()))
        is_outside = ((low > X) | (high < X)).any(axis=1).to_numpy()
        return X[is_outside], y[is_outside]


def feynman() -> list[Law]:
    laws = []
    for row in pd.read_csv(data_path("textbook/feynman.csv")).to_dict("records"):
        inputs = [f"v{i + 1}" for i in range(row["# variables"])]
        ranges = {row[f"{v}_name"]: (row[f"{v}_low"], row[f"{v}_high"]) for v in inputs}
        laws.append(Law(row["Filename"], row["Formula"], ranges))
    return laws


def listed(laws: dict) -> list[Law]:
    return [Law(name, *law) for name, law in laws.items()]


def search(X: pd.DataFrame, y: np.ndarray) -> Callable[[pd.DataFrame], Any]:
    with notices_to(None):
        return sn.EquationRegressor().fit(X, y).predict


def whole_fit(X: pd.DataFrame, y: np.ndarray) -> Callable[[pd.DataFrame], Any]:
    return sn.fit(X.assign(measured=y), model="equation").model.predict


def pyoperon(X: pd.DataFrame, y: np.ndarray) -> Callable[[pd.DataFrame], Any]:
    from pyoperon.sklearn import SymbolicRegressor

    peer = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,pow,sqrt,square,exp,log,sin,cos,tanh,constant,variable",
        objectives=["r2", "length"],
        max_length=30,
        max_evaluations=1_000_000,
        optimizer_iterations=5,
        model_selection_criterion="bayesian_information_criterion",
        n_threads=1,
        random_state=0,
    )
    peer.fit(np.array(X, order="F"), y)
    return lambda rows: peer.predict(np.array(rows, order="F"))


def attempt(law: Law, method: Callable, noise: float, n_rows: int) -> tuple[bool, float]:
    """Whether the method finds the law, and the CPU seconds that it takes."""
    rng = np.random.default_rng(list(law.name.encode()))
    X, y = law.sample(n_rows, rng)
    measured = y * (1 + noise * rng.normal(size=len(y)))
    start = time.process_time()
    predict = method(X, measured)
    seconds = time.process_time() - start
    X, y = law.beyond(rng)
    tolerance = max(TOLERANCE, noise)
    return bool(np.mean(np.abs(predict(X) - y) <= tolerance * np.abs(y)) >= 0.9), seconds


def add(
    table: Table, title: str, laws: list[Law], method: Callable, noise=0.01, n_rows=300
) -> None:
    results = {law.name: attempt(law, method, noise, n_rows) for law in laws}
    missed = [name for name, (found, _) in results.items() if not found]
    table.add(
        title,
        method.__name__.replace("_", " "),
        n_rows,
        f"{noise:.0%}",
        f"{len(laws) - len(missed)} of {len(laws)}",
        float(np.median([seconds for _, seconds in results.values()])),
        ", ".join(missed) if method is search and "every" not in title else "",
    )


def run() -> Iterator[Table]:
    table = Table(
        "Known laws that are found",
        "The noise is relative. A law is found if nine in ten predictions are within 1% of the "
        "truth (10% under 10% noise), on rows beyond the data, in ranges widened by a factor of "
        "1.25. The search is `EquationRegressor`, and the whole fit adds five searches on folds "
        "and the checks. pyoperon has a million evaluations, and chooses by BIC. Seconds are CPU "
        "time on one core.",
        ["Laws", "Method", "Rows", "Noise", "Found", "Median seconds", "Missed"],
    )
    for title, laws in ("applied", listed(APPLIED)), ("Feynman", feynman()):
        add(table, title, laws, search)
        for conditions in {"noise": 0.0}, {"noise": 0.1}, {"n_rows": 30}:
            add(table, f"{title}, every sixth", laws[::6], search, **conditions)
        for method in search, whole_fit, pyoperon:
            add(table, f"{title}, every sixth", laws[::6], method)
    add(table, "set aside", listed(SET_ASIDE), search)
    yield table
