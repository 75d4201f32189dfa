"""Stage 1: readings that say nothing about the links become gaps."""

import dataclasses

import numpy as np
from scipy import ndimage

from graphst_jax.recovery.series import Series

_WILD = 5  # times the deviation from the median that only one reading in twenty exceeds
_WILD_TOGETHER = 2  # likewise, if most nodes do so at once
_WINDOW = 5
_SAMPLE_ROWS = 500
_LEAST_STUCK = 48  # steps


def cleaned(series: Series) -> tuple[Series, list[str]]:
    """`series` without its stuck spans and wild readings, and a sentence on each kind found."""
    notes = []
    for find, what in (
        (_stuck, "stay the same for long, as when a node is not yet open or has died"),
        (_wild, "are isolated and wild"),
    ):
        if (found := find(series.values)).any():
            series = dataclasses.replace(series, values=np.where(found, np.nan, series.values))
            notes.append(
                f"{found.sum():,} readings of {series.names(found.any(axis=0))} {what}, "
                "and were taken as gaps."
            )
    return series, notes


def _stuck(values: np.ndarray) -> np.ndarray:
    """Long runs of one value that are far longer than the node's other runs, such as nights."""
    found = np.zeros(values.shape, bool)
    repeats = values[1:] == values[:-1]
    for node in np.flatnonzero(repeats.sum(axis=0) >= _LEAST_STUCK):
        read = np.flatnonzero(~np.isnan(values[:, node]))
        run = np.cumsum(np.diff(values[read, node], prepend=np.nan) != 0) - 1
        lengths = np.bincount(run)
        is_stuck = lengths >= max(_LEAST_STUCK, 10 * np.quantile(lengths, 0.99, method="lower"))
        found[read, node] = is_stuck[run]
    return found


def _wild(values: np.ndarray) -> np.ndarray:
    """Hampel's (1974) identifier: far from the median, while the readings around it are not."""
    centre, reach = _centre_and_reach(values[:: 1 + len(values) // _SAMPLE_ROWS])
    distance = np.abs(values - centre)
    far = distance > _WILD_TOGETHER * reach
    is_bad_row = far.sum(axis=1) > max(2, values.shape[1] / 2)
    found = (distance > _WILD * reach) | (far & is_bad_row[:, None])
    for node in np.flatnonzero(found.any(axis=0)):
        around = ndimage.median_filter(np.nan_to_num(distance[:, node]), _WINDOW, mode="mirror")
        found[:, node] &= around < distance[:, node] / _WILD
    return found


def _centre_and_reach(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Readings at the median do not count for the reach, or every rare event would be wild."""
    centre = _quantile(sample, 0.5)
    distance = np.abs(sample - centre)
    return centre, _quantile(np.where(distance > 0, distance, np.nan), 0.95)


def _quantile(values: np.ndarray, share: float) -> np.ndarray:
    """Of each column, without its gaps. NumPy's own loops over the columns."""
    rank = (share * np.sum(~np.isnan(values), axis=0)).astype(int)
    return np.sort(values, axis=0)[rank, np.arange(values.shape[1])]
