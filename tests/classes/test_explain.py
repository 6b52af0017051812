"""Shapley values, against closed forms and against the shap package."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

import shallownet as sn
from shallownet.cli import main
from shallownet.formats.export.interface import trial_rows
from shallownet.functions import Activation, Affine, Function, Input
from tests.formats.export import runners

RELEASED = sorted(Path(__file__).parents[1].glob("formats/version_*/*.json"))
pytestmark = pytest.mark.filterwarnings("ignore::shallownet.ShallownetWarning")


def network(d, seed=0, unused=()):
    rng = np.random.default_rng(seed)
    weights = rng.normal(size=(d, 6)) / d**0.5 * 2
    weights[list(unused)] = 0
    stages = Affine(weights, rng.normal(size=6)), Activation("tanh")
    function = Function(d, (*stages, Affine(rng.normal(size=(6, 1)), np.zeros(1))))
    return sn.Model(function, tuple(Input(f"x{j}") for j in range(d)))


def test_a_line_shares_by_its_slopes():
    rng = np.random.default_rng(0)
    X, slopes = rng.normal(size=(300, 20)), rng.normal(size=20)
    study = sn.fit(pd.DataFrame(X).add_prefix("x").assign(y=X @ slopes), model="linear")
    expected = slopes * (X[:2] - X.mean(axis=0))
    np.testing.assert_allclose(sn.explain(study, X[:2]), expected, atol=1e-9)


def test_exact_and_sampled_values_are_those_of_shap():
    import shap

    model, rng = network(8), np.random.default_rng(1)
    background, rows = rng.normal(size=(40, 8)), rng.normal(size=(2, 8))
    with pytest.MonkeyPatch.context() as patch:  # its compiled loops take half a minute to build
        for module in shap.explainers._exact, shap.utils._masked_model, shap.maskers._tabular:
            for name, value in vars(module).items():
                if hasattr(value, "py_func"):
                    patch.setattr(module, name, value.py_func)
        expected = shap.ExactExplainer(model.predict, background)(rows).values
    np.testing.assert_allclose(sn.explain(model, rows, background), expected, atol=1e-9)
    mean_errors = []
    for evaluations in 250, 2500:
        sampled = sn.explain(model, rows, background, evaluations=evaluations)
        errors = np.array([own["errors"] for own in sampled.attrs["rows"].values()])
        assert (np.abs(sampled - expected) < 4 * errors).all(axis=None)
        mean_errors.append(errors.mean())
    assert 0 < mean_errors[1] < 0.5 * mean_errors[0]


@given(
    st.integers(0, 1000),
    st.integers(2, 14),
    st.sampled_from([1, 3, 200]),
    st.sampled_from([1, 3000]),
)
def test_shares_add_up_and_an_unused_input_has_none(seed, d, n_background, evaluations):
    model, rng = network(d, seed, unused=[1]), np.random.default_rng(seed)
    background, rows = rng.normal(size=(n_background, d)), rng.normal(size=(2, d))
    shares = sn.explain(model, rows, background, evaluations=evaluations)
    difference = model.predict(rows) - model.predict(background).mean()
    np.testing.assert_allclose(shares.sum(axis=1), difference, atol=1e-9)
    np.testing.assert_allclose(shares.x1, 0, atol=1e-12)


def test_a_classifier_explains_the_predicted_class_or_a_named_one(costed, make_parts):
    training, rows = make_parts(3000, 0)[0], make_parts(30, 1)[0].set_axis(range(100, 130))
    rows.loc[100, "wear"] = np.nan
    probabilities, mean = (
        costed.model.predict_proba(rows),
        costed.model.predict_proba(training).mean(axis=0),
    )
    predicted = (costed.model.predict(rows) == "pass").astype(int)
    assert 0 < predicted.sum() < (probabilities[:, 1] > 0.5).sum()
    shares = sn.explain(costed, rows, evaluations=2000)
    assert list(shares) == ["temp", "wear", "noise", "machine"] and shares.index.equals(rows.index)
    np.testing.assert_allclose(shares.sum(axis=1), (probabilities - mean)[range(30), predicted])
    named = sn.explain(costed, rows, of="fail", row=[1, 2])
    np.testing.assert_allclose(named.sum(axis=1), probabilities[:2, 0] - mean[0])
    assert named.attrs["rows"][100]["values"][1] == "missing"


def test_the_background_of_a_saved_model_is_its_examples(costed, make_parts, tmp_path):
    costed.save(path := tmp_path / "model.json")
    rows, model = make_parts(2, 1)[0], costed.model
    with pytest.warns(sn.ShallownetWarning, match="5 example rows"):
        shares = sn.explain(path, rows, of="fail")
    mean = model.function(model.examples)[:, 0].mean()
    np.testing.assert_allclose(shares.sum(axis=1), model.predict_proba(rows)[:, 0] - mean)


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_every_released_model_file_can_be_explained(path):
    model = sn.load(path)
    if model.dynamics is not None:
        signals = [column.name for column in (*model.dynamics.inputs, *model.dynamics.outputs)]
        rows = pd.DataFrame(np.random.default_rng(0).random((60, len(signals))), columns=signals)
    else:
        rows = runners.as_typed(model, trial_rows(model, 60))
    of = model.targets[0] if model.classes is None else None
    shares = sn.explain(model, rows, of=of, row=60, evaluations=200)
    (own,) = shares.attrs["rows"].values()
    assert shares.to_numpy().sum() == pytest.approx(own["prediction"] - own["mean"], abs=1e-9)
    if model.dynamics is not None:
        u, y = rows.iloc[:, : len(model.dynamics.inputs)], rows[list(model.targets)]
        assert own["prediction"] == pytest.approx(np.ravel(model.predict_ahead(u, y)[-1])[0])


@pytest.mark.parametrize("tie", [0.0, 0.3, 0.99])
@pytest.mark.parametrize("saved", [False, True])
def test_only_tied_inputs_are_called_doubtful(tie, saved, recwarn):
    rng = np.random.default_rng(0)
    a, b, c = rng.normal(size=(3, 300))
    table = pd.DataFrame({"a": a, "b": tie * a + (1 - tie**2) ** 0.5 * b, "c": c})
    study = sn.fit(table.assign(y=table.sum(axis=1)), model="linear")
    sn.explain(study.model if saved else study, table.iloc[:3])
    doubts = [str(caught.message) for caught in recwarn if "doubtful" in str(caught.message)]
    assert len(doubts) == (tie > 0.9)
    assert all("'a'" in text and "'b'" in text and "'c'" not in text for text in doubts)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"of": "fial"}, "no class"),
        ({"row": 9}, "rows are 1 to 3"),
        ({"evaluations": 0}, "above 0"),
        ({"background": {"temp": [1.0]}}, "no column 'wear'"),
    ],
)
def test_bad_arguments(costed, make_parts, options, message):
    with pytest.raises(sn.InputError, match=message):
        sn.explain(costed, make_parts(3, 1)[0], **options)


def test_the_waterfall_runs_from_the_mean_to_the_prediction():
    model, rows = network(6), np.random.default_rng(0).normal(size=(9, 6))
    shares = sn.explain(model, rows[:2], rows[2:])
    bars = sn.plots.waterfall(shares, 1, top=4, ax=Figure().add_subplot()).patches
    assert len(bars) == 4
    assert bars[0].get_x() == pytest.approx(model.predict(rows[2:]).mean())
    assert bars[-1].get_x() + bars[-1].get_width() == pytest.approx(model.predict(rows)[1])
    assert abs(bars[-1].get_width()) == pytest.approx(shares.loc[1].abs().max())


def test_the_command(costed, make_parts, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    costed.save("model.json")
    make_parts(5, 1)[0].to_csv("rows.csv", index=False)
    expected = sn.explain("model.json", "rows.csv", "rows.csv", of="fail")
    command = ["explain", "model.json", "rows.csv", "--of", "fail", "--background", "rows.csv"]
    assert main([*command, "--row", "2", "--plot", "why.png"]) == 0
    assert f"{expected.temp[1]:+.4g}" in capsys.readouterr().out
    assert (tmp_path / "why.png").read_bytes().startswith(b"\x89PNG")
    for _ in range(2):  # an earlier table of shares may be replaced
        assert main([*command, "--out", "shares.csv"]) == 0
    np.testing.assert_allclose(pd.read_csv("shares.csv").iloc[:, 4:], expected)
    assert main([*command, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["rows"][0]["shares"] == expected.loc[0].to_dict()
    assert main([*command, "--out", "rows.csv"]) == 2
