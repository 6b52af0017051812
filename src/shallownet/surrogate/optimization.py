"""The best inputs of a model under limits, or the trade-off between two objectives."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from shallownet import progress
from shallownet.arrays import Array
from shallownet.errors import InputError, notice
from shallownet.functions import Input, Model
from shallownet.functions.formula import Call, Name, Node
from shallownet.functions.formula.tree import number
from shallownet.functions.inputs import as_matrix
from shallownet.summary import FEW_TARGETS
from shallownet.surrogate import support
from shallownet.surrogate.aggregates import with_aggregates
from shallownet.surrogate.arguments import by_name, count, finite, generator, numeric_model
from shallownet.surrogate.limits import Limit, Objective, Vocabulary, evaluate, slack_of
from shallownet.surrogate.problem import DesignProblem
from shallownet.surrogate.region import with_equalities
from shallownet.surrogate.results import Front, InfeasibleError, Optimum, listed, shown
from shallownet.surrogate.space import Space
from shallownet.tables.source import read_for_model
from shallownet.text import abridged
from shallownet.workflow.study import Study

_STARTS, _STARTS_ON_A_FRONT = 8, 2
_MAX_POINTS = 200
_A_REAL_LEAD = 1e-4  # of the objective's spread: less is the search's or the table's rounding
_HARMLESS_EXCESS = 0.05  # of a range: what a plan's rows usually leave of its bounds


def optimize(
    model: Any,
    minimize: str | Sequence[str] | None = None,
    maximize: str | Sequence[str] | None = None,
    *,
    hit: Mapping[str, Any] | None = None,
    subject_to: str | Sequence[str] = (),
    fixed: Mapping[str, Any] | None = None,
    bounds: Mapping[str, Any] | None = None,
    whole: Sequence[str] | None = None,
    log: Sequence[str] | None = None,
    data: Any = None,
    confidence: float = 0.95,
    extrapolate: bool = False,
    n_points: int = 15,
    random_state: Any = 0,
) -> Any:
    """Find the inputs that do best by the model, among those that its data supports.

    Args:
        model: a Model, a fitted estimator, a Study, or the path of a model file.
        minimize: an output, an input, or a formula in them, which may take the max, min or
            mean of a pattern such as T*. Two objectives in all give a front.
        maximize: the same.
        hit: {output: value} for the prediction to equal. With no objective, the design with the
            narrowest interval is chosen among those that do.
        subject_to: limits such as "Tj <= 50", "2 <= a/b <= 5" or "a + b == 1". A sum of inputs
            that was the same in every training row is kept, unless a limit speaks of it.
        fixed: {input: value} for inputs that must not move.
        bounds: {input: (low, high), a `range`, or a list of values}. By default, the training
            ranges and categories. Wider bounds allow extrapolation.
        whole: the inputs that must be whole numbers. By default, those that were in training.
        log: the inputs to search on a log scale. By default, those that span three decades.
        data: a table of measured runs, or its path, to hold the answer against. By default, a
            Study's own.
        confidence: each limit must hold over the outputs' whole interval at this level. With 0,
            only the prediction must keep it.
        extrapolate: also allow combinations of values that are unlike any training row.
        n_points: the most designs on a front.
        random_state: seeds the search.

    Returns:
        An `Optimum`, or for two objectives a `Front`.

    Raises:
        InfeasibleError: no design keeps the limits. It says which, and how close one can get.
    """
    source, model = model, numeric_model(model)
    measured = _measured_runs(source, model, data)
    space = Space.of(model.inputs, bounds, fixed, whole, log)
    categories = [each.name for each in model.inputs if each.categories]
    vocabulary = Vocabulary([*space.names, *model.targets], categories)
    goals, limits = vocabulary.objectives(minimize, maximize), vocabulary.limits(subject_to)
    for name, value in by_name(hit, model.targets, "hit", "output").items():
        value = finite(value, f"The value for {name!r} to hit")
        limits.append(Limit(f"{name} == {shown(value)}", name, Name(name), "==", number(value)))
    if len(goals) > 2 or not (goals or limits) or len({g.quantity for g in goals}) < len(goals):
        raise InputError(
            "Name one or two different things to minimize or maximize, or a value to hit. "
            f"The model's outputs are {', '.join(abridged(model.targets, FEW_TARGETS))}."
        )
    if not 0 <= finite(confidence, "confidence") < 1:
        raise InputError(f"confidence must lie between 0 and 1, such as 0.95, not {confidence}.")
    count(n_points, "n_points", 2, _MAX_POINTS)

    space, limits = with_equalities(space, limits, model.mixtures)
    rng, aggregates = generator(random_state), vocabulary.aggregates
    problem = DesignProblem(model, space, float(confidence), extrapolate, rng, aggregates)
    on_outputs = any(set(each.names) & set(problem.outputs) for each in limits)
    if confidence and on_outputs and not problem.has_intervals:
        notice("This model has no intervals, so only its prediction keeps the limits.")
    row, feasible = problem.solve(
        goals[0].cost if goals else problem.doubt(limits), limits, _STARTS
    )
    if not feasible:
        raise _infeasible(problem, goals, limits)
    rows = _front(problem, goals, limits, row, n_points) if len(goals) == 2 else [row]
    if beyond := support.beyond_ranges(model, np.array(rows), _HARMLESS_EXCESS):
        notice(f"This is an extrapolation: {', '.join(beyond)} went beyond the training range.")
    if extrapolate and support.unsupported(model, np.array(rows)).any():
        notice("This is an extrapolation: no training row has such a combination of values.")
    points = [problem.optimum(each, goals, limits) for each in rows]
    if len(goals) == 2:
        return Front(points)
    if goals and measured is not None:
        _tell_of_a_better_run(problem, goals[0], limits, row, with_aggregates(measured, aggregates))
    return points[0]


def _measured_runs(source: Any, model: Model, data: Any) -> pd.DataFrame | None:
    """The inputs, as codes, and the outputs of the given runs or a Study's, by data row from 0."""
    if data is not None:
        table = read_for_model(data, model, with_targets=True).reset_index(drop=True)
    elif isinstance(source, Study) and source.model_.classes is None:
        table = source.job.data.X.join(source.job.data.y)
        set_aside = [row - 1 for decision in source.decisions for row in decision.rows]
        table = table.drop(index=set_aside, errors="ignore")
    else:
        return None
    columns = [*model.inputs, *map(Input, model.targets)]
    values = as_matrix(table, columns, by_name=True)
    return pd.DataFrame(values, table.index, [column.name for column in columns]).dropna()


def _tell_of_a_better_run(
    problem: DesignProblem, goal: Objective, limits: list[Limit], answer: Array, runs: pd.DataFrame
) -> None:
    space, x = problem.space, runs[problem.space.names].to_numpy()
    allowed = space.allows(x)
    for limit in limits:
        slack = evaluate(slack_of(limit), runs)
        allowed &= slack == 0 if limit.equality else slack >= 0
    costs = pd.Series(evaluate(goal.cost, runs), runs.index)[allowed]
    to_beat = problem.value(goal.cost, answer) - _A_REAL_LEAD * problem.spread(goal.cost)
    if not costs.min() < to_beat:
        return
    best = runs.loc[costs.idxmin()]
    outputs = {
        name: float(best[name]) for name in problem.optimum(answer, [goal], limits).shown_outputs
    }
    inputs = space.values(best[space.names].to_numpy())
    notice(
        f"A measured run beats this answer: data row {costs.idxmin() + 1} gave {listed(outputs)} "
        f"at {listed(inputs)}. The model puts that down to noise, or can't vouch for its limits "
        "there. Repeat that run to find out."
    )


def _front(
    problem: DesignProblem, goals: list[Objective], limits: list[Limit], start: Array, n_points: int
) -> list[Array]:
    """The ε-constraint method, which also finds the concave parts that weighted sums miss.

    Each new design halves the widest gap, so that steep and flat parts get their share.
    """

    def costs(row: Array) -> tuple[float, ...]:
        return tuple(problem.value(each.cost, row) for each in goals)

    def best_in(axis: int, other_at_most: float) -> Array | None:
        cap = Limit("", "", goals[1 - axis].cost, "<=", number(other_at_most), nominal=True)
        row, feasible = problem.solve(goals[axis].cost, [*limits, cap], _STARTS_ON_A_FRONT)
        return row if feasible else None

    ends = [start, problem.solve(goals[1].cost, limits, _STARTS)[0]]
    spans = np.ptp([costs(row) for row in ends], axis=0)
    # Objectives that agree have one optimum, which rounding must not turn into a front.
    spans = np.maximum(spans, [0.01 * problem.spread(each.cost) for each in goals])
    found = {}
    for axis, row in enumerate(ends):  # an end may be one of many that tie in its own objective
        better = best_in(1 - axis, costs(row)[axis] + 1e-6 * spans[axis])
        row = row if better is None else better
        found[costs(row)] = row
    front = _undominated(list(found), spans)
    halved = set()
    for step in range(2 * n_points):
        gaps = {pair: np.abs(np.subtract(*pair)) / spans for pair in pairwise(front)}
        open_gaps = [(gap[axis], pair, axis) for pair, gap in gaps.items() for axis in (0, 1)]
        open_gaps = [each for each in open_gaps if each[1:] not in halved]
        if len(front) >= n_points or not open_gaps or progress.cancelled():
            break
        progress.report("tracing the front", max(len(front), step / 2) / n_points)
        _, pair, axis = max(open_gaps)
        halved.add((pair, axis))
        if (middle := best_in(1 - axis, (pair[0][axis] + pair[1][axis]) / 2)) is not None:
            found[costs(middle)] = middle
        front = _undominated(list(found), spans)
    return [found[each] for each in front]


def _undominated(costs: list[tuple[float, ...]], spans: Array) -> list[tuple[float, ...]]:
    front: list[tuple[float, ...]] = []
    for each in sorted(costs):
        if not front or each[1] < front[-1][1] - 1e-5 * spans[1]:
            front.append(each)
    return front


def _infeasible(problem: DesignProblem, goals: list[Objective], limits: list[Limit]) -> InputError:
    """Blame the limits that can't be kept even alone, or else those that conflict."""
    if not problem.solve(number(0.0), [], _STARTS)[1]:
        return InfeasibleError(
            "The bounds and fixed values allow only combinations unlike any training row. Change "
            "them, or allow that with --extrapolate (extrapolate=True in Python)."
        )
    if (error := _for_want_of_confidence(problem, goals, limits)) is not None:
        return error
    limits = [replace(limit, nominal=True) for limit in limits]
    lines: list[str] = []
    nearest: dict[str, Optimum] = {}
    for with_others in False, True:
        for limit in limits:
            others = [each for each in limits if each is not limit and with_others]
            if not with_others and problem.solve(number(0.0), [limit], _STARTS)[1]:
                continue
            row, others_hold = problem.solve(problem.shortfall(limit), others, _STARTS)
            if others_hold and problem.value(problem.shortfall(limit), row) > 0:
                nearest[limit.text] = problem.optimum(row, goals, others)
                together = " together with the other limits" if with_others else ""
                closest = _closest(problem, limit, row, nearest[limit.text])
                lines.append(f"{limit.text} can't be met{together}. {closest}")
        if lines:
            return InfeasibleError("\n".join(lines), nearest)
    texts = "; ".join(each.text for each in limits)
    undefined = f"{goals[0].text} has no finite value" if goals else ""
    return InfeasibleError(
        f"No design was found that keeps these limits together: {texts}."
        if limits
        else f"{undefined} within the bounds."
    )


def _for_want_of_confidence(
    problem: DesignProblem, goals: list[Objective], limits: list[Limit]
) -> InfeasibleError | None:
    """The error for limits that the predictions can keep, though their intervals can't."""
    nominal = [replace(limit, nominal=True) for limit in limits]
    doubtful = [limit for limit in limits if len(problem.slack(limit)) > 1]
    if not doubtful:
        return None
    worst: Node = number(0.0)
    for limit in doubtful:
        share = Call("/", (problem.shortfall(limit), number(problem.spread(limit.slack))))
        worst = Call("max", (worst, share))
    row, feasible = problem.solve(worst, nominal, _STARTS)
    failing = [limit for limit in doubtful if problem.value(problem.shortfall(limit), row) > 0]
    if not feasible or not failing:
        return None
    design = problem.optimum(row, goals, limits)
    lines = [
        f"{limit.text} can be met, but not with {100 * problem.level:g}% confidence: the "
        f"prediction keeps it, but not its whole interval. {_closest(problem, limit, row, design)}"
        for limit in failing
    ]
    lines.append("Add runs there, or lower the confidence.")
    nearest = {limit.text: design for limit in failing}
    return InfeasibleError("\n".join(lines), nearest, for_want_of_confidence=True)


def _closest(problem: DesignProblem, limit: Limit, row: Array, design: Optimum) -> str:
    reached = f"{limit.subject} = {shown(problem.value(limit.quantity, row))}"
    if limit.bound.constant is None:
        reached += f" against {shown(problem.value(limit.bound, row))}"
    for name in limit.names:
        if name in design.intervals:
            lower, upper = map(shown, design.intervals[name])
            of = "" if limit.quantity == Name(name) else f" of {name}"
            reached += f" ({100 * design.level:g}% interval{of} {lower} to {upper})"
    text = f"The closest is {reached}, at {listed(design.inputs)}."
    if design.at_edge_of_data:
        text += " That is at the edge of the data."
    return text
