"""The search: grow the most promising formula so far, shorten what comes of it, and repeat."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from shallownet import progress
from shallownet.families.equation.forms import Form, tidied
from shallownet.families.equation.moves import Library, Move, loosened, moves, remnants, variations
from shallownet.families.equation.scoring import Scored, Target, fitted
from shallownet.families.equation.shortening import shortened
from shallownet.fitting.monitor import Deadline

# Each formula to grow is the best under the next of these weights on its length, so that short
# formulas get their turn before a long one has patched up a wrong start.
_LENGTH_WEIGHTS = (1, 6, 1, 20, 3, 60)
N_TRIED, N_FITTED, N_KEPT = 22, 10, 5


class Search:
    def __init__(self, target: Target, curves: Collection[str], categories: list[slice]) -> None:
        self.target = target
        self.library = Library(target, curves, categories)
        self.found: dict[str, Scored] = {}
        self.grown: set[str] = set()

    @property
    def best(self) -> Scored:
        return min(self.found.values(), key=lambda fit: fit.score)

    def keep(self, fit: Scored) -> None:
        known = self.found.get(fit.form.key)
        if np.isfinite(fit.score) and (known is None or fit.score < known.score):
            self.found[fit.form.key] = fit
            if known is not None and fit.score < known.score - 10:
                self.grown.discard(fit.form.key)

    def seed(self) -> None:
        target, library = self.target, self.library
        k, d = len(target.points.levels), len(target.points.X)
        absolute = len(target.scales) - 1
        empty, none = Form.empty(k, d), np.zeros(d)
        constant = empty.with_term(0, target.y.mean() or 1e-9, none, free=True)
        self.keep(fitted(constant, target, absolute, 3))
        size = np.median(np.abs(target.y)) * np.sign(target.y.mean())
        power_law = loosened(empty.with_term(0, size or 1.0, none, free=True), library, False)
        for scale in 0, absolute:
            fit = fitted(power_law, target, scale, 10)
            self.keep(shortened(fit, target))
        line = constant
        for j, x in enumerate(target.points.X):
            line = line.with_term(0, 1e-3 * np.ptp(target.y) / np.ptp(x), np.eye(d)[j], free=True)
        self.keep(shortened(fitted(line, target, absolute, 10), target))

    def grow(self, parent: Scored) -> float:
        target, library = self.target, self.library
        self.grown.add(parent.form.key)
        screened = sorted(moves(parent, library), key=lambda move: -move.gain)
        chosen: list[Move] = []
        counts: dict[str, int] = {}
        ranked = []
        for move in screened:
            counts[move.kind] = counts.get(move.kind, 0) + 1
            ranked.append((-move.gain * 0.7 ** (counts[move.kind] - 1), len(ranked), move))
        chosen = [move for _, _, move in sorted(ranked)[:N_TRIED]]
        started = [fitted(move.build(), target, parent.scale, 3) for move in chosen]
        started.sort(key=lambda fit: fit.score)
        fits = [self.refit(fit.form, fit.scale, False, 10) for fit in started[:N_FITTED] if np.isfinite(fit.misfit)]
        fits += [self.refit(form, parent.scale, False, 6) for form in variations(parent, library)]
        fits = list({round(fit.misfit, 1): fit for fit in sorted(fits, key=lambda f: -f.score) if np.isfinite(fit.misfit)}.values())
        fits.sort(key=lambda fit: fit.misfit + 0.5 * fit.form.length)
        for fit in [*fits[:N_KEPT], parent]:
            short = shortened(fit, target)
            self.keep(short)
            if len(fit.form.curves) > 1:
                loose = self.refit(fit.form, fit.scale, True, 15)
                if loose.misfit < fit.misfit - 3 or fit is fits[0] or fit is parent:
                    self.keep(shortened(loose, target))
        return screened[0].gain if screened else 0.0

    def refit(self, form, scale, inner, steps):
        return fitted(loosened(form, self.library, inner), self.target, scale, steps)

    def remnant(self):
        for fit in sorted(self.found.values(), key=lambda fit: fit.score)[:3]:
            forms = [form for form in remnants(fit.form, self.library) if form.key not in self.grown]
            fits = [fitted(form, self.target, fit.scale, 4) for form in sorted(forms, key=lambda form: form.length)]
            for rest in fits:
                self.keep(rest)
            fits = [rest for rest in fits if np.isfinite(rest.misfit)]
            if fits:
                return fits[0]

    def run(self, most: int = 30, patience: int = 8) -> None:
        self.seed()
        waited = 0
        weights = cycle(_LENGTH_WEIGHTS)
        for step in range(most):
            waiting = [fit for key, fit in self.found.items() if key not in self.grown]
            if not waiting:
                break
            best = self.best
            parent = self.remnant() if step % 2 and step > 2 else None
            if parent is None:
                weight = next(weights)
                parent = min(waiting, key=lambda fit: fit.misfit + weight * fit.form.length)
            gain = self.grow(parent)
            waited = 0 if self.best.score < best.score - 1 else waited + 1
            if self.debug: self.debug(step, parent, gain, self.best)
            if waited >= (1 if len(best.form.home) == 1 and parent is best and best.form.length > 7 else patience):
                break
        self.steps = step + 1
    debug = None
