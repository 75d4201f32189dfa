"""Embeddings as an archive for programs and a table for people."""

import collections
import contextlib
import csv
import dataclasses
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from graphst_jax.city.readers.region_tables import with_index
from graphst_jax.city.results.embeddings import Embeddings
from graphst_jax.city.results.facts import RegionFacts, grouped
from graphst_jax.city.results.geoparquet import read_geoparquet, write_geoparquet
from graphst_jax.errors import InputError
from graphst_jax.names import from_spreadsheet, listed
from graphst_jax.runs import atomic
from graphst_jax.runs.csv_files import write_csv
from graphst_jax.tables import columns
from graphst_jax.tables.files.arrays import open_array
from graphst_jax.tables.files.opening import Tables
from graphst_jax.tables.files.paths import existing_file, is_path
from graphst_jax.tables.geometry import holds_geometry, to_metres
from graphst_jax.tables.numbers import number_sql, read_numbers
from graphst_jax.tables.options import TableOptions
from graphst_jax.tables.table import Table
lazy from graphst_jax.city.results.model_files import load_model

FEATURES_FILE = "features.parquet"
_CENTRE_COLUMNS = ("x", "y")


def write_embeddings(folder: Path, found: Embeddings) -> None:
    """Writes embeddings.npz, .csv and .parquet, features.parquet and filled.csv."""
    ids, embeddings, facts = found.ids, found.embeddings, found.facts
    arrays: dict[str, Any] = {"ids": np.array(ids, str), "embeddings": embeddings}
    extras = {"cities": found.cities, "model_id": found.model_id, "integer_ids": facts.integer_ids}
    arrays |= {name: np.array(value) for name, value in extras.items() if value}
    with atomic.replacing(folder / "embeddings.npz") as file:
        np.savez(file, allow_pickle=False, **arrays)
    vectors = {"id": ids} | found.naming_columns | found.vector_columns
    write_geoparquet(folder / "embeddings.parquet", vectors, facts.shapes, facts.on_earth)
    centres = (
        {} if facts.centres is None else dict(zip(_CENTRE_COLUMNS, facts.centres.T, strict=True))
    )
    write_geoparquet(folder / FEATURES_FILE, {"id": ids} | centres | facts.columns)
    filled = ([id, source] for source, regions in found.filled.items() for id in regions)
    write_csv(folder / "filled.csv", ["id", "source"], filled)
    rows = ([id, *row] for id, row in zip(ids, embeddings, strict=True))
    write_csv(folder / "embeddings.csv", ["id", *found.vector_columns], rows)


def read_embeddings(source: Any, options: TableOptions | None = None) -> Embeddings:
    """The vectors in a run folder, an .npz or .npy, a table or an array, which has no ids."""
    if isinstance(source, Embeddings):
        return source
    ids: Sequence[str] = ()
    extras: dict[str, Any] = {}
    name = str(source) if is_path(source) else "The embeddings"
    if is_path(source):
        path = Path(source).expanduser()
        source = existing_file(path / "embeddings.npz" if path.is_dir() else path, "embeddings")
        if source.suffix.lower() == ".npz":
            ids, source, extras = _archived(source)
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
    return Embeddings(tuple(ids), values, **extras)


def load_embeddings(source: Any, **options: Any) -> Embeddings:
    """Opens embeddings, with the names, shapes and named features that their run folder holds.

    Args:
        source: The `out` of `pretrain` or `embed`; or an .npz, or a table or data frame with ids.
        **options: Fields of `TableOptions`, such as `encoding`.

    Returns:
        The embeddings. `to_frame()` makes a data frame of them.

    Raises:
        InputError: If `source` holds no embeddings, or the folder is damaged.

    Example:
        >>> import graphst_jax as gj
        >>> import pandas as pd
        >>> gj.load_embeddings(pd.DataFrame({"id": ["a", "b"], "e0": [0.5, 1.5]}))
        <Embeddings: 2 regions in 1 dimensions>
    """
    found = read_embeddings(source, TableOptions().replace(**options))
    if not is_path(source):
        return found
    path = Path(source).expanduser()
    folder = path.parent if path.stem == "embeddings" and path.is_file() else path
    if not all((folder / name).is_file() for name in ("embeddings.npz", "embeddings.parquet")):
        return found
    archived = read_embeddings(folder)
    if archived.ids != found.ids:
        return found
    try:
        filled = _read_filled(folder / "filled.csv")
        facts = _read_facts(folder, archived, filled)
    except InputError:
        raise
    except (ValueError, KeyError, OSError) as error:
        raise InputError(f"{folder} is damaged ({error}). Run its command again.") from error
    return dataclasses.replace(archived, embeddings=found.embeddings, filled=filled, facts=facts)


def _read_filled(path: Path) -> dict[str, tuple[str, ...]]:
    filled = collections.defaultdict(list)
    with contextlib.suppress(FileNotFoundError), path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            filled[row["source"]].append(from_spreadsheet(row["id"]))
    return {source: tuple(ids) for source, ids in filled.items()}


def _read_facts(folder: Path, found: Embeddings, filled: dict[str, tuple[str, ...]]) -> RegionFacts:
    has_features = (folder / FEATURES_FILE).exists()
    is_format_1 = not has_features and (folder / "model.npz").exists()  # its model has them
    if is_format_1 and (city := load_model(folder).city):
        return RegionFacts.of(city, filled)
    vectors, shapes, on_earth = read_geoparquet(folder / "embeddings.parquet")
    features = read_geoparquet(folder / FEATURES_FILE)[0] if has_features else {"id": vectors["id"]}
    if not found.ids == tuple(vectors["id"]) == tuple(features.pop("id")):
        raise ValueError("its files hold different regions")
    centres = None
    if _CENTRE_COLUMNS[0] in features:
        centres = np.column_stack([features.pop(axis) for axis in _CENTRE_COLUMNS])
    elif shapes is not None and not found.cities:
        centres = shapely.get_coordinates(
            shapely.centroid(to_metres(shapes) if on_earth else shapes)
        )
    names = tuple(vectors.get("name", ()))
    return RegionFacts(names, centres, shapes, on_earth, grouped(features), found.facts.integer_ids)


def _archived(path: Path) -> tuple[list[str], np.ndarray, dict[str, Any]]:
    """The ids, the vectors, and further fields of `Embeddings`."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            extras = {
                "cities": tuple(map(str, archive.get("cities", ()))),
                "model_id": str(archive.get("model_id", "")),
                "facts": RegionFacts(integer_ids=bool(archive.get("integer_ids", False))),
            }
            return list(map(str, archive.get("ids", ()))), archive["embeddings"], extras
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
