"""A `City` from a user's tables."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from graphst_jax.city.data.arrays import attribute_table
from graphst_jax.city.data.city import City, check_size
from graphst_jax.city.readers.options import ReadOptions
from graphst_jax.city.readers.places.boundaries import Boundaries
from graphst_jax.city.readers.places.finding import Ground, read_stations
from graphst_jax.city.readers.places.hexagons import hexagons
from graphst_jax.city.readers.places.place import Place, zone_use
from graphst_jax.city.readers.places.regions import Regions, regions_of_zones
from graphst_jax.city.readers.pois import PointTable, count_pois
from graphst_jax.city.readers.region_tables import read_attributes
from graphst_jax.city.readers.trips.counting import count_trips
from graphst_jax.city.readers.trips.trip_table import understand_trips
from graphst_jax.errors import InputError
from graphst_jax.tables.files.opening import Tables
from graphst_jax.tables.files.paths import Source
from graphst_jax.tables.geometry import to_metres

_OPTION_PREFIXES = {
    "regions": ("region_",),
    "pois": ("poi_",),
    "trips": ("trip_", "duration_"),
    "attributes": ("attribute_",),
}


def read_city(
    *,
    regions: Source = None,
    pois: Source = None,
    trips: Source = None,
    attributes: Source = None,
    stations: Source = None,
    **options: Any,
) -> City:
    """Reads a city from files or data frames. Any of them may be absent.

    Args:
        regions: Polygons. Without them or `h3`, POIs and trips must give zone ids.
        pois: POIs with a place and a category: a table, a glob pattern or a list of either.
        trips: Trips with an origin, a destination and, if known, times; likewise.
        attributes: A table with a region's id, and columns of numbers or classes.
        stations: A table with an id and a position, for trips that name their stations.
        **options: Fields of `ReadOptions`.
    """
    chosen = ReadOptions().replace(**options)
    _check_inputs(
        chosen, regions=regions, pois=pois, trips=trips, attributes=attributes, stations=stations
    )
    with Tables(chosen) as tables:
        boundaries = None if regions is None else Boundaries.open(tables, regions)
        if boundaries and trips is not None:
            check_size(boundaries.table.size, chosen.slots or 0)
        listing = (
            None
            if stations is None
            else read_stations(tables.open(stations, "stations"), boundaries)
        )
        on = Ground(boundaries, chosen.h3 is not None, listing)
        poi_tables = [PointTable.of_pois(t, on, chosen) for t in tables.open_all(pois, "pois")]
        trip_tables = understand_trips(tables.open_all(trips, "trips"), on, chosen)
        places = [source.place for source in poi_tables]
        places += [place for source in trip_tables for place in (source.origin, source.destination)]
        found = _regions(places, on, chosen)

        sources: dict[str, Any] = {}
        notes: list[str] = []
        if poi_tables:
            counts, notes = count_pois(poi_tables, found)
            sources |= {"pois": counts.table, "categories": counts.names}
        if trip_tables:
            sources["flows"], trip_notes = count_trips(trip_tables, found, chosen)
            notes += trip_notes
        if on.hexagons:
            found = _drop_empty_cells(found, sources)
        if attributes is not None:
            columns = read_attributes(tables, attributes, found.ids, chosen.attribute_id)
            values = attribute_table("--attributes", np.column_stack(list(columns.values())))
            sources |= {"attributes": values, "attribute_names": tuple(columns)}
    said = (*found.notes, *tables.notes, *notes)
    return City(ids=found.ids, period=chosen.period, notes=said, **sources, **geography(found))


def geography(regions: Regions) -> dict[str, Any]:
    """The fields of `City` that say where `regions` lie."""
    if regions.shapes is None:
        return {}
    shapes = to_metres(regions.shapes)
    # Rounded to the centimetre, so that equal distances stay equal whatever the file's format.
    centres = shapely.get_coordinates(shapely.centroid(shapes)).round(2)
    polygons = shapes if shapely.area(shapes).all() else None
    return {
        "coordinates": centres,
        "names": regions.names,
        "polygons": polygons,
        "boundaries": regions.shapes,
    }


def source_of_option(name: str) -> str | None:
    """The one input that an option is about, if there is one."""
    return next((s for s, prefixes in _OPTION_PREFIXES.items() if name.startswith(prefixes)), None)


def _check_inputs(options: ReadOptions, **inputs: Source) -> None:
    given = {name for name, source in inputs.items() if source is not None}
    if not given & {"regions", "pois", "trips"}:
        raise InputError("Give at least one of --regions, --pois and --trips.")
    if "regions" in given and options.h3 is not None:
        raise InputError("Give either --regions or --h3.")
    if "stations" in given and "trips" not in given:
        raise InputError("--stations places trips; give --trips too.")
    for name in options.changed():
        if (source := source_of_option(name)) and source not in given:
            raise InputError(f"--{name} does nothing without --{source}; leave it out.")
    check_size(2, options.slots or 0)


def _regions(places: Sequence[Place], on: Ground, options: ReadOptions) -> Regions:
    if options.h3 is not None:
        return hexagons(places, options.h3)
    if on.boundaries:
        return on.boundaries.by_id(options.region_id, zone_use(places))
    if on.stations:
        return on.stations.as_regions(zone_use(places))
    return regions_of_zones(zone_use(places))


def _drop_empty_cells(cells: Regions, sources: dict[str, Any]) -> Regions:
    """Takes them out of `sources` too."""
    used = np.zeros(len(cells.ids), bool)
    if "pois" in sources:
        used |= sources["pois"].any(axis=1)
    if (flows := sources.get("flows")) is not None:
        by_slot = (flows.sum(axis=0) + flows.sum(axis=1)).reshape(len(used), -1)
        used |= by_slot.any(axis=1)
        nodes = np.repeat(used, by_slot.shape[1])
        sources["flows"] = flows[nodes][:, nodes]
    if "pois" in sources:
        sources["pois"] = sources["pois"][used]
    return Regions(
        tuple(itertools.compress(cells.ids, used)), np.asarray(cells.shapes)[used], cells.notes
    )
