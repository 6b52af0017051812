"""How each of the textbook's activation functions is written, and what it can put out."""

import math
from typing import NamedTuple


class WrittenFunction(NamedTuple):
    """
    Attributes:
        phi: φ, with places for v and for −v.
        slope: φ′, with a place for y = φ(v).
        reach: the least and the greatest output.
        classes: the targets that stand for two classes, in an output unit.
    """

    phi: str
    slope: str
    reach: tuple[float, float]
    classes: tuple[float, float]


ACTIVATIONS = {
    "logistic": WrittenFunction("1/(1 + exp({minus_v}))", "{y}×(1 − {y})", (0, 1), (0, 1)),
    "tanh": WrittenFunction("tanh({v})", "1 − {y}²", (-1, 1), (-1, 1)),
    "relu": WrittenFunction("max(0, {v})", "1 if {y} > 0, else 0", (0, math.inf), (0, 1)),
    "identity": WrittenFunction("{v}", "1", (-math.inf, math.inf), (-1, 1)),
}
