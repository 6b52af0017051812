"""The cost of a classifier's decisions, and the accuracy and speed of `explain`."""

import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

import shallownet as sn
from benchmarks.harness import Table, data_path

Decider = Callable[[pd.DataFrame, str, float], Callable[[pd.DataFrame], np.ndarray]]

#: Log odds of a failure, up to a constant, from six standard normal inputs.
RISKS = {
    "linear": lambda x: 1.2 * x[:, 0] - 0.9 * x[:, 1] + 0.6 * x[:, 2],
    "both ends": lambda x: 0.7 * x[:, 0] ** 2 + 0.9 * x[:, 1] - 0.5 * x[:, 2],
    "interaction": lambda x: 1.1 * x[:, 0] * x[:, 1] + 1.5 * np.tanh(2 * x[:, 2]),
}
#: The share of failures, the rows to train on, and the cost of missing a failure.
SIZES = (0.05, 4000, 20.0), (0.01, 10_000, 50.0)
FRESH_ROWS = 50_000
#: Each table's file, its rare class, and the cost of missing one.
REAL = {
    "churn": ("everyday/churn.csv", "yes", 5.0),
    "credit-status": ("everyday/credit-status.csv", "bad", 5.0),
    "mammography": ("laboratory/mammography.csv.gz", "yes", 20.0),
}


def ours(train: pd.DataFrame, rare: str, cost: float) -> Callable[[pd.DataFrame], np.ndarray]:
    model = sn.fit(train, train.columns[-1], costs={rare: cost}, n_jobs=1).model
    return lambda rows: model.predict(rows).astype(str) == rare


def peer(train: pd.DataFrame, rare: str, cost: float) -> Callable[[pd.DataFrame], np.ndarray]:
    from catboost import CatBoostClassifier
    from sklearn.metrics import make_scorer
    from sklearn.model_selection import TunedThresholdClassifierCV

    def inputs(table: pd.DataFrame) -> pd.DataFrame:
        return table[train.columns[:-1]].fillna(dict.fromkeys(text, "(blank)"))

    text = tuple(train.iloc[:, :-1].select_dtypes(exclude="number"))
    trees = CatBoostClassifier(
        cat_features=text, thread_count=1, verbose=False, allow_writing_files=False
    )
    gain = make_scorer(lambda actual, predicted: -mean_cost(actual, predicted == 1, cost))
    tuned = TunedThresholdClassifierCV(trees, scoring=gain, random_state=0)
    tuned.fit(inputs(train), (train.iloc[:, -1].astype(str) == rare).astype(int))
    return lambda rows: tuned.predict(inputs(rows)) == 1


def mean_cost(risks: np.ndarray, alarms: np.ndarray, cost: float) -> float:
    """`risks` are each row's probability of the rare class, or 1 and 0 where that is known."""
    return float(np.mean(np.where(alarms, 1 - risks, cost * risks)))


def simulated(name: str, share: float, n_rows: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """A table, and each row's true risk."""
    rng = np.random.default_rng(seed)
    many = RISKS[name](np.random.default_rng(0).normal(size=(100_000, 6)))
    offset = brentq(lambda shift: expit(many + shift).mean() - share, -20, 5)
    table = pd.DataFrame(rng.normal(size=(n_rows, 6)), columns=list("abcdef"))
    risks = expit(RISKS[name](table.to_numpy()) + offset)
    return table.assign(result=np.where(rng.random(n_rows) < risks, "fail", "pass")), risks


def excess_cost(
    decider: Decider, name: str, share: float, n_rows: int, cost: float, seed: int = 1
) -> float:
    """As a share of the least possible cost."""
    fresh, risks = simulated(name, share, FRESH_ROWS, seed=1000)
    alarms = decider(simulated(name, share, n_rows, seed)[0], "fail", cost)(fresh)
    return mean_cost(risks, alarms, cost) / mean_cost(risks, risks > 1 / (1 + cost), cost) - 1


def row_costs(decider: Decider, name: str) -> np.ndarray:
    """What each row of a real table costs when it is held out."""
    path, rare, cost = REAL[name]
    table = pd.read_csv(data_path(path))
    is_rare = (table.iloc[:, -1].astype(str) == rare).to_numpy()
    fold, alarms = np.arange(len(table)) % 3, np.zeros(len(table), dtype=bool)
    for held in (fold == i for i in range(3)):
        alarms[held] = decider(table[~held], rare, cost)(table[held])
    return np.where(is_rare, cost * ~alarms, 1.0 * alarms)


def with_seconds(work: Callable, *args) -> tuple:
    start = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        return work(*args), time.process_time() - start


def on_simulated_tables() -> Table:
    table = Table(
        "Cost above the least possible",
        "Six normal inputs, of which three set the risk. The expected cost comes from the true "
        f"risks of {FRESH_ROWS:,} fresh rows. The peer is scikit-learn's "
        "`TunedThresholdClassifierCV` around CatBoost's defaults, tuned for the same cost. One "
        "table each. The time ratio is our CPU time over the peer's, on one core.",
        ["Risk", "Failures", "Rows", "Cost of a miss", "shallownet", "Peer", "Time ratio"],
    )
    for name in RISKS:
        for share, n_rows, cost in SIZES:
            (own, own_time), (other, other_time) = (
                with_seconds(excess_cost, decider, name, share, n_rows, cost)
                for decider in (ours, peer)
            )
            setting = name, f"{share:.0%}", f"{n_rows:,}", cost
            table.add(*setting, f"{own:.1%}", f"{other:.1%}", own_time / other_time)
    return table


def on_real_tables() -> Table:
    table = Table(
        "Cost of a row on real tables",
        "Row i is held out in fold i mod 3. A false alarm costs 1. The difference has one "
        "standard error, from the rows' paired costs.",
        ["Data", "Cost of a miss", "shallownet", "Peer", "Difference", "Time ratio"],
    )
    for name, (_, _, cost) in REAL.items():
        (own, own_time), (other, other_time) = (
            with_seconds(row_costs, decider, name) for decider in (ours, peer)
        )
        gap = own - other
        difference = f"{gap.mean():+.3f} ± {gap.std() / len(gap) ** 0.5:.3f}"
        table.add(name, cost, own.mean(), other.mean(), difference, own_time / other_time)
    return table


def on_shares() -> Table:
    import shap

    table = Table(
        "Shares from `explain`",
        "A default fit, with 100 of its rows as the background. The error is the largest "
        "difference from the shap package's exact values, over the largest share, in the worst of "
        "three rows. Those take too long for 19 inputs. Seconds are CPU time for a row, with every "
        "row of the table as the background.",
        ["Data", "Inputs", "Model", "Method", "Error", "Seconds"],
    )
    for path in "tables/airfoil.csv", "tables/concrete.csv", "everyday/churn.csv":
        rows = pd.read_csv(data_path(path))
        study, _ = with_seconds(sn.fit, rows, rows.columns[-1])
        model, x = study.model.on_codes(), study.model.matrix(rows)
        background, chosen = x[:: len(x) // 100][:100], x[[1, len(x) // 2, -1]]
        shares, _ = with_seconds(sn.explain, model, chosen, background)
        is_sampled, error = any(shares.attrs["rows"][0]["errors"]), "–"
        if model.classes is None:
            exact = shap.ExactExplainer(model.predict, background)(chosen, silent=True).values
            errors = np.abs(shares - exact).max(axis=1) / np.abs(exact).max(axis=1)
            error = f"{errors.max():.1g}"
        _, seconds = with_seconds(sn.explain, study, rows[:1])
        method = "sampled" if is_sampled else "exact"
        table.add(Path(path).stem, x.shape[1], study.name, method, error, seconds)
    return table


def run() -> Iterator[Table]:
    yield on_simulated_tables()
    yield on_real_tables()
    yield on_shares()
