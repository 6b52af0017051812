"""`evaluate` on a classifier: its figures, and comparing like with like."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import shallownet as sn

AS_CLAIMED = ["The model does as well here as its fit claimed."]


def with_weights(table):
    return table.assign(w=np.where(table.result == "fail", 20, 1))


@pytest.fixture(scope="module")
def weighted(make_parts):
    return sn.fit(with_weights(make_parts(3000, 0)[0]), "result", model="logistic", weights="w")


def test_the_figures_are_those_of_the_predictions_in_all_and_by_part(costed, make_parts):
    table = make_parts(3000, 1)[0]
    table.loc[0, "result"] = "scrap"
    result, rows = sn.evaluate(costed, table, by="machine"), sn.predict(costed, table)
    by = result.by.set_index("part")
    parts = [(rows, result.classes.cost, result.classes.auc, result.classes.recall[0])]
    parts += [
        (part, *by.loc[name, ["cost", "auc", "recall_fail"]])
        for name, part in rows.groupby("machine")
    ]
    for part, *found in parts:
        failed, wrong = part.result == "fail", part.result != part.result_predicted
        cost = np.mean(wrong * np.where(failed, 20, 1))
        auc = np.mean(
            [
                metrics.roc_auc_score(part.result == label, part[f"result_probability_{label}"])
                for label in ("fail", "pass")
            ]
        )
        assert found == pytest.approx([cost, auc, 1 - wrong[failed].mean()])
    document = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert document["claimed_classes"]["cost"] == costed.model.assessment.classes.cost
    assert "claimed recall" in result.text() and "missed fail" in result.text()


@pytest.mark.parametrize("has_weights", [False, True])
def test_more_missed_failures_are_seen_with_or_without_weights(weighted, make_parts, has_weights):
    same, worse = make_parts(6000, 1)[0], make_parts(6000, 1, shift=1.2)[0]
    if has_weights:
        same, worse = with_weights(same), with_weights(worse)
    held = weighted.held_out
    claimed = np.average(
        held.result != held.result_predicted, weights=with_weights(held).w if has_weights else None
    )
    result = sn.evaluate(weighted, same)
    assert result.claimed_error == pytest.approx(claimed)
    assert result.findings == AS_CLAIMED
    assert "rows of 'fail'" in " ".join(sn.evaluate(weighted, worse).findings)


def test_tables_like_the_fits_own_raise_no_alarm(costed, make_parts):
    for seed in range(1, 13):
        findings = sn.evaluate(costed, make_parts(1500, seed)[0]).findings
        assert "refit" not in findings[-1]


def test_the_part_that_has_changed_is_named(costed, make_parts):
    months = [make_parts(2500, seed)[0].assign(month=f"m{seed}") for seed in (1, 2, 3)]
    months[1]["temp"] = np.random.default_rng(0).permutation(months[1].temp)  # a broken sensor
    findings = " ".join(sn.evaluate(costed, pd.concat(months), by="month").findings)
    assert "worse than claimed in m2." in findings


def test_a_weighted_regression_is_compared_without_weights_too():
    rng = np.random.default_rng(0)

    def table(n):
        x = rng.uniform(-1, 1, n)
        return pd.DataFrame({"x": x, "y": x + rng.normal(size=n) * np.where(x > 0, 1, 0.1)})

    train = table(300)
    study = sn.fit(train.assign(w=np.where(train.x > 0, 1, 100)), "y", model="linear", weights="w")
    result = sn.evaluate(study, table(2000))
    assert result.error > 3 * study.error
    assert result.claimed_error == pytest.approx(result.error, rel=0.15)


def test_a_classifier_without_probabilities_has_recalls_and_no_auc(make_parts):
    table = make_parts(400, 0, shift=3)[0]
    study = sn.fit(table, model="perceptron")
    result = sn.evaluate(study, table, by="machine")
    predicted = study.model.predict(table)
    assert result.classes.recall[0] == pytest.approx(
        np.mean(predicted[table.result == "fail"] == "fail")
    )
    assert "AUC" not in result.text() + study.text()


def test_the_line_that_drifts(data_dir):
    table = pd.read_csv(data_dir / "misleading/line-failures.csv")
    study = sn.fit(with_weights(table), "result", weights="w", model="rbf")
    result = sn.evaluate(study, data_dir / "misleading/line-failures-later.csv")
    assert "rows of 'fail'" in result.findings[0]
