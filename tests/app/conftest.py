import os
import subprocess
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.app.actions import delete_everything, ready
from tests.browsers import browser  # noqa: F401

PATIENCE_MS = 120_000  # a first fit compiles kernels, perhaps on a busy machine
expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def running(folder, *options):
    """`shallownet app` as a process, which keeps its work in `folder`/work."""
    command = [sys.executable, "-m", "shallownet", "app", "--no-browser", *options]
    command += ["--folder", str(folder / "work")]
    with (folder / "stderr.txt").open("w") as errors:
        environment = os.environ | {"TMPDIR": str(folder)}
        process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=errors, text=True, cwd=folder, env=environment
        )
    with process:
        process.link, process.folder = process.stdout.readline().strip(), folder
        try:
            yield process
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with running(tmp_path_factory.mktemp("app"), "--port", "0") as process:
        yield process
    _, _, *noise = (process.folder / "stderr.txt").read_text().splitlines()
    assert noise == []  # below the two lines that greet the user


@pytest.fixture(scope="session")
def link(server):
    """The address with its token."""
    return server.link


@contextmanager
def visiting(browser, link):  # noqa: F811
    """The home page. The test fails on an error in the console, or a request to another host."""
    origin, trouble = link.partition("/?")[0], []
    context = browser.new_context(base_url=origin, viewport={"width": 1200, "height": 900})
    context.set_default_timeout(PATIENCE_MS)
    context.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    context.on("weberror", lambda event: trouble.append(event.error))
    ours = (origin, "data:", "blob:")
    context.on("request", lambda sent: sent.url.startswith(ours) or trouble.append(sent.url))
    with context:
        opened = context.new_page()
        opened.goto(link)
        ready(opened)
        yield opened
    assert trouble == []


@pytest.fixture
def page(browser, link):  # noqa: F811
    """The home page of an app that holds no work, so that no test sees another's table."""
    with visiting(browser, link) as opened:
        delete_everything(opened)
        opened.goto("/")
        ready(opened)
        yield opened
