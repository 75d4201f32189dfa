"""A recovered graph's page: which nodes are linked, how surely, and with what delay."""

import collections
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import shapely

from graphst_jax.recovery.graph import Edge
from graphst_jax.recovery.result import Recovered
from graphst_jax.report import training
from graphst_jax.report.atlas import Atlas
from graphst_jax.report.drawing import layout, shelved
from graphst_jax.report.page import render, rounded

MOST_LINKS = 30_000
_MOST_STEPS = 2_000
_MOST_READINGS = 1_000_000
_LEVELS = 999


def network_report(result: Recovered, settings: Mapping[str, Any]) -> str:
    """The page of a recovered graph, as one HTML file that works offline.

    Args:
        result: What `recover` returned.
        settings: The run's settings, which the page lists last.

    Returns:
        The page's text.

    Example:
        >>> import graphst_jax as gj
        >>> from graphst_jax.report.network import network_report
        >>> network_report(gj.recover(gj.simulate_metro()), {}).startswith("<!doctype html>")
        True
    """
    edges = result.graph.edges
    missed = _missed(result)
    kinds = [_verdict(edge, result.truth) for edge in edges] + ["missed"] * len(missed)
    listed = edges[:MOST_LINKS]
    missed = missed[: MOST_LINKS - len(listed)]
    ends = np.array([(edge.source, edge.target) for edge in listed] + missed, int).reshape(-1, 2)

    ids, place_of, positions = _places(result)
    points = _laid_out(len(ids), place_of[ends]) if positions is None else positions
    atlas = Atlas(ids, shapely.points(shelved(points)))
    confidence = np.array([edge.confidence for edge in edges], float)
    data = {
        "atlas": atlas.for_scripts(),
        "nodes": result.ids,
        "placeOf": place_of,
        "ends": ends,
        "kinds": kinds[: len(listed)] + ["missed"] * len(missed),
        "directed": [bool(edge.directed) for edge in listed],
        "weights": rounded([edge.weight for edge in listed]),
        "confidence": rounded(confidence[: len(listed)]),
        "lags": [int(edge.lag) for edge in listed],
        "delays": {int(lag): result.delay(lag) for lag in {edge.lag for edge in listed}},
        "series": _series(result, np.unique(ends)),
        "curves": training.curves(result.metrics),
    }
    source_places, target_places = place_of[ends].T
    return render(
        "network.html",
        data,
        noun="station" if result.network else "node",
        atlas=atlas,
        result=result,
        counts=collections.Counter(kinds),
        expected_real=confidence.sum() if np.isfinite(confidence).all() else None,
        is_laid_out=positions is None,
        shelved=int(np.isnan(points).any(axis=1).sum()),
        inside_stations=int((source_places == target_places).sum()),
        left_out=len(kinds) - len(ends),
        notes=result.notes,
        metrics=result.metrics,
        verdict=training.verdict(result.metrics),
        settings=settings,
    )


def _verdict(edge: Edge, truth: np.ndarray | None) -> str:
    """Each edge gets one. An edge with no direction is correct if either direction is true."""
    if truth is None:
        return "found"
    if truth[edge.source, edge.target]:
        return "correct"
    if truth[edge.target, edge.source]:
        return "reversed" if edge.directed else "correct"
    return "false"


def _missed(result: Recovered) -> list[tuple[int, int]]:
    """The truly linked pairs that no edge joins either way, each once."""
    if result.truth is None:
        return []
    real, found = result.truth != 0, result.weights != 0
    once = real & ~np.tril(real.T)
    return [(source, target) for source, target in np.argwhere(once & ~found & ~found.T).tolist()]


def _places(result: Recovered) -> tuple[Sequence[str], np.ndarray, np.ndarray | None]:
    """The dots' ids, each node's dot, and the dots' positions. A metro's dots are its stations."""
    if not (network := result.network):
        return result.ids, np.arange(len(result.ids)), result.positions
    stations = network.stations
    row_of = {station: row for row, station in enumerate(stations)}
    place_of = np.array([row_of[node.station] for node in network.nodes])
    positions = np.array([network.positions.get(name, (np.nan, np.nan)) for name in stations])
    if result.positions is not None:
        positions[place_of] = result.positions
    return stations, place_of, None if np.isnan(positions).all() else positions


def _laid_out(places: int, ends: np.ndarray) -> np.ndarray:
    """(places, 2) points that follow the links; NaN for a place that has none."""
    points = np.full((places, 2), np.nan)
    is_link: np.ndarray = ends[:, 0] != ends[:, 1]
    links = ends[is_link]
    linked, pairs = np.unique(links, return_inverse=True)
    if len(linked):
        joined = np.zeros((len(linked), len(linked)), bool)
        joined[*pairs.reshape(-1, 2).T] = True
        points[linked] = layout(joined)
    return points


def _series(result: Recovered, nodes: np.ndarray) -> dict[str, Any] | None:
    """The last readings of `nodes`, each as a level between that node's least and greatest."""
    if not result.measures or not len(nodes):
        return None
    first = result.measures[0]
    room = _MOST_READINGS // (len(nodes) * len(result.measures))
    rows = np.arange(first.steps)[-min(_MOST_STEPS, room) :]
    measures = []
    for series in result.measures:
        values = series.values[np.ix_(rows, nodes)].astype(float)
        low = np.nan_to_num(np.fmin.reduce(values))
        level = np.nan_to_num(np.fmax.reduce(values) - low) / _LEVELS
        levels = np.nan_to_num((values - low) / np.where(level, level, 1), nan=-1).round()
        measures.append(
            {"name": series.name, "low": low, "level": level, "levels": levels.T.astype(int)}
        )
    return {
        "nodes": nodes,
        "measures": measures,
        "first": int(rows[0]),
        "times": None if first.times is None else rounded(first.times[rows]),
    }
