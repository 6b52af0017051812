"""All that the user has done. It lives in the server, so a reload or a closed tab loses nothing."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path, PurePath
from typing import Any

from shallownet.app.records import FitRequest, FitResult, Sheet, Upload
from shallownet.app.worker import Worker, WorkerCall


@dataclass(eq=False)
class Table:
    """An uploaded table, with the user's corrections and their choices for fitting it.

    Attributes:
        reading: options for reading the file, `text` and `units` among them.
        roles: those that the user has chosen, by column.
        wanted_number: a column that the user has just declared to hold numbers.
        sheet: the table as it was last read with success.
        task: the latest attempt to read it, and `problem` why the last one failed.
    """

    upload: Upload
    reading: dict[str, Any] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    form: dict[str, Any] = field(default_factory=dict)
    sheet: Sheet | None = None
    task: WorkerCall = field(default_factory=WorkerCall)
    problem: str = ""
    wanted_number: str | None = None


@dataclass(eq=False)
class KeptFit:
    """A result, and what the user has done with it since.

    Attributes:
        stored: the file that holds its Study, or for an opened model the model.
        request: None for an opened model.
        naming: the arguments that a network from MATLAB was opened with.
        marked: the data rows to leave out of the next fit, counted from 1.
        uses: the latest prediction, optimization and so on.
    """

    number: int
    source: Upload
    stored: Path
    outcome: FitResult
    request: FitRequest | None
    naming: dict[str, Any]
    marked: set[int] = field(default_factory=set)
    form: dict[str, Any] = field(default_factory=dict)
    uses: dict[str, WorkerCall] = field(default_factory=dict)
    new_rows: Upload | None = None

    @property
    def title(self) -> str:
        return f"{self.number}. {self.outcome.target} · {self.outcome.name} · {self.source.name}"

    @property
    def origin(self) -> str:
        """The name of the model's file: the one that was opened, or its download."""
        name = self.source.name
        return name if self.request is None else f"{PurePath(name).stem}_model.json"

    @property
    def excluded(self) -> set[int]:
        return set(self.request.options.get("exclude_rows", ())) if self.request else set()


class Workspace:
    """Fits and searches run in `slow`, so that `quick` is free to read and write files.

    Attributes:
        table: the latest one that could be read.
        arrival: the latest one that was given, which may still need corrections to be read.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.quick, self.slow = folder, Worker(), Worker()
        self.table: Table | None = None
        self.arrival: Table | None = None
        self.fits: list[KeptFit] = []
        self.chosen: KeptFit | None = None
        self.fitting: WorkerCall | None = None
        self.classifying = False
        self.opening: WorkerCall | None = None
        self.drafts: dict[str, str] = defaultdict(str)  # what was typed before there was a table
        self._warm: set[Worker] = set()
        self._files, self._numbers = count(1), count(1)

    @property
    def is_fitting(self) -> bool:
        return self.fitting is not None and not self.fitting.finished

    def warm_up(self, fitting: bool = False) -> None:
        """Start a worker's imports while the user is still choosing."""
        worker, module = (self.slow, "fitting") if fitting else (self.quick, "reading")
        if worker not in self._warm:
            self._warm.add(worker)
            worker.start(f"{module}.warm_up")

    def new_file(self, name: str) -> Upload:
        """A place for a file. Of the user's name, only a plain suffix reaches the disk."""
        suffix = re.search(r"\.[A-Za-z0-9]{1,8}\Z", name)
        shown = "".join(filter(str.isprintable, name)) or "table"
        return Upload(self.folder / f"file{next(self._files)}{suffix[0] if suffix else ''}", shown)

    def read(self, table: Table) -> None:
        """Read a new table, or read one again after a correction."""

        def keep(task: WorkerCall) -> None:
            table.problem = task.problem
            if task.result is not None:
                table.sheet = task.result
                self.table = table if self.arrival is table else self.table

        self.arrival = table
        self.warm_up(fitting=True)
        choices = dict(table.reading), dict(table.roles), table.wanted_number
        table.wanted_number = None
        table.task = self.quick.start(
            "reading.read", table.upload, *choices, names=names_of(table.upload), then=keep
        )

    def fit(self, request: FitRequest, classifying: bool) -> None:
        """Does nothing while a fit is under way, as after a double click."""
        if not self.is_fitting:
            self.classifying = classifying
            self.fitting = self._add(request.data, request, {})

    def open_model(self, upload: Upload, naming: dict[str, Any]) -> None:
        self.opening = self._add(upload, None, naming)

    def make_file(self, call: str, suffix: str, *arguments: Any) -> WorkerCall:
        """A task of `tasks.using` whose last argument is the path to write."""
        uploads = [each for each in arguments if isinstance(each, Upload)]
        made = self.new_file(f"download{suffix}")
        return self.quick.start(
            f"using.{call}", *arguments, made.path, names=names_of(made, *uploads)
        )

    def close(self) -> None:
        self.quick.close()
        self.slow.close()

    def _add(
        self, source: Upload, request: FitRequest | None, naming: dict[str, Any]
    ) -> WorkerCall:
        stored = self.new_file("result").path

        def keep(task: WorkerCall) -> None:
            if task.result is not None:
                fit = KeptFit(next(self._numbers), source, stored, task.result, request, naming)
                fit.marked = fit.excluded
                self.fits.append(fit)
                self.chosen = fit

        names = names_of(source)
        if request is not None:
            return self.slow.start("fitting.fit", request, stored, names=names, then=keep)
        return self.quick.start(
            "fitting.open_model", source, naming, stored, names=names, then=keep
        )


def names_of(*uploads: Upload) -> dict[str, str]:
    return {str(each.path): each.name for each in uploads}
