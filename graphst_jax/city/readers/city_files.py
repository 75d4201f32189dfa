"""A `City` from a user's tables."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from graphst_jax.city.data.arrays import attribute_table
from graphst_jax.city.data.city import City, check_size
from graphst_jax.city.readers.openstreetmap import open_pois
from graphst_jax.city.readers.options import ReadOptions
from graphst_jax.city.readers.places.boundaries import Boundaries
from graphst_jax.city.readers.places.finding import Ground, read_stations
from graphst_jax.city.readers.places.hexagons import hexagons, hexagons_within
from graphst_jax.city.readers.places.ids import came_as_integers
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
    boundary: Source = None,
    **options: Any,
) -> City:
    """Reads a city from files or data frames. Any of them may be absent.

    Args:
        regions: Polygons. Without them or `h3`, POIs and trips must give zone ids.
        pois: POIs with a place and a category: a table, a glob pattern or a list of either.
            An OpenStreetMap extract, .osm.pbf or .osm, will do as a table.
        trips: Trips with an origin, a destination and, if known, times; likewise.
        attributes: A table with a region's id, and columns of numbers or classes.
        stations: A table with an id and a position, for trips that name their stations.
        boundary: With `h3`, polygons of an area. Every cell whose centre lies in it is a region,
            the empty ones too. Without it, the regions are the cells that hold a point.
        **options: Fields of `ReadOptions`, such as `h3`, `slots` and the names of columns.

    Returns:
        The city. Its `notes` say which columns were read and which rows were dropped.

    Raises:
        InputError: If a file cannot be read, a column's role is unclear, or next to no row lies
            in the regions.

    Example:
        >>> import graphst_jax as gj
        >>> files = gj.write_city(gj.synthetic_city(16), "town")
        >>> gj.read_city(regions=files["regions"], trips=files["trips"], slots=4)
        <City: 16 regions, no POIs, 2,400 trips in 4 time slots>
    """
    chosen = ReadOptions().replace(**options)
    placing = {"regions": regions, "stations": stations, "boundary": boundary}
    _check_inputs(chosen, pois=pois, trips=trips, attributes=attributes, **placing)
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
        cells = None
        if boundary is not None and chosen.h3 is not None:
            cells = hexagons_within(Boundaries.open(tables, boundary, "boundary"), chosen.h3)
        shapes = cells.shapes if cells else boundaries.polygons if boundaries else None
        poi_tables = [PointTable.of_pois(t, on, chosen) for t in open_pois(tables, pois, shapes)]
        trip_tables = understand_trips(tables.open_all(trips, "trips"), on, chosen)
        places = [source.place for source in poi_tables]
        places += [place for source in trip_tables for place in (source.origin, source.destination)]
        found = cells or _regions(places, on, chosen)

        sources: dict[str, Any] = {}
        notes: list[str] = []
        if poi_tables:
            counts, notes = count_pois(poi_tables, found)
            sources |= {"pois": counts.table, "categories": counts.names}
        if trip_tables:
            sources["flows"], trip_notes = count_trips(trip_tables, found, chosen)
            notes += trip_notes
        if on.hexagons and not cells:
            found = _drop_empty_cells(found, sources)
        if attributes is not None:
            columns = read_attributes(tables, attributes, found.ids, chosen.attribute_id)
            values = attribute_table("--attributes", np.column_stack(list(columns.values())))
            sources |= {"attributes": values, "attribute_names": tuple(columns)}
    said = (*found.notes, *tables.notes, *notes)
    return City(
        ids=found.ids,
        period=chosen.period,
        notes=said,
        integer_ids=found.integer_ids,
        **sources,
        **geography(found),
    )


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
    if not given & {"regions", "pois", "trips", "boundary"}:
        raise InputError("Give at least one of --regions, --pois and --trips.")
    if "regions" in given and options.h3 is not None:
        raise InputError("Give either --regions or --h3.")
    if "boundary" in given and options.h3 is None:
        raise InputError(
            "--boundary is an area to fill with hexagons; set their size, as in --h3=8."
        )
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
    zones = zone_use(places)
    found = on.stations.as_regions(zones) if on.stations else regions_of_zones(zones)
    are_integers = all(came_as_integers(p.table, p.columns[0], found.ids) for p in places)
    return dataclasses.replace(found, integer_ids=are_integers)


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
