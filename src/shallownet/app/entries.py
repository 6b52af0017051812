"""A table and a fit, each as its folder holds it and with what the pages add to it."""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any

from shallownet.app import store
from shallownet.app.records import (
    FitRequest,
    FitResult,
    Origin,
    Sheet,
    StoredFit,
    StoredTable,
    Upload,
)
from shallownet.app.worker import WorkerCall
from shallownet.formats.model_file import load
from shallownet.functions import Model


@dataclass(eq=False)
class Table:
    """An uploaded table, with the user's corrections and their choices for fitting it.

    Attributes:
        reading: options for reading the file, `text` and `units` among them.
        roles: those that the user has chosen, by column.
        form: what is filled in on the pages.
        wanted_number: a column that the user has just declared to hold numbers.
        sheet: the table as it was last read with success.
        task: the latest attempt to read it, and `problem` why the last one failed.
        sheet_names: the task that lists a workbook's sheets.
        stored: what its table.json holds, if it is kept.
    """

    upload: Upload
    reading: dict[str, Any] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    form: dict[str, Any] = field(default_factory=dict)
    sheet: Sheet | None = None
    task: WorkerCall = field(default_factory=WorkerCall)
    problem: str = ""
    wanted_number: str | None = None
    sheet_names: WorkerCall | None = None
    stored: StoredTable | None = None

    @property
    def folder(self) -> Path:
        return self.upload.path.parent

    @classmethod
    def opened(cls, folder: Path) -> "Table":
        record = store.read_record(folder / store.TABLE_RECORD, StoredTable)
        upload = Upload(store.data_path(folder, record.file), record.file)
        return cls(upload, *deepcopy((record.reading, record.roles, record.form)), stored=record)

    def save(self) -> None:
        record = StoredTable(self.upload.name, self.reading, self.roles, self.form)
        if record != self.stored:
            store.write_record(self.folder / store.TABLE_RECORD, record)
            self.stored = deepcopy(record)


@dataclass(eq=False)
class KeptFit:
    """A stored fit or opened model, and what the user has done with it since the app started.

    Attributes:
        marked: the data rows to leave out of the next fit, counted from 1.
        uses: the latest prediction, optimization and so on.
        given: the tables that were given for those.
    """

    folder: Path
    record: StoredFit
    marked: set[int] = field(default_factory=set)
    form: dict[str, Any] = field(default_factory=dict)
    uses: dict[str, WorkerCall] = field(default_factory=dict)
    given: dict[str, Table] = field(default_factory=dict)

    @classmethod
    def opened(cls, folder: Path) -> "KeptFit":
        fit = cls(folder, store.read_record(folder / store.FIT_RECORD, StoredFit))
        fit.marked = fit.excluded
        return fit

    @property
    def result(self) -> FitResult:
        return self.record.result

    @cached_property
    def model(self) -> Model | None:
        """None for a formula that was fitted by groups."""
        return None if (self.record.options or {}).get("by") else load(self.folder / store.MODEL)

    @property
    def title(self) -> str:
        record = self.record
        usual = f"{self.result.target} · {self.result.kind} · {record.file}"
        return f"{record.number}. {record.name or usual}"

    @property
    def source(self) -> Upload:
        return Upload(store.data_path(self.folder, self.record.file), self.record.file)

    @property
    def request(self) -> FitRequest | None:
        """What fits it again. None for an opened model."""
        record = self.record
        if record.options is None:
            return None
        if record.origin is None:
            return FitRequest(self.source, record.options)
        earlier = self.folder / store.EARLIER_MODEL
        return FitRequest(self.source, record.changes, record.origin, earlier)

    @property
    def origin(self) -> Origin:
        """This model as the start of a refit."""
        if self.record.options is None and self.record.origin is not None:
            return self.record.origin
        return Origin(f"{PurePath(self.record.file).stem}_model.json", {})

    @property
    def excluded(self) -> set[int]:
        return set((self.record.options or {}).get("exclude_rows", ()))

    def has(self, file: str) -> bool:
        return (self.folder / file).exists()

    def rename(self, name: str) -> None:
        record = replace(self.record, name=name)
        store.write_record(self.folder / store.FIT_RECORD, record)
        self.record = record
