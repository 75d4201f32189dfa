"""Events, such as crimes or sales, gathered into regions to serve as labels."""

import collections
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import ndimage

from graphst_jax.city.readers.options import PointOptions
from graphst_jax.city.readers.places.boundaries import Boundaries
from graphst_jax.city.readers.places.finding import Ground, find_place
from graphst_jax.city.readers.places.hexagons import regions_of_cells
from graphst_jax.city.readers.places.ids import ZoneUse
from graphst_jax.city.readers.places.place import Place
from graphst_jax.city.readers.places.regions import Regions
from graphst_jax.city.readers.pois import CategoryCounts, PointTable, category_columns
from graphst_jax.city.readers.tally import Tally
from graphst_jax.errors import InputError
from graphst_jax.names import listed, rows_of
from graphst_jax.tables import columns
from graphst_jax.tables.files.opening import Tables
from graphst_jax.tables.files.paths import Source
from graphst_jax.tables.gaps import gap_codes
from graphst_jax.tables.numbers import measure_sql
from graphst_jax.tables.table import Table

_CATEGORIES = 8
_NOMINAL = 0.01  # of the median price: a transfer for $10 is no sale


def count_points(
    points: Source, ids: Sequence[str], *, regions: Source = None, **options: Any
) -> tuple[dict[str, np.ndarray], list[str]]:
    """Gathers events, such as crimes or sales, into regions to serve as labels.

    Args:
        points: A table with a place per event, a glob pattern, or a list of either.
        ids: The regions, in the order of the labels.
        regions: Their polygons. H3 cells need none, nor do events that name their region.
        **options: Fields of `PointOptions`.

    Returns:
        The (regions,) labels by name, and notes on what was read. The labels are the count, the
        counts of the commonest values of `point_category`, and the median value.

    Raises:
        InputError: If the events have no readable place, or next to none lies in the regions.

    Example:
        >>> import graphst_jax as gj
        >>> import pandas as pd
        >>> sales = pd.DataFrame({"zone": ["a", "a", "b"], "price": [100, 300, 250]})
        >>> gj.count_points(sales, ["a", "b"])[0]["median price"].tolist()
        [200.0, 250.0]
    """
    chosen = PointOptions().replace(**options)
    with Tables(chosen) as tables:
        places, found, rows = open_points(tables, points, ids, regions, chosen)
        counts, valued, notes = CategoryCounts(len(found.ids)), [], []
        values = [_value_column(place.table, chosen) for place in places]
        for place, value in zip(places, values, strict=True):
            category = (
                ()
                if chosen.point_category is None
                else category_columns(place.table, chosen.point_category, "point_category")
            )
            source = PointTable.counted(place, category, chosen.point_count, "point_count", value)
            tally = Tally(source.table, [source.place], source.count)
            for batch in source.batches(found, [measure_sql(source.table, c) for c in value]):
                kept = tally.keep([batch.region], batch.counts, {})
                counts.add(batch, kept)
                valued += [(batch.region[kept], numbers[kept]) for numbers in batch.extra]
            notes.append(
                f"Points in {place.table.name}: {source}; {tally.close(found, str(source))}"
            )

        labels = {"points": counts.table.sum(axis=1)}
        if chosen.point_category:
            for column in np.argsort(-counts.table.sum(axis=0))[:_CATEGORIES]:
                labels[f"points: {counts.names[column]}"] = counts.table[:, column]
        if all(values):
            table, (column,) = places[0].table, values[0]
            region, numbers = map(np.concatenate, zip(*valued, strict=True))
            usable = _usable_values(table, column, numbers)
            labels[f"median {table.columns[column]}"] = _medians(
                region[usable], numbers[usable], len(found.ids)
            )
    return {name: values[rows] for name, values in labels.items()}, [*tables.notes, *notes]


def open_points(
    tables: Tables, points: Source, ids: Sequence[str], regions: Source, options: PointOptions
) -> tuple[list[Place], Regions, np.ndarray]:
    """Where each table's events are, the regions, and the row among those of each of `ids`."""
    if not ids:
        raise InputError("--points needs embeddings with ids, to count them into.")
    boundaries = None if regions is None else Boundaries.open(tables, regions)
    if boundaries:
        found = boundaries.by_id(options.region_id, ZoneUse(collections.Counter(ids), ["id"]))
    else:
        found = regions_of_cells(ids)
    on = Ground(boundaries, hexagons=not boundaries and found.shapes is not None)
    places = [
        find_place(table, None, options.point_place, "point_place", on)
        for table in tables.open_all(points, "points")
    ]
    rows = rows_of(ids, found.ids)
    if unknown := [id for id, row in zip(ids, rows, strict=True) if row < 0]:
        raise InputError(f"--regions has no polygon for {listed(unknown)}; check --region_id.")
    return places, found, rows


def _value_column(table: Table, options: PointOptions) -> tuple[int, ...]:
    if options.point_value == "none":
        return ()
    if options.point_value is not None:
        return columns.named(table, options.point_value, "point_value")
    column = columns.only(
        table, columns.find(table, {"price"}, {"sale"}), "the price", "point_value"
    )
    return () if column is None else (column,)


def _usable_values(table: Table, column: int, values: np.ndarray) -> np.ndarray:
    """The mask of the values that enter a median. Their events count either way."""
    usable = np.isfinite(values)
    if table.options.missing != "none":
        usable &= ~gap_codes(values)
    if not usable.any():
        raise InputError(f"{table.names([column])} has no numbers; check --point_value.")
    left_out = {"with no readable value": np.sum(~usable)}
    if "price" in columns.meanings(table.columns[column]) and (values > 1).any():
        nominal = usable & (values < _NOMINAL * np.median(values[values > 1]))
        left_out["at a nominal price"], usable = nominal.sum(), usable & ~nominal
    if reasons := ", ".join(f"{count:,} {why}" for why, count in left_out.items() if count):
        table.say(
            f"all events are counted, but the median of {table.names([column])} leaves out "
            f"{reasons}."
        )
    return usable


def _medians(region: np.ndarray, values: np.ndarray, regions: int) -> np.ndarray:
    medians, present = np.full(regions, np.nan), np.unique(region)
    medians[present] = ndimage.median(values, region, present)
    return medians
