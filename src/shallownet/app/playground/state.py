"""All that a student has changed, and the link that holds it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlencode

import numpy as np

from shallownet.app.playground.learners import MAX_STEPS, MAX_WEIGHT, Learner
from shallownet.app.playground.points import MAX_COORDINATE, MAX_TEXT, Settings, shortest
from shallownet.app.playground.settings import DEFAULTS, Setting, bounded
from shallownet.arrays import Array
from shallownet.errors import InputError, did_you_mean

if TYPE_CHECKING:
    from shallownet.app.playground.session import Session

ROOT = "/playground"


@dataclass(frozen=True)
class View:
    """A picture as HTML. In one that `has_points`, they can be added and dragged."""

    title: str
    draw: Callable[["Session"], str]
    has_points: bool = False


@dataclass(frozen=True, eq=False)
class Lesson:
    """
    Attributes:
        shown: the queries of states that show the answer, under their links' words.
        any_targets: whether a table may give real numbers in the place of classes.
        weights: the first learner's starting weights, while no setting has renewed them.
        speed: steps a second, at first.
        first_step: where the lesson opens, and the earliest that a change of setting leaves it.
        code: further lines for the exported Python.
    """

    key: str
    title: str
    idea: str
    question: str
    answer: str
    shown: Mapping[str, str]
    points: Callable[[Settings], Array]
    learners: tuple[type[Learner], ...]
    settings: tuple[Setting, ...]
    views: tuple[View, ...]
    classes: bool = True
    any_targets: bool = False
    weights: tuple[float, ...] | None = None
    speed: int = 10
    first_step: int = 0
    code: Callable[["Session"], str] | None = None

    @property
    def path(self) -> str:
        return f"{ROOT}/{self.key}"


@dataclass(frozen=True, eq=False)
class State:
    """A run is a function of its points, settings and starting weights, so no history is kept.

    Attributes:
        changed: the settings that were given.
        points: the student's own, or None for the lesson's.
        typed: whether the points' third column holds targets, and not classes.
        weights: the starting weights of each learner that has the student's own, as one vector.
        step: the steps that are complete.
        move: the moves made of the next step.
        focus: the index of the learner whose equations are shown.
    """

    lesson: Lesson
    changed: Settings = field(default_factory=dict)
    points: Array | None = None
    typed: bool = False
    weights: Mapping[str, Array] = field(default_factory=dict)
    step: int = 0
    move: int = 0
    focus: int = 0

    @property
    def settings(self) -> Settings:
        usual = {each.key: each.default for each in self.lesson.settings}
        return DEFAULTS | usual | {**self.changed, "typed": self.typed}

    def link(self) -> str:
        """The path and query, which mean the same on anyone's app."""
        lesson = self.lesson
        parts = {
            each.key: int(value) if isinstance(value, bool) else value
            for each in lesson.settings
            if (value := self.settings[each.key]) != each.default
        }
        position = {"step": lesson.first_step, "move": 0, "focus": 0}
        parts |= {key: at for key, usual in position.items() if (at := getattr(self, key)) != usual}
        parts |= {f"w.{key}": _joined(values) for key, values in self.weights.items()}
        if self.points is not None:
            parts["examples" if self.typed else "points"] = _joined(self.points.ravel())
        return f"{lesson.path}?{urlencode(parts)}".removesuffix("?")

    @classmethod
    def of_query(cls, lesson: Lesson, query: str) -> "State":
        """Every value is a bounded number or a word from a list."""
        if len(query) > MAX_TEXT:
            raise InputError(f"A link has at most {MAX_TEXT:,} characters.")
        settings = {each.key: each for each in lesson.settings}
        learners = {f"w.{each.key}": each.key for each in lesson.learners}
        most = {"step": MAX_STEPS, "move": 2, "focus": len(learners) - 1}
        tables = ["points", "examples"] if lesson.any_targets else ["points"]
        found: dict[str, Any] = {"changed": {}, "weights": {}, "step": lesson.first_step}
        for key, text in parse_qsl(query, keep_blank_values=True):
            if key in settings:
                found["changed"][key] = settings[key].parse(text)
            elif key in learners:
                found["weights"][learners[key]] = _numbers(text, "A weight", MAX_WEIGHT)
            elif key in most:
                found[key] = bounded(text, key, 0, most[key], whole=True)
            elif key in tables:
                values, width = _numbers(text, "A coordinate", MAX_COORDINATE), 2 + lesson.classes
                if len(values) % width:
                    raise InputError(f"{key} must hold {width} numbers for each point.")
                found["points"] = values.reshape(-1, width)
                found["typed"] = key == "examples"
            elif key != "token":  # the app's own
                known = did_you_mean(key, [*settings, *most, *learners, *tables])
                raise InputError(f"This lesson has no {key[:30]!r}. {known}")
        return cls(lesson, **found)


def _joined(values: Iterable[float]) -> str:
    return "_".join(map(shortest, values))


def _numbers(text: str, name: str, limit: float) -> Array:
    return np.array([bounded(each, name, -limit, limit) for each in text.split("_")])
