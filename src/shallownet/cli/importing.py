"""`shallownet import` and `calibrate`."""

import argparse

import shallownet as sn
from shallownet.cli.console import (
    Commands,
    add_force_option,
    add_reading_options,
    note,
    reading_options,
    show,
)
from shallownet.files import check_distinct


def add_commands(commands: Commands) -> None:
    command = commands.add_parser("import", help="read a network that was trained in MATLAB")
    command.add_argument("source", help="a .mat file with a net, or genFunction's .m file")
    command.add_argument("--out", metavar="MODEL.json", required=True, help="the model file")
    command.add_argument("--net", metavar="NAME", help="the variable, if there are several nets")
    command.add_argument("--inputs", metavar="A,B", type=_names, help="names, in MATLAB's order")
    command.add_argument("--target", metavar="A,B", type=_names, help="names for the outputs")
    command.add_argument("--classes", metavar="A,B", type=_names, help="a label for each output")
    command.add_argument(
        "--feedback",
        action=argparse.BooleanOptionalAction,
        help="whether the last input is the measured output, as in narxnet (default: by the file)",
    )
    add_force_option(command)
    command.set_defaults(run=_import)

    command = commands.add_parser("calibrate", help="measure intervals for a model on a table")
    command.add_argument("model", help="a model file, such as import writes")
    command.add_argument("data", help="rows with their targets that the model was not trained on")
    command.add_argument("--out", metavar="MODEL.json", required=True, help="the model with limits")
    command.add_argument("--group", metavar="COLUMN", help="rows that share its value are related")
    add_force_option(command)
    add_reading_options(command)
    command.set_defaults(run=_calibrate)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _import(options: argparse.Namespace) -> None:
    from shallownet.formats.model_file import check_model_path

    check_distinct([options.out], [options.source])
    check_model_path(options.out, options.force)
    model = sn.from_matlab(
        options.source,
        options.net,
        inputs=options.inputs,
        targets=options.target,
        classes=options.classes,
        feedback=options.feedback,
    )
    sn.save(model, options.out, overwrite=options.force)
    show(model.summary())
    note(f"Saved the model to {options.out}.")


def _calibrate(options: argparse.Namespace) -> None:
    from shallownet.formats.model_file import check_model_path
    from shallownet.text import figure
    from shallownet.workflow import imported

    check_distinct([options.out], [options.data])
    check_model_path(options.out, options.force)
    reading = reading_options(options)
    model = imported.calibrate(options.model, options.data, group=options.group, **reading)
    sn.save(model, options.out, overwrite=options.force)
    assert model.assessment is not None
    for target, error in zip(model.targets, model.assessment.errors, strict=True):
        show(f"{target}: RMSE {figure(error, 'rmse')} on {model.assessment.n_rows:,} rows")
    note("If the model was trained on these rows, its intervals are too narrow for new ones.")
    note(f"Saved the model to {options.out}.")
