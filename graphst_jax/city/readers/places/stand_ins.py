"""Points that stand in for a place which the publisher has hidden.

Chicago gives each trip the centre of its census tract. Where it hides the tract, it gives the
centre of the community area, which must not be credited to the one tract that it lies in.
"""

import numpy as np

from graphst_jax.city.readers.places.finding import zone_places
from graphst_jax.city.readers.places.place import Place
from graphst_jax.city.readers.places.regions import Regions
from graphst_jax.tables import columns
from graphst_jax.tables.table import Table

_MOST_CENTRES = 20_000


def too_coarse_sql(place: Place, end: str, regions: Regions, *, keep: bool) -> str | None:
    """SQL for the rows whose point is the centre of an area larger than the regions, if any is.

    With `keep` they are only named.
    """
    table = place.table
    if place.has_ids:
        return None
    for zone in zone_places(table, end, place.flag):
        (column,) = zone.columns
        if columns.names_stations(table.columns[column]):
            continue
        is_hidden = f"({table.text(column)} ISNULL AND {table.text(place.columns[0])} NOTNULL)"
        shown = table.where(f"{table.text(column)} NOTNULL")
        if not table.rows("1", f"WHERE {is_hidden} LIMIT 1") or not _are_centres(
            shown, place, column
        ):
            continue
        centres, stand_ins = (
            _regions_of(rows, place, regions) for rows in (shown, table.where(is_hidden))
        )
        # Regions as large as the areas hold a stand-in wherever they hold a centre.
        if not len(stand_ins) or not len(centres) or np.isin(centres, stand_ins).mean() >= 0.9:
            continue
        outcome = "they are kept as given" if keep else f"--{place.flag}=LON,LAT would keep them"
        table.say(f"where {zone} is blank, {place} are the centres of larger areas; {outcome}.")
        return None if keep else is_hidden
    return None


def _are_centres(rows: Table, place: Place, zone: int) -> bool:
    """Whether each zone has one point, and it recurs."""
    point = f"hash({', '.join(f'c{column}' for column in place.columns)})"
    counts = f"count(*), count(DISTINCT c{zone}), count(DISTINCT {point})"
    ((size, zones, points),) = rows.sample(place.columns[0]).rows(counts)
    return points <= zones < size


def _regions_of(rows: Table, place: Place, regions: Regions) -> np.ndarray:
    """The region of each distinct point that lies in one."""
    distinct = rows.selecting("DISTINCT " + ", ".join(f"c{column}" for column in place.columns))
    batches = list(distinct.where("true", _MOST_CENTRES).batches(place.select))
    found = np.concatenate(
        [place.locate(values, regions) for values in batches] or [np.zeros(0, int)]
    )
    return found[found >= 0]
