"""Estimators that choose the model."""

from contextlib import nullcontext
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from shallownet.errors import InputError
from shallownet.families.candidate import Candidate
from shallownet.families.curves.runs import Curves
from shallownet.families.table.coded_table import CodedTable
from shallownet.families.table.coding import Coded
from shallownet.families.table.estimator import TableEstimator
from shallownet.families.table.transforms import TRANSFORMS
from shallownet.fitting import checks
from shallownet.fitting.directions import check_directions
from shallownet.fitting.estimator import (
    ProbabilisticClassifier,
    Regressor,
    ScoringClassifier,
    transactional,
)
from shallownet.fitting.monitor import Deadline
from shallownet.fitting.parallel import one_blas_thread
from shallownet.functions.compiled import compiled_from
from shallownet.selection.candidates import RaceRules
from shallownet.selection.curves import RACE_POINTS
from shallownet.selection.survey import SPLITS, Hints
from shallownet.selection.table_fit import JudgedModel, TableFit
from shallownet.summary import leaderboard_table
from shallownet.validation import plan
from shallownet.validation.levels import spans_decades
from shallownet.validation.rules import NEEDS_PROBABILITIES, RuleRequest
from shallownet.validation.uneven_noise import NoiseLaw

_RUN_FOLDS = 5  # however few the runs, since each fold trains a net at length


class AutoFit(TableEstimator):
    """The parameters and attributes of AutoFitRegressor and AutoFitClassifier.

    X may hold text columns and gaps, as for `Tabular`.

    Args:
        families: Those to compare, from "constant", "linear", "effects", "poly", "equation",
            "rbf", "svm", "mlp" and "trees", and for classes "logistic", "naive-bayes" and
            "perceptron". None takes all that suit.
        settings: Parameters by family, such as `{"mlp": {"loss": "huber"}}`. "poly" takes
            `degree`, "effects" `terms` and `blocks`, and "svm"
            a `kernel` of "linear", "poly" or "gaussian".
        cv: A number of folds, a scikit-learn splitter, or (train, test) pairs. None is five, ten
            for up to 100 rows, and one for each of up to 30. No more folds are run once enough
            rows have been held out.
        split: What new data is: like "rows", new "groups", or "later" rows. "auto" reads it from
            the table.
        time_ordered: Whether the rows are in order of time, so that tests must follow training.
        smooth: Whether to keep to models that have a gradient, and so leave out trees.
        target_transform: The scale on which the target is fitted: "none", "log", "sqrt",
            "logit" or "auto". Predictions are means, or after logit medians.
        keep_outliers: Whether to keep rows with a gross error, which are otherwise set aside.
        sigma: The noise of a line or polynomial. "auto" weights the rows if it clearly grows with
            the prediction, "constant" never does, and "5%" states it.
        monotonic_cst: For each input, 1 if the prediction must rise with it, -1 if it must fall,
            and 0 if it is free; or a dict by column name.
        costs: The cost of missing a row, by class; 1 for the others. The class of least expected
            cost is then predicted. The probabilities stay as they are.
        threshold: Instead, for one of two classes, the probability above which it is predicted.
        recall: Instead, for one of two classes, the share of its rows to find.
        max_bytes: The most that the model's numbers may take, as floats.
        streamed: Whether to keep to models that `refit_streamed` can fit to rows outside memory.
        max_time: Seconds for the comparison and the final fit together.
        random_state: A seed.
        n_jobs: Fits run at once. None uses the free cores.
        verbose: Whether to show progress on stderr.

    Attributes:
        leaderboard_: A DataFrame with each candidate's held-out RMSE or error rate, its standard
            error, the folds it ran, its status, its weight in the choice, and why it lost if it
            had a lower error.
        best_name_: The chosen candidate, or "blend".
        best_estimator_: That estimator, fitted to all rows. Its inputs are the encoded columns,
            and its target is on the chosen scale. For a blend, a dict of them by name; for
            targets with a model each, a dict by target.
        error_: The held-out RMSE or error rate. `model_.assessment` says what it holds for.
        baseline_error_: The same for a linear model.
        verdict_: The `diagnostics.Verdict`.
        held_out_rows_: The rows behind `error_`, as positions in X.
        held_out_predictions_: Their predictions.
        folds_: The (train, test) rows that were used.
        decisions_: The guesses that stand, each with its evidence.
        notes_: What was done with categories and gaps.
        set_aside_: The positions of the rows with a gross error.
    """

    streams = True

    def __init__(
        self,
        families: Any = None,
        *,
        settings: dict[str, dict[str, Any]] | None = None,
        cv: Any = None,
        split: str = "auto",
        time_ordered: bool = False,
        smooth: bool = False,
        target_transform: str = "auto",
        keep_outliers: bool = False,
        sigma: str = "auto",
        monotonic_cst: Any = None,
        costs: dict[Any, float] | None = None,
        threshold: dict[Any, float] | None = None,
        recall: dict[Any, float] | None = None,
        max_bytes: int | None = None,
        streamed: bool = False,
        max_time: float | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.families = families
        self.settings = settings
        self.cv = cv
        self.split = split
        self.time_ordered = time_ordered
        self.smooth = smooth
        self.target_transform = target_transform
        self.keep_outliers = keep_outliers
        self.sigma = sigma
        self.monotonic_cst = monotonic_cst
        self.costs = costs
        self.threshold = threshold
        self.recall = recall
        self.max_bytes = max_bytes
        self.streamed = streamed
        self.max_time = max_time
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @transactional
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, order: Any = None
    ) -> Self:
        """Compare, choose, and fit the choice to all rows.

        Rows with the same one of `groups` stay together. With an `order`, such as each row's date,
        the tests are on later rows.
        """
        self._check_settings()
        table = CodedTable.of(X, y, is_classifier(self), sample_weight, groups, order)
        names = (getattr(column, "name", None) for column in (groups, order))
        group_name, order_name = (name if isinstance(name, str) else None for name in names)
        self.fit_table(table, Hints(group_name=group_name, order_name=order_name))
        validate_data(self, X, skip_check_array=True)
        return self

    def fit_table(
        self,
        table: CodedTable,
        hints: Hints,
        only: Candidate | None = None,
        stream: tuple[Any, ...] | None = None,
    ) -> JudgedModel:
        """`fit` for a table that is coded already, as `shallownet.fit` calls it.

        An `only` candidate takes the place of the families. A `stream` is the arguments of
        `refit_streamed`.
        """
        self._check_settings()
        deadline, table = Deadline(self.max_time), self._directed(table)
        self._check_scale(table)
        self._check_rule(table, only)
        self._check_stated_noise(table, only)
        self.n_features_in_ = len(table.inputs)
        if table.by_name:
            self.feature_names_in_ = np.array([c.name for c in table.inputs], dtype=object)
        self.notes_ = Coded(table.data.X, table.inputs, table.by_name).notes()
        hints = replace(
            hints,
            split="later" if self.time_ordered else self.split,
            keep_outliers=self.keep_outliers or self.streamed,  # a stream holds them all the same
            fixed_inputs=hints.fixed_inputs or self.streamed or bool(only and only.whole_first),
        )
        rules = self._rules(table, only)
        # Where networks race, the kernels are loaded anyway.
        with one_blas_thread(), compiled_from(0) if rules.is_free else nullcontext():
            comparing = deadline if stream is None else deadline.share(0.6)
            fit = TableFit(table, hints, rules, comparing, self._cv(table))
            self._sample_fit = fit if self.streamed and stream is None else None
            return self._keep(fit.judged(deadline, stream))

    def fit_curves(self, curves: Curves, hints: Hints) -> JudgedModel:
        """`fit_table` for the points of curves, of which whole runs are held out."""
        self._check_settings()
        self._check_scale(points := curves.points)
        runs = np.arange(len(curves.by_run))
        sample = points[np.sort(curves.some_points(runs, RACE_POINTS))]
        in_time = points.data.order is not None or self.time_ordered or self.split == "later"
        split = "later" if in_time else "groups"
        hints = replace(hints, split=split, keep_outliers=True, fixed_inputs=True)
        rules = replace(self._rules(sample, None), curves=curves)
        # The cheap candidates miss a curve by too much to tell which scale suits it.
        if rules.transform == "auto" and not spans_decades(points.data.y):
            rules = replace(rules, transform="none")
        deadline = Deadline(self.max_time)
        with one_blas_thread(), compiled_from(0):
            return self._keep(TableFit(sample, hints, rules, deadline, _RUN_FOLDS).judged(deadline))

    @transactional
    def refit_streamed(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """After a fit to a sample with `streamed=True`, fit the choice to rows outside memory."""
        check_is_fitted(self)
        if self._sample_fit is None:
            raise InputError("Fit with streamed=True first, so that the choice can be streamed.")
        with one_blas_thread():
            self._keep(self._sample_fit.judged(Deadline(self.max_time), (X, y, sample_weight)))
        return self

    def summary(self) -> str:
        """The leaderboard, and the chosen model's own summary."""
        chosen = super().summary()
        if (board := leaderboard_table(self.leaderboard_, is_classifier(self))) is None:
            return chosen
        return f"{board.text()}\n\n{chosen}"

    def _check_settings(self) -> None:
        checks.check_number(self.max_time, "max_time", closed="neither", also=[None])
        checks.check_number(self.max_bytes, "max_bytes", 1, integer=True, also=[None])
        checks.check_n_jobs(self.n_jobs)
        checks.check_choice(self.split, "split", SPLITS)
        if NoiseLaw.stated(self.sigma) is None:
            checks.check_choice(self.sigma, "sigma", ("auto", "constant"))
        checks.check_choice(self.target_transform, "target_transform", ("auto", *TRANSFORMS))
        for name in "time_ordered", "smooth", "keep_outliers", "streamed":
            checks.check_flag(getattr(self, name), name)
        if self.time_ordered and self.split not in ("auto", "later"):
            raise InputError(f"time_ordered asks for later rows, but split for {self.split}.")

    def _check_scale(self, table: CodedTable) -> None:
        if self.target_transform in ("auto", "none"):
            return
        if is_classifier(self) or self.streamed:
            raise InputError("A transform is for quantities in memory, not classes or streams.")
        scale, y = TRANSFORMS[self.target_transform], table.data.y
        for row, column in np.argwhere(~scale.takes(y) & (table.data.weights > 0)[:, None])[:1]:
            raise InputError(
                f"Column {table.targets[column]!r}, data row {table.row_numbers[row]}: "
                f"the {self.target_transform} needs values {scale.domain}, not {y[row, column]:g}."
            )

    def _check_rule(self, table: CodedTable, only: Candidate | None) -> None:
        if RuleRequest.of(self.get_params(), table.classes) is None:
            return
        gives_scores = only is not None and isinstance(only.estimator, ScoringClassifier)
        if gives_scores or np.array_equal(np.ravel(self.families), ["perceptron"]):
            raise InputError(NEEDS_PROBABILITIES)

    def _check_stated_noise(self, table: CodedTable, only: Candidate | None) -> None:
        if NoiseLaw.stated(self.sigma) is None:
            return
        rules = self._rules(table, only)
        is_fixed = only.known_form if only else rules.families in (("linear",), ("poly",))
        if not is_fixed or table.classify or len(table.targets) > 1:
            raise InputError(
                "A sigma in percent is for a formula, a line or a polynomial, of one quantity."
            )
        if self.streamed or np.ptp(table.data.weights) or rules.transform not in ("auto", "none"):
            raise InputError("A sigma in percent doesn't go with weights, a transform or a stream.")

    def _directed(self, table: CodedTable) -> CodedTable:
        names = [column.name for column in table.inputs]
        directions = check_directions(self.monotonic_cst, names, table.classes)
        for column, direction in zip(table.inputs, directions, strict=False):
            if direction and column.categories:
                raise InputError(f"{column.name!r} holds categories, which have no direction.")
        return replace(table, directions=directions)

    def _rules(self, table: CodedTable, only: Candidate | None) -> RaceRules:
        families = [self.families] if isinstance(self.families, str) else self.families
        return RaceRules(
            families=None if families is None else tuple(dict.fromkeys(families)),
            settings=self.settings or {},
            transform=self.target_transform if only is None else "none",
            smooth=self.smooth,
            monotonic=bool(table.directions),
            streamed=self.streamed,
            max_bytes=self.max_bytes,
            seed=int(checks.generator(self.random_state).integers(2**31)),
            n_jobs=self.n_jobs,
            only=only,
            sigma="constant" if self.streamed else self.sigma,
        )

    def _cv(self, table: CodedTable) -> int | plan.Folds | None:
        if self.cv is None or isinstance(self.cv, Real):
            checks.check_number(self.cv, "cv", 2, integer=True, also=[None])
            return None if self.cv is None else int(float(self.cv))
        data = table.data
        y = data.y.argmax(axis=1) if table.classify else data.y
        with checks.as_input_errors():
            return list(
                check_cv(self.cv, y, classifier=table.classify).split(data.X, y, data.groups)
            )

    def _keep(self, judged: JudgedModel) -> JudgedModel:
        if request := RuleRequest.of(self.get_params(), judged.model.classes):
            judged = judged.decided(request)
        self.model_, claim = judged.model, judged.model.assessment
        self.best_name_, self.best_estimator_ = judged.name, judged.estimator
        self.decisions_, self.set_aside_ = judged.decisions, judged.set_aside
        self.leaderboard_, self.verdict_ = judged.leaderboard, judged.verdict
        if claim is not None:
            self.error_, self.baseline_error_ = claim.error, claim.baseline_error
            self.folds_, self.held_out_rows_ = judged.folds, judged.held_out
            self.held_out_predictions_ = judged.predictions
        if judged.model.classes is not None:
            self.classes_ = judged.model.classes
        return judged


class AutoFitRegressor(Regressor, AutoFit):
    """Compare and blend lines, polynomials, networks and trees. See AutoFit for parameters."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R²."""
        return self._score(X, y, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class AutoFitClassifier(ProbabilisticClassifier, AutoFit):
    """Compare and blend classifiers, logistic regression and naive Bayes included. See AutoFit."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy."""
        return self._score(X, y, sample_weight)
