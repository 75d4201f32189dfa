"""A file of polygons, as regions."""

from typing import Self

import numpy as np
import shapely

from graphst_jax.city.data.city import MAX_REGIONS, check_size
from graphst_jax.city.readers.places.ids import (
    HALF_DISTINCT,
    NEARLY_DISTINCT,
    IdColumns,
    ZoneUse,
    came_as_integers,
)
from graphst_jax.city.readers.places.regions import Regions
from graphst_jax.errors import InputError
from graphst_jax.names import id_key, listed
from graphst_jax.tables import columns, geometry
from graphst_jax.tables.files.opening import Tables
from graphst_jax.tables.files.paths import Source
from graphst_jax.tables.table import Table


class Boundaries:
    """A boundary file, read but not yet keyed: the right id column may depend on the trips."""

    @classmethod
    def open(cls, tables: Tables, source: Source, flag: str = "regions") -> Self:
        return cls(tables.open(source, flag, most_polygons=MAX_REGIONS + 1), flag)

    def __init__(self, table: Table, flag: str = "regions") -> None:
        self.table = table
        shaped = [column for column in table.every_column if geometry.holds_geometry(table, column)]
        if not shaped:
            raise table.error(
                f"it has no geometry column. --{flag} takes GeoJSON, a Shapefile, a GeoPackage, "
                "GeoParquet, or a table with polygons as WKT."
            )
        if table.size > MAX_REGIONS:
            raise InputError(
                f"{table.name} has too many polygons: the limit is {MAX_REGIONS:,}. "
                "Use larger regions."
            )
        column, shapes = _polygon_column(table, shaped)
        self.crs = geometry.checked_crs(table.options.crs) or geometry.declared_crs(table, column)
        self.polygons = self._checked(shapes)
        self.ids = IdColumns(
            table, [c for c in table.every_column if table.is_plain(c) and c not in shaped]
        )

    def by_id(self, region_id: str | None, zones: ZoneUse) -> Regions:
        """One region per id, in order of first appearance."""
        if region_id is not None or not zones.counts:
            column = self._id_column(region_id, (NEARLY_DISTINCT, HALF_DISTINCT))
        elif (column := self.ids.used_by(zones, "region_id")) is None:
            raise self.table.error(
                f"no column holds the zone ids of {', '.join(zones.names)}, such as "
                f"{next(iter(zones.counts))!r}. Check that the files belong together, and their "
                "--encoding. If those are stations, place them with --stations."
            )
        rows: dict[str, list[int]] = {}
        for row, id in enumerate(self._ids(column)):
            rows.setdefault(id, []).append(row)
        check_size(len(rows))
        firsts = [parts[0] for parts in rows.values()]
        polygons = self.polygons[firsts]
        for region, parts in enumerate(rows.values()):
            if len(parts) > 1:
                polygons[region] = shapely.union_all(self.polygons[parts])
        notes = [self._summary(column, len(rows))]
        if repeated := [id for id, parts in rows.items() if len(parts) > 1]:
            notes.append(f"Regions: polygons with one id were joined: {', '.join(repeated[:10])}.")
        if aliases := {} if column is None else self.ids.aliases(column):
            notes.append(
                f"Regions: {listed(list(aliases))} are parts of {listed(list(aliases.values()))}."
            )
        keyed = {id_key(alias): id for alias, id in aliases.items()}
        names, are_integers = self.ids.names(column, firsts), self._are_integers(column)
        return Regions(tuple(rows), polygons, tuple(notes), names, keyed, are_integers)

    def by_row(self, region_id: str | None) -> Regions:
        """One region per polygon, to go with arrays whose rows are in the same order."""
        column = self._id_column(region_id, (1,))
        ids = self._ids(column)
        if len(set(ids)) < len(ids):
            raise self.table.error("--region_id must name a column with no repeats here.")
        numbers = [int(id) for id in ids if id.isdecimal()]
        counted = len(numbers) == len(ids) and max(numbers) - min(numbers) == len(ids) - 1
        if region_id is None and column is not None and counted and numbers != sorted(numbers):
            name = self.table.columns[column]
            raise InputError(
                f"{self.table.name}: the polygons are not in the order of {name!r}, so they may "
                f"not match the arrays' rows. Sort them, or pass --region_id={name} if they do."
            )
        notes = (self._summary(column, len(ids)),)
        names, are_integers = self.ids.names(column, range(len(ids))), self._are_integers(column)
        return Regions(tuple(ids), self.polygons, notes, names, integer_ids=are_integers)

    def _are_integers(self, column: int | None) -> bool:
        return column is None or came_as_integers(self.table, column, self._ids(column))

    def _checked(self, polygons: np.ndarray) -> np.ndarray:
        name = self.table.name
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

    def _id_column(self, region_id: str | None, distinct_shares: tuple[float, ...]) -> int | None:
        if region_id is not None:
            return columns.named(self.table, region_id, "region_id")[0]
        return self.ids.called_an_id(distinct_shares)

    def _ids(self, column: int | None) -> list[str]:
        if column is None:
            return [str(row) for row in range(len(self.polygons))]
        if not all(ids := self.ids.values.get(column, [""])):
            raise self.table.error(f"row {ids.index('') + 1} has no id in the --region_id column.")
        return ids

    def _summary(self, column: int | None, count: int) -> str:
        source = "their row numbers" if column is None else self.table.names([column])
        return f"Regions: {count:,} in {self.table.name}; ids from {source}."


def _polygon_column(table: Table, shaped: list[int]) -> tuple[int, np.ndarray]:
    """Of several geometry columns, one that holds polygons, and by preference `geometry`."""
    parsed = {
        column: geometry.parse_geometries(
            table, column, table.arrays([geometry.geometry_sql(table, column)])[0]
        )
        for column in shaped
    }
    best = max(
        shaped, key=lambda c: (np.any(shapely.area(parsed[c]) > 0), table.columns[c] == "geometry")
    )
    if len(shaped) > 1:
        table.say(f"of its geometry columns, {table.names([best])} is read.")
    return best, parsed[best]


def _in_degrees(polygons: np.ndarray) -> bool:
    return bool((np.abs(shapely.total_bounds(polygons)) <= [360, 90, 360, 90]).all())
