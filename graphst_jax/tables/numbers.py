"""Many columns of a table as one matrix of numbers, however people wrote them."""

from collections.abc import Sequence

import numpy as np

from graphst_jax.errors import InputError
from graphst_jax.tables.table import Table

_GAPS = "|".join(["na", "#?n/a", "nan", "null", "none", "missing", "<na>", "[-.?\u2013\u2014]+"])
_SPACES = " ''\u00a0\u202f\u2009\u2019"
_CURRENCIES = "$€£¥₹₩"
_COLUMNS_AT_ONCE = 250


def read_numbers(table: Table, columns: Sequence[int], advice: str) -> np.ndarray:
    """(rows, columns), NaN in gaps. Any other text is an error, which ends in `advice`."""
    ((rows,),) = table.rows("count(*)")
    values = np.empty((rows, len(columns)))
    for start in range(0, len(columns), _COLUMNS_AT_ONCE):
        group = np.array(columns[start : start + _COLUMNS_AT_ONCE])
        block = np.column_stack(table.arrays([_plain(table, column) for column in group]))
        # Most columns hold plain numbers and empty cells only, and need no slower look.
        (filled,) = table.rows(", ".join(f"count(c{column})" for column in group))
        unsure = (np.isfinite(block).sum(axis=0) < filled) | _may_be_grouped(block)
        unsure &= [table.types[column] not in ("DOUBLE", "FLOAT") for column in group]
        if unsure.any():
            block[:, unsure] = _written(table, group[unsure].tolist(), advice)
        values[:, start : start + len(group)] = block
    return values


def amount_sql(table: Table, column: int) -> str:
    """SQL for a column of numbers such as "$2,385,000"; NULL where there is none."""
    if table.types[column] != "VARCHAR":
        return _plain(table, column)
    return _amounts(table, [_without_gaps(table, column)])[0]


def _without_gaps(table: Table, column: int) -> str:
    text = table.text(column)
    return (
        f"CASE WHEN NOT regexp_full_match({text}, '(?i)[{_CURRENCIES} ]*({_GAPS})') THEN {text} END"
    )


def _amounts(table: Table, texts: Sequence[str]) -> list[str]:
    (marks,) = table.rows(", ".join(map(_thousands_mark, texts)))
    return [
        f"try_cast(translate({text}, '\u2212{',' * (mark != ',')}{mark}{_SPACES}{_CURRENCIES}', "
        f"'-{'.' * (mark != ',')}') AS DOUBLE)"
        for text, mark in zip(texts, marks, strict=True)
    ]


def _plain(table: Table, column: int) -> str:
    is_text = table.types[column].startswith(("VARCHAR", "ENUM"))
    return f"try_cast(c{column}{'::VARCHAR' * is_text} AS DOUBLE)"


def _may_be_grouped(values: np.ndarray) -> np.ndarray:
    """Whether each column could be whole numbers such as 987 and 1.234."""
    top = np.nan_to_num(values[:1000], posinf=0, neginf=0) * 1000
    thousandths = np.isclose(top, np.round(top), rtol=1e-12, atol=0) & (np.abs(top) < 1e6)
    whole, fractional = values == np.floor(values), values > np.floor(values)
    small = (fractional & (np.abs(values) < 1)).any(axis=0)
    return thousandths.all(axis=0) & whole.any(axis=0) & fractional.any(axis=0) & ~small


def _written(table: Table, columns: list[int], advice: str) -> np.ndarray:
    texts = [_without_gaps(table, column) for column in columns]
    numbers = table.arrays(_amounts(table, texts))
    (filled,) = table.rows(", ".join(f"count({text})" for text in texts))
    for column, text, found, count in zip(columns, texts, numbers, filled, strict=True):
        if np.sum(~np.isnan(found)) < count:
            (cells,) = table.arrays([text])
            row = next(row for row, cell in enumerate(cells) if cell and np.isnan(found[row]))
            raise InputError(
                f"{table.name}: column {table.names([column])} holds {cells[row][:40]!r} in data "
                f"row {row + 1:,}, which is not a number. {advice}"
            )
    return np.column_stack(numbers)


def _thousands_mark(written: str) -> str:
    """SQL for the mark that groups thousands: always before three digits, and not in each cell.

    Money never has three decimals, so there the mark may be in each.
    """
    text = f"trim({written}, '{_CURRENCIES} \u00a0')"
    numeric = rf"FILTER (regexp_matches({text}, '\d'))"

    def groups(mark: str, other: str) -> str:
        grouped = rf"[-+]?([1-9]\d{{0,2}}([{mark}]\d{{3}})*|0)([{other}]\d+)?"
        return (
            f"WHEN bool_and(regexp_full_match({text}, '{grouped}')) {numeric} "
            f"AND bool_or(contains({text}, '{mark}')) AND (bool_or({text} <> {written}) "
            rf"OR NOT bool_and(regexp_full_match({text}, '[-+]?\d+[{mark}]\d+'))) THEN '{mark}'"
        )

    return f"CASE {groups(',', '.')} {groups('.', ',')} ELSE '' END"
