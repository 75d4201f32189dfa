"""Where a row is: a pair of coordinates, a geometry or a zone id, and so a region."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import shapely

from graphst_jax.city.readers.places.locator import OUTSIDE
from graphst_jax.city.readers.places.regions import Regions, RegionTable, ZoneUse
from graphst_jax.errors import InputError
from graphst_jax.tables import columns, geometry
from graphst_jax.tables.table import Table

UNREADABLE, BLANK = -2, -3
_PLANAR = {"x", "y", "easting", "northing"}


class Ground(NamedTuple):
    """What places are read against: a boundary file, hexagons yet to be made, or neither."""

    boundaries: RegionTable | None = None
    hexagons: bool = False
    crs: str | None = None

    @property
    def takes_points(self) -> bool:
        return self.hexagons or self.boundaries is not None


@dataclasses.dataclass(frozen=True)
class Place:
    """The columns of `table` that give a place, and the flag that would override them.

    `crs` is the reference system of points that are not in degrees.
    """

    table: Table
    kind: Literal["coordinates", "geometry", "zone"]
    columns: tuple[int, ...]
    flag: str
    crs: Any = None

    def __str__(self) -> str:
        system = f" in {geometry.crs_name(self.crs)}" if self.crs else ""
        return self.table.names(self.columns) + system

    def select(self) -> list[str]:
        """SQL for the arrays that `locate` takes. An unreadable coordinate is infinite."""
        table = self.table
        if self.kind == "geometry":
            return [geometry.geometry_sql(table, self.columns[0])]
        if self.kind == "zone":
            return [table.text(self.columns[0])]
        return [
            f"coalesce({table.number(c)}, CASE WHEN {table.text(c)} NOTNULL THEN 'inf'::DOUBLE END)"
            for c in self.columns
        ]

    def locate(self, values: Sequence[Any], regions: Regions) -> np.ndarray:
        """Each row's region, `OUTSIDE`, `UNREADABLE` or `BLANK`."""
        if self.kind == "zone":
            zones, codes = values[0]
            return np.where(zones.astype(bool), regions.named(zones.tolist()), BLANK)[codes]
        lon, lat = self.points(values)
        readable = np.isfinite(lon) & np.isfinite(lat)
        if readable.all():
            return regions.containing(lon, lat)
        found = np.where(np.isnan(lon) & np.isnan(lat), BLANK, UNREADABLE)
        found[readable] = regions.containing(lon[readable], lat[readable])
        return found

    def points(self, values: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
        """Longitudes and latitudes: NaN where blank, and infinite where unreadable."""
        if self.kind == "coordinates":
            x, y = values
        else:
            texts, codes = values[0]
            shapes = geometry.parse_geometries(self.table, self.columns[0], texts)
            points = shapely.bounds(shapely.point_on_surface(shapes))[:, :2]
            points[np.isnan(points[:, 0]) & texts.astype(bool)] = np.inf
            x, y = points[codes].T
        return geometry.to_degrees(x, y, self.crs) if self.crs else (x, y)

    def sample(self) -> tuple[np.ndarray, np.ndarray]:
        """The first few readable points."""
        for values in list(self.table.sample(self.columns[0]).batches(self.select())):
            lon, lat = self.points(values)
            return lon[np.isfinite(lon + lat)], lat[np.isfinite(lon + lat)]
        return np.zeros(0), np.zeros(0)

    def zones(self) -> Counter[str]:
        """The rows per zone id."""
        counts = Counter[str]()
        (column,) = self.columns
        distinct = f"SELECT c{column}, count(*) AS n FROM {self.table.view} GROUP BY 1"
        for zone, rows in self.table.query(
            f"SELECT {self.table.text(column)}, n FROM ({distinct})"
        ):
            counts.update({zone: rows} if zone else {})
        return counts

    def why_outside(self, regions: Regions) -> str:
        """The likely cause when next to no row falls in a region."""
        if self.table.sample(self.columns[0]).rows("count(*)") == [(0,)]:
            return f"{self} is blank; name other columns with --{self.flag}."
        if self.kind == "zone":
            return f"The ids in {self} are not the regions'; check --region_id and --{self.flag}."
        lon, lat = self.sample()
        if np.sum(regions.containing(lat, lon) != OUTSIDE) > 0.01 * len(lon):
            return self.swapped
        if self.crs:
            return f"Check that {self} is right, or set --crs."
        return "Check that the files describe the same city."

    @property
    def swapped(self) -> str:
        return f"Latitude and longitude are swapped in {self}; set --{self.flag}=LON,LAT."


def find_place(table: Table, end: str | None, chosen: str | None, flag: str, on: Ground) -> Place:
    """The place of a trip's `end` ("origin" or "destination"), or of a POI if that is None.

    Points come before zone ids where there are polygons: a station's id is not a region's.
    """
    if chosen is None:
        places = _candidates(table, {end} if end else set(), flag, on)
    elif len(found := columns.named(table, chosen, flag, most=2)) == 2:
        places = [Place(table, "coordinates", found, flag)]
    else:
        shaped = geometry.holds_geometry(table, found[0])
        places = [Place(table, "geometry" if shaped else "zone", found, flag)]
    if not places:
        what = f"the trips' {end}" if end else "the points' place"
        raise table.error(
            f"found no longitude and latitude, geometry or zone id columns for {what}. "
            f"Name them with --{flag}=LON,LAT or --{flag}=COLUMN."
        )
    if (place := places[0]).kind == "zone":
        if on.hexagons:
            raise table.error(f"--h3 needs points, but {place} holds ids. Give --regions instead.")
        return place
    if not on.takes_points:
        raise InputError(
            f"{table.name} gives places as points ({place}), so it needs --regions or --h3."
        )
    return _with_crs(place, on)


def zone_use(places: Iterable[Place]) -> ZoneUse:
    """The zone ids that `places` refer to."""
    zoned = [place for place in places if place.kind == "zone"]
    counts = sum((place.zones() for place in zoned), Counter[str]())
    return ZoneUse(counts, sorted({place.table.columns[place.columns[0]] for place in zoned}))


def _with_crs(place: Place, on: Ground) -> Place:
    """Points that cannot be degrees are in the system of --crs, their file, or the regions."""
    x, y = place.sample()
    if not len(x) or np.median(np.hypot(x, y)) < 360:
        return place
    for crs in (geometry.checked_crs(on.crs), place.table.crs, on.boundaries and on.boundaries.crs):
        if crs and geometry.is_projected(crs):
            return dataclasses.replace(place, crs=crs)
    raise InputError(
        f"{place.table.name}: {place} are not longitude and latitude in degrees. "
        "Name their reference system, such as --crs=EPSG:2263."
    )


def _candidates(table: Table, end: set[str], flag: str, on: Ground) -> list[Place]:
    """The places that the columns offer, the best first."""
    points = []
    lon, lat = (_axis(table, end, axis, flag) for axis in ("longitude", "latitude"))
    if lon is not None and lat is not None:
        points.append(Place(table, "coordinates", (lon, lat), flag))
    for column, name in enumerate(table.columns):
        if end <= columns.meanings(name) and geometry.holds_geometry(table, column):
            points.append(Place(table, "geometry", (column,), flag))
    if on.takes_points and (filled := [place for place in points if len(place.sample()[0])]):
        return filled

    found = columns.find(table, end | {"zone"}, {"id", "name"})
    if end and not found:
        found = columns.find(table, end, {"id", "name"}, strict=True)
    found = [c for c in found if not geometry.holds_geometry(table, c)]
    zones = [Place(table, "zone", (column,), flag) for column in found]
    if zones and on.boundaries is not None:
        zones = _known_zones(zones, on.boundaries)
    elif len(zones) > 1:
        zones = [_fullest(zones)]
    return zones + points


def _known_zones(zones: list[Place], boundaries: RegionTable) -> list[Place]:
    """The one whose ids the boundary file knows best."""
    counts = [zone.zones() for zone in zones]
    known = [max(boundaries.coverage(each).values(), default=0) for each in counts]
    best = int(np.argmax(known))
    zone = zones[best]
    # Some station numbers are bound to equal a region's.
    is_station = "station" in columns.words(zone.table.columns[zone.columns[0]])
    if is_station and known[best] < 0.9 * counts[best].total():
        raise zone.table.error(
            f"{zone} holds stations, not the regions' ids. Keep the stations' coordinates in the "
            f"table, or leave out --regions to make each station a region."
        )
    return [zone]


def _fullest(zones: list[Place]) -> Place:
    """With no boundary file to go by: an id before a name, then the one with the fewest gaps."""
    table = zones[0].table

    def rank(zone: Place) -> tuple[bool, int]:
        return "id" in columns.meanings(table.columns[zone.columns[0]]), zone.zones().total()

    ranks = list(map(rank, zones))
    best = [zone for zone, own in zip(zones, ranks, strict=True) if own == max(ranks)]
    columns.only(table, [zone.columns[0] for zone in best], "the zone", zones[0].flag)
    return best[0]


def _axis(table: Table, end: set[str], axis: str, flag: str) -> int | None:
    found = columns.find(table, end | {axis}, {"zone", "geometry"})
    # Beside longitude and latitude, x and y are in some local projection.
    degrees = [c for c in found if not _PLANAR & set(columns.words(table.columns[c]))]
    return columns.only(table, degrees or found, f"the {axis}", flag)
