"""Opens any table that a user brings, on one DuckDB connection."""

import itertools
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import duckdb

from graphst_jax.errors import InputError
from graphst_jax.names import counted, folded, from_spreadsheet, listed
from graphst_jax.tables import cells, columns, vocabulary
from graphst_jax.tables.files import formats, header, text
from graphst_jax.tables.files.paths import Source, existing_file, is_path, matches, unpacked
from graphst_jax.tables.options import TableOptions
from graphst_jax.tables.table import Table, literal, reading

MAX_NUMBER_COLUMNS = 5_000
_MAX_COLUMNS = MAX_NUMBER_COLUMNS + 20  # with ids, times and totals

_TEXT = {".csv", ".tsv", ".txt", ".gz"}
_PARQUET = {".parquet", ".pq", ".parq", ".geoparquet"}
_WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}
_SINGLE_LAYER = {".geojson", ".json", ".shp", ".fgb"}
_GEOMETRY_FILES = _SINGLE_LAYER | {".gpkg", ".kml"}
_NOT_TABLES = {".npy", ".npz", ".pkl", ".pickle"}
_MEGABYTES = 600
_WIDE = 200
_MOST_OVERLONG = 0.01
_MOST_FOOTNOTES = 100
_NARROWEST_WITH_FOOTNOTES = 3  # in two columns, a lone name is a row with one gap


class _Member(NamedTuple):
    """One table of a source: a file or a data frame, and the layer or sheet within it."""

    name: str
    source: Source
    layer: str | None = None


class Tables:
    """Opens tables on one connection, which spills to disk and never downloads.

    `notes` gathers what was chosen and left out in all of them.
    """

    def __init__(self, options: TableOptions | None = None) -> None:
        self.options = options or TableOptions()
        self.notes: list[str] = []
        self._numbers = itertools.count()

    def __enter__(self) -> Self:
        self._scratch = tempfile.TemporaryDirectory()
        self._connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "memory_limit": f"{_MEGABYTES}MB",
                "temp_directory": self._scratch.name,
            }
        )
        # That optimizer would run the slow parser of unusual cells on every plain cell too.
        self._connection.execute(
            "SET TimeZone = 'UTC'; SET enable_progress_bar = false; "
            "SET enable_external_file_cache = false; "
            "SET disabled_optimizers = 'common_subexpressions'"
        )
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()
        self._scratch.cleanup()

    def open_all(self, sources: Source | Sequence[Source], flag: str) -> list[Table]:
        """The tables in a source, a pattern or a list of them; each file once."""
        found: dict[object, Source] = {}
        for source in sources if isinstance(sources, list | tuple) else [sources]:
            if is_path(source):
                found |= {path.resolve(): path for path in matches(source, flag)}
            elif source is not None:
                found[id(source)] = source
        return [
            self._table(layer, flag)
            for source in found.values()
            for file in self._files(source, flag)
            for layer in self._layers(file, flag)
        ]

    def open(
        self,
        source: Source,
        flag: str,
        *,
        name: str | None = None,
        numbers_as_names: bool = False,
        most_polygons: int | None = None,
    ) -> Table:
        """One table, which the user gave as `flag`.

        `numbers_as_names` says that columns are often called by whole numbers, as gauges are.
        `most_polygons` asks for a layer of polygons, of which any further ones may go unread.
        """
        files = self._files(source, flag)
        shaped = [file for file in files if _suffix(file.source) in _GEOMETRY_FILES]
        if len(files := shaped or files) > 1:
            files = self._chosen({Path(file.source).stem: file for file in files}, source, flag)
        layers = self._layers(files[0], flag, polygons=most_polygons is not None)
        if len(files) > 1 or len(layers) > 1:
            raise InputError(f"--{flag} takes one table of {source}; name only one in --layer.")
        member = layers[0]._replace(name=name or layers[0].name)
        return self._table(member, flag, numbers_as_names, most_polygons)

    def _files(self, source: Source, flag: str) -> list[_Member]:
        if not is_path(source):
            return [_Member(f"the {flag} table", source)]
        if _suffix(path := existing_file(source, flag)) != ".zip":
            return [_Member(str(source), path)]
        known = _TEXT | _PARQUET | _WORKBOOKS | _GEOMETRY_FILES
        found = unpacked(path, Path(self._scratch.name), lambda p: _suffix(p) in known, str(source))
        if not found:
            raise InputError(
                f"--{flag}: {source} holds no CSV, Parquet, workbook or geometry file."
            )
        return [_Member(*pair) for pair in found.items()]

    def _layers(self, file: _Member, flag: str, *, polygons: bool = False) -> list[_Member]:
        """The layers or sheets of a file that are to be read."""
        if _suffix(file.source) in _WORKBOOKS:
            names = fitting = formats.sheet_names(file.source)
        elif _suffix(file.source) in _GEOMETRY_FILES - _SINGLE_LAYER:
            kinds = formats.geometry_layers(file.source)
            names = list(kinds)
            fitting = [
                n for n in names if not (polygons and kinds[n].endswith(("Point", "String")))
            ]
        else:
            return [file]
        if not fitting:
            raise InputError(f"{file.name} has nothing that --{flag} can use.")
        if len(names) == 1:
            return [file._replace(layer=names[0])]
        layers = {n: _Member(f"{n!r} in {file.name}", file.source, n) for n in fitting}
        return list(layers.values()) if len(layers) == 1 else self._chosen(layers, file.name, flag)

    def _chosen(self, members: dict[str, _Member], source: str, flag: str) -> list[_Member]:
        asked = {folded(name) for name in (self.options.layer or "").split(",")}
        for prefix in (f"{flag}:", ""):
            if found := [
                member for name, member in members.items() if folded(prefix + name) in asked
            ]:
                return found
        raise InputError(
            f"{source} holds several tables: {listed(list(members), 40)}. "
            f"Choose with --layer, such as --layer={list(members)[-1]}."
        )

    def _table(
        self, member: _Member, flag: str, numbers_as_names: bool = False, most: int | None = None
    ) -> Table:
        view, (name, source, layer) = f"t{next(self._numbers)}", member
        copy, suffix = Path(self._scratch.name, f"{view}.csv"), _suffix(source)
        if suffix in _NOT_TABLES:
            raise InputError(f"{name}: --{flag} cannot read {suffix} files; use CSV or Parquet.")
        with reading(name):
            if not is_path(source):
                table = self._typed(name, view, formats.frame_contents(source))
            elif suffix in _PARQUET:
                table = self._typed(name, view, formats.parquet_contents(source, self._connection))
            elif suffix in _GEOMETRY_FILES:
                contents = formats.geometry_contents(source, layer, self.options.encoding, most)
                table = self._typed(name, view, contents)
            elif layer is not None:
                formats.write_sheet(source, layer, copy)
                table = self._text(name, view, copy, numbers_as_names)
            else:
                path = text.as_utf8(source, self.options.encoding, copy, name)
                table = self._text(name, view, path, numbers_as_names)
                if path == source and self.options.encoding != "utf-8":
                    table.say(f"it is valid UTF-8, so it is not read as {self.options.encoding}.")
        if not table.rows("1", "LIMIT 1"):
            raise InputError(f"{name} is empty: it has no rows of data. Fill it or drop --{flag}.")
        return table

    def _typed(self, name: str, view: str, contents: formats.Contents) -> Table:
        source = self._connection.register(f"{view}_source", contents.data).table(f"{view}_source")
        _check_width(name, len(source.columns))
        select = (
            f"#{i + 1}{'::VARCHAR' if str(kind).startswith('ENUM') else ''} AS c{i}"
            for i, kind in enumerate(source.types)
        )
        relation = source.project(", ".join(select))
        types = tuple(map(str, relation.types))
        relation.filter(_is_filled(types)).create_view(view)
        return Table(
            name, tuple(source.columns), types, view, self._connection, self.options, self.notes,
            crs=contents.crs, zones=contents.zones or {},
        )  # fmt: skip

    def _text(self, name: str, view: str, path: Path, numbers_as_names: bool) -> Table:
        file = text.survey(path, name)
        if not file.rows:
            raise InputError(f"{name} is empty: it has no rows of data.")
        width = len(file.rows[0])
        _check_width(name, width, _number_columns(file.rows) if width > MAX_NUMBER_COLUMNS else 0)
        if width > _WIDE:  # each column keeps its own blocks in memory, which cannot spill
            self._connection.execute(f"SET memory_limit = '{1000 + width}MB'")
        names, note = self._column_names(name, file, numbers_as_names)
        header_rows = 0
        if note is None:
            header_rows = 2 if header.has_second_header(file.rows) else 1

        # Parsed once, since every question would parse it again. A spare column shows long rows.
        types = ("VARCHAR",) * width
        self._connection.execute(
            f"CREATE TABLE {view} AS {file.sql(width + 1)} "
            f"WHERE {_is_filled((*types, 'VARCHAR'))} OFFSET {len(file.titles) + header_rows}"
        )
        table = Table(
            name, names, types, view, self._connection, self.options, self.notes,
            usual_mark="." if file.separator == "," else None,
        )  # fmt: skip
        if file.titles:
            first = " ".join(filter(None, file.titles[0]))[:40]
            table.say(
                f"skipped {counted(len(file.titles), 'row')} above the table, from {first!r}."
            )
        if note:
            table.say(note)
        elif all(map(str.isdigit, filter(None, names))):
            table.say("the numbers in its first row are taken as names; --header=none keeps them.")
        if header_rows == 2:
            second = file.separator.join(file.rows[1])[:60]
            table.say(f"skipped a second header of descriptions or units, {second!r}.")
        _drop_footnotes(table)
        _drop_malformed_rows(table, file.separator, has_header=note is None)
        return table

    def _column_names(
        self, name: str, file: text.TextFile, numbers_as_names: bool
    ) -> tuple[tuple[str, ...], str | None]:
        """The names, and a note if they are not the first row's."""
        first, given = file.rows[0], self.options.header
        names = [each.strip() for each in given.split(",")] if given and given != "none" else []
        has_header = header.has_header(file.rows)
        if has_header is None:
            is_declared = (given == "none" and any(map(cells.is_number, first))) or (
                len(names) == len(first) and names != list(first)
            )
            are_numbers = all(map(cells.is_number, filter(None, first)))
            has_header = not is_declared and (numbers_as_names or not are_numbers)
        if has_header:
            return tuple(map(from_spreadsheet, first)), None
        if file.titles and sum(map(bool, file.titles[-1])) > 1 and not given:
            raise InputError(
                f"{name}: its header {file.separator.join(file.titles[-1])[:80]!r} has fewer names "
                f"than its rows have cells, such as {file.separator.join(first)[:80]!r}. Quote any "
                "cell that holds the separator, or name all the columns with --header."
            )
        if names and len(names) != len(first):
            raise InputError(f"{name}: --header has {len(names)} names for {len(first)} columns.")
        names = names or list(map(str, range(len(first))))
        return tuple(names), f"it has no header, so its columns are called {listed(names)}."


def _suffix(source: Source) -> str:
    return Path(source).suffix.lower() if is_path(source) else ""


def _check_width(name: str, width: int, of_numbers: int = 0) -> None:
    if width > _MAX_COLUMNS or of_numbers > MAX_NUMBER_COLUMNS:
        raise InputError(
            f"{name} has {width:,} columns; the limit is {MAX_NUMBER_COLUMNS:,} beside its ids and "
            "times. Transpose it, or keep fewer."
        )


def _number_columns(rows: header.Rows) -> int:
    """Those that hold numbers and are not called as times, episodes or row numbers are."""
    keys = " ".join([*vocabulary.CALENDAR.values(), "time timestamp date step t episode id"])
    return sum(
        cells.is_number(cell)
        and not columns.numbers_rows(name)
        and " ".join(columns.words(name)) not in keys.split()
        for name, cell in zip(rows[0], rows[-1], strict=False)
    )


def _is_filled(types: Sequence[str]) -> str:
    return " OR ".join(
        f"trim(c{column}, ' \t\u00a0') <> ''" if kind == "VARCHAR" else f"c{column} IS NOT NULL"
        for column, kind in enumerate(types)
    )


def _drop_footnotes(table: Table) -> None:
    """Phrases that stand alone in the first column, below the last row of a wider table."""
    if len(table.columns) < _NARROWEST_WITH_FOOTNOTES:
        return
    others = " OR ".join(f"{table.text(column)} NOTNULL" for column in table.every_column[1:])
    ((rows,),) = table.rows("count(*)")
    near_the_end = f"rowid >= {rows - _MOST_FOOTNOTES - 1}"
    ((last_full,),) = table.rows("max(rowid)", f"WHERE {near_the_end} AND ({others})")
    if last_full is None:
        return
    below = table.rows("rowid, c0", f"WHERE rowid > {last_full}")
    notes = {
        row: cell
        for row, cell in below
        if cell and len(cell.split()) > 1 and "\n" not in cell and not cells.is_datum(cell)
    }
    if notes:
        table.query(f"DELETE FROM {table.view} WHERE rowid IN {list(notes)}")
        first = notes[min(notes)][:40]
        table.say(f"skipped {counted(len(notes), 'row')} below the table, from {first!r}.")


def _drop_malformed_rows(table: Table, separator: str, *, has_header: bool) -> None:
    """Rows whose cells have shifted, and the headers of files that were joined end to end."""
    width = len(table.columns)
    two_rows = rf"(\n([^\n]*[{separator}]){{{min(width - 1, 20)}}}[^\n]*){{2}}"
    swallowed = " OR ".join(
        f"(contains(c{c}, chr(10)) AND regexp_matches(c{c}, '{two_rows}'))"
        for c in table.every_column
    )
    if table.rows("1", f"WHERE {swallowed} LIMIT 1"):
        raise InputError(f"{table.name}: a quotation mark is never closed. Close or remove it.")

    def delete(condition: str) -> int:
        return table.query(f"DELETE FROM {table.view} WHERE {condition}")[0][0]

    overlong = f"trim(c{width}) <> ''"
    if example := table.rows("*", f"WHERE {overlong} LIMIT 1"):
        row = separator.join(cell or "" for cell in example[0])[:80]
        ((rows,),), dropped = table.rows("count(*)"), delete(overlong)
        problem = f"{counted(dropped, 'row')} with more cells than the header, such as {row!r}"
        if dropped > _MOST_OVERLONG * rows:
            raise InputError(f"{table.name} has {problem}. Quote cells that hold {separator!r}.")
        table.say(f"dropped {problem}.")
    words = [c for c, name in enumerate(table.columns) if name and not cells.is_datum(name)][:3]
    is_header = " AND ".join(f"c{c} = {literal(table.columns[c])}" for c in words)
    if has_header and words and (repeats := delete(is_header)):
        table.say(f"dropped {counted(repeats, 'repeat')} of the header.")
