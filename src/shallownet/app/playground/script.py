"""A state as a Python program that prints the same numbers."""

from pprint import pformat
from typing import Any

from shallownet.app.playground.learners import Learner, PolynomialLearner, flat
from shallownet.app.playground.session import Session


def _literal(value: Any, indent: int) -> str:
    return pformat(value, width=96 - indent, compact=True).replace("\n", "\n" + " " * indent)


def script(session: Session) -> str:
    session.catch_up()
    lesson, learner = session.lesson, session.learner
    parts = [
        f"X = {_literal(learner.X.tolist(), 4)}\nd = {_literal(learner.d.tolist(), 4)}",
        *(_calls(session, each) for each in session.learners),
        lesson.code(session) if lesson.code else "",
    ]
    body = "\n\n".join(filter(None, parts))
    imports = [
        "from itertools import islice\n\n" * ("islice" in body),
        "import numpy as np\n" * ("np." in body),
        "import shallownet as sn",
    ]
    return f'"""{lesson.title}, at step {session.step}."""\n\n{"".join(imports)}\n\n{body}\n'


def _calls(session: Session, learner: Learner) -> str:
    if isinstance(learner, PolynomialLearner):
        return _polynomial(session, learner)
    arguments = "".join(
        f"    {name}={_literal(value, len(name) + 5)},\n"
        for name, value in learner.arguments().items()
    )
    count = max(session.step + bool(session.move and learner is session.learner), 1)
    return (
        f"steps = sn.textbook.{learner.rule}(\n    X,\n    d,\n{arguments})\n"
        f"*_, {learner.key} = islice(steps, {count})\n"
        f"print({learner.key})"
    )


def _polynomial(session: Session, learner: PolynomialLearner) -> str:
    *w, b = flat(learner.start).tolist()
    found = f"coefficients = {_literal([b, *w], 15)}"
    if session.step:
        arguments = ", ".join(f"{name}={value}" for name, value in learner.arguments().items())
        found = f"fit = sn.LeastSquares({arguments}).fit(X, d)\n"
        found += "coefficients = np.r_[fit.intercept_, fit.coef_]"
    return (
        f'{found}\nprint("coefficients", coefficients)\n'
        "e = d - np.polynomial.polynomial.polyval(np.ravel(X), coefficients)\n"
        'print("on these points", np.mean(e**2))'
    )
