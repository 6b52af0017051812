"""The controls for how a file is read, which every table has."""

from collections.abc import Callable
from typing import Any

from shallownet.app import typed
from shallownet.app import widgets as w
from shallownet.app.entries import Table
from shallownet.app.records import Upload
from shallownet.app.transfers import drop_zone, paste_box
from shallownet.app.workspace import Workspace
from shallownet.errors import InputError

_AUTO = {"": "detect"}
_HEADERS = _AUTO | {"yes": "a row of names", "no": "no names"}
_SEPARATORS = _AUTO | {",": "comma", ";": "semicolon", "tab": "tab", "space": "blanks", "|": "bar"}
_DECIMALS = _AUTO | {".": "point", ",": "comma"}
_PARTS = {
    "top": "the lines above",
    "rows": "summaries and footers",
    "blanks": "empty labels",
    "sides": "the cells beside",
}


def reading_controls(table: Table, changed: Callable[[], Any] = lambda: None) -> None:
    """They set `table.reading`, and then call `changed`."""
    form = table.form

    def apply() -> None:
        try:
            skip = typed.optional(form.get("skip"), "Lines to skip", whole=True)
        except InputError as error:
            refusal.text = str(error)
            return
        refusal.text = ""
        missing = [word.strip() for word in form.get("missing", "").split(";") if word.strip()]
        options: dict[str, Any] = {
            "sheet": form.get("sheet") or None,
            "header": {"yes": True, "no": False}.get(form["header"]),
            "skip": skip,
            "separator": form["separator"] or None,
            "decimal": form["decimal"] or None,
            "missing": missing or None,
            "as_written": [part for part, words in _PARTS.items() if words in form["as is"]]
            or None,
        }
        table.reading = {k: v for k, v in (table.reading | options).items() if v is not None}
        changed()

    def sheets() -> list[str]:
        return (table.sheet_names and table.sheet_names.result) or []

    def sheet_menu() -> None:
        if len(sheets()) > 1:
            menu = w.menu("Sheet", _AUTO | {name: name for name in sheets()}, form, "sheet")
            menu.classes("which").on_value_change(apply)

    w.when(sheets, sheet_menu)
    with w.folded("Correct how the file is read"):
        with w.fields():
            w.menu("Header", _HEADERS, form, "header")
            w.box("Lines to skip", form, "skip", "0").on("keydown.enter", apply)
            w.menu("Separator", _SEPARATORS, form, "separator")
            w.menu("Decimal mark", _DECIMALS, form, "decimal")
            w.box("Also means missing", form, "missing", "-999; n.d.").on("keydown.enter", apply)
            w.several("Keep as written", list(_PARTS.values()), form, "as is")
        refusal = w.problem()
        w.button("Read again", apply).classes("alone")


def table_for(space: Workspace, given: dict[str, Table], use: str, action: str) -> None:
    """A drop zone, a box to paste in, and the reading controls for the table `given[use]`."""

    def take(upload: Upload) -> None:
        given[use] = Table(upload)
        space.list_sheets(given[use])

    def draw() -> None:
        if use in given:
            w.tag("h3", given[use].upload.name)
            reading_controls(given[use])

    zone = drop_zone(space, "Choose a table", "or drop it here", take)
    paste_box(space, zone, f"Paste or type {use}", action)
    w.when(lambda: given.get(use), draw)
