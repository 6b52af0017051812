"""`shallownet decide`."""

import argparse

import shallownet as sn
from shallownet.cli.console import Commands, add_force_option, note, show
from shallownet.cli.options import add_options, given_options
from shallownet.workflow.options import CLASSES


def add_commands(commands: Commands) -> None:
    command = commands.add_parser(
        "decide",
        help="change how a classifier picks a class, without fitting again",
        description="Prints the held-out figures of the new rule. With no rule given, the model "
        "predicts the likeliest class.",
    )
    command.add_argument("model", help="a model file")
    command.add_argument("--out", metavar="MODEL.json", help="save the model with the new rule")
    add_force_option(command)
    add_options(command, [CLASSES])
    command.set_defaults(run=_decide)


def _decide(options: argparse.Namespace) -> None:
    from shallownet.functions.classes import rule_text
    from shallownet.summary import Summary

    model = sn.decide(options.model, **given_options(options, CLASSES))
    if options.out is not None:
        sn.save(model, options.out, overwrite=options.force)
    summary = Summary.of(model)
    show(summary.text() if summary else rule_text(model.classes, model.rule))
    if options.out is None:
        note("The model was not saved. Add --out model.json to keep this rule.")
    else:
        note(f"Saved the model to {options.out}.")
