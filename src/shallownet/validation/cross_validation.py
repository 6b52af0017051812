"""The one cross-validation: fit to each fold's training rows, and predict its test rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from shallownet import progress
from shallownet.arrays import Array
from shallownet.errors import ShallownetError, notices_to
from shallownet.fitting.monitor import Deadline
from shallownet.fitting.parallel import side_by_side
from shallownet.validation.plan import Folds

#: A fit may take this many times its even share of the time that is left, since most take less.
_OVERDRAFT = 1.5


class FoldFit(NamedTuple):
    """What was fitted to a fold's training rows, and its outputs on the fold's test rows."""

    fitted: Any
    outputs: Array


#: (training rows, test rows, time limit) -> the fit
Learner: TypeAlias = Callable[[Array, Array, Deadline], FoldFit]


@dataclass(eq=False)
class Trial:
    """A learner with its fits on the first folds, or the `failure` that ended it."""

    name: str
    learner: Learner
    fits: list[FoldFit] = field(default_factory=list)
    failure: ShallownetError | None = None

    def outputs(self, n_folds: int | None = None) -> Array:
        return np.concatenate([fit.outputs for fit in self.fits[:n_folds]])


def cross_validate(
    trials: Sequence[Trial],
    folds: Folds,
    deadline: Deadline,
    n_jobs: int | None = 1,
    must_start: bool = False,
) -> None:
    """Fit each trial to those of the folds that it lacks, as far as time allows.

    With `must_start`, the first of these fits runs even if the time is up.
    """
    # Fold by fold, since unlike learners side by side wait less for each other's Python.
    turns = [(trial, f) for f in range(len(folds)) for trial in trials if f >= len(trial.fits)]
    jobs = [
        partial(
            _attempt,
            trial.learner,
            folds[f],
            f"{trial.name}, fold {f + 1}",
            deadline,
            share=min(1.0, _OVERDRAFT / (len(turns) - i)),
            needed=must_start and i == 0,
        )
        for i, (trial, f) in enumerate(turns)
    ]
    for (trial, f), result in zip(turns, side_by_side(jobs, n_jobs), strict=True):
        if isinstance(result, ShallownetError):
            trial.failure = result
        elif result is not None and len(trial.fits) == f:
            trial.fits.append(result)


def on_every_fold(name: str, learner: Learner, folds: Folds, n_jobs: int | None = 1) -> Trial:
    """One learner's finished trial. It raises what made a fit fail."""
    trial = Trial(name, learner)
    while len(trial.fits) < len(folds):  # a fit that is cancelled still yields, one at a time
        cross_validate([trial], folds, Deadline(), n_jobs, must_start=True)
        if trial.failure is not None:
            raise trial.failure
    return trial


def held_out_rows(folds: Folds) -> Array:
    """The rows that a trial's outputs are for."""
    return np.concatenate([test for _, test in folds])


def _attempt(
    learner: Learner,
    fold: tuple[Array, Array],
    name: str,
    deadline: Deadline,
    share: float,
    needed: bool,
) -> FoldFit | ShallownetError | None:
    if not needed and deadline.check() is not None:
        return None
    try:
        # These fits are thrown away, so their notices describe no model of the user's.
        with notices_to(None), progress.stage(name, 0, 1):
            fit = learner(*fold, deadline.share(share))
    except ShallownetError as error:
        return error
    # A fit that was cut short would count against the slow families.
    return None if progress.cancelled() and not needed else fit
