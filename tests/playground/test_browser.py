"""A student's paths through the playground, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from shallownet.app.playground import diagram
from shallownet.app.playground.lessons import LESSONS
from tests.app.conftest import running
from tests.browsers import browser  # noqa: F401
from tests.playground.pointing import PLACE

pytestmark = pytest.mark.xdist_group("playground")
LAPTOP, PHONE = {"width": 1280, "height": 720}, {"width": 375, "height": 667}

# Whether the element's middle, top and bottom are on the screen, with nothing over them.
IN_VIEW = """element => {
  const {left, right, top, bottom} = element.getBoundingClientRect();
  return [top + 3, (top + bottom) / 2, bottom - 3].every(
    y => element.contains(document.elementFromPoint((left + right) / 2, y)));
}"""
# The labels of a picture that overlap. A line's box is taller than its letters.
COLLISIONS = """(view, picture) => {
  view.innerHTML = picture;
  const labels = [...view.querySelectorAll("text")].map(e => [e.textContent, e.getBBox()]);
  const meet = (a, b) => Math.abs(a.y - b.y) < 11 && a.x < b.x + b.width && b.x < a.x + a.width;
  return labels.flatMap(([one, a], i) =>
    labels.slice(0, i).filter(([, b]) => meet(a, b)).map(([other]) => [one, other]));
}"""


@pytest.fixture(scope="module")
def tab(browser, tmp_path_factory):  # noqa: F811
    """One for all the tests, so that the scripts are loaded once."""
    with running(tmp_path_factory.mktemp("playground"), "--port", "0") as server:
        address, token = server.link.split("/?")
        page = browser.new_page(base_url=address, viewport=LAPTOP)
        page.goto(f"/playground?{token}")
        yield page
        page.close()
    assert "Traceback" not in (server.folder / "stderr.txt").read_text()


@pytest.fixture
def visit(tab):
    """Opens a lesson's link. Anything in the console fails the test."""
    trouble = []

    def note(message):
        trouble.append(message)

    def go(link, status="Step"):
        tab.goto(f"/playground/{link}")
        expect(tab.locator(".status")).to_contain_text(status)
        return tab

    tab.on("console", note)
    tab.on("pageerror", note)
    yield go
    tab.set_viewport_size(LAPTOP)
    tab.remove_listener("console", note)
    tab.remove_listener("pageerror", note)
    assert trouble == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_three_moves_an_edit_a_reload_and_python(visit, capsys):
    page = visit("backprop")
    for move, shown in ("Forward", "0.731"), ("Back-propagate", "−0.0186"), ("Update", "0.679"):
        expect(page.locator(".moves")).not_to_contain_text(shown[:-1])
        press(page, move)
        expect(page.locator(".moves")).to_contain_text(shown[:-1])
        expect(page.locator(".view").first).to_contain_text(shown)

    first, second = page.get_by_label("x1→h1"), page.get_by_label("x2→h1")
    first.fill("two")
    first.press("Enter")
    expect(page.get_by_role("alert").first).to_contain_text("must be a number")
    expect(first).to_have_value("0.8128")
    first.fill("2")
    first.press("Tab")
    expect(page).to_have_url(re.compile(r"backprop\?w.network=2_0.5_0.2127"))
    expect(second).to_be_focused()
    page.reload()
    expect(first).to_have_value("2")

    press(page, "Step")
    expect(page.locator(".moves")).to_contain_text("y(h1) = 1/(1 + exp(−2.213)) = 0.9014")
    press(page, "Python")
    with page.expect_download() as download:
        press(page, "Download")
    exec(download.value.path().read_text("utf-8"), {})
    assert re.search(r"h1 +2.2127\d +0.901", capsys.readouterr().out)


def test_play_pause_rewind_rerun_and_sliders(visit):
    page = visit("perceptron?size=4")
    status, weight = page.locator(".status"), page.get_by_label("w1")
    press(page, "Play")
    expect(status).to_contain_text("Converged")
    end, learned = status.inner_text(), float(weight.input_value())
    press(page, "Rewind")
    expect(weight).to_have_value("0")
    press(page, "Rerun")
    expect(status).to_have_text(end)
    page.get_by_role("slider", name="Learning rate").press("ArrowRight")
    expect(weight).to_have_value(f"{learned * 0.6 / 0.5:.4g}")

    page = visit("xor")
    press(page, "Play")
    expect(status).to_contain_text(re.compile(r"Step \d\d"))
    press(page, "Pause")
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_visible()
    step = re.search(r"[\d,]+\d", status.inner_text())[0].replace(",", "")
    expect(page).to_have_url(re.compile(f"step={step}$"))


def test_points_by_pointer_and_by_table(visit, opened):
    page, window = visit("xor"), opened("xor").window

    def at(*point):
        return page.evaluate(PLACE, window.pixels(point).tolist())

    page.locator(".idea > div").hover()
    page.mouse.down()
    page.mouse.move(300, 75, steps=3)
    assert page.evaluate("getSelection().toString()")
    page.mouse.move(*at(0, -0.5), steps=3)
    page.mouse.up()
    page.locator(".status").click()

    page.mouse.move(*at(1, 1))
    page.mouse.down()
    page.mouse.move(*at(0.5, 0.25), steps=3)
    page.mouse.up()
    page.mouse.click(*at(-0.5, 0.5))
    expect(page).to_have_url(re.compile(r"_0.5_0.25_-1_-0.5_0.5_1$"))
    for link in r"_0.5_0.25_-1$", r"/xor$":
        press(page, "Undo")
        expect(page).to_have_url(re.compile(link))

    press(page, "Table of points")
    cells = page.get_by_role("textbox", name="Points")
    cells.fill("<b>a</b>,b,c\nx,2,1\ny,3,0")
    press(page, "Use these points")
    expect(page.locator(".sheet .problem")).to_contain_text("'<b>a</b>' must hold numbers")
    cells.fill("0\t1\tno\n2\t3\tyes\n4\t0\tno")
    press(page, "Use these points")
    expect(page).to_have_url(re.compile(r"points=0_1_-1_2_3_1_4_0_-1$"))


def test_a_bad_link_says_why_and_another_apps_link_opens(tab):
    tab.goto("/playground/lms?eta=<i>")
    expect(tab.locator(".problem").first).to_contain_text("not '<i>'")
    expect(tab.locator(".lessons a")).to_have_count(len(LESSONS))
    box = tab.get_by_label("A lesson's link")
    box.fill(tab.url.split("?")[0].replace("127.0.0.1", "localhost") + "?eta=10&step=2000")
    box.press("Enter")
    expect(tab.locator(".status")).to_contain_text("diverged")


def test_typing_during_play_is_kept(visit):
    page = visit("xor")
    status, weight = page.locator(".status"), page.get_by_label("x1→h1")
    rate = page.get_by_role("textbox", name="Learning rate")
    press(page, "Play")
    expect(status).to_contain_text(re.compile(r"Step \d\d"))
    rate.click(click_count=3)
    page.keyboard.type("0,0007", delay=120)
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile(r"eta=0.0007&"))
    weight.click(click_count=3)
    page.keyboard.type("1.25", delay=120)
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile(r"w.network=1.25_"))

    rate.fill("fast")
    rate.press("Enter")
    expect(page.get_by_role("alert").first).to_contain_text("Learning rate η must be a number")
    expect(rate).to_have_value("0.0007")
    press(page, "Reset")
    expect(rate).to_have_value("0.1")
    press(page, "Undo")
    expect(weight).to_have_value("1.25")
    expect(page.get_by_role("slider", name="Learning rate")).to_have_attribute("aria-valuenow", "0")


def test_backpropagation_fits_a_laptop_and_a_projector(visit):
    page = visit("backprop?step=1")
    network, update = page.locator(".plot").first, page.locator(".moves .latest")
    for part in network, *page.locator(".moves section").all():
        assert part.evaluate(IN_VIEW)
    usual = update.locator("li").first.bounding_box()["height"]

    press(page, "Projector")
    visit("backprop?step=2")
    assert network.evaluate(IN_VIEW) and update.evaluate(IN_VIEW)
    assert update.locator("li").first.bounding_box()["height"] > 1.25 * usual
    press(page, "Normal size")
    expect(page.locator(".moves section").first).to_be_visible()


@pytest.mark.parametrize("key", ["lms", "moons"])
def test_each_slider_is_in_view_with_the_picture_on_a_phone(visit, tab, key):
    tab.set_viewport_size(PHONE)
    visit(f"{key}?step=30", "Step 30")
    assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    sliders = tab.locator(".slider").all()
    assert len(sliders) >= 5
    for slider in sliders:
        slider.evaluate("element => element.scrollIntoView({block: 'center'})")
        for part in slider, tab.locator(".plot").first, tab.locator(".move"):
            assert part.evaluate(IN_VIEW)


def test_no_labels_collide_in_a_network_of_any_shape(visit, opened):
    view = visit("backprop").locator(".view").first
    shapes = [f"layers={layers}&hidden={units}" for layers in (1, 2, 3) for units in range(1, 9)]
    links = [f"backprop?{shape}&step={step}" for shape in shapes for step in (0, 2)]
    links += [f"rbf?centers={centers}&step=100" for centers in range(2, 11)]
    found = {link: view.evaluate(COLLISIONS, diagram.network(opened(link))) for link in links}
    assert {link: pairs for link, pairs in found.items() if pairs} == {}
