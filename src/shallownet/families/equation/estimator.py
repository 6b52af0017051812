"""Finding a formula when its form is not known."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from shallownet.arrays import Array
from shallownet.errors import InputError, did_you_mean, notices_to
from shallownet.families.equation.front import FUNCTIONS, MAX_SIZE, FormulaFront, find_front
from shallownet.families.equation.laws import Law
from shallownet.families.equation.search import EFFORTS
from shallownet.families.formula.estimator import FormulaRegressor
from shallownet.families.table.coded_table import CodedTable
from shallownet.families.table.coding import described
from shallownet.families.table.estimator import TableEstimator
from shallownet.families.table.fit import behind
from shallownet.fitting import checks
from shallownet.fitting.estimator import DeferredModel, Regressor, Schema, transactional
from shallownet.fitting.monitor import Deadline
from shallownet.fitting.parallel import one_blas_thread
from shallownet.fitting.rows import Dataset
from shallownet.functions import Encode, Function, Input, Lookup, Model, Power, Scale, Select
from shallownet.functions.combinators import joined
from shallownet.functions.formula import Call, Name, Number, to_text
from shallownet.functions.formula.tree import named_leaves
from shallownet.validation.calibrator import calibration_rows
from shallownet.validation.support import with_gaps, with_support

_SEARCH_SHARE = 0.8  # of a time limit; the rest is for fitting the formula to all rows


class EquationRegressor(Regressor, TableEstimator):
    """Search for a short formula that gives y from X, and fit its parameters.

    X may hold categories, which can each get their own constant. Rows with a gap are not learned
    from, and in predictions a gap takes the column's median. `shallownet.fit` with
    `model="equation"` adds held-out errors and a verdict.

    Args:
        size: take the closest formula of the front that has at most so many symbols. None takes
            the shortest one that fits as well as any.
        max_size: the most symbols of any formula. Each number, input and function is one.
        functions: those that may be used, from "exp", "log", "sin", "cos", "tanh", "cosh" and
            "asin", or "none". None allows all. Sums, products, powers and roots are always used.
        effort: "cheap" tries only power laws and their close relatives. "quick" grows those
            until one fits within the noise. "normal" goes on for a while in search of a shorter
            one, and "thorough" for six times as long.
        max_time: seconds after which the search ends with the best formula so far.
        random_state: seeds the sampling of rows.
        verbose: show progress on stderr.

    Attributes:
        formula_: the formula with named parameters, as `FormulaRegressor` takes it.
        params_: their estimates, by name.
        estimator_: that `FormulaRegressor`, fitted, with standard errors and confidence limits.
        front_: a DataFrame of formulas from short to accurate, with each one's `size` and its
            `training_error`, the RMSE.
        notes_: sentences on the noise, on rival formulas, and on a search that was cut short.

    Example:
        >>> length = np.linspace(0.2, 2, 20)
        >>> X, period = pd.DataFrame({"length": length}), 2 * np.pi * np.sqrt(length / 9.81)
        >>> EquationRegressor().fit(X, period).formula_
        'y ~ a*sqrt(length)'
    """

    def __init__(
        self,
        size: int | None = None,
        *,
        max_size: int = MAX_SIZE,
        functions: Sequence[str] | str | None = None,
        effort: str = "normal",
        max_time: float | None = None,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self.size = size
        self.max_size = max_size
        self.functions = functions
        self.effort = effort
        self.max_time = max_time
        self.random_state = random_state
        self.verbose = verbose

    @transactional
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, order: Any = None
    ) -> Self:
        """`sample_weight`, `groups` and `order` are as for `FormulaRegressor`."""
        table = CodedTable.of(X, y, False, sample_weight, groups, order)
        validate_data(self, X, skip_check_array=True)
        if len(table.targets) == 1 and not table.flat:
            column_or_1d(table.data.y, warn=True)
            table = replace(table, flat=True)
        with one_blas_thread():
            self.train_on_table(table, table.data.weights > 0)
        return self

    def train_on_table(self, table: CodedTable, rows: Array | slice) -> Model:
        """Like `train`. The formula will be defined at the table's other rows too."""
        schema = Schema.of(table.data[rows], target_names=table.targets)
        schema = replace(schema, by_name=table.by_name, flat=table.flat)
        self._learn(table.data[rows], table.inputs, schema, table.data.X)
        return self.rough_model

    def check_settings(self) -> None:
        checks.check_number(self.size, "size", 1, integer=True, also=[None])
        checks.check_number(self.max_size, "max_size", 1, integer=True)
        checks.check_number(self.max_time, "max_time", 0, closed="neither", also=[None])
        checks.check_choice(self.effort, "effort", EFFORTS)
        _allowed(self.functions)

    def summary(self) -> str:
        """The equation with its values, and then its parameters with their errors."""
        from shallownet.formats.export import equation

        check_is_fitted(self)
        return f"{equation(self.estimator_)}\n\n{super().summary()}"

    def predict_by_size(self, table: CodedTable, size: int) -> Array:
        """(n,) values of the front's closest formula of at most this size."""
        return self._front.within(size).predict(table.coded_for(self.rough_model.inputs).data.X)

    @property
    def formula_model_(self) -> Model:
        """The same model, of only the inputs that the formula uses."""
        return self._formula.finished()

    @property
    def params_(self) -> dict[str, float]:
        return self.estimator_.params_

    @property
    def undetermined_(self) -> tuple[str, ...]:
        return self.estimator_.undetermined_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # on data that follow no short law
        return tags

    def _train(self, data: Dataset, schema: Schema) -> None:
        self._learn(data, tuple(map(Input, schema.input_names)), schema, data.X)

    def _learn(self, data: Dataset, inputs: tuple[Input, ...], schema: Schema, X: Array) -> None:
        """`X` holds the rows at which the formula must be defined."""
        self.check_settings()
        if data.y.shape[1] > 1:
            raise InputError(f"An equation is for one target, not {data.y.shape[1]}. Name one.")
        deadline, target = Deadline(self.max_time), schema.target_names[0]
        inputs = described(inputs, data)
        fill = Encode(np.array([column.typical for column in inputs]), np.zeros(len(inputs)))
        complete, searching = _learnable(data), deadline.share(_SEARCH_SHARE)
        front = find_front(
            complete,
            inputs,
            target,
            checks.generator(self.random_state),
            searching,
            effort=self.effort,
            max_size=self.max_size,
            functions=_allowed(self.functions),
            domain=fill.forward(X),
        )
        stop = searching.check()
        law = front.laws[front.default] if self.size is None else front.within(self.size)
        formula = _fitted(law, data, target, deadline)
        self.estimator_, self._front, self.size_ = formula, front, law.form.size
        self.formula_, self.front_ = law.text, _front_table(front, complete)
        self.notes_ = [*_on_the_noise(law, formula, complete), *front.rival_notes(law)]
        if stop is not None:
            self.notes_.append(f"The search ended early, because {stop.message}.")

        reader = Function(len(inputs), (fill, *_picker(inputs, formula.rough_model.inputs).stages))
        lines = formula.summary().replace(formula.formula_, law.text).splitlines()
        # Where the formula's own fit started says nothing here.
        lines = [line for line in lines if not line.endswith("from the given start.")]
        self.model_ = replace(
            behind(reader, inputs, formula.rough_model),
            by_name=schema.by_name,
            flat=schema.flat,
            description="\n".join([*lines, *(f"Note: {note}" for note in self.notes_)]),
        )
        self._formula = DeferredModel(formula.rough_model, partial(_with_noise, formula, law))
        rows = calibration_rows(data).X
        self._calibrate_on_demand(partial(_calibrated, self._formula, reader, rows))


def complete_rows(data: Dataset, columns: list[int] | slice = slice(None)) -> Dataset:
    """A law holds for the true inputs, so a filled gap would only blur it."""
    return data[np.flatnonzero(~np.isnan(data.X[:, columns]).any(axis=1))]


def _learnable(data: Dataset) -> Dataset:
    complete = complete_rows(data)
    if len(complete) < 3:
        raise InputError(
            f"The search for an equation needs 3 rows without a gap, and has {len(complete)} "
            "sample(s). Add rows, or leave out the columns with many gaps."
        )
    return complete


def _allowed(functions: Any) -> list[str]:
    if functions is None:
        return list(FUNCTIONS)
    is_list = isinstance(functions, Iterable) and not isinstance(functions, str)
    parts = functions if is_list else [functions]
    names = [name.strip() for part in parts for name in str(part).split(",")]
    for name in names:
        if name not in (*FUNCTIONS, "none"):
            raise InputError(
                f"The search has no function {name!r}, and always uses powers and roots. "
                + did_you_mean(name, [*FUNCTIONS, "none"])
            )
    return [name for name in names if name in FUNCTIONS]


def _fitted(law: Law, data: Dataset, target: str, deadline: Deadline) -> FormulaRegressor:
    """The law fitted to all rows that have its inputs, weighted as its noise asks."""
    inputs, tree = law.variables.inputs, law.tree
    written = {name for leaf in named_leaves(tree) for name in (leaf.name, leaf.by)}
    used = [j for j, column in enumerate(inputs) if column.name in written]
    is_constant = not used
    if is_constant:  # a formula must name a column
        used, tree = [0], Call("+", (tree, Call("*", (Number(0.0), Name(inputs[0].name)))))
    data = complete_rows(data, used)
    columns: dict[str, Array] = {}
    for j in used:
        labels = np.array(() if is_constant else inputs[j].categories, dtype=object)
        columns[inputs[j].name] = labels[data.X[:, j].astype(int)] if len(labels) else data.X[:, j]
    seconds = deadline.seconds and max(deadline.remaining, 0.01)
    formula = FormulaRegressor(to_text(tree), law.values, max_time=seconds)
    weights = data.weights / law.noise_sizes(data.X) ** 2
    with notices_to(None):  # the summary holds the cautions
        y = pd.Series(data.y[:, 0], name=target)
        return formula.fit(columns, y, weights, groups=data.groups, order=data.order)


def _picker(inputs: tuple[Input, ...], taken: tuple[Input, ...]) -> Function:
    """From a table's columns to a formula's, whose categories have their own codes."""
    places = [[column.name for column in inputs].index(column.name) for column in taken]
    if not any(column.categories for column in taken):
        return Function(len(inputs), (Select(np.array(places)),))
    members = []
    for j, column in zip(places, taken, strict=True):
        members.append(Function(len(inputs), (Select(np.array([j])),)))
        if column.categories:
            codes = {label: code for code, label in enumerate(column.categories)}
            table = [codes.get(label, len(codes)) for label in inputs[j].categories]
            members[-1] = members[-1].then(Lookup(np.array([*table, len(codes)])[:, None]))
    return joined(*members)


def _with_noise(formula: FormulaRegressor, law: Law, _: Model) -> Model:
    """The formula's model. With too few rows to learn how the noise grows, it is told."""
    model, predicted = formula.model_, formula.function_(formula.result_.rows.X)
    if (uncertainty := model.uncertainty) is None or np.isinf(law.noise_scale):
        return model
    if np.ptp(variances := uncertainty.noise_variance(formula.result_.rows.X)):
        return model
    gain = variances[0] / (np.median(predicted**2) + law.noise_scale**2)
    growing = model.function.then(Power(2), Scale(0 * gain, gain, gain * law.noise_scale**2))
    return replace(model, uncertainty=replace(uncertainty, noise_variance=growing))


def _calibrated(formula: DeferredModel, reader: Function, X: Array, rough: Model) -> Model:
    uncertainty = formula.finished().uncertainty
    model = replace(rough, uncertainty=uncertainty and uncertainty.behind(reader))
    return with_gaps(with_support(model, X), X)


def _front_table(front: FormulaFront, data: Dataset) -> pd.DataFrame:
    rows = []
    for law in front.laws:
        misses = (law.predict(data.X) - data.y[:, 0]) * np.sqrt(data.weights / data.weights.sum())
        rows.append((law.text, law.form.size, float(np.hypot.reduce(misses))))
    return pd.DataFrame(rows, columns=["formula", "size", "training_error"])


def _on_the_noise(law: Law, formula: FormulaRegressor, data: Dataset) -> list[str]:
    if np.isinf(law.noise_scale) or formula.r2_ > 1 - 1e-14 or law.form.size == 1:
        return []
    predicted = law.predict(data.X)
    share = np.std((data.y[:, 0] - predicted) / np.hypot(predicted, law.noise_scale))
    where = f" above {law.noise_scale:.2g}" if law.noise_scale > np.abs(predicted).min() else ""
    return [f"The noise is about {100 * share:.2g}% of the value{where}, and rows are weighted so."]
