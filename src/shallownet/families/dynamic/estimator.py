"""The estimator for systems whose next output follows from their past inputs and outputs."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

from shallownet.errors import InputError
from shallownet.families.dynamic import policy
from shallownet.families.dynamic.base import DynamicEstimator, dead_times, given, require_rows
from shallownet.families.dynamic.fit import fit_narx
from shallownet.families.dynamic.held_out import DynamicFit
from shallownet.families.dynamic.lags import LagSettings
from shallownet.families.dynamic.signals import Signals
from shallownet.fitting.checks import check_number
from shallownet.fitting.monitor import Deadline
from shallownet.functions.dynamics import MAX_LAG
from shallownet.functions.simulation import dynamics_of


class NARX(DynamicEstimator):
    """A network for a system with memory: y(t) = f(u(t), u(t − 1), …, y(t − 1), y(t − 2), …).

    f is a linear term plus a layer of tanh units, trained on the error of its own free run.
    Whatever is "auto" is chosen by that error on held-out stretches.

    Args:
        input_lags: how many lags each input has, or a list of them such as [0, 1, 4]. They count
            from the dead time.
        output_lags: how many lags each output has, or a list of them from 1. With 0 there is no
            feedback: a time-delay network.
        dead_time: the samples before an input has any effect, or a list with one for each input.
            "auto" is 0 where `input_lags` is a list.
        hidden: the number of tanh units in each net. With 0, the model is linear.
        horizon: the length of the runs that training simulates. 1 trains on single steps.
        integrating: whether only the outputs' changes matter, as for a position.
        n_nets: how many nets to train. Those that are stable and fit well are averaged.
        max_time: a limit in seconds. The best model so far is kept.
        n_jobs: the threads to use. None uses the free cores.
        random_state: the seed of the nets' first weights.
        verbose: whether to show progress.

    Attributes:
        model_: the Model, which saves, exports and simulates without this class.
        input_lags_: the lags of each input, dead time included. Where several structures did
            equally well, the model is their mean, and reads the lags of all.
        output_lags_, dead_time_, integrating_, n_nets_: the same for these settings.
        hidden_: the size of the best structure.
        horizon_: the training horizon, or None for whole records.
        errors_: (outputs,) held-out RMSEs under "free_run", "one_step" and "last_value".
        held_out_: the held-out rows, with their free runs and one-step predictions.
        verdict_: the checks of its held-out runs.
        training_error_: the free run's RMSE on the training rows.
        timeline_: the records and gaps that were found in them.
        leaderboard_: every structure that was tried, as a DataFrame.

    Example:
        >>> u = np.random.default_rng(0).normal(size=200)
        >>> y = np.convolve(u, 0.5 ** np.arange(60))[:200]  # y(t) = u(t) + y(t − 1) / 2
        >>> narx = NARX(input_lags=[0], output_lags=1, hidden=0).fit(u, y)
        >>> narx.simulate([0, 1, 1, 1], y_start=[0]).round(6).tolist()
        [0.0, 1.0, 1.5, 1.75]
    """

    def __init__(
        self,
        input_lags: int | Iterable[int] | str = "auto",
        output_lags: int | Iterable[int] | str = "auto",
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
        self.input_lags = input_lags
        self.output_lags = output_lags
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
        settings = self._settings(len(signals.inputs))
        if settings.least_memory.outputs * len(signals.outputs) > policy.LARGEST_STATE:
            raise InputError(
                f"The outputs times their largest lag can be at most {policy.LARGEST_STATE:,}. "
                "Resample the record at a lower rate, or give a far lag as an input."
            )
        require_rows(signals, settings.least_memory)
        groups = signals.timeline.groups
        return fit_narx(signals.records, groups, settings, seed, deadline, self.n_jobs)

    def _describe(self, fit: DynamicFit) -> None:
        dynamics = dynamics_of(self.model_)
        *inputs, self.output_lags_ = map(dynamics.lags_of, range(len(dynamics.inputs) + 1))
        self.input_lags_ = tuple(inputs)

    def _settings(self, n_inputs: int) -> LagSettings:
        integrating, *sizes = self._sizes()
        inputs, outputs = (
            _lags(self.input_lags, "input_lags", 0),
            _lags(self.output_lags, "output_lags", 1),
        )
        delays = given(self.dead_time)
        if not n_inputs and (inputs or delays):
            raise InputError("input_lags and dead_time need inputs, and there are none.")
        if n_inputs and inputs == ():
            raise InputError(
                "Each input needs a lag. For a series with no inputs, use fit(None, y)."
            )
        if outputs == () and (integrating or not n_inputs):
            raise InputError("An integrator, and a series with no inputs, need output lags.")
        if delays is None and isinstance(given(self.input_lags), Iterable):
            delays = 0
        lags = (inputs,) * n_inputs if inputs else None
        return LagSettings(lags, outputs, dead_times(delays, n_inputs), integrating, *sizes)


def _lags(setting: Any, name: str, first: int) -> tuple[int, ...] | None:
    if isinstance(setting, str) or not isinstance(setting, Iterable):
        check_number(setting, name, 0, MAX_LAG, integer=True, also=["auto"])
        return tuple(range(first, first + int(setting))) if isinstance(setting, Integral) else None
    for lag in (lags := list(setting)):
        check_number(lag, f"Each of the {name}", first, MAX_LAG, integer=True)
    return tuple(sorted(set(map(int, lags))))
