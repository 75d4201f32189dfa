"""Small results for the pages' tests, made with no training."""

import dataclasses

import numpy as np
import shapely

from graphst_jax.analysis.changes import Changes
from graphst_jax.analysis.predictions import PredictedLabel, Predictions, Score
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
    names[3], names[79], names[80], names[5] = "Cook's Café", "East Village", "West Village", MARKUP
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


CITY, DISTRICTS = town()
FOUND = embedded(CITY, DISTRICTS)


def predictions():
    """A number that rises with the row, and a class that alternates. Even rows are labelled."""
    rows, unknown = np.arange(100), np.full(100, np.nan)
    rent, is_labelled = 1000.0 + 10 * rows, rows % 2 == 0
    scores = (
        Score("random", "embeddings", r2=0.81, mae=120),
        Score("random", "position alone", r2=0.2, mae=300),
        Score("spatial", "embeddings", r2=0.7, mae=150),
    )
    number = PredictedLabel(
        name="rent",
        prediction=rent,
        low=rent - 200,
        high=rent + 200,
        probability=unknown,
        observed=np.where(is_labelled, rent + 5, np.nan),
        far=rows == 99,
        model="ridge",
        scores=scores,
    )
    use = dataclasses.replace(
        number,
        name=MARKUP,
        prediction=np.where(is_labelled, MARKUP, "shops"),
        low=unknown,
        high=unknown,
        probability=np.full(100, 0.75),
        observed=np.where(is_labelled, MARKUP, ""),
        scores=(Score("random", "embeddings", accuracy=0.9),),
    )
    return Predictions(FOUND, (number, use), notes=(MARKUP,))


def changes():
    """Trips fall in row 79, and rise in row 3."""
    score, after, what = np.zeros(100), np.full(100, 400.0), np.full(100, "", object)
    score[[79, 3]], after[[79, 3]], what[[79, 3]] = (
        (0.6, 0.3),
        (200, 520),
        ("trips fell by half", MARKUP),
    )
    return Changes(
        regions=FOUND,
        rank=np.argsort(-score, stable=True).argsort() + 1,
        score=score,
        changed=score > 0,
        p_value=np.where(score > 0, 0, 0.5),
        what=tuple(what),
        totals={"trips": (np.full(100, 400.0), after)},
        distance=score,
    )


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
