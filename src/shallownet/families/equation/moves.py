"""The ways to grow a formula, screened by how much of its residuals each would explain.

A new term or factor changes the residuals, to first order, by its own values times the formula's
derivative at that place. So one matrix product scores thousands of them, with the formula's
parameters free to adjust. Only the best few are then fitted.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from shallownet.arrays import Array
from shallownet.families.equation.forms import PLAIN, Form
from shallownet.families.equation.library import SCREENED_ROWS, Library, Shape, TrialColumns
from shallownet.families.equation.scoring import FormValues, Scored

_ARGUMENTS_TRIED = 4  # by each of three rankings
_FACTOR_POWERS = np.array([-2, -1, -0.5, 0.5, 1, 2])
_EXPONENTS = ("exp", "saturation")  # the shapes that are tried in an exponent
_FAINT = 1e-3  # a new part starts at this share of its expected size, which keeps all defined


class Growth(NamedTuple):
    """A way to grow a form.

    Attributes:
        kind: what it adds, so that moves of many kinds can be tried.
        gain: the share of the squared residuals that it should explain.
        build: makes the form, with those numbers free that enter about linearly.
    """

    kind: str
    gain: float
    build: Callable[[], Form]


def loosened(form: Form, library: Library, inner_powers: bool) -> Form:
    """The same function with its coefficients and powers free, those of absent inputs too.

    Powers inside brackets, and of brackets, are set free only if `inner_powers`.
    """
    evaluation = FormValues(form, library.target.points)
    shares = np.abs(evaluation.terms / evaluation.sums[form.home]).clip(max=1e3).mean(axis=1)
    anchors = []  # the term of each plain bracket that the others are measured against
    for bracket in range(1, len(form.curves)):
        terms = [t for t in form.terms(bracket) if not form.free[t, 1 : form.inputs.start].any()]
        if form.curves[bracket] == PLAIN and terms:
            anchors.append(max(terms, key=lambda term: shares[term]))
            form = form.divided(bracket, abs(form.values[anchors[-1], 0]))
    loose = form.copy()
    loose.free[:, 0] = True
    can_vary = library.is_positive | (library.is_unsigned & (form.values[:, form.inputs] != 0))
    for bracket, curve in enumerate(form.curves):
        inside, column = form.members[bracket], form.column(bracket)
        if bracket == 0 or inner_powers:
            loose.free[inside, form.inputs] = can_vary[inside]
        if inner_powers and curve == PLAIN and column not in evaluation.signs:
            loose.free[form.users(bracket), column] = True
    for anchor in anchors:
        loose.free[anchor, 0] = False
        if inner_powers:
            loose.free[anchor, form.inputs] = False
    return loose


@dataclass(frozen=True, eq=False)
class _Screen:
    """Residuals, and an orthonormal (directions, rows) basis of what the parameters can change."""

    residuals: Array
    basis: Array

    def gains(self, pull: Array, tried: TrialColumns) -> tuple[Array, Array]:
        """For adding c·pull·column, the share of the residuals explained, and the best c."""
        columns = tried.values
        size, length = np.abs(pull).max(), np.linalg.norm(self.residuals)
        pull = (pull / size).astype(columns.dtype)
        directions = np.vstack([self.residuals / length, self.basis]).astype(columns.dtype)
        along = columns @ (directions * pull).T
        whole = tried.squares @ pull**2
        rounding = 30 * np.finfo(columns.dtype).eps * whole + 1e-30
        new = np.maximum(whole - np.vecdot(along[:, 1:], along[:, 1:]), 0) + rounding
        gains = np.nan_to_num(along[:, 0] ** 2 / new)
        best = -along[:, 0] / new.astype(float) * length / size / tried.sizes
        return np.where(gains < 1.01, gains, 0), best


def moves(fit: Scored, library: Library) -> list[Growth]:
    """The most promising new term or factor of each kind, at each place in the formula."""
    found = list(_moves(fit, fit.form, library, top_only=False))
    if len(fit.form.terms(0)) > 1:
        found += _moves(fit, fit.form.nested(), library, top_only=True)
    return found


def _moves(fit: Scored, form: Form, library: Library, top_only: bool) -> Iterator[Growth]:
    target = library.target
    form = loosened(form, library, inner_powers=False)
    evaluation = FormValues(form, target.points)
    slope = target.slope(evaluation.sums[0], fit.scale)
    jacobian = evaluation.jacobian(slope, *np.nonzero(form.free))[:, :SCREENED_ROWS]
    jacobian = np.nan_to_num(jacobian / np.abs(jacobian).max(axis=1, keepdims=True))
    sizes, directions = np.linalg.eigh(jacobian @ jacobian.T)
    kept = sizes > 1e-12 * sizes[-1]
    basis = (directions[:, kept] / np.sqrt(sizes[kept])).T @ jacobian
    residuals = target.residuals(evaluation.sums[0], fit.scale)[:SCREENED_ROWS]
    screen = _Screen(residuals - basis @ residuals @ basis, basis)
    pulls = evaluation.pulls(slope)[:, :SCREENED_ROWS]
    rough = _roughly_related(screen.residuals, library)

    places: list[tuple[int, int | None]] = [(0, 0)]
    if not top_only:
        places = [(int(home), term) for term, home in enumerate(form.home)]
        places = [(home, term) for home, term in places if form.values[term, 1:].any() or not home]
        places += [(bracket, None) for bracket in range(len(form.curves))]
    for bracket, term in places:
        pull = pulls[bracket]
        if term is not None:
            pull = pull * evaluation.products[term, :SCREENED_ROWS]
        if not 0 < np.abs(pull).max() < np.inf:
            continue
        gains, sizes = screen.gains(pull, library.monomials)
        best = np.argsort(-gains)[:_ARGUMENTS_TRIED]
        for rank, i in enumerate([*best[:2], 0]):
            build = partial(_with_term, form, bracket, term, sizes[i], library.powers[i])
            yield Growth(f"term {rank} in {bracket}", gains[i], build)
        bent = np.argsort(-screen.gains(pull, library.bends)[0])
        arguments = {*best, *bent[:_ARGUMENTS_TRIED], *rough, *library.single_inputs} - {0}
        for argument in sorted(arguments):
            yield from _shaped_moves(form, bracket, term, argument, pull, screen, library)


def _roughly_related(residuals: Array, library: Library) -> Array:
    """The arguments along which neighboring rows have the most alike residuals."""
    ordered = np.tanh(residuals / residuals.std()).astype(np.float32).take(library.orders)
    return np.argsort(-np.vecdot(ordered[:, 1:], ordered[:, :-1]))[:_ARGUMENTS_TRIED]


def _shaped_moves(
    form: Form,
    bracket: int,
    term: int | None,
    argument: int,
    pull: Array,
    screen: _Screen,
    library: Library,
) -> Iterator[Growth]:
    tried, inside = library.shapes(argument), library.argument_terms(argument)
    u = library.arguments[argument]
    of = " of an input" if argument in library.single_inputs else ""
    gains, sizes = screen.gains(pull, tried.columns)
    for kind, among in tried.kinds.items():
        i = among.start + int(gains[among].argmax())
        shape = tried.shapes[i]
        if shape.offset == 0 or shape.power != 1:  # any other is just a term more
            build = partial(_with_shaped_term, form, bracket, term, shape, inside, sizes[i])
            yield Growth(f"term with {kind}{of}", gains[i], build)
        # To first order, a new term that is like an old one is also a factor of that one.
        if (
            kind in _EXPONENTS
            and of
            and term is not None
            and not bracket
            and "exp" in library.curves
        ):
            build = partial(_with_exponential, form, term, shape, inside, sizes[i])
            yield Growth(f"exponential of {kind}", gains[i], build)
    if term is None:
        return
    gains, powers = screen.gains(pull * form.values[term, 0], tried.logs)
    nearest = _FACTOR_POWERS[np.abs(powers[:, None] - _FACTOR_POWERS).argmin(axis=1)]
    nearest[~tried.keeps_sign] = 2.0
    round_gains = np.nan_to_num(gains * (1 - (1 - nearest / powers) ** 2))
    for kind, among in tried.kinds.items():
        first = tried.shapes[among.start]
        is_exponential = first.curve == "exp" and not first.offset
        if first.power != 1:  # those are for terms: a factor's power is chosen here
            continue
        if not is_exponential:
            i = among.start + int(round_gains[among].argmax())
            shape = tried.shapes[i]._replace(power=nearest[i])
            build = partial(_with_factor, form, term, shape, inside, u)
            yield Growth(f"factor {kind}{of}", round_gains[i], build)
        i = among.start + int((gains * tried.keeps_sign)[among].argmax())
        if is_exponential:
            shape = tried.shapes[i]._replace(rate=tried.shapes[i].rate * powers[i] * _FAINT)
        elif first.offset and tried.keeps_sign[i]:
            shape = tried.shapes[i]._replace(power=powers[i] * _FAINT)
        else:
            continue
        build = partial(_with_factor, form, term, shape, inside, u)
        yield Growth(f"free factor {kind}{of}", gains[i], build)


def _with_term(form: Form, bracket: int, like: int | None, size: float, powers: Array) -> Form:
    """With the term size·monomial, times the factors of the term `like`."""
    row = np.zeros(form.values.shape[1]) if like is None else form.values[like].copy()
    row[form.inputs] += powers
    return form.with_term(bracket, _FAINT * size, row[form.n_coefficients :], free=True)


def _with_shaped_term(
    form: Form,
    bracket: int,
    like: int | None,
    shape: Shape,
    inside: list[tuple[float, Array]],
    size: float,
) -> Form:
    form = _with_term(form, bracket, like, size, 0 * inside[0][1])
    new = form.terms(bracket)[-1]
    form.free[new, form.inputs] = form.free[form.terms(bracket)[0], form.inputs]
    return _with_shape(form, new, shape, inside, 1.0)


def _with_exponential(
    form: Form, term: int, shape: Shape, inside: list[tuple[float, Array]], size: float
) -> Form:
    """With the factor exp(c·shape) in the term."""
    form, bracket = form.with_bracket("exp", term, 1.0), len(form.curves)
    form = form.with_term(
        bracket, _FAINT * size / form.values[term, 0], 0 * inside[0][1], free=True
    )
    return _with_shape(form, len(form.home) - 1, shape, inside, 1.0)


def _with_factor(
    form: Form, term: int, shape: Shape, inside: list[tuple[float, Array]], u: Array
) -> Form:
    values, first = shape._replace(power=1.0).at(u), len(form.curves)
    form = _with_shape(form, term, shape, inside, -1.0 if values.max() <= 0 else 1.0)
    if shape.curve == "exp" and not shape.offset:
        form.free[form.members[first], 0] = True
    form.free[term, form.column(first)] = shape.power not in _FACTOR_POWERS
    typical = np.exp(np.log(np.abs(values[values != 0])).mean())
    form.values[term, : form.n_coefficients] /= typical**shape.power
    return form


def _with_shape(
    form: Form, term: int, shape: Shape, inside: list[tuple[float, Array]], sign: float
) -> Form:
    """With this factor in the term. `sign` multiplies a bracket that has an offset."""
    none, first = 0 * inside[0][1], len(form.curves)
    form = form.with_bracket(PLAIN if shape.offset else shape.curve, term, shape.power)
    rate = shape.rate
    if shape.offset:
        form = form.with_term(first, sign * shape.offset, none, free=False)
        if shape.curve == PLAIN:
            rate *= sign
        else:
            form = form.with_term(first, sign, none, free=False)
            form = form.with_bracket(shape.curve, len(form.home) - 1, 1.0)
    if shape.center is not None:
        form = form.with_term(first, rate, none, free=False)
        form = form.with_bracket(PLAIN, len(form.home) - 1, 2.0)
        rate, inside = 1.0, [*inside, (-shape.center or _FAINT, none)]
    for coefficient, powers in inside:
        form = form.with_term(len(form.curves) - 1, rate * coefficient, powers, free=False)
    return form
