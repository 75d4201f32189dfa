"""Opens any table that a user brings. DuckDB and GDAL do the parsing."""

import datetime
import glob
import itertools
import json
import re
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import numpy as np

from graphst_jax.errors import InputError
from graphst_jax.names import listed
from graphst_jax.recovery.series import MAX_NODES
from graphst_jax.tables.paths import Source, existing_file, is_path, matches, unpacked
from graphst_jax.tables.table import DATUM, Table, reading

_TEXT = {".csv", ".tsv", ".txt", ".gz"}
_PARQUET = {".parquet", ".pq", ".parq", ".geoparquet"}
_GEOMETRY_FILES = {".geojson", ".json", ".shp", ".gpkg", ".fgb", ".kml"}
_NOT_TABLES = {".xls", ".xlsx", ".npy", ".npz", ".pkl", ".pickle"}
_HEADER_SEARCH_ROWS = 200
_ALL_ROWS = 2**61
_WIDE = 200
_MAX_COLUMNS = MAX_NODES + 4  # with an index, an episode, a date and a time
_MEGABYTES = 600


class _Opened(NamedTuple):
    relation: duckdb.DuckDBPyRelation
    columns: list[str]
    crs: Any = None
    zones: dict[str, datetime.tzinfo] | None = None


class Tables:
    """Opens tables on one connection, which spills to disk and never downloads."""

    def __init__(self, encoding: str = "utf-8") -> None:
        self._encoding = encoding
        self._numbers = itertools.count()

    def __enter__(self) -> "Tables":
        self._scratch = tempfile.TemporaryDirectory()
        self._connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "memory_limit": f"{_MEGABYTES}MB",
                "temp_directory": self._scratch.name,
            }
        )
        self._connection.execute(
            "SET TimeZone = 'UTC'; SET enable_progress_bar = false; "
            "SET enable_external_file_cache = false"
        )
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()
        self._scratch.cleanup()

    def open_records(
        self, sources: Source | Sequence[Source], flag: str, header: str | None = None
    ) -> list[Table]:
        """The tables of trips or points in a source, a pattern or a list of them; each file once.

        A file with no header gets the names in `header`, or numbers.
        """
        found: dict[object, Source] = {}
        for source in sources if isinstance(sources, list | tuple) else [sources]:
            if is_path(source):
                found |= {path.resolve(): path for path in matches(source, flag)}
            elif source is not None:
                found[id(source)] = source
        return [
            _headed(self._table(member, flag, name), header)
            for source in found.values()
            for name, member in self._members(source, flag).items()
        ]

    def open(
        self, source: Source, flag: str, *, name: str | None = None, most: int | None = None
    ) -> Table:
        """One table. `flag` is what the user called it; rows past the `most` may go unread."""
        members = self._members(source, flag)
        shaped = {n: p for n, p in members.items() if is_path(p) and _suffix(p) in _GEOMETRY_FILES}
        if len(members := shaped or members) > 1:
            raise InputError(f"--{flag} takes one table, not {listed(list(members))}. Unzip it.")
        ((own_name, member),) = members.items()
        return self._table(member, flag, name or own_name, most)

    def _members(self, source: Source, flag: str) -> dict[str, Source]:
        if not is_path(source):
            return {f"the {flag} table": source}
        if _suffix(path := existing_file(source, flag)) != ".zip":
            return {str(source): path}
        known = _TEXT | _PARQUET | _GEOMETRY_FILES
        found = unpacked(path, Path(self._scratch.name), lambda p: _suffix(p) in known, str(source))
        if not found:
            raise InputError(f"--{flag}: {source} holds no CSV, Parquet or geometry file.")
        return found

    def _table(self, source: Source, flag: str, name: str, most: int | None = None) -> Table:
        view = f"t{next(self._numbers)}"
        with reading(name):
            relation, columns, crs, zones = self._read(source, flag, f"{view}_source", most)
            renamed = relation.project(", ".join(f"#{i + 1} AS c{i}" for i in range(len(columns))))
            renamed.create_view(view)
        types = tuple(map(str, renamed.types))
        table = Table(name, tuple(columns), types, view, self._connection, crs, zones or {})
        if not table.rows("1", "LIMIT 1") and not _begins_with_data(table):
            raise InputError(f"{name} is empty: it has no rows of data. Fill it or drop --{flag}.")
        return table

    def _read(self, source: Source, flag: str, name: str, most: int | None) -> _Opened:
        crs, zones = None, {}
        if is_path(source):
            if (suffix := _suffix(source)) in _NOT_TABLES:
                raise InputError(
                    f"{source}: --{flag} cannot read {suffix} files; use CSV or Parquet."
                )
            if suffix in _PARQUET:
                return self._parquet(source)
            if suffix not in _GEOMETRY_FILES:
                return self._csv(source, name)
            source, crs = _geometry_file(source, most)
        elif hasattr(source, "select_dtypes"):
            if source.index.name not in (None, *source.columns):
                source = source.reset_index()
            zones = {
                str(n): column.dt.tz for n, column in source.select_dtypes("datetimetz").items()
            }
            if hasattr(source, "to_wkb"):
                source, crs = source.to_wkb(), source.crs
        relation = self._connection.register(name, source).table(name)
        return _Opened(_without_blank_rows(relation), relation.columns, crs, zones)

    def _parquet(self, path: Path) -> _Opened:
        import pyarrow
        from pyarrow import parquet

        relation = self._connection.read_parquet(_literal(path), hive_partitioning=False)
        _check_width(path, relation)
        schema, crs = parquet.read_schema(path), None
        if geo := json.loads((schema.metadata or {}).get(b"geo", "{}")):
            crs = geo["columns"][geo["primary_column"]].get("crs")
        zones = {
            field.name: pyarrow.scalar(0, field.type).as_py().tzinfo
            for field in schema
            if getattr(field.type, "tz", None)
        }
        return _Opened(_without_blank_rows(relation), relation.columns, crs, zones)

    def _csv(self, path: Path, name: str) -> _Opened:
        # Padding keeps titles and ragged rows from misleading DuckDB about the separator.
        # Left to guess the quote, it takes a leading apostrophe for one, and loses rows.
        relation = self._connection.sql(
            f"""FROM read_csv(
                {duckdb.ConstantExpression(_literal(path))},
                encoding = {duckdb.ConstantExpression(self._encoding)},
                header = false, all_varchar = true, null_padding = true, parallel = false,
                strict_mode = false, comment = '', quote = '"', hive_partitioning = false
            )"""
        )
        _check_width(path, relation)
        top = relation.limit(_HEADER_SEARCH_ROWS).fetchall()
        at = _header_row(top)
        names = [(cell or "").strip() for cell in top[at]] if top else [""]
        if len(names) > _WIDE:  # each column keeps its own blocks in memory, which cannot spill
            self._connection.execute(f"SET memory_limit = '{1000 + len(names)}MB'")
        # Parsed once, since every question about the table would parse it again.
        body = relation.filter(_quotes_are_closed(len(names))).limit(_ALL_ROWS, at + 1)
        _without_blank_rows(body).to_table(name)
        return _Opened(self._connection.table(name), names)


def _suffix(path: Path) -> str:
    return path.suffix.lower()


def _begins_with_data(table: Table) -> bool:
    is_datum = (re.fullmatch(DATUM, name) for name in table.columns)
    return set(table.types) == {"VARCHAR"} and any(is_datum)


def _headed(table: Table, header: str | None) -> Table:
    numbers = all(re.fullmatch(r"[-+\d.,]*", name) for name in table.columns)
    if not (_begins_with_data(table) or (numbers and set(table.types) == {"VARCHAR"})):
        return table
    names = [name.strip() for name in header.split(",")] if header else []
    table = table.with_header_as_row(names if len(names) == len(table.columns) else ())
    if names and len(names) != len(table.columns):
        raise table.error(f"--header has {len(names)} names for {len(table.columns)} columns.")
    return table


def _header_row(rows: list[tuple[str | None, ...]]) -> int:
    """The first row as full as most, which skips titles. An index column may have no name."""
    filled = [[cell.strip() for cell in row[1:] if cell and cell.strip()] for row in rows]
    used = [index for index, row in enumerate(rows) if any(cell and cell.strip() for cell in row)]
    usual = statistics.median_high(len(filled[index]) for index in used) if used else 0

    def is_first(cells: list[str]) -> bool:
        # Where there is no header, the first row of data may have gaps.
        return len(cells) >= usual or sum(bool(re.fullmatch(DATUM, c)) for c in cells) >= 2

    return next((index for index in used if is_first(filled[index])), 0)


def _check_width(path: Path, relation: duckdb.DuckDBPyRelation) -> None:
    if len(relation.columns) > _MAX_COLUMNS:
        raise InputError(
            f"{path} has {len(relation.columns):,} columns; the limit is {MAX_NODES:,} nodes. "
            "A series has one column per node and one row per step: transpose it, or keep fewer."
        )


def _without_blank_rows(relation: duckdb.DuckDBPyRelation) -> duckdb.DuckDBPyRelation:
    return relation.filter(
        " OR ".join(
            f"trim(#{i}) <> ''" if str(kind) == "VARCHAR" else f"#{i} IS NOT NULL"
            for i, kind in enumerate(relation.types, 1)
        )
    )


def _quotes_are_closed(columns: int) -> str:
    """SQL that fails on a cell holding whole rows, which DuckDB would pass on in silence."""
    two_rows = rf"(\n([^\n]*[,;\t|]){{{min(columns - 1, 20)}}}[^\n]*){{2}}"
    swallowed = " OR ".join(
        f"(contains(#{i}, chr(10)) AND regexp_matches(#{i}, '{two_rows}'))"
        for i in range(1, columns + 1)
    )
    failure = "error('a quotation mark is never closed. Close or remove it.')"
    return f"CASE WHEN {swallowed} THEN {failure} ELSE true END"


def _geometry_file(path: Path, most: int | None) -> tuple[dict[str, np.ndarray], Any]:
    import pyogrio  # slow to import, and most tables never need it

    try:
        meta, fids, geometries, fields = pyogrio.raw.read(
            path, datetime_as_string=True, return_fids=True, max_features=most
        )
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise InputError(f"{path} is not a readable geometry file: {error}") from error
    if geometries is None or not len(geometries):
        raise InputError(f"{path} is empty: it has no geometries.")
    columns = dict(zip(meta["fields"], fields, strict=True))
    # GDAL takes a GeoJSON feature's numeric id for its own; without one it counts from 0.
    if _suffix(path).endswith("json") and (fids != np.arange(len(fids))).any():
        columns.setdefault("fid", fids)
    return columns | {"geometry": geometries}, meta["crs"]


def _literal(path: Path) -> str:
    """DuckDB takes every path as a glob pattern."""
    return glob.escape(str(path.absolute()))
