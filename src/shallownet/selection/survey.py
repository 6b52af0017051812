"""Looking a table over before any race: which rows stay, and what new data will be.

Each guess here has a plain alternative, and stands only if held-out evidence favors it.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from shallownet.arrays import Array
from shallownet.decisions import Decision
from shallownet.errors import InputError
from shallownet.families.table.coded_table import CodedTable
from shallownet.fitting.monitor import Deadline
from shallownet.functions.assessment import QUESTION_TEXTS
from shallownet.selection import groups
from shallownet.selection.gross_errors import FarValue, far_values
from shallownet.selection.series import drift
from shallownet.validation import plan
from shallownet.validation.replicates import with_replicates

SPLITS = ("auto", "rows", "groups", "later")
_FEWEST_TIMES = 3
_MOST_NOMINEES = 3
_PLAIN_SPLIT = {"split": "rows"}


@dataclass(frozen=True, eq=False)
class Hints:
    """What the user said about the rows, and what the reader found.

    Attributes:
        group_name: the name of the groups that the table carries.
        order_name: the name of the order that it carries, or of `times`.
        times: (n,) dates that were found in the table. Unlike an order, they need not matter.
        ignored: unused columns that the user has ruled out.
        fixed_inputs: whether the model must take the inputs as they are, as a formula does.
    """

    split: str = "auto"
    keep_outliers: bool = False
    group_name: str | None = None
    order_name: str | None = None
    times: Array | None = None
    ignored: tuple[str, ...] = ()
    fixed_inputs: bool = False


@dataclass(frozen=True, eq=False)
class Survey:
    """The rows that stay, with their plan.

    Attributes:
        cause: what led to a plan other than like rows.
        grouping: the column that holds the plan's groups.
        far: values far from all others, whether their rows stay or are set aside.
    """

    table: CodedTable
    cause: str = ""
    grouping: groups.Nominee | None = None
    decisions: list[Decision] = field(default_factory=list)
    far: list[FarValue] = field(default_factory=list)

    def reason(self, question: str) -> str:
        """The sentence that says which new data an error is for."""
        if plan.is_truth_table(self.table.data):
            return "The rows hold every possible input, so none was held out."
        explained = self.cause and question == plan.question(self.table.data)
        because = f", because {self.cause}" if explained else ""
        return f"Expect this error on {QUESTION_TEXTS[question]}{because}."


def surveyed(
    table: CodedTable, hints: Hints, deadline: Deadline, far: list[FarValue] | None = None
) -> Survey:
    """`far` takes the place of the search for gross errors."""
    table = table[np.flatnonzero(table.data.weights)]
    if far is None:
        far = [] if hints.keep_outliers else far_values(table)
    aside = [value.position for value in far if value.contradicted]
    survey = _planned(table[~np.isin(table.positions, aside)], hints, deadline)
    column = next((decision.column for decision in survey.decisions), None)
    return replace(survey, table=replace(survey.table, plan_column=column), far=far)


def _planned(table: CodedTable, hints: Hints, deadline: Deadline) -> Survey:
    data = table.data
    nominees = groups.nominees(table, not hints.fixed_inputs, hints.ignored)
    for nominee in nominees:  # whatever is decided, a new label must not be an error
        table = groups.with_labels(table, nominee) if nominee.label.categories else table
    times = table.positions if hints.times is None else hints.times[table.positions]
    dated = f"{hints.order_name!r} puts the rows in order of time" if hints.order_name else ""
    if hints.split == "rows":
        return Survey(table.with_data(groups=None, order=None))
    if hints.split == "groups" and data.order is not None:
        same_time = np.unique(data.order, return_inverse=True)[1]
        table = table.with_data(
            order=None, groups=same_time if data.groups is None else data.groups
        )
    elif data.order is not None and (
        hints.split == "later" or len(np.unique(data.order)) >= _FEWEST_TIMES
    ):
        return Survey(table, dated)
    elif hints.split == "later":
        return Survey(table.with_data(order=times.astype(float)), dated)
    table = table.with_data(order=None)
    if table.data.groups is not None:
        grouping = (
            None
            if hints.fixed_inputs
            else groups.input_that_holds(table.data.groups, table, hints.group_name)
        )
        name = grouping.label.name if grouping else hints.group_name
        table = groups.with_labels(table, grouping) if grouping else table
        return Survey(table, _together(name) if name else "", grouping)
    found = _grouped(table, nominees, hints, deadline)
    if hints.split == "groups":
        return found
    # Groups that follow each other have runs of errors too. Only dates can tell the two apart.
    may_drift = found.table.data.groups is None or hints.times is not None
    if not (may_drift and (correlation := drift(found.table, times, deadline))):
        return found
    replicates = None if found.grouping else found.table.data.groups
    in_time = table.with_data(order=times.astype(float), groups=replicates)
    order = f"the order of {hints.order_name!r}" if hints.order_name else "the table's order"
    decision = Decision(
        "drift",
        "Tested on later rows.",
        f"In {order}, neighboring rows share their errors (a correlation of {correlation:.2f}).",
        _PLAIN_SPLIT,
        column=hints.order_name,
    )
    cause = "the rows are a series, in which neighbors share their errors"
    return Survey(in_time, f"{dated}, and {cause}" if dated else cause, decisions=[decision])


def _grouped(
    table: CodedTable, nominees: list[groups.Nominee], hints: Hints, deadline: Deadline
) -> Survey:
    asked = hints.split == "groups"
    for nominee in nominees[:_MOST_NOMINEES]:
        name, decisions = nominee.label.name, []
        if not asked:
            if not (share := groups.error_in_common(nominee, table, deadline)):
                continue
            evidence = f"Its rows have {share:.0%} of their held-out error in common."
            action = f"Took {name!r} as groups, of which new ones may come."
            decisions = [Decision("groups", action, evidence, _PLAIN_SPLIT, column=name)]
        grouped = groups.with_labels(table, nominee).with_data(groups=nominee.groups)
        grouping = replace(nominee, new_first=nominee.new_first or asked)
        return Survey(grouped, _together(name), grouping, decisions)
    if asked and hints.times is not None:
        same_time = np.unique(hints.times[table.positions], return_inverse=True)[1]
        return Survey(table.with_data(groups=same_time), _together(hints.order_name))
    if (replicated := with_replicates(table.data)).groups is not None:
        count = len(np.unique(replicated.groups))
        evidence = f"They form {count:,} clusters, within which the targets agree too."
        decision = Decision(
            "replicates",
            "Kept rows that nearly coincide together in the tests.",
            evidence,
            _PLAIN_SPLIT,
        )
        cause = "many rows nearly coincide, as replicates of one specimen do"
        return Survey(replace(table, data=replicated), cause, decisions=[] if asked else [decision])
    if asked:
        raise InputError(
            "No groups were found. Name their column with --group (groups= in Python)."
        )
    return Survey(table)


def _together(name: str | None) -> str:
    return f"rows with the same {name!r} belong together"
