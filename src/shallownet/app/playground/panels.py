"""The equations, and the boxes of weights and settings, as HTML."""

from html import escape

from shallownet.app.playground.canvas import tag
from shallownet.app.playground.learners import flat
from shallownet.app.playground.moves import moves
from shallownet.app.playground.points import shortest
from shallownet.app.playground.session import Session
from shallownet.app.playground.settings import Setting


def equations(session: Session) -> str:
    """A column for each move of the step on show. One still to be made shows only its rule."""
    n, made = session.shown
    columns, of_step = [], moves(session.learner, n)
    latest = max(min(made, len(of_step)) - 1, 0)
    for i, move in enumerate(of_step):
        lines = "".join(tag("li", "", escape(line)) for line in move.lines if i < made)
        heading = tag("h2", "", f"{i + 1}. {move.name}") + tag("p", "rule", escape(move.rule))
        style = "card made" if i < made else "card"
        if i == latest:
            style += " latest"
        columns.append(tag("section", style, heading + tag("ul", "", lines, tabindex=0)))
    return "".join(columns)


def weights(session: Session) -> str:
    """A box for each, grouped by unit. Its name is its place in the vector of all weights."""
    learner = session.learner
    values, groups = enumerate(flat(learner.weights(session.step))), []
    for names in learner.weight_names().values():
        boxes = (
            tag("label", "", f'{name}<input name="{i}" value="{value + 0.0:.4g}">')
            for name, (i, value) in zip(names, values, strict=False)
        )
        groups.append(tag("div", "boxes", "".join(boxes)))
    return "".join(groups)


def typed_setting(session: Session, setting: Setting) -> str:
    """A slider's label, with the box that shows its number and takes another."""
    value = shortest(session.settings[setting.key])
    return tag("label", "", f'{setting.label}<input name="{setting.key}" value="{value}">')
