"""A city's regions: their ids, their polygons, and which one holds a point or a zone id."""

import dataclasses
import functools
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import shapely

from graphst_jax.city.data.city import MAX_REGIONS, check_size
from graphst_jax.city.readers.places.locator import OUTSIDE, Locator
from graphst_jax.errors import InputError
from graphst_jax.names import id_key, rows_of
from graphst_jax.tables import columns, geometry
from graphst_jax.tables.opening import Tables
from graphst_jax.tables.paths import Source
from graphst_jax.tables.table import Table

_NEARLY_DISTINCT, _HALF_DISTINCT = 0.9, 0.5  # an id may repeat, on the parts of one region
_NEARLY_AS_GOOD = 0.95


@dataclasses.dataclass(frozen=True, eq=False)
class Regions:
    """`ids` in the input's order, and `polygons` in longitude and latitude if there are any."""

    ids: tuple[str, ...]
    polygons: np.ndarray | None
    notes: tuple[str, ...]
    names: tuple[str, ...] = ()

    @functools.cached_property
    def containing(self) -> Locator:
        """From longitudes and latitudes to each point's region, or `OUTSIDE`."""
        assert self.polygons is not None
        return Locator(self.polygons)

    def named(self, zones: Sequence[str | None]) -> np.ndarray:
        """Each zone id's region, or `OUTSIDE`."""
        distinct = list(set(filter(None, zones)))
        found = dict(zip(distinct, rows_of(distinct, self.ids).tolist(), strict=True))
        return np.array([found.get(zone or "", OUTSIDE) for zone in zones], int)


class ZoneUse(NamedTuple):
    """The zone ids in some columns, each with its number of rows, and those columns' names."""

    counts: Mapping[str, int]
    names: Sequence[str]


def regions_of_zones(zones: ZoneUse) -> Regions:
    """Regions for a city with no boundary file: every zone id that its tables use."""
    spellings = {id_key(zone): _without_zero_fraction(zone) for zone in sorted(zones.counts)}
    ids = sorted(
        spellings.values(), key=lambda id: (0, int(id), id) if id.isdecimal() else (1, 0, id)
    )
    check_size(len(ids))
    return Regions(tuple(ids), None, (f"Regions: the {len(ids):,} zone ids in the tables.",))


class RegionTable:
    """A boundary file, read but not yet keyed: the right id column may depend on the trips."""

    @classmethod
    def open(cls, tables: Tables, source: Source, crs: str | None) -> Self:
        """`crs` is for polygons that are not in degrees, and do not say what they are in."""
        return cls(tables.open(source, "regions", most=MAX_REGIONS + 1), geometry.checked_crs(crs))

    def __init__(self, table: Table, crs: str | None) -> None:
        self._table, self.name, self.crs = table, table.name, crs or table.crs
        every = range(len(table.columns))
        shapes = [column for column in every if geometry.holds_geometry(table, column)]
        if not shapes:
            raise table.error(
                "it has no geometry column. --regions takes GeoJSON, a Shapefile, a GeoPackage, "
                "GeoParquet, or a table with polygons as WKT."
            )
        plain = [column for column in every if column not in shapes]
        select = [geometry.geometry_sql(table, shapes[0]), *map(table.text, plain)]
        ((self.count,),) = table.rows("count(*)")
        if self.count > MAX_REGIONS:
            raise InputError(
                f"{table.name} has too many polygons: the limit is {MAX_REGIONS:,}. "
                "Use larger regions."
            )
        check_size(self.count)
        encoded, *cells = zip(*table.rows(", ".join(select)), strict=True)
        self._polygons = self._checked(
            geometry.parse_geometries(table, shapes[0], np.array(encoded, object))
        )
        self._values = {
            column: [_id_text(cell, table.types[column]) for cell in values]
            for column, values in zip(plain, cells, strict=True)
        }

    def coverage(self, zones: Mapping[str, int]) -> dict[int, int]:
        """For each id-like column, the rows whose zone id it holds."""
        keyed = [(id_key(zone), count) for zone, count in zones.items()]
        known = {c: set(map(id_key, self._values[c])) for c in self._id_like(_HALF_DISTINCT)}
        return {c: sum(n for key, n in keyed if key in keys) for c, keys in known.items()}

    def by_id(self, region_id: str | None, zones: ZoneUse) -> Regions:
        """One region per id, in order of first appearance."""
        if region_id is None and zones.counts:
            column: int | None = self._used_by(zones)
        else:
            column = self._id_column(region_id, (_NEARLY_DISTINCT, _HALF_DISTINCT))
        rows: dict[str, list[int]] = {}
        for row, id in enumerate(self._ids(column)):
            rows.setdefault(id, []).append(row)
        firsts = [parts[0] for parts in rows.values()]
        polygons = self._polygons[firsts]
        for region, parts in enumerate(rows.values()):
            if len(parts) > 1:
                polygons[region] = shapely.union_all(self._polygons[parts])
        notes = [self._summary(column, len(rows))]
        if repeated := [id for id, parts in rows.items() if len(parts) > 1]:
            notes.append(f"Regions: polygons with one id were joined: {', '.join(repeated[:10])}.")
        return Regions(tuple(rows), polygons, tuple(notes), self._names(column, firsts))

    def by_row(self, region_id: str | None) -> Regions:
        """One region per polygon, to go with arrays whose rows are in the same order."""
        column = self._id_column(region_id, (1,))
        ids = self._ids(column)
        if len(set(ids)) < len(ids):
            raise self._table.error("--region_id must name a column with no repeats here.")
        numbers = [int(id) for id in ids if id.isdecimal()]
        counted = len(numbers) == len(ids) and max(numbers) - min(numbers) == len(ids) - 1
        if region_id is None and column is not None and counted and numbers != sorted(numbers):
            name = self._table.columns[column]
            raise InputError(
                f"{self._table.name}: the polygons are not in the order of {name!r}, so they may "
                f"not match the arrays' rows. Sort them, or pass --region_id={name} if they do."
            )
        notes = (self._summary(column, len(ids)),)
        return Regions(tuple(ids), self._polygons, notes, self._names(column, range(len(ids))))

    def _names(self, id_column: int | None, rows: Sequence[int]) -> tuple[str, ...]:
        """What people call the regions, if a column says."""
        for column in self._id_like(_NEARLY_DISTINCT):
            values, meanings = self._values[column], columns.meanings(self._table.columns[column])
            worded = sum(value[0].isalpha() for value in values) > len(values) / 2
            if column != id_column and worded and meanings & {"name", "zone"}:
                return tuple(values[row] for row in rows)
        return ()

    def _checked(self, polygons: np.ndarray) -> np.ndarray:
        name = self._table.name
        if (bad := np.flatnonzero(~(shapely.area(polygons) > 0))).size:
            raise InputError(f"{name}: row {bad[0] + 1} has no polygon. Repair or remove it.")
        if not _in_degrees(polygons) and self.crs:
            polygons = geometry.reproject(polygons, self.crs, geometry.LON_LAT)
        if not _in_degrees(polygons):
            raise InputError(
                f"{name}: the coordinates are not longitude and latitude, and the file names no "
                "other reference system. Name it, such as --crs=EPSG:2263."
            )
        return shapely.make_valid(polygons, method="structure", keep_collapsed=False)

    def _id_like(self, distinct_share: float) -> list[int]:
        """Full columns of mostly distinct labels, the likeliest id first."""

        def rank(column: int) -> tuple[bool, ...]:
            name = columns.meanings(self._table.columns[column])
            return "serial" in name, "id" not in name, "zone" not in name, "name" not in name

        def is_label(column: int) -> bool:
            values = self._values[column]
            measured = sum(bool(re.fullmatch(r"-?\d+[.,]\d{3,}(e.*)?", v)) for v in values)
            distinct = len(set(values)) >= max(2, distinct_share * len(values))
            return all(values) and distinct and measured < len(values) / 2

        return sorted(filter(is_label, self._values), key=rank)

    def _id_column(self, region_id: str | None, distinct_shares: Sequence[float]) -> int | None:
        if region_id is not None:
            return columns.named(self._table, region_id, "region_id")[0]
        for column in (c for share in distinct_shares for c in self._id_like(share)):
            name, values = columns.meanings(self._table.columns[column]), self._values[column]
            distinct = len(set(values)) == len(values)
            if "id" in name or (distinct and name & {"zone", "name", "serial"}):
                return column
        return None

    def _used_by(self, zones: ZoneUse) -> int:
        coverage = self.coverage(zones.counts)
        if not (best := max(coverage.values(), default=0)):
            example = next(iter(zones.counts))
            raise self._table.error(
                f"no column holds the zone ids of {', '.join(zones.names)}, such as {example!r}. "
                "Check that the files belong together, or set --region_id."
            )
        used = {word for name in zones.names for word in columns.words(name)}

        def likeness(column: int) -> tuple[bool, int]:
            name = self._table.columns[column]
            return "serial" not in columns.meanings(name), len(used & set(columns.words(name)))

        # Row numbers can cover the trips' ids by accident, so among near equals the name decides.
        close = [column for column, rows in coverage.items() if rows >= _NEARLY_AS_GOOD * best]
        likest = [column for column in close if likeness(column) == max(map(likeness, close))]
        likest = [c for c in likest if coverage[c] == max(coverage[other] for other in likest)]
        if len({tuple(map(id_key, self._values[column])) for column in likest}) > 1:
            columns.only(self._table, likest, "the regions' id", "region_id")
        return likest[0]

    def _ids(self, column: int | None) -> list[str]:
        if column is None:
            return [str(row) for row in range(len(self._polygons))]
        if not all(ids := self._values.get(column, [""])):
            raise self._table.error(f"row {ids.index('') + 1} has no id in the --region_id column.")
        return ids

    def _summary(self, column: int | None, count: int) -> str:
        source = "their row numbers" if column is None else self._table.names([column])
        return f"Regions: {count:,} in {self._table.name}; ids from {source}."


def _in_degrees(polygons: np.ndarray) -> bool:
    return bool((np.abs(shapely.total_bounds(polygons)) <= [360, 90, 360, 90]).all())


def _id_text(cell: str | None, kind: str) -> str:
    if cell is None or (kind != "VARCHAR" and cell == "nan"):
        return ""
    return cell if kind == "VARCHAR" else _without_zero_fraction(cell)


def _without_zero_fraction(text: str) -> str:
    return re.sub(r"^(\d+)\.0$", r"\1", text)
