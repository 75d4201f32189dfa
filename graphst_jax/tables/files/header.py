"""Where a table begins in a text file, and whether its first row is a header."""

import statistics
from collections.abc import Sequence

from graphst_jax.tables import cells

Rows = Sequence[Sequence[str]]
"""A file's first rows that are not blank, with their cells trimmed."""

_FEWEST_ROWS = 3


def first_row(rows: Rows) -> int:
    """The first row that is as full as most, which skips titles. An index may have no name."""
    filled = [[cell for cell in row[1:] if cell] for row in rows]
    usual = statistics.median_low(map(len, filled))
    width = statistics.mode(len(row) for row in rows[len(rows) // 2 :])
    for index, row in enumerate(rows):
        # Where there is no header, the first row of data may have gaps.
        has_data = len(row) == width and sum(map(cells.is_datum, filled[index])) >= 2
        if len(filled[index]) >= max(usual, min(1, width - 1)) or has_data:
            return index
    return 0


def has_header(rows: Rows) -> bool | None:
    """What the first row proves, or None if its words and whole numbers could be either.

    A word above a column of numbers or times is a name. Failing that, a fraction, a time or a
    geometry above others is a value, and so is a number that the row holds twice.
    """
    first, *body = rows
    values = []
    for column, cell in enumerate(first):
        below = [row[column] for row in body if column < len(row) and not cells.is_gap(row[column])]
        if cells.is_gap(cell) or (
            below and 2 * sum(map(cells.is_datum, below[:20])) < len(below[:20])
        ):
            continue
        if cells.is_datum(cell):
            values.append(cell)
        elif below:
            return True
    if first[0] == "" and len(set(first)) == len(first) and all(map(cells.is_number, first[1:])):
        return True  # the empty corner above an index
    index = [row[0] for row in body]
    if len(set(index)) == len(index) >= _FEWEST_ROWS and list(first[1 : len(index) + 1]) == index:
        return True  # a matrix, whose columns are called as its rows are
    if len(set(values)) < len(values) or not all(map(str.isdigit, values)):
        return False
    return None


def has_second_header(rows: Rows) -> bool:
    """Whether the row under the header holds descriptions or units.

    It does if it has words above numbers and no datum, and its first cell is no id like the others.
    """
    if len(rows) < 2 + _FEWEST_ROWS or any(map(cells.is_datum, rows[1])):
        return False
    second, body = rows[1], rows[2:22]
    ids_have_digits = all(_has_digit(row[0]) for row in body if len(row) > 1)
    if second[0] and (_has_digit(second[0]) or not ids_have_digits):
        return False
    for column, cell in enumerate(second[1:], 1):
        below = [row[column] for row in body if column < len(row) and not cells.is_gap(row[column])]
        if not cells.is_gap(cell) and 2 * sum(map(cells.is_number, below)) > len(below):
            return True
    return False


def _has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))
