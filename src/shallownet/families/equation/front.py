"""From rows to a front of formulas, from short to accurate, with the one to take by default."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.families.equation.forms import Form
from shallownet.families.equation.laws import FormInputs, Law, conventional
from shallownet.families.equation.library import Library
from shallownet.families.equation.scoring import FormValues, Points, Scored, Target
from shallownet.families.equation.search import EFFORTS, FormSearch
from shallownet.fitting.monitor import Deadline
from shallownet.fitting.rows import Dataset
from shallownet.functions import Input
from shallownet.functions.formula.tree import named_leaves

FUNCTIONS = ("exp", "log", "sin", "cos", "tanh", "cosh", "asin")
MAX_SIZE = 30  # a longer formula is no easier to read than a network
MAX_INPUTS = 16  # beyond them, too few of their products can be tried
SEARCHED_ROWS = 1000  # more would slow the search, and seldom change the form
_PROBES = 500
_PROBED_ROWS = 5000
_WILDEST = 20.0  # a value this many times the targets' range outside it marks a pole
_WORTH_LISTING = 2.0  # the log-likelihood that a longer formula must gain to be on the front
_AS_GOOD = 3.0  # log-likelihood: the rows can't tell such formulas apart
_RIVAL_LENGTH = 10.0  # a rival is longer by no more than a term with a parameter
_MOST_RIVALS = 3
_PARTED = 5.0  # noise deviations


class Rival(NamedTuple):
    """A formula that fits as well as the default, and a row beyond the data where they differ."""

    law: Law
    row: Array


@dataclass(frozen=True, eq=False)
class FormulaFront:
    """Formulas of rising size, each closer to the rows than the one before.

    Attributes:
        default: the position of the shortest one that no longer one beats by more than a search
            gains on noise.
    """

    laws: list[Law]
    default: int
    rivals: list[Rival]

    def within(self, size: int) -> Law:
        """The most accurate one of at most this size."""
        return [law for law in self.laws if law.form.size <= max(size, 1)][-1]

    def rival_notes(self, chosen: Law) -> list[str]:
        """Sentences on the default's rivals, with the row whose measurement would decide."""
        notes, inputs = [], chosen.variables.inputs
        for law, row in self.rivals if chosen is self.laws[self.default] else ():
            leaves = named_leaves(law.tree, chosen.tree)
            written = {name for leaf in leaves for name in (leaf.name, leaf.by)}
            place = ", ".join(
                f"{column.name} = {column.categories[int(x)] if column.categories else f'{x:.3g}'}"
                for column, x in zip(inputs, row, strict=True)
                if column.name in written
            )
            theirs, ours = law.predict(row[None])[0], chosen.predict(row[None])[0]
            notes.append(
                f"{law.text} fits as well, but differs beyond the data: at {place} it gives "
                f"{theirs:.4g} instead of {ours:.4g}."
            )
        return notes


def check_input_count(n_inputs: int) -> None:
    if n_inputs > MAX_INPUTS:
        raise InputError(
            f"The search for an equation takes up to {MAX_INPUTS} inputs, and there are "
            f"{n_inputs}. Name those that matter with --inputs: the default fit ranks them."
        )


def find_front(
    data: Dataset,
    inputs: Sequence[Input],
    target_name: str,
    rng: np.random.Generator,
    deadline: Deadline,
    effort: str = "normal",
    max_size: int = MAX_SIZE,
    functions: Collection[str] = FUNCTIONS,
    domain: Array | None = None,
) -> FormulaFront:
    """Search for formulas that give the one target of these finite rows from their inputs.

    They have no pole among the rows of `domain`, which by default are the same.
    """
    check_input_count(len(inputs))
    domain = data.X if domain is None else domain
    # Merged rows are sorted, so neither their order nor copies of them can change the result.
    distinct = data.merged()
    rows = distinct[rng.permutation(len(distinct))[:SEARCHED_ROWS]]
    variables = FormInputs.of(inputs, data)
    categories = list(variables.categories.values())
    with np.errstate(all="ignore"):
        target = Target(variables.points(rows.X), rows.y[:, 0], rows.weights)
        search = FormSearch(Library(target, functions, categories), max_size, deadline)
        search.run(EFFORTS[effort])
        if effort != "cheap":
            search.prune()
        probes = _Probes(domain, data.y, variables, rng)
        sound = [fit for fit in search.ranked() if probes.is_sound(fit.form)]
        sound = [replace(fit, form=conventional(fit.form)) for fit in sound]
        best = sound[0]

        def written(fit: Scored) -> Law:
            is_absolute = fit.scale == len(target.scales) - 1
            scale = np.inf if is_absolute else float(target.scales[fit.scale])
            return Law.of(fit.form, variables, scale, target_name)

        front = _front(sound)
        rivals = [Rival(written(fit), row) for fit, row in probes.rivals(sound, target)]
        return FormulaFront([written(fit) for fit in front], front.index(best), rivals)


def _front(ranked: list[Scored]) -> list[Scored]:
    best, front = ranked[0], list[Scored]()
    for fit in sorted(ranked, key=lambda fit: fit.form.size):
        if not front or fit is best:
            front.append(fit)
        elif fit.form.size > front[-1].form.size:
            is_closer = fit.misfit < front[-1].misfit - _WORTH_LISTING
            if is_closer and (fit.form.size > best.form.size or fit.misfit > best.misfit):
                front.append(fit)
    return front


class _Probes:
    """Points among and beyond the rows, at which formulas are tried."""

    def __init__(self, X: Array, y: Array, variables: FormInputs, rng: np.random.Generator) -> None:
        self._variables, numeric = variables, variables.numeric
        low, high = X[:, numeric].min(axis=0), X[:, numeric].max(axis=0)
        first, second = X[rng.integers(len(X), size=(2, _PROBES))]
        between, box, self._beyond = first.copy(), first.copy(), first.copy()
        between[:, numeric] += rng.random((_PROBES, 1)) * (second - first)[:, numeric]
        shares = rng.uniform(-0.3, 1.3, (_PROBES, len(numeric)))
        box[:, numeric] = low + shares.clip(0.001, 0.999) * (high - low)
        widened = low + (1.25 * shares - 0.125) * (high - low)
        self._beyond[:, numeric] = np.where((low > 0) & (widened < low / 2), low / 2, widened)
        ends = np.r_[X.argmin(axis=0), X.argmax(axis=0)]
        rows = X[rng.permutation(len(X))[:_PROBED_ROWS]]
        shuffled = rng.permuted(first, axis=0)
        self._among = variables.points(np.vstack([rows, X[ends], between]))
        self._box, self._shuffled = variables.points(box), variables.points(shuffled)
        self._n_rows, self._middle = len(X), (y.max() + y.min()) / 2
        self._reach = _WILDEST * np.ptp(y) + 1e-9 * abs(self._middle)

    def is_sound(self, form: Form) -> bool:
        """Whether the formula is defined and has no pole within the ranges of the inputs.

        Where inputs are tied, as when one radius always exceeds another, the corners that the
        rows avoid don't count.
        """
        if form.size == 1:
            return True
        among = FormValues(form, self._among)
        if self._faults(form, self._among, among).any():
            return False
        if (np.abs(among.sums[0] - self._middle) > self._reach).any():
            return False
        if not self._faults(form, self._box, among).any():
            return True
        return bool(self._faults(form, self._shuffled, among).mean() * self._n_rows > 7)

    @staticmethod
    def _faults(form: Form, points: Points, among: FormValues) -> Array:
        """Where it is undefined, or a divisor is 0 or has another sign than in the first row."""
        tried = FormValues(form, points)
        faults = ~np.isfinite(tried.sums).all(axis=0)
        for column in np.flatnonzero((form.values < 0).any(axis=0)).tolist():
            if column >= form.n_coefficients:
                usual = among.signs[column][0] if column in among.signs else 1.0
                faults |= tried.signs.get(column, 1.0) != usual
                faults |= tried.is_zero(column)
        for bracket in np.flatnonzero(np.array(form.curves) == "log"):
            faults |= tried.sums[bracket] < 1e-40 * np.median(tried.sums[bracket])
        return np.asarray(faults)

    def rivals(self, ranked: list[Scored], target: Target) -> list[tuple[Scored, Array]]:
        """Formulas as good as the first that part from it and each other, with where they do."""
        best, points = ranked[0], self._variables.points(self._beyond)
        scale = target.scales[best.scale]
        noise = target.residuals(FormValues(best.form, target.points).sums[0], best.scale).std()
        noise += np.sqrt(target.least_squares[best.scale])
        known = [np.arcsinh(FormValues(best.form, points).sums[0] / scale)]
        rivals = []
        for fit in ranked[1:]:
            if fit.misfit < best.misfit + _AS_GOOD and fit.score < best.score + _RIVAL_LENGTH:
                values = np.arcsinh(FormValues(fit.form, points).sums[0] / scale)
                gaps = np.nan_to_num(np.abs(values - known) / noise)
                if (np.quantile(gaps, 0.95, axis=1) > _PARTED).all():
                    rivals.append((fit, self._beyond[np.argsort(gaps[0])[int(0.97 * _PROBES)]]))
                    known.append(values)
        return rivals[:_MOST_RIVALS]
