"""What the estimators for systems with memory share: all but their settings and their search."""

import textwrap
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from shallownet.arrays import Array
from shallownet.errors import InputError, notice
from shallownet.families.dynamic import policy, summary
from shallownet.families.dynamic.assessment import HeldOutRuns, assessed, calibrated_bands, judged
from shallownet.families.dynamic.held_out import DynamicFit, Tested
from shallownet.families.dynamic.records import WHOLE, Memory
from shallownet.families.dynamic.signals import Signals, is_several
from shallownet.fitting.checks import check_flag, check_n_jobs, check_number, generator
from shallownet.fitting.estimator import transactional
from shallownet.fitting.monitor import Deadline
from shallownet.functions import Model
from shallownet.functions.dynamics import MAX_LAG
from shallownet.functions.sampling import require_one_run
from shallownet.functions.simulation import as_signals, dynamics_of
from shallownet.validation.verdict import pooled


class DynamicEstimator(BaseEstimator):
    """The methods of `NARX` and `StateSpace`."""

    def _search(self, signals: Signals, seed: int, deadline: Deadline) -> DynamicFit:
        raise NotImplementedError

    def _describe(self, fit: DynamicFit) -> None:
        """Set the fitted attributes that are the subclass's own."""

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
        return self.fit_signals(Signals.of(u, y, time, groups))

    def fit_signals(self, signals: Signals) -> Self:
        """`fit`, for records that are checked already."""
        check_number(self.max_time, "max_time", closed="neither", also=[None])
        check_n_jobs(self.n_jobs)
        deadline, seed = Deadline(self.max_time), int(generator(self.random_state).integers(2**31))
        fit = self._search(signals, seed, deadline)
        if fit.stop:
            notice(f"The fit ended early, with the best model so far: {fit.stop}.")
        structure, runs = fit.chosen.structure, HeldOutRuns.of(fit.tested, signals)
        own = HeldOutRuns.of([Tested(fit.net, signals.records)], signals)
        function, dynamics = signals.in_model(fit.net)
        dynamics = replace(dynamics, bands=calibrated_bands(fit, signals))
        self.verdict_ = judged(runs, own, signals)
        self.model_ = Model(
            function,
            dynamics.columns(),
            tuple(output.name for output in signals.outputs),
            by_name=signals.by_name,
            flat=signals.flat,
            description=summary.description(fit, signals),
            assessment=assessed(fit, runs, own, self.verdict_, signals),
            dynamics=dynamics,
        )
        self.dead_time_ = dynamics.dead_time
        self.hidden_, self.integrating_ = structure.hidden, structure.integrating
        self.horizon_ = None if fit.chosen.horizon == WHOLE else fit.chosen.horizon
        self.n_nets_, self.held_out_ = fit.net.n_members, runs
        self.training_error_, self.timeline_ = pooled(own.error(own.free_run)), signals.timeline
        kinds = "free_run", "one_step", "last_value"
        self.errors_ = {kind: runs.error(getattr(runs, kind)) for kind in kinds}
        self.leaderboard_ = summary.leaderboard(fit, signals)
        self._describe(fit)
        return self

    def simulate(self, u: Any, y_start: Any = None, *, time: Any = None) -> Any:
        """The free run: len(u) outputs, of which the first are the measured `y_start`.

        Without those it starts from the steady state for the first input. For a model with no
        inputs, `u` is the number of values. Lists of records give a list of runs.
        """
        return self._by_record(Model.simulate, u, y_start, time)

    def simulate_interval(
        self, u: Any, y_start: Any = None, level: float = 0.95, *, time: Any = None
    ) -> Any:
        """Lower and upper limits for measurements along the free run."""
        return self._by_record(Model.simulate_interval, u, y_start, time, level)

    def predict(self, u: Any, y: Any, steps: int = 1, *, time: Any = None) -> Any:
        """len(y) outputs, each from the outputs measured until `steps` rows before it.

        The first rows, which fill the model's memory, are the measured ones.
        """
        return self._by_record(Model.predict_ahead, u, y, time, steps)

    def predict_interval(
        self, u: Any, y: Any, steps: int = 1, level: float = 0.95, *, time: Any = None
    ) -> Any:
        """Lower and upper limits for the measurements that `predict` foretells."""
        return self._by_record(Model.predict_ahead_interval, u, y, time, steps, level)

    def unfamiliar(self, u: Any) -> Array:
        """(len(u),) flags of the rows of a record whose inputs are unlike those of training, in
        level or in pace. The stated error and the limits don't hold there, nor soon after."""
        check_is_fitted(self)
        dynamics = dynamics_of(self.model_)
        flags = dynamics.flags(as_signals(u, dynamics.inputs, self.model_.by_name))
        return np.asarray(np.any(list(flags.values()), axis=0))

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

    def _by_record(
        self, method: Callable[..., Any], u: Any, y: Any, time: Any, *settings: Any
    ) -> Any:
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
        return [self._by_record(method, *record, *settings) for record in zip(*lists, strict=True)]

    def _sizes(self) -> tuple[Any, ...]:
        """`integrating`, `hidden`, `horizon` and `n_nets`, checked, with None for "auto"."""
        for name, low in ("hidden", 0), ("horizon", 1), ("n_nets", 1):
            check_number(getattr(self, name), name, low, integer=True, also=["auto"])
        if given(self.integrating) is not None:
            check_flag(self.integrating, "integrating")
        return tuple(map(given, (self.integrating, self.hidden, self.horizon, self.n_nets)))


def given(setting: Any) -> Any:
    return None if isinstance(setting, str) and setting == "auto" else setting


def dead_times(delays: Any, n_inputs: int) -> tuple[int, ...] | None:
    """One for each input, unless they are to be chosen."""
    if given(delays) is None:
        return None
    delays = tuple(delays) if isinstance(delays, Iterable) else (delays,) * n_inputs
    for delay in delays:
        check_number(delay, "dead_time", 0, MAX_LAG, integer=True)
    if len(delays) != n_inputs:
        raise InputError(f"dead_time has {len(delays)} values for {n_inputs} inputs.")
    return tuple(map(int, delays))


def require_rows(signals: Signals, memory: Memory) -> None:
    """Refuse data that are too short for their lags, and tell of single records that are."""
    records, line = signals.records, signals.timeline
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


def _is_table(rows: Any, width: int) -> bool:
    """Whether these are plain nested lists with a value for each signal in every row."""
    return isinstance(rows, list) and all(
        isinstance(row, list | tuple) and len(row) == width and np.isscalar(row[0]) for row in rows
    )
