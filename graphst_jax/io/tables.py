"""Any table a user brings, as a DuckDB view. DuckDB and GDAL do the parsing."""

import contextlib
import dataclasses
import glob
import itertools
import json
import os
import re
import statistics
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from graphst_jax.errors import InputError
from graphst_jax.structure.series import MAX_NODES

Source = Any
"""A path, or a pandas or GeoPandas data frame."""

_PARQUET = {".parquet", ".pq", ".parq", ".geoparquet"}
_GEOMETRY_FILES = {".geojson", ".json", ".shp", ".gpkg", ".fgb", ".kml"}
_NOT_TABLES = {".xls", ".xlsx", ".zip", ".npy", ".npz", ".pkl", ".pickle"}
_HEADER_SEARCH_ROWS = 200
_BATCH_ROWS = 1_000_000
_ALL_ROWS = 2**61
_WIDE = 200
_MAX_COLUMNS = MAX_NODES + 4  # with an index, an episode, a date and a time


@dataclasses.dataclass(frozen=True)
class Table:
    """A view whose columns are c0, c1, ..., so that no name of a user's ever enters a query.

    Attributes:
        name: What messages call the table.
        columns: The user's names.
        types: DuckDB's type of each column. Every CSV column is text.
        crs: The reference system of its geometries, if it declares one.
    """

    name: str
    columns: tuple[str, ...]
    types: tuple[str, ...]
    crs: Any
    view: str
    connection: duckdb.DuckDBPyConnection

    def text(self, column: int) -> str:
        """SQL for a column as trimmed text, NULL where blank."""
        return f"nullif(trim(c{column}::VARCHAR, ' \t\u00a0'), '')"

    def number(self, column: int) -> str:
        """SQL for a column as numbers, with a decimal point or comma; NULL where it has none."""
        if self.types[column] != "VARCHAR":
            return f"try_cast(c{column} AS DOUBLE)"
        return f"try_cast(translate({self.text(column)}, ',\u2212', '.-') AS DOUBLE)"

    def rows(self, select: str, rest: str = "") -> list[tuple[Any, ...]]:
        return self.query(f"SELECT {select} FROM {self.view} {rest}")

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        with _reading(self.name):
            return self.connection.sql(sql).fetchall()

    def batches(self, select: Sequence[str], rest: str = "") -> Iterator[list[np.ndarray]]:
        """The `select` expressions as arrays, a bounded number of rows at a time.

        NULL arrives as NaN in a number and as None otherwise.
        """
        named = ", ".join(f"{sql} AS v{index}" for index, sql in enumerate(select))
        with _reading(self.name):
            run = self.connection.execute
            run(f"CREATE OR REPLACE TABLE staged AS SELECT {named} FROM {self.view} {rest}")
            for start in range(0, run("SELECT count(*) FROM staged").fetchall()[0][0], _BATCH_ROWS):
                batch = run(
                    "FROM staged WHERE rowid >= ? AND rowid < ?", [start, start + _BATCH_ROWS]
                )
                yield [_unmasked(array) for array in batch.fetchnumpy().values()]

    def arrays(self, select: Sequence[str]) -> list[np.ndarray]:
        """The `select` expressions over all rows, in the table's order; NULL as in `batches`."""
        named = ", ".join(f"{sql} AS v{index}" for index, sql in enumerate(select))
        with _reading(self.name):
            fetched = self.connection.sql(f"SELECT {named} FROM {self.view}").fetchnumpy()
        return [_unmasked(array) for array in fetched.values()]

    def lacks_header(self) -> bool:
        """Whole numbers can be names, as gauge numbers are, unless they repeat."""
        names = [name for name in self.columns if name]
        numeric = all(re.fullmatch(r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?|nan", name) for name in names)
        odd = len(set(names)) < len(names) or not all(map(str.isdigit, names))
        return numeric and odd and set(self.types) == {"VARCHAR"}

    def with_header_as_row(self) -> "Table":
        """The table of a file that turns out to have no header, its columns called 0, 1, ..."""
        first = ", ".join(
            f"{duckdb.ConstantExpression(name)} AS c{index}"
            for index, name in enumerate(self.columns)
        )
        view = f"{self.view}_whole"
        self.connection.execute(f"CREATE VIEW {view} AS SELECT {first} UNION ALL FROM {self.view}")
        return dataclasses.replace(
            self, columns=tuple(map(str, range(len(self.columns)))), view=view
        )

    def names(self, columns: Sequence[int]) -> str:
        return ", ".join(repr(self.columns[column]) for column in columns)

    def error(self, problem: str) -> InputError:
        """An error about which column is which, that lists them."""
        return InputError(
            f"{self.name}: {problem} Its columns: {self.names(range(len(self.columns)))}."
        )


class Tables:
    """Opens tables on one connection, which spills to disk and never downloads."""

    def __init__(self, encoding: str = "utf-8") -> None:
        self._encoding = encoding
        self._numbers = itertools.count()

    def __enter__(self) -> "Tables":
        self._spill = tempfile.TemporaryDirectory()
        self._connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "memory_limit": "1GB",
                "temp_directory": self._spill.name,
            }
        )
        self._connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()
        self._spill.cleanup()

    def open_all(self, sources: Source | Sequence[Source], flag: str) -> list[Table]:
        """The tables of a source, a glob pattern or a list of them; each file once."""
        found: dict[object, Source] = {}
        for source in sources if isinstance(sources, list | tuple) else [sources]:
            if is_path(source):
                found |= {path.resolve(): path for path in _matches(source, flag)}
            else:
                found[id(source)] = source
        return [self.open(source, flag) for source in found.values()]

    def open(self, source: Source, flag: str, *, name: str | None = None) -> Table:
        """One table without its blank rows. `flag` is what the user called it."""
        name = name or (str(source) if is_path(source) else f"the {flag} table")
        view = f"t{next(self._numbers)}"
        with _reading(name):
            relation, columns, crs = self._relation(source, flag, f"{view}_source")
            renamed = relation.project(", ".join(f"#{i + 1} AS c{i}" for i in range(len(columns))))
            renamed.create_view(view)
        types = tuple(map(str, renamed.types))
        table = Table(name, tuple(columns), types, crs, view, self._connection)
        if not table.rows("1", "LIMIT 1"):
            raise InputError(f"{name} is empty: it has no rows of data. Fill it or drop --{flag}.")
        return table

    def _relation(
        self, source: Source, flag: str, name: str
    ) -> tuple[duckdb.DuckDBPyRelation, list[str], Any]:
        crs = None
        if is_path(source):
            path = existing_file(source, flag)
            suffix = path.suffix.lower()
            if suffix in _NOT_TABLES:
                raise InputError(
                    f"{path}: --{flag} cannot read {suffix} files; use CSV or Parquet."
                )
            if suffix in _PARQUET:
                return self._parquet(path)
            if suffix not in _GEOMETRY_FILES:
                return self._csv(path, name)
            source, crs = _geometry_file(path)
        elif hasattr(source, "to_wkb"):
            source, crs = _plain_frame(source).to_wkb(), source.crs
        else:
            source = _plain_frame(source)
        relation = self._connection.register(name, source).table(name)
        return _without_blank_rows(relation), relation.columns, crs

    def _parquet(self, path: Path) -> tuple[duckdb.DuckDBPyRelation, list[str], Any]:
        relation = self._connection.read_parquet(_literal(path), hive_partitioning=False)
        _check_width(path, relation)
        query = "SELECT decode(value) FROM parquet_kv_metadata(?) WHERE key = 'geo'"
        crs = None
        for (text,) in self._connection.execute(query, [_literal(path)]).fetchall():
            geo = json.loads(text)
            crs = geo["columns"][geo["primary_column"]].get("crs")
        return _without_blank_rows(relation), relation.columns, crs

    def _csv(self, path: Path, name: str) -> tuple[duckdb.DuckDBPyRelation, list[str], Any]:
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
        return self._connection.table(name), names, None


def existing_file(source: str | os.PathLike[str], flag: str) -> Path:
    path = Path(source).expanduser()
    if not path.is_file():
        problem = "is a folder, not a file" if path.is_dir() else "does not exist"
        raise InputError(f"--{flag}: {source} {problem}. Check the path.")
    return path


def _matches(pattern: Source, flag: str) -> list[Path]:
    path = Path(pattern).expanduser()
    if path.exists() or not glob.has_magic(str(path)):
        return [existing_file(path, flag)]
    if found := sorted(glob.glob(str(path), recursive=True)):  # noqa: PTH207
        return [Path(name) for name in found]
    raise InputError(f"--{flag}: no file matches {pattern}. Check the pattern.")


def _header_row(rows: list[tuple[str | None, ...]]) -> int:
    """The first row as full as most, which skips titles. An index column may have no name."""
    filled = [[bool(cell and cell.strip()) for cell in row] for row in rows]
    widths = [sum(row[1:]) for row in filled if any(row)]
    usual = statistics.median_high(widths) if widths else 0
    return next((i for i, row in enumerate(filled) if any(row) and sum(row[1:]) >= usual), 0)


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


def _geometry_file(path: Path) -> tuple[dict[str, np.ndarray], Any]:
    import pyogrio  # slow to import, and most tables never need it

    try:
        meta, fids, geometries, fields = pyogrio.raw.read(
            path, datetime_as_string=True, return_fids=True
        )
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise InputError(f"{path} is not a readable geometry file: {error}") from error
    if geometries is None or not len(geometries):
        raise InputError(f"{path} is empty: it has no geometries.")
    columns = dict(zip(meta["fields"], fields, strict=True))
    # GDAL takes a GeoJSON feature's numeric id for its own; without one it counts from 0.
    if path.suffix.lower().endswith("json") and (fids != np.arange(len(fids))).any():
        columns.setdefault("fid", fids)
    return columns | {"geometry": geometries}, meta["crs"]


def _plain_frame(frame: Source) -> Source:
    """A pandas frame with its named index as a column, and zoned times as local clock times."""
    if not hasattr(frame, "select_dtypes"):
        return frame
    zoned = frame.select_dtypes("datetimetz")
    frame = frame.assign(**{name: zoned[name].dt.tz_localize(None) for name in zoned})
    return frame if frame.index.name in (None, *frame.columns) else frame.reset_index()


def is_path(source: Source) -> bool:
    return isinstance(source, str | os.PathLike)


def _literal(path: Path) -> str:
    """DuckDB takes every path as a glob pattern."""
    return glob.escape(str(path.absolute()))


def _unmasked(array: Any) -> np.ndarray:
    missing = np.nan if array.dtype.kind in "fiu" else None
    return np.where(np.ma.getmaskarray(array), missing, np.ma.getdata(array))  # type: ignore[arg-type]


@contextlib.contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        reason = " ".join(str(error).split("Possible")[0].split())[:300]
        if "utf-8 encoded" in str(error) or "utf-16" in reason.lower():
            reason = "its text is in another encoding. Save it as UTF-8, or set --encoding."
        raise InputError(f"Cannot read {name}: {reason}") from error
