"""The families that can be chosen among. Each is loaded when it is first asked for, so that a line
doesn't wait for a network's kernels."""

from collections.abc import Iterator, Mapping
from importlib import import_module

from shallownet.families.candidate import Family

#: The folder of each, whose `candidates.py` lists it among its FAMILIES.
_FOLDERS = {
    "effects": "effects",
    "constant": "linear",
    "linear": "linear",
    "poly": "linear",
    "equation": "equation",
    "perceptron": "online",
    "rbf": "rbf",
    "mlp": "mlp",
    "logistic": "classical",
    "naive-bayes": "classical",
    "svm": "classical",
    "trees": "trees",
}


class _Registry(Mapping[str, Family]):
    def __getitem__(self, name: str) -> Family:
        module = import_module(f"shallownet.families.{_FOLDERS[name]}.candidates")
        return next(family for family in module.FAMILIES if family.name == name)  # type: ignore[no-any-return]

    def __iter__(self) -> Iterator[str]:
        return iter(_FOLDERS)

    def __len__(self) -> int:
        return len(_FOLDERS)


FAMILIES = _Registry()
