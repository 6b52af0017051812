"""A fit in words: the table of estimates, and everything that should make its reader careful."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc, fdtrc

from shallownet.arrays import Array
from shallownet.families.formula import policy
from shallownet.families.formula.equation import Equation, lookalike_advice
from shallownet.families.formula.result import FormulaResult
from shallownet.solvers.sandwich import UNEVEN

_MAX_CORRELATIONS, _MAX_LISTED = 10, 12


def cautions(result: FormulaResult) -> list[str]:
    fit, statistics = result.fit, result.fit.statistics
    notes = []
    if not fit.minimum.converged:
        notes.append(
            f"The fit did not converge: {fit.minimum.monitor.finish().message}. The estimates are "
            "the best so far. Check that the formula suits the data, or give starting values."
        )
    elif not fit.settled:
        notes.append("The search for a start was cut short, so a better fit may exist.")
    elif not fit.minimum.stationary and not statistics.undetermined.any():
        notes.append(
            "The fit ended at a corner of the formula, or at the edge of where it is defined, so "
            "the standard errors are only a rough guide."
        )
    if fit.left_start:
        notes.append("The given start led to no proper minimum, so one was found by searching.")
    if fit.outdone:
        notes.append("This is the minimum nearest the given start. A fit without it is better.")
    if fit.alias is not None and not _explains_nothing(result):
        shown = np.flatnonzero(fit.minimum.problem.free & ~fit.minimum.problem.linear)
        values = ", ".join(f"{result.names[j]} = {fit.alias[j]:.4g}" for j in shown)
        notes.append(
            f"A wave of another frequency fits about as well ({values}). If you know which is "
            "right, give a start or bounds."
        )
    if statistics.known and statistics.dof > 0:
        ratio = statistics.scatter / statistics.noise
        if chdtrc(statistics.dof, statistics.dof * ratio**2) < policy.SIGMA_CONTRADICTED:
            notes.append(
                f"The residuals are {ratio:.3g} times as large as the given sigma allows. Either "
                "the formula doesn't suit the data, or sigma is too small."
            )
    if fit.worse_than_constant:
        notes.append("The fit is worse than a constant. Check the formula, starts and bounds.")
    elif _explains_nothing(result):
        notes.append("The fit is no better than a constant, within the noise. Check the formula.")
    if inseparable := result.named(statistics.inseparable):
        verb, others = ("are", "") if len(inseparable) > 1 else ("is", " from the other parameters")
        notes.append(
            f"{_listed(inseparable)} {verb} not separable{others} with "
            "these data: very different values fit equally well. "
            + (fit.minimum.problem.shift_advice() or "Fix one, or simplify the formula.")
        )
    if insensitive := result.named(statistics.insensitive):
        notes.append(
            f"The data don't determine {_listed(insensitive)}: other values fit equally well."
        )
    for j in np.flatnonzero(statistics.at_bound):
        side = "lower" if result.theta[j] == fit.minimum.problem.low[j] else "upper"
        notes.append(
            f"{result.names[j]} is at its {side} bound, {result.theta[j]:g}. It has no standard "
            "error, and those of the others assume this value."
        )
    if np.isnan(statistics.noise):
        notes.append("There are as many parameters as rows, so the errors can't be estimated.")
    for name, column in result.equation.lookalikes.items():
        if column not in result.equation.columns:
            notes.append(f"{name} was fitted as a parameter. {lookalike_advice(name, column)}")
    return notes


def summary(
    result: FormulaResult, target: str, intervals: Array, heading: str = "95% interval"
) -> str:
    """The report of one fit, with these (p, 2) confidence limits under this heading."""
    statistics, minimum = result.fit.statistics, result.fit.minimum
    rows = [["parameter", "estimate", "std. error", heading, ""]]
    for j, (name, error) in enumerate(zip(result.names, statistics.stderr, strict=True)):
        value, (low, high) = result.theta[j], intervals[j]
        digits = significant_digits(value, error)
        limits = "" if statistics.fixed[j] else interval_text(low, high, digits)
        shown = "" if np.isnan(error) or statistics.fixed[j] else f"{error:.4g}"
        rows.append([name, f"{value:.{digits}g}", shown, limits, remark(result, j)])
    origin = "a start found by search" if result.fit.searched else "the given start"
    ending = "Converged" if minimum.converged else "Stopped"
    lines = [
        *heading_lines(result.equation, target),
        "",
        *aligned(rows),
        "",
        *_measures(result),
        *_correlations(result),
        f"{ending} at step {minimum.monitor.n_iter} from {origin}.",
        *(f"Note: {note}" for note in cautions(result)),
    ]
    return "\n".join(lines)


def heading_lines(equation: Equation, target: str) -> list[str]:
    return [
        equation.text(target),
        f"Inputs (columns): {', '.join(equation.columns)}",
        f"Parameters: {', '.join(equation.curve.parameters)}",
    ]


def interval_text(low: float, high: float, digits: int) -> str:
    ends = ["?" if np.isnan(end) else f"{end:.{digits}g}" for end in (low, high)]
    return "" if ends == ["?", "?"] else " to ".join(ends)


def significant_digits(value: float, error: float) -> int:
    """Six, or as many as it takes to show two digits of the error."""
    if not 0 < error < abs(value):
        return 6
    return int(min(max(6, np.log10(abs(value)) - np.log10(error) + 3), 12))


def remark(result: FormulaResult, j: int) -> str:
    statistics = result.fit.statistics
    flags = {
        "fixed": statistics.fixed,
        "at bound": statistics.at_bound,
        "not separable": statistics.inseparable,
        "not determined": statistics.insensitive,
    }
    return next((text for text, flag in flags.items() if flag[j]), "")


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Lines of a table whose first and last columns are text, and the others numbers."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            [row[0].ljust(widths[0]), *map(str.rjust, row[1:-1], widths[1:]), row[-1]]
        ).rstrip()
        for row in rows
    ]


def _explains_nothing(result: FormulaResult) -> bool:
    """The F test against a constant. A linear fit can't have gone astray, so it is exempt."""
    problem, dof = result.fit.minimum.problem, result.fit.statistics.dof
    extra = result.n_rows - dof - 1
    if not (result.r2 < 0.5 and extra > 0 and dof > 0 and problem.delta is None):
        return False
    chance = fdtrc(extra, dof, max(result.r2, 0.0) / extra / ((1 - result.r2) / dof))
    return bool(chance > 0.05) and bool((problem.free & ~problem.linear).any())


def _measures(result: FormulaResult) -> list[str]:
    statistics, robust = result.fit.statistics, result.fit.minimum.problem.delta is not None
    spread = "Robust residual" if robust else "Residual"
    spread += " standard deviation" + (" over the known σ" if statistics.known else "")
    figures = {"χ²" if statistics.known else "RSS": result.rss, "R²": result.r2, "AIC": result.aic}
    size = f"{result.n_rows} rows, {statistics.dof} degrees of freedom"
    lines = [
        f"{spread}: {result.residual_std:.6g} ({size})" if statistics.dof else size,
        ", ".join(f"{name} {value:.6g}" for name, value in figures.items() if np.isfinite(value)),
    ]
    if statistics.clusters:
        kind = "groups" if result.rows.order is None else "stretches of time"
        lines.append(
            f"The errors allow for residuals that go together within {statistics.clusters} {kind}."
        )
    if result.sandwich is not None:
        lines.append(UNEVEN)
    if result.link:
        lines.append("These describe the left side as it is written. Predictions undo it.")
    return lines


def _correlations(result: FormulaResult) -> list[str]:
    matrix = result.fit.statistics.correlation
    pairs = np.argwhere(np.triu(np.abs(matrix) <= 1, 1))
    pairs = pairs[np.argsort(-np.abs(matrix[*pairs.T]), kind="stable")]
    if not len(pairs):
        return []
    rows = [
        [f"  {result.names[i]}, {result.names[j]}", f"{matrix[i][j]:z.4f}", ""]
        for i, j in pairs[:_MAX_CORRELATIONS]
    ]
    return [
        "Strongest correlations:" if len(pairs) > len(rows) else "Correlations:",
        *aligned(rows),
    ]


def _listed(names: Sequence[str]) -> str:
    if len(names) > _MAX_LISTED + 1:
        names = [*names[:_MAX_LISTED], f"{len(names) - _MAX_LISTED} more"]
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"
