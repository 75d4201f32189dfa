"""A `City` from a user's tables, or from a folder in the field's benchmark layout."""

import dataclasses
import itertools
import os
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from graphst_jax.city.data.city import (
    City,
    check_same_regions,
    check_size,
    count_table,
    flow_matrix,
)
from graphst_jax.city.readers.places.hexagons import hexagons
from graphst_jax.city.readers.places.place import Ground, zone_use
from graphst_jax.city.readers.places.regions import Regions, RegionTable, regions_of_zones
from graphst_jax.city.readers.pois import PoiTable, count_pois
from graphst_jax.city.readers.region_tables import read_attributes
from graphst_jax.city.readers.trips.counting import TripTable, count_trips
from graphst_jax.errors import InputError
from graphst_jax.tables.arrays import open_array
from graphst_jax.tables.geometry import to_metres
from graphst_jax.tables.opening import Tables
from graphst_jax.tables.options import ReadOptions
from graphst_jax.tables.paths import Source

_TRIPS, _POIS, _LAND_USE = "mob-adj.npy", "poi_dist.npy", "landUse_dist.npy"


def read_city(
    *,
    regions: Source = None,
    pois: Source = None,
    trips: Source = None,
    attributes: Source = None,
    **options: Any,
) -> City:
    """Reads a city from files or data frames. Any of them may be absent.

    Args:
        regions: Polygons. Without them or `h3`, POIs and trips must give zone ids.
        pois: POIs with a place and a category: a table, a glob pattern or a list of either.
        trips: Trips with an origin, a destination and, if known, times; likewise.
        attributes: A table with a region's id, and columns of numbers or classes.
        **options: Fields of `ReadOptions`.
    """
    chosen = ReadOptions().replace(**options)
    if regions is None and pois is None and trips is None:
        raise InputError("Give at least one of regions, pois and trips.")
    if regions is not None and chosen.h3 is not None:
        raise InputError("Give either --regions or --h3.")
    check_size(2, chosen.slots or 0)
    with Tables(chosen.encoding) as tables:
        boundaries = None if regions is None else RegionTable.open(tables, regions, chosen.crs)
        if boundaries and trips is not None:
            check_size(boundaries.count, chosen.slots or 0)
        on = Ground(boundaries, chosen.h3 is not None, chosen.crs)
        poi_tables = [
            PoiTable.understand(table, on, chosen)
            for table in tables.open_records(pois, "pois", chosen.header)
        ]
        trip_tables = [
            TripTable.understand(table, on, chosen)
            for table in tables.open_records(trips, "trips", chosen.header)
        ]
        places = [source.place for source in poi_tables]
        places += [place for source in trip_tables for place in (source.origin, source.destination)]
        if chosen.h3 is not None:
            found = hexagons(places, chosen.h3)
        elif boundaries:
            found = boundaries.by_id(chosen.region_id, zone_use(places))
        else:
            found = regions_of_zones(zone_use(places))
        counts, categories, poi_notes = (
            count_pois(poi_tables, found) if poi_tables else (None, (), [])
        )
        flows, trip_notes = count_trips(trip_tables, found, chosen) if trip_tables else (None, [])
    if chosen.h3 is not None:
        found, counts, flows = _without_empty(found, counts, flows)
    names: tuple[str, ...] = ()
    more, attribute_notes = None, list[str]()
    if attributes is not None:
        more, names, attribute_notes = read_attributes(
            attributes, found.ids, chosen.attribute_id, chosen.encoding
        )
    return City(
        ids=found.ids,
        pois=counts,
        flows=flows,
        attributes=more,
        categories=categories,
        attribute_names=names,
        period=chosen.period,
        notes=(*found.notes, *poi_notes, *trip_notes, *attribute_notes),
        **_geography(found),
    )


def read_benchmark(
    folder: str | os.PathLike[str], *, regions: Source = None, **options: Any
) -> City:
    """Reads a folder in HAFusion's layout. The labels that may lie in it are never opened.

    Args:
        folder: Holds mob-adj.npy, poi_dist.npy or both, and perhaps landUse_dist.npy.
        regions: Polygons in the order of the arrays' rows.
        **options: Fields of `ReadOptions`.
    """
    chosen, folder = ReadOptions().replace(**options), Path(folder).expanduser()
    if not folder.is_dir():
        raise InputError(f"--city: {folder} is not a folder. Check the path.")
    paths = {name: folder / name for name in (_TRIPS, _POIS, _LAND_USE) if (folder / name).exists()}
    if not paths.keys() & {_TRIPS, _POIS}:
        raise InputError(f"--city: {folder} holds neither {_TRIPS} nor {_POIS}. Check the path.")

    flows, counts, sizes = None, {}, {}
    for name, path in paths.items():
        if name == _TRIPS:
            flows, sizes[str(path)] = flow_matrix(str(path), open_array(path))
        else:
            counts[name] = count_table(str(path), open_array(path))
            sizes[str(path)] = len(counts[name])
    found = Regions(tuple(map(str, range(max(sizes.values())))), None, ())
    if regions is not None:
        with Tables(chosen.encoding) as tables:
            boundaries = RegionTable.open(tables, regions, chosen.crs)
            found = boundaries.by_row(chosen.region_id)
        sizes[boundaries.name] = len(found.ids)
    check_same_regions(sizes)

    city = City(
        ids=found.ids, pois=counts.get(_POIS), flows=flows, attributes=counts.get(_LAND_USE)
    )
    if chosen.slots not in (None, city.slots):
        raise InputError(f"{folder} has trips in {city.slots} time slot(s); leave out --slots.")
    absent = [f"There is no {name} in {folder}." for name in (_TRIPS, _POIS) if name not in paths]
    notes = (f"Read {', '.join(paths)} in {folder}.", *absent, *found.notes)
    return dataclasses.replace(city, notes=notes, **_geography(found))


def _without_empty(regions: Regions, pois: Any, flows: Any) -> tuple[Regions, Any, Any]:
    used = np.zeros(len(regions.ids), bool) if pois is None else pois.any(axis=1)
    if flows is not None:
        by_slot = (flows.sum(axis=0) + flows.sum(axis=1)).reshape(len(used), -1)
        used |= by_slot.any(axis=1)
        nodes = np.repeat(used, by_slot.shape[1])
        flows = flows[nodes][:, nodes]
    assert regions.polygons is not None
    kept = Regions(
        tuple(itertools.compress(regions.ids, used)), regions.polygons[used], regions.notes
    )
    return kept, None if pois is None else pois[used], flows


def _geography(regions: Regions) -> dict[str, Any]:
    if regions.polygons is None:
        return {}
    polygons = to_metres(regions.polygons)
    # Rounded to the centimetre, so that equal distances stay equal whatever the file's format.
    centres = shapely.get_coordinates(shapely.centroid(polygons)).round(2)
    outlines = {"polygons": polygons, "boundaries": regions.polygons}
    return {"coordinates": centres, "names": regions.names, **outlines}
