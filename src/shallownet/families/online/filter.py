"""What LMS and RLS share: learning from rows, signals and single samples."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.families.online.filter_state import UNWEIGHTED, Stream
from shallownet.families.online.intervals import Calibration
from shallownet.families.online.weights import frozen, given_weights
from shallownet.fitting.checks import (
    check_flag,
    check_groups,
    check_number,
    check_order,
    check_weights,
    column_names,
)
from shallownet.fitting.estimator import DeferredModel, Regressor, transactional
from shallownet.fitting.rows import Dataset
from shallownet.functions import Input, Model
from shallownet.functions.inputs import default_names, require_finite

MAX_TAPS = 1_000_000
_TERMS_SHOWN = 8


@dataclass
class _Learned:
    """A stream with its names. The Model is built when it is asked for, not at every step.

    So are the intervals of a fit, which take longer than a pass over its rows.
    """

    stream: Stream
    input_names: tuple[str, ...]
    target_names: tuple[str, ...] = ("y",)
    settings: Any = None
    model: DeferredModel | None = None


class AdaptiveFilter(Regressor, ABC):
    """A linear regressor that goes on learning. A subclass supplies its stream and `fit`."""

    has_fixed_form = True
    fit_intercept: bool
    _settings_of: Any  # reads the parameters that `_configure` passes on
    _learned: _Learned

    @abstractmethod
    def _new_stream(self, n_inputs: int) -> Stream: ...

    @abstractmethod
    def _configure(self, stream: Any) -> None:
        """Check the settings and hand them to the stream."""

    def _check_streaming(self) -> None:
        """Refuse settings that only `fit` can honor, in a stream that starts without it."""

    @property  # type: ignore[misc]
    def model_(self) -> Model:
        """The current weights as a Model, which later updates leave as it is."""
        check_is_fitted(self)
        self._learned.model = self._learned.model or DeferredModel(self._model())
        return self._learned.model.finished()

    @property
    def rough_model(self) -> Model:
        deferred = self._learned.model
        if deferred is not None and isinstance(deferred.calibrate, Calibration):
            return deferred.calibrate.with_t_interval(deferred.rough)
        return self.model_

    @property
    def coef_(self) -> Array:
        check_is_fitted(self)
        return frozen(self._learned.stream.weights[:-1])

    @coef_.setter
    def coef_(self, coef: Any) -> None:
        self._assign(coef, self.intercept_ if self.__sklearn_is_fitted__() else None)

    @property
    def intercept_(self) -> float:
        check_is_fitted(self)
        return float(self._learned.stream.in_user_units()[-1])

    @intercept_.setter
    def intercept_(self, intercept: Any) -> None:
        if not self.__sklearn_is_fitted__():
            raise InputError("Assign coef_ first, which says how many inputs there are.")
        self._assign(self.coef_, intercept)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_learned")

    @transactional
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Update once for each row, in order, going on from the current weights."""
        self._check_streaming()
        data = self._admit(X, y, sample_weight, reset=not self.__sklearn_is_fitted__())
        self._learned.stream.run(data.X, data.y[:, 0], data.weights)
        return self

    def step(self, x: Any, d: float) -> tuple[float, float]:
        """Learn from one sample, for control loops: (n_inputs,) values and the desired output.

        Returns:
            The output from before the update, and the error d − output.
        """
        try:
            learned, x, d = self._learned, np.ascontiguousarray(x, float), float(d)
        except (AttributeError, TypeError, ValueError):
            return self._checked_step(x, d)
        stream = learned.stream
        if x.shape != (stream.n_inputs,) or learned.settings != self._settings_of(self):
            return self._checked_step(x, d)
        output = stream.step(x, d, stream.state)
        if output != output:  # refused, with nothing changed: find out why
            return self._checked_step(x, d)
        learned.model = None
        return output, d - output

    @transactional
    def filter(self, signal: Any, desired: Any, taps: int | None = None) -> tuple[Array, Array]:
        """Adapt to a signal through a tapped delay line, whose rows are (u[n], u[n−1], ...).

        The line starts with zeros. Later calls go on from its contents and from the weights.

        Args:
            signal: (n,) input u.
            desired: (n,) output wanted at each instant.
            taps: the length of the line. Needed only before anything has been learned.

        Returns:
            The (n,) outputs from before each update, and the (n,) errors desired − output.
        """
        self._check_streaming()
        signal, desired = _series(signal, "signal"), _series(desired, "desired")
        if len(signal) != len(desired):
            raise InputError(f"signal has {len(signal)} values, but desired has {len(desired)}.")
        if taps is None and not self.__sklearn_is_fitted__():
            raise InputError("The first call of filter needs taps, the length of the delay line.")
        taps = self.n_features_in_ if taps is None else taps
        check_number(taps, "taps", 1, MAX_TAPS, integer=True)
        outputs = self._resume(int(taps)).filter(signal, desired)
        return outputs, desired - outputs

    def predict_interval(
        self, X: Any, level: float = 0.95, *, of_mean: bool = False, simultaneous: bool = False
    ) -> tuple[Array, Array]:
        """Lower and upper limits for a new observation, or for the line itself if `of_mean`."""
        if self.model_.uncertainty is None:
            raise InputError(
                "Intervals exist right after fit on more rows than weights. partial_fit, step and "
                "filter move the weights and keep no rows to measure the noise on."
            )
        return super().predict_interval(X, level, of_mean=of_mean, simultaneous=simultaneous)

    @transactional
    def _checked_step(self, x: Any, d: Any) -> tuple[float, float]:
        self._check_streaming()
        x, d = _series(x, "x"), _series(d, "d")
        if len(d) != 1:
            raise InputError(f"step takes one desired value, not {len(d)}. Use partial_fit.")
        output = float(self._resume(len(x)).run(x[None], d, UNWEIGHTED)[0])
        return output, float(d[0]) - output

    def _resume(self, n_inputs: int) -> Stream:
        """Make a working copy of the stream, or the first one, current."""
        if not self.__sklearn_is_fitted__():
            self.n_features_in_: int = n_inputs
            return self._use(_Learned(self._new_stream(n_inputs), default_names(n_inputs)))
        if n_inputs != self.n_features_in_:
            raise InputError(f"This filter has {self.n_features_in_} inputs, not {n_inputs}.")
        stream = self._learned.stream.copy()
        return self._use(replace(self._learned, stream=stream, model=None))

    def _use(self, learned: _Learned) -> Stream:
        if learned.settings != self._settings_of(self):
            check_flag(self.fit_intercept, "fit_intercept")
            if self.fit_intercept != learned.stream.intercept:
                raise InputError("fit_intercept can't change in mid-stream. Call fit.")
            self._configure(learned.stream)
            learned.settings = self._settings_of(self)
        self._learned = learned
        return learned.stream

    def _admit(
        self, X: Any, y: Any, sample_weight: Any, reset: bool, groups: Any = None, order: Any = None
    ) -> Dataset:
        """Like `_dataset`, without statistics that cost several times as much as learning."""
        matrix, values = self._arrays(X, y, reset)
        if reset:
            names = column_names(X, matrix.shape[1], "x"), column_names(y, 1, "y")
            self._use(_Learned(self._new_stream(matrix.shape[1]), *names))
        else:
            self._resume(matrix.shape[1])
        if not np.isfinite(np.vdot(matrix, matrix)):
            require_finite(matrix, self._learned.input_names)
        n = len(matrix)
        carried = check_weights(sample_weight, n), check_groups(groups, n), check_order(order, n)
        data = Dataset(matrix, values[:, None], *carried)
        return data if data.weights.all() else data[data.weights > 0]

    def _start(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, order: Any, coef: Any, intercept: Any
    ) -> Dataset:
        """The rows for `fit`, earliest first, and a new stream at the starting weights."""
        if self.__sklearn_is_fitted__() and not self._learned.stream.count:  # assigned, not learned
            coef = self.coef_ if coef is None else coef
            intercept = self.intercept_ if intercept is None else intercept
        data = self._admit(X, y, sample_weight, True, groups, order)
        self._set_weights(coef, intercept, "init")
        return data if data.order is None else data[np.argsort(data.order, kind="stable")]

    @transactional
    def _assign(self, coef: Any, intercept: Any) -> None:
        fitted = self.__sklearn_is_fitted__()
        self._resume(self.n_features_in_ if fitted else len(_series(coef, "coef_")))
        self._set_weights(coef, intercept, "")

    def _set_weights(self, coef: Any, intercept: Any, suffix: str) -> None:
        stream = self._learned.stream
        shape = 1, stream.n_inputs
        stream.assign(given_weights(coef, intercept, shape, stream.intercept, suffix)[0])

    def _finish(self, data: Dataset, origin: str) -> None:
        self._learned.model = DeferredModel(self._model(origin), Calibration.of(self, data))

    def _model(self, origin: str = "") -> Model:
        learned, stream = self._learned, self._learned.stream
        *coef, intercept = stream.in_user_units()
        pairs = zip(coef[:_TERMS_SHOWN], learned.input_names, strict=False)
        terms = "".join(f" {'−' if c < 0 else '+'} {abs(c):.6g}·{name}" for c, name in pairs)
        lines = [
            f"{type(self).__name__} filter, {origin or f'after {stream.count:,} updates'}.",
            f"{learned.target_names[0]} = {intercept:.6g}{terms}"
            + (" + ..." if stream.n_inputs > _TERMS_SHOWN else ""),
        ]
        return Model(
            stream.function(),
            tuple(map(Input, learned.input_names, *(stream.ranges() if stream.count else ()))),
            learned.target_names,
            by_name=hasattr(self, "feature_names_in_"),
            description="\n".join(lines),
        )


def _series(values: Any, name: str) -> Array:
    try:
        series = np.atleast_1d(np.asarray(values).astype(float, casting="same_kind", copy=False))
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold real numbers only.") from None
    if series.ndim != 1 or not len(series):
        raise InputError(f"{name} must be a flat sequence of numbers, not of shape {series.shape}.")
    if not np.isfinite(series).all():
        index = int(np.isfinite(series).argmin())
        raise InputError(f"{name}[{index}] is {series[index]}, where a finite number is needed.")
    return series
