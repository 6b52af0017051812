"""The table of effects in a Study."""

from dataclasses import replace
from typing import Any

import pandas as pd

from shallownet.errors import InputError
from shallownet.families.effects.analysis import Analysis
from shallownet.families.effects.candidates import Effects
from shallownet.families.table.coded_table import CodedTable
from shallownet.selection.table_fit import JudgedModel
from shallownet.text import wrapped
from shallownet.workflow.job import Job
from shallownet.workflow.study import Study

#: Effects that lost the race still describe the table, if their RMSE is within this factor.
_ABOUT_AS_GOOD = 1.15
_CODED_UNITS = "Estimates are in coded units, in which each number runs from -1 to 1."


def require_every_setting(job: Job) -> None:
    """A filled gap would be analyzed as if the run had been made there."""
    gaps = job.data.X.isna().stack()
    for row, name in gaps.index[gaps][:1]:
        raise InputError(
            f"Column {name!r}, data row {row + 1}: the factor's setting is missing. Fill it in, or "
            f"leave out the run (--exclude-rows {row + 1}) or the column (--ignore)."
        )


def with_effects(study: Study, judged: JudgedModel, table: CodedTable) -> Study:
    """The study with its effects, if they were chosen or were about as good as what was."""
    estimators = judged.estimator
    if not (isinstance(estimators, dict) and tuple(estimators) == table.targets):
        estimators = dict.fromkeys(table.targets, estimators)
    analyses: dict[str, Analysis] = {}
    texts = []
    for j, (target, estimator) in enumerate(estimators.items()):
        if isinstance(estimator, Effects):
            analyses[target] = estimator.analyses_[j if estimator is judged.estimator else 0]
            texts.append(analyses[target].text())
        elif _lost_narrowly(judged.leaderboard, target):
            kept = ~pd.Index(table.positions).isin(judged.set_aside) & (table.data.weights > 0)
            (analyses[target],) = Effects().analyses_of(table.of_target(j)[kept])
            lead = f"A table of effects on {target} (--model effects) predicts about as well."
            texts.append(wrapped(" ".join([lead, *analyses[target].factors_that_matter()])))
    if not analyses:
        return study
    tables = {target: analysis.effects() for target, analysis in analyses.items()}
    tests = {target: analysis.lack_of_fit() for target, analysis in analyses.items()}
    lack_of_fit: Any
    if len(table.targets) == 1:
        (target,) = table.targets
        effects, lack_of_fit = tables[target], tests[target]
        contrasts = analyses[target].contrasts()
    else:
        effects, lack_of_fit, contrasts = pd.concat(tables, names=["target"]), tests, None
    remarks = [_CODED_UNITS]
    for target, analysis in analyses.items():
        remarks += [f"{target}:", *analysis.remarks()] if len(analyses) > 1 else analysis.remarks()
    details = {
        "effects": effects.reset_index(),
        "effects_text": " ".join(remarks),
        "lack_of_fit": lack_of_fit,
    }
    described = [] if judged.name == "effects" else [study.summary]
    return replace(
        study,
        summary="\n\n".join([*described, *texts]),
        effects=effects,
        contrasts=contrasts,
        details=study.details | details,
    )


def _lost_narrowly(board: pd.DataFrame | None, target: str) -> bool:
    if board is None:
        return False
    board = board[board["target"] == target] if "target" in board else board
    chosen = board[(board["status"] == "chosen") & (board["model"] != "constant")]
    ours = board[(board["model"] == "effects") & (board["status"] == "")]
    return bool(ours["error"].min() <= _ABOUT_AS_GOOD * chosen["error"].min())
