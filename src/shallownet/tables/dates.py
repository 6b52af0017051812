"""Dates and clocks: which columns hold them, and when each row was taken.

Patterns here only nominate a column, or respell it. pandas does the parsing.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
from pandas.api import types

from shallownet.errors import InputError, notice
from shallownet.tables.cells import quoted, row_number
from shallownet.tables.names import find_column, words_of

_FILLED_SHARE = 0.8  # a column with fewer times than this does not say when its rows were taken
_SAMPLE_SIZE = 200  # values by which a column is recognized
_FEWEST_MONTHS = 4  # a few labels such as 10-20-10 can lie within a month of each other by chance
_DAY = pd.Timedelta(days=1)
_HOUR = pd.Timedelta(hours=1)

_DATE_NAME = re.compile(r"(.* )?(date|datetime|timestamp|datum|fecha|epoch)( .*)?|time|day")
_UNIX_SECONDS = (3e8, 4e9)  # from 1979 to 2096
_SPREADSHEET_DAYS = (32_874, 54_789)  # from 1990 to 2050
_SPREADSHEET_EPOCH = 25_569  # the day on which Unix time starts

_YEAR = r"(?:1[6-9]|2[01])\d\d"
_MONTH = (
    r"(?<![^\W\d])(?:jan(?:uary?|vier)?|feb(?:ruary?)?|mar(?:ch|s)?|märz?|apr(?:il)?|ma[yi]|jun[ei]?"
    r"|jul[yi]?|aug(?:ust)?|sep(?:t|tember)?|o[ck]t(?:ober)?|nov(?:ember)?|de[cz](?:ember)?)(?![^\W\d])"
)
_IN_ENGLISH = {"mär": "mar", "mai": "may", "okt": "oct", "dez": "dec"}
_DAY_AND_MONTH = r"^(?:[^\W\d]+,? )?(\d\d?)([-/.]) ?(\d\d?)[-/.] ?(\d{4}|\d\d)(?!\d)"
_DATE = (
    rf"(?i)^{_YEAR}(?:[-/. ]\d\d?(?:$|[-/. ]\d)|\d{{4}}[T ]|Q[1-4]$|-W\d\d$)|^\d\d?/{_YEAR}$"
    rf"|\d.*{_MONTH}|{_MONTH}.*\d"
)
_CLOCK = r"(?i)(?:\d+ days?,? )?\d{1,3}:[0-5]\d(?::[0-6]\d)?(?:\.\d+)?(?: ?[ap]m)?"
_ZONE_NAME = r"(?<=[\dM]) ([A-Z]{1,3}[TZ]|UTC)\b(?![-+])"
#: What a ratio or a grade such as 1:50 or 10-20-10 lacks: a word, a year, or a padding zero.
_SIGN_OF_TIME = r"[^\W\d]{2}|\d{4}|(?<!\d)0\d"

#: What loggers and other countries write, and what pandas reads in its place.
_RESPELLINGS: dict[str, str | Callable[[re.Match[str]], str]] = {
    r"(?<=\d)_(?=\d)": " ",
    r"(?<=\d[ T])(\d\d?)\.(\d\d)\.(\d\d)$": r"\1:\2:\3",
    r"(?<=\d)h(?=\d\d$)": ":",
    r"(?<=\d:\d\d:\d\d)[:,](?=\d)": ".",
    r"(?i)(?<=[\d ])([ap])\.m\.?": r"\1m",
    r"(?i)^(\d\d?) ?([ap]m)$": r"\1:00 \2",
    r"^(\d{4})年(\d+)月(\d+)日": r"\1-\2-\3",
    r"(?i)^(?:(\d{4})[- ]Q([1-4])|Q([1-4])[- ](\d{4}))$": r"\1\4Q\2\3",
    f"(?i){_MONTH}": lambda month: _IN_ENGLISH.get(month[0][:3].lower(), month[0][:3]),
}


def holds_times(name: str, column: pd.Series) -> bool:
    """Whether a column holds dates or clock times. Elapsed time, a number, does not.

    Numbers need the name of a date, and text must not be as likely a label, such as 1:50.
    """
    values = column.dropna() if column.hasnans else column
    if values.empty or values.dtype.kind in "mb":
        return False
    if values.dtype.kind == "M" or isinstance(values.dtype, pd.PeriodDtype):
        return True
    sample = _sample(values)
    if types.is_numeric_dtype(values):
        if not _DATE_NAME.fullmatch(words_of(name)):
            return False
        if is_day_count(values):
            return words_of(name) not in ("time", "day")
        is_narrow = float(values.max()) < 1.25 * float(values.min())
        is_likely = is_narrow or (_in_order(values) and words_of(name) != "time")
        return is_likely and _is_filled(_from_numbers(sample.astype(float)))

    texts = sample.astype(str).astype(object)
    if not _is_filled(texts.where(texts.str.contains(r"\d"))):  # most labels, at no cost
        return False
    is_sure = texts.str.contains(_SIGN_OF_TIME).any()
    is_varied = 2 * texts.nunique() > len(texts)  # too much so to serve as categories
    if readings := list(filter(_is_filled, _readings(texts))):
        return bool(is_sure or is_varied or any(map(_lie_close, readings)))
    clock = _clock(texts)
    return clock is not None and bool(is_varied or (is_sure and clock.max() <= _DAY))


def _lie_close(dates: pd.Series) -> bool:
    """Whether the days are as near each other as a diary's. Labels would be years apart."""
    gaps = dates.dropna().drop_duplicates().sort_values().diff().dropna()
    longest = 31 * _DAY if len(gaps) >= _FEWEST_MONTHS else 3 * _DAY
    return bool(gaps.empty or gaps.median() <= longest)


def is_day_count(column: pd.Series) -> bool:
    """Whether the values could be a spreadsheet's dates, as many a quantity's could."""
    first, last = _SPREADSHEET_DAYS
    return column.dtype.kind in "iuf" and bool(first < column.min() <= column.max() < last)


def parse_dates(frame: pd.DataFrame, name: str, day_first: bool | None = None) -> pd.Series:
    """The named column as timestamps, with NaT for its gaps.

    Whether 01/02/2024 has the day first is settled by a number over 12 in any row, or else by the
    one reading under which the rows are in order. If neither does, `day_first` must say.
    """
    name = find_column(name, map(str, frame.columns))
    column = frame.rename(columns=str)[name]
    readings = _readings(column, day_first)
    if len(readings) > 1:
        raise InputError(_ambiguity(column))
    return _complete(readings[0], column)


def times_of(table: pd.DataFrame, name: str) -> pd.Series:
    """The named column as numbers, timestamps or durations. A gap stays a gap.

    Dates take in the table's column of clock times, if it has one.
    """
    column = table[name]
    if column.dtype.kind in "biufm" and not holds_times(name, column):
        return column
    clocks = [
        other
        for label, other in table.items()
        if label != name and other.dtype.kind in "OU" and holds_times(label, other)
    ]
    times = _times(column, clocks)
    if times is None:
        raise InputError(_ambiguity(column))
    return _complete(times, column)


def row_times(columns: Sequence[pd.Series]) -> pd.Series | None:
    """When each row was taken, from a table's date and time columns. A gap takes the time above.

    A clock without a date counts only if it runs with the rows: the days are unknown.
    """
    found = []
    for column in columns:
        times = _times(column, [other for other in columns if other is not column])
        if times is None:
            notice(f"{_ambiguity(column)} Until then, the order of the rows in time is unknown.")
        elif _is_filled(times) and times.nunique() > 1:
            found.append(times.ffill().bfill())
    dated = [times for times in found if times.dtype.kind == "M"]
    return max(dated or filter(_in_order, found), key=_in_order, default=None)


def _times(column: pd.Series, others: Sequence[pd.Series]) -> pd.Series | None:
    """Timestamps, or durations for a clock. None if the order depends on which is the month."""
    if (clock := _clock(column)) is not None:
        return _running_on(clock)
    readings = _readings(column)
    dates = min(readings, key=lambda reading: reading.max() - reading.min())
    if len(readings) > 1:
        if not readings[0].rank().equals(readings[1].rank()):
            return None
        notice(
            f"{_ambiguity(column)} Both give one order of the rows; they are shown as "
            f"starting on {dates.min():%Y-%m-%d}."
        )
    if dates.equals(dates.dt.normalize()):
        for clock in (clock for clock in map(_clock, others) if clock is not None):
            clock = _running_on(clock) if dates.nunique() == 1 else clock
            return (dates + clock.fillna(pd.Timedelta(0))).rename(column.name)
    return dates


def _complete(times: pd.Series, column: pd.Series) -> pd.Series:
    if (faulty := times.isna() & column.notna()).any():
        row = int(faulty.argmax())
        raise InputError(
            f"Data row {row_number(column, row)}, column {column.name!r}: "
            f"{quoted(str(column.iloc[row]))} is not a date or time. Write it as 2024-05-31 14:05."
        )
    return times


def _ambiguity(column: pd.Series) -> str:
    return (
        f"In column {column.name!r}, {quoted(str(column.dropna().iloc[0]))} could have the day or "
        "the month first. Write dates as 2024-05-31 to settle it."
    )


def _sample(values: pd.Series) -> pd.Series:
    return values.iloc[:: max(1, len(values) // _SAMPLE_SIZE)]


def _is_filled(times: pd.Series) -> bool:
    return bool(times.count() >= _FILLED_SHARE * len(times))


def _in_order(times: pd.Series) -> bool:
    times = times.dropna()
    return bool(times.is_monotonic_increasing or times.is_monotonic_decreasing)


def _readings(column: pd.Series, day_first: bool | None = None) -> list[pd.Series]:
    """The column as timestamps: twice if the data leave open whether day or month comes first."""
    if isinstance(column.dtype, pd.PeriodDtype):
        return [column.dt.to_timestamp()]
    if column.dtype.kind == "M":
        return [pd.to_datetime(column, utc=True).dt.tz_convert(None)]
    if types.is_numeric_dtype(column):
        return [_from_numbers(column.astype(float))]
    if _sample(column.dropna()).astype(str).str.match(rf"{_YEAR}-\d\d-\d").all():
        with suppress(ValueError, TypeError):  # the usual case, and far the quickest
            return [pd.to_datetime(column, format="ISO8601", utc=True).dt.tz_convert(None)]
    codes, values = pd.factorize(column)
    texts, summer_time = _without_zone_names(_respelled(values))
    parts = texts.str.extract(_DAY_AND_MONTH).dropna()
    if parts.empty:
        orders = [True]
    elif day_first is not None:
        orders = [day_first]
    else:
        over = [int((parts[j].astype(int) > 12).sum()) for j in (0, 2)]
        dotted = (parts[1] == ".").all()  # no country writes month.day.year
        orders = [over[0] >= over[1]] if any(over) or dotted else [True, False]
    readings = [_by_row(_from_text(texts, first) - summer_time, codes, column) for first in orders]
    if readings[0].equals(readings[-1]):
        return readings[:1]
    return [reading for reading in readings if _in_order(reading)] or readings


def _by_row(times: pd.Series, codes: object, column: pd.Series) -> pd.Series:
    """From the time of each distinct text, and the codes of `pd.factorize`."""
    return pd.Series(times.array.take(codes, allow_fill=True), column.index, name=column.name)


def _respelled(values: Sequence[object]) -> pd.Series:
    texts = pd.Series([" ".join(str(value).split()) for value in values], dtype=object)
    for pattern, replacement in _RESPELLINGS.items():
        if any(re.search(pattern, text) for text in _sample(texts)):
            texts = texts.str.replace(pattern, replacement, regex=True)
    return texts


def _without_zone_names(texts: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The texts, and how far summer time puts each ahead. Only differences between times matter,
    so a zone's name counts where it changes: CEST beside CET, or PDT beside PST."""
    zones = texts.str.extract(_ZONE_NAME)[0]
    names = sorted(zones.dropna().unique(), key=lambda name: ("D" in name, "S" in name))
    is_summer = zones.isin(names[1:])
    if names:
        texts = texts.str.replace(_ZONE_NAME, "", regex=True)
    return texts, is_summer.astype(int) * _HOUR


def _from_text(texts: pd.Series, day_first: bool) -> pd.Series:
    def iso(match: re.Match[str]) -> str:
        day, month = (match[1], match[3]) if day_first else (match[3], match[1])
        year = int(match[4])
        year += 0 if year > 99 else 2000 if year < 69 else 1900  # as strptime does
        return f"{year}-{month:0>2}-{day:0>2}"

    texts = texts.str.replace(_DAY_AND_MONTH, iso, regex=True)
    texts = texts.where(texts.str.contains(_DATE))  # pandas would also find a date in T2000
    for pattern in ("ISO8601", "%Y-%m-%d %I:%M %p", "%Y-%m-%d %I:%M:%S %p"):
        with suppress(ValueError):
            return pd.to_datetime(texts, format=pattern, utc=True).dt.tz_convert(None)
    if texts.dropna().str.fullmatch(r"\d{4}-W\d\d").all():
        return pd.to_datetime(texts + "1", format="%G-W%V%u", errors="coerce")
    if texts.dropna().str.fullmatch(r"\D*\d\d?\D*").all():  # 29 Feb, with no year
        texts = texts + " 2000"
    return pd.to_datetime(texts, format="mixed", errors="coerce", utc=True).dt.tz_convert(None)


def _from_numbers(values: pd.Series) -> pd.Series:
    """Dates such as 20240503, a spreadsheet's count of days, or Unix time in s, ms, µs or ns."""
    low, high = values.min(), values.max()
    for unit, pattern in ((1, "%Y%m%d"), (1e4, "%Y%m%d%H%M"), (1e6, "%Y%m%d%H%M%S")):
        if low / unit >= 16000101 and high / unit < 22e6:
            times = pd.to_datetime(values.map("{:.0f}".format), format=pattern, errors="coerce")
            if _is_filled(times[values.notna()]):
                return times
    seconds = values * np.nan
    if is_day_count(values):
        seconds = (values - _SPREADSHEET_EPOCH) * _DAY.total_seconds()
    for unit in (1, 1e3, 1e6, 1e9):
        if _UNIX_SECONDS[0] < low / unit and high / unit < _UNIX_SECONDS[1]:
            seconds = values / unit
    return pd.to_datetime(seconds, unit="s")


def _clock(column: pd.Series) -> pd.Series | None:
    """The time since midnight or since a start, if the column holds times without dates."""

    def durations(values: Sequence[object]) -> pd.Series:
        texts = _respelled(values).str.replace(
            r"^(\d\d?)\.(\d\d)\.(\d\d)$", r"\1:\2:\3", regex=True
        )
        texts, summer_time = _without_zone_names(texts)
        texts = texts.str.replace(r"(?<=\d)(?:Z| ?[-+]\d\d:?\d\d)$", "", regex=True)
        texts = texts.where(texts.str.fullmatch(_CLOCK))
        if texts.str.contains("m$", case=False, na=False).any():
            times = pd.to_datetime("1970-01-01 " + texts, format="mixed", errors="coerce")
            return times - pd.Timestamp(0) - summer_time
        texts = texts.str.replace(r"^(\d+:\d\d)$", r"\1:00", regex=True)
        texts = texts.str.replace(r"^(\d+:\d\d\.\d+)$", r"0:\1", regex=True)  # minutes and seconds
        return pd.to_timedelta(texts, errors="coerce") - summer_time

    if column.dtype.kind not in "OU" or (sample := _sample(column.dropna())).empty:
        return None
    if not _is_filled(durations(sample)) or _readings(sample)[0].notna().all():  # 05.03.24
        return None
    codes, values = pd.factorize(column)
    return _by_row(durations(values), codes, column)


def _running_on(clock: pd.Series) -> pd.Series:
    """The clock counted on past midnight, or past 12:59, if that puts the rows in order."""
    known = clock.ffill().bfill()
    dial = _DAY / 2 if known.between(_HOUR, 13 * _HOUR, inclusive="left").all() else _DAY
    turns = (known.diff() < -dial / 2).cumsum()
    return clock + turns * dial if (known + turns * dial).is_monotonic_increasing else clock
