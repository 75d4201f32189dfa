"""A city's report: one HTML file that works offline."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import shapely
from matplotlib import colormaps
from matplotlib.collections import PatchCollection
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from sklearn.cluster import KMeans

from graphst_jax.city.city import City
from graphst_jax.city.embeddings import Embeddings
from graphst_jax.report.page import png, render

_CLUSTERS = 6
_LISTED_IDS = 12


def city_report(
    city: City,
    found: Embeddings,
    metrics: Sequence[Mapping[str, float]],
    settings: Mapping[str, Any],
) -> str:
    """The page: regions coloured by cluster, the loss curves, and what went in."""
    embeddings = found.embeddings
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
    return render(
        "city.html",
        city=city,
        fillings=found.fillings,
        map=png(_map(city, embeddings, colours[labels])),
        metrics=metrics,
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
