"""`shallownet export`."""

import argparse
from pathlib import Path

import shallownet as sn
from shallownet.cli.console import Commands, add_force_option, note
from shallownet.files import check_distinct


def add_commands(commands: Commands) -> None:
    command = commands.add_parser(
        "export", help="write a model as C, ONNX, Excel, Python or MATLAB"
    )
    command.add_argument("model", help="a model file")
    command.add_argument("out", help="its suffix picks the format: .c .onnx .xlsx .py .m")
    command.add_argument(
        "--interval",
        type=float,
        nargs="?",
        const=0.95,
        metavar="LEVEL",
        help="add limits at this level (default 0.95), and flags for doubtful inputs",
    )
    command.add_argument(
        "--flags",
        action=argparse.BooleanOptionalAction,
        help="add those flags alone (default: for a classifier, except in ONNX)",
    )
    command.add_argument("--gradient", action="store_true", help="C: add a gradient function")
    command.add_argument("--single", action="store_true", help="C, ONNX: float instead of double")
    command.add_argument("--name", help="C: the functions' prefix (default: the file's stem)")
    command.add_argument(
        "--check-on", metavar="TABLE", help="also try the file's arithmetic on this table's rows"
    )
    add_force_option(command)
    command.set_defaults(run=_export)


def _export(options: argparse.Namespace) -> None:
    from shallownet.formats.export import write_export

    check_distinct([options.out], filter(None, [options.model, options.check_on]))
    model, rows = sn.load(options.model), None
    if options.check_on is not None:
        from shallownet.tables.source import read_for_model  # which loads pandas

        rows = read_for_model(options.check_on, model)
    settings = options.interval, options.gradient, options.single, options.name, options.force
    note(write_export(model, Path(options.out), *settings, rows, options.flags))
