"""Firefox has its own ways with typed numbers, with dragging and with Back.

Selenium drives it, since Playwright needs its own build of Firefox. It runs on a virtual screen,
where the mouse drags a file to it from another program's window.
"""

import os
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from selenium import webdriver
from selenium.common import StaleElementReferenceException
from selenium.webdriver.support.wait import WebDriverWait

import shallownet as sn
from tests.app.conftest import PATIENCE_MS
from tests.conftest import unavailable

pytestmark = pytest.mark.xdist_group("app")
FILE_WINDOW = Path(__file__).with_name("file_window.py")
NOTICE_DRAG = "addEventListener('dragover', () => (window.over = true), true)"
ON_SCREEN = """const part = document.querySelector(arguments[0]);
part.scrollIntoView({block: "center"});
const box = part.getBoundingClientRect();
return [mozInnerScreenX + box.x, mozInnerScreenY + box.y, box.width, box.height];"""


@pytest.fixture(scope="module")
def firefox(program):
    """Its `screen` is the environment for other programs that are to appear beside it."""
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr")
    command = [program("Xvfb"), "-displayfd", "1", "-screen", "0", "1500x1000x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as display:
        try:
            number = display.stdout.readline().strip()
            screen = os.environ | {"DISPLAY": f":{number}", "GDK_BACKEND": "x11"}
            service = webdriver.FirefoxService(program("geckodriver"), env=screen)
            with webdriver.Firefox(options, service) as driver:
                driver.set_window_rect(0, 0, 1250, 950)
                driver.screen = screen
                yield driver
        finally:
            display.terminate()


@pytest.fixture
def drop(program, firefox):
    """drop(path, selector, arrived) drags the file to that part of the page, and waits."""

    def mouse(*words):
        subprocess.run([program("xdotool"), *map(str, words)], env=firefox.screen, check=True)
        time.sleep(0.2)  # the two programs talk at each move

    def dragged(path, selector, arrived):
        command = [program("/usr/bin/python3"), "-I", FILE_WINDOW, path, "1300"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=firefox.screen) as window:
            try:
                if not window.stdout.readline():
                    unavailable("the system's Python lacks GTK's bindings")
                left, top, width, height = map(int, firefox.execute_script(ON_SCREEN, selector))
                firefox.execute_script(NOTICE_DRAG)
                mouse("mousemove", 1350, 50, "mousedown", 1)
                for x in 1340, 1320, 1305:
                    mouse("mousemove", x, 50)
                mouse("mousemove", left + width // 2, top + height // 2)

                def is_over():
                    mouse("mousemove_relative", 1, 0, "mousemove_relative", "--", -1, 0)
                    return firefox.execute_script("return window.over")

                wait(firefox, is_over)
                is_over()
                mouse("mouseup", 1)
                wait(firefox, arrived)
            finally:
                window.terminate()

    return dragged


@pytest.fixture(scope="module")
def study():
    x = np.linspace(-20.5, 20.5, 30)
    return sn.fit({"x": x, "y": 2 * x + 1}, model="linear")


def wait(firefox, condition):
    waiting = WebDriverWait(firefox, PATIENCE_MS / 1000, 0.1, [StaleElementReferenceException])
    waiting.until(lambda _: condition())


def type_and_return(firefox, box, readout, refusal):
    """Key by key, since it is then that a browser drops characters."""

    def find(selector):
        return firefox.find_element("css selector", selector)

    for text, expected in ("1.5.2", refusal), ("−10", "-19"), ("7,5", "16"):
        firefox.execute_script("arguments[0].focus(); arguments[0].select()", find(box))
        webdriver.ActionChains(firefox).send_keys(text).perform()
        assert find(box).get_property("value") == text
        wait(firefox, lambda expected=expected: find(readout).text.startswith(expected))
    firefox.get("about:blank")
    firefox.back()
    wait(
        firefox,
        lambda: find(box).get_property("value") == "7,5" and find(readout).text.startswith("16"),
    )


def test_the_report(firefox, study, tmp_path):
    study.report(tmp_path / "report.html")
    firefox.get((tmp_path / "report.html").as_uri())
    type_and_return(firefox, "#input-0 + input", "#prediction", "–")


def visit(firefox, address):
    firefox.get(address)
    wait(firefox, lambda: firefox.execute_script("return window.did_handshake"))


def test_a_model_is_dropped_and_typed_into(firefox, drop, link, study, tmp_path):
    study.save(tmp_path / "line.json")
    visit(firefox, link)
    zone = ".sources > :last-child .drop"
    drop(tmp_path / "line.json", zone, lambda: firefox.title.startswith("Results"))
    visit(firefox, firefox.current_url.replace("/results", "/use"))
    readout = ".prediction strong, .prediction > .aside"
    type_and_return(firefox, "input[aria-label='x']", readout, "No prediction")


def test_a_table_is_dropped_and_its_plot_is_zoomed(firefox, drop, link, tmp_path):
    def find(path):
        wait(firefox, lambda: firefox.find_elements("xpath", path))
        return firefox.find_element("xpath", path)

    def ticks():
        return firefox.find_element("css selector", ".nicegui-echart").get_property("textContent")

    x = np.arange(40.0)
    np.savetxt(
        tmp_path / "ramp.csv",
        np.c_[x, 3 * x + np.sin(7 * x)],
        delimiter=",",
        header="x,y",
        comments="",
    )
    visit(firefox, link)
    drop(tmp_path / "ramp.csv", ".steps", lambda: "ramp.csv" in firefox.page_source)  # no zone
    visit(firefox, f"{firefox.current_url}fit")
    find("//*[@role='radio'][@aria-label='Formula']").click()
    find("//input[@aria-label='Formula']").send_keys("y ~ a*x + b")
    find("//*[contains(text(), 'Parameters to fit: a, b')]")
    find("//button[normalize-space()='Fit']").click()
    plot = find("//*[contains(@class, 'nicegui-echart')][.//*[name()='path']]")
    firefox.execute_script("arguments[0].scrollIntoView({block: 'center'})", plot)
    before, mouse = ticks(), webdriver.ActionChains(firefox)
    icon = plot.rect["width"] // 2 - 46, 14 - plot.rect["height"] // 2
    mouse.move_to_element_with_offset(plot, *icon).click()
    mouse.move_to_element_with_offset(plot, -40, -40).click_and_hold()
    mouse.move_by_offset(40, 40).move_by_offset(40, 40).release().perform()
    wait(firefox, lambda: ticks() != before)
    assert "120" in before
    assert "120" not in ticks()
