"""The file that a command's --plot names."""

from pathlib import Path
from typing import Any

from shallownet.errors import InputError
from shallownet.files import atomic_writer, check_output, starts_with

_MARK = "drawn by shallownet"
_TAGS = {".png": "Software", ".svg": "Creator", ".pdf": "Creator"}


def check_figure_path(path: str, overwrite: bool) -> None:
    if Path(path).suffix.lower() not in _TAGS:
        raise InputError(f"Can't write {path}. End its name with .png, .svg or .pdf.")
    check_output(path, "figure", lambda file: starts_with(file, _MARK.encode(), 1 << 22), overwrite)


def write_figure(figure: Any, path: str) -> None:
    suffix = Path(path).suffix.lower()
    with atomic_writer(path) as file:
        figure.savefig(file, format=suffix[1:], metadata={_TAGS[suffix]: _MARK})
