"""CSV files, whatever their separator, encoding and titles. DuckDB does the parsing."""

import codecs
import csv
import glob
import gzip
import itertools
import re
import shutil
import statistics
from pathlib import Path
from typing import IO, NamedTuple

from graphst_jax.errors import InputError
from graphst_jax.tables import cells
from graphst_jax.tables.files import header
from graphst_jax.tables.files.header import Rows
from graphst_jax.tables.table import OTHER_ENCODING, literal

MAX_LINE_BYTES = 64_000_000

_SEPARATORS = "\t;|,"  # cells often hold commas, so the comma loses a tie
_TOP_ROWS, _TOP_CHARACTERS = 200, 2_000_000


class TextFile(NamedTuple):
    """A UTF-8 file. `titles` and then `rows` are its first rows that are not blank."""

    path: Path
    separator: str
    titles: Rows
    rows: Rows

    def sql(self, width: int) -> str:
        """A query for the first `width` cells of every row, as text."""
        columns = ", ".join(f"c{column}: 'VARCHAR'" for column in range(width))
        return f"""FROM read_csv(
            {literal(glob.escape(str(self.path.absolute())))}, columns = {{{columns}}},
            delim = {literal(self.separator)}, quote = '"', escape = '"', header = false,
            auto_detect = false, null_padding = true, strict_mode = false, parallel = false,
            hive_partitioning = false, max_line_size = {MAX_LINE_BYTES},
            buffer_size = {MAX_LINE_BYTES}
        )"""


def survey(path: Path, name: str) -> TextFile:
    """Takes the separator that cuts the rows into the cleanest cells."""
    try:
        with _open(path, "utf-8-sig") as file:
            lines = list(itertools.islice(file, 4)) + file.readlines(_TOP_CHARACTERS)
    except UnicodeError:
        raise InputError(f"Cannot read {name}: {OTHER_ENCODING}") from None
    if any("\0" in line for line in lines[:4]):
        raise InputError(f"Cannot read {name}: {OTHER_ENCODING}")
    split = {separator: _split(lines, separator) for separator in _SEPARATORS}
    if not split[","]:
        return TextFile(path, ",", [], [])

    separator = max(_SEPARATORS, key=lambda separator: _fit(split[separator]))
    rows = split[separator]
    first = header.first_row(rows) if rows else 0
    return TextFile(path, separator, rows[:first], rows[first:])


def _fit(rows: Rows) -> float:
    """The share of the cells that are in rows of the usual width, and hold no other separator."""
    width = statistics.median_high(map(len, rows)) if rows else 1
    if width == 1:
        return 0
    top = [cell[:200] for row in rows if len(row) == width for cell in row[:50]]
    clean = sum(not re.search(r"[\t;|]|,\S", cell) or cells.is_datum(cell) for cell in top)
    return (clean + 1) / (len(rows) * min(width, 50) + 1)


def as_utf8(path: Path, encoding: str, copy: Path, name: str) -> Path:
    """`path`, or a `copy` of it in UTF-8.

    One `encoding` serves all of a command's files, so those that are UTF-8 already stay so.
    """
    if codecs.lookup(encoding).name == "utf-8" or _is_utf8(path):
        return path
    try:
        with (
            _open(path, encoding) as source,
            copy.open("w", encoding="utf-8", newline="") as target,
        ):
            shutil.copyfileobj(source, target)
    except UnicodeError as error:
        raise InputError(f"{name} is not in {encoding} ({error}). Check --encoding.") from None
    return copy


def _is_utf8(path: Path) -> bool:
    try:
        with _open(path, "utf-8") as file:
            # UTF-16 and ISO-2022 can pass for UTF-8, but for these two characters.
            return not any("\0" in line or "\x1b" in line for line in file)
    except UnicodeError:
        return False


def _open(path: Path, encoding: str) -> IO[str]:
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "rt", encoding=encoding, newline="")
    return path.open(encoding=encoding, newline="")


def _split(lines: list[str], separator: str) -> Rows:
    limit = csv.field_size_limit(MAX_LINE_BYTES)
    try:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        trimmed = ([cell.strip(" \t\u00a0") for cell in row] for row in rows)
        return list(itertools.islice(filter(any, trimmed), _TOP_ROWS))
    finally:
        csv.field_size_limit(limit)
