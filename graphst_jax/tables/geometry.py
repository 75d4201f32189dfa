"""Geometry columns as shapely objects in longitude and latitude."""

import re
from typing import Any

import numpy as np
import pyproj
import shapely

from graphst_jax.errors import InputError
from graphst_jax.tables import cells
from graphst_jax.tables.table import Table

LON_LAT = "OGC:CRS84"


def holds_geometry(table: Table, column: int) -> bool:
    return _is_binary(table, column) or table.mostly(column, cells.is_geometry)


def geometry_sql(table: Table, column: int) -> str:
    """SQL for a geometry column, whose values `parse_geometries` takes."""
    if table.types[column].startswith("GEOMETRY"):
        return f"hex(st_aswkb(c{column}))"
    if table.types[column] == "BLOB":
        return f"hex(c{column})"
    return rf"regexp_replace({table.text(column)}, '(?i)^srid=\d+;', '')"


def parse_geometries(table: Table, column: int, values: np.ndarray) -> np.ndarray:
    """Flat shapely geometries, None where there is no valid one.

    They are in longitude and latitude if the table declares their reference system.
    """
    parse = shapely.from_wkb if _is_binary(table, column) else shapely.from_wkt
    geometries, crs = (
        shapely.force_2d(parse(values, on_invalid="ignore")),
        declared_crs(table, column),
    )
    return reproject(geometries, crs, LON_LAT) if crs else geometries


def declared_crs(table: Table, column: int) -> Any:
    """The reference system of a geometry column, if the table declares one."""
    crs = table.crs
    if own := re.fullmatch(r"GEOMETRY\('(.*)'\)", table.types[column], re.DOTALL):
        crs = own[1].replace("''", "'")
    elif table.is_text(column) and (
        own := re.match(r"(?i)srid=(\d+);", table.first_cells(column)[0])
    ):
        crs = f"EPSG:{own[1]}"
    if not crs or not (pyproj.CRS(crs).is_engineering or "Undefined" in crs_name(crs)):
        return crs
    if given := checked_crs(table.options.crs):
        return given
    raise InputError(
        f"{table.name} says that its reference system is undefined. Name it, such as "
        "--crs=EPSG:4326 for longitude and latitude."
    )


def _is_binary(table: Table, column: int) -> bool:
    return table.types[column].startswith(("BLOB", "GEOMETRY"))


def checked_crs(name: str | None) -> str | None:
    try:
        return name and pyproj.CRS(name).srs
    except pyproj.exceptions.CRSError:
        raise InputError(f"--crs: there is no {name!r}. Name one like EPSG:2263.") from None


def is_projected(crs: Any) -> bool:
    return pyproj.CRS(crs).is_projected


def crs_name(crs: Any) -> str:
    return pyproj.CRS(crs).name


def to_degrees(x: np.ndarray, y: np.ndarray, crs: Any) -> tuple[np.ndarray, np.ndarray]:
    lon, lat = pyproj.Transformer.from_crs(crs, LON_LAT, always_xy=True).transform(x, y)
    return np.where(np.isnan(x), x, lon), np.where(np.isnan(y), y, lat)


def reproject(geometries: np.ndarray, source: Any, target: Any) -> np.ndarray:
    transformer = pyproj.Transformer.from_crs(source, target, always_xy=True)
    return shapely.transform(geometries, transformer.transform, interleaved=False)


def to_metres(geometries: np.ndarray) -> np.ndarray:
    """Projects onto a plane that touches the Earth at the geometries' middle."""
    lon, lat = middle(geometries)
    return reproject(geometries, LON_LAT, {"proj": "aeqd", "lon_0": lon, "lat_0": lat})


def middle(geometries: np.ndarray) -> tuple[float, float]:
    """The median longitude and latitude, also of a city that the antimeridian runs through."""
    lon, lat = shapely.get_coordinates(shapely.centroid(geometries)).T
    if np.ptp(lon) > 180 > np.ptp(lon % 360):
        return (float(np.median(lon % 360)) + 180) % 360 - 180, float(np.median(lat))
    return float(np.median(lon)), float(np.median(lat))
