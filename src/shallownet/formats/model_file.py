"""The model file: a Model's fields as versioned JSON. Loading builds data and runs nothing."""

import json
import math
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

from shallownet import functions
from shallownet.arrays import Array
from shallownet.errors import InputError
from shallownet.files import PathLike, check_output, starts_with, write_text
from shallownet.formats.migration import Uncertainty1, with_figures_by_target
from shallownet.functions import Model, Stage, as_model

FORMAT = "shallownet-model"
VERSION = 3

# The closed set: only the stages that the functions package exports can be named by a file.
STAGES: dict[str, type[Stage]] = {
    name.lower(): kind
    for name, kind in vars(functions).items()
    if isinstance(kind, type) and issubclass(kind, Stage) and kind is not Stage
}
_DAMAGE = (ValueError, TypeError, LookupError, OverflowError, RecursionError)


def check_model_path(path: PathLike, overwrite: bool = False) -> None:
    check_output(path, "model", lambda file: starts_with(file, f'"{FORMAT}"'.encode()), overwrite)


def save(model: Any, path: PathLike, *, overwrite: bool = False) -> None:
    """Write a fitted estimator or Model. Loading it gives bit-identical predictions.

    An earlier model file is replaced. Any other file is replaced only with `overwrite`.
    """
    check_model_path(path, overwrite)
    write_text(path, json.dumps(to_document(model), separators=(",", ":"), allow_nan=False) + "\n")


def load(path: PathLike) -> Model:
    """Read a model written by `save` or by `shallownet fit --out`."""
    try:
        document = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not a shallownet model file, or is truncated: it isn't JSON ({error})."
        ) from error
    if not isinstance(document, dict) or document.pop("format", None) != FORMAT:
        raise InputError(f"{path} is JSON, but not a shallownet model file.")
    version = document.pop("version", None)
    if version not in range(1, VERSION + 1):
        raise InputError(
            f"{path} has format version {version}, and this shallownet reads versions 1 to "
            f"{VERSION}. Upgrade shallownet to open a newer file."
        )
    try:
        reader = _Reader()
        earlier = document.pop("uncertainty") if version == 1 else None
        model: Model = reader.read(Model, document, "the model")
        if earlier is not None:
            model = reader.read(Uncertainty1, earlier, "uncertainty").attached_to(model)
    except _DAMAGE as error:
        raise InputError(f"The model file {path} is damaged: {error}") from error
    return model if version == VERSION else with_figures_by_target(model)


def to_document(model: Any) -> dict[str, Any]:
    """The content of the model file, as dicts, lists, numbers and text."""
    return {"format": FORMAT, "version": VERSION, **_Writer().plain(as_model(model))}


class _Writer:
    """A stage that is used again, as the prediction's are by its deviation, is written once."""

    def __init__(self) -> None:
        self._written: dict[int, dict[str, Any]] = {}
        self._n_shared = 0

    def plain(self, value: Any) -> Any:
        if isinstance(value, Stage):
            return self._stage(value)
        if is_dataclass(value):
            return self._fields(value)
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufU":
            return value.tolist()
        if isinstance(value, tuple | list | np.ndarray):
            return [self.plain(item) for item in value]
        if isinstance(value, dict):
            return {str(key): self.plain(item) for key, item in value.items()}
        if value is None or isinstance(value, str | int | float):
            return value
        raise InputError(
            f"A model file holds numbers and text, not {value!r}. Use such class labels."
        )

    def _fields(self, record: Any) -> dict[str, Any]:
        return {field.name: self.plain(getattr(record, field.name)) for field in fields(record)}

    def _stage(self, stage: Stage) -> dict[str, Any]:
        if (first := self._written.get(id(stage))) is None:
            self._written[id(stage)] = {"stage": type(stage).__name__.lower()} | self._fields(stage)
            return self._written[id(stage)]
        if "id" not in first:
            first["id"] = self._n_shared = self._n_shared + 1
        return {"same_as": first["id"]}


class _Reader:
    """Builds records by their fields' annotations, so that each value's type is checked."""

    def __init__(self) -> None:
        self._shared: dict[int, Stage] = {}

    def read(self, kind: Any, value: Any, place: str) -> Any:
        if kind is Any:
            return value
        origin, options = get_origin(kind), get_args(kind)
        if origin in (Union, UnionType):
            return (
                None
                if value is None and NoneType in options
                else self._either(options, value, place)
            )
        if kind == Array and isinstance(value, list):
            return value
        if origin is tuple and isinstance(value, list):
            return tuple(self.read(options[0], item, place) for item in value)
        if isinstance(value, dict):
            if origin is dict:
                return {key: self.read(options[1], item, place) for key, item in value.items()}
            if kind is Stage:
                return self._stage(dict(value))
            if is_dataclass(kind):
                return self._record(kind, value)
        if kind is float and type(value) in (int, float) and math.isfinite(value):
            return value
        if type(value) is kind is not float:
            return value
        raise InputError(f"{place} can't be {json.dumps(value)[:40]}.")

    def _either(self, options: tuple[Any, ...], value: Any, place: str) -> Any:
        return self.read(type(value) if type(value) in options else options[0], value, place)

    def _record(self, kind: Any, content: dict[str, Any]) -> Any:
        hints = _hints(kind)
        if unknown := set(content) - set(hints):
            raise InputError(f"{kind.__name__} has no field {min(unknown)!r}.")
        present = [name for name in hints if name in content]  # in the order they were written
        return kind(**{name: self.read(hints[name], content[name], name) for name in present})

    def _stage(self, content: dict[str, Any]) -> Stage:
        if "same_as" in content:
            if content["same_as"] not in self._shared:
                raise InputError(f"there is no earlier stage with the id {content['same_as']!r}.")
            return self._shared[content["same_as"]]
        name, number = content.pop("stage"), content.pop("id", None)
        if name not in STAGES:
            raise InputError(f"it names an unknown stage, {name!r}.")
        stage: Stage = self._record(STAGES[name], content)
        if number is not None:
            self._shared[number] = stage
        return stage


_hints = cache(get_type_hints)
