import pickle
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.stats import norm
from sklearn.ensemble import GradientBoostingRegressor

import shallownet as sn
from examples import heat_sink
from shallownet.functions import Function, Input, Trees
from shallownet.surrogate import InfeasibleError
from shallownet.surrogate.limits import Vocabulary, evaluate


def test_hock_and_schittkowski_71(exact):
    formulas = {"f": "a*d*(a + b + c) + c", "g": "a*b*c*d"}
    model = exact(formulas, a=(1, 5), b=(1, 5), c=(1, 5), d=(1, 5))
    best = sn.optimize(model, "f", subject_to=["g >= 25", "a^2 + b^2 + c^2 + d^2 == 40", "b < 4.9"])
    assert best.outputs["f"] == pytest.approx(17.0140173, abs=1e-4)
    assert best.outputs["g"] >= 25
    assert best.binding == ["g >= 25", "a^2 + b^2 + c^2 + d^2 == 40"]
    assert best.at_bounds == {"a": "lower"}
    assert pickle.loads(pickle.dumps(best)) == best


@pytest.mark.parametrize("unit, shift", [(1, 0), (1e-9, 0), (1e9, 0), (1, 1e6)])
def test_a_linear_program_in_any_units(exact, unit, shift):
    a = f"(a - {shift})"
    formulas = {"gain": f"{unit}*(3*{a} + 2*b)", "load": f"{unit}*(2*{a} + b)"}
    model = exact(formulas, a=(shift, shift + 1), b=(0, 1))
    best = sn.optimize(model, maximize="gain", subject_to=f"load <= {2.2 * unit}")
    expected = linprog([-3, -2], [[2, 1]], [2.2], bounds=(0, 1)).x
    np.testing.assert_allclose([best.inputs["a"] - shift, best.inputs["b"]], expected, atol=1e-6)


def test_the_best_of_many_valleys(exact):
    model = exact({"y": "a^2 + b^2 - 10*cos(2*pi*a) - 10*cos(2*pi*b)"}, a=(-4, 5), b=(-5, 3))
    assert sn.optimize(model, "y").outputs["y"] == pytest.approx(-20)


@pytest.mark.parametrize("confidence", [0, 0.8, 0.99])
def test_a_limit_holds_over_the_whole_interval(exact, confidence):
    model = exact({"y": "x"}, noise=0.1, x=(0, 10))
    margin = 0.1 * norm.ppf((1 + confidence) / 2)
    for aim, expected in ("minimize", 2 + margin), ("maximize", 5 - margin):
        best = sn.optimize(model, **{aim: "x"}, subject_to="2 <= y <= 5", confidence=confidence)
        assert best.inputs["x"] == pytest.approx(expected, abs=1e-6)


def test_a_limit_on_two_outputs_takes_the_worse_end_of_each(exact):
    model = exact({"u": "2*x", "v": "x"}, noise=0.1, x=(0, 10))
    best = sn.optimize(model, maximize="x", subject_to="u - v <= 3")
    assert best.inputs["x"] == pytest.approx(3 - 0.2 * norm.ppf(0.975), abs=1e-6)


def test_whole_numbers_and_categories_against_enumeration(exact):
    kind, teeth = Input("kind", categories=("p", "q", "r")), Input("n", 1, 30, whole=True)
    formulas = {"cost": "n*(1 + (kind - 1)^2/5) + 9*x", "power": "x*sqrt(n)*(1 + kind/2)"}
    model = exact(formulas, kind=kind, n=teeth, x=(0, 2))

    def cheapest(kinds):
        needed = {(k, n): 9 / np.sqrt(n) / (1 + k / 2) for k, n in product(kinds, range(1, 31))}
        costs = {
            (k, n): n * (1 + (k - 1) ** 2 / 5) + 9 * x for (k, n), x in needed.items() if x <= 2
        }
        k, n = min(costs, key=costs.get)
        return {"kind": "pqr"[k], "n": n, "x": pytest.approx(needed[k, n], abs=1e-6)}

    request = {"minimize": "cost", "subject_to": "power >= 9"}
    assert sn.optimize(model, **request).inputs == cheapest([0, 1, 2])
    assert sn.optimize(model, **request, bounds={"kind": ["p", "q"]}).inputs == cheapest([0, 1])
    assert sn.optimize(model, **request, fixed={"Kind": "p"}).inputs == cheapest([0])
    assert sn.optimize(model, **request, whole=[]).inputs["n"] % 1
    assert sn.optimize(model, maximize="n", subject_to="n < 8").inputs["n"] == 7


def test_trees_need_no_gradient(exact):
    X = np.random.default_rng(0).uniform(size=(300, 2))
    boosted = GradientBoostingRegressor(n_estimators=25, init="zero", random_state=0)
    boosted.fit(X, np.sin(3 * X[:, 0]) + X[:, 1])
    roots, columns, left, values = [], [], [], []
    for (member,) in boosted.estimators_:
        tree, queue = member.tree_, [0]
        roots.append(len(values))
        for node in queue:
            leaf = tree.children_left[node] < 0
            columns.append(0 if leaf else tree.feature[node])
            left.append(0 if leaf else roots[-1] + len(queue))
            values.append(0.1 * tree.value[node].item() if leaf else tree.threshold[node])
            queue += [] if leaf else [tree.children_left[node], tree.children_right[node]]
    function = Function(2, (Trees(roots, [0] * 25, columns, left, values),))
    model = replace(exact({"y": "a"}, a=(0, 1), b=(0, 1)), function=function)
    grid = np.array(list(product(np.linspace(0, 1, 150), repeat=2)))
    best = sn.optimize(model, maximize="y", subject_to="a + b <= 1")
    assert best.outputs["y"] >= boosted.predict(grid[grid.sum(axis=1) <= 1]).max() - 1e-9
    assert sum(best.inputs.values()) <= 1
    assert sn.sensitivity(model).loc["b", "first"] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("estimator", [sn.LeastSquares(), sn.RBFRegressor(10, random_state=0)])
def test_the_answer_stays_among_the_data_unless_widened(estimator, notes):
    rng = np.random.default_rng(0)
    a = rng.uniform(0, 1, 200)
    X = pd.DataFrame({"a": a, "b": a + rng.normal(0, 0.02, 200)})
    fit = estimator.fit(X, X.a - X.b + 0.2 * X.a + rng.normal(0, 0.002, 200))
    best = sn.optimize(fit, maximize="y")
    assert abs(best.inputs["a"] - best.inputs["b"]) < 0.35 and best.at_edge_of_data
    assert not notes
    with pytest.raises(InfeasibleError, match="unlike any training row"):
        sn.optimize(fit, maximize="y", fixed={"a": 0.9, "b": 0.1})
    free = sn.optimize(fit, maximize="a - b", extrapolate=True)
    assert free.at_bounds == {"a": "upper", "b": "lower"}
    assert sn.optimize(fit, maximize="a", bounds={"a": (0, 3)}).inputs["a"] == 3
    assert sum("extrapolation" in note for note in notes) == 2


def test_hitting_a_value(exact):
    model = exact({"y": "a*b"}, noise=0.1, a=(0, 4), b=(0, 4))
    assert sn.optimize(model, hit={"y": 5}).outputs["y"] == pytest.approx(5, abs=1e-5)
    best = sn.optimize(model, "a + b", hit={"y": 4})
    assert best.inputs == pytest.approx({"a": 2, "b": 2}, abs=1e-3)
    with pytest.raises(InfeasibleError, match=r"y == 20 can't be met\. The closest is y = 16 "):
        sn.optimize(model, hit={"y": 20})


def test_an_infeasible_request_names_the_limit_and_how_close_it_gets(exact):
    model = exact({"u": "a + b", "v": "a - b"}, noise=0.1, a=(0, 1), b=(0, 1))
    with pytest.raises(
        InfeasibleError, match=r"u >= 3 can't be met\. The closest is u = 2 "
    ) as error:
        sn.optimize(model, "a", subject_to=["v <= 0.5", "u >= 3"])
    copy = pickle.loads(pickle.dumps(error.value))
    assert {text: each.inputs for text, each in copy.nearest.items()} == {
        "u >= 3": {"a": 1, "b": 1}
    }
    assert not copy.for_want_of_confidence
    with pytest.raises(InfeasibleError, match="can be met, but not with 95% confidence") as error:
        sn.optimize(model, "a", subject_to="u >= 1.9")
    assert pickle.loads(pickle.dumps(error.value)).for_want_of_confidence
    with pytest.raises(InfeasibleError, match="can be met, but not with 95%"):  # a narrow window
        sn.optimize(model, "a", subject_to="1 <= u <= 1.1")
    with pytest.raises(InfeasibleError, match="together with the other limits") as error:
        sn.optimize(model, "a", subject_to=["u >= 1.5", "v >= 0.8", "a >= 0"], confidence=0)
    assert list(error.value.nearest) == ["u >= 1.5", "v >= 0.8"]
    assert error.value.nearest["u >= 1.5"].outputs["u"] == pytest.approx(1.2)


def test_a_concave_front(exact):
    """Zitzler, Deb and Thiele's second problem, whose front no weighted sum can trace."""
    model = exact({"f": "a", "g": "-(1 + 9*b)*(1 - (a/(1 + 9*b))^2)"}, a=(0, 1), b=(0, 1))
    table = sn.optimize(model, "f", "g", n_points=9).table
    np.testing.assert_allclose(table.g, table.f**2 - 1, atol=1e-5)
    assert len(table) == 9 and 0 < table.f.diff().min() < table.f.diff().max() <= 0.26
    assert table.f.iloc[[0, -1]].tolist() == pytest.approx([0, 1], abs=1e-5)
    agreeing = exact({"f": "(a - 0.3)^2", "g": "cosh(a - 0.3)"}, a=(0, 1))
    assert len(sn.optimize(agreeing, ["f", "g"]).points) == 1


def test_a_fitted_optimum_keeps_its_limit_in_the_simulator():
    runs = heat_sink.simulate(sn.design(heat_sink.BOUNDS, 150, random_state=0))
    fit = sn.RBFRegressor(random_state=0).fit(runs.iloc[:, :4], runs[["Tj", "mass"]])
    best = sn.optimize(fit, "mass", subject_to="Tj <= 50", confidence=0.99, whole=[])
    true = heat_sink.simulate(pd.DataFrame([best.inputs])).iloc[0]
    assert best.intervals["Tj"][1] <= 50 and true["Tj"] <= 50
    assert true["mass"] < runs.query("Tj <= 50")["mass"].min()


def test_a_classifier_is_optimized_through_its_probabilities():
    X = np.random.default_rng(0).uniform(size=(100, 1))
    fit = sn.RBFClassifier(3, random_state=0).fit(
        X, np.where(abs(X[:, 0] - 0.5) < 0.2, "good", "bad")
    )
    assert sn.optimize(fit, maximize="y_probability_good").inputs["x1"] == pytest.approx(
        0.5, abs=0.1
    )


@pytest.mark.parametrize(
    "request_, message",
    [
        ({}, "Name one or two"),
        ({"minimize": "why"}, "no input or output 'why'"),
        ({"minimize": "y", "subject_to": "y"}, "needs <=, >= or =="),
        ({"minimize": "y", "subject_to": "1 < 2"}, "names no input"),
        ({"minimize": "y", "subject_to": "y <= 7,5"}, "found ','"),
        ({"minimize": "y", "subject_to": "k == 1"}, "is a category"),
        ({"minimize": "__import__('os').getcwd()"}, "There is no function"),
        ({"minimize": "y", "bounds": {"x": (2, 1)}}, "must rise"),
        ({"minimize": "y", "bounds": {"x": (0, np.inf)}}, "finite number"),
        ({"minimize": "y", "bounds": {"x": 3}}, r"must be \(low, high\)"),
        ({"minimize": "y", "fixed": {"k": "c"}}, "no category of 'k'"),
        ({"minimize": "y", "confidence": 95}, "between 0 and 1"),
        ({"minimize": "log(-1 - x)"}, "no finite value"),
    ],
)
def test_bad_requests(exact, request_, message):
    model = exact({"y": "x + k"}, x=(0, 1), k=Input("k", categories=("a", "b")))
    with pytest.raises(sn.InputError, match=message):
        sn.optimize(model, **request_)


def test_limits_take_names_as_the_table_has_them():
    words = Vocabulary(["Tj (°C)", "PM<2.5", "fin gap (mm)"])
    limits = words.limits(["50 ≥ Tj (°C)", "Tj > 2*Fin gap", "PM<2.5 <= `fin gap`"])
    values = {"Tj (°C)": 40, "PM<2.5": 1, "fin gap (mm)": 3}
    assert [evaluate(each.slack, values) for each in limits] == [10, 34, 2]
    assert limits[0].text == "Tj (°C) <= 50"


@given(st.lists(st.sampled_from([*"ab()`<>=+-*^,. 1!", "<=", "a b", "log(", "1e999"]), max_size=9))
def test_any_text_is_a_limit_or_an_input_error(parts):
    try:
        limits = Vocabulary(["a", "b", "a b"]).limits("".join(parts))
    except sn.InputError:
        return
    assert all(set(each.names) <= {"a", "b", "a b"} and each.names for each in limits)


def test_a_measured_run_that_beats_the_answer_is_named(exact, notes):
    model = exact({"y": "x"}, noise=0.5, x=(0, 10))
    runs = pd.DataFrame({"x": [1, 4.5, 6, 12], "y": [1.2, 4.8, 5.9, 4.0]})
    sn.optimize(model, maximize="x", subject_to="y <= 5", data=runs)
    assert len(notes) == 1 and "data row 2 gave y = 4.8 at x = 4.5" in notes[0]
    sn.optimize(model, maximize="x", subject_to="y <= 5", data=runs, confidence=0)
    assert len(notes) == 1


def test_an_optimum_in_the_lowest_of_many_decades(exact):
    dose = Input("dose", 1e-19, 1e-14, 1e-15)
    model = exact({"y": "exp(-(log10(dose) + 18.5)^2*30) + dose*1e13"}, dose=dose)
    assert sn.optimize(model, maximize="y").inputs["dose"] == pytest.approx(
        10**-18.5, rel=1e-3, abs=0
    )
    assert sn.optimize(model, "dose").at_bounds == {"dose": "lower"}
