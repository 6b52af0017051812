"""Why a rule behaves as it does: its bounds, its error surface, its bias and variance."""

import inspect
from functools import lru_cache
from typing import Any

import numpy as np

import shallownet as sn
from shallownet import logic
from shallownet.app.playground import views
from shallownet.app.playground.canvas import Canvas, Window, key
from shallownet.app.playground.learners import flat
from shallownet.app.playground.moves import number
from shallownet.app.playground.points import true_wave
from shallownet.app.playground.session import Session
from shallownet.app.playground.settings import DEGREE
from shallownet.arrays import Array

_PATH_STEPS = 400  # the latest steps drawn on the error surface
_FITS_DRAWN = 20


def separability(session: Session) -> logic.Separability | None:
    learner = session.learner
    return logic.separability(learner.X, learner.d) if np.ptp(learner.d) else None


def margin_plane(session: Session) -> str:
    learner, window = session.learner, session.window
    canvas, caption = views.plane_canvas(session, learner), [views.score(session, learner)]
    best = session.remembered(separability)
    if best and best.weights is not None:
        values = window.grid() @ best.weights[:2] + best.weights[2]
        canvas.contours(values, [-best.margin, best.margin], "green dashed")
        caption.append(key("green dashed", f"the best margin, γ = {number(best.margin, 3)}"))
    weights = flat(learner.weights(session.step))
    w, b, middle = weights[:2], weights[2], (window.low + window.high) / 2
    if 0 < (length := np.linalg.norm(w)) < np.inf:
        foot = middle - (middle @ w + b) / length**2 * w
        canvas.arrow(foot, w, 20 + 60 * length / (1 + length), "w")
    return canvas.html(*caption)


def norm_bounds(session: Session, k: Array) -> tuple[Array | None, Array]:
    """On ‖w‖ after k corrections, each of 2η·x, with the bias among the weights.

    A correction adds at least 2ηγ to w along the best direction, and at most (2ηR)² to ‖w‖².
    """
    start, size = flat(session.learner.start), 2 * session.settings["eta"]
    radius = np.sqrt(np.sum(session.learner.X**2, axis=1).max() + 1)
    upper = np.sqrt(start @ start + k * (size * radius) ** 2)
    best = session.remembered(separability)
    if best is None or best.weights is None:
        return None, upper
    return start @ best.weights + k * size * best.margin, upper


def corrected_norms(session: Session) -> Array:
    learner = session.learner
    made = [np.append(each.w_new, each.b_new) for each in learner.steps[: session.step] if each.e]
    return np.asarray(np.linalg.norm([flat(learner.start), *made], axis=1))


def _bounds_canvas(session: Session, norms: Array, reach: float) -> Canvas:
    k = np.linspace(0, np.sqrt(max(reach, 1.1 * len(norms), 10)), 100) ** 2
    lower, upper = norm_bounds(session, k)
    top = 1.05 * np.nan_to_num(upper[-1])
    canvas = Canvas(Window.of((0, k[-1]), (0, top)), "corrections k", "‖w‖")
    canvas.line(k, upper, "minus")
    if lower is not None:
        canvas.line(k, lower, "green")
    drawn = slice(None, None, 1 + len(norms) // _PATH_STEPS)
    canvas.line(np.arange(len(norms))[drawn], norms[drawn], "plus bold")
    canvas.dots([len(norms) - 1, norms[-1]], "point plus", 3.5)
    return canvas


def bounds(session: Session) -> str:
    norms = corrected_norms(session)
    return _bounds_canvas(session, norms, 0).html(
        key("minus", "at most 2ηR√k"),
        key("green", "at least 2ηγk"),
        "(both shifted by the starting weights)" if flat(session.learner.start).any() else "",
        key("plus", f"‖w‖ = {number(norms[-1], 3)} at k = {len(norms) - 1}"),
    )


def crossing(session: Session) -> str:
    """The same bounds, out to where they contradict each other."""
    k, reach = np.geomspace(1, 1e15, 5000), 0.0
    lower, upper = norm_bounds(session, k)
    caption = "No line parts two classes here, so there is no lower bound to force an end."
    if lower is not None and (best := session.remembered(separability)):
        reach = k[lower <= upper].max(initial=1)
        where = f"about {number(reach, 2)}"
        if not flat(session.learner.start).any():
            where = f"R²/γ² = {number(best.mistake_bound, 3)}"
        caption = f"No ‖w‖ obeys both bounds past k = {where}, so the corrections end before."
    return _bounds_canvas(session, corrected_norms(session), 1.15 * reach).html(caption)


def separability_code(session: Session) -> str:
    return "print(sn.logic.separability(X, d))" if np.ptp(session.learner.d) else ""


def _design(session: Session) -> Array:
    return np.column_stack([session.learner.X, np.ones(len(session.points))])


def rate_limit(session: Session) -> tuple[Array, float]:
    """The curvatures of E, and the rate above which batch descent diverges: 2(1 + α)/λmax."""
    curvatures = np.linalg.eigvalsh(_design(session).T @ _design(session))
    return curvatures, 2 * (1 + session.settings["momentum"]) / curvatures[-1]


def _bowl(session: Session) -> Canvas:
    design, d = _design(session), session.learner.d
    best = np.linalg.lstsq(design, d)[0]
    radius = max(abs(flat(session.learner.start) - best).max(), 1)
    canvas = Canvas(Window.around(best + radius * np.array([[-1], [1]]), square=True), "w", "b")
    rise = np.linalg.norm((canvas.window.grid() - best) @ design.T, axis=1)  # √(2(E − E least))
    canvas.contours(rise, np.linspace(0, rise.max(), 14)[1:], "faint")
    canvas.dots(best, "line green bold", 5)
    return canvas


def surface(session: Session) -> str:
    bowl, learner, n = session.remembered(_bowl), session.learner, session.step
    canvas = Canvas(bowl.window, *bowl.labels)
    steps = learner.steps[:n]
    early = steps[: -_PATH_STEPS : 1 + n // _PATH_STEPS]
    drawn = [(each.w_new[0], each.b_new) for each in early + steps[-_PATH_STEPS:]]
    path = np.vstack([flat(learner.start), np.reshape(drawn, (-1, 2))])
    canvas.parts += bowl.parts
    canvas.line(path[:, 0], path[:, 1], "minus")
    canvas.dots(path[-1], "point minus")
    (least, most), limit = rate_limit(session)
    caption = f"Curvatures λ = {number(least, 3)} and {number(most, 3)}. "
    if session.settings["batch"]:
        side = "below" if session.settings["eta"] < limit else "<b>above</b>"
        caption += f"η is {side} the limit 2(1 + α)/λmax = {number(limit, 3)}."
    else:
        safe = 2 / np.sum(_design(session) ** 2, axis=1).max()
        caption += f"With α = 0, a step lowers its point's error if η &lt; {number(safe, 3)}."
    return canvas.html(key("dot green", "least squares"), caption)


def curvature_code(_: Session) -> str:
    return (
        "design = np.column_stack([X, np.ones(len(X))])\n"
        'print("curvatures", np.linalg.eigvalsh(design.T @ design))'
    )


def refitted(x: Array, degree: int, penalty: float, noise: float) -> tuple[Array, Array]:
    """A grid, and on it the fits to 50 samples that share these x and differ in their noise."""
    x = np.ravel(x)[:, None]
    draws = np.random.default_rng(0).normal(0, noise, (len(x), 25))
    samples = true_wave(x) + np.hstack([draws, -draws])  # in ± pairs, so their mean is exact
    grid = np.linspace(x.min(), x.max(), 100)[:, None]
    return grid, sn.LeastSquares(degree, penalty).fit(x, samples).predict(grid)


def bias_and_variance(grid: Array, fits: Array) -> tuple[float, float]:
    bias = fits.mean(axis=1) - true_wave(grid[:, 0])
    return float(np.mean(bias**2)), float(fits.var(axis=1).mean())


@lru_cache(maxsize=4)
def _by_degree(x: tuple[float, ...], penalty: float, noise: float) -> list[tuple[Array, Array]]:
    return [refitted(np.array(x), degree, penalty, noise) for degree in DEGREE.choices]


def by_degree(session: Session) -> list[tuple[Array, Array]]:
    settings = session.settings
    return _by_degree(tuple(session.points[:, 0]), settings["penalty"], settings["noise"])


def errors(session: Session) -> tuple[float, float]:
    """Mean squared, on the points and on new ones from the same source."""
    learner = session.learner
    grid = np.linspace(learner.X.min(), learner.X.max(), 100)
    missed = learner.output(learner.weights(session.step), grid[:, None]) - true_wave(grid)
    on_new = np.mean(missed**2) + session.settings["noise"] ** 2
    return 2 * learner.cost(session.step) / len(learner.X), float(on_new)


def one_fit(session: Session) -> str:
    canvas, xs = views.curve_canvas(session), session.window.xs()
    canvas.line(xs, true_wave(xs), "green dashed")
    own, new = (number(each, 3) for each in errors(session))
    return canvas.html(
        key("plus", "fit"),
        key("green dashed", "truth, sin πx"),
        f"Mean squared error: <b>{own}</b> on these points, <b>{new}</b> on new ones.",
        "" if session.state.points is None else "New ones still come from sin πx.",
    )


def many_fits(session: Session) -> str:
    grid, fits = by_degree(session)[session.settings["degree"]]
    canvas = Canvas(session.window, "x", "y")
    for fit in fits.T[:_FITS_DRAWN]:
        canvas.line(grid, fit, "faint")
    canvas.line(grid, fits.mean(axis=1), "minus bold")
    canvas.line(grid, true_wave(grid), "green dashed")
    legend = key("faint", "fits"), key("minus", "their mean"), key("green dashed", "truth")
    return canvas.html(*legend, "The mean's miss is the bias, and the spread is the variance.")


def trade_off(session: Session) -> str:
    degree, degrees = session.settings["degree"], DEGREE.choices
    bias, variance = np.transpose([bias_and_variance(*each) for each in by_degree(session)])
    total = bias + variance + session.settings["noise"] ** 2
    curves = views.logarithm([bias, variance, total], floor=1e-4)
    canvas = views.log_canvas((0, degrees[-1]), curves, "degree", "mean squared error")
    canvas.line([degree, degree], [canvas.window.low[1], canvas.window.high[1]], "faint dashed")
    for values, style in zip(curves, ("minus", "plus", "ink bold"), strict=True):
        canvas.line(degrees, values, style)
    return canvas.html(
        key("minus", f"bias² {number(bias[degree], 3)}"),
        key("plus", f"variance {number(variance[degree], 3)}"),
        key("ink", f"both and the noise {number(total[degree], 3)}"),
    )


def trade_off_code(session: Session) -> str:
    degree, penalty, noise = (session.settings[key] for key in ("degree", "penalty", "noise"))
    used: list[Any] = [true_wave, refitted, bias_and_variance]
    functions = "\n\n".join(map(inspect.getsource, used))
    return (
        "grid = np.linspace(np.min(X), np.max(X), 100)\n"
        "missed = np.polynomial.polynomial.polyval(grid, coefficients) - np.sin(np.pi * grid)\n"
        f'print("on new points", np.mean(missed**2) + {noise}**2)\n\n'
        f"Array = np.ndarray\n\n\n{functions}\n\n"
        f'print("bias², variance", bias_and_variance(*refitted(X, {degree}, {penalty}, {noise})))'
    )
