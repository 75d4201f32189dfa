"""A synthetic city as files, which show the input that `read_city` expects."""

import contextlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.csv
import pyproj
import shapely

from graphst_jax.city.data.synthetic import (
    CATEGORIES,
    CELL_METRES,
    DISTRICTS,
    PlantedCity,
    synthetic_city,
)
from graphst_jax.errors import InputError
from graphst_jax.runs import atomic
from graphst_jax.tables.geometry import LON_LAT, reproject

FILES = {"regions": "regions.geojson", "pois": "pois.csv", "trips": "trips.csv"}
_FOR_ANALYSES = {"labels": "labels.csv", "later_trips": "later_trips.csv"}
_PLANE = {"proj": "aeqd", "lon_0": 4.0, "lat_0": 56.0}  # open sea, so it is nobody's city
_FIRST_MIDNIGHT = np.datetime64("2024-03-04T00:00:00")


def example(out: str | os.PathLike[str], size: int = 64, *, seed: int = 0) -> dict[str, Path]:
    """Writes the built-in city as files, with labels and a later week to try the analyses on.

    labels.csv has the rent and the district of a random half of the regions. In later_trips.csv
    the region a third of the way through the ids has lost most of its trips, and in the one at
    two thirds they run four hours later.

    Args:
        out: The folder for the files.
        size: The number of regions.
        seed: Seeds the city.

    Returns:
        The paths of "regions", "pois", "trips", "labels" and "later_trips".

    Raises:
        InputError: If one of the files exists.

    Example:
        >>> import graphst_jax as gj
        >>> gj.example("small", 16)["labels"].name
        'labels.csv'
    """
    city, rng = synthetic_city(size, seed=seed), np.random.default_rng(seed)
    with _writing(out, FILES | _FOR_ANALYSES) as paths:
        _write_files(city, paths)
        later = city.later(fading=size // 3, delayed=2 * size // 3)
        _write_trips(paths["later_trips"], later, rng, _FIRST_MIDNIGHT + np.timedelta64(28, "D"))
        rows = np.sort(rng.permutation(size)[: max(size // 2, 12)])
        columns = (np.array(city.ids), city.rents.astype(int), np.array(DISTRICTS)[city.districts])
        _write_csv(paths["labels"], ["region_id", "rent", "district"], [c[rows] for c in columns])
    return _paths(out, FILES | _FOR_ANALYSES)


def write_city(city: PlantedCity, folder: str | os.PathLike[str]) -> dict[str, Path]:
    """Writes a synthetic city's polygons, POIs and trips.

    Args:
        city: From `synthetic_city`.
        folder: Where regions.geojson, pois.csv and trips.csv go.

    Returns:
        Their paths, as the arguments of `read_city`.

    Raises:
        InputError: If one of the files exists.

    Example:
        >>> import graphst_jax as gj
        >>> gj.read_city(**gj.write_city(gj.synthetic_city(16), "village")).regions
        16
    """
    with _writing(folder, FILES) as paths:
        _write_files(city, paths)
    return _paths(folder, FILES)


def _paths(folder: str | os.PathLike[str], files: dict[str, str]) -> dict[str, Path]:
    return {name: Path(folder).expanduser() / file for name, file in files.items()}


@contextlib.contextmanager
def _writing(folder: str | os.PathLike[str], files: dict[str, str]) -> Iterator[dict[str, Path]]:
    """Paths for new `files`, which appear in `folder` once all are written."""
    if taken := [path for path in _paths(folder, files).values() if path.exists()]:
        raise InputError(f"{taken[0]} exists. Choose another --out.")
    with atomic.new_files(Path(folder).expanduser()) as scratch:
        yield _paths(scratch, files)


def _write_files(city: PlantedCity, paths: dict[str, Path]) -> None:
    rng = np.random.default_rng(0)
    features = [
        {
            "type": "Feature",
            "properties": {"region_id": id, "planted": DISTRICTS[district]},
            "geometry": shapely.geometry.mapping(square),
        }
        for id, district, square in zip(
            city.ids, city.districts, reproject(city.squares, _PLANE, LON_LAT), strict=True
        )
    ]
    paths["regions"].write_text(json.dumps({"type": "FeatureCollection", "features": features}))

    cells = np.repeat(np.arange(city.pois.size), city.pois.ravel().astype(int))
    region, category = np.divmod(cells, len(CATEGORIES))
    _write_csv(
        paths["pois"],
        ["category", "longitude", "latitude"],
        [np.array(CATEGORIES)[category], *_scatter(city, region, rng)],
    )
    _write_trips(paths["trips"], city, rng, _FIRST_MIDNIGHT)


def _write_trips(
    path: Path, city: PlantedCity, rng: np.random.Generator, midnight: np.datetime64
) -> None:
    def clock(hours: np.ndarray) -> np.ndarray:
        return midnight + (hours * 3600).astype("timedelta64[s]")

    trips = city.trips
    places = [*_scatter(city, trips.origin, rng), *_scatter(city, trips.destination, rng)]
    _write_csv(
        path,
        ["start_time", "end_time", "start_lon", "start_lat", "end_lon", "end_lat"],
        [clock(trips.start), clock(trips.end), *places],
    )


def _scatter(city: PlantedCity, regions: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(2, points) longitudes and latitudes somewhere in each of `regions`."""
    metres = city.coordinates[regions] + rng.uniform(-0.45, 0.45, (len(regions), 2)) * CELL_METRES
    to_degrees = pyproj.Transformer.from_crs(_PLANE, LON_LAT, always_xy=True)
    return np.round(to_degrees.transform(*metres.T), 6)


def _write_csv(path: Path, header: Sequence[str], columns: Iterable[np.ndarray]) -> None:
    unquoted = pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none")
    pyarrow.csv.write_csv(pyarrow.table(list(columns), header), path, unquoted)
