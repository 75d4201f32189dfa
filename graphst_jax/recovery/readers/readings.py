"""What recorded numbers stand for: codes for gaps, totals, running counters and dead sensors."""

import dataclasses
from collections.abc import Callable

import numpy as np

from graphst_jax.names import listed
from graphst_jax.recovery.readers.options import SeriesOptions
from graphst_jax.recovery.series import Series
from graphst_jax.tables.gaps import gap_codes, may_hold_codes
from graphst_jax.tables.time_forms import DAY, HOUR
from graphst_jax.tables.totals import total_columns

_FEWEST_CHANGES = 40
_LEAP = 20  # times a large increment: the counter was replaced
_CLOSED = 0.95


def interpreted(series: Series, options: SeriesOptions) -> Series:
    """`series` with only true readings of single nodes, each for its own step."""
    if options.missing != "none":
        candidates = may_hold_codes(series.values)
        series = _with_gaps(series, candidates, gap_codes, "codes for a gap, such as {:.12g}")
    if totals := total_columns(series.values, series.ids):
        parts = np.setdiff1d(range(series.nodes), totals)
        note = (
            f"Left out {listed([series.ids[t] for t in totals])}: the total or mean of other "
            "columns."
        )
        ids = tuple(series.ids[part] for part in parts)
        series = dataclasses.replace(
            series, ids=ids, values=series.values[:, parts], notes=(*series.notes, note)
        )
    if options.missing != "none":
        hours = np.zeros(series.steps) if series.times is None else series.times % DAY // HOUR
        candidates = (series.values == 0).any(axis=0) & ~(series.values < 0).any(axis=0)
        series = _with_gaps(
            series,
            candidates,
            lambda own: _outages(own, hours),
            "zeros far below all others, as from a dead sensor",
        )
    return (
        series if options.cumulative == "no" else _differenced(series, options.cumulative == "yes")
    )


def _with_gaps(
    series: Series, candidates: np.ndarray, find: Callable[[np.ndarray], np.ndarray], what: str
) -> Series:
    found = {
        node: mask
        for node in np.flatnonzero(candidates)
        if (mask := find(series.values[:, node])).any()
    }
    if not found:
        return series
    values = series.values.copy()
    for node, mask in found.items():
        example, values[mask, node] = values[mask, node][0], np.nan
    note = (
        f"{sum(mask.sum() for mask in found.values()):,} readings of "
        f"{listed([series.ids[n] for n in found])} "
        f"are {what.format(example)}, and are taken as gaps; --missing=none keeps them."
    )
    return dataclasses.replace(series, values=values, notes=(*series.notes, note))


def _outages(values: np.ndarray, hours: np.ndarray) -> np.ndarray:
    """The mask of the runs of zeros that this node's other readings never come near.

    A quiet night fades to zero through small counts, and a closure is zero every day.
    """
    is_zero, is_positive = values == 0, values > 0
    if is_positive.sum() < _FEWEST_CHANGES:
        return np.zeros(len(values), bool)
    resolution = np.diff(np.unique(values[is_zero | is_positive])).min()
    implausible = np.zeros(len(values), bool)
    for hour in np.unique(hours[is_zero]):
        now = hours == hour
        others = values[now & is_positive]
        if len(others) >= max(8, (1 - _CLOSED) * np.sum(now & ~np.isnan(values))):
            low, usual = np.quantile(others, [0.02, 0.5], method="lower")
            implausible[now] = low >= max(10 * resolution, usual / 5)
    run = np.cumsum(np.diff(is_zero, prepend=False))
    return is_zero & (np.bincount(run, implausible) > np.bincount(run) / 4)[run]


def _differenced(series: Series, everywhere: bool) -> Series:
    """Running totals become counts per step. A reset, or a leap, is a gap."""
    top = np.diff(series.values[:1000], axis=0)
    rises, falls = (top > 0).sum(axis=0), (top < 0).sum(axis=0)
    signs = np.ones(series.nodes) if everywhere else np.zeros(series.nodes)
    for node in np.flatnonzero(4 * np.minimum(rises, falls) <= np.maximum(rises, falls)):
        signs[node] = _direction(series.values[:, node], series.starts) or signs[node]
    if not signs.any():
        return series
    values, is_counter = series.values.copy(), signs != 0
    steps = np.diff(values[:, is_counter], axis=0, prepend=np.nan) * signs[is_counter]
    steps[series.starts] = np.nan
    large = [np.quantile(own[own > 0], 0.95) if (own > 0).any() else np.inf for own in steps.T]
    is_reset = (steps < 0) | (steps > _LEAP * np.array(large))
    values[:, is_counter] = np.where(is_reset, np.nan, steps)
    note = (
        f"{series.names(is_counter)} are running totals, so their differences are used, with "
        f"{is_reset.sum():,} resets as gaps; --cumulative=no keeps the totals."
    )
    return dataclasses.replace(series, values=values, notes=(*series.notes, note))


def _direction(values: np.ndarray, starts: np.ndarray) -> int:
    """1 for a counter that runs up, −1 for one that runs down, and 0 for any other series."""
    before, after = values[:-1][~starts[1:]], values[1:][~starts[1:]]
    rises, falls = after > before, after < before
    changes = rises.sum() + falls.sum()
    if changes < _FEWEST_CHANGES or (values < 0).any():
        return 0
    # What settles or drifts smoothly is monotone too, but a counter's increments are uneven.
    increments = np.abs(after - before)[rises | falls]
    if np.mean(np.diff(np.sign(np.diff(increments))) != 0) < 0.05:
        return 0
    restarts = falls & (after < before / 2)
    if falls.sum() - restarts.sum() <= 0.01 * changes and restarts.sum() <= changes / 5:
        return 1
    return -1 if rises.sum() <= 0.005 * changes else 0
