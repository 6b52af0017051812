"""The arguments of a command, made from the fields of `Options`, and read back into them."""

import argparse
import re
from collections.abc import Collection, Iterator
from dataclasses import Field, fields
from typing import Any, get_origin

from shallownet.errors import InputError
from shallownet.workflow.options import CLASSES, Bounds, Lags, Options, choices_of, flag

_MOST_EXCLUDED = 1_000_000  # a range such as 1-999999999 would fill the memory


def add_options(command: argparse.ArgumentParser, sections: Collection[str] | None = None) -> None:
    """Give the command the options of these sections, or of all."""
    groups = {}
    for option in fields(Options):
        section = option.metadata["section"]
        if sections is not None and section not in sections:
            continue
        if section not in groups:
            groups[section] = command.add_argument_group(section)
        settings = _parsing(option)
        if option.metadata["metavar"]:
            settings["metavar"] = option.metadata["metavar"]
        text = option.metadata["help"].replace("%", "%%")
        groups[section].add_argument(
            flag(option.name), dest=option.name, default=None, help=text, **settings
        )


def given_options(parsed: argparse.Namespace, section: str | None = None) -> dict[str, Any]:
    """The options that a parsed command was given, in one section or all, as Python takes them."""
    given = {}
    for option in fields(Options):
        value = getattr(parsed, option.name, None)
        if value is None or section not in (None, option.metadata["section"]):
            continue
        if option.type == dict[str, str]:
            value = dict(_named_text(option, text) for text in value)
        elif get_origin(option.type) is dict:
            value = dict(_named_numbers(option, value))
        given[option.name] = value
    return given


def _parsing(option: Field[Any]) -> dict[str, Any]:
    """How argparse is to read an option of this type. What is left as text, `Options.of` checks."""
    kind: Any = option.type
    if option.name == "exclude_rows":
        return {"type": _rows, "action": "extend"}
    if kind == tuple[str, ...] or get_origin(kind) is dict:
        return {"action": "append"}
    if choices := choices_of(kind):
        action = "append" if get_origin(kind) is tuple else "store"
        return {"type": str.lower, "choices": choices, "action": action}
    by_type: dict[Any, dict[str, Any]] = {
        bool: {"action": "store_true"},
        bool | None: {"action": argparse.BooleanOptionalAction},
        int: {"type": int},
        int | None: {"type": int},
        float: {"type": float},
        float | None: {"type": float},
        tuple[int, ...]: {"type": _sizes},
        Lags: {"type": _lags},
    }
    return by_type.get(kind, {})


def _sizes(text: str) -> tuple[int, ...]:
    try:
        return tuple(int(size) for size in text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError(f"write sizes like 20 or 12,12, not {text!r}") from None


def _lags(text: str) -> int | list[int] | None:
    try:
        if "," in text:
            return [int(lag) for lag in text.split(",") if lag]
        return None if text == "auto" else int(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"write auto, 3 or 1,2,12, not {text!r}") from None


def _rows(text: str) -> list[int]:
    try:
        spans = [[int(end) for end in item.split("-", 1)] for item in text.split(",")]
    except ValueError:
        spans = []
    if not spans or any(span[0] > span[-1] for span in spans):
        raise argparse.ArgumentTypeError(f"write rows like 3 or 3,8-12, not {text!r}")
    if sum(span[-1] - span[0] + 1 for span in spans) > _MOST_EXCLUDED:
        raise argparse.ArgumentTypeError(f"name at most {_MOST_EXCLUDED:,} rows")
    return [row for span in spans for row in range(span[0], span[-1] + 1)]


def _named_text(option: Field[Any], item: str) -> tuple[str, str]:
    name, equals, text = item.rpartition("=")
    if not equals:
        raise _unreadable(option, item)
    return name, text.strip()


def _named_numbers(option: Field[Any], texts: list[str]) -> Iterator[tuple[str, Any]]:
    """NAME=VALUE items, where the value of a bound is LOW:HIGH."""
    is_bound = option.type == Bounds
    items = ",".join(texts).split(",")
    if option.metadata["section"] == CLASSES:  # a label may hold commas, and "=" as in ">=50"
        items = [item for text in texts for item in re.findall(r"(.+?=[^=,]+|.+)(?:,|$)", text)]
    for item in filter(str.strip, items):
        name, equals, value = item.rpartition("=")
        if not equals or (is_bound and value.count(":") != 1):
            raise _unreadable(option, item)
        try:
            ends = [float(end) if end.strip() else None for end in value.split(":")]
            yield name.strip().strip("`"), ends if is_bound else float(value)
        except ValueError:
            raise InputError(f"{value!r} in {flag(option.name)} is not a number.") from None


def _unreadable(option: Field[Any], item: str) -> InputError:
    form = option.metadata["metavar"]
    return InputError(f"Can't read {item!r} in {flag(option.name)}. Write it like {form}.")
