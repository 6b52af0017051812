"""A table that is coded once, and then goes through every step of a fit as numbers."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.families.table.coding import Coded
from shallownet.families.table.features import STYLES, FeaturePlan
from shallownet.fitting import checks
from shallownet.fitting.rows import Dataset
from shallownet.functions import Input
from shallownet.functions.inputs import plain, require_finite


@dataclass(frozen=True, eq=False)
class CodedTable:
    """Rows to learn from, with what their columns are.

    Attributes:
        data: `X` holds gaps as NaN, and categories by their place in `inputs`. For classes, `y`
            holds the indicators of `classes`. Its groups and order are the plan.
        flat: whether a single target has one dimension.
        by_name: whether the inputs' names are the user's.
        positions: (n,) where each row stands in the user's table.
        row_numbers: (n,) what the user calls each row, counting from 1.
        unused: the columns that are neither inputs nor targets.
        directions: for each input, 1 if the prediction must rise with it, -1 if it must fall.
        plan_column: the column behind the groups or the order, if a survey found one.
    """

    data: Dataset
    inputs: tuple[Input, ...]
    targets: tuple[str, ...]
    classes: Array | None
    flat: bool
    by_name: bool
    positions: Array
    row_numbers: Array
    unused: Coded
    directions: tuple[int, ...] = ()
    plan_column: str | None = None

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        classify: bool,
        weights: Any = None,
        groups: Any = None,
        order: Any = None,
    ) -> "CodedTable":
        """Check and code a user's table. `X` may be `Coded` already."""
        coded = X if isinstance(X, Coded) else Coded.of(X)
        n = len(coded.matrix)
        values, names = _checked_targets(y, n, classify)
        weights = checks.check_weights(weights, n)
        classes = checks.distinct_classes(values[weights > 0]) if classify else None
        targets = values.reshape(n, -1) if classes is None else 1.0 * (values[:, None] == classes)
        plan = checks.check_groups(groups, n), checks.check_order(order, n)
        # A table that was read from a file keeps each data row's place in its index.
        numbered = isinstance(X, pd.DataFrame) and X.index.dtype.kind in "iu"
        return cls(
            Dataset(coded.matrix, targets, weights, *plan),
            coded.inputs,
            names,
            classes,
            flat=values.ndim == 1,
            by_name=coded.by_name,
            positions=np.arange(n),
            row_numbers=1 + (X.index.to_numpy() if numbered else np.arange(n)),
            unused=Coded(np.empty((n, 0)), (), True),
        )

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, rows: Array | slice) -> "CodedTable":
        return replace(
            self,
            data=self.data[rows],
            positions=self.positions[rows],
            row_numbers=self.row_numbers[rows],
            unused=replace(self.unused, matrix=self.unused.matrix[rows]),
        )

    @property
    def classify(self) -> bool:
        return self.classes is not None

    @cached_property
    def layouts(self) -> dict[str, FeaturePlan]:
        """By style. All folds share them, and so whatever was tuned for each feature."""
        return {style: FeaturePlan.of(self.data, self.inputs, style) for style in STYLES}

    def with_data(self, **changes: Any) -> "CodedTable":
        """With other `y`, `weights`, `groups` or `order`."""
        return replace(self, data=replace(self.data, **changes))

    def of_target(self, j: int) -> "CodedTable":
        return replace(self.with_data(y=self.data.y[:, [j]]), targets=(self.targets[j],), flat=True)

    def without(self, column: int) -> "CodedTable":
        """Without one of the inputs."""
        return replace(
            self.with_data(X=np.delete(self.data.X, column, axis=1)),
            inputs=self.inputs[:column] + self.inputs[column + 1 :],
            directions=self.directions[:column] + self.directions[column + 1 :],
        )

    def coded_for(self, inputs: tuple[Input, ...]) -> "CodedTable":
        """With the columns and codes of a model that has coded the same table in its own way."""
        names, columns = [column.name for column in self.inputs], []
        for theirs in inputs:
            j = names.index(theirs.name)
            values = self.data.X[:, j]
            if ours := self.inputs[j].categories:
                labels = np.array([*ours, None])[np.nan_to_num(values, nan=-1).astype(int)]
                values = replace(theirs, open_ended=True).numbers(labels)
            elif theirs.categories:
                values = replace(theirs, open_ended=True).numbers(values)
            columns.append(values)
        return replace(self.with_data(X=np.column_stack(columns)), inputs=inputs)

    def as_predictions(self, outputs: Array) -> Array:
        """(n, k) outputs in the shape and kind that `predict` gives."""
        if self.classes is not None:
            return np.asarray(self.classes[outputs.argmax(axis=1)])
        return outputs[:, 0] if self.flat else outputs


def _checked_targets(y: Any, n_rows: int, classify: bool) -> tuple[Array, tuple[str, ...]]:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    with checks.as_input_errors():
        if classify:
            values = check_array(column_or_1d(y, warn=True), dtype=None, ensure_2d=False)
            check_classification_targets(values)
        else:
            values = check_array(plain(y), dtype=float, ensure_2d=False, ensure_all_finite=False)
    names = checks.column_names(y, 1 if values.ndim == 1 else values.shape[1], "y")
    if len(values) != n_rows:
        raise InputError(f"X has {n_rows} rows, but y has {len(values)}.")
    if not classify:
        require_finite(values.reshape(n_rows, -1), names)
    return values, names
