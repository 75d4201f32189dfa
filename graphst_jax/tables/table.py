"""An open table, and the questions that readers ask of it."""

import contextlib
import dataclasses
import datetime
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import duckdb
import numpy as np

from graphst_jax.errors import InputError

_BATCH_ROWS = 1_000_000
_SAMPLE_ROWS = 5000
DATUM = r"[-+]?\d+[.,]\d{3,}|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}\b.*|(?i:point) ?\(.*"
"""A cell that no one would call a column: a coordinate, a date or a geometry."""


class Texts(NamedTuple):
    """A column of text as its `distinct` values, None among them for NULL, and each row's."""

    distinct: np.ndarray
    codes: np.ndarray


@dataclasses.dataclass(frozen=True)
class Table:
    """A view whose columns are c0, c1, ..., so that no name of a user's ever enters a query.

    Attributes:
        name: What messages call the table.
        columns: The user's names.
        types: DuckDB's type of each column. Every CSV column is text.
        crs: The reference system of its geometries, if it declares one.
        zones: The time zone of each column that declares one.
    """

    name: str
    columns: tuple[str, ...]
    types: tuple[str, ...]
    view: str
    connection: duckdb.DuckDBPyConnection
    crs: Any = None
    zones: Mapping[str, datetime.tzinfo] = dataclasses.field(default_factory=dict)

    def text(self, column: int) -> str:
        """SQL for a column as trimmed text, NULL where blank."""
        if self.types[column].endswith(("INT", "INTEGER")):
            return f"c{column}::VARCHAR"
        return f"nullif(trim(c{column}::VARCHAR, ' \t\u00a0'), '')"

    def number(self, column: int) -> str:
        """SQL for a column as numbers, with a decimal point or comma; NULL where it has none."""
        plain = f"try_cast(c{column} AS DOUBLE)"
        if self.types[column] != "VARCHAR":
            return plain
        written = f"try_cast(translate({self.text(column)}, ',\u2212', '.-') AS DOUBLE)"
        return f"coalesce({plain}, {written})"

    def rows(self, select: str, rest: str = "") -> list[tuple[Any, ...]]:
        return self.query(f"SELECT {select} FROM {self.view} {rest}")

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        with reading(self.name):
            return self.connection.sql(sql).fetchall()

    def sample(self, column: int) -> "Table":
        """The first few rows in which `column` is filled."""
        rows = f"(FROM {self.view} WHERE {self.text(column)} NOTNULL LIMIT {_SAMPLE_ROWS})"
        return dataclasses.replace(self, view=rows)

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

    def lacks_header(self) -> bool:
        """Whole numbers can be names, as gauge numbers are, unless they repeat."""
        names = [name for name in self.columns if name]
        numeric = all(re.fullmatch(r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?|nan", name) for name in names)
        odd = len(set(names)) < len(names) or not all(map(str.isdigit, names))
        return numeric and odd and set(self.types) == {"VARCHAR"}

    def with_header_as_row(self, names: Sequence[str] = ()) -> "Table":
        """The table of a file that turns out to have no header, its columns called 0, 1, ..."""
        first = ", ".join(
            f"{duckdb.ConstantExpression(name)} AS c{index}"
            for index, name in enumerate(self.columns)
        )
        view = f"{self.view}_whole"
        self.connection.execute(f"CREATE VIEW {view} AS SELECT {first} UNION ALL FROM {self.view}")
        names = names or list(map(str, range(len(self.columns))))
        return dataclasses.replace(self, columns=tuple(names), view=view)

    def names(self, columns: Sequence[int]) -> str:
        return ", ".join(repr(self.columns[column]) for column in columns)

    def error(self, problem: str) -> InputError:
        """An error about which column is which, that lists them."""
        every = range(len(self.columns))
        listing = f"Its columns: {self.names(every)}."
        if self.columns == tuple(map(str, every)):
            (first,) = self.rows(", ".join(map(self.text, every)), "LIMIT 1")
            cells = ", ".join(f"{column}: {cell!r}" for column, cell in enumerate(first))
            listing = (
                f"It has no header, and begins with {cells}. Name its columns with "
                "--header=NAME,NAME,..., or use these numbers in the flags."
            )
        return InputError(f"{self.name}: {problem} {listing}")


def _texts(array: Any) -> Texts:
    coded = array.dictionary_encode(null_encoding="encode")
    return Texts(coded.dictionary.to_numpy(False), coded.indices.to_numpy())


def _unmasked(array: Any) -> np.ndarray:
    missing = np.nan if array.dtype.kind in "fiu" else None
    return np.where(np.ma.getmaskarray(array), missing, np.ma.getdata(array))  # type: ignore[arg-type]


@contextlib.contextmanager
def reading(name: str) -> Iterator[None]:
    """Turns a failure of DuckDB's into a message about the table."""
    try:
        yield
    except (duckdb.Error, OSError) as error:
        reason = " ".join(str(error).split("Possible")[0].split())[:300]
        if "utf-8 encoded" in str(error) or "utf-16" in reason.lower():
            reason = "its text is in another encoding. Save it as UTF-8, or set --encoding."
        raise InputError(f"Cannot read {name}: {reason}") from error
