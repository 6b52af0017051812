"""How many known laws the search for an equation finds, beside pyoperon."""

import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import shallownet as sn
from benchmarks.equation_laws import APPLIED
from benchmarks.harness import Table, data_path
from shallownet.errors import notices_to
from shallownet.functions import Expression

WIDENING = 1.25
TOLERANCE = 0.01
LOG_SAMPLED = 30  # the ratio of a range's ends, above which it is sampled in the logarithm
PEER_STRIDE = 6  # the peer takes a quarter of a minute for each law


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


def applied() -> list[Law]:
    return [Law(name, *law) for name, law in APPLIED.items()]


def by_shallownet(X: pd.DataFrame, y: np.ndarray) -> Callable[[pd.DataFrame], Any]:
    with notices_to(None):
        return sn.EquationRegressor().fit(X, y).predict


def by_operon(X: pd.DataFrame, y: np.ndarray) -> Callable[[pd.DataFrame], Any]:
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


def run() -> Iterator[Table]:
    table = Table(
        "Known laws that are found",
        "The noise is relative. A law is found if nine in ten predictions are within 1% of the "
        "truth (10% under 10% noise), on rows beyond the data, in ranges widened by a factor of "
        "1.25. pyoperon has a million evaluations, and chooses by BIC. Seconds are of one core.",
        ["Laws", "Method", "Rows", "Noise", "Found", "Median seconds", "Missed"],
    )
    for title, laws in ("Feynman", feynman()), ("applied", applied()):
        some = laws[::PEER_STRIDE]
        trials = [
            (title, laws, by_shallownet, 300, 0.01),
            (title, laws, by_shallownet, 300, 0.0),
            (title, laws, by_shallownet, 300, 0.1),
            (title, laws, by_shallownet, 30, 0.01),
            (f"{title}, every sixth", some, by_shallownet, 300, 0.01),
            (f"{title}, every sixth", some, by_operon, 300, 0.01),
        ]
        for label, tried, method, n_rows, noise in trials:
            results = {law.name: attempt(law, method, noise, n_rows) for law in tried}
            missed = [name for name, (found, _) in results.items() if not found]
            table.add(
                label,
                method.__name__.removeprefix("by_"),
                n_rows,
                f"{noise:.0%}",
                f"{len(tried) - len(missed)} of {len(tried)}",
                float(np.median([seconds for _, seconds in results.values()])),
                ", ".join(missed) if len(missed) <= 10 else "",
            )
    yield table
