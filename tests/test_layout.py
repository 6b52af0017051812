"""The source keeps to its layout: no circles of imports, and one class for each name."""

import ast
import graphlib
from collections import Counter
from pathlib import Path
from typing import get_args

import grimp

import shallownet
from shallownet.app.steps import fit as fit_step
from shallownet.families.registry import FAMILIES
from shallownet.workflow.options import FamilyName


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph("shallownet", exclude_type_checking_imports=True, cache_dir=None)
    modules = graph.modules - {"shallownet"}  # the root only names what it loads on first use
    imports = {module: graph.find_modules_directly_imported_by(module) for module in modules}
    assert set(graphlib.TopologicalSorter(imports).static_order()) >= modules


def test_no_two_public_classes_share_a_name():
    names = Counter(
        node.name
        for path in Path(shallownet.__file__).parent.rglob("*.py")
        for node in ast.parse(path.read_text("utf-8")).body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_every_family_can_be_asked_for_by_its_name():
    """The names are spelled out for the command and the app, which start without the families."""
    offered = {"auto", *FAMILIES} - {"constant"}
    assert set(get_args(FamilyName)) == set(fit_step._FAMILIES) == offered
