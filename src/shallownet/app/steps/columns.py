"""A card for each column: what was found in it, and what it is used as."""

from collections.abc import Callable
from dataclasses import replace

from nicegui import ui

from shallownet.app import charts, grids
from shallownet.app import widgets as w
from shallownet.app.entries import Table
from shallownet.app.records import ROLES, ColumnOverview
from shallownet.app.workspace import Workspace
from shallownet.errors import InputError
from shallownet.tables.cells import counted
from shallownet.workflow.options import FEWEST_POINTS
from shallownet.workflow.reading import columns_of

_CARDS_AT_ONCE = 20
_ONE_AT_MOST = ("group", "order", "weight")


class ColumnCards:
    """The cards stay in place as the table is read again, so that the keyboard keeps its focus."""

    def __init__(self, space: Workspace, table: Table) -> None:
        self._space, self._table, self._sheet = space, table, table.sheet
        self._updates: dict[str, Callable[[ColumnOverview], None]] = {}
        if len(self._columns) > FEWEST_POINTS:
            self._many_at_once()
        self._place = ui.element("div").classes("columns")
        self._turn(1)
        grids.pager(len(self._columns), _CARDS_AT_ONCE, self._turn)
        ui.timer(w.POLL_SECONDS, self._follow)

    @property
    def _columns(self) -> list[ColumnOverview]:
        return self._sheet.columns if self._sheet else []

    def _many_at_once(self) -> None:
        form: dict[str, str] = {"role": "target"}

        def apply() -> None:
            try:
                names = columns_of([column.name for column in self._columns], [box.value.strip()])
            except InputError as error:
                refusal.text = str(error)
                return
            refusal.text = ""
            self._table.roles = self._table.roles | dict.fromkeys(names, form["role"])
            self._space.read(self._table)

        with w.line():
            box = w.box("Several columns", form, "names", "T*  or  T000:T099")
            roles = {role: role for role in ROLES if role not in _ONE_AT_MOST}
            w.menu("Use them as", roles, form, "role").classes("menu")
            w.button("Set", apply)
        refusal: ui.label = w.problem()
        box.on("keydown.enter", apply).on_value_change(lambda: refusal.set_text(""))

    def _turn(self, page: int) -> None:
        with self._place.clear():
            shown = self._columns[(page - 1) * _CARDS_AT_ONCE : page * _CARDS_AT_ONCE]
            self._updates = {column.name: self._card(column) for column in shown}

    def _follow(self) -> None:
        if self._table.task.finished and self._sheet is not self._table.sheet:
            self._sheet = self._table.sheet
            for column in self._columns:
                if column.name in self._updates:
                    self._updates[column.name](column)

    def _card(self, column: ColumnOverview) -> Callable[[ColumnOverview], None]:
        name, shown = column.name, [column]
        with ui.element("div").classes("column-card").props('role="group"') as card:
            card.props["aria-label"] = name
            w.tag("h3", name)
            picture = ui.html("", sanitize=False).classes("histogram")
            facts = w.aside("")
            role = ui.select(list(ROLES), label="Use as", value=column.role)
            with ui.element("div").classes("pair"):
                kind = ui.select([column.kind], label="Type", value=column.kind)
                unit = ui.input("Unit", value=column.unit).props('stack-label autocomplete="off"')
            for menu in role, kind:
                menu.props("outlined dense options-dense")
            unit.props("outlined dense")

        def update(new: ColumnOverview) -> None:
            if new.unit != shown[0].unit:
                unit.value = new.unit
            shown[0] = new
            card.props["data-role"] = new.role
            picture.content = charts.histogram(new.counts)
            gaps = counted(new.gaps, "gap") if new.gaps else "no gaps"
            facts.text = " · ".join(filter(None, [new.extent, gaps]))
            role.value = new.role
            kinds = ["date"] if new.kind == "date" else ["number", "category"]
            kind.set_options(kinds, value=new.kind)

        def changed(field: str, value: str, apply: Callable[[str, str], None]) -> None:
            if value != getattr(shown[0], field):  # else it is `update` at work, not the user
                shown[0] = replace(shown[0], **{field: value})  # type: ignore[arg-type]
                apply(name, value)
                self._space.read(self._table)

        update(column)
        role.on_value_change(lambda event: changed("role", event.value, self._set_role))
        kind.on_value_change(lambda event: changed("kind", event.value, self._set_kind))
        unit.on("change", lambda: changed("unit", unit.value.strip(), self._set_unit), [])
        return update

    def _set_role(self, name: str, role: str) -> None:
        """A chosen target takes the place of one that was only guessed."""
        roles = self._table.roles
        if role in _ONE_AT_MOST:
            roles = {other: held for other, held in roles.items() if held != role}
        self._table.roles = roles | {name: role}

    def _set_kind(self, name: str, kind: str) -> None:
        reading = self._table.reading
        text = [other for other in reading.get("text", []) if other != name]
        reading["text"] = text + [name] * (kind == "category")
        self._table.wanted_number = name if kind == "number" else None

    def _set_unit(self, name: str, unit: str) -> None:
        reading = self._table.reading
        reading["units"] = reading.get("units", {}) | {name: unit}
