"""The settings of `read_table`, checked once."""

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, get_args

from shallownet.errors import InputError, did_you_mean
from shallownet.tables.names import stem_of

#: What `as_written` can keep from the reader's guesses: the lines above the header, the rows like
#: summaries or footers, the blanks under a label, and the cells beside the table.
Part = Literal["top", "rows", "blanks", "sides"]

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "\\s+": " "}


@dataclass(frozen=True)
class ReadOptions:
    sheet: str | int | None = None
    header: bool | None = None
    skip: int = 0
    decimal: str | None = None
    separator: str | None = None
    missing: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    as_written: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()  # those that the user named
    targets: tuple[str, ...] = ()
    categories: Mapping[str, Collection[str]] = field(default_factory=dict)
    columns: tuple[str, ...] | None = None
    is_unused: Callable[[str], bool] = lambda name: False  # a fault there is no error
    usual_decimal: str | None = None  # settles only what the file itself leaves open

    @classmethod
    def of(cls, **given: Any) -> "ReadOptions":
        """From the arguments of `read_table`."""
        given = {name: value for name, value in given.items() if value is not None}
        for name in given.keys() & {"missing", "text", "columns", "as_written"}:
            given[name] = as_strings(given[name])
        mark = given.pop("separator", None) or None
        return cls(**given, separator=mark and _SEPARATOR_NAMES.get(mark, mark))

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if self.header is not None and not isinstance(self.header, bool):
            raise InputError(
                f"header must be True, False or None, not {self.header!r}. "
                "To pass over lines above the header, set skip."
            )
        if not isinstance(self.skip, int) or self.skip < 0:
            raise InputError(f"skip must be a number of lines, 0 or more, not {self.skip!r}.")
        for part in set(self.as_written) - set(get_args(Part)):
            raise InputError(f"as_written can't be {part!r}. {did_you_mean(part, get_args(Part))}")
        mark = self.separator
        if mark is not None and (len(mark.encode()) != 1 or mark in '"\r\n\0'):
            raise InputError(
                f"separator must be one ASCII character, 'tab' or 'space', not {mark!r}."
            )

    @property
    def wanted(self) -> tuple[str, ...]:
        return self.columns or ()

    @cached_property
    def missing_numbers(self) -> list[float]:
        numbers = []
        for word in self.missing:
            with suppress(ValueError):
                numbers.append(float(word.replace(",", ".")))
        return numbers

    @cached_property
    def _text_names(self) -> set[str]:
        return set(map(stem_of, (*self.text, *self.categories)))

    @cached_property
    def _wanted_names(self) -> set[str]:
        return set(map(stem_of, self.wanted))

    def keeps_text(self, name: str) -> bool:
        return stem_of(name) in self._text_names

    def wants(self, name: str) -> bool:
        return stem_of(name) in self._wanted_names

    def needs_numbers(self, name: str) -> bool:
        """Whether a word among this column's numbers is an error."""
        is_used = not self.is_unused(name) if self.columns is None else self.wants(name)
        return is_used and not self.keeps_text(name)

    def is_target(self, name: str) -> bool:
        return stem_of(name) in map(stem_of, self.targets)

    def is_named(self, name: str) -> bool:
        """Whether any option names the column."""
        is_input = stem_of(name) in map(stem_of, self.inputs)
        return is_input or self.wants(name) or self.keeps_text(name) or self.is_target(name)

    def undo(self, part: Part) -> dict[str, Any]:
        """The options of a fit that also leave this part of the file as it is written."""
        return {"as_written": [*self.as_written, part]}

    def known_categories(self, name: str) -> Collection[str] | None:
        name = stem_of(name)
        return next((v for key, v in self.categories.items() if stem_of(key) == name), None)


def as_strings(values: Iterable[object] | str | float) -> tuple[str, ...]:
    """One name or value, or several."""
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return tuple(map(str, values)) if several else (str(values),)  # type: ignore[arg-type]
