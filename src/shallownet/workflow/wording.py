"""Results in words and tables: for a terminal, for a notebook, and as JSON."""

import html
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from shallownet.functions import Model
from shallownet.functions.assessment import QUESTION_TEXTS
from shallownet.functions.classes import rule_text
from shallownet.summary import Summary, targets_text
from shallownet.text import TextTable, wrapped

HOLDS_ROWS = (
    "This model holds training rows as its centers or support vectors, so whoever gets the file "
    "can read those rows' inputs."
)
UNTESTED = "The error on held-out rows was not measured."
_MOST_LISTED = 12


def notes_text(notes: Iterable[str]) -> str:
    return "\n".join(wrapped(f"Note: {note}") for note in notes)


def question_text(question: str) -> str:
    return QUESTION_TEXTS.get(question, question)


def model_text(model: Model) -> str:
    """All that a saved model says about itself."""
    inputs = []
    for each in model.inputs if model.dynamics is None else model.dynamics.inputs:
        known = each.low is not None and each.high is not None
        span = f"{each.low:g} to {each.high:g} {each.unit}" if known else f"a number {each.unit}"
        if each.categories:
            more = len(each.categories) - _MOST_LISTED
            span = ", ".join(each.categories[:_MOST_LISTED]) + f" and {more:,} more" * (more > 0)
            span += ", or a new one" * each.open_ended
        inputs.append(f"  {each.name}: {span}".rstrip())
    parts = [
        model.summary(),
        "\n".join([f"Predicts {targets_text(model)} from", *inputs]),
        summary.text() if (summary := Summary.of(model)) else UNTESTED,
        wrapped(rule_text(model.classes, model.rule)) if model.rule and not summary else "",
        wrapped(HOLDS_ROWS) * model.holds_rows,
    ]
    return "\n\n".join(filter(None, parts))


def as_html(parts: Iterable[str | TextTable]) -> str:
    """Text, kept as it is laid out, and tables, for a notebook."""
    return "\n".join(
        f"<pre style='white-space: pre-wrap'>{html.escape(part)}</pre>"
        if isinstance(part, str)
        else part.frame().to_html(index=False, border=0)
        for part in parts
    )


def plain(value: Any) -> Any:
    """As JSON can hold it: lists for tuples and tables, and None for what is not finite."""
    if hasattr(value, "columns"):
        value = value.to_dict("records")
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
