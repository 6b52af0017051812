"""The online learners against FANN, padasip and scikit-learn, through the public interface."""

import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import padasip
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from sklearn import linear_model, neural_network
from sklearn.datasets import make_classification
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

import shallownet as sn
from benchmarks.harness import Table, data_path

TAPS = 32


def cpu_time(work: Callable[..., Any], *args: Any, repeats: int = 3) -> float:
    """The least CPU time of several runs, which leaves out compilation and cold caches."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work(*args)
        times.append(time.process_time() - start)
    return min(times)


def backprop(folder: Path) -> Table:
    table = Table(
        "Online backpropagation against FANN",
        "Tanh hidden units, linear outputs, momentum 0.9, double precision, rows in order. Ours is "
        "`MLPRegressor.fit`, without and with calibrating its intervals. FANN's is its "
        "`fann_train` loop alone, from C at `-O3`.",
        [
            "Network",
            "Rows × epochs",
            "Ours, rows/s",
            "FANN, rows/s",
            "Time ratio",
            "With intervals",
        ],
    )
    program, file = folder / "fann_online", folder / "rows.bin"
    source = Path(__file__).with_name("fann_online.c")
    subprocess.run(["gcc", "-O3", source, "-o", program, "-ldoublefann", "-lm"], check=True)
    rng, rate, momentum = np.random.default_rng(0), 1e-4, 0.9
    for (d, hidden, k), n, epochs in [
        ((2, 20, 1), 10_000, 200),
        ((8, 50, 1), 10_000, 100),
        ((64, 64, 10), 5000, 50),
        ((784, 100, 10), 1000, 30),
    ]:
        X = rng.normal(size=(n, d))
        y = np.tanh(X @ rng.normal(size=(d, k)) / np.sqrt(d))
        np.r_[X.ravel(), y.ravel()].tofile(file)
        command = [program, file, *map(str, (d, hidden, k, n, epochs, rate, momentum))]
        theirs = min(float(subprocess.check_output(command)) for _ in range(3))
        net = sn.MLPRegressor((hidden,), solver="sgd", batch_size=1, alpha=0.0, n_nets=1)
        net.set_params(learning_rate_init=rate, momentum=momentum, max_iter=epochs, tol=None)
        net.set_params(shuffle=False, early_stopping=False, init="uniform", random_state=0)
        ours = cpu_time(net.fit, X, y)
        whole = cpu_time(lambda net=net, X=X, y=y: net.fit(X, y).model_, repeats=2)
        speeds = (f"{n * epochs / seconds:,.0f}" for seconds in (ours, theirs))
        table.add(f"{d}-{hidden}-{k}", f"{n:,} × {epochs}", *speeds, ours / theirs, whole / theirs)
    return table


def filters() -> Table:
    table = Table(
        "Adaptive filters against padasip",
        f"{TAPS} taps and 100,000 samples (10,000 one at a time), with the same settings on both "
        "sides. padasip is handed the finished delay matrix. `fit` is one pass, and leaves its "
        "intervals until they are first needed.",
        ["Filter", "Call", "Ours, ns/sample", "padasip, ns/sample", "Time ratio"],
    )
    rng = np.random.default_rng(0)
    signal = rng.normal(size=100_000)
    X = sliding_window_view(np.r_[np.zeros(TAPS - 1), signal], TAPS)[:, ::-1].copy()
    y = X @ rng.normal(size=TAPS) + 0.1 * rng.normal(size=len(X))
    pairs = list(zip(X[:10_000], y, strict=False))
    for name, ours, mu in [
        ("LMS", sn.LMS(0.005, max_iter=1, fit_intercept=False), 0.005),
        ("NLMS", sn.LMS(0.5, normalize=True, max_iter=1, fit_intercept=False), 0.5),
        ("RLS", sn.RLS(0.999, delta=0.001, fit_intercept=False), 0.999),
    ]:
        peer = getattr(padasip.filters, f"Filter{name}")(TAPS, mu=mu, w="zeros")
        theirs = cpu_time(peer.run, y, X, repeats=2) / len(X)
        for call, args in ("filter", (signal, y, TAPS)), ("partial_fit", (X, y)), ("fit", (X, y)):
            each = cpu_time(getattr(ours, call), *args, repeats=7) / len(X)
            table.add(name, call, round(each * 1e9), round(theirs * 1e9), each / theirs)
        each = cpu_time(_call_each, ours.step, pairs) / len(pairs)
        theirs = cpu_time(_call_each, peer.adapt, [pair[::-1] for pair in pairs]) / len(pairs)
        table.add(name, "step", round(each * 1e9), round(theirs * 1e9), each / theirs)
    return table


def _call_each(work: Callable[..., Any], arguments: list[tuple[Any, ...]]) -> None:
    for each in arguments:
        work(*each)


def perceptron() -> Table:
    table = Table(
        "Perceptron against scikit-learn",
        "The whole `fit` on two overlapping classes, shuffled, divided by its epochs.",
        ["Rows × inputs", "Epochs", "Ours, ms", "scikit-learn, ms", "Time ratio"],
    )
    for n, d in (100_000, 5), (50_000, 50), (5000, 784):
        X, y = make_classification(n, d, random_state=0)
        for epochs in 1, 20:
            ours = cpu_time(sn.Perceptron(epochs, random_state=0).fit, X, y) / epochs
            theirs = cpu_time(linear_model.Perceptron(max_iter=epochs, tol=None).fit, X, y) / epochs
            table.add(f"{n:,} × {d}", epochs, ours * 1e3, theirs * 1e3, ours / theirs)
    return table


def perceptron_rows() -> Table:
    table = Table(
        "The perceptron's default fit as rows grow",
        "Twenty inputs. The classes overlap, or a plane separates them with no gap. scikit-learn's "
        "default stops early and keeps its last weights. Accuracy is on 20,000 new rows.",
        ["Classes", "Rows", "Epochs", "Ours, ms", "scikit-learn, ms", "Our accuracy", "Theirs"],
    )
    for name, noise in ("overlapping", 2.0), ("separable", 0.0):
        for n in 1000, 10_000, 100_000, 1_000_000:
            rng = np.random.default_rng(0)
            X = rng.normal(size=(n + 20_000, 20))
            y = X.sum(axis=1) + noise * rng.normal(size=len(X)) > 0
            fits = sn.Perceptron(random_state=0), linear_model.Perceptron(random_state=0)
            times = [1e3 * cpu_time(each.fit, X[:n], y[:n], repeats=2) for each in fits]
            scores = [each.score(X[n:], y[n:]) for each in fits]
            table.add(name, f"{n:,}", fits[0].n_iter_, *times, *scores)
    return table


def adam() -> Table:
    table = Table(
        "Mini-batch Adam on the digits",
        "784-100-10 with ReLU units on 4,000 MNIST images, 20 epochs at a rate of 0.001 without "
        "decay. Accuracy is on 1,000 others, and is the mean of three seeds.",
        [
            "Batch",
            "Precision",
            "Ours, s",
            "scikit-learn, s",
            "Time ratio",
            "Our accuracy",
            "Theirs",
        ],
    )
    digits = pd.read_csv(data_path("digits/mnist_5k.csv.gz"), header=None).to_numpy()
    X, X_test, y, y_test = train_test_split(
        digits[:, :-1] / 255, digits[:, -1], test_size=1000, random_state=0
    )
    shared = {"activation": "relu", "solver": "adam", "learning_rate_init": 1e-3, "alpha": 0.0}
    for batch, dtype in (200, "float64"), (200, "float32"), (32, "float64"):
        settings = shared | {"batch_size": batch, "max_iter": 20, "early_stopping": False}
        ours = partial(sn.MLPClassifier, n_nets=1, tol=None, scale=False, dtype=dtype, **settings)
        theirs = partial(neural_network.MLPClassifier, n_iter_no_change=20, **settings)
        seconds, scores = [], []
        for make in ours, theirs:
            nets = [make((100,), random_state=seed) for seed in range(3)]
            seconds.append(min(cpu_time(net.fit, X.astype(dtype), y, repeats=1) for net in nets))
            scores.append(float(np.mean([net.score(X_test, y_test) for net in nets])))
        table.add(batch, dtype, *seconds, seconds[0] / seconds[1], *scores)
    return table


def one_row(folder: Path) -> Table:
    table = Table(
        "Predicting one row",
        "A loaded single network, its scaling included, against scikit-learn's bare network.",
        ["Network", "Ours, µs", "scikit-learn, µs", "Time ratio"],
    )
    for d, hidden in (2, 20), (8, 50):
        X = np.random.default_rng(0).normal(size=(2000, d))
        y, rows = np.sin(X).sum(axis=1), [(row,) for row in X[:, None]]
        net = sn.MLPRegressor((hidden,), solver="adam", n_nets=1, max_iter=5).fit(X, y)
        sn.save(net, folder / "net.json")
        peer = neural_network.MLPRegressor(hidden_layer_sizes=(hidden,), activation="tanh")
        models = sn.load(folder / "net.json"), peer.set_params(max_iter=5).fit(X, y)
        ours, theirs = (cpu_time(_call_each, model.predict, rows) / len(X) for model in models)
        table.add(f"{d}-{hidden}-1", ours * 1e6, theirs * 1e6, ours / theirs)
    return table


def row_by_row() -> Table:
    table = Table(
        "Learning one row at a time",
        "`partial_fit` by Adam on NumPy arrays, 2,000 calls after 200 others, and one `predict`.",
        ["Network", "Ours, µs", "scikit-learn, µs", "Time ratio"],
    )
    for d, hidden in (2, 20), (8, 50):
        X = np.random.default_rng(0).normal(size=(2000, d))
        rows = list(zip(X[:, None], np.sin(X).sum(axis=1, keepdims=True), strict=True))
        seconds = []
        for kind in sn.MLPRegressor, neural_network.MLPRegressor:
            net = kind(hidden_layer_sizes=(hidden,), activation="tanh", random_state=0)
            _call_each(net.partial_fit, rows[:200])
            seconds.append(cpu_time(_learn_and_predict, net, rows, repeats=2) / len(rows))
        table.add(f"{d}-{hidden}-1", *(round(1e6 * each) for each in seconds), np.divide(*seconds))
    return table


def _learn_and_predict(net: Any, rows: list[tuple[Any, ...]]) -> None:
    _call_each(net.partial_fit, rows)
    net.predict(rows[0][0])


def run() -> Iterator[Table]:
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the budgets are fixed, so nothing has to converge
        yield from (backprop(Path(folder)), filters(), perceptron(), perceptron_rows())
        yield from (adam(), one_row(Path(folder)), row_by_row())
