import contextlib
import itertools
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import shallownet as sn
from tests.formats.genfunction import source
from tests.formats.net_objects import octave

FLAGS = ("cell", "rows", "old", "constant_rows")
VARIANTS = [dict(zip(FLAGS, on, strict=True)) for on in itertools.product((False, True), repeat=4)]
VARIANTS += [
    {"process": "mapstd"},
    {"process": "mapstd", "old": True, "constant_rows": True},
    {"process": None},
    {"process": None, "constant_rows": True},
    {"closed": False, "cell": True},
    {"sizes": (1, 1, 1)},
    {"cascade": True, "constant_rows": True},
    {"cascade": True, "sizes": (3, 5, 4, 2), "transfers": ("tansig", "logsig", "purelin")},
    {"sizes": (1, 5, 1), "rows": True},
    {"sizes": (4, 1), "transfers": ("purelin",)},
    {"sizes": (3, 5, 4, 3, 2), "transfers": ("poslin", "radbas", "logsig", "tansig")},
    {"sizes": (3, 5, 4), "transfers": ("tansig", "softmax")},
]


def imported(folder, text):
    (folder / "net.m").write_bytes(text if isinstance(text, bytes) else text.encode())
    return sn.from_matlab(folder / "net.m")


def test_every_dialect_matches_octave_running_the_same_file(tmp_path, program):
    rng, script, expected = np.random.default_rng(1), [], []
    for i, variant in enumerate(VARIANTS):
        (tmp_path / f"net{i}.m").write_text(source(f"net{i}", **variant))
        model = sn.from_matlab(tmp_path / f"net{i}.m")
        width = variant.get("sizes", [3])[0] + 2 * variant.get("constant_rows", 0)
        X = rng.normal(size=(7, width))
        np.savetxt(tmp_path / f"x{i}.txt", X)
        expected.append(model.predict(X).reshape(7, -1))
        flip = "" if variant.get("rows") else "'"
        script.append(f"y = net{i}(load('x{i}.txt'){flip}){flip}; save -ascii -double y{i}.txt y")
    octave(program, tmp_path, script)
    for i, predicted in enumerate(expected):
        oracle = np.loadtxt(tmp_path / f"y{i}.txt", ndmin=2)
        np.testing.assert_allclose(predicted, oracle, atol=1e-12, err_msg=str(VARIANTS[i]))


def test_layout_and_comments_change_nothing(tmp_path):
    text, X = source(), np.eye(3)
    expected = imported(tmp_path, text).predict(X)
    text = re.sub(r"(\d);(-?\d)", r"\1; ... more\n  \2", text)
    text = text.replace("Q = size", "%{\nb1 = 0;\n%}\n% température; b2 = 0;\nQ = size")
    edited = imported(tmp_path, text.replace("\n", "\r\n").encode("cp1252"))
    np.testing.assert_array_equal(edited.predict(X), expected)


def test_an_edit_to_the_scaling_is_followed(tmp_path):
    X = np.eye(3)
    plain = imported(tmp_path, source()).predict(X)
    text = source().replace("repmat(b1,1,Q)", "b1*ones(1,Q)")
    edited = imported(tmp_path, text.replace("y1 = temp;", "y1 = temp .* 2 - 1;"))
    np.testing.assert_allclose(edited.predict(X), 2 * plain - 1)


def test_mapminmax_gives_the_training_range(tmp_path):
    text = re.sub(r"x1_step1.gain = .*", "x1_step1.gain = [0.00333333333333333;2;1];", source())
    text = re.sub(r"x1_step1.xoffset = .*", "x1_step1.xoffset = [300;0;-1];", text)
    ranges = [(each.low, each.high) for each in imported(tmp_path, text).inputs]
    assert ranges == [(300, pytest.approx(900)), (0, 1), (None, None)]  # the last was constant


def test_a_pattern_network_gives_probabilities(tmp_path):
    model = imported(tmp_path, source(sizes=(3, 5, 4), transfers=("tansig", "softmax")))
    np.testing.assert_allclose(model.predict_proba(np.eye(3)).sum(axis=1), 1)


def test_dropped_inputs_are_counted_without_the_help_text(tmp_path):
    text = source(constant_rows=True, old=True).replace("matrix, input", "")
    with pytest.warns(sn.ShallownetWarning, match="takes 4 inputs"):
        imported(tmp_path, text)
    listed = text.replace("x1_step1_keep =", "x1_step1_remove = [2 5];\nx1_step1_keep =")
    assert len(imported(tmp_path, listed).inputs) == 5


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("tansig", "elliotsig", r"line 2\d, elliotsig is not supported"),
        ("mapminmax_apply", "processpca_apply", "processpca is not supported"),
        ("+ IW1_1*temp", ".* dist_apply(IW1_1,temp)", "dist is not supported"),
        ("LW2_1*a1", "LW2_1*a1 + temp", "added only after their weights"),
        ("X{1,ts},", "X{2,ts},", "several input or output cells"),
        ("(X,~,~)", "(X,X2)\nextra = X2;", "several input arguments"),
        ("(X,~,~)", "(X,Xi,~)\npast = Xi{1};", "delays"),
        pytest.param("TS = ", "TS = " + "1+" * 100_000, "200,000 words", id="too long"),
        ("exp(-2*n)", "exp(-3*n)", "tansig_apply differs"),
        ("a1 = ", "system('touch ran');\na1 = ", "'system' is not supported"),
        ("a1 = ", "z = eval('1');\na1 = ", "eval is not supported"),
        ("a1 = ", "while 1\nend\na1 = ", "'while' is not supported"),
        ("for ts=1:TS", "for ts=1:1e9", "only loop"),
        ("Y{1,ts} = temp", "Y{1,ts} = exp(temp)", "exp is not supported"),
        ("Y{1,ts} = temp", "Y{1,ts} = temp .* Q", "constant matrix is needed"),
        ("LW2_1 = [", "LW2_1 = [1 ", "rows of one length"),
        ("b2 = [", "b2 = [NaN;1];\nunused = [", "not a finite number"),
        ("LW2_1*a1", "LW2_1*temp", "takes 4 values, not 3"),
        ("IW1_1 = ", "W = ", "IW1_1 is not defined"),
        ("a = 2 ./", "a = tansig_apply(n) ./", "too deep"),
        ("TS = ", "z = nan(1e12,size(X{1},2));\nTS = ", "past the limit"),
    ],
)
def test_anything_else_is_refused_by_name(tmp_path, monkeypatch, old, new, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(sn.InputError, match=message):
        imported(tmp_path, source(cell=True).replace(old, new))
    assert [each.name for each in tmp_path.iterdir()] == ["net.m"]


@pytest.mark.parametrize("content", [b"", b"x = 1;", b"MATLAB 5.0 MAT-file\0\xff(", b"function"])
def test_other_files_are_refused(tmp_path, content):
    with pytest.raises(sn.InputError, match="genFunction"):
        imported(tmp_path, content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(sn.InputError, match=r"Can't read .*absent\.m"):
        sn.from_matlab(tmp_path / "absent.m")


PIECES = re.findall(r"\[[^]]*\]|\w+|\W", source(cell=True, rows=True, constant_rows=True))


@pytest.mark.filterwarnings("ignore::shallownet.ShallownetWarning")
@settings(max_examples=300)
@given(st.integers(0, len(PIECES)), st.integers(0, 3), st.sampled_from(sorted({"", *PIECES})))
def test_a_damaged_file_gives_a_model_or_an_input_error(tmp_path_factory, place, length, piece):
    text = "".join([*PIECES[:place], piece, *PIECES[place + length :]])
    with contextlib.suppress(sn.InputError):
        model = imported(tmp_path_factory.getbasetemp(), text)
        assert np.isfinite(model.predict(np.ones((1, len(model.inputs))))).all()
