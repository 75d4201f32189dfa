"""Geometry columns as shapely objects in longitude and latitude."""

from typing import Any

import numpy as np
import pyproj
import shapely

from graphst_jax.io.tables import Table

LON_LAT = "OGC:CRS84"
_WKT = r"(?i)(srid=\d+;)?(multi)?(point|polygon)\s*z?\s*\(.*"


def holds_geometry(table: Table, column: int) -> bool:
    if table.types[column] != "VARCHAR":
        return table.types[column].startswith(("BLOB", "GEOMETRY"))
    top = table.rows(f"regexp_full_match({table.text(column)}, '{_WKT}')", "LIMIT 20")
    return any(matches for (matches,) in top)


def geometry_sql(table: Table, column: int) -> str:
    """SQL for a geometry column, whose values `parse_geometries` takes."""
    return f"hex(c{column})" if table.types[column] == "BLOB" else table.text(column)


def parse_geometries(table: Table, column: int, values: np.ndarray) -> np.ndarray:
    """Shapely geometries in longitude and latitude; None where there is no valid one."""
    parse = shapely.from_wkb if table.types[column] == "BLOB" else shapely.from_wkt
    geometries = parse(values, on_invalid="ignore")
    return reproject(geometries, table.crs, LON_LAT) if table.crs else geometries


def reproject(geometries: np.ndarray, source: Any, target: Any) -> np.ndarray:
    transformer = pyproj.Transformer.from_crs(source, target, always_xy=True)
    return shapely.transform(geometries, transformer.transform, interleaved=False)


def to_metres(geometries: np.ndarray) -> np.ndarray:
    """Projects onto a plane that touches the Earth at the geometries' middle."""
    lon, lat = np.median(shapely.get_coordinates(shapely.centroid(geometries)), axis=0)
    return reproject(geometries, LON_LAT, {"proj": "aeqd", "lon_0": lon, "lat_0": lat})
