"""What is typed and dragged, in Firefox."""

from urllib.parse import parse_qs, urlsplit

import pytest
from selenium.webdriver import ActionChains, Keys

from tests.app.conftest import running
from tests.app.test_firefox import firefox, wait  # noqa: F401
from tests.playground.pointing import PLACE

pytestmark = pytest.mark.xdist_group("playground")


@pytest.fixture(scope="module")
def app_link(tmp_path_factory):
    with running(tmp_path_factory.mktemp("playground"), "--port", "0") as server:
        yield server.link
    assert "Traceback" not in (server.folder / "stderr.txt").read_text()


@pytest.fixture
def xor(firefox, app_link):  # noqa: F811
    firefox.set_window_size(1280, 800)
    firefox.get(app_link.replace("/?", "/playground/xor?"))
    wait(firefox, lambda: "Step" in find(firefox, ".status").text)
    return firefox


def find(driver, selector):
    return driver.find_element("css selector", selector)


def press(driver, words):
    driver.find_element("xpath", f"//button[.//span[text()='{words}']]").click()


def in_link(driver, key):
    return parse_qs(urlsplit(driver.current_url).query).get(key, [""])[0]


def type_over(driver, selector, text):
    """Key by key, with time for frames to arrive between them."""
    find(driver, selector).click()
    keys = ActionChains(driver).key_down(Keys.CONTROL).send_keys("a").key_up(Keys.CONTROL)
    for character in text:
        keys.send_keys(character).pause(0.05)
    keys.perform()


def test_a_rate_a_weight_and_targets_are_typed(xor):
    press(xor, "Play")
    wait(xor, lambda: in_link(xor, "step"))
    type_over(xor, "input[name=eta]", "0,037" + Keys.ENTER)
    wait(xor, lambda: in_link(xor, "eta") == "0.037")
    type_over(xor, "input[name='0']", "−1.25" + Keys.TAB)
    wait(xor, lambda: in_link(xor, "w.network").startswith("-1.25_"))

    press(xor, "Table of points")
    wait(xor, lambda: xor.find_elements("css selector", ".q-dialog__inner:focus textarea"))
    type_over(xor, ".sheet textarea", "0,1,0.5\n1,0,0.25")
    press(xor, "Use these points")
    wait(xor, lambda: in_link(xor, "examples") == "0_1_0.5_1_0_0.25")


def test_a_point_and_a_slider_are_dragged_and_a_selection_adds_nothing(xor, opened):
    window = opened("xor").window

    def drag(start, end):
        actions = ActionChains(xor, duration=50)
        mouse = actions.w3c_actions.pointer_action
        mouse.move_to_location(*start).pointer_down().move_to_location(*end).pointer_up()
        actions.perform()

    def at(*point):
        pixels = window.pixels(point).tolist()
        return xor.execute_script(f"return ({PLACE})(arguments[0]).map(Math.round)", pixels)

    def middle(selector):
        box = find(xor, selector).rect
        return round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2)

    def dragged():
        return [float(number) for number in in_link(xor, "points").split("_")[9:]]

    drag(middle(".idea > div"), at(0, -0.5))
    drag(at(1, 1), at(0.5, 0.25))
    # The link follows the point on its way, so its first change may not be the last.
    wait(xor, lambda: dragged() == pytest.approx([0.5, 0.25, -1], abs=0.02))

    x, y = middle(".slider .q-slider__thumb")
    drag((x, y), (x + 60, y))
    wait(xor, lambda: float(in_link(xor, "eta") or 0) > 0.5)
    press(xor, "Undo")
    wait(xor, lambda: not in_link(xor, "eta"))
    assert in_link(xor, "points")
