"""What the benchmarks share: the reference data, clocks, and tables of results."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import ShuffleSplit

import shallownet as sn

SMOOTH_TASKS = {
    "peaks": sn.datasets.make_peaks,
    "borehole": sn.datasets.make_borehole,
    "sine": sn.datasets.make_sine,
}


@dataclass
class Table:
    """A result, with a note on how it was measured."""

    title: str
    method: str
    columns: list[str]
    rows: list[list[str]] = field(default_factory=list)

    def add(self, *cells: Any) -> None:
        self.rows.append([f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells])
        print(" | ".join(self.rows[-1]), file=sys.stderr, flush=True)

    def markdown(self) -> str:
        rows = [self.columns, ["---"] * len(self.columns), *self.rows]
        body = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        return f"### {self.title}\n\n{self.method}\n\n{body}\n"


def data_path(name: str) -> Path:
    if "SHALLOWNET_DATA" not in os.environ:
        sys.exit("Set SHALLOWNET_DATA to the folder of reference data.")
    return Path(os.environ["SHALLOWNET_DATA"], name)


def load_table(name: str) -> tuple[np.ndarray, np.ndarray]:
    frame = pd.read_csv(data_path(f"tables/{name}.csv"))
    frame = frame.drop(columns="cooling_load", errors="ignore")  # energy's second target
    return frame.iloc[:, :-1].to_numpy(float), frame.iloc[:, -1].to_numpy()


def splits(name: str, count: int) -> Iterator[tuple[np.ndarray, ...]]:
    """X_train, y_train, X_test, y_test for the standard 90/10 splits, or for seeded ones."""
    X, y = load_table(name)
    standard = data_path(f"tables/{name}.splits.json")
    if standard.exists():
        tests = json.loads(standard.read_text())["test"][:count]
    else:
        tests = [test for _, test in ShuffleSplit(count, test_size=0.1, random_state=0).split(X)]
    for test in tests:
        train = np.setdiff1d(np.arange(len(X)), test)
        yield X[train], y[train], X[test], y[test]


def smooth_task(name: str, seed: int = 0) -> tuple[np.ndarray, ...]:
    """X_train, y_train, X_test, y_test, with 2,000 fresh test points."""
    make = SMOOTH_TASKS[name]
    return *make(random_state=seed), *make(2000, random_state=1000 + seed)


def rmse(predicted: np.ndarray, actual: np.ndarray) -> float:
    return float(np.sqrt(np.mean((predicted - actual) ** 2)))


def timed(work: Callable[..., Any], *args: Any) -> tuple[Any, float]:
    """The result of work(*args), and the seconds it took."""
    start = time.perf_counter()
    result = work(*args)
    return result, time.perf_counter() - start


def cpu_timed(work: Callable[..., Any], *args: Any) -> tuple[Any, float]:
    """`timed` in processor seconds, which other work on the machine hardly changes."""
    start = time.process_time()
    result = work(*args)
    return result, time.process_time() - start


def best_time(work: Callable[..., Any], *args: Any, repeats: int = 5) -> float:
    """The shortest of several runs, which leaves out compilation and cold caches."""
    return min(timed(work, *args)[1] for _ in range(repeats))


_PEAK_MEMORY = """
import re, time, numpy as np, shallownet as sn
from pathlib import Path
def megabytes(key):
    return int(re.search(key + r":\\s+(\\d+)", Path("/proc/self/status").read_text())[1]) / 1024
{setup}
Path("/proc/self/clear_refs").write_text("5")
before, start = megabytes("VmRSS"), time.perf_counter()
{work}
print(before, megabytes("VmHWM"), time.perf_counter() - start)
"""


def peak_memory(setup: str, work: str) -> tuple[float, float, float]:
    """Run two statements in a new Linux process: MB after `setup`, peak MB of `work`, seconds."""
    script = _PEAK_MEMORY.format(setup=setup, work=work)
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    before, peak, seconds = map(float, output.split()[-3:])
    return before, peak, seconds
