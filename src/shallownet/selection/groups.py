"""Is a column a sample of specimens or batches? Its name or its labels nominate it, and it stands
if the rows of one label share their held-out errors."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import fdtrc

from shallownet.arrays import Array
from shallownet.diagnostics.rivals import flexible_residuals
from shallownet.families.table.coded_table import CodedTable
from shallownet.fitting.monitor import Deadline
from shallownet.fitting.rows import row_groups
from shallownet.functions import Input
from shallownet.functions.inputs import category_text
from shallownet.tables.names import folded
from shallownet.validation import plan
from shallownet.validation.cross_validation import held_out_rows

_NAMED = re.compile(
    r"(specimen|sample|batch|subject|patient|participant|lot|run|wafer|plate|animal|device|coupon"
    r"|serial)[ .-]?(id|no|nr|number|code|name|#)?\.?|(.+[ .-])?id"
)
_NUMBERED = re.compile(r"(\D+)(\d+)")
_FEWEST_GROUPS = 5  # fewer are kinds to learn, rather than a sample of many
_FEWEST_UNNAMED = 10
_REPEATED = 0.25  # the share of the rows that must have a label in common with another
_TESTED_ROWS = 500
_FOLDS = 4
_LEAST_SHARED = 0.1  # of the errors' variance
_CHANCE = 0.01
#: A number is a quantity if, at values that were not seen, it leaves under this share of the
#: squared error that each value's rows have in common.
_QUANTITY = 0.6


@dataclass(frozen=True, eq=False)
class Nominee:
    """A column that may label groups.

    Attributes:
        values: (n,) its codes or numbers.
        column: its place among the inputs, or None if it is no input.
        new_first: whether new groups are what the user is likely to ask about.
    """

    label: Input
    values: Array
    column: int | None
    new_first: bool

    @property
    def groups(self) -> Array:
        """A row without a label is a group of its own."""
        codes = np.unique(self.values, return_inverse=True)[1]
        return np.where(np.isnan(self.values), -1 - np.arange(len(codes)), codes)


def has_name_of_groups(name: str) -> bool:
    return bool(_NAMED.fullmatch(folded(name)))


def nominees(table: CodedTable, among_inputs: bool, ignored: Sequence[str]) -> list[Nominee]:
    """The coarsest first."""
    found = []
    for label, values, column in _columns(table, among_inputs):
        named = has_name_of_groups(label.name)
        if label.name in ignored or not (label.categories or (named and not np.nansum(values % 1))):
            continue
        _, codes, sizes = np.unique(values, return_inverse=True, return_counts=True)
        if len(sizes) < _FEWEST_GROUPS or np.mean(sizes[codes] > 1) < _REPEATED:
            continue
        new_first = named or _fixes_the_inputs(codes, table)
        if new_first or _are_serial_numbers(label.categories):
            found.append((len(sizes), Nominee(label, values, column, new_first or column is None)))
    return [nominee for _, nominee in sorted(found, key=lambda pair: pair[0])]


def input_that_holds(groups: Array, table: CodedTable, name: str | None) -> Nominee | None:
    """The input whose labels are these groups, which the user gave under this name."""
    count = len(np.unique(groups))
    for label, values, column in _columns(table, among_inputs=True):
        if column is None or not (
            label.categories or label.name == name or has_name_of_groups(label.name)
        ):
            continue
        if len(np.unique(values)) == count == row_groups(np.c_[values, groups]).max() + 1:
            return Nominee(label, values, column, new_first=True)
    return None


def error_in_common(nominee: Nominee, table: CodedTable, deadline: Deadline) -> float:
    """The share of a held-out error that the rows of one label have in common, or 0 if that is
    small or may be chance, or if the labels are numbers that act as a quantity."""
    table = table.with_data(groups=nominee.groups, order=None)
    rows = _some_groups(table.data.groups)
    table, values = table[rows], nominee.values[rows]
    others = table if nominee.column is None else table.without(nominee.column)
    folds = plan.folds(table.data, _FOLDS, table.classify, np.random.default_rng(0))
    if (residuals := next(flexible_residuals(others, folds, deadline), None)) is None:
        return 0.0
    tested = held_out_rows(folds)
    share = max(_intraclass(column, values[tested]) for column in residuals.T)
    if share and nominee.column is not None and not nominee.label.categories:
        between = (values[tested] > np.nanmin(values)) & (values[tested] < np.nanmax(values))
        labels, plain = values[tested][between], table.with_data(groups=None)
        without = _common_squares(residuals[between], labels)
        for left in flexible_residuals(plain, folds, deadline):
            if _common_squares(left[between], labels) < _QUANTITY * without:
                return 0.0
    return share


def with_labels(table: CodedTable, nominee: Nominee) -> CodedTable:
    """The table with that input as categories, of which more are to come."""
    if (j := nominee.column) is None:
        return table
    label, X = nominee.label, table.data.X
    if not label.categories:
        numbers = np.unique(X[~np.isnan(X[:, j]), j])
        label = Input(label.name, categories=tuple(map(category_text, numbers.tolist())))
        X = X.copy()
        X[:, j] = np.where(np.isnan(X[:, j]), np.nan, np.searchsorted(numbers, X[:, j]))
    inputs = (*table.inputs[:j], replace(label, open_ended=True), *table.inputs[j + 1 :])
    return replace(table.with_data(X=X), inputs=inputs)


def _columns(table: CodedTable, among_inputs: bool) -> Iterator[tuple[Input, Array, int | None]]:
    if among_inputs and len(table.inputs) > 1:
        for j, label in enumerate(table.inputs):
            if not (table.directions and table.directions[j]):
                yield label, table.data.X[:, j], j
    for label, values in zip(table.unused.inputs, table.unused.matrix.T, strict=True):
        yield label, values, None


def _some_groups(groups: Array | None) -> Array:
    """About _TESTED_ROWS rows, from many groups, with several rows of each."""
    assert groups is not None
    rng = np.random.default_rng(0)
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    most = max(_TESTED_ROWS // len(sizes), _FEWEST_GROUPS)
    shuffled = rng.permutation(len(group))
    ranked = shuffled[np.argsort(rng.permutation(len(sizes))[group[shuffled]], kind="stable")]
    starts = np.flatnonzero(np.diff(group[ranked], prepend=-1))
    place = np.arange(len(group)) - np.repeat(starts, np.diff(starts, append=len(group)))
    return np.sort(ranked[place < most][:_TESTED_ROWS])


def _common_squares(errors: Array, labels: Array) -> float:
    """The sum of squares of the (n, k) errors' means by label."""
    _, group, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    return float(sum(np.sum(np.bincount(group, column) ** 2 / sizes) for column in errors.T))


def _intraclass(errors: Array, labels: Array) -> float:
    """The correlation of errors within a label, by a one-way analysis of variance."""
    _, group, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    n, count = len(errors), len(sizes)
    if not 1 < count < n or not np.ptp(errors):
        return 0.0
    errors = (errors - errors.mean()) / np.ptp(errors)
    means = np.bincount(group, errors) / sizes
    between, within = (
        sizes @ means**2 / (count - 1),
        np.sum((errors - means[group]) ** 2) / (n - count),
    )
    share = (between - within) / (between + (n / count - 1) * within)
    beyond_chance = fdtrc(count - 1, n - count, between / (within + 1e-300)) < _CHANCE
    return float(share) if beyond_chance and share > _LEAST_SHARED else 0.0


def _are_serial_numbers(labels: Sequence[str]) -> bool:
    parts = [match for label in labels if (match := _NUMBERED.fullmatch(label))]
    if len(parts) < max(len(labels), _FEWEST_UNNAMED) or len({part[1] for part in parts}) > 1:
        return False
    numbers = [int(part[2]) for part in parts]
    return max(numbers) - min(numbers) < 1.5 * len(numbers)


def _fixes_the_inputs(codes: Array, table: CodedTable) -> bool:
    """Whether most numeric inputs hardly vary within a label, as among a specimen's replicates."""
    numbers = np.nan_to_num(table.data.X[:, [not column.categories for column in table.inputs]])
    sizes = np.bincount(codes)
    if not numbers.size or len(sizes) < _FEWEST_UNNAMED:
        return False
    means = np.column_stack([np.bincount(codes, values) / sizes for values in numbers.T])
    within = np.sum((numbers - means[codes]) ** 2, axis=0) / (len(codes) - len(sizes))
    return bool(np.mean(within < 1e-3 * numbers.var(axis=0)) >= 0.5)
