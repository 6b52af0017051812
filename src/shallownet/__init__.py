"""Learn y = f(x) from a table, see how far to trust it, and export it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from shallownet.errors import (
    DivergenceError,
    FitError,
    InputError,
    ShallownetError,
    ShallownetWarning,
)

if TYPE_CHECKING:
    from shallownet import datasets, diagnostics, logic, plots, progress, textbook
    from shallownet.families.dynamic.estimator import NARX
    from shallownet.families.dynamic.state_space import StateSpace
    from shallownet.families.equation.estimator import EquationRegressor
    from shallownet.families.formula.estimator import FormulaRegressor
    from shallownet.families.linear.estimator import LeastSquares, LeastSquaresClassifier
    from shallownet.families.mlp.estimator import MLPClassifier, MLPRegressor
    from shallownet.families.online.adaptive import LMS, RLS
    from shallownet.families.online.perceptron import Perceptron
    from shallownet.families.rbf.estimator import RBFClassifier, RBFRegressor
    from shallownet.families.table.estimator import Tabular
    from shallownet.families.td.estimator import TDLambda
    from shallownet.families.trees.estimator import TreesClassifier, TreesRegressor
    from shallownet.formats.export import equation, export
    from shallownet.formats.matlab import from_matlab
    from shallownet.formats.model_file import load, save
    from shallownet.formats.scikit import from_sklearn
    from shallownet.functions.model import Model
    from shallownet.selection.auto import AutoFitClassifier, AutoFitRegressor
    from shallownet.surrogate import (
        design,
        detection_limits,
        invert,
        optimize,
        propagate,
        sensitivity,
        suggest,
    )
    from shallownet.tables.read import read_table
    from shallownet.workflow.deciding import decide
    from shallownet.workflow.evaluation import evaluate
    from shallownet.workflow.explanation import explain
    from shallownet.workflow.fitting import fit
    from shallownet.workflow.imported import calibrate
    from shallownet.workflow.prediction import predict
    from shallownet.workflow.refitting import refit
    from shallownet.workflow.simulation import simulate
    from shallownet.workflow.study import Study

__version__ = "0.2.0"

# Names load on first use: scikit-learn and Numba cost seconds that `predict` doesn't need.
_HOMES = {
    "families.dynamic.estimator": ("NARX",),
    "families.dynamic.state_space": ("StateSpace",),
    "families.equation.estimator": ("EquationRegressor",),
    "families.formula.estimator": ("FormulaRegressor",),
    "families.linear.estimator": ("LeastSquares", "LeastSquaresClassifier"),
    "families.mlp.estimator": ("MLPClassifier", "MLPRegressor"),
    "families.online.adaptive": ("LMS", "RLS"),
    "families.online.perceptron": ("Perceptron",),
    "families.rbf.estimator": ("RBFClassifier", "RBFRegressor"),
    "families.table.estimator": ("Tabular",),
    "families.td.estimator": ("TDLambda",),
    "families.trees.estimator": ("TreesClassifier", "TreesRegressor"),
    "formats.export": ("equation", "export"),
    "formats.matlab": ("from_matlab",),
    "formats.model_file": ("load", "save"),
    "formats.scikit": ("from_sklearn",),
    "functions.model": ("Model",),
    "selection.auto": ("AutoFitClassifier", "AutoFitRegressor"),
    "surrogate": (
        "design",
        "detection_limits",
        "invert",
        "optimize",
        "propagate",
        "sensitivity",
        "suggest",
    ),
    "tables.read": ("read_table",),
    "workflow.deciding": ("decide",),
    "workflow.evaluation": ("evaluate",),
    "workflow.explanation": ("explain",),
    "workflow.fitting": ("fit",),
    "workflow.refitting": ("refit",),
    "workflow.imported": ("calibrate",),
    "workflow.prediction": ("predict",),
    "workflow.simulation": ("simulate",),
    "workflow.study": ("Study",),
}
_MODULES = ("datasets", "diagnostics", "logic", "plots", "progress", "textbook")

__all__ = [
    "LMS",
    "NARX",
    "RLS",
    "AutoFitClassifier",
    "AutoFitRegressor",
    "DivergenceError",
    "EquationRegressor",
    "FitError",
    "FormulaRegressor",
    "InputError",
    "LeastSquares",
    "LeastSquaresClassifier",
    "MLPClassifier",
    "MLPRegressor",
    "Model",
    "Perceptron",
    "RBFClassifier",
    "RBFRegressor",
    "ShallownetError",
    "ShallownetWarning",
    "StateSpace",
    "Study",
    "TDLambda",
    "Tabular",
    "TreesClassifier",
    "TreesRegressor",
    "calibrate",
    "datasets",
    "decide",
    "design",
    "detection_limits",
    "diagnostics",
    "equation",
    "evaluate",
    "explain",
    "export",
    "fit",
    "from_matlab",
    "from_sklearn",
    "invert",
    "load",
    "logic",
    "optimize",
    "plots",
    "predict",
    "progress",
    "propagate",
    "read_table",
    "refit",
    "save",
    "sensitivity",
    "simulate",
    "suggest",
    "textbook",
]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"shallownet.{name}")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"shallownet.{home}"), name)
    raise AttributeError(f"module 'shallownet' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
