"""Rivals on the same held-out rows: quick, flexible models that show what error the data allow."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from shallownet.arrays import Array
from shallownet.diagnostics.samples import at_most
from shallownet.errors import notices_to
from shallownet.families.candidate import Candidate, Risk
from shallownet.families.rbf.candidates import tuned_network
from shallownet.families.rbf.estimator import RBFClassifier, RBFRegressor
from shallownet.families.table.coded_table import CodedTable
from shallownet.families.trees.estimator import TreesClassifier, TreesRegressor
from shallownet.fitting.monitor import Deadline
from shallownet.validation.cross_validation import Trial, cross_validate, held_out_rows
from shallownet.validation.plan import Folds

#: Rivals learn from no more rows than this, so their cost is bounded.
MAX_ROWS = 2000
_NETWORK_ROWS = 200  # each is a center
_FEWEST_FOR_TREES = 100
_MOST_TREE_OUTPUTS = 10
_QUICK_TREES = 60
_THOROUGH_TREES = 150
_TEST_ROWS = 500
_MOST_FOLDS = 30
_TUNED_ONCE = 40  # rows, with which the first fold's width serves the others


@dataclass(frozen=True, eq=False)
class Rivals:
    """Each rival's (m, k) outputs for these (m,) held-out rows."""

    rows: Array
    outputs: list[Array]


def quick_rivals(table: CodedTable, folds: Folds, deadline: Deadline) -> Rivals | None:
    """A Gaussian process and a few trees, on enough of the folds. None if time runs out."""
    rng = np.random.default_rng(0)
    enough = int(np.searchsorted(np.cumsum([len(test) for _, test in folds]), _TEST_ROWS)) + 1
    folds = [(train, at_most(_TEST_ROWS, test, rng)) for train, test in folds[:enough]]
    folds = folds[:_MOST_FOLDS]
    # With a center on every row, an RBF network is a Gaussian process.
    network = _network(table, {"centers": "all", "input_scales": "standard"}, _tuned_width)
    outputs = _outputs(network, table, folds, _NETWORK_ROWS, deadline)
    found = [outputs, *(_outputs(c, table, folds, MAX_ROWS, deadline) for c in _trees(table))]
    finished = [outputs for outputs in found if outputs is not None]
    return Rivals(held_out_rows(folds), finished) if finished else None


def flexible_residuals(table: CodedTable, folds: Folds, deadline: Deadline) -> Iterator[Array]:
    """For a short table, the held-out (m, k) residuals of a smooth model, then of one with steps.

    Each is fitted only when it is asked for.
    """
    actual = table.data.y[held_out_rows(folds)]
    for candidate in _network(table, {}, tuned_network), *_trees(table, _THOROUGH_TREES):
        if (outputs := _outputs(candidate, table, folds, MAX_ROWS, deadline)) is not None:
            yield actual - outputs


def _network(table: CodedTable, settings: dict[str, Any], tuned: Any) -> Candidate:
    estimator = (RBFClassifier if table.classify else RBFRegressor)(random_state=0, **settings)
    return Candidate("rival rbf", "rbf", estimator, Risk.LEVELS_OFF, "compressed", tuned=tuned)


def _tuned_width(fitted: Any) -> dict[str, Any]:
    return {"width": float(fitted.widths_[0])} if fitted.n_rows_ >= _TUNED_ONCE else {}


def _trees(table: CodedTable, count: int = _QUICK_TREES) -> list[Candidate]:
    if len(table) < _FEWEST_FOR_TREES or table.data.y.shape[1] > _MOST_TREE_OUTPUTS:
        return []
    estimator = (TreesClassifier if table.classify else TreesRegressor)(count, random_state=0)
    return [Candidate("rival trees", "trees", estimator, Risk.STEPS, "ordered")]


def _outputs(
    candidate: Candidate, table: CodedTable, folds: Folds, most_rows: int, deadline: Deadline
) -> Array | None:
    rng = np.random.default_rng(0)
    folds = [(at_most(most_rows, train, rng), test) for train, test in folds]
    trial = Trial(candidate.name, candidate.learner(table, {}))
    with notices_to(None):
        cross_validate([trial], folds[:1], deadline)
        if trial.fits and candidate.tuned:
            trial.learner = candidate.learner(
                table, candidate.tuned(trial.fits[0].fitted.estimator)
            )
        cross_validate([trial], folds, deadline)
    return trial.outputs() if len(trial.fits) == len(folds) else None
