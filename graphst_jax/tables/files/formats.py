"""The formats that are not text: Parquet, GDAL's geometry files, workbooks and data frames."""

import csv
import datetime
import glob
import json
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import numpy as np
lazy import pyarrow
lazy import pyogrio
lazy import python_calamine as calamine
lazy import shapely
lazy from pyarrow import parquet

from graphst_jax.errors import InputError


class Contents(NamedTuple):
    """`data` is whatever DuckDB can register. `zones` has the columns' time zones, by name."""

    data: Any
    crs: Any = None
    zones: dict[str, datetime.tzinfo] | None = None


def frame_contents(frame: Any) -> Contents:
    """A data frame's index becomes a column, unless it only numbers the rows."""
    if not hasattr(frame, "select_dtypes"):  # Arrow or Polars, which have no index
        return Contents(frame)
    if hasattr(frame.index, "to_timestamp"):
        frame = frame.to_timestamp()
    names = [name for name in frame.index.names if name is not None]
    if names or frame.index.dtype.kind not in "iu" or frame.index.equals(frame.columns):
        frame = frame.reset_index(drop=any(name in frame.columns for name in names))
    zones = {str(name): column.dt.tz for name, column in frame.select_dtypes("datetimetz").items()}
    if hasattr(frame, "to_wkb"):
        return Contents(frame.to_wkb(), frame.crs, zones)
    return Contents(frame, None, zones)


def parquet_contents(path: Path, connection: duckdb.DuckDBPyConnection) -> Contents:
    data = connection.read_parquet(glob.escape(str(path.absolute())), hive_partitioning=False)
    schema, crs = parquet.read_schema(path), None
    if geo := json.loads((schema.metadata or {}).get(b"geo", "{}")):
        name = geo["primary_column"]
        crs, encoding = (geo["columns"][name].get(key) for key in ("crs", "encoding"))
        if encoding != "WKB":
            whole = parquet.read_table(path)
            shapes = _geoarrow_as_wkb(whole[name].combine_chunks(), encoding)
            data = whole.drop_columns(name).append_column(name, shapes)
    zones = {
        field.name: pyarrow.scalar(0, field.type).as_py().tzinfo
        for field in schema
        if getattr(field.type, "tz", None)
    }
    return Contents(data, crs, zones)


def _geoarrow_as_wkb(array: Any, encoding: str) -> Any:
    array, offsets = getattr(array, "storage", array), []
    while hasattr(array, "offsets"):
        offsets.append(array.offsets.to_numpy())
        array = array.values
    coordinates = np.column_stack([array.field(axis).to_numpy(False) for axis in "xy"])
    kind = shapely.GeometryType[encoding.upper()]
    shapes = shapely.from_ragged_array(kind, coordinates, tuple(offsets[::-1]) or None)
    return pyarrow.array(shapely.to_wkb(shapes), pyarrow.binary())


def geometry_layers(path: Path) -> dict[str, str]:
    """Each layer's kind of geometry, such as "MultiPolygon". Tables with none are left out."""
    try:
        return {name: kind for name, kind in pyogrio.list_layers(path) if kind}
    except pyogrio.errors.DataSourceError as error:
        raise InputError(f"{path} is not a readable geometry file: {error}") from error


def geometry_contents(path: Path, layer: str | None, encoding: str, most: int | None) -> Contents:
    """`encoding` is for a Shapefile that does not name its own."""
    is_unlabelled = path.suffix.lower() == ".shp" and not path.with_suffix(".cpg").exists()
    try:
        meta, fids, geometries, fields = pyogrio.raw.read(
            path,
            layer=layer,
            encoding=encoding if is_unlabelled and encoding != "utf-8" else None,
            datetime_as_string=True,
            return_fids=True,
            max_features=most,
        )
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise InputError(f"{path} is not a readable geometry file: {error}") from error
    if geometries is None or not len(geometries):
        raise InputError(f"{path} is empty: it has no geometries.")
    columns = dict(zip(meta["fields"], fields, strict=True))
    # GDAL keeps a GeoPackage's key and a GeoJSON feature's id apart from the other columns.
    is_package = path.suffix.lower() == ".gpkg"
    key = pyogrio.read_info(path, layer=layer)["fid_column"] if is_package else "fid"
    if key != "fid" or (fids != np.arange(len(fids)) + is_package).any():
        columns.setdefault(key, fids)
    return Contents(columns | {"geometry": geometries}, meta["crs"])


def sheet_names(path: Path) -> list[str]:
    """The visible sheets that hold something."""
    try:
        with calamine.load_workbook(path) as book:
            shown = [
                s.name
                for s in book.sheets_metadata
                if s.visible == calamine.SheetVisibleEnum.Visible
            ]
            return [
                name
                for name in shown
                if book.get_sheet_by_name(name, load_merged_cells=False).start is not None
            ]
    except calamine.CalamineError as error:
        raise InputError(f"{path} is not a readable workbook: {error}") from error


def write_sheet(path: Path, sheet: str, copy: Path) -> None:
    """Copies a sheet to a tab-separated file, since it has titles and margins as those do."""
    with calamine.load_workbook(path) as book, copy.open("w", encoding="utf-8", newline="") as file:
        rows = book.get_sheet_by_name(sheet, load_merged_cells=False).to_python()
        csv.writer(file, delimiter="\t").writerows(map(_cell_text, row) for row in rows)


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        # A fourth decimal shows that the point in 1.137 is no thousands separator.
        digits = np.format_float_positional(cell, trim="-")
        return digits + "0" if digits[-4:-3] == "." else digits
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(cell)
