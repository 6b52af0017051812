"""Pictures of the points and of what a learner makes of them."""

import numpy as np

from shallownet import logic, textbook
from shallownet.app.playground.activations import ACTIVATIONS
from shallownet.app.playground.canvas import Canvas, Window, key, tag
from shallownet.app.playground.learners import RBF, Learner, NetworkLearner, PerceptronLearner, flat
from shallownet.app.playground.moves import number
from shallownet.app.playground.outcome import outcome
from shallownet.app.playground.session import Session
from shallownet.arrays import Array

_COATS = (0, 1 / 3, 2 / 3)  # of the way from the threshold to a class's target
_CURVE_POINTS = 120
_CROWD = 50  # more points than this are drawn smaller
_LABELLED = 12  # so many points have room for their typed targets


def regions(canvas: Canvas, learner: Learner, outputs: Array) -> None:
    sureness = (outputs - learner.threshold) / (learner.levels[1] - learner.threshold)
    if np.ptp(np.nan_to_num(sureness)) == 0:
        return
    coats = (0, 0) if isinstance(learner, PerceptronLearner) else _COATS
    canvas.shade(sureness, coats, "plus")
    canvas.shade(-sureness, coats, "minus")
    canvas.contours(sureness, [0.0], "ink")


def mark_points(canvas: Canvas, session: Session, places: Array) -> None:
    radius = 4.5 if len(places) <= _CROWD else 3.5
    if session.lesson.classes:
        upper = session.learner.upper
        canvas.dots(places[upper], "point plus", radius)
        canvas.dots(places[~upper], "point minus", radius, square=True)
    else:
        canvas.dots(places, "point ink", radius - 1)
    if session.row is not None:
        canvas.dots(places[session.row], "line accent bold", 10)


def plane_canvas(session: Session, learner: Learner) -> Canvas:
    canvas, weights = Canvas(session.window, "x1", "x2"), learner.weights(session.step)
    regions(canvas, learner, learner.output(weights, session.window.grid()))
    if isinstance(learner, RBF):
        centers, sigma = weights[0]
        angles = np.linspace(0, 2 * np.pi, 25)
        for (x, y), radius in zip(centers.T, sigma, strict=True):
            canvas.line(x + radius * np.cos(angles), y + radius * np.sin(angles), "faint")
        canvas.dots(centers.T, "line ink", 2)
    mark_points(canvas, session, learner.X)
    if session.state.typed and len(learner.X) <= _LABELLED:
        for point, target in zip(learner.X, learner.d, strict=True):
            canvas.label(point, number(target, 3))
    return canvas


def score(session: Session, learner: Learner) -> str:
    low, high = learner.levels
    if np.isin(learner.d, learner.levels).all():
        sides = f"d = {number(high)}", f"d = {number(low)}"
        result = f"{learner.wrong(session.step).sum()} of {len(learner.X)} wrong."
    else:
        sides = f"d > {number(learner.threshold)}", f"d ≤ {number(learner.threshold)}"
        result = f"Largest |e| = {number(abs(learner.errors(session.step)).max(), 3)}."
    legend = f"{key('dot plus', sides[0])} {key('box minus', sides[1])} {tag('b', '', result)}"
    return f"{legend} {_out_of_reach(learner)}"


def _out_of_reach(learner: Learner) -> str:
    if not isinstance(learner, NetworkLearner):
        return ""
    name = learner.units["output"]
    beyond = learner.d[learner.d != learner.d.clip(*ACTIVATIONS[name].reach)]
    if not beyond.size:
        return ""
    return f"A {name} output can't reach {number(beyond[0])}: set Output φ to identity."


def plane(session: Session) -> str:
    return plane_canvas(session, session.learner).html(score(session, session.learner))


def rival(session: Session, index: int) -> str:
    """The plane of one of several learners, each of which ends in its own way."""
    learner = session.learners[index]
    caption = score(session, learner), outcome(learner, session.step)
    return plane_canvas(session, learner).html(*caption)


def hidden_space(session: Session) -> str:
    """The points as the output unit sees them, over the image of a grid on the inputs."""
    learner = session.learner
    assert isinstance(learner, NetworkLearner)
    weights, window = learner.weights(session.step), session.window

    def hidden(X: Array) -> Array:
        return np.nan_to_num(textbook.forward(X, weights, **learner.units)[1][0]).clip(-1e9, 1e9)

    places = hidden(learner.X)
    low = -1 if learner.units["activation"] == "tanh" else 0
    space = Window.around(np.vstack([places, [low, low], [1, 1]]), square=True, margin=1.15)
    canvas = Canvas(space, "output of h1", "output of h2")
    outputs = textbook.forward(space.grid(), weights[1:], learner.units["output"])[1][0]
    regions(canvas, learner, outputs[:, 0])
    mesh = hidden(window.grid()).reshape(round(len(window.grid()) ** 0.5), -1, 2)
    for thread in (*mesh[2::6], *mesh.transpose(1, 0, 2)[2::6]):
        canvas.line(thread[:, 0], thread[:, 1], "faint")
    mark_points(canvas, session, places)
    return canvas.html("The hidden units bend the plane, and the output unit draws one line.")


def curve_canvas(session: Session) -> Canvas:
    canvas, xs, learner = (
        Canvas(session.window, "x", "d and y"),
        session.window.xs(),
        session.learner,
    )
    canvas.line(xs, learner.output(learner.weights(session.step), xs), "plus bold")
    mark_points(canvas, session, session.points)
    return canvas


def curve(session: Session) -> str:
    cost = f"E = ½Σe² = {number(session.learner.cost(session.step))}"
    return curve_canvas(session).html(key("plus", "output y"), cost)


def bumps(session: Session) -> str:
    """Each Gaussian times its weight. With the bias they add up to the output."""
    (centers, sigma), (w, _) = session.learner.weights(session.step)
    xs, window = session.window.xs(), session.window
    phi = textbook.gaussians(xs, centers.T, sigma)
    tallest = 1.1 * np.nan_to_num(abs(w)).clip(1, 1e9).max()
    canvas = Canvas(
        Window.of((window.low[0], window.high[0]), (-tallest, tallest)), "x", "φ and w·φ"
    )
    for each, weight in zip(phi.T, w[:, 0], strict=True):
        canvas.line(xs, each, "faint")
        canvas.line(xs, weight * each, "plus" if weight >= 0 else "minus")
    canvas.dots(np.column_stack([centers[0], 0 * centers[0]]), "point accent", 4)
    return canvas.html(key("dot accent", "centers"), key("faint", "φ"), key("plus", "w·φ"))


def log_canvas(x: tuple[float, float], values: Array, x_label: str, y_label: str) -> Canvas:
    """For values that are logarithms already."""
    low, high = np.floor(values.min()), np.ceil(values.max())
    return Canvas(Window.of(x, (low, max(high, low + 1))), x_label, y_label, log=True)


def logarithm(values: object, floor: float = 1e-12) -> Array:
    finite = np.nan_to_num(np.asarray(values, float), nan=1e300)
    return np.asarray(np.log10(finite.clip(floor, 1e300)))


def learning_curve(session: Session) -> str:
    learner, n = session.learner, session.step
    # Whole epochs in powers of two, so that the points already drawn stay where they are.
    stride = 1 if n <= _CURVE_POINTS else learner.epoch
    while n > stride * _CURVE_POINTS:
        stride *= 2
    steps, span = [*range(0, n, stride), n], (0, max(1.05 * n, 10))
    if isinstance(learner, PerceptronLearner):
        values = np.array([learner.wrong(each).sum() for each in steps])
        canvas = Canvas(Window.of(span, (0, len(learner.X))), "step", "points wrong")
        caption = f"{values[-1]} wrong"
    else:
        values = logarithm([learner.cost(each) for each in steps])
        canvas = log_canvas(span, values, "step", "E")
        caption = f"E = ½Σe² over all points = {number(learner.cost(n))}"
    canvas.line(steps, values, "plus bold")
    canvas.dots([n, values[-1]], "point plus", 3)
    return canvas.html(caption)


def truth_table(session: Session) -> str:
    learner = session.learner
    *w, b = flat(learner.start)
    v, y = learner.output(learner.start, learner.X), logic.unit(w, b).predict(learner.X)
    rows = [tag("tr", "", "".join(tag("th", "", each) for each in ("x1", "x2", "v", "y", "d", "")))]
    for row, values in enumerate(np.column_stack([learner.X, v, y, learner.d])):
        cells = [*map(number, values), "right" if values[3] == values[4] else "<b>wrong</b>"]
        style = "current" if row == session.row else ""
        rows.append(tag("tr", style, "".join(tag("td", "", each) for each in cells)))
    return tag("table", "truth", "".join(rows)) + tag("p", "caption", "+1 is true, and −1 false.")
