"""Parsing the command, and turning its outcome into messages and an exit status."""

import argparse
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from shallownet import __version__, progress
from shallownet.cli.console import (
    INTERRUPTED,
    USER_ERROR,
    discard,
    note,
    tell,
    tolerate_any_encoding,
)
from shallownet.errors import ShallownetError, notices_to

_ROWS_WORTH_COMPILING = 200_000  # for a command predicts only once
# Every module of this package that defines `add_commands` is asked for its commands, these first.
_ORDER = (
    *("fit", "predict", "explain", "classes", "show", "export"),
    *("importing", "simulate", "surrogate", "serve"),
)
_HEAVY = ("double_moon",)  # it defines none, and would make --help slow


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(USER_ERROR, f"error: {message}. See `{self.prog} --help`.\n")


def parser() -> argparse.ArgumentParser:
    main_parser = _Parser(
        prog="shallownet",
        description="Learn y = f(x) from a table, see how far to trust it, and export it.",
    )
    main_parser.add_argument("--version", action="version", version=f"shallownet {__version__}")
    commands = main_parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    names = [module.name for module in modules if module.name not in _HEAVY]
    for name in sorted(names, key=lambda name: (*_ORDER, name).index(name)):
        module = import_module(f"shallownet.cli.{name}")
        if hasattr(module, "add_commands"):
            module.add_commands(commands)
    return main_parser


def main(argv: Sequence[str] | None = None) -> int:
    tolerate_any_encoding()
    arguments = list(sys.argv[1:] if argv is None else argv)
    options = parser().parse_args(arguments or ["--help"])
    options.arguments = arguments
    from shallownet.functions.compiled import compiled_from  # --help needs no NumPy

    status = 0
    try:
        with notices_to(note), progress.shown(), compiled_from(_ROWS_WORTH_COMPILING):
            status = options.run(options) or 0
        sys.stdout.flush()
    except ShallownetError as error:
        return 0 if isinstance(error.__cause__, BrokenPipeError) else _fail(str(error))
    except KeyboardInterrupt:
        tell("Interrupted.")
        return INTERRUPTED
    except MemoryError:
        return _fail("There is not enough memory. Use fewer rows, columns or categories.")
    except OSError as error:
        if error.filename is not None:
            return _fail(f"Can't use {error.filename}: {error.strerror}.")
        discard(sys.stdout)
        if not isinstance(error, BrokenPipeError):  # else a reader such as `head` has seen enough
            return _fail(f"Can't write the results: {error.strerror or error}.")
    return status


def _fail(message: str) -> int:
    tell(f"error: {message}")
    return USER_ERROR
