"""A series standardised and laid out so that any lag of any node is one slice."""

import dataclasses
import functools
from collections.abc import Iterator
from typing import Self

import numpy as np
from scipy import sparse

from graphst_jax.recovery.discovery.partials import BLOCK, padded
from graphst_jax.recovery.series import Series

CONTROLS = 2
"""Rows after the nodes': a constant and a linear trend."""

ROUNDING = 2e-6
"""The error of a mean of products in float32."""

_LEAST_CYCLES = 5
_LEAST_NOISE = 1e-3


@dataclasses.dataclass(frozen=True)
class Scaling:
    """The usual value of each node at each phase, and its spread around that.

    Nodes that merely share a rush hour would otherwise all predict each other.

    Attributes:
        nodes: The columns of the series that take part.
        phases: The phases seen often enough to have a mean of their own, sorted.
        means: (phases + 1, nodes); the last row serves every other phase.
        scales: (nodes,).
        steps: The length of the series, over which the trend runs from −1 to 1.
    """

    nodes: np.ndarray
    phases: np.ndarray
    means: np.ndarray
    scales: np.ndarray
    steps: int

    @classmethod
    def of(cls, series: Series, nodes: np.ndarray) -> Self:
        phases, counts = np.unique(series.phase, return_counts=True)
        phases = phases[counts >= _LEAST_CYCLES]
        group = _groups(phases, series.phase)
        member = sparse.csr_array(
            (np.ones(series.steps), (group, np.arange(series.steps))),
            shape=(len(phases) + 1, series.steps),
        )
        means, scales = [], []
        for columns in _chunks(nodes, series.steps):
            values = series.values.take(columns, axis=1).astype(float)
            read = ~np.isnan(values)
            values[~read] = 0
            sums, counts = member @ values, member @ read
            overall = sums.sum(axis=0) / counts.sum(axis=0)
            mean = np.where(counts > 0, sums / np.maximum(counts, 1), overall)
            deviations = (values - mean[group]) * read
            means.append(mean)
            spread = np.sqrt(np.einsum("tn,tn->n", deviations, deviations) / counts.sum(axis=0))
            # A node that only repeats its cycle leaves rounding errors, which must stay small.
            scales.append(np.maximum(spread, 1e-9 * np.abs(mean).max(axis=0)))
        return cls(nodes, phases, np.hstack(means), np.concatenate(scales), series.steps)

    def restore(self, series: Series, values: np.ndarray) -> np.ndarray:
        """(steps, nodes) standardised values in the series' own units."""
        kind = series.values.dtype
        return values * self.scales.astype(kind) + self.means.astype(kind)[self.groups(series)]

    def groups(self, series: Series) -> np.ndarray:
        """(steps,): each step's row of `means`."""
        return _groups(self.phases, series.phase)


@dataclasses.dataclass(frozen=True)
class Panel:
    """Time runs along the second axis, with `lags` empty places before each episode.

    Attributes:
        values: (nodes + CONTROLS, places). A gap repeats the last reading, never a later one.
        observed: Likewise; false in gaps and empty places.
        places: (steps,), where each row of the series lies.
        follows: (places,), true at steps that have a step before them.
        freedom: The share of the steps that estimating the cycle has not used up.
        missing: (nodes + CONTROLS,), the share of each row's readings that is missing.
    """

    values: np.ndarray
    observed: np.ndarray
    places: np.ndarray
    follows: np.ndarray
    lags: int
    freedom: float
    missing: np.ndarray

    @classmethod
    def of(cls, series: Series, scaling: Scaling, lags: int, first: int = 0) -> Self:
        """`first` is the row of the whole series at which this one begins."""
        places = np.arange(series.steps) + lags * np.cumsum(series.age == 0)
        nodes, group = len(scaling.nodes), scaling.groups(series)
        values = np.zeros((nodes + CONTROLS, places[-1] + 1), np.float32)
        for rows in _chunks(np.arange(nodes), series.steps):
            centred = (
                series.values.take(scaling.nodes[rows], axis=1) - scaling.means[:, rows][group]
            )
            values[rows[0] : rows[-1] + 1, places] = (centred / scaling.scales[rows]).T
        values[nodes, places] = 1
        values[nodes + 1, places] = 2 * (first + np.arange(series.steps)) / scaling.steps - 1

        filled, follows = np.zeros((2, values.shape[1]), bool)
        filled[places], follows[places] = True, series.age > 0
        missing = np.isnan(values)
        for node in np.flatnonzero(missing.any(axis=1)):
            last = np.maximum.accumulate(np.where(missing[node], 0, np.arange(len(filled))))
            values[node] = values[node, last]
        freedom = 1 - max(0, len(scaling.phases) - 1) / scaling.steps
        return cls(
            values, filled & ~missing, places, follows, lags, freedom, missing.sum(1) / len(places)
        )

    @property
    def nodes(self) -> int:
        return len(self.values) - CONTROLS

    @property
    def gappy(self) -> np.ndarray:
        return self.missing > 0

    @property
    def pairs(self) -> float:
        """How many steps there are to learn from."""
        return float(self.follows.sum()) * self.freedom

    @functools.cached_property
    def least_noise(self) -> np.ndarray:
        """(nodes,) variances below which no fit counts, so that an exact one is finite evidence."""
        changes = (np.diff(row) * self.follows[1:] for row in self.values[: self.nodes])
        least = (
            _LEAST_NOISE * np.array([change @ change for change in changes]) / self.follows.sum()
        )
        if self.freedom < 1:  # gaps make the nodes' cycles disagree, by an error that repeats
            least += np.maximum(self.missing, self.missing.mean())[: self.nodes]
        return np.maximum(least, ROUNDING**2)

    def blocks(self, lags: int) -> Iterator[np.ndarray]:
        """The nodes at lags 0 to `lags`, one under another, over the steps that follow a step."""
        steps = np.flatnonzero(self.follows)
        for block in np.split(steps, range(BLOCK, len(steps), BLOCK)):
            yield padded(
                np.vstack([self.values[: self.nodes, block - lag] for lag in range(lags + 1)])
            )

    def lagged(self, array: np.ndarray, nodes: np.ndarray, lags: np.ndarray) -> np.ndarray:
        """Rows of `values` or `observed`, each delayed by its lag, from place `self.lags` on."""
        length = array.shape[1]
        return np.array(
            [array[n, self.lags - lag : length - lag] for n, lag in zip(nodes, lags, strict=True)]
        )


def _groups(phases: np.ndarray, phase: np.ndarray) -> np.ndarray:
    return np.where(np.isin(phase, phases), np.searchsorted(phases, phase), len(phases))


def _chunks(nodes: np.ndarray, steps: int) -> list[np.ndarray]:
    """Groups of nodes small enough that their temporary arrays do not count."""
    size = max(16, 2**20 // steps)
    return np.split(nodes, range(size, len(nodes), size))
