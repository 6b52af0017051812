"""An experiment's page: its effects, its figures, and a profiler of all its targets."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import shallownet as sn
from shallownet import plots
from tests.families.test_effects import FILTRATION, factorial


@pytest.fixture(scope="module")
def filtration():
    return sn.fit(factorial("ABCD").assign(y=FILTRATION), model="effects")


def test_the_page_has_the_effects_and_their_figures(open_report, filtration):
    page = open_report(filtration)
    terms = page.locator("#effects td:first-child").all_inner_texts()
    assert terms == ["A", "C", "D", "A:C", "A:D"] and "optimistic" in page.inner_text("#effects")
    captions = " ".join(page.locator("figcaption").all_inner_texts())
    for words in "along the line", "interaction of A and C", "y over A and C":
        assert words in captions


def test_the_lines_of_an_interaction_are_the_means_of_the_runs(filtration):
    ax = plots.interaction(filtration, "A", "C", ax=Figure().add_subplot())
    means = factorial("ABCD").assign(y=FILTRATION).groupby(["C", "A"]).y.mean()
    np.testing.assert_allclose([line.get_ydata()[[0, -1]] for line in ax.lines], means.unstack())
    ax = plots.half_normal(filtration.contrasts, ["A"], ax=Figure().add_subplot())
    assert [(text.get_text(), text.xy[0]) for text in ax.texts] == [("A", pytest.approx(10.8125))]


def test_the_profiler_shows_every_target_and_keeps_a_mixture(open_report):
    shares = 100 * np.random.default_rng(0).dirichlet([1, 1, 1], 25)
    table = pd.DataFrame(shares, columns=[*"abc"]).eval("p = a*b/100").eval("q = 2*c")
    page = open_report(sn.fit(table, ["p", "q"], model="effects"))
    assert page.locator(".panel:has(#input-0) .target").all_inner_texts() == ["p", "q"]
    page.locator("#input-0 + input").fill("20")
    a, b, c = (float(page.locator(f"#input-{j} + input").input_value()) for j in range(3))
    assert (a, a + b + c) == (20, pytest.approx(100))
    assert float(page.inner_text("#prediction")) == pytest.approx(a * b / 100, abs=0.02)
    assert float(page.inner_text("#others strong")) == pytest.approx(2 * c, abs=0.1)
