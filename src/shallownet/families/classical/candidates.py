"""scikit-learn's classical models as candidates, with the ladders that they are tuned on."""

from collections.abc import Sequence
from typing import Any

from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC, SVR

from shallownet.families.candidate import Candidate, Family, Risk, TableSize
from shallownet.families.classical.estimator import TunedClassifier, TunedRegressor
from shallownet.fitting.checks import check_choice

_KERNELS = ("linear", "poly", "gaussian")
_FEW_WEIGHTS = 200  # for which a few of Newton's steps are the quickest
_SVM_ROWS = 8000  # its time grows with the square of the rows
_SVM_RACES_UP_TO = 600  # rows; with more, an RBF network does the same in less time


def _tuned(fitted: Any) -> dict[str, Any]:
    return {"ladders": {name: [value] for name, value in fitted.best_params_.items()}}


def _logistic(size: TableSize, settings: dict[str, Any]) -> list[Candidate]:
    penalties = {"C": [10.0**power for power in range(-4, 5)]}
    solver = "newton-cholesky" if size.n_inputs * size.n_outputs <= _FEW_WEIGHTS else "lbfgs"
    estimator = TunedClassifier(LogisticRegression(solver=solver, max_iter=300), penalties)
    plain = Candidate("logistic", "logistic", estimator, Risk.LINEAR, tuned=_tuned)
    if size.alone:
        return [plain]
    name = "logistic (ridge)"
    return [
        plain,
        Candidate(
            name, "logistic", estimator, Risk.LEVELS_OFF, "compressed", blends=True, tuned=_tuned
        ),
    ]


def _naive_bayes(size: TableSize, settings: dict[str, Any]) -> list[Candidate]:
    estimator = TunedClassifier(GaussianNB(), {"var_smoothing": [1e-9, 1e-5, 1e-3, 0.1, 1.0]})
    return [Candidate("naive-bayes", "naive-bayes", estimator, Risk.FEW_TERMS, tuned=_tuned)]


def _machines(size: TableSize, settings: dict[str, Any]) -> list[Candidate]:
    check_choice(settings.get("kernel", "linear"), "kernel", _KERNELS)
    kernels = _KERNELS if size.alone else ["gaussian"] * (size.n_rows <= _SVM_RACES_UP_TO)
    return [
        Candidate(
            f"svm ({kernel})",
            "svm",
            _machine(size, kernel),
            Risk.LINEAR if kernel == "linear" else Risk.LEVELS_OFF,
            "compressed" if kernel == "gaussian" else "plain",
            costly=True,
            blends=not size.alone,
            tuned=_tuned,
        )
        for kernel in ([settings["kernel"]] if "kernel" in settings else kernels)
    ]


def _machine(size: TableSize, kernel: str) -> Any:
    ladders: dict[str, Sequence[Any]] = {"C": [0.01, 0.1, 1.0, 10.0]}
    settings: dict[str, Any] = {
        "kernel": kernel,
        "max_iter": 20 * max(min(size.n_rows, _SVM_ROWS), 250),
    }
    if kernel == "gaussian":
        settings["kernel"] = "rbf"
        ladders["C"] = [0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0]
        ladders["gamma"] = [3.0**power / size.n_inputs for power in range(-4, 5)]
    elif kernel == "poly":
        settings |= {"coef0": 1.0, "gamma": 1 / size.n_inputs}
        ladders["degree"] = [2, 3, 4]
    if size.classify:
        return TunedClassifier(SVC(**settings), ladders, max_rows=_SVM_ROWS)
    ladders["epsilon"] = [0.01, 0.05, 0.2]
    return TunedRegressor(SVR(**settings), ladders, max_rows=_SVM_ROWS)


FAMILIES = [
    Family("logistic", _logistic, regression=False),
    Family("naive-bayes", _naive_bayes, regression=False),
    Family("svm", _machines, ("kernel",)),
]
