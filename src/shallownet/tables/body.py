"""Gathering a table's rows, without the comments and headings among them or the footer below."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import pyarrow as pa

from shallownet.decisions import Decision
from shallownet.errors import InputError, notice
from shallownet.tables.cells import Kind, Row, counted, kind_of, quoted
from shallownet.tables.grid import Grid
from shallownet.tables.layout import Layout, without
from shallownet.tables.limits import check_shape
from shallownet.tables.options import ReadOptions
from shallownet.tables.summaries import STATISTIC, TOTAL

MAX_FOOTER_ROWS = 100
_BATCH_ROWS = 5_000
_BELOW = "{} below the table"


class Body:
    """Sorts the rows under a heading into data and the rest. `noun` is "line" or "row"."""

    def __init__(self, layout: Layout, options: ReadOptions, noun: str) -> None:
        self.layout, self.pattern, self.options, self.noun = layout, layout.pattern, options, noun
        names = layout.heading.names
        named = [names] if names and Kind.WORD in map(kind_of, names.cells) else []
        # A later heading may have other titles and settings, but not other names or units.
        self.header = [
            r.filled for r in (*named, *layout.above) if named and r.line >= named[0].line
        ]
        self.keys = {row.filled[0] for row in layout.above} - {cells[0] for cells in self.header}
        self.starts = self.keys | {cells[0] for cells in self.header}
        self.counts: Counter[str] = Counter()
        self.firsts: dict[str, Row] = {}
        self.undo: dict[str, Any] = {}  # what would read the values that stand below the table

    def passes_over(self, row: Row) -> bool:
        """Whether a row that is not empty is no part of the data, wherever it stands."""
        first = row.cells[0].strip() or row.filled[0]
        if self.pattern.is_comment(row):
            self.count("{} of comments", row)
        elif first in self.starts and (
            row.filled in self.header or (first in self.keys and not self.pattern.is_data(row))
        ):
            self.count("{} of repeated headings", row)
        elif not first[0].isdigit() and self.pattern.is_remark(row):
            self.count("{} of remarks", row)
        else:
            return False
        return True

    def count(self, what: str, row: Row, count: int = 1) -> None:
        self.counts[what] += count
        self.firsts.setdefault(what, row)

    def rows(self, rows: Iterable[Row]) -> Iterator[Row]:
        """The data. Rows of empty cells stay among rows to predict for, to keep them in step."""
        pending: deque[tuple[Row, bool]] = deque()  # each with whether a gap comes before it
        empty: list[Row] = []
        previous, gap, n_data = self.layout.heading.first_line - 1, False, 0
        rows = (without(self.layout.aside, row) for row in rows if row.line > previous)
        for row in rows:
            if row.is_empty:
                if self.options.columns is not None and len(row.cells) >= self.pattern.width:
                    empty.append(row)
                continue
            if self.pattern.width == 1 and self.keeps_rows:  # an empty line is then an empty cell
                empty = [Row(line, [""]) for line in range(previous + 1, row.line)]
            gap, previous = n_data > 0 and (gap or row.line > previous + 1), row.line
            if self.passes_over(row):
                continue
            if gap and self._starts_another_table(row):
                self.count(_BELOW, row, 1 + sum(not later.is_empty for later in rows))
                self.undo = {"skip": row.line - 1}
                break
            pending.extend((blank, False) for blank in empty)
            pending.append((row, gap))
            empty, gap, n_data = [], False, n_data + 1
            while len(pending) > MAX_FOOTER_ROWS:
                yield pending.popleft()[0]
        last = [row for row, _ in pending]
        end = self._footer_start(last, [gap for _, gap in pending])
        footer = [row for row in last[end:] if not row.is_empty]
        valued = [row for row in footer if self.pattern.tally(row)[0] and self._fits(row)]
        if self.keeps_rows:
            footer = [row for row in footer if row not in valued]
        elif valued:
            self.undo = self.options.undo("rows")
        if footer:
            self.firsts[_BELOW] = footer[0]
            self.counts[_BELOW] += len(footer)
        while end and last[end - 1].is_empty:
            end -= 1
        yield from last[:end]
        if self.keeps_rows:
            yield from map(self._without_labels, valued)

    @property
    def keeps_rows(self) -> bool:
        return "rows" in self.options.as_written

    def _fits(self, row: Row) -> bool:
        return row.places[-1] < self.layout.width

    def _without_labels(self, row: Row) -> Row:
        """A footer as a row of data, with a gap for each word where a number is needed."""
        names = self.layout.names or [f"x{j + 1}" for j in range(self.layout.width)]
        kinds = self.pattern.kinds(row)[: len(names)]
        words = {j for j, kind in enumerate(kinds) if kind is Kind.WORD} & self.pattern.numeric
        cells = without([j for j in words if self.options.needs_numbers(names[j])], row).cells
        return Row(row.line, cells + [""] * (len(names) - len(cells)))

    def _starts_another_table(self, row: Row) -> bool:
        words = {cell for cell in row.filled if kind_of(cell) is Kind.WORD and self._is_stray(cell)}
        return len(words) == len(row.filled) > 1 and self.pattern.tally(row)[1] > 0

    def _is_stray(self, cell: str) -> bool:
        return cell not in self.options.missing

    def _footer_start(self, rows: Sequence[Row], gaps: Sequence[bool]) -> int:
        """Going up from the end, the last row that is plainly no data, past those that may be."""
        pattern, end = self.pattern, len(rows)
        names = self.layout.names or []
        for i in reversed(range(1, len(rows))):
            row = rows[i]
            if row.is_empty:
                continue
            label, place = row.filled[0], row.places[0]
            if not pattern.starts_with_word(row) or not self._is_stray(label) or pattern.width == 1:
                break
            among_numbers = place in pattern.numeric or place not in pattern.used
            if place < len(names) and self.options.keeps_text(names[place]):
                if label in (self.options.known_categories(names[place]) or ()):
                    break
                among_numbers = False
            is_partial = len(row.filled) < len(pattern.used) or not pattern.tally(row)[0]
            if STATISTIC.fullmatch(label) and among_numbers:
                plain = gaps[i] or is_partial or bool(TOTAL.fullmatch(label))
            elif STATISTIC.fullmatch(label):  # the numbers of a row like data must agree
                plain = not pattern.is_data(row)
            elif (
                among_numbers
                and pattern.numeric
                and (gaps[i] or place <= min(pattern.numeric) or len(row.filled) == 2)
            ):
                plain = gaps[i] or is_partial
            elif pattern.numeric and (
                label.endswith(":") or (": " in label and len(row.filled) == 1)
            ):
                plain = not any(":" in above.cell(place) for above in rows[: i // 2 + 1])
            elif gaps[i] and not pattern.is_data(row) and not pattern.tally(row)[0]:
                plain = self.options.columns is None or " " in label
            elif len(row.filled) == 2 < len(pattern.used) and self.options.columns is None:
                plain = gaps[i] and len(rows[i - 1].filled) > 2  # a label and its value
            else:
                break
            end = i if plain else end
        return end

    def gather(self, rows: Iterable[Row], positional: bool = True) -> Grid:
        """The data as columns of text.

        Without `positional` (values set apart by spaces) an empty cell leaves no trace, so a short
        row can't be completed.
        """
        width, noun = self.layout.width, self.noun
        chunks: list[list[Any]] = [[] for _ in range(width)]
        lines: list[int] = []
        short: list[int] = []
        data = self.rows(rows)
        while batch := list(islice(data, _BATCH_ROWS)):
            for row in (row for row in batch if len(row.cells) != width):
                if "".join(row.cells[width:]).strip() or (
                    len(row.cells) < width and not positional
                ):
                    raise InputError(
                        f"{noun.capitalize()} {row.line} has {counted(len(row.cells), 'value')}, "
                        f"but the table has {counted(width, 'column')}: "
                        f"{quoted(' | '.join(row.cells))}. Write NA for a missing value and quote "
                        "any value that holds the separator, or set --separator, or --skip to pass "
                        "over lines above the header."
                    )
                if len(row.cells) < min(width, self.pattern.width):
                    short.append(row.line)
                row.cells.extend([""] * (width - len(row.cells)))
            lines.extend(row.line for row in batch)
            check_shape(len(lines), width)
            for chunk, cells in zip(
                chunks, zip(*(r.cells for r in batch), strict=False), strict=False
            ):
                chunk.append(pa.array(cells, pa.string()))
        if short:
            notice(
                f"Took the last values of {counted(len(short), 'short ' + noun)} as missing "
                f"(the first is {noun} {short[0]})."
            )
        if self.counts[_BELOW] > max(len(lines), MAX_FOOTER_ROWS):
            second = self.firsts[_BELOW].line
            raise InputError(
                f"A second, longer table starts at {noun} {second}. To read it, set "
                f"--skip {second - 1}; to read the first, give it a file of its own."
            )
        columns = [pa.chunked_array(chunk, pa.string()) for chunk in chunks]
        return self.grid(columns, lambda row: f"{noun} {lines[row]}")

    def keep_footer_of(self, other: "Body") -> None:
        if other.counts[_BELOW]:
            self.count(_BELOW, other.firsts[_BELOW], other.counts[_BELOW])
            self.undo = other.undo

    def grid(self, columns: list[Any], place: Callable[[int], str]) -> Grid:
        layout, heading = self.layout, self.layout.heading
        blank = pa.nulls(len(columns[0]), pa.float64())
        columns = [blank if j in layout.aside else c for j, c in enumerate(columns)]
        columns += [blank] * (layout.width - len(columns))
        names = layout.names
        skipped: list[Decision | str] = []
        for what, row in self.firsts.items():
            lines = what.format(counted(self.counts[what], self.noun))
            action = f"Skipped {lines}, starting with {row.shown}."
            evidence = "What stands there doesn't fit the table's columns."
            is_guess = what == _BELOW and self.undo  # a line without values could be no row
            skipped.append(
                Decision("lines below", action, evidence, self.undo) if is_guess else action
            )
        return Grid(
            names and ["" if j in layout.aside else name for j, name in enumerate(names)],
            columns,
            place,
            [heading.units.get(j, "") for j in range(layout.width)],
            [*layout.skipped, *skipped],
            {names[j].strip(): value for j, value in heading.settings.items() if names},
            by_hand=True,
        )
