"""Finding the table among the first rows of a file: the largest block whose columns keep their
types, with the text above it as its heading."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice

from shallownet.decisions import Decision
from shallownet.errors import InputError
from shallownet.tables.cells import Kind, Row, counted, kind_of, quoted
from shallownet.tables.heading import Heading, find_heading, row_with_names
from shallownet.tables.limits import check_shape
from shallownet.tables.options import ReadOptions
from shallownet.tables.pattern import COMMENT, Pattern

HEAD_ROWS = 600  # the layout is judged from these
HEAD_CELLS = 20_000


@dataclass(frozen=True)
class Layout:
    pattern: Pattern
    heading: Heading
    width: int
    aside: frozenset[int]  # the columns of notes beside the table
    above: list[Row]  # all that stands above the data
    skipped: list[Decision | str] = field(default_factory=list)

    @property
    def names(self) -> list[str] | None:
        names = self.heading.names
        return (names.cells + [""] * self.width)[: self.width] if names else None


def head_of(rows: Iterable[Row]) -> list[Row]:
    head, cells = [], 0
    for row in islice((row for row in rows if not row.is_empty), HEAD_ROWS):
        check_shape(1, len(row.cells))
        head.append(row)
        cells += len(row.cells)
        if cells > HEAD_CELLS and len(head) >= 12:
            break
    return head


def without(columns: Collection[int], row: Row) -> Row:
    if not columns:
        return row
    return Row(row.line, ["" if j in columns else cell for j, cell in enumerate(row.cells)])


def find_layout(whole: Sequence[Row], options: ReadOptions, noun: str) -> Layout:
    """The layout, from the first rows that are not empty. `noun` is "line" or "row"."""
    if not whole:
        raise InputError("It is empty.")
    keeps_sides = "sides" in options.as_written
    uncommented = [row for row in whole if not COMMENT.match(row.cells[0])]
    aside = set() if keeps_sides else _side_blocks(uncommented, options)
    head = [row for row in (without(aside, row) for row in whole) if not row.is_empty]
    pattern = Pattern.of([row for row in head if not COMMENT.match(row.cells[0])] or head)
    rows = [_unlabelled(row, pattern) for row in head if not pattern.is_comment(row)]
    if not rows:
        raise InputError("It holds only comments.")
    named = None if options.header is False else row_with_names(rows, pattern, options.wanted)
    if "top" in options.as_written:
        top = start = 0
        named = (
            0 if options.header or (options.header is None and pattern.tally(rows[0])[1]) else None
        )
    else:
        top, start = _largest_block(rows, pattern, named)
    heading = find_heading(head, rows[top:], start - top, pattern, options, named is not None)

    width = pattern.width
    if heading.names:
        last = heading.names.places[-1]
        n_named = width if "top" in options.as_written else len(heading.names.cells)
        width = max(last + 1, min(width, n_named))
        # Notes that touch the table are told from it by having no name, and few cells.
        body = [row for row in rows if row.line >= heading.first_line]
        filled = Counter(j for row in body for j in row.places if last < j < width)
        aside |= {j for j, count in filled.items() if 2 * count <= len(body) and not keeps_sides}
        width = max(width, len(whole[0].cells) * (noun == "row"))

    above = [row for row in rows if row.line < heading.first_line]
    titles = [
        row for row in above if row.line < (heading.names or rows[-1]).line or not heading.names
    ]
    skipped = heading.skipped
    if titles:
        count = counted(len(titles), noun)
        action = f"Skipped {count} above the table, starting with {titles[0].shown}."
        evidence = "The largest block whose columns keep their types starts further down."
        skipped = [Decision("lines above", action, evidence, options.undo("top")), *skipped]
    if notes := [row.cell(j) for row in whole for j in sorted(aside) if row.cell(j)]:
        action = f"Skipped the cells beside the table, starting with {quoted(notes[0])}."
        evidence = "They stand apart from it, and fill few of its rows."
        skipped.append(Decision("cells beside", action, evidence, options.undo("sides")))
    return Layout(
        pattern, heading, width, frozenset(aside | heading.settings.keys()), above, skipped
    )


def _unlabelled(row: Row, pattern: Pattern) -> Row:
    """`y x` above two columns, for a line such as `Columns: y x`, or for one cell `y   x`."""
    words = re.split(r"\s{2,}|[\t;|]", row.filled[0])
    if len(row.filled) == 1 < len(words) == pattern.width and Kind.NUMBER not in map(
        kind_of, words
    ):
        return Row(row.line, words)
    labelled = row.is_setting and len(row.filled) == len(row.cells) == pattern.width + 1 > 2
    return Row(row.line, row.cells[1:]) if labelled and not pattern.tally(row)[0] else row


def _side_blocks(rows: Sequence[Row], options: ReadOptions) -> set[int]:
    """The columns of labelled notes or sums that an empty column sets apart from the table."""
    taken = sorted({j for row in rows for j in row.places})
    runs = groupby(enumerate(taken), lambda pair: pair[1] - pair[0])
    blocks = [[j for _, j in run] for _, run in runs]
    if len(blocks) < 2:
        return set()
    parts = [[Row(row.line, row.cells[b[0] : b[-1] + 1]) for row in rows] for b in blocks]
    parts = [[row for row in part if not row.is_empty] for part in parts]
    main = max(parts, key=lambda part: (len(part), len(part[0].cells)))
    aside = set()
    for block, part in zip(blocks, parts, strict=True):
        cells = [cell for row in part for cell in row.filled]
        has_labels = len(block) > 1 and Kind.WORD in map(kind_of, cells)
        unnamed = (
            Kind.NUMBER in map(kind_of, part[0].cells) or part[0].line > main[1 % len(main)].line
        )
        shorter = part[-1].line < main[-1].line and (unnamed or 2 * len(part) <= len(main))
        if has_labels and shorter and not any(map(options.is_named, part[0].filled)):
            aside.update(block)
    return aside


def _largest_block(rows: Sequence[Row], pattern: Pattern, named: int | None) -> tuple[int, int]:
    """Where the text above the largest table starts, and where its data do.

    A row of names starts a new table if an empty line comes before it, or if what came before has
    no names or is narrower. Otherwise it is taken for a faulty row, and an error will name it.
    """
    is_data = [i != named and pattern.is_data(row) for i, row in enumerate(rows)]
    if named is not None:
        return named, next((i for i in range(named, len(rows)) if is_data[i]), len(rows))
    sizes: Counter[tuple[int, int]] = Counter()
    table, top, widest = None, 0, 0
    known: list[list[str]] = []
    for start in (i for i, data in enumerate(is_data) if data):
        names = [row.filled for row in rows[top:start] if pattern.is_names(row)]
        if table is None and not names and len(rows[start].cells) < pattern.width - 1:
            continue  # an instrument's settings
        gap = rows[start].line - rows[top - 1].line > start - top + 1
        is_new = bool(names) and not any(each in known for each in names)
        if table is None or (is_new and (gap or not known or max(map(len, names)) > widest)):
            table, known, widest = (top, start), names, max(map(len, names), default=0)
        sizes[table] += pattern.tally(rows[start])[0]
        top, widest = start + 1, max(widest, len(rows[start].filled))
    best = max(reversed(sizes), key=sizes.__getitem__, default=(0, len(rows)))
    return best if pattern.numeric else (0, 0)
