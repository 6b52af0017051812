"""What the pages and the worker processes hand to each other, and what is stored of it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from shallownet.decisions import Decision
from shallownet.functions.assessment import QUESTION_TEXTS
from shallownet.summary import Score, Summary
from shallownet.text import TextTable

#: What a column can be used as, and the option of a fit that names it.
ROLES = {
    "input": "inputs",
    "target": "target",
    "group": "group",
    "order": "order",
    "weight": "weights",
    "unused": "ignore",
}
#: The part that a row had in a fit.
HELD, FITTED, SET_ASIDE, LEFT_OUT, UNUSED = PARTS = (
    "held out",
    "fitted only",
    "set aside",
    "left out by you",
    "not used",
)


@dataclass(frozen=True)
class Upload:
    """A file under a path of our own. `name` is the user's, and is only ever shown."""

    path: Path
    name: str


@dataclass(frozen=True)
class ColumnOverview:
    """`kind` is "number", "category" or "date", and `counts` is a histogram."""

    name: str
    kind: str
    unit: str
    role: str
    gaps: int
    counts: list[int]
    extent: str


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table as it was read, and the options that fit it so. A `problem` would stop that fit."""

    rows: pd.DataFrame
    columns: list[ColumnOverview]
    options: dict[str, Any]
    task: str = ""
    notes: list[str] = field(default_factory=list)
    problem: str = ""


@dataclass(frozen=True)
class StoredTable:
    """table.json: a file's name, and the user's choices for it. `Table` describes them."""

    file: str
    reading: dict[str, Any]
    roles: dict[str, str]
    form: dict[str, Any]


@dataclass(frozen=True)
class Origin:
    """The model that a refit starts from.

    Attributes:
        file: the name of the file that it came from, or can be downloaded as.
        naming: the arguments of `from_matlab` that it was opened with.
    """

    file: str
    naming: dict[str, Any]


@dataclass(frozen=True)
class FitRequest:
    """A fit of `data` with `options`. With an `origin`, a refit of the model file `earlier`."""

    data: Upload
    options: dict[str, Any]
    origin: Origin | None = None
    earlier: Path | None = None


@dataclass(frozen=True)
class Claim:
    """A Summary as the pages show it.

    Attributes:
        error: each target's held-out error with its unit.
        tested_on: the kind of new rows that this error holds for.
    """

    label: str
    explanation: str
    scores: list[Score] = field(default_factory=list)
    tables: list[TextTable] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    error: str = ""
    tested_on: str = ""

    @classmethod
    def of(cls, summary: Summary) -> "Claim":
        is_tested = summary.tested_on == "held-out"
        question = summary.claim.question
        return cls(
            summary.label or "not validated",
            summary.explanation,
            summary.scores,
            list(filter(None, [summary.by_target, summary.by_class])),
            list(filter(None, [summary.on_classes, summary.question])),
            ", ".join(summary.errors) if is_tested else "",
            QUESTION_TEXTS.get(question, question) if is_tested else "",
        )


@dataclass(frozen=True)
class FitResult:
    """What a fit found, beside its model.

    Attributes:
        kind: the name of the model that was chosen.
        tables: any of "leaderboard", "checks", "parameters", "effects" and "recovery".
        set_aside: the data rows that the fit left out by itself, counted from 1.
        start: a real row, as codes and numbers, for the boxes to start on.
        position: for curves in a long table, the input that is the place along them.
    """

    kind: str
    target: str
    description: str
    claim: Claim
    formula: str = ""
    n_rows: int | None = None
    tables: dict[str, TextTable] = field(default_factory=dict)
    effects_text: str = ""
    decisions: list[Decision] = field(default_factory=list)
    set_aside: list[int] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    interrupted: bool = False
    command: str = ""
    code: str = ""
    start: list[float] = field(default_factory=list)
    position: str = ""


@dataclass(frozen=True)
class StoredFit:
    """fit.json: a fit, or a model that was opened.

    Attributes:
        file: the user's name for the table, or for the model that was opened.
        options: those of the fit. None for an opened model.
        origin: an opened model's own, or that of the network which this fit trained further.
        changes: for such a network, the arguments of `refit`.
    """

    file: str
    result: FitResult
    options: dict[str, Any] | None = None
    origin: Origin | None = None
    changes: dict[str, Any] = field(default_factory=dict)
    number: int = 0
    name: str = ""


@dataclass(frozen=True, eq=False)
class FitRows:
    """Every row of a fit's table. All is indexed by data row, counted from 0.

    Attributes:
        part: what part each row had in the fit: one of PARTS.
        actual: a column for each target, and `predicted` the same. Classes are text.
        chance: for classes, the probability that the model gave each row's own.
        curve: for one numeric input, the prediction and its limits along that input.
    """

    table: pd.DataFrame
    part: pd.Series
    actual: pd.DataFrame
    predicted: pd.DataFrame
    chance: pd.Series | None = None
    curve: pd.DataFrame | None = None
