"""Which columns of a series give its time, and which others only count along with it."""

import numpy as np

from graphst_jax.tables import cells, columns, vocabulary
from graphst_jax.tables.numbers import number_sql
from graphst_jax.tables.table import Table
from graphst_jax.tables.time_forms import DAY, HOUR, TimeColumns, holds_years, is_dated
from graphst_jax.tables.times import named_time, split_date

_COUNTERS = {
    *("step", "steps", "timestep", "tick", "t", "period", "frame", "serial"),
    *("week", "month", "year", "minute", "second"),
}
_FEWEST_TICKS = 12
_LEADING_COLUMNS, _SAMPLE_ROWS = 8, 2000


def find_time_columns(table: Table, chosen: str | None, episode: int | None) -> TimeColumns:
    if chosen is not None:
        return named_time(table, chosen, "time_column")
    others = [column for column in table.every_column if column != episode]
    dates = [c for c in others if table.mostly(c, cells.is_date)]
    clocks = [c for c in others if c not in dates and table.mostly(c, cells.has_clock)]
    named = [c for c in others if c not in (*dates, *clocks) and _is_called_a_time(table, c)]
    dates += [c for c in named if is_dated(table, (c,))]
    if not dates and (parts := split_date(table) or _unnamed_date(table)):
        return (*parts, *clocks[:1]) if len(parts) == 3 else parts
    if not dates:
        time = columns.only(table, clocks or named, "the time", "time_column")
        return () if time is None else (time,)

    # A bare date may stand beside a full timestamp.
    stamps = [c for c in dates if table.mostly(c, cells.has_clock) and _has_times_of_day(table, c)]
    date = columns.only(table, stamps or dates, "the time", "time_column")
    assert date is not None
    if stamps or not (
        clock := clocks or _hour_and_minute(table, [c for c in named if c not in dates])
    ):
        return (date,)
    columns.only(table, clocks, "the time of day", "time_column")
    return (date, *clock)


def _has_times_of_day(table: Table, column: int) -> bool:
    return bool(
        table.rows(
            "1", f"WHERE NOT regexp_matches({table.text(column)}, '[ T]00?:00(:00)?$') LIMIT 1"
        )
    )


def _hour_and_minute(table: Table, named: list[int]) -> list[int]:
    """The numbers that give the time of day beside a date."""

    def called(unit: str) -> list[int]:
        return [
            c
            for c, name in enumerate(table.columns)
            if " ".join(columns.words(name)) in vocabulary.CALENDAR[unit].split()
        ]

    if hours := called("hour")[:1]:
        return hours + called("minute")[:1]
    return [c for c in named if "time" in columns.meanings(table.columns[c])][:1]


def _is_called_a_time(table: Table, column: int) -> bool:
    meanings, known = columns.meanings(table.columns[column]), {"time", "date"} | _COUNTERS
    if not (meanings & known and meanings <= known | {"id", "s", "ms", "unix", "epoch"}):
        return False
    if len(table.columns[column]) > 2 or not table.columns[column].isascii():
        return True
    # T or AT may well be a node. As a time, its values are evenly spaced.
    (values,) = table.arrays([number_sql(table, column)])
    gaps = np.diff(np.unique(values))
    even = len(gaps) and np.mean(np.isclose(gaps, np.median(gaps))) > 0.9
    return bool(even and np.mean(np.abs(np.diff(values)) <= 1.01 * np.median(gaps)) > 0.9)


def _unnamed_date(table: Table) -> TimeColumns:
    """Leading columns that count like a year, a month and a day, whatever they are called."""
    leading = table.every_column[:_LEADING_COLUMNS]
    if (year := next((c for c in leading if holds_years(table, c)), None)) is None:
        return ()
    found, top = [], table.where("true", _SAMPLE_ROWS)
    for column, most in zip(leading[year:], (2200, 12, 31, 24, 59), strict=False):
        (values,) = top.arrays([f"try_cast(c{column} AS DOUBLE)"])
        if not (values.max() <= most and _ticks(values) is not None):
            break
        found.append((column, _ticks(values) or 0))
    is_date = len(found) > 1 and max(ticks for _, ticks in found) >= _FEWEST_TICKS
    return tuple(column for column, _ in found) if is_date else ()


def _ticks(values: np.ndarray) -> int | None:
    """How often whole numbers advance by one fixed step; None unless all else is a fresh start."""
    changes = np.diff(values)
    rises = changes[changes > 0]
    restarts = values[1:][changes < 0]
    if not np.array_equal(values, np.round(values)) or (restarts != values.min()).any():
        return None
    return len(rises) if np.all(rises == rises[:1]) and len(restarts) <= len(rises) / 3 else None


def counting_columns(values: np.ndarray, seconds: np.ndarray | None) -> np.ndarray:
    """The mask of the (rows, columns) `values` that number the rows or repeat the calendar."""
    found = np.zeros(values.shape[1], bool)
    top = values[:_SAMPLE_ROWS]
    is_whole = (top == np.round(top)).all(axis=0)
    few_changes = (np.abs(np.diff(top, axis=0)) > 1).mean(axis=0) < 0.3 if len(top) > 1 else False
    fields = [] if seconds is None else _calendar(seconds)
    for column in np.flatnonzero(is_whole & few_changes):
        own = values[:, column]
        numbers_rows = (_ticks(own) or 0) >= 2 * _FEWEST_TICKS and np.diff(own).max() == 1
        found[column] = (numbers_rows and np.diff(own).all()) or any(
            follows(own, field) for field in fields
        )
    return found


def follows(values: np.ndarray, field: np.ndarray) -> bool:
    """Whether a column is one of the calendar's fields, or a code for it such as `is_weekend`."""
    if len(values) < _FEWEST_TICKS:
        return False
    if np.array_equal(values, field):
        return bool(field.any())
    levels, first, index = np.unique(field, return_index=True, return_inverse=True)
    recurs = np.count_nonzero(np.diff(field)) >= 2 * len(levels)
    return bool(
        recurs and len(set(values[first])) > 1 and np.array_equal(values[first][index], values)
    )


def _calendar(seconds: np.ndarray) -> list[np.ndarray]:
    days = np.nan_to_num(seconds // DAY).astype(int)
    dates = days.astype("datetime64[D]")
    years, months = dates.astype("datetime64[Y]"), dates.astype("datetime64[M]")
    return [
        years.astype(int) + 1970,
        months.astype(int) % 12 + 1,
        (dates - months).astype(int) + 1,
        (dates - years).astype(int) + 1,
        (days + 3) % 7,
        seconds % DAY // HOUR,
        seconds % HOUR // 60,
    ]


def repeats_calendar(texts: np.ndarray, seconds: np.ndarray) -> bool:
    """Whether a column of words, such as the names of weekdays, follows from the time."""
    codes = np.unique(texts, return_inverse=True)[1]
    return any(follows(codes, field) for field in _calendar(seconds)[:5])
