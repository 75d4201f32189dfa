"""Embeddings matched to their city, beside the controls that they are measured against."""

import collections
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from graphst_jax.city.data.city import City
from graphst_jax.city.readers.benchmark import read_benchmark
from graphst_jax.city.readers.city_files import geography
from graphst_jax.city.readers.options import PlaceOptions
from graphst_jax.city.readers.places.boundaries import Boundaries
from graphst_jax.city.readers.places.ids import ZoneUse
from graphst_jax.city.results.embeddings import Embeddings
from graphst_jax.errors import InputError
from graphst_jax.evaluation import controls
from graphst_jax.evaluation.runs import ScoredRun
from graphst_jax.names import listed, rows_of
from graphst_jax.runs.fingerprint import fingerprint
from graphst_jax.tables.files.opening import Tables
from graphst_jax.tables.files.paths import Source


class Surroundings(NamedTuple):
    """What is known of the embedded regions. Every array is in the order of `ids`.

    Attributes:
        controls: By name, (regions, width) vectors that took no training.
        coordinates, polygons: Where the regions lie, if that is known.
        rows: The city's row for each region.
    """

    ids: tuple[str, ...]
    controls: dict[str, np.ndarray]
    coordinates: np.ndarray | None
    polygons: np.ndarray | None
    rows: np.ndarray
    notes: list[str]


def surroundings_of(
    run: ScoredRun, given: City | None, benchmark: Path | None, seed: int
) -> Surroundings:
    """Takes the inputs and geography from the `given` city, and what that lacks from the run."""
    found, notes = run.found, list[str]()
    city = given if given and given.has_data else _trained_on(run, benchmark) or given
    rows = _rows_in(city, found, notes, benchmark=benchmark is not None)

    vectors = {}
    if city and city.has_data:
        vectors["PCA"] = controls.principal_components(city)[rows]
        vectors["totals"] = controls.totals(city)[rows]
    else:
        notes.append("For PCA and the totals as controls, give the city's inputs.")

    coordinates, polygons = _centres(found), None
    placed = next((each for each in (given, city) if each and each.coordinates is not None), None)
    if placed and placed.coordinates is not None:
        placed_rows = rows if placed is city else _rows_in(placed, found, notes, benchmark=False)
        coordinates = placed.coordinates[placed_rows]
        polygons = None if placed.polygons is None else placed.polygons[placed_rows]
    if coordinates is not None:
        vectors["position"] = controls.position(coordinates)

    vectors["random"] = controls.random_vectors(len(rows), seed)[rows.argsort().argsort()]
    ids = found.ids or (city.ids if city else tuple(map(str, rows)))
    return Surroundings(ids, vectors, coordinates, polygons, rows, notes)


def city_of_polygons(regions: Source, ids: Sequence[str], options: PlaceOptions) -> City:
    """A city of geography alone, named by the column of `regions` that holds `ids`."""
    with Tables(options) as tables:
        wanted = ZoneUse(collections.Counter(ids), ["the embeddings"])
        found = Boundaries.open(tables, regions).by_id(options.region_id, wanted)
    return City(ids=found.ids, **geography(found))


def _centres(found: Embeddings) -> np.ndarray | None:
    """Those that the embeddings carry. Several cities, each on its own plane, are set in a row."""
    centres = found.facts.centres
    if centres is None or np.isnan(centres).any():
        return None
    cities = np.array(found.cities or [""] * len(centres))
    members = [cities == name for name in np.unique(cities)]
    spacing = 2 * max(np.ptp(centres[own], axis=0).max() for own in members)
    apart = np.empty(centres.shape)
    for place, own in enumerate(members):
        apart[own] = centres[own] - centres[own].mean(axis=0) + [place * spacing, 0]
    return apart


def _trained_on(run: ScoredRun, benchmark: Path | None) -> City | None:
    """The city of the run that made the embeddings, or else the benchmark's."""
    if benchmark is None:
        return run.city
    theirs = read_benchmark(benchmark)
    # A run on this folder has its rows in the folder's order, whatever its polygons call them.
    return run.city if run.city and _same_counts(run.city, theirs) else theirs


def _same_counts(one: City, other: City) -> bool:
    return all(
        fingerprint(getattr(one, n)) == fingerprint(getattr(other, n)) for n in ("pois", "flows")
    )


def _rows_in(
    city: City | None, found: Embeddings, notes: list[str], *, benchmark: bool
) -> np.ndarray:
    """The city's row for each embedding."""
    count = len(found.embeddings)
    if city is None:
        return np.arange(count)
    if count != city.regions and (benchmark or not found.ids):
        raise InputError(
            f"There are {count:,} embeddings, but the city has {city.regions:,} regions."
        )
    if found.ids and (rows := rows_of(found.ids, city.ids)).min() >= 0 and len(set(rows)) == count:
        return rows
    numbered = benchmark and city.ids == tuple(map(str, range(count)))
    if found.ids and not numbered:
        unknown = [id for id, row in zip(found.ids, rows, strict=True) if row < 0]
        raise InputError(
            f"The embeddings' ids do not match the city's: {listed(unknown or found.ids)}. "
            f"The city's are {listed(city.ids)}; choose its id column with --region_id."
        )
    from_one = rows_of(found.ids, [str(row + 1) for row in range(count)])
    if len(set(from_one[from_one >= 0])) == count:
        notes.append("The embeddings' ids count the city's rows from 1.")
        return from_one
    notes.append("The embeddings are taken to be in the order of the city's rows.")
    return np.arange(count)
