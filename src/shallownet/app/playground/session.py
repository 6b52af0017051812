"""A lesson in progress: everything that a student can do, without a browser."""

import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from shallownet.app.playground import points as sources
from shallownet.app.playground.canvas import Window
from shallownet.app.playground.learners import MAX_STEPS, MAX_WEIGHT, Learner, flat
from shallownet.app.playground.moves import Move, as_network, moves
from shallownet.app.playground.outcome import outcome
from shallownet.app.playground.settings import Setting, bounded
from shallownet.app.playground.state import State
from shallownet.arrays import Array

T = TypeVar("T")

_GRAB = 0.04  # how near a point the pointer must be, as a share of the plot
_UNDOS = 100  # changes that can be taken back


class Session:
    """A change reruns the rules from the starting weights. A refused one has no effect."""

    def __init__(self, state: State) -> None:
        self.lesson = state.lesson
        self._held: int | None = None
        self._pressed: tuple[float, float] | None = None
        self._earlier: deque[tuple[State, Window]] = deque(maxlen=_UNDOS)
        self._gesture: str | None = None  # the slide or drag that made the last change
        self._begin(state)
        self._frame_points()

    def _begin(self, state: State) -> None:
        lesson, settings = self.lesson, state.settings
        points = lesson.points(settings) if state.points is None else state.points
        sources.check(points, lesson.classes and not state.typed)
        renewed = any(
            s.renews == "weights" and settings[s.key] != s.default for s in lesson.settings
        )
        usual = None if renewed else lesson.weights
        self.learners = [
            kind(settings, points, state.weights.get(kind.key, usual)) for kind in lesson.learners
        ]
        self.state, self.points, self.settings = state, points, settings
        self._remembered: dict[Callable[..., Any], Any] = {}

    def _frame_points(self) -> None:
        self.window = Window.around(self.points[:, :2], square=self.lesson.classes)

    def remembered(self, compute: Callable[["Session"], T]) -> T:
        """What doesn't depend on the step is computed once a run."""
        if compute not in self._remembered:
            self._remembered[compute] = compute(self)
        return self._remembered[compute]  # type: ignore[no-any-return]

    def catch_up(self, seconds: float = math.inf) -> bool:
        """Compute toward the state's step and one beyond, and say whether it was reached."""
        deadline, goal = time.monotonic() + seconds, self.state.step
        while behind := [e for e in self.learners if not e.ended and len(e.steps) <= goal]:
            if time.monotonic() > deadline and all(each.steps for each in behind):
                return False
            for learner in behind:
                learner.advance()
        return True

    # Where the run stands

    @property
    def learner(self) -> Learner:
        return self.learners[self.state.focus]

    @property
    def computed(self) -> int:
        going = [len(each.steps) for each in self.learners if not each.ended]
        return min(going) if going else max(len(each.steps) for each in self.learners)

    @property
    def step(self) -> int:
        """The steps shown: the state's, unless the run ended or is still catching up."""
        return min(self.state.step, self.computed)

    @property
    def finished(self) -> bool:
        return all(each.ended for each in self.learners) and self.step == self.computed

    @property
    def coming(self) -> list[Move]:
        """The moves of the next step."""
        return moves(self.learner, self.step) if self.step < len(self.learner.steps) else []

    @property
    def move(self) -> int:
        return self.state.move and min(self.state.move, max(len(self.coming) - 1, 0))

    @property
    def shown(self) -> tuple[int, int]:
        """The index of the record on show, and how many of its moves are made. 3 is all."""
        if self.move or not self.step:
            return self.step, self.move
        return min(self.step, len(self.learner.steps)) - 1, 3

    @property
    def row(self) -> int | None:
        """The point that the learner is looking at."""
        n, made = self.shown
        return getattr(self.learner.steps[n], "row", None) if made else None

    def status(self) -> str:
        learner, step = self.learner, self.step
        text = f"Step {step:,}"
        if 0 < step <= len(learner.steps) and (net := as_network(learner.steps[self.shown[0]])):
            text += f", epoch {net.epoch + 1:,}"
        return f"{text}. {outcome(learner, step)}".removesuffix(". ")

    # Moving through it

    def go(self, step: int, move: int = 0) -> None:
        self.state = replace(self.state, step=min(max(step, 0), MAX_STEPS), move=move)
        self._gesture = None

    def next_move(self) -> None:
        self.catch_up()
        if self.move + 1 < len(self.coming):
            self.go(self.step, self.move + 1)
        else:
            self.next_step()

    def next_step(self) -> None:
        self.catch_up()
        self.go(self.step + (not self.finished))

    def next_epoch(self) -> None:
        self.catch_up()
        net = as_network(self.learner.steps[self.step]) if self.coming else None
        left = self.learner.epoch - net.row if net and net.row is not None else 1
        self.go(self.step + left)

    def back(self) -> None:
        """To the start of this step, or else of the one before."""
        self.catch_up()
        self.go(self.step - (not self.move))

    def focus_on(self, index: int) -> None:
        self.state = replace(self.state, focus=index, move=0)

    # Changing it

    def _change(self, state: State, gesture: str | None = None) -> None:
        """All the changes of one gesture are undone together."""
        before = self.state, self.window
        self._begin(state)
        if state.link() != before[0].link() and (gesture is None or gesture != self._gesture):
            self._earlier.append(before)
            self._gesture = gesture

    def _same_place(self) -> int:
        """The step to show of a changed run. From the end of a run, it is the new one's end."""
        at_end = self.finished and self.step > self.lesson.first_step
        if at_end and not self.learner.steps[-1].diverged:
            return MAX_STEPS
        return max(self.state.step, self.lesson.first_step)

    @property
    def can_undo(self) -> bool:
        return bool(self._earlier)

    def undo(self) -> None:
        if self._earlier:
            state, self.window = self._earlier.pop()
            self._begin(state)
            self._gesture = None

    def reset(self) -> None:
        self._change(State(self.lesson, step=self.lesson.first_step))
        self._frame_points()

    def set(self, setting: Setting, value: Any, sliding: bool = False) -> None:
        state = replace(self.state, step=self._same_place())
        state = replace(state, changed={**state.changed, setting.key: value})
        if setting.renews == "points":
            state = replace(state, points=None, typed=False)
        elif setting.renews == "weights":
            state = replace(state, weights={})
        self._change(state, setting.key if sliding else None)
        if setting.renews == "points":
            self._frame_points()

    def edit_weight(self, index: int, text: str) -> None:
        """The weights on show, with this one changed, become the start of a new run."""
        self.catch_up()
        values = flat(self.learner.weights(self.step))
        values[index] = bounded(text, "A weight", -MAX_WEIGHT, MAX_WEIGHT)
        weights = {**self.state.weights, self.learner.key: values}
        self._change(replace(self.state, weights=weights, step=0, move=0))

    def table(self) -> str:
        """The points as text, with the targets that the learner is given."""
        heading = "x1, x2, class" if self.lesson.classes else "x, d"
        if self.lesson.any_targets:
            heading = "x1, x2, d"
        return sources.as_table(np.column_stack([self.learner.X, self.learner.d]), heading)

    def use_table(self, text: str, standardize: bool = False) -> None:
        lesson = self.lesson
        points, typed = sources.from_table(text, lesson.classes, lesson.any_targets, standardize)
        self._change(replace(self._with(points), typed=typed))
        self._frame_points()

    def press(self, across: float, down: float) -> None:
        """Take hold of the point at this place, which is given in shares of the picture."""
        apart = np.hypot(*(self.window.shares(self.points[:, :2]) - [across, down]).T)
        self._held = int(apart.argmin()) if apart.min() < _GRAB else None
        self._pressed, self._gesture = (across, down), None

    def drag(self, across: float, down: float) -> None:
        if self._held is not None:
            points = self.points.copy()
            points[self._held, :2] = self.window.place(across, down)
            self._change(self._with(points), "drag")

    def release(self, across: float, down: float, tool: int) -> None:
        """End a drag or a click. A click of tool 0 removes a point, and one of ±1 adds one."""
        held, pressed = self._held, self._pressed
        self._held = self._pressed = None
        if pressed is None or math.dist(pressed, (across, down)) > _GRAB:
            return
        if held is not None and not tool:
            self._change(self._with(np.delete(self.points, held, axis=0)), "drag")
        elif held is None and tool and self.window.holds(across, down):
            target = self.learner.levels[tool > 0] if self.state.typed else tool
            point = [*self.window.place(across, down), target][: self.points.shape[1]]
            self._change(self._with(np.vstack([self.points, point])))

    def _with(self, points: Array) -> State:
        return replace(self.state, points=points, step=self._same_place())
