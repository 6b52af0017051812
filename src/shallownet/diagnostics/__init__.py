"""How far to trust a fit. These work for any scikit-learn-style regressor or classifier."""

from shallownet.diagnostics.curves import Curve, complexity_curve, learning_curve
from shallownet.diagnostics.decomposition import Decomposition, bias_variance
from shallownet.diagnostics.gradients import GradientCheck, check_gradient
from shallownet.diagnostics.importance import input_importance
from shallownet.diagnostics.verdicts import judge, verdict
from shallownet.validation.verdict import Verdict

__all__ = [
    "Curve",
    "Decomposition",
    "GradientCheck",
    "Verdict",
    "bias_variance",
    "check_gradient",
    "complexity_curve",
    "input_importance",
    "judge",
    "learning_curve",
    "verdict",
]
