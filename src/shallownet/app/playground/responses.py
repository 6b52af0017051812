"""What each hidden unit responds to: its output over the inputs' plane, as a small picture."""

import math

import numpy as np

from shallownet import textbook
from shallownet.app.playground.canvas import SIZE, Canvas, key, picture, text
from shallownet.app.playground.learners import NetworkLearner
from shallownet.app.playground.session import Session

_CELLS = 16  # along each side of a tile, which is too small to show more
_COATS = np.array([0.125, 0.375, 0.625, 0.875])  # of the greatest output
_LABEL = 16  # pixels above a tile, for the unit's name
_GAP = 6  # pixels between tiles
_FEW_TILES = 6  # are large enough to show the points too
_FEW_POINTS = 20  # leave the colors in view
_HUGE = 1e100  # where the outputs of a diverging run are cut off


def _columns(count: int, per_layer: int) -> int:
    """For the largest tiles. Several layers start a row each."""
    choices = [k for k in range(1, per_layer + 1) if count == per_layer or per_layer % k == 0]
    return max(choices, key=lambda columns: _side(count, columns))


def _side(count: int, columns: int) -> float:
    return float(min(SIZE[0] / columns, SIZE[1] / math.ceil(count / columns) - _LABEL) - _GAP)


def responses(session: Session) -> str:
    learner = next(each for each in session.learners if isinstance(each, NetworkLearner))
    layers, activation = learner.names()[1:-1], learner.units["activation"]
    names = [name for layer in layers for name in layer]
    grid, hidden = session.window.grid(_CELLS), learner.weights(session.step)[:-1]
    v, y = (np.hstack(signals).T for signals in textbook.forward(grid, hidden, activation))
    y = np.nan_to_num(y).clip(-_HUGE, _HUGE)
    greatest = 1.0 if activation in ("logistic", "tanh") else abs(y).max() or 1.0
    columns = _columns(len(names), len(layers[0]))
    side, rows = _side(len(names), columns), math.ceil(len(names) / columns)
    cell = np.array([side + _GAP, side + _GAP + _LABEL])
    corner, parts = (SIZE - cell * [columns, rows] + _GAP) / 2, []
    for k, name in enumerate(names):
        canvas = Canvas(session.window, "x1", "x2")
        canvas.shade(y[k], greatest * _COATS, "plus strong")
        if y[k].min() < 0:
            canvas.shade(-y[k], greatest * _COATS, "minus strong")
        canvas.contours(v[k], [0.0], "ink")
        if len(names) <= _FEW_TILES and len(learner.X) <= _FEW_POINTS:
            canvas.dots(learner.X[learner.upper], "point ink", 8)
            canvas.dots(learner.X[~learner.upper], "line ink", 8, square=True)
        left, top = corner + cell * [k % columns, k // columns]
        parts.append(text(left + side / 2, top + _LABEL / 2, name, "small"))
        parts.append(canvas.tile(left, top + _LABEL, side))
    legend = [key("box plus", "y > 0"), key("ink", "v = 0")]
    if y.min() < 0:
        legend.insert(1, key("box minus", "y < 0"))
    about = "Each unit's output over the inputs' plane"
    return picture(parts, about, *legend, f"{about}.")
