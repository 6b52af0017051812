"""What a lesson lets a student change, and the bounds on it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

from shallownet.app import typed
from shallownet.app.playground.activations import ACTIVATIONS
from shallownet.errors import InputError, did_you_mean


def bounded(text: str, name: str, low: float, high: float, whole: bool = False) -> Any:
    """The number in a link or a box."""
    with suppress(InputError):
        value = typed.number(text)
        if low <= value <= high and (value.is_integer() or not whole):
            return int(value) if whole else value
    kind = "a whole number" if whole else "a number"
    raise InputError(f"{name} must be {kind} from {low:g} to {high:g}, not {text[:30]!r}.")


@dataclass(frozen=True)
class Setting:
    """A switch, a menu or a slider. A box or a link may give a number between a slider's stops.

    `renews` names what is drawn afresh when it changes, in place of the student's own. `limits`
    bound a typed number, where it may lie beyond the slider's ends.
    """

    key: str
    label: str
    default: Any
    choices: tuple[Any, ...] = (False, True)
    renews: Literal["points", "weights"] | None = None
    limits: tuple[float, float] | None = None

    def at(self, default: Any) -> "Setting":
        return replace(self, default=default)

    def parse(self, text: str, name: str | None = None) -> Any:
        """The value in a link or a box. An error calls the setting `name`, or by its key."""
        first, last = self.limits or (self.choices[0], self.choices[-1])
        if not isinstance(first, str):
            return type(first)(bounded(text, name or self.key, first, last, isinstance(first, int)))
        if text not in self.choices:
            raise InputError(
                f"Unknown {self.key} {text[:30]!r}. {did_you_mean(text, self.choices)}"
            )
        return text


def _ladder(low: int, high: int, rungs: tuple[float, ...]) -> tuple[float, ...]:
    """Round numbers from 10^low to 10^high."""
    return (*(float(f"{rung}e{power}") for power in range(low, high) for rung in rungs), 10.0**high)


def _tenths(low: int, high: int) -> tuple[float, ...]:
    return tuple(each / 10 for each in range(low, high + 1))


_FINE = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9)
_RATES = (1e-15, 1000.0)  # the largest coordinates allowed need a rate near the least

ETA = Setting("eta", "Learning rate η", 0.1, _ladder(-3, 1, _FINE), limits=_RATES)
MOMENTUM = Setting("momentum", "Momentum α", 0.0, (*_tenths(0, 9), 0.95, 0.99))
BATCH = Setting("batch", "Batch: one update an epoch", False)
ACTIVATION = Setting("activation", "Hidden φ", "tanh", tuple(ACTIVATIONS))
OUTPUT = Setting("output", "Output φ", "auto", ("auto", *ACTIVATIONS))
HIDDEN = Setting("hidden", "Units in a hidden layer", 2, tuple(range(1, 9)), "weights")
LAYERS = Setting("layers", "Hidden layers", 1, (1, 2, 3), "weights")
SEED = Setting("seed", "Draw of starting weights", 0, tuple(range(31)), "weights")

CENTERS = Setting("centers", "Centers K", 5, tuple(range(2, 11)), "weights")
SIGMA = Setting("sigma", "Starting width σ", 0.1, _ladder(-2, 1, _FINE), "weights")
K_MEANS = Setting("kmeans", "Move the centers by K-means", True)
WIDTH_RULE = Setting("spread", "Set the widths from their spread", True)
SOLVER = Setting("solver", "Output weights by", "least squares", ("least squares", "LMS"))

DEGREE = Setting("degree", "Degree", 3, tuple(range(13)), "weights")
PENALTY = Setting("penalty", "Penalty", 0.0, (0.0, *_ladder(-6, 1, (1, 3))))

GATE = Setting("gate", "Gate to build", "AND", ("AND", "OR", "NAND", "NOR", "XOR"), "points")
SIZE = Setting("size", "Sample size", 20, (4, 6, 8, 10, 12, 15, 20, 30, 50, 100, 200), "points")
SAMPLE = Setting("sample", "Draw of points", 0, tuple(range(31)), "points")
GAP = Setting("gap", "Gap between the classes", 0.4, _tenths(-6, 10), "points")
NOISE = Setting("noise", "Noise", 0.2, _tenths(0, 10), "points")
OFFSET = Setting("offset", "Mean of x", 0.8, _tenths(0, 20), "points")

# What a learner uses where its lesson offers no choice.
DEFAULTS = {each.key: each.default for each in tuple(vars().values()) if isinstance(each, Setting)}
