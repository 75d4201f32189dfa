"""Small results for the pages' tests, made with no training."""

import dataclasses

import numpy as np
import shapely

from graphst_jax.city.data.synthetic import synthetic_city
from graphst_jax.city.results.embeddings import Embeddings
from graphst_jax.recovery.graph import Graph
from graphst_jax.recovery.result import Recovered
from graphst_jax.recovery.series import Series

MARKUP = "</script><img src=x onerror=alert(1)><b>&amp;"
FILLED = 20
NEW_YEAR = 1_704_067_200


def town(west=-74.0, south=40.7):
    """100 squares with ids from 0 and planted districts, and those districts."""
    planted = synthetic_city(100)
    names = [f"Ward {chr(65 + row // 10)}{chr(97 + row % 10)}" for row in range(100)]
    names[3], names[79], names[80], names[5] = "Café Row", "East Village", "West Village", MARKUP
    degrees = shapely.transform(planted.squares, lambda metres: metres / 1e5 + [west, south])
    city = dataclasses.replace(
        planted.to_city(slots=6),
        ids=tuple(map(str, range(100))),
        names=tuple(names),
        polygons=planted.squares,
        boundaries=degrees,
    )
    return city, planted.districts


def embedded(city, districts):
    """A corner per district, with noise. The `FILLED` region is the most typical of its own."""
    vectors = 4 * np.eye(16)[districts] + 0.4 * np.random.default_rng(0).normal(size=(100, 16))
    vectors[FILLED] = vectors[districts == districts[FILLED]].mean(axis=0)
    return Embeddings.of(city, vectors - vectors.mean(axis=0), {"trips": (city.ids[FILLED],)})


def centre(city, row):
    return city.boundaries[row].centroid.coords[0]


def recovered(ids, edges, true_links=None, **fields):
    """With 200 quarter hours of readings, of which one is a gap."""
    values = np.random.default_rng(0).normal(size=(200, len(ids))).cumsum(axis=0)
    values[150, 0] = np.nan
    series = dataclasses.replace(
        Series.from_array(values, ids), times=NEW_YEAR + 900.0 * np.arange(200), step_seconds=900
    )
    truth = None
    if true_links is not None:
        truth = np.zeros((len(ids), len(ids)))
        truth[*np.transpose(true_links)] = 1
    graph = Graph(edges, np.zeros((len(ids), len(ids))), np.zeros(len(ids)))
    known = {"forecast": None, "network": None, "metrics": [], "notes": (), "measures": (series,)}
    return Recovered(ids=tuple(ids), graph=graph, truth=truth, **known | fields)
