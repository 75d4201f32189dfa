"""An account of the rows that could not be used."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from graphst_jax.city.readers.counts import Count
from graphst_jax.city.readers.places.locator import OUTSIDE
from graphst_jax.city.readers.places.place import BLANK, UNLISTED, UNREADABLE, Place
from graphst_jax.city.readers.places.regions import Regions
from graphst_jax.errors import InputError
from graphst_jax.tables.table import Table
from graphst_jax.tables.times import Time

NO_TIME = "with no readable time"
TOO_COARSE = "placed only within a larger area"
_OUTSIDE, _BLANK, _NO_COUNT = "outside the regions", "with a blank place", "with no count"
# Most rows of a for-hire file have no place, and that is no fault of the reading.
_ORDINARY = (_OUTSIDE, _BLANK, _NO_COUNT, TOO_COARSE)
_FEWEST_INSIDE = 0.002  # a city-wide file over one district is ordinary


class Tally:
    """Sifts one table's rows, a batch at a time, and keeps the reasons."""

    def __init__(
        self, table: Table, places: Sequence[Place], count: Count, times: Sequence[Time] = ()
    ) -> None:
        self._table, self._places, self._count, self._times = table, places, count, times
        self._dropped = Counter[str]()
        self._rows = 0
        self._any_positive = False

    def keep(
        self, regions: Sequence[np.ndarray], counts: np.ndarray, faults: dict[str, np.ndarray]
    ) -> np.ndarray:
        """The mask of the rows that lie in `regions` and have none of the named `faults`."""
        located = np.stack(regions)
        reasons = {
            _BLANK: (located == BLANK).any(axis=0),
            "with no readable place": (located == UNREADABLE).any(axis=0),
            "at a station with no position": (located == UNLISTED).any(axis=0),
            _NO_COUNT: np.isnan(counts),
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
        table, rows = self._table, self._rows
        kept = rows - self._dropped.total()
        dropped = ", ".join(f"{n:,} {reason}" for reason, n in self._dropped.items() if n)
        unreadable = ""
        if self._dropped[NO_TIME]:
            cell, time = max(
                ((t.example(unreadable=True), t) for t in self._times),
                key=lambda pair: len(pair[0]),
            )
            unreadable = f"a time such as {cell} in {time} cannot be read."
            table.say(unreadable)
        if kept + sum(self._dropped[reason] for reason in _ORDINARY) < rows / 2:
            raise table.error(
                f"most of its {rows:,} rows cannot be used ({dropped}). They were read with "
                f"{chosen}; check those columns, or name others"
                + (f": {unreadable}" if unreadable else ".")
            )
        if kept <= _FEWEST_INSIDE * rows:
            causes = dict.fromkeys(place.why_outside(regions) for place in self._places)
            raise InputError(
                f"{table.name}: {kept:,} of {rows:,} rows lie in the regions (dropped {dropped}). "
                + " ".join(causes)
            )
        if not self._any_positive:
            raise InputError(f"{table.name} is empty: every count in the regions is 0.")
        for place in self._places:
            place.say_unknown_ids(regions)
        return f"kept {kept:,} of {rows:,} rows" + (f"; dropped {dropped}." if dropped else ".")

    def _check_counts(self, counts: np.ndarray) -> None:
        for bad, kind in ((np.isinf(counts), "non-finite"), (counts < 0, "negative")):
            if self._count.column is not None and bad.any():
                raise InputError(
                    f"{self._table.name}: {self._table.names([self._count.column])} has {kind} "
                    f"counts, such as {counts[bad][0]:g}. If that stands for a gap, say so with "
                    "--missing."
                )
