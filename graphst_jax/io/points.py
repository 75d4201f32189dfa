"""Events, such as crimes, counted into regions to serve as labels."""

import collections
from collections.abc import Sequence

import numpy as np

from graphst_jax.errors import InputError
from graphst_jax.io import columns
from graphst_jax.io.places import find_place
from graphst_jax.io.pois import PoiTable, count_pois
from graphst_jax.io.regions import Regions, RegionTable, ZoneUse
from graphst_jax.io.tables import Source, Tables
from graphst_jax.io.tally import find_count
from graphst_jax.names import listed, rows_of

_CATEGORIES = 8


def count_points(
    points: Source,
    ids: Sequence[str],
    *,
    regions: Source = None,
    place: str | None = None,
    category: str | None = None,
    region_id: str | None = None,
    encoding: str = "utf-8",
) -> tuple[dict[str, np.ndarray], list[str]]:
    """Counts in the order of `ids`, in all and by the commonest values of `category`, and notes."""
    if not ids:
        raise InputError("--points needs embeddings with ids, to count them into.")
    with Tables(encoding) as tables:
        boundaries = None if regions is None else RegionTable(tables.open(regions, "regions"))
        sources = [
            PoiTable(
                table,
                find_place(table, None, place, "point_place", boundaries),
                None if category is None else columns.named(table, category, "point_category")[0],
                find_count(table, None, "poi_count"),
            )
            for table in tables.open_all(points, "points")
        ]
        found = Regions(tuple(ids), None, ())
        if boundaries:
            found = boundaries.by_id(region_id, ZoneUse(collections.Counter(ids), ["id"]))
        counts, names, notes = count_pois(sources, found, what="Points")
    rows = rows_of(ids, found.ids)
    if unknown := [id for id, row in zip(ids, rows, strict=True) if row < 0]:
        raise InputError(f"--regions has no polygon for {listed(unknown)}; check --region_id.")
    counts = counts[rows]
    commonest = np.argsort(-counts.sum(axis=0))[: _CATEGORIES if category else 0]
    by_category = {f"points: {names[column]}": counts[:, column] for column in commonest}
    return {"points": counts.sum(axis=1)} | by_category, notes
