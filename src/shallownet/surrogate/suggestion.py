"""The next runs to make, from the table of those made so far."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from shallownet import progress
from shallownet.errors import InputError, notice
from shallownet.functions.formula import Node, names
from shallownet.functions.mixtures import mixtures_in
from shallownet.surrogate.acquisition import Explorer, Improver, undominated
from shallownet.surrogate.aggregates import with_aggregates
from shallownet.surrogate.arguments import by_name, count, generator, resolve
from shallownet.surrogate.limits import Limit, Objective, Vocabulary, evaluate, slack_of
from shallownet.surrogate.plans import spread_out
from shallownet.surrogate.region import Region, with_equalities
from shallownet.surrogate.results import listed
from shallownet.surrogate.runs import Runs, columns_of, results_in
from shallownet.surrogate.sheet import read_runs
from shallownet.tables.cells import counted
from shallownet.tables.options import as_strings

MAX_BATCH, MAX_RUNS = 200, 2000
MAX_OBJECTIVES = 4  # with more, nearly every run is a best trade-off
_FEWEST_RESULTS = 3
_LOG2_POOL = 11


def suggest(
    table: Any,
    n: int = 1,
    *,
    minimize: str | Sequence[str] | None = None,
    maximize: str | Sequence[str] | None = None,
    subject_to: str | Sequence[str] = (),
    targets: str | Sequence[str] = (),
    bounds: Mapping[str, Any] | None = None,
    fixed: Mapping[str, Any] | None = None,
    inputs: Sequence[str] = (),
    whole: Sequence[str] | None = None,
    log: Sequence[str] | None = None,
    random_state: Any = None,
) -> pd.DataFrame:
    """The runs to make next: toward an optimum, or with no objective toward an accurate model.

    A row with empty outputs is a run under way, and the new runs keep away from it. A row that
    says "failed" or holds infinity was tried without result, and they keep away from its region.

    Args:
        table: the runs so far, or the path of a file with them.
        n: how many runs.
        minimize: a column, or a formula in the columns. With several objectives in all, the
            runs go toward the best trade-offs between them.
        maximize: the same.
        subject_to: limits on inputs and outputs, such as "Tj <= 50". A sum of inputs that is the
            same in every row is kept, unless a limit speaks of it.
        targets: with no objective, the outputs to learn. By default, all.
        bounds: {input: (low, high), a `range`, or a list of values}. By default, the table's.
        fixed: {input: value} for inputs that the new runs must not vary.
        inputs: the input columns. By default, those in `bounds` and `fixed`; with no bounds,
            all but the outputs, labels and remarks.
        whole: the inputs that must be whole numbers. By default, those that have been so far.
        log: the inputs to search on a log scale. By default, those that span three decades.
        random_state: seeds the search.

    Returns:
        A DataFrame of n rows with the inputs. Its `attrs["summary"]` says how things stand.
        `attrs["expected"]` is a dict of columns: what each output should come to in each run, and
        under limits on the outputs, the `chance` of keeping them.
    """
    table, rng = read_runs(table), generator(random_state)
    count(n, "The number of runs", 1, MAX_BATCH)
    if len(table) > MAX_RUNS:
        raise InputError(
            f"The table has {len(table):,} runs, and the limit is {MAX_RUNS:,}. With so many, "
            "fit a model and optimize that."
        )
    vocabulary = Vocabulary(list(table.columns))
    goals, limits = vocabulary.objectives(minimize, maximize), vocabulary.limits(subject_to)
    table = _with_aggregates(
        table, vocabulary, [*(g.quantity for g in goals), *(limit.slack for limit in limits)]
    )
    targets = [resolve(name, table.columns, "column") for name in as_strings(targets)]
    if goals and targets:
        raise InputError("Runs are suggested for one aim at a time: objectives, or accuracy.")
    if len(goals) > MAX_OBJECTIVES:
        raise InputError(f"Name at most {MAX_OBJECTIVES} objectives. Turn the others into limits.")
    bounds = by_name(bounds, table.columns, "bounds", "column")
    fixed = by_name(fixed, table.columns, "fixed", "column")
    given = as_strings(inputs) or ([*bounds, *fixed] if bounds else [])
    aims = [*targets, *names(*(each.quantity for each in goals))]
    columns, outputs = columns_of(table, given, aims, [n for each in limits for n in each.names])
    runs = Runs.of(table, columns, outputs, bounds, fixed, whole, log)
    # Now that the categories are known, formulas that use one can be refused.
    categories = [v.name for v in runs.space.variables if v.categories]
    checked = Vocabulary(vocabulary.known, categories)
    checked.objectives(minimize, maximize), checked.limits(subject_to)
    mixtures = mixtures_in(runs.x, ~np.isin(columns, categories))
    space, limits = with_equalities(runs.space, limits, mixtures)
    if log is None:
        space.tell_of_log_scales()
    on_outputs = [limit for limit in limits if not set(limit.names) <= set(columns)]
    for limit in on_outputs:
        if limit.equality or not goals:
            cure = "Give a range, as in '49 <= y <= 51'." if goals else "Name an objective too."
            raise InputError(f"Runs can't be chosen for the limit {limit.text} as it is. {cure}")
    region = Region(space, [limit for limit in limits if limit not in on_outputs])

    pool, expected = region.sample(_LOG2_POOL, rng), {}
    trees = [*(goal.cost for goal in goals), *(limit.slack for limit in limits)]
    needed = [*(evaluate(tree, runs.columns) for tree in trees), *runs.columns.values()]
    if min(np.isfinite(values).sum() for values in needed) < _FEWEST_RESULTS:
        notice(f"With fewer than {_FEWEST_RESULTS} results, the new runs only fill the space.")
        rows = spread_out(space, pool, runs.x, n)
    else:
        chooser = (
            Improver(runs, region, pool, [goal.cost for goal in goals], on_outputs, rng)
            if goals
            else Explorer(runs, region, pool, outputs)
        )
        rows = np.empty((n, len(space)))
        for i in range(n):
            progress.report(f"choosing run {i + 1} of {n}", i / n)
            rows[i] = chooser.next_run()
        expected = {
            name: values.tolist() for name, values in chooser.expected(rows, outputs).items()
        }
    distinct = [len(np.unique(each, axis=0)) for each in (runs.x, np.r_[runs.x, rows])]
    if distinct[1] - distinct[0] < n:
        notice("Every run that was found within the bounds is taken, so some are repeated.")
    result = space.table(rows)
    result.attrs = {"summary": _summary(runs, outputs, goals, limits), "expected": expected}
    return result


def _with_aggregates(
    table: pd.DataFrame, vocabulary: Vocabulary, trees: list[Node]
) -> pd.DataFrame:
    """With max(T*) and its like as outputs, in place of the columns that only they use."""
    pooled = {name for aggregate in vocabulary.aggregates.values() for name in aggregate.columns}
    if not pooled:
        return table
    results = pd.DataFrame({name: results_in(name, table[name]) for name in pooled}, table.index)
    added = with_aggregates(results, vocabulary.aggregates)[list(vocabulary.aggregates)]
    return table.drop(columns=list(pooled - set(names(*trees)))).join(added)


def with_expectations(new: pd.DataFrame) -> pd.DataFrame:
    """The table that `suggest` returned, with its `expected` columns, for people to read."""
    expected = pd.DataFrame(new.attrs["expected"], new.index)
    for name, values in expected.items():
        expected[name] = values.map("{:.0%}".format if name == "chance" else "{:.5g}".format)
    return pd.concat([new, expected], axis=1)


def _summary(runs: Runs, outputs: list[str], goals: list[Objective], limits: list[Limit]) -> str:
    text = f"{counted(int(runs.done.sum()), 'run')} done, {runs.waiting.sum()} under way, "
    text += f"{runs.failed.sum()} failed."
    if not goals or not runs.done.any():
        return text
    costs = np.column_stack([evaluate(goal.cost, runs.columns) for goal in goals])
    feasible = runs.done & np.isfinite(costs).all(axis=1)
    for limit in limits:
        feasible &= evaluate(slack_of(limit), runs.columns) >= 0
    if not feasible.any():
        return f"{text} None keeps the limits yet."
    best = np.flatnonzero(feasible)[undominated(costs[feasible])]
    if len(goals) > 1:
        return (
            f"{text} The best trade-offs are data rows {', '.join(map(str, runs.numbers[best]))}."
        )
    results = listed({name: float(runs.columns[name][best[0]]) for name in outputs})
    return f"{text} The best is data row {runs.numbers[best[0]]}: {results}."
