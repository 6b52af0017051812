"""What a family offers to the automatic choice."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from enum import IntEnum
from functools import partial
from typing import Any

from sklearn.base import clone

from shallownet.arrays import Array
from shallownet.families.table.coded_table import CodedTable
from shallownet.families.table.fit import Fitted, train_on_features
from shallownet.families.table.transforms import within_piles
from shallownet.fitting.monitor import Deadline
from shallownet.validation.cross_validation import FoldFit, Learner


class Risk(IntEnum):
    """How badly a model can go wrong between and beyond the rows. Ties go to the lower."""

    CONSTANT = 0
    LINEAR = 1
    FEW_TERMS = 2
    LEVELS_OFF = 3
    STEPS = 4
    MANY_TERMS = 5


@dataclass(frozen=True)
class TableSize:
    """The problem that candidates are made for.

    Attributes:
        n_rows: independent rows.
        n_inputs: inputs, with a category's levels counted singly.
        n_outputs: targets, or classes.
        alone: whether this family is the only one that was asked for.
        named: whether the user named the families.
        most_numbers: a limit on the numbers that the model may hold.
    """

    n_rows: int
    n_inputs: int
    n_outputs: int
    classify: bool
    alone: bool = False
    named: bool = False
    most_numbers: int | None = None


@dataclass(frozen=True)
class Candidate:
    """An estimator that is ready to race. One that reads the table's columns itself, as a formula
    does, is a subclass with its own `_fit`.

    Attributes:
        inputs: how a table's columns are presented to it. See `families.table.features`.
        costly: whether it waits until the cheap candidates have shown what is needed.
        blends: whether it may be a member of a blend.
        quick: settings for the fits on folds, which should be cheaper than the final one.
        tuned: from a fitted estimator, the settings that spare other fits the tuning.
        thorough: settings in place of `quick` for data with little noise, or given True, none.
        known_form: whether it is least squares on fixed terms, with the textbook's intervals.
        knows_gaps: whether its own intervals widen where rows are sparse.
        transform: the scale on which it fits the target.
        whole_first: whether it is fitted to all rows before the folds, which then get the
            settings that were `tuned` there. Such a candidate races alone.
        searched: whether it searches for its own form and for the scale of the noise, and so has
            intervals of its own.
        nominated: a quick test of whether a table may suit it, if few do. Such a candidate runs
            apart, and joins the others only for the choice.
        goes_on: whether its final fit is the mean of its folds' fits, each trained `further`.
    """

    name: str
    family: str
    estimator: Any
    risk: Risk
    inputs: str = "plain"
    costly: bool = False
    blends: bool = False
    quick: dict[str, Any] = field(default_factory=dict)
    tuned: Callable[[Any], dict[str, Any]] | None = None
    thorough: Callable[[bool], dict[str, Any]] | None = None
    known_form: bool = False
    knows_gaps: bool = False
    transform: str = "none"
    whole_first: bool = False
    searched: bool = False
    nominated: Callable[[CodedTable], bool] | None = None
    goes_on: bool = False

    @property
    def traits(self) -> dict[str, Any]:
        """These fields, for a subclass that wraps the candidate."""
        return {trait.name: getattr(self, trait.name) for trait in fields(Candidate)}

    def train(
        self,
        table: CodedTable,
        rows: Array | slice,
        settings: dict[str, Any],
        deadline: Deadline,
    ) -> Fitted:
        """A fit to these rows with these settings."""
        estimator = clone(self.estimator).set_params(**settings)
        if deadline.seconds is not None and "max_time" in estimator.get_params():
            estimator.set_params(max_time=deadline.left)
        fitted = self._fit(estimator, table, rows)
        if not self.blends or table.classify or not (ends := within_piles(table.data.y[rows])):
            return fitted
        model = replace(fitted.model, function=fitted.model.function.then(*ends))
        return replace(fitted, model=model)

    def further(self, earlier: Fitted, table: CodedTable, turn: float, limit: Deadline) -> Fitted:
        """An earlier fit, trained on with all rows. `turn`, from 0 to 1, tells such fits apart."""
        raise NotImplementedError

    def learner(self, table: CodedTable, settings: dict[str, Any]) -> Learner:
        """This candidate as `cross_validate` takes it."""
        return partial(self._on_fold, table, settings)

    def _on_fold(
        self,
        table: CodedTable,
        settings: dict[str, Any],
        train: Array,
        test: Array,
        limit: Deadline,
    ) -> FoldFit:
        fitted = self.train(table, train, settings, limit)
        return FoldFit(fitted, fitted.outputs(table, test))

    def _fit(self, estimator: Any, table: CodedTable, rows: Array | slice) -> Fitted:
        return train_on_features(estimator, table, rows, table.layouts[self.inputs], self.transform)


@dataclass(frozen=True)
class Family:
    """`candidates` takes the table size and the user's `settings`, whose names are listed.

    Attributes:
        automatic: whether it races by default.
        streams: whether it can be fitted to rows outside memory.
        monotonic: whether it can be made to rise or fall with an input.
    """

    name: str
    candidates: Callable[[TableSize, dict[str, Any]], list[Candidate]]
    settings: tuple[str, ...] = ()
    regression: bool = True
    automatic: bool = True
    smooth: bool = True
    streams: bool = False
    monotonic: bool = False
