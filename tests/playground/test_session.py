"""Moving through a run, changing it, and taking it elsewhere as a link or as Python."""

from contextlib import suppress
from urllib.parse import urlencode
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shallownet.app.playground import panels, theory, views
from shallownet.app.playground.learners import flat
from shallownet.app.playground.lessons import LESSONS
from shallownet.app.playground.script import script
from shallownet.app.playground.settings import ETA, HIDDEN, SEED
from shallownet.errors import InputError
from tests.typed_numbers import CASES

LESSON = st.sampled_from(list(LESSONS.values()))


def drawn(session):
    session.catch_up()
    pictures = [view.draw(session) for view in session.lesson.views]
    return [*pictures, panels.equations(session), panels.weights(session), session.status()]


def click(session, across, down, tool=1):
    session.press(across, down)
    session.release(across, down, tool)


def test_moves_steps_epochs_and_back(opened):
    session, places = opened("xor"), []
    forth, back = session.next_move, session.back
    for action in forth, forth, forth, forth, back, back, back, forth, session.next_epoch:
        action()
        session.catch_up()
        places.append((session.step, session.move))
    assert places == [(0, 1), (0, 2), (1, 0), (1, 1), (1, 0), (0, 0), (0, 0), (0, 1), (4, 0)]


def test_a_long_run_is_computed_in_slices(opened):
    session = opened("xor")
    session.go(50)
    assert not session.catch_up(0) and session.step < 50
    assert session.catch_up() and session.step == 50


def test_an_edit_changes_one_of_the_weights_on_show(opened):
    session = opened("backprop?step=7")
    expected = flat(session.learner.weights(7))
    expected[4] = -2.5
    session.edit_weight(4, "−2.5")
    assert np.array_equal(flat(session.learner.start), expected)
    assert session.learner.start[0].w[1, 1] == -2.5 and session.state.step == 0


def test_points_are_dragged_added_and_removed(opened):
    session = opened("xor")
    corner, target = session.window.shares(np.array([[1, 1], [0.5, -0.25]]))
    session.press(*corner)
    session.drag(*target)
    session.release(*target, 1)
    assert session.points[3:].tolist() == [[0.5, -0.25, -1]]
    for place, tool in (corner, 1), (target, 0), ((0.01, 0.99), 1):
        session.press(*place)
        session.release(*place, tool)
    assert session.points[3:].tolist() == [[1, 1, 1]]


def test_only_a_click_that_began_on_the_plot_adds_a_point(opened):
    session = opened("xor")
    session.release(0.5, 0.5, 1)
    session.press(0.4, 0.4)
    session.release(0.6, 0.6, 1)
    assert len(session.points) == 4 and not session.can_undo


@pytest.mark.parametrize("seed", range(1, 6))
def test_a_change_at_the_end_of_a_run_shows_the_end_of_the_new_one(opened, seed):
    session = opened("rbf")
    while not session.finished:
        session.next_step()
        session.catch_up()
    session.set(SEED, seed)
    session.catch_up()
    assert session.finished and session.learner.cost(session.step) < session.learner.cost(0) / 10


def test_a_change_on_the_way_keeps_the_step(opened):
    session = opened("lms?step=40")
    session.set(ETA, 0.05)
    assert session.state.step == 40


def test_undo_takes_back_each_change_and_a_slide_or_a_drag_as_one(opened):
    session, places = opened("backprop?step=5"), iter([0.3, 0.4, 0.5, 0.6])

    def slide():
        for eta in 2.0, 3.0, 4.0:
            session.set(ETA, eta, sliding=True)

    def drag():
        session.press(*session.window.shares(session.points[0, :2]))
        for _ in range(2):
            session.drag(across := next(places), 0.5)
        session.release(across, 0.5, 1)

    changes = [
        slide,
        lambda: session.set(ETA, 0.3),
        drag,
        drag,
        lambda: session.edit_weight(0, "3"),
        lambda: session.set(HIDDEN, 3),
        lambda: session.use_table("10,20,0.5\n30,40,0.7"),
        session.reset,
    ]
    seen = []
    for change in changes:
        seen.append((session.state.link(), drawn(session)))
        change()
    with pytest.raises(InputError):
        session.edit_weight(0, "three")
    for before in reversed(seen):
        session.undo()
        assert (session.state.link(), drawn(session)) == before
    assert not session.can_undo


@pytest.mark.parametrize(("text", "value"), CASES.items())
def test_a_rate_is_typed_like_any_number_in_the_app(text, value):
    if value is not None and value > 0:
        assert ETA.parse(text) == value
    else:
        with pytest.raises(InputError, match="Rate must be a number"):
            ETA.parse(text, "Rate")


@pytest.mark.parametrize("targets", [[0.5, 0.5, 0.5], [0.1, 0.9, 0.5], [-1, 1, 1], [0, 1, 0]])
@pytest.mark.parametrize("activation", ["logistic", "tanh"])
def test_typed_targets_reach_the_rule_as_typed(opened, targets, activation):
    session = opened(f"backprop?activation={activation}&step=3")
    session.use_table("\n".join(f"{x}, 1, {d}" for x, d in enumerate(targets)))
    for same in session, opened(session.state.link()):
        same.catch_up()
        assert [step.d.item() for step in same.learner.steps[:3]] == targets


def test_real_targets_are_learned_or_said_to_be_out_of_reach(opened):
    link = "backprop?examples=0_0_2_1_1_3.5_0_1_2.5&eta=0.1&step=3000"
    assert "can't reach 2" in views.plane(opened(link))
    session = opened(f"{link}&output=identity")
    assert "reach" not in views.plane(session) and "Converged" in session.status()
    click(session, 0.5, 0.5)
    assert session.points[-1, 2] == 3.5


def test_a_lesson_of_classes_refuses_a_target_between_them(opened):
    session = opened("perceptron")
    with pytest.raises(InputError, match=r"Point 2 has the class 0\.5"):
        session.use_table("0,0,1\n1,1,0.5")


def test_a_table_may_have_names_words_and_decimal_commas(opened):
    session = opened("perceptron")
    session.use_table("length;width;kind\n1,5;20;pear\n2,5;10;apple\n3,5;30;pear")
    assert session.points.tolist() == [[1.5, 20, 1], [2.5, 10, -1], [3.5, 30, 1]]
    session.use_table(session.table(), standardize=True)
    np.testing.assert_allclose(session.points[:, 0], [-(1.5**0.5), 0, 1.5**0.5], atol=1e-4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2\n3,4\n5,6", "needs 3 columns"),
        ("a,b,c\n1,2,1\n3,,0\n4,5,1", "Point 2 has an empty cell"),
        ("a,b,c\n1,2,p\n3,4,q\n5,6,r", "numbers, or 2 classes, not 3"),
        ("a,b,c\nx,2,1\ny,4,0", "'a' must hold numbers"),
        ("1,2,1\n3,4e9,0", "Point 2 has a number beyond"),
        ("1,2,1\n3,4,0\n" * 101, "200 points, not 202"),
        ("1,2,1\n" * 10_000, "too long"),
        ("", "."),
    ],
    ids=range(8),
)
def test_a_bad_table_changes_nothing(opened, text, message):
    session = opened("xor?step=3")
    with pytest.raises(InputError, match=message):
        session.use_table(text)
    assert session.state.link() == "/playground/xor?step=3"


@pytest.mark.parametrize(
    ("link", "message"),
    [
        ("lsm", "Did you mean 'lms'"),
        ("http://[/elsewhere", "holds /playground/"),
        ("lms?eat=1", "Did you mean 'eta'"),
        ("lms?eta=nan", "eta must be a number from 1e-15 to 1000"),
        ("lms?eta=print(1)", "eta must be a number"),
        ("lms?step=8001", "from 0 to 8000"),
        ("xor?activation=tan", "Did you mean 'tanh'"),
        ("backprop?hidden=1000", "from 1 to 8"),
        ("backprop?w.network=1_2", "9 numbers, not 2"),
        ("rbf?centers=2&w.rbf=0_0_1_1_0_0_0", "above 0"),
        ("xor?points=1_2_1_4", "3 numbers for each"),
        ("xor?points=1_2_1_4_5_7", "1 or −1"),
        ("perceptron?examples=1_2_0.5_4_5_1", "has no 'examples'"),
        ("xor?points=" + "1_" * 30_000, "at most 40,000"),
    ],
    ids=range(14),
)
def test_a_bad_link_is_refused(opened, link, message):
    with pytest.raises(InputError, match=message):
        opened(link)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(LESSON, st.data())
def test_any_link_is_drawn_or_refused(opened, lesson, data):
    value = st.sampled_from([0, 1, -1, 2, 0.5, 1e-300, 1e6, -1e6]).map(str)
    query = {"step": 5}
    if data.draw(st.booleans()):
        rows = st.tuples(value, value, *[st.sampled_from(["1", "-1"])] * lesson.classes)
        query["points"] = "_".join(sum(data.draw(st.lists(rows, min_size=2, max_size=4)), ()))
    if lesson.any_targets and data.draw(st.booleans()):
        query["examples"] = "_".join(data.draw(st.lists(value, min_size=9, max_size=9)))
    if data.draw(st.booleans()):
        size = len(flat(opened(lesson.key).learner.start))
        weights = data.draw(st.lists(value, min_size=size, max_size=size))
        query[f"w.{lesson.learners[0].key}"] = "_".join(weights)
    query[data.draw(st.sampled_from(lesson.settings)).key] = data.draw(value | st.text(max_size=3))
    if data.draw(st.integers(0, 3)):
        query.popitem()
    try:
        session = opened(f"{lesson.key}?{urlencode(query)}")
    except InputError:
        return
    for picture in drawn(session)[:-3]:
        shapes = ElementTree.fromstring(f"<div>{picture}</div>").iter("path")
        assert not any("n" in shape.get("d") for shape in shapes)  # neither nan nor inf


@pytest.mark.parametrize("link", ["lms?eta=10", "xor?eta=10&momentum=0.99&activation=identity"])
def test_a_run_that_blows_up_is_still_drawn(opened, link):
    assert all(drawn(opened(f"{link}&step=400")))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(LESSON, st.data())
def test_the_link_and_the_python_repeat_any_state(opened, lesson, data):
    session, share = opened(lesson.key), st.floats(0.2, 0.8)
    session.focus_on(data.draw(st.integers(0, len(lesson.learners) - 1)))
    for setting in data.draw(st.lists(st.sampled_from(lesson.settings), max_size=3)):
        session.set(setting, data.draw(st.sampled_from(setting.choices)))
    session.go(data.draw(st.integers(0, 15)))
    with suppress(InputError):
        if data.draw(st.booleans()):
            session.edit_weight(0, "0.123456789")
        if data.draw(st.booleans()):
            click(session, data.draw(share), data.draw(share))
        if lesson.any_targets and data.draw(st.booleans()):
            session.use_table("0,1,0.25\n1,0,-3\n1,1,0.5")
    for _ in range(data.draw(st.integers(0, 7))):
        session.next_move()
    elsewhere = opened(f"http://localhost:9{session.state.link()}")
    elsewhere.window = session.window  # which holds still while points are added
    assert drawn(elsewhere) == drawn(session)

    names, printed = {}, {}
    names["print"] = lambda label, *values: printed.update({str(label)[:16]: values})
    exec(script(session), names)
    if lesson.key == "overfitting":
        errors = printed["on these points"] + printed["on new points"]
        assert errors == pytest.approx(theory.errors(session))
        fits = theory.by_degree(session)[session.settings["degree"]]
        assert printed["bias², variance"][0] == pytest.approx(theory.bias_and_variance(*fits))
    else:
        assert names[session.learner.key].plain() == session.learner.steps[session.shown[0]].plain()
