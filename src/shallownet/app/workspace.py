"""All that the user has done: what the folder keeps, and what is under way."""

import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from shallownet.app import store
from shallownet.app.entries import KeptFit, Table
from shallownet.app.records import (
    FitRequest,
    Upload,
)
from shallownet.app.worker import Worker, WorkerCall
from shallownet.errors import InputError


@dataclass(frozen=True, eq=False)
class QueuedFit:
    request: FitRequest
    classifying: bool
    task: WorkerCall


class Workspace:
    """Fits and searches run in `slow`, so that `quick` is free to read and write files.

    Attributes:
        table: the one that is being worked on.
        queue: the fits since the queue was last empty, in the order in which they run.
        damaged: why entries of the folder can't be opened.
        form: what is filled in apart from any table or fit, and `uses` what was asked with it.
    """

    def __init__(self, folder: store.WorkFolder) -> None:
        self.folder, self.quick, self.slow = folder, Worker(), Worker()
        self.tables: list[Table] = []
        self.table: Table | None = None
        self.fits: list[KeptFit] = []
        self.chosen: KeptFit | None = None
        self.queue: list[QueuedFit] = []
        self.opening: WorkerCall | None = None
        self.damaged: list[str] = []
        self.form: dict[str, Any] = {}
        self.uses: dict[str, WorkerCall] = {}
        self._warm: set[Worker] = set()
        self._lock = threading.RLock()  # the workers' threads add fits

    @property
    def pending(self) -> list[QueuedFit]:
        return [queued for queued in self.queue if not queued.task.finished]

    def refresh(self) -> None:
        """Take over what the folder holds now, since another app may have changed it."""
        with self._lock:
            self.damaged = []
            known = {table.folder: table for table in self.tables}
            tables = self._opened(store.TABLES, Table.opened)
            self.tables = [known.get(table.folder, table) for table in tables]
            used = {fit.folder: fit for fit in self.fits}
            fits = self._opened(store.FITS, KeptFit.opened)
            for fit in fits:
                used.setdefault(fit.folder, fit).record = fit.record
            self.fits = [used[fit.folder] for fit in fits]
            if self.chosen not in self.fits:
                self.chosen = self.fits[-1] if self.fits else None
            if self.table not in self.tables:
                self.table = None
                if self.tables:
                    self.read(self.tables[-1])

    def warm_up(self, fitting: bool = False) -> None:
        """Start a worker's imports while the user is still choosing."""
        worker, module = (self.slow, "fitting") if fitting else (self.quick, "reading")
        if worker not in self._warm:
            self._warm.add(worker)
            worker.start(f"{module}.warm_up")

    def new_file(self, name: str) -> Upload:
        """A place for a file, in a folder of its own."""
        shown = "".join(filter(str.isprintable, name)) or "table"
        return Upload(store.data_path(self.folder.draft(), shown), shown)

    def add_table(self, new: Table) -> None:
        self.save_table()
        new.save()
        with self._lock:
            table = Table.opened(self.folder.publish(new.folder, store.TABLES))
            self.tables.append(table)
            self.read(table)

    def read(self, table: Table) -> None:
        """Turn to a table and read it, as after each correction."""

        def keep(task: WorkerCall) -> None:
            table.problem = task.problem
            table.sheet = task.result or table.sheet

        self.table = table
        self.save_table()
        self.warm_up(fitting=True)
        self.list_sheets(table)
        choices = dict(table.reading), dict(table.roles), table.wanted_number
        table.wanted_number = None
        table.task = self.quick.start(
            "reading.read", table.upload, *choices, names=names_of(table.upload), then=keep
        )

    def list_sheets(self, table: Table) -> None:
        if table.sheet_names is None:
            table.sheet_names = self.quick.start("reading.sheet_names", table.upload)

    def save_table(self) -> None:
        if self.table is not None:
            with suppress(InputError):  # another app has deleted it, or the next try will do
                self.table.save()

    def fit(self, request: FitRequest, classifying: bool) -> None:
        """Queue a fit, unless the same is waiting or under way, as after a double click."""
        if request in [queued.request for queued in self.pending if not queued.task.abandoned]:
            return
        self.save_table()
        draft, name = self.folder.draft(), request.data.name
        try:  # with files of its own, it outlives the table or fit that it started from
            data = Upload(store.share_file(request.data.path, store.data_path(draft, name)), name)
            if request.earlier is not None:
                store.share_file(request.earlier, draft / store.EARLIER_MODEL)
        except OSError as error:
            raise InputError(f"Can't take {name} for a fit: {error.strerror}.") from None
        task = self._add(self.slow, "fit", replace(request, data=data), draft, names_of(data))
        earlier = self.queue if self.pending else []
        self.queue = [*earlier, QueuedFit(request, classifying, task)]

    def open_model(self, upload: Upload, naming: dict[str, Any], rule: Any = None) -> WorkerCall:
        """`rule` holds arguments of `decide`."""
        given = upload, naming, rule
        self.opening = self._add(
            self.quick, "open_model", given, self.folder.draft(), names_of(upload)
        )
        return self.opening

    def make_file(self, call: str, suffix: str, *arguments: Any) -> WorkerCall:
        """A task of `tasks.files` whose last argument is the path to write."""
        made = self.new_file(f"download{suffix}")
        return self.quick.start(f"files.{call}", *arguments, made.path, names=names_of(made))

    def delete(self, entry: Table | KeptFit) -> None:
        self.folder.delete(entry.folder)
        self.refresh()

    def delete_everything(self) -> None:
        with self._lock:
            for task in filter(None, [self.opening, *(queued.task for queued in self.queue)]):
                task.abandoned = True
            self.queue, self.opening = [], None
            self.form.clear()
            self.uses.clear()
            self.folder.delete_everything()
            self.refresh()

    def close(self) -> None:
        self.save_table()
        self.quick.close()
        self.slow.close()

    def _opened(self, kind: str, opener: Callable[[Path], Any]) -> list[Any]:
        entries = []
        for folder in self.folder.entries(kind):
            try:
                entries.append(opener(folder))
            except InputError as error:
                if folder.exists():
                    self.damaged.append(str(error))
        return entries

    def _add(
        self, worker: Worker, call: str, given: Any, draft: Path, names: dict[str, str]
    ) -> WorkerCall:
        def keep(task: WorkerCall) -> None:
            with self._lock:
                if task.result is None or not draft.exists():
                    shutil.rmtree(draft, ignore_errors=True)
                    return
                self.refresh()
                number = 1 + max((fit.record.number for fit in self.fits), default=0)
                store.write_record(draft / store.FIT_RECORD, replace(task.result, number=number))
                self.chosen = KeptFit.opened(self.folder.publish(draft, store.FITS))
                self.fits = [*self.fits, self.chosen]

        return worker.start(f"fitting.{call}", given, draft, names=names, then=keep)


def names_of(*uploads: Upload) -> dict[str, str]:
    return {str(upload.path): upload.name for upload in uploads}
