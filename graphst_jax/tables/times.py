"""When a trip starts or ends, as local clock time."""

import dataclasses
import datetime
import re
from typing import Literal

from graphst_jax.errors import InputError
from graphst_jax.tables import columns
from graphst_jax.tables.options import ReadOptions
from graphst_jax.tables.table import Table

DAY = 86_400
_NAMED_MONTH = ["%d-%b-%y", "%d-%b-%Y", "%d-%B-%Y", "%b-%d-%Y", "%B-%d-%Y", "%Y-%b-%d"]
_DATE_FORMATS = {
    "month_first": ["%m-%d-%y", "%m-%d-%Y", "%Y-%m-%d", "%Y%m%d", *_NAMED_MONTH],
    "day_first": ["%d-%m-%y", "%d-%m-%Y", "%Y-%m-%d", "%Y%m%d", *_NAMED_MONTH],
}
_WHOLE_FORMATS = {
    order: ["%Y-%m-%d %H:%M:%S", f"{date} %I:%M:%S %p", f"{date} %H:%M:%S", f"{date} %H:%M"]
    for order, date in (("month_first", "%m/%d/%Y"), ("day_first", "%d/%m/%Y"))
}
_CLOCK_FORMATS = ["%H:%M:%S", "%H:%M", "%I:%M:%S%p", "%I:%M%p"]
_CLOCK = r"\d{1,2}:\d\d(:\d\d)?([.,]\d+)?\s*([AaPp]\.?\s?[Mm])?"


@dataclasses.dataclass(frozen=True)
class Time:
    """The columns that give a time, and SQL for it in seconds since 1970; NULL if unreadable.

    A time of day with no date is on the first day of 1970. The seconds follow the local clock,
    unless there is a `zone`: they are then in UTC, and it is the one that the table declares.
    """

    columns: tuple[int, ...]
    seconds: str
    dated: bool
    zone: datetime.tzinfo | Literal["unix"] | None


def find_times(table: Table, options: ReadOptions) -> tuple[Time | None, Time | None]:
    """When a table's trips start and end, if it says. One of the two alone is the start."""
    if options.trip_start == "none":
        return None, None
    start = _find(table, "origin", options.trip_start, "trip_start")
    end = _find(table, "destination", options.trip_end, "trip_end")
    if len(start) == len(end) == 2 and start[0] == end[0]:
        end = end[1:]  # one date serves both, and the trip may pass midnight
    found = [time for time in (start, end) if time]
    if not found and (stamps := _timestamp_columns(table)):
        raise table.error(
            f"cannot tell which times are in {table.names(stamps)}. Set --trip_start and "
            "--trip_end, or --trip_start=none to leave time out."
        )
    times = _parsed(table, found, options.date_order, matters=options.period == "week")
    first, second, *_ = *times, None, None
    return first, second


def find_event_time(table: Table, chosen: str | None, date_order: str) -> Time:
    """The date of an event, such as a crime, with its time of day if there is one."""
    if chosen is not None:
        found = columns.named(table, chosen, "point_time", most=2)
    elif not (found := _columns(table, set(), "point_time")):
        every = range(len(table.columns))
        firsts = (table.sample(c).rows(f"c{c}", "LIMIT 1") for c in every)
        dated = [
            column
            for column, first in zip(every, firsts, strict=True)
            if first and looks_dated(first[0][0], table.types[column]) and has_date(table, column)
        ]
        columns.only(table, dated, "the time", "point_time")
        found = tuple(dated)
    if not found or not has_date(table, found[0]):
        raise table.error("found no date of the incidents. Name it with --point_time.")
    return _parsed(table, [found], date_order, matters=True)[0]


def _parsed(table: Table, found: list[tuple[int, ...]], order: str, *, matters: bool) -> list[Time]:
    """`matters` says whether taking the day for the month would change the result."""
    if order == "auto":
        order = _date_order(table, [time[0] for time in found], matters)
    return [
        Time(time, _seconds(table, time, order), has_date(table, time[0]), _zone(table, time[-1]))
        for time in found
    ]


def looks_dated(cell: object, kind: str) -> bool:
    """Whether a cell of DuckDB type `kind` is a date, a month or a time of day."""
    written = (
        r"\d{1,4}[-/.]\w+[-/.]\d{2,4}\b.*|\d{4}-\d\d|\d\d?:\d\d.*|.*\b[A-Za-z]{3,9}\b.* \d{4}\b.*"
    )
    is_grouped = re.fullmatch(r"\d{1,3}(\.\d{3})+(,\d+)?", str(cell).strip())
    is_written = re.fullmatch(written, str(cell).strip()) and not is_grouped
    return kind.startswith(("TIME", "DATE")) or bool(is_written)


def precise_seconds(table: Table, found: tuple[int, ...], order: str) -> str:
    """SQL for a time to a fraction of a second. A month such as 2024-03 is its first day."""
    seconds, text = _seconds(table, found, order), table.text(found[-1])
    if table.types[found[-1]].startswith("TIMESTAMP") and len(found) == 1:
        return seconds
    fraction = rf"try_cast('0.' || regexp_extract({text}, ':\d\d:\d\d[.,](\d+)', 1) AS DOUBLE)"
    month = f"epoch(try_strptime({text}, ['%Y-%m', '%Y/%m', '%m/%Y', '%b %Y', '%B %Y']))"
    return f"coalesce({seconds} + coalesce({fraction}, 0), {month})"


def _find(table: Table, end: str, chosen: str | None, flag: str) -> tuple[int, ...]:
    """The time columns of a trip's `end`, "origin" or "destination"."""
    if chosen is not None:
        return () if chosen == "none" else columns.named(table, chosen, flag, most=2)
    found = _columns(table, {end}, flag)
    if end == "origin" and not found:
        found = _columns(table, set(), flag)
    if found:
        return found
    # A bare `start` or `end` could be a place, so its values decide.
    stamps = [c for c in _timestamp_columns(table) if end in columns.meanings(table.columns[c])]
    return tuple(stamps) if len(stamps) == 1 else ()


def _zone(table: Table, column: int) -> datetime.tzinfo | Literal["unix"] | None:
    """Text with any offset but zero is in local time already."""
    if table.types[column] == "TIMESTAMP WITH TIME ZONE":
        return table.zones.get(table.columns[column], datetime.UTC)
    if table.sample(column).rows(f"median({table.number(column)}) > 1e8") == [(True,)]:
        return "unix"
    if table.types[column] != "VARCHAR":
        return None
    text = table.text(column)
    in_utc = rf"regexp_matches({text}, ':\d\d(\.\d+)?\s?(Z|UTC|GMT|\+00(:?00)?)$')"
    local = table.rows("1", f"WHERE contains({text}, ':') AND NOT {in_utc} LIMIT 1")
    return datetime.UTC if not local and table.rows("1", f"WHERE {in_utc} LIMIT 1") else None


def _timestamp_columns(table: Table) -> list[int]:
    """The columns whose first values look like dates with times, whatever they are called."""
    dated_clock = rf".*\d[T\s]{_CLOCK}.*"
    return [
        column
        for column in range(len(table.columns))
        if (True,)
        in table.rows(f"regexp_full_match({table.text(column)}, '{dated_clock}')", "LIMIT 20")
    ]


def _columns(table: Table, end: set[str], flag: str) -> tuple[int, ...]:
    """A date and a time column, or the one that holds both."""
    clocks = columns.find(table, end | {"time"}, {"date"}, strict=not end)
    clocks = [c for c in clocks if not _may_be_duration(table, c)]
    # `hour` and the like are often derived from a full timestamp that is there too.
    clocks = [c for c in clocks if "hour" not in columns.words(table.columns[c])] or clocks
    clock = columns.only(table, clocks, "the time", flag)
    if clock is not None and has_date(table, clock):
        return (clock,)
    dates = columns.find(table, end | {"date"}, strict=not end)
    if clock is not None and not dates:
        dates = columns.find(table, {"date"}, strict=True)
    date = columns.only(table, [c for c in dates if has_date(table, c)], "the date", flag)
    return tuple(column for column in (date, clock) if column is not None)


def _may_be_duration(table: Table, column: int) -> bool:
    """`trip_time` as a number is how long the trip took."""
    ((median,),) = table.sample(column).rows(f"median({table.number(column)})")
    return columns.words(table.columns[column]) == ["trip", "time"] and 0 < (median or 0) < 1e8


def has_date(table: Table, column: int) -> bool:
    """Whether the first values say more than a time of day."""
    clock_only = rf"regexp_full_match({table.text(column)}, '{_CLOCK}\.?|\d{{1,2}}([.,]\d+)?')"
    return (False,) in table.sample(column).rows(clock_only, "LIMIT 100")


def _date_order(table: Table, dated: list[int], matters: bool) -> str:
    """The reading that makes sense of more dates."""
    written = [
        column
        for column in dated
        if table.types[column] == "VARCHAR"
        # Dates that all begin with their year need no slower look.
        and table.rows("1", f"WHERE NOT c{column} GLOB '[0-9][0-9][0-9][0-9]*' LIMIT 1")
    ]
    if not written:
        return "month_first"
    month, day = (_date("written", order) for order in _DATE_FORMATS)
    dates = " UNION ".join(
        f"SELECT DISTINCT {_before_clock(table.text(column))} AS written FROM {table.view}"
        for column in written
    )
    ((by_month, by_day, differing),) = table.query(
        f"SELECT count({month}), count({day}), count_if({month} <> {day}) FROM ({dates})"
    )
    if by_month == by_day and differing and matters:
        raise InputError(
            f"{table.name}: the dates in {table.names(written)} can be read month first or day "
            "first. Set --date_order=month_first or --date_order=day_first."
        )
    return "day_first" if by_day > by_month else "month_first"


def _seconds(table: Table, found: tuple[int, ...], order: str) -> str:
    if len(found) == 1 and table.types[found[0]].startswith(("TIMESTAMP", "DATE")):
        return f"epoch(c{found[0]}::TIMESTAMP)"
    dated, timed = table.text(found[0]), table.text(found[-1])
    number = table.number(found[-1])
    hour = f"CASE WHEN {number} BETWEEN 0 AND 24 THEN {number} * 3600 END"
    clock = f"CASE WHEN contains({timed}, ':') THEN {_clock(timed)} ELSE {hour} END"
    date = f"epoch({_date(dated, order)})"
    if len(found) == 2:
        return f"({date} + {clock})"
    if table.types[found[-1]] == "TIME":
        return f"epoch(c{found[-1]})"
    # Unix time is in seconds, or in thousandths, millionths or billionths of one.
    unix = f"{number} / pow(1000, floor((log10({number}) - 8) / 3))"
    # The forms that portals export are parsed whole, many times faster than in parts.
    whole = f"try_strptime({timed}, {_WHOLE_FORMATS[order]})"
    return rf"""CASE
        WHEN year({whole}) > 1000 THEN epoch({whole})
        WHEN {number} BETWEEN 1e8 AND 1e19 THEN {unix}
        WHEN regexp_matches({timed}, '^\d\d?:') OR {number} <= 24 THEN {clock}
        WHEN contains({timed}, ':') THEN {date} + {clock}
        ELSE {date} END"""


def _before_clock(text: str) -> str:
    return rf"regexp_replace({text}, '[T\s]\d\d?:.*', '')"


def _date(text: str, order: str) -> str:
    dashed = rf"trim(regexp_replace({_before_clock(text)}, '[-./,\s]+', '-', 'g'), '-')"
    parsed = f"try_strptime({dashed}, {_DATE_FORMATS[order]})"
    # %Y takes two digits too, which would read 25-03-24 as a date in the year 25.
    return f"CASE WHEN year({parsed}) > 1000 THEN {parsed} END"


def _clock(text: str) -> str:
    """Seconds since midnight. An offset from UTC is ignored: the rush hour is local."""
    plain = rf"regexp_replace(upper(regexp_extract({text}, '{_CLOCK}')), '[.,]\d*|\s', '', 'g')"
    return f"epoch(try_strptime({plain}, {_CLOCK_FORMATS})::TIME)"
