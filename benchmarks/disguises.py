"""The guesses about a table: how often they harm an innocent one, and miss a guilty one."""

import json
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

import shallownet as sn
from benchmarks import laboratory, truth
from benchmarks.harness import Table, data_path, rmse
from shallownet.families.table.estimator import lenient

TRAINING_ROWS, FRESH_ROWS, MOST_INPUTS = 150, 1000, 10
HARM = 1.25
#: The kinds of decision that change the rows or the test.
GUESSES = {"drift", "groups", "replicates", "gross errors"}


# Each disguise takes and returns the training rows and the fresh ones, with the target last.


def with_column(name, values, rows, fresh):
    first, second = np.split(np.asarray(values(len(rows) + len(fresh))), [len(rows)])
    return tuple(
        part.assign(**{name: column})[[name, *part]]
        for part, column in ((rows, first), (fresh, second))
    )


def add_timestamps(rows, fresh):
    def times(count):
        return pd.date_range("2025-03-01 09:00", periods=count, freq="7min").astype(str)

    return with_column("timestamp", times, rows, fresh)


def add_row_counter(rows, fresh):
    return with_column("run", lambda count: 1 + np.arange(count), rows, fresh)


def add_unnamed_counter(rows, fresh):
    return with_column("seq", np.arange, rows, fresh)


def add_idle_column(rows, fresh):
    return with_column("ambient", np.random.default_rng(0).standard_normal, rows, fresh)


def name_inputs_as_labels(rows, fresh):
    names = dict(zip(rows.columns[:-1], ["id", "lot", "date"], strict=False))
    return rows.rename(columns=names), fresh.rename(columns=names)


def sort_by_an_input(rows, fresh):
    return rows.sort_values(rows.columns[0], ignore_index=True), fresh


def sort_by_the_target(rows, fresh):
    return rows.sort_values(rows.columns[-1], ignore_index=True), fresh


def blank_a_target(rows, fresh):
    target = rows.columns[-1]
    return rows.assign(**{target: rows[target].mask(rows.index == len(rows) // 2)}), fresh


def respell_categories(rows, fresh):
    """Every seventh label gets a capital and a trailing space."""
    rows = rows.copy()
    for name in rows.iloc[:, :-1].select_dtypes(exclude=["number", "bool"]):
        slips = rows[name].str[:1].str.upper() + rows[name].str[1:] + " "
        rows[name] = rows[name].mask(rows.index % 7 == 3, slips)
    return rows, fresh


DISGUISES = {
    "Timestamps": add_timestamps,
    "A row counter": add_row_counter,
    "A row counter under an odd name": add_unnamed_counter,
    "An idle column": add_idle_column,
    "Inputs named id, lot and date": name_inputs_as_labels,
    "Sorted by an input": sort_by_an_input,
    "Sorted by the target": sort_by_the_target,
    "One target blank": blank_a_target,
    "Categories respelled": respell_categories,
}


def simulated() -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    """Planned experiments, in the order in which they would be run, with fresh rows at random."""
    rng = np.random.default_rng(0)

    def tables(name, plan, law, noise):
        fresh = pd.DataFrame({c: rng.choice(plan[c], FRESH_ROWS) for c in plan})
        both = (t.assign(y=law(t) + noise * rng.normal(size=len(t))) for t in (plan, fresh))
        return name, *both

    def grid(**levels):
        return pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)

    sweep = pd.DataFrame({"load": np.linspace(0, 60, 80)})
    yield tables("knee", sweep, lambda t: t.load + np.maximum(t.load - 45, 0) ** 2 / 3, 0.4)
    doses = pd.DataFrame({"dose": np.repeat([1, 2, 4, 8, 16, 32, 64, 2000], 4)})
    yield tables("saturation", doses, lambda t: 80 * t.dose / (6 + t.dose), 1.0)
    currents = grid(field=np.arange(-100, 1, 10), armature=np.arange(0, 201, 20))
    yield tables("machine", currents, lambda t: t.armature * (0.4 - 0.003 * t.field), 0.3)
    recipe = grid(heat=[140, 160, 180, 200], stir=[1, 2, 3], hours=[2, 4, 6, 8])
    yield tables("factorial", recipe, lambda t: t.stir * t.hours - (t.heat - 175) ** 2 / 80, 0.5)
    pipes = sn.datasets.make_pipe_flow(TRAINING_ROWS + FRESH_ROWS, random_state=0)
    yield "pipes", pipes[:TRAINING_ROWS], pipes[TRAINING_ROWS:]


def innocent() -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame, str]]:
    """Each table's name, training rows, fresh rows and task."""
    for name, rows, fresh in simulated():
        yield name, rows, fresh, "regression"
    for folder in "everyday", "laboratory":
        for name, known in json.loads(data_path(f"{folder}/reference.json").read_text()).items():
            if folder == "everyday":
                table = pd.read_csv(data_path(f"everyday/{name}.csv"))
            else:
                table = laboratory.load(name)
            table = table[[*table.columns[:-1][:MOST_INPUTS], table.columns[-1]]]
            cut = min(TRAINING_ROWS, 2 * len(table) // 3)
            yield name, table[:cut], table[cut : cut + FRESH_ROWS], known["task"]


def trial(rows, fresh, task="regression", seed=0, **options) -> tuple[float, int, set[str]]:
    """The error on the fresh rows, the rows with a target that were lost, and the guesses."""
    study = sn.fit(rows, task=task, random_state=seed, n_jobs=1, **options)
    model, actual = lenient(study.model), fresh.iloc[:, -1].to_numpy()
    inputs = fresh[[column.name for column in model.inputs]]
    if task == "regression":
        error = rmse(model.predict(inputs), actual)
    else:
        truths = actual[:, None] == model.classes
        error = np.mean(np.sum((model.predict_proba(inputs) - truths) ** 2, axis=1)) ** 0.5
    lost = rows.iloc[:, -1].count() - study.n_rows
    return error, lost, GUESSES & {decision.kind for decision in study.decisions}


def harm_by_disguise(names) -> Table:
    results = {title: [] for title in DISGUISES}
    for name, rows, fresh, task in innocent():
        if names and name not in names:
            continue
        error, lost, guesses = trial(rows, fresh, task)
        by_seed = []
        for title, disguise in DISGUISES.items():
            disguised = disguise(rows, fresh)
            if disguised[0].equals(rows):
                continue
            new_error, new_lost, new_guesses = trial(*disguised, task)
            if new_error > HARM * error and not by_seed:
                by_seed = [trial(rows, fresh, task, seed)[0] for seed in range(1, 5)]
            harmed = new_error > max([HARM * error, *by_seed])
            alarm = bool(new_guesses - guesses)
            results[title].append((new_error / error, new_lost > lost, alarm, harmed, name))
    table = Table(
        "Innocent tables in disguise",
        f"The tables of `everyday` and `laboratory`, cut to {TRAINING_ROWS} rows and {MOST_INPUTS} "
        "inputs, and five simulated ones, each fitted by default with and without a harmless "
        "change. A false alarm is a new guess of drift, groups, replicates or gross errors. A "
        f"table is harmed if its error on fresh rows rises by over {HARM - 1:.0%}, and beyond "
        "that of five seeds.",
        ["Disguise", "Tables", "Lost a row", "False alarms", "Harmed", "Median ratio", "Worst"],
    )
    for title, trials in results.items():
        if trials:
            ratios, losses, alarms, harms, tables = zip(*trials, strict=True)
            worst = f"{max(ratios):.2f} ({tables[np.argmax(ratios)]})"
            counts = (sum(flags) for flags in (losses, alarms, harms))
            table.add(title, len(trials), *counts, f"{np.median(ratios):.3f}", worst)
    return table


def with_a_slip(column: str, factor: float):
    def make(rng, fresh: bool):
        X = truth.table_of(1 + rng.random((150, 2)))
        table = X.assign(y=truth.curve(X.to_numpy()) + 0.1 * rng.normal(size=len(X)))
        table.loc[rng.integers(len(table)), column] *= factor
        return table.drop(columns="y"), table.y, None

    return make


GUILTY = {
    "Batches": (truth.batches, "groups"),
    "Replicates": (truth.replicates, "replicates"),
    **{
        name: (truth.PROCESSES[name], "drift")
        for name in ("Steady drift", "Random walk", "Slow noise")
    },
    "A target times 100": (with_a_slip("y", 100), "gross errors"),
    "An input times 1,000": (with_a_slip("b", 1000), "gross errors"),
}


def misses(seeds=range(20)) -> Table:
    table = Table(
        "Guilty tables",
        "Simulated tables with one fault each. The guesses come before the choice of a model, so "
        "a line is fitted.",
        ["Fault", "Tables", "Missed"],
    )
    for title, (make, kind) in GUILTY.items():
        missed = 0
        for seed in seeds:
            X, y, _ = make(np.random.default_rng([seed, 0]), False)
            study = sn.fit(X.assign(y=y), model="linear")
            missed += kind not in {decision.kind for decision in study.decisions}
        table.add(title, len(seeds), missed)
    return table


def run(names=None) -> Iterator[Table]:
    with warnings.catch_warnings(action="ignore"):
        yield harm_by_disguise(names)
        yield misses()
