"""The folder that keeps the user's work. docs/app.md gives its format.

Each table and each fit is a folder of its own. It is made in `scratch`, and comes and goes by one
rename. So a crash leaves no half of one, and several apps can share the work without a lock.
"""

import json
import os
import re
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from platformdirs import user_data_path
from pydantic import TypeAdapter, ValidationError

from shallownet.errors import InputError
from shallownet.files import atomic_writer, write_text

T = TypeVar("T")

FORMAT = "shallownet-work"
VERSION = 1
TABLES, FITS = "tables", "fits"
TABLE_RECORD, FIT_RECORD = "table.json", "fit.json"
MODEL, EARLIER_MODEL = "model.json", "earlier.json"
HELD_OUT, PARAMETERS, REPORT = "held_out.parquet", "parameters.csv", "report.html"

_MARKER, _SCRATCH = "work.json", "scratch"
_HARMLESS = (f".{_MARKER}.", ".DS_Store")  # another app's marker on its way, and the Finder's file
_OWNER_ONLY = 0o700
_ABANDONED_SECONDS = 7 * 86_400  # scratch that nothing has touched so long was left by a crash
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class WorkFolder:
    """A new or empty folder is made ours. One with other files is refused, and left as it is."""

    def __init__(self, path: Path | None) -> None:
        usual = user_data_path("shallownet", appauthor=False) / "work"
        self.path = (path or usual).expanduser().absolute()
        self._scratch = self.path / _SCRATCH / secrets.token_hex(8)
        try:
            self._claim()
            for left in (self.path / _SCRATCH).glob("*"):
                with suppress(FileNotFoundError):
                    if left.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                        shutil.rmtree(left, ignore_errors=True)
        except OSError as error:
            raise InputError(f"Can't keep work in {self.path}: {error.strerror}.") from error

    def draft(self) -> Path:
        """A new folder, which lasts until this app ends unless it is published."""
        if not (self.path / _MARKER).exists():  # the user has removed the whole folder meanwhile
            self._claim()
        self._scratch.mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def publish(self, draft: Path, kind: str) -> Path:
        """Make a draft one of the TABLES or FITS. Returns its new place."""
        for path in draft.iterdir():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        (self.path / kind).mkdir(exist_ok=True)
        return draft.rename(self.path / kind / f"{time.time_ns()}{secrets.randbelow(10**6):06}")

    def entries(self, kind: str) -> list[Path]:
        """From the oldest."""
        return sorted(path for path in (self.path / kind).glob("*") if path.name.isdecimal())

    def delete(self, entry: Path) -> None:
        leaving = self.draft()
        with suppress(FileNotFoundError):  # another app was quicker
            entry.rename(leaving / entry.name)
        shutil.rmtree(leaving, ignore_errors=True)

    def delete_everything(self) -> None:
        others = [path for path in (self.path / _SCRATCH).glob("*") if path != self._scratch]
        for entry in *self.entries(TABLES), *self.entries(FITS), *others:
            self.delete(entry)
        self.close()

    def close(self) -> None:
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _claim(self) -> None:
        self.path.mkdir(_OWNER_ONLY, parents=True, exist_ok=True)
        names = [path.name for path in self.path.iterdir() if not path.name.startswith(_HARMLESS)]
        if names:
            self._check_version()
        self.path.chmod(_OWNER_ONLY)
        if not names:
            marker = {"format": FORMAT, "version": VERSION}
            write_text(self.path / _MARKER, json.dumps(marker) + "\n")

    def _check_version(self) -> None:
        marker = None
        with suppress(FileNotFoundError, ValueError):
            marker = json.loads((self.path / _MARKER).read_bytes())
        if not isinstance(marker, dict) or marker.get("format") != FORMAT:
            raise InputError(
                f"{self.path} holds other files. Give --folder a new or empty folder, or one that "
                "the app has used before."
            )
        if (version := marker.get("version")) != VERSION:
            raise InputError(
                f"The work in {self.path} has format version {version}, and this shallownet reads "
                f"version {VERSION}. Upgrade shallownet, or name another folder with --folder."
            )


def made_at(entry: Path) -> int:
    """In seconds since 1970, with which its name begins."""
    return int(entry.name[:10])


def data_path(entry: Path, name: str) -> Path:
    """Where the user's file lies. Of its name, only a plain suffix reaches the disk."""
    suffix = re.search(r"\.[A-Za-z0-9]{1,8}\Z", name)
    return entry / f"data{suffix[0] if suffix else ''}"


def share_file(source: Path, copy: Path) -> Path:
    """A copy that takes no more space, where the file system allows that."""
    try:
        copy.hardlink_to(source)
    except OSError:
        shutil.copyfile(source, copy)
    return copy


def write_record(path: Path, record: Any) -> None:
    with atomic_writer(path) as file:
        file.write(_adapter(type(record)).dump_json(record, indent=1) + b"\n")


def read_record(path: Path, kind: type[T]) -> T:
    """The dataclass in a JSON file, with each value checked against its annotation."""
    try:
        record: T = _adapter(kind).validate_json(path.read_bytes())
        return record
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"])) or "the file"
        raise InputError(f"{path} is damaged, in {place}: {fault['msg']}.") from None
