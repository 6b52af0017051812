"""Values far from all others: which are slips, and which are the most valuable rows of the table?

Distance only nominates a value. Its row is set aside if the other rows contradict it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from shallownet.arrays import Array
from shallownet.decisions import Decision
from shallownet.diagnostics.pilot import pilot
from shallownet.families.table.coded_table import CodedTable

_FEWEST_ROWS = 20
_MOST_SHARE = 0.02  # more than this is a second population, and no accident
_MOST_TARGETS = 8
_CHANCE = 0.003  # that the tail of the other rows reaches so far
_FAR_RESIDUAL = 10.0  # robust deviations of the residuals
_FAR_INPUT = 5.0  # ranges of the other rows
_NOISE = 3.0  # deviations of the residuals, within which a target agrees with a prediction
_MOST_TOLD = 5
#: Where a far input's effect is probed, as shares of the way from the other rows' near end to
#: their far one.
_ALONG = np.linspace(0, 1, 11)


@dataclass(frozen=True)
class FarValue:
    """One such value, in the row at `position` of the user's table.

    Attributes:
        evidence: what the other rows say of it.
        contradicted: whether its row is set aside.
        doubtful: whether it stays although the other rows can't bear it out.
    """

    position: int
    row_number: int
    column: str
    value: float
    evidence: str
    contradicted: bool = False
    doubtful: bool = False


def far_values(table: CodedTable) -> list[FarValue]:
    """At most one for each row."""
    if len(table) < _FEWEST_ROWS:
        return []
    numeric = [j for j, column in enumerate(table.inputs) if not column.categories]
    cells = [(int(row), j) for j in numeric for row in _far_rows(table.data.X[:, j])]
    near = ~np.isin(np.arange(len(table)), [row for row, _ in cells])
    if np.sum(~near) > max(2, _MOST_SHARE * len(table)):
        cells, near = [], np.ones(len(table), dtype=bool)
    found = _far_inputs(table, cells, near) if cells else []
    for j in range(0 if table.classify else min(len(table.targets), _MOST_TARGETS)):
        found += _wild_targets(table[near].of_target(j))
    # In the order of the rows, and for each the gravest finding.
    by_row = {value.position: value for value in sorted(found, key=lambda v: v.contradicted)}
    return [by_row[position] for position in sorted(by_row)]


def decisions_on(far: list[FarValue]) -> list[Decision]:
    """One for the rows that are set aside, and one for those that stay."""
    decisions = []
    for contradicted in True, False:
        if not (values := [value for value in far if value.contradicted == contradicted]):
            continue
        rows = tuple(value.row_number for value in values)
        listed = ", ".join(map(str, rows[:_MOST_TOLD]))
        if len(rows) > _MOST_TOLD:
            listed += f" and {len(rows) - _MOST_TOLD:,} more"
        which = f"data row {listed}" if len(rows) == 1 else f"data rows {listed}"
        action = f"Kept {which} in the fit, but out of the test, for a far input."
        if contradicted:
            action = (
                f"Set aside {which} as {'a gross error' if len(rows) == 1 else 'gross errors'}."
            )
        evidence = " ".join(
            f"In row {value.row_number}, {value.column!r} is {value.value:g}, {value.evidence}."
            for value in values[:_MOST_TOLD]
        )
        kind = "gross errors" if contradicted else "far inputs"
        decisions.append(Decision(kind, action, evidence, {"keep_outliers": True}, rows))
    return decisions


def _beyond_the_tail(sizes: Array, least: float) -> Array:
    """The few largest sizes, if a gap parts them from the rest that even a power-law tail, with
    Hill's exponent for those, would hardly leave."""
    most, tail = 1 + int(_MOST_SHARE * len(sizes)), int(np.clip(len(sizes) // 8, 5, 40))
    ranked = np.argsort(-sizes, kind="stable")[: most + tail + 1]
    logs = np.log(sizes[ranked] + 1e-300)
    for count in range(min(most, int(np.sum(sizes > least))), 0, -1):
        thickness = np.mean(logs[count : count + tail] - logs[count + tail])
        # With the exponent itself uncertain, the gap follows Lomax's distribution.
        gap = logs[count - 1] - logs[count]
        if (1 + gap / (tail * max(thickness, 0.1))) ** -tail < _CHANCE:
            return ranked[:count]
    return ranked[:0]


def _far_rows(column: Array) -> Array:
    rows = np.flatnonzero(~np.isnan(column))
    if len(rows) < _FEWEST_ROWS:
        return rows[:0]
    low, lower, median, upper, high = np.quantile(
        column[rows], [0.03, 0.25, 0.5, 0.75, 0.97], method="nearest"
    )
    if lower == upper:
        return rows[:0]
    return np.asarray(
        rows[_beyond_the_tail(np.abs(column[rows] - median), _FAR_INPUT * (high - low))]
    )


def _far_inputs(table: CodedTable, cells: list[tuple[int, int]], near: Array) -> list[FarValue]:
    """A real extreme takes the target at least as far as the other rows' trend has taken it. After
    a slip of the hand, the target lies back among the ordinary ones."""
    scaled, _ = _on_the_better_scale(table, near)
    fit, y = pilot(scaled[near]), scaled.data.y
    noise = _NOISE * np.array([_deviation(column) for column in fit.residuals.T])
    if table.classify:  # most residuals of a class are tiny, and the others are no outliers
        noise = np.maximum(_NOISE * fit.residuals.std(axis=0), 0.5)
    X, found = table.data.X, []
    low, high = np.fmin.reduce(X[near]), np.fmax.reduce(X[near])
    for row, j in cells:
        start, end = (low[j], high[j]) if X[row, j] > high[j] else (high[j], low[j])
        path = np.tile(np.clip(X[row], low, high), (len(_ALONG), 1))
        path[:, j] = start + _ALONG * (end - start)
        curve = fit.function(path)
        # A trend that has turned near the edge may go on in either direction.
        overall, last = np.sign(curve[-1] - curve[0]), np.sign(curve[-1] - curve[-3])
        ahead = np.maximum(overall * (y[row] - curve[-1]), last * (y[row] - curve[-1]))
        ordinary = (curve.min(axis=0) - noise <= y[row]) & (y[row] <= curve.max(axis=0) + noise)
        own = y[row] > 0 if table.classify else slice(None)
        continues = bool((ahead[own] > noise[own]).any() or not ordinary[own].all())
        contradicted = not continues and bool((ahead[own] < -noise[own]).any())
        why = "and its target doesn't tell whether that is a slip"
        if continues or contradicted:
            why = "and its target stands out too" if continues else "but its target is ordinary"
        place = int(table.positions[row]), int(table.row_numbers[row])
        evidence = f"far from all others, {why}"
        doubtful = not (continues or contradicted)
        found.append(
            FarValue(*place, table.inputs[j].name, X[row, j], evidence, contradicted, doubtful)
        )
    return found


def _on_the_better_scale(table: CodedTable, trusted: Array) -> tuple[CodedTable, bool]:
    """With a single target's logarithm, if that suits most rows better. The flag says whether."""
    y = table.data.y
    low, high = np.quantile(y[:, 0], [0.03, 0.97], method="nearest")
    if y.shape[1] > 1 or not 0 < 3 * low < high:
        return table, False
    logs = table.with_data(y=np.log(np.maximum(y, low * 1e-9)))
    positive = trusted & (y[:, 0] > 0)
    plain, relative = (
        _usual_size(pilot(rows, positive).residuals[positive]) for rows in (table, logs)
    )
    # By likelihood, in which the logarithm's errors count at the target's geometric mean.
    is_better = relative * np.exp(logs.data.y[positive].mean()) < plain
    return (logs, True) if is_better else (table, False)


def _usual_size(residuals: Array) -> float:
    """The mean size, with the largest few cut down, since they may be the slips."""
    sizes = np.abs(residuals)
    return float(np.minimum(sizes, np.quantile(sizes, 0.95)).mean())


def _wild_targets(table: CodedTable) -> list[FarValue]:
    """Targets far from what the other rows predict, with no neighbor that leans the same way."""
    data, y = table.data, table.data.y[:, 0]
    low, high = np.quantile(y, [0.03, 0.97], method="nearest")
    if low == high:
        return []
    trusted = (y >= 2 * low - high) & (y <= 2 * high - low)
    scaled, is_log = _on_the_better_scale(table, trusted)
    trusted &= (y > 0) | (not is_log)
    residuals = pilot(scaled, trusted).residuals[:, 0]
    suspect = np.abs(residuals) > 0.6 * _FAR_RESIDUAL * _deviation(residuals)
    if not suspect.any() or suspect.mean() > 0.25:
        return []
    worst = np.abs(residuals) > 0.4 * np.abs(residuals).max()
    residuals = pilot(scaled, trusted & ~(worst & suspect)).residuals[:, 0]
    expected = scaled.data.y[:, 0] - residuals
    if is_log:  # a 0 has no logarithm, and is only 100% too low
        expected = np.exp(expected)
        residuals = np.where(y > 0, residuals, y / expected - 1)
    weighted = np.abs(residuals) * np.sqrt(data.weights / np.median(data.weights))
    least = max(_FAR_RESIDUAL * _deviation(residuals), 0.5 * _deviation(scaled.data.y[:, 0]))
    found = []
    for row in _beyond_the_tail(weighted, least):
        if not _has_company(row, data.X, residuals):
            evidence = f"where about {expected[row]:.3g} fits"
            place = int(table.positions[row]), int(table.row_numbers[row])
            found.append(FarValue(*place, table.targets[0], y[row], evidence, contradicted=True))
    return found


def _deviation(values: Array) -> float:
    return 1.4826 * float(np.median(np.abs(values - np.median(values))))


def _has_company(row: int, X: Array, residuals: Array) -> bool:
    """Whether a row next to it leans the same way, as on the flank of a real peak."""
    points = np.nan_to_num(X)
    points = points / (points.std(axis=0) + 1e-300)
    distances = cdist(points[[row]], points)[0]
    distances[row] = np.inf
    leaning = residuals[np.argsort(distances)[:2]] * np.sign(residuals[row])
    return bool(leaning.max() > max(0.05 * abs(residuals[row]), 6 * _deviation(residuals)))
