"""POI tables, counted by region and category."""

import collections
import dataclasses
from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy import sparse

from graphst_jax.city.data.city import check_size
from graphst_jax.city.readers.places.place import Ground, Place, find_place
from graphst_jax.city.readers.places.regions import Regions
from graphst_jax.city.readers.tally import NOMINAL, Tally, find_count
from graphst_jax.names import id_key
from graphst_jax.tables import columns
from graphst_jax.tables.options import ReadOptions
from graphst_jax.tables.table import Table


@dataclasses.dataclass(frozen=True)
class PoiTable:
    """Which columns of a table say what about a POI or an event.

    `price` is SQL for a sale's price, in units of the least that is not nominal.
    """

    table: Table
    place: Place
    category: int | None
    count: int | None
    price: str | None = None

    @classmethod
    def understand(cls, table: Table, on: Ground, options: ReadOptions) -> Self:
        place = find_place(table, None, options.poi_place, "poi_place", on)
        if (category := category_column(table, options.poi_category, "poi_category")) is None:
            raise table.error(
                "found no column for the POIs' category. Name it with --poi_category."
            )
        if not table.rows("1", f"WHERE {table.text(category)} NOTNULL LIMIT 1"):
            raise table.error(f"{table.names([category])} is blank. Set --poi_category.")
        return cls(table, place, category, find_count(table, options.poi_count, "poi_count"))

    def __str__(self) -> str:
        counted = "" if self.count is None else f"; count {self.table.names([self.count])}"
        kind = "" if self.category is None else f"; category {self.table.names([self.category])}"
        return f"place {self.place}{kind}{counted}"


def count_pois(
    sources: Sequence[PoiTable], regions: Regions, what: str = "POIs"
) -> tuple[np.ndarray, tuple[str, ...], list[str]]:
    """(regions, categories) counts, the categories in sorted order, and notes."""
    by_name: dict[str, np.ndarray] = collections.defaultdict(lambda: np.zeros(len(regions.ids)))
    notes = []
    for source in sources:
        table, tally = source.table, Tally(source.table, [source.place], source.count)
        # A POI with no category is still a POI, so the blanks make a category of their own.
        category_sql = (
            "''" if source.category is None else f"coalesce({table.text(source.category)}, '')"
        )
        select = [tally.count_sql, source.price or "1::DOUBLE", category_sql]
        for counts, price, category, *place in table.batches(select + source.place.select()):
            region = source.place.locate(place, regions)
            faults = {"with no readable price": np.isnan(price), NOMINAL: price < 1}
            kept = tally.keep([region], counts, faults)
            used, column = np.unique(category.codes[kept], return_inverse=True)
            names = list(map(id_key, category.distinct[used]))
            check_size(2, categories=len(by_name.keys() | names))
            shape = (len(names), len(regions.ids))
            found = sparse.csr_array((counts[kept], (column, region[kept])), shape)
            for row, name in enumerate(names):
                by_name[name] += found[row].toarray()
        notes.append(f"{what} in {table.name}: {source}; {tally.close(regions, str(source))}")
    names = sorted(by_name)
    return np.column_stack([by_name[name] for name in names]), tuple(names), notes


def category_column(table: Table, chosen: str | None, flag: str) -> int | None:
    if chosen is not None:
        return columns.named(table, chosen, flag)[0]
    for meaning in ("category", "type"):
        for allowed in ({"type", "name"}, {"type", "id"}):
            if found := columns.find(table, {meaning}, allowed):
                return columns.only(table, found, "the category", flag)
    return None
