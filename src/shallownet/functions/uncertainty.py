"""How far a regression's predictions can be trusted, as functions like the prediction itself."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.functions.combinators import Committee, Spread, constant, joined, summed
from shallownet.functions.function import Function
from shallownet.functions.inputs import Input
from shallownet.functions.stages import (
    Activation,
    Affine,
    Bracket,
    Encode,
    Power,
    Scale,
    Select,
    Stage,
    freeze,
)

# A limit keeps so many deviations from the prediction, which other arithmetic may round otherwise.
_HAIR = 1e-9


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """A new observation lies within prediction ∓ multipliers(level) · deviation(x), where

        deviation² = noise_variance(x) + curve_variance(x)

    Attributes:
        noise_variance: x -> (n, k), the variance of an observation about the curve.
        curve_variance: x -> (n, k), the variance of the fitted curve itself.
        dof: degrees of freedom of Student's t, which gives the multipliers. None: normal.
        below: (m, k) multipliers of the lower limit for the levels 1 / (m + 1) to m / (m + 1),
            from held-out errors. If present, they take the place of Student's t. The points of a
            curve share one column.
        above: the same for the upper limit.
        bounds: for each target, the least and the greatest possible value, or None.
        link_stages: the noise enters before this many final, monotone stages.
        band: (m,) multipliers, at such levels, of limits that hold a whole curve.
    """

    noise_variance: Function
    curve_variance: Function
    dof: float | None = None
    below: Array | None = None
    above: Array | None = None
    bounds: tuple[tuple[float | None, ...], ...] = ()
    link_stages: int = 0
    band: Array | None = None

    def __post_init__(self) -> None:
        k = self.deviation().n_outputs
        if self.below is not None or self.above is not None:
            shared = np.asarray(self.below).shape[1:] == (1,)
            freeze(self, "above", freeze(self, "below", (None, 1 if shared else k)).shape)
        if self.band is not None:
            freeze(self, "band", (None,))
        if self.dof is not None and not self.dof > 0:
            raise InputError(f"Uncertainty.dof must be positive, not {self.dof}.")
        if self.bounds:
            Bracket(self.bounds).width(2 * k)

    @classmethod
    def of_least_squares(
        cls, n_inputs: int, noise: Array, dof: float | None, leverage: Function | None
    ) -> "Uncertainty":
        """The textbook's t interval for (k,) constant noise deviations."""
        variance = np.square(noise)
        curve = constant(n_inputs, 0 * variance) if leverage is None else times(leverage, variance)
        return cls(constant(n_inputs, variance), curve, dof)

    def behind(self, first: Function) -> "Uncertainty":
        """For the model that applies `first` before this one."""
        noise, curve = (first.then(*f.stages) for f in (self.noise_variance, self.curve_variance))
        return replace(self, noise_variance=noise, curve_variance=curve)

    def deviation(self, of_mean: bool = False) -> Function:
        """x -> (n, k) standard deviations of a new observation, or of the curve if `of_mean`."""
        parts = [self.curve_variance] if of_mean else [self.noise_variance, self.curve_variance]
        return summed(*parts).then(Activation("sqrt"))

    def multipliers(self, level: float, of_mean: bool = False, simultaneous: bool = False) -> Array:
        """(2, k) distances of the lower and upper limit from the prediction, in deviations."""
        k = self.noise_variance.n_outputs
        if simultaneous and self.band is not None:
            return np.full((2, k), _at_level(self.band[:, None], level))
        if simultaneous:  # Bonferroni's
            level = 1 - (1 - level) / k
        if self.below is None or self.above is None:
            return np.full((2, k), t_quantile(level, self.dof))
        both = _at_level(np.hstack([self.below, self.above]), level).reshape(2, -1)
        return np.broadcast_to(both.mean(axis=0) if of_mean else both, (2, k))  # only noise skews

    def limits(
        self, function: Function, level: float, of_mean: bool = False, simultaneous: bool = False
    ) -> Function:
        """x -> (n, 2k): the lower limits of the function's k outputs, then the upper ones.

        The prediction lies between them, even where it has left the target's bounds.
        """
        cut, k = len(function.stages) - self.link_stages, function.n_outputs
        center, link = Function(function.n_inputs, function.stages[:cut]), function.stages[cut:]
        centers, deviations = (Function(2 * k, (Select(i + np.arange(k)),)) for i in (0, k))
        zeros = np.zeros(k)

        def ends(multipliers: Array) -> Function:
            """(center, deviation) -> the values at (2, k) deviations below and above it."""
            parts = (
                Committee((centers, deviations.then(Scale(zeros, step, zeros))), np.ones(2))
                for step in (-multipliers[0], multipliers[1])
            )
            return joined(*(Function(2 * k, (part, *link)) for part in parts))

        unbounded = ((None, None),) * k
        limits = ends(np.maximum(self.multipliers(level, of_mean, simultaneous), _HAIR))
        limits = limits.then(Bracket(self.bounds or unbounded))
        if self.bounds or link:  # a bound, or a link that turns, can carry a limit past the center
            around = ends(np.full((2, k), _HAIR)).then(Bracket(unbounded))
            outermost = Select(np.r_[:k, 3 * k : 4 * k])
            limits = joined(limits, around).then(Bracket(2 * unbounded), outermost)
        return joined(center, self.deviation(of_mean)).then(*limits.stages)


def _at_level(table: Array, level: float) -> Array:
    """By the conformal rank: a new score falls below the i-th of m with probability i / (m + 1)."""
    levels = np.arange(len(table) + 1) / (len(table) + 1)
    found = np.array([np.interp(level, levels, np.r_[0.0, column]) for column in table.T])
    if level > levels[-1]:  # beyond the held-out evidence, continue with a t tail
        found *= t_quantile(level, len(table)) / t_quantile(levels[-1], len(table))
    return found


def times(function: Function, factors: Array) -> Function:
    """A function with one output, multiplied by each of k factors."""
    return function.then(Affine(np.array([factors]), np.zeros(len(factors))))


def squared_norm(root: Array, shift: Array | None = None) -> tuple[Stage, ...]:
    """Stages for |φ·root + shift|²: the leverage of features φ, if root·rootᵀ = (ΦᵀΦ)⁻¹."""
    rank = root.shape[1]
    shift = np.zeros(rank) if shift is None else shift
    return Affine(root, shift), Power(2), Affine(np.ones((rank, 1)), np.zeros(1))


def disagreement(function: Function) -> Function | None:
    """x -> the variance of the outputs among the members of the function's first committee."""
    for i, stage in enumerate(function.stages):
        if isinstance(stage, Committee):
            members = tuple(member.then(*function.stages[i + 1 :]) for member in stage.members)
            spread = Spread(members, stage.weights / stage.weights.sum())
            return Function(function.n_inputs, (*function.stages[:i], spread))
    return None


def committee_uncertainty(function: Function, noise_variance: Array) -> Uncertainty:
    """Constant noise, and the members' disagreement as the variance of the curve."""
    curve = disagreement(function) or constant(function.n_inputs, 0 * noise_variance)
    return Uncertainty(constant(function.n_inputs, noise_variance), curve)


def squared_excess(inputs: Sequence[Input]) -> Function | None:
    """x -> (n, 1), the squared distance to the box of the training ranges, in units of those."""
    ranged = [j for j, each in enumerate(inputs) if None not in (each.low, each.high)]
    if not ranged:
        return None
    low, high = np.array([(inputs[j].low, inputs[j].high) for j in ranged], dtype=float).T
    gain, ends = 1 / range_unit(low, high), np.r_[low, high]
    stages = (
        Select(np.array(ranged * 2)),
        Encode(ends, np.zeros(ends.size)),
        Scale(ends, np.r_[-gain, gain], np.zeros(ends.size)),
        Activation("relu"),
        Power(2),
        Affine(np.ones((ends.size, 1)), np.zeros(1)),
    )
    return Function(len(inputs), stages)


def range_unit(low: Array, high: Array) -> Array:
    """The width of each range, or the size of the value where that never varied."""
    return np.where(high > low, high - low, np.fmax(np.abs(high), 1.0))


def t_quantile(level: float, dof: float | None) -> float:
    """The half-width of Student's central interval. With no `dof`, the normal one's."""
    from scipy.special import ndtri, stdtrit  # a slow import that plain prediction doesn't need

    tail = (1 + level) / 2
    return float(ndtri(tail) if dof is None else stdtrit(dof, tail))
