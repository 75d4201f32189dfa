"""Tables of regions with their shapes, as GeoPandas and QGIS open them."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import shapely
from pyarrow import parquet

from graphst_jax.runs import atomic


def write_geoparquet(
    path: Path, columns: Mapping[str, Any], shapes: np.ndarray | None = None, on_earth: bool = True
) -> None:
    """GeoParquet 1.1, indexed by the column `id`. Without `shapes` it is plain Parquet."""
    index = {"name": "id", "field_name": "id", "pandas_type": "unicode", "numpy_type": "object"}
    metadata: dict[str, Any] = {
        "pandas": {"index_columns": ["id"], "column_indexes": [], "columns": [index]}
    }
    columns = dict(columns)
    if shapes is not None:
        columns["geometry"] = pyarrow.array(shapely.to_wkb(shapes, flavor="iso"), pyarrow.binary())
        described: dict[str, Any] = {"encoding": "WKB", "geometry_types": []}
        if not on_earth:  # with no `crs` at all, the format means degrees
            described["crs"] = None
        metadata["geo"] = {
            "version": "1.1.0",
            "primary_column": "geometry",
            "columns": {"geometry": described},
        }
    table = pyarrow.table(columns, metadata={k: json.dumps(v) for k, v in metadata.items()})
    with atomic.replacing(path) as file:
        parquet.write_table(table, file)


def read_geoparquet(path: Path) -> tuple[dict[str, np.ndarray], np.ndarray | None, bool]:
    """The `columns`, `shapes` and `on_earth` that `write_geoparquet` was given."""
    with parquet.ParquetFile(path) as file:
        table = file.read()
    columns = {name: table[name].to_numpy() for name in table.column_names}
    if "geometry" not in columns:
        return columns, None, False
    described = json.loads(table.schema.metadata[b"geo"])["columns"]["geometry"]
    return columns, shapely.from_wkb(columns.pop("geometry")), "crs" not in described
