"""Geometry columns as shapely objects in longitude and latitude."""

from typing import Any

import numpy as np
import pyproj
import shapely

from graphst_jax.errors import InputError
from graphst_jax.tables.table import Table

LON_LAT = "OGC:CRS84"
_WKT = r"(?i)(srid=\d+;)?(multi)?(point|polygon)\s*z?\s*\("


def holds_geometry(table: Table, column: int) -> bool:
    if table.types[column] != "VARCHAR":
        return table.types[column].startswith(("BLOB", "GEOMETRY"))
    return (True,) in table.rows(f"regexp_matches({table.text(column)}, '^{_WKT}')", "LIMIT 200")


def geometry_sql(table: Table, column: int) -> str:
    """SQL for a geometry column, whose values `parse_geometries` takes."""
    return f"hex(c{column})" if table.types[column] == "BLOB" else table.text(column)


def parse_geometries(table: Table, column: int, values: np.ndarray) -> np.ndarray:
    """Shapely geometries in longitude and latitude; None where there is no valid one."""
    parse = shapely.from_wkb if table.types[column] == "BLOB" else shapely.from_wkt
    geometries = parse(values, on_invalid="ignore")
    return reproject(geometries, table.crs, LON_LAT) if table.crs else geometries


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
    lon, lat = np.median(shapely.get_coordinates(shapely.centroid(geometries)), axis=0)
    return reproject(geometries, LON_LAT, {"proj": "aeqd", "lon_0": lon, "lat_0": lat})
