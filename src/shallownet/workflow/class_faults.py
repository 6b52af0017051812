"""Where a classifier does clearly worse on a table than its fit claimed."""

from collections.abc import Sequence
from statistics import NormalDist

from shallownet.functions.classes import ClassFigures

#: A claimed error is itself an estimate, good to about this factor.
TOLERANCE = 1.25
#: Standard errors, beyond which chance is no explanation.
SURE = 2.5
_FEWEST_MISSED = 3  # fewer are no pattern, whatever a normal approximation says
_MOST_TOLD = 5


def sure_among(n_tests: int) -> float:
    """`SURE`, raised so that so many tests together raise no more false alarms than one."""
    return -NormalDist().inv_cdf(NormalDist().cdf(-SURE) / n_tests)


def class_faults(
    labels: Sequence[str], found: ClassFigures, claimed: ClassFigures, n_tables: int = 1
) -> list[str]:
    """Sentences on the classes that are missed more often, and on the AUC. Rows are counted, and
    not weighted, so that a heavy class can't hide among the others or hide them."""
    n_found, n_claimed = sum(found.rows), sum(claimed.rows)
    sure, faults = sure_among(n_tables * len(labels)), []
    for j, label in enumerate(labels):
        missed, before = found.missed[j], claimed.missed[j]
        if _is_more(missed, found.rows[j], before, claimed.rows[j], sure):
            faults.append(
                f"It misses {missed / found.rows[j]:.0%} of the rows of {label!r}, where the fit "
                f"missed {before / claimed.rows[j]:.0%}."
            )
        elif _is_more(missed, n_found, before, n_claimed, sure):
            faults.append(
                f"Missed rows of {label!r} are {missed / n_found:.2%} of all, against "
                f"{before / n_claimed:.2%} in the fit. The class's share went from "
                f"{claimed.rows[j] / n_claimed:.1%} to {found.rows[j] / n_found:.1%}."
            )
    if len(faults) > _MOST_TOLD:
        faults[_MOST_TOLD:] = [f"So it is with {len(faults) - _MOST_TOLD} more of the classes."]
    if found.auc is not None and claimed.auc is not None:
        chance = sure_among(n_tables) * (_auc_variance(found) + _auc_variance(claimed)) ** 0.5
        if claimed.auc - found.auc > chance and 1 - found.auc > TOLERANCE * (1 - claimed.auc):
            faults.append(f"The AUC has fallen from {claimed.auc:.3f} to {found.auc:.3f}.")
    return faults


def missed_more(labels: Sequence[str], found: ClassFigures, claimed: ClassFigures) -> list[str]:
    """The classes whose missed rows are a larger share of all, if only by one standard error."""
    n_found, n_claimed = sum(found.rows), sum(claimed.rows)
    return [
        label
        for label, missed, before in zip(labels, found.missed, claimed.missed, strict=True)
        if _is_more(missed, n_found, before, n_claimed, sure=1.0)
    ][:_MOST_TOLD]


def _is_more(count: int, n: int, count_before: int, n_before: int, sure: float) -> bool:
    """Whether a share has risen by more than the tolerance, and by more than chance."""
    if count < _FEWEST_MISSED or not n_before:
        return False
    share, before = count / n, count_before / n_before
    pooled = (count + count_before) / (n + n_before)
    # Yates's correction for counts, which matters where few rows are missed.
    step = 1 / n + 1 / n_before
    chance = sure * (pooled * (1 - pooled) * step) ** 0.5 + step / 2
    return share > TOLERANCE * before and share - before > chance


def _auc_variance(figures: ClassFigures) -> float:
    """An upper bound. A class's AUC varies by at most A(1 − A) over the rows of the rarer side."""
    total = sum(figures.rows)
    pairs = zip(figures.aucs, figures.rows, strict=True)
    bounds = [auc * (1 - auc) / min(n, total - n) for auc, n in pairs if auc is not None]
    return sum(bounds) / len(bounds)
