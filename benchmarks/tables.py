"""The default MLPRegressor on real tables: error and intervals."""

import warnings
from collections.abc import Iterator

import numpy as np
from joblib import Parallel, delayed
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import shallownet as sn
from benchmarks.harness import Table, rmse, splits

SPLITS = {
    "concrete": 5,
    "energy": 3,
    "yacht": 5,
    "wine-quality-red": 3,
    "airfoil": 2,
    "kin8nm": 1,
    "naval": 1,
    "power-plant": 1,
}


def conformal_mlp(X, y, X_test) -> tuple[np.ndarray, float]:
    """scikit-learn's MLP fitted to 80% of the rows, and the 95% half-width from the others."""
    X_fit, X_held, y_fit, y_held = train_test_split(X, y, test_size=0.2, random_state=0)
    mlp = make_pipeline(StandardScaler(), MLPRegressor(max_iter=1000, random_state=0))
    with warnings.catch_warnings(action="ignore"):
        model = TransformedTargetRegressor(mlp, transformer=StandardScaler()).fit(X_fit, y_fit)
    errors = np.sort(np.abs(model.predict(X_held) - y_held))
    return model.predict(X_test), errors[int(np.ceil(0.95 * (len(errors) + 1))) - 1]


def one_split(seed, X, y, X_test, y_test) -> list[float]:
    ours = sn.MLPRegressor(random_state=seed).fit(X, y)
    boosted = HistGradientBoostingRegressor(max_iter=500, min_samples_leaf=5, early_stopping=False)
    trees = ExtraTreesRegressor(random_state=0)
    theirs, half_width = conformal_mlp(X, y, X_test)
    predictions = [ours.predict(X_test), theirs]
    predictions += [peer.fit(X, y).predict(X_test) for peer in (boosted, trees)]
    lower, upper = ours.predict_interval(X_test)
    covered = np.mean((lower <= y_test) & (y_test <= upper))
    errors = [rmse(each, y_test) for each in predictions]
    return [*errors, covered, np.mean(upper - lower), 2 * half_width]


def run() -> Iterator[Table]:
    errors = Table(
        "Real tables",
        "Mean test RMSE over the first standard 90/10 splits (seeded ones for airfoil), with "
        "default settings. scikit-learn's MLP has scaled inputs and target, 1,000 epochs and 80% "
        "of the training rows. Boosted trees is `HistGradientBoostingRegressor(max_iter=500, "
        "min_samples_leaf=5, early_stopping=False)`.",
        ["Table", "Splits", "shallownet", "scikit-learn MLP", "Boosted trees", "Extra trees"],
    )
    intervals = Table(
        "95% prediction intervals",
        "The same fits. The peer is split-conformal prediction around scikit-learn's MLP.",
        ["Table", "Coverage", "Mean width", "Conformal width"],
    )
    for name, count in SPLITS.items():
        jobs = (delayed(one_split)(i, *split) for i, split in enumerate(splits(name, count)))
        means = np.mean(Parallel(-1)(jobs), axis=0)
        errors.add(name, count, *(f"{error:.4g}" for error in means[:4]))
        intervals.add(name, f"{means[4]:.1%}", *means[5:])
    yield errors
    yield intervals
