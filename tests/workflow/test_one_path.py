"""However a fit is asked for, and whatever its table holds, the claim holds on fresh rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import root_mean_squared_error as rmse

import shallownet as sn
from shallownet.formats.export import footprint
from shallownet.report.ranking import ranking

CHEAP = sn.AutoFitRegressor(["constant", "linear", "poly"])
WAYS = {
    "automatic": {"model": CHEAP},
    "estimator": {"model": sn.LeastSquares()},
    "formula": {"formula": "y ~ p + q*a + r*b"},
}


def plane(rng, n):
    table = pd.DataFrame(rng.random((n, 2)), columns=["a", "b"])
    return table.assign(y=2 * table.a - 3 * table.b + 0.1 * rng.normal(size=n))


# Each case gives its rows, fresh rows, and its options.


def groups(rng):
    def batches(count, prefix):
        table, batch = plane(rng, 6 * count), np.repeat(np.arange(count), 6)
        table["y"] += 0.3 * rng.normal(size=count)[batch]
        return table.assign(batch=[f"{prefix}{number}" for number in batch])

    return batches(80, "B"), batches(500, "N"), {"group": "batch"}


def order(rng):
    table = plane(rng, 700).assign(hour=np.arange(700))
    table["y"] += table.hour / 700
    return table[:500], table[500:], {"order": "hour"}


def weights(rng):
    table = plane(rng, 3400)
    table["y"] += 2 * table.a**2 * rng.normal(size=len(table))
    table["w"] = 1 / (0.1**2 + 4 * table.a**4)
    return table[:400], table[400:], {"weights": "w"}


def several_targets(rng):
    table = plane(rng, 3400)
    table["z"] = 1e4 * (table.a + rng.normal(size=len(table)))
    return table[:400], table[400:], {"target": ["y", "z"]}


def categories(rng):
    table = plane(rng, 3400).assign(kind=rng.choice(["steel", "pvc", "iron"], 3400))
    table["y"] += table.kind.map({"steel": 0, "pvc": 1, "iron": -2})
    return table[:400], table[400:], {}


def streamed(rng):
    return plane(rng, 5000), plane(rng, 3000), {}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("case", [groups, order, weights, several_targets, categories, streamed])
def test_the_claim_holds_on_fresh_rows(case, way, tmp_path, monkeypatch):
    if case is streamed:
        monkeypatch.setattr("shallownet.tables.blocks.LONG_ROWS", 1000)
        monkeypatch.setattr("shallownet.selection.policy.COMPARISON_ROWS", 1000)
    rows, fresh, options = case(np.random.default_rng(0))
    options = {"target": "y"} | WAYS[way] | options
    if case is categories and way == "formula":
        options["formula"] = "y ~ p[kind] + q*a + r*b"
    rows.to_parquet(path := tmp_path / "rows.parquet")
    if way == "formula" and case is several_targets:
        with pytest.raises(sn.InputError, match="predicts 'y' alone"):
            sn.fit(path, **options)
        return
    study = sn.fit(path, out=tmp_path / "m.json", **options)
    model = sn.load(tmp_path / "m.json")
    inputs, actual = fresh[[column.name for column in model.inputs]], fresh[list(model.targets)]
    predicted, lower, upper = (
        np.reshape(values, actual.shape)
        for values in (model.predict(inputs), *model.predict_interval(inputs))
    )
    errors = rmse(actual, predicted, sample_weight=fresh.get("w"), multioutput="raw_values")
    assert model.assessment == study.model.assessment
    assert model.assessment.errors == pytest.approx(errors, rel=0.2)
    assert (((lower <= actual) & (actual <= upper)).mean() > 0.9).all()
    assert study.n_rows == len(rows)


def test_the_way_of_asking_does_not_change_the_claim():
    rows = order(np.random.default_rng(1))[0].drop(columns="hour")
    ways = {"model": "linear"}, WAYS["estimator"], WAYS["formula"]
    claims = [sn.fit(rows, **options).model.assessment for options in ways]
    assert {claim.question for claim in claims} == {"later rows"}
    assert [claim.error for claim in claims] == pytest.approx([claims[0].error] * 3, rel=1e-6)


def test_each_target_has_its_own_limits_in_known_batches():
    rng = np.random.default_rng(0)
    offsets = 2 * rng.normal(size=30)

    def rows(per_batch):
        table, batch = plane(rng, 30 * per_batch), np.repeat(np.arange(30), per_batch)
        table["shifted"] = table.a + offsets[batch] + 0.1 * rng.normal(size=len(table))
        return table.assign(batch=[f"B{number}" for number in batch])

    targets = ["shifted", "y"]
    model, fresh = sn.fit(rows(8), target=targets, model=CHEAP).model, rows(100)
    lower, upper = model.predict_interval(fresh[["a", "b", "batch"]])
    covered = ((lower <= fresh[targets]) & (fresh[targets] <= upper)).mean()
    assert covered.between(0.91, 0.99).all()


def test_the_saved_model_keeps_to_its_budget_with_many_groups():
    rng = np.random.default_rng(0)
    table, batch = plane(rng, 900), np.repeat(np.arange(300), 3)
    table = table.assign(y=table.y + rng.normal(size=300)[batch], batch=[f"B{b}" for b in batch])
    study = sn.fit(table, target="y", model="poly", max_bytes=600)
    assert footprint(study.model.function) <= 600


def test_the_mean_of_a_log_target_comes_from_all_the_rows():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.random(20_000)})
    table["y"] = np.exp(2 * table.x + rng.normal(size=len(table)))
    model = sn.fit(table, model="linear", transform="log").model
    assert model.predict(pd.DataFrame({"x": [0.5]}))[0] == pytest.approx(np.exp(1.5), rel=0.04)


def test_rows_that_were_set_aside_do_not_count_in_the_importance(data_dir):
    table = pd.read_csv(data_dir / "misleading" / "outlier-importance.csv")
    spoiled, clean = (sn.fit(rows, model="poly") for rows in (table, table.drop(index=36)))
    assert spoiled.details["set_aside"] == [37]
    np.testing.assert_allclose(ranking(spoiled.findings), ranking(clean.findings), rtol=0.1)
