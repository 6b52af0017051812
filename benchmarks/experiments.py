"""Designed experiments and calibration curves, against published analyses and classical plans."""

import time
from collections.abc import Iterator
from itertools import combinations, product
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.linalg import hadamard
from scipy.special import ndtri
from threadpoolctl import threadpool_limits

import shallownet as sn
from benchmarks.harness import Table, data_path
from shallownet.errors import notices_to
from shallownet.families.effects.candidates import Effects
from shallownet.families.table.coded_table import CodedTable

EXPERIMENTS = range(200)
CALIBRATIONS = range(200)
READINGS = 40  # at each level of each calibration, one from each such part of the noise
SMALL = 40  # rows
TABLES = ["tables/concrete", "tables/yacht", "tables/airfoil", "tables/power-plant"]
TABLES += [f"laboratory/{name}" for name in ("crossed-barrel", "fullerenes", "agnp", "qsar-fish")]


def factorial(k, levels=(-1, 1)):
    return np.array(list(product(levels, repeat=k)), dtype=float)


def half_fraction(k):
    return np.column_stack([factorial(k - 1), factorial(k - 1).prod(axis=1)])


def composite(cube, center_points):
    k = cube.shape[1]
    return np.r_[cube, np.eye(k), -np.eye(k), np.zeros((center_points, k))]


def box_behnken(k, center_points):
    edges = [factorial(2) @ np.eye(k)[list(pair)] for pair in combinations(range(k), 2)]
    return np.vstack([*edges, np.zeros((center_points, k))])


def plackett_burman(generator):
    signs = np.array([1.0 if sign == "+" else -1.0 for sign in generator])
    return np.vstack([*(np.roll(signs, i) for i in range(len(signs))), -np.ones(len(signs))])


def lattice(k):
    points = factorial(k, (0, 0.5, 1))
    return points[points.sum(axis=1) == 1]


def d_criterion(x, terms, is_mixture):
    """det(FᵀF)^(1/p), with Scheffé's columns for a mixture."""
    columns = [*x.T] if is_mixture else [np.ones(len(x)), *x.T]
    if terms != "linear":
        columns += [a * b for a, b in combinations(x.T, 2)]
    if terms == "quadratic" and not is_mixture:
        columns += list(x.T**2)
    return np.exp(np.linalg.slogdet(np.array(columns) @ np.array(columns).T)[1] / len(columns))


def plans(seeds=range(3)):
    table = Table(
        "Plans for given terms",
        "The D-efficiency of `sn.design` with as many runs, as a share of the classical plan's. "
        f"The least of {len(seeds)} seeds.",
        ["Classical plan", "Factors", "Runs", "Terms", "D-efficiency"],
    )
    classical = [
        ("Full factorial", factorial(4), "interactions"),
        ("Half fraction", half_fraction(5), "interactions"),
        ("Half fraction", half_fraction(6), "interactions"),
        ("Saturated fraction", hadamard(16)[:, 1:], "linear"),
        ("Plackett-Burman", plackett_burman("++-+++---+-"), "linear"),
        ("Plackett-Burman", plackett_burman("++--++++-+-+----++-"), "linear"),
        ("Three-level factorial", factorial(2, (-1, 0, 1)), "quadratic"),
        ("Face-centered composite", composite(factorial(3), 0), "quadratic"),
        ("Face-centered composite", composite(half_fraction(5), 1), "quadratic"),
        ("Box-Behnken", box_behnken(4, 3), "quadratic"),
        ("Simplex lattice", lattice(3), "quadratic"),
        ("Simplex lattice", lattice(6), "quadratic"),
    ]
    for name, x, terms in classical:
        (n, k), is_mixture = x.shape, "lattice" in name
        bounds = {f"x{j}": (x.min(), 1) for j in range(k)}
        limits = [f"{' + '.join(bounds)} == 1"] if is_mixture else []
        ours = [sn.design(bounds, n, terms=terms, subject_to=limits, random_state=s) for s in seeds]
        least = min(d_criterion(plan.to_numpy(float), terms, is_mixture) for plan in ours)
        table.add(name, k, n, terms, f"{least / d_criterion(x, terms, is_mixture):.1%}")
    return table


def analyses():
    table = Table(
        "Tables of effects", "With `model='effects'`.", ["Experiment", "Expected", "Found"]
    )
    npk = data_path("experiments/npk.csv")
    p = sn.fit(npk, model="effects", blocks="block", terms=["N", "P", "K"]).effects["p"]
    table.add("npk, with blocks: p of N; of K", "0.004; 0.028", f"{p['N']:.4f}; {p['K']:.4f}")
    found = sn.fit(data_path("experiments/unreplicated-factorial.csv"), model="effects").effects
    table.add("An unreplicated 2⁴: its terms", "A, C, D, A:C, A:D", ", ".join(found.index))
    return table


def searches(seeds=EXPERIMENTS):
    table = Table(
        "Terms that are chosen",
        f"Shares of {len(seeds)} simulated experiments with noise of 1. A true term's coefficient "
        "is 2, in coded units.",
        ["Plan", "True terms", "All of them found", "Some false term"],
    )
    cases = [
        ("Unreplicated 2⁴", factorial(4), ["A", "C", "D", "A:C", "A:D"]),
        ("Unreplicated 2⁴", factorial(4), []),
        ("Plackett-Burman, 12 runs", plackett_burman("++-+++---+-"), ["A", "E", "G"]),
        ("Composite, 17 runs", composite(factorial(3), 3), ["A", "B", "A:B", "A^2"]),
        ("Composite, 17 runs", composite(factorial(3), 3), []),
    ]
    for name, x, truth in cases:
        plan = pd.DataFrame(x, columns=list("ABCDEFGHJKL")[: x.shape[1]])
        mean = sum(2 * plan.eval(term.replace(":", "*").replace("^", "**")) for term in truth)
        chosen = []
        for seed in seeds:
            runs = plan.assign(y=mean + np.random.default_rng(seed).normal(size=len(plan)))
            (analysis,) = Effects().analyses_of(CodedTable.of(plan, runs["y"], False))
            chosen.append(set(analysis.effects().index))
        complete = np.mean([terms >= set(truth) for terms in chosen])
        false = np.mean([bool(terms - set(truth)) for terms in chosen])
        table.add(
            name, ", ".join(truth) or "none", f"{complete:.0%}" if truth else "", f"{false:.0%}"
        )
    return table


def race():
    table = Table(
        "Effects in the default race",
        f"The automatic choice on {SMALL} random rows of each table, and its RMSE on the others. "
        "Ratios are with effects among the families, over without.",
        ["Table", "Chosen", "RMSE ratio", "CPU time ratio"],
    )
    others = ["constant", "linear", "poly", "rbf", "mlp", "svm", "trees"]
    for name in TABLES:
        (path,) = data_path(name.split("/")[0]).glob(f"{name.split('/')[1]}.csv*")
        rows = pd.read_csv(path).sample(frac=1, random_state=0)
        X, y, errors, seconds = rows.iloc[:, :-1], rows.iloc[:, -1], [], []
        for families in others, ["effects", *others]:
            start = time.process_time()
            auto = sn.AutoFitRegressor(families, random_state=0, n_jobs=1).fit(X[:SMALL], y[:SMALL])
            seconds.append(time.process_time() - start)
            errors.append(np.sqrt(np.mean((auto.predict(X[SMALL:]) - y[SMALL:]) ** 2)))
        ratios = errors[1] / errors[0], seconds[1] / seconds[0]
        table.add(name.split("/")[1], auto.best_name_, *map("{:.2f}".format, ratios))
    return table


def calibrated(standards, formula):
    """`sn.fit`, on two folds. Leaving out each row in turn is slow, and changes no limit."""
    with patch("shallownet.selection.comparison._fold_count", return_value=2):
        return sn.fit(standards, formula=formula)


def read_back(seeds=CALIBRATIONS):
    table = Table(
        "Limits of read-back values",
        f"The share of 95% limits from `sn.invert` that hold the true value, in {len(seeds)} "
        f"calibrations by `sn.fit` with {READINGS} new readings at each level. A reading without "
        "limits counts as a miss. The line has 6 levels from 5 to 15,000, four times each. The "
        "logistic has a blank and 7 levels from 1 to 1,000, three times each.",
        ["Curve", "Noise", "Weighted", "Coverage at each level, %"],
    )
    curves = {
        "Line": ([5, 25, 125, 600, 3000, 15000], 4, "y ~ a + b*x", 5, lambda x: 10 + 1.5 * x),
        "Logistic": (
            [0, 1, 3, 10, 30, 100, 300, 1000],
            3,
            "y ~ logistic4",
            0.01,
            lambda x: 2.8 - 2.75 / (1 + (x / 120) ** 1.1),
        ),
    }
    for name, (levels, replicates, formula, floor, curve) in curves.items():
        laws = {"constant": (floor, 0), "relative": (0, 0.05), "mixed": (floor, 0.05)}
        x, true = np.repeat(levels, replicates), np.repeat(levels, READINGS)
        for law, (constant, share) in laws.items():
            covered, weighted = [], []
            for seed in seeds:
                rng = np.random.default_rng(seed)
                y = rng.normal(curve(x), np.hypot(constant, share * curve(x)))
                parts = np.arange(len(true)) % READINGS + rng.uniform(size=len(true))
                noise = ndtri(parts / READINGS) * np.hypot(constant, share * curve(true))
                new = curve(true) + noise
                study = calibrated(pd.DataFrame({"x": x, "y": y}), formula)
                found = sn.invert(study, new)
                covered.append((found["x_lower"] <= true) & (true <= found["x_upper"]))
                weighted.append(any("sigma" in decision.undo for decision in study.decisions))
            shares = 100 * np.mean(covered, axis=0).reshape(-1, READINGS).mean(axis=1)
            table.add(
                name, law, f"{np.mean(weighted):.0%}", ", ".join(map("{:.1f}".format, shares))
            )
    return table


def run() -> Iterator[Table]:
    with threadpool_limits(1), notices_to(None):
        tables = [analyses(), searches(), race(), plans(), read_back()]
    yield from tables
