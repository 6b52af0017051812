"""Boosted trees as candidates: with the best splits, and with random ones."""

from typing import Any

from shallownet.families.candidate import Candidate, Family, Risk, TableSize
from shallownet.families.trees.estimator import TreesClassifier, TreesRegressor

_FEWEST_ROWS = 40  # fewer rows can't place a step
_FEWEST_NUMBERS = 2000  # a smaller budget holds too few trees


def _tuned(fitted: Any) -> dict[str, Any]:
    return {"n_trees": fitted.n_trees_}


def _trees(size: TableSize, settings: dict[str, Any]) -> list[Candidate]:
    small = size.n_rows < _FEWEST_ROWS or (size.most_numbers or _FEWEST_NUMBERS) < _FEWEST_NUMBERS
    if small and not size.alone:
        return []
    kind = TreesClassifier if size.classify else TreesRegressor
    return [
        Candidate(
            "trees (random splits)" if random else "trees",
            "trees",
            kind(**{"quick": not size.alone} | settings | {"random_splits": random}),
            Risk.STEPS,
            "ordered",
            costly=True,
            blends=not size.alone,
            tuned=_tuned,
        )
        for random in (
            [settings["random_splits"]] if "random_splits" in settings else [False, True]
        )
    ]


FAMILIES = [
    Family("trees", _trees, tuple(TreesRegressor().get_params()), smooth=False, monotonic=True)
]
