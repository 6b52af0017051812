"""Changes to a formula that can't be screened, and are few enough to be fitted one by one."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from shallownet.families.equation.forms import PLAIN, Form, tidied
from shallownet.families.equation.library import Library
from shallownet.families.equation.moves import loosened
from shallownet.families.equation.scoring import FormValues


def variations(form: Form, library: Library, with_curves: bool = True) -> Iterator[Form]:
    """With a category for a term or none, a curve around all, or an exponential shared."""
    k = form.n_coefficients
    for term in range(len(form.home)):
        if form.free[term, 1:k].any():
            plain = form.copy()
            plain.values[term, 1:k], plain.free[term, 1:k] = 0.0, False
            yield plain
            continue
        for levels in library.categories:
            split = form.copy()
            split.free[term, 0] = split.free[term, levels] = True
            yield split
    if not with_curves:
        return
    yield form
    largest = np.abs(FormValues(form, library.target.points).sums[0]).max()
    for curve in "tanh", "asin":
        if curve in library.curves:
            yield form.nested(curve, 0.7 / largest)
    if len(form.terms(0)) > 1:
        yield loosened(form.nested(), library, inner_powers=True)
        yield from _with_shared_exponential(form, library)


def _with_shared_exponential(form: Form, library: Library) -> Iterator[Form]:
    """p·exp(u) + q·f becomes p·exp(u) + q − q·exp(u), as when one state gives way to another."""
    for bracket in np.flatnonzero(np.array(form.curves) == "exp").tolist():
        column, inside = form.column(bracket), form.values[form.members[bracket], form.inputs]
        others = [term for term in form.terms(0) if not form.values[term, column]]
        if 0 < len(others) < len(form.terms(0)):
            shared, term = form.copy(), others[0]
            shared.values[term, form.column(0) :] = 0.0
            shared.values[term, form.inputs] *= ~inside.any(axis=0)
            shared.free[term, form.n_coefficients :] = False
            size = np.abs(FormValues(shared, library.target.points).products[term]).mean()
            shared.values[term, 0] = np.abs(library.target.y).mean() / size / 2
            powers = shared.values[term, form.n_coefficients :].copy()
            powers[column - form.n_coefficients] = 1.0
            shared = shared.with_term(0, -shared.values[term, 0], powers, free=True)
            for other in reversed(others[1:]):
                shared = shared.without_term(other)
            yield tidied(shared)


def plainer(form: Form) -> Iterator[Form]:
    """With 1 − u² for a cosine that only imitates it, and with log(x) for 2·log(√x)."""
    k = form.n_coefficients
    for bracket, curve in enumerate(form.curves):
        if len(form.terms(bracket)) != 1 or len(form.users(bracket)) != 1:
            continue
        term, user, column = form.terms(bracket)[0], form.users(bracket)[0], form.column(bracket)
        plain, outer = form.copy(), form.values[user, column]
        if curve in ("cos", "cosh"):
            plain.values[term, 0] **= 2
            plain.values[term, 0] *= abs(outer) / (2 if curve == "cosh" else -2)
            plain.values[term, k:] *= 2
            plain.values[user, column] = np.sign(outer)
            curves = (*form.curves[:bracket], PLAIN, *form.curves[bracket + 1 :])
            yield replace(plain, curves=curves).with_term(bracket, 1.0, np.zeros(0), free=False)
        elif curve == "log" and (power := np.abs(form.values[term, k:]).max()) != 1:
            plain.values[term, 0] **= 1 / power
            plain.values[term, k:] /= power
            plain.values[user, :k] *= power**outer
            yield plain


def remnants(form: Form, library: Library, any_input: bool = False) -> Iterator[Form]:
    """The formula without one of its brackets, terms or inputs.

    An input that is in no bracket would come straight back, so it stays unless `any_input`.
    """
    factors = FormValues(form, library.target.points).factors
    for column in np.flatnonzero(form.values.any(axis=0)):
        if column >= form.n_coefficients:
            rest = form.copy()
            typical = np.exp(form.values[:, column] * np.median(factors[column]))
            rest.values[:, : form.n_coefficients] *= typical[:, None]
            rest.free[:, 0] |= form.values[:, column] != 0
            rest.values[:, column], rest.free[:, column] = 0.0, False
            if any_input or column >= form.column(0) or form.values[form.home > 0, column].any():
                yield tidied(rest)
    for term, home in enumerate(form.home):
        if len(form.terms(home)) > 1:
            yield tidied(form.without_term(term))
