"""State-space networks as one stage, and the Kalman filter that finds their hidden states."""

from dataclasses import dataclass

import numpy as np

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.functions.stages import Stage, freeze, require_width

#: A net's values stay within so many standard deviations, so one that runs away stays finite.
REACH = 1e6


@dataclass(frozen=True, eq=False)
class StateNets(Stage):
    """One sample of m nets with n states each: [u, all states] -> [y, all next states].

        (y, next x) = z·linear + tanh(z·hidden)·output, where z = (u, x, 1)

    Each net keeps its own states, and y is the median of their outputs. So no net disturbs
    another, and one that runs away is outvoted.

    Attributes:
        center, spread: (d + k,) they standardize the inputs and then the outputs.
        linear: (m, d + n + 1, k + n).
        hidden: (m, d + n + 1, h).
        output: (m, h, k + n).
        start: (m, d + k + 1, n), the likely state at a first sample, as weights on (u, y, 1).
        start_covariance: (m, n, n), how far off that is.
        noise: (m, k + n, k + n), the covariance of what a step gets wrong.
    """

    center: Array
    spread: Array
    linear: Array
    hidden: Array
    output: Array
    start: Array
    start_covariance: Array
    noise: Array

    def __post_init__(self) -> None:
        m, width, size = freeze(self, "linear", (None, None, None)).shape
        n = freeze(self, "start_covariance", (m, None, None)).shape[1]
        d, k = width - n - 1, size - n
        if min(m, n, d, k) < 1:
            raise InputError("StateNets needs a net, a state, an input and an output.")
        h = freeze(self, "hidden", (m, width, None)).shape[2]
        if not h:  # a file can't show the shape of an empty array
            object.__setattr__(self, "output", np.empty((m, 0, size)))
        shapes = {
            "center": (d + k,),
            "spread": (d + k,),
            "output": (m, h, size),
            "start": (m, d + k + 1, n),
            "start_covariance": (m, n, n),
            "noise": (m, size, size),
        }
        for name, shape in shapes.items():
            freeze(self, name, shape)

    @property
    def sizes(self) -> tuple[int, int, int, int]:
        """The numbers of nets, states in each, inputs and outputs."""
        m, n, _ = self.start_covariance.shape
        return m, n, self.linear.shape[1] - n - 1, self.linear.shape[2] - n

    def width(self, d: int) -> int:
        m, n, n_inputs, k = self.sizes
        require_width(self, d, n_inputs + m * n)
        return k + m * n

    def forward(self, x: Array) -> Array:
        m, _, d, k = self.sizes
        results = self._step(*self._parts(x))[0]
        ranked = np.sort(results[:, :, :k], axis=0)
        y = (ranked[(m - 1) // 2] + ranked[m // 2]) / 2 * self.spread[d:] + self.center[d:]
        return np.concatenate([y, *results[:, :, k:]], axis=1)

    def pullback(self, x: Array, y: Array, g: Array) -> Array:
        m, _, d, k = self.sizes
        results, units = self._step(*self._parts(x))
        ranks = results[:, :, :k].argsort(axis=0).argsort(axis=0)
        shares = 0.5 * (ranks == (m - 1) // 2) + 0.5 * (ranks == m // 2)
        on_outputs = g[:, :, :k] * shares[:, :, None] * self.spread[d:]
        on_results = np.concatenate([on_outputs, np.split(g[:, :, k:], m, axis=2)], axis=3)
        pulled = on_results @ self._slopes(units).swapaxes(2, 3)
        on_inputs = pulled[..., :d].sum(axis=0) / self.spread[:d]
        return np.concatenate([on_inputs, *pulled[..., d:]], axis=2)

    @np.errstate(all="ignore")  # a net may have run away
    def filtered(self, u: Array, y: Array) -> Array:
        """(runs, time, m n) states after each sample of (runs, time, ...) measurements.

        An extended Kalman filter. A step's outputs and next states are jointly normal, and the
        states are conditioned on one measured output after another, which needs no inverse.
        """
        m, n, d, k = self.sizes
        samples = (np.concatenate([u, y], axis=2) - self.center) / self.spread
        x = samples[:, 0] @ self.start[:, :-1] + self.start[:, -1:]
        covariance = self.start_covariance[:, None]
        states = np.empty((*u.shape[:2], m, n))
        for t in range(u.shape[1]):
            mean, units = self._step(samples[:, t, :d], x)
            slopes = self._slopes(units)[:, :, d:]
            joint = slopes.swapaxes(2, 3) @ covariance @ slopes + self.noise[:, None]
            for i in range(k):
                gain = joint[..., i] / joint[..., i, i, None]
                mean = mean + gain * (samples[:, t, d + i] - mean[..., i])[..., None]
                joint = joint - gain[..., None] * joint[..., None, i, :]
            x, covariance = mean[..., k:], joint[..., k:, k:]
            states[:, t] = x.swapaxes(0, 1)
        return states.reshape(*u.shape[:2], m * n)

    def _parts(self, x: Array) -> tuple[Array, Array]:
        m, n, d, _ = self.sizes
        u = (x[:, :d] - self.center[:d]) / self.spread[:d]
        return u, x[:, d:].reshape(len(x), m, n).swapaxes(0, 1)

    def _step(self, u: Array, x: Array) -> tuple[Array, Array]:
        """From standardized (rows, d) inputs and (m, rows, n) states, the results and the units."""
        z = np.ones((*x.shape[:2], self.linear.shape[1]))
        z[..., : u.shape[1]] = u
        z[..., u.shape[1] : -1] = x
        units = np.tanh(z @ self.hidden)
        results = z @ self.linear + units @ self.output
        return np.minimum(np.maximum(results, -REACH), REACH), units

    def _slopes(self, units: Array) -> Array:
        """(m, rows, d + n, k + n) derivatives of the results by the inputs and the states."""
        through = self.hidden[:, None, :-1] * (1 - units[:, :, None] ** 2)
        return np.asarray(self.linear[:, None, :-1] + through @ self.output[:, None])
