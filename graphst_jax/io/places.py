"""Where a row is: a pair of coordinates, a geometry or a zone id, and so a region."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
import shapely

from graphst_jax.errors import InputError
from graphst_jax.io import columns, geometry
from graphst_jax.io.regions import OUTSIDE, Regions, RegionTable, ZoneUse
from graphst_jax.io.tables import Table

UNREADABLE = -2
_SAMPLE_ROWS = 5000


@dataclasses.dataclass(frozen=True)
class Place:
    """The columns of `table` that give a place, and the flag that would override them."""

    table: Table
    kind: Literal["coordinates", "geometry", "zone"]
    columns: tuple[int, ...]
    flag: str

    def __str__(self) -> str:
        return self.table.names(self.columns)

    def select(self) -> list[str]:
        """SQL for the arrays that `locate` takes."""
        if self.kind == "geometry":
            return [geometry.geometry_sql(self.table, self.columns[0])]
        return list(
            map(self.table.text if self.kind == "zone" else self.table.number, self.columns)
        )

    def locate(self, values: Sequence[np.ndarray], regions: Regions) -> np.ndarray:
        """Each row's region, `OUTSIDE` or `UNREADABLE`."""
        if self.kind == "zone":
            return np.where(values[0].astype(bool), regions.named(values[0].tolist()), UNREADABLE)
        lon, lat = self._points(values)
        readable = np.isfinite(lon) & np.isfinite(lat)
        found = np.full(len(lon), UNREADABLE)
        found[readable] = regions.containing(lon[readable], lat[readable])
        return found

    def zones(self) -> Counter[str]:
        """The rows per zone id."""
        (zone,) = self.select()
        return Counter(
            dict(self.table.rows(f"{zone}, count(*)", f"WHERE {zone} NOTNULL GROUP BY 1"))
        )

    def why_outside(self, regions: Regions) -> str:
        """The likely cause when next to no row falls in a region."""
        if self.kind == "zone":
            return f"The ids in {self} are not the regions'; check --region_id and --{self.flag}."
        lon, lat = self._points(next(self.table.batches(self.select(), f"LIMIT {_SAMPLE_ROWS}")))
        if (regions.containing(lat, lon) != OUTSIDE).mean() > 0.01:
            return f"Latitude and longitude are swapped in {self}; set --{self.flag}=LON,LAT."
        if (np.abs(lon) > 360).mean() > 0.5:
            return f"{self} must be longitude and latitude in degrees."
        return "Check that the files describe the same city."

    def _points(self, values: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        if self.kind == "coordinates":
            return values[0], values[1]
        shapes = geometry.parse_geometries(self.table, self.columns[0], values[0])
        return tuple(shapely.bounds(shapely.point_on_surface(shapes))[:, :2].T)


def find_place(
    table: Table, end: str | None, chosen: str | None, flag: str, boundaries: RegionTable | None
) -> Place:
    """The place of a trip's `end` ("origin" or "destination"), or of a POI if that is None.

    Coordinates come before zone ids where there are polygons: a station's id is not a region's.
    """
    if chosen is not None:
        found = columns.named(table, chosen, flag, most=2)
        shaped = geometry.holds_geometry(table, found[0])
        places = [
            Place(
                table,
                "coordinates" if len(found) == 2 else "geometry" if shaped else "zone",
                found,
                flag,
            )
        ]
    else:
        places = _candidates(table, {end} if end else set(), flag, boundaries)
    if not places:
        what = f"the trips' {end}" if end else "the POIs' place"
        raise table.error(
            f"found no longitude and latitude, geometry or zone id columns for {what}. "
            f"Name them with --{flag}=LON,LAT or --{flag}=COLUMN."
        )
    usable = [place for place in places if boundaries is not None or place.kind == "zone"]
    if not usable:
        raise InputError(
            f"{table.name} gives places as points ({places[0]}), so it needs --regions."
        )
    return usable[0]


def zone_use(places: Iterable[Place]) -> ZoneUse:
    """The zone ids that `places` refer to."""
    zoned = [place for place in places if place.kind == "zone"]
    counts = sum((place.zones() for place in zoned), Counter[str]())
    return ZoneUse(counts, sorted({place.table.columns[place.columns[0]] for place in zoned}))


def _candidates(
    table: Table, end: set[str], flag: str, boundaries: RegionTable | None
) -> list[Place]:
    places = []
    lon, lat = (_axis(table, end, axis, flag) for axis in ("longitude", "latitude"))
    if lon is not None and lat is not None:
        places.append(Place(table, "coordinates", (lon, lat), flag))
    for column, name in enumerate(table.columns):
        if end <= columns.meanings(name) and geometry.holds_geometry(table, column):
            places.append(Place(table, "geometry", (column,), flag))
    if places and boundaries is not None:
        return places

    found = columns.find(table, end | {"zone"}, {"id", "name"})
    if end and not found:
        found = columns.find(table, end, {"id", "name"}, strict=True)
    zones = [Place(table, "zone", (column,), flag) for column in found]
    if len(zones) > 1 and boundaries is not None:
        zones = [max(zones, key=lambda z: max(boundaries.coverage(z.zones()).values(), default=0))]
    elif len(zones) > 1:
        ids = [column for column in found if "id" in columns.meanings(table.columns[column])]
        columns.only(table, ids or found, "the zone", flag)
        zones = [Place(table, "zone", (ids[0],), flag)]
    return places + zones


def _axis(table: Table, end: set[str], axis: str, flag: str) -> int | None:
    found = columns.find(table, end | {axis}, {"zone", "geometry"})
    # Beside longitude and latitude, x and y are in some local projection.
    degrees = [c for c in found if not {"x", "y"} & set(columns.words(table.columns[c]))]
    return columns.only(table, degrees or found, f"the {axis}", flag)
