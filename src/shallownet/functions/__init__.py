"""A fitted model as plain data: stages, their composition, and the names around them."""

from shallownet.functions.assessment import Assessment
from shallownet.functions.combinators import Committee, SideBySide, Spread
from shallownet.functions.curves import Along
from shallownet.functions.expression import Expression
from shallownet.functions.function import Function
from shallownet.functions.inputs import Input
from shallownet.functions.model import Model, as_model
from shallownet.functions.stages import (
    Activation,
    Affine,
    Balls,
    Bracket,
    Encode,
    Lookup,
    Polynomial,
    Power,
    Radial,
    Scale,
    Select,
    Softmax,
    Stage,
)
from shallownet.functions.states import StateNets
from shallownet.functions.trees import Trees
from shallownet.functions.uncertainty import Uncertainty

__all__ = [
    "Activation",
    "Affine",
    "Along",
    "Assessment",
    "Balls",
    "Bracket",
    "Committee",
    "Encode",
    "Expression",
    "Function",
    "Input",
    "Lookup",
    "Model",
    "Polynomial",
    "Power",
    "Radial",
    "Scale",
    "Select",
    "SideBySide",
    "Softmax",
    "Spread",
    "Stage",
    "StateNets",
    "Trees",
    "Uncertainty",
    "as_model",
]
