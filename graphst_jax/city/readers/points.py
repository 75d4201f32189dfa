"""Events, such as crimes or sales, gathered into regions to serve as labels."""

import collections
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import ndimage

from graphst_jax.city.readers.places.hexagons import regions_of_cells
from graphst_jax.city.readers.places.place import Ground, Place, find_place
from graphst_jax.city.readers.places.regions import Regions, RegionTable, ZoneUse
from graphst_jax.city.readers.pois import PoiTable, count_pois
from graphst_jax.city.readers.tally import find_count
from graphst_jax.errors import InputError
from graphst_jax.names import listed, rows_of
from graphst_jax.tables import columns
from graphst_jax.tables.numbers import amount_sql
from graphst_jax.tables.opening import Tables
from graphst_jax.tables.options import PointOptions
from graphst_jax.tables.paths import Source
from graphst_jax.tables.table import Table

_CATEGORIES = 8
_NOMINAL = 0.01  # of the median price: a transfer for $10 is no sale


def count_points(
    points: Source, ids: Sequence[str], *, regions: Source = None, **options: Any
) -> tuple[dict[str, np.ndarray], list[str]]:
    """Labels in the order of `ids`, and notes. `options` are fields of `PointOptions`.

    The labels are the count, the counts of the commonest categories, and the median value.
    """
    chosen = PointOptions().replace(**options)
    with Tables(chosen.encoding) as tables:
        places, found, rows = open_points(tables, points, ids, regions, chosen)
        sources = [
            PoiTable(
                place.table,
                place,
                _named(place.table, chosen.point_category, "point_category"),
                find_count(place.table, None, "poi_count"),
                _price(place.table, chosen),
            )
            for place in places
        ]
        counts, names, notes = count_pois(sources, found, what="Points")
        labels = {"points": counts.sum(axis=1)}
        commonest = np.argsort(-counts.sum(axis=0))[: _CATEGORIES * bool(chosen.point_category)]
        labels |= {f"points: {names[column]}": counts[:, column] for column in commonest}
        if all(valued := [_value(source.table, chosen) for source in sources]):
            name = sources[0].table.columns[valued[0][0]]
            labels[f"median {name}"] = _medians(sources, [c for (c,) in valued], found)
    return {name: values[rows] for name, values in labels.items()}, notes


def open_points(
    tables: Tables, points: Source, ids: Sequence[str], regions: Source, options: PointOptions
) -> tuple[list[Place], Regions, np.ndarray]:
    """Where each table's events are, the regions, and the row among those of each of `ids`."""
    if not ids:
        raise InputError("--points needs embeddings with ids, to count them into.")
    boundaries = None if regions is None else RegionTable.open(tables, regions, options.crs)
    found = regions_of_cells(ids)
    if boundaries:
        found = boundaries.by_id(options.region_id, ZoneUse(collections.Counter(ids), ["id"]))
    on = Ground(boundaries, not boundaries and found.polygons is not None, options.crs)
    places = [
        find_place(table, None, options.point_place, "point_place", on)
        for table in tables.open_records(points, "points", options.header)
    ]
    rows = rows_of(ids, found.ids)
    if unknown := [id for id, row in zip(ids, rows, strict=True) if row < 0]:
        raise InputError(f"--regions has no polygon for {listed(unknown)}; check --region_id.")
    return places, found, rows


def _named(table: Table, name: str | None, flag: str) -> int | None:
    return None if name is None else columns.named(table, name, flag)[0]


def _value(table: Table, options: PointOptions) -> tuple[int, ...]:
    if options.point_value is not None:
        named = options.point_value != "none"
        return columns.named(table, options.point_value, "point_value") if named else ()
    prices = columns.find(table, {"price"}, {"sale"})
    column = columns.only(table, prices, "the price", "point_value")
    return () if column is None else (column,)


def _price(table: Table, options: PointOptions) -> str | None:
    """SQL for a price in units of the least that is not nominal, if the value is a price."""
    for column in _value(table, options):
        if "price" in columns.meanings(table.columns[column]):
            price = amount_sql(table, column)
            ((median,),) = table.rows(f"median({price}) FILTER ({price} > 1)")
            return f"{price} / {_NOMINAL * (median or 1)}"
    return None


def _medians(sources: Sequence[PoiTable], values: Sequence[int], regions: Regions) -> np.ndarray:
    parts = []
    for source, column in zip(sources, values, strict=True):
        select = [amount_sql(source.table, column), source.price or "1::DOUBLE"]
        for value, price, *place in source.table.batches(select + source.place.select()):
            region = source.place.locate(place, regions)
            kept = (region >= 0) & np.isfinite(value) & (price >= 1)
            parts.append((region[kept], value[kept]))
    region, value = map(np.concatenate, zip(*parts, strict=True))
    if not len(value):
        raise InputError(
            f"{sources[0].table.names(values[:1])} has no numbers; check --point_value."
        )
    medians, present = np.full(len(regions.ids), np.nan), np.unique(region)
    medians[present] = ndimage.median(value, region, present)
    return medians
