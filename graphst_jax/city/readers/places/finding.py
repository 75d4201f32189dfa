"""Which columns of a table give a place."""

import dataclasses
from collections import Counter
from typing import NamedTuple

import numpy as np

from graphst_jax.city.readers.places.boundaries import Boundaries
from graphst_jax.city.readers.places.ids import ZoneUse
from graphst_jax.city.readers.places.place import Place
from graphst_jax.city.readers.places.stations import Stations
from graphst_jax.errors import InputError
from graphst_jax.tables import cells, columns, geometry
from graphst_jax.tables.table import Table

_PLANAR = "x y easting northing"
_SHORTEST_PREFIX, _LONGEST_SUFFIX = 5, 10
_LONGEST_SERIAL = 4  # digits; longer ids do not match by accident


class Ground(NamedTuple):
    """What places are read against: a boundary file, hexagons yet to be made, or neither."""

    boundaries: Boundaries | None = None
    hexagons: bool = False
    stations: Stations | None = None

    @property
    def takes_points(self) -> bool:
        return self.hexagons or self.boundaries is not None


def find_place(table: Table, end: str | None, chosen: str | None, flag: str, on: Ground) -> Place:
    """The place of a trip's `end` ("origin" or "destination"), or of a POI if that is None.

    Points come before zone ids where there are polygons, unless stations are given.
    """
    if chosen is None:
        points, zones = point_places(table, end, flag), zone_places(table, end, flag)
    elif len(found := columns.named(table, chosen, flag, most=2)) == 2:
        points, zones = [Place(table, "coordinates", found, flag)], []
    elif geometry.holds_geometry(table, found[0]):
        points, zones = [Place(table, "geometry", found, flag)], []
    else:
        points, zones = [], [Place(table, "zone", found, flag)]

    filled = [place for place in points if len(place.sample[0])]
    if zones and end and on.stations:
        return _at_stations(zones, on.stations, as_points=on.takes_points)
    if zones and not (filled and on.takes_points):
        if on.hexagons:
            raise table.error(
                f"--h3 needs points, but {zones[0]} holds ids. Give --regions, or --stations."
            )
        return _known_zone(zones, on.boundaries) if on.boundaries else _fullest(zones)
    if not points:
        what = f"the trips' {end}" if end else "the points' place"
        raise table.error(
            f"found no longitude and latitude, geometry or zone id columns for {what}. "
            f"Name them with --{flag}=LON,LAT or --{flag}=COLUMN."
        )
    if not on.takes_points:
        raise InputError(
            f"{table.name} gives places as points ({points[0]}), so it needs --regions or --h3."
        )
    return with_crs((filled or points)[0], on.boundaries)


def point_places(table: Table, end: str | None, flag: str) -> list[Place]:
    role, points = {end} if end else set(), []
    lon, lat = (_axis(table, role, axis, flag) for axis in ("longitude", "latitude"))
    if lon is not None and lat is not None:
        points.append(Place(table, "coordinates", (lon, lat), flag))
    for column, name in enumerate(table.columns):
        if role <= columns.meanings(name) and geometry.holds_geometry(table, column):
            points.append(Place(table, "geometry", (column,), flag))
    return points


def zone_places(table: Table, end: str | None, flag: str) -> list[Place]:
    role = {end} if end else set()
    found = columns.find(table, role | {"zone"}, {"id", "name"})
    if end and not found:
        found = columns.find(table, role, {"id", "name"}, strict=True)
        found = found or columns.find(table, role | {"id"})
    return [
        Place(table, "zone", (column,), flag)
        for column in found
        if not (geometry.holds_geometry(table, column) or table.mostly(column, cells.has_clock))
    ]


def with_crs(place: Place, boundaries: Boundaries | None) -> Place:
    """Points that cannot be degrees are in the system of --crs, their file, or the regions."""
    x, y = place.sample
    if not len(x) or np.median(np.hypot(x, y)) < 360:
        return place
    given = geometry.checked_crs(place.table.options.crs)
    for crs in (given, place.table.crs, boundaries and boundaries.crs):
        if crs and geometry.is_projected(crs):
            return dataclasses.replace(place, crs=crs)
    raise InputError(
        f"{place.table.name}: {place} are not longitude and latitude in degrees, but such as "
        f"{x[0]:.10g}, {y[0]:.10g}. Name their reference system, such as --crs=EPSG:2263."
    )


def read_stations(table: Table, boundaries: Boundaries | None) -> Stations:
    """From a table with an id and a position."""
    # In a table of stations, `stop_lat` is no destination.
    places = point_places(table, None, "stations") or point_places(table, "destination", "stations")
    if not places:
        raise table.error("--stations needs columns called longitude and latitude, or a geometry.")
    return Stations(with_crs(places[0], boundaries))


def _at_stations(zones: list[Place], stations: Stations, *, as_points: bool) -> Place:
    zone = max(zones, key=lambda zone: max(stations.ids.coverage(zone.zones).values(), default=0))
    if not as_points:
        return zone
    use = ZoneUse(zone.zones, [zone.table.columns[zone.columns[0]]])
    return dataclasses.replace(zone, kind="station", stations=stations.keyed(use))


def _known_zone(zones: list[Place], boundaries: Boundaries) -> Place:
    """The one whose ids the boundary file knows best, if need be by how they begin."""

    def known(counts: Counter[str]) -> int:
        return max(boundaries.ids.coverage(counts).values(), default=0)

    zone = max(zones, key=lambda zone: known(zone.zones))
    _refuse_stations(zone, boundaries)
    if known(zone.zones):
        return zone
    for zone in zones:
        for trimmed in range(1, _LONGEST_SUFFIX + 1):
            some = (id.removesuffix(".0")[:-trimmed] for id, _ in zone.zones.most_common(2000))
            if known(Counter(id for id in some if len(id) >= _SHORTEST_PREFIX)):
                return dataclasses.replace(zone, trimmed=trimmed)
    return zones[0]


def _refuse_stations(zone: Place, boundaries: Boundaries) -> None:
    """Some stations' numbers are bound to equal a region's, so a match proves nothing."""
    if not columns.names_stations(zone.table.columns[zone.columns[0]]):
        return
    coverage = boundaries.ids.coverage(zone.zones)
    matching = [column for column, rows in coverage.items() if rows >= 0.9 * zone.zones.total()]
    are_serial = all(
        cells.is_whole_number(id) and float(id) < 10**_LONGEST_SERIAL for id in zone.zones
    )
    if not any(
        columns.names_stations(boundaries.table.columns[c]) or not are_serial for c in matching
    ):
        raise zone.table.error(
            f"{zone} holds stations, such as {next(iter(zone.zones), '')!r}, not the regions' ids. "
            "Give their positions with --stations, or leave out --regions to make each a region. "
            "If the polygons are the stations' own, call their id column `station_id`."
        )


def _fullest(zones: list[Place]) -> Place:
    """With no boundary file to go by: an id before a name, then the one with the fewest gaps."""
    table = zones[0].table

    def rank(zone: Place) -> tuple[bool, int]:
        return "id" in columns.meanings(table.columns[zone.columns[0]]), zone.zones.total()

    best = [zone for zone in zones if rank(zone) == max(map(rank, zones))]
    columns.only(table, [zone.columns[0] for zone in best], "the zone", zones[0].flag)
    return best[0]


def _axis(table: Table, role: set[str], axis: str, flag: str) -> int | None:
    found = columns.find(table, role | {axis}, {"zone", "geometry"})
    # Beside longitude and latitude, x and y are in some local projection.
    degrees = [c for c in found if not columns.has_word(table.columns[c], _PLANAR)]
    return columns.only(table, degrees or found, f"the {axis}", flag)
