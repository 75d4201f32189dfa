"""Which column of a table of regions or stations holds their ids."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from graphst_jax.names import from_spreadsheet, id_key
from graphst_jax.tables import columns
from graphst_jax.tables.table import Table

NEARLY_DISTINCT, HALF_DISTINCT = 0.9, 0.5  # an id may repeat, on the parts of one region
_NEARLY_AS_GOOD = 0.95


class ZoneUse(NamedTuple):
    """The zone ids in some columns, each with its number of rows, and those columns' names."""

    counts: Mapping[str, int]
    names: Sequence[str]


class IdColumns:
    """The `values` of each of the `candidates`, as text. With `blank_ids` a row may have no id."""

    def __init__(self, table: Table, candidates: Sequence[int], *, blank_ids: bool = False) -> None:
        self.table, self._blank_ids = table, blank_ids
        self.values = {
            c: [id_text(cell, table.is_text(c)) for cell in table.texts(c).tolist()]
            for c in candidates
        }
        self._keys: dict[int, set[str]] = {}

    def id_like(self, distinct_share: float, *, blanks: bool = False) -> list[int]:
        """Columns of mostly distinct labels, full unless `blanks`, the likeliest id first."""

        def rank(column: int) -> tuple[bool, ...]:
            name = columns.meanings(self.table.columns[column])
            return "serial" in name, "id" not in name, "zone" not in name, "name" not in name

        def is_label(column: int) -> bool:
            values = self.values[column]
            measured = sum(bool(re.fullmatch(r"-?\d+[.,]\d{3,}(e.*)?", v)) for v in values)
            distinct = len(set(values)) >= max(2, distinct_share * len(values))
            return (blanks or all(values)) and distinct and measured < len(values) / 2

        return sorted(filter(is_label, self.values), key=rank)

    def coverage(self, zones: Mapping[str, int]) -> dict[int, int]:
        """For each id-like column, the rows whose zone id it holds."""
        self._keys = self._keys or {
            c: set(map(id_key, filter(None, self.values[c])))
            for c in self.id_like(HALF_DISTINCT, blanks=self._blank_ids)
        }
        keyed = [(id_key(from_spreadsheet(zone)), count) for zone, count in zones.items()]
        return {c: sum(n for key, n in keyed if key in keys) for c, keys in self._keys.items()}

    def called_an_id(self, distinct_shares: Sequence[float]) -> int | None:
        for column in (c for share in distinct_shares for c in self.id_like(share)):
            name, values = columns.meanings(self.table.columns[column]), self.values[column]
            distinct = len(set(values)) == len(values)
            if "id" in name or (distinct and name & {"zone", "name", "serial"}):
                return column
        return None

    def used_by(self, zones: ZoneUse, flag: str) -> int | None:
        """The column whose values `zones` refer to; None if there is none."""
        coverage = self.coverage(zones.counts)
        if not (best := max(coverage.values(), default=0)):
            return None
        used = {word for name in zones.names for word in columns.words(name)}

        def likeness(column: int) -> tuple[bool, int]:
            name = self.table.columns[column]
            return not columns.numbers_rows(name), len(used & set(columns.words(name)))

        # Row numbers can cover the trips' ids by accident, so among near equals the name decides.
        close = [column for column, rows in coverage.items() if rows >= _NEARLY_AS_GOOD * best]
        likest = [column for column in close if likeness(column) == max(map(likeness, close))]
        likest = [c for c in likest if coverage[c] == max(coverage[other] for other in likest)]
        if len({tuple(map(id_key, self.values[column])) for column in likest}) > 1:
            columns.only(self.table, likest, "the id", flag)
        return likest[0]

    def names(self, id_column: int | None, rows: Sequence[int]) -> tuple[str, ...]:
        """What people call the places in `rows`, if a column says."""
        for column in self.id_like(NEARLY_DISTINCT, blanks=True):
            values, meanings = self.values[column], columns.meanings(self.table.columns[column])
            worded = sum(value[:1].isalpha() for value in values) > len(values) / 2
            if column != id_column and worded and meanings & {"name", "zone"}:
                return tuple(values[row] for row in rows)
        return ()

    def aliases(self, id_column: int) -> dict[str, str]:
        """Further ids, from a column that is the same but for the parts of a joined region.

        In New York's taxi zones, `LocationID` gives zone 57 the id 56, and `OBJECTID` its own.
        """
        ids = self.values[id_column]
        if len(known := set(ids)) == len(ids):
            return {}
        for others in map(self.values.get, self.id_like(1)):
            differing = {
                other: id for other, id in zip(others or (), ids, strict=True) if other != id
            }
            if len(differing) == len(ids) - len(known) and known.isdisjoint(differing):
                return differing
        return {}


def came_as_integers(table: Table, column: int, ids: Sequence[str]) -> bool:
    """Whether pandas would read these `ids` from that column as whole numbers, and lose nothing."""
    has_no_types = re.search(r"(?i)\.(csv|tsv|txt|gz|xls[xm]?|ods)( in |$)", table.name)
    if table.is_text(column) and not has_no_types:
        return False
    return all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", id) for id in ids)


def id_text(cell: str, is_text: bool = False) -> str:
    """A column of numbers with gaps shows its ids as 8.0."""
    if is_text:
        return from_spreadsheet(cell)
    return "" if cell == "nan" else re.sub(r"^(\d+)\.0$", r"\1", cell)
