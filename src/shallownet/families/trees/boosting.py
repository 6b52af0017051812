"""Growing trees with LightGBM, and reading them back as a stage."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shallownet import progress
from shallownet.arrays import Array
from shallownet.errors import FitError
from shallownet.families.trees import policy
from shallownet.fitting.monitor import Deadline
from shallownet.fitting.rows import Dataset
from shallownet.functions import Softmax, Trees

_REPEATABLE = {"verbosity": -1, "num_threads": 1, "deterministic": True, "force_col_wise": True}
_FIELDS = "num_leaves", "split_feature", "threshold", "left_child", "right_child", "leaf_value"
_DOUBLE_ROUNDING = 2e-15  # of their size: values so close differ by a few roundings at most
_FLOAT_ROUNDING = 1e-6  # of their size: values further apart really differ, even as floats
_CLOSE = 1e-3  # of the usual gap: between those two, only a gap this small is rounding
_OFF_CENTER = 1e-9  # so that rounding doesn't decide the side of 15, between levels of 10 and 20


class Booster:
    """Trees for one standardized target, or for the indicators of two or more classes.

    LightGBM sees only the ranks of the inputs, since it would split between values that differ
    by rounding, and takes those under 1e-35 for 0. `held_out` are rows that `grow` scores.
    """

    def __init__(
        self, data: Dataset, parameters: dict[str, Any], held_out: Array | None = None
    ) -> None:
        try:
            import lightgbm
        except OSError as error:
            raise FitError(
                "Boosted trees need the OpenMP library: on macOS, `brew install libomp`; on "
                "Debian, `apt install libgomp1`."
            ) from error
        k = data.y.shape[1]
        goal: dict[str, Any] = {"objective": "regression" if k == 1 else "binary"}
        goal = goal if k < 3 else {"objective": "multiclass", "num_class": k}
        settings = (
            parameters | goal | _REPEATABLE | {"use_missing": False, "feature_pre_filter": False}
        )
        labels = data.y[:, 0] if k == 1 else data.y.argmax(axis=1)
        self._cuts = [cuts_between(column) for column in data.X.T]
        self._held_out = None if held_out is None else self.ranks(held_out)
        rows = lightgbm.Dataset(
            self.ranks(data.X), labels, weight=data.weights / data.weights.mean(), params=settings
        )
        self._booster, self._k = lightgbm.Booster(settings, rows), k

    def ranks(self, X: Array) -> Array:
        """For each value, the number of its column's cuts that lie below it."""
        ranks = np.empty(X.shape)
        for j, cuts in enumerate(self._cuts):
            ranks[:, j] = np.searchsorted(cuts, X[:, j])
        return ranks

    def grow(self, rounds: int) -> Array | float:
        """Add so many rounds of trees. Returns what they add to the held-out rows' scores."""
        start, X = self._booster.current_iteration(), self._held_out
        for _ in range(rounds):
            self._booster.update()
        if X is None or self._booster.current_iteration() == start:
            return 0.0
        added = self._booster.predict(X, start_iteration=start, raw_score=True, num_threads=1)
        scores = np.asarray(added).reshape(len(X), -1)
        return np.hstack([0 * scores, scores]) if self._k == 2 else scores

    def stage(self) -> Trees:
        """From LightGBM's text format, in which child −1 − i is leaf i. Two classes have one
        score: the second's log odds."""
        text = self._booster.model_to_string().split("end of trees")[0]
        n_leaves, columns, thresholds, left, right, leaves = (
            _numbers(re.findall(rf"\n{name}=(.+)", text)) for name in _FIELDS
        )
        first_cut = np.cumsum([0, *map(len, self._cuts)])
        cut = first_cut[columns.astype(int)] + thresholds.astype(int)  # r + ½ stands for cut r
        thresholds = np.concatenate(self._cuts)[cut]
        n_leaves = n_leaves.astype(int)
        first_leaf = np.cumsum(n_leaves) - n_leaves
        first_split = first_leaf - np.arange(len(n_leaves))
        roots = first_leaf + first_split
        # In each tree the root comes first, then the two children of each split in turn.
        tree = np.repeat(np.arange(len(roots)), 2 * n_leaves - 1)
        pairs = np.column_stack([left, right]).ravel().astype(int)
        child = np.insert(pairs, 2 * first_split, np.where(n_leaves > 1, 0, -1))
        place = np.where(
            child < 0, left.size + first_leaf[tree] - 1 - child, first_split[tree] + child
        )
        return Trees(
            roots,
            np.arange(len(roots)) % (self._k if self._k > 2 else 1),
            np.r_[columns, 0 * leaves][place],
            np.where(child < 0, 0, roots[tree] + 1 + 2 * child),
            np.r_[thresholds, np.round(leaves, 7)][place],
        )


def cuts_between(column: Array) -> Array:
    """Rising thresholds, midway between the column's neighboring values that really differ."""
    rows = np.sort(column)
    values = rows[np.r_[True, rows[1:] > rows[:-1]]]
    half_gaps = np.diff(values / 2)
    sizes = np.maximum(np.abs(values[1:]), np.abs(values[:-1]))
    # A 0 that was computed carries the rounding of the column's other values.
    nonzero = np.sort(np.abs(rows[rows != 0]))
    bulk = nonzero[3 * len(nonzero) // 4] if nonzero.size else 0.0
    tenth = len(rows) // 10
    usual_half_gap = (rows[-1 - tenth] / 2 - rows[tenth] / 2) / len(rows)
    rounding = np.clip(
        _CLOSE * usual_half_gap,
        _DOUBLE_ROUNDING * np.maximum(sizes, bulk),
        _FLOAT_ROUNDING * np.maximum(sizes, _FLOAT_ROUNDING * bulk),
    )
    return np.asarray((values[:-1] + half_gaps * (1 + _OFF_CENTER))[half_gaps > rounding])


def _numbers(lines: list[str]) -> Array:
    """Arrow parses them several times faster than NumPy, and lets other threads run."""
    words = pc.split_pattern(pa.array(lines, pa.large_string()), " ").flatten()
    return np.asarray(words.cast(pa.float64()))


def best_rounds(
    splits: list[tuple[Dataset, Dataset]],
    parameters: dict[str, Any],
    pace: policy.Pace,
    deadline: Deadline,
) -> int:
    """Early stopping on the pooled loss of (training, held-out) rows."""
    boosters = [Booster(train, parameters, test.X) for train, test in splits]
    scores: list[Array] = [np.zeros(test.y.shape) for _, test in splits]
    best = kept = pace.round
    least, most = np.inf, parameters["num_iterations"]
    for rounds in range(pace.round, most + 1, pace.round):
        loss = 0.0
        for booster, score, (_, test) in zip(boosters, scores, splits, strict=True):
            score += booster.grow(pace.round)
            guess = score if score.shape[1] == 1 else Softmax().forward(score)
            loss += float(test.weights @ ((guess - test.y) ** 2).sum(axis=1))
        progress.report(f"{rounds} trees", rounds / most)
        if loss < (1 - policy.GAIN) * least:
            best, least = rounds, loss
        if loss < (1 + pace.slack) * least:
            kept = rounds
        if rounds - best >= policy.PATIENCE * pace.round or deadline.check():
            break
    return kept
