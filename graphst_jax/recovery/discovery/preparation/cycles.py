"""Stage 2: what is usual at each time of day, on each day of the week and each kind of day.

Nodes that merely share a rush hour, a Sunday or a holiday would otherwise predict each other.
"""

import dataclasses
import functools
from typing import NamedTuple, Self

import numpy as np
from scipy import fft, sparse

from graphst_jax.recovery.durations import DAY, MONTH, duration
from graphst_jax.recovery.series import Series

_LEAST_CYCLES = 4
_MOST_KINDS = 2
_CLEAR = 5  # standard errors
_BUSY_AND_QUIET = 0.3  # the coefficient of variation of the usual level over a cycle


class Calendar(NamedTuple):
    """Each row's `slot` within its cycle, the number of that `cycle`, and the `weekday` if any.

    Attributes:
        period: The length of a cycle in steps, if it was found from the readings.
    """

    slot: np.ndarray
    cycle: np.ndarray
    weekday: np.ndarray | None
    period: int | None

    @classmethod
    def of(cls, series: Series, period: int | None = None) -> Calendar:
        slot, weekday = series.phase, None
        if period:
            slot = np.arange(series.steps) % period
        elif series.times is not None and series.step_seconds:
            days = (series.times // DAY).astype(int)
            if series.step_seconds < DAY:
                weekday = days % 7
            elif series.step_seconds == DAY:
                slot = days % 7
            elif abs(series.step_seconds / MONTH - 1) < 0.1:
                slot = days.astype("datetime64[D]").astype("datetime64[M]").astype(int) % 12
        return cls(slot, np.cumsum(np.diff(slot, prepend=slot[0] + 1) <= 0) - 1, weekday, period)

    @property
    def repeats(self) -> bool:
        counts = np.bincount(self.slot)
        return bool(np.sum(counts >= _LEAST_CYCLES) > 1)


class Means(NamedTuple):
    """The (groups, nodes) means of some rows, and how many readings each has."""

    values: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, group: np.ndarray) -> Means:
        """A group that is too rare to have a mean of its own gets zero."""
        rows = np.arange(len(group))
        member = sparse.csr_array((np.ones(len(group), values.dtype), (group, rows)))
        if (gaps := np.isnan(values)).any():
            sums, counts = member @ np.where(gaps, 0, values), member @ ~gaps
        else:
            sums, counts = member @ values, member.sum(axis=1)[:, None] * np.ones_like(values[:1])
        counts = np.where(member.sum(axis=1)[:, None] >= _LEAST_CYCLES, counts, 0)
        return cls(np.where(counts > 0, sums / np.maximum(counts, 1), 0), counts)

    def at(self, group: np.ndarray) -> np.ndarray:
        padded = np.vstack([self.values, np.zeros_like(self.values[:1])])
        return padded[np.minimum(group, len(self.values))]


@dataclasses.dataclass(frozen=True)
class Cycles:
    """Seasonal means (Hyndman and Athanasopoulos, 2021), each kept only if it is there.

    Attributes:
        centre: (nodes,) means.
        by_slot: Around the centre; None if the series has no cycle.
        by_weekday: Around those, for each weekday and slot; zero for a node without such habits.
    """

    calendar: Calendar
    centre: np.ndarray
    by_slot: Means | None
    by_weekday: Means | None

    @classmethod
    def fit(cls, series: Series) -> Self:
        read = ~np.isnan(series.values)
        centre = series.values.sum(axis=0, where=read, dtype=float) / read.sum(axis=0).clip(1)
        centre = centre.astype(series.values.dtype)
        values, calendar = series.values - centre, Calendar.of(series)
        if not calendar.repeats:
            calendar = Calendar.of(series, _period(values))
        # Changes are nearly independent, as the test needs, even where the levels are not.
        changes = np.diff(values, axis=0, prepend=values[:1])
        changes[series.starts] = np.nan
        has_cycle = calendar.repeats and _differ(changes, calendar.slot).any()
        if not has_cycle and calendar.weekday is not None:
            has_cycle = _differ(changes, _week_slot(calendar)).any()
        return cls(calendar, centre, Means.of(values, calendar.slot) if has_cycle else None, None)

    def with_habits(self, deviations: np.ndarray) -> Self:
        """With the weekday means of `deviations`, for the nodes whose readings they predict."""
        if not self.by_slot or self.calendar.weekday is None:
            return self
        weekly = Means.of(deviations, _week_slot(self.calendar))
        if not (has_habits := _predicts(weekly, deviations, _week_slot(self.calendar))).any():
            return self
        return dataclasses.replace(self, by_weekday=Means(*(x * has_habits for x in weekly)))

    def usual(self, series: Series) -> np.ndarray:
        """(steps, nodes), for the series that was fitted or one that goes on from it."""
        calendar = Calendar.of(series, self.calendar.period)
        usual = np.broadcast_to(self.centre, series.values.shape)
        if self.by_slot:
            usual = usual + self.by_slot.at(calendar.slot)
        return usual + self.habits(calendar)

    def habits(self, calendar: Calendar) -> np.ndarray | float:
        return self.by_weekday.at(_week_slot(calendar)) if self.by_weekday else 0.0

    @functools.cached_property
    def profile(self) -> np.ndarray:
        """(slots, nodes) usual levels."""
        return self.centre + (self.by_slot.values if self.by_slot else np.zeros((1, 1)))

    @property
    def has_rush_hours(self) -> bool:
        """Whether these are amounts with busy and quiet times, whose noise grows with them."""
        if self.profile.min() < -1e-3 * np.abs(self.centre).max():
            return False
        variation = self.profile.std(axis=0) / self.centre.clip(1e-30)
        return bool(np.median(variation) > _BUSY_AND_QUIET)

    def described(self, series: Series) -> list[str]:
        if not self.by_slot:
            return []
        length = duration(len(self.profile), series.step_seconds)
        notes = [f"Took out each node's usual cycle over {length}."]
        if self.by_weekday:
            nodes = series.names(self.by_weekday.counts.any(axis=0))
            notes.append(f"Took out the weekday habits of {nodes}.")
        return notes


def without_kinds_of_day(deviations: np.ndarray, calendar: Calendar) -> tuple[np.ndarray, int]:
    """Takes out what sets days off and holidays apart, and says how many contrasts that took.

    The kinds are the leading principal components of whole days, so they need no calendar. Each
    slot of each node is regressed on them with Huber's (1964) weights.
    """
    days, slots, nodes = calendar.cycle[-1] + 1, calendar.slot.max() + 1, deviations.shape[1]
    if days * slots > 3 * len(deviations):  # cycles of very uneven lengths
        return deviations, 0
    table = np.full((days, slots, nodes), np.nan, np.float32)
    scale = np.sqrt(Means.of(deviations**2, np.zeros_like(calendar.slot)).values).clip(1e-30)
    table[calendar.cycle, calendar.slot] = deviations / scale
    read, table = ~np.isnan(table).reshape(days, -1), np.nan_to_num(table).reshape(days, -1)
    kinds = _leading_components(table.clip(-3, 3), min(_MOST_KINDS, days // _LEAST_CYCLES))
    design, weights = np.column_stack([np.ones(days), kinds]), read.astype(np.float32)
    for _ in range(2):
        gram = np.einsum("da,db,dk->kab", design, design, weights, optimize=True)
        gram += 1e-3 * np.eye(design.shape[1])
        fitted = design @ np.linalg.solve(gram, ((table * weights).T @ design)[..., None])[..., 0].T
        residuals = (table - fitted) * read
        spread = np.sqrt(np.sum(residuals**2, axis=0) / read.sum(axis=0).clip(1)).clip(1e-9)
        weights = read / np.maximum(1, np.abs(residuals) / spread)
    residuals = np.where(read, residuals, np.nan).reshape(days, slots, nodes)
    return (residuals[calendar.cycle, calendar.slot] * scale).astype(np.float32), kinds.shape[1]


def _leading_components(table: np.ndarray, most: int) -> np.ndarray:
    """Those left singular vectors that stand clear of the noise (Gavish and Donoho, 2014)."""
    left, sizes, _ = np.linalg.svd(table, full_matrices=False)
    aspect = min(table.shape) / max(table.shape)
    noise = (0.56 * aspect**3 - 0.95 * aspect**2 + 1.82 * aspect + 1.43) * np.median(sizes)
    return left[:, : min(most, np.sum(sizes > noise))]


def _week_slot(calendar: Calendar) -> np.ndarray:
    assert calendar.weekday is not None
    return 7 * calendar.slot + calendar.weekday


def _differ(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    """(nodes,): whether the groups' means clearly differ, by the analysis of variance."""
    means = Means.of(values, group)
    between = np.sum(means.counts * means.values**2, axis=0)
    variance = Means.of(values**2, np.zeros_like(group)).values[0]
    groups = np.sum(means.counts > 0, axis=0).clip(1)
    # Wilson and Hilferty's normal approximation of a chi-squared.
    z = (np.cbrt(between / (groups * variance).clip(1e-30)) - 1) * np.sqrt(4.5 * groups)
    return (z > _CLEAR) | (np.median(z) > _CLEAR / 2)


def _predicts(means: Means, values: np.ndarray, group: np.ndarray) -> np.ndarray:
    """(nodes,): whether the means beat zero when each reading is left out of its own."""
    counts = Means(means.counts, means.counts).at(group)
    left_out = (values - means.at(group)) * np.where(counts > 1, counts / (counts - 1).clip(1), 1)
    return np.nansum(left_out**2, axis=0) < np.nansum(values**2, axis=0)


def _period(values: np.ndarray) -> int | None:
    """The period of a series without a clock, if its periodogram has a line (Fisher, 1929)."""
    steps = len(values)
    if steps < 8 * _LEAST_CYCLES:
        return None
    columns = np.nan_to_num(values[:, :: 1 + values.shape[1] // 64])
    columns = columns / columns.std(axis=0).clip(1e-30) * np.hanning(steps)[:, None]
    power = np.zeros(2 * steps + 1)
    for column in columns.T:  # all spectra at once would outweigh a long series many times
        power += np.abs(fft.rfft(column, 4 * steps)) ** 2 / columns.shape[1]
    around = np.median(
        np.lib.stride_tricks.sliding_window_view(np.pad(power[::4], 8, "reflect"), 17), 1
    )
    lines = np.flatnonzero(power > _CLEAR**2 * np.repeat(around, 4)[: len(power)])
    lines = lines[lines >= 4 * _LEAST_CYCLES]
    if not len(lines):
        return None
    # The strongest line may be a harmonic, as two rush hours are of a day.
    strongest = 4 * steps / lines[power[lines].argmax()]
    near = {round(strongest * k) + off for k in (1, 2, 3, 4, 7) for off in (-1, 0, 1)}
    periods = [period for period in sorted(near) if 2 <= period <= steps / _LEAST_CYCLES]
    sample = np.nan_to_num(values[:, :: 1 + values.shape[1] // 64])
    sample = sample / sample.std(axis=0).clip(1e-30)

    def error(period: int) -> float:
        """Generalised cross-validation."""
        slot = np.arange(steps) % period
        return np.mean((sample - Means.of(sample, slot).at(slot)) ** 2) / (1 - period / steps) ** 2

    return min(periods, key=error, default=None)
