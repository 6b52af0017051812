"""The RBF network as a candidate."""

from typing import Any

import numpy as np

from shallownet.families.candidate import Candidate, Family, Risk, TableSize
from shallownet.families.rbf.estimator import RBFClassifier, RBFRegressor
from shallownet.families.rbf.policy import FEW_ROWS


def tuned_network(fitted: Any) -> dict[str, Any]:
    """The scales, width and size of a default network, unless it was tuned on so few rows that
    they would flatter the other folds."""
    default = (fitted.width, fitted.n_centers, fitted.refine_steps) == ("auto", "auto", 0)
    if not (default and isinstance(fitted.centers, str) and fitted.centers == "kmeans"):
        return {}
    if fitted.n_rows_ < FEW_ROWS:
        return {}
    scales = np.where(np.isfinite(fitted.input_scales_), fitted.input_scales_, 1e150)
    size = {"n_centers": fitted.n_centers_}
    every_row = fitted.n_centers_ >= 0.9 * fitted.n_rows_
    return {"input_scales": scales, "width": float(fitted.widths_[0])} | ({} if every_row else size)


def _network(size: TableSize, settings: dict[str, Any]) -> list[Candidate]:
    estimator = (RBFClassifier if size.classify else RBFRegressor)(**settings)
    inputs = "plain" if {"centers", "input_scales"} & set(settings) else "compressed"
    traits: dict[str, Any] = {
        "costly": True,
        "blends": True,
        "knows_gaps": True,
        "tuned": tuned_network,
        "quick": {} if size.alone else {"quick": True} | settings,
    }
    return [Candidate("rbf", "rbf", estimator, Risk.LEVELS_OFF, inputs, **traits)]


FAMILIES = [Family("rbf", _network, tuple(RBFRegressor().get_params()), streams=True)]
