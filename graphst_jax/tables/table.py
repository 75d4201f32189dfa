"""An open table, and the questions that readers ask of it."""

import contextlib
import dataclasses
import datetime
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import duckdb
import numpy as np

from graphst_jax.errors import InputError
from graphst_jax.names import listed
from graphst_jax.tables import cells
from graphst_jax.tables.options import TableOptions

OTHER_ENCODING = "its text is in another encoding. Save it as UTF-8, or set --encoding."

_BATCH_ROWS = 1_000_000
_SAMPLE_ROWS = 5000
_TOP_ROWS = 50


class Texts(NamedTuple):
    """A column of text as its `distinct` values, None among them for NULL, and each row's."""

    distinct: np.ndarray
    codes: np.ndarray


@dataclasses.dataclass(frozen=True, eq=False)
class Table:
    """A view whose columns are c0, c1, ..., so that no name of a user's ever enters a query.

    Attributes:
        name: What messages call the table.
        columns: The user's names.
        types: DuckDB's type of each column. Every CSV column is text.
        notes: What was chosen and left out, in this table and the others that were opened with it.
        usual_mark: The decimal mark that its format implies, if there is one.
        crs: The reference system of its geometries, if it declares one.
        zones: The time zone of each column that declares one.
    """

    name: str
    columns: tuple[str, ...]
    types: tuple[str, ...]
    view: str
    connection: duckdb.DuckDBPyConnection
    options: TableOptions
    notes: list[str]
    usual_mark: str | None = "."
    crs: Any = None
    zones: Mapping[str, datetime.tzinfo] = dataclasses.field(default_factory=dict)

    @property
    def every_column(self) -> range:
        return range(len(self.columns))

    @property
    def has_names(self) -> bool:
        """As opposed to a table with no header, whose columns are only numbered."""
        return self.columns != tuple(map(str, self.every_column))

    @functools.cached_property
    def size(self) -> int:
        """The number of rows."""
        return self.rows("count(*)")[0][0]

    def is_text(self, column: int) -> bool:
        return self.types[column] == "VARCHAR"

    def is_plain(self, column: int) -> bool:
        """Whether a column holds single values, as opposed to bytes, geometries or lists."""
        kind = self.types[column]
        return not (kind.startswith(("BLOB", "GEOMETRY", "STRUCT", "MAP")) or kind.endswith("]"))

    def text(self, column: int) -> str:
        """SQL for a column as trimmed text, NULL where blank."""
        if self.types[column].endswith(("INT", "INTEGER")):
            return f"c{column}::VARCHAR"
        return f"nullif(trim(c{column}::VARCHAR, ' \t\u00a0'), '')"

    def texts(self, column: int) -> np.ndarray:
        """A whole column as trimmed text, empty where blank."""
        return self.arrays([f"coalesce({self.text(column)}, '')"])[0].astype(str)

    def first_cells(self, column: int) -> list[str]:
        """The first few cells of a column that are no gaps."""
        if not self.is_plain(column):
            return []
        found = self._top[column]
        if all(map(cells.is_gap, found)) and len(found) == _TOP_ROWS:
            text = self.text(column)
            rest = f"WHERE NOT regexp_full_match({text}, '{cells.GAP}') LIMIT {_TOP_ROWS}"
            found = [cell for (cell,) in self.rows(text, rest)]
        return [cell for cell in found if not cells.is_gap(cell)]

    @functools.cached_property
    def _top(self) -> list[list[str]]:
        select = (f"c{c}::VARCHAR" if self.is_plain(c) else "NULL" for c in self.every_column)
        rows = self.rows(", ".join(select), f"LIMIT {_TOP_ROWS}")
        return [[(row[c] or "").strip()[:200] for row in rows] for c in self.every_column]

    def mostly(self, column: int, test: Callable[[str], bool]) -> bool:
        """Whether most of a column's first cells pass `test`."""
        found = self.first_cells(column)
        return 2 * sum(map(test, found)) > len(found)

    def rows(self, select: str, rest: str = "") -> list[tuple[Any, ...]]:
        return self.query(f"SELECT {select} FROM {self.view} {rest}")

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        with reading(self.name):
            return self.connection.execute(sql).fetchall()

    def where(self, condition: str, limit: int | None = None) -> Table:
        """The rows that meet an SQL `condition`, or the first `limit` of them."""
        rest = "" if limit is None else f" LIMIT {limit}"
        return dataclasses.replace(self, view=f"(FROM {self.view} WHERE {condition}{rest})")

    def selecting(self, select: str) -> Table:
        """Other columns, for queries that know their names."""
        return dataclasses.replace(self, view=f"(SELECT {select} FROM {self.view})")

    def sample(self, column: int) -> Table:
        """The first few thousand rows in which `column` is filled."""
        return self.where(f"{self.text(column)} NOTNULL", _SAMPLE_ROWS)

    def batches(self, select: Sequence[str]) -> Iterator[list[Any]]:
        """The `select` expressions, a bounded number of rows at a time.

        Each is `Texts`, or numbers with NaN for NULL. Any other query ends the stream.
        """
        with reading(self.name):
            for batch in self._select(select).to_arrow_reader(_BATCH_ROWS):
                yield [
                    _texts(array) if "string" in str(array.type) else array.to_numpy(False)
                    for array in batch.columns
                ]

    def arrays(self, select: Sequence[str]) -> list[np.ndarray]:
        """The `select` expressions over all rows, in order. NULL is NaN in a number, else None."""
        with reading(self.name):
            return [_unmasked(array) for array in self._select(select).fetchnumpy().values()]

    def _select(self, select: Sequence[str]) -> duckdb.DuckDBPyRelation:
        named = ", ".join(f"{sql} AS v{index}" for index, sql in enumerate(select))
        return self.connection.sql(f"SELECT {named} FROM {self.view}")

    def names(self, columns: Sequence[int]) -> str:
        return listed([self.columns[column] for column in columns])

    def say(self, choice: str) -> None:
        """Records, once, something that was chosen or left out."""
        if (note := f"{self.name}: {choice}") not in self.notes:
            self.notes.append(note)

    def error(self, problem: str) -> InputError:
        """An error about which column is which, that lists them."""
        listing = f"Its columns: {listed(self.columns, 40)}."
        if not self.has_names:
            first = ", ".join(f"{c}: {top[0]!r}" for c, top in enumerate(self._top[:40]))
            listing = (
                f"It has no header, and begins with {first}. Name its columns with "
                "--header=NAME,NAME,..., or refer to them by these numbers."
            )
        return InputError(f"{self.name}: {problem} {listing}")


def literal(text: str) -> str:
    """A user's text as an SQL constant."""
    return str(duckdb.ConstantExpression(text))


def _texts(array: Any) -> Texts:
    coded = array.dictionary_encode(null_encoding="encode")
    return Texts(coded.dictionary.to_numpy(False), coded.indices.to_numpy())


def _unmasked(array: Any) -> np.ndarray:
    if not np.ma.is_masked(array):
        return np.ma.getdata(array)
    missing: Any = np.nan if array.dtype.kind in "fiu" else None
    return np.where(array.mask, missing, array.data)


@contextlib.contextmanager
def reading(name: str) -> Iterator[None]:
    """Turns a failure of DuckDB's into a message about the table."""
    try:
        yield
    except (duckdb.Error, OSError, EOFError) as error:
        reason = " ".join(str(error).split("Possible")[0].split())[:300]
        if "utf-8 encoded" in str(error):
            reason = OTHER_ENCODING
        raise InputError(f"Cannot read {name}: {reason}") from error
