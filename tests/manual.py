"""Run a page of the manual, and hold the output that it shows against the real one.

    python tests/manual.py [PAGE ...]            list the differences
    python tests/manual.py --update [PAGE ...]   rewrite the shown output from the real one

A page's `python`, `sh` and `console` blocks run in order, in a scratch folder with a copy of
examples/. Output is what follows a `$` command, or a `text` block right after a block of code.
A line of "..." stands for any lines. Words must be the same, however they are wrapped and
aligned. Numbers must be near: see `near`. Where near equals compete, the winner can differ with the
processor. A block that follows the line `<!-- varies -->` is therefore run, but not compared.
"""

import argparse
import contextlib
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import textwrap
import warnings
from dataclasses import dataclass
from decimal import Decimal
from difflib import SequenceMatcher, unified_diff
from pathlib import Path

import matplotlib

import shallownet as sn
from shallownet.cli import main as shallownet

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

TOLERANCE = 0.1  # another processor rounds otherwise, and a network's training magnifies that
ELISION = "..."
VARIES = "<!-- varies -->\n"
WIDTH = 96  # the command wraps its own paragraphs here, and the pages wrap its notes alike
#: Installs, servers, the test suite itself, and a game that waits for a player or trains for hours.
NOT_RUN = re.compile(
    r"-m venv |bin/activate|pip install|apt-get |^export \w+=|pytest"
    r"|shallownet app\b|examples\.backgammon"
)

_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.DOTALL | re.MULTILINE)
_PROMPT = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
_PROGRESS = re.compile(r"^\[\d+ s\b.*\n", re.MULTILINE)  # only a slow machine prints these
_NUMBER = r"[-+]?(?:\d{1,3}(?:,\d{3})+(?![\d.])|\d+)(?:\.\d+)?(?:e[-+]?\d+)?"
_TOKEN = re.compile(rf"(?<![\w.]){_NUMBER}|\w+|\S")


@dataclass
class Step:
    """Python or shell code, and the output that the page shows for it, from position `start`."""

    code: str
    is_python: bool
    shown: str
    start: int
    varies: bool


def steps(text):
    for block in _BLOCK.finditer(text):
        language, code, shown = block.groups("")
        varies = text.endswith(VARIES, 0, block.start())
        if language == "console":
            for prompt in _PROMPT.finditer(code):
                yield Step(prompt[1], False, prompt[2], block.start(2) + prompt.start(2), varies)
        elif language in ("python", "sh", "bash"):
            yield Step(code, language == "python", shown, block.start(3), varies)


def outputs(page):
    """Run the page. Returns each step that shows output, with the real output."""
    matplotlib.use("agg")
    namespace, results = {"__name__": "example"}, []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        shutil.copytree(ROOT / "examples", "examples")
        for step in steps(page.read_text("utf-8")):
            if step.is_python:
                real = _run_python(compile(step.code, page.name, "exec"), namespace)
            else:
                real = _run_shell(step.code, may_fail="error:" in step.shown)
            if step.shown:
                results.append((step, real))
    return results


def _run_python(code, namespace):
    with (
        contextlib.redirect_stdout(io.StringIO()) as printed,
        warnings.catch_warnings(action="ignore", category=sn.ShallownetWarning),
    ):
        exec(code, namespace)
    return printed.getvalue()


def _run_shell(code, may_fail):
    printed = ""
    for command in re.split(r"\n| && ", code.replace("\\\n", "")):
        if command.strip() and not NOT_RUN.search(command.partition(" #")[0]):
            status, text = _run_command(command.strip().replace(".venv/bin/", ""))
            assert status == 0 or may_fail, f"`{command}` ended with status {status}:\n{text}"
            printed += text
    return printed


def _run_command(command):
    """The status, and stdout with stderr. Where no shell is needed, shallownet runs in this
    process, which saves seconds of loading."""
    unquoted = re.sub(r"\"[^\"]*\"|'[^']*'| #.*", "", command)
    if command.startswith("shallownet ") and not re.search(r"[|<>;*$&]", unquoted):
        printed = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)  # tables are bytes
        with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
            try:
                status = shallownet(shlex.split(command, comments=True)[1:])
            except SystemExit as ending:
                status = ending.code
        return status, _PROGRESS.sub("", printed.buffer.getvalue().decode())
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    ended = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        env=os.environ | {"PATH": path, "PYTHONUNBUFFERED": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        check=False,
    )
    return ended.returncode, ended.stdout


def near(shown, real):
    """Whether two tokens are the same word, or numbers within TOLERANCE of each other. A decimal
    may also be off by one in its last digit."""
    if not (re.fullmatch(_NUMBER, shown) and re.fullmatch(_NUMBER, real)):
        return shown == real
    a, b = (Decimal(token.replace(",", "")) for token in (shown, real))
    last_digit = Decimal(1).scaleb(a.as_tuple().exponent) if "." in shown else 0
    return abs(a - b) <= max(Decimal(TOLERANCE) * max(abs(a), abs(b)), last_digit)


def passages(shown):
    """The text between elisions. The first or last is empty if the output begins or ends in one."""
    return re.split(rf"^{re.escape(ELISION)}\n", shown, flags=re.MULTILINE)


def agrees(shown, real):
    tokens = _TOKEN.findall(real)
    first, *others = map(_TOKEN.findall, passages(shown))

    def stands_at(start, passage):
        found = tokens[start : start + len(passage)]
        return len(found) == len(passage) and all(map(near, passage, found))

    if not others:
        return len(first) == len(tokens) and stands_at(0, first)
    *middle, last = others
    position = len(first)
    for passage in middle:
        starts = (i for i in range(position, len(tokens)) if stands_at(i, passage))
        position = next(starts, len(tokens) + 1) + len(passage)
    end = len(tokens) - len(last)
    return position <= end and stands_at(0, first) and stands_at(end, last)


def refreshed(shown, real):
    """The real output, elided as the shown one is: each passage gives way to the run of real
    lines that is most like it."""
    lines, parts, position = _whole_lines(real), passages(shown), 0
    for i, passage in enumerate(parts):
        if passage.strip():
            starts = [0] if i == 0 else range(position, len(lines))
            ends = [len(lines)] if i == len(parts) - 1 else range(len(lines) + 1)
            runs = [(start, end) for start in starts for end in ends if start < end]
            start, position = _most_like(passage, lines, runs) if runs else (position, position)
            parts[i] = "".join(lines[start:position])
    text = f"{ELISION}\n".join(parts)
    return re.sub(rf"^({re.escape(ELISION)}\n)+", r"\1", text, flags=re.MULTILINE)


def _whole_lines(real):
    """The lines as a page shows them. Those of a wrapped paragraph stay together."""
    lines, runs_on = [], False
    for line in real.rstrip().splitlines():
        is_prose = "  " not in line.strip() and line.count(" ") > 8
        shown = line.rstrip() + "\n"
        if line.startswith(("note: ", "error: ")):
            shown = textwrap.fill(line, WIDTH, break_on_hyphens=False) + "\n"
        if runs_on and line:
            lines[-1] += shown
        else:
            lines.append(shown)
        runs_on = is_prose and WIDTH - 20 < len(line) <= WIDTH and not line.endswith(".")
    return lines


def _most_like(passage, lines, runs):
    """Of the (start, end) runs of lines, the shortest and first that has most of its words."""

    def words(text):
        return ["0" if re.fullmatch(_NUMBER, token) else token for token in _TOKEN.findall(text)]

    by_line, matcher = list(map(words, lines)), SequenceMatcher(b=words(passage), autojunk=False)
    best, likeness = runs[0], -1.0
    for start, end in sorted(runs, key=lambda run: run[1] - run[0]):
        matcher.set_seq1([word for line in by_line[start:end] for word in line])
        if matcher.quick_ratio() > likeness and matcher.ratio() > likeness:
            best, likeness = (start, end), matcher.ratio()
    return best


def differences(page):
    """For each output that the page shows wrongly, its code and a diff."""
    found = []
    for step, real in outputs(page):
        if not (step.varies or agrees(step.shown, real)):
            sides = step.shown.splitlines(), refreshed(step.shown, real).splitlines()
            diff = unified_diff(*sides, f"{page.name} shows", "real", lineterm="")
            found.append("\n".join([step.code.rstrip(), *diff]))
    return found


def update(page):
    text = page.read_text("utf-8")
    for step, real in reversed(outputs(page)):
        end = step.start + len(step.shown)
        text = text[: step.start] + refreshed(step.shown, real) + text[end:]
    page.write_text(text, "utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pages", nargs="*", type=Path, default=PAGES, help="default: all")
    parser.add_argument("--update", action="store_true", help="rewrite the shown output")
    options, failed = parser.parse_args(), False
    sys.path.insert(0, str(ROOT))  # the pages import from examples/
    for page in map(Path.resolve, options.pages):
        print(page.name, flush=True)
        if options.update:
            update(page)
        elif found := differences(page):
            print(*found, sep="\n\n", end="\n\n")
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
