"""How much each row counts, and an account of the rows that could not be used."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from graphst_jax.city.readers.places.locator import OUTSIDE
from graphst_jax.city.readers.places.place import BLANK, UNREADABLE, Place
from graphst_jax.city.readers.places.regions import Regions
from graphst_jax.errors import InputError
from graphst_jax.tables import columns
from graphst_jax.tables.table import Table

_OUTSIDE, _BLANK = "outside the regions", "with a blank place"
NOMINAL = "at a nominal price"
_FEWEST_INSIDE = 0.002  # a city-wide file over one district is ordinary


def find_count(table: Table, chosen: str | None, flag: str) -> int | None:
    """The column that says how many trips or POIs a row stands for, if there is one."""
    if chosen is not None:
        column = None if chosen == "none" else columns.named(table, chosen, flag)[0]
    else:
        found = columns.find(table, {"count"}, {"id", "total"}, strict=True)
        found = [c for c in found if "id" not in columns.words(table.columns[c])]
        column = columns.only(table, found, "the count", flag)
    if column is not None and table.types[column] == "VARCHAR":
        _refuse_thousands(table, column)
    return column


def _refuse_thousands(table: Table, column: int) -> None:
    text, grouped = table.text(column), r"[1-9]\d{0,2}([.,]\d{3})+"
    ((example, whole, other),) = table.rows(
        rf"""min({text}) FILTER (regexp_full_match({text}, '{grouped}')),
        count_if(regexp_full_match({text}, '\d{{1,3}}')),
        count_if(NOT regexp_full_match({text}, '\d{{1,3}}|{grouped}'))"""
    )
    if example and not other and (whole or "," in example):
        raise InputError(
            f"{table.name}: {example!r} in {table.names([column])} could be thousands or a "
            "fraction. Save the counts without thousands separators."
        )


class Tally:
    """Sifts one table's rows, a batch at a time, and keeps the reasons."""

    def __init__(self, table: Table, places: Sequence[Place], count: int | None) -> None:
        self._table, self._places, self._count = table, places, count
        self._dropped = Counter[str]()
        self._rows = 0
        self._any_positive = False

    @property
    def count_sql(self) -> str:
        return "1::DOUBLE" if self._count is None else self._table.number(self._count)

    def keep(
        self, regions: Sequence[np.ndarray], counts: np.ndarray, faults: dict[str, np.ndarray]
    ) -> np.ndarray:
        """The mask of the rows that lie in `regions` and have none of the named `faults`."""
        located = np.stack(regions)
        reasons = {
            _BLANK: (located == BLANK).any(axis=0),
            "with no readable place": (located == UNREADABLE).any(axis=0),
            **faults,
            _OUTSIDE: (located == OUTSIDE).any(axis=0),
        }
        self._check_counts(counts[(located >= OUTSIDE).all(axis=0)])
        kept = np.ones(len(counts), bool)
        for reason, mask in reasons.items():
            self._dropped[reason] += int((kept & mask).sum())
            kept &= ~mask
        self._rows += len(kept)
        self._any_positive |= bool(counts[kept].any())
        return kept

    def close(self, regions: Regions, chosen: str) -> str:
        """A sentence on the rows kept and dropped, or an error if too few were of use."""
        name, rows = self._table.name, self._rows
        # Most rows of a for-hire file have no place, and that is no fault of the reading.
        ordinary = sum(self._dropped[reason] for reason in (_OUTSIDE, _BLANK, NOMINAL))
        kept = rows - self._dropped.total()
        dropped = ", ".join(f"{n:,} {reason}" for reason, n in self._dropped.items() if n)
        if kept + ordinary < rows / 2:
            raise self._table.error(
                f"most of its {rows:,} rows cannot be used ({dropped}). They were read with "
                f"{chosen}; check those columns, or name others by flag."
            )
        if kept <= _FEWEST_INSIDE * rows:
            causes = dict.fromkeys(place.why_outside(regions) for place in self._places)
            raise InputError(
                f"{name}: {kept:,} of {rows:,} rows lie in the regions. {' '.join(causes)}"
            )
        if not self._any_positive:
            raise InputError(f"{name} is empty: every count in the regions is 0.")
        return f"kept {kept:,} of {rows:,} rows" + (f"; dropped {dropped}." if dropped else ".")

    def _check_counts(self, counts: np.ndarray) -> None:
        for bad, kind in (
            (~np.isfinite(counts), "missing or non-finite"),
            (counts < 0, "negative"),
        ):
            if self._count is not None and bad.any():
                raise InputError(
                    f"{self._table.name}: {self._table.names([self._count])} has {kind} counts. "
                    "Each must be a plain number of at least 0, such as 1200."
                )
