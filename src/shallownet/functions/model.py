"""A fitted function together with the names, ranges and labels that make it usable."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import isfinite
from typing import Any, cast

import numpy as np

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.functions import simulation
from shallownet.functions.assessment import Assessment
from shallownet.functions.classes import DecisionRule, picked
from shallownet.functions.curves import sweep_of
from shallownet.functions.dynamics import Dynamics
from shallownet.functions.function import Function
from shallownet.functions.inputs import Input, as_matrix, require_finite
from shallownet.functions.mixtures import Mixture
from shallownet.functions.out_of_memory import over_blocks
from shallownet.functions.stages import freeze
from shallownet.functions.uncertainty import Uncertainty
from shallownet.tables.axes import axis_of
from shallownet.tables.blocks import is_streamed

_FLOAT64 = np.dtype(np.float64)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A fitted model: it predicts, differentiates, saves and exports, and doesn't train.

    `X` is an (n, d) array, a pandas or Polars table, or a dict of columns. The
    predictions and `gradient` also stream Parquet paths, mapped arrays and Dask collections.

    Attributes:
        function: maps rows in the user's units to predictions, class scores or probabilities.
        inputs: one record per input column.
        targets: the names of what is predicted. A classifier has one.
        by_name: whether tables are matched by column name, rather than by position.
        flat: whether a single regression output has shape (n,), rather than (n, 1).
        classes: a classifier's labels. The first largest output picks one; with a single
            output and two labels, an output of 0 or more picks the second.
        probabilities: whether a classifier's outputs are probabilities.
        uncertainty: what `predict_interval` needs.
        missing: what else the training file wrote for a missing value, such as -999. It means
            the same in rows to predict for.
        description: the text of `summary()`.
        target_units: the unit of each target, or nothing if none is known.
        decimal: the decimal mark of the training file, if its numbers showed one.
        assessment: the held-out error and the verdict.
        recipe: the options of the fit that made it, for `refit`.
        support: x -> (n, 1), the distance from the training rows: 0 among them.
        examples: (m, d) possible rows, the most typical first, as `matrix` gives them.
        holds_rows: whether some of its numbers are training rows, as support vectors are.
        dynamics: for a model with memory, which past values its inputs are.
        mixtures: the sets of inputs whose sum was the same in every training row.
        rule: how a class is picked from the probabilities, if not as the likeliest.
    """

    function: Function
    inputs: tuple[Input, ...]
    targets: tuple[str, ...] = ("y",)
    by_name: bool = False
    flat: bool = True
    classes: Array | None = None
    probabilities: bool = False
    uncertainty: Uncertainty | None = None
    missing: tuple[str, ...] = ()
    description: str = ""
    target_units: tuple[str, ...] = ()
    decimal: str | None = None
    assessment: Assessment | None = None
    recipe: dict[str, Any] | None = None
    support: Function | None = None
    examples: Array | None = None
    holds_rows: bool = False
    dynamics: Dynamics | None = None
    mixtures: tuple[Mixture, ...] = ()
    rule: DecisionRule | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "inputs", tuple(self.inputs))
        object.__setattr__(self, "targets", tuple(self.targets))
        object.__setattr__(self, "missing", tuple(self.missing))
        k = self.function.n_outputs - (self.dynamics.n_states if self.dynamics else 0)
        if not all(
            isinstance(text, str) for text in (*self.targets, *self.missing, self.description)
        ):
            raise InputError("A model's target names, markers and description must be text.")
        if self.classes is None:
            outputs_agree = len(self.targets) == k
        else:
            object.__setattr__(self, "classes", np.array(self.classes))
            outputs_agree = self.classes.shape == (k,) or (k, self.classes.shape) == (1, (2,))
            outputs_agree &= len(self.targets) == 1 and self.uncertainty is None
        outputs_agree &= self._fits_its_classes
        outputs_agree &= len(self.target_units) in (0, len(self.targets))
        d = self.function.n_inputs
        if self.uncertainty is not None:
            noise = self.uncertainty.noise_variance
            outputs_agree &= (noise.n_inputs, noise.n_outputs) == (d, k)
            outputs_agree &= 0 <= self.uncertainty.link_stages <= len(self.function.stages)
        if self.support is not None:
            outputs_agree &= (self.support.n_inputs, self.support.n_outputs) == (d, 1)
        if self.dynamics is not None:
            outputs_agree &= (len(self.dynamics.lags), len(self.dynamics.outputs)) == (d, k)
            outputs_agree &= simulation.has_its_filter(self.function, self.dynamics)
        outputs_agree &= all(0 <= j < d for mixture in self.mixtures for j in mixture.columns)
        if self.examples is not None:
            freeze(self, "examples", (None, d))
        if len(self.inputs) != self.function.n_inputs or not outputs_agree:
            raise InputError("The model's inputs, targets or classes don't fit its function.")

    def predict(self, X: Any) -> Array:
        """Values of shape (n,) or (n, k), or (n,) class labels."""
        if type(X) is not np.ndarray and is_streamed(X):
            return self._streamed(self.predict, X)
        y = self.function(self.matrix(X))
        if self.classes is None:
            return self._shaped(y)
        if y.shape[1] < len(self.classes):
            return np.asarray(self.classes[(y[:, 0] >= 0).astype(int)])
        return np.asarray(self.classes[picked(y, self.rule)])

    def predict_proba(self, X: Any) -> Array:
        """(n, classes) probabilities, in the order of `classes`."""
        if not self.probabilities:
            raise InputError("This model gives no class probabilities. Use predict.")
        if is_streamed(X):
            return self._streamed(self.predict_proba, X)
        return np.clip(self.function(self.matrix(X)), 0.0, 1.0)  # a mean of 1s can round above 1

    def predict_interval(
        self, X: Any, level: float = 0.95, *, of_mean: bool = False, simultaneous: bool = False
    ) -> tuple[Array, Array]:
        """Lower and upper limits for a new observation, or for the fitted mean if `of_mean`.

        `simultaneous` limits hold all of a row's targets at once, or a whole curve.
        """
        limits = self.limits(level, of_mean=of_mean, simultaneous=simultaneous)
        if is_streamed(X):
            both = self._streamed(partial(self._through, limits), X)
        else:
            both = self._through(limits, X)
        k = self.function.n_outputs
        return self._shaped(both[:, :k]), self._shaped(both[:, k:])

    def limits(
        self, level: float = 0.95, *, of_mean: bool = False, simultaneous: bool = False
    ) -> Function:
        """The function behind `predict_interval`: its k lower limits, then its k upper ones."""
        if self.uncertainty is None:
            raise InputError(
                "This model has no intervals: they exist for regressions fitted by shallownet "
                "on enough rows to measure the noise. `shallownet calibrate` measures them on a "
                "table."
            )
        if not 0 < level < 1:
            raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level}.")
        if (request := (float(level), of_mean, simultaneous)) not in self._latest_limits:
            limits = self.uncertainty.limits(self.function, *request)
            vars(self)["_latest_limits"] = {request: limits}
            return limits
        return self._latest_limits[request]

    @property
    def positions(self) -> Array | None:
        """(k,) where the targets lie along their axis, if they are one curve."""
        sweep = sweep_of(self.function)
        return None if sweep is None else sweep.positions

    @property
    def curve_name(self) -> str:
        """What the targets' names have in common, such as T for T000 to T099."""
        return axis_of(self.targets).name

    def gradient(self, X: Any) -> Array:
        """d output / d input: (n, d), or (n, k, d) for k outputs. It is 0 for a category."""
        if is_streamed(X):
            return self._streamed(self.gradient, X)
        return self._shaped(self.function.jacobian(self.matrix(X)))

    def simulate(self, u: Any, y_start: Any = None) -> Array:
        """A dynamic model's free run: len(u) values, of which the first are `y_start`, or else
        from steady state. With no inputs, `u` is the number of values."""
        return self._shaped(simulation.simulate(self, u, y_start)[0])

    def simulate_interval(
        self, u: Any, y_start: Any = None, level: float = 0.95
    ) -> tuple[Array, Array]:
        """Lower and upper limits for measurements along the free run."""
        lower, upper = simulation.limits(self, *simulation.simulate(self, u, y_start), level)
        return self._shaped(lower), self._shaped(upper)

    def predict_ahead(self, u: Any, y: Any, steps: int = 1) -> Array:
        """Each row's output, from the outputs measured until `steps` rows before."""
        return self._shaped(simulation.predict_ahead(self, u, y, steps)[0])

    def predict_ahead_interval(
        self, u: Any, y: Any, steps: int = 1, level: float = 0.95
    ) -> tuple[Array, Array]:
        """Lower and upper limits for the measurements that `predict_ahead` foretells."""
        lower, upper = simulation.limits(self, *simulation.predict_ahead(self, u, y, steps), level)
        return self._shaped(lower), self._shaped(upper)

    def outside(self, X: Any) -> Array:
        """(n, d) flags of the values that lie outside the training range."""
        low, high = np.array([(each.low, each.high) for each in self.inputs], dtype=float).T
        x = self.matrix(X)
        return np.asarray((x < low) | (x > high))  # an unknown range is NaN, which nothing passes

    def far_from_data(self, X: Any) -> Array:
        """(n,) flags of the rows unlike any training row, even if each value is in range."""
        x = self.matrix(X)
        return np.zeros(len(x), dtype=bool) if self.support is None else self.support(x)[:, 0] > 0

    @property
    def fills_gaps(self) -> bool:
        """Whether it can predict for a row with a missing value."""
        return self.function.takes_gaps

    @cached_property
    def missing_codes(self) -> tuple[float, ...]:
        """The numbers among `missing`. In a numeric input, each is a gap."""
        codes = []
        for text in self.missing:
            with suppress(ValueError):
                codes.append(float(text.replace(",", ".")))
        return tuple(filter(isfinite, codes))

    def summary(self) -> str:
        return self.description or repr(self)

    def on_codes(self) -> "Model":
        """The same model, taking rows as `matrix` gives them."""
        inputs = tuple(replace(each, categories=()) for each in self.inputs)
        return replace(self, inputs=inputs, missing=())

    def matrix(self, X: Any) -> Array:
        """The checked (n, d) float rows that `function` takes: categories become codes."""
        if self.dynamics is not None:
            raise InputError(
                "This model is dynamic: its output depends on earlier rows. Use simulate or "
                "predict_ahead, or `shallownet simulate`."
            )
        if not (
            type(X) is np.ndarray
            and X.dtype is _FLOAT64
            and X.shape[1:] == self._numeric_row_shape
            and X.flags.c_contiguous
        ):
            X = as_matrix(X, self.inputs, self.by_name)
        x: Array = X
        if self.missing_codes:
            numeric = np.array([not each.categories for each in self.inputs])
            x = np.where(np.isin(x, self.missing_codes) & numeric, np.nan, x)
        # One sum of squares is finite whenever all is well, and is quicker than testing each value.
        if not isfinite(np.vdot(x, x)):
            fills = np.array([self.fills_gaps and not each.required for each in self.inputs])
            require_finite(
                np.where(np.isnan(x) & fills, 0.0, x), [each.name for each in self.inputs]
            )
        return x

    @property
    def _fits_its_classes(self) -> bool:
        """Whether its rule and its claim have an entry for each class."""
        k, claim = 0 if self.classes is None else self.classes.size, self.assessment
        lengths = []
        if self.rule is not None:
            lengths += [len(self.rule.costs), self.function.n_outputs if self.probabilities else -1]
        if claim is not None and claim.classes is not None:
            lengths.append(len(claim.classes.rows))
        if claim is not None and claim.held_out is not None:
            lengths.append(len(claim.held_out.probabilities[0]))
        return all(length == k for length in lengths)

    @cached_property
    def _latest_limits(self) -> dict[tuple[float, bool, bool], Function]:
        """Building them takes longer than a few rows do."""
        return {}

    @cached_property
    def _numeric_row_shape(self) -> tuple[int] | None:
        return None if any(each.categories for each in self.inputs) else (len(self.inputs),)

    def _through(self, function: Function, X: Any) -> Array:
        return function(self.matrix(X))

    def _streamed(self, method: Callable[[Any], Array], X: Any) -> Array:
        return cast(Array, over_blocks(method, X, method(np.empty((0, len(self.inputs))))))

    def _shaped(self, y: Array) -> Array:
        return y[:, 0] if self.flat and y.shape[1] == 1 else y

    def __repr__(self) -> str:
        stages = ", ".join(type(stage).__name__ for stage in self.function.stages)
        return f"Model({len(self.inputs)} inputs -> {', '.join(self.targets)}; {stages})"


def as_model(fitted: Any) -> Model:
    """The Model itself, or the one inside a fitted shallownet estimator."""
    model = fitted if isinstance(fitted, Model) else getattr(fitted, "model_", None)
    if not isinstance(model, Model):
        raise InputError(
            f"This {type(fitted).__name__} is not a fitted shallownet model. Call fit first, or "
            "convert a scikit-learn model or Pipeline with shallownet.from_sklearn."
        )
    return model
