"""Scales on which a target's noise may be more even, and its curve simpler."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from shallownet.arrays import Array
from shallownet.functions import Activation, Power, Scale, Stage


class Transform(NamedTuple):
    """z = forward(y) with its slope, the stages from z back to y, and the values it can take."""

    forward: Callable[[Array], Array]
    slope: Callable[[Array], Array]
    back: tuple[Stage, ...]
    takes: Callable[[Array], Array]
    domain: str


TRANSFORMS = {
    "none": Transform(lambda y: y, np.ones_like, (), np.isfinite, "finite"),
    "log": Transform(np.log, np.reciprocal, (Activation("exp"),), lambda y: y > 0, "above 0"),
    "sqrt": Transform(
        np.sqrt,
        lambda y: 0.5 / np.sqrt(np.maximum(y, y[y > 0].min(initial=np.inf) / 4)),
        (Activation("relu"), Power(2)),
        lambda y: y >= 0,
        "0 or more",
    ),
    "logit": Transform(
        lambda y: np.log(y / (1 - y)),
        lambda y: 1 / (y * (1 - y)),
        (Activation("logistic"),),
        lambda y: (y > 0) & (y < 1),
        "between 0 and 1",
    ),
}
_SKEWED = 0.5
_PILE = 0.15  # of the rows
_FEWEST_IN_A_PILE = 10
_FEWEST_VALUES = 8  # with fewer, each of them is common


def worth_trying(y: Array) -> list[str]:
    """The transforms that suit an (n, 1) target which crowds against 0, or against 0 and 1."""
    if y.shape[1] > 1 or y.min() < 0 or len(np.unique(y)) < 10:
        return []
    if y.min() > 0 and 0.9 < y.max() < 1:
        return ["logit"]
    z = (y - y.mean()) / np.ptp(y)
    if np.mean(z**3) < _SKEWED * z.std() ** 3 or y.max() < 3 * y.min():
        return []
    return ["log" if y.min() > 0 else "sqrt"]


def within_piles(y: Array) -> tuple[Stage, ...]:
    """Stages that hold predictions within the ends at which an (n, 1) target piles up, as a
    saturated sensor's does. There are none if it has no such end."""
    low, high, zero = float(y.min()), float(y.max()), np.zeros(1)
    if y.shape[1] > 1 or len(np.unique(y)) < _FEWEST_VALUES:
        return ()
    stages: list[Stage] = []
    for end, side in (low, 1.0), (high, -1.0):
        if np.sum(y == end) >= max(_PILE * len(y), _FEWEST_IN_A_PILE):
            inward = Scale(zero + end, zero + side, zero)
            stages += [inward, Activation("relu"), Scale(zero, zero + side, zero + end)]
    return tuple(stages)


def misfit(name: str, y: Array, predictions: Array) -> float:
    """Box and Cox's −log likelihood a row, of errors that are even on this scale."""
    forward, slope = TRANSFORMS[name][:2]
    errors = forward(y) - forward(np.clip(predictions, y.min(), y.max()))
    return float(np.log(np.abs(errors).mean() + 1e-300) - np.log(slope(y)).mean())


def to_the_mean(name: str, y: Array, medians: Array, weights: Array) -> Scale | None:
    """Transformed back, a fit gives the median. This is Snowdon's factor to the mean."""
    if name not in ("log", "sqrt"):
        return None
    factor = weights @ y / np.maximum(weights @ np.minimum(medians, 2 * y.max(axis=0)), 1e-300)
    return Scale(0 * factor, factor, 0 * factor)
