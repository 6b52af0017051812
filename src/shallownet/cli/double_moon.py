"""Haykin's double-moon experiment: the learners, their test errors and the picture."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

import shallownet as sn
from shallownet import diagnostics, plots, progress
from shallownet.arrays import Array
from shallownet.files import atomic_writer, check_output, starts_with
from shallownet.fitting.checks import check_number

N_TRAIN, N_TEST = 1000, 2000
MAX_DISTANCE, MAX_RUNS = 20, 1000  # farther out, the rate of LMS would be unstable
_TITLE = "shallownet demo double-moon"

#: Each name gives a title, and a learner for a seed.
LEARNERS: dict[str, tuple[str, Callable[[int], Any]]] = {
    "perceptron": (
        "Perceptron",
        lambda seed: sn.Perceptron(50, variant="classic", scale=False, random_state=seed),
    ),
    "linear": ("Least squares", lambda _: sn.LeastSquaresClassifier()),
    "lms": ("LMS", lambda _: sn.LMS(0.001, anneal=2 * N_TRAIN, max_iter=50, tol=None)),
    "mlp": (
        "20-unit MLP",
        lambda seed: sn.MLPClassifier((20,), solver="sgd", random_state=seed),
    ),
    "rbf": (
        "40-unit RBF network",
        lambda seed: sn.RBFClassifier(40, width="dmax", input_scales=1, random_state=seed),
    ),
    "svm": ("SVM, Gaussian kernel", lambda _: SVC(C=100)),
    "logistic": ("Logistic regression", lambda _: LogisticRegression()),
    "naive-bayes": ("Naive Bayes", lambda _: GaussianNB()),
}
_LOSS_BY_EPOCH = {"perceptron": "share of mistakes", "lms": "mean squared error", "mlp": "log loss"}


@dataclass(frozen=True)
class MoonFit:
    """One learner, fitted to the points X with labels y = ±1. `error` is the test error rate."""

    name: str
    distance: float
    model: Any
    X: Array
    y: Array
    error: float

    @property
    def title(self) -> str:
        return f"{LEARNERS[self.name][0]}, distance {self.distance:g}"


def trials(name: str, distance: float, runs: int, first_seed: int = 0) -> list[MoonFit]:
    """Train and test on a new sample for each run."""
    check_number(distance, "--distance", -MAX_DISTANCE, MAX_DISTANCE)
    check_number(runs, "--runs", 1, MAX_RUNS, integer=True)
    check_number(first_seed, "--seed", 0, 2**31, integer=True)
    done: list[MoonFit] = []
    for seed in range(first_seed, first_seed + runs):
        rng = np.random.default_rng(seed)
        X, y = sn.datasets.make_double_moon(N_TRAIN, distance, random_state=rng)
        X_test, y_test = sn.datasets.make_double_moon(N_TEST, distance, random_state=rng)
        with progress.stage(f"run {len(done) + 1} of {runs}"):
            model = LEARNERS[name][1](seed).fit(X, y)
        labels = np.where(model.predict(X_test) >= 0, 1, -1)  # LMS gives a number, not a label
        done.append(MoonFit(name, distance, model, X, y, float(np.mean(labels != y_test))))
    return done


def median(runs: Sequence[MoonFit]) -> MoonFit:
    """The run with the middle test error; of two, the worse."""
    return sorted(runs, key=lambda run: run.error)[len(runs) // 2]


def describe(runs: Sequence[MoonFit]) -> str:
    middle, errors = median(runs), [run.error for run in runs]
    lines = [
        f"{middle.title}: {N_TRAIN:,} training and {N_TEST:,} test points",
        f"Test error: {middle.error:.2%}",
    ]
    if len(runs) > 1:
        lines.append(
            f"That is the median of {len(runs)} runs, from {min(errors):.2%} to {max(errors):.2%}."
        )
    return "\n".join(lines)


def draw_regions(trial: MoonFit, ax: Axes) -> None:
    plots.decision_regions(trial.model, trial.X, trial.y, ax=ax)
    ax.set_title(f"{trial.title}\ntest error {trial.error:.2%}", size="medium")


def draw_learning(trial: MoonFit, ax: Axes) -> None:
    """The loss by epoch, or for a learner without epochs, the error by number of points."""
    if trial.name in _LOSS_BY_EPOCH:
        plots.history(trial.model, ax=ax).set(xlabel="epoch", ylabel=_LOSS_BY_EPOCH[trial.name])
    else:
        plots.learning_curve(diagnostics.learning_curve(trial.model, trial.X, trial.y), ax=ax)


def picture_format(path: str, overwrite: bool) -> str:
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in ("png", "svg", "pdf"):
        raise sn.InputError(f"Can't write {path}: the picture must end in .png, .svg or .pdf.")

    def is_earlier(file: Path) -> bool:
        return starts_with(file, _TITLE.encode(), within=1 << 24)  # a PDF has its title last

    check_output(path, "picture of this demo", is_earlier, overwrite)
    return kind


def save_picture(trial: MoonFit, path: str, kind: str) -> None:
    figure = Figure((10, 4), layout="constrained")
    regions, learning = figure.subplots(1, 2)
    draw_regions(trial, regions)
    draw_learning(trial, learning)
    learning.set_title("Learning curve", size="medium")
    with atomic_writer(path) as file:
        figure.savefig(file, format=kind, metadata={"Title": _TITLE})
