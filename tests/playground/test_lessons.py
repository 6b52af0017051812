"""Each lesson's answer is true of the states that it links to, and its equations add up."""

import math
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.path import Path
from sklearn.linear_model import Ridge

from shallownet import logic
from shallownet.app.playground import diagram, theory
from shallownet.app.playground.activations import ACTIVATIONS
from shallownet.app.playground.learners import flat
from shallownet.app.playground.lessons import LESSONS
from shallownet.app.playground.responses import responses


@pytest.fixture
def answers(opened):
    return lambda key: [opened(f"{key}?{query}") for query in LESSONS[key].shown.values()]


def wrong(session):
    return [int(each.wrong(session.step).sum()) for each in session.learners]


def cost(session):
    return session.learner.cost(session.step)


def calculated(text, **values):
    symbols = str.maketrans({"−": "-", "×": "*", "[": "(", "]": ")", "²": "**2", "√": "sqrt"})
    return eval(text.translate(symbols).replace(", else", " else"), vars(math) | values)


def test_one_bias_turns_or_into_and(answers, opened):
    assert wrong(opened("gates?gate=OR")) == [0] != wrong(opened("gates"))
    assert [wrong(each) for each in answers("gates")] == [[0], [1]]


def test_a_narrow_gap_takes_more_corrections_whatever_the_rate(answers, opened):
    wide, narrow, overlapping = answers("perceptron")
    count = [len(theory.corrected_norms(each)) for each in (wide, narrow)]
    assert wide.finished and narrow.finished and count[0] < count[1]
    assert len(theory.corrected_norms(opened("perceptron?gap=0&step=8000&eta=4"))) == count[1]
    assert not overlapping.finished and "no lower bound" in theory.crossing(overlapping)


@pytest.mark.parametrize("query", ["gap=0", "gap=0.1&eta=0.07&w.perceptron=-3_1_2", "sample=5"])
def test_the_weights_stay_between_their_bounds(opened, query):
    session = opened(f"perceptron?step=8000&{query}")
    norms = theory.corrected_norms(session)
    lower, upper = theory.norm_bounds(session, np.arange(len(norms)))
    assert len(norms) > 2 and (lower <= norms + 1e-12).all() and (norms <= upper + 1e-12).all()


def test_the_bounds_cross_at_novikoffs_number(opened):
    session = opened("perceptron")
    k = logic.separability(session.learner.X, session.learner.d).mistake_bound
    np.testing.assert_allclose(*theory.norm_bounds(session, np.array([k])))


@pytest.mark.parametrize("momentum", [0, 0.5])
def test_lms_diverges_just_past_the_limit_shown(opened, momentum):
    limit = theory.rate_limit(opened(f"lms?momentum={momentum}"))[1]
    below, above = (
        opened(f"lms?momentum={momentum}&eta={limit * f}&step=300") for f in (0.98, 1.02)
    )
    assert cost(below) < 1 < 1000 < cost(above)


def test_lms_answers(answers, opened):
    zigzag, diverging, with_momentum, online = map(cost, answers("lms"))
    assert diverging > 1000 and zigzag == pytest.approx(with_momentum, 0.01) and zigzag < online < 1
    assert "diverged" in opened("lms?eta=10&step=2000").status()


def test_xor_needs_a_bend_and_a_good_start(answers):
    learned, straight, stuck = answers("xor")
    assert wrong(learned) == [0] and cost(learned) < 0.05
    assert cost(straight) > 0.45 and cost(stuck) > 0.9


def test_backpropagation_shows_the_numbers_of_the_manual_one_move_at_a_time(opened):
    session, seen = opened("backprop"), []
    for _ in range(4):
        picture = diagram.network(session)
        seen.append([each in picture for each in (">0.731<", "δ −0.0186", ">0.679<")])
        session.next_move()
    assert np.array_equal(seen, np.tri(4, 3, -1))


def test_deltas_fade_with_depth_and_momentum_learns(answers):
    _, deep, learned = answers("backprop")
    sizes = [abs(each).max() for each in deep.learner.steps[0].delta]
    assert sizes == sorted(sizes) and wrong(learned) == [0]


def test_narrow_bumps_miss_and_wide_ones_cancel(answers):
    by_rule, narrow, wide = answers("rbf")
    largest = [abs(each.learner.weights(100)[1].w).max() for each in (by_rule, wide)]
    assert cost(narrow) > 10 * cost(by_rule) and largest[1] > 100 * largest[0]


def test_more_points_or_a_penalty_cure_over_fitting(answers):
    stiff, over, more, penalized = map(theory.errors, answers("overfitting"))
    assert over[0] < stiff[0] and over[1] > stiff[1] > max(more[1], penalized[1])


def test_polynomials_are_ridge_and_their_bias_and_variance_are_the_theorys(opened):
    session = opened("overfitting?degree=5&penalty=0.01")
    x, d = session.points.T
    ridge = Ridge(0.01).fit(x[:, None] ** np.arange(1, 6), d)
    np.testing.assert_allclose(flat(session.learner.weights(1)), [*ridge.coef_, ridge.intercept_])
    grid, fits = theory.refitted(x, 5, 0, 0.3)
    smoother = np.vander(grid[:, 0], 6) @ np.linalg.pinv(np.vander(x, 6))
    bias, variance = theory.bias_and_variance(grid, fits)
    assert bias == pytest.approx(
        np.mean((smoother @ np.sin(np.pi * x) - np.sin(np.pi * grid.T)) ** 2)
    )
    assert variance == pytest.approx(0.3**2 * np.sum(smoother**2) / len(grid), rel=0.35)


def test_only_the_networks_part_interlocked_moons(answers):
    locked, apart = answers("moons")
    assert not logic.separability(locked.learner.X, locked.learner.d).separable
    assert [count > 0 for count in wrong(locked)] == [True, True, False, False]
    assert apart.learners[0].ended and wrong(apart)[0] == 0


@pytest.mark.parametrize(
    "link",
    [
        "perceptron?w.perceptron=-1_-2_0.3",
        "lms?momentum=0.5&step=2",
        "lms?batch=0&step=5",
        "backprop?layers=2&hidden=3&momentum=0.9&step=6",
        "xor?batch=1&momentum=0.5&activation=relu&step=3",
        "rbf?kmeans=0&solver=LMS&step=4",
        "rbf?kmeans=0",
        "backprop?activation=identity&output=tanh",
    ],
)
def test_each_equation_holds_on_a_calculator(opened, link):
    lines = [line for move in opened(link).coming for line in move.lines]
    sums = [
        found
        for line in lines
        if (found := re.search(r"[=:] ((?:exp|max|[^=xφ½])+) = (\S+)$", line))
    ]
    assert sums
    for found in sums:
        left, right = map(calculated, found.groups())
        assert left == pytest.approx(right, rel=3e-3, abs=1e-3), found.string


@pytest.mark.parametrize("output", ["auto", *ACTIVATIONS])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_the_phi_written_for_each_unit_gives_its_output_and_its_slope(opened, activation, output):
    session = opened(f"backprop?activation={activation}&output={output}")
    forward, backward, _ = session.coming
    phis = re.findall(r"φ\(v\) = (.*)", forward.rule)
    slopes = re.findall(r"φ′ = (.*)", backward.rule)
    shown = dict(
        re.findall(
            r"(\S+\)) = (?:.* = )?([^ ,\n]+)(?:,.*)?$",
            "\n".join(forward.lines + backward.lines),
            re.M,
        )
    )
    for unit, which in ("h1", 0), ("h2", 0), ("o1", -1):
        v, y, slope = (calculated(shown[f"{symbol}({unit})"]) for symbol in ("v", "y", "φ′"))
        rise = calculated(phis[which], v=v + 1e-6) - calculated(phis[which], v=v - 1e-6)
        assert calculated(phis[which], v=v) == pytest.approx(y, abs=1e-3)
        assert calculated(slopes[which], y=y) == pytest.approx(slope, abs=1e-3)
        assert rise / 2e-6 == pytest.approx(slope, abs=1e-3)


@pytest.mark.parametrize(
    ("link", "ending"),
    [
        ("gates?gate=OR&step=4", "Every row is right."),
        ("gates?step=4", "2 of 4 rows wrong."),
        ("perceptron?step=8000", "Converged: no point is wrong."),
        ("perceptron?points=0_0_1_1_1_1_0_1_-1_1_0_-1&step=8000", r"Gave up with \d of 4 wrong."),
        ("lms?step=3", "epoch 3"),
        ("lms?step=200", "Converged: E is within 1% of the least possible."),
        ("lms?eta=1e-7&step=8000", r"Gave up at E = \S+, where \S+ is possible."),
        ("lms?eta=0.088&step=8000", r"It diverged: E has grown to \S+"),
        ("xor?batch=1&eta=0.2&step=500", "Converged: every output is within 0.1 of its target."),
        ("xor?batch=1&activation=identity&step=8000", "Gave up at E = 0.5, where it is stuck."),
        ("backprop?batch=1&eta=0.3&step=8000", "still falling."),
        ("rbf?step=100", "Solved by least squares."),
        ("rbf?solver=LMS&step=1", "Step 1"),
    ],
)
def test_a_run_says_how_it_came_out(opened, link, ending):
    assert re.search(f"{ending}$", opened(link).status())


def test_a_tile_is_colored_where_its_unit_responds(opened):
    """h1 follows x1, and h2 opposes x2."""
    session = opened("xor?w.network=3_0_0_0_-3_0_1_1_0")
    tiles = ElementTree.fromstring(f"<div>{responses(session)}</div>").findall("svg/svg")
    corners = session.window.pixels([[1, 1], [1, -1], [-1, 1], [-1, -1]])

    def colored(tile, style):
        coat = tile.find(f"path[@class='shade {style} strong']").get("d")
        outline = np.array(re.findall(r"([\d.]+),([\d.]+)", coat), float)
        return Path(outline).contains_points(corners).tolist()

    assert [colored(tile, "plus") for tile in tiles] == [[1, 1, 0, 0], [0, 1, 0, 1]]
    assert [colored(tile, "minus") for tile in tiles] == [[0, 0, 1, 1], [1, 0, 1, 0]]
