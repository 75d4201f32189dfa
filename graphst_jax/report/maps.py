"""A city's regions as Bokeh plots: polygons if it has them, and else points."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from bokeh import models, palettes, plotting

from graphst_jax.city.data.city import City
from graphst_jax.city.results.rewiring import Rewiring

CLUSTER_COLOURS = ("#4e79a7", "#f28e2b", "#59a14f", "#e15759", "#b07aa1", "#edc948")
LINK_COLOURS = {"strengthened": "#1b7f5c", "weakened": "#d1344b"}
SHADES = palettes.interp_palette(("#b8703a", "#f7f5f0", "#6aa8d6", "#0b3470"), 61)

_DETAIL = 1 / 3000  # of the city's extent
_THIN_BORDERS = 2000


def region_map(
    city: City, points: np.ndarray, labels: Sequence[str], clusters: np.ndarray
) -> plotting.figure:
    """Coloured by cluster. The page's script finds its data by the name `regions`."""
    colours = np.array(CLUSTER_COLOURS)[clusters].tolist()
    source = models.ColumnDataSource({"label": labels, "colour": colours}, name="regions")
    figure = _canvas("tap")
    regions = _draw(figure, source, city, points, "colour")
    regions.nonselection_glyph = None
    regions.selection_glyph = regions.glyph.clone(line_color="black", line_width=2.5)
    figure.add_tools(models.HoverTool(tooltips=[("", "@label")], visible=False))
    return figure


def link_map(
    city: City, points: np.ndarray, labels: Sequence[str], rewired: Rewiring
) -> plotting.figure:
    figure = _canvas()
    # Polygons once more would double a large page for a mere backdrop.
    shown = city if city.regions <= _THIN_BORDERS else None
    _draw(figure, models.ColumnDataSource(), shown, points, "#e4e2dc")
    for kind, links in rewired._asdict().items():
        ends = points[np.array([link[:2] for link in links], int).reshape(-1, 2)]
        data = {"xs": ends[..., 0].tolist(), "ys": ends[..., 1].tolist()}
        data["label"] = [f"{labels[link.first]} – {labels[link.second]}" for link in links]
        lines = figure.multi_line("xs", "ys", source=data, color=LINK_COLOURS[kind], line_width=2.5)
        figure.scatter(ends[..., 0].ravel(), ends[..., 1].ravel(), color=LINK_COLOURS[kind], size=5)
        hover = models.HoverTool(tooltips=[(kind, "@label")], renderers=[lines], visible=False)
        figure.add_tools(hover)
    return figure


def _canvas(*tools: str) -> plotting.figure:
    figure = plotting.figure(
        height=560,
        sizing_mode="stretch_width",
        match_aspect=True,
        x_axis_location=None,
        y_axis_location=None,
        outline_line_color=None,
        tools=["pan", models.WheelZoomTool(), "reset", *tools],
    )
    figure.grid.visible = False
    figure.toolbar.logo = None
    return figure


def _draw(
    figure: plotting.figure, source: Any, city: City | None, points: np.ndarray, fill: str
) -> Any:
    style: dict[str, Any] = {"source": source, "fill_color": fill, "line_color": "white"}
    if city is None or city.polygons is None:
        source.data.update(x=points[:, 0], y=points[:, 1])
        return figure.scatter("x", "y", size=max(3, min(14, 150 / len(points) ** 0.5)), **style)
    xs, ys = _outlines(city.polygons)
    source.data.update(xs=xs, ys=ys)
    width = 0.7 if city.regions <= _THIN_BORDERS else 0.1
    return figure.multi_polygons("xs", "ys", line_width=width, **style)


def _outlines(polygons: np.ndarray) -> list[list[Any]]:
    """Whole-number x and y by region, part and ring, with no more detail than a screen shows."""
    corners = shapely.total_bounds(polygons).reshape(2, 2)
    tolerance = _DETAIL * np.ptp(corners, axis=0).max() / max(1, len(polygons) / 1000) ** 0.5
    _, coordinates, offsets = shapely.to_ragged_array(shapely.simplify(polygons, tolerance))
    if len(offsets) == 2:  # no region has several parts
        offsets = (*offsets, np.arange(len(polygons) + 1))
    axes = coordinates.round().astype(int).T.tolist()
    for starts in (level.tolist() for level in offsets):
        axes = [[axis[a:b] for a, b in itertools.pairwise(starts)] for axis in axes]
    return axes
