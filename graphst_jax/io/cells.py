"""Many columns of a table as one matrix of numbers."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from graphst_jax.errors import InputError
from graphst_jax.io.tables import Table

_GAPS = [
    "na",
    "n/a",
    "nan",
    "null",
    "none",
    "missing",
    "-",
    "--",
    ".",
    "?",
    "#n/a",
    "<na>",
    "\u2013",
    "\u2014",
]
_CELLS_AT_ONCE = 200
_SPACES = " '\u00a0\u202f\u2009\u2019"


def read_numbers(table: Table, columns: Sequence[int], advice: str) -> np.ndarray:
    """(rows, columns), NaN in gaps. Any other text is an error, which ends in `advice`."""
    ((rows,),) = table.rows("count(*)")
    values = np.empty((rows, len(columns)))
    for start in range(0, len(columns), _CELLS_AT_ONCE):
        group = columns[start : start + _CELLS_AT_ONCE]
        plain = [f"try_cast(c{column} AS DOUBLE)" for column in group]
        for position, array in enumerate(table.arrays(plain), start):
            values[:, position] = array
    # Most files hold plain numbers only. A column with a gap may hold something else, and so
    # may one whose values all look like 1.234 or 987.
    for position in np.flatnonzero(np.isnan(values).any(axis=0) | _may_be_grouped(values)).tolist():
        values[:, position] = _Written(table, columns[position]).numbers(advice)
    return values


def _may_be_grouped(values: np.ndarray) -> np.ndarray:
    top = np.abs(values[:1000])
    fractional = values != np.floor(values)
    thousandths = np.isclose(top * 1000, np.round(top * 1000), rtol=1e-12, atol=0)
    return (
        (thousandths & (top < 1000)).all(axis=0) & fractional.any(axis=0) & ~fractional.all(axis=0)
    )


@dataclasses.dataclass(frozen=True)
class _Written:
    """A column of numbers as people write them."""

    table: Table
    column: int

    @property
    def text(self) -> str:
        text = self.table.text(self.column)
        return f"CASE WHEN NOT list_contains({_GAPS}, lower({text})) THEN {text} END"

    def numbers(self, advice: str) -> np.ndarray:
        if self.table.types[self.column] in ("DOUBLE", "FLOAT"):
            return self.table.arrays([f"c{self.column}"])[0]
        dropped = (_SPACES + self._thousands()).replace("'", "''")
        bare = f"translate({self.text}, '\u2212{dropped}', '-')"
        number = f"try_cast(replace({bare}, ',', '.') AS DOUBLE)"
        numbers, filled = self.table.arrays([number, f"({self.text} IS NOT NULL)::INT"])
        if len(wrong := np.flatnonzero(np.isnan(numbers) & (filled > 0))):
            ((cell,),) = self.table.rows(self.text, f"LIMIT 1 OFFSET {wrong[0]}")
            raise InputError(
                f"{self.table.name}: column {self.table.names([self.column])} holds "
                f"{cell[:40]!r} in data row {wrong[0] + 1:,}, which is not a number. {advice}"
            )
        return numbers

    def _thousands(self) -> str:
        """The mark that groups thousands: always before three digits, and not in every cell."""
        for mark, other in (",.", ".,"):
            grouped = rf"[-+]?([1-9]\d{{0,2}}([{mark}]\d{{3}})*|0)([{other}]\d+)?"
            ((fits, marked, alone),) = self.table.rows(
                f"bool_and(regexp_full_match({self.text}, '{grouped}')),"
                f"bool_or(contains({self.text}, '{mark}')),"
                rf"bool_and(regexp_full_match({self.text}, '[-+]?\d+[{mark}]\d+'))"
            )
            if fits and marked and not alone:
                return mark
        return ""
