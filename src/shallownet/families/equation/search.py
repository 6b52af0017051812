"""The search: grow the most promising formula so far, shorten what comes of it, and repeat."""

from collections import Counter
from collections.abc import Iterator
from itertools import cycle, takewhile
from typing import NamedTuple, TypeVar

import numpy as np

from shallownet import progress
from shallownet.families.equation.forms import PLAIN, Form
from shallownet.families.equation.library import Library
from shallownet.families.equation.moves import Move, loosened, moves, remnants, variations
from shallownet.families.equation.scoring import Scored, fitted
from shallownet.families.equation.shortening import shortened
from shallownet.fitting.monitor import Deadline

T = TypeVar("T")


class Effort(NamedTuple):
    """How long to search.

    Attributes:
        most_rounds: how many formulas may be grown.
        patience: how many in a row may bring no better one.
        polishes: whether to go on looking for a shorter formula once one fits within the noise.
    """

    most_rounds: int
    patience: int
    polishes: bool = True


EFFORTS = {
    "cheap": Effort(0, 0),
    "quick": Effort(10, 3, polishes=False),
    "normal": Effort(36, 10),
    "thorough": Effort(200, 60),
}

# Each formula to grow is the best under the next of these weights on its length, and every other
# one has no functions. So plain formulas get their turn before a long one patches up a wrong start.
_TURNS = ((1, False), (3, True), (6, False), (1, True), (1, False), (20, True), (30, False))
_MOVES_STARTED = 22  # in a round, for three steps each
_MOVES_FITTED = 10
_MOVES_SHORTENED = 5
_REPEAT_DISCOUNT = 0.7  # on a move's gain, for each better move of its kind
_CHANCE_GAIN = 9.0  # the log-likelihood that the luckiest of thousands of moves gains on noise
_DETOUR = 12  # symbols above the limit, since the way to a short formula may pass a long one
_BRIEF = 10.0  # a formula this short has no shorter rival
_LENGTH_PER_ROUND = 3.0  # the longer a formula, the more rounds it takes to rule out a shorter


class Search:
    """Formulas for the library's target, of at most `max_size` symbols.

    Attributes:
        found: the best fit of each form so far.
    """

    def __init__(self, library: Library, max_size: int, deadline: Deadline) -> None:
        self.found: dict[str, Scored] = {}
        self._library, self._target = library, library.target
        self._max_size, self._deadline = max_size, deadline
        self._grown: set[str] = set()
        self._complete: set[str] = set()  # those whose residuals show no pattern

    def ranked(self) -> list[Scored]:
        """Those within the limit on size, the best first."""
        allowed = [fit for fit in self.found.values() if fit.form.size <= self._max_size]
        return sorted(allowed, key=lambda fit: fit.score)

    def run(self, effort: Effort) -> None:
        power_law = self._start()
        turns, waited = cycle(_TURNS), 0
        for turn in range(effort.most_rounds):
            best = self.ranked()[0]
            patience = effort.patience
            if best.form.key in self._complete and len(best.form.curves) + best.form.size > 2:
                patience *= effort.polishes * min(1, self._doubt(best) / EFFORTS["normal"].patience)
            if (turn and waited >= patience) or self._deadline.check():
                return
            progress.report(f"{len(self.found)} formulas so far", turn / effort.most_rounds)
            parent = None
            if turn == 1 and power_law.form.key not in self._grown and power_law.score < np.inf:
                parent = power_law
            elif turn % 2 and best.form.key in self._grown:
                parent = self._remnant()
            parent = parent or self._most_promising(*next(turns))
            if parent is None:
                return
            self._grow(parent)
            waited = 0 if self.ranked()[0].score < best.score - 1 else waited + 1

    def prune(self, fit: Scored) -> None:
        """Take away one part after another, the least missed first, for the front's short end."""
        while fit.form.size > 2 and self._deadline.check() is None:
            forms = remnants(fit.form, self._library, any_input=True)
            fits = [fitted(form, self._target, fit.scale, 6) for form in forms]
            fits = [rest for rest in fits if rest.form.size < fit.form.size and rest.score < np.inf]
            if not fits:
                return
            for rest in fits:
                self._keep(rest)
            fit = min(fits, key=lambda rest: rest.misfit)

    @staticmethod
    def _doubt(fit: Scored) -> float:
        """The rounds that it takes to rule out a shorter formula."""
        if len(fit.form.home) == 1:
            return 0.0
        return (fit.form.length - _BRIEF) / _LENGTH_PER_ROUND

    def _start(self) -> Scored:
        """A constant, a line, and a power law: alone, with an offset, and with exponentials."""
        library, target = self._library, self._target
        X, y, absolute = target.points.X, target.y, len(target.scales) - 1
        empty, single = Form.empty(len(target.points.levels), len(X)), np.eye(len(X))
        none = np.zeros(len(X))
        constant = empty.with_term(0, y.mean() or 1e-9 * target.scales[0], none, free=True)
        self._keep(fitted(constant, target, absolute, 3), always=True)
        line = constant
        for j in library.varying:
            line = line.with_term(0, 1e-3 * np.ptp(y) / np.ptp(X[j]), single[j], free=True)
        self._settle(fitted(line, target, absolute, 10))

        product = empty.with_term(0, np.copysign(np.median(np.abs(y)), y.mean()), none, free=True)
        fits = [self._refitted(product, scale, 10) for scale in (0, absolute)]
        power_law = min(fits, key=lambda fit: fit.score)
        if not np.isfinite(power_law.score):
            return power_law
        self._settle(power_law)
        forms = [power_law.form.with_term(0, 1e-3 * y.std(), none, free=True)]
        forms += variations(power_law.form, library, with_curves=False)
        saturating = power_law.form.with_bracket(PLAIN, 0, -1.0).with_term(1, 1.0, none, free=False)
        for j in np.flatnonzero(library.is_unsigned):
            saturating = saturating.with_term(1, 0.1 / X[j].max(), single[j], free=True)
        forms.append(saturating)
        if "exp" in library.curves:
            for power, inputs in (1, library.varying), (-1, np.flatnonzero(library.is_positive)):
                form = power_law.form.with_bracket("exp", 0, 1.0)
                for j in inputs:
                    rate = 1e-6 / np.abs(X[j] ** power).max()
                    form = form.with_term(1, rate, power * single[j], free=True)
                forms.append(form)
        for form in forms:
            fit = fitted(form, target, power_law.scale, 10)
            if fit.misfit < power_law.misfit - _CHANCE_GAIN / 2:
                self._settle(fit)
        return fits[0]

    def _most_promising(self, weight: float, algebraic: bool) -> Scored | None:
        waiting = [fit for key, fit in self.found.items() if key not in self._grown]
        if algebraic:
            waiting = [fit for fit in waiting if set(fit.form.curves) == {PLAIN}] or waiting
        return min(waiting, key=lambda fit: fit.misfit + weight * fit.form.length, default=None)

    def _remnant(self) -> Scored | None:
        """One of the best formulas without a part, which may be an imitation of something short."""
        for fit in self.ranked()[:3]:
            for form in sorted(remnants(fit.form, self._library), key=lambda form: form.length):
                if form.key not in self._grown:
                    rest = fitted(form, self._target, fit.scale, 4)
                    if np.isfinite(rest.score):
                        self._keep(rest)
                        return rest
        return None

    def _grow(self, parent: Scored) -> None:
        library, target = self._library, self._target
        self._grown.add(parent.form.key)
        screened = _varied(moves(parent, library))[:_MOVES_STARTED]
        if not screened or screened[0].gain * library.n_rows / 2 < _CHANCE_GAIN:
            screened = screened[: _MOVES_STARTED if library.n_rows < 100 else 3]
            self._complete.add(parent.form.key)
        started = [fitted(move.build(), target, parent.scale, 3) for move in self._timely(screened)]
        started.sort(key=lambda fit: fit.score)
        trials = [(fit.form, fit.scale) for fit in started[:_MOVES_FITTED] if fit.score < np.inf]
        trials += [(form, parent.scale) for form in variations(parent.form, library)]
        fits = [self._refitted(form, scale, 10) for form, scale in self._timely(trials)]
        # Fits of one misfit are one function. The shortest stands for them all.
        fits.sort(key=lambda fit: -fit.score)
        fits = list({round(fit.misfit, 1): fit for fit in fits if fit.score < np.inf}.values())
        fits.sort(key=lambda fit: fit.misfit + fit.form.length / 2)
        for rank, fit in enumerate(self._timely([parent, *fits[:_MOVES_SHORTENED]])):
            if rank:
                self._settle(fit)
            if len(fit.form.curves) > 1:
                loose = self._refitted(fit.form, fit.scale, 15, inner_powers=True)
                if rank < 2 or loose.misfit < fit.misfit - 3:
                    self._settle(loose)

    def _timely(self, items: list[T]) -> Iterator[T]:
        return takewhile(lambda _: self._deadline.check() is None, items)

    def _refitted(self, form: Form, scale: int, steps: int, inner_powers: bool = False) -> Scored:
        return fitted(loosened(form, self._library, inner_powers), self._target, scale, steps)

    def _settle(self, fit: Scored) -> None:
        if np.isfinite(fit.misfit):
            self._keep(shortened(fit, self._target))

    def _keep(self, fit: Scored, always: bool = False) -> None:
        key = fit.form.key
        known = self.found.get(key)
        is_better = fit.score < (np.inf if known is None else known.score)
        if always or (is_better and fit.form.size <= self._max_size + _DETOUR):
            self.found[key] = fit
            if known is not None and fit.score < known.score - _CHANCE_GAIN:
                self._grown.discard(key)  # it lies in another valley


def _varied(screened: list[Move]) -> list[Move]:
    """The moves, the best first, with those of one kind spread out."""
    seen: Counter[str] = Counter()
    merits = []
    for move in (screened := sorted(screened, key=lambda move: -move.gain)):
        merits.append(move.gain * _REPEAT_DISCOUNT ** seen[move.kind])
        seen[move.kind] += 1
    return [screened[i] for i in np.argsort(np.negative(merits), kind="stable")]
