"""How the inputs are drawn for Sobol indices: evenly, unless that would leave the data behind."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import betaincinv, fdtrc, ndtr, ndtri
from scipy.stats import qmc

from shallownet.arrays import Array
from shallownet.errors import InputError, notice
from shallownet.functions import Affine, Balls, Model, Scale, Select
from shallownet.functions.mixtures import Mixture
from shallownet.surrogate import support
from shallownet.surrogate.space import Space
from shallownet.tables.source import read_for_model
from shallownet.validation.support import ball_stages

_RELATED, _BY_CHANCE = 0.2, 1e-3  # R² of an input on the others that counts, and its p-value
_NOTABLE, _TOO_MANY = 0.05, 0.25  # shares of draws that are unlike any training row
_NORMAL_GRID = np.linspace(-6, 6, 481)


def normal_draws(correlation: Array, log2_rows: int, rng: np.random.Generator) -> Array:
    """Two independent (n, d) quasi-random samples of correlated standard normals."""
    u = qmc.Sobol(2 * len(correlation), seed=rng).random_base2(log2_rows)
    pair = np.array(np.hsplit(ndtri(np.clip(u, 1e-10, 1 - 1e-10)), 2))
    return np.asarray(pair @ np.linalg.cholesky(correlation).T)


@dataclass(frozen=True, eq=False)
class InputMoments:
    """The inputs' means, deviations (0 where unknown) and correlations, from at least `n` rows."""

    mean: Array
    deviation: Array
    correlation: Array
    n: int

    @classmethod
    def recorded(cls, model: Model) -> "InputMoments":
        """Read from the whitening with which `Model.support` measures distance."""
        d = len(model.inputs)
        mean, deviation, correlation = np.zeros(d), np.zeros(d), np.eye(d)
        match ball_stages(model):
            case [
                Select() as select,
                *_,
                Scale() as scale,
                Affine() as whitening,
                Balls() as balls,
            ]:
                mean[select.columns], deviation[select.columns] = scale.center, 1 / scale.gain
            case _:
                return cls(mean, deviation, correlation, 0)
        axes, gains, _ = np.linalg.svd(whitening.weights)
        variances, dropped = gains**-2.0, len(axes) - len(gains)
        rest = max((len(axes) - variances.sum()) / max(dropped, 1), 0.01)
        covariance = (axes * np.r_[variances, np.full(dropped, rest)]) @ axes.T
        spread = np.sqrt(covariance.diagonal())
        correlation[np.ix_(select.columns, select.columns)] = covariance / np.outer(spread, spread)
        n = max(10 * len(balls.radii), model.assessment.n_rows if model.assessment else 0)
        return cls(mean, deviation, correlation, n)

    @classmethod
    def measured(cls, model: Model, data: Any) -> "InputMoments":
        x = model.matrix(data if isinstance(data, np.ndarray) else read_for_model(data, model))
        x = np.where(np.isnan(x), support.typical_row(model), x)
        deviation = x.std(axis=0) * (np.ptp(x, axis=0) > 0)
        z = (x - x.mean(axis=0)) / np.where(deviation > 0, deviation, np.inf)
        correlation = 0.999 * z.T @ z / len(z)  # exactly related inputs would make it singular
        np.fill_diagonal(correlation, 1.0)
        return cls(x.mean(axis=0), deviation, correlation, len(x))

    def related(self, among: list[int]) -> Array:
        """Those that the others explain, beyond chance, and the chief partner of each."""
        if not 1 < len(among) < self.n - 1:
            return np.empty(0, dtype=int)
        correlation = self.correlation[np.ix_(among, among)]
        explained = np.maximum(1 - 1 / np.linalg.inv(correlation).diagonal(), 0)
        others, spare = len(among) - 1, self.n - len(among)
        p_values = fdtrc(others, spare, explained / (1 - explained) * spare / others)
        found = np.flatnonzero((explained > _RELATED) & (p_values < _BY_CHANCE))
        partners = np.abs(correlation - np.eye(len(among)))[found].argmax(axis=1)
        return np.array(among)[np.union1d(found, partners)]


@dataclass(frozen=True, eq=False)
class Population:
    """A Gaussian copula over a space.

    Attributes:
        shapes: for an input that isn't spread evenly, its place in its range at `_NORMAL_GRID`.
        mixtures: sets of inputs that are brought to their total after they are drawn.
    """

    space: Space
    correlation: Array
    shapes: dict[int, Array] = field(default_factory=dict)
    mixtures: tuple[Mixture, ...] = ()

    def rows(self, normal: Array) -> Array:
        u = ndtr(normal)
        for j, shape in self.shapes.items():
            u[:, j] = np.interp(normal[:, j], _NORMAL_GRID, shape)
        rows = self.space.rows(u)
        for mixture in self.mixtures:
            rows = mixture.balanced(rows, self.space.low, self.space.high)
        return rows

    def sample(self) -> Array:
        return self.rows(normal_draws(self.correlation, 11, np.random.default_rng(0))[0])


def population_for(
    model: Model, space: Space, bounded: Collection[str], data: Any, independent: bool
) -> Population:
    """With a notice for each way in which it departs from even and independent inputs, or from
    the data. The inputs that the user `bounded` stay even."""
    moments = InputMoments.recorded(model) if data is None else InputMoments.measured(model, data)
    numeric = [j for j, v in enumerate(space.variables) if v.n_values > 1 and not v.levels]
    correlation = np.eye(len(space))
    mixtures = () if independent else model.mixtures
    for mixture in mixtures:
        columns = list(mixture.columns)
        parts = " + ".join(space.names[j] for j in columns)
        if not space.low[columns].sum() <= mixture.total <= space.high[columns].sum():
            raise InputError(f"{parts} is {mixture.total:g} in every row, which the bounds forbid.")
        notice(
            f"Kept {parts} at {mixture.total:g}, as in every row. So each one's index is that of "
            "changing it while the others make up the difference."
        )
    shares = {j for mixture in mixtures for j in mixture.columns}
    if len(related := moments.related([j for j in numeric if j not in shares])):
        correlation[np.ix_(related, related)] = moments.correlation[np.ix_(related, related)]
        notice(_about(correlation, related, space.names, independent))
    population = Population(
        space, np.eye(len(space)) if independent else correlation, mixtures=mixtures
    )
    share = support.unsupported(model, population.sample()).mean()
    free = [j for j in numeric if space.names[j] not in bounded and moments.deviation[j]]
    if share > _TOO_MANY and free and not independent:
        notice(
            f"Spread evenly over their ranges, {share:.0%} of the combinations would be unlike any "
            "training row. So inputs without bounds were drawn with their mean and spread in the "
            "data."
        )
        population = replace(population, shapes={j: _shape(space, moments, j) for j in free})
        share = support.unsupported(model, population.sample()).mean()
    if share > _NOTABLE:
        notice(
            f"{share:.0%} of the combinations tried are unlike any training row, so the indices "
            "rest partly on extrapolation. Narrower bounds avoid that."
        )
    if beyond := support.beyond_ranges(model, population.sample(), 2 * _NOTABLE):
        notice(f"The bounds of {', '.join(beyond)} go well beyond the training range.")
    return population


def _shape(space: Space, moments: InputMoments, j: int) -> Array:
    """The quantiles of the beta distribution with input j's mean and deviation."""
    span = space.high[j] - space.low[j]
    mean = np.clip((moments.mean[j] - space.low[j]) / span, 1e-6, 1 - 1e-6)
    weight = max(mean * (1 - mean) / (moments.deviation[j] / span) ** 2 - 1, 0.01)
    return np.asarray(betaincinv(mean * weight, (1 - mean) * weight, ndtr(_NORMAL_GRID)))


def _about(correlation: Array, related: Array, names: list[str], independent: bool) -> str:
    i, j = np.unravel_index(np.abs(np.triu(correlation, 1)).argmax(), correlation.shape)
    shown = ", ".join(names[each] for each in related[:10]) + ", ..." * (len(related) > 10)
    outcome = (
        "They were varied independently all the same."
        if independent
        else "They were drawn with their correlations, so `first` includes what an input shares "
        "with the others, and `total` is what it alone adds."
    )
    return (
        f"The inputs {shown} are correlated in the data, most of all {names[i]} and {names[j]} "
        f"({correlation[i, j]:.2f}). {outcome}"
    )


def affordable_log2(log2_rows: int, model: Model) -> int:
    """Fewer rows where each is a whole curve."""
    return max(log2_rows - int(np.log2(model.function.n_passes)) * 2 // 3, min(log2_rows, 7))
