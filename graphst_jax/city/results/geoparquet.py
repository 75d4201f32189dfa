"""Embeddings with their polygons, as GeoPandas and QGIS open them."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import shapely
from pyarrow import parquet

from graphst_jax.city.data.city import City
from graphst_jax.runs import atomic


def write_geoparquet(path: Path, city: City, embeddings: np.ndarray) -> None:
    """GeoParquet 1.1, indexed by `id`. A city with no polygons gives plain Parquet."""
    columns: dict[str, Any] = {"id": city.ids} | ({"name": city.names} if city.names else {})
    columns |= {f"e{index}": values for index, values in enumerate(embeddings.T)}
    index = {"name": "id", "field_name": "id", "pandas_type": "unicode", "numpy_type": "object"}
    metadata: dict[str, Any] = {
        "pandas": {"index_columns": ["id"], "column_indexes": [], "columns": [index]}
    }
    if (polygons := city.polygons if city.boundaries is None else city.boundaries) is not None:
        columns["geometry"] = pyarrow.array(
            shapely.to_wkb(polygons, flavor="iso"), pyarrow.binary()
        )
        described: dict[str, Any] = {"encoding": "WKB", "geometry_types": []}
        if city.boundaries is None:  # with no `crs` at all, the format means degrees
            described["crs"] = None
        metadata["geo"] = {
            "version": "1.1.0",
            "primary_column": "geometry",
            "columns": {"geometry": described},
        }
    table = pyarrow.table(columns, metadata={k: json.dumps(v) for k, v in metadata.items()})
    with atomic.replacing(path) as file:
        parquet.write_table(table, file)
