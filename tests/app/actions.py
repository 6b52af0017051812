"""What a user does in the browser."""

import os
import re
from pathlib import Path

import numpy as np
from playwright.sync_api import expect

EXAMPLES = Path(__file__).parents[2] / "examples"
LINES = """plot => getElement(plot).chart.getOption().series
    .filter(series => series.type === "line").map(series => series.data)"""


def ready(page):
    page.wait_for_function("window.did_handshake")


def go(page, step):
    page.get_by_role("navigation", name="Steps").get_by_role("link", name=step).click()
    expect(page).to_have_title(re.compile(f"^{step}"))
    ready(page)


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def give(page, button, name, content):
    ready(page)
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=button).first.press("Enter")
    data = content.encode() if isinstance(content, str) else content
    chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": data})


def choose(place, label, option):
    place.get_by_role("combobox", name=label).press("Enter")
    page = getattr(place, "page", place)
    page.get_by_role("option", name=option, exact=True).click()
    expect(page.get_by_role("listbox")).to_have_count(0)


def fitted(page, button="Fit"):
    """Press the button, or call it if it is a function, and wait for the new fit's results."""
    with page.expect_request(re.compile(r"/fits/\d+$")):
        button() if callable(button) else press(page, button)
    expect(page.locator(".verdict")).to_be_visible()
    ready(page)


def downloaded(page, name):
    with page.expect_download() as download:
        press(page, name)
    return Path(download.value.path()).read_bytes()


def drop(page, target, path):
    """Drag a file from outside the browser, as its window would be told by the desktop."""
    target.scroll_into_view_if_needed()
    box, browser = target.bounding_box(), page.context.new_cdp_session(page)
    point = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for kind in "dragEnter", "dragOver", "dragOver", "drop":
        browser.send("Input.dispatchDragEvent", {"type": kind, "data": data, **point})
        page.wait_for_timeout(100)  # a hand takes longer than the page takes to light up a zone


def card(page, title):
    return page.locator("section.card", has=page.get_by_role("heading", name=title, exact=True))


def shows_table(page, name):
    """The card is that of this file, which has been read."""
    expect(card(page, name).get_by_role("status")).to_contain_text("columns")


def example(page, title, name):
    press(page, title)
    shows_table(page, name)


def fit_linear(page):
    go(page, "Fit")
    choose(page, "Model", "linear")
    fitted(page)


def cells(table):
    """The text of each row's cells."""
    expect(table.locator("tbody tr").first).to_be_visible()
    return [row.locator("td").all_inner_texts() for row in table.locator("tbody tr").all()]


def lines_in(place):
    chart = place.locator(".nicegui-echart").first
    expect(chart.locator("path").first).to_be_attached()
    return np.array(chart.evaluate(LINES), dtype=float)


def delete_everything(page):
    page.goto("/work")
    ready(page)
    press(page, "Delete everything")
    with page.expect_navigation():
        press(page, "Yes, delete")
    expect(page.get_by_text("None yet.")).to_have_count(2)


def look(page, name):
    """No screen is wider than a phone, or names an option of the command outside its command.

    Set SHALLOWNET_SCREENS to a folder to keep pictures."""
    for frame in [] if page.get_by_text("Repeat this fit").count() else page.frames:
        assert not re.search(r"\s--[a-z]|in Python|Regressor|Classifier", frame.inner_text("body"))
    for width in 390, 1200:
        page.set_viewport_size({"width": width, "height": 900})
        if folder := os.environ.get("SHALLOWNET_SCREENS"):
            page.wait_for_timeout(1000)
            page.screenshot(path=f"{folder}/{name}-{width}.png", full_page=True)
        page.wait_for_function(f"document.documentElement.scrollWidth <= {width}")
