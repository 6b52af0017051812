"""Whether a fitted curve's noise grows with its size, as an instrument's does, and by what law."""

import re
from dataclasses import dataclass

import numpy as np
from scipy.linalg import orth
from scipy.special import fdtrc, softmax
from scipy.stats import rankdata

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.fitting.rows import row_groups
from shallownet.functions import Affine, Function, Power

_CLEAR = 2.5  # a gain in log likelihood that even noise brings in about one table of 100
_FEWEST_SPARE_ROWS = 6
MOST_ROWS = 2000  # more add nothing to two numbers
_MOST_PARAMETERS = 30  # a calibration has few, and the cost grows with their square
_WORTH_A_LOOK = 1.0  # standard errors of the rank correlation between errors and heights
_FEWEST_FOR_A_LOOK = 200  # with fewer rows it would miss laws, and the search is quick
_BEYOND_NOISE = 9.0  # times the squared shift of the curve that its noise would explain
_HARMLESS = 0.1  # of the squared error: what weights may add to it in any case
_PERCENT = re.compile(r"\s*(\d*\.?\d+(?:e-?\d+)?)\s*%\s*")
_KNEES = 40  # ratios of the floor to the share that are tried
_BEYOND = 10.0  # they reach this factor past the curve's least and greatest size
_WIDEST = 1e-7  # of the greatest size: the least that counts, since a blank may be exactly 0
_BENDS = 4  # smooth columns that take up what a wrong curve leaves, where no rows repeat
_MOST_SETTINGS = 100  # that get a mean each
_ROUNDS = 3
_FLOOR_SHOWS = 0.1  # the gain in log likelihood below which the noise is simply relative
_MISFIT_LEVEL = 0.05  # of the F test that makes room for a wrong curve
_EXACT = 1e-9  # of the greatest size: smaller residuals are rounding error


@dataclass(frozen=True)
class NoiseLaw:
    """σ² = floor² + (share · μ)², for a curve of height μ: constant, relative, or a mix.

    Attributes:
        is_stated: whether the user gave it. Otherwise it was fitted.
    """

    floor: float
    share: float
    is_stated: bool = False

    @classmethod
    def stated(cls, sigma: object) -> "NoiseLaw | None":
        """The law for a text such as "5%", or None for anything that is no percentage."""
        if not (isinstance(sigma, str) and sigma.rstrip().endswith("%")):
            return None
        if not ((percent := _PERCENT.fullmatch(sigma)) and 0 < float(percent[1]) < np.inf):
            raise InputError(f"sigma must be a positive percentage such as 5%, not {sigma!r}.")
        return cls(0.0, float(percent[1]) / 100, is_stated=True)

    def __str__(self) -> str:
        relative = f"{100 * self.share:.3g}% of the value"
        return f"{relative}, with a floor of {self.floor:.2g}" if self.floor else relative

    @property
    def remark(self) -> str:
        return f"Weighted by 1/σ², where σ is {self}."

    def deviations(self, heights: Array) -> Array:
        return np.asarray(np.hypot(self.floor, self.share * heights))

    def variance_of(self, curve: Function) -> Function:
        """x -> σ², for a function with one output."""
        return curve.then(Power(2), Affine(np.array([[self.share**2]]), np.array([self.floor**2])))


def errors_may_grow(y: Array, fitted: Array) -> bool:
    """A quick look, which spares most long tables the search for a law."""
    if len(y) < _FEWEST_FOR_A_LOOK:
        return True
    errors, sizes = (rankdata(np.abs(values)) - (len(y) + 1) / 2 for values in (y - fitted, fitted))
    scale = np.linalg.norm(errors) * np.linalg.norm(sizes)
    return bool(errors @ sizes * np.sqrt(len(y)) > _WORTH_A_LOOK * scale)


def noise_law(X: Array, y: Array, fitted: Array, slopes: Array) -> NoiseLaw | None:
    """The law behind the residuals of a least-squares fit, or None unless it is clearly uneven.

    Args:
        X: (n, d) inputs, which tell the rows that repeat.
        y: (n,) targets.
        fitted: (n,) the curve at the rows.
        slopes: (n, p) its derivatives by its parameters. For a line, the columns 1 and x.
    """
    if slopes.shape[1] > _MOST_PARAMETERS or not np.isfinite(slopes).all():
        return None
    unit, spare_rows = np.abs(fitted).max(), len(y) - slopes.shape[1]
    if spare_rows < _FEWEST_SPARE_ROWS or not 0 < _EXACT * unit < np.abs(y - fitted).max():
        return None
    residuals, heights, slopes = (y - fitted) / unit, fitted / unit, _basis(slopes)
    for _ in range(_ROUNDS):  # an unweighted curve is far off where it is low
        floor, share = _posterior_law(residuals, heights, slopes)
        root_weights = 1 / np.hypot(floor, share * heights)
        step = np.linalg.lstsq(slopes * root_weights[:, None], residuals * root_weights)[0]
        residuals, heights = residuals - slopes @ step, heights + slopes @ step
    # If the form is right, weights shift the curve only within its noise. If it is wrong, they
    # move the misfit to the large values, and the plain error soars.
    plain = residuals - slopes @ (slopes.T @ residuals)
    by_noise = np.vecdot(slopes, slopes) @ (floor**2 + (share * heights) ** 2)
    if np.sum((residuals - plain) ** 2) > max(_BEYOND_NOISE * by_noise, _HARMLESS * plain @ plain):
        return None
    # A wrong curve, or one wild row, can pass for uneven noise. So the curve gets room to bend if
    # it needs that, and half of the evidence must be left without the wildest row.
    columns = _with_room_for_misfit(X, heights, slopes)
    scatter = residuals - columns @ (columns.T @ residuals)
    if np.abs(scatter).max() <= _EXACT:
        return None
    extra, spare = columns.shape[1] - slopes.shape[1], len(y) - columns.shape[1]
    gain = plain @ plain / (scatter @ scatter) - 1
    if extra <= 0 or fdtrc(extra, spare, gain * spare / extra) > _MISFIT_LEVEL:
        columns, scatter = slopes, plain
    wildness = scatter**2 / np.maximum(1 - np.vecdot(columns, columns), 1e-9)
    others = np.arange(len(y)) != wildness.argmax()
    evidence = min(
        _evidence(residuals, heights, columns),
        2 * _evidence(residuals[others], heights[others], _basis(columns[others])),
    )
    return NoiseLaw(float(unit * floor), float(share)) if evidence >= _CLEAR else None


def _likelihoods(residuals: Array, shapes: Array, columns: Array) -> tuple[Array, Array]:
    """For each (n,) row of variances up to a factor: the restricted log likelihood, which allows
    for the fit of the columns, and the best factor."""
    dof = len(residuals) - columns.shape[1]
    triangles = np.linalg.qr(np.c_[columns, residuals] / np.sqrt(shapes[:, :, None]), "r")
    log_lengths = np.log(np.abs(np.linalg.diagonal(triangles)) + 1e-150)
    left, spent = log_lengths[:, -1], log_lengths[:, :-1].sum(axis=1)
    return -dof * left - np.log(shapes).sum(axis=1) / 2 - spent, np.exp(2 * left) / dof


def _knees(heights: Array) -> Array:
    """Heights at which the two parts of the noise might be equal."""
    sizes = np.abs(heights)
    return np.geomspace(max(sizes.min(), _WIDEST) / _BEYOND, sizes.max() * _BEYOND, _KNEES)


def _posterior_law(residuals: Array, heights: Array, columns: Array) -> tuple[float, float]:
    """The floor and the share, from the mean of each one's square over the likely knees.

    The likeliest knee alone would give limits too narrow at the low end, where a few rows are all
    that tells the floor. The mean widens them about as Student's t would.
    """
    knees = _knees(heights)
    logs, factors = _likelihoods(residuals, knees[:, None] ** 2 + heights**2, columns)
    is_relative = logs.max() - logs[0] < _FLOOR_SHOWS
    chances = np.eye(_KNEES)[0] if is_relative else softmax(logs)
    return float(np.sqrt(chances @ (factors * knees**2))), float(np.sqrt(chances @ factors))


def _evidence(residuals: Array, heights: Array, columns: Array) -> float:
    shapes = np.vstack([np.ones(len(heights)), _knees(heights)[:, None] ** 2 + heights**2])
    logs = _likelihoods(residuals, shapes, columns)[0]
    return float(logs.max() - logs[0])


def _with_room_for_misfit(X: Array, heights: Array, slopes: Array) -> Array:
    """Orthonormal columns that fit a mean for each setting if enough rows repeat, so that only
    pure error is left. Otherwise they fit the curve, and a few smooth bends along it."""
    n, setting = len(X), row_groups(X)
    if n - setting.max() - 1 >= max(_FEWEST_SPARE_ROWS, n // 3) and setting.max() < _MOST_SETTINGS:
        return _basis(np.eye(setting.max() + 1)[setting])
    bends = min(_BENDS, n - slopes.shape[1] - _FEWEST_SPARE_ROWS)
    ranks = 2 * row_groups(heights[:, None]) / n - 1
    return _basis(np.c_[slopes, np.polynomial.legendre.legvander(ranks, bends + 1)[:, 2:]])


def _basis(columns: Array) -> Array:
    return np.asarray(orth(columns / (np.linalg.norm(columns, axis=0) + 1e-300), rcond=1e-10))
