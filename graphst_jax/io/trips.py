"""Trip tables, counted between regions and time slots."""

import dataclasses
from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy import sparse

from graphst_jax.city.city import check_size
from graphst_jax.city.config import DEFAULT_SLOTS
from graphst_jax.errors import InputError
from graphst_jax.io.options import ReadOptions
from graphst_jax.io.places import Place, find_place
from graphst_jax.io.regions import Regions, RegionTable
from graphst_jax.io.tables import Table
from graphst_jax.io.tally import Tally, find_count
from graphst_jax.io.times import DAY, Time, find_times

_FIRST_MONDAY = 4 * DAY  # 1970 began on a Thursday
_ROUNDINGS = {DAY: "day", 3600: "hour", 900: "quarter hour"}


@dataclasses.dataclass(frozen=True)
class TripTable:
    """Which columns of a table say what about a trip."""

    table: Table
    origin: Place
    destination: Place
    start: Time | None
    end: Time | None
    count: int | None

    @classmethod
    def understand(cls, table: Table, boundaries: RegionTable | None, options: ReadOptions) -> Self:
        origin = find_place(table, "origin", options.trip_origin, "trip_origin", boundaries)
        destination = find_place(
            table, "destination", options.trip_destination, "trip_destination", boundaries
        )
        start, end = find_times(table, options)
        count = find_count(table, options.trip_count, "trip_count")
        return cls(table, origin, destination, start, end, count)

    def __str__(self) -> str:
        parts = [f"origin {self.origin}", f"destination {self.destination}"]
        for role, time in (("start", self.start), ("end", self.end)):
            parts.append(f"{role} {self.table.names(time.columns)}" if time else f"no {role} time")
        if self.count is not None:
            parts.append(f"count {self.table.names([self.count])}")
        return "; ".join(parts)


def count_trips(
    sources: Sequence[TripTable], regions: Regions, options: ReadOptions
) -> tuple[sparse.csr_array, list[str]]:
    """The trips as `City.flows`, and notes."""
    period = DAY * (7 if options.period == "week" else 1)
    slots = _slots(sources, options.slots, period)
    check_size(len(regions.ids), slots)

    def node(region: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        return region * slots + ((seconds - _FIRST_MONDAY) % period * slots // period).astype(int)

    flows = sparse.csr_array((len(regions.ids) * slots,) * 2)
    notes = []
    for source in sources:
        table, places = source.table, (source.origin, source.destination)
        tally = Tally(table, places, source.count)
        times = [time.seconds if time else "0::DOUBLE" for time in (source.start, source.end)]
        select = [tally.count_sql, *times, *source.origin.select(), *source.destination.select()]
        for counts, start, end, *values in table.batches(select):
            split = len(source.origin.columns)
            origin = source.origin.locate(values[:split], regions)
            destination = source.destination.locate(values[split:], regions)
            end = _dated_like(start, end) if source.end else start
            faults = {
                "with no readable time": ~np.isfinite(start + end),
                "that end before they start": end < start,
            }
            kept = tally.keep([origin, destination], counts, faults)
            ends = node(origin[kept], start[kept]), node(destination[kept], end[kept])
            flows += sparse.csr_array((counts[kept], ends), flows.shape)
        notes.append(f"Trips in {table.name}: {source}; {tally.close(regions, str(source))}")
    return flows, notes


def _dated_like(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Places an end that is only a time of day within the 24 hours after its start."""
    return np.where((end >= 0) & (end <= DAY), start + (end - start) % DAY, end)


def _slots(sources: Sequence[TripTable], asked: int | None, period: int) -> int:
    """The slots asked for, if every table's times are fine enough to fill them."""
    if asked == 1:
        return 1
    resolutions = [_resolution(source, period) for source in sources]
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


def _resolution(source: TripTable, period: int) -> int:
    """The seconds to which a table's times are rounded; `period` if they say nothing about it."""
    if source.start is None:
        return period
    # An early exit: the first unrounded time settles it.
    for rounding in _ROUNDINGS:
        if not source.table.rows("1", f"WHERE ({source.start.seconds}) % {rounding} <> 0 LIMIT 1"):
            break
    else:
        rounding = 1
    dated = period == DAY or source.table.rows(
        "1", f"WHERE ({source.start.seconds}) > {DAY} LIMIT 1"
    )
    return rounding if dated else period
