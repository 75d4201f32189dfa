"""The order of a series' rows, and where one does not follow from the row before."""

import dataclasses
import functools
from typing import Self

import numpy as np

from graphst_jax.errors import InputError
from graphst_jax.tables import columns, times
from graphst_jax.tables.table import Table

_BREAK = 1.5  # usual steps; months differ by less
_MOST_BAD = 0.05
_COUNTERS = {
    "step",
    "steps",
    "timestep",
    "tick",
    "t",
    "week",
    "month",
    "year",
    "minute",
    "second",
    "period",
    "frame",
    "serial",
}


@dataclasses.dataclass(frozen=True)
class Timeline:
    """The table's `rows` in order, and each one's episode and time.

    `clocked` says whether the times are seconds on a calendar, and `episodic` whether the table
    names its episodes.
    """

    name: str
    rows: np.ndarray
    episodes: np.ndarray
    times: np.ndarray
    clocked: bool
    episodic: bool
    notes: tuple[str, ...]

    @functools.cached_property
    def gaps(self) -> np.ndarray:
        """The time since the row before; infinite at an episode's first."""
        new = np.diff(self.episodes, prepend=-1) != 0
        return np.where(new, np.inf, np.diff(self.times, prepend=0))

    @property
    def step(self) -> float:
        within = self.gaps[np.isfinite(self.gaps) & (self.gaps > 0)]
        return float(np.quantile(within, 0.5, method="lower")) if len(within) else 1.0

    @property
    def starts(self) -> np.ndarray:
        return (self.gaps > _BREAK * self.step) | (self.gaps < self.step / _BREAK)

    @property
    def phase(self) -> np.ndarray:
        """The time of day if there is one, and else the step within a named episode."""
        if self.clocked and self.step < times.DAY / _BREAK:
            return np.floor(self.times % times.DAY / self.step + 0.25).astype(int)
        first = self.times[np.searchsorted(self.episodes, self.episodes)]
        return np.round((self.times - first) / self.step).astype(int) * self.episodic

    def without_repeats(self, values: np.ndarray) -> Self:
        """Keeps one of several equal rows. Unequal ones, as when clocks go back, all go."""
        again = np.flatnonzero(self.gaps == 0)
        here, before = values[self.rows[again]], values[self.rows[again - 1]]
        unequal = again[~np.isclose(here, before, rtol=0, atol=0, equal_nan=True).all(axis=1)]
        moment = np.cumsum(self.gaps != 0)
        clashing = np.isin(moment, moment[unequal])
        if clashing.sum() > max(2, _MOST_BAD * len(moment)):
            raise InputError(
                f"{self.name}: {clashing.sum():,} rows share their time with a different row. A "
                "series has one row per step: add an `episode` column if time restarts, give each "
                "node its own column, or set --time_column=none to take the rows as they come."
            )
        kept = ~clashing & (self.gaps != 0)
        notes = [f"Dropped {np.sum(~kept):,} rows whose time is repeated."] * (not kept.all())
        result = dataclasses.replace(
            self, rows=self.rows[kept], episodes=self.episodes[kept], times=self.times[kept]
        )
        if breaks := np.sum(result.starts & np.isfinite(result.gaps)):
            notes.append(f"Time jumps {breaks:,} times; no step pairs across a jump.")
        return dataclasses.replace(result, notes=(*self.notes, *notes))


def find_time_columns(table: Table, chosen: str | None, episode: int | None) -> tuple[int, ...]:
    """One column, a date and a clock, or none."""
    if chosen is not None:
        return () if chosen == "none" else columns.named(table, chosen, "time_column", most=2)
    (top, *_) = table.rows("*", "LIMIT 1")
    dated = [
        column
        for column, cell in enumerate(top)
        if column != episode and times.looks_dated(cell, table.types[column])
    ]
    named = [
        column
        for column, name in enumerate(table.columns)
        if column != episode and _names_time(table, column, columns.meanings(name))
    ]
    found = sorted({*dated, *named})
    if len(found) == 2 and found == dated:
        clocks = [column for column in found if not times.has_date(table, column)]
        if len(clocks) == 1:
            return (*(column for column in found if column not in clocks), *clocks)
    if len(found) == 2 and len(dated) == 1:  # a date and its hour
        (other,) = set(found) - set(dated)
        if "hour" in columns.words(table.columns[other]):
            return (dated[0], other)
    time = columns.only(table, found, "the time", "time_column")
    return () if time is None else (time,)


def _names_time(table: Table, column: int, meanings: frozenset[str]) -> bool:
    known = {"time", "date"} | _COUNTERS
    if not (meanings & known and meanings <= known | {"id", "s", "ms"}):
        return False
    if len(table.columns[column]) > 2:
        return True
    # T or AT may well be a node. As a time, its values are evenly spaced.
    (values,) = table.arrays([table.number(column)])
    gaps = np.diff(np.unique(values))
    even = len(gaps) and np.mean(np.isclose(gaps, np.median(gaps))) > 0.9
    return bool(even and np.mean(np.abs(np.diff(values)) <= 1.01 * np.median(gaps)) > 0.9)


def read_timeline(
    table: Table, time: tuple[int, ...], episode: int | None, date_order: str
) -> Timeline:
    episodes = _episodes(table, episode)
    notes = [f"Episodes are in {table.names([episode])}."] if episode is not None else []
    if not time:
        rows = np.argsort(episodes, stable=True)
        # A name that comes back after others starts an episode again, unless they take turns.
        steps = rows if 2 * np.sum(np.diff(rows) == 1) > len(rows) - 1 else np.arange(len(rows))
        return Timeline(
            table.name,
            rows,
            episodes[rows],
            steps.astype(float),
            False,
            episode is not None,
            tuple(notes),
        )

    notes.append(f"Time is in {table.names(time)}.")
    readings = []
    for moments, clocked in _readings(table, time, date_order):
        rows = np.lexsort([moments, episodes])
        rows = rows[np.isfinite(moments[rows])]
        lost = len(moments) - len(rows)
        dropped = [f"Dropped {lost:,} rows with no readable time."] * bool(lost)
        readings.append(
            Timeline(
                table.name,
                rows,
                episodes[rows],
                moments[rows],
                clocked,
                episode is not None,
                (*notes, *dropped),
            )
        )
    # 03/04/2024 is read whichever way leaves fewer rows unread, and then fewer jumps.
    best = min(readings, key=lambda line: (-len(line.rows), line.starts.sum()))
    if len(episodes) - len(best.rows) > max(1, _MOST_BAD * len(episodes)):
        unread = np.setdiff1d(np.arange(len(episodes)), best.rows)
        ((cell,),) = table.rows(table.text(time[0]), f"LIMIT 1 OFFSET {unread[0]}")
        raise InputError(
            f"{table.name}: {len(unread):,} rows have no readable time in {table.names(time)}, "
            f"such as {cell or ''!r}. Write times like 2024-03-25 08:15, or set --time_column."
        )
    return best


def _episodes(table: Table, column: int | None) -> np.ndarray:
    """Each row's episode, numbered in order of appearance."""
    if column is None:
        return np.zeros(table.rows("count(*)")[0][0], int)
    (names,) = table.arrays([f"coalesce({table.text(column)}, '')"])
    if (blank := np.flatnonzero(names == "")).size:
        raise InputError(
            f"{table.name}: data row {blank[0] + 1:,} has no {table.names([column])}; fill it in."
        )
    _, first, number = np.unique(names.astype(str), return_index=True, return_inverse=True)
    return first[number]


def _readings(table: Table, time: tuple[int, ...], order: str) -> list[tuple[np.ndarray, bool]]:
    """Each way to read the times, and whether it gives seconds on a calendar."""
    (numbers,) = table.arrays([table.number(time[0])])
    counted = len(time) == 1 and np.isfinite(numbers).mean() > 0.5
    readings = [(numbers, False)] if counted else []
    if not counted or np.nanmin(numbers) > 1e7:  # Unix time, or 20240325
        orders = ["month_first", "day_first"] if order == "auto" else [order]
        seconds = table.arrays([times.precise_seconds(table, time, each) for each in orders])
        readings = [(each, True) for each in seconds] + readings
    return readings
