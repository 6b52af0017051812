"""Figures on matplotlib. Each draws on `ax`, or on a new pyplot figure, and returns the Axes."""

from shallownet.plots.along import error_along, held_out_runs, importance_along, spectra
from shallownet.plots.classes import confusion_matrix, decision_regions
from shallownet.plots.curves import (
    bias_variance,
    complexity_curve,
    front,
    importance,
    learning_curve,
)
from shallownet.plots.decisions import cost_curve, precision_recall, reliability, roc
from shallownet.plots.experiments import contour, half_normal, interaction
from shallownet.plots.regression import fit, predicted_vs_actual, residuals
from shallownet.plots.shares import waterfall
from shallownet.plots.training import error_surface, history
from shallownet.plots.weights import network, weight_images

__all__ = [
    "bias_variance",
    "complexity_curve",
    "confusion_matrix",
    "contour",
    "cost_curve",
    "decision_regions",
    "error_along",
    "error_surface",
    "fit",
    "front",
    "half_normal",
    "held_out_runs",
    "history",
    "importance",
    "importance_along",
    "interaction",
    "learning_curve",
    "network",
    "precision_recall",
    "predicted_vs_actual",
    "reliability",
    "residuals",
    "roc",
    "spectra",
    "waterfall",
    "weight_images",
]
