"""Telling the names and the units among the rows of text above the data."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from shallownet.decisions import Decision
from shallownet.tables.cells import Kind, Row, kind_of
from shallownet.tables.names import stem_of
from shallownet.tables.options import ReadOptions
from shallownet.tables.pattern import COMMENT, Pattern

_PLAIN = re.compile(r"[-+]?[0-9]+([.,][0-9]+)?([eE][-+]?[0-9]+)?")
_MAX_SUBHEADINGS = 4  # units, comments and the like, between the names and the data
# A setting that gives each channel's unit, as LabVIEW and Tektronix write it.
_UNITS_KEY = re.compile(r"(y.|vertical )?units?(.label)?:?", re.IGNORECASE)


@dataclass(frozen=True)
class Heading:
    first_line: int  # the data are this line and the later ones
    names: Row | None = None
    units: dict[int, str] = field(default_factory=dict)
    settings: dict[int, float] = field(default_factory=dict)  # named numbers with no data below
    skipped: list[Decision | str] = field(default_factory=list)


def row_with_names(rows: Sequence[Row], pattern: Pattern, wanted: Sequence[str]) -> int | None:
    """The first row that holds most of the names that the caller expects."""
    if names := set(map(stem_of, wanted)):
        for i, row in enumerate(rows):
            matches = len(names.intersection(map(stem_of, row.filled)))
            has_values = pattern.tally(row)[0] >= len(row.filled) - matches > 0
            is_setting = has_values and any(map(pattern.is_names, rows[i + 1 :][:30]))
            if (
                2 * matches > len(names)
                and 2 * len(row.filled) > len(pattern.used)
                and not is_setting
            ):
                return i
    return None


def find_heading(
    head: Sequence[Row],
    rows: Sequence[Row],
    start: int,
    pattern: Pattern,
    options: ReadOptions,
    named: bool,
) -> Heading:
    """`rows` are plainly data from `start` on, and with `named` the first of them has the names.
    `head` also has the comments and what came earlier."""
    at = 0 if named else None
    guesses: list[Decision | str] = []
    if at is None and options.header is not False:
        at = _names_row(rows, start, pattern, options)
    if at is None:
        start = min(start, len(rows) - 1)
        while start and _may_be_data(rows[start - 1], rows[start], pattern):
            start -= 1
        if options.header:
            at = start
        elif options.header is None and _is_numbered(rows[start:], pattern):
            at = start
            action = "Took the numbers in the first row for column names."
            evidence = "They run in order, and are unlike the values below them."
            guesses.append(Decision("header", action, evidence, {"header": False}))
        else:
            above = [row for row in head if row.line < rows[start].line and options.header is None]
            return _commented(above[-2:], rows[start].line, pattern)

    below: list[Row] = []
    for row in rows[at + 1 : -1]:
        is_declared = any(cell in options.missing for cell in row.filled)
        if is_declared or not _is_subheading(row, pattern, bool(below)):
            break
        below.append(row)
    below = below if len(below) <= _MAX_SUBHEADINGS else below[:1] * pattern.is_units(below[0])

    names = rows[at]
    for row in rows[:at][-1:]:  # a name that spans two rows stands in the upper one
        if row.line == names.line - 1 and len(row.filled) > 1 and pattern.is_names(row):
            cells = [cell if cell.strip() else row.cell(j) for j, cell in enumerate(names.cells)]
            names = Row(names.line, cells)
    keyed = [r for r in head if r.line < names.line and _UNITS_KEY.fullmatch(r.filled[0])][-1:]
    units = next(filter(pattern.is_units, below), keyed[0] if keyed else Row(0, []))
    data = {j for row in rows[start:] for j in row.places}
    unused = (j for j in units.places if j not in data and names.cell(j) and units in below)
    return Heading(
        (below[-1] if below else names).line + 1,
        names,
        {j: u for j, u in _units(units).items() if u != names.cell(j)},
        _numbers(units, unused),
        guesses
        + [
            f"Took the units from {row.shown}, under the header."
            if row is units
            else f"Skipped {row.shown} under the header, since it holds no numbers."
            for row in below
        ],
    )


def _is_subheading(row: Row, pattern: Pattern, follows_one: bool) -> bool:
    """Whether a row under the names has units, descriptions or a rule, and is no faulty data."""
    is_rule = len(row.filled) > 1 and not "".join(row.filled).strip("-=:_")
    if is_rule or pattern.is_remark(row):
        return True
    kinds = [kind_of(row.cell(j)) for j in pattern.numeric]
    if Kind.WORD not in kinds or (pattern.is_data(row) and not pattern.is_units(row)):
        return False
    described = follows_one or kinds.count(Kind.WORD) > 1 or not pattern.used <= set(row.places)
    return pattern.is_units(row) or (described and not {Kind.NUMBER, Kind.QUANTITY} & set(kinds))


def _units(row: Row) -> dict[int, str]:
    cells = {j: re.sub(r"^[\[(](.*)[\])]$", r"\1", row.cell(j)).strip() for j in row.places}
    return {j: unit for j, unit in cells.items() if not _UNITS_KEY.fullmatch(unit)}


def _numbers(row: Row, columns: Iterable[int]) -> dict[int, float]:
    return {j: float(c.replace(",", ".")) for j in columns if _PLAIN.fullmatch(c := row.cell(j))}


def _names_row(
    rows: Sequence[Row], start: int, pattern: Pattern, options: ReadOptions
) -> int | None:
    """Which of the rows of text that stand together just above the data has the names."""
    if not pattern.numeric:
        if options.wanted and all(re.fullmatch(r"x\d+", name) for name in options.wanted):
            return None
        return next((i for i, row in enumerate(rows) if len(row.filled) >= len(pattern.used)), 0)

    def faults(i: int) -> int:
        cells = [rows[i].cell(j) for j in pattern.used]
        unnamed = len(cells) - len({cell for cell in cells if kind_of(cell) is not Kind.EMPTY})
        is_prose = len(cells) == 1 and len(cells[0].split()) > 2
        stray = len(rows[i].filled) > len(cells) and rows[i].places[-1] >= pattern.width
        return unnamed + pattern.tally(rows[i])[0] + 2 * rows[i].is_setting + is_prose + stray

    run: list[int] = []
    for i in reversed(range(start)):
        if run and rows[i + 1].line > rows[i].line + 1 and min(map(faults, run)) <= 1:
            break
        if pattern.is_names(rows[i]) or (
            i + 1 in run and _numbers_channels(rows[i : i + 2], pattern)
        ):
            run.insert(0, i)
        elif run and len(rows[i].filled) == 1 and rows[i].places[0] > min(pattern.used):
            continue
        elif run and (min(map(faults, run)) <= 1 or not pattern.is_units(rows[run[0]])):
            break
    if over_units := [i for i, j in pairwise(run) if _gives_units(rows[i], rows[j], pattern)]:
        return min(over_units, key=faults)
    if not run:
        return None
    fewest = min(map(faults, run))
    best = [i for i in run if faults(i) == fewest]
    # Descriptions follow the names, but settings, which come in pairs, and groups precede them.
    pairs = len(pattern.used) == len(pattern.numeric) == 2
    in_settings = run[0] > 0 and pattern.tally(rows[run[0] - 1])[0] > 0
    incomplete = not pattern.used <= set(rows[best[0]].places) and len(pattern.numeric) > 1
    return best[-1] if pairs or in_settings or incomplete else best[0]


def _gives_units(upper: Row, lower: Row, pattern: Pattern) -> bool:
    """Whether the lower row has units for the upper one. Names such as t and V look alike."""
    covers = pattern.used.intersection(lower.places) <= {*upper.places, min(pattern.used)}
    fits = len(upper.filled) <= max(len(lower.cells), pattern.width + 1)
    return covers and fits and not upper.is_setting and pattern.is_units(lower)


def _numbers_channels(pair: Sequence[Row], pattern: Pattern) -> bool:
    """Whether the rows are like `x-axis,1,2` and `second,Volt,Volt`."""
    names, units = pair
    digits = all(len(cell) == 1 and cell.isdigit() for cell in names.filled[1:])
    return digits and names.places == units.places and pattern.is_units(units)


def _may_be_data(row: Row, below: Row, pattern: Pattern) -> bool:
    """Whether a row above a table without names is a faulty part of it, and no title."""
    if len(row.filled) == 1 < len(pattern.used) or row.is_setting:
        return False
    return len(row.filled) >= len(pattern.used) and row.line == below.line - 1


def _commented(above: Sequence[Row], first_line: int, pattern: Pattern) -> Heading:
    """The names in a line such as `# x y`, which NumPy and gnuplot write, and units below them."""
    rows: list[Row] = []
    for row in above:
        mark = COMMENT.match(row.cells[0])
        cells = Row(0, [row.cells[0][mark.end() :], *row.cells[1:]]).filled if mark else []
        fits = len(cells) == pattern.width and Kind.NUMBER not in map(kind_of, cells)
        rows = [*rows, Row(row.line, cells)] if fits else []
    if not rows or rows[-1].line != first_line - 1:
        return Heading(first_line)
    if len(rows) == 2 and pattern.is_units(rows[1]):
        return Heading(first_line, rows[0], _units(rows[1]))
    return Heading(first_line, rows[-1])


def _is_numbered(rows: Sequence[Row], pattern: Pattern) -> bool:
    """Whether the first row names the columns by number: 0, 1, 2 or wavelengths or years."""
    first, *body = (_numbers(row, sorted(pattern.numeric)) for row in rows[:20])
    body = [row for row in body if row]
    steps = {round(b - a, 9) for a, b in pairwise(first.values())}
    years = all(value in range(1900, 2100) for value in first.values())
    if len(first) < (2 if years else 3) or len(body) < 4 or not (min(steps) > 0 or max(steps) < 0):
        return False
    scale = {j: max(abs(row.get(j, 0.0)) for row in body) for j in first}
    apart = not any(scale[j] / 3 < abs(value) < 3 * scale[j] for j, value in first.items())
    whole = [value.is_integer() for row in body for value in row.values()]
    fractions, even = 2 * sum(whole) <= len(whole), len(steps) == 1
    if pattern.tally(rows[0])[1]:
        return apart or (even and fractions)
    if list(first.values()) == list(range(len(rows[0].filled))):
        return fractions
    return apart and (years or (even and len(first) > 3))
