import json
import pickle
import shlex
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shallownet as sn
from shallownet.cli import main
from shallownet.cli.app import parser
from shallownet.cli.options import given_options
from shallownet.workflow.fitting import prepare_fit, run
from shallownet.workflow.options import Options

pytestmark = pytest.mark.filterwarnings("error::shallownet.ShallownetWarning")


@pytest.fixture
def table(tmp_path, monkeypatch):
    """y = 2a − 3b with noise of 0.1, also as t.csv."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((60, 3)).round(4), columns=["a", "b", "spare"])
    frame["y"] = (2 * frame.a - 3 * frame.b + rng.normal(0, 0.1, 60)).round(4)
    frame.to_csv("t.csv", index=False)
    return frame


def rmse(held_out):
    return np.sqrt(np.mean((held_out.y - held_out.y_predicted) ** 2))


@pytest.mark.parametrize(
    "options",
    [{"model": "linear"}, {"formula": "y ~ p*a + q*b"}, {"model": sn.LeastSquares()}],
    ids=["family", "formula", "estimator"],
)
def test_every_kind_of_fit_gives_the_same_kind_of_study(table, options):
    table = table.set_axis([f"run {i}" for i in range(60)])
    study = pickle.loads(pickle.dumps(sn.fit(table, **options)))
    assert study.error == pytest.approx(0.1, rel=0.25)
    assert study.error == pytest.approx(rmse(study.held_out))
    assert study.held_out.y.equals(table.y.loc[study.held_out.index])
    assert study.verdict.label == study.to_dict()["verdict"] == "good fit"
    assert f"Held-out RMSE: {study.error:.4g}" in str(study)
    assert bool(study.command) == (study.name != "LeastSquares")
    study.save("m.json")
    assert sn.load("m.json").assessment == study.model.assessment
    study.report("r.html")


def test_a_notebook_shows_names_as_text(table):
    study = sn.fit(table.rename(columns={"y": "<b>[red]y"}), model="poly")
    assert "<b>" not in study._repr_html_()
    assert "<table" in study._repr_html_()
    assert "<b>[red]y" in study.text()


def test_a_prepared_table_can_be_shown_before_it_is_fitted(table):
    job = pickle.loads(pickle.dumps(prepare_fit("t.csv", inputs="a,b", model="linear")))
    assert (list(job.table), list(job.data.X)) == (list(table), ["a", "b"])
    assert any("'y', as the target" in note for note in job.notes)
    assert run(job).notes[: len(job.notes)] == job.notes


@pytest.mark.parametrize("kind", [{"model": "linear"}, {"formula": "y ~ p*a + q*b"}])
def test_excluded_rows_are_as_good_as_deleted_and_the_rest_keep_their_numbers(table, kind):
    spoiled = table.assign(y=table.y.mask(table.index.isin([2, 9]), 1e6))
    study = sn.fit(spoiled, exclude_rows=[3, 10], **kind)
    assert study.error == sn.fit(table.drop(index=[2, 9]), **kind).error
    assert set(table.index) - set(study.held_out.index) == {2, 9}
    assert "exclude_rows" not in study.model.recipe


def test_the_command_and_the_code_repeat_the_fit(table, capsys):
    study = sn.fit("t.csv", "y", inputs=["a", "b"], degree=2, missing=-999, random_state=None)
    assert main([*shlex.split(study.command)[1:], "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == study.to_dict()
    namespace = {}
    exec(study.code, namespace)
    assert namespace["study"].to_dict() == study.to_dict()


NAMES = st.text("ab -'\"$=é", min_size=1, max_size=5).filter(lambda name: name != "--")
NUMBERS = st.floats(-1e9, 1e9)


@given(
    st.fixed_dictionaries(
        {"formula": NAMES},
        optional={
            "target": st.lists(NAMES, max_size=2),
            "missing": st.lists(NUMBERS | NAMES, max_size=2),
            "exclude_rows": st.lists(st.integers(1, 99), max_size=3),
            "header": st.booleans(),
            "profile": st.booleans(),
            "start": st.dictionaries(st.sampled_from("pq"), NUMBERS),
            "bounds": st.dictionaries(st.just("p"), st.tuples(*[st.none() | NUMBERS] * 2)),
            "random_state": st.integers(0, 2**32 - 1),
        },
    )
)
def test_options_survive_the_shell(chosen):
    options = Options.of(chosen)
    parsed = parser().parse_args(shlex.split(options.command("t.csv"))[1:])
    assert Options.of(given_options(parsed)) == options


def test_a_size_option_selects_its_family(table):
    assert list(sn.fit(table, degree=3).leaderboard.model) == ["poly (degree 3)"]
    assert Options.of({"hidden": 4, "centers": 5}).families == ["mlp", "rbf"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"hiden": 4}, "Did you mean 'hidden'"),
        ({"model": "mpl"}, "Did you mean 'mlp'"),
        ({"model": 3}, "a family's name or an estimator"),
        ({"nets": 2.5}, "--nets can't be 2.5"),
        ({"level": 0.9}, "--level needs --formula"),
        ({"horizon": 9}, "--horizon needs --dynamic"),
        ({"loss": "huber", "centers": 5}, "--centers is for --model rbf"),
        ({"formula": "y ~ p*a", "smooth": True}, "--smooth doesn't go with --formula"),
        ({"model": sn.LeastSquares(), "degree": 2}, "--degree doesn't go with an estimator"),
        ({"split": "rows", "time_ordered": True}, "doesn't go with --split rows"),
        ({"sheet": 2}, "--sheet is for reading a file"),
        ({"text": "c"}, "no column 'c'"),
        ({"exclude_rows": 61}, "there are 60"),
        ({"increasing": "a", "decreasing": "A"}, "both --increasing and --decreasing"),
    ],
)
def test_no_option_is_silently_ignored(table, options, words):
    with pytest.raises(sn.InputError, match=words):
        sn.fit(table, **options)


def test_refit_repeats_the_recipe_on_another_kind_of_file(table):
    first = sn.fit("t.csv", ignore="spare", degree=2, separator=",", random_state=5, out="m.json")
    table.drop(columns="spare").assign(extra=table.y).to_excel("new.xlsx", index=False)
    again = sn.refit("m.json", "new.xlsx")
    assert again.error == first.error
    assert sn.refit(first, table.assign(y=10 * table.y)).error == pytest.approx(10 * first.error)


def test_a_recipe_never_names_a_folder_or_a_cluster(table):
    study = sn.fit(table, model="linear")
    study.model.recipe.update(checkpoint="state", jobs=3)
    assert not {"checkpoint", "n_jobs"} & set(sn.refit(study, table).options.given)


def test_two_fits_at_once_have_their_own_notes_and_cancel(table):
    both_fitting = threading.Barrier(2, timeout=60)

    class Watcher(sn.progress.Watcher):
        def __init__(self, stop):
            super().__init__()
            self.stop, self.heard, self.met = stop, [], False

        def update(self, text, done):
            if not self.met:
                self.met = True
                if self.stop:
                    self.cancel.set()
                both_fitting.wait()

        def note(self, message):
            self.heard.append(message)

    watchers = {"y": Watcher(stop=True), "spare": Watcher(stop=False)}
    with ThreadPoolExecutor(2) as pool:
        stopped, whole = pool.map(
            lambda name: sn.fit(table, name, model="poly", n_jobs=1, watcher=watchers[name]),
            watchers,
        )
    assert (stopped.interrupted, whole.interrupted) == (True, False)
    assert (watchers["y"].heard, watchers["spare"].heard) == (stopped.notes, whole.notes)
    assert whole.to_dict() == sn.fit(table, "spare", model="poly", n_jobs=1).to_dict()


def test_a_formula_is_tested_on_new_groups_or_later_rows():
    rng = np.random.default_rng(0)
    x, batch = rng.random(120), np.repeat(np.arange(12), 10)
    table = pd.DataFrame({"x": x, "shift": batch, "y": 2 * x + 0.3 * batch})
    like = sn.fit(table, formula="y ~ a*x + b", split="rows")
    grouped = sn.fit(table, formula="y ~ a*x + b", group="shift")
    later = sn.fit(table, formula="y ~ a*x + b", time_ordered=True, max_time=600)
    assert like.error < grouped.error < later.error
    assert "same 'shift' belong together" in grouped.model.assessment.reason
    found = sn.fit(table, formula="y ~ a*x + b")
    assert found.error == later.error
    assert "--split later allows for that" in found.notes[0]
    assert "later rows" in later.text()
    shuffled = table.assign(t=range(120)).sample(frac=1, random_state=0)
    by_column = sn.fit(shuffled, formula="y ~ a*x + b", order="t")
    assert by_column.error == pytest.approx(later.error)


@pytest.mark.parametrize("kind", [{"formula": "y ~ a*x + b"}, {"inputs": "x", "model": "linear"}])
def test_a_column_of_specimens_makes_the_plan_although_it_is_no_input(kind):
    rng = np.random.default_rng(0)
    x, number = rng.random(120), np.repeat(np.arange(20), 6)
    y = 2 * x + rng.normal(0, 0.3, 20)[number] + rng.normal(0, 0.03, 120)
    table = pd.DataFrame({"specimen": [f"s{i}" for i in number], "x": x, "y": y})
    assert "same 'specimen' belong together" in sn.fit(table, **kind).model.assessment.reason


def test_a_guessed_series_leaves_the_certified_standard_errors(data_dir):
    problems = json.loads((data_dir / "nist-nls" / "problems.json").read_text())
    hahn = next(problem for problem in problems if problem["name"] == "Hahn1")
    start = dict(zip(hahn["parameters"], hahn["start2"], strict=True))
    options = {"formula": f"y ~ {hahn['formula']}", "start": start}
    study = sn.fit(data_dir / "nist-nls" / "Hahn1.csv", **options)
    errors = [study.estimator.stderr_[name] for name in hahn["parameters"]]
    assert errors == pytest.approx(hahn["certified_std"], rel=1e-4)


def test_a_parameter_may_have_a_value_for_each_level():
    x, rig = np.r_[np.tile(np.arange(1.0, 11), 3), 5], np.r_[np.repeat([7, 8, 9], 10), 10]
    y = (rig - 6) * x + 5 + np.random.default_rng(0).normal(0, 0.1, 31)
    table = pd.DataFrame({"x": x, "rig": rig, "late": rig > 8, "y": y})
    study = sn.fit(table, formula="y ~ a[rig]*x + b")
    slopes = {f"a[{level}]": level - 6 for level in range(7, 11)}
    assert study.estimator.params_ == pytest.approx(slopes | {"b": 5}, abs=0.1)
    assert study.error == pytest.approx(0.1, rel=0.3)
    assert 30 not in study.held_out.index  # no other row could tell its slope
    assert sn.evaluate(study, table).error < study.error
    halves = sn.fit(table, formula="y ~ a[rig]*x + b", by="late")
    assert sorted(halves.parameters.parameter) == sorted([*slopes, "b", "b"])
