"""A city's report: one HTML file that works offline."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any

import jinja2
import numpy as np
import shapely
from matplotlib import colormaps
from matplotlib.collections import PatchCollection
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from sklearn.cluster import KMeans

from graphst_jax.city.city import City

_CLUSTERS = 6
_LISTED_IDS = 12


def city_report(
    city: City,
    embeddings: np.ndarray,
    metrics: Sequence[Mapping[str, float]],
    settings: Mapping[str, Any],
) -> str:
    """The page: regions coloured by cluster, the loss curves, and what went in."""
    count = min(_CLUSTERS, len(np.unique(embeddings, axis=0)))
    labels = KMeans(count, n_init=4, random_state=0).fit_predict(embeddings)
    colours = colormaps["tab10"](np.arange(count))
    clusters = [
        {
            "colour": "#" + bytes((255 * colours[cluster, :3]).astype(np.uint8)).hex(),
            "ids": np.array(city.ids)[labels == cluster].tolist(),
        }
        for cluster in range(count)
    ]
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True)
    return environment.get_template("city.html").render(
        city=city,
        map=_png(_map(city, embeddings, colours[labels])),
        curves=_png(_curves(metrics)) if metrics else None,
        clusters=clusters,
        listed=_LISTED_IDS,
        settings=settings,
    )


def _map(city: City, embeddings: np.ndarray, colours: np.ndarray) -> Figure:
    figure = Figure(figsize=(6, 6), layout="constrained")
    axes = figure.subplots()
    if city.polygons is not None:
        shapes = [
            PathPatch(_outline(polygon)) for polygon in shapely.orient_polygons(city.polygons)
        ]
        axes.add_collection(PatchCollection(shapes, facecolor=colours, edgecolor="white", lw=0.4))
        axes.autoscale_view()
    else:
        x, y = (_leading_plane(embeddings) if city.coordinates is None else city.coordinates).T
        axes.scatter(x, y, c=colours)
    axes.set_aspect("equal")
    axes.set_axis_off()
    return figure


def _leading_plane(centred: np.ndarray) -> np.ndarray:
    return centred @ np.linalg.svd(centred, full_matrices=False).Vh[:2].T


def _outline(polygon: shapely.Geometry) -> Path:
    rings = shapely.get_rings(shapely.get_parts(polygon))
    return Path.make_compound_path(*(Path(shapely.get_coordinates(r), closed=True) for r in rings))


def _curves(metrics: Sequence[Mapping[str, float]]) -> Figure:
    names = [name for name in metrics[0] if name != "step"]
    rows = -(-len(names) // 3)
    figure = Figure(figsize=(10, 2.3 * rows), layout="constrained")
    for position, name in enumerate(names, 1):
        axes = figure.add_subplot(rows, 3, position)
        axes.plot([line["step"] for line in metrics], [line[name] for line in metrics], lw=1)
        axes.set_title(name, parse_math=False)
        axes.set_xlabel("step")
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _png(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=130)
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
