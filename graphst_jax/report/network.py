"""A recovered graph's report: one HTML file that works offline."""

import collections
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from graphst_jax.recovery.result import Recovered
from graphst_jax.report.drawing import COLOURS, layout, links
from graphst_jax.report.page import render

_WIDTH, _HEIGHT, _MARGIN = 960, 720, 60
_LABELLED_NODES = 80
_LISTED_EDGES = 100
_DRAWN_LINKS = 20_000


def network_report(result: Recovered, settings: Mapping[str, Any]) -> str:
    """The page: the findings, the network by station and by node, and the best edges."""
    pictures = {}
    if network := result.network:
        found = network.by_station(np.abs(result.weights))
        real = None if result.truth is None else network.by_station(np.abs(result.truth))
        pictures["Stations"] = _picture(network.stations, found, real, network.positions)
    pictures["Nodes"] = _picture(result.ids, result.weights, result.truth, {})
    return render(
        "network.html",
        result=result,
        pictures={title: picture for title, picture in pictures.items() if picture},
        colours=COLOURS,
        edges=result.edges[:_LISTED_EDGES],
        metrics=result.metrics,
        settings=settings,
    )


def _picture(
    ids: Sequence[str],
    weights: np.ndarray,
    truth: np.ndarray | None,
    positions: Mapping[str, tuple[float, float]],
) -> dict[str, Any] | None:
    """What the template needs to draw the nodes that have a link; None if none has."""
    if not (every := links(weights, truth)):
        return None
    drawn = every[-_DRAWN_LINKS:]
    shown, ends = np.unique([link[:2] for link in drawn], return_inverse=True)
    ends = ends.reshape(-1, 2)
    if all(ids[node] in positions for node in shown):
        points = np.array([positions[ids[node]] for node in shown]) * [1, -1]
    else:
        joined = np.zeros((len(shown), len(shown)), bool)
        joined[*ends.T] = True
        points = layout(joined)
    points -= points.min(axis=0)
    room = np.array([_WIDTH, _HEIGHT]) - 2 * _MARGIN
    points *= np.min(room / np.ptp(points, axis=0).clip(1e-9))
    points += np.array([(_WIDTH - points[:, 0].max()) / 2, _MARGIN / 2])

    # An arrow keeps to its right and stops short of its node, so that both directions show.
    radius = float(np.clip(36 / np.sqrt(len(shown)), 1.2, 6))
    start, stop = points[ends[:, 0]], points[ends[:, 1]]
    ahead = radius * (stop - start) / np.linalg.norm(stop - start, axis=1, keepdims=True).clip(1e-9)
    aside = ahead[:, ::-1] * [-0.5, 0.5]
    segments = np.hstack([start + ahead + aside, stop - 1.3 * ahead + aside]).round(1).tolist()
    return {
        "width": _WIDTH,
        "height": round(points[:, 1].max() + _MARGIN / 2),
        "radius": round(radius, 1),
        "labelled": len(shown) <= _LABELLED_NODES,
        "nodes": [
            (ids[n], *point) for n, point in zip(shown, points.round(1).tolist(), strict=True)
        ],
        "links": [
            (ids[a], ids[b], kind, weights[a, b], segment)
            for (a, b, kind), segment in zip(drawn, segments, strict=True)
        ],
        "counts": collections.Counter(link.kind for link in every),
        "unlinked": len(ids) - len(shown),
        "undrawn": len(every) - len(drawn),
    }
