"""What a cell's text can mean. The patterns suit both Python's `re` and Arrow's RE2."""

import re
from collections.abc import Sequence
from enum import Enum
from functools import lru_cache
from typing import Any, NamedTuple

from shallownet.tables.units import is_unit

# Missing in any column. Letter case matters: "Na" is sodium and "Nan" a name.
MISSING = frozenset(
    {"", "?", "NA", "N/A", "n/a", "N.A.", "n.a.", "NaN", "nan", "NAN", "NULL", "null", "<NA>"}
    | {"NaT", "\\N", "#N/A", "#NA", "#NV", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NULL!"}
)
# Missing among numbers, in any letter case. Among words, "None" and "-" can be categories.
MISSING_NUMBER = frozenset(
    {word.lower() for word in MISSING}
    | {"none", "nil", "missing", "unknown", "(null)", "(blank)", "n.a", "n.d.", "n/d", "-nan"}
    | {".", "..", "...", "-", "--", "---", "–", "—"}
)
# A spreadsheet's error in any language (#WERT!, #N/D), and NaN as older Windows programs print it.
FAILED = r"#[^a-z\s#][^a-z#]*[!?]|#[NН]/[^a-z]|-?1[.,]#(?:IND|QNAN)0*"

GAP = "[ '’\u00a0\u202f\u2009]"  # between thousands, whatever the decimal mark


def _number(decimal: str, thousands: str) -> str:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:(?:{thousands}[0-9]{{3}})+|(?:{GAP}[0-9]{{3}})+))"
    digits = rf"(?:{whole}(?:{decimal}[0-9]*)?|{decimal}[0-9]+)"
    return rf"[-+−]?(?:{digits}(?:[eE][-+−]?[0-9]+|[dD][-+][0-9]+)?|(?i:inf|infinity)|∞)"


NUMBER = {".": _number(r"\.", ","), ",": _number(",", r"\.")}  # by decimal mark
EITHER = f"(?:{NUMBER[',']}|{NUMBER['.']})"
CODE = "0[0-9]+|[0-9]{16,}"  # digits that a float would not give back as written
CURRENCY = "[$€£¥₹]"
_SPACE = "[ \u00a0\u202f\u2009]"
#: A number with whatever may stand around it: -$5, 5 kg, 4.43 ± 0.1 mm, 4.43(5).
QUANTITY = (
    rf"^(?P<sign>-?)(?P<before>{CURRENCY}{_SPACE}?)?(?P<number>{EITHER})"
    rf"(?P<spread> ?(?:±|\+/?-) ?{EITHER}|\([0-9]+\))?"
    rf"(?P<after>{_SPACE}?(?:[^-+−±0-9.,:;/()'’\s\x{{a0}}\x{{202f}}\x{{2009}}]|1/[a-z])[^,;]{{0,15}})?$"
)
LIMIT = rf"^(?:[<>]=?|[≤≥]) ?(?:{EITHER}(?: ?[^0-9]+)?|(?i:lo[dq]|[mr]?dl))$|^(?i:bdl|nd|n\.d)$"

_PLAIN = re.compile(rf"(?:-?{CURRENCY} ?)?{EITHER}(?: ?(?:%|{CURRENCY}|°[CF]?))?")
_QUANTITY = re.compile(re.sub(r"\\x\{\w+\}", "", QUANTITY))  # here \s covers those spaces
_LIMIT, _FAILED = re.compile(LIMIT), re.compile(FAILED)
_MOST_LISTED = 8  # more names than this bury a message


class Kind(Enum):
    EMPTY = 0
    MISSING = 1
    NUMBER = 2
    QUANTITY = 3  # 5 kg or <0.01: a value among its like, but a name above plain numbers
    WORD = 4


@lru_cache(maxsize=1 << 15)
def kind_of(cell: str) -> Kind:
    cell = cell.strip()
    if not cell:
        return Kind.EMPTY
    if len(cell) > 400:
        return Kind.WORD
    if _PLAIN.fullmatch(cell):
        return Kind.NUMBER
    if cell.lower() in MISSING_NUMBER or _FAILED.fullmatch(cell):
        return Kind.MISSING
    parts = _QUANTITY.match(cell)
    if _LIMIT.match(cell) or (parts and (parts["spread"] or is_unit(parts["after"] or ""))):
        return Kind.QUANTITY
    return Kind.WORD


class Row(NamedTuple):
    line: int  # as an editor or a spreadsheet numbers it
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]

    @property
    def places(self) -> list[int]:
        return [j for j, cell in enumerate(self.cells) if cell.strip()]

    @property
    def is_empty(self) -> bool:
        return not "".join(self.cells).strip()

    @property
    def is_setting(self) -> bool:
        return self.filled[0].endswith((":", "="))

    @property
    def shown(self) -> str:
        return quoted(" ".join(self.filled))

    def cell(self, column: int) -> str:
        return self.cells[column].strip() if column < len(self.cells) else ""


def quoted(cell: str) -> str:
    """The cell as a message shows it."""
    return repr(cell if len(cell) <= 60 else cell[:57] + "...")


def listed(names: Sequence[object]) -> str:
    """The first few names, as a message shows them."""
    shown = ", ".join(map(repr, names[:_MOST_LISTED]))
    more = len(names) - _MOST_LISTED
    return f"{shown} and {more:,} more" if more > 0 else shown


def row_number(column: Any, position: int) -> int:
    """A row as messages count it, from 1: by a series' index, which outlives dropped rows."""
    return int(column.index[position] if column.index.dtype.kind in "iu" else position) + 1


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
