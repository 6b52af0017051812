"""Text that was laid out for a terminal, as paragraphs and tables.

A model file describes its model in such text, so for an opened model there is no other source.
"""

import re
from itertools import groupby

from shallownet.text import TextTable

_GAP = re.compile(r"\S {2,}\S")
_NUMBER = re.compile(r"[-+−]?[\d.,]+(e[-+]?\d+)?%?( to .*)?|–")
_WRAPPED = 70  # characters; a shorter line was ended on purpose


def parts_of(text: str) -> list[str | TextTable]:
    parts: list[str | TextTable] = []
    for block in re.split(r"\n\s*\n", text):
        for is_table, run in groupby(block.splitlines(), lambda line: bool(_GAP.search(line))):
            lines = list(run)
            parts += [_table(lines)] if is_table else _paragraphs(lines)
    return parts


def _paragraphs(lines: list[str]) -> list[str]:
    paragraphs: list[str] = []
    goes_on = False
    for line in lines:
        if goes_on and not line.startswith((" ", "Note:")):
            paragraphs[-1] += f" {line}"
        else:
            paragraphs.append(line.strip())
        goes_on = len(line) > _WRAPPED and not line.endswith((".", ")"))
    return paragraphs


def _table(lines: list[str]) -> TextTable:
    """Columns are parted by two blanks that run through every line, or between numbers by one."""
    width = max(map(len, lines))
    columns = zip(*(line.ljust(width) for line in lines), strict=True)
    filled = "".join(" " if "".join(column).isspace() else "x" for column in columns)
    spans = []
    for wide in re.finditer(r"x+( x+)*", filled):
        narrow = [found.span() for found in re.compile("x+").finditer(filled, *wide.span())]
        cells = [line[start:end].strip() for start, end in narrow for line in lines[1:]]
        are_numbers = all(_NUMBER.fullmatch(cell) for cell in cells if cell)
        has_own = all(any(line[start:end].strip() for line in lines[1:]) for start, end in narrow)
        spans += narrow if are_numbers and has_own else [wide.span()]
    rows = [[line[start:end].strip() for start, end in spans] for line in lines]
    has_header = len(rows) > 1 and not _NUMBER.fullmatch(rows[0][-1])
    has_header |= len(rows) > 1 and rows[0][0].startswith("actual")  # classes may be numbers
    header = rows.pop(0) if has_header else [""] * len(spans)
    numeric = [
        any(cells) and all(_NUMBER.fullmatch(cell) for cell in cells if cell)
        for cells in zip(*rows, strict=True)
    ]
    return TextTable(header, rows, numeric)
