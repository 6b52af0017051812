"""A control for any option of a fit, made from its declaration in `Options`, and its value."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Any, get_args, get_origin

from nicegui import ui

from shallownet.app import typed
from shallownet.app import widgets as w
from shallownet.app.terms import label_of, words_for
from shallownet.workflow.options import Lags, Options, choices_of

_DECLARED = {option.name: option for option in fields(Options)}
_MOST_COLUMNS = 200  # in a menu
_EXAMPLES = {"max_time": "seconds", "sigma": "5% or constant", "hidden": "20 or 12, 12"}


def in_section(section: str) -> list[str]:
    return [name for name, option in _DECLARED.items() if option.metadata["section"] == section]


def controls(form: w.Form, names: Iterable[str], columns: Sequence[str] = ()) -> None:
    """`columns` are offered to the options that name some."""
    ticks = [name for name in names if _DECLARED[name].type is bool]
    with w.fields().classes("wide"):
        for name in names:
            if name not in ticks:
                _control(form, name, columns[:_MOST_COLUMNS])
    for name in ticks:
        w.tick(label_of(name), form, name)


def values(form: w.Form, names: Iterable[str]) -> dict[str, Any]:
    """Of the controls that are filled in. An error names its control."""
    return {name: _value(name, form[name]) for name in names if _is_filled(form.get(name))}


def _is_filled(value: Any) -> bool:
    return bool(value.strip() if isinstance(value, str) else value)


def _control(form: w.Form, name: str, columns: Sequence[str]) -> ui.element:
    option, label = _DECLARED[name], label_of(name)
    example = option.metadata["metavar"]
    if example == "COLUMN":
        if get_origin(option.type) is tuple:
            return w.several(label, columns, form, name)
        return w.menu(label, {"": "none"} | {column: column for column in columns}, form, name)
    if option.type == bool | None:
        return w.menu(label, {"": "detect", "yes": "yes", "no": "no"}, form, name)
    if choices := choices_of(option.type):
        usual = {"": "automatic"} if getattr(Options(), name) is None else {}
        return w.menu(label, usual | {choice: words_for(choice) for choice in choices}, form, name)
    box = w.box(label, form, name, _EXAMPLES.get(name, ""))
    box.props["hint"] = re.sub(r"^\w+: ", "", option.metadata["help"])  # a family's name
    return box


def _value(name: str, given: Any) -> Any:
    kind: Any = _DECLARED[name].type
    if kind == bool | None:
        return given == "yes"
    if not isinstance(given, str) or choices_of(kind):
        return given
    label, kinds = label_of(name), get_args(kind) or (kind,)
    items = [item.strip() for item in given.split(",") if item.strip()]
    if kind == tuple[str, ...]:
        return items
    if kind == tuple[int, ...] or (kind == Lags and "," in given):
        return [typed.optional(item, label, whole=True) for item in items]
    if str in kinds:
        return given if _DECLARED[name].metadata["metavar"] == "COLUMN" else given.strip()
    return typed.optional(given, label, whole=int in kinds)
