"""Plots as SVG text, a few kilobytes a frame. The style sheet gives each class its color."""

import math
from dataclasses import dataclass
from html import escape
from itertools import pairwise
from typing import Any

import numpy as np
from contourpy import contour_generator
from matplotlib.ticker import MaxNLocator

from shallownet.app.playground.moves import number
from shallownet.arrays import Array

SIZE = np.array([360, 320])
_CORNER, _INSIDE = np.array([44, 8]), np.array([306, 276])  # of the area between the axes
_ORIGIN = _CORNER + _INSIDE * [0, 1]  # its lower left corner
_DOWNWARD = np.array([1, -1])  # pixels count from the top
_FAR = 1e5  # pixels: a diverging run is drawn out to here
_GRID = 48  # cells along each side of a field
_TICKS = MaxNLocator(5, steps=[1, 2, 5, 10])


def tag(name: str, style: str, content: str = "", /, **attributes: Any) -> str:
    """An element. Its content is markup, and an underscore in an attribute is a hyphen."""
    pairs = "".join(
        f' {key.replace("_", "-")}="{f"{value:.1f}" if isinstance(value, float) else value}"'
        for key, value in attributes.items()
    )
    return f'<{name} class="{style}"{pairs}>{content}</{name}>'


def text(x: float, y: float, words: str, style: str = "") -> str:
    return tag("text", style, escape(words), x=x, y=y)


def picture(parts: list[str], description: str, *caption: str) -> str:
    box = f"0 0 {SIZE[0]} {SIZE[1]}"
    svg = tag("svg", "plot", "".join(parts), viewBox=box, role="img", aria_label=description)
    return svg + tag("p", "caption", " ".join(caption))


def key(style: str, words: str) -> str:
    """An entry of a legend."""
    return tag("span", "key", tag("i", style) + escape(words))


@dataclass(frozen=True, eq=False)
class Window:
    """The part of the plane on show, from its lower left corner to its upper right."""

    low: Array
    high: Array

    @classmethod
    def of(cls, x: tuple[float, float], y: tuple[float, float]) -> "Window":
        return cls(*np.array([x, y], float).T)

    @classmethod
    def around(cls, points: Array, square: bool = False, margin: float = 1.25) -> "Window":
        """A `square` window keeps angles true, unless that would flatten the points."""
        low, high = points.min(axis=0), points.max(axis=0)
        size = np.where(high - low > 1e-9 * abs(high) + 1e-100, high - low, 1.0)
        if square and size.max() < 10 * size.min():
            size = (size / _INSIDE).max() * _INSIDE
        return cls((low + high - margin * size) / 2, (low + high + margin * size) / 2)

    def pixels(self, points: Any) -> Array:
        """Where points are drawn. What has overflowed is far away: `fmin` turns NaN to `_FAR`."""
        scale = _INSIDE / (self.high - self.low) * _DOWNWARD
        places = _ORIGIN + (points - self.low) * scale
        return np.asarray(np.fmax(np.fmin(places, _FAR), -_FAR))

    def shares(self, points: Array) -> Array:
        """Across and down the whole picture, from 0 to 1."""
        return np.asarray(self.pixels(points) / SIZE)

    def holds(self, across: float, down: float) -> bool:
        return bool((abs((SIZE * [across, down] - _CORNER) / _INSIDE - 0.5) <= 0.5).all())

    def place(self, across: float, down: float) -> list[float]:
        """The nearest point inside, with no more digits than a pointer can mean."""
        shares = ((SIZE * [across, down] - _CORNER) / _INSIDE).clip(0, 1) * [1, -1] + [0, 1]
        size = self.high - self.low
        pairs = zip((self.low + shares * size).tolist(), size, strict=True)
        return [round(value, 2 - math.floor(math.log10(span))) for value, span in pairs]

    def grid(self, cells: int = _GRID) -> Array:
        """(cells², 2) points, row by row."""
        return np.stack(np.meshgrid(*np.linspace(self.low, self.high, cells).T), -1).reshape(-1, 2)

    def xs(self) -> Array:
        """(n, 1) inputs along which to draw a curve."""
        return np.linspace(self.low[:1], self.high[:1], 150)


class Canvas:
    """With `log`, the vertical coordinate is the logarithm of what the ticks say."""

    def __init__(self, window: Window, x_label: str, y_label: str, log: bool = False) -> None:
        self.window, self.labels, self.log = window, (x_label, y_label), log
        self.parts: list[str] = []

    def _path(self, points: Any) -> str:
        pixels = self.window.pixels(points)
        return "M" + "%.1f,%.1f " * len(pixels) % tuple(pixels.ravel().tolist())

    def line(self, x: Any, y: Any, style: str) -> None:
        self.parts.append(tag("path", f"line {style}", d=self._path(np.column_stack([x, y]))))

    def dots(self, points: Any, style: str, radius: float = 4.5, square: bool = False) -> None:
        """One path for all, which a browser draws far faster than an element each."""
        r, side = radius, 1.8 * radius
        circle = f"m-{r},0a{r},{r} 0 1,0 {2 * r},0a{r},{r} 0 1,0 -{2 * r},0"
        shape = f"m-{side / 2:g},-{side / 2:g}h{side:g}v{side:g}h-{side:g}z" if square else circle
        pixels = self.window.pixels(np.reshape(points, (-1, 2)))
        marks = "".join(f"M{x:.1f},{y:.1f}{shape}" for x, y in pixels.tolist())
        self.parts.append(tag("path", style, d=marks))

    def arrow(self, start: Array, direction: Array, length: float, label: str) -> None:
        """Of this length in pixels."""
        tail = self.window.pixels(start)
        dx, dy = direction / (self.window.high - self.window.low) * _INSIDE * [1, -1]
        angle = math.atan2(dy, dx)
        turn = f"translate({tail[0]:.1f},{tail[1]:.1f}) rotate({math.degrees(angle):.1f})"
        shape = f"M0,0H{length:.1f}m-8,-4l8,4l-8,4"
        x, y = tail + (length + 10) * np.array([math.cos(angle), math.sin(angle)])
        self.parts += [tag("path", "line ink bold", d=shape, transform=turn), text(x, y, label)]

    def _field(self, values: Array) -> Any:
        cells = math.isqrt(len(values))
        x, y = np.linspace(self.window.low, self.window.high, cells).T
        field = np.nan_to_num(values).clip(-1e100, 1e100).reshape(cells, cells)
        return contour_generator(x, y, field, line_type="Separate", fill_type="OuterOffset")

    def contours(self, values: Array, levels: Any, style: str) -> None:
        """Of values on the window's grid."""
        lines = (each for level in self._field(values).multi_lines(levels) for each in level)
        self.parts.append(tag("path", f"line {style}", d="".join(map(self._path, lines))))

    def shade(self, values: Array, levels: Any, style: str) -> None:
        """A coat of color wherever the values pass each level."""
        field = self._field(values)
        for level in levels:
            areas = zip(*field.filled(level, np.inf), strict=True)
            rings = (area[start:end] for area, ends in areas for start, end in pairwise(ends))
            self.parts.append(tag("path", f"shade {style}", d="".join(map(self._path, rings))))

    def label(self, point: Array, words: str) -> None:
        x, y = self.window.pixels(point)
        self.parts.append(text(x, y - 14, words, "halo small"))

    def tile(self, left: float, top: float, side: float) -> str:
        """The area between the axes alone, as a square within another picture."""
        area = {"x": left, "y": top, "width": side, "height": side}
        view = " ".join(map(str, [*_CORNER, *_INSIDE]))
        inside = tag(
            "svg", "tile", "".join(self.parts), viewBox=view, preserveAspectRatio="none", **area
        )
        return inside + tag("rect", "line faint", **area)

    def html(self, *caption: str) -> str:
        (left, top), (width, height), (x_label, y_label) = _CORNER, _INSIDE, self.labels
        low, high, bottom, parts = self.window.low, self.window.high, top + height, []
        for axis in 0, 1:
            ticks = np.asarray(_TICKS.tick_values(low[axis], high[axis]))
            for tick in ticks[(low[axis] <= ticks) & (ticks <= high[axis])]:
                x, y = self.window.pixels([tick, tick])
                if not axis:
                    parts.append(text(x, bottom + 11, number(tick, 6), "tick"))
                elif not self.log or tick == round(tick):
                    words = number(tick, 6).replace("e+", "e")
                    if self.log:
                        words = number(10**tick) if -3 < tick < 4 else f"1e{words}"
                    parts.append(text(left - 4, y, words, "tick end"))
        area = {"x": left, "y": top, "width": width, "height": height}
        inside = tag(
            "svg", "", "".join(self.parts), viewBox=f"{left} {top} {width} {height}", **area
        )
        turned = f"translate(7,{top + height / 2}) rotate(-90)"
        parts += [inside, tag("rect", "line faint", **area)]
        parts += [text(left + width / 2, bottom + 27, x_label, "tick")]
        parts += [tag("text", "tick", escape(y_label), transform=turned)]
        return picture(parts, f"{y_label} against {x_label}", *caption)
