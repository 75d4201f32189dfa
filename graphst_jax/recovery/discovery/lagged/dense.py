"""A second opinion on lagged links, from every node given all others, now and before.

Where the nodes move together, a sparse regression lets a few of them stand in for whatever moves
them. In a dense one that is spread thinly over all.
"""

import numpy as np
from scipy import fft, ndimage

from graphst_jax.recovery.discovery.lagged.terms import FIXED, WIDTH
from graphst_jax.recovery.discovery.preparation.panel import Panel
from graphst_jax.recovery.discovery.same_step.partials import (
    jackknifed,
    ridge_for,
    unique_parts,
    unit_rows,
)

_DEEPEST = 4
_STEPS_PER_ROW = 6
_MOST_ROWS = 4000
_CALM_STEPS = 21
_SAMPLE = 64  # rows


class DenseModel:
    """The nodes now and at their last `depth` steps, each reduced to what the others lack.

    Attributes:
        partial: (targets, depth, sources) partial correlations with the past, under a ridge.
        inflation: By how much shared rhythms, and holding the others fixed, widen their errors.
    """

    def __init__(self, panel: Panel) -> None:
        is_used = (panel.age > 0) & panel.observed.any(axis=0)
        self.nodes, self.count = panel.nodes, max(1, is_used.sum() * panel.freedom)
        affordable = min(self.count / _STEPS_PER_ROW, _MOST_ROWS) // panel.nodes - 1
        self.depth = int(np.clip(affordable, 1, _DEEPEST))
        # Turbulent times count for less, or the errors would rest on them alone.
        power = ndimage.uniform_filter1d(np.mean(panel.innovations**2, axis=0), _CALM_STEPS)
        weights = is_used / np.sqrt(power.clip(0) + power.mean() / 4 + 1e-12)
        values, lags = panel.values * panel.observed, range(self.depth + 1)
        rows = np.vstack([np.roll(values, k, axis=1) * (weights * (panel.age >= k)) for k in lags])
        rows, ridge = unit_rows(rows), ridge_for(len(rows), self.count)
        unique = np.asarray(unique_parts(rows, ridge))
        self.unique, lengths = unit_rows(unique), np.linalg.norm(unique, axis=1).clip(1e-12)
        # The degrees of freedom that a ridge takes from its residuals.
        held = np.einsum("rt,rt->", unique, rows) / ridge**0.5 + np.sum(lengths**2)
        rhythms = _shared_rhythms(self.unique[: self.nodes])
        self.inflation = np.sqrt(rhythms * self.count / max(self.count - held, 1))
        # An entry of the inverse is the product of one row's unique part with the other row.
        past = rows[self.nodes :] / (ridge**0.5 * lengths[self.nodes :, None])
        self.partial = (self.unique[: self.nodes] @ past.T).reshape(self.nodes, -1, self.nodes)
        self.partial[range(self.nodes), :, range(self.nodes)] = 0

    def strongest(self) -> tuple[np.ndarray, ...]:
        """The sources, targets and lags of each target's largest partial correlations."""
        sizes = np.abs(self.partial).reshape(self.nodes, -1)
        count = min(WIDTH - FIXED, (self.nodes - 1) * self.depth)
        earlier, source = np.divmod(np.argpartition(sizes, -count)[:, -count:].ravel(), self.nodes)
        return source, np.arange(self.nodes).repeat(count), earlier + 1

    def z_scores(self, source: np.ndarray, target: np.ndarray, lag: np.ndarray) -> np.ndarray:
        """Of the partial correlations. Beyond `depth`, of the cross-correlations (Haugh, 1976)."""
        is_held = lag <= self.depth
        pairs = np.column_stack([source + self.nodes * lag * is_held, target, lag * ~is_held])
        correlation, variance = jackknifed(self.unique, pairs)
        partial = self.partial[target[is_held], lag[is_held] - 1, source[is_held]]
        correlation[is_held] = np.arctanh(partial.clip(-0.999, 0.999))
        return correlation / np.sqrt(np.maximum(variance, 1 / self.count)) / self.inflation


def _shared_rhythms(rows: np.ndarray) -> float:
    """By how many times they raise the variance of the rows' correlations (Bartlett, 1935)."""
    power = np.mean(np.abs(fft.rfft(rows[:: 1 + len(rows) // _SAMPLE])) ** 2, axis=0)
    return max(1.0, float(np.mean(power**2) / (power.mean() ** 2).clip(1e-30)))
