"""Charts, drawn by ECharts. A point is [x, y, data row], so that a click can find its row."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pandas as pd
from nicegui import events, ui

from shallownet.app.records import FITTED, HELD, LEFT_OUT, SET_ASIDE, UNUSED
from shallownet.arrays import Array

Options = dict[str, Any]

# Readable on a light and on a dark page. Text and rules take the page's own colors.
_BLUE, _ORANGE, _RED, _GRAY = "#2a8ac6", "#e2711d", "#d6402f", "#8a949e"
_TEXT, _RULE = "var(--gray)", "var(--rule)"
#: The color and symbol of each kind of point. Any other kind is drawn as held-out rows are.
_LOOKS = {
    HELD: (_BLUE, "circle"),
    FITTED: (_GRAY, "circle"),
    SET_ASIDE: (_RED, "triangle"),
    LEFT_OUT: ("#cc79a7", "rect"),
    UNUSED: ("#009e73", "roundRect"),
    "measured": (_GRAY, "circle"),
}
MOST_POINTS = 5000  # in view at once; a browser draws more only slowly
_CELLS_A_SIDE = 70  # of a crowded view, one point is drawn in each cell of such a grid
_CROWDED = 200  # points; from here on they are small
_MOST_NUMBERED_CLASSES = 12
_LONGEST_LABEL = 20  # characters of a category's name


def chart(options: Options, titles: tuple[str, str], about: str) -> ui.echart:
    """The axes' titles are text of the page, which wraps where a chart would clip it."""
    shared = {
        "animation": False,
        "useUTC": True,
        "textStyle": {"color": _TEXT, "fontFamily": "system-ui, sans-serif"},
        "grid": {"left": 4, "right": 14, "top": 34, "bottom": 4},
    }
    with ui.element("figure"):
        ui.label(f"↑ {titles[1]}").classes("axis-title")
        made = ui.echart(shared | options, renderer="svg").props('role="img"')
        made.props["aria-label"] = about
        ui.label(f"{titles[0]} →").classes("axis-title across")
        ui.label(about).classes("aside")
    return made


class Scatter:
    """Points that can be zoomed and clicked. Where too many are in view, those that stand alone
    are all drawn, and zooming in brings back the others.

    Args:
        points: the columns x, y and kind, indexed by data row from 0. x may hold dates or labels.
        titles: of the two axes.
        about: the caption.
        lines: indexed by x. The first column is a curve, and any others are its limits.
        guide: a line to compare with: "diagonal" or "zero".
        clicked: is given a point's data row, counted from 1.
    """

    def __init__(
        self,
        points: pd.DataFrame,
        titles: tuple[str, str],
        about: str,
        lines: pd.DataFrame | None = None,
        guide: str = "",
        clicked: Callable[[int], Any] | None = None,
    ) -> None:
        x, across = _positions(points["x"])
        points = points.assign(x=x, y=points["y"].astype(float), row=points.index + 1)
        self._points = points[np.isfinite(points[["x", "y"]]).all(axis=1)]
        self._lines = pd.DataFrame() if lines is None else lines
        self._guide, self._window = guide, list[list[float]]()
        self._marked: Collection[int] = ()
        present = list(self._points["kind"].unique())
        self._kinds = sorted(present, key=lambda kind: [*_LOOKS, kind].index(kind))
        if len(self._points) > MOST_POINTS:
            about += " Of points that overlap, more appear as you zoom in."
        zoom = {"filterMode": "none", "title": {"zoom": "Drag to zoom", "back": "Zoom out"}}
        options = {
            "xAxis": across,
            "yAxis": _axis(),
            "toolbox": {"top": 0, "right": 4, "padding": 6, "feature": {"dataZoom": zoom}}
            | {"iconStyle": {"borderColor": _BLUE, "borderWidth": 1.5}},
            "legend": {"show": len(present) > 1, "data": self._kinds, "type": "scroll"}
            | {"top": 0, "left": 0, "right": 70, "itemWidth": 10, "itemHeight": 10}
            | {"textStyle": {"color": _TEXT}},
            "tooltip": {
                "show": clicked is not None,
                "confine": True,
                ":formatter": "(point) => `Row ${point.value[2]}`",
            },
            "series": self._series(),
        }
        self._chart = chart(options, titles, about)
        if len(self._points) > MOST_POINTS or len(self._lines) > MOST_POINTS:
            self._chart.on("chart:datazoom", self._zoomed, ["batch"])
        if clicked is not None:
            self._chart.on_point_click(lambda event: clicked(int(event.value[2])))

    def mark(self, rows: Collection[int]) -> None:
        self._marked = rows
        self._chart.options["series"] = self._series()
        self._chart.update()

    def _zoomed(self, event: events.GenericEventArguments) -> None:
        ranges = event.args.get("batch") or []
        self._window = [[r["startValue"], r["endValue"]] for r in ranges if "startValue" in r]
        self.mark(self._marked)

    def _series(self) -> list[Options]:
        everything = self._points
        drawn, lines = thinned(everything), _strided(self._lines)
        if len(self._window) == 2:
            inside = everything["x"].between(*self._window[0])
            inside &= everything["y"].between(*self._window[1])
            drawn = everything.loc[drawn.index.union(thinned(everything[inside]).index)]
            if len(self._lines) > MOST_POINTS:
                near = self._lines[self._lines.index.to_series().between(*self._window[0])]
                lines = self._lines.loc[lines.index.union(_strided(near).index)]
        series = [_line(self._guide_ends(), _GRAY)] if self._guide else []
        for j, (_, values) in enumerate(lines.items()):
            pairs = [[x, y if np.isfinite(y) else None] for x, y in values.astype(float).items()]
            series.append(_line(pairs, _BLUE, is_limit=j > 0))
        for kind in self._kinds:
            color, symbol = _LOOKS.get(kind, _LOOKS[HELD])
            size = 5 if len(everything) > _CROWDED and symbol == "circle" else 9
            own = _dots(drawn[drawn["kind"] == kind], color, symbol, size)
            series.append(own | {"name": kind, "z": 2 if kind == FITTED else 3})
        marked = thinned(everything[everything["row"].isin(self._marked)])
        ring = {"color": "transparent", "borderColor": _ORANGE, "borderWidth": 2, "opacity": 1}
        rings = _dots(marked, _ORANGE, "circle", 13) | {"itemStyle": ring, "z": 5, "silent": True}
        return [*series, rings]

    def _guide_ends(self) -> list[list[float]]:
        in_fit = self._points[self._points["kind"].isin([HELD, FITTED])]
        ends = in_fit["x"].agg(["min", "max"]).dropna().tolist()
        return [[x, x if self._guide == "diagonal" else 0] for x in ends]


def thinned(points: pd.DataFrame) -> pd.DataFrame:
    """All of a few points. Of many, one of each kind in each cell of a grid, and a sample."""
    if len(points) <= MOST_POINTS:
        return points
    places = points[["x", "y"]] / 2  # so that no difference overflows
    spans = (places.max() - places.min()).replace(0, 1)
    cells = ((places - places.min()) / spans * _CELLS_A_SIDE).round().assign(kind=points["kind"])
    sample = points.sample(MOST_POINTS // 2, random_state=0)
    return points[~cells.duplicated() | points.index.isin(sample.index)]


def confusion(counts: pd.DataFrame) -> Options:
    """A cell is [column, row, count, share of the actual class]."""
    shares = counts.div(counts.sum(axis=1), axis=0).to_numpy()
    cells = [[j, i, int(n), shares[i, j]] for (i, j), n in np.ndenumerate(counts.to_numpy()) if n]
    label = {"show": len(counts) <= _MOST_NUMBERED_CLASSES, "formatter": "{@[2]}", "color": "#111"}
    return {
        "xAxis": _categories(list(counts.columns)),
        "yAxis": _categories(list(counts.index)) | {"inverse": True},
        "visualMap": {"show": False, "min": 0, "max": 1, "color": ["#56b4e9", "#e3f1fa"]},
        "series": [{"type": "heatmap", "data": cells, "label": label, "progressive": 0}],
    }


def histogram(counts: list[int]) -> str:
    """A small SVG picture, made of numbers alone."""
    top = max([1, *counts])
    path = "".join(
        f"M{i} 20v{-max(20 * n / top, 0.6):.2f}h.86V20z" for i, n in enumerate(counts) if n
    )
    box = f'viewBox="0 0 {max(len(counts), 6)} 20" preserveAspectRatio="none"'
    return f'<svg {box} aria-hidden="true"><path d="{path}"/></svg>'


def _positions(x: pd.Series) -> tuple[Array | pd.Series, Options]:
    """A column as numbers, and the axis that labels them."""
    if x.dtype.kind == "M":
        x = x.dt.tz_localize(None)
        axis = _axis() | {"type": "time", "axisLabel": {"color": _TEXT, "hideOverlap": True}}
        return (x - pd.Timestamp(0)).dt.total_seconds() * 1000, axis
    if x.dtype.kind == "m":
        return x.dt.total_seconds(), _axis()
    if x.dtype.kind in "iuf":
        return x.astype(float), _axis()
    codes, labels = pd.factorize(x.map(str, na_action="ignore"), sort=True)
    axis = _categories(list(labels)) | {"jitter": 24} if len(labels) <= MOST_POINTS else _axis()
    return np.where(codes < 0, np.nan, codes), axis


def _strided(lines: pd.DataFrame) -> pd.DataFrame:
    return lines.iloc[:: 1 + len(lines) // (MOST_POINTS + 1)]


def _dots(points: pd.DataFrame, color: str, symbol: str, size: int) -> Options:
    return {
        "type": "scatter",
        "data": [list(point) for point in points[["x", "y", "row"]].itertuples(index=False)],
        "symbol": symbol,
        "symbolSize": size,
        "itemStyle": {"color": color, "opacity": 0.65 if symbol == "circle" else 1},
        "progressive": 0,
    }


def _line(points: list[Any], color: str, is_limit: bool = False) -> Options:
    style = {"width": 1, "type": "dashed"} if is_limit else {"width": 1.5}
    return {
        "type": "line",
        "data": points,
        "symbol": "none",
        "color": color,
        "z": 4,
        "lineStyle": style,
        "silent": True,
    }


def _axis() -> Options:
    return {
        "type": "value",
        "scale": True,
        "axisLine": {"show": False},
        "axisTick": {"show": False},
        "axisLabel": {"color": _TEXT, "hideOverlap": True, ":formatter": "tickText"},
        "splitLine": {"lineStyle": {"color": _RULE}},
    }


def _categories(names: list[Any]) -> Options:
    return {
        "type": "category",
        "data": [_shortened(str(name)) for name in names],
        "axisLine": {"lineStyle": {"color": _RULE}},
        "axisLabel": {"color": _TEXT},
    }


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_LABEL else f"{name[: _LONGEST_LABEL - 1]}…"
