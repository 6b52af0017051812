"""The options of the commands that plan runs and put a model to work."""

import argparse
from typing import Any

from shallownet.cli import surrogate_jobs
from shallownet.cli.console import REPEATABLE, Commands, add_force_option, add_reading_options

_NAMES: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
_PAIRS: dict[str, Any] = _NAMES | {"metavar": "NAME=VALUE"}
_OPTIONS: dict[str, dict[str, Any]] = {
    "--bounds": _NAMES
    | {"metavar": "NAME=LOW:HIGH", "help": "an input's range, or its values as NAME=a,b,c"},
    "--whole": {
        "nargs": "*",
        "action": "extend",
        "metavar": "NAME",
        "help": "the inputs that take whole numbers (default: those that do in the data)",
    },
    "--log": {
        "nargs": "*",
        "action": "extend",
        "metavar": "NAME",
        "help": "the inputs on a log scale (default: those that span three decades)",
    },
    "--solve-for": {"metavar": "NAME", "help": "the unknown input"},
    "--fixed": _PAIRS | {"help": "an input to hold still"},
    "--minimize": REPEATABLE | {"metavar": "OUTPUT", "help": "an output, an input or a formula"},
    "--maximize": REPEATABLE | {"metavar": "OUTPUT", "help": "the same, to be made large"},
    "--subject-to": _NAMES | {"metavar": "LIMIT", "help": "such as 'Tj <= 50'"},
    "--out": {"metavar": "FILE", "help": "write a .csv, .xlsx or .parquet file"},
    "--plot": {"metavar": "FILE", "help": "draw the result in a .png, .svg or .pdf file"},
    "--json": {"action": "store_true", "help": "print the result as JSON"},
    "--seed": {"type": int, "default": 0, "help": "for the random choices (default: 0)"},
}


def add_commands(commands: Commands) -> None:
    def add(name: str, about: str, shared: str, on_model: bool = True) -> argparse.ArgumentParser:
        command: argparse.ArgumentParser = commands.add_parser(name, help=about, description=about)
        if on_model:
            command.add_argument("model", help="a model file")
        for option in shared.split():
            command.add_argument(option, **_OPTIONS[option])
        add_force_option(command)
        command.set_defaults(run=getattr(surrogate_jobs, name.replace("-", "_")))
        return command

    shared = "--bounds --whole --log --subject-to --out --seed"
    command = add("design", "plan the first runs, as a table to fill in", shared, on_model=False)
    command.add_argument(
        "-n",
        "--runs",
        type=int,
        metavar="N",
        help="default: 10 for each input, or a few more than the terms need",
    )
    command.add_argument(
        "--terms",
        metavar="TERM",
        help="what to estimate: linear, interactions, quadratic, or terms such as A B A:B temp^2",
        **_NAMES,
    )
    command.add_argument(
        "--replicates", type=int, default=1, metavar="N", help="how often each run is made"
    )
    command.add_argument(
        "--center-points", type=int, default=0, metavar="N", help="further runs at the center"
    )
    command.add_argument("--outputs", metavar="NAME", help="empty columns to add", **_NAMES)

    shared = "--minimize --maximize --subject-to --bounds --fixed --whole --log --out --seed"
    about = "choose the next runs: toward an optimum, or with no objective toward accuracy"
    command = add("suggest", about, shared, on_model=False)
    command.add_argument("data", help="the runs so far; outputs may be empty or say 'failed'")
    command.add_argument("-n", "--runs", type=int, default=1, metavar="N", help="default: 1")
    command.add_argument("--target", metavar="NAME", help="an output to learn", **_NAMES)
    command.add_argument("--inputs", metavar="NAME", help="the input columns", **_NAMES)
    command.add_argument("--append", action="store_true", help="add the runs to DATA, a CSV file")
    add_reading_options(command)

    shared = "--minimize --maximize --subject-to --bounds --fixed --whole --log"
    shared += " --out --plot --json --seed"
    command = add("optimize", "find a model's best inputs, or a Pareto front", shared)
    command.add_argument("--hit", help="a value for an output to equal", **_PAIRS)
    command.add_argument(
        "--confidence",
        type=float,
        default=0.95,
        metavar="LEVEL",
        help="limits hold over the interval of this level; 0 for the prediction (default: 0.95)",
    )
    command.add_argument(
        "--extrapolate", action="store_true", help="allow combinations unlike any training row"
    )
    command.add_argument("--points", type=int, default=15, metavar="N", help="on a front")
    command.add_argument("--data", metavar="FILE", help="measured runs to hold the answer against")

    shared = "--bounds --fixed --whole --out --plot --json --seed"
    command = add("sensitivity", "share an output's variance among the inputs", shared)
    command.add_argument("--target", metavar="NAME", help="one output (default: all)")
    command.add_argument(
        "--independent", action="store_true", help="vary inputs evenly and independently"
    )
    command.add_argument("--data", metavar="FILE", help="a table to take the correlations from")

    command = add("propagate", "carry input tolerances to the outputs", "--plot --json --seed")
    command.add_argument("--at", help="an input's nominal value", **_PAIRS)
    command.add_argument("--sd", help="a standard deviation, such as 0.1 or 2%%", **_PAIRS)
    command.add_argument("--uniform", help="the half-width of an even scatter", **_PAIRS)
    command.add_argument("--spec", metavar="LIMIT", help="such as 'Tj <= 50'", **_NAMES)

    about = "find the input that gives each measured output"
    command = add("invert", about, "--solve-for --bounds --fixed --out")
    command.add_argument("data", nargs="?", help="a table of readings")
    command.add_argument("--reading", metavar="Y", help="in place of a table", **_NAMES)
    command.add_argument("--by", metavar="NAME", help="pool each sample's readings", **REPEATABLE)
    command.add_argument("--target", metavar="NAME", help="the output that was measured")
    command.add_argument(
        "--interval", type=float, default=0.95, metavar="LEVEL", help="default: 0.95"
    )
    add_reading_options(command)

    about = "the least input that a calibration can detect, and quantify"
    command = add("detection-limits", about, "--solve-for --fixed --json")
    command.add_argument("--target", metavar="NAME", help="the output that is measured")
    command.add_argument(
        "--blank", type=float, default=0.0, metavar="X", help="the input in a blank (default: 0)"
    )
