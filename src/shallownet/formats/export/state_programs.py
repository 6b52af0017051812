"""What a dynamic model's exports compute, in no language yet.

The state is the last few samples [u, y], the newest first. A state-space model's hidden states
follow, and then their covariances.
"""

import textwrap
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shallownet.arrays import Array
from shallownet.errors import InputError, notice
from shallownet.formats.export.accuracy import Rounding, allowed_errors, spreads_of
from shallownet.formats.export.definitions import in_terms_of
from shallownet.formats.export.interface import HEADLINE
from shallownet.formats.export.lowering import lowered
from shallownet.formats.export.program import Value, constant, evaluate, join, take, variable
from shallownet.formats.export.single import LIBRARY
from shallownet.formats.export.state_nets import filtered, likely_states
from shallownet.functions import Input, Model
from shallownet.functions.dynamics import Dynamics
from shallownet.functions.simulation import dynamics_of, run, state_nets, steady_state
from shallownet.tables.units import labelled

# Rounding is measured on so many runs of so many steps, with inputs that change at this pace.
_RUNS, _STEPS, _HOLD = 8, 1_000, 25
# The steps that `rest` may take, and how near it must come, as a share of the outputs' range.
_RESTING_STEPS, _NEAR_REST = (64, 512, 4_096, 32_768), 1e-9


@dataclass(frozen=True)
class StatePrograms:
    """`init`, `step` and `observe` each give the next state, in which y is the newest output."""

    model: Model
    dynamics: Dynamics
    d: int
    k: int
    depth: int

    @classmethod
    def of(cls, model: Model) -> "StatePrograms":
        dynamics = dynamics_of(model)
        counts = len(dynamics.inputs), len(dynamics.outputs), max(1, *dynamics.lags)
        return cls(model, dynamics, *counts)

    @property
    def size(self) -> int:
        covariances = state_nets(self.model.function).start_covariance if self.n_hidden else ()
        return self._line + self.n_hidden + int(np.size(covariances))

    @property
    def n_hidden(self) -> int:
        return self.dynamics.n_states

    @property
    def _line(self) -> int:
        return self.depth * (self.d + self.k)

    def init(self, sample: Value) -> Value:
        parts = [take(sample, np.tile(np.arange(sample.width), self.depth))]
        if self.n_hidden:
            parts += [likely_states(state_nets(self.model.function), sample), self._doubt]
        return join(parts, sample)

    def step(self, u: list[Value], state: Value) -> Value:
        """`u` is empty for a model with no inputs. A step leaves hidden states as uncertain as
        they are at the start."""
        results = lowered(self.model.function, x=self._taps(u, state))[0]
        parts = [*u, take(results, range(self.k)), *self._older(state)]
        if self.n_hidden:
            parts += [take(results, range(self.k, results.width)), self._doubt]
        return join(parts, state)

    def observe(self, sample: Value, state: Value) -> Value:
        parts, d = [sample, *self._older(state)], self.d
        if self.n_hidden:
            taps = self._taps([take(sample, range(d))], state)
            delayed = join([take(taps, range(d)), take(sample, range(d, sample.width))], sample)
            states = take(state, self._line + np.arange(self.n_hidden))
            covariances = take(state, range(self._line + self.n_hidden, self.size))
            parts += filtered(state_nets(self.model.function), delayed, states, covariances)
        return join(parts, state)

    @cached_property
    def of_one_row(self) -> dict[str, Value]:
        """All three, as functions of x = [u, y, state]. `step` doesn't read y."""
        width = self.d + self.k
        x = variable(width + self.size)
        sample, state = take(x, range(width)), take(x, range(width, x.width))
        u = [take(x, range(self.d))] if self.d else []
        return {
            "init": self.init(sample),
            "step": self.step(u, state),
            "observe": self.observe(sample, state),
        }

    @cached_property
    def typical_outputs(self) -> list[float]:
        return [float(output.typical or 0.0) for output in self.dynamics.outputs]

    @cached_property
    def resting_steps(self) -> int:
        """How long an input must be held for the model to come to rest: 0 if it never does."""
        dynamics, function, d, k = self.dynamics, self.model.function, self.d, self.k
        low, high = self._ranges
        levels = np.linspace(low, high, 5)[1:-1, :d]
        if any(steady_state(function, dynamics, u) is None for u in levels):
            return 0
        row = np.zeros((len(levels), d + function.n_outputs))
        row[:, :d], row[:, d : d + k] = levels, self.typical_outputs
        for count in _RESTING_STEPS:
            held = np.repeat(row[:, None], self.depth + count, axis=1)
            late = run(function, dynamics, held, self.depth)[:, -count // 2 :, d : d + k]
            if (np.ptp(late, axis=1) <= _NEAR_REST * (high - low)[d:]).all():
                break
        return count

    def described(self, u: str, y: str, first: int) -> list[str]:
        """Lines for a comment. Users' text is quoted by `repr`, so it holds no line break."""

        def listed(place: str, signals: tuple[Input, ...]) -> list[str]:
            return [
                f"  {place.format(j + first)}  {labelled(s.name, s.unit)!r}"
                + ("" if None in (s.low, s.high) else f", trained from {s.low:.6g} to {s.high:.6g}")
                for j, s in enumerate(signals)
            ]

        dynamics = self.dynamics
        pace = "at the rate of the training data"
        if dynamics.interval is not None:
            pace = f"every {dynamics.interval:.6g} in the units of {dynamics.time or 'time'!r}"
            pace += " (seconds, for dates)"
        text = (
            f"The model has memory. Step it once for each sample, {pace}. To start from "
            f"measurements, call init with the first sample, and observe with each sample from the "
            f"first: {dynamics.memory} are enough. A NaN spoils the state until init."
        )
        return [
            *(HEADLINE, "", "Inputs:", *(listed(u, dynamics.inputs) or ["  none"])),
            *("Outputs:", *listed(y, dynamics.outputs), "", *textwrap.wrap(text, 90)),
        ]

    def rounding_report(self) -> str:
        """Feedback piles rounding errors up, so they are measured over whole runs, which start
        from measurements. Raises InputError if they are too large."""
        low, high = self._ranges
        levels = np.random.default_rng(0).uniform(low, high, (_STEPS // _HOLD, _RUNS, len(low)))
        samples = np.repeat(levels, _HOLD, axis=0)
        measured = self._run(samples, 0)
        exact, rounded = (
            self._run(measured.astype(kind), self.dynamics.warm_up)[:, :, self.d :]
            for kind in (np.float64, np.float32)
        )
        names, claim = list(self.model.targets), self.model.assessment
        with np.errstate(all="ignore"):
            defined = np.isfinite(exact).all(axis=2)
            errors = np.nan_to_num(np.abs(rounded - exact)[defined], nan=np.inf, posinf=np.inf)
            spreads = spreads_of(exact[defined])
        own_errors = np.array(claim.errors or claim.error) if claim else np.zeros(self.k)
        rounding = Rounding(errors, allowed_errors(own_errors, spreads), spreads)
        if rounding.too_large:
            raise InputError(
                f"In a free run in single precision, {rounding.excess(names)} Export it without "
                "--single."
            )
        report = rounding.report(names, f"{_RUNS} free runs of {_STEPS:,} steps")
        notice(report)
        return report

    def _run(self, samples: Array, n_observed: int) -> Array:
        """(time, runs, d + k) samples with their outputs simulated, in their own precision."""
        programs = list(self.of_one_row.values())
        init, step, observe = in_terms_of(LIBRARY, programs)
        state = np.zeros((samples.shape[1], self.size), samples.dtype)
        state = evaluate([init], np.hstack([samples[0], state]))[init]
        results = samples.copy()
        for t, sample in enumerate(samples):
            program = observe if t < n_observed else step
            state = evaluate([program], np.hstack([sample, state]))[program]
            results[t] = state[:, : len(sample.T)]
        return results

    @property
    def _ranges(self) -> Array:
        signals = (*self.dynamics.inputs, *self.dynamics.outputs)
        return np.array(
            [(-1, 1) if None in (s.low, s.high) else (s.low, s.high) for s in signals]
        ).T

    @property
    def _doubt(self) -> Value:
        return constant(state_nets(self.model.function).start_covariance.ravel(), "covariances")

    def _older(self, state: Value) -> list[Value]:
        return [take(state, range(self._line - self.d - self.k))] if self.depth > 1 else []

    def _taps(self, u: list[Value], state: Value) -> Value:
        """What the model's function reads."""
        signals, lags = np.array(self.dynamics.signals), np.array(self.dynamics.lags)
        width = self.d + self.k
        places = np.where(lags > 0, self.d + (lags - 1) * width, 0) + signals
        places[signals >= width] += self._line - width
        return take(join([*u, state], state), places)
