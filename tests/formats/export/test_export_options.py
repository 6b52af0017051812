import re
import runpy
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import shallownet as sn
from shallownet import functions as f
from shallownet.cli import main
from shallownet.formats.export import SUFFIXES, footprint, single_precision_error
from tests.formats.export.runners import STRICT, run_c
from tests.formats.export.zoo import CASES, case, formulas, net

NET, ROWS = CASES["two_outputs"]


def with_error(model, error):
    """The model as if its fit had measured this error, which decides what an export may add."""
    return replace(model, assessment=f.Assessment("rmse", error, (), 100))


@pytest.mark.filterwarnings("ignore::shallownet.ShallownetWarning")
def test_single_precision_compiles_cleanly_and_stays_close(tmp_path, program):
    names = ["hidden_activations", "every_operation", "nested_committee", "filled", "monomials"]
    cases = {name: CASES[name] for name in [*names, "normalized_rbf", "softmax_overflow"]}
    cases = {name: (with_error(model, 1e4), x) for name, (model, x) in cases.items()}
    for name, result in run_c(cases, tmp_path, program, single=True).items():
        model, x = cases[name]
        known = ~np.isnan(result.y[:, 0])
        assert known.sum() >= 4
        np.testing.assert_allclose(result.y[known], model.function(x[known]), 1e-4, 1e-4)


@pytest.mark.parametrize("name", ["far_from_zero", "raw_units", "support_vectors"])
def test_the_reported_error_is_that_of_the_compiled_file(tmp_path, program, name):
    model = with_error(CASES[name][0], 1.0)
    low, high = np.array([(each.low, each.high) for each in model.inputs]).T
    x = np.random.default_rng(5).uniform(low, high, (1000, len(low)))
    with pytest.warns(sn.ShallownetWarning, match="Single precision") as caught:
        result = run_c({name: (model, x)}, tmp_path, program, single=True)[name]
    reported = float(re.search(r" is ([^,]+),", str(caught[0].message))[1])
    assert 0.4 < reported / np.abs(result.y[:, 0] - model.predict(x)).max() < 2.5
    assert "Single precision" in (tmp_path / f"{name}.c").read_text()


def test_single_precision_refuses_what_it_cannot_hold(tmp_path):
    with pytest.raises(sn.InputError, match="single precision"):
        sn.export(CASES["tiny_units"][0], tmp_path / "m.c", single=True)


def test_c_links_with_cpp_and_names_its_inputs(tmp_path, program):
    model, x = CASES["raw_units"]
    sn.export(model, tmp_path / "2nd modèle.c")
    sn.export(model, tmp_path / "other.c", name="pump")
    source = (tmp_path / "other.c").read_text()
    assert f"x[0]  'x1', trained from {x.min():.10g} to {x.max():.10g}" in source
    (tmp_path / "other.h").unlink()  # the source stands alone
    (tmp_path / "main.cpp").write_text(
        '#include <cstdio>\n#include "other.c"\n'
        'extern "C" void model_2nd_modele_predict(const double *x, double *y);\n'
        "int main() { double x = 500, a, b; pump_predict(&x, &a); model_2nd_modele_predict(&x, &b);"
        ' std::printf("%.17g %.17g", a, b); }'
    )
    compile_c = [program("gcc"), "-std=c99", "-O2", *STRICT, "-c", "2nd modèle.c", "-o", "m.o"]
    subprocess.run(compile_c, cwd=tmp_path, check=True)
    subprocess.run([program("g++"), *STRICT, "main.cpp", "m.o"], cwd=tmp_path, check=True)
    printed = subprocess.check_output([tmp_path / "a.out"]).split()
    np.testing.assert_allclose([*map(float, printed)], model.predict([[500.0]] * 2), rtol=1e-13)


def test_onnx_declares_and_gives_the_shape(tmp_path):
    sn.export(NET, tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    assert session.get_inputs()[0].shape == ["batch", 3]
    assert session.get_outputs()[0].shape == ["batch", 2]
    for n in (1, 5):
        (y,) = session.run(None, {"x": ROWS[:n]})
        assert (y.shape, y.dtype) == ((n, 2), np.float64)
    assert "'x3', trained from" in onnx.load(tmp_path / "m.onnx").doc_string


def test_python_takes_tables_by_name_and_refuses_other_shapes(tmp_path):
    model, x = case(np.random.default_rng(0).random((2500, 2)), formulas("u - 2*v"), by_name=True)
    sn.export(model, tmp_path / "m.py")
    predict = runpy.run_path(str(tmp_path / "m.py"))["predict"]
    table = pd.DataFrame({"extra": "text", "x2": x[:, 1], "x1": x[:, 0]})
    np.testing.assert_array_equal(predict(table), x[:, 0] - 2 * x[:, 1])
    assert predict({"x1": [1, 2], "x2": 3}).tolist() == [-5, -4]
    assert predict(np.empty((0, 2))).shape == (0,)
    with pytest.raises(ValueError, match="shape"):
        predict([1.0, 2.0])
    assert re.findall("import .*", (tmp_path / "m.py").read_text()) == ["import numpy as np"]


TEXTS = st.text(
    st.sampled_from("*/?\\\"'\n\r\x00\u2028\u202e$Té{}#% ") | st.characters(codec="utf-8")
)


@settings(max_examples=20)
@given(TEXTS, TEXTS)
def test_any_text_stays_text(tmp_path_factory, name, label):
    folder = tmp_path_factory.getbasetemp()
    classes = np.array([label, label + "!"], dtype=object)
    model, x = case([[-1], [1]], inputs=[f.Input(name, unit=label)], classes=classes)
    for suffix in (".c", ".py", ".m"):
        sn.export(model, folder / f"text{suffix}")
    module = runpy.run_path(str(folder / "text.py"))
    assert module["INPUTS"] == [name]
    assert module["predict"](x)[1] == label + "!"
    comment, code = (folder / "text.c").read_text(encoding="utf-8").split("*/", 1)
    assert code.startswith("\n\n#include") and code.isascii() and "??" not in comment + code
    lines = (folder / "text.m").read_text(encoding="utf-8").split("\n")
    assert all(line.startswith(("%", "  ")) for line in lines[1 : lines.index("end")])


@pytest.mark.parametrize(
    ("path", "options", "message"),
    [
        ("m.txt", {}, r"\.c, \.onnx"),
        ("m.py", {"gradient": True}, r"options for \.c"),
        ("m.py", {"single": True}, r"options for \.c"),
        ("m.c", {"interval": 0.95}, "no intervals"),
        ("my model.m", {}, "my_model.m"),
        ("tanh.m", {}, "my_tanh.m"),
        ("absent/m.c", {}, "Can't write"),
    ],
)
def test_a_refused_export_writes_nothing(tmp_path, path, options, message):
    with pytest.raises(sn.InputError, match=message):
        sn.export(NET, tmp_path / path, **options)
    assert list(tmp_path.iterdir()) == []


def test_exporting_imports_no_heavy_library(tmp_path):
    sn.save(NET, tmp_path / "m.json")
    script = (
        "import sys, shallownet as sn\n"
        f"for suffix in {SUFFIXES}: sn.export(sn.load('m.json'), 'm' + suffix)\n"
        "sn.equation(sn.load('m.json'))\n"
        "print(*{'sklearn', 'numba', 'scipy', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).split() == []


@pytest.mark.parametrize("suffix", [*SUFFIXES, ".h"])
def test_only_an_earlier_export_is_replaced(tmp_path, few_sheet_rows, suffix):
    own, path = tmp_path / f"m{suffix}", tmp_path / f"m{suffix.replace('.h', '.c')}"
    own.write_text("mine")
    with pytest.raises(sn.InputError, match="--force"):
        sn.export(NET, path)
    assert own.read_text() == "mine" and list(tmp_path.iterdir()) == [own]
    sn.export(NET, path, overwrite=True)
    first = own.read_bytes()
    sn.export(CASES["rbf"][0], path)
    assert own.read_bytes() not in (first, b"mine")


@pytest.mark.parametrize("suffix", [".c", ".onnx", ".py", ".m"])
def test_a_file_gives_units_and_missing_codes_and_says_if_it_holds_rows(tmp_path, suffix):
    with pytest.warns(sn.ShallownetWarning, match="rows of its training data"):
        sn.export(replace(CASES["blend"][0], holds_rows=True), tmp_path / f"m{suffix}")
    content = (tmp_path / f"m{suffix}").read_bytes()
    for text in (b"'size (mm)'", b"'y1 (kg)'", b"NaN, or -999", b"rows of its training data"):
        assert text in content


def test_the_command_writes_a_header_that_a_caller_can_use(tmp_path, program, capsys):
    model = CASES["blend"][0]
    sn.save(model, tmp_path / "m.json")
    arguments = ["export", str(tmp_path / "m.json"), str(tmp_path / "pipe.c")]
    assert main([*arguments, "--gradient"]) != 0
    assert "--smooth" in capsys.readouterr().err
    assert main([*arguments, "--interval"]) == 0
    assert "bytes of flash" in capsys.readouterr().err
    (tmp_path / "main.cpp").write_text(
        '#include <cstdio>\n#include "pipe.h"\n'
        "int main() { double x[PIPE_N_INPUTS] = {-999, 1, 0, 20}, y, a, b;"
        " int flags = pipe_predict_interval(x, &y, &a, &b);"
        ' std::printf("%.17g %.17g", a, b);'
        " return flags != (PIPE_MISSING_CODE | PIPE_OUT_OF_RANGE); }"
    )
    subprocess.run([program("gcc"), "-c", "pipe.c"], cwd=tmp_path, check=True)
    subprocess.run([program("g++"), *STRICT, "main.cpp", "pipe.o"], cwd=tmp_path, check=True)
    printed = subprocess.check_output([tmp_path / "a.out"]).split()
    expected = np.ravel(model.predict_interval([[None, "b", "matt", 20]], 0.95))
    np.testing.assert_allclose([*map(float, printed)], expected, rtol=1e-12)


def test_an_interval_shares_the_work_and_the_numbers_of_its_prediction(tmp_path):
    model = CASES["blend"][0]
    sn.export(model, tmp_path / "m.m", interval=0.9)
    code = (tmp_path / "m.m").read_text().split("\nend")[0]
    assert [code.count(call) for call in ("trees_(", "tanh(", "distances_(")] == [1, 3, 2]
    assert footprint(model.function, model.limits()) == footprint(model.limits())


def test_footprint_counts_four_bytes_for_each_weight():
    assert footprint(f.Function(6, net(6, 20, 2))) == 4 * (7 * 20 + 21 * 2)


def test_the_error_of_floats_is_measured_for_each_output():
    function = f.Function(1, [formulas("u", "u - 16777216", "u^9", inputs="u")])
    # 2²⁴ + 1 is the first whole number that no float holds.
    assert single_precision_error(function, np.array([[2.0**24 + 1]])).tolist() == [1, 1, np.inf]
    assert not single_precision_error(function, np.array([[2.0]])).any()
