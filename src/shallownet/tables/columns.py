"""Deciding whether a column holds numbers or text, and reading its numbers."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from shallownet.errors import InputError
from shallownet.tables.cells import (
    EITHER,
    LIMIT,
    MISSING,
    MISSING_NUMBER,
    NUMBER,
    QUANTITY,
    quoted,
)
from shallownet.tables.dates import holds_times
from shallownet.tables.grid import Grid
from shallownet.tables.options import ReadOptions
from shallownet.tables.roles import is_counter_name, is_identifier_name
from shallownet.tables.strings import (
    OTHER_MARK,
    all_true,
    among,
    are_codes,
    blank_out,
    fitting_marks,
    has_two_letter_codes,
    has_wide_digits,
    is_number,
    joined,
    stripped,
    to_numbers,
)
from shallownet.tables.units import FRACTION, is_unit, same_unit

_MARK_BESIDE = {",": ".", ";": ","}  # the decimal mark that usually goes with a separator
_BOOKKEEPERS_MINUS = r"^(?:\(([0-9.,]+)\)|([0-9.,]+)-)$"  # (5) and 5-
_WORD_AS_UNIT = re.compile(r"\s[A-Za-z/]{1,8}")


@dataclass(frozen=True)
class Typed:
    columns: list[Any]  # Arrow arrays of numbers, of text, or of the file's own date type
    units: list[str]  # as written in the cells
    decimal: str | None
    notes: list[str]


@dataclass(frozen=True)
class _Numerals:
    """A column of numbers, still as text because the decimal mark may depend on other columns."""

    cells: Any
    marks: frozenset[str]  # the decimal marks under which every cell is a number
    unit: str = ""


def typed_columns(grid: Grid, options: ReadOptions) -> Typed:
    notes: list[str] = []
    readers = [_Reader(name, grid, options, notes) for name in grid.names or ()]
    found = [r.leniently(r.classify, cells) for r, cells in zip(readers, grid.columns, strict=True)]
    numerals = [column for column in found if isinstance(column, _Numerals)]
    marks = {mark for each in numerals if len(each.marks) == 1 for mark in each.marks}
    marks |= {grid.decimal} if grid.decimal else set()
    columns = [
        reader.finish(column, cells, marks)
        for reader, column, cells in zip(readers, found, grid.columns, strict=True)
    ]
    if not marks and any(pc.any(pc.match_substring(c.cells, ".")).as_py() for c in numerals):
        marks = {options.usual_decimal or "."}
    units = [column.unit if isinstance(column, _Numerals) else "" for column in found]
    return Typed(columns, units, min(marks) if len(marks) == 1 else None, notes)


@dataclass(frozen=True)
class _Reader:
    name: str
    grid: Grid
    options: ReadOptions
    notes: list[str]

    @property
    def optional(self) -> bool:
        return not self.options.needs_numbers(self.name)

    def note(self, sentence: str) -> None:
        if not self.optional:
            self.notes.append(sentence)

    def leniently(self, step: Callable[[Any], Any], cells: Any) -> Any:
        """Trouble in a column that the caller has no use for leaves it as text."""
        try:
            return step(cells)
        except InputError:
            if not self.optional:
                raise
            return self.as_text(cells)

    def classify(self, cells: Any) -> Any:
        if self.options.keeps_text(self.name):
            return self.as_text(cells)
        if pa.types.is_dictionary(cells.type) and not self.options.wants(self.name):
            return self.as_text(cells)
        if pa.types.is_dictionary(cells.type):
            cells = cells.cast(pa.string())
        if pa.types.is_boolean(cells.type):
            cells = cells.cast(pa.string())
        if not pa.types.is_string(cells.type):
            return cells
        trimmed = blank_out(stripped(cells), self.options.missing)
        present = pc.if_else(among(pc.ascii_lower(trimmed), MISSING_NUMBER), None, trimmed)
        if present.null_count == len(present):
            words = self.as_text(cells)
            unsure = self.options.wants(self.name) or words.null_count == len(words)
            return present.cast(pa.float64()) if unsure else words

        if self.optional and are_codes(present):
            return self.as_text(cells)
        marks = [self.options.decimal] if self.options.decimal else list(NUMBER)
        if fitting := fitting_marks(present, marks):
            return _Numerals(present, fitting)
        values = pc.unique(present).drop_null()
        if pc.any(pc.match_substring_regex(values, f"^{EITHER}$")).as_py():
            respelled = pc.replace_substring_regex(
                pc.utf8_normalize(present, "NFKC") if has_wide_digits(values) else present,
                _BOOKKEEPERS_MINUS,
                r"-\1\2",
            )
            if fitting := fitting_marks(respelled, marks):
                return _Numerals(respelled, fitting)
        if self.options.wants(self.name) and all_true(
            among(pc.ascii_lower(values), ("true", "false"))
        ):
            return pc.equal(pc.ascii_lower(present), "true").cast(pa.int64())
        if all_true(pc.match_substring_regex(values, QUANTITY)) and (
            numerals := self.without_unit(present, marks)
        ):
            return numerals
        return self.words_or_error(cells, present, values, marks)

    def without_unit(self, present: Any, marks: list[str]) -> _Numerals | None:
        """The numbers in a column such as 5%, $5, 5 kg or 5 ± 0.1, if all have the same unit."""
        if holds_times(self.name, present.drop_null()[:20].to_pandas()):  # 8 Mar 2024
            return None
        parts = pc.extract_regex(present, QUANTITY)
        sign, before, number, spread, after = (pc.struct_field(parts, [i]) for i in range(5))
        written = joined(before, after)
        counts = {
            e["values"]: e["counts"] for e in pc.value_counts(written.drop_null()).to_pylist()
        }
        unit = max(counts, key=counts.__getitem__)
        others = [each for each in counts if not same_unit(each, unit)]
        familiar = all(
            not each or is_unit(each) or _WORD_AS_UNIT.fullmatch(each) for each in counts
        )
        if not familiar and (others or not unit[:1].isspace()):
            return None
        lettered = all(len(each) == 1 and each.isalpha() for each in counts if each) and any(counts)
        repeats = 2 * len(pc.unique(present)) <= len(present) + 1
        if lettered and (others or repeats) and not self.options.wants(self.name):
            return None  # codes such as 1A and 2C, or the steels 304L and 316L
        unit = unit.strip()
        if others:
            raise self.error(
                present,
                pc.invert(among(written, others)),
                f"is not in the column's usual unit ({unit or 'none'}). Use one unit throughout, "
                "or read the column as categories with --text.",
            )
        cells = joined(sign, number)
        fitting = fitting_marks(cells, marks)
        if not fitting:
            return None
        if pc.any(pc.not_equal(spread, "")).as_py():
            self.note(f"Read the values in column {self.name!r} without their uncertainties.")
        if unit:
            effect = "as fractions: 5% is 0.05" if unit == "%" else f"in the unit {unit!r}"
            self.note(f"Read the numbers in column {self.name!r} {effect}.")
        return _Numerals(cells, fitting, FRACTION if unit == "%" else unit)

    def words_or_error(self, cells: Any, present: Any, values: Any, marks: list[str]) -> Any:
        number_texts = values.filter(pc.match_substring_regex(values, f"^{EITHER}$"))
        limits = values.filter(pc.match_substring_regex(values, LIMIT))
        measured = pc.sum(pc.match_substring_regex(values, QUANTITY)).as_py()
        if len(limits) and measured and 5 * (len(limits) + measured) >= 4 * len(values):
            raise self.error(
                present,
                pc.invert(pc.is_in(present, limits)),
                "is a limit of the instrument, not a measured value. Replace it with a number, "
                "such as half the detection limit, or leave the column out with --ignore. As a "
                "missing value, it would be taken for a typical one.",
            )
        if not len(number_texts) and not self.options.wants(self.name):
            return self.as_text(cells)
        numeric = pc.if_else(present.is_null(), None, pc.is_in(present, number_texts))
        if all_true(numeric):
            raise self.mixed_marks(present, marks)
        numbers = pc.sum(numeric).as_py()
        mostly_numbers = 2 * numbers >= len(present) - present.null_count or 2 * len(
            number_texts
        ) > len(values)
        is_unique = len(values) == len(present) - present.null_count
        named = is_identifier_name(self.name) or (is_counter_name(self.name) and is_unique)
        are_labels = named and all_true(pc.ascii_is_decimal(number_texts))  # 1, 2, 2b, blank
        if self.options.wants(self.name) or (mostly_numbers and not are_labels):
            way_out = "Correct it, or declare it a missing value with --missing"
            if not self.options.wants(self.name):
                way_out += ", or read the column as categories with --text"
            if pc.index(numeric, False).as_py() == 0 and self.name[1:].isdigit():
                way_out += ". If that row is the header, set --header"
            raise self.error(present, numeric, f"is not a number. {way_out}.")
        if not are_labels:
            self.note(f"Column {self.name!r} has more words than numbers, so it was read as text.")
        return self.as_text(cells)

    def mixed_marks(self, present: Any, marks: list[str]) -> InputError:
        fits = {mark: pc.match_substring_regex(present, f"^{NUMBER[mark]}$") for mark in marks}
        usual = max(marks, key=lambda mark: pc.sum(fits[mark]).as_py())
        problem = f"is not a number with {usual!r} as the decimal mark. Use one mark throughout."
        return self.error(present, fits[usual], problem)

    def finish(self, column: Any, cells: Any, file_marks: set[str]) -> Any:
        if isinstance(column, _Numerals):
            numerals = column
            column = self.leniently(lambda _: self.as_numbers(numerals, file_marks), cells)
        for code in self.options.missing_numbers if is_number(column) else ():
            column = pc.if_else(pc.equal(column.cast(pa.float64(), safe=False), code), None, column)
        return column

    def as_numbers(self, numerals: _Numerals, file_marks: set[str]) -> Any:
        cells = numerals.cells
        undecided = len(numerals.marks) > 1
        mark = self.likely_mark(cells, file_marks) if undecided else min(numerals.marks)
        return to_numbers(cells, mark, percent=numerals.unit == FRACTION)

    def likely_mark(self, cells: Any, file_marks: set[str]) -> str:
        """For a column whose only marks are like those in 1,234 and 1.234."""
        marked = pc.match_substring_regex(cells, "[.,]")
        shown = {mark for mark in ".," if pc.any(pc.match_substring(cells, mark)).as_py()}
        usual, beside = self.options.usual_decimal, _MARK_BESIDE.get(self.grid.separator or "")
        if not shown:
            return "."
        if len(file_marks) == 1:
            mark, reason = min(file_marks), "other columns have"
        elif usual and not file_marks and not (beside in shown and beside != usual):
            mark, reason = usual, "the model's table had"
        else:
            # 338 beside 1.329 is what grouped thousands look like.
            hundreds = pc.any(pc.match_substring_regex(cells, "^[-+]?[0-9]{3}$")).as_py()
            if (
                shown == {"."}
                and not (file_marks or usual)
                and (beside == "." or not (beside or hundreds))
            ):
                return "."
            raise self.error(
                cells,
                pc.invert(marked),
                "could have a decimal mark or a thousands separator. Set --decimal to '.' or ',', "
                "whichever this file puts before the fraction.",
            )
        if OTHER_MARK[mark] in shown:
            self.note(
                f"Took {OTHER_MARK[mark]!r} in column {self.name!r} for a thousands separator, "
                f"since {reason} {mark!r} as the decimal mark."
            )
        return mark

    def as_text(self, cells: Any) -> Any:
        cells = stripped(cells.cast(pa.string()))
        known = self.options.known_categories(self.name)
        if known is None:
            known = ["NA"] if has_two_letter_codes(cells) else []
        return blank_out(cells, (MISSING - set(known)) | set(self.options.missing))

    def error(self, cells: Any, good: Any, problem: str) -> InputError:
        row = pc.index(good, False).as_py()
        others = pc.sum(pc.invert(good)).as_py() - 1
        more = f" The column has {others:,} more like it." if others else ""
        return InputError(
            f"{self.grid.place(row).capitalize()}, column {self.name!r}: "
            f"{quoted(cells[row].as_py())} {problem}{more}"
        )
