"""The one way to stop: a monitor keeps the history and the best point, and names the reason."""

import math
import time
from dataclasses import dataclass, field
from typing import NamedTuple

from shallownet import progress
from shallownet.arrays import Array

_LEAST_SECONDS = 0.01


class Stop(NamedTuple):
    """`reason` is converged, minimum, validation, max_iter, max_time or interrupted."""

    reason: str
    message: str


class Deadline:
    """A time limit shared by everything in one fit. Wall-clock, so other processes can read it."""

    def __init__(self, seconds: float | None = None) -> None:
        self.seconds = seconds
        self._end = math.inf if seconds is None else time.time() + seconds

    @property
    def left(self) -> float | None:
        """What remains, as a `max_time`, which can't be 0."""
        return None if self.seconds is None else max(self.remaining, _LEAST_SECONDS)

    def share(self, fraction: float) -> "Deadline":
        """An earlier limit, for work that may take this fraction of the time that remains."""
        earlier = Deadline(self.seconds)
        earlier._end = time.time() + fraction * self.remaining
        return earlier

    @property
    def remaining(self) -> float:
        return max(0.0, self._end - time.time())

    def check(self) -> Stop | None:
        if progress.cancelled():
            return Stop("interrupted", "it was interrupted")
        if self.remaining == 0:
            return Stop("max_time", f"the time limit of {self.seconds:g} s was reached")
        return None


@dataclass
class Monitor:
    """Watches one run of a solver.

    The run ends when the watched loss (the validation loss if there is one) has not improved by
    the fraction `tol` for `patience` steps. With `tol=None` only the limits end it.
    """

    max_iter: int
    tol: float | None = None
    patience: int = 10
    deadline: Deadline = field(default_factory=Deadline)
    label: str = "step"

    def __post_init__(self) -> None:
        self.history: dict[str, list[float]] = {"loss": [], "validation_loss": []}
        self.stop: Stop | None = None
        self.best_theta: Array | None = None
        self.best_loss = math.inf
        self._mark = math.inf
        self._waited = 0

    @property
    def n_iter(self) -> int:
        return len(self.history["loss"])

    def record(
        self, loss: float, theta: Array | None = None, validation_loss: float | None = None
    ) -> Stop | None:
        """Note one step, with a copy of `theta` if it is the best. Returns a Stop at the end."""
        self.history["loss"].append(float(loss))
        watched = loss
        if validation_loss is not None:
            self.history["validation_loss"].append(float(validation_loss))
            watched = validation_loss
        if watched <= self.best_loss:
            self.best_loss, self.best_theta = watched, None if theta is None else theta.copy()
        if watched < self._mark * (1 - (self.tol or 0.0)):
            self._mark, self._waited = watched, 0
        else:
            self._waited += 1
        text = f"{self.label} {self.n_iter} of {self.max_iter}, loss {loss:.3g}"
        progress.report(text, self.n_iter / self.max_iter)
        self.stop = self._stalled(validation_loss is not None) or self._out_of_budget()
        return self.stop

    def finish(self) -> Stop:
        """The reason for the end; if none was recorded, the solver itself ran out of steps."""
        self.stop = self.stop or Stop("minimum", "no step lowers the loss any further")
        return self.stop

    def _stalled(self, validating: bool) -> Stop | None:
        if self.tol is None or self._waited < self.patience:
            return None
        series = self.history["validation_loss" if validating else "loss"]
        before = min(series[: -self.patience], default=series[0])
        fall = 1 - self.best_loss / before if before > 0 else 0.0
        change = (
            f"fell by only {fall:.1g} of itself (tol={self.tol:g})" if fall > 0 else "did not fall"
        )
        if validating:
            return Stop("validation", f"the validation loss {change} in {self.patience} steps")
        return Stop("converged", f"the loss {change} in {self.patience} steps")

    def _out_of_budget(self) -> Stop | None:
        if self.n_iter >= self.max_iter:
            return Stop("max_iter", f"the limit of {self.max_iter} steps was reached")
        return self.deadline.check()
