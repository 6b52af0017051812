"""The manual's examples run and print what it shows, and its pages keep up with the code."""

import re
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

import shallownet as sn
from shallownet.cli.app import parser
from tests import manual
from tests.manual import PAGES, ROOT


def blocks(page, language):
    return re.findall(
        f"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


def steps(page):
    return list(manual.steps(page.read_text("utf-8")))


@pytest.mark.parametrize("page", list(filter(steps, PAGES)), ids=lambda page: page.name)
def test_a_page_runs_and_shows_its_real_output(page, program):
    for step in steps(page):
        if not step.is_python:
            program("bash")
            if step.code.startswith("cc "):
                program("cc")
    if found := manual.differences(page):
        advice = f"If the new output is right: python tests/manual.py --update {page}"
        pytest.fail("\n\n".join([*found, advice]), pytrace=False)


def test_the_commands_that_start_a_server_parse():
    text = "\n".join(step.code for page in PAGES for step in steps(page) if not step.is_python)
    commands = re.findall(r"shallownet (app\b.*)", text)
    assert commands
    for command in commands:
        assert parser().parse_args(shlex.split(command, comments=True)).run


REAL = "note: Saved m.json.\n\nmodel  RMSE\nrbf   1.247\nmlp  1,290\n\nGood fit: mass is 99 g.\n"


@pytest.mark.parametrize(
    ("shown", "agrees"),
    [
        (REAL, True),
        ("note: Saved\nm.json.\n...\nrbf 1.3\n...\nmass is 101 g.\n", True),
        ("...\nmlp 1,300\n...\n", True),
        ("...\nmass is 118 g.\n", False),
        ("...\nrbf -1.247\n...\n", False),
        ("...\nPoor fit: mass is 99 g.\n", False),
        ("...\nmlp 1,290\n...\nrbf 1.247\n...\n", False),
        ("model  RMSE\n...\n", False),
        ("...\nmodel  RMSE\n", False),
        ("note: Saved m.json.\n", False),
    ],
)
def test_shown_output_may_differ_only_by_layout_elisions_and_a_tolerance(shown, agrees):
    assert manual.agrees(shown, REAL) == agrees


@given(st.lists(st.sampled_from(["...", "rbf 2", "Fair fit: mass is 3 g.", "model"]), min_size=1))
def test_refreshed_output_agrees(lines):
    assert manual.agrees(manual.refreshed("\n".join([*lines, ""]), REAL), REAL)


def test_an_update_rewrites_the_output_and_keeps_its_elisions(tmp_path):
    page = tmp_path / "page.md"
    text = (
        "Text.\n\n```console\n$ printf 'a 1\\nb 2\\nc is 3\\nd 4\\n' > f\n"
        "$ cat \\\n  f\n...\n{}\n...\n```\n"
        "\n```python\nprint(len(open('f').read()))\n```\n\n```text\n{}\n```\n"
    )
    page.write_text(text.format("c was 7", "5"))
    assert len(manual.differences(page)) == 2
    manual.update(page)
    assert page.read_text() == text.format("c is 3", "19")
    page.write_text("```sh\nshallownet show absent.json\n```\n")
    with pytest.raises(AssertionError, match="status 2"):
        manual.differences(page)


def test_the_sensor_tutorial_shows_the_program_that_it_compiles():
    (shown,) = blocks(ROOT / "docs" / "calibration.md", "c")
    assert shown in (ROOT / "examples" / "sensor_main.c").read_text("utf-8")


def test_every_option_is_documented():
    page = (ROOT / "docs" / "command-line.md").read_text("utf-8")
    (subparsers,) = parser()._subparsers._group_actions
    for command in subparsers.choices.values():
        for option in set(re.findall(r"--[a-z-]+", command.format_usage())):
            assert option in page


def test_the_api_tables_link_every_public_name():
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    first_cells = re.findall(r"^\| (\[.*?) \| \w", page, re.MULTILINE)
    assert sorted(re.findall(r"`(\w+)`", " ".join(first_cells))) == sorted(sn.__all__)


def test_every_plot_is_documented():
    page = (ROOT / "docs" / "plots.md").read_text("utf-8")
    assert [name for name in sn.plots.__all__ if f"`{name}(" not in page] == []


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^python3 .*pytest.*", (ROOT / "README.md").read_text("utf-8"), re.M)
    assert command in (ROOT / ".ci" / "run").read_text()
