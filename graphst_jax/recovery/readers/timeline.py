"""The order of a series' rows, and where one does not follow from the row before."""

import dataclasses
import functools
from typing import NamedTuple, Self

import numpy as np

from graphst_jax.errors import InputError
from graphst_jax.tables.numbers import holds_numbers, number_sql
from graphst_jax.tables.table import Table
from graphst_jax.tables.time_forms import DAY, TimeColumns, is_dated
from graphst_jax.tables.times import read_times
from graphst_jax.tables.zones import local_zone, on_clock

_BREAK = 1.5  # usual steps; months differ by less
_MOST_BAD = 0.05


class Stamps(NamedTuple):
    """Each row's episode, numbered in order of appearance, and its time; NaN if unreadable.

    `clocked` says whether the times are seconds, `dated` whether they are since 1970, and
    `episodic` whether the table names its episodes.
    """

    episodes: np.ndarray
    times: np.ndarray
    clocked: bool
    dated: bool
    episodic: bool


@dataclasses.dataclass(frozen=True)
class Timeline:
    """The `rows` of a table that have a time, in order, and their `stamps`."""

    rows: np.ndarray
    stamps: Stamps

    @classmethod
    def of(cls, stamps: Stamps) -> Self:
        rows = np.lexsort([stamps.times, stamps.episodes])
        has_time = np.isfinite(stamps.times)[rows]
        kept = rows[has_time]
        return cls(np.arange(len(rows)), stamps)._keeping(kept)

    def _keeping(self, kept: np.ndarray) -> Self:
        episodes, times = self.stamps.episodes[kept], self.stamps.times[kept]
        return type(self)(self.rows[kept], self.stamps._replace(episodes=episodes, times=times))

    @functools.cached_property
    def gaps(self) -> np.ndarray:
        """The time since the row before; infinite at an episode's first."""
        is_new = np.diff(self.stamps.episodes, prepend=-1) != 0
        return np.where(is_new, np.inf, np.diff(self.stamps.times, prepend=0))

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
        episodes, times, clocked, _, episodic = self.stamps
        if clocked and self.step < DAY / _BREAK:
            return np.floor(times % DAY / self.step + 0.25).astype(int)
        if not episodic:
            return np.zeros(len(times), int)
        return np.round((times - times[np.searchsorted(episodes, episodes)]) / self.step).astype(
            int
        )

    def without_repeats(self, values: np.ndarray, table: Table) -> Self:
        """Keeps one of several equal rows. Unequal ones, as when clocks go back, all go."""
        again = np.flatnonzero(self.gaps == 0)
        here, before = values[self.rows[again]], values[self.rows[again - 1]]
        unequal = again[~np.isclose(here, before, rtol=0, atol=0, equal_nan=True).all(axis=1)]
        moment = np.cumsum(self.gaps != 0)
        clashing = np.isin(moment, moment[unequal])
        if clashing.sum() > max(2, _MOST_BAD * len(moment)):
            raise InputError(
                f"{table.name}: {clashing.sum():,} rows share their time with a different row. A "
                "series has one row per step: add an `episode` column if time restarts, name the "
                "column of the nodes with --node_column, or set --time_column=none to take the "
                "rows as they come."
            )
        kept = ~clashing & (self.gaps != 0)
        if not kept.all():
            table.say(f"dropped {np.sum(~kept):,} rows whose time is repeated.")
        result = self._keeping(kept)
        if breaks := np.sum(result.starts & np.isfinite(result.gaps)):
            table.say(f"time jumps {breaks:,} times; no step pairs across a jump.")
        return result


def read_stamps(table: Table, time: TimeColumns, episode: int | None) -> Stamps:
    episodes, episodic = _episodes(table, episode), episode is not None
    if not time:
        # A name that comes back after others starts an episode again, unless they take turns.
        rows = np.argsort(episodes, stable=True)
        take_turns = 2 * np.sum(np.diff(rows) == 1) <= len(rows) - 1
        steps = np.argsort(rows) if take_turns else np.arange(len(rows))
        return Stamps(episodes, steps.astype(float), False, False, episodic)

    table.say(f"time is in {table.names(time)}.")
    if len(time) == 1 and holds_numbers(table, time[0]) and not is_dated(table, time):
        (moments,) = table.arrays([number_sql(table, time[0])])
        stamps = Stamps(episodes, moments, False, False, episodic)
    else:
        (read,) = read_times(table, [time], order_matters=True, regular=True)
        moments = on_clock(table.arrays([read.seconds])[0].astype(float), local_zone(read, None))
        stamps = Stamps(episodes, moments, True, read.dated, episodic)
    if len(unread := np.flatnonzero(~np.isfinite(moments))):
        cell = " ".join(table.texts(column)[unread[0]] for column in time)
        problem = (
            f"{len(unread):,} rows have no readable time in {table.names(time)}, such as {cell!r}"
        )
        if len(unread) > max(1, _MOST_BAD * len(moments)):
            raise InputError(
                f"{table.name}: {problem}. Write times like 2024-03-25 08:15, or set --time_column."
            )
        table.say(f"{problem}; they are dropped.")
    return stamps


def _episodes(table: Table, column: int | None) -> np.ndarray:
    if column is None:
        return np.zeros(table.size, int)
    table.say(f"episodes are in {table.names([column])}.")
    names = table.texts(column)
    if (blank := np.flatnonzero(names == "")).size:
        raise InputError(
            f"{table.name}: data row {blank[0] + 1:,} has no {table.names([column])}; fill it in."
        )
    _, first, number = np.unique(names, return_index=True, return_inverse=True)
    return first[number]
