"""`shallownet show`."""

import argparse

import shallownet as sn
from shallownet.cli.console import Commands, show


def add_commands(commands: Commands) -> None:
    command = commands.add_parser("show", help="describe a saved model, its inputs and its error")
    command.add_argument("model", help="a model file")
    command.add_argument("--equation", action="store_true", help="print a small model's equation")
    command.add_argument("--latex", action="store_true", help="print it as LaTeX")
    command.add_argument("--all-digits", action="store_true", help="print it without rounding")
    command.set_defaults(run=_show)


def _show(options: argparse.Namespace) -> None:
    from shallownet.workflow.wording import model_text

    model = sn.load(options.model)
    if options.equation or options.latex or options.all_digits:
        show(sn.equation(model, latex=options.latex, all_digits=options.all_digits))
    else:
        show(model_text(model))
