"""POI tables, counted by region and category."""

import dataclasses
from collections.abc import Sequence
from typing import Self

import numpy as np

from graphst_jax.city.city import check_size
from graphst_jax.io import columns
from graphst_jax.io.options import ReadOptions
from graphst_jax.io.places import Place, find_place
from graphst_jax.io.regions import Regions, RegionTable
from graphst_jax.io.tables import Table
from graphst_jax.io.tally import Tally, find_count
from graphst_jax.names import folded


@dataclasses.dataclass(frozen=True)
class PoiTable:
    """Which columns of a table say what about a POI."""

    table: Table
    place: Place
    category: int | None
    count: int | None

    @classmethod
    def understand(cls, table: Table, boundaries: RegionTable | None, options: ReadOptions) -> Self:
        place = find_place(table, None, options.poi_place, "poi_place", boundaries)
        category = _find_category(table, options.poi_category)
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
    parts, notes = [], []
    for source in sources:
        table, tally = source.table, Tally(source.table, [source.place], source.count)
        # A POI with no category is still a POI, so the blanks make a category of their own.
        category_sql = (
            "''" if source.category is None else f"coalesce({table.text(source.category)}, '')"
        )
        select = [tally.count_sql, category_sql, *source.place.select()]
        for counts, category, *place in table.batches(select):
            region = source.place.locate(place, regions)
            kept = tally.keep([region], counts, {})
            parts.append((region[kept], category[kept], counts[kept]))
        notes.append(f"{what} in {table.name}: {source}; {tally.close(regions, str(source))}")

    region, category, counts = map(np.concatenate, zip(*parts, strict=True))
    spellings, spelling = np.unique(category, return_inverse=True)
    names, column = np.unique(list(map(folded, spellings)), return_inverse=True)
    check_size(len(regions.ids), categories=len(names))
    pois = np.zeros((len(regions.ids), len(names)))
    np.add.at(pois, (region, column[spelling]), counts)
    return pois, tuple(names.tolist()), notes


def _find_category(table: Table, chosen: str | None) -> int:
    if chosen is not None:
        return columns.named(table, chosen, "poi_category")[0]
    for meaning in ("category", "type"):
        for allowed in ({"type", "name"}, {"type", "id"}):
            found = columns.find(table, {meaning}, allowed)
            if (column := columns.only(table, found, "the category", "poi_category")) is not None:
                return column
    raise table.error("found no column for the POIs' category. Name it with --poi_category.")
