"""Rows on disk give the same model as rows in memory."""

import json
import subprocess
import sys
import time

import dask.array as da
import numpy as np
import pandas as pd
import pytest

import shallownet as sn
from shallownet.cli import main
from shallownet.tables import blocks
from tests.scale.streamed import ESTIMATORS, X, assert_agree, y
from tests.streams import streamed

FRAME = pd.DataFrame(X, columns=["a", "b"]).assign(y=y)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("streams")
    np.save(folder / "X.npy", X)
    (folder / "parts").mkdir()
    for i, rows in enumerate(np.array_split(np.arange(len(X)), 3)):
        FRAME.iloc[rows].to_parquet(folder / "parts" / f"{i}.parquet")
    return folder


@pytest.mark.parametrize("name", ESTIMATORS)
def test_mapped_arrays_parquet_and_dask(name, folder):
    local = ESTIMATORS[name]().fit(X, y)
    assert np.std(local.predict(X) - y) < 0.11
    mapped = np.load(folder / "X.npy", mmap_mode="r")
    assert_agree(ESTIMATORS[name]().fit(mapped, y), local)
    assert_agree(ESTIMATORS[name]().fit(folder / "parts", "y"), local)
    np.testing.assert_allclose(local.predict_interval(mapped), local.predict_interval(X), atol=1e-9)
    for source in mapped, da.from_array(X, chunks=(9000, 1)):
        np.testing.assert_allclose(np.asarray(local.predict(source)), local.predict(X), atol=1e-9)


def test_the_rows_beyond_the_sample_improve_the_fit():
    sample = ESTIMATORS["mlp"]().fit(X[:20_000], y[:20_000])
    whole = ESTIMATORS["mlp"]().fit(X, y)
    assert np.std(whole.predict(X) - y) < np.std(sample.predict(X) - y)
    assert whole.loss_ == pytest.approx(np.mean((whole.predict(X) - y) ** 2))


def test_streamed_labels_weights_and_predictions(tmp_path):
    frame = FRAME.assign(y=np.where(y > 0, "high", "low"), w=np.arange(len(X)) % 3)
    frame.to_parquet(tmp_path / "t.parquet")
    settings = {"hidden_layer_sizes": 3, "n_nets": 1, "max_iter": 12, "random_state": 0}
    from_disk = sn.MLPClassifier(**settings).fit(tmp_path / "t.parquet", "y", "w")
    local = sn.MLPClassifier(**settings).fit(frame[["a", "b"]], frame.y, frame.w)
    expected = local.predict_proba(frame[["a", "b"]])
    np.testing.assert_allclose(from_disk.predict_proba(tmp_path / "t.parquet"), expected, atol=1e-6)
    assert set(from_disk.predict(tmp_path / "t.parquet")) == {"high", "low"}


@pytest.mark.parametrize("class_weight", ["balanced", {"a": 0, "b": 3}])
def test_class_weights_of_a_stream_match_those_in_memory(class_weight, tmp_path, monkeypatch):
    labels = np.repeat(["a", "b", "c"], [50, 30, 20])
    estimator = sn.LeastSquaresClassifier(class_weight=class_weight)
    expected = estimator.fit(X[:100], labels).coef_
    mapped, _ = streamed(X[:100], 40, tmp_path, monkeypatch)  # the first block is all "a"
    np.testing.assert_allclose(estimator.fit(mapped, labels).coef_, expected, atol=1e-12)


@pytest.mark.parametrize(
    ("labels", "class_weight", "sample_weight", "message"),
    [
        ([0.5, 1.5], None, None, "continuous"),
        (["a", None], None, None, "none missing"),
        ([[0, 1], [1, 0]], None, None, "one column"),
        ([0, 1], "even", None, "class_weight"),
        ([0, 1], {"1": 5}, None, "class_weight"),
        ([0, 1], {1: -5}, None, "class_weight"),
        ([0, 1], None, 2.0, "each row"),
    ],
)
def test_bad_streamed_labels_and_weights_are_refused(
    labels, class_weight, sample_weight, message, tmp_path, monkeypatch
):
    mapped, _ = streamed(X[:100], 40, tmp_path, monkeypatch)
    with pytest.raises(sn.InputError, match=message):
        sn.LeastSquaresClassifier(class_weight=class_weight).fit(mapped, labels * 50, sample_weight)


def test_a_gap_in_a_stream_is_named(tmp_path):
    FRAME[:9].assign(b=[1, np.nan, *range(7)]).to_parquet(tmp_path / "t.parquet")
    with pytest.raises(sn.InputError, match=r"'b', data row 2.*missing"):
        sn.LeastSquares().fit(tmp_path / "t.parquet", "y")


def test_the_command_line_streams_long_parquet_data(folder, monkeypatch, capsys):
    monkeypatch.setattr(blocks, "LONG_ROWS", 1000)
    monkeypatch.chdir(folder)
    assert (
        main(["fit", "parts", "--model", "poly", "--degree", "5", "--out", "m.json", "--json"]) == 0
    )
    out, err = capsys.readouterr()
    assert "Streaming 70,000 rows" in err
    assert json.loads(out)["rows"] == 70_000
    assert main(["predict", "m.json", "parts", "--out", "p.csv"]) == 0
    expected = sn.LeastSquares(5, "loo").fit(X, y).predict(X)
    np.testing.assert_allclose(pd.read_csv("p.csv").y_predicted, expected, atol=1e-3)


LONG_FIT = """
import shallownet as sn, shallownet.families.mlp.training as training
training.INTERVAL_SECONDS = 0
X, y = sn.datasets.make_peaks(600, random_state=0)
fit = sn.MLPRegressor((8, 8), n_nets=2, max_iter=150, tol=0, random_state=0, checkpoint=FOLDER)
fit.fit(X, y)
"""


def test_a_killed_fit_resumes_to_the_same_model(tmp_path, monkeypatch):
    from shallownet.families.mlp import problem, training

    monkeypatch.setattr(training, "INTERVAL_SECONDS", training.INTERVAL_SECONDS)
    with subprocess.Popen(
        [sys.executable, "-c", f"FOLDER = {str(tmp_path)!r}" + LONG_FIT]
    ) as child:
        while child.poll() is None and not any(
            np.load(path)["loss"].size > 30 for path in tmp_path.glob("*.npz")
        ):
            time.sleep(0.01)
        child.kill()
    assert list(tmp_path.glob("*.npz"))

    steps, linearize = [], problem.NetworkProblem.linearize
    monkeypatch.setattr(
        problem.NetworkProblem, "linearize", lambda *args: steps.append(1) or linearize(*args)
    )
    resumed, unbroken = {"FOLDER": tmp_path}, {"FOLDER": None}
    exec(LONG_FIT, resumed)
    steps_after_the_kill = len(steps)
    exec(LONG_FIT, unbroken)
    assert steps_after_the_kill <= len(steps) / 2 - 15
    np.testing.assert_array_equal(resumed["fit"].predict(X), unbroken["fit"].predict(X))
    assert resumed["fit"].history_ == unbroken["fit"].history_
    assert not list(tmp_path.glob("*.npz"))


def test_a_kill_while_saving_leaves_the_earlier_file(tmp_path):
    (tmp_path / "m.json").write_text("earlier")
    script = """
import os, shallownet as sn
os.fsync = lambda _: os._exit(9)
sn.save(sn.logic.AND, "m.json", overwrite=True)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 9
    assert (tmp_path / "m.json").read_text() == "earlier"
