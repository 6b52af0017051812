"""The band of a fit that passes through noise-free runs."""

import numpy as np
import pytest

from shallownet.fitting.rows import Dataset
from shallownet.functions import Affine, Function, Input, Model
from shallownet.validation.between_runs import by_distance_to_runs
from shallownet.validation.calibrator import calibrated
from shallownet.validation.held_out import HeldOut

LINE = Model(Function(1, [Affine([[1.0]], [0.0])]), [Input("x", 0, 1, 0.5)])


def band(errors_grow, left=0.0):
    """For runs on the line, whose held-out errors may grow with the gap to the next run."""
    rng = np.random.default_rng(0)
    x = np.sort(rng.uniform(size=100))
    gaps = np.minimum(np.diff(x, prepend=-1), np.diff(x, append=2))
    data = Dataset(x[:, None], (x + rng.normal(0, left, 100))[:, None], np.ones(100))
    errors = rng.normal(0, gaps if errors_grow else 0.01, 100)
    held = HeldOut(data, data.y + errors[:, None], np.zeros((100, 1)))
    folds = [(np.delete(np.arange(100), i), np.array([i])) for i in range(100)]
    model = calibrated(*by_distance_to_runs(LINE, held, data, folds), data)
    widest = np.diff(x).argmax()
    lower, upper = model.predict_interval([[x[widest]], [x[widest : widest + 2].mean()]])
    return model, (upper - lower) / 2, np.diff(x).max() / 2


def test_it_is_narrow_at_a_run_and_as_wide_between_as_the_errors_were():
    model, (at_a_run, between), gap = band(errors_grow=True)
    assert between == pytest.approx(2 * gap, rel=0.3) and at_a_run < between / 20
    assert model.holds_rows


@pytest.mark.parametrize("case", [{"errors_grow": False}, {"errors_grow": True, "left": 0.005}])
def test_even_errors_and_noisy_rows_keep_an_even_band(case):
    model, (at_a_run, between), _ = band(**case)
    assert at_a_run == pytest.approx(between, rel=0.05) and not model.holds_rows
