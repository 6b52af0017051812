"""Plans for terms, and regions: mixtures, small corners and ranges over decades."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from patsy import dmatrix
from scipy.optimize import linprog
from scipy.stats import beta, kstest

import shallownet as sn
from shallownet.functions import Input
from shallownet.functions.mixtures import Mixture, mixtures_in
from shallownet.surrogate.limits import Vocabulary
from shallownet.surrogate.region import Region, with_equalities
from shallownet.surrogate.space import Space

SHARES = dict.fromkeys("abc", (0, 1))


def cube(k):
    return dict.fromkeys("ABCDEFGHJKLMNOPQRSTUVWXYZabc"[:k], (-1, 1))


def information(formula, plan):
    columns = np.asarray(dmatrix(formula, plan))
    return columns.T @ columns / len(plan)


@pytest.mark.parametrize(
    "k, n, order",
    [(3, 8, 1), (7, 8, 1), (11, 12, 1), (19, 20, 1), (27, 28, 1), (5, 16, 2), (6, 32, 2)],
)
def test_two_level_plans_are_orthogonal(k, n, order):
    plan = sn.design(cube(k), n, terms=["linear", "interactions"][order - 1], random_state=k)
    found = information(f"({'+'.join(plan)})**{order}", plan)
    np.testing.assert_allclose(found, np.eye(len(found)), atol=1e-12)
    assert len(plan.drop_duplicates()) == n


def test_a_screening_plan_keeps_main_effects_clear_of_interactions_if_it_can():
    x = sn.design(cube(8), 16, terms="linear", random_state=0).to_numpy()
    assert not any(x[:, list(three)].prod(axis=1).sum() for three in combinations(range(8), 3))


def test_categories_give_a_graeco_latin_square():
    plan = sn.design(dict.fromkeys("abcd", ("p", "q", "r")), 9, terms="linear", random_state=0)
    assert not any(plan.duplicated(list(pair)).any() for pair in combinations("abcd", 2))


def test_a_quadratic_plan_is_as_good_as_the_central_composite():
    formula = "(A + B + C)**2 + I(A**2) + I(B**2) + I(C**2)".replace("C", "Z")
    composite = np.r_[list(product([-1, 1], repeat=3)), np.eye(3), -np.eye(3)]
    plan = sn.design(dict.fromkeys("ABZ", (-1, 1)), 14, terms="quadratic", random_state=0)
    ours, classical = (
        np.linalg.det(information(formula, table))
        for table in (plan, pd.DataFrame(composite, columns=plan.columns))
    )
    assert ours >= classical * (1 - 1e-9)


def test_a_cubic_gets_guests_points_and_a_mixture_scheffes_lattice():
    x = sn.design({"x": (-1, 1)}, 4, terms="x + x^2 + x^3", random_state=0).x
    np.testing.assert_allclose(sorted(x), [-1, -(5**-0.5), 5**-0.5, 1], atol=0.005)
    plan = sn.design(SHARES, 6, terms="quadratic", subject_to="a + b + c == 1", random_state=0)
    lattice = [point for point in product([0, 0.5, 1], repeat=3) if sum(point) == 1]
    assert sorted(map(tuple, plan.to_numpy())) == lattice


def test_a_limit_moves_a_run_to_the_corner_that_it_cuts():
    bounds = {"a": (0, 1), "b": (0, 1)}
    plan = sn.design(bounds, 3, terms="linear", subject_to="3*a + 4*b <= 1.2", random_state=0)
    assert sorted(map(tuple, plan.to_numpy())) == [(0, 0), (0, 0.3), (0.4, 0)]


def test_replicates_and_center_points_in_random_order():
    bounds = {"t": (150, 190), "kind": ["p", "q"]}
    request = {"terms": "interactions", "replicates": 3, "center_points": 2}
    first, second = (sn.design(bounds, 4, **request, random_state=seed) for seed in (0, 1))
    counts = {(t, kind): 1 if t == 170 else 3 for t in (150, 170, 190) for kind in "pq"}
    assert first.value_counts().to_dict() == second.value_counts().to_dict() == counts
    assert not first.equals(second)


@pytest.mark.parametrize(
    "request_, message",
    [
        ({"terms": "quadratic", "n": 5}, "10 coefficients"),
        ({"terms": "a:d"}, "no input 'd'"),
        ({"terms": "quadratik"}, "Did you mean 'quadratic'"),
        ({"terms": "a + a^2", "whole": ["a"]}, "A square needs three values"),
        ({"subject_to": "a*b == 0.5"}, "only over a linear equality"),
        ({"subject_to": "a + (b > 0.5) == 1"}, "only over a linear equality"),
        ({"subject_to": "a + b + c == 4"}, "keeps a \\+ b \\+ c == 4"),
        ({"subject_to": ["a + b == 1", "a + b == 0.5"]}, "No run within the bounds"),
        ({"log": ["a"]}, "must be above 0"),
        ({"replicates": 0}, "replicates must be a whole number"),
    ],
)
def test_bad_plans(request_, message):
    with pytest.raises(sn.InputError, match=message):
        sn.design(SHARES, **request_, random_state=0)


@pytest.mark.parametrize("relation, others", [("<=", 9), ("==", 8)])
def test_a_tiny_region_is_sampled_evenly(relation, others):
    space = Space.of([Input(name, 0, 1) for name in "abcdefghi"])
    limits = Vocabulary(space.names).limits(f"{'+'.join(space.names)} {relation} 1")
    rows = Region(*with_equalities(space, limits)).sample(11, np.random.default_rng(0))
    assert rows.sum(axis=1).max() <= 1 + 1e-12
    # Each coordinate of a uniform point in a simplex has a beta distribution.
    assert max(kstest(column, beta(1, others).cdf).statistic for column in rows.T) < 0.1


@settings(max_examples=10)
@given(st.lists(st.integers(1, 4), min_size=3, max_size=5), st.booleans())
def test_any_linear_equality_is_kept(weights, whole):
    bounds = {f"x{j}": range(21) if whole else (0, 20) for j in range(len(weights))}
    left = " + ".join(f"{weight}*{name}" for weight, name in zip(weights, bounds, strict=True))
    plan = sn.design(bounds, 5, subject_to=f"{left} == {7 * sum(weights)}", random_state=0)
    np.testing.assert_allclose(plan @ weights, 7 * sum(weights), rtol=1e-9)
    assert ((plan >= 0) & (plan <= 20)).all(axis=None) and len(plan.drop_duplicates()) == 5


@pytest.mark.parametrize("limit", ["a + b <= 0.3", "a + b - 0.3 <= 0", "a + b == 0.3"])
def test_rounding_error_breaks_no_limit(exact, limit):
    values = {"a": {0.1, 0.4}, "b": {0.2, 0.4}}
    assert sn.design(values, 1, subject_to=limit).iloc[0].tolist() == [0.1, 0.2]
    model = exact({"y": "a + b"}, a=(0, 1), b=(0, 1))
    assert sn.optimize(model, "y", bounds=values, subject_to=limit).inputs == {"a": 0.1, "b": 0.2}
    with pytest.raises(sn.InputError, match="No run"):
        sn.design({"a": {0.1}, "b": {0.7}}, 1, subject_to="a + b < 0.8")


def test_decades_are_searched_on_a_log_scale_unless_overruled(notes):
    bounds = {"x": (1e-19, 1e-14), "z": (0, 1)}
    plan = sn.design(bounds, 20, random_state=0)
    assert np.histogram(np.log10(plan.x), 5)[0].tolist() == [4] * 5 and "log scale" in notes[0]
    new = sn.suggest(plan.assign(y=(np.log10(plan.x) + 17.5) ** 2), minimize="y", random_state=0)
    assert np.log10(new.x[0]) == pytest.approx(-17.5, abs=0.1)
    notes.clear()
    even = sn.design(bounds, 20, log=[], random_state=0)
    assert (even.x > 1e-15).sum() == 18
    sn.suggest(even.assign(y=even.z), minimize="y", random_state=0)  # the table says linear too
    assert not any("log scale" in note for note in notes)


@pytest.fixture
def paint(exact):
    formulas = {"strength": "0.5*a + 0.3*b + 0.1*c + 0.01*a*b"}
    return replace(
        exact(formulas, **dict.fromkeys("abc", (0, 100))), mixtures=(Mixture((0, 1, 2), 100),)
    )


def test_a_mixtures_total_is_kept_unless_a_limit_replaces_it(paint):
    best = sn.optimize(paint, maximize="strength")
    assert best.inputs == pytest.approx({"a": 60, "b": 40, "c": 0}, abs=1e-3)
    for limit, total in (
        ("a + b + c == 80", 80),
        ("a + b + c <= 120", 120),
        ("2*a + b + c <= 150", 100),
    ):
        found = sn.optimize(paint, maximize="strength", subject_to=limit)
        assert sum(found.inputs.values()) == pytest.approx(total)


def test_two_equalities_against_a_linear_program(exact):
    model = exact({"y": "3*a + b + 2*c + 5*d"}, **dict.fromkeys("abcd", (0, 1)))
    best = sn.optimize(model, "y", subject_to=["a + b + c + d == 2", "a - b == 0.5*d"])
    peer = linprog([3, 1, 2, 5], A_eq=[[1, 1, 1, 1], [1, -1, 0, -0.5]], b_eq=[2, 0], bounds=(0, 1))
    assert best.outputs["y"] == pytest.approx(peer.fun, abs=1e-6)


def test_suggestions_and_sensitivities_stay_on_a_mixture(exact, paint):
    table = sn.design(dict.fromkeys("abc", (0, 100)), 15, subject_to="a+b+c == 100", random_state=0)
    table["strength"] = paint.predict(table)
    for aim in {"maximize": "strength"}, {}:
        np.testing.assert_allclose(sn.suggest(table, 3, **aim, random_state=0).sum(axis=1), 100)
    # Off the mixture, the total would be all that varies.
    model = exact({"y": "a + b + c + z"}, **dict.fromkeys("abc", (0, 100)), z=(0, 1))
    indices = sn.sensitivity(replace(model, mixtures=paint.mixtures))
    np.testing.assert_allclose(indices["total"], [0, 0, 0, 1], atol=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_mixtures_are_found_among_other_columns_and_nowhere_else(seed):
    rng, numeric = np.random.default_rng(seed), np.ones(7, dtype=bool)
    first, second = 100 * rng.dirichlet([1, 1, 1], 20), rng.dirichlet([2, 2], 20)
    x = np.c_[first.round(1), second, rng.uniform(size=(20, 2))][:, [5, 0, 3, 1, 2, 6, 4]]
    assert mixtures_in(x, numeric) == (Mixture((1, 3, 4), 100), Mixture((2, 6), 1))
    a, b = rng.uniform(size=(2, 20))
    innocent = np.c_[a, b, a + b, 2 - 2 * a, 1000 + b**2, 1 - a + rng.normal(0, 0.03, 20), a * 0]
    assert mixtures_in(innocent, numeric) == ()
    assert all(mixtures_in(rng.uniform(size=(n, 7)), numeric) == () for n in range(1, 12))
