import gzip
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from shallownet import InputError, ShallownetWarning, read_table
from shallownet.tables import delimited, limits

pytestmark = pytest.mark.filterwarnings("ignore::shallownet.ShallownetWarning")

XY = {"x": [1.5, 2, 3], "y": [4, 5.25, 6]}
BODY = "1.5,4\n2,5.25\n3,6\n"
NAMELESS = {"x1": XY["x"], "x2": XY["y"]}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("text") / "table.csv"


@pytest.fixture(scope="module", params=["by row", "in bulk"])
def read(request, path):
    """Every case goes through both parsers. The result is a dict of lists, None for missing."""

    def read(content, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(delimited, "_BULK_BYTES", 0 if request.param == "in bulk" else 1 << 30)
            frame = read_table(path, **options)
        return {name: [None if pd.isna(v) else v for v in frame[name]] for name in frame}

    return read


@pytest.mark.parametrize(
    "content",
    [
        "x,y\n" + BODY,
        "x,y\r1.5,4\r2,5.25\r3,6",
        "x\ty\r\n1,5\t4\r\n2\t5,25\r\n3\t6\r\n",
        "x;y\n1,5;4\n2;5,25\n3;6\n",
        "x | y\n1.5 | 4\n2 | 5.25\n3 | 6\n",
        'x,y\n"1,5",4\n2,"5,25"\n3,6\n',
        '"x", "y"\n1.5, 4\n2, 5.25\n3, 6\n',
        "  x    y\n 1.5   4 \n 2\t5.25\n 3 6\n\n",
        "x y\n1,5 4\n2 5,25\n3 6\n",
        "sep=;\nx;y\n1.5;4\n2;5.25\n3;6\n",
        "Bench test of 3 May\nx,y\n" + BODY,
        "Bench test, morning, room 4\n\nx,y\n" + BODY,
        "Bench test,\n,\nx,y\n" + BODY,
        "Operator,Kim\nRate,1000\n\nx,y\n" + BODY,
        "Operator:,Kim\nx,y\n" + BODY,
        "Bench test of 3 May\nx y\n1.5 4\n2 5.25\n3 6\nEnd of the data\n",
        "x,y\nmm,kN\n" + BODY,
        "x,y\n[furlong],[-]\n" + BODY,
        "# made by hand, twice\nx,y\n1.5,4\n# paused, then went on\n2,5.25\n3,6\n",
        "# x y\n1.5 4\n2 5.25\n3 6\n",
        "% a remark\n# x,y\n" + BODY,
        "x,y\n" + BODY + "\nSource: our own measurements\n",
        "x,y\n" + BODY + "Total,15.25\n",
        ",x,,y,\n,1.5,,4,\n,,,,\n\n,2,,5.25,\n,3,,6,\n,,,,\n",
        "x,y\n1.5,4,\n2,5.25,\n3,6,\n",
        "x,y\n+1.5,4.\n2E0,.525D+01\n3,6\n",
        "x,y\n$1.50,4 kg\n$2,5.25 kg\n$3,6 kg\n",
        "x,y\n150%,4\n200%,5.25\n300 %,6\n",
        gzip.compress(("x,y\n" + BODY).encode(), mtime=0),
    ],
)
def test_one_table_written_many_ways(read, content):
    assert read(content) == XY


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (BODY, NAMELESS),
        ("A title\n" + BODY, NAMELESS),
        ("1,2,3", {"x1": [1], "x2": [2], "x3": [3]}),
        ("red,2\n", {"x1": ["red"], "x2": [2]}),
        ("0,1\n0.1,1.1\n", {"x1": [0, 0.1], "x2": [1, 1.1]}),
        ("x\n5", {"x": [5]}),
        ("x\n1,5\n2,25\n", {"x": [1.5, 2.25]}),
        ("flow rate\n1\n2\n", {"flow rate": [1, 2]}),
        ("Load, kN\n1\n2\n", {"Load, kN": [1, 2]}),
        ("city\nNew York\nLos Angeles\nOslo\n", {"city": ["New York", "Los Angeles", "Oslo"]}),
        ("x,y\nNA,?\n", {"x": [None], "y": [None]}),
        ("x,y\n1,2\nNone,-\n#N/A,null\n", {"x": [1, None, None], "y": [2, None, None]}),
        ("x,y,z\n1,2\n3,4,5\n6,7,8", {"x": [1, 3, 6], "y": [2, 4, 7], "z": [None, 5, 8]}),
        ("x,y\n1,\n2,\n", {"x": [1, 2], "y": [None, None]}),
        ("Na,K\n1,2\n", {"Na": [1], "K": [2]}),
        ("x,x,x_2\n1,2,3\n", {"x": [1], "x_3": [2], "x_2": [3]}),
        (",y\n0,5\n1,7\n", {"unnamed 1": [0, 1], "y": [5, 7]}),
        ('"x" "y"\n"1" 5 6\n"2" 7 8\n', {"unnamed 1": [1, 2], "x": [5, 7], "y": [6, 8]}),
        ("T (C)  p (kPa)\n20     1.5\n30     2\n", {"T (C)": [20, 30], "p (kPa)": [1.5, 2]}),
        ("#,y\n1,5\n2,7\n", {"#": [1, 2], "y": [5, 7]}),
        ("% fat,y\n1,5\n", {"% fat": [1], "y": [5]}),
        ("c,y\n#ff0000,5\n#00ff00,7\n", {"c": ["#ff0000", "#00ff00"], "y": [5, 7]}),
        ("c,y\nNone,1\nMild,2\nNA,3\n", {"c": ["None", "Mild", None], "y": [1, 2, 3]}),
        ("c,y\nEU,1\nNA,2\n,3\n", {"c": ["EU", "NA", None], "y": [1, 2, 3]}),
        ("c,y\ntrue,1\nfalse,2\n", {"c": ["true", "false"], "y": [1, 2]}),
        ('c,y\n"a\nb, c",1\nd,2\n', {"c": ["a\nb, c", "d"], "y": [1, 2]}),
        ("t,y\n2024-01-01 10:00,5\n", {"t": ["2024-01-01 10:00"], "y": [5]}),
        ('x,y\n"1,234.5","2,000"\n', {"x": [1234.5], "y": [2000]}),
        ("x;y\n1.234,5;2.000\n", {"x": [1234.5], "y": [2000]}),
        ("x;y\n1 234,5;−2'000\n", {"x": [1234.5], "y": [-2000]}),
        ("x\ty\n1.234\t2.000\n", {"x": [1.234], "y": [2]}),
        ("x,y\n9007199254740993,1\n", {"x": [9007199254740993], "y": [1]}),
        ("x,y\n0.7%,1\n", {"x": [0.007], "y": [1]}),
        ("a,b\nred,round\nblue,flat\n", {"a": ["red", "blue"], "b": ["round", "flat"]}),
    ],
)
def test_small_and_odd_tables(read, content, expected):
    assert read(content) == expected


@pytest.mark.parametrize("header", ["0,1,2,3", "400,410,420,430", "400,415,420,fat"])
def test_numbers_can_name_columns(read, header):
    table = read(header + "\n0.5,0.25,0.75,1.5" * 6)
    assert list(table) == header.split(",")


def test_years_can_name_columns(read):
    assert list(read("site,2019,2020" + "\nOslo,5,7" * 6)) == ["site", "2019", "2020"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_encodings(read, encoding):
    table = read("Größe µm;T °C\n1,5;–\n2;3\n".encode(encoding))
    assert table == {"Größe µm": [1.5, 2], "T °C": [None, 3]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\n1,2\n\n3,oops\n5,6\n", r"Line 4, column 'y': 'oops' is not a number"),
        ("x,y\noops,2\n3,4\n5,6\n", r"Line 2, column 'x': 'oops'"),
        ("x,y\n1,2\n3,4\noops,6\n", r"Line 4, column 'x': 'oops'"),
        ("x;y\n1.234;2.000\n", r"Line 2, column 'x': '1.234'.*--decimal"),
        ("x\noops\n1\n2\n", r"Line 2, column 'x': 'oops'"),
        ("1,oops,3\n4,5,6\n7,8,9\n", r"Line 1, column 'x2': 'oops'.*--header"),
        ("x,y\n<1,1\n<1,1\n<1,1\n2,1\n3,1\n", r"Line 2, column 'x': '<1'"),
        ("x,y\n5%,1\n0.1,2\n0.2,3\n", r"Line 2, column 'x': '5%'"),
        ("x,y\n5 kg,1\n7 g,2\n8 kg,3\n", r"Line 3, column 'x': '7 g'"),
        ("x;y\n5;1\n1,234;2\n", r"Line 3, column 'x': '1,234'.*--decimal"),
        ("x;y\n1.5;1\n2.5;1\n3,5;2\n", r"Line 4, column 'x': '3,5'"),
        ("x,y\n1,2\n3,4,5\n6,7\n", r"Line 3 has 3 values"),
        ("x,y\n1,5,2\n3,5,4\n", r"Line 2 has 3 values"),
        ("x y z\n1 2 3\n4 5\n6 7 8\n", r"Line 3 has 2 values"),
        ('x,c\n1,a\n2,"b\n3,c\n', r"Line 3 opens a quote"),
        ("", "empty"),
        ("x,y\n", "no rows"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "not text"),
        (gzip.compress(BODY.encode(), mtime=0)[:-9], "cut short"),
    ],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_options_settle_what_the_file_leaves_open(read):
    assert read("x;y\n1,234;2\n", decimal=",")["x"] == [1.234]
    assert read("x;y\n1,234;2\n", decimal=".")["x"] == [1234]
    assert read("1,5\n2,5\n", decimal=",") == {"x1": [1.5, 2.5]}
    assert read("1,2\n3,4\n", header=True) == {"1": [3], "2": [4]}
    assert read("a,b\n", header=False) == {"x1": ["a"], "x2": ["b"]}
    assert read("7,8\nx:y\n1:2\n", skip=1, separator=":") == {"x": [1], "y": [2]}
    assert read("x,y\n-999.0,1\nlost,-999\n2,3", missing=[-999, "lost"]) == {
        "x": [None, None, 2],
        "y": [1, None, 3],
    }
    assert read("Doors,y\n02,1\n5+,2\n", text=["doors", "absent"])["Doors"] == ["02", "5+"]
    assert read("c,y\nNA,1\n", categories={"c": ["EU", "NA"]})["c"] == ["NA"]


@pytest.mark.parametrize(
    "options", [{"decimal": ";"}, {"header": 0}, {"skip": -1}, {"separator": "::"}, {"sheet": 1}]
)
def test_bad_options_are_refused(read, options):
    with pytest.raises(InputError, match=next(iter(options))):
        read(BODY, **options)


def test_only_the_needed_columns_must_be_sound(read):
    table = read("x;y;z\n1;2;1,234\n3;oops;5\n4;6;7\n", columns=["X"])
    assert table == {"x": [1, 3, 4], "y": ["2", "oops", "6"], "z": ["1,234", "5", "7"]}
    with pytest.raises(InputError, match="Line 2, column 'x': 'abc'"):
        read("x,y\nabc,def\n", columns=["x"])
    assert read("on\nTRUE\nfalse\n", columns=["on"]) == {"on": [1, 0]}
    assert read("red,flat\n", columns=["x1", "x2"], text=["x1", "x2"])["x1"] == ["red"]
    assert read("1,,3\n", columns=["x1", "x2", "x3"]) == {"x1": [1], "x2": [None], "x3": [3]}


def test_rows_to_predict_stay_in_step_with_the_file(read):
    assert read("x,y\n1,2\n,\n\n3,4\n,\n", columns=["x"])["x"] == [1, None, 3]
    assert read('x\n1\n""\n3\n', columns=["x"])["x"] == [1, None, 3]


def test_what_is_skipped_is_reported_and_a_clean_file_is_quiet(read):
    with pytest.warns(ShallownetWarning) as caught:
        read("A title\nx,y\nmm,kN\n" + BODY + "Total,15.25\n")
    for text, warning in zip(["A title", "mm kN", "Total"], caught, strict=True):
        assert text in str(warning.message)
    with warnings.catch_warnings(action="error"):
        read("x,y\n" + BODY)


@pytest.mark.parametrize(
    ("late", "outcome"),
    [("2.5,b", 2.5), ("none,b", None), ("# remark, b\n,\n7,b", 7), ('"1,234.5",b', 1234.5)],
)
def test_a_change_far_down_the_file(read, late, outcome):
    table = read("x,c\n" + "1,a\n" * 6000 + late + "\n3,a\n")
    assert table["x"] == [1] * 6000 + [outcome, 3]


def test_a_stray_word_far_down_the_file(read):
    with pytest.raises(InputError, match="Line 6003, column 'x'"):
        read("x,c\n\n" + "1,a\n" * 6000 + "1O,a\n3,a\n")


def test_limits(read, monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED_BYTES", 1 << 20)
    with pytest.raises(InputError, match="unpacks to more than 1 MB"):
        read(gzip.compress(b"1,2\n" * 1_000_000))
    with pytest.raises(InputError, match="30,000 columns"):
        read(",".join(["1"] * 30_000))
    with pytest.raises(InputError, match="No such file"):
        read_table(tmp_path / "absent.csv")


@given(
    st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 2), min_size=1),
    st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", "|."]),
)
@example(rows=[(0, 0), (1, 0), (6.360949581e25, 0), (6.360949587e25, 0), (0, 0)], marks=",.")
def test_floats_come_back_bit_for_bit(read, rows, marks):
    separator, decimal = marks
    lines = [separator.join(f"{v:.17e}".replace(".", decimal) for v in row) for row in rows]
    table = read("\n".join([f"a{separator}b", *lines]))
    np.testing.assert_array_equal([table["a"], table["b"]], np.transpose(rows))


@given(st.lists(st.sampled_from([*'12.,,;\t "#%\n\n\n-ex', "NA", "Total", "é"])).map("".join))
def test_any_text_gives_a_table_or_an_input_error(read, content):
    try:
        table = read(content)
    except InputError:
        return
    assert all(name.strip() and values for name, values in table.items())
