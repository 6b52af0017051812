"""What was decided for the user: each guess that stands, with its evidence and its undo."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from shallownet.errors import notice


@dataclass(frozen=True)
class Decision:
    """A guess that changed the rows, the columns, the test or the scale of a fit.

    Attributes:
        kind: a short name for programs, such as "groups", "drift" or "gross errors".
        action: what was done, as a sentence that names no option.
        evidence: why, as a sentence with the figures that were measured.
        undo: options for `fit` that give the plain reading instead.
        rows: the data rows that it concerns, counted from 1.
        column: the column that it concerns.
    """

    kind: str
    action: str
    evidence: str
    undo: dict[str, Any]
    rows: tuple[int, ...] = ()
    column: str | None = None

    @property
    def text(self) -> str:
        return f"{self.action} {self.evidence}".strip()

    def __str__(self) -> str:
        return self.text


_record: ContextVar[list[Decision] | None] = ContextVar("shallownet.decisions", default=None)


@contextmanager
def decisions_to(record: list[Decision]) -> Iterator[None]:
    """Within this block, decisions are added to `record`."""
    token = _record.set(record)
    try:
        yield
    finally:
        _record.reset(token)


def announce(finding: Decision | str) -> None:
    """`decide` a guess, or `notice` what is none."""
    if isinstance(finding, Decision):
        decide(finding)
    else:
        notice(finding)


def decide(decision: Decision) -> None:
    """Tell the user at once, and keep the decision for the fit that it belongs to."""
    record = _record.get()
    if record is not None and decision not in record:
        record.append(decision)
    notice(decision.text)
