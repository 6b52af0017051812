"""Whether the stated error and the intervals hold on fresh rows of simulated tables."""

import os
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.stats import qmc
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel

import shallownet as sn
from benchmarks.harness import Table, rmse

SEEDS = range(int(os.environ.get("SEEDS", 4)))


def curve(X):
    return np.sin(3 * X[:, 0]) + 2 * X[:, 1] ** 2


def table_of(X, **more):
    return pd.DataFrame(X, columns=["a", "b"]).assign(**more)


def batches(rng, fresh: bool):
    """30 batches of 6 rows, each with an offset ten times the noise."""
    count = 600 if fresh else 30
    batch = np.repeat(np.arange(count), 6)
    X = rng.random((len(batch), 2))
    y = curve(X) + 0.3 * rng.normal(size=count)[batch] + 0.03 * rng.normal(size=len(X))
    return table_of(X, batch=[f"{'N' if fresh else 'B'}{each}" for each in batch]), y, None


def replicates(rng, fresh: bool):
    """40 specimens measured 4 times, in shuffled rows with no label."""
    count = 1000 if fresh else 40
    specimen = rng.permutation(np.repeat(np.arange(count), 4))
    X = rng.random((count, 2))[specimen] + 0.001 * rng.normal(size=(len(specimen), 2))
    y = curve(X) + 0.2 * rng.normal(size=count)[specimen] + 0.02 * rng.normal(size=len(X))
    return table_of(X), y, None


def weights(rng, fresh: bool):
    """Noise that grows as a², with weights of 1/σ²."""
    X = rng.uniform(0.1, 1, (3000 if fresh else 200, 2))
    sigma = 0.5 * X[:, 0] ** 2
    return table_of(X), curve(X) + sigma * rng.normal(size=len(X)), sigma**-2


def drifting(drift):
    """600 rows in order of time, with no date, and then the next 200."""

    def make(rng, fresh: bool):
        rng = np.random.default_rng(rng.bit_generator.seed_seq.entropy[0])
        X = rng.random((800, 2))
        y = curve(X) + drift(rng) + 0.1 * rng.normal(size=800)
        rows = slice(600, None) if fresh else slice(600)
        return table_of(X[rows]), y[rows], None

    return make


PROCESSES = {
    "Batches": batches,
    "Replicates": replicates,
    "Weights": weights,
    "Steady drift": drifting(lambda rng: np.arange(800) / 800),
    "Random walk": drifting(lambda rng: np.cumsum(0.02 * rng.normal(size=800))),
    "Slow noise": drifting(lambda rng: lfilter([0.07], [1, -0.95], rng.normal(size=800))),
}


def scaled(function, low, high):
    return lambda u: function(*qmc.scale(u, low, high).T), len(low)


def borehole(rw, r, tu, hu, tl, hl, length, kw):
    log = np.log(r / rw)
    return 2 * np.pi * tu * (hu - hl) / (log * (1 + 2 * length * tu / (log * rw**2 * kw) + tu / tl))


def wing_weight(sw, fuel, aspect, sweep, q, taper, tc, nz, gross, paint):
    cos = np.cos(np.radians(sweep))
    frame = 0.036 * sw**0.758 * fuel**0.0035 * (aspect / cos**2) ** 0.6 * q**0.006 * taper**0.04
    return frame * (100 * tc / cos) ** -0.3 * (nz * gross) ** 0.49 + sw * paint


def branin(a, b):
    bowl = (b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6) ** 2
    return bowl + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10


SIMULATORS = {
    "Borehole": scaled(
        borehole,
        [0.05, 100, 63070, 990, 63.1, 700, 1120, 9855],
        [0.15, 50000, 115600, 1110, 116, 820, 1680, 12045],
    ),
    "Wing weight": scaled(
        wing_weight,
        [150, 220, 6, -10, 16, 0.5, 0.08, 2.5, 1700, 0.025],
        [200, 300, 10, 10, 45, 1, 0.18, 6, 2500, 0.08],
    ),
    "Branin": scaled(branin, [-5, 0], [10, 15]),
    "Ishigami": scaled(
        lambda a, b, c: np.sin(a) * (1 + 0.1 * c**4) + 7 * np.sin(b) ** 2, [-np.pi] * 3, [np.pi] * 3
    ),
    "Friedman": scaled(
        lambda a, b, c, d, e: 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e,
        [0] * 5,
        [1] * 5,
    ),
}


def covered(limits, y) -> float:
    return float(np.mean((limits[0] <= y) & (y <= limits[1])))


def on_process(make, seed: int) -> tuple[float, float, float, str]:
    X, y, mass = make(np.random.default_rng([seed, 0]), False)
    X_new, y_new, mass_new = make(np.random.default_rng([seed, 1]), True)
    fit = sn.AutoFitRegressor(random_state=seed).fit(X, y, mass)
    fresh = np.average((fit.predict(X_new) - y_new) ** 2, weights=mass_new) ** 0.5
    return (
        fit.error_,
        fresh,
        covered(fit.predict_interval(X_new), y_new),
        fit.model_.assessment.question,
    )


def on_simulator(function, d: int, seed: int) -> tuple[float, ...]:
    X, X_new = (
        qmc.LatinHypercube(d, seed=seed).random(10 * d),
        np.random.default_rng(seed).random((2000, d)),
    )
    y, y_new = function(X), function(X_new)
    fit = sn.AutoFitRegressor(random_state=seed).fit(X, y)
    kernel = ConstantKernel(1, (1e-2, 1e6)) * RBF(np.ones(d), (1e-2, 1e3))
    process = GaussianProcessRegressor(
        kernel, alpha=1e-9, normalize_y=True, n_restarts_optimizer=2, random_state=seed
    )
    mean, spread = process.fit(X, y).predict(X_new, return_std=True)
    coverage = (
        covered(fit.predict_interval(X_new), y_new),
        covered((mean - 1.96 * spread, mean + 1.96 * spread), y_new),
    )
    return *coverage, fit.error_, rmse(fit.predict(X_new), y_new), rmse(mean, y_new)


def run(names=(*PROCESSES, *SIMULATORS)) -> Iterator[Table]:
    related = Table(
        "Related rows",
        f"The default fit, on {len(SEEDS)} simulated tables of each kind, is told nothing but the "
        "weights. Its stated RMSE is held against that on new batches, new specimens or the next "
        "200 after 600. Random walks differ most, and get four times as many tables.",
        [
            "Rows",
            "It tested on",
            "Stated RMSE",
            "Fresh RMSE",
            "Stated over fresh",
            "Coverage of 95%",
        ],
    )
    few = Table(
        "Few runs without noise",
        f"A Latin hypercube of 10 runs an input, over {len(SEEDS)} seeds. The peer is "
        "scikit-learn's Gaussian process with a length scale for each input.",
        [
            "Simulator",
            "Coverage of 95%",
            "Peer's coverage",
            "Stated over fresh RMSE",
            "RMSE over peer's",
        ],
    )
    for name in names:
        with warnings.catch_warnings(action="ignore"):
            if name in PROCESSES:
                seeds = range(4 * len(SEEDS)) if name == "Random walk" else SEEDS
                *figures, questions = zip(
                    *(on_process(PROCESSES[name], s) for s in seeds), strict=True
                )
                stated, fresh, coverage = np.mean(figures, axis=1)
                related.add(
                    name,
                    ", ".join(set(questions)),
                    stated,
                    fresh,
                    stated / fresh,
                    f"{coverage:.1%}",
                )
            else:
                runs = [on_simulator(*SIMULATORS[name], seed) for seed in SEEDS]
                ours, theirs, stated, fresh, peer = np.mean(runs, axis=0)
                few.add(name, f"{ours:.1%}", f"{theirs:.1%}", stated / fresh, fresh / peer)
    yield related
    yield few
