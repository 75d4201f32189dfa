"""A table's times, and the one decision on whether the day or the month comes first."""

import dataclasses
import datetime
from collections.abc import Sequence

import numpy as np

from graphst_jax.errors import InputError
from graphst_jax.tables import cells, columns, vocabulary
from graphst_jax.tables.table import Table
from graphst_jax.tables.time_forms import (
    DAY,
    TimeColumns,
    date_part_sql,
    date_sql,
    declared_zone,
    holds_years,
    is_dated,
    seconds_sql,
)


@dataclasses.dataclass(frozen=True)
class Time:
    """The columns that give a time.

    Attributes:
        seconds: SQL for it in seconds since 1970, NULL if unreadable. They follow the local clock
            unless there is a `zone`. A time of day with no date is on the first day of 1970.
        dated: Whether it has dates.
        ordered: Whether it is known which part of a date is the day.
        zone: If the seconds are in UTC, the time zone that the table declares.
    """

    table: Table
    columns: TimeColumns
    seconds: str
    dated: bool
    ordered: bool
    zone: datetime.tzinfo | None

    def __str__(self) -> str:
        return self.table.names(self.columns)

    def example(self, *, unreadable: bool = False) -> str:
        """A cell, for a message."""
        written = f"concat_ws(' ', {', '.join(map(self.table.text, self.columns))})"
        condition = f"{self.seconds} ISNULL" if unreadable else "true"
        found = self.table.rows(written, f"WHERE {written} <> '' AND {condition} LIMIT 1")
        return repr(found[0][0][:40] if found else "")


def read_times(
    table: Table, found: Sequence[TimeColumns], *, order_matters: bool, regular: bool = False
) -> list[Time]:
    """The times in each of `found`, all with one order of day and month.

    `order_matters` says whether taking the day for the month would change the result, and
    `regular` whether the times are known to be evenly spaced.
    """
    zones = [declared_zone(table, time[-1]) for time in found]
    order: str | None = table.options.date_order
    if order == "auto":
        order = _date_order(table, found, order_matters or any(zones), regular)
    return [
        Time(
            table,
            time,
            seconds_sql(table, time, order or "month_first"),
            is_dated(table, time),
            bool(order),
            zone,
        )
        for time, zone in zip(found, zones, strict=True)
    ]


def named_time(table: Table, names: str, flag: str) -> TimeColumns:
    """The columns that a flag names; none for `none`."""
    return (
        () if names == "none" else columns.named(table, names, flag, most=len(vocabulary.CALENDAR))
    )


def split_date(table: Table, role: frozenset[str] = frozenset()) -> TimeColumns:
    """The columns of a date that is split into year, month, day and so on, if there is one."""
    found: list[int] = []
    for names in vocabulary.CALENDAR.values():
        matching = [
            column
            for column, name in enumerate(table.columns)
            if column not in found and columns.has_word(name, names)
            if role <= columns.meanings(name) and len(columns.words(name)) <= 1 + len(role)
        ]
        if not matching:
            break
        found.append(matching[0])
    return tuple(found) if len(found) > 1 and holds_years(table, found[0]) else ()


def _date_order(
    table: Table, found: Sequence[TimeColumns], matters: bool, regular: bool
) -> str | None:
    """The order that the dates prove; None if they prove none and that does not matter."""
    written = [
        time[0]
        for time in found
        if table.is_text(time[0]) and table.mostly(time[0], cells.is_date)
        # Dates that all begin with their year need no slower look.
        if table.rows("1", f"WHERE NOT c{time[0]} GLOB '[0-9][0-9][0-9][0-9]*' LIMIT 1")
    ]
    if not written:
        return "month_first"
    dates = ", ".join(date_part_sql(table.text(column)) for column in written)
    distinct = table.selecting(f"DISTINCT unnest([{dates}]) AS written")
    texts, by_month, by_day = distinct.arrays(
        ["written", *(date_sql("written", o) for o in ("month_first", "day_first"))]
    )
    readable = {"month_first": np.isfinite(by_month), "day_first": np.isfinite(by_day)}
    both = readable["month_first"] & readable["day_first"]
    proofs = {
        order: texts[mask & ~both] for order, mask in readable.items() if (mask & ~both).any()
    }
    doubtful = texts[both & (by_month != by_day)]

    if len(proofs) == 1 or (proofs and not len(doubtful)):
        order = max(proofs, key=lambda order: len(proofs[order]))
        table.say(f"dates are read {order.replace('_', ' ')}, as {min(proofs[order])!r} shows.")
        return order
    if not len(doubtful):
        return "month_first"
    if regular and not proofs:
        moments = f"concat_ws(' ', {', '.join(map(table.text, found[0]))})"
        within_days = table.rows(f"count(DISTINCT {moments})")[0][0] > len(texts)
        order = (
            "day_first"
            if _sparsity(by_day[both], within_days) < _sparsity(by_month[both], within_days)
            else "month_first"
        )
        table.say(
            f"dates such as {min(doubtful)!r} are read {order.replace('_', ' ')}, which leaves "
            "the fewest jumps in time; --date_order overrides that."
        )
        return order
    if matters:
        raise InputError(
            f"{table.name}: {min(doubtful)!r} in {table.names(written)} can be read month first or "
            "day first. Set --date_order=month_first or --date_order=day_first."
        )
    table.say(f"{min(doubtful)!r} can be read month first or day first, so only clocks are used.")
    return None


def _sparsity(dates: np.ndarray, within_days: bool) -> float:
    """How many steps would fit between the first date and the last."""
    gaps = np.diff(np.unique(dates))
    return float(gaps.sum() / (DAY if within_days or not len(gaps) else np.median(gaps)))
