"""A table of dated incidents, counted by day, region and category."""

import collections
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphst_jax.city.readers.points import open_points
from graphst_jax.city.readers.pois import category_column
from graphst_jax.city.readers.tally import Tally, find_count
from graphst_jax.city.readers.trips.calendar import Calendar, city_zone
from graphst_jax.errors import InputError
from graphst_jax.names import id_key
from graphst_jax.tables.opening import Tables
from graphst_jax.tables.options import PointOptions
from graphst_jax.tables.paths import Source
from graphst_jax.tables.times import DAY, find_event_time

_CATEGORIES = 4
_MAX_DAYS = 40 * 366


def daily_counts(
    points: Source, ids: Sequence[str], *, regions: Source = None, **options: Any
) -> tuple[np.ndarray, tuple[str, ...], list[str]]:
    """(days, regions, categories) counts of the four commonest categories, their names, and notes.

    `options` are fields of `PointOptions`.
    """
    chosen, notes = PointOptions().replace(**options), []
    cells: dict[str, list[np.ndarray]] = collections.defaultdict(list)
    with Tables(chosen.encoding) as tables:
        places, found, rows = open_points(tables, points, ids, regions, chosen)
        for place in places:
            table = place.table
            time = find_event_time(table, chosen.point_time, chosen.date_order)
            zone = city_zone(chosen.timezone, found.polygons if time.zone else None)
            calendar = Calendar.survey(table, time, zone, bool(chosen.timezone))
            kind = category_column(table, chosen.point_category, "point_category")
            tally = Tally(table, [place], find_count(table, None, "poi_count"))
            named = "'all'" if kind is None else f"coalesce({table.text(kind)}, '')"
            select = [tally.count_sql, time.seconds, named, *place.select()]
            for counts, seconds, category, *values in table.batches(select):
                region = place.locate(values, found)
                faults = {
                    "with no readable time": ~np.isfinite(seconds),
                    "dated far from the rest": calendar.strays(seconds, seconds),
                }
                kept = tally.keep([region], counts, faults)
                day = calendar.local(seconds[kept]) // DAY
                events, codes = np.stack([day, region[kept], counts[kept]]), category.codes[kept]
                for code in np.unique(codes):
                    cells[id_key(category.distinct[code])].append(events[:, codes == code])
            said = f"place {place}; time {table.names(time.columns)}"
            said += "" if kind is None else f"; category {table.names([kind])}"
            notes.append(f"Incidents in {table.name}: {said}; {tally.close(found, said)}")

    joined = {name: np.hstack(parts) for name, parts in cells.items()}
    names = sorted(sorted(joined, key=lambda name: -joined[name][2].sum())[:_CATEGORIES])
    first, last = (int(pick(pick(each[0]) for each in joined.values())) for pick in (min, max))
    if last - first > _MAX_DAYS:
        raise InputError(f"The incidents span {last - first:,} days; the limit is {_MAX_DAYS:,}.")
    counts = np.zeros((last - first + 1, len(found.ids), len(names)))
    for column, (day, region, weight) in enumerate(map(joined.__getitem__, names)):
        np.add.at(counts, (day.astype(int) - first, region.astype(int), column), weight)
    notes.append(
        f"The days run from {np.datetime64(first, 'D')} to {np.datetime64(last, 'D')}; "
        f"{len(names)} of {len(joined)} categories are forecast."
    )
    return counts[:, rows], tuple(names), notes
