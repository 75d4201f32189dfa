"""How many trips or POIs each row of a table stands for."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphst_jax.city.readers.places.place import Place
from graphst_jax.tables import cells, columns, vocabulary
from graphst_jax.tables.numbers import check_numbers, holds_numbers, measure_sql
from graphst_jax.tables.table import Table
from graphst_jax.tables.totals import without_total_rows

_SAMPLE_ROWS = 50_000
_MOST_LEVELS = 200  # of a breakdown, such as the hour or the mode
_LEAST_REPEATS = 10
_MOST_PARTS = 12  # of a breakdown that may have a total among them
_LONGEST_ROLE = 5  # words; a longer name is a description, which may mention any role
_NOT_AMOUNTS = {
    "id",
    "serial",
    "zone",
    "longitude",
    "latitude",
    "date",
    "time",
    "duration",
    "price",
    "category",
    "type",
}


class Count(NamedTuple):
    """SQL for a row's count, and how it was found. With no `column`, each row counts 1."""

    column: int | None
    sql: str
    description: str


def find_count(
    table: Table,
    chosen: str | None,
    flag: str,
    places: Sequence[Place],
    keys: Sequence[int],
    taken: Sequence[int] = (),
    *,
    single: bool = False,
) -> Count:
    """From a column that is called a count, or the only one that can be in a table of counts.

    A row is told by its `places` and its further `keys`, such as a date or a category. The `taken`
    columns have other roles. `single` says that the rows look like single events.
    """
    used = {*keys, *taken, *(column for place in places for column in place.columns)}
    numeric = [c for c in table.every_column if c not in used and holds_numbers(table, c)]
    reason = ""
    if chosen is not None:
        column = None if chosen == "none" else columns.named(table, chosen, flag)[0]
    else:
        named = columns.find(table, {"count"}, {"total"}, strict=True)
        named = [c for c in named if c not in used and "id" not in columns.words(table.columns[c])]
        column = columns.only(table, named, "the count", flag)
        if column is None:
            candidates = [c for c in numeric if _may_count(table, c)]
            found = _measures(table, places, keys, candidates, single) if candidates else []
            column = columns.only(
                table, found, "its rows never repeat, so it holds counts, which", flag
            )
            reason = ", since its rows never repeat"

    unused = [c for c in numeric if c != column and not columns.numbers_rows(table.columns[c])]
    listing = f"; unused numeric columns {table.names(unused)}" if unused else ""
    if column is None:
        return Count(None, "1::DOUBLE", f"each row counts 1{listing}")
    check_numbers(table, [column], f"If it is not the count, set --{flag}.")
    return Count(
        column, measure_sql(table, column), f"count {table.names([column])}{reason}{listing}"
    )


def without_totals(table: Table, count: Count, keys: Sequence[int]) -> Table:
    """Leaves out the rows that add up others, under a zone, a category or any breakdown."""
    if count.column is None:
        return table
    breakdowns = [
        c
        for c in table.every_column
        if c not in (*keys, count.column) and 0 < len(set(table.first_cells(c))) <= _MOST_PARTS
        if not holds_numbers(table, c) or _holds_codes(table, c)
    ]
    return without_total_rows(table, count.sql, [*keys, *breakdowns])


def _holds_codes(table: Table, column: int) -> bool:
    """Whether a column's numbers are so few that they may stand for classes, such as 0 for all."""
    distinct = table.selecting(f"DISTINCT c{column}").where("true", _MOST_PARTS + 1)
    return table.mostly(column, cells.is_whole_number) and distinct.size <= _MOST_PARTS


def _may_count(table: Table, column: int) -> bool:
    name, first = table.columns[column], table.first_cells(column)
    meanings = columns.meanings(name)
    words = columns.words(name)
    if (
        columns.has_word(name, "number num") or words[:2] == ["no", "of"]
    ) and meanings - _NOT_AMOUNTS:
        meanings |= {"count"}  # the number of people, and not that of a zone
    if "count" in meanings or len(words) > _LONGEST_ROLE:
        is_other = columns.has_word(name, vocabulary.LENGTHS)
    else:
        is_other = bool(meanings & _NOT_AMOUNTS) or columns.has_word(name, vocabulary.NO_COUNTS)
    if is_other or columns.numbers_rows(name) or any(cell.startswith("-") for cell in first):
        return False
    return table.size <= 2 or table.rows(f"min(c{column}) <> max(c{column})") == [(True,)]


def _measures(
    table: Table, places: Sequence[Place], keys: Sequence[int], candidates: list[int], single: bool
) -> list[int]:
    """The `candidates` that tell no rows apart, if the table has one row for each combination.

    Single events would repeat a combination by chance. Where they would do so many times over,
    and the table never does, it holds counts.
    """
    placing = [column for place in places for column in place.columns]
    others = [c for c in table.every_column if c not in (*placing, *keys) and table.is_plain(c)]
    groups = [placing, places[0].columns, *([c] for c in (*keys, *others))]
    hashes = (f"hash({', '.join(f'c{c}' for c in group)})" for group in groups)
    pair, origin, *rest = table.where("true", _SAMPLE_ROWS).arrays(list(hashes))
    codes = dict(zip((*keys, *others), rest, strict=True))
    if not places[0].has_ids and len(set(origin)) > len(origin) / 2:
        return []  # points that never recur are single events' own

    breakdown = [pair, *(codes[key] for key in keys)]
    if not single and not _repeats(breakdown):
        return candidates
    levels = {c: len(set(codes[c])) for c in others}
    # Hours and modes are evenly spread, and counts are not.
    by_evenness = sorted(
        (c for c in others if 1 < levels[c] <= _MOST_LEVELS),
        key=lambda c: (c in candidates, levels[c] * _collision_chance(codes[c])),
    )
    pairs_of_rows = len(pair) * (len(pair) - 1) / 2
    while (
        expected := pairs_of_rows * np.prod(list(map(_collision_chance, breakdown)))
    ) >= _LEAST_REPEATS:
        if _repeats(breakdown) <= expected / 100:
            return candidates
        if not by_evenness:
            break
        column = by_evenness.pop(0)
        if _repeats([*breakdown, codes[column]]) < _repeats(breakdown):
            breakdown.append(codes[column])
            candidates = [c for c in candidates if c != column]
    return []


def _repeats(codes: Sequence[np.ndarray]) -> float:
    """The pairs of rows that agree in all of `codes`."""
    combined = np.zeros(len(codes[0]), np.uint64)
    for each in codes:
        combined = combined * np.uint64(1_000_003) + each
    counts = np.unique(combined, return_counts=True)[1]
    return float(np.sum(counts * (counts - 1)) / 2)


def _collision_chance(codes: np.ndarray) -> float:
    """That two different rows agree."""
    return _repeats([codes]) / max(1, len(codes) * (len(codes) - 1) / 2)
