"""Whether a run has converged, diverged or given up, and the evidence for saying so."""

from collections.abc import Callable

import numpy as np

from shallownet import textbook
from shallownet.app.playground.learners import (
    RBF,
    Gate,
    Learner,
    NetworkLearner,
    PerceptronLearner,
)
from shallownet.app.playground.moves import number

# A fixed rate never brings E quite to its least value, nor a logistic unit to 0 or 1.
_NEAR_LEAST = 0.01  # of the least possible E
_NEAR_TARGET = 0.05  # of the span of the targets
_ROUNDING = 1e-12  # of Σd²: an E below this is an exact fit
_SETTLED = 0.001  # a smaller relative change of E in a run's second half is a standstill
_BLOWN_UP = 100  # times the first E, or that of outputs of 0: far beyond any jitter
_PROBES = 8  # steps of the last epoch that must agree, so that one lucky step doesn't count


def outcome(learner: Learner, step: int) -> str:
    """A sentence on the run after so many steps, or none while it is still under way."""
    n = min(step, len(learner.steps))
    ended = learner.ended and n == len(learner.steps)
    if n and learner.steps[n - 1].diverged:
        return "It diverged and overflowed."
    if isinstance(learner, PerceptronLearner):
        return _of_perceptron(learner, n) if ended else ""
    if "eta" not in learner.arguments():
        return "Solved by least squares." if ended else ""
    if not n or not isinstance(learner.steps[n - 1], textbook.DeltaStep | textbook.NetworkStep):
        return ""
    if isinstance(learner, NetworkLearner):
        converged, gave_up = _of_network(learner, n), _trend
    else:
        converged, gave_up = _of_linear_unit(learner, n), _shortfall
    if converged or not ended:
        return converged
    at_first = max(learner.cost(0), float(learner.d @ learner.d) / 2)
    if not learner.cost(n) <= _BLOWN_UP * at_first:
        return f"It diverged: E has grown to {number(learner.cost(n), 3)}."
    return f"Gave up at E = {number(learner.cost(n), 3)}, {gave_up(learner, n)}."


def _of_perceptron(learner: PerceptronLearner, n: int) -> str:
    wrong = learner.wrong(n).sum()
    if isinstance(learner, Gate):
        return f"Not this gate: {wrong} of 4 rows wrong." if wrong else "Every row is right."
    if wrong:
        return f"Gave up with {wrong} of {len(learner.X)} wrong."
    return "Converged: no point is wrong."


def _for_an_epoch(learner: Learner, n: int, holds: Callable[[int], bool]) -> bool:
    stride = max(learner.epoch // _PROBES, 1)
    return all(holds(step) for step in range(n, max(n - learner.epoch, 0), -stride))


def _of_network(learner: NetworkLearner, n: int) -> str:
    tolerance = _NEAR_TARGET * np.ptp(learner.levels)
    if _for_an_epoch(learner, n, lambda step: abs(learner.errors(step)).max() <= tolerance):
        return f"Converged: every output is within {number(tolerance, 2)} of its target."
    return ""


def _trend(learner: Learner, n: int) -> str:
    halfway = n - n // 2 // learner.epoch * learner.epoch
    fall = learner.cost(halfway) - learner.cost(n)
    if abs(fall) <= _SETTLED * learner.cost(n):
        return "where it is stuck"
    return "still falling" if fall > 0 else "no longer falling"


def _least_cost(learner: Learner, n: int) -> float:
    """The E of least squares, on the inputs that the output unit has."""
    inputs = learner.X
    if isinstance(learner, RBF):
        centers, sigma = learner.weights(n)[0]
        inputs = textbook.gaussians(inputs, centers.T, sigma)
    design = np.column_stack([inputs, np.ones(len(inputs))])
    e = learner.d - design @ np.linalg.lstsq(design, learner.d)[0]
    return float(e @ e / 2)


def _of_linear_unit(learner: Learner, n: int) -> str:
    exact = _ROUNDING * (learner.d @ learner.d)
    enough = (1 + _NEAR_LEAST) * _least_cost(learner, n) + exact
    if _for_an_epoch(learner, n, lambda step: learner.cost(step) <= enough):
        return f"Converged: E is within {_NEAR_LEAST:.0%} of the least possible."
    return ""


def _shortfall(learner: Learner, n: int) -> str:
    return f"where {number(_least_cost(learner, n), 3)} is possible"
