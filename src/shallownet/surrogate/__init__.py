"""Putting a model to work: which runs to make, the best inputs, sensitivities and tolerances."""

from shallownet.surrogate.indices import sensitivity
from shallownet.surrogate.inverse import DetectionLimits, detection_limits, invert
from shallownet.surrogate.optimization import optimize
from shallownet.surrogate.plans import design
from shallownet.surrogate.results import Front, InfeasibleError, Optimum
from shallownet.surrogate.suggestion import suggest
from shallownet.surrogate.tolerances import Propagation, propagate

__all__ = [
    "DetectionLimits",
    "Front",
    "InfeasibleError",
    "Optimum",
    "Propagation",
    "design",
    "detection_limits",
    "invert",
    "optimize",
    "propagate",
    "sensitivity",
    "suggest",
]
