"""A synthetic city as files, which show the input that `read_city` expects."""

import csv
import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import shapely

from graphst_jax.city.data.synthetic import CATEGORIES, CELL_METRES, DISTRICTS, PlantedCity
from graphst_jax.errors import InputError
from graphst_jax.runs import atomic
from graphst_jax.tables.geometry import LON_LAT, reproject

FILES = {"regions": "regions.geojson", "pois": "pois.csv", "trips": "trips.csv"}
_PLANE = {"proj": "aeqd", "lon_0": 4.0, "lat_0": 56.0}  # open sea, so it is nobody's city
_FIRST_MIDNIGHT = np.datetime64("2024-03-04T00:00:00")


def write_city(city: PlantedCity, folder: str | os.PathLike[str]) -> dict[str, Path]:
    """Writes polygons, POIs and trips; returns their paths as the arguments of `read_city`."""
    paths = {name: Path(folder).expanduser() / file for name, file in FILES.items()}
    if taken := [path for path in paths.values() if path.exists()]:
        raise InputError(f"{taken[0]} exists. Choose another --out.")
    with atomic.new_files(Path(folder).expanduser()) as scratch:
        _write_files(city, {name: scratch / file for name, file in FILES.items()})
    return paths


def _write_files(city: PlantedCity, paths: dict[str, Path]) -> None:
    rng = np.random.default_rng(0)

    def scatter(regions: np.ndarray) -> np.ndarray:
        """(2, points) longitudes and latitudes somewhere in each of `regions`."""
        metres = (
            city.coordinates[regions] + rng.uniform(-0.45, 0.45, (len(regions), 2)) * CELL_METRES
        )
        return (
            shapely.get_coordinates(reproject(shapely.points(metres), _PLANE, LON_LAT)).round(6).T
        )

    def clock(hours: np.ndarray) -> np.ndarray:
        times = _FIRST_MIDNIGHT + (hours * 3600).astype("timedelta64[s]")
        return np.char.replace(times.astype(str), "T", " ")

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
        [np.array(CATEGORIES)[category], *scatter(region)],
    )
    trips = city.trips
    _write_csv(
        paths["trips"],
        ["start_time", "end_time", "start_lon", "start_lat", "end_lon", "end_lat"],
        [clock(trips.start), clock(trips.end), *scatter(trips.origin), *scatter(trips.destination)],
    )


def _write_csv(path: Path, header: Sequence[str], columns: Iterable[np.ndarray]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *zip(*columns, strict=True)])
