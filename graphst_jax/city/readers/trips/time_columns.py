"""Which columns say when a trip starts and ends, or when an event happened."""

from graphst_jax.city.readers.options import ReadOptions
from graphst_jax.city.readers.trips.durations import is_duration
from graphst_jax.tables import cells, columns
from graphst_jax.tables.numbers import holds_numbers
from graphst_jax.tables.table import Table
from graphst_jax.tables.time_forms import TimeColumns, is_dated
from graphst_jax.tables.times import Time, named_time, read_times, split_date


def find_trip_times(table: Table, options: ReadOptions) -> tuple[Time | None, Time | None]:
    """When a table's trips start and end, if it says. One of the two alone is the start."""
    if options.trip_start == "none":
        return None, None
    start = _time_of(table, "origin", options.trip_start, "trip_start")
    end = _time_of(table, "destination", options.trip_end, "trip_end")
    if len(start) == len(end) == 2 and start[0] == end[0]:
        end = end[1:]  # one date serves both, and the trip may pass midnight
    found = [time for time in (start, end) if time]
    if not found and (stamps := _clock_columns(table)):
        raise table.error(
            f"cannot tell which times are in {table.names(stamps)}, such as "
            f"{table.first_cells(stamps[0])[0]!r}. Set --trip_start and --trip_end, or "
            "--trip_start=none to leave time out."
        )
    first, second, *_ = (
        *read_times(table, found, order_matters=options.period == "week"),
        None,
        None,
    )
    return first, second


def find_event_time(table: Table, chosen: str | None) -> Time:
    """The date of an event, such as a crime, with its time of day if there is one."""
    if chosen is not None:
        found = named_time(table, chosen, "point_time")
    elif not (found := _called_a_time(table, frozenset(), "point_time")):
        dated = [column for column in table.every_column if table.mostly(column, cells.is_date)]
        columns.only(table, dated, "the time", "point_time")
        found = tuple(dated)
    if not found or not is_dated(table, found):
        raise table.error("found no date of the incidents. Name it with --point_time.")
    return read_times(table, [found], order_matters=True)[0]


def _time_of(table: Table, end: str, chosen: str | None, flag: str) -> TimeColumns:
    """The time columns of a trip's `end`, "origin" or "destination"."""
    if chosen is not None:
        return named_time(table, chosen, flag)
    if found := _called_a_time(table, frozenset([end]), flag):
        return found
    # A bare `start` or `end` could be a place, so its values decide.
    stamps = [c for c in _clock_columns(table) if end in columns.meanings(table.columns[c])]
    if len(stamps) == 1:
        return _with_date(table, stamps[0], frozenset([end]), flag)
    return _called_a_time(table, frozenset(), flag) if end == "origin" else ()


def _clock_columns(table: Table) -> list[int]:
    """The columns whose first values have a time of day, whatever they are called."""
    return [
        column
        for column, name in enumerate(table.columns)
        if table.mostly(column, cells.has_clock) and not is_duration(name)
    ]


def _called_a_time(table: Table, role: frozenset[str], flag: str) -> TimeColumns:
    clocks = columns.find(table, role | {"time"}, {"date"}, strict=not role)
    # `trip_time` as a number is how long the trip took.
    clocks = [
        c
        for c in clocks
        if not (
            is_duration(table.columns[c]) and holds_numbers(table, c) and not is_dated(table, (c,))
        )
    ]
    # `hour` and the like are often derived from a full timestamp that is there too.
    clocks = [c for c in clocks if "hour" not in columns.words(table.columns[c])] or clocks
    return _with_date(table, columns.only(table, clocks, "the time", flag), role, flag)


def _with_date(table: Table, clock: int | None, role: frozenset[str], flag: str) -> TimeColumns:
    """`clock` and the columns of its date, as far as the table has them."""
    if clock is not None and is_dated(table, (clock,)):
        return (clock,)
    for own_role in [role] if clock is None else [role, frozenset()]:
        dates = columns.find(table, own_role | {"date"}, strict=not own_role)
        date = columns.only(table, [c for c in dates if is_dated(table, (c,))], "the date", flag)
        if date is not None:
            return (date,) if clock is None else (date, clock)
        if len(parts := split_date(table, own_role)) >= 3:
            return parts if clock is None or clock in parts else (*parts[:3], clock)
    return () if clock is None else (clock,)
