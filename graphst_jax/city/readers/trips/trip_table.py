"""Which columns of a table say what about a trip."""

import dataclasses
from collections.abc import Sequence
from typing import Self

from graphst_jax.city.readers.counts import Count, find_count, without_totals
from graphst_jax.city.readers.options import ReadOptions
from graphst_jax.city.readers.places.finding import (
    Ground,
    find_place,
    point_places,
    read_stations,
    zone_places,
)
from graphst_jax.city.readers.places.place import Place
from graphst_jax.city.readers.trips.durations import Duration, find_duration
from graphst_jax.city.readers.trips.matrix import as_pairs
from graphst_jax.city.readers.trips.time_columns import find_trip_times
from graphst_jax.tables import columns
from graphst_jax.tables.table import Table
from graphst_jax.tables.time_forms import DAY, HOUR
from graphst_jax.tables.times import Time


@dataclasses.dataclass(frozen=True)
class TripTable:
    table: Table
    origin: Place
    destination: Place
    start: Time | None
    end: Time | None
    duration: Duration | None
    count: Count

    @classmethod
    def understand(cls, table: Table, on: Ground, options: ReadOptions) -> Self:
        if pairs := as_pairs(table, options.trip_origin):
            table, options = pairs, options.replace(trip_origin=None)
        places = [
            find_place(table, "origin", options.trip_origin, "trip_origin", on),
            find_place(table, "destination", options.trip_destination, "trip_destination", on),
        ]
        start, end = find_trip_times(table, options)
        duration = None
        if start and (options.trip_duration or not (end or options.trip_end)):
            end, duration = None, find_duration(table, start.columns, options)

        taken = [*(end.columns if end else ()), *([duration.column] if duration else ())]
        keys, single = start.columns if start else (), _holds_single_trips(table, start)
        count = find_count(
            table, options.trip_count, "trip_count", places, keys, taken, single=single
        )
        if all(place.has_ids for place in places):
            kept = without_totals(table, count, [place.columns[0] for place in places])
            if kept is not table:
                table, places = kept, [dataclasses.replace(place, table=kept) for place in places]
        return cls(table, places[0], places[1], start, end, duration, count)

    def __str__(self) -> str:
        start = f"start {self.start}" if self.start else "no start time"
        end = f"end {self.end}" if self.end else "no end time"
        if self.duration:
            end = f"duration {self.duration.description}"
        return (
            f"origin {self.origin}; destination {self.destination}; {start}; {end}; "
            f"{self.count.description}"
        )

    @property
    def times(self) -> list[Time]:
        return [time for time in (self.start, self.end) if time]

    @property
    def start_sql(self) -> str:
        return self.start.seconds if self.start else "0::DOUBLE"

    @property
    def end_sql(self) -> str:
        """A trip with no end ends as it starts, and one with only a clock within 24 hours."""
        if self.end is None:
            return (
                f"({self.start_sql} + {self.duration.seconds})" if self.duration else self.start_sql
            )
        if self.end.dated:
            return self.end.seconds
        return (
            f"({self.start_sql} + (({self.end.seconds} - {self.start_sql}) % {DAY} + {DAY}) % "
            f"{DAY})"
        )


def understand_trips(tables: Sequence[Table], on: Ground, options: ReadOptions) -> list[TripTable]:
    """A table of stations among `tables`, as in Divvy's archives, places the trips beside it."""
    listings = [table for table in tables if len(tables) > 1 and _lists_stations(table)]
    if len(listings) == len(tables):
        listings = []
    for table in listings:
        if (
            on.takes_points
            and on.stations is None
            and not all(
                point_places(t, "origin", "trip_origin") for t in tables if t not in listings
            )
        ):
            on = on._replace(stations=read_stations(table, on.boundaries))
            table.say("it lists stations, and is used to place the trips.")
        else:
            table.say("it lists stations, not trips, and is left out.")
    return [TripTable.understand(table, on, options) for table in tables if table not in listings]


def _lists_stations(table: Table) -> bool:
    has_origin = point_places(table, "origin", "trip_origin") or zone_places(
        table, "origin", "trip_origin"
    )
    return not has_origin and bool(point_places(table, None, "stations"))


def _holds_single_trips(table: Table, start: Time | None) -> bool:
    """Whether its trips have ids, or times finer than a table of counts would."""
    if any(columns.words(name) in (["trip", "id"], ["ride", "id"]) for name in table.columns):
        return True
    return bool(
        start
        and table.sample(start.columns[-1]).rows(
            "1", f"WHERE {start.seconds} % {HOUR} <> 0 LIMIT 1"
        )
    )
