import json
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shallownet as sn

# Saved by the release that wrote format 1, with what that release computed from them.
VERSION_1 = Path(__file__).with_name("version_1")
RESULTS = json.loads(VERSION_1.with_name("version_1_results.json").read_text())
SAMPLE, RECORDED = VERSION_1 / "every_stage.json", RESULTS["every_stage"]


@pytest.mark.parametrize("name", RESULTS)
def test_a_version_1_file_opens_whole(name, tmp_path):
    recorded, document = RESULTS[name], json.loads((VERSION_1 / f"{name}.json").read_text())
    sn.save(sn.load(VERSION_1 / f"{name}.json"), tmp_path / "again.json")
    close = {"rtol": 1e-9, "atol": 1e-12}
    for model in sn.load(VERSION_1 / f"{name}.json"), sn.load(tmp_path / "again.json"):
        rows = recorded["rows"]
        if model.classes is None:
            np.testing.assert_allclose(model.predict(rows), recorded["predict"], **close)
        else:
            assert model.predict(rows).tolist() == recorded["predict"]
        np.testing.assert_allclose(model.gradient(rows), recorded["gradient"], **close)
        if "predict_proba" in recorded:
            np.testing.assert_allclose(
                model.predict_proba(rows), recorded["predict_proba"], **close
            )
        for each in recorded.get("intervals", []):
            limits = model.predict_interval(rows, each["level"], of_mean=each["of_mean"])
            np.testing.assert_allclose(limits, each["limits"], **close)
        assert model.description == document["description"]
        assert list(model.missing) == document["missing"]
        assert [each.high for each in model.inputs] == [each["high"] for each in document["inputs"]]


VERSION_2 = Path(__file__).with_name("version_2")
RESULTS_2 = json.loads(VERSION_2.with_name("version_2_results.json").read_text())


@pytest.mark.parametrize("name", RESULTS_2)
def test_a_version_2_file_opens_whole(name, tmp_path):
    recorded, document = RESULTS_2[name], json.loads((VERSION_2 / f"{name}.json").read_text())
    sn.save(sn.load(VERSION_2 / f"{name}.json"), tmp_path / "again.json")
    close = {"rtol": 1e-9, "atol": 1e-12}
    for model in sn.load(VERSION_2 / f"{name}.json"), sn.load(tmp_path / "again.json"):
        assert (model.description, model.recipe) == (document["description"], document["recipe"])
        for field, value in (document["assessment"] or {}).items():
            assert json.loads(json.dumps(getattr(model.assessment, field))) == value
        if model.dynamics is not None:
            np.testing.assert_allclose(model.simulate(recorded["u"]), recorded["simulate"], **close)
            limits = model.simulate_interval(recorded["u"])
            np.testing.assert_allclose(limits, recorded["limits"], **close)
            continue
        rows = recorded["rows"]
        assert model.outside(rows).tolist() == recorded["outside"]
        assert model.far_from_data(rows).tolist() == recorded["far"]
        if model.classes is None:
            np.testing.assert_allclose(model.predict(rows), recorded["predict"], **close)
        else:
            assert model.predict(rows).tolist() == recorded["predict"]
        if "predict_proba" in recorded:
            probabilities = model.predict_proba(rows)
            np.testing.assert_allclose(probabilities, recorded["predict_proba"], **close)
        if "limits" in recorded:
            np.testing.assert_allclose(model.predict_interval(rows), recorded["limits"], **close)
            limits = model.predict_interval(rows, 0.9, of_mean=True)
            np.testing.assert_allclose(limits, recorded["limits_of_mean"], **close)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "truncated"),
        (lambda text: "", "truncated"),
        (lambda text: '{"weights": [1]}', "not a shallownet model"),
        (lambda text: text.replace('"version": 1', '"version": 9'), "version 9.*Upgrade"),
        (lambda text: text.replace('"affine"', '"os.system"'), "unknown stage, 'os.system'"),
        (lambda text: text.replace('"n_inputs": 2', '"n_inputs": 3'), "damaged"),
        (lambda text: "[" * 100_000, "not a shallownet model"),
    ],
)
def test_a_bad_file_gets_a_clear_error(tmp_path, damage, message):
    (tmp_path / "m.json").write_text(damage(SAMPLE.read_text()))
    with pytest.raises(sn.InputError, match=message):
        sn.load(tmp_path / "m.json")


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 9)):
            yield from places(value[key], (*path, key))


@given(
    st.sampled_from(list(places(json.loads(SAMPLE.read_text())))[1:]),
    st.sampled_from([None, -1, 0.5, 10**12, "x", [], [[1]], {}, True, float("nan")]),
)
def test_any_one_changed_value_is_refused_or_still_predicts(tmp_path_factory, place, value):
    document = parent = json.loads(SAMPLE.read_text())
    for key in place[:-1]:
        parent = parent[key]
    parent[place[-1]] = value
    path = tmp_path_factory.getbasetemp() / "changed.json"
    path.write_text(json.dumps(document))
    try:
        with np.errstate(all="ignore"):
            predictions = sn.load(path).predict(RECORDED["rows"])
    except sn.InputError:
        return
    assert len(predictions) == 3


def test_a_full_disk_leaves_the_earlier_file(tmp_path, monkeypatch):
    path = tmp_path / "m.json"
    path.write_text("earlier")

    def no_space(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(sn.InputError, match="No space left"):
        sn.save(sn.load(SAMPLE), path, overwrite=True)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]


def test_an_unfitted_estimator_is_not_saved(tmp_path):
    with pytest.raises(sn.InputError, match="not a fitted"):
        sn.save(sn.MLPRegressor(), tmp_path / "m.json")
