"""Trip tables, counted between regions and time slots."""

import dataclasses
from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy import sparse

from graphst_jax.city.config import DEFAULT_SLOTS
from graphst_jax.city.data.city import check_size
from graphst_jax.city.readers.places.place import Ground, Place, find_place
from graphst_jax.city.readers.places.regions import Regions
from graphst_jax.city.readers.tally import Tally, find_count
from graphst_jax.city.readers.trips.calendar import HOUR, Calendar, city_zone, clocks_went_back
from graphst_jax.city.readers.trips.durations import Duration, find_duration
from graphst_jax.errors import InputError
from graphst_jax.tables.options import ReadOptions
from graphst_jax.tables.table import Table
from graphst_jax.tables.times import DAY, Time, find_times

_FIRST_MONDAY = 4 * DAY  # 1970 began on a Thursday
_ROUNDINGS = {DAY: "day", HOUR: "hour", 900: "quarter hour"}
_TIMELESS = Calendar(7 * DAY, 0, HOUR, None, "")


@dataclasses.dataclass(frozen=True)
class TripTable:
    """Which columns of a table say what about a trip."""

    table: Table
    origin: Place
    destination: Place
    start: Time | None
    end: Time | None
    duration: Duration | None
    count: int | None

    @classmethod
    def understand(cls, table: Table, on: Ground, options: ReadOptions) -> Self:
        origin = find_place(table, "origin", options.trip_origin, "trip_origin", on)
        destination = find_place(
            table, "destination", options.trip_destination, "trip_destination", on
        )
        start, end = find_times(table, options)
        duration = None
        if start and (options.trip_duration or not (end or options.trip_end)):
            end, duration = None, find_duration(table, start.columns, options)
        count = find_count(table, options.trip_count, "trip_count")
        return cls(table, origin, destination, start, end, duration, count)

    def __str__(self) -> str:
        parts = [f"origin {self.origin}", f"destination {self.destination}"]
        for role, time in (("start", self.start), ("end", self.end)):
            parts.append(f"{role} {self.table.names(time.columns)}" if time else f"no {role} time")
        if self.duration:
            parts[-1] = f"duration {self.duration.description}"
        if self.count is not None:
            parts.append(f"count {self.table.names([self.count])}")
        return "; ".join(parts)


def count_trips(
    sources: Sequence[TripTable], regions: Regions, options: ReadOptions
) -> tuple[sparse.csr_array, list[str]]:
    """The trips as `City.flows`, and notes."""
    period = DAY * (7 if options.period == "week" else 1)
    in_utc = any(source.start and source.start.zone for source in sources)
    zone = city_zone(options.timezone, regions.polygons if in_utc else None)
    calendars = [
        Calendar.survey(s.table, s.start, zone, bool(options.timezone)) if s.start else _TIMELESS
        for s in sources
    ]
    slots = _slots(sources, calendars, options.slots, period)
    check_size(len(regions.ids), slots)
    counted = (
        _count(*pair, regions, slots, period) for pair in zip(sources, calendars, strict=True)
    )
    flows, notes = sparse.csr_array((len(regions.ids) * slots,) * 2), []
    for own, note in counted:
        flows += own
        notes.append(note)
    return flows, notes


def _count(
    source: TripTable, calendar: Calendar, regions: Regions, slots: int, period: int
) -> tuple[sparse.csr_array, str]:
    def node(region: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        since_monday = seconds.astype(int) - _FIRST_MONDAY
        return region * slots + since_monday % period * slots // period

    table, split = source.table, len(source.origin.columns)
    tally = Tally(table, (source.origin, source.destination), source.count)
    times = [t.seconds if t else "0::DOUBLE" for t in (source.start, source.end or source.duration)]
    select = [tally.count_sql, *times, *source.origin.select(), *source.destination.select()]
    shape, parts, span = (len(regions.ids) * slots,) * 2, list[sparse.csr_array](), []
    for counts, start, end, *values in table.batches(select):
        origin = source.origin.locate(values[:split], regions)
        destination = source.destination.locate(values[split:], regions)
        if not source.end:
            end = start + end
        elif not source.end.dated:  # a time of day, within the 24 hours after the start
            end = start + (end - start) % DAY
        reversed_ = end < start
        reversed_[reversed_] = ~clocks_went_back(start[reversed_], end[reversed_])
        faults = {
            "with no readable time": ~np.isfinite(start + end),
            "dated far from the rest": calendar.strays(start, end),
            "that end before they start": reversed_,
        }
        if (kept := tally.keep([origin, destination], counts, faults)).any():
            start, end = calendar.local(start[kept]), calendar.local(end[kept])
            ends = node(origin[kept], start), node(destination[kept], end)
            parts.append(sparse.csr_array((counts[kept], ends), shape))
            # Adding each batch to the whole would take time that grows with the square.
            while len(parts) > 1 and 2 * parts[-1].nnz >= parts[-2].nnz:
                parts.append(parts.pop() + parts.pop())
            span += [start.min(), start.max()]
    account = tally.close(regions, str(source))
    said = [str(source), *filter(None, [calendar.note])]
    if calendar.dated:
        first, last = (np.datetime64(int(moment), "s") for moment in (min(span), max(span)))
        said.append(f"from {first} to {last}".replace("T", " "))
    return sum(parts[1:], parts[0]), f"Trips in {table.name}: {'; '.join(said)}; {account}"


def _slots(
    sources: Sequence[TripTable], calendars: Sequence[Calendar], asked: int | None, period: int
) -> int:
    """The slots asked for, if every table's times are fine enough to fill them."""
    resolutions = [
        min(c.resolution, period) if c.dated or period == DAY else period for c in calendars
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
                problem = "has times of day but no dates"
            else:
                problem = f"has times rounded to the {_ROUNDINGS[resolution]}"
            raise InputError(
                f"{source.table.name} {problem}, so it cannot fill {slots} slots. "
                f"Set --slots={period // resolution} or fewer."
            )
    return slots
