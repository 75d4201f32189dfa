"""The page of a pretraining run: the kinds of place, and which places are alike."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from graphst_jax.analysis.cluster import cluster
from graphst_jax.city.data.city import City
from graphst_jax.city.results.embeddings import Embeddings
from graphst_jax.city.results.facts import RegionFacts
from graphst_jax.city.results.rewiring import Rewiring
from graphst_jax.report import training
from graphst_jax.report.answers import type_column
from graphst_jax.report.regions import principal_components, regions_page

_UNIT = 1000
_LISTED_TRAITS = 4
_MOST_NUMBERS = 2_600_000  # regions × width


def city_report(
    city: City,
    found: Embeddings,
    rewired: Rewiring,
    metrics: training.Metrics,
    settings: Mapping[str, Any],
) -> str:
    """The page of one city, as one HTML file that works offline.

    Args:
        city: What the model was trained on.
        found: Its regions' embeddings.
        rewired: The links that the augmenter changed most; there may be none.
        metrics: Each training step's `step`, `loss` and other terms; there may be no steps.
        settings: The run's settings, which the page lists last.

    Returns:
        The page's text.
    """
    regions = Embeddings.of(city, found.embeddings, found.filled, [*city.notes, *found.notes])
    return _page(regions, rewired, metrics, settings)


def cities_report(
    cities: Mapping[str, City],
    found: Embeddings,
    metrics: training.Metrics,
    settings: Mapping[str, Any],
) -> str:
    """The page of one model of several cities. It also finds a region's like in the others.

    Args:
        cities: By name, in the order of the rows of `found`.
        found: The embeddings of all their regions, one city after another.
        metrics: As for `city_report`.
        settings: Likewise.

    Returns:
        The page's text.
    """
    names = tuple(name for name, city in cities.items() for _ in city.ids)
    own_ids = [id for city in cities.values() for id in city.ids]
    origin = dict(zip(found.ids, zip(names, own_ids, strict=True), strict=True))
    filled: dict[str, dict[str, list[str]]] = {name: {} for name in cities}
    for source, ids in found.filled.items():
        for name, own_id in map(origin.__getitem__, ids):
            filled[name].setdefault(source, []).append(own_id)
    facts = RegionFacts.joined(
        [RegionFacts.of(city, filled[name]) for name, city in cities.items()],
        [city.regions for city in cities.values()],
    )
    notes = [f"{name}: {note}" for name, city in cities.items() for note in city.notes]
    regions = dataclasses.replace(found, cities=names, facts=facts, notes=(*notes, *found.notes))
    return _page(regions, Rewiring([], []), metrics, settings)


def _page(
    regions: Embeddings, rewired: Rewiring, metrics: training.Metrics, settings: Mapping[str, Any]
) -> str:
    clusters = cluster(regions)
    directions = regions.directions.astype(float)
    width = min(directions.shape[1], _MOST_NUMBERS // len(directions))
    if width < directions.shape[1]:
        directions = principal_components(directions, width)
    likeness = {"directions": (directions * _UNIT).round().astype(int), "unit": _UNIT}
    pois, trips = (regions.facts.total(group) for group in ("pois", "departures"))
    return regions_page(
        "city.html",
        regions,
        [type_column(clusters)],
        data={"likeness": likeness, "curves": training.curves(metrics)},
        clusters=clusters,
        listed_traits=_LISTED_TRAITS,
        pois=0 if pois is None else np.nansum(pois),
        trips=0 if trips is None else np.nansum(trips),
        width=width,
        rewired=rewired._asdict(),
        notes=[*dict.fromkeys(regions.notes), *regions.fillings],
        metrics=metrics,
        verdict=training.verdict(metrics),
        settings=settings,
    )
