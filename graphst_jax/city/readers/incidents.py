"""A table of dated incidents, counted by day, region and category."""

import collections
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphst_jax.city.readers.options import PointOptions
from graphst_jax.city.readers.points import open_points
from graphst_jax.city.readers.pois import PointTable, category_columns
from graphst_jax.city.readers.tally import Tally
from graphst_jax.city.readers.trips.calendar import Calendar
from graphst_jax.city.readers.trips.time_columns import find_event_time
from graphst_jax.errors import InputError
from graphst_jax.tables.files.opening import Tables
from graphst_jax.tables.files.paths import Source
from graphst_jax.tables.time_forms import DAY
from graphst_jax.tables.zones import on_clock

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
    with Tables(chosen) as tables:
        places, found, rows = open_points(tables, points, ids, regions, chosen)
        for place in places:
            time = find_event_time(place.table, chosen.point_time)
            category = category_columns(place.table, chosen.point_category, "point_category")
            source = PointTable.counted(
                place, category, chosen.point_count, "point_count", time.columns
            )
            calendar = Calendar.survey(time, time.seconds, found)
            tally = Tally(source.table, [source.place], source.count, [time])
            for region, counts, kinds, (seconds,) in source.batches(found, [time.seconds]):
                kept = tally.keep([region], counts, calendar.faults(seconds, seconds))
                day = on_clock(seconds[kept], calendar.zone) // DAY
                events, codes = np.stack([day, region[kept], counts[kept]]), kinds.codes[kept]
                for code in np.unique(codes):
                    cells[kinds.distinct[code] if category else "all"].append(
                        events[:, codes == code]
                    )
            said = f"{source}; time {time}"
            notes.append(f"Incidents in {place.table.name}: {said}; {tally.close(found, said)}")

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
    return counts[:, rows], tuple(names), [*tables.notes, *notes]
