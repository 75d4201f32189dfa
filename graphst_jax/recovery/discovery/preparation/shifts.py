"""Steep trends, and shifts of level by binary segmentation (Scott and Knott, 1974)."""

import numpy as np

from graphst_jax.recovery.discovery.preparation.cycles import Means

_PARTS = 20
_LEAST_SHARE = 0.1  # of a stretch's variance that a shift explains
_STEEP = 0.9  # the share of the variance that such a trend has
_SAMPLE = 1000  # rows
_WINDOW = 24  # steps on either side
_ABRUPT = 4.0  # the jump between the windows, in standard deviations of such jumps


def remove_shifts(deviations: np.ndarray) -> np.ndarray:
    """Centres each stretch of each column between its shifts, in place. Counts them by node."""
    steps, nodes = deviations.shape
    counts = np.zeros(nodes, int)
    parts = Means.of(deviations, np.arange(steps) * _PARTS // steps).values
    variance = Means.of(deviations**2, np.zeros(steps, int)).values[0]
    for node in np.flatnonzero(parts.var(axis=0) > _LEAST_SHARE * variance):
        read = np.flatnonzero(~np.isnan(deviations[:, node]))
        values = deviations[read, node].astype(float)
        if shifts := _shifts(values):
            stretches = np.split(values, shifts)
            deviations[read, node] = np.concatenate([each - each.mean() for each in stretches])
            counts[node] = len(shifts)
    return counts


def remove_steep_trends(deviations: np.ndarray) -> None:
    """In place. The regressions allow for a trend, but in float32 a steep one drowns all else."""
    stride = 1 + len(deviations) // _SAMPLE
    time = np.linspace(-1, 1, len(deviations))
    sample = np.nan_to_num(deviations[::stride]).astype(float)
    trend = (time[::stride] @ sample) ** 2 / np.sum(time[::stride] ** 2)
    for node in np.flatnonzero(trend > _STEEP * np.sum(sample**2, axis=0)):
        read = ~np.isnan(deviations[:, node])
        line = np.polynomial.Polynomial.fit(time[read], deviations[read, node].astype(float), 1)
        deviations[:, node] -= line(time)


def _shifts(values: np.ndarray) -> list[int]:
    """Where the mean jumps at once and for good, which a drift or a flood does not."""
    if len(values) < 8 * _WINDOW:
        return []
    sums = np.concatenate([[0], np.cumsum(values)])
    jumps = (sums[2 * _WINDOW :] - 2 * sums[_WINDOW:-_WINDOW] + sums[: -2 * _WINDOW]) / _WINDOW
    usual, jumps = np.median(np.abs(jumps)) / 0.6745, np.pad(jumps, _WINDOW)
    found, stretches = [], [(0, len(values))]
    for start, stop in stretches:
        if len(cuts := np.arange(start + _WINDOW, stop - _WINDOW)) == 0:
            continue
        step = (sums[stop] - sums[cuts]) / (stop - cuts) - (sums[cuts] - sums[start]) / (
            cuts - start
        )
        explained = step**2 * (cuts - start) * (stop - cuts) / (stop - start) ** 2
        best, variance = explained.argmax(), values[start:stop].var()
        cut = cuts[best]
        is_abrupt = abs(jumps[cut]) > max(_ABRUPT * usual, 0.6 * abs(step[best]))
        across = values[cut : cut + 3] - values[cut - 3 : cut]
        is_sharp = abs(across.mean()) > abs(jumps[cut]) / 3
        if is_abrupt and is_sharp and explained[best] > _LEAST_SHARE * variance:
            found.append(int(cut))
            stretches += [(start, cut), (cut, stop)]
    return sorted(found)
