"""Embeddings as an archive for programs and a table for people."""

import collections
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from graphst_jax.city.data.city import City
from graphst_jax.city.readers.region_tables import with_index
from graphst_jax.city.results.embeddings import Embeddings
from graphst_jax.city.results.geoparquet import write_geoparquet
from graphst_jax.errors import InputError
from graphst_jax.names import from_spreadsheet, listed
from graphst_jax.runs import atomic
from graphst_jax.runs.csv_files import write_csv
from graphst_jax.tables import columns
from graphst_jax.tables.files.arrays import open_array
from graphst_jax.tables.files.opening import Tables
from graphst_jax.tables.files.paths import existing_file, is_path
from graphst_jax.tables.geometry import holds_geometry
from graphst_jax.tables.numbers import number_sql, read_numbers
from graphst_jax.tables.options import TableOptions
from graphst_jax.tables.table import Table


def write_embeddings(folder: Path, found: Embeddings, city: City) -> None:
    """Writes embeddings.npz, .csv and .parquet, and filled.csv."""
    ids, embeddings = found.ids, found.embeddings
    with atomic.replacing(folder / "embeddings.npz") as file:
        np.savez(file, ids=np.array(ids, str), embeddings=embeddings, allow_pickle=False)
    write_geoparquet(folder / "embeddings.parquet", city, embeddings)
    filled = ([id, source] for source, regions in found.filled.items() for id in regions)
    write_csv(folder / "filled.csv", ["id", "source"], filled)
    header = ["id", *(f"e{column}" for column in range(embeddings.shape[1]))]
    rows = ([id, *row] for id, row in zip(ids, embeddings, strict=True))
    write_csv(folder / "embeddings.csv", header, rows)


def read_embeddings(source: Any, options: TableOptions | None = None) -> Embeddings:
    """From a run folder, an .npz or .npy, a table or an array. An array has no ids."""
    if isinstance(source, Embeddings):
        return source
    ids: Sequence[str] = ()
    name = str(source) if is_path(source) else "The embeddings"
    if is_path(source):
        path = Path(source).expanduser()
        source = existing_file(path / "embeddings.npz" if path.is_dir() else path, "embeddings")
        if source.suffix.lower() == ".npz":
            ids, source = _archived(source)
        elif source.suffix.lower() == ".npy":
            source = open_array(source)
    if is_path(source) or hasattr(source, "axes"):
        ids, source = _tabled(source, options)
    values = np.asarray(source)
    if values.ndim != 2 or values.dtype.kind not in "iuf" or not values.size:
        raise InputError(f"{name}: expected numbers of shape (regions, width), not {values.shape}.")
    if ids and len(ids) != len(values):
        raise InputError(f"{name}: there are {len(ids):,} ids for {len(values):,} rows.")
    if len(bad := np.flatnonzero(~np.isfinite(values).all(axis=1))):
        raise InputError(f"{name}: row {bad[0] + 1:,} has a missing or infinite value; remove it.")
    if repeated := [id for id, count in collections.Counter(ids).items() if count > 1]:
        raise InputError(f"{name}: the ids {listed(repeated)} are repeated; keep one row for each.")
    return Embeddings(tuple(ids), values)


def _archived(path: Path) -> tuple[list[str], np.ndarray]:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            return list(map(str, archive.get("ids", ()))), archive["embeddings"]
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} must be an .npz with `embeddings`, and `ids` as text.") from error


def _tabled(source: Any, options: TableOptions | None) -> tuple[list[str], np.ndarray]:
    """The ids are in the column so called, or else in a first one that holds no fractions."""
    with Tables(options) as tables:
        table = tables.open(with_index(source), "embeddings", numbers_as_names=True)
        plain = [c for c in table.every_column if not holds_geometry(table, c)]
        keys = [c for c in plain if _is_called_an_id(table.columns[c])]
        keys += [
            c
            for c in plain
            if columns.numbers_rows(table.columns[c]) and not _has_fractions(table, c)
        ]
        if not keys and not _has_fractions(table, plain[0]):
            keys = plain[:1]
        numbers = [c for c in plain if c not in keys]
        values = read_numbers(table, numbers, "Keep only an id column and the vectors.")
        ids = table.texts(keys[0]).tolist() if keys else []
    return list(map(from_spreadsheet, ids)), values


def _is_called_an_id(name: str) -> bool:
    meanings = columns.meanings(name)
    return bool(meanings & {"id", "zone", "name"}) and not any(map(str.isdigit, meanings))


def _has_fractions(table: Table, column: int) -> bool:
    number = number_sql(table, column)
    return bool(table.rows("1", f"WHERE {number} <> round({number}) LIMIT 1"))
