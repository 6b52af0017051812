"""The race's standings, as a table."""

import numpy as np
import pandas as pd

from shallownet.selection.choice import Chooser
from shallownet.selection.race import Race

_COLUMNS = ["model", "error", "stderr", "folds", "status", "weight", "note"]


def leaderboard(race: Race, chooser: Chooser | None = None) -> pd.DataFrame:
    """Each candidate's error on the folds that it ran, and its weight in the choice. One that lost
    with a lower error has a note that says why."""
    members, rows, log_losses, to_beat = {}, [], [], 0.0
    if chooser is not None:
        members = chooser.choice.members
        chosen = chooser.choice.outputs
        to_beat, stderr = chooser.scorer.error(chosen)
        if len(members) > 1:
            rows.append(("blend", to_beat, stderr, race.n_folds, "chosen", np.nan, ""))
            log_losses.append(chooser.scorer.log_loss(chosen))
    for entry in (entry for entry in race.entries if entry.contends):
        count = min(len(entry.fits), race.n_folds)
        error = stderr = log_loss = np.nan
        if count:
            scorer, outputs = race.scorer(count), entry.outputs(count)
            (error, stderr), log_loss = scorer.error(outputs), scorer.log_loss(outputs)
        log_losses.append(log_loss)
        status, note = entry.status, ""
        if entry in members:
            status = "chosen" if len(members) == 1 else "in the blend"
        elif chooser is not None and error < to_beat:
            note = (
                chooser.why_not(entry) if entry in chooser.singles else "was behind on those folds"
            )
        rows.append((entry.name, error, stderr, count, status, members.get(entry, np.nan), note))
    board = pd.DataFrame(rows, columns=_COLUMNS)
    if race.table.classify:  # with a rare class, every model has about the same error rate
        board["log_loss"] = log_losses
    return board.sort_values(["folds", "error"], ascending=[False, True], ignore_index=True)
