"""An export is right, or it is refused with a way out that works."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import shallownet as sn
from shallownet import functions as f
from shallownet.cli import main
from tests.formats.export.runners import RUNNERS, assert_matches, run_c
from tests.formats.export.zoo import case, formulas

pytestmark = pytest.mark.filterwarnings("ignore::shallownet.ShallownetWarning")


def cancelling(size, error=None):
    """y = x, by way of terms so large that floats lose size·6e-8 of it."""
    stages = f.Affine([[1.0, 0.0]], [size, size]), f.Affine([[1.0], [-1.0]], [0.0])
    claim = None if error is None else f.Assessment("rmse", error, (error,), 100)
    return case([[0.0], [1.0]], *stages, assessment=claim)[0]


@pytest.mark.parametrize("suffix", [".c", ".onnx"])
def test_floats_may_add_a_fifth_of_the_error_or_a_trifle_of_the_spread(tmp_path, suffix):
    path, lost = tmp_path / f"m{suffix}", 2.0**-7  # half the spacing of floats above 2¹⁷
    with pytest.raises(sn.InputError, match=r"wrong by up to 0\.0078.*--single.*--max-bytes"):
        sn.export(cancelling(2.0**17, error=4.5 * lost), path, single=True)
    assert list(tmp_path.iterdir()) == []
    sn.export(cancelling(2.0**17, error=5.5 * lost), path, single=True)
    sn.export(cancelling(2.0**17, error=4.5 * lost), path)
    # x has a spread of 0.29, and floats above 2⁸ and 2¹⁰ round by 1.5e-5 and 6.1e-5.
    sn.export(cancelling(2.0**8, error=0.0), path, single=True)
    with pytest.raises(sn.InputError, match="single precision"):
        sn.export(cancelling(2.0**10), path, single=True)


def test_a_model_that_loses_its_digits_in_doubles_is_refused_too(tmp_path):
    stages = f.Affine([[1.0]], [0.0]), f.Scale([-1e15], [1.0], [-1e15])  # Python folds these
    with pytest.raises(sn.InputError, match="weights cancel"):
        sn.export(case([[0.0], [1.0]], *stages)[0], tmp_path / "m.py")


def test_a_fault_that_only_training_rows_show_is_found_on_them(tmp_path, capsys):
    model, _ = case([[0.0], [1.0]], formulas("u + (u > 0.3 - 1e-12)", inputs="u"))
    rows = pd.DataFrame({"x1": [0.1, 0.3, 0.7]})  # as floats, 0.3 and the threshold are one
    sn.export(model, tmp_path / "m.c", single=True)
    with pytest.raises(sn.InputError, match="wrong by up to 1"):
        sn.export(model, tmp_path / "m.c", single=True, check_on=rows)
    with pytest.raises(sn.InputError, match="wrong by up to 1"):
        sn.export(replace(model, examples=rows.to_numpy()), tmp_path / "m.c", single=True)
    sn.save(model, tmp_path / "m.json")
    rows.to_csv(tmp_path / "rows.csv", index=False)
    command = ["export", str(tmp_path / "m.json"), str(tmp_path / "m.c"), "--single"]
    assert main([*command, "--check-on", str(tmp_path / "rows.csv")]) == 2
    assert "wrong by up to 1" in capsys.readouterr().err


@pytest.mark.parametrize("column", ["hertz", "level"])
def test_a_column_that_floats_cannot_hold_is_named_and_the_advice_works(tmp_path, column):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"gain": rng.random(50), "hertz": rng.random(50)})
    table["level"] = table.gain + table.hertz + rng.normal(0, 0.01, 50)
    shifted = table.assign(**{column: table[column] + 1e7})
    fit = sn.LeastSquares().fit(shifted[["gain", "hertz"]], shifted.level)
    with pytest.raises(sn.InputError, match=f"can't hold '{column}'.*subtract an offset"):
        sn.export(fit, tmp_path / "m.c", single=True)
    sn.export(fit.fit(table[["gain", "hertz"]], table.level), tmp_path / "m.c", single=True)


def test_limits_that_floats_spoil_are_refused_apart_from_the_prediction(tmp_path):
    variance = cancelling(2.0**24).function.then(f.Power(2))
    model = replace(cancelling(1.0), uncertainty=f.Uncertainty(variance, variance))
    with pytest.raises(sn.InputError, match=r"limits of 'y1'.*without --interval"):
        sn.export(model, tmp_path / "m.c", single=True, interval=0.95)
    sn.export(model, tmp_path / "m.c", single=True)


def test_trees_on_values_that_differ_by_rounding_export_in_floats(tmp_path, program):
    angles = np.arange(480) * np.pi / 12
    X = np.column_stack([np.sin(angles), np.cos(angles), np.sin(angles / 7)])
    y = X.sum(axis=1) + np.random.default_rng(0).normal(0, 0.05, len(X))
    model = sn.TreesRegressor(60, random_state=0).fit(X, y).model_
    result = run_c({"m": (model, X)}, tmp_path, program, single=True)["m"]
    np.testing.assert_allclose(result.y[:, 0], model.predict(X), atol=1e-5)


@pytest.mark.parametrize("kind", RUNNERS)
def test_every_format_flags_a_broken_tie_and_keeps_the_prediction_within_its_limits(
    kind, tmp_path, program, few_sheet_rows
):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(100 * rng.dirichlet([1, 1, 1], 60), columns=["a", "b", "c"])
    model = sn.Tabular(sn.LeastSquares()).fit(X, X.a - 20 + rng.normal(size=60)).model_
    model = replace(model, uncertainty=replace(model.uncertainty, bounds=((0.0, 40.0),)))
    rows = np.array([[40, 30, 30], [48, 36, 36], [40, np.nan, 5], [5, 45, 50], [65, 15, 20.0]])
    result = RUNNERS[kind]({"m": (model, rows)}, tmp_path, program)["m"]
    assert_matches(result, model, rows)
    assert result.flags == [0, 16, 2, 0, 0]
    assert result.y[3] < 0 and result.y[4] > 40
    assert (result.limits[:, :1] <= result.y).all() and (result.y <= result.limits[:, 1:]).all()
