"""What a model of many cities knows by name, and any city put into those columns."""

import collections
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from graphst_jax.city.data.alignment import selector
from graphst_jax.city.data.city import MAX_REGIONS, SOURCE_NAMES, City, check_size
from graphst_jax.errors import InputError
from graphst_jax.names import id_key, listed, rows_of

_TABLES = {
    "pois": ("categories", "POI categories"),
    "attributes": ("attribute_names", "attributes"),
}


class Vocabulary(NamedTuple):
    """The POI categories and attributes of all the cities, and their commonest time slots.

    `slots` is 0 if none has trips. A table's unnamed columns are named by their numbers.
    """

    categories: Sequence[str]
    attribute_names: Sequence[str]
    slots: int
    period: str

    @classmethod
    def of(cls, cities: Mapping[str, City]) -> Self:
        names = []
        for source in _TABLES:
            spellings: dict[str, str] = {}
            for city in cities.values():
                for name in _names(city, source):
                    spellings.setdefault(id_key(name), name)
            names.append(tuple(spellings.values()))
        if (regions := sum(city.regions for city in cities.values())) > MAX_REGIONS:
            raise InputError(
                f"The cities have {regions:,} regions in all: the limit is {MAX_REGIONS:,}. "
                "Train on some of them, and embed the others with that model."
            )
        check_size(regions, categories=len(names[0]))
        clocks = collections.Counter((c.slots, c.period) for c in cities.values() if c.slots)
        slots, period = clocks.most_common(1)[0][0] if clocks else (0, "day")
        return cls(names[0], names[1], slots, period)

    @property
    def sources(self) -> list[str]:
        known = {"trips": self.slots, "pois": self.categories, "attributes": self.attribute_names}
        return [source for source, columns in known.items() if columns]

    def matched(self, city: City) -> City:
        """`city` in these columns, with a note for whatever was left out.

        Raises:
            InputError: If nothing but its geography is left, and the model has more.
        """
        changes: dict[str, Any] = {}
        notes: list[str] = []
        for source, (field, what) in _TABLES.items():
            if (table := getattr(city, source)) is not None:
                ours, theirs = getattr(self, field), _names(city, source)
                columns = rows_of(theirs, ours)
                changes[source] = _in_columns(table, columns, len(ours), source)
                changes[field] = () if changes[source] is None else tuple(ours)
                if unknown := [name for name, at in zip(theirs, columns, strict=True) if at < 0]:
                    notes.append(
                        f"Matched {len(theirs) - len(unknown):,} of {len(theirs):,} {what} by "
                        f"name. The model does not know {listed(unknown)}; they are left out."
                    )
        if city.slots and not self.slots:
            changes["flows"] = None
            notes.append("The model was trained without trips, so they are left out.")
        elif city.slots > 1 and (city.slots, city.period) != (self.slots, self.period):
            into = selector(np.arange(city.regions).repeat(city.slots), city.regions)
            changes["flows"] = sparse.csr_array(into @ city.flows @ into.T)
            notes.append("The trips' time slots are not the model's, so their times are left out.")
        left = {"trips": changes.get("flows", city.flows)} | {s: changes.get(s) for s in _TABLES}
        if self.sources and all(table is None for table in left.values()):
            raise InputError(
                f"{' '.join(notes)} This city shares no source with the model, which knows "
                f"{', '.join(SOURCE_NAMES[source] for source in self.sources)}.".strip()
            )
        if lacking := [SOURCE_NAMES[source] for source in self.sources if left[source] is None]:
            notes.append(f"There are no {' or '.join(lacking)}; the other sources stand in.")
        return dataclasses.replace(city, notes=(*city.notes, *notes), **changes)


def _names(city: City, source: str) -> Sequence[str]:
    if (table := getattr(city, source)) is None:
        return ()
    return getattr(city, _TABLES[source][0]) or [str(column) for column in range(table.shape[1])]


def _in_columns(
    table: np.ndarray, columns: np.ndarray, width: int, source: str
) -> np.ndarray | None:
    """A category that a city lacks has no POIs there, but an attribute that it lacks is unknown."""
    if not (columns >= 0).any():
        return None
    placed = table @ selector(columns, width).T
    if source == "attributes":
        placed[:, np.setdiff1d(range(width), columns)] = np.nan
    return placed
