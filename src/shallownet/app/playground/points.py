"""Where a lesson's points come from. A point is (x1, x2, class) with classes ±1, or else (x, d)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from shallownet import logic
from shallownet.arrays import Array
from shallownet.datasets import make_double_moon
from shallownet.errors import InputError
from shallownet.tables.delimited import read_delimited
from shallownet.tables.options import ReadOptions
from shallownet.tables.read import as_frame

Settings = Mapping[str, Any]

MAX_POINTS = 200  # more would crowd the plot, and outgrow a link
MAX_COORDINATE = 1e6
MAX_TEXT = 40_000  # characters in a table or a link

TRUTH_TABLES = {
    "AND": (-1, -1, -1, 1),
    "OR": (-1, 1, 1, 1),
    "NAND": (1, 1, 1, -1),
    "NOR": (1, -1, -1, -1),
    "XOR": (-1, 1, 1, -1),
}


def gate(settings: Settings) -> Array:
    return np.column_stack([logic.input_rows(2), TRUTH_TABLES[settings["gate"]]])


def xor(_: Settings) -> Array:
    return gate({"gate": "XOR"})


def xor_of_bits(_: Settings) -> Array:
    """In the order of the manual's page on backpropagation by hand."""
    return np.array([[1.0, 0, 1], [0, 1, 1], [1, 1, -1], [0, 0, -1]])


def two_bands(settings: Settings) -> Array:
    """Two classes on either side of a slanted line that misses the origin."""
    rng, n = np.random.default_rng(settings["sample"]), settings["size"]
    d = np.resize([1, -1], n)
    along, across = rng.uniform(-1.5, 1.5, n), d * (settings["gap"] / 2 + rng.uniform(0, 0.9, n))
    X = np.column_stack([along, across + 0.5]) @ [[0.8, -0.6], [0.6, 0.8]]
    return np.column_stack([X, d]).round(2)


def moons(settings: Settings) -> Array:
    """Of radius 1 and about the origin, since no rule here scales its inputs."""
    X, d = make_double_moon(settings["size"], settings["gap"], 1, 0.6, settings["sample"])
    return np.column_stack([X - [0.5, -settings["gap"] / 2], d]).round(2)


def line(settings: Settings) -> Array:
    rng, n = np.random.default_rng(settings["sample"]), settings["size"]
    x = rng.permutation(np.linspace(-1.2, 1.2, n)) + settings["offset"]
    return np.column_stack([x, 0.8 * x + 1 + rng.normal(0, settings["noise"], n)]).round(2)


def true_wave(x: Array) -> Array:
    return np.sin(np.pi * x)


def wave(settings: Settings) -> Array:
    """One point in each of n equal parts of [−1, 1], in random order."""
    rng, n = np.random.default_rng(settings["sample"]), settings["size"]
    x = ((rng.permutation(n) + rng.uniform(0.1, 0.9, n)) * 2 / n - 1).round(3)
    return np.column_stack([x, true_wave(x) + rng.normal(0, settings["noise"], n)]).round(3)


def check(points: Array, classes: bool) -> None:
    if not 2 <= len(points) <= MAX_POINTS:
        raise InputError(f"A lesson takes from 2 to {MAX_POINTS} points, not {len(points):,}.")
    if (outside := np.flatnonzero(~(abs(points) <= MAX_COORDINATE).all(axis=1))).size:
        raise InputError(f"Point {outside[0] + 1} has a number beyond ±{MAX_COORDINATE:,.0f}.")
    if classes and not (abs(points[:, -1]) == 1).all():
        raise InputError("A point's class must be 1 or −1.")


def from_table(
    text: str, classes: bool, any_targets: bool = False, standardize: bool = False
) -> tuple[Array, bool]:
    """The points in pasted cells, and whether their third column holds targets as typed.

    Otherwise it holds two classes, and the one that sorts last is +1.
    """
    if len(text) > MAX_TEXT:
        raise InputError(f"The table is too long: a lesson takes up to {MAX_POINTS} points.")
    options = ReadOptions.of()
    table = as_frame(read_delimited(text.encode(errors="replace"), options), options)
    if table.shape[1] != 2 + classes:
        last = "d" if any_targets else "the class"
        wanted = f"3 columns: x1, x2 and {last}" if classes else "2 columns: x and d"
        raise InputError(f"This lesson needs {wanted}. The table has {table.shape[1]}.")
    if (gaps := np.flatnonzero(table.isna().any(axis=1))).size:
        raise InputError(f"Point {gaps[0] + 1} has an empty cell.")
    for name in table.columns[:2]:
        if not pd.api.types.is_numeric_dtype(table[name]):
            raise InputError(f"The column {name!r} must hold numbers.")
    points = table.iloc[:, :2].to_numpy(float)
    if standardize:
        spread = points.std(axis=0)
        points = ((points - points.mean(axis=0)) / np.where(spread > 0, spread, 1)).round(4)
    if not classes:
        return np.asarray(points), False
    return _with_third_column(points, table.iloc[:, 2], any_targets)


def _with_third_column(points: Array, column: pd.Series, any_targets: bool) -> tuple[Array, bool]:
    if pd.api.types.is_any_real_numeric_dtype(column):
        d = column.to_numpy(float)
        if any_targets:
            return np.column_stack([points, d]), True
        if (fractions := np.flatnonzero(d != d.round())).size:
            raise InputError(
                f"Point {fractions[0] + 1} has the class {d[fractions[0]]:g}, and a class is a "
                "whole number or a word. The XOR and Backpropagation lessons take any target."
            )
    codes, labels = pd.factorize(column, sort=True)
    if len(labels) != 2:
        numbers = "numbers, or " if any_targets else ""
        raise InputError(f"The last column must hold {numbers}2 classes, not {len(labels)}.")
    return np.column_stack([points, 2 * codes - 1]), False


def as_table(points: Array, heading: str) -> str:
    return "\n".join([heading, *(", ".join(map(shortest, row)) for row in points)])


def shortest(value: float) -> str:
    """The shortest text that reads back as the same number."""
    return repr(float(value)).removesuffix(".0").replace("e+", "e")
