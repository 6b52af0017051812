"""Choosing between NARX and a state-space model, by their free runs on the same held-out rows."""

import numpy as np
import pandas as pd

from shallownet import progress
from shallownet.arrays import Array
from shallownet.errors import FitError, InputError, notice, notices_to
from shallownet.families.dynamic import policy
from shallownet.families.dynamic.base import DynamicEstimator
from shallownet.families.dynamic.held_out import scores_by_stretch
from shallownet.families.dynamic.signals import Signals
from shallownet.fitting.monitor import Deadline
from shallownet.functions import Assessment


def better_of(
    narx: DynamicEstimator, state_space: DynamicEstimator, signals: Signals, max_time: float | None
) -> tuple[DynamicEstimator, pd.DataFrame]:
    """The better of the two once fitted, and all that they tried."""
    deadline = Deadline(max_time)
    notes: dict[DynamicEstimator, list[str]] = {}
    failures = []
    for i, estimator in enumerate((narx, state_space)):
        if notes and deadline.check():
            break
        if max_time is not None:
            estimator.set_params(max_time=max(deadline.remaining / (2 - i), 1e-3))
        told: list[str] = []
        try:
            with progress.stage("", i / 2, (i + 1) / 2), notices_to(told.append):
                notes[estimator.fit_signals(signals)] = told
        except (FitError, InputError) as error:
            failures.append(error)
    if not notes:
        raise failures[0]
    ranked = list(notes)
    if len(ranked) == 2 and _states_win(narx, state_space, signals):
        ranked.reverse()
    for text in notes[ranked[0]]:
        notice(text)
    boards = [estimator.leaderboard_.copy() for estimator in ranked]
    for board in boards[1:]:
        board["status"] = board["status"].replace("chosen", "runner-up")
    # The searches held out different rows, so only the two finalists' errors compare.
    for estimator, board in zip(ranked, boards, strict=True):
        board.insert(len(board.columns) - 1, "tested", np.nan)
        board.loc[0, "tested"] = _claim(estimator).error
    return ranked[0], pd.concat(boards, ignore_index=True)


def _states_win(narx: DynamicEstimator, state_space: DynamicEstimator, signals: Signals) -> bool:
    """NARX has the benefit of the doubt, unless only the other has found an integrator.

    Units that read a position can learn the route that was recorded in place of the physics. If
    the route repeats, held-out rows don't show that.
    """
    if state_space.integrating_ and not narx.integrating_:
        return not _clearly_better(narx, state_space, signals)
    return _clearly_better(state_space, narx, signals)


def _clearly_better(first: DynamicEstimator, second: DynamicEstimator, signals: Signals) -> bool:
    """By several stretches of the rows that both held out, so that no single one decides."""
    rows = np.intersect1d(first.held_out_.rows, second.held_out_.rows)
    gains = _scores(second, rows, signals) - _scores(first, rows, signals)
    doubt = gains.std() / np.sqrt(max(len(gains) - 1, 1))
    return bool(gains.mean() > policy.CLEAR_GAIN + doubt)


def _scores(estimator: DynamicEstimator, rows: Array, signals: Signals) -> Array:
    """The logarithms of the stretches' RMSEs, or of the stated error if that is of a drift."""
    runs = estimator.held_out_
    errors = (runs.free_run - runs.measured)[np.isin(runs.rows, rows)] / signals.output_spread
    stated, held_out = (
        np.log(np.array(sizes) / signals.output_spread + policy.EXACT).mean()
        for sizes in (_claim(estimator).errors, runs.error(runs.free_run))
    )
    scores = np.logaddexp(scores_by_stretch(errors), np.log(policy.EXACT))
    return np.full_like(scores, stated) if stated > held_out else np.asarray(scores)


def _claim(estimator: DynamicEstimator) -> Assessment:
    assert estimator.model_.assessment is not None
    return estimator.model_.assessment
