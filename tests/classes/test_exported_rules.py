"""Every export picks the class that the model picks, and flags the rows that it flags."""

import ctypes
import runpy
import subprocess
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest

import shallownet as sn
from shallownet.cli import main
from tests.formats.export import runners

#: An ordinary part, a temperature far below the range, a gap, and a risk near 45%.
ROWS = np.array([[240, 100, 0, 0], [20, 100, 0, 0], [np.nan, 100, 0, 1], [252, 150, 0, 0.0]])
#: With inputs that go together, the second row is in range but far from the data.
TIED_ROWS = np.array([[0.5, 0.5], [-1.5, 1.5], [9, 9], [np.nan, 0], [np.inf, 0]])
TIED_FLAGS = [0, 16, 1, 2, 9]


@pytest.fixture(autouse=True)
def few_sheet_rows(monkeypatch):
    monkeypatch.setattr("shallownet.formats.export.workbook._MOST_ROWS", 40)


@pytest.fixture(scope="module")
def tied():
    rng = np.random.default_rng(0)
    a = rng.uniform(-2, 2, 300)
    table = {
        "a": a,
        "b": a + rng.normal(0, 0.05, 300),
        "ok": np.where(a > rng.normal(size=300), "y", "n"),
    }
    return sn.fit(table, model="logistic").model


@pytest.mark.parametrize("kind", runners.RUNNERS)
def test_labels_follow_the_rule(kind, costed, grades, tmp_path, program):
    points = np.random.default_rng(0).normal(size=(18, 2))
    cases = {"two": (costed.model, ROWS), "three": (grades.model, points)}
    results = runners.RUNNERS[kind](cases, tmp_path, program)
    for name, (model, x) in cases.items():
        runners.assert_matches(results[name], model, x)
        assert results[name].labels != runners.expected(replace(model, rule=None), x).labels


@pytest.mark.filterwarnings("ignore::shallownet.ShallownetWarning")
@pytest.mark.parametrize("run", [runners.run_c, runners.run_onnx])
def test_labels_follow_the_rule_in_single_precision(run, costed, tmp_path, program):
    labels = run({"two": (costed.model, ROWS)}, tmp_path, program, single=True)["two"].labels
    expected = runners.expected(costed.model, ROWS).labels
    assert labels in (expected, [["fail", "pass"].index(label) for label in expected])


def test_flags_in_c(tied, tmp_path, program):
    sn.export(tied, tmp_path / "m.c")
    command = [program("gcc"), "-std=c99", *runners.STRICT, "-shared", "-fPIC", "m.c", "-om.so"]
    subprocess.run([*command, "-lm"], cwd=tmp_path, check=True)
    library = ctypes.CDLL(str(tmp_path / "m.so"))
    assert [library.m_flags(row.ctypes) for row in TIED_ROWS] == TIED_FLAGS
    assert "#define M_FAR_FROM_DATA 16" in (tmp_path / "m.h").read_text()
    for model, flags in (tied, False), (replace(tied, recipe={"max_bytes": 99}), None):
        sn.export(model, tmp_path / "m.c", flags=flags)
        assert "m_flags" not in (tmp_path / "m.c").read_text()


def test_flags_in_python(tied, tmp_path):
    sn.export(tied, tmp_path / "m.py")
    assert runpy.run_path(str(tmp_path / "m.py"))["flags"](TIED_ROWS).tolist() == TIED_FLAGS


def test_flags_in_onnx_come_last_and_only_if_asked_for(tied, tmp_path):
    sn.save(tied, source := str(tmp_path / "m.json"))
    for option, names in ([], ["y", "label"]), (["--flags"], ["y", "label", "flags"]):
        assert main(["export", source, str(tmp_path / "m.onnx"), *option]) == 0
        session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
        assert [output.name for output in session.get_outputs()] == names
    assert session.run(None, {"x": TIED_ROWS})[2].tolist() == TIED_FLAGS


def test_flags_in_octave(tied, tmp_path, program):
    sn.export(tied, tmp_path / "m.m")
    rows = "; ".join(" ".join(map(str, row)) for row in TIED_ROWS.tolist())
    script = f"[y, label, flags] = m([{rows}]); printf('%d ', flags)"
    command = [program("octave"), "--no-gui", "--norc", "--eval", script]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert list(map(int, finished.stdout.split())) == TIED_FLAGS


def test_flags_in_a_workbook(tied, tmp_path, program):
    sn.export(tied, path := tmp_path / "m.xlsx")
    runners.type_in(path, runners.as_typed(tied, TIED_ROWS[:4]))
    (sheet,) = runners.recalculated([path], tmp_path, program)
    notes = [row[sheet[0].index("note")] or "" for row in sheet[1:5]]
    assert notes == ["", "far from the data", "outside the training range", "missing"]


def test_a_regression_can_have_flags_without_limits_and_a_classifier_no_limits(tied, tmp_path):
    line = sn.fit({"x": np.arange(30.0), "y": np.sin(np.arange(30.0))}, model="linear")
    sn.export(line, tmp_path / "m.py", flags=True)
    module = runpy.run_path(str(tmp_path / "m.py"))
    assert module["flags"]([[3], [99]]).tolist() == [0, 1] and "predict_interval" not in module
    with pytest.raises(sn.InputError, match="use --flags"):
        sn.export(tied, tmp_path / "m.py", interval=0.95)
