"""Which rows of a table follow one another in time, and at what pace."""

from typing import Any, NamedTuple

import numpy as np

from shallownet.arrays import Array
from shallownet.errors import InputError, notice, notices_to

#: A step may be off by this share: rounded timestamps are, and so are calendar months.
JITTER = 0.25
# With more gaps than this share of the steps, the sampling is uneven rather than interrupted.
_MOST_GAPS = 0.1
_SAME_RATE = 0.05
_RESAMPLE = "Resample the record at one rate first."


class Timeline(NamedTuple):
    """The rows, record by record.

    Attributes:
        order: (n,) the table's rows, with those of each record together.
        groups: (n,) in that order, each row's record, from 0.
        follows: (n,) in that order, whether a row comes one interval after the row before it.
        interval: the time between samples, if there are times.
    """

    order: Array
    groups: Array
    follows: Array
    interval: float | None

    def stretches(self, usable: Array) -> list[Array]:
        """The table's rows, cut wherever one is not `usable` or does not follow."""
        usable = usable[self.order]
        cuts = np.flatnonzero(~(self.follows & usable & np.roll(usable, 1)))
        parts = zip(np.split(self.order, cuts[1:]), usable[cuts], strict=True)
        return [rows for rows, is_usable in parts if is_usable]


def index_times(signal: Any) -> Any:
    """The index of a pandas table or series, if it holds dates or durations."""
    index = getattr(signal, "index", None)
    return index if getattr(getattr(index, "dtype", None), "kind", "") in ("m", "M") else None


def as_times(times: Any) -> Array:
    """Floats, with NaN for a gap. Dates and durations become seconds from the first."""
    zoned = getattr(getattr(times, "dtype", None), "tz", None) is not None
    values = np.ravel(np.asarray(times, "datetime64[ns]" if zoned else None))  # as UTC
    if values.dtype.kind in "mM":
        return np.asarray((values - values[:1]) / np.timedelta64(1, "s"))
    try:
        return values.astype(float)
    except (TypeError, ValueError):
        raise InputError("Times must be numbers, or dates as NumPy or pandas has them.") from None


def timeline(labels: Array, times: Array | None = None, rows: Array | None = None) -> Timeline:
    """From each row's record, as whole numbers, and its time. A gap goes to `notice`.

    `rows` are their places in the user's table, if some were left out.
    """
    _, first, groups = np.unique(labels, return_index=True, return_inverse=True)
    groups = np.argsort(np.argsort(first))[groups]
    order = np.argsort(groups, kind="stable")
    groups = groups[order]
    follows = np.diff(groups, prepend=-1) == 0
    if times is None or not follows.any():
        adjacent = np.diff(order, prepend=-2) == 1
        interleaved = 2 * (follows & adjacent).sum() <= follows.sum()
        return Timeline(order, groups, follows & (adjacent | interleaved), None)
    if len(times) != len(order):
        raise InputError(f"There are {len(times):,} times for {len(order):,} rows.")
    steps = np.diff(times[order], prepend=times[order[0]])

    def place(wrong: Array) -> str:
        position = order[wrong.argmax()]
        return f"Data row {(position if rows is None else rows[position]) + 1:,}"

    if (wrong := ~np.isfinite(times[order])).any():
        raise InputError(f"{place(wrong)}: the time is missing.")
    if (wrong := follows & (steps == 0)).any():
        raise InputError(
            f"{place(wrong)}: the time repeats the one before. Remove or average repeated samples; "
            "if they belong to different records, name the column that tells those apart as group."
        )
    if (wrong := follows & (steps < 0)).any():
        raise InputError(
            f"{place(wrong)}: the time goes back. Sort the rows by time; if a new record begins "
            "there, name the column that tells the records apart as group."
        )
    usual = float(np.quantile(steps[follows], 0.5, method="lower"))
    odd = follows & (np.abs(steps / usual - 1) > JITTER)
    is_uneven = odd.sum() > max(1, _MOST_GAPS * follows.sum())
    if (wrong := odd & (is_uneven | (steps < 1.5 * usual))).any():
        raise InputError(
            f"{place(wrong)}: the sampling is uneven, with a step of {steps[wrong][0]:.6g} where "
            f"{usual:.6g} is usual. {_RESAMPLE}"
        )
    if odd.any():
        others = f", and at {odd.sum() - 1:,} more places" * bool(odd.sum() > 1)
        notice(
            f"{place(odd)} comes after a gap of {steps[odd][0]:.6g}, where {usual:.6g} is usual"
            f"{others}. No run crosses a gap."
        )
    return Timeline(order, groups, follows & ~odd, float(steps[follows & ~odd].mean()))


def require_rate(interval: float | None, trained: float | None) -> None:
    if interval is not None and trained is not None and abs(interval / trained - 1) > _SAME_RATE:
        raise InputError(
            f"These samples are {interval:.6g} apart, and the model's were {trained:.6g} apart. "
            "A model's lags hold for one rate only: resample the record, or fit at this rate."
        )


def require_one_run(times: Any, trained: float | None) -> None:
    """Refuse times that have a gap, or another rate than the model's."""
    if times is None or len(times) < 2:
        return
    with notices_to(None):
        line = timeline(np.zeros(len(times)), as_times(times))
    require_rate(line.interval, trained)
    if not line.follows[1:].all():
        raise InputError(
            f"Data row {line.follows[1:].argmin() + 2:,} comes after a gap in time. Simulate the "
            "rows before it and those from it as two records."
        )
