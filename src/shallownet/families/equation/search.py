"""The search: grow the most promising formula so far, shorten what comes of it, and repeat."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, takewhile
from typing import NamedTuple, TypeVar

import numpy as np

from shallownet import progress
from shallownet.families.equation.forms import PLAIN, Form
from shallownet.families.equation.library import Library
from shallownet.families.equation.moves import Growth, loosened, moves
from shallownet.families.equation.scoring import Scored, descended, fitted
from shallownet.families.equation.shortening import shortened
from shallownet.families.equation.variations import plainer, remnants, variations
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
    "quick": Effort(36, 10, polishes=False),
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
_LENGTH_OF_MOST_DOUBT = 30.0  # above that: the longer a formula, the likelier is a shorter one
_SHARE_FOR_NOISE = 0.4  # of the patience, if nothing has beaten a constant


class FormSearch:
    """Formulas for the library's target, of at most `max_size` symbols.

    Attributes:
        found: the best fit of each form so far.
    """

    def __init__(self, library: Library, max_size: int, deadline: Deadline) -> None:
        self.found: dict[str, Scored] = {}
        self._library, self._target = library, library.target
        self._max_size, self._deadline = max_size, deadline
        self._changes_sign = bool(library.target.y.min() < 0 < library.target.y.max())
        self._grown: set[str] = set()
        self._complete: set[str] = set()  # those whose residuals show no pattern

    def ranked(self) -> list[Scored]:
        """Those within the limit on size, the best first."""
        allowed = [fit for fit in self.found.values() if fit.form.size <= self._max_size]
        return sorted(allowed, key=lambda fit: fit.score)

    def run(self, effort: Effort) -> None:
        starts = self._start()
        turns, waited = cycle(_TURNS), 0
        for turn in range(effort.most_rounds):
            best = self.ranked()[0]
            patience: float = effort.patience
            if best.form.key in self._complete:
                patience = self._patience_when_complete(best, effort)
            if (turn and waited >= patience) or self._deadline.check():
                return
            progress.report(f"{len(self.found)} formulas so far", turn / effort.most_rounds)
            parent = None
            starts = [fit for fit in starts if fit.form.key not in self._grown]
            if turn % 3 == 1 and starts:
                parent = starts.pop(0)
            elif turn % 2 and best.form.key in self._grown:
                parent = self._remnant()
            parent = parent or self._most_promising(*next(turns))
            if parent is None:
                return
            self._grow(parent)
            waited = 0 if self.ranked()[0].score < best.score - 1 else waited + 1

    def prune(self) -> None:
        """Put the best formula more plainly. Then take away one part after another, the least
        missed first, for the front's short end."""
        fit = self.ranked()[0]
        for form in plainer(fit.form):
            self._settle(self._refitted(form, fit.scale, 10))
        fit = self.ranked()[0]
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
    def _patience_when_complete(best: Scored, effort: Effort) -> float:
        """The rounds that it takes to rule out a shorter formula, or beside a constant, any."""
        if best.form.size == 1:
            return _SHARE_FOR_NOISE * effort.patience
        if len(best.form.home) == 1 or not effort.polishes:
            return 0.0
        return effort.patience * min(1, (best.form.length - _BRIEF) / _LENGTH_OF_MOST_DOUBT)

    def _start(self) -> list[Scored]:
        """Try the cheap forms: a constant, a line, a logarithm, and a power law, alone, with an
        offset, with saturation and with exponentials.

        Returns the power law and the line, which are worth growing however poorly they fit.
        """
        library, target = self._library, self._target
        X, y, absolute = target.points.X, target.y, len(target.scales) - 1
        empty, single = Form.empty(len(target.points.levels), len(X)), np.eye(len(X))
        none = np.zeros(len(X))
        constant = empty.with_term(0, y.mean() or 1e-9 * target.scales[0], none, free=True)
        self._keep(fitted(constant, target, absolute, 3), always=True)
        line = constant
        for j in library.varying:
            line = line.with_term(0, 1e-3 * np.ptp(y) / np.ptp(X[j]), single[j], free=True)
        fitted_line = fitted(line, target, absolute, 10)
        self._settle(fitted_line)

        product = empty.with_term(0, np.copysign(np.median(np.abs(y)), y.mean()), none, free=True)
        fits = [self._refitted(product, scale, 10) for scale in (0, absolute)]
        power_law = min(fits, key=lambda fit: fit.score)
        if not np.isfinite(power_law.score):
            return [fitted_line] if np.isfinite(fitted_line.score) else []
        self._settle(power_law)
        forms = [power_law.form.with_term(0, 1e-3 * y.std(), none, free=True)]
        forms += variations(power_law.form, library, with_curves=False)
        saturating = power_law.form.with_bracket(PLAIN, 0, -1.0).with_term(1, 1.0, none, free=False)
        for j in np.flatnonzero(library.is_unsigned):
            saturating = saturating.with_term(1, 0.1 / X[j].max(), single[j], free=True)
        forms.append(saturating)
        if "log" in library.curves and library.is_positive.any():
            forms.append(self._logarithmic(constant))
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
        if self._changes_sign:  # then only a relative fit shows the powers behind y's size
            fits[0] = descended(loosened(product, library, inner_powers=False), target, 0, 10)
        return [fit for fit in (fits[0], fitted_line) if np.isfinite(fit.score)]

    def _logarithmic(self, constant: Form) -> Form:
        """a + b·p·log(q) for products of powers p and q, from a line in the inputs' logarithms."""
        X, is_positive = self._target.points.X, self._library.is_positive
        logs = np.column_stack([np.ones(X.shape[1]), *np.log(X[is_positive])])
        intercept, *slopes = np.linalg.lstsq(logs, self._target.y, rcond=None)[0]
        powers = np.zeros(len(X))
        powers[is_positive] = slopes
        leader = int(np.argmax(np.abs(powers) * np.log(np.where(X > 0, X, 1.0)).std(axis=1)))
        form = constant.with_term(0, powers[leader], 0 * powers, free=True)
        form = form.with_bracket("log", 1, 1.0).with_term(1, 1.0, powers / powers[leader], False)
        form.values[0, 0] = intercept
        form.free[1:, form.inputs] = is_positive & (np.arange(len(X)) != leader)
        return form

    def _most_promising(self, weight: float, algebraic: bool) -> Scored | None:
        waiting = [fit for key, fit in self.found.items() if key not in self._grown]
        if algebraic:
            waiting = [fit for fit in waiting if set(fit.form.curves) == {PLAIN}] or waiting
        return min(waiting, key=lambda fit: fit.misfit + weight * fit.form.length, default=None)

    def _remnant(self) -> Scored | None:
        """One of the best formulas without a part, which may be an imitation of something short."""
        absolute = len(self._target.scales) - 1
        for fit in self.ranked()[:3]:
            for form in sorted(remnants(fit.form, self._library), key=lambda form: form.length):
                if form.key not in self._grown:
                    rest = fitted(form, self._target, fit.scale, 4)
                    if np.isfinite(rest.score):
                        self._keep(rest)
                        # A relative error says little of the way to a value of the other sign.
                        return replace(rest, scale=absolute) if self._changes_sign else rest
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


def _varied(screened: list[Growth]) -> list[Growth]:
    """The moves, the best first, with those of one kind spread out."""
    seen: Counter[str] = Counter()
    merits = []
    for move in (screened := sorted(screened, key=lambda move: -move.gain)):
        merits.append(move.gain * _REPEAT_DISCOUNT ** seen[move.kind])
        seen[move.kind] += 1
    return [screened[i] for i in np.argsort(np.negative(merits), kind="stable")]
