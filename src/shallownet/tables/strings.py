"""Operations on Arrow columns of text."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from shallownet.tables.cells import CODE, FAILED, GAP, MISSING, NUMBER

OTHER_MARK = {".": ",", ",": "."}


def to_numbers(cells: Any, mark: str, percent: bool) -> Any:
    """Integers if they all are, and otherwise correctly rounded floats."""
    cells = pc.replace_substring(cells, OTHER_MARK[mark], "")
    cells = pc.replace_substring(cells, ",", ".")
    if not all_true(pc.match_substring_regex(cells, "^[-0-9.eE]*$")):
        for pattern, plain in ((rf"{GAP}|\+", ""), ("−", "-"), ("[dD]", "e"), ("∞", "inf")):
            cells = pc.replace_substring_regex(cells, pattern, plain)
    if percent:
        with suppress(pa.ArrowInvalid):  # shifting the exponent rounds once, not twice
            return joined(cells, "e-2").cast(pa.float64())
        return pc.divide(cells.cast(pa.float64()), 100.0)
    with suppress(pa.ArrowInvalid):
        return cells.cast(pa.int64())
    return cells.cast(pa.float64())


def fitting_marks(values: Any, marks: list[str]) -> frozenset[str]:
    return frozenset(
        mark
        for mark in marks
        # The first rows rule out most columns of words at no cost.
        if all(
            all_true(pc.match_substring_regex(v, f"^{NUMBER[mark]}$"))
            for v in (values[:99], values)
        )
    )


def has_wide_digits(cells: Any) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, "[０-９]")).as_py())


def are_codes(cells: Any) -> bool:
    """Whether the cells are all digits, and some would not survive as numbers."""
    return all_true(pc.ascii_is_decimal(cells)) and bool(
        pc.any(pc.match_substring_regex(cells, f"^(?:{CODE})$")).as_py()
    )


def has_two_letter_codes(cells: Any) -> bool:
    """Beside EU and APAC, NA is a region. Beside M and F, or YES and NO, it is a gap."""
    others = pc.unique(blank_out(cells, MISSING | {"NO", "OK", "ON"})).drop_null()
    return all_true(pc.match_substring_regex(others, "^[A-Z]{2,5}$")) and bool(
        pc.any(pc.equal(pc.utf8_length(others), 2)).as_py()
    )


def stripped(cells: Any) -> Any:
    """Without blanks around them, and with a spreadsheet's errors as gaps."""
    cells = pc.utf8_trim_whitespace(cells)
    if pc.any(pc.match_substring(cells, "#")).as_py():
        return pc.if_else(pc.match_substring_regex(cells, f"^(?:{FAILED})$"), "", cells)
    return cells


def among(cells: Any, words: Collection[str]) -> Any:
    return pc.is_in(cells, pa.array(list(words), pa.string()))


def blank_out(cells: Any, words: Collection[str]) -> Any:
    return pc.if_else(among(cells, words), None, cells) if words else cells


def joined(left: Any, right: Any) -> Any:
    return pc.binary_join_element_wise(left, right, "")


def is_number(column: Any) -> bool:
    return bool(pa.types.is_integer(column.type) or pa.types.is_floating(column.type))


def all_true(flags: Any) -> bool:
    return bool(pc.all(flags, min_count=0).as_py())
