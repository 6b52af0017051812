"""From probabilities to a decision: the figures, the rule, and changing it."""

import json
import re
import shlex
import warnings
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn import metrics
from sklearn.datasets import load_breast_cancer
from sklearn.neural_network import MLPClassifier

import shallownet as sn
from shallownet.cli import main
from shallownet.fitting.rows import Dataset
from shallownet.functions import Affine, Committee, Function, Input, Softmax
from shallownet.validation.classes import ClassRows
from shallownet.validation.probabilities import platt_scaling
from shallownet.validation.rules import RuleRequest


def test_a_rare_class_that_is_ranked_well_has_skill_and_is_named(plain):
    held, figures = plain.held_out, plain.model.assessment.classes
    assert len(held) == 3000  # with so few failures, every row is needed
    assert plain.verdict.has_skill
    failed = held.result == "fail"
    assert figures.auc == pytest.approx(metrics.roc_auc_score(failed, held.result_probability_fail))
    precision, recall, _, rows = metrics.precision_recall_fscore_support(
        held.result, held.result_predicted
    )
    np.testing.assert_allclose([figures.precision, figures.recall], [precision, recall])
    assert figures.rows == tuple(rows)
    assert plain.verdict.label == "weak" and "'fail'" in plain.verdict.text
    assert "misses most is 'fail'" in plain.text() and f"AUC: {figures.auc:.3f}" in plain.text()
    assert plain.to_dict()["by_class"]["fail"]["recall"] == pytest.approx(recall[0])


def test_a_rare_class_that_is_noise_has_no_skill(make_parts):
    table = make_parts(1500, 3)[0]
    table["result"] = np.random.default_rng(0).permutation(table.result)
    study = sn.fit(table, model="logistic", costs={"fail": 20})
    assert study.verdict.label == "no skill"


def test_costs_change_the_decisions_and_leave_the_probabilities(plain, costed, make_parts):
    fresh, risks = make_parts(40_000, 1)
    np.testing.assert_array_equal(
        costed.model.predict_proba(fresh), plain.model.predict_proba(fresh)
    )
    assert costed.model.predict_proba(fresh)[:, 0].mean() == pytest.approx(risks.mean(), rel=0.2)

    def cost(alarms):
        return np.mean(np.where(alarms, 1 - risks, 20 * risks))

    alarms = costed.model.predict(fresh) == "fail"
    assert cost(alarms) < 1.05 * cost(risks > 1 / 21)
    np.testing.assert_array_equal(costed.estimator.predict(fresh.iloc[:, :-1]) == "fail", alarms)
    np.testing.assert_array_equal(sn.predict(costed, fresh).result_predicted == "fail", alarms)


def test_the_headline_is_the_held_out_cost_beside_the_best_constant_one(costed):
    held = costed.held_out
    failed, alarms = held.result == "fail", held.result_probability_fail > 1 / 21
    np.testing.assert_array_equal(held.result_predicted == "fail", alarms)
    cost = (20 * (failed & ~alarms).sum() + (~failed & alarms).sum()) / len(held)
    constant = min(20 * failed.mean(), 1 - failed.mean())
    document = costed.to_dict()
    assert (document["cost"], document["constant_cost"]) == pytest.approx((cost, constant))
    assert costed.error == pytest.approx((failed != alarms).mean())
    assert costed.claim_summary.text().startswith(
        f"Held-out cost: {cost:.4g} a row, on 3,000 rows\nBest constant decision: {constant:.4g}"
    )
    assert costed.verdict.label == costed.model.assessment.verdict
    assert "misses most rows" not in costed.verdict.text


@pytest.mark.parametrize(("distance", "label"), [(2.2, "good fit"), (0.9, "weak")])
def test_the_verdict_under_a_rule_follows_how_well_the_classes_are_told_apart(distance, label):
    rng = np.random.default_rng(0)
    failed = rng.random(3000) < 0.04
    table = {"x": rng.normal(distance * failed), "result": np.where(failed, "fail", "pass")}
    study = sn.fit(table, model="logistic", costs={"fail": 20})
    share = float(re.search(r"avoids (?:only )?([\d.]+)%", study.verdict.text)[1]) / 100
    above = study.held_out.result_probability_fail > failed.mean()
    youden = metrics.balanced_accuracy_score(failed, above, adjusted=True)
    assert share == pytest.approx(youden, abs=0.02)
    assert study.verdict.label == label


def test_of_several_classes_the_one_of_least_expected_cost_is_predicted(grades):
    rows = np.random.default_rng(1).normal(size=(500, 2))
    classes, probabilities = grades.model.classes, grades.model.predict_proba(rows)
    misses = [{"it's */ bad": 6, ">=50": 0.5}.get(label, 1) for label in classes]
    expected = probabilities @ (np.array(misses)[:, None] * (1 - np.eye(3)))
    np.testing.assert_array_equal(grades.model.predict(rows), classes[expected.argmin(axis=1)])
    assert (expected.argmin(axis=1) != probabilities.argmax(axis=1)).mean() > 0.2


def test_a_saved_rule_is_changed_without_a_fit_and_matches_one(plain, costed, tmp_path):
    plain.save(tmp_path / "model.json")
    decided = sn.decide(tmp_path / "model.json", costs={"FAIL": 20})
    assert decided.rule == costed.model.rule and decided.recipe == costed.model.recipe
    ours, theirs = decided.assessment, costed.model.assessment
    assert ours.verdict_text == theirs.verdict_text
    assert ours.classes.missed == theirs.classes.missed
    assert ours.classes.cost == pytest.approx(theirs.classes.cost)
    undone = sn.decide(costed)
    assert undone.rule is None and "costs" not in undone.recipe
    assert undone.assessment.verdict == "weak"
    assert undone.assessment.error == pytest.approx(plain.error)
    sn.save(decided, tmp_path / "model.json")
    assert sn.load(tmp_path / "model.json").assessment == decided.assessment


def test_a_threshold_holds_for_either_class(plain, make_parts):
    fresh = make_parts(2000, 1)[0]
    risks = plain.model.predict_proba(fresh)[:, 0]
    for threshold in {"fail": 0.1}, {"pass": 0.9}:
        predicted = sn.decide(plain, threshold=threshold).predict(fresh)
        np.testing.assert_array_equal(predicted == "fail", risks > 0.1)


def test_a_recall_is_reached_on_new_rows_on_average():
    rng, classes, found = np.random.default_rng(0), np.array(["fail", "pass"]), []
    for _ in range(400):  # with uniform probabilities, the recall is 1 less the threshold
        p = rng.random(24)
        rows = ClassRows(np.column_stack([p, 1 - p]), np.zeros(24, dtype=int), np.ones(24))
        found.append(1 - RuleRequest("recall", {"fail": 0.8}).rule(classes, rows).threshold(0))
    assert np.mean(found) == pytest.approx(0.8, abs=0.012)


def test_a_recall_is_met_held_out_and_says_when_rows_are_too_few(plain):
    assert 0.9 <= sn.decide(plain, recall={"fail": 0.9}).assessment.classes.recall[0] < 0.93
    with pytest.warns(sn.ShallownetWarning, match="too few to promise a recall of 99.9%"):
        assert sn.decide(plain, recall={"fail": 0.999}).assessment.classes.recall[0] == 1


def test_refit_keeps_the_rule_unless_it_is_given_another(plain, make_parts):
    table, model = make_parts(800, 2)[0], sn.decide(plain, recall={"fail": 0.8})
    kept = sn.refit(model, table).model
    assert kept.rule.given == {"fail": 0.8} and kept.rule.costs != model.rule.costs
    assert sn.refit(model, table, costs={"fail": 5}).model.rule.costs == (5, 1)


def test_a_model_without_held_out_rows_takes_a_rule_and_claims_nothing(plain):
    earlier = replace(plain.model.assessment, held_out=None, classes=None, checks=())
    model = replace(plain.model, assessment=earlier)
    with pytest.warns(sn.ShallownetWarning, match="no figures for this rule"):
        decided = sn.decide(model, costs={"fail": 20})
    assert decided.assessment is None and decided.rule.costs == (20, 1)
    with pytest.raises(sn.InputError, match="needs held-out rows"):
        sn.decide(model, recall={"fail": 0.9})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"costs": {"fial": 20}}, "'fial', which is no class.*fail"),
        ({"costs": {"fail": -1}}, "can't be negative"),
        ({"costs": {"fail": 0, "pass": 0}}, "Every --cost is 0"),
        ({"costs": {"fail": 2, "Fail": 3}}, "twice"),
        ({"costs": {"fail": np.nan}}, "number by class"),
        ({"threshold": 0.1}, "number by class"),
        ({"threshold": {"fail": 5}}, "between 0 and 1"),
        ({"recall": {"fail": 0.9, "pass": 0.9}}, "one of two classes"),
        ({"costs": {"fail": 2}, "recall": {"fail": 0.9}}, "not both"),
        ({"costs": {"fail": 2}, "target": "temp"}, "is a quantity"),
        ({"costs": {"fail": 2}, "formula": "temp ~ a*wear"}, "is for classes"),
        ({"costs": {"fail": 2}, "model": "perceptron"}, "need class probabilities"),
        ({"costs": {"fail": 2}, "model": sn.Perceptron()}, "need class probabilities"),
    ],
)
def test_a_wrong_rule_is_refused_before_the_fit(options, message, make_parts, monkeypatch):
    monkeypatch.setattr("shallownet.selection.auto.TableFit", None)
    with pytest.raises(sn.InputError, match=message):
        sn.fit(make_parts(200, 0)[0], **options)


@pytest.mark.parametrize("labels", [(0, 1), (0.0, 1.0), (False, True)])
def test_a_class_can_be_named_as_the_table_has_it(labels, make_parts):
    table = make_parts(400, 0, shift=1)[0]
    table["result"] = np.where(table.result == "fail", labels[1], labels[0])
    study = sn.fit(table, model="logistic", costs={labels[1]: 9})
    assert study.model.rule.costs == (1, 9)
    assert sn.refit(study, table).model.rule.costs == (1, 9)


def test_the_commands_take_awkward_labels_and_repeat_the_fit(grades, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    grades.job.table.to_csv("table.csv", index=False)
    assert main([*shlex.split(grades.command)[1:], "--out", "model.json"]) == 0
    assert sn.load("model.json").rule.costs == grades.model.rule.costs
    capsys.readouterr()
    assert main(["decide", "model.json", "--cost", "low, dry=3,>=50=2", "--out", "model.json"]) == 0
    assert "Held-out cost" in capsys.readouterr().out
    assert sn.load("model.json").rule.given == {"low, dry": 3, ">=50": 2}
    assert main(["decide", "model.json", "--threshold", ">=50=0.2"]) == 2
    assert "use --cost" in capsys.readouterr().err


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file["rule"].update(costs=[1.0]),
        lambda file: file["rule"].update(costs=[-1.0, 1.0]),
        lambda file: file["assessment"]["held_out"].update(actual=[5]),
        lambda file: file["assessment"]["classes"].update(constant_class=2),
        lambda file: file["assessment"].update(checks=[["skill"]]),
    ],
)
def test_a_damaged_rule_or_claim_is_refused(costed, tmp_path, damage):
    costed.save(path := tmp_path / "model.json")
    damage(document := json.loads(path.read_text()))
    path.write_text(json.dumps(document))
    with pytest.raises(sn.InputError, match="damaged"):
        sn.load(path)


@given(st.integers(0, 10_000), st.integers(2, 5))
def test_weighted_figures_are_scikit_learns(seed, k):
    rng = np.random.default_rng(seed)
    actual, weights = np.r_[np.arange(k), rng.integers(k, size=40)], rng.uniform(0.1, 5, 40 + k)
    probabilities = rng.dirichlet(np.ones(k), len(actual))
    figures = ClassRows(probabilities, actual, weights).figures(None)
    precision, recall, *_ = metrics.precision_recall_fscore_support(
        actual, probabilities.argmax(axis=1), sample_weight=weights, zero_division=np.nan
    )
    np.testing.assert_allclose(np.array(figures.precision, dtype=float), precision)
    np.testing.assert_allclose(figures.recall, recall)
    scores = probabilities[:, 1] if k == 2 else probabilities
    auc = metrics.roc_auc_score(actual, scores, sample_weight=weights, multi_class="ovr")
    assert figures.auc == pytest.approx(auc)


def test_platt_scaling_recovers_a_factor_and_the_offset_of_a_rare_class():
    rng = np.random.default_rng(0)
    scores = np.column_stack([rng.normal(0, 0.1, 20_000), np.zeros(20_000)])
    is_rare = rng.random(20_000) < softmax(12 * scores + [-4, 0], axis=1)[:, 0]
    rows = Dataset(scores, 1.0 * np.column_stack([is_rare, ~is_rare]), np.ones(20_000))
    factor, offsets = platt_scaling(scores, rows)
    assert (factor, offsets[0] - offsets[1]) == pytest.approx((12, -4), rel=0.08)


def test_probabilities_stay_within_0_and_1():
    sure = Function(1, (Affine(np.array([[1000.0, 0.0]]), np.zeros(2)), Softmax()))
    mean = Function(1, (Committee((sure,) * 9, np.full(9, 1 / 9)),))
    assert mean(np.ones((1, 1))).max() > 1
    model = sn.Model(mean, (Input("x"),), classes=np.array([0, 1]), probabilities=True)
    assert model.predict_proba([[1.0]]).max() == 1
    X, y = load_breast_cancer(return_X_y=True)
    with warnings.catch_warnings(action="ignore"):
        net = sn.MLPClassifier((4,), n_nets=9, max_iter=10, random_state=0).fit(X[::3], y[::3])
    assert metrics.log_loss(y, net.predict_proba(X)) < 0.5


def test_among_many_small_classes_the_best_model_is_not_lost_to_blurred_probabilities():
    rng = np.random.default_rng(0)
    centers = 2 * rng.normal(size=(100, 10))

    def rows(per_class):
        codes = np.repeat(np.arange(100), per_class)
        return centers[codes] + rng.normal(size=(len(codes), 10)), codes

    X, y = rows(20)
    fit = sn.AutoFitClassifier(["naive-bayes", "rbf"], cv=2, random_state=0).fit(*rows(10))
    confidence = fit.predict_proba(X).max(axis=1).mean()
    assert confidence == pytest.approx(fit.score(X, y), abs=0.04)
    board = fit.leaderboard_.set_index("model")
    assert board.log_loss["naive-bayes"] < 0.5 and "dropped" not in board.status["naive-bayes"]


def test_a_case_that_fills_a_third_of_the_table_is_in_every_fold_but_copies_stay_together():
    rng = np.random.default_rng(0)
    X = np.vstack([np.repeat(rng.normal(size=(100, 2)), 2, axis=0), np.zeros((100, 2))])
    fit = sn.AutoFitClassifier("logistic", random_state=0).fit(X, X[:, 0] > 0.5)
    for train, test in fit.folds_:
        assert 10 <= np.sum(test >= 200) <= 30
        assert not np.intersect1d(train[train < 200] // 2, test[test < 200] // 2).size


def test_an_imported_network_keeps_its_rule_when_it_is_trained_further(make_parts):
    table = make_parts(200, 0, shift=2)[0][["noise", "result"]]
    with warnings.catch_warnings(action="ignore"):
        net = MLPClassifier((2,), max_iter=20, random_state=0).fit(table[["noise"]], table.result)
        model = sn.decide(sn.from_sklearn(net), costs={"fail": 5})
        assert sn.refit(model, table, target="result").model.rule == model.rule
