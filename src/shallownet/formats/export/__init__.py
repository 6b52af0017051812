"""Exporters. Stages are lowered once to a few primitives, and each format translates those."""

import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from shallownet.errors import InputError, notice
from shallownet.files import PathLike, atomic_writer, check_output
from shallownet.formats.export.accuracy import checked
from shallownet.formats.export.c import c_sources
from shallownet.formats.export.equations import equation
from shallownet.formats.export.interface import HEADLINE, HOLDS_ROWS
from shallownet.formats.export.m_file import m_source
from shallownet.formats.export.python import python_source
from shallownet.formats.export.single import footprint, single_precision_error
from shallownet.formats.export.stateful import stateful_contents, stateful_paths
from shallownet.functions import Model, as_model

__all__ = ["SUFFIXES", "equation", "export", "footprint", "single_precision_error"]

SUFFIXES = (".c", ".onnx", ".xlsx", ".py", ".m")


def export(
    model: Any,
    path: PathLike,
    *,
    interval: float | None = None,
    flags: bool | None = None,
    gradient: bool = False,
    single: bool = False,
    name: str | None = None,
    overwrite: bool = False,
    check_on: Any = None,
) -> None:
    """Write a model as a file that predicts without shallownet, in the user's units.

    The file's arithmetic is tried first. If it would be wrong by more than a fifth of the model's
    own error, and more than 1e-4 of the output's spread, nothing is written: `InputError` says
    what to do instead.

    Args:
        model: a Study, a fitted estimator or a Model.
        path: its suffix picks the format: .c, .onnx, .xlsx, .py, or .m for MATLAB and Octave.
            A .c file gets a header beside it.
        interval: a level such as 0.95. Also give the limits of `predict_interval`, and flags for
            inputs that are out of range or missing. A workbook has them at 0.95 by default.
        flags: give those flags without limits. A classifier has them by default, except in ONNX,
            whose outputs they would add to, and in C if it was fitted with `max_bytes`.
        gradient: C only. Also write `NAME_gradient`.
        single: C and ONNX. Compute in `float`, and report the error that this brings as a warning.
        name: C only. The prefix of the functions, by default the file's stem.
        overwrite: replace a file even if it is no earlier export.
        check_on: rows to try it on beside random ones, as `predict` takes them. By default a
            Study's training rows, or else rows near the model's examples.
    """
    rows = getattr(model, "training_inputs", None) if check_on is None else check_on
    settings = interval, gradient, single, name, overwrite
    write_export(as_model(model), Path(path), *settings, rows, flags)


def write_export(
    model: Model,
    path: Path,
    level: float | None,
    gradient: bool,
    single: bool,
    name: str | None,
    overwrite: bool,
    check_on: Any,
    flags: bool | None = None,
) -> str:
    """`export`, which returns what it wrote in a sentence or two."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(
            f"Can't tell a format from {path.name!r}. "
            f"End the name with one of {', '.join(SUFFIXES)}."
        )
    if suffix != ".c" and (gradient or name is not None):
        raise InputError(f"gradient and name are options for .c files, not for {suffix}.")
    if single and suffix not in (".c", ".onnx"):
        raise InputError(f"single is one of the options for .c and .onnx files, not for {suffix}.")
    paths = [path, path.with_suffix(".h")] if suffix == ".c" else stateful_paths(model, path)
    for each in paths:
        check_output(each, "export", _is_export, overwrite)
    if model.dynamics is not None:
        if level is not None or gradient:
            raise InputError("A dynamic model is exported without intervals or a gradient.")
        if flags:
            raise InputError("A dynamic model is exported without flags.")
        stem = path.stem if name is None else name
        _write(paths, stateful_contents(model, suffix, stem, single))
        return f"Wrote {' and '.join(map(str, paths))}, with init, step and observe."
    rows = None if check_on is None else model.matrix(check_on)
    flags = _with_flags(model, suffix, level, flags)
    if single:  # a code that no float holds arrives as infinity, and is refused as that
        codes = tuple(repr(code) for code in model.missing_codes if abs(code) < 3e38)
        model = replace(model, missing=codes)
    rounding, remark = checked(model, level, single, rows), ""
    contents: list[str | bytes]
    if suffix == ".c":
        prefix = path.stem if name is None else name
        source, header, remark = c_sources(model, prefix, gradient, level, flags, rounding)
        contents = [source, header]
    elif suffix == ".py":
        contents = [python_source(model, level, flags)]
    elif suffix == ".m":
        contents = [m_source(model, path.stem, level, flags)]
    elif suffix == ".onnx":  # these two libraries are slow to import
        from shallownet.formats.export.onnx_graph import onnx_bytes

        contents = [onnx_bytes(model, level, flags, rounding)]
    else:
        from shallownet.formats.export.workbook import workbook_bytes

        contents = [workbook_bytes(model, level, flags)]
    _write(paths, contents)
    for message in filter(None, [rounding, HOLDS_ROWS if model.holds_rows else None]):
        notice(message)
    return f"Wrote {' and '.join(map(str, paths))}. {remark}".rstrip()


def _with_flags(model: Model, suffix: str, level: float | None, asked: bool | None) -> bool:
    if level is not None and model.classes is not None:
        raise InputError(
            "A classifier has no intervals, only probabilities. For its flags, use --flags."
        )
    if level is not None and asked is False:
        raise InputError("Limits come with their flags, so --no-flags doesn't go with --interval.")
    if level is not None or asked is not None:
        return level is not None or bool(asked)
    has_budget = suffix == ".c" and "max_bytes" in (model.recipe or {})
    return model.classes is not None and suffix != ".onnx" and not has_budget


def _write(paths: list[Path], contents: list[str | bytes]) -> None:
    for each, content in zip(paths, contents, strict=True):
        with atomic_writer(each) as file:
            file.write(content.encode() if isinstance(content, str) else content)


def _is_export(path: Path) -> bool:
    """Every export opens with the headline. A workbook has it among its strings."""
    try:
        is_workbook = path.suffix.lower() == ".xlsx"
        text = zipfile.Path(path, "xl/sharedStrings.xml") if is_workbook else path
        with text.open("rb") as file:
            return HEADLINE.encode() in file.read(1 << 24 if is_workbook else 512)
    except (KeyError, FileNotFoundError, zipfile.BadZipFile):
        return False
