"""A verdict is a list of checks. Its label and its sentences are derived from that list, so
nothing is claimed that was not looked at. An assessment keeps it with the held-out errors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shallownet.arrays import Array
from shallownet.functions import Assessment
from shallownet.functions.assessment import LIKE_ROWS

PASSED, FAILED, NOT_RUN = "passed", "failed", "not run"
#: From the best to the worst.
LABELS = ("good fit", "fair", "weak", "no skill", "under-fit", "over-fit", "suspect")
#: Among targets, one that can't be predicted at all is worse than one that is badly fitted.
_AMONG_TARGETS = ("good fit", "fair", "weak", "under-fit", "over-fit", "no skill", "suspect")
SKILL, EXPLAINED = "skill", "explained share"
_FEW_TARGETS = 8
_TOLD_OF_MANY = 2


@dataclass(frozen=True)
class Check:
    """One thing that was looked at, or could not be.

    Attributes:
        result: "passed", "failed" or "not run".
        text: what was found and what would help, or why it did not run.
        label: the best label that a fit can have after this result.
    """

    name: str
    result: str
    text: str
    label: str = "good fit"

    @classmethod
    def passed(cls, name: str, text: str) -> "Check":
        return cls(name, PASSED, text)

    @classmethod
    def failed(cls, name: str, label: str, text: str) -> "Check":
        return cls(name, FAILED, text, label)

    @classmethod
    def not_run(cls, name: str, reason: str, label: str = "good fit") -> "Check":
        return cls(name, NOT_RUN, f"Not checked: {reason}.", label)


@dataclass(frozen=True)
class TargetVerdict:
    """One target's checks, with its errors in its own units."""

    checks: tuple[Check, ...]
    training_error: float
    held_out_error: float
    more_data_helps: bool = False

    @property
    def label(self) -> str:
        return max((check.label for check in self.checks), key=LABELS.index)

    @property
    def has_skill(self) -> bool:
        return any(check.name == SKILL and check.result == PASSED for check in self.checks)

    @property
    def explanation(self) -> str:
        """What went wrong, the gravest first, or else what was checked."""
        faults = [check for check in self.checks if check.label != LABELS[0]]
        faults.sort(key=lambda check: -LABELS.index(check.label))
        sentences = [check.text for check in faults]
        passed = [check.name for check in self.checks if check.result == PASSED]
        skipped = [check.name for check in self.checks if check.result == NOT_RUN]
        if not faults:
            sentences += [c.text for c in self.checks if (c.name, c.result) == (EXPLAINED, PASSED)]
            sentences.append(f"It passed the checks for {', '.join(passed)}.")
        if skipped and not faults:
            sentences.append(f"Not checked: {', '.join(skipped)}.")
        if self.more_data_helps and self.label in ("good fit", "fair"):
            sentences.append("More data should lower the error.")
        return " ".join(sentences)

    @property
    def text(self) -> str:
        return f"{self.label.capitalize()}. {self.explanation}"


@dataclass(frozen=True)
class Verdict:
    """How well a model fits.

    Attributes:
        by_target: each target's checks.
        training_error: RMSE in the target's units, or the error rate, on up to 2,000 rows.
            Several targets are each divided by their standard deviation first.
        held_out_error: the same, on rows that the fit did not see.
    """

    by_target: dict[str, TargetVerdict]
    training_error: float
    held_out_error: float

    @classmethod
    def of(cls, by_target: dict[str, TargetVerdict], spreads: Array) -> "Verdict":
        """`spreads` are the targets' standard deviations."""
        errors = np.array([(one.training_error, one.held_out_error) for one in by_target.values()])
        if len(errors) > 1:
            errors /= np.where(spreads > 0, spreads, 1.0)[:, None]
        return cls(by_target, pooled(errors[:, 0]), pooled(errors[:, 1]))

    @property
    def checks(self) -> pd.DataFrame:
        """A row for each target and check, with its `result` and its `text`."""
        rows = [
            (target, check.name, check.result, check.text)
            for target, one in self.by_target.items()
            for check in one.checks
        ]
        return pd.DataFrame(rows, columns=["target", "check", "result", "text"])

    @property
    def labels(self) -> dict[str, str]:
        """For each target: "good fit", "fair", "weak", "under-fit", "over-fit", "no skill" or
        "suspect"."""
        return {target: one.label for target, one in self.by_target.items()}

    @property
    def label(self) -> str:
        """The worst target's label."""
        return max(self.labels.values(), key=_AMONG_TARGETS.index)

    @property
    def has_skill(self) -> bool:
        """Whether it beats guessing the mean, or the commonest class, on held-out rows."""
        return all(one.has_skill for one in self.by_target.values())

    @property
    def more_data_helps(self) -> bool:
        """Whether more rows should lower this model's error."""
        return any(one.more_data_helps for one in self.by_target.values())

    @property
    def text(self) -> str:
        """The label and its reasons. The worst targets have a line each."""
        lines = {target: one.text for target, one in self.by_target.items()}
        if len(lines) == 1:
            return next(iter(lines.values()))
        worst_first = sorted(lines, key=lambda t: -_AMONG_TARGETS.index(self.by_target[t].label))
        told = worst_first if len(lines) <= _FEW_TARGETS else worst_first[:_TOLD_OF_MANY]
        return "\n".join(f"{target.strip()}: {lines[target]}" for target in told)

    def __str__(self) -> str:
        return self.text


def pooled(errors: Sequence[float] | Array) -> float:
    """The root mean square of the targets' errors."""
    return float(np.hypot.reduce(np.asarray(errors)) / len(errors) ** 0.5)


def assess(
    errors: Array,
    n_rows: int,
    verdict: Verdict | None,
    *,
    classify: bool = False,
    question: str = LIKE_ROWS,
    reason: str = "",
    baseline: Array | None = None,
    guess: Array | None = None,
    like_rows: Array | None = None,
    new_group: Array | None = None,
    weighted: bool = False,
    n_set_aside: int = 0,
) -> Assessment:
    """The claim that a model is saved with. Each array holds an error for each target."""

    def listed(figures: Array | None) -> tuple[float, ...]:
        return () if figures is None else tuple(map(float, figures))

    return Assessment(
        metric="error_rate" if classify else "rmse",
        error=pooled(errors),
        errors=listed(errors),
        n_rows=n_rows,
        question=question,
        reason=reason,
        like_rows_error=None if like_rows is None else pooled(like_rows),
        baseline_error=None if baseline is None else pooled(baseline),
        verdict=verdict.label if verdict else "",
        verdicts=tuple(verdict.labels.values()) if verdict else (),
        verdict_text=verdict.text if verdict else "",
        baseline_errors=listed(baseline),
        guess_errors=listed(guess),
        like_rows_errors=listed(like_rows),
        new_group_errors=listed(new_group),
        weighted=weighted,
        n_set_aside=n_set_aside,
    )
