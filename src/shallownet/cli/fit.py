"""`shallownet fit` and `refit`."""

import argparse
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import shallownet as sn
from shallownet import progress
from shallownet.cli.console import INTERRUPTED, Commands, add_force_option, note, show, show_json
from shallownet.cli.options import add_options, given_options
from shallownet.workflow.options import CLASSES, READING, ROWS, RUNNING


def add_commands(commands: Commands) -> None:
    command = commands.add_parser(
        "fit",
        help="learn from a table",
        description="Fit a model, and measure its error on rows that it has not seen. "
        "Ctrl-C ends the fit early and keeps the best model so far, beside any earlier one.",
    )
    _add_files(command)
    add_options(command)
    command.set_defaults(run=lambda options: _run(options, sn.fit))

    command = commands.add_parser(
        "refit",
        help="repeat a model's fit on a new table",
        description="Fit a new table with the targets, inputs and options that made a model.",
    )
    command.add_argument("earlier", metavar="model", help="a model file made by fit")
    _add_files(command)
    add_options(command, [ROWS, CLASSES, READING, RUNNING])
    command.set_defaults(run=lambda options: _run(options, sn.refit, options.earlier))


def _add_files(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("data", help="CSV, TSV, text, Excel, Parquet or MATLAB data")
    add("--out", metavar="MODEL.json", help="save the model")
    add("--report", metavar="REPORT.html", help="write a page with plots and a profiler")
    add("--json", action="store_true", help="print the results as JSON")
    add_force_option(command)


class _Terminal(progress.Bar):
    fitting = False

    def update(self, text: str, done: float) -> None:
        self.fitting = True
        super().update(text, done)

    def note(self, message: str) -> None:
        note(message)


def _run(options: argparse.Namespace, fit: Callable[..., Any], *model: str) -> int:
    from shallownet.workflow.outputs import spare_path

    outputs = {"out": options.out, "report": options.report, "overwrite": options.force}
    with _interruptible(_Terminal()) as watcher:
        study = fit(*model, options.data, watcher=watcher, **outputs, **given_options(options))
    if study.interrupted and study.model is not None and not study.saved:
        study = replace(
            study, saved=spare_path(f"{Path(options.data).stem[:200]}-interrupted.json")
        )
        study.save(study.saved)
    show_json(study.to_dict()) if options.json else show(study.text())
    if study.saved:
        which = (
            "Interrupted: saved the best model so far" if study.interrupted else "Saved the model"
        )
        note(f"{which} to {study.saved}.")
    elif study.model is not None:
        note("The model was not saved. Add --out model.json to keep it.")
    if options.report and not study.interrupted:
        note(f"Wrote the report to {options.report}.")
    return INTERRUPTED if study.interrupted else 0


@contextmanager
def _interruptible(watcher: _Terminal) -> Iterator[progress.Watcher]:
    """The first Ctrl-C asks the fit to finish, and a second gives up."""

    def on_interrupt(*_: Any) -> None:
        if watcher.cancel.is_set() or not watcher.fitting:
            raise KeyboardInterrupt
        watcher.cancel.set()

    previous = signal.signal(signal.SIGINT, on_interrupt)
    try:
        yield watcher
    finally:
        signal.signal(signal.SIGINT, previous)
