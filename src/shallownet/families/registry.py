"""The families that can be chosen among. A new one adds its folder's FAMILIES here."""

from shallownet.families.classical import candidates as classical
from shallownet.families.effects import candidates as effects
from shallownet.families.linear import candidates as linear
from shallownet.families.mlp import candidates as mlp
from shallownet.families.online import candidates as online
from shallownet.families.rbf import candidates as rbf
from shallownet.families.trees import candidates as trees

FAMILIES = {
    family.name: family
    for folder in (effects, linear, online, rbf, mlp, classical, trees)
    for family in folder.FAMILIES
}
