"""A series as the later stages take it: deviations from the usual, on one scale."""

import dataclasses
import functools
from typing import Self

import numpy as np
from scipy import special, stats

from graphst_jax.names import counted
from graphst_jax.recovery.discovery.preparation.cycles import Cycles, Means, without_kinds_of_day
from graphst_jax.recovery.discovery.preparation.shifts import remove_shifts, remove_steep_trends
from graphst_jax.recovery.series import Series

_CLOSED = 0.05  # of the mean level
_NEARLY_NORMAL = 0.9  # a node's correlation with its normal scores
_SAMPLE = (1000, 64)  # rows and nodes


@dataclasses.dataclass(frozen=True)
class Panel:
    """Nodes by steps.

    Attributes:
        values: With mean 0 and variance 1. A gap repeats the last reading, never a later one.
        observed: False in the gaps.
        age: (steps,), how many steps lead up to each without a break.
        scales: (nodes,), what 1 stands for in the series' own units.
        freedom: The share of the readings that estimating the cycles has not used up.
    """

    values: np.ndarray
    observed: np.ndarray
    age: np.ndarray
    scales: np.ndarray
    freedom: float = 1.0

    @classmethod
    def of(
        cls,
        deviations: np.ndarray,
        age: np.ndarray,
        *,
        scales: np.ndarray | None = None,
        freedom: float = 1.0,
    ) -> Self:
        """From (steps, nodes) deviations with NaN in the gaps."""
        observed = ~np.isnan(deviations)
        values = np.where(observed, deviations, 0)
        if scales is None:
            squares = np.einsum("tn,tn->n", values, values, dtype=float)
            scales = np.sqrt(squares / observed.sum(axis=0).clip(1)).clip(1e-30)
        values = np.ascontiguousarray((values / scales.astype(values.dtype)).T, np.float32)
        observed = np.ascontiguousarray(observed.T)
        for node in np.flatnonzero(~observed.all(axis=1)):
            fresh = observed[node] | (age == 0)
            values[node] = values[node, np.maximum.accumulate(fresh * np.arange(len(age)))]
        return cls(values, observed, age, scales, freedom)

    @property
    def nodes(self) -> int:
        return len(self.values)

    @property
    def steps(self) -> int:
        return len(self.age)

    @functools.cached_property
    def has_gaps(self) -> bool:
        return not self.observed.all()

    @functools.cached_property
    def innovations(self) -> np.ndarray:
        """(nodes, steps), what each node's last step leaves unexplained; zero at the gaps."""
        paired = self.observed[:, 1:] & self.observed[:, :-1] & (self.age[1:] > 0)
        now, before = self.values[:, 1:] * paired, self.values[:, :-1] * paired
        memory = np.einsum("nt,nt->n", now, before) / np.einsum("nt,nt->n", before, before).clip(
            1e-9
        )
        return np.pad(now - memory[:, None] * before, [(0, 0), (1, 0)])


@dataclasses.dataclass(frozen=True)
class Prepared:
    """One measure, ready for the search.

    Attributes:
        linear: In proportion to the series' own units, which the weights are given in.
        panel: What links are sought in: the same, or its normal scores.
        profile: (slots, nodes) usual levels at the open hours, if the series has rush hours.
    """

    linear: Panel
    panel: Panel
    profile: np.ndarray | None
    notes: list[str]


def prepare(series: Series) -> Prepared:
    """Takes out the cycles, and puts counts and skewed values on a scale where noise is even."""
    cycles = Cycles.fit(series)
    deviations, slot = deviations_from(cycles, series), cycles.calendar.slot
    notes, profile, kinds = [], None, 0
    if cycles.has_rush_hours:
        is_open = cycles.profile.mean(axis=1) > _CLOSED * cycles.profile.mean()
        if not is_open.all():
            deviations[~is_open[slot]] = np.nan
            notes.append(f"Left out the {np.sum(~is_open)} closed steps of each cycle.")
        deviations, kinds = without_kinds_of_day(deviations, cycles.calendar)
        if kinds:
            notes.append("Took out what sets some days apart, such as weekends and holidays.")
        profile = cycles.profile[is_open]
    cycles = cycles.with_habits(deviations)
    deviations -= cycles.habits(cycles.calendar)
    notes = cycles.described(series) + notes
    if (shifts := remove_shifts(deviations)).any():
        notes.append(
            f"Took out {counted(shifts.sum(), 'shift')} in the level of {series.names(shifts)}."
        )
    remove_steep_trends(deviations)
    fitted = [np.count_nonzero(m.counts) if m else 0 for m in (cycles.by_slot, cycles.by_weekday)]
    freedom = max(1 - (kinds * fitted[0] + max(fitted)) / series.values.size, 0.25)
    linear = Panel.of(deviations, series.age, freedom=freedom)
    if profile is not None:
        spread = Means.of(np.abs(deviations), slot)
        deviations = deviations / (spread.at(slot) + 0.1 * linear.scales)
    elif _is_nearly_normal(deviations):
        return Prepared(linear, linear, None, notes)
    notes.append("The readings are counts or skewed, so links were sought among their ranks.")
    panel = Panel.of(normal_scores(deviations), series.age, freedom=freedom)
    return Prepared(linear, panel, profile, notes)


def deviations_from(cycles: Cycles, series: Series) -> np.ndarray:
    """(steps, nodes). A node that only repeats its cycle has none, rather than rounding errors."""
    deviations = series.values - cycles.usual(series)
    if cycles.by_slot:
        rounding = 100 * np.finfo(deviations.dtype).eps * np.abs(cycles.profile).max(axis=0)
        deviations[:, np.fmax.reduce(np.abs(deviations)) < rounding] = 0
    return deviations


def normal_scores(values: np.ndarray) -> np.ndarray:
    """Each column's ranks as quantiles of a normal (the nonparanormal; Liu et al., 2009)."""
    ranks = stats.rankdata(values, axis=0, nan_policy="omit")
    return special.ndtri((ranks - 0.5) / np.sum(~np.isnan(values), axis=0).clip(1))


def _is_nearly_normal(deviations: np.ndarray) -> bool:
    rows, nodes = (1 + size // most for size, most in zip(deviations.shape, _SAMPLE, strict=True))
    sample = deviations[::rows, ::nodes].astype(float)
    scores, sample = np.nan_to_num(normal_scores(sample)), np.nan_to_num(sample)
    sizes = np.linalg.norm(sample, axis=0) * np.linalg.norm(scores, axis=0)
    return bool(np.median(np.sum(sample * scores, axis=0) / sizes.clip(1e-30)) > _NEARLY_NORMAL)
