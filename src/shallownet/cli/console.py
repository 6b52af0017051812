"""What the commands share: results on stdout, notes on stderr, and common options."""

import argparse
import codecs
import io
import json
import os
import sys
import unicodedata
from contextlib import suppress
from typing import Any, TextIO, TypeAlias

from shallownet import progress
from shallownet.cli.options import add_options, given_options
from shallownet.workflow.options import READING

Commands: TypeAlias = "argparse._SubParsersAction[Any]"
#: Exit statuses, as argparse and the shells have them.
USER_ERROR = 2
INTERRUPTED = 130
REPEATABLE: dict[str, Any] = {"action": "append", "default": []}
_IN_ASCII = {"±": "+/-", "−": "-", "·": "*", "×": "x", "°": "deg", "≤": "<=", "≥": ">=", "μ": "u"}


def show(text: str) -> None:
    progress.clear()
    print(text)


def show_json(document: dict[str, Any]) -> None:
    show(json.dumps(document, indent=2, allow_nan=False))


def note(message: str) -> None:
    tell(f"note: {message}")


def tell(line: str) -> None:
    """Write to stderr. If nobody reads it any more, the work must still go on."""
    progress.clear()
    try:
        print(line, file=sys.stderr)
    except OSError:
        discard(sys.stderr)


def discard(stream: TextIO) -> None:
    """Send a failed stream to nowhere, or Python would try it again on exit."""
    with suppress(io.UnsupportedOperation):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def tolerate_any_encoding() -> None:
    codecs.register_error("shallownet.spell", _spelled)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="shallownet.spell")


def _spelled(error: Any) -> tuple[str, int]:
    """What stands for a character that the console lacks: sigma for σ, 2 for ², else its code."""
    letter = unicodedata.normalize("NFKD", error.object[error.start])[0]
    name = unicodedata.name(letter, "").lower()
    text = _IN_ASCII.get(letter, name.split()[-1] if name.startswith("greek") else letter)
    return text.encode("ascii", "backslashreplace").decode(), error.start + 1


def add_force_option(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--force", action="store_true", help="replace a file that is no earlier output of this kind"
    )


def add_reading_options(command: argparse.ArgumentParser) -> None:
    add_options(command, [READING])


def reading_options(options: argparse.Namespace) -> dict[str, Any]:
    return given_options(options, READING)
