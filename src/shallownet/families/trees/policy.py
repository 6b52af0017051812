"""How large the trees are, and how many."""

import math
from typing import Any, NamedTuple


class Pace(NamedTuple):
    """How much work goes into the trees. Each pair is for the best splits, and for random ones.

    Attributes:
        round: trees between two looks at the held-out error.
        slack: more trees are kept while the held-out loss stays within this share of its least.
            Few rows place that least badly, and too many trees do less harm than too few.
        parts_held: the most parts that are held out in turn.
        leaves: of a tree, over the root of the number of rows.
    """

    round: int
    slack: float
    parts_held: int
    most_rounds: int
    rates: tuple[float, float]
    leaves: tuple[float, float]
    random_depth: int


CAREFUL = Pace(25, 0.01, 5, 1000, (0.07, 0.07), (0.6, 4.0), 20)
#: In a blend, these lose next to nothing, and fit and predict several times faster.
QUICK = Pace(10, 0.02, 2, 600, (0.12, 0.15), (0.6, 1.5), 12)

PATIENCE = 3  # rounds without a gain
GAIN = 0.001  # a smaller fall of the held-out loss is none
HELD_OUT_ROWS, PARTS = 400, 5  # parts are held out in turn until they hold so many rows
TUNING_ROWS = 50_000
FEWEST_ROUNDS = 50
MOST_NODES = 100_000  # about 3 MB of a model file
MORE_FOR_ALL_ROWS = 1.1
_MANY_INPUTS = 25
_MOST_INPUTS = 300  # that one tree sees
_SEARCHES = 5000  # the most leaves times inputs in one tree
_CURVATURE_OF_LOG_LOSS = 0.2  # p(1 − p) of a typical row, against which the penalty is weighed


def parameters(
    n_rows: int, n_inputs: int, n_columns: int, random_splits: bool, pace: Pace
) -> dict[str, Any]:
    """LightGBM's settings, for one target or for `n_columns` classes.

    The two kinds are made to differ, so that they blend well: shallow trees that each see half
    the inputs, and deep ones whose random thresholds make them smooth.
    """
    wanted = min(pace.leaves[random_splits] * n_rows**0.5, 128)
    leaves = int(max(min(wanted, max(_SEARCHES / n_inputs, 8)), 4))
    trees_a_round = n_columns if n_columns > 2 else 1
    rounds = min(pace.most_rounds, max(MOST_NODES // (2 * leaves * trees_a_round), FEWEST_ROUNDS))
    # Histograms take most of the time: one for each leaf and input.
    coarse = random_splits or n_inputs > _MANY_INPUTS
    bins = min(max(n_rows // (2 * n_inputs), 63) if coarse else max(n_rows // 4, 255), 1023)
    return {
        "num_iterations": rounds,
        "learning_rate": min(
            max(pace.rates[random_splits], 25 / rounds), 0.3
        ),  # fewer trees must each do more
        "num_leaves": leaves,
        "max_depth": pace.random_depth
        if random_splits
        else max(5, round(2 * math.log2(leaves)) - 4),
        "min_data_in_leaf": 1,
        "min_data_in_bin": 1,
        "lambda_l2": 1.0 if n_columns == 1 else _CURVATURE_OF_LOG_LOSS,
        "extra_trees": random_splits,
        "feature_fraction_bynode": 1.0 if random_splits or n_inputs <= 2 else 0.5,
        "feature_fraction": min(1.0, _MOST_INPUTS / n_inputs),
        "max_bin": bins,
    }
