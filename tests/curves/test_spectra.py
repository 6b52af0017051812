import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression

import shallownet as sn
from benchmarks.simulators import spectra
from shallownet.families.scores.projection import are_tied


def test_spectra_are_fitted_as_well_as_by_pls_and_drawn(tmp_path):
    table, fresh = spectra(80, 0, 300), spectra(400, 1, 300)
    study = sn.fit(table, report=tmp_path / "r.html")
    assert {"pls", "mlp on pls", "rbf on pls"} <= set(study.leaderboard["model"])
    assert not {"mlp", "trees"} & set(study.leaderboard["model"])
    X, y, new = table.iloc[:, :-1], table.iloc[:, -1], fresh.iloc[:, :-1]
    peers = [PLSRegression(count).fit(X, y).predict(new) for count in range(2, 12)]
    errors = [np.std(guess - fresh.iloc[:, -1]) for guess in [study.model.predict(new), *peers]]
    assert errors[0] < 1.1 * min(errors[1:])  # whose count is chosen in hindsight
    assert "a stretch of the inputs" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_classes_of_spectra_race_on_scores_too():
    table, fresh = (
        rows.assign(concentration=np.where(rows["concentration"] > 0.5, "high", "low"))
        for rows in (spectra(80, 0, 200), spectra(300, 1, 200))
    )
    study = sn.fit(table)
    assert "pls" in set(study.leaderboard["model"])
    assert sn.evaluate(study, fresh).error < 0.15


@pytest.mark.parametrize("shape", [(25, 30), (30, 500), (200, 40), (200, 2000), (2000, 100)])
def test_unrelated_inputs_are_not_taken_for_tied_ones(shape):
    rng = np.random.default_rng(0)
    assert not are_tied(rng.normal(size=shape) * rng.lognormal(0, 3, shape[1]))


@pytest.mark.parametrize("scale", [True, False])
def test_pls_converts_from_scikit_learn(scale):
    table = spectra(40, 0, 30)
    for y in table.iloc[:, -1], table.iloc[:, -2:]:
        fitted = PLSRegression(4, scale=scale).fit(X := table.iloc[:, :-2], y)
        np.testing.assert_allclose(
            sn.from_sklearn(fitted).predict(X), fitted.predict(X), atol=1e-10
        )
