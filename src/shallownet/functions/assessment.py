"""What a fit claimed about its model, kept with it so that later data can be held against it."""

from dataclasses import dataclass

from shallownet.errors import InputError
from shallownet.functions.classes import ClassFigures, HeldOutClasses

#: The questions that a held-out error can answer.
LIKE_ROWS, NEW_GROUP, LATER_ROWS = "like rows", "a new group", "later rows"
OTHER_STRETCHES = "other stretches"
#: The same in the words of a sentence.
QUESTION_TEXTS = {
    LIKE_ROWS: "new rows like the ones you gave",
    NEW_GROUP: "a new specimen or group",
    LATER_ROWS: "later rows",
    OTHER_STRETCHES: "other stretches of time",
}
_TEXTS_OF_A_CHECK = 4


@dataclass(frozen=True)
class Assessment:
    """The held-out error and the verdict.

    Attributes:
        metric: "rmse" or "error_rate".
        error: one figure for programs. Several targets are pooled in their own units.
        errors: one figure for each target.
        n_rows: the held-out rows behind it.
        question: the new data that it holds for: "like rows", "a new group", "later rows" or, for
            a dynamic model, "other stretches".
        reason: that question in plain words, and what in the table led to it.
        like_rows_error: the error on like rows, where the headline answers another question.
        baseline_error: that of a linear model on the same rows.
        verdict: the verdict's label; with several targets, the worst one's.
        verdicts: one label for each target.
        verdict_text: the verdict in a few sentences.
        baseline_errors: the linear model's error for each target.
        guess_errors: for each target, that of guessing the mean or the commonest class.
        like_rows_errors: `like_rows_error` for each target.
        new_group_errors: for each target, the error on a new group, where the headline is that on
            known ones.
        weighted: whether rows count in these errors by their weights.
        n_set_aside: the rows that were left out of the fit and the test, as gross errors.
        unweighted: if they do, the errors with every row counting alike.
        classes: a classifier's figures for each class, its AUC and its cost.
        held_out: its held-out probabilities, unless they are too many to save.
        checks: its verdict's checks, each as a name, a result, a text and a label.
    """

    metric: str
    error: float
    errors: tuple[float, ...]
    n_rows: int
    question: str = LIKE_ROWS
    reason: str = ""
    like_rows_error: float | None = None
    baseline_error: float | None = None
    verdict: str = ""
    verdicts: tuple[str, ...] = ()
    verdict_text: str = ""
    baseline_errors: tuple[float, ...] = ()
    guess_errors: tuple[float, ...] = ()
    like_rows_errors: tuple[float, ...] = ()
    new_group_errors: tuple[float, ...] = ()
    weighted: bool = False
    n_set_aside: int = 0
    unweighted: "Assessment | None" = None
    classes: ClassFigures | None = None
    held_out: HeldOutClasses | None = None
    checks: tuple[tuple[str, ...], ...] = ()

    def __post_init__(self) -> None:
        if any(len(texts) != _TEXTS_OF_A_CHECK for texts in self.checks):
            raise InputError("A check needs a name, a result, a text and a label.")
