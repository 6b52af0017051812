"""The estimator for systems with memory."""

import textwrap
from collections.abc import Callable, Iterable
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from shallownet.arrays import Array
from shallownet.errors import InputError, notice
from shallownet.families.dynamic import policy, summary
from shallownet.families.dynamic.assessment import HeldOutRuns, assessed, calibrated_bands, judged
from shallownet.families.dynamic.fit import fit_narx
from shallownet.families.dynamic.lags import LagSettings
from shallownet.families.dynamic.records import WHOLE
from shallownet.families.dynamic.search import Tested
from shallownet.families.dynamic.signals import Signals, is_several
from shallownet.fitting.checks import check_flag, check_n_jobs, check_number, generator
from shallownet.fitting.estimator import transactional
from shallownet.fitting.monitor import Deadline
from shallownet.functions import Model
from shallownet.functions.dynamics import MAX_LAG, Dynamics
from shallownet.functions.sampling import require_one_run
from shallownet.functions.simulation import as_signals, dynamics_of
from shallownet.validation.verdict import pooled


class NARX(BaseEstimator):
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

    @transactional
    def fit(self, u: Any, y: Any = None, *, time: Any = None, groups: Any = None) -> Self:
        """Learn from evenly sampled rows, in order of time.

        Args:
            u: the inputs, (n,) or (n, d); a list of those for several records; or None.
            y: the outputs, (n,) or (n, k), or a list of those. NaN is a missing measurement.
            time: each row's time, to find gaps and the sampling rate. By default, a pandas
                index of dates or durations.
            groups: each row's record, where several are in one table.
        """
        check_number(self.max_time, "max_time", closed="neither", also=[None])
        check_n_jobs(self.n_jobs)
        deadline, seed = Deadline(self.max_time), int(generator(self.random_state).integers(2**31))
        signals = Signals.of(u, y, time, groups)
        settings = self._settings(len(signals.inputs))
        _require_rows(signals, settings)
        fit = fit_narx(
            signals.records, signals.timeline.groups, settings, seed, deadline, self.n_jobs
        )
        if fit.stop:
            notice(f"The fit ended early, with the best model so far: {fit.stop}.")
        structure, runs = fit.chosen.structure, HeldOutRuns.of(fit.tested, signals)
        d = len(signals.inputs)
        lags = tuple(map(fit.net.lags_of, range(d + len(signals.outputs))))
        dynamics = replace(
            Dynamics.of_lags(signals.inputs, signals.outputs, lags),
            interval=signals.timeline.interval,
            bands=calibrated_bands(fit, signals),
        )
        own = HeldOutRuns.of([Tested(fit.net, signals.records)], signals)
        self.verdict_ = judged(runs, own, signals)
        self.model_ = Model(
            signals.function(fit.net),
            dynamics.columns(),
            tuple(each.name for each in signals.outputs),
            by_name=signals.by_name,
            flat=signals.flat,
            description=summary.description(fit, signals),
            assessment=assessed(fit, runs, self.verdict_, signals),
            dynamics=dynamics,
        )
        self.input_lags_, self.output_lags_ = lags[:d], lags[d]
        self.dead_time_ = tuple(own[0] for own in lags[:d])
        self.hidden_, self.integrating_ = structure.hidden, structure.integrating
        self.horizon_ = None if fit.chosen.horizon == WHOLE else fit.chosen.horizon
        self.n_nets_, self.held_out_ = fit.net.n_members, runs
        self.training_error_, self.timeline_ = pooled(own.error(own.free_run)), signals.timeline
        kinds = "free_run", "one_step", "last_value"
        self.errors_ = {kind: runs.error(getattr(runs, kind)) for kind in kinds}
        self.leaderboard_ = summary.leaderboard(fit, signals)
        return self

    def simulate(self, u: Any, y_start: Any = None, *, time: Any = None) -> Any:
        """The free run: len(u) outputs, of which the first are the measured `y_start`.

        Without those it starts from the steady state for the first input. For a model with no
        inputs, `u` is the number of values. Lists of records give a list of runs.
        """
        return self._each(Model.simulate, u, y_start, time)

    def simulate_interval(
        self, u: Any, y_start: Any = None, level: float = 0.95, *, time: Any = None
    ) -> Any:
        """Lower and upper limits for measurements along the free run."""
        return self._each(Model.simulate_interval, u, y_start, time, level)

    def predict(self, u: Any, y: Any, steps: int = 1, *, time: Any = None) -> Any:
        """len(y) outputs, each from the outputs measured until `steps` rows before it.

        The first rows, which fill the model's memory, are the measured ones.
        """
        return self._each(Model.predict_ahead, u, y, time, steps)

    def predict_interval(
        self, u: Any, y: Any, steps: int = 1, level: float = 0.95, *, time: Any = None
    ) -> Any:
        """Lower and upper limits for the measurements that `predict` foretells."""
        return self._each(Model.predict_ahead_interval, u, y, time, steps, level)

    def forecast(self, y: Any, steps: int) -> Array:
        """The `steps` values that follow the series y, for a model with no inputs."""
        check_is_fitted(self)
        check_number(steps, "steps", 1, integer=True)
        return self.model_.simulate(len(y) + steps, y)[len(y) :]

    def score(self, u: Any, y: Any) -> float:
        """R² of the free run on one record, from as many measured rows as the model looks back."""
        check_is_fitted(self)
        dynamics = dynamics_of(self.model_)
        measured, start = as_signals(y, dynamics.outputs, self.model_.by_name), dynamics.memory
        run = self.model_.simulate(u if dynamics.inputs else len(measured), measured[:start])
        return float(r2_score(measured[start:], run[start:]))

    def summary(self) -> str:
        """The model, its held-out errors and the verdict."""
        check_is_fitted(self)
        claim = self.model_.assessment
        assert claim is not None
        linear = "" if claim.baseline_error is None else f" (linear: {claim.baseline_error:.4g})"
        headline = f"Held-out free-run RMSE: {claim.error:.4g}{linear}"
        return "\n".join([self.model_.summary(), headline, textwrap.fill(claim.verdict_text, 96)])

    def _each(self, method: Callable[..., Any], u: Any, y: Any, time: Any, *settings: Any) -> Any:
        check_is_fitted(self)
        dynamics = dynamics_of(self.model_)
        listed = u if dynamics.inputs else y
        one_table = np.isscalar(u) or _is_table(listed, len(dynamics.inputs or dynamics.outputs))
        if one_table or not is_several(listed):
            require_one_run(time, dynamics.interval)
            return method(self.model_, u, y, *settings)
        lists = [[None] * len(listed) if each is None else each for each in (u, y, time)]
        if {len(each) for each in lists} != {len(listed)}:
            raise InputError(f"There are {len(listed)} records, so each list needs as many items.")
        return [self._each(method, *record, *settings) for record in zip(*lists, strict=True)]

    def _settings(self, n_inputs: int) -> LagSettings:
        for name, low in ("hidden", 0), ("horizon", 1), ("n_nets", 1):
            check_number(getattr(self, name), name, low, integer=True, also=["auto"])
        if (integrating := _given(self.integrating)) is not None:
            check_flag(integrating, "integrating")
        inputs, outputs = (
            _lags(self.input_lags, "input_lags", 0),
            _lags(self.output_lags, "output_lags", 1),
        )
        delays = _given(self.dead_time)
        if not n_inputs and (inputs or delays):
            raise InputError("input_lags and dead_time need inputs, and there are none.")
        if n_inputs and inputs == ():
            raise InputError(
                "Each input needs a lag. For a series with no inputs, use fit(None, y)."
            )
        if outputs == () and (integrating or not n_inputs):
            raise InputError("An integrator, and a series with no inputs, need output lags.")
        if delays is None and isinstance(_given(self.input_lags), Iterable):
            delays = 0
        if delays is not None:
            delays = tuple(delays) if isinstance(delays, Iterable) else (delays,) * n_inputs
            for delay in delays:
                check_number(delay, "dead_time", 0, MAX_LAG, integer=True)
            if len(delays) != n_inputs:
                raise InputError(f"dead_time has {len(delays)} values for {n_inputs} inputs.")
        sizes = map(_given, (self.hidden, self.horizon, self.n_nets))
        return LagSettings(
            (inputs,) * n_inputs if inputs else None, outputs, delays, integrating, *sizes
        )


def _given(setting: Any) -> Any:
    return None if isinstance(setting, str) and setting == "auto" else setting


def _lags(setting: Any, name: str, first: int) -> tuple[int, ...] | None:
    if isinstance(setting, str) or not isinstance(setting, Iterable):
        check_number(setting, name, 0, MAX_LAG, integer=True, also=["auto"])
        return tuple(range(first, first + int(setting))) if isinstance(setting, Integral) else None
    for lag in (lags := list(setting)):
        check_number(lag, f"Each of the {name}", first, MAX_LAG, integer=True)
    return tuple(sorted(set(map(int, lags))))


def _is_table(rows: Any, width: int) -> bool:
    """Whether these are plain nested lists with a value for each signal in every row."""
    return isinstance(rows, list) and all(
        isinstance(row, list | tuple) and len(row) == width and np.isscalar(row[0]) for row in rows
    )


def _require_rows(signals: Signals, settings: LagSettings) -> None:
    """Refuse data that are too short for their lags, and tell of single records that are."""
    records, line, memory = signals.records, signals.timeline, settings.least_memory
    if memory.outputs * records.n_outputs > policy.LARGEST_STATE:
        raise InputError(
            f"The outputs times their largest lag can be at most {policy.LARGEST_STATE:,}. "
            "Resample the record at a lower rate, or give a far lag as an input."
        )
    rows, lengths = records.complete(memory), np.bincount(line.groups)
    if len(rows) < policy.FEWEST_ROWS:
        raise InputError(
            f"Too few rows: {len(rows)} of the {len(records):,} have a complete history of "
            f"{max(memory)} samples before them, and a fit needs {policy.FEWEST_ROWS}. Use a "
            "longer record, or shorter lags."
        )
    for record in np.setdiff1d(np.arange(len(lengths)), line.groups[rows])[:1]:
        notice(
            f"Record {record + 1}, from data row {line.order[line.groups == record][0] + 1:,}, has "
            f"{lengths[record]} rows: too short for lags of {max(memory)}. It is left out."
        )
