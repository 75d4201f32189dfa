"""A city's report: one HTML file that works offline."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.cluster import KMeans

from graphst_jax.city.data.city import City
from graphst_jax.city.results.embeddings import Embeddings
from graphst_jax.city.results.rewiring import Rewiring
from graphst_jax.report.maps import CLUSTER_COLOURS, LINK_COLOURS, SHADES, link_map, region_map
from graphst_jax.report.page import render

_LISTED_REGIONS = 5
_LISTED_CATEGORIES = 3
_UNIT = 2**15 - 1


def city_report(
    city: City,
    found: Embeddings,
    rewired: Rewiring,
    metrics: Sequence[Mapping[str, float]],
    settings: Mapping[str, Any],
) -> str:
    """The page: a map to explore, the augmenter's links, the loss curves, and what went in."""
    embeddings = found.embeddings
    names = city.names or [""] * city.regions
    labels = [f"{name} ({id})" if name else id for id, name in zip(city.ids, names, strict=True)]
    count = min(len(CLUSTER_COLOURS), len(np.unique(embeddings, axis=0)))
    means = KMeans(count, n_init=4, random_state=0).fit(embeddings)
    typical = np.argsort(means.transform(embeddings).min(axis=1))
    clusters = [typical[means.labels_[typical] == cluster] for cluster in range(count)]
    directions = embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True).clip(1e-30)
    pois = np.zeros((city.regions, 0)) if city.pois is None else city.pois
    points = _leading_plane(embeddings) if city.coordinates is None else city.coordinates
    plots = {"map": region_map(city, points, labels, means.labels_)}
    if any(rewired):
        plots["links"] = link_map(city, points, labels, rewired)
    return render(
        "city.html",
        city=city,
        labels=labels,
        fillings=found.fillings,
        clusters=[
            {
                "colour": colour,
                "size": len(rows),
                "typical": [labels[row] for row in rows[:_LISTED_REGIONS]],
                "mix": _mix(pois[rows].sum(axis=0), city.categories),
            }
            for colour, rows in zip(CLUSTER_COLOURS, clusters, strict=False)
        ],
        explorer={
            "ids": city.ids,
            "labels": labels,
            "mixes": [_mix(row, city.categories) for row in pois],
            "directions": base64.b64encode((directions * _UNIT).round().astype("<i2")).decode(),
            "unit": _UNIT,
            "shades": SHADES,
        },
        rewired=rewired._asdict(),
        link_colours=LINK_COLOURS,
        plots=plots,
        metrics=metrics,
        settings=settings,
    )


def _mix(counts: np.ndarray, categories: Sequence[str]) -> str:
    """The commonest categories with their shares."""
    if not counts.any():
        return "no POIs" if len(counts) else ""
    shares = [
        f"{(categories[c] or 'blank') if categories else f'category {c}'} "
        f"{counts[c] / counts.sum():.0%}"
        for c in np.argsort(-counts, stable=True)[:_LISTED_CATEGORIES]
        if counts[c]
    ]
    return f"{counts.sum():,.0f} POIs: {', '.join(shares)}"


def _leading_plane(centred: np.ndarray) -> np.ndarray:
    return centred @ np.linalg.svd(centred, full_matrices=False).Vh[:2].T
