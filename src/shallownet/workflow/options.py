"""The options of a fit: checked once, and written back as a command, as code and as a recipe."""

import math
import os
import secrets
import shlex
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, Self, Union, get_args, get_origin

from shallownet.errors import InputError, did_you_mean
from shallownet.tables.options import Part

FamilyName = Literal[
    "auto",
    "mlp",
    "rbf",
    "linear",
    "poly",
    "equation",
    "effects",
    "svm",
    "trees",
    "logistic",
    "naive-bayes",
    "perceptron",
]
Task = Literal["auto", "regression", "classification"]
Loss = Literal["squared_error", "huber"]
Transform = Literal["auto", "none", "log", "sqrt", "logit"]
Kernel = Literal["linear", "poly", "gaussian"]
Effort = Literal["cheap", "quick", "normal", "thorough"]
Split = Literal["auto", "rows", "groups", "later"]
Bounds = dict[str, tuple[float | None, ...]]
Lags = int | tuple[int, ...] | None

#: Each of these options selects a family, and sets one of its parameters.
FAMILY_OPTIONS = {
    "hidden": ("mlp", "hidden_layer_sizes"),
    "nets": ("mlp", "n_nets"),
    "checkpoint": ("mlp", "checkpoint"),
    "loss": ("mlp", "loss"),
    "centers": ("rbf", "n_centers"),
    "degree": ("poly", "degree"),
    "kernel": ("svm", "kernel"),
    "size": ("equation", "size"),
    "max_size": ("equation", "max_size"),
    "functions": ("equation", "functions"),
    "effort": ("equation", "effort"),
    "terms": ("effects", "terms"),
    "blocks": ("effects", "blocks"),
}
#: What only the comparison of families can do.
FOR_AUTOFIT = (
    "smooth",
    "transform",
    "increasing",
    "decreasing",
    "max_bytes",
    "scheduler",
)
#: How a file is laid out. They don't carry over to a file of another kind.
LAYOUT = ("sheet", "header", "skip", "separator", "decimal", "as_written")
#: They describe one run on one machine, so a model file neither keeps nor obeys them.
NOT_IN_RECIPE = ("exclude_rows", "n_jobs", "checkpoint", "scheduler")

#: Fewer targets are never taken for a curve unasked.
FEWEST_POINTS = 6

_FORMULA_ONLY = ("start", "bounds", "fixed", "by", "profile", "level")
_NOT_WITH_FORMULA = {*FOR_AUTOFIT, *FAMILY_OPTIONS, "model", "task", "inputs", "dynamic"} - {"loss"}
_NOT_WITH_CURVE = {*FOR_AUTOFIT, *FAMILY_OPTIONS, "formula", "dynamic"} - {"smooth", "transform"}
_CURVE_MODELS = ("auto", "mlp", "rbf", "linear", "poly")
_DYNAMIC_ONLY = ("input_lags", "output_lags", "states", "dead_time", "horizon")
_SIZES = ("hidden", "nets", "centers", "degree", "size", "max_size")
_POSITIVE = (*_SIZES, "max_time", "max_bytes", "exclude_rows")
_OPEN_ENDS = (math.inf, -math.inf)

#: The sections of `shallownet fit --help`.
COLUMNS = "columns"
ROWS = "rows"
MODEL = "the model"
CLASSES = "picking a class (the likeliest by default)"
SIZES = "sizes (each selects its family)"
TESTING = "testing (read from the table by default)"
EXPERIMENTS = "designed experiments (each selects --model effects)"
FORMULAS = "formulas"
EQUATIONS = "finding an equation (each selects --model equation)"
DYNAMIC = "dynamic systems"
READING = "reading the table (found from the file by default)"
RUNNING = "seed, time and cores"


def option(default: Any, section: str, text: str, metavar: str = "", flag: str = "") -> Any:
    """A field of `Options`. Its annotation says how it is checked, and parsed from a command.

    Args:
        default: its value when it is not given.
        section: the heading that `--help` lists it under.
        text: what `--help` says of it.
        metavar: what stands for its value in `--help`. By default, its choices.
        flag: its name on the command line, if that is not the field's name with hyphens.
    """
    metadata = {"section": section, "help": text, "metavar": metavar, "flag": flag}
    return field(default_factory=lambda: copy(default), metadata=metadata)


@dataclass(frozen=True)
class Options:
    """Every option of `shallownet fit`, which docs/command-line.md explains.

    The command's arguments are made from these fields, so one line here adds an option. In
    Python, one that repeats takes a value or a list. Build it with `Options.of`, which checks them.
    """

    target: tuple[str, ...] = option(
        (), COLUMNS, "what to predict, or T* or T0:T9 (default: the last)", "COLUMN"
    )
    inputs: tuple[str, ...] = option((), COLUMNS, "what to predict from (default: the rest)", "A,B")
    ignore: tuple[str, ...] = option((), COLUMNS, "leave a column out; repeat for more", "COLUMN")
    text: tuple[str, ...] = option((), COLUMNS, "treat a column as categories", "COLUMN")
    units: dict[str, str] = option({}, COLUMNS, "a column's unit; repeat for more", "COLUMN=UNIT")
    task: Task = option("auto", COLUMNS, "default: told from the target")
    curve: bool | None = option(None, COLUMNS, "whether each run gives one curve (default: tested)")
    weights: str | None = option(None, COLUMNS, "how much each row counts", "COLUMN")

    exclude_rows: tuple[int, ...] = option((), ROWS, "data rows to leave out, from 1", "3,8-12")

    model: FamilyName = option("auto", MODEL, ", ".join(get_args(FamilyName)), "NAME")
    loss: Loss = option("squared_error", MODEL, "huber resists outliers (mlp, formulas)")
    transform: Transform = option("auto", MODEL, "the scale to fit the target on")
    keep_outliers: bool = option(False, MODEL, "don't set gross errors aside")
    smooth: bool = option(False, MODEL, "only models with a continuous gradient")
    increasing: tuple[str, ...] = option((), MODEL, "the target never falls with it", "COLUMN")
    decreasing: tuple[str, ...] = option((), MODEL, "the target never rises with it", "COLUMN")
    max_bytes: int | None = option(None, MODEL, "the most that its numbers may take in C", "N")

    costs: dict[str, float] = option(
        {}, CLASSES, "of missing a row of this class; 1 for the others", "CLASS=COST", flag="cost"
    )
    threshold: dict[str, float] = option(
        {}, CLASSES, "of two classes, predict this one above that probability", "CLASS=P"
    )
    recall: dict[str, float] = option(
        {}, CLASSES, "of two classes, find that share of this one", "CLASS=SHARE"
    )

    hidden: tuple[int, ...] = option((), SIZES, "mlp: units per hidden layer", "N[,N]")
    nets: int | None = option(None, SIZES, "mlp: networks in the committee", "N")
    centers: int | None = option(None, SIZES, "rbf: the number of Gaussians", "N")
    degree: int | None = option(None, SIZES, "poly: the degree", "N")
    kernel: Kernel | None = option(None, SIZES, "svm: the kernel")

    split: Split = option("auto", TESTING, "test on like rows, new groups or later rows")
    group: str | None = option(None, TESTING, "keep rows of one value together in splits", "COLUMN")
    order: str | None = option(None, TESTING, "test on later rows, by these times", "COLUMN")
    time_ordered: bool = option(False, TESTING, "test on rows that follow the training rows")

    terms: tuple[str, ...] = option((), EXPERIMENTS, "default: chosen", "A,B,A:B,A^2")
    blocks: str | None = option(None, EXPERIMENTS, "the block of each run", "COLUMN")

    formula: str | None = option(
        None,
        FORMULAS,
        'such as "rate ~ Vm*conc/(K + conc)" or "rate ~ hill(conc)". '
        "Vm[state] in place of Vm fits one value for each state",
    )
    start: dict[str, float] = option({}, FORMULAS, "starting values: Vm=200,K=0.1", "NAME=VALUE")
    bounds: Bounds = option({}, FORMULAS, "limits: n=1:4,K=0: (open end)", "NAME=LOW:HIGH")
    fixed: dict[str, float] = option({}, FORMULAS, "values that aren't fitted", "NAME=VALUE")
    sigma: float | str | None = option(
        None,
        FORMULAS,
        "the known standard deviation of each measurement. A percentage suits a line too. "
        "With constant, rows are never weighted by a fitted noise",
        "VALUE|COLUMN|5%|constant",
    )
    by: tuple[str, ...] = option((), FORMULAS, "fit each group of rows; repeat for more", "COLUMN")
    profile: bool = option(False, FORMULAS, "give profile-likelihood confidence intervals")
    level: float = option(0.95, FORMULAS, "the level of confidence intervals (default: 0.95)")

    size: int | None = option(None, EQUATIONS, "take the front's formula of this size", "N")
    max_size: int | None = option(None, EQUATIONS, "the most symbols (default: 30)", "N")
    functions: tuple[str, ...] = option(
        (), EQUATIONS, "those allowed of exp, log, sin, cos, tanh, cosh, asin; or none", "F,G"
    )
    effort: Effort | None = option(None, EQUATIONS, "how long to search (default: normal)")

    dynamic: bool = option(False, DYNAMIC, "learn a system with memory from a record in time")
    input_lags: Lags = option(None, DYNAMIC, "how many past inputs, or which", "N|I,J")
    output_lags: Lags = option(None, DYNAMIC, "how many past outputs, or which", "N|I,J")
    states: int | None = option(None, DYNAMIC, "hidden states in place of lags; 0: only lags", "N")
    dead_time: int | None = option(None, DYNAMIC, "samples before an input has any effect", "N")
    horizon: int | None = option(None, DYNAMIC, "steps simulated at a time in training", "N")

    sheet: int | str | None = option(None, READING, "a workbook's sheet, by name or counted from 1")
    header: bool | None = option(None, READING, "whether a row names the columns")
    skip: int = option(0, READING, "lines to pass over first", "N")
    separator: str | None = option(None, READING, "one character, tab or space")
    decimal: Literal[".", ","] | None = option(None, READING, "a point or a comma", "MARK")
    missing: tuple[str, ...] = option((), READING, "also stands for a gap, such as -999", "VALUE")
    as_written: tuple[Part, ...] = option((), READING, "guess nothing about this part; it repeats")

    random_state: int = option(0, RUNNING, "of all random choices", "N", flag="seed")
    max_time: float | None = option(None, RUNNING, "end with the best model so far", "SECONDS")
    n_jobs: int | None = option(None, RUNNING, "cores to use (default: all)", "N", flag="jobs")
    checkpoint: str | None = option(None, RUNNING, "mlp: keep state, to go on after a kill", "DIR")
    scheduler: str | None = option(None, RUNNING, "run on this Dask cluster", "ADDRESS")

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """Checked options. None leaves one at its default, but for the seed it draws one."""
        values: dict[str, Any] = {}
        for name, value in given.items():
            name = _BY_FLAG.get(name, name)
            if name not in _FIELDS:
                raise InputError(f"A fit has no option {name!r}. {did_you_mean(name, _FIELDS)}")
            if value is None and name == "random_state":
                value = secrets.randbits(32)
            if _FIELDS[name].type == Lags and isinstance(value, str) and value == "auto":
                value = None
            if value is not None:
                values[name] = _checked(name, value)
        options = cls(**values)
        options._refuse_wrong_values()
        options._refuse_unused()
        return options

    @property
    def given(self) -> dict[str, Any]:
        """Those that differ from their defaults."""
        defaults = vars(Options())
        return {name: value for name, value in vars(self).items() if value != defaults[name]}

    @property
    def settings(self) -> dict[str, dict[str, Any]]:
        """The estimators' parameters that were set, by family."""
        settings: dict[str, dict[str, Any]] = {}
        for name, value in self.given.items():
            if name in FAMILY_OPTIONS:
                family, parameter = FAMILY_OPTIONS[name]
                settings.setdefault(family, {})[parameter] = value
        return settings

    @property
    def families(self) -> list[str] | None:
        """Those to compare, or None for all."""
        return (list(self.settings) or None) if self.model == "auto" else [self.model]

    @property
    def is_experiment(self) -> bool:
        """Whether a table of effects was asked for."""
        return self.families == ["effects"]

    def may_be_curve(self, n_points: int) -> bool:
        """Whether these options leave so many values of a run free to be one curve."""
        if self.curve is not None:
            return self.curve and n_points > 1
        return n_points >= FEWEST_POINTS and not self.given.keys() & {*_NOT_WITH_CURVE, "model"}

    @property
    def noise(self) -> str:
        """`sigma` as `AutoFit` takes it. A number or a column leaves no noise to fit."""
        if self.sigma is None:
            return "auto"
        return str(self.sigma) if str(self.sigma).endswith("%") else "constant"

    @property
    def plan(self) -> str:
        """`split`, as the other options imply it."""
        if self.by:
            return "rows"
        if self.is_experiment and not self.given.keys() & {
            "split",
            "group",
            "order",
            "time_ordered",
        }:
            return "rows"  # its runs are independent by design
        return "later" if self.time_ordered or self.order is not None else self.split

    @staticmethod
    def as_words(options: Mapping[str, Any]) -> list[str]:
        """Options of `fit` as the words of a command, for `shlex.join`.

        >>> Options.as_words({"inputs": ["a", "b"], "keep_outliers": True, "header": False})
        ['--inputs', 'a,b', '--keep-outliers', '--no-header']
        """
        words = []
        for name, value in options.items():
            value = _checked(name, value)
            if value is True:
                words.append(flag(name))
            elif value is False and _FIELDS[name].type is not bool:  # a plain switch is left out
                words.append(f"--no-{flag(name)[2:]}")
            elif value is not False and value is not None:
                for text in _written(name, value):
                    is_like_flag = text.startswith("-")
                    words += [f"{flag(name)}={text}"] if is_like_flag else [flag(name), text]
        return words

    @staticmethod
    def as_arguments(options: Mapping[str, Any]) -> list[str]:
        """Options of `fit` as the keyword arguments of a call.

        >>> Options.as_arguments({"inputs": ("a", "b"), "keep_outliers": True})
        ["inputs=['a', 'b']", 'keep_outliers=True']
        """
        arguments = []
        for name, value in options.items():
            if isinstance(value, tuple | list):
                is_lone = len(value) == 1 and _FIELDS[name].type != Lags  # a lone lag is a count
                value = value[0] if is_lone else list(value)
            arguments.append(f"{name}={value!r}")
        return arguments

    def command(self, data: str) -> str:
        """The shell command that repeats the fit on this file."""
        path = f"./{data}" if data.startswith("-") else data
        return shlex.join(["shallownet", "fit", path, *self.as_words(self.given)])

    def code(self, data: str | None) -> str:
        """The Python that repeats the fit on this file, or on a DataFrame named `table`."""
        arguments = ["table" if data is None else repr(data), *self.as_arguments(self.given)]
        call = ", ".join(arguments)
        if len(call) > 70:
            call = "".join(f"\n    {argument}," for argument in arguments) + "\n"
        return f"import shallownet as sn\n\nstudy = sn.fit({call})\n"

    def _refuse_wrong_values(self) -> None:
        """Now, or a comparison would go on without the family that they were meant for."""
        if not 0 <= self.random_state < 2**32:
            raise InputError("--seed must be from 0 to 4294967295.")
        if self.n_jobs == 0:
            raise InputError("--jobs can't be 0. Give a number of cores.")
        if not 0 < self.level < 1:
            raise InputError(f"--level must lie between 0 and 1, such as 0.95, not {self.level:g}.")
        for name, value in self.given.items():
            if name in _POSITIVE and (min(value) if isinstance(value, tuple) else value) <= 0:
                raise InputError(f"{flag(name)} must be above 0.")

    def _refuse_unused(self) -> None:
        """An option that would silently do nothing is a mistake."""
        if self.formula is not None:
            unused = dict.fromkeys(_NOT_WITH_FORMULA, "doesn't go with --formula")
            if self.by:
                testing = "split", "group", "order", "time_ordered"
                unused |= dict.fromkeys(testing, "is for testing, and --by holds no rows out")
            if self.sigma not in (None, "constant"):
                unused["weights"] = "doesn't go with --sigma: a known sigma sets the weights"
        else:
            unused = dict.fromkeys(_FORMULA_ONLY, "needs --formula")
            if self.noise == "constant" and self.sigma != "constant":
                unused["sigma"] = "needs --formula, unless it is constant or a percentage"
            elif self.dynamic:
                unused["sigma"] = "doesn't go with --dynamic"
            only = "mlp" if self.model == "auto" and self.loss == "huber" else self.model
            for name, (family, _) in FAMILY_OPTIONS.items():
                if only not in ("auto", family):
                    unused[name] = f"is for --model {family}, and this fit is of {only}"
            if self.families == ["equation"]:
                unsuited = {*FOR_AUTOFIT, "dynamic"} - {"smooth"}
                if self.task == "classification":
                    unsuited.add("task")
                unused |= dict.fromkeys(unsuited, "doesn't go with --model equation")
        if not self.dynamic:
            unused |= dict.fromkeys(_DYNAMIC_ONLY, "needs --dynamic")
        if self.dynamic or self.formula is not None:
            reason = "is for classes, which --formula and --dynamic don't fit"
            unused |= dict.fromkeys(("costs", "threshold", "recall"), reason)
        if self.curve:
            unused |= dict.fromkeys(_NOT_WITH_CURVE, "doesn't go with --curve")
            if self.model not in _CURVE_MODELS:
                unused["model"] = f"must be one of {', '.join(_CURVE_MODELS)} with --curve"
        overruled = {
            "rows": ["group", "order", "time_ordered"],
            "groups": ["order", "time_ordered"],
        }
        for name in overruled.get(self.split, ()):
            unused[name] = f"doesn't go with --split {self.split}"
        if self.order is not None:
            unused["time_ordered"] = "takes the order from the rows, and --order from a column"
        for name in self.given:
            if name in unused:
                raise InputError(f"{flag(name)} {unused[name]}.")


_FIELDS = {declared.name: declared for declared in fields(Options)}
_BY_FLAG = {_FIELDS[name].metadata["flag"] or name: name for name in _FIELDS}


def flag(name: str) -> str:
    """The option as the command line spells it: `--seed` for `random_state`."""
    return "--" + (_FIELDS[name].metadata["flag"] or name.replace("_", "-"))


def choices_of(kind: Any) -> list[str]:
    """The words that an annotation allows, if it is a Literal or has one among its parts."""
    if get_origin(kind) is Literal:
        return list(get_args(kind))
    return [choice for part in get_args(kind) for choice in choices_of(part)]


def _checked(name: str, value: Any) -> Any:
    kind = _FIELDS[name].type
    try:
        return _as(kind, value)
    except (TypeError, OverflowError):
        hint = f" {did_you_mean(str(value), choices_of(kind))}" if choices_of(kind) else ""
        if _FIELDS[name].metadata["section"] == CLASSES:
            hint = f" Give a number by class, such as {name}={{'fail': 0.9}}."
        raise InputError(f"{flag(name)} can't be {value!r:.60}.{hint}") from None


def _as(kind: Any, value: Any) -> Any:
    """The value as plain data of the annotated type, or TypeError."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        if NoneType in parts and (value is None or (float in parts and value in _OPEN_ENDS)):
            return None
        if str in parts and isinstance(value, str):
            return value
        return _as(parts[isinstance(value, Iterable) and tuple[int, ...] in parts], value)
    if origin is tuple:
        several = isinstance(value, Iterable) and not isinstance(value, str)
        return tuple(_as(parts[0], item) for item in (value if several else [value]))
    if origin is dict and isinstance(value, Mapping):
        return {_as(str, key): _as(parts[1], item) for key, item in value.items()}
    if origin is Literal and isinstance(value, str) and value.lower() in parts:
        return value.lower()
    if kind is str and isinstance(value, str | Real | os.PathLike):  # a column may be named 450
        return str(value)
    if kind is bool and isinstance(value, Integral) and value in (0, 1):
        return bool(value)
    numbers: Any = {int: Integral, float: Real}.get(kind, ())
    if isinstance(value, numbers) and math.isfinite(value):
        return kind(value)
    raise TypeError


def _written(name: str, value: Any) -> list[str]:
    """What follows the option on the command line, once for each time that it is given."""
    kind = _FIELDS[name].type
    if kind == Bounds:
        value = {
            key: ":".join("" if end is None else repr(end) for end in ends)
            for key, ends in value.items()
        }
    if isinstance(value, dict):
        pairs = [f"{key}={item}" for key, item in value.items()]
        return pairs if name == "units" else [",".join(pairs)]  # a column's name may hold commas
    if kind == Lags and isinstance(value, tuple) and len(value) < 2:
        return [f"{value[0]}," if value else ","]  # a lone number would be a count
    if kind in (tuple[int, ...], Lags) and isinstance(value, tuple):
        return [",".join(map(str, value))]
    if name == "inputs" and "," not in "".join(value):
        return [",".join(value)]
    return list(map(str, value if isinstance(value, tuple) else [value]))
