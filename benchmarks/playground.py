"""How smoothly the playground's lessons play in Chromium."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import pairwise

from playwright.sync_api import Page, sync_playwright

from benchmarks.harness import Table
from shallownet.app.playground.lessons import LESSONS

# The times at which the step on show changes, for four seconds.
WATCH = """async () => {
  const times = [], changes = {childList: true, characterData: true, subtree: true};
  const status = document.querySelector(".status");
  new MutationObserver(() => times.push(performance.now())).observe(status, changes);
  await new Promise(done => setTimeout(done, 4000));
  return times;
}"""


def frames(page: Page) -> Table:
    table = Table(
        "Playing a lesson",
        "Headless Chromium shares the machine with the app, which sends up to 30 a second.",
        ["Lesson", "Steps a second", "Frames a second", "Longest frame, ms"],
    )
    for lesson in (LESSONS[key] for key in ("xor", "backprop", "moons")):
        page.goto(lesson.path)
        page.locator(".status", has_text="Step").wait_for()
        page.get_by_role("button", name="Play", exact=True).click()
        times = page.evaluate(WATCH)
        longest = max(after - before for before, after in pairwise(times))
        table.add(lesson.title, lesson.speed, len(times) / 4, longest)
    return table


def run() -> Iterator[Table]:
    command = [sys.executable, "-m", "shallownet", "app", "--no-browser", "--port", "0"]
    with (
        tempfile.TemporaryDirectory() as work,
        subprocess.Popen([*command, "--folder", work], stdout=subprocess.PIPE, text=True) as server,
        sync_playwright() as playwright,
    ):
        try:
            address, token = server.stdout.readline().strip().split("/?")
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(base_url=address, viewport={"width": 1366, "height": 900})
            page.goto(f"/playground?{token}")
            yield frames(page)
        finally:
            server.terminate()
