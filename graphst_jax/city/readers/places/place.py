"""Where a row is: a pair of coordinates, a geometry, a zone id or a station, and so a region."""

import dataclasses
import functools
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np
import shapely

from graphst_jax.city.readers.places.ids import ZoneUse
from graphst_jax.city.readers.places.locator import OUTSIDE
from graphst_jax.city.readers.places.regions import Regions
from graphst_jax.names import listed
from graphst_jax.tables import geometry
from graphst_jax.tables.numbers import is_gap_sql, number_sql
from graphst_jax.tables.table import Table

UNREADABLE, BLANK, UNLISTED = -2, -3, -4


@dataclasses.dataclass(frozen=True, eq=False)
class Place:
    """The columns of `table` that give a place, and the flag that would override them.

    Attributes:
        crs: The reference system of points that are not in degrees.
        stations: For the kind "station", their ids and points.
        trimmed: How many characters come off the end of an id to give its region's.
    """

    table: Table
    kind: Literal["coordinates", "geometry", "zone", "station"]
    columns: tuple[int, ...]
    flag: str
    crs: Any = None
    stations: Regions | None = None
    trimmed: int = 0

    def __str__(self) -> str:
        system = f" in {geometry.crs_name(self.crs)}" if self.crs else ""
        cut = f" less its last {self.trimmed} characters" if self.trimmed else ""
        return self.table.names(self.columns) + system + cut

    @property
    def has_ids(self) -> bool:
        return self.kind in ("zone", "station")

    @functools.cached_property
    def select(self) -> list[str]:
        """SQL for the arrays that `locate` takes. An unreadable coordinate is infinite."""
        table, first = self.table, self.columns[0]
        if self.kind == "geometry":
            return [geometry.geometry_sql(table, first)]
        if self.trimmed:
            return [rf"regexp_replace({table.text(first)}, '\.0$', '')[:{-self.trimmed - 1}]"]
        if self.has_ids:
            return [table.text(first)]
        return [
            f"coalesce({number_sql(table, c)}, CASE WHEN NOT {is_gap_sql(table, f'c{c}')} THEN "
            "'inf'::DOUBLE END)"
            for c in self.columns
        ]

    def locate(self, values: Sequence[Any], regions: Regions) -> np.ndarray:
        """Each row's region, `OUTSIDE`, `UNREADABLE`, `BLANK` or an `UNLISTED` station."""
        if self.kind == "zone":
            zones, codes = values[0]
            return np.where(zones.astype(bool), regions.named(zones.tolist()), BLANK)[codes]
        lon, lat = self.points(values)
        readable = np.isfinite(lon) & np.isfinite(lat)
        if readable.all():
            return regions.containing(lon, lat)
        fault = UNLISTED if self.stations else UNREADABLE
        found = np.where(np.isnan(lon) & np.isnan(lat), BLANK, fault)
        found[readable] = regions.containing(lon[readable], lat[readable])
        return found

    def points(self, values: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
        """Longitudes and latitudes: NaN where blank, and infinite where unreadable."""
        if self.kind == "coordinates":
            x, y = values
        else:
            texts, codes = values[0]
            if self.stations is not None:
                shapes = np.append(np.asarray(self.stations.shapes), [None])[
                    self.stations.named(texts.tolist())
                ]
            else:
                shapes = geometry.parse_geometries(self.table, self.columns[0], texts)
            points = shapely.bounds(shapely.point_on_surface(shapes))[:, :2]
            points[np.isnan(points[:, 0]) & texts.astype(bool)] = np.inf
            x, y = points[codes].T
        return geometry.to_degrees(x, y, self.crs) if self.crs else (x, y)

    @functools.cached_property
    def sample(self) -> tuple[np.ndarray, np.ndarray]:
        """The first few readable points."""
        for values in list(self.table.sample(self.columns[0]).batches(self.select)):
            lon, lat = self.points(values)
            return lon[np.isfinite(lon + lat)], lat[np.isfinite(lon + lat)]
        return np.zeros(0), np.zeros(0)

    @functools.cached_property
    def zones(self) -> Counter[str]:
        """The rows per id."""
        (column,) = self.columns
        distinct = f"SELECT c{column}, count(*) AS n FROM {self.table.view} GROUP BY 1"
        counts = Counter[str]()
        for zone, rows in self.table.query(
            f"SELECT {self.select[0]}, n FROM ({distinct}) ORDER BY 1"
        ):
            counts.update({zone: rows} if zone else {})
        return counts

    def say_unknown_ids(self, regions: Regions) -> None:
        if self.has_ids:
            ids, known = [zone for zone, _ in self.zones.most_common()], self.stations or regions
            if unknown := [id for id, row in zip(ids, known.named(ids), strict=True) if row < 0]:
                what = "station with a position" if self.stations else "region"
                self.table.say(f"{listed(unknown)} in {self} name no {what}.")

    def why_outside(self, regions: Regions) -> str:
        """The likely cause when next to no row falls in a region."""
        if self.table.sample(self.columns[0]).size == 0:
            return f"{self} is blank; name other columns with --{self.flag}."
        if self.kind == "zone":
            return f"The ids in {self} are not the regions'; check --region_id and --{self.flag}."
        lon, lat = self.sample
        if np.sum(regions.containing(lat, lon) != OUTSIDE) > 0.01 * len(lon):
            return self.swapped
        if regions.is_bounded:
            return "The --boundary holds next to no data; check that it is this city's."
        if self.crs:
            return f"Check that {self} is right, or set --crs."
        return "Check that the files describe the same city."

    @property
    def swapped(self) -> str:
        if self.stations:
            return "Latitude and longitude are swapped in --stations."
        return f"Latitude and longitude are swapped in {self}; set --{self.flag}=LON,LAT."


def zone_use(places: Iterable[Place]) -> ZoneUse:
    """The zone ids that `places` refer to."""
    zoned = [place for place in places if place.kind == "zone"]
    counts = sum((place.zones for place in zoned), Counter[str]())
    return ZoneUse(counts, sorted({place.table.columns[place.columns[0]] for place in zoned}))
