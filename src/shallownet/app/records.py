"""What the pages and the worker processes hand to each other."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from shallownet.functions import Model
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
class FitRequest:
    """A fit of `data` with `options`.

    Attributes:
        earlier: for a refit, the stored Study or Model to start from.
        origin: the name of the file that this model is, or can be downloaded as.
        naming: the arguments of `from_matlab` that it was opened with.
    """

    data: Upload
    options: dict[str, Any]
    origin: str = ""
    earlier: Path | None = None
    naming: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class FitResult:
    """What the pages show of a fit, or of a model that was opened.

    Attributes:
        model: None for a formula that was fitted by groups.
        claim: the errors, the verdict and the decisions, if any rows were scored.
        scores: the leading figures, where they are more than the claim's.
        tables: by their headings.
        points: some rows' actual and predicted values, in turn for each target. The index is
            the data row, counted from 0. The largest errors are all there.
        rows: the same rows of the table.
        curve: for one numeric input, the prediction and its limits along that input.
        importance: for each target, the rise in error when each input is shuffled.
        confusion: counts of rows by actual (down) and predicted (across) class.
        start: a real row, as codes and numbers, for the boxes to start on.
        page: the profiler, or the report of a model that has none, as HTML.
    """

    model: Model | None
    name: str
    target: str
    summary: str
    page: bytes
    claim: Summary | None
    formula: str = ""
    n_rows: int | None = None
    scores: list[Score] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    leaderboard: TextTable | None = None
    checks: pd.DataFrame | None = None
    points: pd.DataFrame | None = None
    held_out: bool = False
    rows: pd.DataFrame | None = None
    curve: pd.DataFrame | None = None
    importance: list[pd.Series] = field(default_factory=list)
    confusion: pd.DataFrame | None = None
    notes: list[str] = field(default_factory=list)
    interrupted: bool = False
    command: str = ""
    code: str = ""
    start: list[float] = field(default_factory=list)

    @property
    def has_profiler(self) -> bool:
        return self.model is not None and self.model.dynamics is None

    @property
    def verdict(self) -> str:
        untested = "not validated" if self.model else "formula fit"
        return (self.claim and self.claim.label) or untested

    @property
    def error(self) -> str:
        """Each target's held-out error with its unit."""
        return (
            ", ".join(self.claim.errors)
            if self.claim and self.model and self.model.assessment
            else ""
        )
