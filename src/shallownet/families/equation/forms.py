"""The formulas that the search moves through, as a table with a row for each term.

A term is a coefficient times powers of the inputs and of brackets. A bracket is a function of a
sum of terms, and bracket 0 is the formula itself. So a·x/(K + x) is

    term    in bracket   coefficient   x   bracket 1
    a·x/(…)      0            a        1      −1
    K            1            K        0       0
    x            1            1        1       0

Each number is either free, which makes it a parameter, or fixed at a round value.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from shallownet.arrays import Array


class BracketFunction(NamedTuple):
    """A function that a bracket may apply, its slope, and what it adds to the length."""

    value: Callable[[Array], Array]
    slope: Callable[[Array], Array]
    length: float


PLAIN = ""
CURVES = {
    PLAIN: BracketFunction(np.positive, np.ones_like, 1.0),
    "exp": BracketFunction(np.exp, np.exp, 2.0),
    "log": BracketFunction(np.log, np.reciprocal, 2.5),
    "sin": BracketFunction(np.sin, np.cos, 4.0),
    "cos": BracketFunction(np.cos, lambda u: -np.sin(u), 4.0),
    "tanh": BracketFunction(np.tanh, lambda u: np.cosh(u) ** -2.0, 4.5),
    "cosh": BracketFunction(np.cosh, np.sinh, 5.0),
    "asin": BracketFunction(np.arcsin, lambda u: (1 - u * u) ** -0.5, 5.0),
}

# A formula's length is what it takes to write down, in nats: about the logarithm of the number
# of formulas as simple. A longer formula must raise the log-likelihood by more than it adds.
TERM_LENGTH = 1.5
FACTOR_LENGTH = 2.0
PARAMETER_LENGTH = 5.0
NESTING_LENGTH = 1.5  # such formulas can imitate anything, and laws seldom look so
STEEPNESS_LENGTH = 5.0  # by the log of a power above 5, or a bracket's above 2: it imitates exp
UNIT_LENGTH = 4.0  # exp(-x) and 1 + x would not hold if x had another unit, so they are rare
ROUND_POWERS = {1: 0.0, 2: 0.7, 1 / 2: 1.0, 3: 1.7, 4: 2.2, 3 / 2: 2.5, 1 / 3: 2.5, 5: 3.0}
ROUND_POWERS |= {2 / 3: 3.0, 1 / 4: 3.0, 3 / 4: 3.2, 5 / 2: 3.2}
ROUND_COEFFICIENTS = {1: 0.0, 2: 2.0, 1 / 2: 2.0, np.pi: 3.0, 2 * np.pi: 3.0}


def power_length(power: float) -> float:
    """The length of a factor with this fixed power."""
    if power == 0:
        return 0.0
    return FACTOR_LENGTH + ROUND_POWERS.get(abs(power), PARAMETER_LENGTH)


@dataclass(frozen=True, eq=False)
class Form:
    """A formula with its numbers. Every edit returns a new one.

    Attributes:
        values: (terms, columns). First come the coefficient and what each level of a category
            adds to it, then the powers of the inputs, then those of the brackets.
        free: which of those are parameters.
        home: (terms,) the bracket that each term is summed in, in rising order. A term has only
            later brackets as factors.
        curves: each bracket's function.
        n_coefficients: the number of columns before the powers.
    """

    values: Array
    free: Array
    home: Array
    curves: tuple[str, ...]
    n_coefficients: int

    @classmethod
    def empty(cls, n_coefficients: int, n_inputs: int) -> "Form":
        values = np.zeros((0, n_coefficients + n_inputs + 1))
        return cls(values, values != 0, np.zeros(0, dtype=int), (PLAIN,), n_coefficients)

    @cached_property
    def inputs(self) -> slice:
        """The columns of the inputs' powers."""
        return slice(self.n_coefficients, self.column(0))

    @cached_property
    def members(self) -> list[slice]:
        """The terms of each bracket."""
        edges = np.searchsorted(self.home, np.arange(len(self.curves) + 1)).tolist()
        return [slice(start, stop) for start, stop in pairwise(edges)]

    @cached_property
    def length(self) -> float:
        powers = self.values[:, self.n_coefficients :]
        free_powers = self.free[:, self.n_coefficients :]
        round_coefficients = np.abs(self.values[~self.free[:, 0], 0]).tolist()
        usual = np.where(np.arange(powers.shape[1]) < powers.shape[1] - len(self.curves), 5, 2)
        return float(
            TERM_LENGTH * len(self.home)
            + PARAMETER_LENGTH * self.free.sum()
            + FACTOR_LENGTH * free_powers.sum()
            + sum(map(power_length, powers[~free_powers & (powers != 0)].tolist()))
            + sum(ROUND_COEFFICIENTS.get(size, PARAMETER_LENGTH) for size in round_coefficients)
            + sum(CURVES[curve].length for curve in self.curves[1:])
            + NESTING_LENGTH * self._n_nested
            + UNIT_LENGTH * self._n_unit_bound
            + STEEPNESS_LENGTH * np.log(np.maximum(np.abs(powers) / usual, 1)).sum()
        )

    @property
    def _n_unit_bound(self) -> int:
        """How many round coefficients take one input to be a pure number. An angle may be."""
        is_round = ~self.free[:, 0] & ~self.values[:, self.column(0) :].any(axis=1)
        count = 0
        for members, curve in zip(self.members[1:], self.curves[1:], strict=True):
            powers = self.values[members, self.inputs][is_round[members]]
            if curve in (PLAIN, "log"):
                powers = powers - powers[:1]
            is_bound = np.count_nonzero(powers, axis=1) == 1
            if curve in ("sin", "cos"):
                is_bound &= powers.sum(axis=1) != 1
            count += int(is_bound.sum())
        return count

    @property
    def _n_nested(self) -> int:
        """How many functions, and powers that aren't whole, stand inside a function."""
        is_curved = np.array(self.curves) != PLAIN
        is_inside = is_curved.copy()
        for bracket in range(1, len(self.curves)):
            is_inside[bracket] |= is_inside[self.home[self.users(bracket)]].any()
        powers = self.values[is_inside[self.home], self.n_coefficients :]
        curves = powers[:, -len(is_curved) :][:, is_curved]
        return int(np.count_nonzero(powers % 1) + 2 * np.count_nonzero(curves))

    @property
    def is_linear(self) -> bool:
        """Whether it is a constant, a line or a plane."""
        powers = self.values[:, self.n_coefficients :]
        is_plain = np.isin(powers, (0, 1)).all() and powers.sum(axis=1).max() <= 1
        return bool(is_plain and len(self.curves) == 1)

    @cached_property
    def size(self) -> int:
        """How many numbers, inputs and functions are written."""
        k = self.n_coefficients
        sizes = np.ones(len(self.curves))
        for bracket in reversed(range(len(sizes))):
            values, free = self.values[self.members[bracket]], self.free[self.members[bracket]]
            is_plain = ~free & (np.abs(values) == 1)
            is_plain[:, 0] &= values[:, k:].any(axis=1)
            numbers = (values[:, k:] != 0) & ~is_plain[:, k:]
            factors = (values[:, k:] != 0) @ np.r_[np.ones(self.column(0) - k), sizes]
            written = numbers.sum() + (~is_plain[:, 0]).sum() + factors.sum()
            sizes[bracket] = written + (self.curves[bracket] != PLAIN)
        return int(sizes[0])

    @cached_property
    def key(self) -> str:
        """Equal for formulas that differ only in their parameters' values and in their order."""
        shown = np.where(self.free, np.inf, self.values + 0.0)
        keys = [""] * len(self.curves)
        for bracket in reversed(range(len(keys))):
            terms = []
            for row in shown[self.members[bracket]].tolist():
                powers = zip(keys, row[self.column(0) :], strict=True)
                factors = sorted(f"{key}^{power}" for key, power in powers if power)
                terms.append(f"{row[: self.column(0)]}{''.join(factors)}")
            keys[bracket] = f"{self.curves[bracket]}({'+'.join(sorted(terms))})"
        return keys[0]

    def column(self, bracket: int) -> int:
        return int(self.values.shape[1]) - len(self.curves) + bracket

    def terms(self, bracket: int) -> range:
        return range(self.members[bracket].start, self.members[bracket].stop)

    def users(self, bracket: int) -> Array:
        """The terms that have this bracket as a factor."""
        return np.flatnonzero(self.values[:, self.column(bracket)])

    def copy(self) -> "Form":
        """A form whose `values` and `free` may be written to, until it is first used."""
        return replace(self, values=self.values.copy(), free=self.free.copy())

    def with_term(self, bracket: int, coefficient: float, powers: Array, free: bool) -> "Form":
        """With a last term in this bracket. `powers` are fixed, and may leave out the brackets."""
        row = np.zeros(self.values.shape[1])
        row[0] = coefficient
        row[self.n_coefficients : self.n_coefficients + len(powers)] = powers
        flags = (np.arange(len(row)) == 0) & free
        place = self.members[bracket].stop
        return replace(
            self,
            values=np.vstack([self.values[:place], row, self.values[place:]]),
            free=np.vstack([self.free[:place], flags, self.free[place:]]),
            home=np.sort(np.append(self.home, bracket)),
        )

    def with_bracket(self, curve: str, term: int, power: float) -> "Form":
        """With an empty last bracket, as a factor of this term."""
        column = power * (np.arange(len(self.home)) == term)
        values = np.column_stack([self.values, column])
        free = np.column_stack([self.free, np.zeros(len(column), dtype=bool)])
        return replace(self, values=values, free=free, curves=(*self.curves, curve))

    def nested(self, curve: str = PLAIN, inner_scale: float = 1.0) -> "Form":
        """a·curve(inner_scale·self), with a = 1/inner_scale."""
        values = np.insert(self.values, self.column(0), 0.0, axis=1)
        values[self.members[0], : self.n_coefficients] *= inner_scale
        free = np.insert(self.free, self.column(0), False, axis=1)
        curves = (PLAIN, curve, *self.curves[1:])
        inner = Form(values, free, self.home + 1, curves, self.n_coefficients)
        powers = np.arange(self.n_coefficients, inner.column(2)) == inner.column(1)
        return inner.with_term(0, 1 / inner_scale, powers, free=True)

    def without_term(self, term: int) -> "Form":
        kept = np.arange(len(self.home)) != term
        return replace(self, values=self.values[kept], free=self.free[kept], home=self.home[kept])

    def without_bracket(self, bracket: int) -> "Form":
        """Its users go on without that factor."""
        kept = self.home != bracket
        columns = np.arange(self.values.shape[1]) != self.column(bracket)
        return Form(
            self.values[kept][:, columns],
            self.free[kept][:, columns],
            (self.home - (self.home > bracket))[kept],
            self.curves[:bracket] + self.curves[bracket + 1 :],
            self.n_coefficients,
        )

    def divided(self, bracket: int, divisor: float) -> "Form":
        """The same function, with a number moved from a plain bracket to its users."""
        form, users = self.copy(), self.users(bracket)
        form.values[self.members[bracket], : self.n_coefficients] /= divisor
        factors = divisor ** self.values[users, self.column(bracket)]
        form.values[users, : self.n_coefficients] *= factors[:, None]
        return form

    def anchored(self, bracket: int, term: int) -> "Form":
        """The same function, with this term's coefficient fixed at ±1 in its plain bracket."""
        size = abs(self.values[term, 0])
        form = self.divided(bracket, size)
        if size != 1:
            form.free[self.members[bracket], 0] = True
            form.free[self.users(bracket), 0] = True
        form.free[term, 0] = False
        return form


def tidied(form: Form) -> Form:
    """The same function, without needless brackets and terms, and with common factors moved to
    where they make it shortest."""
    for rule in _without_needless_bracket, _with_like_terms_merged, _with_factor_moved:
        if (shorter := rule(form)) is not None:
            return tidied(shorter)
    # Adding and copying powers leaves some a rounding error off, and some not round at all.
    form, k = form.copy(), form.n_coefficients
    powers, twelfths = form.values[:, k:], np.round(12 * form.values[:, k:]) / 12
    form.free[:, k:] |= np.abs(powers - twelfths) > 1e-9
    form.values[:, k:] = np.where(form.free[:, k:], powers, twelfths)
    return form


def _without_needless_bracket(form: Form) -> Form | None:
    k = form.n_coefficients
    for bracket in range(1, len(form.curves)):
        terms, users, column = form.terms(bracket), form.users(bracket), form.column(bracket)
        curve, outer = form.curves[bracket], form.values[users, column]
        if not len(users) or not terms:
            return form.without_bracket(bracket)
        constants = [t for t in terms if not form.values[t, 1:].any()]
        is_constant = len(constants) == len(terms)
        is_product = curve == PLAIN and len(terms) == 1 and not form.free[terms[0], 1:k].any()
        if is_constant or is_product:
            merged = form.copy()
            inside = CURVES[curve].value(form.values[form.members[bracket], 0].sum())
            merged.values[users, :k] *= (inside**outer)[:, None]
            merged.values[users, k:] += outer[:, None] * form.values[terms[0], k:]
            merged.free[users, k:] |= form.free[terms[0], k:]
            merged.free[users, k:] |= form.free[users, column, None] & (
                form.values[terms[0], k:] != 0
            )
            merged.free[users, 0] |= abs(inside) != 1
            return merged.without_bracket(bracket)
        if curve == "exp" and constants:
            merged = form.copy()
            merged.values[users, :k] *= np.exp(outer * form.values[constants[0], 0])[:, None]
            merged.free[users, 0] = True
            return merged.without_term(constants[0])
        if curve == "exp" and len(users) == 1 and outer[0] != 1:
            merged = form.copy()
            merged.values[form.members[bracket], :k] *= outer[0]
            merged.values[users, column] = 1.0
            return merged
        is_bare = np.count_nonzero(form.values[users[0], 1:]) == 1 and len(users) == 1
        if curve == PLAIN and is_bare and outer[0] == 1 and not form.free[users[0], column]:
            return _spliced(form, bracket, int(users[0]))
    return None


def _spliced(form: Form, bracket: int, user: int) -> Form:
    """c·(p + q) becomes c·p + c·q."""
    merged, inside = form.copy(), form.members[bracket]
    merged.values[inside, : form.n_coefficients] *= form.values[user, 0]
    merged.free[inside, 0] |= form.free[user, 0]
    home = np.where(form.home == bracket, form.home[user], form.home)
    order = np.argsort(home, kind="stable")
    order = order[order != user]
    merged = replace(form, values=merged.values[order], free=merged.free[order], home=home[order])
    return merged.without_bracket(bracket)


def _with_like_terms_merged(form: Form) -> Form | None:
    k = form.n_coefficients
    seen: dict[tuple[float, ...], int] = {}
    for term, powers in enumerate(form.values[:, k:].tolist()):
        first = seen.setdefault((form.home[term], *powers), term)
        if first != term and not form.free[term, 1:].any():
            merged = form.copy()
            merged.values[first, :k] += form.values[term, :k]
            merged.free[first, 0] = True
            return merged.without_term(term)
    return None


def _with_factor_moved(form: Form) -> Form | None:
    """x·(1 + y/x) becomes x + y."""
    for bracket in range(1, len(form.curves)):
        inside, users = form.members[bracket], form.users(bracket)
        if form.curves[bracket] != PLAIN or form.free[users, form.column(bracket)].any():
            continue
        outer = form.values[users, form.column(bracket)]
        for column in range(form.inputs.start, form.inputs.stop):
            powers, fixed = form.values[inside, column], ~form.free[inside, column]
            for shift in set(powers[fixed].tolist()) - {0.0}:
                moved = form.copy()
                moved.values[inside, column] -= shift
                moved.values[users, column] += shift * outer
                clears_fraction = moved.length == form.length and shift == powers.min() < 0
                if moved.length < form.length or clears_fraction:
                    return moved
    return None
