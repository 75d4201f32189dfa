"""Trip tables, counted between regions and time slots."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from graphst_jax.city.config import DEFAULT_SLOTS
from graphst_jax.city.data.city import check_size
from graphst_jax.city.readers.options import ReadOptions
from graphst_jax.city.readers.places.regions import Regions
from graphst_jax.city.readers.places.stand_ins import too_coarse_sql
from graphst_jax.city.readers.tally import TOO_COARSE, Tally
from graphst_jax.city.readers.trips.calendar import Calendar
from graphst_jax.city.readers.trips.copies import originals
from graphst_jax.city.readers.trips.trip_table import TripTable
from graphst_jax.errors import InputError
from graphst_jax.tables.time_forms import DAY, HOUR
from graphst_jax.tables.zones import on_clock

_FIRST_MONDAY = 4 * DAY  # 1970 began on a Thursday
_ROUNDINGS = {DAY: "day", HOUR: "hour", 900: "quarter hour"}
_PERIODS = {"day": DAY, "week": 7 * DAY}


def count_trips(
    sources: Sequence[TripTable], regions: Regions, options: ReadOptions
) -> tuple[sparse.csr_array, list[str]]:
    """The trips as `City.flows`, and a note on each table."""
    calendars = [
        Calendar.survey(s.start, s.end_sql, regions) if s.start else Calendar(_PERIODS["week"])
        for s in sources
    ]
    slots = _slots(sources, calendars, options.slots, _PERIODS[options.period])
    check_size(len(regions.ids), slots)
    flows, notes = sparse.csr_array((len(regions.ids) * slots,) * 2), []
    for place in originals(sources, calendars):
        own, note = _count(sources[place], calendars[place], regions, slots, options)
        flows += own
        notes.append(note)
    return flows, notes


def _count(
    source: TripTable, calendar: Calendar, regions: Regions, slots: int, options: ReadOptions
) -> tuple[sparse.csr_array, str]:
    period = _PERIODS[options.period]

    def node(region: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        since_monday = seconds.astype(int) - _FIRST_MONDAY
        return region * slots + since_monday % period * slots // period

    coarse = [
        too_coarse_sql(source.origin, "origin", regions, keep=bool(options.trip_origin)),
        too_coarse_sql(
            source.destination, "destination", regions, keep=bool(options.trip_destination)
        ),
    ]
    select = [
        source.count.sql,
        source.start_sql,
        source.end_sql,
        " OR ".join(filter(None, coarse)) or "false",
    ]
    select += [*source.origin.select, *source.destination.select]
    tally = Tally(source.table, (source.origin, source.destination), source.count, source.times)
    shape, parts, span = (len(regions.ids) * slots,) * 2, list[sparse.csr_array](), []
    split = len(source.origin.select)
    for counts, start, end, is_coarse, *values in source.table.batches(select):
        origin = source.origin.locate(values[:split], regions)
        destination = source.destination.locate(values[split:], regions)
        faults = calendar.faults(start, end) | {TOO_COARSE: is_coarse}
        if (kept := tally.keep([origin, destination], counts, faults)).any():
            start, end = on_clock(start[kept], calendar.zone), on_clock(end[kept], calendar.zone)
            ends = node(origin[kept], start), node(destination[kept], end)
            parts.append(sparse.csr_array((counts[kept], ends), shape))
            # Adding each batch to the whole would take time that grows with the square.
            while len(parts) > 1 and 2 * parts[-1].nnz >= parts[-2].nnz:
                parts.append(parts.pop() + parts.pop())
            span += [start.min(), start.max()]
    account = tally.close(regions, str(source))
    said = str(source)
    if source.start and source.start.dated and source.start.ordered:
        first, last = (np.datetime64(int(moment), "s") for moment in (min(span), max(span)))
        said += f"; from {first} to {last}".replace("T", " ")
    return sum(parts[1:], parts[0]), f"Trips in {source.table.name}: {said}; {account}"


def _slots(
    sources: Sequence[TripTable], calendars: Sequence[Calendar], asked: int | None, period: int
) -> int:
    """The slots asked for, if every table's times are fine enough to fill them."""
    resolutions = [
        min(calendar.resolution, period) if period == DAY or (s.start and s.start.dated) else period
        for s, calendar in zip(sources, calendars, strict=True)
    ]
    if asked is None and min(resolutions) >= period:
        return 1
    per_day = 1 if period > DAY and max(resolutions) == DAY else DEFAULT_SLOTS
    slots = asked or per_day * period // DAY
    for source, resolution in zip(sources, resolutions, strict=True):
        if resolution * slots > period:
            if not source.start:
                problem = "has no time column (name it with --trip_start)"
            elif resolution > DAY:
                problem = f"has times of day but no dates, such as {source.start.example()}"
            else:
                problem = (
                    f"has times rounded to the {_ROUNDINGS[resolution]}, such as "
                    f"{source.start.example()}"
                )
            raise InputError(
                f"{source.table.name} {problem}, so it cannot fill {slots} slots. "
                f"Set --slots={period // resolution} or fewer."
            )
    return slots
