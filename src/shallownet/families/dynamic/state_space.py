"""The estimator for systems whose past outputs don't reveal their state."""

from collections.abc import Iterable
from typing import Any

from shallownet.errors import InputError
from shallownet.families.dynamic import policy
from shallownet.families.dynamic.base import DynamicEstimator, dead_times, given, require_rows
from shallownet.families.dynamic.held_out import DynamicFit
from shallownet.families.dynamic.net import Structure
from shallownet.families.dynamic.records import Memory
from shallownet.families.dynamic.signals import Signals
from shallownet.families.dynamic.state_search import StateSearch, StateSettings
from shallownet.fitting.checks import check_number
from shallownet.fitting.monitor import Deadline


class StateSpace(DynamicEstimator):
    """A network with hidden states x: (y(t), x(t + 1)) = f(u(t), x(t)).

    f is a linear term plus a layer of tanh units, trained on the error of its own free run.
    Whatever is "auto" is chosen by that error on held-out stretches. A run's first state comes
    from the measured outputs that it is given, through a Kalman filter. The methods are NARX's.

    Args:
        n_states: the number of hidden states. An integrator has one more for each output.
        dead_time: the samples before an input has any effect, or a list with one for each input.
        hidden: the number of tanh units in each net. With 0, the model is linear.
        horizon: the length of the runs that training simulates, each from a fitted state.
        integrating: whether only the outputs' changes matter, as for a position.
        n_nets: the most nets to keep. The model is the median of their outputs.
        max_time: a limit in seconds. The best model so far is kept.
        n_jobs: the threads to use. None uses the free cores.
        random_state: the seed of the nets' first weights.
        verbose: whether to show progress.

    Attributes:
        n_states_: the number of states that was chosen. The other attributes are those of NARX,
            less the lags.

    Example:
        >>> u = np.random.default_rng(0).normal(size=200)
        >>> y = np.convolve(u, 0.5 ** np.arange(60))[:200]  # y(t) = u(t) + y(t − 1) / 2
        >>> model = StateSpace(n_states=1, hidden=0, random_state=0).fit(u, y)
        >>> model.simulate([2, 0, 0]).round(4).tolist()  # from rest at u = 2
        [4.0, 2.0, 1.0]
    """

    def __init__(
        self,
        n_states: int | str = "auto",
        *,
        dead_time: int | Iterable[int] | str = "auto",
        hidden: int | str = "auto",
        horizon: int | str = "auto",
        integrating: bool | str = "auto",
        n_nets: int | str = "auto",
        max_time: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.n_states = n_states
        self.dead_time = dead_time
        self.hidden = hidden
        self.horizon = horizon
        self.integrating = integrating
        self.n_nets = n_nets
        self.max_time = max_time
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _search(self, signals: Signals, seed: int, deadline: Deadline) -> DynamicFit:
        d, k = len(signals.inputs), len(signals.outputs)
        if not d:
            raise InputError("A state-space model needs inputs. For a series alone, use NARX.")
        check_number(self.n_states, "n_states", 1, integer=True, also=["auto"])
        delays = dead_times(self.dead_time, d)
        settings = StateSettings(given(self.n_states), delays, *self._sizes())
        n_states = settings.n_states or 1
        smallest = Structure(((0,),) * d, (), hidden=settings.hidden or 0, n_states=n_states)
        if smallest.n_weights(k) > policy.MOST_WEIGHTS:
            raise InputError(
                f"With these sizes, a model has over {policy.MOST_WEIGHTS:,} weights. Use fewer "
                "states, signals or hidden units."
            )
        if settings.horizon is not None and settings.horizon <= 2 * n_states:
            raise InputError(
                f"A run's fitted first state would explain all of {settings.horizon} steps. Use a "
                f"horizon over {2 * n_states}, and better many times that."
            )
        require_rows(signals, Memory(1 + max(delays or (0,)), 1))
        groups = signals.timeline.groups
        return StateSearch(signals.records, groups, settings, seed, deadline, self.n_jobs).fit()

    def _describe(self, fit: DynamicFit) -> None:
        self.n_states_ = fit.chosen.structure.n_states
