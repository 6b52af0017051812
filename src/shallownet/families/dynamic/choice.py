"""Choosing between kinds of dynamic model, by their free runs on the same held-out rows."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import pandas as pd

from shallownet import progress
from shallownet.arrays import Array
from shallownet.errors import FitError, notice, notices_to
from shallownet.families.dynamic import policy
from shallownet.families.dynamic.base import DynamicEstimator
from shallownet.families.dynamic.held_out import scores_by_stretch
from shallownet.families.dynamic.signals import Signals
from shallownet.fitting.monitor import Deadline


def best_of(
    estimators: Sequence[DynamicEstimator], signals: Signals, max_time: float | None
) -> tuple[DynamicEstimator, pd.DataFrame]:
    """The best of these once fitted, and all that they tried. A near tie goes to the earlier."""
    deadline, count = Deadline(max_time), len(estimators)
    notes: dict[DynamicEstimator, list[str]] = {}
    failures = []
    for i, estimator in enumerate(estimators):
        if notes and deadline.check():
            break
        if max_time is not None:
            estimator.set_params(max_time=max(deadline.remaining / (count - i), 1e-3))
        told: list[str] = []
        try:
            with progress.stage("", i / count, (i + 1) / count), notices_to(told.append):
                notes[estimator.fit_signals(signals)] = told
        except FitError as error:
            failures.append(error)
    if not notes:
        raise failures[0]
    fitted = list(notes)
    rows = reduce(np.intersect1d, (estimator.held_out_.rows for estimator in fitted))
    losses = [
        _loss(estimator, rows, signals) + i * policy.PRICE_OF_KIND
        for i, estimator in enumerate(fitted)
    ]
    ranked = [fitted[i] for i in np.argsort(losses)]
    for text in notes[ranked[0]]:
        notice(text)
    boards = [estimator.leaderboard_.copy() for estimator in ranked]
    for board in boards[1:]:
        board["status"] = board["status"].replace("chosen", "runner-up")
    return ranked[0], pd.concat(boards, ignore_index=True)


def _loss(estimator: DynamicEstimator, rows: Array, signals: Signals) -> float:
    """The mean logarithm of the stretches' RMSEs, raised by as much as the stated error is."""
    runs = estimator.held_out_
    errors = (runs.free_run - runs.measured)[np.isin(runs.rows, rows)] / signals.output_spread
    stated, held_out = (
        np.log(np.array(sizes) / signals.output_spread + policy.EXACT).mean()
        for sizes in (estimator.model_.assessment.errors, runs.error(runs.free_run))
    )
    scores = np.logaddexp(scores_by_stretch(errors), np.log(policy.EXACT))
    return float(scores.mean() + stated - held_out)
