"""The data behind the report's threshold slider, for a classifier of two classes."""

from typing import Any

import numpy as np

from shallownet.functions.classes import picked
from shallownet.report.findings import Findings


def threshold_data(findings: Findings) -> dict[str, Any] | None:
    """The rows' probabilities of the class of interest, for threshold.js. None if it has no use."""
    model, probabilities = findings.model, findings.probabilities
    if model.classes is None or len(model.classes) != 2 or probabilities is None:
        return None
    j, rule, weights = findings.class_of_interest, model.rule, findings.scored_weights
    actual = findings.outcomes[0][:, 0] == model.classes[j]
    threshold = 0.5 if rule is None else rule.threshold(j)
    # Rounding keeps the page small, but must carry no row across the model's own threshold.
    rounded = np.array([float(f"{p:.5g}") for p in probabilities[:, j]])
    alarms = picked(probabilities, rule) == j
    kept = np.where(alarms, np.nextafter(threshold, 1), threshold)
    scores = np.where((rounded > threshold) == alarms, rounded, kept)
    order = np.argsort(scores, kind="stable")
    return {
        "labels": [str(model.classes[j]), str(model.classes[1 - j])],
        "scores": scores[order].tolist(),
        "actual": actual[order].astype(int).tolist(),
        "weights": weights[order].tolist() if np.ptp(weights) else None,
        "threshold": threshold,
        "costs": rule and [rule.costs[j], rule.costs[1 - j]],
    }
