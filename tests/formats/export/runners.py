"""Run exports in the real programs, many models to a process.

Each runner takes {name: (model, x)}, where x holds categories as codes, and gives {name: Result}.
"""

import ctypes
import runpy
import subprocess
from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime
import openpyxl

import shallownet as sn

LEVEL = 0.9
NOTES = {"outside the training range": 1, "new category": 1, "missing": 2, "missing code": 4}
NOTES["far from the data"] = 16
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Wshadow", "-Wdouble-promotion", "-Werror"]


class Result(NamedTuple):
    y: np.ndarray
    labels: list | None = None
    gradient: np.ndarray | None = None
    limits: np.ndarray | None = None
    flags: list | None = None


def level_of(model):
    return None if model.uncertainty is None else LEVEL


def as_typed(model, x):
    """Rows as a user gives them: categories as text, and None where a value is missing."""

    def typed(value, each):
        if np.isnan(value):
            return None
        return dict(enumerate(each.categories)).get(value, "unseen") if each.categories else value

    return [list(map(typed, row, model.inputs)) for row in x.tolist()]


def run_c(cases, folder, program, single=False):
    for name, (model, _) in cases.items():
        options = {"gradient": model.function.smooth, "interval": level_of(model)}
        sn.export(model, folder / f"{name}.c", single=single, **options)
    (folder / "all.c").write_text("".join(f'#include "{n}.{e}"\n' for n in cases for e in "hc"))
    command = [program("gcc"), "-std=c99", *STRICT, "-shared", "-fPIC", "all.c", "-lm", "-oall.so"]
    subprocess.run(command, cwd=folder, check=True)
    subprocess.run([program("g++"), *STRICT, "-fsyntax-only", "all.c"], cwd=folder, check=True)
    library, kind = ctypes.CDLL(str(folder / "all.so")), np.float32 if single else np.float64
    results = {}
    for name, (model, x) in cases.items():
        x, k = np.ascontiguousarray(x, kind), model.function.n_outputs
        y, gradient = np.empty((len(x), k), kind), np.empty((len(x), k, x.shape[1]), kind)
        for i, row in enumerate(x):
            library[f"{name}_predict"](row.ctypes, y[i].ctypes)
            if model.function.smooth:
                library[f"{name}_gradient"](row.ctypes, gradient[i].ctypes)
        labels = limits = flags = None
        if level_of(model):
            three, function = np.empty((len(x), 3, k), kind), library[f"{name}_predict_interval"]
            flags = [function(x[i].ctypes, *(e.ctypes for e in three[i])) for i in range(len(x))]
            np.testing.assert_array_equal(three[:, 0], y)
            limits = three[:, 1:].reshape(len(x), -1)
        if model.classes is not None:
            label = library[f"{name}_label"]
            label.restype = ctypes.c_char_p
            labels = [label(library[f"{name}_classify"](row.ctypes)).decode() for row in x]
        results[name] = Result(
            y, labels, gradient if model.function.smooth else None, limits, flags
        )
    return results


def run_onnx(cases, folder, program, single=False):
    results = {}
    for name, (model, x) in cases.items():
        path = folder / f"{name}.onnx"
        sn.export(model, path, interval=level_of(model), single=single)
        onnx.checker.check_model(path, full_check=True)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        rows = {"x": x.astype(np.float32) if single else x}
        results[name] = onnx_result(*onnxruntime.InferenceSession(path, options).run(None, rows))
    return results


def onnx_result(y, *rest):
    if len(rest) == 3:
        return Result(y, limits=np.hstack(rest[:2]), flags=rest[2].tolist())
    return Result(y, rest[0].tolist() if rest else None)


def run_python(cases, folder, program):
    results = {}
    for name, (model, x) in cases.items():
        sn.export(model, folder / f"{name}.py", interval=level_of(model))
        module = runpy.run_path(str(folder / f"{name}.py"))
        outputs = module.get("scores", module.get("predict_proba", module["predict"]))
        y, labels = np.full((len(x), model.function.n_outputs), np.nan), [""] * len(x)
        limits = np.hstack([y, y]) if level_of(model) else None
        for i, row in enumerate(as_typed(model, x)):
            try:
                y[i], labels[i] = outputs([row])[0], module["predict"]([row]).tolist()[0]
                if limits is not None:
                    limits[i] = np.ravel(module["predict_interval"]([row]))
            except ValueError as error:
                assert "Column" in str(error)
        flags = None if limits is None else module["flags"](as_typed(model, x)).tolist()
        results[name] = Result(y, None if model.classes is None else labels, None, limits, flags)
    return results


def run_octave(cases, folder, program):
    script = []
    for name, (model, x) in cases.items():
        sn.export(model, folder / f"{name}.m", interval=level_of(model))
        x.tofile(folder / f"{name}.x")
        script.append(f"f = fopen('{name}.x'); x = fread(f, [{x.shape[1]} Inf], 'double')';")
        script.append(f"fclose(f); {'y' if model.classes is None else '[y, label]'} = {name}(x);")
        script.append(f"assert(isreal(y)); save -ascii -double {name}.y y")
        if level_of(model):
            script.append(f"[~, a, b, c] = {name}(x); z = [a b c]; save -ascii -double {name}.z z")
        if model.classes is not None:
            script.append("if ~iscell(label), label = cellstr(num2str(label, '%g')); end")
            script.append(f"f = fopen('{name}.labels', 'w'); label = strjoin(label', char(1));")
            script.append("fwrite(f, label); fclose(f);")
    (folder / "driver.m").write_text("\n".join(script))
    command = [program("octave"), "--no-gui", "--norc", "driver.m"]
    finished = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    results = {}
    for name, (model, _) in cases.items():
        result = Result(np.loadtxt(folder / f"{name}.y", ndmin=2))
        if model.classes is not None:
            labels = (folder / f"{name}.labels").read_text(encoding="utf-8").split("\x01")
            result = result._replace(labels=labels)
        if level_of(model):
            z = np.loadtxt(folder / f"{name}.z", ndmin=2)
            result = result._replace(limits=z[:, :-1], flags=z[:, -1].tolist())
        results[name] = result
    return results


def recalculated(paths, folder, program):
    """The Predict sheets, after LibreOffice has computed every formula."""
    profile = f"-env:UserInstallation={(folder.parent / 'office-profile').as_uri()}"
    command = [program("soffice"), profile, "--headless", "--convert-to", "xlsx", "--outdir"]
    subprocess.run([*command, folder / "done", *paths], check=True, capture_output=True)
    books = (openpyxl.load_workbook(folder / "done" / path.name, data_only=True) for path in paths)
    return [list(book["Predict"].values) for book in books]


def type_in(path, rows):
    """Replace the inputs, and drop the stored results and the unused rows."""
    book = openpyxl.load_workbook(path)
    sheet = book["Predict"]
    for i, row in enumerate(rows, 2):
        for j, value in enumerate(row, 1):
            cell = sheet.cell(i, j)
            cell.value = repr(value) if isinstance(value, float) else value
            if value is not None:  # openpyxl would round numbers, and take "=1+1" for a formula
                cell.data_type = "n" if isinstance(value, float) else "s"
    sheet.delete_rows(len(rows) + 3, sheet.max_row)
    book.save(path)


def sheet_result(model, rows):
    first = len(model.inputs) + (model.classes is not None)
    k = model.function.n_outputs
    last = first + (3 * k if level_of(model) else k)
    y = np.array(
        [[np.nan if str(c)[0] == "#" else c for c in row[first:last]] for row in rows], float
    )
    if level_of(model):
        notes = [(row[last] or "").split("; ") for row in rows]
        flags = [sum({NOTES.get(each, 8 * bool(each)) for each in note}) for note in notes]
        return Result(y[:, :k], limits=y[:, k:], flags=flags)
    labels = ["" if row[first - 1] == "#N/A" else row[first - 1] for row in rows]
    return Result(y, None if model.classes is None else labels)


def run_excel(cases, folder, program):
    paths = [folder / f"{name}.xlsx" for name in cases]
    for path, (model, x) in zip(paths, cases.values(), strict=True):
        sn.export(model, path, interval=level_of(model))
        type_in(path, as_typed(model, x))
    sheets = recalculated(paths, folder, program)
    return {
        name: sheet_result(model, sheet[1 : len(x) + 1])
        for (name, (model, x)), sheet in zip(cases.items(), sheets, strict=True)
    }


RUNNERS = {
    "c": run_c,
    "onnx": run_onnx,
    "python": run_python,
    "octave": run_octave,
    "excel": run_excel,
}


def expected(model, x):
    """The model's own answers, row by row: NaN and no label where it refuses the row."""
    y, labels = np.full((len(x), model.function.n_outputs), np.nan), [""] * len(x)
    limits = np.hstack([y, y]) if level_of(model) else None
    for i, row in enumerate(as_typed(model, x)):
        try:
            with np.errstate(all="ignore"):
                y[i], labels[i] = model.function(model.matrix([row])), model.predict([row])[0]
                if limits is not None:
                    limits[i] = np.ravel(model.predict_interval([row], LEVEL))
        except sn.InputError:
            continue
    return Result(y, None if model.classes is None else labels, limits=limits)


def assert_matches(result, model, x, tolerance=1e-9):
    """Within 1e-9 of each output's spread, with the same labels, and NaN in the same places."""
    wanted = expected(model, x)
    assert result.y.shape == wanted.y.shape
    pairs = [*zip(result.y.T, wanted.y.T, strict=True)]
    if wanted.limits is not None:
        pairs += zip(result.limits.T, wanted.limits.T, strict=True)
    for i, (found, column) in enumerate(pairs):
        allowed = tolerance * np.nanstd(column / (size := np.nanmax(abs(column)) or 1)) * size
        np.testing.assert_allclose(found, column, 4e-6 * tolerance, allowed, err_msg=f"y[{i}]")
    if wanted.labels is not None:
        assert list(map(_label_text, result.labels)) == list(map(_label_text, wanted.labels))


def _label_text(label):
    return str(label).removesuffix(".0").replace("nan", "").replace("NaN", "")
