"""Tables of POIs or events, counted by region and category."""

import collections
import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from graphst_jax.city.data.city import check_size
from graphst_jax.city.readers.counts import Count, find_count, without_totals
from graphst_jax.city.readers.options import ReadOptions
from graphst_jax.city.readers.places.finding import Ground, find_place
from graphst_jax.city.readers.places.place import Place
from graphst_jax.city.readers.places.regions import Regions
from graphst_jax.city.readers.tally import Tally
from graphst_jax.names import folded, from_spreadsheet, id_key
from graphst_jax.tables import columns, vocabulary
from graphst_jax.tables.table import Table, Texts, literal

_MOST_CATEGORY_COLUMNS = 50


@dataclasses.dataclass(frozen=True)
class PointTable:
    """Which columns of a table say what about a POI or an event.

    A row's category is in the first of the `category` columns that it fills.
    """

    table: Table
    place: Place
    category: tuple[int, ...]
    count: Count

    @classmethod
    def of_pois(cls, table: Table, on: Ground, options: ReadOptions) -> Self:
        place = find_place(table, None, options.poi_place, "poi_place", on)
        if not (category := category_columns(table, options.poi_category, "poi_category")):
            raise table.error(
                "found no column for the POIs' category. Name it with --poi_category."
            )
        if not any(table.sample(column).size for column in category):
            raise table.error(f"{table.names(category)} is blank. Set --poi_category.")
        return cls.counted(place, category, options.poi_count, "poi_count")

    @classmethod
    def counted(
        cls,
        place: Place,
        category: tuple[int, ...],
        count_name: str | None,
        flag: str,
        taken: Sequence[int] = (),
    ) -> Self:
        """The `taken` columns have other roles than to count."""
        are_named = bool(columns.find(place.table, {"name"}))
        count = find_count(
            place.table, count_name, flag, [place], category, taken, single=are_named or bool(taken)
        )
        keys = [*place.columns, *category] if place.has_ids else category
        table = without_totals(place.table, count, keys)
        if table is not place.table:
            place = dataclasses.replace(place, table=table)
        return cls(table, place, category, count)

    def __str__(self) -> str:
        kind = f"; category {self.table.names(self.category)}" if self.category else ""
        return f"place {self.place}{kind}; {self.count.description}"

    @property
    def category_sql(self) -> str:
        """A POI with no category is still a POI, so the blanks make a category of their own."""
        texts = list(map(self.table.text, self.category))
        if len(texts) > 1:  # OpenStreetMap's `shop=yes` is a shop
            keys = (literal(self.table.columns[column]) for column in self.category)
            texts = [
                f"CASE WHEN {t} = 'yes' THEN {key} ELSE {t} END"
                for t, key in zip(texts, keys, strict=True)
            ]
        return f"coalesce({', '.join([*texts, repr('')])})"

    def batches(self, regions: Regions, extra: Sequence[str] = ()) -> Iterator[PointBatch]:
        """`extra` is SQL for further numbers of each row."""
        select = [self.count.sql, self.category_sql, *extra, *self.place.select]
        for counts, category, *rest in self.table.batches(select):
            names = np.array([id_key(from_spreadsheet(name)) for name in category.distinct], object)
            region = self.place.locate(rest[len(extra) :], regions)
            yield PointBatch(region, counts, Texts(names, category.codes), rest[: len(extra)])


class PointBatch(NamedTuple):
    """Some rows of a `PointTable`, an entry each."""

    region: np.ndarray
    counts: np.ndarray
    category: Texts
    extra: list[Any]


class CategoryCounts:
    """Sums rows by region and category."""

    def __init__(self, regions: int) -> None:
        self._regions = regions
        self._by_name: dict[str, np.ndarray] = collections.defaultdict(lambda: np.zeros(regions))

    def add(self, batch: PointBatch, kept: np.ndarray) -> None:
        used, column = np.unique(batch.category.codes[kept], return_inverse=True)
        names = batch.category.distinct[used].tolist()
        check_size(self._regions, categories=len(self._by_name.keys() | names))
        shape = (len(names), self._regions)
        found = sparse.csr_array((batch.counts[kept], (column, batch.region[kept])), shape)
        for row, name in enumerate(names):
            self._by_name[name] += found[row].toarray()

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(sorted(self._by_name))

    @property
    def table(self) -> np.ndarray:
        """(regions, categories), in the order of `names`."""
        return np.column_stack([self._by_name[name] for name in self.names])


def count_pois(sources: Sequence[PointTable], regions: Regions) -> tuple[CategoryCounts, list[str]]:
    """The counts, and a note on each table."""
    counts, notes = CategoryCounts(len(regions.ids)), []
    for source in sources:
        tally = Tally(source.table, [source.place], source.count)
        for batch in source.batches(regions):
            counts.add(batch, tally.keep([batch.region], batch.counts, {}))
        notes.append(f"POIs in {source.table.name}: {source}; {tally.close(regions, str(source))}")
    if "" in counts.names:
        notes.insert(
            0, f"{counts.table[:, 0].sum():,.0f} POIs have no category, and form one of their own."
        )
    return counts, notes


def category_columns(table: Table, chosen: str | None, flag: str) -> tuple[int, ...]:
    if chosen is not None:
        return columns.named(table, chosen, flag, most=_MOST_CATEGORY_COLUMNS)
    names = list(map(folded, table.columns))
    tags = tuple(names.index(key) for key in vocabulary.OSM_KEYS.split() if key in names)
    for meaning in ("category", "type"):
        for allowed in ({"type", "name"}, {"type", "id"}):
            found = [c for c in columns.find(table, {meaning}, allowed) if c not in tags]
            if (column := columns.only(table, found, "the category", flag)) is not None:
                return (column,)
        if tags:
            return tags
    return ()
