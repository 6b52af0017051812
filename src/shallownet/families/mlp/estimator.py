"""Multilayer perceptrons, alone or in a committee."""

from dataclasses import replace
from inspect import signature
from operator import attrgetter, is_, itemgetter
from typing import Any, Self, cast

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import Tags

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.families.apart import fitted_apart
from shallownet.families.mlp.fit import fit_networks
from shallownet.families.mlp.labels import Combinations, joined_labels
from shallownet.families.mlp.online import one_pass, untrained
from shallownet.families.mlp.outcome import Outcome
from shallownet.families.mlp.request import FIRST_ORDER, Request, Trained
from shallownet.families.mlp.row_by_row import RowByRow
from shallownet.families.mlp.settings import request_of
from shallownet.families.mlp.summary import relevances
from shallownet.files import PathLike
from shallownet.fitting.checks import generator
from shallownet.fitting.directions import check_directions
from shallownet.fitting.estimator import (
    Estimator,
    ProbabilisticClassifier,
    Regressor,
    Schema,
    transactional,
)
from shallownet.fitting.rows import Dataset, Rows
from shallownet.functions import Activation, Model
from shallownet.validation import plan
from shallownet.validation.calibrator import calibration_rows
from shallownet.validation.replicates import with_replicates


class MLP(Estimator):
    """The parameters and attributes of MLPRegressor and MLPClassifier.

    Args:
        hidden_layer_sizes: Units per hidden layer, or "auto" to try several shapes. A list of
            tuples gives several shapes for a committee.
        activation: "tanh", "logistic", "relu", "softplus" or "identity". "auto" is tanh, but
            a classifier then has ReLU in the wide nets that it shapes itself.
        solver: "lm", "lbfgs", "sgd" or "adam". "auto" takes Levenberg-Marquardt if affordable.
        alpha: "evidence" learns a decay for each input and layer (sgd and adam then use none).
            A number is a fixed decay on the weights, as in scikit-learn.
        n_nets: The size of the committee.
        loss: "squared_error", "huber" (regression) or "cross_entropy" (classes).
        max_iter: The most steps, or epochs, for each net.
        tol: Stop once the loss has fallen by less than this fraction in `n_iter_no_change`
            steps. 0 or None never stops. "auto" is 1e-4, and None for sgd.
        n_iter_no_change: The patience of `tol` and of early stopping. L-BFGS has ten times this.
        max_time: Seconds after which the fit ends with what it has.
        early_stopping: Hold out `validation_fraction` of the rows, stop when their loss no
            longer falls, and restore the best weights. Passing `X_val` to `fit` does this too.
        validation_fraction: The share of the rows that early stopping holds out.
        batch_size: Rows per update, or "full". "auto" is 1 for sgd, and 32 to 256 for adam.
        learning_rate_init: η for sgd and adam.
        momentum: α in Δw = ηδx + αΔw(previous). For adam, β₁.
        anneal: τ in η / (1 + t/τ), where t counts updates.
        shuffle: Whether each epoch takes the rows in a new order.
        init: "uniform" (±0.05), "nguyen-widrow", "normal" or "spread"; a list with one
            (weights, biases) pair per layer; or a Model of one network to train further.
        output_activation: "identity", "logistic" or "tanh"; for classes "softmax" or "logistic".
        scale: Whether to standardize the inputs, and the targets of identity outputs.
        dtype: "float64" or "float32", for sgd and adam.
        monotonic_cst: For each input, 1 if the prediction must rise with it, -1 if it must fall,
            and 0 if it is free; or a dict by column name. The signs of the weights guarantee it
            everywhere. For two classes, it is the second's probability.
        class_weight: For classes: "balanced", or a dict from label to weight.
        warm_start: Whether `fit` goes on from the nets and scaling of the previous fit.
        checkpoint: A folder in which the fit keeps its state. The same call with the same
            `random_state` goes on from there.
        random_state: A seed. The same seed gives the same model for any `n_jobs`.
        n_jobs: Nets trained at once. None uses the free cores.
        verbose: Whether to show progress on stderr.

    Attributes:
        model_: The fitted Model.
        estimators_: Empty, unless the shape is "auto" and targets differ so much in noise that
            each does better alone. Then it holds a fit for each, and these make the model. The
            other attributes still describe the shared nets, from which further training goes on.
        solver_: The solver that was used.
        n_iter_: The leading net's number of steps.
        history_: The leading net's "loss" and "validation_loss" after each step: mean squared
            error in the target's units, log loss, or mean absolute error for Huber's loss. The
            evidence may raise the loss, when it finds that the net fits noise.
        loss_: The training loss of the leading net's final weights.
        stop_reason_: converged, minimum, validation, max_iter, max_time or interrupted.
        relevance_: (d,) shares of the inputs by the evidence, or None without it.
        coefs_: The leading net's (fan_in, fan_out) weight matrices, for scaled data.
        intercepts_: Its biases.
    """

    streams = True
    _state: Outcome | RowByRow

    def __init__(
        self,
        hidden_layer_sizes: Any = "auto",
        activation: str = "auto",
        *,
        solver: str = "auto",
        alpha: float | str = "evidence",
        n_nets: int | str = "auto",
        loss: str = "auto",
        max_iter: int | str = "auto",
        tol: float | str | None = "auto",
        n_iter_no_change: int = 15,
        max_time: float | None = None,
        early_stopping: bool = False,
        validation_fraction: float = 0.15,
        batch_size: int | str = "auto",
        learning_rate_init: float | str = "auto",
        momentum: float = 0.9,
        anneal: float | None = None,
        shuffle: bool = True,
        init: Any = "auto",
        output_activation: str = "auto",
        scale: bool = True,
        dtype: Any = "float64",
        monotonic_cst: Any = None,
        class_weight: Any = None,
        warm_start: bool = False,
        checkpoint: PathLike | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.solver = solver
        self.alpha = alpha
        self.n_nets = n_nets
        self.loss = loss
        self.max_iter = max_iter
        self.tol = tol
        self.n_iter_no_change = n_iter_no_change
        self.max_time = max_time
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.batch_size = batch_size
        self.learning_rate_init = learning_rate_init
        self.momentum = momentum
        self.anneal = anneal
        self.shuffle = shuffle
        self.init = init
        self.output_activation = output_activation
        self.scale = scale
        self.dtype = dtype
        self.monotonic_cst = monotonic_cst
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.checkpoint = checkpoint
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @transactional
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        groups: Any = None,
        order: Any = None,
    ) -> Self:
        """Fit to (n, d) inputs and (n,) or (n, k) targets.

        X may also be a memory-mapped array, a Dask collection, or a Parquet path with y the name
        of its target column. `X_val` and `y_val` are rows to stop early on.

        Rows with the same one of `groups`, such as a specimen's, or with an `order` in time, get
        intervals that hold for a new group or for later rows.
        """
        request = request_of(self)
        door = self._dataset if self.solver in FIRST_ORDER else self._rows
        rows, schema = door(X, y, sample_weight, groups, order)
        if (X_val is None) != (y_val is None):
            raise InputError("Give both X_val and y_val, or neither.")
        if X_val is not None:
            validation, held = self._dataset(X_val, y_val, None, reset=False)
            if held.targets.mean.shape != schema.targets.mean.shape:
                raise InputError("y_val must have as many columns as y.")
            recipe = replace(request.recipe, tol=request.recipe.tol or 0.0)
            request = replace(request, validation=validation, recipe=recipe)
        if self._pools(rows):
            rows = with_replicates(cast(Dataset, rows))
        may_split = self.splits_targets and request.validation is None
        self._networks(rows, schema, request)
        if may_split:
            errors = attrgetter("_outcome.held_out_errors")
            apart = fitted_apart(self, rows, schema, errors, request.recipe.deadline)
            self._state = replace(self._outcome, apart=apart)
        return self

    @property
    def splits_targets(self) -> bool:
        fresh = not is_classifier(self) and self._earlier is None
        return fresh and request_of(self).leaves_the_shape_open

    @property
    def _earlier(self) -> Trained | None:
        return self._outcome.trained if self.warm_start and hasattr(self, "_state") else None

    def _pools(self, rows: Rows) -> bool:
        """Whether replicates are fitted by their means. Gradient descent takes rows as they are."""
        in_memory = isinstance(rows, Dataset)
        return in_memory and not is_classifier(self) and self.solver not in FIRST_ORDER

    def _train(self, data: Dataset, schema: Schema) -> None:
        if schema.classes is not None and self.class_weight is not None:
            labels = schema.classes[data.y.argmax(axis=1)]
            data = replace(data, weights=data.weights * self._class_weights(labels))
            schema = Schema.of(data, schema.input_names, schema.target_names, schema.classes)
        self._networks(data, schema, request_of(self))

    def _networks(self, rows: Rows, schema: Schema, request: Request) -> None:
        request = self._directed(request, schema)
        if self._earlier is not None:
            self._require_same_problem(schema, request)
        fitted = plan.pooled(cast(Dataset, rows)) if self._pools(rows) else rows
        statistics, rng = (schema.inputs, schema.targets), generator(self.random_state)
        trained = fit_networks(fitted, statistics, request, rng, self._earlier)
        sample = calibration_rows(rows)
        if fitted is not rows and request.validation is None:
            trained = trained.held_out_as(sample)
        self._state = Outcome.of(trained, schema, request, sample)

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any, classes: Any = None) -> Self:
        state = vars(self).get("_state")
        if (
            isinstance(state, RowByRow)
            and sample_weight is None
            and all(map(is_, state.settings, _settings(vars(self))))
            and state.learn(X, y)
        ):
            return self
        return self._checked_pass(X, y, sample_weight, classes)

    @transactional
    def _checked_pass(self, X: Any, y: Any, sample_weight: Any, classes: Any) -> Self:
        request = request_of(self)
        first = not hasattr(self, "_state")
        rows, schema = self._dataset(X, y, sample_weight, reset=first, classes=classes)
        request = self._directed(request, schema)
        if first:
            statistics = schema.inputs, schema.targets
            trained = untrained(rows, statistics, request, generator(self.random_state))
        else:
            self._require_same_problem(schema, request)
            trained, schema = self._outcome.trained, self._outcome.schema.extended(schema)
        trained = one_pass(trained, rows, (schema.inputs, schema.targets), request)
        self._state = outcome = Outcome.of(trained, schema, request)
        if self.class_weight is None and RowByRow.suits(outcome, len(rows)):
            self._state = RowByRow(outcome, len(rows), _settings(vars(self)))
        return self

    @property
    def _outcome(self) -> Outcome:
        return self._state if isinstance(self._state, Outcome) else self._state.outcome

    @property  # type: ignore[misc]
    def model_(self) -> Model:
        return self._outcome.deferred.finished()

    @property
    def rough_model(self) -> Model:
        return self._outcome.deferred.rough

    @property
    def _plain_model(self) -> Model:
        return self._outcome.plain

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_state")

    @property
    def estimators_(self) -> dict[str, Any]:
        return {} if self._outcome.apart is None else self._outcome.apart.estimators

    @property
    def solver_(self) -> str:
        return self._outcome.trained.solver

    @property
    def n_iter_(self) -> int:
        return self._outcome.lead.n_steps

    @property
    def history_(self) -> dict[str, list[float]]:
        return self._outcome.history

    @property
    def loss_(self) -> float:
        return self._outcome.loss

    @property
    def stop_reason_(self) -> str:
        return self._outcome.stop.reason

    @property
    def relevance_(self) -> Array | None:
        return relevances(self._outcome.trained)

    @property
    def coefs_(self) -> list[Array]:
        return [layer[:-1].copy() for layer in self._layers()]

    @property
    def intercepts_(self) -> list[Array]:
        return [layer[-1].copy() for layer in self._layers()]

    def hidden_activations(self, X: Any) -> list[Array]:
        """The outputs of the leading net's hidden layers, each of shape (n, units)."""
        rows = self._query(X)
        lead, scaling = self._outcome.lead, self._outcome.trained.scaling
        values, outputs = self._plain_model.matrix(rows), []
        values = values if scaling.inputs is None else scaling.inputs.standardizer().forward(values)
        for layer in self._layers()[:-1]:
            values = Activation(lead.architecture.activation).forward(
                values @ layer[:-1] + layer[-1]
            )
            outputs.append(values)
        return outputs

    def _directed(self, request: Request, schema: Schema) -> Request:
        directions = check_directions(self.monotonic_cst, schema.input_names, schema.classes)
        if directions and is_classifier(self) and request.output != "softmax":
            raise InputError("monotonic_cst needs softmax outputs for classes.")
        return replace(request, directions=directions)

    def _layers(self) -> list[Array]:
        lead = self._outcome.lead
        return lead.architecture.layers(lead.theta)

    def _require_same_problem(self, schema: Schema, request: Request) -> None:
        shape = self._outcome.lead.architecture
        sizes = len(schema.input_names), schema.targets.mean.size
        same = sizes == (shape.sizes[0], shape.sizes[-1]) and shape.output == request.output
        same &= request.hidden in (None, shape.sizes[1:-1])
        if not same or not np.array_equal(schema.classes, self._outcome.schema.classes):  # type: ignore[arg-type]
            raise InputError(
                f"Can't go on training the {shape} network: the inputs, targets, classes or "
                "layers have changed. Fit a new estimator."
            )


_settings = itemgetter(*list(signature(MLP.__init__).parameters)[1:])


class MLPRegressor(Regressor, MLP):
    """A neural network regressor that needs no scaling and no tuning. See MLP for parameters."""

    @property
    def held_out_rmse_(self) -> Array | None:
        """(k,) the error on rows that the nets held out until their last steps, if they did."""
        held = self._outcome.trained.held_out()
        if held is None or not self._outcome.lead.validation_losses:
            return None
        return np.asarray(np.average(held.residuals**2, 0, held.rows.weights) ** 0.5)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """One first-order pass over these rows, by Adam unless the solver is "sgd"."""
        return self._partial_fit(X, y, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class MLPClassifier(ProbabilisticClassifier, MLP):
    """A neural network classifier for any kind of label. See MLP for parameters."""

    _combinations: Combinations | None = None

    @transactional
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        groups: Any = None,
        order: Any = None,
    ) -> Self:
        """Fit to (n,) labels, as `MLP.fit` describes. With several columns of labels, each
        combination that occurs is one class, and predictions have those columns."""
        self._combinations = Combinations.of(y)
        if self._combinations is not None:
            y, y_val = joined_labels(y), None if y_val is None else joined_labels(y_val)
        return super().fit(
            X, y, sample_weight, X_val=X_val, y_val=y_val, groups=groups, order=order
        )

    def predict(self, X: Any) -> Array:
        """(n,) labels, or (n, columns) if y had several."""
        labels = super().predict(X)
        return labels if self._combinations is None else self._combinations.split(labels)

    def predict_proba(self, X: Any) -> Any:
        """(n, classes) probabilities, in the order of `classes_`. For several columns of 0 and 1,
        the chance of a 1 in each; for other columns, a list with an array for each."""
        joint = super().predict_proba(X)
        return joint if self._combinations is None else self._combinations.marginals(joint)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """One first-order pass. Give `classes` on the first call if these rows lack some."""
        return self._partial_fit(X, y, sample_weight, classes)
