"""A request to optimize a model, as one differentiable function of the inputs."""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.functions import Expression, Function, Model, Select
from shallownet.functions.combinators import joined
from shallownet.functions.formula import Call, Name, Node, Number, names
from shallownet.functions.formula.tree import number
from shallownet.surrogate import support
from shallownet.surrogate.aggregates import Aggregate, Aggregated
from shallownet.surrogate.limits import Limit, Objective, evaluate, renamed, slack_of
from shallownet.surrogate.population import affordable_log2
from shallownet.surrogate.region import Region
from shallownet.surrogate.results import Optimum
from shallownet.surrogate.search import Search, spreads
from shallownet.surrogate.space import Space

_LOG2_SCAN = 12
_MAX_OUTPUTS_IN_A_LIMIT = 6  # the corners of their intervals double with each
_BINDS = {True: 1e-5, False: 1e-2}  # slack, in its own spreads: with gradients and without
_USUAL_LEVEL = 0.95
_LOWER, _UPPER, _ROOM = "\0lower", "\0upper", "\0room"  # no column can be called so


def corners(tree: Node, targets: Sequence[str]) -> list[Node]:
    """The formula at each combination of its outputs' lower and upper limits."""
    used = [name for name in names(tree) if name in targets]
    if len(used) > _MAX_OUTPUTS_IN_A_LIMIT:
        raise InputError(f"One limit can name at most {_MAX_OUTPUTS_IN_A_LIMIT} outputs.")
    return [
        renamed(tree, {name: name + side for name, side in zip(used, sides, strict=True)})
        for sides in product((_LOWER, _UPPER), repeat=len(used))
    ]


def with_limits(
    model: Model, level: float | None, aggregates: Mapping[str, Aggregate]
) -> tuple[Function, list[str]]:
    """x -> the inputs, the outputs, and at a `level` their limits. And the names of them all.

    The `aggregates` are further outputs. Theirs are the limits that hold for all targets at once.
    """
    d, inputs = len(model.inputs), [each.name for each in model.inputs]
    if both := set(inputs) & set(model.targets):
        raise InputError(f"The model has both an input and an output called {min(both)!r}.")
    given, k = Function(d, (Select(np.arange(d)),)), len(model.targets)
    parts, columns = [given, model.function], [*inputs, *model.targets]
    ends = {"": model.function}
    if level is not None:
        parts.append(model.limits(level))
        columns += [name + side for side in (_LOWER, _UPPER) for name in model.targets]
    if level is not None and aggregates:
        band = model.limits(level, simultaneous=True)
        ends |= {
            _LOWER: band.then(Select(np.arange(k))),
            _UPPER: band.then(Select(k + np.arange(k))),
        }
    for side, outputs in ends.items() if aggregates else ():
        parts.append(joined(given, outputs).then(Aggregated.of(aggregates, columns[: d + k])))
        columns += [name + side for name in aggregates]
    return joined(*parts), columns


def outputs_of(model: Model, aggregates: Mapping[str, Aggregate]) -> Function:
    """x -> the targets, and then the aggregates."""
    if not aggregates:
        return model.function
    everything, columns = with_limits(model, None, aggregates)
    return everything.then(Select(np.arange(len(model.inputs), len(columns))))


class DesignProblem:
    """The model over a space, with limits that must hold across its intervals at `confidence`."""

    def __init__(
        self,
        model: Model,
        space: Space,
        confidence: float,
        extrapolate: bool,
        rng: np.random.Generator,
        aggregates: Mapping[str, Aggregate],
    ) -> None:
        self.outputs = (*model.targets, *aggregates)
        self.model, self.space, self.rng = model, space, rng
        self.level = confidence or _USUAL_LEVEL
        self.has_intervals = model.uncertainty is not None
        self.cautious = bool(confidence) and self.has_intervals
        self.everything, self.columns = with_limits(
            model, self.level if self.has_intervals else None, aggregates
        )
        self.room = None if extrapolate else support.room(model)
        if self.room is not None:
            self.everything, self.columns = (
                joined(self.everything, self.room),
                [*self.columns, _ROOM],
            )
        region = space if space.equalities is None else Region(space)
        self.scan = region.sample(affordable_log2(_LOG2_SCAN, model), rng)
        if model.examples is not None:  # where the data is a thin sheet, a scan may miss it
            toward = model.examples[np.arange(len(self.scan) // 4) % len(model.examples)]
            share = np.linspace(0, 1, len(toward))[:, None] ** 2
            near = toward + share * (self.scan[: len(toward)] - toward)
            near = np.where([bool(v.categories) for v in space.variables], toward, near)
            near = space.nearest(near)
            self.scan = np.r_[near[space.misfit(near) == 0], self.scan]
        self.scanned = self.everything(self.scan)

    def slack(self, limit: Limit) -> list[Node]:
        """What must be 0 or more, or for an equality 0."""
        uncertain = self.cautious and set(limit.names) & set(self.outputs)
        if limit.equality or limit.nominal or not uncertain:
            return [slack_of(limit)]
        return [slack_of(limit), *corners(slack_of(limit), self.outputs)]

    def shortfall(self, limit: Limit) -> Node:
        """A cost that is least where the limit is nearest to being kept."""
        worst, *others = self.slack(limit)
        for other in others:
            worst = Call("min", (worst, other))
        return Call("*", (worst, worst)) if limit.equality else Call("neg", (worst,))

    def doubt(self, limits: Sequence[Limit]) -> Node:
        """A cost for when any feasible design will do: the width of the outputs' intervals."""
        total: Node = Number(0.0)
        for name in self.outputs * self.has_intervals:
            if any(name in limit.names for limit in limits):
                width = Call("-", (Name(name + _UPPER), Name(name + _LOWER)))
                total = Call("+", (total, Call("/", (width, number(self.spread(Name(name)))))))
        return total

    def solve(self, cost: Node, limits: Sequence[Limit], starts: int) -> tuple[Array, bool]:
        """The best row, and whether it keeps the limits."""
        search = self._search(cost, limits)
        row = search.best(starts, self.rng)
        values = search.values(row[None])
        self.scan = np.r_[self.scan, row[None]]  # a good start for related requests
        self.scanned = np.r_[self.scanned, self.everything(row[None])]
        return row, bool(np.isfinite(values[0, 0]) and not search.violations(values).any())

    def value(self, tree: Node, row: Array) -> float:
        return float(
            evaluate(tree, dict(zip(self.columns, self.everything(row[None])[0], strict=True)))
        )

    def spread(self, tree: Node) -> float:
        """How much the formula varies over the space."""
        values = evaluate(tree, dict(zip(self.columns, self.scanned.T, strict=True)))
        return float(spreads(values.reshape(-1, 1))[0])

    def optimum(self, row: Array, goals: Sequence[Objective], limits: Sequence[Limit]) -> Optimum:
        at = dict(zip(self.columns, self.everything(row[None])[0].tolist(), strict=True))
        tolerance = _BINDS[self.everything.smooth and bool(self.space.continuous.any())]

        def binds(slack: Node) -> bool:
            return bool(evaluate(slack, at) <= tolerance * self.spread(slack))

        model, targets = self.model, self.outputs
        named = names(*(goal.quantity for goal in goals), *(limit.slack for limit in limits))
        units = {each.name: each.unit for each in model.inputs}
        units |= zip(model.targets, model.target_units, strict=False)
        return Optimum(
            inputs=self.space.values(row),
            outputs={name: at[name] for name in targets},
            intervals={n: (at[n + _LOWER], at[n + _UPPER]) for n in targets if self.has_intervals},
            level=self.level,
            objectives={each.text: float(evaluate(each.quantity, at)) for each in goals},
            binding=[
                *(each.text for each in limits if any(map(binds, self.slack(each)))),
                *self.space.equality_texts,
            ],
            at_bounds={
                each.name: "lower" if value == each.low else "upper"
                for each, value in zip(self.space.variables, row, strict=True)
                if each.n_values > 1 and not each.categories and value in (each.low, each.high)
            },
            at_edge_of_data=self.room is not None and binds(Name(_ROOM)),
            units={name: unit for name, unit in units.items() if unit},
            named=[name for name in targets if name in named],
        )

    def _search(self, cost: Node, limits: Sequence[Limit]) -> Search:
        slacks = [(tree, limit.equality) for limit in limits for tree in self.slack(limit)]
        slacks += [(Name(_ROOM), False)] * (self.room is not None)
        trees = [cost, *(tree for tree, _ in slacks)]
        # Of a curve's many columns, formulas use few. With none, any one will do.
        used = [j for j, name in enumerate(self.columns) if name in names(*trees)] or [0]
        slots = {self.columns[j]: f"v{j}" for j in used}
        trees = [renamed(tree, slots) for tree in trees]
        formulas = Expression.of_trees(trees, tuple(slots.values()), (), np.empty(0))
        function = self.everything.then(Select(np.array(used)), formulas)
        equal = np.array([equality for _, equality in slacks], dtype=bool)
        scanned = formulas.forward(self.scanned[:, used])
        return Search(
            self.space, function, self.scan, equal, function.smooth, function.jacobian, scanned
        )
