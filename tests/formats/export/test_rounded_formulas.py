"""A formula model is printed with the digits that its data support, and as LaTeX."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.mathtext import MathTextParser

import shallownet as sn
from shallownet.functions.formula import Name, Program, parse
from shallownet.functions.formula.latex import to_latex

X = np.linspace(300, 360, 40)


def values_of(equation, x):
    return Program([parse(equation.partition(" = ")[2])], ["x"])([x], x.shape)[0]


@settings(max_examples=12)
@given(st.integers(0, 100), st.sampled_from([1e-7, 1e-4, 1e-2]))
def test_the_printed_curve_stays_within_the_band_of_the_fitted_one(seed, noise):
    """The two parameters trade off so closely that each needs more digits than its error says."""
    rng = np.random.default_rng(seed)
    y = 1.23456789e9 * np.exp(-7012.3456 / X) + noise * rng.normal(size=len(X))
    fit = sn.FormulaRegressor("a*exp(-b/x)", {"a": 1.2e9, "b": 7000}).fit({"x": X}, y)
    printed = sn.equation(fit)
    low, high = fit.predict_interval({"x": X}, 0.99, of_mean=True)
    assert ((low < values_of(printed, X)) & (values_of(printed, X) < high)).all()
    digits = sum(map(str.isdigit, printed.replace("0", "")))
    assert digits <= 2 * (3 - np.log10(noise))
    exact = values_of(sn.equation(fit, all_digits=True), X)
    np.testing.assert_allclose(exact, fit.predict({"x": X}), rtol=1e-7)


@pytest.mark.parametrize(
    ("formula", "y", "expected"),
    [
        ("y ~ a*x^b", 2.5 * X ** (2 / 3), "y = 2.5*x^(2/3)"),
        ("y ~ a*x^b", X**0.6543, "y = x^0.6543"),
        ("y ~ a + b*x", 7 - 0.125 * X, "y = 7 - 0.125*x"),
        ("log(y) ~ a + b/x", np.exp(3 - 900 / X), "y = exp(3 - 900/x)"),
    ],
)
def test_exact_data_give_their_own_numbers(formula, y, expected):
    assert sn.equation(sn.FormulaRegressor(formula).fit({"x": X, "y": y})) == expected


def test_each_level_has_a_line():
    state = np.resize(["on", "off"], len(X))
    table = {"state": state, "x": X, "y": np.where(state == "on", 4, 9) * X / (50 + X)}
    fit = sn.FormulaRegressor("y ~ V[state]*x/(K + x)").fit(table)
    assert sn.equation(fit).splitlines() == ["y = V[state]*x/(50 + x)", "V[off] = 9", "V[on] = 4"]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("a*x/(K + x)", r"\frac{a\,x}{K + x}"),
        ("(a - b)*c - (d + f)", r"\left(a - b\right)\,c - \left(d + f\right)"),
        ("(x/y)^(2/3)*2", r"\left(\frac{x}{y}\right)^{2/3} \cdot 2"),
        ("5.67e-8*T_wall^4", r"5.67 \times 10^{-8}\,T_{\mathrm{wall}}^{4}"),
        ("exp(-sqrt(theta1))", r"\exp\left(-\sqrt{\theta_{1}}\right)"),
        ("(-x)^2*-y", r"\left(-x\right)^{2}\,\left(-y\right)"),
    ],
)
def test_latex(formula, expected):
    assert to_latex(parse(formula)) == expected
    MathTextParser("path").parse(f"${expected}$")


def test_a_name_stays_text_in_latex():
    assert to_latex(Name(r"yield % \b{c}")) == r"\mathrm{yield\ \%\ \backslash{}b\{c\}}"
